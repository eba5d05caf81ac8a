"""Could a column show that a patient who counts as free of DLT has not had the whole window?"""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from statistics import median

from dosefind.core.settings import show
from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.doubts.shape import WELL_SHORT
from dosefind.files.listings.followup import SHORTEST_WINDOW
from dosefind.files.listings.roles import role_of
from dosefind.files.listings.timing import NO_IS_FINAL, too_short
from dosefind.files.tables.grid import text_of

_DAYS_IN = {"week": 7, "wk": 7, "month": 30, "day": 1}
_CUT_OFF = re.compile(
    r"\b(?:cut.?off|data cut|dco|as (?:of|at)|extract(?:ed|ion)?|snapshot)(?: date| on)?\W{1,3}"
    r"(\d{4}-\d\d-\d\d|\d\d?[ ./-]?(?:[a-z]{3,9}|\d\d?)[ ./-]?\d{4})",
    re.I,
)
_GONE = r"death|died|dth|lost|off study|withdr.*consent|consent.*withdr"
_OF_DOSING = r"treat|trt|dos|expos|drug"
_SHORT = "suggests less than a whole window, for a patient who counts as free of DLT."


def _short(followed: dict[int, float], context: Context) -> list[int]:
    window = context.calendar.window
    if window is None:
        return [] if context.listing.settings.no_is_final else too_short(followed)
    return [row for row, value in followed.items() if value < window]


def _stopped_early(treated: Mapping[int, float], context: Context) -> list[int]:
    """Those treated for well short of the window, unless the schedule makes that usual."""
    if not treated or context.calendar.window is None:
        return []
    enough = WELL_SHORT * min(context.calendar.window, median(treated.values()))
    return [row for row, length in treated.items() if length < enough]


def days_lost(column: Column, context: Context) -> bool:
    """Days or doses that were missed, beyond the share that protocols allow."""
    if "dlts" in context.listing or not column.says(r"miss|held|hold|interrupt|omit|skip|\boff\b"):
        return False
    if not column.says(r"\b(days|doses|tablets|capsules)\b"):
        return False
    most = (1 - WELL_SHORT) * (context.calendar.window or SHORTEST_WINDOW)
    many = {text for text, (number, _) in column.numbers.items() if number > most}
    rows = column.rows_where(many.__contains__, context.unassessed)
    return context.ask(column, rows, "is much to miss, for a patient who counts as free of DLT.")


def days(column: Column, context: Context) -> bool:
    """Days, weeks or months on study."""
    if not column.numbers or column.says(
        r"\b(min|hour|hr|infusion|delay|missed|interrupt|held|to )"
    ):
        return False
    units = " ".join({unit for _, unit in column.numbers.values()})
    named = [length for name, length in _DAYS_IN.items() if name in f"{units} {column.words}"]
    if not (column.says(words.TIME) or (units and named)):
        return False
    timed = context.calendar.window is not None and not column.says(_OF_DOSING)

    def lengths(rows: Iterable[int]) -> dict[int, float]:
        found = ((row, column.numbers.get(column.cells[row])) for row in rows)
        return {row: number[0] * (named[0] if named else 1) for row, number in found if number}

    followed = lengths(context.clear if timed else context.unvouched)
    if column.says(r"remain|left|outstanding"):
        return context.ask(column, [row for row, value in followed.items() if value], _SHORT)
    if column.says(words.DOSE) and not column.says("days|since|dur"):
        return False  # Such as a dose per day.
    rows = _short(followed, context)
    if column.says(_OF_DOSING):
        rows = sorted({*rows, *_stopped_early(lengths(context.unassessed), context)})
    in_days = named[:1] in ([], [1]) and "dlt" in context.listing
    answers = context.reading_as(column, followup="It is the days followed") * in_days
    return context.ask(column, rows, _SHORT, *answers)


def progress(column: Column, context: Context) -> bool:
    """How far a patient has come: a visit such as `C1D8`, the cycle, or a share of the window."""
    if "dlts" in context.listing or len(column.values) < 2:
        return False
    numbers = {text: number for text, (number, _) in column.numbers.items()}
    if column.says("window|fraction|tite|follow") and numbers:
        whole = 100 if column.says("percent") or any("%" in text for text in numbers) else 1
        short = {t for t, n in numbers.items() if n < whole == max(numbers.values())}
    elif column.says(r"^(current )?cycle( no| number)?$"):
        short = {text for text, number in numbers.items() if number <= 1}
    elif column.says("onset|next|due"):
        return False
    else:
        reached = {text: _day_of(text) for text in list(column.values)[:1000]}
        needed = (context.calendar.window or SHORTEST_WINDOW + 1) - 1
        short = {text for text, day in reached.items() if day is not None and day < needed}
    return context.ask(column, column.rows_where(short.__contains__, context.unvouched), _SHORT)


