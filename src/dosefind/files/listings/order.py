"""The order of the cohorts in time, from their labels or dates and never from the rows' order."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import groupby, pairwise
from typing import TypeAlias

from dosefind.core.ladder import Dose, amounts_of
from dosefind.core.trial import Record
from dosefind.core.wording import listed
from dosefind.files.listings.cells import MISSING, fold, is_unit
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer

Key: TypeAlias = tuple[str | int, ...]
"""Text and numbers in turn, text first, so that C2 sorts before C10."""

ROMAN = [
    tens + ones
    for tens in ("", "x", "xx")
    for ones in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]
_COHORT = Record._fields.index("cohort")
_BACKFILL = re.compile(r"back.?fill|(?<![a-z])bf(?![a-z])")


LONGEST_GAP = 300
"""Days. Dates that should be close and are further apart than this suggest a mistyped year."""

TRUST_DATES = Answer(meaning="The dates are right as they stand", settings={"check_dates": False})


@dataclass(frozen=True, kw_only=True)
class Order:
    records: Mapping[int, Record]
    """By row of the listing, each with its cohort if the order is known."""
    cohorts: tuple[str, ...] = ()
    last: Sequence[int] = ()
    """The rows that decide the current dose: those of the last cohort that is not backfill."""
    basis: str = "no column gives the cohort or the start date"
    """What the last cohort is, or why it is unknown."""


def put_in_order(
    listing: Listing, records: Mapping[int, Record], starts: Sequence[date | None], cohort_size: int
) -> Order:
    """`starts` has a date or None for every row, even one dosed after the cut-off."""
    if listing.filled("cohort"):
        return _by_labels(listing, dict(records), starts)
    if records and all(record.start for record in records.values()):
        return _by_dates(records, cohort_size)
    if listing.filled("start_date"):
        return Order(records=records, basis="some start dates are missing")
    return Order(records=records)


def _by_labels(
    listing: Listing, records: dict[int, Record], starts: Sequence[date | None]
) -> Order:
    groups: dict[Key, list[int]] = {}
    names: dict[Key, str] = {}
    for label, rows in sorted(rows_by(listing.cells("cohort")).items()):
        key, backfill = _key(label)
        groups.setdefault(key, []).extend(rows)
        names.setdefault(key, label)
        if backfill:
            records |= {row: records[row]._replace(backfill=True) for row in rows if row in records}
    aside = {row for row, record in records.items() if record.backfill}
    main = {
        key: kept
        for key, rows in groups.items()
        if (kept := [row for row in rows if row in records and row not in aside])
    }
    if () in main:
        fault = "where other rows have a cohort. Write it in every row (merged cells leave blanks)."
        listing.ask(main[()], "cohort", fault)
    dated = {
        key: sorted((day, row) for row in rows if (day := starts[row]) and row not in aside)
        for key, rows in (groups.items() if any(starts) else ())
    }
    present = [key for key, rows in groups.items() if any(row in records for row in rows)]
    doses = {key: records[rows[0]].dose for key, rows in main.items()}
    keys = _own_order(present, doses)
    if keys is None and all(dated.get(key) for key in main):
        opened = {key: min(starts[row] or date.max for row in groups[key]) for key in present}
        keys = sorted(present, key=lambda key: (opened[key], key))
    elif keys is None and _one_series_after_another(doses):
        keys = sorted(present)
    if keys is None:
        shown = listed([names[key] for key in sorted(main)], most=5)
        basis = f"the cohort labels ({shown}) do not give an order in time"
        return Order(records=records, basis=basis)
    if listing.settings.check_dates and dated:
        _check_dates(listing, [key for key in keys if key in main], dated, names)
    _check_series(listing, [key for key in keys if key in main], doses, groups)
    ranked = {
        row: _placed(records[row], rank)
        for rank, key in enumerate(keys)
        for row in groups[key]
        if row in records
    }
    cohorts = tuple(names[key] if key else "backfill" for key in keys)
    final = next((key for key in reversed(keys) if key in main), None)
    if final is None:
        return Order(records=ranked, cohorts=cohorts, basis="every patient is backfill")
    basis = f"the last cohort ({names[final]})"
    return Order(records=ranked, cohorts=cohorts, last=main[final], basis=basis)


def _own_order(keys: Sequence[Key], doses: Mapping[Key, Dose]) -> list[Key] | None:
    """All the labels in order, if those of the main cohorts, which `doses` has, count something."""
    if all(len(key) == 1 and key[0] in ROMAN for key in doses):
        return sorted(keys, key=lambda k: (ROMAN.index(str(k[0])) if k in doses else 99, k))
    if _in_sequence(sorted(doses)) and not _are_doses(doses):
        return sorted(keys, key=lambda key: (not key, key))
    return None


def _is_lettered(key: Key) -> bool:
    return len(key) >= 3 and len(str(key[0])) == 1 and str(key[0]).isalpha()


def _one_series_after_another(doses: Mapping[Key, Dose]) -> bool:
    """Do labels such as A1, A2 and B1 climb one ladder, if they are taken in that order?"""
    amounts = [amounts_of(doses[key]) for key in sorted(doses)]
    return all(map(_is_lettered, doses)) and amounts == sorted(amounts)


def _check_series(
    listing: Listing,
    keys: Sequence[Key],
    doses: Mapping[Key, Dose],
    groups: Mapping[Key, list[int]],
) -> None:
    """A1, B1, A2, B2 are two arms if they take turns, each with a ladder of its own."""
    letters = [letter for letter, _ in groupby(key[0] for key in keys if _is_lettered(key))]
    taking_turns = len(letters) > len(set(letters))
    numbers = {key[1] for key in keys if _is_lettered(key)}
    if taking_turns and len(numbers) < len(doses) and not listing.settings.distinct_rows:
        labels = listing.cells("cohort")
        series = [
            sorted({labels[row] for key in keys if key[0] == letter for row in groups[key]})
            for letter in sorted(set(letters))
        ]
        column = listing.where["cohort"]
        text = "the labels look like several arms that enrol side by side. Which is this trial?"
        listing.ask_about(text, *listing.keeping(column, series), columns=[column])


def _check_dates(
    listing: Listing,
    keys: Sequence[Key],
    dated: Mapping[Key, list[tuple[date, int]]],
    names: Mapping[Key, str],
) -> None:
    """No cohort opens before the one that it follows, and none is spread over most of a year."""
    for before, key in pairwise(key for key in keys if dated[key]):
        opened = dated[before][0][0]
        if dated[key][0][0] < opened:
            early = [row for day, row in dated[key] if day < opened]
            fault = (
                f"is in cohort {names[key]}, but before cohort {names[before]} began ({opened})."
            )
            listing.ask(early, "start_date", f"{fault} Check the date and the cohort.", TRUST_DATES)
    for key, days in dated.items():
        for (first, _), (second, row) in pairwise(days):
            if (second - first).days > LONGEST_GAP:
                fault = f"is long after {first}, the date before it in cohort {names[key]}."
                listing.ask([row], "start_date", f"{fault} Check both years.", TRUST_DATES)


def _placed(record: Record, rank: int) -> Record:
    """As `record._replace(cohort=rank)`, in a third of the time."""
    return Record._make((*record[:_COHORT], rank, *record[_COHORT + 1 :]))


@lru_cache(maxsize=1024)
def _key(label: str) -> tuple[Key, bool]:
    """A label's place in natural order, and whether it says backfill."""
    if label.isdecimal() and len(label) < 20:
        return ("", int(label), ""), False
    text = fold(label)[:100]
    if text in MISSING:
        return (), False
    backfill = _BACKFILL.search(text) is not None
    text = re.sub(r"^(cohort|coh|c(?=[ _-]?\d))[ _#.]*(?=[\w-])", "", text)
    parts = re.split(r"([0-9]+)", re.sub(r"^(\d+)[.,]0+$", r"\1", text))
    return tuple(int(p) if i % 2 else p.strip() for i, p in enumerate(parts)), backfill


