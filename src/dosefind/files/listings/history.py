"""Earlier trials, to borrow from: either layout, with a `trial` column and any doses."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Drug, dose_of
from dosefind.core.trial import Reading
from dosefind.files.listings.cells import fold, is_missing
from dosefind.files.listings.doses import read_amounts
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.headers import Wanted
from dosefind.files.listings.steps import open_listing, read_rows, select_rows
from dosefind.files.listings.unread import check_unread


class HistoryRow(NamedTuple):
    trial: str
    amounts: tuple[float, ...]
    """One for each drug; 0 where it was not given."""
    patients: int
    dlts: int


class History(NamedTuple):
    rows: tuple[HistoryRow, ...]
    """One for each trial and dose with a known outcome, sorted."""
    reading: Reading
    warnings: tuple[ResultWarning, ...] = ()


def read_history(drugs: Sequence[Drug], source: object, *, sheet: str | None = None) -> History:
    """Read a path, an Upload, a data frame or a list of dicts."""
    listing = open_listing(source, Wanted(drugs=tuple(drugs), history=True), sheet)
    select_rows(listing)
    grid = listing.grid
    columns = [read_amounts(listing, drug, blank_is_zero=len(drugs) > 1) for drug in drugs]
    amounts = list(zip(*columns, strict=True))
    found = read_rows(listing, [*map(dose_of, amounts)], Calendar(), cohort_size=None)
    check_unread(listing, found, latest=(), calendar=Calendar())
    records = found.records
    trials = listing.parse("trial", _trial, "")
    spelling = {fold(name): name for name in sorted(set(trials), reverse=True)}
    patients: Counter[tuple[str, tuple[float, ...]]] = Counter()
    dlts = patients.copy()
    for row, record in records.items():
        if not any(amounts[row]):
            fault = "means that no drug was given. Write the dose, or remove the row."
            listing.ask([row], listing.wanted.dose_roles[0], fault)
        key = (spelling[fold(trials[row])], amounts[row])
        patients[key] += record.evaluated
        dlts[key] += record.dlts
    listing.stop_if_asked()
    rows = tuple(HistoryRow(*key, n, dlts[key]) for key, n in sorted(patients.items()) if n)
    if not rows:
        raise InputError(
            f"{grid.place}: no patient has a known outcome, so nothing can be borrowed."
        )
    warnings: tuple[ResultWarning, ...] = ()
    if left_out := sum(record.treated - record.evaluated for record in records.values()):
        message = f"{grid.name}: patients without a known outcome were left out: {left_out:,}."
        warnings = (ResultWarning("history-incomplete", message),)
    return History(rows, listing.reading(), warnings)


def _trial(text: str) -> str:
    if is_missing(text):
        raise ValueError("where the trial's name is needed. Write it in every row.")
    return text
