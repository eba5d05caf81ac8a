"""Any source of a table, as a header and the rows under it."""

import csv
import io
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from hashlib import sha256
from itertools import chain, islice
from typing import Any, Literal, TypeAlias

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.tables.sas import is_sas, read_sas
from dosefind.files.tables.source import (
    MAX_COLUMNS,
    MAX_ROWS,
    Upload,
    check_size,
    decode,
    load,
    too_large,
)

Rows: TypeAlias = Sequence[Sequence[object]]
Fit: TypeAlias = Callable[[tuple[str, ...]], float]
"""How much of the wanted header a row holds, from 0 to 1."""

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
"""Rows, not counting blank ones."""


@dataclass(frozen=True, kw_only=True)
class Grid:
    """One table, with what its file says about it besides the cells."""

    name: str
    header: tuple[str, ...]
    rows: Rows
    first: int = 1
    """The number of the first of the rows, as the user's spreadsheet shows it."""
    kind: Literal["text", "workbook", "typed"] = "typed"
    separator: str = ""
    sheet: str | None = None
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]] = ()
    sha256: str | None = None
    notes: tuple[str, ...] = ()
    above: Rows = ()
    """The rows above the header, from row 1."""
    labels: Sequence[str] = ()
    """For each column, its label in a SAS file, or the words of its number format in a workbook."""
    struck: Sequence[tuple[int, int]] = ()
    """The (row, column) of each cell that is struck through, counted from A1 as (0, 0)."""
    dates: frozenset[str] = frozenset()
    """The cells that a workbook holds as dates and not as text, each written as 2026-03-04."""
    cell_notes: Mapping[int, str] = field(default_factory=dict)
    """The notes that are attached to the cells of each row, counted from 0."""
    from_1904: bool = False
    """Does the workbook count its days from 1904, as old Excel for the Mac did?"""
    cut_short: bool = False
    """Does a text file stop in the middle of its last row?"""

    @property
    def place(self) -> str:
        return self.name if self.sheet is None else f"{self.name}, sheet {show(self.sheet)}"

    def refuse_data_above(self, is_data: Callable[[list[str]], bool]) -> None:
        """Sorting a sheet with its header leaves rows above it, which must not pass for a title."""
        for number, row in enumerate(self.above, 1):
            if any(row) and is_data([*map(text_of, row), *[""] * len(self.header)]):
                raise InputError(
                    f"{self.place}, row {number}: this looks like data, but the header is below "
                    f"it, in row {self.first - 1}. Move the header to the top."
                )


