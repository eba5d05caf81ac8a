"""Between a file and the page's grid. An edited table goes back to a file of the kind that it came
from, and the ordinary reader reads that, so the advice is for the bytes that can be downloaded."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from io import BytesIO, StringIO
from pathlib import PurePath

from dosefind.app.request import File, PageTable
from dosefind.core.errors import InputError
from dosefind.files.tables.grid import Grid, text_of
from dosefind.files.tables.source import Upload

MAX_ROWS = 2000
MAX_CELLS = 40_000

_FORMULA = re.compile(r"\s*[-=+@](?![\d.,]*\s*$)")
_NUMBER = re.compile(r"(?=.{1,15}$)(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.\d{0,3}[1-9])", re.A)
"""Text that a spreadsheet's number gives back unchanged."""


def table_of(grid: Grid, file: Upload) -> PageTable:
    def texts(row: Sequence[object], width: int = 0) -> tuple[str, ...]:
        return _fitted([cell if isinstance(cell, str) else text_of(cell) for cell in row], width)

    rows = [texts(row, len(grid.header)) for row in grid.rows]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(len, [grid.header, *rows]))
    if len(rows) + len(grid.above) > MAX_ROWS or width * len(rows) > MAX_CELLS:
        raise InputError(
            f"{file.name}: the app edits at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. "
            "Keep only the columns that are needed, or use the dosefind command."
        )
    above = [*map(texts, grid.above)]
    cells = {cell for row in (*above, grid.header, *rows) for cell in row}
    return PageTable.model_validate(
        {
            "name": file.name,
            "header": grid.header,
            "rows": rows,
            "above": above,
            "separator": grid.separator,
            "sheet": grid.sheet,
            "dates": sorted(cells & grid.dates),
            "verbatim": sorted(filter(_FORMULA.match, cells)),
            "file": File.of(file),
        }
    )


def _fitted(cells: Iterable[str], width: int) -> tuple[str, ...]:
    """So many cells, and any others up to the last that is not blank."""
    row = list(cells)
    while len(row) > width and not row[-1].strip():
        row.pop()
    return (*row, *[""] * (width - len(row)))


def file_of(table: PageTable) -> Upload:
    if table.file:
        return table.file.upload()
    rows = [*table.above, table.header, *(_fitted(row, len(table.header)) for row in table.rows)]
    stem = PurePath(table.name).stem
    if not table.separator:
        return Upload(f"{stem}.xlsx", _workbook(rows, table))
    text, verbatim = StringIO(), set(table.verbatim)
    csv.writer(text, delimiter=table.separator).writerows(
        [f"'{cell}" if _FORMULA.match(cell) and cell not in verbatim else cell for cell in row]
        for row in rows
    )
    suffix = ".tsv" if table.separator == "\t" else ".csv"
    return Upload(stem + suffix, text.getvalue().encode("utf-8-sig"))


def _workbook(rows: Iterable[Iterable[str]], table: PageTable) -> bytes:
    from xlsxwriter import Workbook

    content, dates = BytesIO(), set(table.dates)
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        # A fixed date makes the same table the same file, with the same checksum.
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet = book.add_worksheet(table.sheet)
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if cell in dates:
                    sheet.write_datetime(down, across, date.fromisoformat(cell))
                elif _NUMBER.fullmatch(cell):
                    sheet.write_number(down, across, float(cell))
                elif cell:
                    sheet.write_string(down, across, cell)
        sheet.autofit()
    return content.getvalue()
