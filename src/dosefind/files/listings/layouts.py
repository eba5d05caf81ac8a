"""The two layouts, as records: one row per patient, or one row per cohort or dose."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose
from dosefind.core.settings import MAX_PATIENTS
from dosefind.core.trial import Record
from dosefind.files.listings import cells
from dosefind.files.listings.cells import Outcome
from dosefind.files.listings.dates import half_converted, parse_date, settled_order
from dosefind.files.listings.followup import COUNTS, Calendar, settle
from dosefind.files.listings.listing import Listing, listed
from dosefind.files.listings.unread import check_unread


class Rows(NamedTuple):
    records: dict[int, Record]
    """By row of the listing. A row without a patient, then or at all, has no record."""
    warnings: Sequence[ResultWarning] = ()


def read_rows(listing: Listing, doses: Sequence[Dose], calendar: Calendar) -> Rows:
    if calendar.as_of and listing.numbers and "start_date" not in listing.cells:
        raise undatable(listing.grid.place)
    read = _read_counts if "patients" in listing.cells else _read_patients
    records, warnings = read(listing, doses, calendar)
    return Rows(records, [*warnings, *check_unread(listing, records)])


def undatable(place: str) -> InputError:
    return InputError(
        f"{place}: as_of needs one row per patient, with the first dose in a start_date column."
    )


def _read_counts(listing: Listing, doses: Sequence[Dose], calendar: Calendar) -> Rows:
    def count(text: str) -> int | None:
        return cells.count(text, listing.marks)

    def optional(text: str) -> int:
        return 0 if cells.fold(text) in cells.MISSING else count(text) or 0

    patients: list[int | None] = listing.parse("patients", count, -1)
    dlts: list[int | None] = listing.parse("dlts", count, -1)
    pending = listing.parse("pending", optional, 0)
    excluded = listing.parse("not_evaluable", optional, 0)
    backfill = listing.parse("backfill", cells.backfill, False)
    records = {}
    for row, (n, y) in enumerate(zip(patients, dlts, strict=True)):
        if (n is None and y is not None) or (n and y is None):
            role = "patients" if n is None else "dlts"
            listing.complain([row], role, "where a count is needed. Write 0 for none.")
        elif 0 <= (n or 0) < (y or 0):
            listing.complain([row], "dlts", f"is more than the {n} patients with a known outcome.")
        elif pending[row] and calendar.window is not None:
            fault = "pending, but [followup] needs the days of each. Write one row per patient."
            listing.complain([row], "pending", fault)
        elif n or pending[row] or excluded[row]:
            counts = (n or 0, y or 0, pending[row], excluded[row])
            name = f"row {listing.numbers[row]}"
            records[row] = Record(doses[row], *counts, None, backfill[row], None, None, name)
    if sum(filter(None, patients)) + sum(pending) + sum(excluded) > MAX_PATIENTS:
        raise InputError(f"{listing.grid.place}: more than the limit of {MAX_PATIENTS:,} patients.")
    if (
        len(patients) > 3
        and set(dlts) <= {0, 1}
        and set(patients) == set(range(1, len(patients) + 1))
        and cells.fold(listing.header("dlts")) != "dlts"
    ):
        listing.complain(
            [0],
            "patients",
            'begins what looks like a numbering of patients. If so, head the column "patient"; '
            'if these are counts, head the DLTs "dlts".',
        )
    return Rows(records)


def _read_patients(listing: Listing, doses: Sequence[Dose], calendar: Calendar) -> Rows:
    names = _names(listing)
    outcomes = _outcomes(listing)
    backfill = listing.parse("backfill", cells.backfill, False)
    followed = listing.parse("followup", lambda text: cells.days(text, listing.marks), None)
    starts, onsets = _dates(listing, calendar.date_order)
    faulty = {number for number, _ in listing.problems}
    window, as_of = calendar.window, calendar.as_of
    records = {}
    doubts: dict[str, list[str]] = {}
    for row, outcome in enumerate(outcomes):
        start, days = starts[row], followed[row]
        if onsets[row] or as_of or window or days == 0:
            try:
                settled = settle(outcome, start, onsets[row], days, calendar)
            except ValueError as error:
                if not faulty:  # Otherwise it may only follow from a cell that could not be read.
                    listing.complain([row], *error.args)
                continue
            if settled is None:
                continue
            outcome, days = settled
            unchecked = start and days is None if window else as_of
            if outcome is Outcome.NO and unchecked:
                doubts.setdefault("followup-unknown", []).append(names[row])
            elif outcome is Outcome.YES and window and days and days > window:
                doubts.setdefault("late-dlt", []).append(names[row])
        if outcome is Outcome.BLANK:
            doubts.setdefault("blank-outcome", []).append(names[row])
        counts = COUNTS[outcome]
        records[row] = Record(doses[row], *counts, None, backfill[row], days, start, names[row])
    messages = {
        "blank-outcome": "A blank outcome or evaluability counts as pending, never as no DLT",
        "late-dlt": "A DLT that began after the window counts in full",
        "followup-unknown": "Without as_of or a followup, a no is taken to cover the whole window"
        if window
        else "The design has no [followup] window, so a no is taken as already known on that date",
    }
    warnings = [
        ResultWarning(c, f"{messages[c]}: {listed(sorted(doubts[c]))}.") for c in sorted(doubts)
    ]
    return Rows(records, warnings)


def _names(listing: Listing) -> list[str]:
    if "patient" not in listing.cells:
        return [f"row {number}" for number in listing.numbers]
    names = []
    seen: dict[tuple[str, str], int] = {}
    trials = listing.cells.get("trial")
    for row, (name, number) in enumerate(
        zip(listing.cells["patient"], listing.numbers, strict=True)
    ):
        key = cells.fold(name)
        if key in cells.MISSING:
            name = f"row {number}"
        elif (first := seen.setdefault((trials[row] if trials else "", key), number)) != number:
            fault = f"is also in row {first}. Keep one row for each patient."
            listing.complain([row], "patient", fault)
        names.append(name)
    return names


def _outcomes(listing: Listing) -> list[Outcome]:
    """The dlt column, as the columns that flag a patient qualify it."""
    outcomes = listing.parse("dlt", cells.outcome, Outcome.BLANK)
    for role, meaning in (("pending", Outcome.PENDING), ("not_evaluable", Outcome.NOT_EVALUABLE)):
        if role in listing.cells:
            for row, flagged in enumerate(listing.parse(role, cells.flag, False)):
                if flagged and outcomes[row] is not Outcome.YES:
                    outcomes[row] = meaning
                elif flagged and role == "not_evaluable":
                    listing.complain([row], role, _EXCLUDED_DLT)
    if "evaluable" in listing.cells:
        answers = listing.parse("evaluable", cells.evaluable, Outcome.BLANK)
        # Where only the exceptions are marked, a blank is evaluable. Beside a Y it is unsettled.
        unsettled = (Outcome.PENDING, Outcome.BLANK if Outcome.YES in answers else None)
        for row, (answer, outcome) in enumerate(zip(answers, outcomes, strict=True)):
            if answer is Outcome.NO and outcome is Outcome.YES:
                listing.complain([row], "evaluable", _EXCLUDED_DLT)
            elif answer is Outcome.YES and outcome is Outcome.NOT_EVALUABLE:
                listing.complain([row], "evaluable", "contradicts the outcome, not evaluable.")
            elif answer is Outcome.NO:
                outcomes[row] = Outcome.NOT_EVALUABLE
            elif answer in unsettled and outcome is Outcome.NO:
                outcomes[row] = answer
    return outcomes


_EXCLUDED_DLT = (
    "makes a patient with a DLT not evaluable. A DLT always counts: correct one of the two cells."
)


def _dates(listing: Listing, order: str | None) -> tuple[list[date | None], list[date | None]]:
    texts = {*listing.cells.get("start_date", ()), *listing.cells.get("dlt_date", ())}
    if texts and listing.grid.kind == "workbook" and half_converted(texts):
        raise InputError(
            f"{listing.grid.place}: dates with a day above 12 are text and the others are Excel "
            "dates, so Excel has probably swapped day and month. Enter them again as 2026-03-04."
        )
    if texts and order is None and (order := settled_order(texts)):
        listing.notes.append(f"Dates were read {order}.")

    def parse(text: str) -> date | None:
        return parse_date(text, order)

    return listing.parse("start_date", parse, None), listing.parse("dlt_date", parse, None)
