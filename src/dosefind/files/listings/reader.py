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
from dosefind.core.ladder import Dose, Ladder, amounts_of, dose_of
from dosefind.core.settings import show
from dosefind.core.trial import Record, Trial
from dosefind.files.listings.dates import read_as_of
from dosefind.files.listings.doses import read_current, read_doses, unplanned_caution
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.headers import Wanted
from dosefind.files.listings.layouts import read_rows, undatable
from dosefind.files.listings.listing import Listing, listed
from dosefind.files.listings.order import Order, put_in_order
from dosefind.files.listings.outcomes import is_outcomes, read_outcomes
from dosefind.files.tables.grid import read_grid
from dosefind.files.tables.source import Upload

if TYPE_CHECKING:
    from dosefind.design.design import Design

__all__ = ["AsOf", "Current", "Data", "Frame", "Upload", "read_trial"]


class Frame(Protocol):
    """A pandas or polars data frame."""

    @property
    def columns(self) -> Any: ...


Data: TypeAlias = (
    str
    | os.PathLike[str]
    | Upload
    | Frame
    | Sequence[Mapping[str, object]]
    | Mapping[str, Sequence[object]]
    | Trial
    | None
)
Current: TypeAlias = float | str | Sequence[float] | None
AsOf: TypeAlias = date | str | None

_CURRENT = "The current dose "


def read_trial(
    design: "Design",
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
) -> Trial:
    """Read a file, a data frame, a list of dicts or an outcome string such as "1NNN 2NTN".

    `current` overrides the dose of the last cohort. `as_of` gives the trial as it stood on that
    date. `sheet` chooses among the sheets of a workbook.
    """
    day = None if as_of is None else read_as_of(as_of, design.columns.date_order)
    if data is None:
        trial = Trial()
    elif isinstance(data, Trial):
        trial = data
    elif isinstance(data, str) and _meant_as_outcomes(data):
        trial = read_outcomes(data, design.ladder)
        if design.followup is not None and "P" in data.upper():
            raise InputError(
                "outcome string: P does not say how long a patient has been followed, which "
                "[followup] needs. Give one row per patient, with a followup column."
            )
    else:
        with _collector_paused():
            trial = _read_table(design, data, current, day, sheet)
    if day and trial.records and trial.reading.as_of != day:
        raise undatable(trial.reading.source)
    return trial if current is None else _with_current(trial, current, design.ladder)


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
    if re.search(r"[/\\]|\.[a-z]\w*$", text[-200:], re.I) or os.path.exists(text):  # noqa: PTH110
        return False
    return re.match(r"\s*([\d.]+ ?[NTP]|[NTP]+\b|\d+[A-Z]*(\s|$))", text[:200], re.I) is not None


def _read_table(
    design: "Design", data: Data, current: Current, as_of: date | None, sheet: str | None
) -> Trial:
    if not isinstance(sheet, str | None):
        raise InputError(f"sheet: {show(sheet)} is not a name. Give the sheet's name as text.")
    ladder, columns, followup = design.ladder, design.columns, design.followup
    wanted = Wanted.of(ladder.drugs, columns, timed=followup is not None)
    grid = read_grid(data, wanted.fit, sheet or columns.sheet)
    if not grid.header and not grid.rows:
        return Trial()
    if sheet and grid.kind != "workbook":
        raise InputError(f"sheet: {show(sheet)} was asked for, but {grid.name} is not a workbook.")
    listing = Listing(grid, wanted, columns.decimal)
    calendar = Calendar(None, False, as_of, columns.date_order)
    if followup is not None:
        calendar = calendar._replace(window=followup.window, adaptive=followup.weight == "adaptive")
    rows = read_rows(listing, read_doses(listing, ladder, design.accepts_unplanned), calendar)
    order = put_in_order(listing, rows.records, design.cohort_size)
    listing.refuse()

    records = tuple(sorted(order.records, key=_canonical))
    given = {record.dose for record in records}
    warnings = [*rows.warnings, *unplanned_caution(given, ladder)]
    notes, dose = listing.notes, None
    if as_of and (later := len(listing.numbers) - len(records)):
        notes.append(f"Patients first dosed after {as_of}, and left out: {later:,}.")
    if records and current is None:
        dose, note = _find_current(order, ladder, grid.place)
        notes.append(_CURRENT + note)
        if "start_date" in listing.cells:
            warnings += _check_against_dates(records, dose, ladder)
    return Trial(records, dose, order.cohorts, listing.reading(as_of), tuple(warnings))


def _canonical(record: Record) -> tuple[object, ...]:
    return (record.cohort or 0, record.start or date.min, record[:5], record.backfill,
            record.followup or 0, record.patient)  # fmt: skip


def _find_current(order: Order, ladder: Ladder, place: str) -> tuple[Dose, str]:
    if len(order.last) == 1:
        return next(iter(order.last)), f"is that of {order.basis}."
    if order.last:
        doses = listed([ladder.label(dose) for dose in sorted(order.last, key=amounts_of)])
        raise InputError(
            f"{place}: the current dose is unclear, since {order.basis} has several doses: "
            f"{doses}. Mark backfill patients in a backfill column, or state it with --current."
        )
    given = {r.dose for r in order.records if not r.backfill} or {r.dose for r in order.records}
    if len(given) == 1:
        return given.pop(), "is the only one given, backfill aside."
    highest = dose_of(map(max, zip(*map(amounts_of, given), strict=True)))
    if highest in given and not any(record.dlts for record in order.records):
        return highest, f"is the highest given, since there is no DLT and {order.basis}."
    raise InputError(
        f"{place}: the current dose is unknown, since {order.basis}, and the order of the rows is "
        "never used. Number the cohorts in a cohort column, or state the dose with --current "
        "(current= in Python)."
    )


def _check_against_dates(
    records: Sequence[Record], dose: Dose, ladder: Ladder
) -> list[ResultWarning]:
    dated = [(r.start, r.dose == dose, r) for r in records if r.start and not r.backfill]
    if not dated:
        return []
    start, agrees, latest = max(dated, key=lambda entry: entry[:2])
    if agrees or not any(at_current for _, at_current, _ in dated):
        return []
    message = (
        f"The current dose was taken as {ladder.label(dose)}, but the latest patient "
        f"({latest.patient}, {start}) had {ladder.label(latest.dose)}. If the trial has moved "
        "there, number that cohort last or use --current; if not, mark the patient as backfill."
    )
    return [ResultWarning("order-conflict", message)]


def _with_current(trial: Trial, current: Current, ladder: Ladder) -> Trial:
    given = {record.dose for record in trial.records}
    dose = read_current(current, ladder, given)
    if not given or dose == trial.current:
        return trial
    notes = [note for note in trial.reading.notes if not note.startswith(_CURRENT)]
    reading = replace(trial.reading, notes=(*notes, _CURRENT + "was stated, not read."))
    warnings = [w for w in trial.warnings if w.code not in ("order-conflict", "current-untried")]
    if dose not in given:
        message = f"The current dose was stated as {ladder.label(dose)}, which no patient has had."
        warnings.append(ResultWarning("current-untried", message))
    return Trial(trial.records, dose, trial.cohorts, reading, tuple(warnings))
