"""A document as a Word file whose headings, tables and text can be edited and restyled."""

from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from itertools import pairwise
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from dosefind.report import colours
from dosefind.report.document import (
    Bullets,
    Callout,
    Document,
    Facts,
    Formula,
    Heading,
    PageBreak,
    Paragraph,
    Plot,
    Preformatted,
    Shown,
    Signatures,
)
from dosefind.report.render.word_tables import TEXT_WIDTH, form_xml, key_xml, table_xml
from dosefind.report.table import Table
from dosefind.report.text import scripts, visible

# name: (points, bold, colour, points before, points after)
_STYLES = {
    "Normal": (10, False, colours.INK, 0, 6),
    "Title": (18, True, colours.INK, 0, 2),
    "Subtitle": (11, False, colours.GREY, 0, 8),
    "Heading 1": (13, True, colours.INK, 14, 5),
    "Heading 2": (11, True, colours.INK, 10, 4),
    "Caption": (9, True, colours.INK, 6, 3),
    "Footer": (8, False, colours.GREY, 0, 0),
    "Note": (8.5, False, colours.GREY, 3, 5),
    "Table Text": (8, False, colours.INK, 1.5, 1.5),
    "Formula": (11, False, colours.INK, 3, 8),
    "Code": (8, False, colours.INK, 0, 6),
    "Callout": (10, False, colours.INK, 0, 3),
}
_FONTS = {"Formula": "Cambria", "Code": "Courier New"}


def to_word(document: Document) -> bytes:
    """The full document as the content of a `.docx` file, on A4."""
    word = docx.Document()
    _set_styles(word)
    _set_page(word, document)
    word.add_paragraph(visible(document.title), "Title")
    if document.subtitle:
        word.add_paragraph(visible(document.subtitle), "Subtitle")
    new_page = False
    for block, following in pairwise([*document.walk(full=True), PageBreak()]):
        body = word.element.body
        first = len(body) - 1
        _add(word, block)
        if new_page and len(body) - 1 > first:
            # Set on the next paragraph, a break cannot leave a page with nothing else on it.
            next(body[first].iter("{*}p")).get_or_add_pPr().pageBreakBefore_val = True
        if isinstance(block, Paragraph) and not block.quiet and isinstance(following, Table):
            body[first].get_or_add_pPr().keepNext_val = True
        new_page = isinstance(block, PageBreak)
    content = BytesIO()
    word.save(content)
    return content.getvalue()


def _set_styles(word: Any) -> None:
    # python-docx searches every style for each paragraph, and most are table styles that go unused.
    for unused in word.styles.element.xpath("w:style[@w:type='table' and not(@w:default)]"):
        unused.getparent().remove(unused)
    for name, (size, bold, colour, before, after) in _STYLES.items():
        if name not in word.styles:
            word.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = word.styles["Normal"]
        style = word.styles[name]
        for inherited in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
            inherited.getparent().remove(inherited)
        style.font.name = _FONTS.get(name, "Arial")
        style.font.size, style.font.bold = Pt(size), bold
        style.font.color.rgb = RGBColor.from_string(colour[1:])
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = (
            Pt(before),
            Pt(after),
            1.05,
        )
    word.styles["Caption"].paragraph_format.keep_with_next = True
    word.styles["Formula"].paragraph_format.left_indent = Mm(8)


def _set_page(word: Any, document: Document) -> None:
    page = word.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = (Mm(210) - TEXT_WIDTH) // 2
    page.top_margin, page.bottom_margin, page.footer_distance = Mm(16), Mm(18), Mm(9)
    title = document.running_title
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    footer.add_run(f"{title}  |  Page ")
    field = f'<w:fldSimple {nsdecls("w")} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'
    footer._p.append(parse_xml(field))
    about = word.core_properties
    about.title, about.author, about.comments = title[:255], "dosefind", ""
    about.created = about.modified = datetime.now(UTC)