def text_of(cell: object) -> str:
    """A cell as text, so that every source goes through the same parsers. Missing is blank."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, int):
        return str(cell) if cell.bit_length() < 200 else "inf"
    if cell is None:
        return ""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        return cell.decode(errors="replace").strip()
    if getattr(getattr(cell, "dtype", None), "kind", "") == "m":  # A NumPy duration.
        cell = cell.astype("timedelta64[s]").item()  # type: ignore[attr-defined]
        return text_of(cell)
    if isinstance(cell, timedelta):
        return f"{cell / timedelta(days=1):.10g} days"
    if type(cell).__name__ == "CellError":
        return str(cell.value)  # type: ignore[attr-defined]
    text = str(cell)
    if text in ("nan", "NaT", "<NA>"):
        return ""
    return text[:10] if isinstance(cell, date) else text


def read_grid(source: object, fit: Fit, sheet: str | None = None) -> Grid:
    """The one table of a source that has the wanted header, or else the nearest."""
    grids = read_grids(source, fit, [] if sheet is None else [sheet])
    fitting = [grid.sheet for grid in grids if fit(grid.header) == 1]
    if len(fitting) > 1:
        raise InputError(
            f"{grids[0].name}: several sheets could hold the data: {show(fitting)}. "
            "Choose one with --sheet (sheet= in Python)."
        )
    return max(grids, key=lambda grid: fit(grid.header))


def read_grids(source: object, fit: Fit, sheets: Sequence[str] = ()) -> list[Grid]:
    """Read a path, an Upload, a data frame, a list of dicts or a dict of columns.

    Only a workbook gives several tables: those of `sheets`, or else of every visible sheet.
    """
    if isinstance(source, str | os.PathLike | Upload):
        file = load(source)
        checksum = sha256(file.content).hexdigest()
        return [replace(grid, sha256=checksum) for grid in _from_file(file, fit, sheets)]
    if isinstance(source, list | tuple) and all(isinstance(row, dict | Mapping) for row in source):
        keys = tuple(dict.fromkeys(chain.from_iterable(source)))
        _check_width("data", len(keys))
        check_size("data", len(source), len(source) * len(keys), MAX_ROWS)
        rows = [[*map(row.get, keys)] for row in source]
        return [Grid(name="data", header=tuple(map(text_of, keys)), rows=rows)]
    if isinstance(source, Mapping):
        return [_from_columns("data", list(source), list(source.values()))]
    if is_frame(source):
        return [_from_frame(source)]
    raise InputError(
        f"data: cannot read a table from this {type(source).__name__}. "
        "Give a path, a data frame or a list of dicts."
    )


def is_frame(source: object) -> bool:
    return any(kind.__name__ == "DataFrame" for kind in type(source).__mro__)


def _from_frame(frame: Any) -> Grid:
    check_size("data frame", len(frame), len(frame) * len(frame.columns), MAX_ROWS)
    if hasattr(frame, "get_columns"):
        series = frame.get_columns()
    else:
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        series = [*map(frame.index.get_level_values, levels), *(s for _, s in frame.items())]
    # Widened to double precision, a single-precision 0.1 would no longer be the dose 0.1.
    columns = [
        list(s.to_numpy()) if str(s.dtype).lower() == "float32" else s.to_list() for s in series
    ]
    return _from_columns("data frame", [s.name for s in series], columns)


def _from_columns(name: str, header: Sequence[object], columns: Sequence[Any]) -> Grid:
    try:
        lengths = {-1 if isinstance(column, str) else len(column) for column in columns}
    except TypeError:
        lengths = {-1}
    if len(lengths) > 1 or -1 in lengths:
        raise InputError(f"{name}: each column must be a list, and all of the same length.")
    rows = max(lengths, default=0)
    _check_width(name, len(columns))
    check_size(name, rows, rows * len(columns), MAX_ROWS)
    return Grid(name=name, header=tuple(map(text_of, header)), rows=[*zip(*columns, strict=True)])


def _from_file(file: Upload, fit: Fit, sheets: Sequence[str]) -> list[Grid]:
    if file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(file, fit, sheets)
    if is_sas(file):
        columns, labels = read_sas(file)
        grid = _from_columns(file.name, list(columns), list(columns.values()))
        return [replace(grid, labels=labels)]
    return [_from_text(file, fit)]


def _from_text(file: Upload, fit: Fit) -> Grid:
    text = decode(file)
    if text is None:
        raise InputError(
            f"{file.name}: not a table that can be read. Save it as CSV (UTF-8) or as .xlsx."
        )
    last_line = text[text.rfind("\n") + 1 :].rpartition("\r")[2]
    text = text.rstrip(SEPARATORS + " \r\n\x1a")
    lines = max(text.count("\n"), text.count("\r"))
    check_size(file.name, lines, lines + max(map(text.count, SEPARATORS)))

    def parse(text: str, separator: str, strict: bool) -> Any:
        stream = io.StringIO(text, newline="")
        return csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)

    def merit(separator: str) -> tuple[float, int]:
        return _find_header(list(parse(text[:20_000], separator, False)), fit)[0]

    # The separator is the one that reveals the header: titles and decimal commas mislead a guess.
    separator = max(SEPARATORS, key=merit)
    rows: list[list[str]] = []
    try:
        rows.extend(parse(text, separator, True))
    except csv.Error:
        raise InputError(
            f'{file.name}, row {len(rows) + 1}: a quotation mark (") does not close at the end of '
            "its cell. Remove it, or save the file again from a spreadsheet."
        ) from None
    grid = _under_header(file.name, rows, fit)
    # Some people leave off the blank cells that end a row, but then they do so in other rows too.
    cut_short = (
        len(grid.rows) > 1
        and bool(last_line.strip(" \x1a"))
        and last_line.count(separator) + 1 < min(map(len, filter(None, grid.rows[:-1])), default=0)
    )
    return replace(grid, kind="text", separator=separator, cut_short=cut_short)


def _from_workbook(file: Upload, fit: Fit, wanted: Sequence[str]) -> list[Grid]:
    from dosefind.files.tables.workbook import read_sheets

    sheets = read_sheets(file, wanted)
    return [
        replace(
            _under_header(file.name, sheet.rows, fit),
            kind="workbook",
            sheet=sheet.name,
            merged=sheet.merged,
            struck=sheet.struck,
            dates=frozenset(
                {text_of(cell) for row in sheet.rows for cell in row if isinstance(cell, date)}
            ),
            cell_notes=sheet.cell_notes,
            labels=sheet.format_words,
            from_1904=sheet.from_1904,
        )
        for sheet in [sheet for sheet in sheets if any(map(any, sheet.rows))] or sheets
    ]


def _check_width(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise too_large(name, f"{MAX_COLUMNS:,} columns")


def _find_header(rows: Rows, fit: Fit) -> tuple[tuple[float, int], int]:
    """The fit and width of the first complete header, or else of the nearest, and its index."""
    best, where = (0.0, 0), 0
    filled = ((index, row) for index, row in enumerate(rows) if any(row))
    for index, row in islice(filled, HEADER_WITHIN):
        cells = tuple(map(text_of, row[:MAX_COLUMNS]))
        found = (fit(cells), sum(map(bool, cells)))
        if found > best:
            best, where = found, index
        if found[0] == 1:
            break
    return best, where


def _under_header(name: str, rows: Rows, fit: Fit) -> Grid:
    (_, width), index = _find_header(rows, fit)
    if not width:
        raise InputError(f"{name}: the file is empty. It needs at least a row of headers.")
    notes = (f"The header is row {index + 1}; the rows above it were not read.",) if index else ()
    header = tuple(map(text_of, rows[index]))
    if any(header[MAX_COLUMNS:]):
        _check_width(name, len(header))
    header = header[:MAX_COLUMNS]  # Spreadsheets pad rows with blank cells.
    below, above = rows[index + 1 :], rows[:index]
    return Grid(name=name, header=header, rows=below, first=index + 2, notes=notes, above=above)
