"""The order of the cohorts in time, from their labels or dates and never from the rows' order."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple, TypeAlias

from dosefind.core.ladder import Dose, amounts_of
from dosefind.core.trial import Record
from dosefind.files.listings.cells import MISSING, fold, is_unit
from dosefind.files.listings.listing import Listing, listed

Key: TypeAlias = tuple[str | int, ...]
"""Text and numbers in turn, text first, so that C2 sorts before C10."""

_ROMAN = [
    tens + ones
    for tens in ("", "x", "xx")
    for ones in ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
]
_BACKFILL = re.compile(r"back.?fill|(?<![a-z])bf(?![a-z])")


class Order(NamedTuple):
    records: Sequence[Record]
    cohorts: tuple[str, ...] = ()
    last: frozenset[Dose] = frozenset()
    """The doses of the last cohort that is not backfill."""
    basis: str = "no column gives the cohort or the start date"
    """What the last cohort is, or why it is unknown."""


def put_in_order(listing: Listing, records: dict[int, Record], cohort_size: int) -> Order:
    dated = all(record.start for record in records.values())
    if not listing.filled("cohort"):
        if dated:
            return _by_dates(list(records.values()), cohort_size)
        if listing.filled("start_date"):
            return Order(list(records.values()), basis="some start dates are missing")
        return Order(list(records.values()))

    labels = listing.cells["cohort"]
    groups: dict[Key, list[Record]] = {}
    names: dict[Key, str] = {}
    blank = []
    working = set()
    for row, record in records.items():
        label = labels[row]
        key, backfill = _key(label)
        if backfill:
            record = record._replace(backfill=True)
        elif not record.backfill:
            working.add(key)
            if not key:
                blank.append(row)
        if key in groups:
            groups[key].append(record)
            names[key] = min(names[key], label)
        else:
            groups[key], names[key] = [record], label
    if blank:
        fault = "where other rows have a cohort. Write it in every row (merged cells leave blanks)."
        listing.complain(blank, "cohort", fault)

    main = sorted(working)
    if all(len(key) == 1 and key[0] in _ROMAN for key in main):
        keys = sorted(groups, key=lambda k: (_ROMAN.index(str(k[0])) if k in working else 99, k))
    elif _in_sequence(main) and not _are_doses(groups):
        keys = sorted(filter(None, groups)) + [()] * (() in groups)
    else:
        everyone = [record for group in groups.values() for record in group]
        if dated:
            return _by_dates(everyone, cohort_size)
        shown = listed([names[key] for key in main], 5)
        return Order(everyone, basis=f"the cohort labels ({shown}) do not give an order in time")
    ranked = [_placed(record, rank) for rank, key in enumerate(keys) for record in groups[key]]
    cohorts = tuple(names[key] if key else "backfill" for key in keys)
    if not main:
        return Order(ranked, cohorts, basis="every patient is backfill")
    final = next(key for key in reversed(keys) if key in working)
    last = frozenset(record.dose for record in groups[final] if not record.backfill)
    return Order(ranked, cohorts, last, f"the last cohort ({names[final]})")


def _placed(record: Record, rank: int) -> Record:
    return Record._make((*record[:5], rank, *record[6:]))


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
    if len(prefixes) > 1 or any(len(key) < 3 or len(key) > 5 for key in keys):
        return False
    prefix, suffixes = str(keys[0][0]), {str(key[-1]) for key in keys}
    if prefix and re.search(r"^dl|level|dose", prefix):
        return False
    return not any(len(suffix) > 1 and is_unit(suffix) for suffix in suffixes)


def _are_doses(groups: dict[Key, list[Record]]) -> bool:
    """Is each cohort labelled with its own dose, such as 10, 20, 40?"""
    same = all(key[1:] == (group[0].dose, "") for key, group in groups.items())
    return same and {key[1] for key in groups} != set(range(1, len(groups) + 1))


def _by_dates(records: Sequence[Record], cohort_size: int) -> Order:
    """Cut each run at one dose into cohorts, counting back from its latest patient.

    Among patients who began on one day, those with a DLT count as the latest, which is the
    cautious reading. Patients who are not evaluable take up no place.
    """
    main = sorted(
        (record for record in records if not record.backfill),
        key=lambda r: (r.start, amounts_of(r.dose), r.dlts, r.pending, r.evaluated, r.patient),
    )
    if not main:
        return Order(records, basis="every patient is backfill")
    cohorts: list[list[Record]] = []
    for _, run in groupby(reversed(main), key=lambda record: record.dose):
        room = 0
        cohorts.append([])
        for record in run:
            if room == cohort_size and not record.not_evaluable:
                room = 0
                cohorts.append([])
            cohorts[-1].append(record)
            room += not record.not_evaluable
    cohorts.reverse()
    ranked = [_placed(record, rank) for rank, cohort in enumerate(cohorts) for record in cohort]
    opened = [cohort[-1].start or date.min for cohort in cohorts]
    for record in records:
        if record.backfill:
            ranked.append(_placed(record, bisect_right(opened, record.start or date.min, 1) - 1))
    last = frozenset(record.dose for record in main if record.start == main[-1].start)
    labels = tuple(str(rank + 1) for rank in range(len(cohorts)))
    return Order(ranked, labels, last, f"the latest start date ({main[-1].start})")
