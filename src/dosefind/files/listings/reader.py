"""Trial data, in any of the forms that users have it, as a Trial."""

import gc
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder, amounts_of, dose_of, plain
from dosefind.core.trial import Record, Trial
from dosefind.core.wording import listed
from dosefind.files.by_arms import by_arms
from dosefind.files.listings.dates import read_as_of
from dosefind.files.listings.doses import read_current, read_doses, unplanned_warning
from dosefind.files.listings.events import add_events
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.headers import Wanted
from dosefind.files.listings.listing import Listing
from dosefind.files.listings.order import TRUST_DATES, Order
from dosefind.files.listings.outcomes import is_outcomes, read_outcomes
from dosefind.files.listings.parts import in_order_by_part, with_parts
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.steps import UNDATABLE, open_listing, read_rows, select_rows
from dosefind.files.listings.unread import check_unread
from dosefind.files.tables.source import Upload

if TYPE_CHECKING:
    from dosefind.design.design import Design

__all__ = ["AsOf", "Current", "Data", "Events", "Frame", "Upload", "read_trial"]


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...


Events: TypeAlias = (
    str
    | os.PathLike[str]
    | Upload
    | Frame
    | Sequence[Mapping[str, object]]
    | Mapping[str, Sequence[object]]
    | None
)
Data: TypeAlias = Events | Trial
Current: TypeAlias = float | str | Sequence[float] | None
AsOf: TypeAlias = date | str | None

_CURRENT = "The current dose "


