"""Tables as CSV and Excel, with unrounded numbers, and text that never becomes a formula."""

import csv
import re
from collections.abc import Iterable
from io import BytesIO, StringIO
from math import isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from dosefind.core import lazy
from dosefind.core.wording import Number
from dosefind.report.table import Cell, Table, text_of
from dosefind.report.text import visible

_AUTHOR = "dosefind"
_RESERVED = "history"
"""Excel keeps this name of a sheet for itself."""


def to_csv(table: Table) -> bytes:
    """UTF-8 with the mark that Excel needs. Text that starts like a formula gets a leading `'`."""
    content = StringIO()
    for row in _grid(table):
        values = map(_value, row)
        csv.writer(content).writerow(
            f"'{v}" if isinstance(v, str) and re.match(r"\s*[-=+@].", v) else v for v in values
        )
    return content.getvalue().encode("utf-8-sig")


def to_excel(tables: Iterable[Table]) -> bytes:
    """A workbook with a sheet for each table."""
    from xlsxwriter import Workbook

    content = BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        book.set_properties({"author": _AUTHOR})
        for place, table in enumerate(tables, 1):
            name = re.sub(r"[^\w .+-]", "_", table.name)[:31]
            if name.lower() in ("", _RESERVED, *map(str.lower, book.sheetnames)):
                name = f"{name[:24]} ({place})"
            _fill(book, book.add_worksheet(name), table)
    return content.getvalue()


def to_frame(table: Table) -> "lazy.DataFrame":
    header, *rows = _grid(table)
    return lazy.DataFrame([list(map(_value, row)) for row in rows], columns=header)


def is_earlier_export(path: Path, content: bytes) -> bool:
    """Is the file there an earlier form of this export, and so not somebody's listing?"""
    try:
        if path.suffix.lower() == ".csv":
            opening = b",".join(content.splitlines()[0].split(b",")[:2])
            with path.open("rb") as file:
                return file.read(len(opening)) == opening
        with ZipFile(path) as book:
            return f"<dc:creator>{_AUTHOR}<".encode() in book.read("docProps/core.xml")
    except (OSError, BadZipFile, KeyError):
        return False


def _fill(book: Any, sheet: Any, table: Table) -> None:
    heading = book.add_format({"bold": True, "text_wrap": True, "bottom": 1})
    percentage = book.add_format({"num_format": "0.0%"})
    grid = _grid(table)
    for down, row in enumerate(grid):
        for across, cell in enumerate(row):
            value = _value(cell)
            if isinstance(value, str):
                sheet.write_string(down, across, value, None if down else heading)
            elif value is not None:
                shown = percentage if text_of(cell).endswith("%") else None
                sheet.write_number(down, across, value, shown)
    for across, column in enumerate(zip(*grid, strict=True)):
        sheet.set_column(across, across, min(max(len(text_of(c)) for c in column) + 2, 50))
    for down, note in enumerate(filter(None, (table.caption, *table.notes)), len(grid) + 1):
        sheet.write_string(down, 0, visible(note))
    sheet.freeze_panes(1, 1)


def _grid(table: Table) -> list[list[Cell]]:
    """One row of headings, then the rows, without the bars."""
    table = table.select([index for index, bar in enumerate(table.bars) if not bar])
    names = zip(table.groups or [""] * len(table.header), table.header, strict=True)
    return [[": ".join(filter(None, pair)) for pair in names], *map(list, table.rows)]


def _value(cell: Cell) -> str | float | None:
    value: object = cell.value if isinstance(cell, Number) else cell
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if isfinite(value) else None
    return visible(text_of(cell)) or None
