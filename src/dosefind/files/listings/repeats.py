"""In counts by cohort, a patient counts once: no row repeats, sums or includes others."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dosefind.core.settings import show
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.counts import COUNT_ROLES
from dosefind.files.listings.identity import DISTINCT_ROWS
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.roles import key_of, role_of
from dosefind.files.listings.vocabulary import RUNNING, is_background, words_of

CUMULATIVE = Answer(meaning="Each row includes the rows above it", settings={"cumulative": True})

_SAYS_RUNNING = re.compile(
    r"cumulative(?! dos| tox)|running total|(to date|so far) at|includ\w+ (the )?(earlier"
    r"|previous|cohort)"
)


def check_cohorts_count_once(listing: Listing, counted: Counted, cohort_size: int | None) -> None:
    settings, records = listing.settings, counted.records
    if settings.distinct_rows or settings.cumulative:
        return
    size_role = next(role for role in COUNT_ROLES if role in listing)
    for role in COUNT_ROLES:
        if role in listing and RUNNING.search(words_of(listing.header(role))):
            text = "the header says that these are running totals. Are they?"
            listing.ask_about(text, CUMULATIVE, DISTINCT_ROWS, columns=[listing.where[role]])
            return
    notes = [*(listing.columns[index] for index in listing.unread()), *listing.grid.above]
    for said in sorted({str(text) for texts in notes for text in texts}):
        if _SAYS_RUNNING.search(words_of(said)):
            text = f"{show(said)} suggests running totals. If so, count each cohort alone."
            listing.ask_about(text, DISTINCT_ROWS)
            return
    trials, sites, labels = map(listing.cells, ("trial", "site", "cohort"))
    groups = {
        row: (trials[row], sites[row], labels[row], record.dose, record.backfill)
        for row, record in records.items()
    }
    described = [
        listing.columns[index]
        for index in (*listing.unread(), *filter(None, [listing.where.get("dlt_term")]))
        if not is_background(words_of(listing.headers[index]))
        and role_of(listing.headers[index], listing.wanted.drugs) not in COUNT_ROLES
    ]
    for rows in rows_by(groups).values():
        if len(rows) < 2:
            continue
        same = len({records[row].treated for row in rows}) < len(rows)
        labelled = bool(listing.cells("cohort")[rows[0]])
        differing = any(len({column[row] for row in rows}) > 1 for column in described)
        each_a_dlt = all(records[row].dlts for row in rows)
        if (labelled and (same or differing)) or (same and differing and each_a_dlt):
            fault = f"may count the patients of row {listing.number(rows[0])} again."
            listing.ask(rows[1:], size_role, f"{fault} Keep one row a cohort.", DISTINCT_ROWS)
    _check_for_sums(listing, counted, size_role)
    if cohort_size:
        _check_for_running_totals(listing, counted, size_role, cohort_size)


def _check_for_sums(listing: Listing, counted: Counted, role: str) -> None:
    """A row that equals several others at its dose, and is not simply the next cohort."""
    records, labels = counted.records, listing.cells("cohort")
    if "cohort" not in listing and "site" not in listing and not listing.unread():
        return
    trials = listing.cells("trial")
    for rows in rows_by({row: (trials[row], r.dose) for row, r in records.items()}).values():
        patients, dlts = sum(records[r].treated for r in rows), sum(records[r].dlts for r in rows)
        for row in rows if len(rows) > 2 else ():
            numbered = re.fullmatch(r"\D*\d+[a-z]?|[A-Z]", labels[row])
            numbered = numbered if [labels[r] for r in rows[:50]].count(labels[row]) < 2 else None
            if (2 * records[row].treated, 2 * records[row].dlts) == (
                patients,
                dlts,
            ) and not numbered:
                fault = (
                    "is the sum of the other rows at this dose. Remove it, if it is their total."
                )
                listing.ask([row], role, fault, DISTINCT_ROWS)


def _check_for_running_totals(listing: Listing, counted: Counted, role: str, size: int) -> None:
    """Counts that grow by a cohort in every row, as 3, 6, 9 do, or whenever a dose recurs."""
    records = counted.records

    def growing(rows: Sequence[int]) -> bool:
        steps = [(records[before], records[row]) for before, row in pairwise(rows)]
        least = min(size, records[rows[0]].treated)
        return all(
            least <= b.treated - a.treated <= 2 * size and b.dlts >= a.dlts for a, b in steps
        )

    rows = list(records)
    # Our own table by dose is taken at its word: there, more patients at each dose are usual.
    as_documented = set(map(key_of, listing.headers)) >= {"patients", "dlts"}
    if as_documented and "cohort" not in listing and len(rows) < 4:
        return
    if len(rows) > 2 and growing(rows) and records[rows[-1]].treated > max(2 * size, 6):
        fault = f"ends counts that grow in every row, from {records[rows[0]].treated}."
        listing.ask(rows[-1:], role, f"{fault} Are they running totals?", CUMULATIVE, DISTINCT_ROWS)
    elif "cohort" in listing and not as_documented:
        doses = {row: record.dose for row, record in records.items()}
        recurring = [rows for rows in rows_by(doses).values() if len(rows) > 1]
        totals = [records[rows[-1]].treated for rows in recurring]
        if recurring and all(map(growing, recurring)) and max(totals) > max(2 * size, 6):
            fault = f"may include the earlier cohorts at {show(doses[recurring[0][0]])}."
            listing.ask(recurring[0][1:], role, f"{fault} Count each cohort alone.", DISTINCT_ROWS)
