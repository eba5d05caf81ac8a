"""A document as text for the terminal, with colour only where there is someone to see it."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from typing import TextIO

from rich.console import Console
from rich.text import Text

from dosefind.report.document import (
    Bullets,
    Callout,
    Document,
    Facts,
    Formula,
    Heading,
    Paragraph,
    Preformatted,
    Shown,
)
from dosefind.report.table import BAR_WIDTH, Bar, Cell, Table, text_of
from dosefind.report.text import encodable, scripts, visible

PIPED_WIDTH = 80
WIDEST = 110
GAP = 2
_TONES = {"advice": "cyan", "warning": "yellow", "stop": "red", "note": "dim"}
_BAR_STYLES = ("blue", "green", "red")


def show(document: Document, stream: TextIO | None = None) -> None:
    """Print the brief document, by default on standard output."""
    stream = stream or sys.stdout
    console = Console(file=stream, force_jupyter=False)
    console.width = min(max(console.width, 40), WIDEST) if console.is_terminal else PIPED_WIDTH
    lines = _Writer(console, console.encoding).lines(document, full=False)
    if console.is_terminal:
        console.print(Text("\n").join(lines), soft_wrap=True)
    else:
        stream.write("".join(f"{line.plain}\n" for line in lines))


def to_text(
    document: Document, *, full: bool = False, width: int = PIPED_WIDTH, encoding: str = "utf-8"
) -> str:
    """The document as plain text."""
    console = Console(file=StringIO(), width=width, force_jupyter=False)
    return "".join(f"{line.plain}\n" for line in _Writer(console, encoding).lines(document, full))


@dataclass(frozen=True)
class _Writer:
    console: Console
    encoding: str

    def lines(self, document: Document, full: bool) -> Iterator[Text]:
        title = ": ".join(filter(None, (document.title, document.subtitle)))
        yield from self.wrap(title, "bold")
        after_heading = False
        for block in document.walk(full=full):
            lines = list(self.block(block))
            if lines:
                yield from lines if after_heading else [Text(), *lines]
                after_heading = isinstance(block, Heading)

    def text(self, text: str, style: str = "") -> Text:
        return Text(encodable(visible(text).expandtabs(4), self.encoding), style)

    def glyphs(self, fine: str, plain: str) -> str:
        return fine if encodable(fine, self.encoding) == fine else plain

    def fold(self, text: Text, width: int) -> list[Text]:
        lines = list(text.wrap(self.console, max(width, 1), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines

    def wrap(self, text: str, style: str = "", indent: int = 0) -> list[Text]:
        return self.fold(self.text(text, style), self.console.width - indent)

    def hanging(self, mark: str, text: str) -> Iterator[Text]:
        for place, line in enumerate(self.wrap(text, indent=len(mark))):
            yield Text.assemble(" " * len(mark) if place else mark, line)

    def block(self, block: Shown) -> Iterator[Text]:
        match block:
            case Heading(text, level):
                yield from self.wrap(text, "bold underline" if level == 1 else "bold")
            case Paragraph(text, lead, quiet):
                whole = Text.assemble(self.text(lead and f"{lead} ", "bold"), self.text(text))
                whole.style = "dim" if quiet else ""
                yield from self.fold(whole, self.console.width)
            case Bullets(items, numbered):
                for place, item in enumerate(items, 1):
                    yield from self.hanging(f"{place}. " if numbered else "- ", item)
            case Facts(pairs) if pairs:
                yield from self.body(Table(("", ""), pairs))
            case Callout(title, lines, tone):
                edge = (self.glyphs("▌ ", "| "), _TONES[tone])
                body = (line for text in lines for line in self.wrap(text, indent=2))
                yield from (Text.assemble(edge, x) for x in (*self.wrap(title, "bold", 2), *body))
            case Formula(text):
                runs = (f"{m}({r})" if m and len(r) > 1 else m + r for m, r in scripts(text))
                yield from self.hanging("    ", "".join(runs))
            case Preformatted(text):
                yield from self.text(text).split()
            case Table():
                for place, part in enumerate(block.parts(self.console.width + GAP - 2, GAP)):
                    yield from [Text()] if place else []
                    yield from self.table(part)

    def table(self, table: Table) -> Iterator[Text]:
        if table.caption:
            yield from self.wrap(table.caption, "bold")
        yield from self.body(table)
        if any(table.bars):
            under, target, over = self.bar_glyphs()
            yield from self.wrap(f"{under} under-dosing  {target} target  {over} overdosing", "dim")
        for note in table.notes:
            yield from self.wrap(note, "dim")

    def body(self, table: Table) -> Iterator[Text]:
        """Rows are laid out here: rich's own tables take a millisecond for every few cells."""
        margin = 2 if table.highlight else 0
        widths = [int(w) for w in table.widths(self.console.width + GAP - margin, GAP)]
        if table.groups:
            columns = iter(widths)
            spans = [sum(next(columns) + GAP for _ in range(n)) - GAP for _, n in table.spans]
            names = [self.text(name, "bold") for name, _ in table.spans]
            yield from self.row(names, spans, [False] * len(spans), " " * margin, low=True)
        if any(table.header):
            header = [self.text(name, "bold") for name in table.header]
            yield from self.row(header, widths, table.numeric, " " * margin, low=True)
            yield Text(
                self.glyphs("─", "-") * (sum(widths) + GAP * (len(widths) - 1) + margin), "dim"
            )
        for index, row in enumerate(table.rows):
            chosen = index in table.highlight
            style = "bold" if chosen else "dim" if index in table.muted else ""
            cells = [self.cell(cell, style) for cell in row]
            yield from self.row(cells, widths, table.numeric, "> " if chosen else " " * margin)

    def row(
        self,
        cells: Sequence[Text],
        widths: Sequence[int],
        right: Sequence[bool],
        mark: str,
        low: bool = False,
    ) -> Iterator[Text]:
        """The lines of one row. With `low`, short cells sit on its last line."""
        folded = [
            [cell] if cell.cell_len <= width and "\n" not in cell.plain else self.fold(cell, width)
            for cell, width in zip(cells, widths, strict=True)
        ]
        height = max(map(len, folded))
        for depth in range(height):
            line = Text(" " * len(mark) if depth else mark)
            for lines, width, flush in zip(folded, widths, right, strict=True):
                place = depth - (height - len(lines) if low else 0)
                part = lines[place] if 0 <= place < len(lines) else Text()
                space = " " * (width - part.cell_len)
                line.append(space if flush else "").append(part)
                line.append(" " * GAP + ("" if flush else space))
            line.rstrip()
            yield line

    def bar_glyphs(self) -> tuple[str, ...]:
        return tuple(self.glyphs("·▒█", ".=#"))

    def cell(self, cell: Cell, style: str) -> Text:
        if not isinstance(cell, Bar):
            return self.text(text_of(cell), style)
        parts = zip(self.bar_glyphs(), cell.cells(BAR_WIDTH), _BAR_STYLES, strict=True)
        return Text.assemble(*((glyph * cells, colour) for glyph, cells, colour in parts))
