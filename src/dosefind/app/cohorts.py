"""Rows for the patients who may be treated next. They hold nothing that is yet to be seen."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import TypedDict

from dosefind.analysis.recommendation import Recommendation
from dosefind.app.arms import in_arm, results_by_arm
from dosefind.app.listing import PageListing
from dosefind.core.ladder import Dose, amounts_of
from dosefind.files.listings.cells import fold
from dosefind.files.listings.order import ROMAN
from dosefind.files.listings.roles import dose_role

_NUMBERED = re.compile(r"(\D*)(\d{1,9})(?:[.\-]\d+)?\D*", re.A)
_LETTERED = re.compile(r"(.*?)\b([a-z]+)", re.I)


class Addition(TypedDict):
    words: str
    rows: list[list[str]]
    is_cohort: bool
    """Of the escalation, so that it sets the current dose."""


def additions(result: Recommendation, listing: PageListing) -> Iterator[Addition]:
    """Each arm's next cohort, and a patient for each dose that is open to backfill or expansion.

    There are none where only a file of events has outcomes: a new row would count as no DLT.
    """
    if {"dlt", "dlts"} & listing.where.keys():
        for arm, today in results_by_arm(result).items():
            yield from _of_arm(arm, today, listing)


def _of_arm(arm: str, today: Recommendation, listing: PageListing) -> Iterator[Addition]:
    def adding(what: str, dose: Dose, size: int, **entries: str) -> Addition:
        words = in_arm(f"Add {what} at {today.ladder.label(dose)}", arm)
        rows = _rows(today, listing, dose, size, {"arm": arm, **entries})
        return Addition(words=words, rows=rows, is_cohort=what == "a cohort")

    roles, rule, is_open = listing.where.keys(), today.design.backfill, today.decision.backfill
    if today.dose is not None and today.action != "stop" and not today.trial.is_expanding:
        for dose in today.decision.tied or [today.dose]:
            yield adding("a cohort", dose, today.cohort_size, cohort=_label(today, listing))
    if rule and is_open and {"backfill", "cohort"} & roles:
        dose = is_open[0 if rule.order == "lowest" else -1]
        yield adding("a backfill patient", dose, 1, backfill="yes", cohort="backfill")
    for each in today.expansion if {"part", "cohort"} & roles else ():
        if each.action == "continue":
            yield adding("an expansion patient", each.dose, 1, part="expansion", cohort="expansion")


def _rows(
    today: Recommendation, listing: PageListing, dose: Dose, size: int, stated: dict[str, str]
) -> list[list[str]]:
    where, columns = listing.where, today.design.columns
    entries = {"dlt": "pending", "response": "pending", "backfill": "no", "part": "escalation"}
    if "dlts" in where:
        entries = {"pending": str(size), "treated": str(size), "part": "escalation"}
        entries |= {"patients": "0", "dlts": "0"} if "pending" in where else {}
    entries |= stated
    own_names = (name for name, part in columns.parts.items() if part == entries["part"])
    entries["part"] = next(own_names, entries["part"])
    for drug, amount in zip(today.ladder.drugs, amounts_of(dose), strict=True):
        entries[dose_role(drug)] = f"{amount:.12g}"
    kept = {fold(header): values[0] for header, values in columns.where.items() if values}
    row = [kept.get(fold(header), "") for header in listing.table.header]
    for role in where.keys() & entries.keys():
        row[where[role]] = row[where[role]] or entries[role]
    return [row] * (1 if "dlts" in where else size)


def _label(today: Recommendation, listing: PageListing) -> str:
    if (column := listing.where.get("cohort")) is None:
        return ""
    footers = [place for place, row in listing.rows.items() if row.note == "remarks"]
    used = [row[column].strip() for n, row in enumerate(listing.table.rows) if n not in footers]
    return next_label([label for label in today.trial.cohorts if label in used], used)


def next_label(ordered: Sequence[str], used: Collection[str]) -> str:
    """The label after all that are `used`, in the style of the last: C10 after C9, or B after A."""
    labels = [label for label in (*sorted(used), *ordered) if label]
    main = [label for label in labels if not re.search("back.?fill|bf|expan", label, re.I)]
    if numbered := [found for label in main if (found := _NUMBERED.fullmatch(label))]:
        highest = max(int(found[2]) for label in labels if (found := _NUMBERED.fullmatch(label)))
        return f"{numbered[-1][1]}{highest + 1:0{len(numbered[-1][2])}}"
    lettered = [found for label in main if (found := _LETTERED.fullmatch(label))]
    for series in (ROMAN[1:], [*"abcdefghijklmnopqrstuvwxyz"]):
        if lettered and all(found[2].lower() in series[:-1] for found in lettered):
            following = series[max(series.index(found[2].lower()) for found in lettered) + 1]
            return lettered[-1][1] + (following.upper() if lettered[-1][2].isupper() else following)
    return str(len(set(labels)) + 1)