@by_arms("files.listings.arms:read_arms")
def read_trial(
    design: "Design",
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Trial:
    """Read a file, a data frame, a list of dicts or an outcome string such as "1NNN 2NTN".

    `current` overrides the dose of the last cohort. `as_of` gives the trial as it stood on that
    date. `sheet` chooses among the sheets of a workbook. `events` holds the adverse events of the
    patients in `data`. A listing that is not understood raises `OpenQuestions`.
    """
    if is_table(data):
        with _collector_paused():
            listing = open_listing(data, wanted_by(design, events), sheet)
            return understand(design, listing, current=current, as_of=as_of, events=events)[0]
    if events is not None:
        raise InputError("events: give the table of patients too, with one row for each.")
    day = None if as_of is None else read_as_of(as_of, design.columns.date_order)
    trial = data if isinstance(data, Trial) else Trial()
    if isinstance(data, str):
        trial = read_outcomes(data, design.ladder, responses=design.uses_responses)
        if design.followup is not None and "P" in data.upper():
            raise InputError(
                "outcome string: P does not say how long a patient has been followed, which "
                "[followup] needs. Give one row per patient, with a followup column."
            )
    if day and trial.records and trial.reading.as_of != day:
        raise InputError(f"{trial.reading.source}: {UNDATABLE}")
    return trial if current is None else _with_current(trial, current, design.ladder)


@by_arms("files.listings.arms:arms_from_outcomes")
def only_outcomes(design: "Design", text: str) -> Trial:
    """An outcome string, which is never taken for the name of a file."""
    return read_outcomes(text, design.ladder, responses=design.uses_responses)


def is_table(data: Data) -> bool:
    if isinstance(data, str):
        return not _meant_as_outcomes(data)
    return not isinstance(data, Trial | None)


def wanted_by(design: "Design", events: Events = None) -> Wanted:
    return Wanted(
        drugs=design.ladder.drugs,
        settings=design.columns,
        has_events=events is not None,
        grades=design.uses_grades,
        window=None if design.followup is None else design.followup.window,
        responses=design.uses_responses,
        parts=design.expansion is not None,
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Rows hold no cycles, and searching them for some doubles the time of a long listing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _meant_as_outcomes(text: str) -> bool:
    if is_outcomes(text):
        return True
    if re.fullmatch(r"[^:]{1,60}:.*", text, re.S) and is_outcomes(text.rpartition(":")[2]):
        return True  # By arm, as in "QD: 1NNN".
    if re.search(r"[/\\]|\.[a-z]\w*$", text[-200:], re.I) or os.path.exists(text):  # noqa: PTH110
        return False
    return re.match(r"\s*([\d.]+ ?[NTP]|[NTP]+\b|\d+[A-Z]*(\s|$))", text[:200], re.I) is not None


def understand(
    design: "Design",
    listing: Listing,
    *,
    current: Current,
    as_of: AsOf,
    events: Events,
    needs_current: bool = True,
) -> tuple[Trial, Mapping[int, Record]]:
    """The trial in a listing, and the record of each of the listing's rows."""
    ladder, followup = design.ladder, design.followup
    calendar = Calendar(
        window=None if followup is None else followup.window,
        adaptive=followup is not None and followup.weight == "adaptive",
        as_of=None if as_of is None else read_as_of(as_of, design.columns.date_order),
    )
    if not listing.grid.header and not listing.grid.rows:
        return Trial(), {}
    events_file = None if events is None else add_events(listing, events)
    if "arm" not in listing:  # One arm's rows come from a listing that has been through this.
        select_rows(listing)
    doses = read_doses(listing, ladder, design.accepts_unplanned)
    rows = read_rows(listing, doses, calendar, design.plan.largest_cohort)
    rows = with_parts(listing, rows)
    sound = not listing.questions  # If not, the order may be unclear only as a result.
    order = in_order_by_part(listing, rows, design.cohort_size)
    check_unread(listing, replace(rows, records=order.records), order.last, calendar)
    dose = None
    escalation = {row: record for row, record in order.records.items() if not record.expansion}
    if escalation and current is None and sound and needs_current:
        dose = _find_current(listing, replace(order, records=escalation), ladder)
    listing.stop_if_asked()

    records = tuple(sorted(order.records.values(), key=_canonical))
    if later := len(listing) - len(records) if calendar.as_of else 0:
        listing.notes.append(
            f"Patients first dosed after {calendar.as_of}, and left out: {later:,}."
        )
    warnings = (*rows.warnings, *unplanned_warning({record.dose for record in records}, ladder))
    reading = replace(listing.reading(calendar.as_of), events=events_file, later=later)
    trial = Trial(records, dose, order.cohorts, reading, warnings)
    return trial if current is None else _with_current(trial, current, ladder), order.records


def _canonical(r: Record) -> tuple[object, ...]:
    return (r.cohort or 0, r.start or date.min, r.dose, r.evaluated, r.dlts, r.pending,
            r.not_evaluable, r.backfill, r.followup or 0, r.patient, r.moderates)  # fmt: skip


def _find_current(listing: Listing, order: Order, ladder: Ladder) -> Dose | None:
    """The dose of the last cohort, with a note of how it was found; or else a question."""

    def choices(doses: set[Dose]) -> list[Answer]:
        return [
            Answer(
                meaning=f"The trial is at {ladder.label(dose)}",
                options={"current": "+".join(str(plain(a)) for a in amounts_of(dose))},
            )
            for dose in sorted(doses, key=amounts_of)
        ]

    records = order.records
    main = {row: r for row, r in records.items() if not r.backfill} or records
    given, last = {r.dose for r in main.values()}, {records[row].dose for row in order.last}
    highest = dose_of(map(max, zip(*map(amounts_of, given), strict=True)))
    if len(last) > 1:
        listing.ask_about(
            f"the current dose is unclear, since {order.basis} has several doses: "
            f"{listed(ladder.label(dose) for dose in sorted(last, key=amounts_of))}. Mark backfill "
            "patients in a backfill column, or state it with --current.",
            *choices(last),
            rows=order.last,
        )
        return None
    if last:
        dose, note = last.pop(), f"is that of {order.basis}."
        opened = max(records[row].start or date.min for row in order.last)
        later = [row for row, r in main.items() if r.start and r.start > opened > date.min]
        others = {main[row].dose for row in later} - {dose}
        if others and listing.settings.check_dates:
            listing.ask(
                [row for row in later if main[row].dose != dose],
                "start_date",
                f"is later than every patient of {order.basis}, and at another dose. If the trial "
                "has moved there, number that cohort last; if not, mark the patient as backfill.",
                *choices({dose, *others}),
                TRUST_DATES,
            )
    elif len(given) == 1:
        dose, note = given.pop(), "is the only one given, backfill aside."
    elif highest in given and not any(record.dlts for record in records.values()):
        dose, note = highest, f"is the highest given, since there is no DLT and {order.basis}."
    else:
        listing.ask_about(
            f"the current dose is unknown, since {order.basis}, and the order of the rows is "
            "never used. Number the cohorts in a cohort column, or state the dose with --current "
            "(current= in Python).",
            *choices(given),
        )
        return None
    listing.notes.append(_CURRENT + note)
    return dose


def _with_current(trial: Trial, current: Current, ladder: Ladder) -> Trial:
    given = {record.dose for record in trial.records}
    dose = read_current(current, ladder, given)
    if not given or dose == trial.current:
        return trial
    notes = [note for note in trial.reading.notes if not note.startswith(_CURRENT)]
    reading = replace(trial.reading, notes=(*notes, _CURRENT + "was stated, not read."))
    warnings = [w for w in trial.warnings if w.code != "current-untried"]
    if dose not in given:
        message = f"The current dose was stated as {ladder.label(dose)}, which no patient has had."
        warnings.append(ResultWarning("current-untried", message))
    return Trial(trial.records, dose, trial.cohorts, reading, tuple(warnings))
