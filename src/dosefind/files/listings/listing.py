"""The data rows of a table, by role, with every faulty cell collected for one message."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import TypeVar

from dosefind.core.errors import refuse
from dosefind.core.settings import show
from dosefind.core.trial import Reading
from dosefind.files.listings.cells import MISSING, Marks, amount, fold, outcome
from dosefind.files.listings.headers import Wanted, dose_role, find_layout
from dosefind.files.tables.grid import Grid, text_of
from dosefind.files.tables.source import MAX_ROWS, check_size

T = TypeVar("T")

MAX_PROBLEMS = 1000

_TOTAL = re.compile(
    r"\b(sub)?totals?\b|^(sum|summe|gesamt|overall|all (doses|cohorts|patients|subjects))$", re.I
)
_PLAIN_TOTAL = re.compile(r"(grand |sub-?)?totals?\W*(n ?=.*)?|sum|overall", re.I)
"""In a column of unknown meaning, `Total gastrectomy` is no total."""
_PROSE = re.compile(r"# |[*†]|.*[^\W\d]: |.*:$|\S+ \S+ \S+|end of|page \d|\(?\d+ rows", re.I)


def listed(names: Sequence[object], most: int = 12) -> str:
    """`a, b, c`, cut short if there are many."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def is_remark(row: Iterable[object]) -> bool:
    """Does the row begin like a footnote or a comment?"""
    return _PROSE.match(next(filter(None, map(text_of, row)), "")) is not None


def marks_of(grid: Grid, amounts: Iterable[str], decimal: str | None = None) -> Marks:
    """The decimal mark is a point, unless the design says otherwise or the file casts doubt."""
    if decimal and grid.kind == "text":
        return Marks(decimal, stated=True)
    return Marks(None if grid.separator == ";" or "," in "".join(amounts) else ".")


