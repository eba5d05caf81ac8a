"""What was known of a patient on a given day. Follow-up is never taken from the clock."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from dosefind.core.trial import Trial
from dosefind.files.listings.cells import Outcome

COUNTS = {
    Outcome.YES: (1, 1, 0, 0),
    Outcome.NO: (1, 0, 0, 0),
    Outcome.PENDING: (0, 0, 1, 0),
    Outcome.BLANK: (0, 0, 1, 0),
    Outcome.NOT_EVALUABLE: (0, 0, 0, 1),
    Outcome.OFF_STUDY: (0, 0, 0, 0),
}
"""One patient as (evaluated, dlts, pending, not_evaluable). One who is off study is none."""


SHORTEST_WINDOW = 21
"""Days. Where a design states no window, a "no" after less than one usual cycle is in doubt."""
USUAL_WINDOW = 28
"""Where the design states none, what happened later than this is taken to be after it."""


@dataclass(frozen=True, kw_only=True)
class Calendar:
    """What the design and the caller say about time."""

    window: float | None = None
    adaptive: bool = False
    as_of: date | None = None


def settle(
    outcome: Outcome, start: date | None, onset: date | None, days: float | None, calendar: Calendar
) -> tuple[Outcome, float | None] | None:
    """A patient's state and days of follow-up on the day; None for one not yet dosed.

    Raises ValueError(role, fault).
    """
    window, as_of = calendar.window, calendar.as_of
    if onset and outcome is not Outcome.YES:
        raise ValueError(
            "dlt_date", "dates a DLT, but the outcome is not yes. Correct one of them."
        )
    if onset and start:
        if onset < start:
            raise ValueError("dlt_date", f"is before the first dose, on {start}. Correct the date.")
        days = float((onset - start).days)
    if outcome is Outcome.OFF_STUDY and window and days is None:
        raise ValueError(
            "dlt",
            "is a patient off study, and [followup] needs the days followed until then. Give them "
            "in a followup column, or give a start_date and a last_date.",
        )
    if as_of:
        if start is None:
            raise ValueError("start_date", "where as_of needs the date of the first dose.")
        if start > as_of:
            return None
        if outcome is Outcome.YES:
            over = window and not calendar.adaptive and (as_of - start).days >= window
            if onset is None and not over:
                raise ValueError("dlt", "is an undated DLT. With as_of, give it a dlt_date.")
            if onset is None or onset <= as_of:
                return outcome, days
            outcome = Outcome.PENDING
        elapsed = float((as_of - start).days)
        if outcome is Outcome.OFF_STUDY and days is not None and elapsed < days:
            outcome = Outcome.PENDING
        days = elapsed if days is None else min(days, elapsed)
    if outcome is Outcome.NO and days is not None and (days < window if window else days == 0):
        outcome = Outcome.PENDING
    if window and days is None:
        if outcome in (Outcome.PENDING, Outcome.BLANK):
            raise ValueError(
                "dlt",
                "is pending, and [followup] needs the days followed. Give them in a followup "
                "column, or give a start_date and the date of the data as as_of (--as-of).",
            )
        if outcome is Outcome.YES and calendar.adaptive:
            raise ValueError(
                "dlt",
                "is a DLT, and adaptive weights need its day of onset. "
                "Give start_date and dlt_date, or the day in a followup column.",
            )
    return outcome, days


def is_dated(trial: Trial) -> bool:
    """Is every first dose dated, and every DLT?"""
    return all(r.start and (r.followup is not None or not r.dlts) for r in trial.records)


def as_it_stood(trial: Trial, day: date, window: float) -> Trial:
    """A dated trial on an earlier day. Its cohorts and its current dose are left as they are."""
    outcomes = {counts: outcome for outcome, counts in COUNTS.items()}
    records = []
    for record in trial.records:
        start, days = record.start, record.followup
        onset = start + timedelta(days) if start and record.dlts and days is not None else None
        outcome = outcomes[record.evaluated, record.dlts, record.pending, record.not_evaluable]
        if settled := settle(outcome, start, onset, days, Calendar(window=window, as_of=day)):
            evaluated, dlts, pending, _ = COUNTS[settled[0]]
            records.append(
                record._replace(
                    evaluated=evaluated,
                    dlts=dlts,
                    pending=pending,
                    followup=settled[1],
                    moderates=record.moderates * evaluated,
                    off_study=int(settled[0] is Outcome.OFF_STUDY),
                )
            )
    return replace(trial, records=tuple(records), reading=replace(trial.reading, as_of=day))
