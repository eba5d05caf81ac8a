"""Between a file and the grid. An edited table goes back to a file of the kind that it came from,
and the ordinary reader reads that, so the advice is for the very bytes that can be downloaded."""

import csv
import re
from collections.abc import Iterable
from datetime import datetime
from io import BytesIO, StringIO
from pathlib import PurePath
from typing import TypedDict

from dosefind.app.request import File, PageTable
from dosefind.core.errors import MAX_SHOWN, InputError
from dosefind.files.tables.grid import Grid, text_of
from dosefind.files.tables.source import Upload

MAX_ROWS = 2000
MAX_CELLS = 40_000

_FORMULA = re.compile(r"\s*[-=+@](?![\d.,]*\s*$)")
_CELL = re.compile(r'row (\d+)(?: \(also ([^)]*)\))?(?:, column "(.*?)")?: (.*)', re.S)
_OPTIONS = {
    "--current (current= in Python)": "“Current dose”, under the table",
    "as_of (--as-of)": "“As of”",
    "--as-of": "“As of”",
    "--current": "“Current dose”",
    "as_of": "“As of”",
}


class Fault(TypedDict):
    message: str
    rows: list[int]
    """Places in the grid, from 0. Empty for a fault of the whole table."""
    column: int | None


def table_of(grid: Grid, file: Upload) -> PageTable:
    rows = [tuple(map(text_of, row)) for row in grid.rows]
    while rows and not any(rows[-1]):
        rows.pop()
    width = max(map(len, [grid.header, *rows]))
    if len(rows) + len(grid.above) > MAX_ROWS or width * len(rows) > MAX_CELLS:
        raise InputError(
            f"{file.name}: the app edits at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells. "
            "Keep only the columns that are needed, or use the dosefind command."
        )
    header, *rows = (row + ("",) * (width - len(row)) for row in [grid.header, *rows])
    return PageTable.model_validate(
        {
            "name": file.name,
            "header": header,
            "rows": rows,
            "above": [tuple(map(text_of, row)) for row in grid.above],
            "separator": grid.separator,
            "tab": grid.sheet,
            "file": File.of(file),
        }
    )


def file_of(sheet: PageTable) -> Upload:
    if sheet.file:
        return sheet.file.upload()
    rows, stem = [*sheet.above, sheet.header, *sheet.rows], PurePath(sheet.name).stem
    if not sheet.separator:
        return Upload(f"{stem}.xlsx", _workbook(rows, sheet.tab))
    text = StringIO()
    csv.writer(text, delimiter=sheet.separator).writerows(
        [f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    suffix = ".tsv" if sheet.separator == "\t" else ".csv"
    return Upload(stem + suffix, text.getvalue().encode("utf-8-sig"))


def _workbook(rows: Iterable[Iterable[str]], tab: str | None) -> bytes:
    from xlsxwriter import Workbook

    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        # A fixed date makes the same table the same file, with the same checksum.
        book.set_properties({"created": datetime(2000, 1, 1)})
        page = book.add_worksheet(tab)
        as_date = book.add_format({"num_format": "yyyy-mm-dd"})
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if day := _date_in(cell):  # As text, a date that Excel swapped would pass unseen.
                    page.write_datetime(down, across, day, as_date)
                elif cell:
                    page.write_string(down, across, cell)
        page.autofit()
    return content.getvalue()


def _date_in(cell: str) -> datetime | None:
    try:
        return datetime.fromisoformat(cell) if re.fullmatch(r"20\d\d-\d\d-\d\d", cell) else None
    except ValueError:
        return None


def in_page_words(problem: str) -> str:
    """A reader's message, naming the page's fields where it names the command's options."""
    problem = re.sub("^current: ", "Current dose: ", re.sub("^as_of: ", "As of: ", problem))
    for option, field in _OPTIONS.items():
        problem = problem.replace(option, field)
    return problem


def faults(error: InputError, sheet: PageTable) -> list[Fault]:
    """Each problem, with the cells of the grid that it names."""
    found = []
    first = len(sheet.above) + 2
    for problem in map(in_page_words, error.problems[:MAX_SHOWN]):
        fault = Fault(message=problem, rows=[], column=None)
        if (cell := _CELL.search(problem)) and int(cell[1]) >= first:
            numbers = [cell[1], *re.findall(r"row (\d+)", cell[2] or "")]
            column = sheet.header.index(cell[3]) if cell[3] in sheet.header else None
            fault = Fault(
                message=cell[4].partition("\n")[0],
                rows=[int(n) - first for n in numbers],
                column=column,
            )
        found.append(fault)
    return found
