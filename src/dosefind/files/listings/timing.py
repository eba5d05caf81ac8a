"""The dates and days of each patient, and whether they show that a "no" is final."""

from datetime import date

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.dates import (
    UnsettledOrder,
    dates_among,
    half_converted,
    parse_date,
    settled_order,
)
from dosefind.files.listings.followup import SHORTEST_WINDOW, Calendar
from dosefind.files.listings.listing import MAX_CHOICES, Listing
from dosefind.files.listings.order import LONGEST_GAP, TRUST_DATES
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.vocabulary import TIME, is_background, words_of

Dates = list[date | None]

NO_IS_FINAL = Answer(
    meaning='A "no" is entered only once the window is complete', settings={"no_is_final": True}
)

_DATE_ROLES = ("start_date", "dlt_date", "last_date")


def read_times(listing: Listing, calendar: Calendar) -> tuple[Dates, Dates, list[float | None]]:
    """Each row's first dose, onset of a DLT, and days followed as far as the row itself says."""
    starts, onsets, lasts = _dates(listing)
    followed = listing.parse("followup", lambda text: cells.days(text, listing.marks), None)
    for row, (start, onset, last) in enumerate(zip(starts, onsets, lasts, strict=True)):
        if start and last and last < start:
            listing.ask([row], "last_date", f"is before the first dose, on {start}. Correct it.")
        elif start and last:
            seen, stated = float((last - start).days), followed[row]
            followed[row] = seen if stated is None else stated
            if stated is not None and seen + 1 < min(stated, calendar.window or SHORTEST_WINDOW):
                fault = f"is only {seen:g} days after the first dose, but {stated:g} were followed."
                listing.ask([row], "last_date", fault, listing.ignoring(listing.where["last_date"]))
        if start and onset and (onset - start).days > LONGEST_GAP and listing.settings.check_dates:
            fault = f"is long after the first dose, on {start}. Check both years."
            listing.ask([row], "dlt_date", fault, TRUST_DATES)
    _check_days(listing, followed, starts, onsets, calendar)
    if (as_of := calendar.as_of) and listing.settings.check_dates:
        far = [row for row, day in enumerate(starts) if day and (day - as_of).days > 0]
        before = max((day for day in starts if day and day <= as_of), default=None)
        if (
            far
            and before
            and (min(starts[row] or date.max for row in far) - before).days > LONGEST_GAP
        ):
            fault = f"is long after {before}, the last first dose by the cut-off. Check the year."
            listing.ask(far, "start_date", fault, TRUST_DATES)
    return starts, onsets, followed


def _check_days(
    listing: Listing, followed: list[float | None], starts: Dates, onsets: Dates, calendar: Calendar
) -> None:
    """The followup column must be in days, and must reach each DLT."""
    if "followup" not in listing:
        return
    late = [
        row
        for row, (days, start, onset) in enumerate(zip(followed, starts, onsets, strict=True))
        if days is not None and start and onset and (onset - start).days > days + 1
    ]
    if late and listing.settings.check_dates:
        listing.ask(late, "dlt_date", "is after the end of this patient's follow-up.", TRUST_DATES)
    longest = max(filter(None, followed), default=0)
    escalated = len(set(listing.cells(listing.wanted.dose_roles[0]))) > 1
    in_days = "followup" in listing.wanted.named or "day" in listing.header("followup").lower()
    if calendar.window and escalated and 0 < longest <= calendar.window / 7 and not in_days:
        fault = (
            "is the longest follow-up, so these may be weeks or shares of the window. Give days."
        )
        answer = listing.reading_as("followup", listing.where["followup"], "They are days")
        listing.ask([followed.index(longest)], "followup", fault, answer)


def _dates(listing: Listing) -> list[Dates]:
    texts = {text for role in _DATE_ROLES if role in listing for text in listing.cells(role)}
    order: str | None = listing.settings.date_order
    if half_converted(texts, listing.grid.dates):
        listing.ask_about(
            "dates with a day above 12 are text and the others are Excel dates, so Excel has "
            "probably swapped day and month. Enter them again as 2026-03-04."
        )
    if order is None and (order := settled_order(texts)):
        listing.notes.append(f"Dates were read {order}.")
    unsettled: dict[str, str] = {}

    def parse(text: str) -> date | None:
        try:
            return parse_date(text, order)
        except UnsettledOrder as error:
            unsettled[text] = str(error)
            return None

    columns = [listing.parse(role, parse, None) for role in _DATE_ROLES]
    for role in _DATE_ROLES if unsettled else ():
        if rows := [row for row, text in enumerate(listing.cells(role)) if text in unsettled]:
            answers = (
                Answer(meaning=f"The {first} is first", settings={"date_order": f"{first}-first"})
                for first in ("day", "month")
            )
            listing.ask(rows, role, unsettled[listing.cells(role)[rows[0]]], *answers)
            break
    return columns


def check_follow_up(
    listing: Listing, counted: Counted, calendar: Calendar, *, marks_pending: bool
) -> None:
    """Ask about each "no" that may have been entered before the window was over."""
    if listing.settings.no_is_final:
        return
    days = {row: r.followup for row, r in counted.records.items() if r.evaluated > r.dlts}
    if calendar.window is None:
        known = {row: value for row, value in days.items() if value is not None}
        short = [row for row in too_short(known) if row not in counted.vouched_for]
        if short:
            fault = f"follows only {known[short[0]]:g} days, and the design states no window."
            listing.ask(short, "dlt", f"{fault} Add [followup], or write pending.", NO_IS_FINAL)
    elif unknown := [row for row, value in days.items() if value is None]:
        answers = _ways_to_time(listing)
        if answers or not marks_pending:
            if "start_date" in listing and not calendar.as_of:
                answers.append(Answer(meaning="The data run to a date", options={"as_of": "DATE"}))
            fault = "has no follow-up, so the window may not be over. Give the days followed."
            listing.ask(unknown, "dlt", fault, *answers[:MAX_CHOICES], NO_IS_FINAL)


def too_short(days: dict[int, float]) -> list[int]:
    """The rows followed for less than any usual window, unless all have had the same fortnight."""
    if len(set(days.values())) == 1 and min(days.values()) >= 14:
        return []
    return [row for row, value in days.items() if value < SHORTEST_WINDOW]


def _ways_to_time(listing: Listing) -> list[Answer]:
    """An answer for each unread column of days or dates."""
    answers = []
    for index in listing.unread():
        header, values = listing.headers[index], set(listing.columns[index]) - {""}
        if not values or is_background(words_of(header)):
            continue
        if TIME.search(words_of(header)) and all(len(v) < 8 and v[0].isdigit() for v in values):
            answers.append(
                listing.reading_as("followup", index, f"{show(header)} is the follow-up")
            )
        elif len(dates_among(values, "day-first") | dates_among(values, None)) == len(values):
            role, what = ("start_date", "first dose")
            if "start_date" in listing:
                role, what = ("last_date", "last assessment")
            answers.append(listing.reading_as(role, index, f"{show(header)} is the {what}"))
    return answers