class Listing:
    """Rows are indexed from 0 here; `numbers` turns an index into the user's row number."""

    def __init__(self, grid: Grid, wanted: Wanted, decimal: str | None = None) -> None:
        check_size(grid.place, len(grid.rows), len(grid.rows) * len(grid.header))
        self.grid = grid
        self.drugs = wanted.drugs
        self.ignored = wanted.ignore
        self.layout = find_layout(grid.header, wanted, grid.place)
        self.notes = list(grid.notes)
        self.problems: list[tuple[int, str]] = []
        self.numbers: Sequence[int] = range(grid.first, grid.first + len(grid.rows))
        """Each data row's number, as the user's spreadsheet shows it."""
        self.cells = {role: self.column(index) for role, index in self.layout.where.items()}
        self.marks = marks_of(grid, self.cells.get("dose", ()), decimal)
        grid.refuse_data_above(self._is_data)
        if grid.merged:
            self._fill_merged()
        self._drop_other_rows()
        check_size(grid.place, len(self.numbers), 0, MAX_ROWS)
        if grid.kind == "text":
            self._check_widths()
        if self.layout.unread:
            unread = [show(grid.header[index]) for index in self.layout.unread]
            self.notes.append(f"Columns not read: {listed(unread)}.")

    def column(self, index: int) -> list[str]:
        rows, first = self.grid.rows, self.grid.first
        if len(self.numbers) < len(rows):
            rows = [rows[number - first] for number in self.numbers]
        cells = [row[index] if index < len(row) else "" for row in rows]
        return [cell.strip() if type(cell) is str else text_of(cell) for cell in cells]

    def header(self, role: str) -> str:
        return self.grid.header[self.layout.where[role]]

    def filled(self, role: str) -> bool:
        """Is there such a column, with anything in it?"""
        return role in self.cells and any(fold(text) not in MISSING for text in self.cells[role])

    def parse(self, role: str, parser: Callable[[str], T], otherwise: T) -> list[T]:
        """A column's values; `otherwise` stands for a faulty cell or an absent column."""
        cells = self.cells.get(role)
        if cells is None:
            return [otherwise] * len(self.numbers)
        values, faults = {}, {}
        for text in set(cells):
            try:
                values[text] = parser(text)
            except ValueError as error:
                values[text], faults[text] = otherwise, str(error)
        if faults:
            self.complain_by_value(role, faults)
        return [values[text] for text in cells]

    def complain_by_value(self, role: str, faults: dict[str, str]) -> None:
        """One problem for each faulty value, with all the rows that have it."""
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(self.cells[role]):
            if text in faults:
                rows.setdefault(text, []).append(row)
        for text, found in rows.items():
            self.complain(found, role, faults[text])

    def complain(self, rows: Sequence[int], role: str, fault: str) -> None:
        """Record a fault of the cell that these rows share."""
        if len(self.problems) < MAX_PROBLEMS:
            numbers = [self.numbers[row] for row in rows]
            place = f"row {numbers[0]}"
            if len(rows) > 1:
                place += f" (also {listed([f'row {number}' for number in numbers[1:]], 5)})"
            if role in self.cells:
                text = self.cells[role][rows[0]]
                place += f", column {show(self.header(role))}"
                fault = f"{show(text) if text else 'a blank'} {fault}"
            self.problems.append((numbers[0], f"{self.grid.place}, {place}: {fault}"))

    def reading(self, as_of: date | None = None) -> Reading:
        headers = {role: self.header(role) for role in self.layout.where}
        return Reading(self.grid.name, self.grid.sha256, headers, tuple(self.notes), as_of)

    def refuse(self) -> None:
        if self.problems:
            refuse([problem for _, problem in sorted(self.problems)])

    def _is_data(self, row: Sequence[str]) -> bool:
        where = self.layout.where
        dose = row[where[dose_role(self.drugs[0])]]
        answer = row[where.get("dlt", where.get("dlts", 0))]
        try:
            amount(dose, self.drugs[0], self.marks)
            return answer.isdigit() or outcome(answer) is not None
        except ValueError:
            return False

    def _fill_merged(self) -> None:
        """A merged cell stands for each of its rows, except where that would count twice."""
        shared = {"cohort", "trial", "backfill", "unit", *map(dose_role, self.drugs)}
        for role, cells in self.cells.items():
            for (top, left), (bottom, _) in self.grid.merged:
                start, end = top + 1 - self.grid.first, bottom + 2 - self.grid.first
                if left == self.layout.where[role] and 0 <= start < min(end, len(cells)) - 1:
                    if role in shared:
                        cells[start:end] = [cells[start]] * len(cells[start:end])
                    elif cells[start]:
                        self.complain([start], role, "is merged over several rows. Unmerge it.")

    def _drop_other_rows(self) -> None:
        """Pass over blank rows, totals, repeated headers and footnotes, and say which."""
        doses = [cells for role, cells in self.cells.items() if role.startswith("dose")]
        odd = {text for text in set(doses[0]) if not text.replace(".", "").isdigit()}
        labels = [self.cells[role] for role in ("cohort", "patient", "trial") if role in self.cells]
        totals = {text for text in odd.union(*labels) if not text.isdigit() and _TOTAL.search(text)}
        for index, header in enumerate(self.grid.header):
            if (index in self.layout.unread or not header) and (not index or "dlts" in self.cells):
                labels.append(self.column(index))
                totals.update(filter(_PLAIN_TOTAL.fullmatch, set(labels[-1])))
        # In any other column, ALL may be initials or a diagnosis.
        totals.update(odd.union(self.cells.get("cohort", ())) & {"All", "all", "ALL"})
        if not odd and not totals:
            return
        outcomes = self.cells.get("dlt") or self.cells["dlts"]
        kept: list[int] = []
        passed: dict[str, list[int]] = {}
        for row in reversed(range(len(self.numbers))):
            cells = self.grid.rows[row]
            dosed = any(column[row][:1].isdigit() for column in doses)
            label = next((c[row] for c in (doses[0], *labels) if c[row] in totals), "")
            if dosed and not label:
                kept.append(row)
                continue
            if not any(map(text_of, cells)):
                continue
            if label:
                kind = "totals"
            elif tuple(map(text_of, cells)) == self.grid.header:
                kind = "repeated headers"
            elif text_of(cells[0]).startswith("# ") or (
                not kept
                and len(outcomes[row].split()) != 1
                and not any(column[row].isdigit() for column in self.cells.values())
                and is_remark(cells)
            ):
                kind = "remarks"
            else:
                kept.append(row)
                continue
            passed.setdefault(kind, []).append(self.numbers[row])
        kept.reverse()
        self.notes += [f"Rows passed over as {k}: {listed(n[::-1])}." for k, n in passed.items()]
        self.numbers = [self.numbers[row] for row in kept]
        self.cells = {role: [cells[row] for row in kept] for role, cells in self.cells.items()}

    def _check_widths(self) -> None:
        width = len(self.grid.header)
        for row, number in enumerate(self.numbers):
            cells = self.grid.rows[number - self.grid.first]
            if len(cells) > width and any(map(text_of, cells[width:])):
                self.complain(
                    [row],
                    "",
                    f"{show(cells)} has more cells than the {width} headers. Put quotation marks "
                    f"around a value that holds {show(self.grid.separator)}, or add a header.",
                )
