"""The sheets of an Excel workbook."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.tables.source import MAX_LINES, Upload, check_size, too_large

MAX_UNPACKED = 60_000_000

# The reference of a cell that has content; one that is only formatted closes itself with "/>".
_COLUMN = re.compile(rb"""r=["']([A-Za-z]{1,12})\d++[^<>/]{0,200}+>""")
_ROW = re.compile(rb"""r=["'][A-Za-z]{1,12}(\d{1,18})[^<>/]{0,200}+>""")


class Sheet(NamedTuple):
    name: str
    rows: Sequence[Sequence[object]]
    """From cell A1."""
    merged: Sequence[tuple[tuple[int, int], tuple[int, int]]]
    """The first and the last (row, column) of each merged range."""


def read_sheets(file: Upload, wanted: str | None) -> list[Sheet]:
    """The wanted sheet, or else every visible one."""
    try:
        if file.content.startswith(b"PK"):
            _check_package(file)
        return list(_sheets(file, wanted))
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in the Rust parser is not an Exception.
        raise InputError(
            f"{file.name}: not a workbook that can be read ({show(error)}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None


def _sheets(file: Upload, wanted: str | None) -> Iterator[Sheet]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        chosen = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    else:
        chosen = [s for s in sheets if s.name.strip().casefold() == wanted.strip().casefold()]
    if not chosen:
        raise InputError(
            f"{file.name}: no {'visible sheet' if wanted is None else f'sheet {show(wanted)}'}. "
            f"Choose one of {show([sheet.name for sheet in sheets])}."
        )
    cells = 0
    for entry in chosen:
        sheet = book.get_sheet_by_name(entry.name, load_merged_cells=True)
        row, column = sheet.end or (0, 0)
        cells += (row + 1) * (column + 1)
        check_size(file.name, row + 1, cells)
        rows = sheet.to_python(skip_empty_area=False)
        merged = sheet.merged_cell_ranges or ()
        # The last rows may hold nothing but the lower part of a merged cell.
        bottom = min(max((last[0] + 1 for _, last in merged), default=0), MAX_LINES)
        yield Sheet(entry.name, [*rows, *[()] * (bottom - len(rows))], merged)


def _check_package(file: Upload) -> None:
    """Refuse what would exhaust memory: the parser fills the whole rectangle around the cells."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as package:
        if "xl/workbook.xml" not in package.namelist():
            raise InputError(f"{file.name}: not an .xlsx workbook. Save it as .xlsx or as CSV.")
        if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED:
            raise too_large(file.name, f"{MAX_UNPACKED // 10**6} MB unpacked")
        for part in package.infolist():
            with package.open(part) as stream:
                xml = stream.read(part.file_size)
            rows = max(map(int, set(_ROW.findall(xml))), default=0)
            columns = max(map(_column_number, set(_COLUMN.findall(xml))), default=0)
            try:
                check_size(file.name, rows, rows * columns)
            except InputError as error:
                reach = f"A sheet has cells as far as row {rows:,} and column {columns:,}."
                raise InputError(f"{error} {reach}") from None


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
