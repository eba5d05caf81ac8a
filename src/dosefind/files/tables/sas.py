"""SAS transport files and data sets."""

import io
import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.tables.source import MAX_ROWS, Upload, check_size

RECORD = 80
"""A transport file is made of records of this many bytes, the last padded with spaces."""

_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(ER|V8) +HEADER RECORD")
_OBSERVATIONS = re.compile(rb"HEADER RECORD\*{7}OBS(V8)? +HEADER RECORD")
# Formats of days, and of seconds, from 1960. pyreadstat knows fewer, and takes DTDATE for days.
_DATES = re.compile(
    r"DATE(?![TA])|WORDDAT|WEEKDAT|NLDATE|EURDF(DE|DD|WDX|WKX)|DDMMYY|MMDDYY|YYMMDD|JULIAN|\w+8601DA"
)
_TIMES = re.compile(r"DATETIME|DTDATE|DTWKDATX|NLDATM|EURDFDT|DATEAMPM|MDYAMPM|\w+8601D[TNXZ]")
_EPOCH = date(1960, 1, 1)


def is_sas(file: Upload) -> bool:
    return file.name.lower().endswith((".xpt", ".sas7bdat"))


def read_sas(file: Upload) -> tuple[dict[str, Sequence[object]], list[str]]:
    """The values of each variable, and the variables' labels."""
    transport = file.name.lower().endswith(".xpt")
    if file.content.startswith(b"**COMPRESSED**"):
        raise InputError(
            f"{file.name}: written by PROC CPORT, which only SAS can read. "
            "Write it with the XPORT engine, or as CSV."
        )
    if transport and (members := len(_MEMBER.findall(file.content))) > 1:
        raise InputError(f"{file.name}: holds {members} data sets. Export each to its own file.")
    try:
        try:
            columns, about = _read(file, transport, None)
        except Exception:  # A transport file does not name its encoding.
            columns, about = _read(file, transport, "WINDOWS-1252")
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{file.name}: not a SAS file that can be read ({show(error)}). "
            "Export it again, or as CSV."
        ) from None
    if transport and _ends_too_soon(file.content, sum(about.variable_storage_width.values())):
        raise InputError(
            f"{file.name}: the file ends too soon, so patients may be missing. "
            "Copy or export it again."
        )
    return columns, [label or "" for label in about.column_labels]


def _read(file: Upload, transport: bool, encoding: str | None) -> Any:
    import pyreadstat

    read: Any = pyreadstat.read_xport if transport else pyreadstat.read_sas7bdat
    options = {"output_format": "dict", "encoding": encoding}
    _, about = read(io.BytesIO(file.content), metadataonly=True, **options)
    rows = about.number_rows or 0
    check_size(file.name, rows, rows * about.number_columns, MAX_ROWS)
    columns, about = read(
        io.BytesIO(file.content),
        row_limit=MAX_ROWS + 1,
        disable_datetime_conversion=True,
        **options,
    )
    for name, form in about.original_variable_types.items():
        if per_day := 1 if _DATES.match(form or "") else 86_400 if _TIMES.match(form or "") else 0:
            columns[name] = [_day(value, per_day) for value in columns[name]]
    return columns, about


def _day(value: object, per_day: int) -> object:
    """A date, unless the value is missing or too far off to be one."""
    if isinstance(value, float) and abs(value / per_day) < 100_000:
        return _EPOCH + timedelta(value // per_day)
    return value


def _ends_too_soon(content: bytes, row_length: int) -> bool:
    """Does the file stop within a record, or within an observation?"""
    heading = _OBSERVATIONS.search(content)
    if heading is None or len(content) % RECORD:
        return True
    left_over = (len(content) - heading.start() - RECORD) % max(row_length, 1)
    return left_over >= RECORD or bool(content[len(content) - left_over :].strip(b" \0"))
