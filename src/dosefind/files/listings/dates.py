"""Dates as listings write them. 03/04/2026 is read only once its order is settled."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.listings.cells import MISSING, fold
from dosefind.files.tables.grid import text_of

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
_TIME = r"(?:[ t:,]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?)?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?", r"(?P<y>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = (
    r"(?P<y>\d{4})[-/. ](?P<m>\d\d?|[a-z]+)[-/. ](?P<d>\d\d?)",
    r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
    rf"{_WEEKDAY}{_DAY}[-/. ]*(?P<m>[a-z]+)[-/., ]*{_YEAR}",
    rf"{_WEEKDAY}(?P<m>[a-z]+)[-/. ]*{_DAY}[-/, ]+{_YEAR}",
)
_NUMERIC = rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{{4}}|(?<!-)\d\d){_TIME}"

_EXCEL_EPOCH = date(1899, 12, 30)
_EXCEL_DAYS = range(32_874, 73_051)
"""1990 to 2099. SAS's day numbers lie below this range until 2050."""


class UnsettledOrder(ValueError):
    """A date such as 03/04/2026, with nothing to say whether the day or the month is first."""


def settled_order(texts: Iterable[str]) -> str | None:
    """The order of day and month that the dates prove, if they prove exactly one."""
    orders = set()
    for text in texts:
        if match := re.fullmatch(_NUMERIC, fold(text), re.A):
            if int(match[1]) > 12 >= int(match[3]):
                orders.add("day-first")
            elif int(match[3]) > 12 >= int(match[1]):
                orders.add("month-first")
    return orders.pop() if len(orders) == 1 else None


def half_converted(texts: set[str], held_as_dates: frozenset[str]) -> bool:
    """Has a spreadsheet swapped day and month wherever it could, and left the rest as text?"""
    converted = texts & held_as_dates
    return (
        all(int(text[8:]) <= 12 for text in converted)
        and any(text[5:7] != text[8:] for text in converted)
        and settled_order(texts) is not None
    )


def parse_date(text: str, order: str | None) -> date | None:
    if len(text) == 10 and text[4] == text[7] == "-" and "1950" <= text < "2100":
        with suppress(ValueError):
            return date.fromisoformat(text)
    text = fold(text)
    if text in MISSING:
        return None
    if re.fullmatch(r"\d{5}([.,]\d+)?", text, re.A) and int(text[:5]) in _EXCEL_DAYS:
        return _EXCEL_EPOCH + timedelta(int(text[:5]))
    if len(text) < 60:
        for form in _FORMS:
            if match := re.fullmatch(form + _TIME, text, re.A):
                month = int(match["m"]) if match["m"].isdigit() else _MONTH.get(match["m"], 0)
                return _checked(match["y"], month, int(match["d"]))
        if match := re.fullmatch(_NUMERIC, text, re.A):
            day, month = int(match[1]), int(match[3])
            if order is None and day != month and match[2] != ".":
                raise UnsettledOrder(
                    "could have the day or the month first, and the other dates do not settle it. "
                    "Write dates as 2026-03-04, or state the date_order."
                )
            if order == "month-first":
                day, month = month, day
            return _checked(match[4], month, day)
    raise ValueError("is not a whole date. Write it as 2026-03-04 or 04MAR2026.")


def dates_among(texts: Iterable[str], order: str | None) -> dict[str, date]:
    """Those of the texts that are dates."""
    texts = set(texts)
    order = order or settled_order(texts)
    found = {}
    for text in texts:
        with suppress(ValueError):
            if day := parse_date(text, order):
                found[text] = day
    return found


def _checked(year: str, month: int, day: int) -> date:
    number = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 69 else 1900)
    try:
        if 1950 <= number < 2100:
            return date(number, month, day)
    except ValueError:
        pass
    raise ValueError("is not a possible date. Check its day, month and year; write as 2026-03-04.")


def read_as_of(value: object, order: str | None) -> date:
    text = text_of(value)
    try:
        if day := parse_date(text, order or settled_order([text])):
            return day
        raise ValueError("is not a date. Write it as 2026-03-04.")
    except ValueError as error:
        raise InputError(f"as_of: {show(text)} {error}") from None
