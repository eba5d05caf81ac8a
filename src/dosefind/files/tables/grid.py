"""Any source of a table, as a header and the rows under it."""

import csv
import io
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from hashlib import sha256
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, TypeAlias

from dosefind.core.errors import InputError
from dosefind.core.settings import show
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


class Grid(NamedTuple):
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
    text = str(cell)
    if text in ("nan", "NaT", "<NA>"):
        return ""
    return text[:10] if isinstance(cell, date) else text


def read_grid(source: object, fit: Fit, sheet: str | None = None) -> Grid:
    """Read a path, an Upload, a data frame, a list of dicts or a dict of columns."""
    if isinstance(source, str | os.PathLike | Upload):
        file = load(source)
        return _from_file(file, fit, sheet)._replace(sha256=sha256(file.content).hexdigest())
    if isinstance(source, list | tuple) and all(isinstance(row, dict | Mapping) for row in source):
        keys = tuple(dict.fromkeys(chain.from_iterable(source)))
        _check_width("data", len(keys))
        check_size("data", len(source), len(source) * len(keys), MAX_ROWS)
        return Grid("data", tuple(map(text_of, keys)), [[*map(row.get, keys)] for row in source])
    if isinstance(source, Mapping):
        return _from_columns("data", list(source), list(source.values()))
    if is_frame(source):
        return _from_frame(source)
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
    return Grid(name, tuple(map(text_of, header)), list(zip(*columns, strict=True)))


def _from_file(file: Upload, fit: Fit, sheet: str | None) -> Grid:
    suffix = file.name.rpartition(".")[2].lower()
    if file.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(file, fit, sheet)
    if suffix in ("xpt", "sas7bdat"):
        return _from_sas(file, suffix)
    return _from_text(file, fit)


def _from_text(file: Upload, fit: Fit) -> Grid:
    text = decode(file)
    if text is None:
        raise InputError(
            f"{file.name}: not a table that can be read. Save it as CSV (UTF-8) or as .xlsx."
        )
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
    return _under_header(file.name, rows, fit)._replace(kind="text", separator=separator)


def _from_workbook(file: Upload, fit: Fit, wanted: str | None) -> Grid:
    from dosefind.files.tables.workbook import read_sheets

    sheets = read_sheets(file, wanted)
    fits = [_find_header(sheet.rows, fit)[0] for sheet in sheets]
    fitting = [sheet.name for sheet, found in zip(sheets, fits, strict=True) if found[0] == 1]
    if len(fitting) > 1:
        raise InputError(
            f"{file.name}: several sheets could hold the data: {show(fitting)}. Remove or hide the "
            f"others, or for patients add sheet = {show(fitting[0])} under [columns] in the design."
        )
    sheet = sheets[fits.index(max(fits))]
    grid = _under_header(file.name, sheet.rows, fit)
    others = [other.name for other in sheets if other is not sheet and other.rows]
    note = f"Read sheet {show(sheet.name)}" + (f", and not {show(others)}." if others else ".")
    return grid._replace(
        kind="workbook", sheet=sheet.name, merged=sheet.merged, notes=(note, *grid.notes)
    )


def _from_sas(file: Upload, suffix: str) -> Grid:
    import pyreadstat

    read: Any = pyreadstat.read_xport if suffix == "xpt" else pyreadstat.read_sas7bdat
    try:
        _, about = read(io.BytesIO(file.content), metadataonly=True, output_format="dict")
        rows = about.number_rows or 0
        check_size(file.name, rows, rows * about.number_columns, MAX_ROWS)
        columns, _ = read(io.BytesIO(file.content), row_limit=MAX_ROWS + 1, output_format="dict")
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{file.name}: not a SAS .{suffix} file that can be read ({show(error)}). "
            "Export it again, or as CSV."
        ) from None
    return _from_columns(file.name, list(columns), list(columns.values()))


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
    return Grid(name, header, rows[index + 1 :], index + 2, notes=notes, above=rows[:index])