def _day_of(visit: str) -> int | None:
    """The day of a visit in the first cycle."""
    found = re.fullmatch(r"(?:c(?:ycle)? ?1 ?)?(d|day|w|wk|week) ?(\d{1,3})", words.words_of(visit))
    return int(found[2]) * (7 if found[1][0] == "w" else 1) if found else None


def dates(column: Column, context: Context) -> bool:
    """Dates that end follow-up early, or that put the cohorts in another order."""
    listing, records = context.listing, context.counted.records
    if not column.is_dates:
        return False
    others = [
        text for role in listing.where if role.endswith("_date") for text in listing.cells(role)
    ]
    parsed = dates_among([*column.values, *others], listing.settings.date_order)
    day = {row: parsed[text] for row in records if (text := column.cells[row]) in parsed}
    role = role_of(column.header, listing.wanted.drugs)
    if role in ("start_date", "dlt_date") and role in listing:
        read = listing.cells(role)
        rows = [row for row in day if day[row] != parsed.get(read[row])]
        answers = context.reading_as(column, **{role: "It is the one to read"})
        return context.ask(column, rows, f"disagrees with {show(listing.header(role))}.", *answers)
    if column.says(words.END_DATE):
        as_of, starts = context.calendar.as_of, context.counted.starts
        # The last day of a window of 28 days is often written as 27 days after the first.
        followed = {
            row: float((day[row] - start).days + 1)
            for row in (context.clear if column.says(_GONE) else context.unvouched)
            if row in day and (start := starts[row])
        }
        rows = _short(followed, context)
        if column.says(words.END_OF_TREATMENT):
            treated = {
                row: (day[row] - start).days + 1
                for row in context.unassessed
                if row in day and (start := starts[row])
            }
            rows = sorted({*rows, *_stopped_early(treated, context)})
        if as_of and column.says("dlt|window|period") and context.calendar.window is None:
            rows += [row for row in context.unvouched if day.get(row, date.min) > as_of]
        answers = context.reading_as(column, last_date="It is the last assessment") * bool(followed)
        return context.ask(column, rows, _SHORT, *answers)
    if "start_date" in listing or not context.last_cohort or not listing.settings.check_dates:
        return False
    if column.is_topical and not column.says(r"start|first|dos|treat|day 1"):
        return False
    closed = max((day[row] for row in context.last_cohort if row in day), default=date.max)
    current = records[context.last_cohort[0]].dose
    rows = [
        r for r in day if day[r] > closed and records[r].dose != current and not records[r].backfill
    ]
    answers = context.reading_as(column, start_date="It is the first dose") * ("dlt" in listing)
    return context.ask(column, rows, "is later than the last cohort, at another dose.", *answers)


def check_stated_cut_off(context: Context) -> None:
    """A title or footnote may date the data, and so show that a "no" is of part of the window."""
    listing, starts = context.listing, context.counted.starts
    notes = [listing.grid.rows[place] for place, why in listing.passed.items() if why == "remarks"]
    for row in [*listing.grid.above, *notes][:200] if not context.calendar.as_of else ():
        text = " ".join(filter(None, map(text_of, row)))
        if not (found := _CUT_OFF.search(text)):
            continue
        days = dates_among([found[1], *listing.cells("start_date")], listing.settings.date_order)
        if cut_off := days.get(found[1]):
            begun = ((row, starts[row]) for row in context.unvouched)
            followed = {row: float((cut_off - start).days + 1) for row, start in begun if start}
            if (rows := _short(followed, context)) and not listing.settings.no_is_final:
                fault = f"is less than a window before {show(found[0])}. Is the outcome pending?"
                listing.ask(rows, "start_date", fault, NO_IS_FINAL)


def exposure(column: Column, context: Context) -> bool:
    """Doses taken, compliance or cycles, far short of what the others had."""
    if not column.says(words.EXPOSURE) or "dlts" in context.listing:
        return False
    records, taken = context.counted.records, {}
    for row in context.clear:
        part, _, whole = column.cells[row].partition("/")
        if part.strip().isdecimal() and whole.strip().isdecimal():
            taken[row] = int(part) / max(int(whole), 1)
        elif column.cells[row] in column.numbers:
            dose = records[row].dose
            amount = dose if column.says("cum") and isinstance(dose, float) and dose else 1
            taken[row] = column.numbers[column.cells[row]][0] / amount
    if not taken:
        return False
    # Those who go on for longer take more, so the median stands for a whole window.
    enough = 1 if column.says("cycles") else WELL_SHORT * sorted(taken.values())[len(taken) // 2]
    rows = [row for row in context.unassessed if taken.get(row, enough) < enough]
    return context.ask(
        column, rows, "is little treatment, for a patient who counts as free of DLT."
    )
