"""Rows for the next cohort. They hold what the advice says, and nothing that is yet to be seen."""

import re
from collections.abc import Collection, Sequence

from dosefind.analysis.recommendation import Recommendation
from dosefind.app.listing import PageListing
from dosefind.core.ladder import amounts_of
from dosefind.files.listings.cells import fold
from dosefind.files.listings.order import ROMAN
from dosefind.files.listings.roles import dose_role

_NUMBERED = re.compile(r"(\D*)(\d{1,9})(?:[.\-]\d+)?\D*", re.A)
_LETTERED = re.compile(r"(.*?)\b([a-z]+)", re.I)


def next_cohort(result: Recommendation, listing: PageListing) -> list[list[str]]:
    """None where only a file of events has outcomes: there a new row would count as no DLT."""
    design, where, table = result.design, listing.where, listing.table
    if result.dose is None or result.action == "stop" or not {"dlt", "dlts"} & where.keys():
        return []
    size = str(result.cohort_size)
    entries = {"pending": size, "treated": size} if "dlts" in where else {"dlt": "pending"}
    entries["part"] = "escalation"
    if "pending" in where:
        entries |= {"patients": "0", "dlts": "0"}
    for drug, amount in zip(design.ladder.drugs, amounts_of(result.dose), strict=True):
        entries[dose_role(drug)] = f"{amount:.12g}"
    if "cohort" in where:
        footers = [place for place, row in listing.rows.items() if row.note == "remarks"]
        used = [r[where["cohort"]].strip() for n, r in enumerate(table.rows) if n not in footers]
        entries["cohort"] = next_label([c for c in result.trial.cohorts if c in used], used)
    kept = {fold(header): values[0] for header, values in design.columns.where.items() if values}
    row = [kept.get(fold(header), "") for header in table.header]
    for role in where.keys() & entries.keys():
        row[where[role]] = entries[role]
    return [row] * (1 if "dlts" in where else result.cohort_size)


def next_label(ordered: Sequence[str], used: Collection[str]) -> str:
    """The label after all that are `used`, in the style of the last: C10 after C9, or B after A."""
    labels = [label for label in (*sorted(used), *ordered) if label]
    main = [label for label in labels if not re.search("back.?fill|bf", label, re.I)] or labels
    if numbered := [found for label in main if (found := _NUMBERED.fullmatch(label))]:
        highest = max(int(found[2]) for label in labels if (found := _NUMBERED.fullmatch(label)))
        return f"{numbered[-1][1]}{highest + 1:0{len(numbered[-1][2])}}"
    lettered = [found for label in main if (found := _LETTERED.fullmatch(label))]
    for series in (ROMAN[1:], [*"abcdefghijklmnopqrstuvwxyz"]):
        if lettered and all(found[2].lower() in series[:-1] for found in lettered):
            following = series[max(series.index(found[2].lower()) for found in lettered) + 1]
            return lettered[-1][1] + (following.upper() if lettered[-1][2].isupper() else following)
    return str(len(set(labels)) + 1)
