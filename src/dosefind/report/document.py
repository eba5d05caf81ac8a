"""The document that every result is laid out as, whatever it is then rendered to.

All text is literal: nothing in it is ever read as markup. A document has two lengths. The brief
one, for the terminal and notebooks, leaves out `Full` blocks and never builds them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.report.table import Table
from dosefind.report.text import shortened, visible


@dataclass(frozen=True)
class Heading:
    text: str
    level: Literal[1, 2] = 1


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """Opening words, in bold."""
    quiet: bool = False
    """Set small and grey."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    numbered: bool = False


@dataclass(frozen=True)
class Facts:
    """Labels, each with its value beside it."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Callout:
    """A box that the reader must not miss."""

    title: str
    lines: Sequence[str] = ()
    tone: Literal["advice", "warning", "stop", "note"] = "advice"


def warning_box(code: str, lines: Sequence[str]) -> list["Block"]:
    """The terminal gives the code by which the manual lists it. A committee reads words."""
    box = Callout(f"Warning: {code}", lines, "warning")
    return [Brief([box]), Full(lambda: [without_code(box)])]


def without_code(box: Callout) -> Callout:
    """`Warning: late DLT` for `Warning: late-dlt`. Any other callout is left as it is."""
    if not box.title.startswith("Warning: "):
        return box
    return replace(box, title=box.title.replace("dlt", "DLT").replace("-", " "))


def warning_boxes(warnings: Iterable[ResultWarning]) -> list["Block"]:
    return [block for each in warnings for block in warning_box(each.code, [each.message])]


@dataclass(frozen=True)
class Plot:
    """A figure, drawn only when it is wanted. The terminal leaves it out."""

    name: str
    """What `result.plot` calls it."""
    draw: Callable[[], "lazy.Figure"]
    caption: str
    alt: str = ""
    """What it shows, for a reader who cannot see it; by default the caption."""

    def figure(self) -> "lazy.Figure":
        from dosefind.report.plots.style import literal

        return literal(self.draw())

    def image(self, kind: Literal["svg", "png"]) -> bytes:
        from dosefind.report.plots.style import image

        return image(self.figure(), kind)


@dataclass(frozen=True)
class Formula:
    """An equation in Unicode. `x^{...}` raises and `x_{...}` lowers; they do not nest."""

    text: str


@dataclass(frozen=True)
class Preformatted:
    text: str


@dataclass(frozen=True)
class PageBreak:
    pass


@dataclass(frozen=True)
class Signatures:
    """A form to fill in by hand: a ruled space for each prompt, then a row for each signer."""

    roles: Sequence[str]
    prompts: Sequence[str] = ()


@dataclass(frozen=True)
class Full:
    """Blocks for written reports alone, built at most once and only when one is rendered."""

    build: Callable[[], Iterable["Block"]]
    sources: Sequence["Source"] = ()
    """Inputs that the blocks name, to add to the document's own."""

    @cached_property
    def blocks(self) -> Sequence["Block"]:
        return tuple(self.build())


@dataclass(frozen=True)
class Brief:
    """Blocks for the terminal and notebooks alone. A generator is run only once they are shown."""

    content: Iterable["Block"]

    @cached_property
    def blocks(self) -> Sequence["Block"]:
        return tuple(self.content)


@dataclass(frozen=True)
class Sheets:
    """Named tables for CSV and Excel alone, such as those too long for a page."""

    build: Callable[[], Iterable[Table]]

    @cached_property
    def blocks(self) -> Sequence[Table]:
        return tuple(self.build())


Shown: TypeAlias = (
    Heading
    | Paragraph
    | Bullets
    | Facts
    | Callout
    | Table
    | Plot
    | Formula
    | Preformatted
    | PageBreak
    | Signatures
)
Block: TypeAlias = Shown | Full | Brief | Sheets


@dataclass(frozen=True)
class Source:
    """An input, such as Source("Patient data", "patients.csv", its checksum)."""

    role: str
    name: str
    sha256: str | None = None
    content: Callable[..., Table] | None = field(default=None, compare=False)
    """What it held, for an input that was no file and so cannot be fetched again.

    It is given the ladder, to name the doses by."""


@dataclass(frozen=True)
class Document:
    """A result laid out for reading. Its parts are for the renderers, and may change."""

    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    sources: Sequence[Source] = ()
    """The inputs, which saving this document refuses to overwrite."""

    @property
    def running_title(self) -> str:
        """For the foot of each page."""
        return visible(shortened(": ".join(filter(None, (self.title, self.subtitle))), 100))

    def inputs(self) -> list[Source]:
        named = (block.sources for block in self.blocks if isinstance(block, Full))
        return [source for sources in (self.sources, *named) for source in sources]

    def walk(self, *, full: bool) -> Iterator[Shown]:
        """The blocks of the full or the brief document, in order."""
        return _walk(self.blocks, (Full if full else Brief,))

    def plots(self) -> dict[str, Plot]:
        return {block.name: block for block in self.walk(full=True) if isinstance(block, Plot)}

    def tables(self) -> dict[str, Table]:
        """The full document's named tables, the main one first."""
        found = list(self._exported())
        return {table.name: table for table in sorted(found, key=lambda table: not table.main)}

    def plot(self, name: str | None = None) -> Plot:
        """The plot of this name, or the first. Nothing after it is built."""
        for block in self.walk(full=True):
            if isinstance(block, Plot) and name in (None, block.name):
                return block
        raise _unknown("plot", name, self.plots())

    def table(self, name: str | None = None) -> Table:
        """The table of this name, or the main one."""
        for table in self._exported():
            if table.main if name is None else table.name == name:
                return table
        if name is None and (tables := self.tables()):
            return next(iter(tables.values()))
        raise _unknown("table", name, self.tables())

    def _exported(self) -> Iterator[Table]:
        blocks = _walk(self.blocks, (Full, Sheets))
        return (block for block in blocks if isinstance(block, Table) and block.name)


def _walk(blocks: Iterable[Block], opened: tuple[type, ...]) -> Iterator[Shown]:
    for block in blocks:
        if not isinstance(block, Full | Brief | Sheets):
            yield block
        elif type(block) in opened:
            yield from _walk(block.blocks, opened)


def _unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    names = ", ".join(known)
    if not names:
        return InputError(f"This result has no {kind}s.")
    return InputError(f"{kind}: this result has none called {name!r}. Choose from {names}.")
