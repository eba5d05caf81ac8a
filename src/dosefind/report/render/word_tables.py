"""Word tables, written as XML: python-docx takes about a millisecond for each cell."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import pairwise

from docx.oxml.ns import nsdecls
from docx.shared import Mm

from dosefind.report import colours
from dosefind.report.table import KEPT_WHOLE, PAGE_WIDTH, Bar, Table, text_of
from dosefind.report.text import visible

TEXT_WIDTH = Mm(176)
_MARGINS = (("left", 90), ("right", 40))
_BAR_STEPS = 25
_SWATCH = "\N{NO-BREAK SPACE}" * 3
_BAR_HEIGHT = 150
"""In twentieths of a point, like every length here."""
_NO_TEXT = (
    '<w:p><w:pPr><w:keepNext/><w:spacing w:before="0" w:after="0" w:line="20" w:lineRule="exact"/>'
    "</w:pPr></w:p>"
)
"""The paragraph that Word requires at the end of each cell, one point high."""
_ALIGNMENTS = {side: f'<w:jc w:val="{side}"/>' for side in ("left", "center", "right")}
_ALIGNMENTS["set in"] = '<w:ind w:left="90"/>'
_BAR_COLOURS = (colours.UNDER, colours.TARGET, colours.OVER)


def table_xml(table: Table) -> str:
    """A table whose header repeats on each page. One with no header is a list of facts."""
    # A bold word of wide letters, such as `Known`, takes more room than as many digits.
    extra = [0.7 if len(name) < 9 and set(name) & set("mwMW") else 0 for name in table.header]
    # Text that follows a column of numbers is set in, or the two would run together.
    set_in = [False, *(before and not own for before, own in pairwise(table.numeric))]
    extra = [more + 1 if inset else more for more, inset in zip(extra, set_in, strict=True)]
    characters = table.widths(PAGE_WIDTH - sum(extra), 2)
    shares = [width + more + 2 for width, more in zip(characters, extra, strict=True)]
    scale = min(TEXT_WIDTH.twips / sum(shares), 1.35 * TEXT_WIDTH.twips / PAGE_WIDTH)
    widths = [round(scale * share) for share in shares]
    headed, whole = any(table.header), len(table.rows) <= KEPT_WHOLE
    rows = []
    if table.groups:
        groups = (
            _cell(_run(name, True), "center", colours.GREY if name else "", span=span)
            for name, span in table.spans
        )
        rows.append(_row(groups, "<w:tblHeader/>"))
    sides = [
        "right" if numeric else "set in" if inset else "left"
        for numeric, inset in zip(table.numeric, set_in, strict=True)
    ]
    if headed:
        names = zip(table.header, sides, strict=True)
        header = (_cell(_run(name, True), side, colours.INK, low=True) for name, side in names)
        rows.append(_row(header, "<w:tblHeader/>"))
    for index, row in enumerate(table.rows):
        chosen = index in table.highlight
        colour = colours.GREY if index in table.muted and not chosen else ""
        cells = (
            _cell(
                cell
                if isinstance(cell, Bar)
                else _run(text_of(cell), chosen or not (headed or place), colour),
                sides[place],
                colours.FAINT,
                width=widths[place],
                ground=colours.HIGHLIGHT if chosen else "",
                keep=(whole or index < 2) and (index + 1 < len(table.rows) or bool(table.notes)),
            )
            for place, cell in enumerate(row)
        )
        rows.append(_row(cells))
    return _table(widths, rows)


def form_xml(roles: Sequence[str], prompts: Sequence[str]) -> str:
    """Ruled spaces for the prompts, then a row for each signer."""
    tall = '<w:trHeight w:val="680"/>'
    rows = [_row([_cell(_run(text, True), "left", colours.GREY, span=4)], tall) for text in prompts]
    header = ("Role", "Name", "Signature", "Date")
    rows.append(_row((_cell(_run(x, True), "left", colours.INK, low=True) for x in header), tall))
    for role in roles:
        cells = (_cell(_run(x), "left", colours.GREY, low=True) for x in (role, "", "", ""))
        rows.append(_row(cells, tall))
    return _table([TEXT_WIDTH.twips // 4] * 4, rows)


def key_xml() -> str:
    """A paragraph that explains the small bars."""
    names = zip(_BAR_COLOURS, ("under-dosing", "target", "overdosing"), strict=True)
    runs = "".join(
        f'<w:r><w:rPr><w:shd w:val="clear" w:fill="{colour[1:]}"/></w:rPr>'
        f"<w:t>{_SWATCH}</w:t></w:r>" + _run(f" {name}   ")
        for colour, name in names
    )
    return f'<w:p {nsdecls("w")}><w:pPr><w:pStyle w:val="Note"/></w:pPr>{runs}</w:p>'


def _table(
    widths: Sequence[int], rows: Iterable[str], inset: Sequence[tuple[str, int]] = _MARGINS
) -> str:
    margins = "".join(f'<w:{side} w:w="{w}" w:type="dxa"/>' for side, w in inset)
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in widths)
    return (
        f'<w:tbl {nsdecls("w")}><w:tblPr><w:tblW w:w="{sum(widths)}" w:type="dxa"/>'
        f'<w:tblLayout w:type="fixed"/><w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>'
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _row(cells: Iterable[str], settings: str = "") -> str:
    return f"<w:tr><w:trPr><w:cantSplit/>{settings}</w:trPr>{''.join(cells)}</w:tr>"


def _cell(
    content: str | Bar,
    side: str,
    rule: str,
    *,
    ground: str = "",
    width: int = 0,
    span: int = 1,
    low: bool = False,
    keep: bool = True,
) -> str:
    line = f'<w:bottom w:val="single" w:sz="6" w:space="0" w:color="{rule[1:]}"/>'
    settings = (
        (f'<w:tcW w:w="{width}" w:type="dxa"/>' if width else "")
        + (f'<w:gridSpan w:val="{span}"/>' if span > 1 else "")
        + (rule and f"<w:tcBorders>{line}</w:tcBorders>")
        + (ground and f'<w:shd w:val="clear" w:fill="{ground[1:]}"/>')
        + ('<w:vAlign w:val="bottom"/>' if low else "")
    )
    if isinstance(content, Bar):
        settings += '<w:vAlign w:val="center"/>'
        return f"<w:tc><w:tcPr>{settings}</w:tcPr>{_bar(content, width)}</w:tc>"
    return (
        f'<w:tc><w:tcPr>{settings}</w:tcPr><w:p><w:pPr><w:pStyle w:val="TableText"/>'
        f"{'<w:keepNext/>' if keep else ''}{_ALIGNMENTS[side]}</w:pPr>{content}</w:p></w:tc>"
    )


def _bar(bar: Bar, width: int) -> str:
    """A small table of shaded cells, which looks the same whatever fonts there are."""
    step = (width - sum(margin for _, margin in _MARGINS)) // _BAR_STEPS
    steps = zip(_BAR_COLOURS, bar.cells(_BAR_STEPS), strict=True)
    parts = [(colour, step * count) for colour, count in steps if count]
    cells = (
        f'<w:tc><w:tcPr><w:tcW w:w="{part}" w:type="dxa"/>'
        f'<w:shd w:val="clear" w:fill="{colour[1:]}"/></w:tcPr>{_NO_TEXT}</w:tc>'
        for colour, part in parts
    )
    row = _row(cells, f'<w:trHeight w:val="{_BAR_HEIGHT}" w:hRule="exact"/>')
    return _table([part for _, part in parts], [row], (("left", 0), ("right", 0))) + _NO_TEXT


def _run(text: str, bold: bool = False, colour: str = "") -> str:
    settings = ("<w:b/>" if bold else "") + (colour and f'<w:color w:val="{colour[1:]}"/>')
    lines = (f'<w:t xml:space="preserve">{escape(x)}</w:t>' for x in visible(text).split("\n"))
    return f"<w:r><w:rPr>{settings}</w:rPr>{'<w:br/>'.join(lines)}</w:r>"
