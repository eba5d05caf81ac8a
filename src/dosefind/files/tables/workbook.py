"""The sheets of an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.tables.markup import Markup, column_number
from dosefind.files.tables.source import MAX_LINES, Upload, check_size, too_large

MAX_UNPACKED = 60_000_000
NOT_CALCULATED = "#UNCALCULATED!"
"""Stands, like one of Excel's own errors, for a formula that has no current value."""

# The reference of a cell that has content; one that is only formatted closes itself with "/>".
_COLUMN = re.compile(rb"""r=["']([A-Za-z]{1,12})\d++[^<>/]{0,200}+>""")
_ROW = re.compile(rb"""r=["'][A-Za-z]{1,12}(\d{1,18})[^<>/]{0,200}+>""")


@dataclass(frozen=True, kw_only=True)
class Sheet:
    name: str
    rows: Sequence[Sequence[object]]
    """From cell A1."""
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]]
    """The first and the last (row, column) of each merged range."""
    struck: Sequence[tuple[int, int]]
    cell_notes: Mapping[int, str]
    format_words: Sequence[str]
    from_1904: bool


def read_sheets(file: Upload, wanted: Sequence[str]) -> list[Sheet]:
    """The wanted sheets, or else every visible one."""
    try:
        markup = Markup(_unpack(file) if file.content.startswith(b"PK") else {})
        return list(_sheets(file, wanted, markup))
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust parser is not an Exception.
        raise InputError(
            f"{file.name}: not a workbook that can be read ({show(error)}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None


def _sheets(file: Upload, wanted: Sequence[str], markup: Markup) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = {name.strip().casefold(): name for name in wanted}
    if names:
        chosen = [s for s in sheets if names.pop(s.name.strip().casefold(), None) is not None]
    else:
        chosen = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if names or not chosen:
        missing = f"sheet {show(next(iter(names.values())))}" if names else "visible sheet"
        raise InputError(
            f"{file.name}: no {missing}. Choose one of {show([sheet.name for sheet in sheets])}."
        )
    cells = 0
    for entry in chosen:
        sheet = book.get_sheet_by_name(entry.name, load_merged_cells=True)
        row, column = sheet.end or (0, 0)
        cells += (row + 1) * (column + 1)
        check_size(file.name, row + 1, cells)
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        for down, across in markup.not_calculated(entry.name):
            rows += [[] for _ in range(down + 1 - len(rows))]
            rows[down] += [""] * (across + 1 - len(rows[down]))
            if not isinstance(rows[down][across], CellError):
                rows[down][across] = NOT_CALCULATED
        merged = sheet.merged_cell_ranges or ()
        # The last rows may hold nothing but the lower part of a merged cell.
        bottom = min(max((last[0] + 1 for _, last in merged), default=0), MAX_LINES)
        yield Sheet(
            name=entry.name,
            rows=[*rows, *[()] * (bottom - len(rows))],
            merged=merged,
            struck=markup.struck(entry.name),
            cell_notes=markup.notes(entry.name),
            format_words=markup.format_words(entry.name),
            from_1904=markup.from_1904,
        )


def _unpack(file: Upload) -> dict[str, bytes]:
    """The parts of the package, by name.

    What would exhaust memory is refused: the parser fills the whole rectangle around the cells.
    """
    with zipfile.ZipFile(io.BytesIO(file.content)) as package:
        if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED:
            raise too_large(file.name, f"{MAX_UNPACKED // 10**6} MB unpacked")
        parts = {}
        for part in package.infolist():
            with package.open(part) as stream:
                parts[part.filename] = xml = stream.read(part.file_size)
            rows = max(map(int, set(_ROW.findall(xml))), default=0)
            columns = max(map(column_number, set(_COLUMN.findall(xml))), default=0)
            try:
                check_size(file.name, rows, rows * columns)
            except InputError as error:
                reach = f"A sheet has cells as far as row {rows:,} and column {columns:,}."
                raise InputError(f"{error} {reach}") from None
    return parts
