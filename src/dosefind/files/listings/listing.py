"""A table while it is being understood: its columns by role, and the questions so far."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from itertools import zip_longest
from typing import Any, TypeVar

from dosefind.core.settings import show
from dosefind.core.trial import Reading
from dosefind.core.wording import count, listed
from dosefind.files.listings.cells import ERROR, Marks, fold, is_missing
from dosefind.files.listings.headers import Wanted, assign_roles
from dosefind.files.listings.questions import Answer, OpenQuestions, Question
from dosefind.files.tables.grid import Grid, text_of
from dosefind.files.tables.source import check_size

T = TypeVar("T")

MAX_QUESTIONS = 1000
MAX_CHOICES = 6
"""Of the values that a question offers to keep."""

ADDED = SHEET, SHEET_ROW, STRUCK, CELL_NOTES = "(sheet)", "(row)", "(struck through)", "(notes)"
"""The headers of columns that `sheets` adds, to hold what a workbook shows in other ways."""


def columns_of(grid: Grid) -> list[list[str]]:
    """The cells under each header, as text."""
    width = len(grid.header)
    check_size(grid.place, len(grid.rows), len(grid.rows) * width)
    rows = (row if len(row) <= width else row[:width] for row in grid.rows)
    columns = []
    for _, *cells in zip_longest(grid.header, *rows, fillvalue=""):
        columns.append([cell.strip() if type(cell) is str else text_of(cell) for cell in cells])
    return columns


def rows_by(values: Sequence[T] | dict[int, T]) -> dict[T, list[int]]:
    """The rows that have each value, from a whole column or from the values of some rows."""
    found: dict[T, list[int]] = {}
    for row, value in values.items() if isinstance(values, dict) else enumerate(values):
        found.setdefault(value, []).append(row)
    return found


class Listing:
    """Here a row is an index, from 0, among the rows that have not been passed over.

    A column is given by its index, or by its role.
    """

    def __init__(self, grid: Grid, wanted: Wanted) -> None:
        self.grid = grid
        self.wanted = wanted
        self.settings = wanted.settings
        self.headers = list(grid.header)
        self.columns = columns_of(grid)
        self.where = assign_roles(self.headers, self.columns, wanted)
        """The column of each role."""
        self.kept: Sequence[int] = range(len(grid.rows))
        """The place of each row among the grid's rows."""
        self.passed: dict[int, str] = {}
        """Why each of the grid's other rows was passed over, unless it is blank."""
        self.verdicts: dict[int, str] = {}
        """Why each column without a role could be passed over."""
        self.shown: dict[int, str] = {}
        """The role in which the report shows a column, which is examined as if it had none."""
        self._blank: list[str] = []
        self.notes = list(grid.notes)
        self.questions: list[Question] = []
        self._origins = [
            self.columns[i] for i, h in enumerate(grid.header) if h in (SHEET, SHEET_ROW)
        ]
        if self.settings.decimal and grid.kind == "text":
            self.marks = Marks(decimal=self.settings.decimal, stated=True)
        else:
            doubtful = grid.separator == ";" or "," in "".join(set(self.cells("dose")))
            self.marks = Marks(decimal=None if doubtful else ".")

    def __len__(self) -> int:
        return len(self.kept)

    def __contains__(self, role: str) -> bool:
        return role in self.where

    def cells(self, role: str) -> list[str]:
        """The cells of a role, which are all blank if no column has it."""
        if role in self.where:
            return self.columns[self.where[role]]
        if len(self._blank) != len(self):
            self._blank = [""] * len(self)
        return self._blank

    def header(self, role: str) -> str:
        return self.headers[self.where[role]]

    def label(self, column: int) -> str:
        """What the file says of a column besides its header."""
        return self.grid.labels[column] if column < len(self.grid.labels) else ""

    def filled(self, role: str) -> bool:
        return role in self.where and not all(map(is_missing, self.cells(role)))

    def unread(self) -> list[int]:
        """The columns that have no role, and of which the design says nothing."""
        settled = self.wanted.ignored | {SHEET_ROW}
        read = set(self.where.values())
        return [i for i, h in enumerate(self.headers) if i not in read and fold(h) not in settled]

    def origin(self, place: int) -> tuple[str | None, int]:
        """The sheet and number of one of the grid's rows, as the user's spreadsheet shows them."""
        if len(self._origins) == 2 and self._origins[1][place].isdecimal():
            return self._origins[0][place], int(self._origins[1][place])
        return self.grid.sheet, self.grid.first + place

    def number(self, row: int) -> int:
        return self.origin(self.kept[row])[1]

    def pass_over(self, reasons: dict[int, str]) -> None:
        """Take these rows out. Each has a reason, which is blank for a blank row."""
        if not reasons:
            return
        self.passed |= {self.kept[row]: reason for row, reason in reasons.items() if reason}
        rows = [row for row in range(len(self)) if row not in reasons]
        self.kept = [self.kept[row] for row in rows]
        self.columns = [[cells[row] for row in rows] for cells in self.columns]

    def parse(self, role: str, parser: Callable[[str], T], otherwise: T) -> list[T]:
        """A role's values. `otherwise` stands for an absent column, and for a cell in question."""
        if role not in self.where:
            return [otherwise] * len(self)
        cells = self.cells(role)
        values, faults = {}, {}
        for text in set(cells):
            try:
                values[text] = otherwise if ERROR.fullmatch(text) else parser(text)
            except ValueError as error:
                values[text], faults[text] = otherwise, str(error)
        if faults:
            for text, rows in rows_by(cells).items():
                if text in faults:
                    self.ask(rows, role, faults[text])
        return [values[text] for text in cells]

    def ask(self, rows: Sequence[int], column: str | int, text: str, *answers: Answer) -> None:
        """Ask about the cell of the first of these rows, which `text` follows as its subject."""
        index = self.where.get(column) if isinstance(column, str) else column
        if index is not None:
            cell = self.columns[index][rows[0]]
            text = f"{show(cell) if cell else 'a blank'} {text}"
        self.ask_about(text, *answers, rows=rows, columns=[] if index is None else [index])

    def ask_about(
        self, text: str, *answers: Answer, rows: Sequence[int] = (), columns: Sequence[int] = ()
    ) -> None:
        if len(self.questions) >= MAX_QUESTIONS:
            return
        if self.wanted.history and answers:  # No [columns] table describes a history file.
            text, answers = f"{text} Correct the file, or remove what does not belong.", ()
        origins = [self.origin(self.kept[row]) for row in rows] or [(self.grid.sheet, 0)]
        for sheet in dict.fromkeys(sheet for sheet, _ in origins):
            question = Question(
                text=text,
                source=self.grid.name + (f", sheet {show(sheet)}" if sheet else ""),
                rows=tuple(number for name, number in origins if name == sheet and number),
                columns=tuple(self.headers[index] for index in columns),
                answers=answers,
            )
            self.questions.append(question)

    def reading_as(self, role: str, column: int, meaning: str) -> Answer:
        """The answer that gives a column a role, in place of any column that has it."""
        header = self.headers[column]
        settings: dict[str, Any] = {role: header}
        if role.startswith("dose "):
            named = self.settings.dose if isinstance(self.settings.dose, dict) else {}
            settings = {"dose": {**named, role.removeprefix("dose "): header}}
        if self.where.get(role, column) != column:
            settings |= self.ignoring(self.where[role]).settings
        return Answer(meaning=meaning, settings=settings)

    def ignoring(self, column: int, meaning: str = "It does not matter") -> Answer:
        ignored = [*self.settings.ignore, self.headers[column]]
        return Answer(meaning=meaning, settings={"ignore": ignored})

    def keeping(self, column: int, groups: Iterable[Sequence[str]]) -> list[Answer]:
        """For each group of a column's values, the answer that reads only its rows."""
        header = self.headers[column]
        others = {k: list(v) for k, v in self.settings.where.items() if fold(k) != fold(header)}
        return [
            Answer(
                meaning=f"Read only the rows with {listed(map(show, values), 'or', 3)}",
                settings={"where": others | {header: [*values] if values[1:] else values[0]}},
            )
            for values in list(groups)[:MAX_CHOICES]
        ]

    def meaning(self, text: str, meaning: str) -> Answer:
        meanings = {**self.settings.meanings, text: meaning}
        return Answer(meaning=f"{show(text)} means {meaning}", settings={"meanings": meanings})

    def stop_if_asked(self) -> None:
        if self.questions:
            raise OpenQuestions.of(sorted(self.questions, key=lambda q: (q.source, q.rows[:1])))

    def reading(self, as_of: date | None = None) -> Reading:
        notes = list(self.notes)
        reasons = list(self.passed.values())
        places = list(self.passed)
        for reason, found in rows_by(reasons).items():
            numbers = listed(str(self.origin(places[index])[1]) for index in found)
            notes.append(f"{count(len(found), 'row')} passed over as {reason}: {numbers}.")
        read = {*self.where.values(), *self.shown}
        unread = [h for i, h in enumerate(self.headers) if h and i not in read]
        if unread := [show(h) for h in unread if h not in ADDED]:
            notes.append(f"Columns not read: {listed(unread)}.")
        where = {role: index for index, role in self.shown.items()} | self.where
        headers = {role: self.headers[where[role]] for role in sorted(where, key=where.__getitem__)}
        return Reading(self.grid.name, self.grid.sha256, headers, tuple(notes), as_of)
