"""Tables: their cells, how columns align, and how a wide one is cut to fit the page."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from numbers import Real
from typing import TypeAlias

from dosefind.core.wording import Number

BAR_WIDTH = 10
WRAPS_AT = 14
"""Text in a cell may be wrapped down to about this many characters."""
KEPT_WHOLE = 21
"""A table of up to this many rows stays on one page."""
PAGE_WIDTH = 108
"""Characters of a table's type across an A4 page."""


@dataclass(frozen=True)
class Bar:
    """The probabilities of under-dosing, the target interval and overdosing, as one small bar."""

    under: float
    target: float
    over: float

    def cells(self, width: int) -> tuple[int, int, int]:
        """How many of `width` equal cells each part fills."""
        first, second = (round(width * edge) for edge in accumulate((self.under, self.target)))
        return first, second - first, width - second

    def __str__(self) -> str:
        return f"under {self.under:.0%}, target {self.target:.0%}, over {self.over:.0%}"


Cell: TypeAlias = str | int | float | Number | Bar | None


def text_of(cell: Cell) -> str:
    if cell is None:
        return ""
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)


@dataclass(frozen=True)
class Table:
    """Columns of numbers align right by themselves. The first column names the row."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    name: str = ""
    """A table with a name is exported, as the sheet of that name."""
    main: bool = False
    """Is this the one that a CSV file holds? By default the first with a name is."""
    groups: Sequence[str] = ()
    """A heading above each column's own, or none at all. Equal neighbours are joined."""
    highlight: Collection[int] = ()
    """Rows to pick out."""
    muted: Collection[int] = ()
    """Rows to grey."""
    right: Collection[int] = ()
    """Columns of text, such as `2/6`, to align as numbers."""
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        lengths = {len(self.header), len(self.groups or self.header), *map(len, self.rows)}
        if len(lengths) > 1:
            raise ValueError(f"The rows of table {self.name or self.caption!r} differ in length.")

    def column(self, index: int) -> list[Cell]:
        return [row[index] for row in self.rows]

    @cached_property
    def numeric(self) -> tuple[bool, ...]:
        return tuple(
            index in self.right or any(isinstance(c, Number | Real) for c in self.column(index))
            for index in range(len(self.header))
        )

    @cached_property
    def bars(self) -> tuple[bool, ...]:
        columns = map(self.column, range(len(self.header)))
        return tuple(any(isinstance(cell, Bar) for cell in column) for column in columns)

    @cached_property
    def spans(self) -> tuple[tuple[str, int], ...]:
        """Each group's heading, and the number of columns under it."""
        return tuple((group, len(list(run))) for group, run in groupby(self.groups))

    @cached_property
    def extents(self) -> tuple[tuple[int, int], ...]:
        """For each column, the characters that it needs and those that it could use."""
        return tuple(map(self._extent, range(len(self.header))))

    def _extent(self, index: int) -> tuple[int, int]:
        if self.bars[index]:
            return BAR_WIDTH, BAR_WIDTH
        header, texts = self.header[index], list(map(text_of, self.column(index)))
        longest = max(map(len, texts), default=0)
        word = min(max(map(len, header.split()), default=1), WRAPS_AT)
        needs = max(word, longest if self.numeric[index] else min(longest, WRAPS_AT))
        return needs, max(needs, longest, min(len(header), WRAPS_AT))

    def widths(self, width: float, gap: int) -> list[float]:
        """A share of `width` characters for each column, spare room going where text would wrap."""
        spare = max(width - sum(needs + gap for needs, _ in self.extents), 0)
        wants = [could - needs for needs, could in self.extents]
        granted = [0.0] * len(wants)
        for place, index in enumerate(sorted(range(len(wants)), key=wants.__getitem__)):
            granted[index] = min(wants[index], spare / (len(wants) - place))
            if self.numeric[index]:  # Only its heading could use more, and that fits or wraps.
                granted[index] = wants[index] * (granted[index] == wants[index])
            spare -= granted[index]
        return [needs + more for (needs, _), more in zip(self.extents, granted, strict=True)]

    def parts(self, width: int = PAGE_WIDTH, gap: int = 2) -> list["Table"]:
        """The table cut evenly into as few as fit `width`, each with the first column."""
        needs = [least + gap for least, _ in self.extents]
        chosen = _cut(needs, width)
        if len(chosen) == 1:
            return [self]
        while width and len(narrower := _cut(needs, width := width - 1)) == len(chosen):
            chosen = narrower
        return [
            replace(
                self.select(columns),
                caption=self.caption if columns is chosen[0] else "",
                notes=self.notes if columns is chosen[-1] else (),
            )
            for columns in chosen
        ]

    def select(self, columns: Sequence[int]) -> "Table":
        """The table with these columns alone."""
        return replace(
            self,
            header=[self.header[i] for i in columns],
            groups=[self.groups[i] for i in columns] if self.groups else (),
            rows=[[row[i] for i in columns] for row in self.rows],
            right=[place for place, i in enumerate(columns) if i in self.right],
        )


def _cut(needs: Sequence[int], width: int) -> list[list[int]]:
    chosen = [[0]]
    for index in range(1, len(needs)):
        if len(chosen[-1]) > 1 and sum(needs[i] for i in chosen[-1]) + needs[index] > width:
            chosen.append([0])
        chosen[-1].append(index)
    return chosen