def _in_sequence(keys: Sequence[Key]) -> bool:
    """Do the labels count something? `Expansion` does not; `DL2`, `-1` and `20 mg` name doses."""
    if len(keys) < 2 or all(len(key) == 1 and len(str(key[0])) == 1 for key in keys):
        return True
    prefixes = {key[:1] for key in keys}
    if len(prefixes) > 1 or any(len(key) < 3 for key in keys):
        return False
    prefix, suffixes = str(keys[0][0]), {str(key[2]) for key in keys}
    if prefix and re.search(r"^dl|level|dose", prefix):
        return False
    suffixes |= {str(key[4]) for key in keys if len(key) > 4 and key[2] in (".", ",")}
    return not any(len(suffix) > 1 and is_unit(suffix.split()[0]) for suffix in suffixes)


def _are_doses(doses: Mapping[Key, Dose]) -> bool:
    """Is each cohort labelled with its own dose, such as 10, 20, 40?"""
    same = all(key[1:] == (dose, "") for key, dose in doses.items())
    return same and {key[1] for key in doses} != set(range(1, len(doses) + 1))


def _by_dates(records: Mapping[int, Record], cohort_size: int) -> Order:
    """Cut each run at one dose into cohorts, counting back from its latest patient.

    Among patients who began on one day, those with a DLT count as the latest, which is the
    cautious reading. Patients who are not evaluable take up no place.
    """

    def place(row: int) -> tuple[object, ...]:
        r = records[row]
        return r.start, amounts_of(r.dose), r.dlts, r.pending, r.evaluated, r.patient

    main = sorted((row for row, record in records.items() if not record.backfill), key=place)
    if not main:
        return Order(records=records, basis="every patient is backfill")
    cohorts: list[list[int]] = []
    for _, run in groupby(reversed(main), key=lambda row: records[row].dose):
        places_taken = 0
        cohorts.append([])
        for row in run:
            if places_taken == cohort_size and not records[row].not_evaluable:
                places_taken = 0
                cohorts.append([])
            cohorts[-1].append(row)
            places_taken += not records[row].not_evaluable
    cohorts.reverse()
    ranks = {row: rank for rank, cohort in enumerate(cohorts) for row in cohort}
    opened = [records[cohort[-1]].start or date.min for cohort in cohorts]
    for row, record in records.items():
        if record.backfill:
            ranks[row] = bisect_right(opened, record.start or date.min, 1) - 1
    latest = records[main[-1]].start
    return Order(
        records={row: _placed(record, ranks[row]) for row, record in records.items()},
        cohorts=tuple(str(rank + 1) for rank in range(len(cohorts))),
        last=sorted({*cohorts[-1], *(row for row in main if records[row].start == latest)}),
        basis=f"the latest start date ({latest})",
    )