def _add(word: Any, block: Shown) -> None:
    match block:
        case Heading(text, level):
            word.add_heading(visible(text), level)
        case Paragraph(text, lead, quiet):
            paragraph = word.add_paragraph(style="Note" if quiet else None)
            if lead:
                paragraph.add_run(visible(lead) + " ").bold = True
            paragraph.add_run(visible(text))
            if text.endswith(":"):
                paragraph.paragraph_format.keep_with_next = True
        case Bullets(items, numbered):
            _add_list(word, items, numbered)
        case Facts(pairs) if pairs:
            _append(word, table_xml(Table(("", ""), pairs)))
            word.add_paragraph(style="Table Text")
        case Callout():
            _add_callout(word, block)
        case Table():
            for part in block.parts():
                _add_table(word, part)
        case Plot():
            paragraph = word.add_paragraph(style="Table Text")
            paragraph.paragraph_format.keep_with_next = True
            picture = paragraph.add_run().add_picture(BytesIO(block.image("png")), TEXT_WIDTH)
            picture._inline.attrib.update({"distL": "0", "distR": "0"})
            picture._inline.docPr.set("descr", visible(block.alt or block.caption))
            word.add_paragraph(visible(block.caption), "Note")
        case Formula(text):
            paragraph = word.add_paragraph(style="Formula")
            for mark, run in scripts(text):
                font = paragraph.add_run(visible(run)).font
                if mark:
                    setattr(font, "superscript" if mark == "^" else "subscript", True)
        case Preformatted(text):
            word.add_paragraph(visible(text).rstrip(), "Code")
        case Signatures(roles, prompts):
            _append(word, form_xml(roles, prompts))
            word.add_paragraph(style="Table Text")


def _append(word: Any, xml: str) -> None:
    word.element.body.sectPr.addprevious(parse_xml(xml))


def _add_list(word: Any, items: Sequence[str], numbered: bool) -> None:
    style = word.styles["List Number" if numbered else "List Bullet"]
    numbering = word.part.numbering_part.element
    shared = numbering.num_having_numId(style.element.pPr.numPr.numId.val)
    own = numbering.add_num(shared.abstractNumId.val)  # So that each list counts from 1.
    own.add_lvlOverride(0).add_startOverride(1)
    for item in items:
        settings = word.add_paragraph(visible(item), style)._p.pPr.get_or_add_numPr()
        settings.get_or_add_ilvl().val, settings.get_or_add_numId().val = 0, own.numId


def _add_callout(word: Any, callout: Callout) -> None:
    edge, ground = (colour[1:] for colour in colours.TONES[callout.tone])
    sides = "".join(
        f'<w:{side} w:val="single" w:sz="{size}" w:space="4" w:color="{colour}"/>'
        for side, size, colour in (("top", 4, ground), ("left", 30, edge), ("bottom", 4, ground))
    )
    paragraphs = [
        word.add_paragraph(visible(x), "Callout") for x in (callout.title, *callout.lines)
    ]
    for paragraph in paragraphs:
        paragraph._p.pPr.append(parse_xml(f"<w:pBdr {nsdecls('w')}>{sides}</w:pBdr>"))
        paragraph._p.pPr.append(
            parse_xml(f'<w:shd {nsdecls("w")} w:val="clear" w:fill="{ground}"/>')
        )
        paragraph.paragraph_format.left_indent = Mm(3)
    paragraphs[0].paragraph_format.keep_with_next = True
    paragraphs[-1].paragraph_format.space_after = Pt(9)
    for run in paragraphs[0].runs:
        run.bold = True
        run.font.size = Pt(14 if callout.tone in ("advice", "stop") else 10)


def _add_table(word: Any, table: Table) -> None:
    if table.caption:
        word.add_paragraph(visible(table.caption), "Caption")
    _append(word, table_xml(table))
    if any(table.bars):
        _append(word, key_xml())
    for note in table.notes or ([] if any(table.bars) else [""]):
        word.add_paragraph(visible(note), "Note")
