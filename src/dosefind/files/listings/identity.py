"""A patient counts once. The shape of a listing shows repeats that its headers do not."""

import re
from collections.abc import Hashable, Sequence
from itertools import pairwise

from dosefind.core.ladder import Dose
from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.counts import COUNT_ROLES
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.roles import key_of, role_of
from dosefind.files.listings.vocabulary import BACKGROUND, IDENTIFIER, RUNNING, VISIT, words_of

DISTINCT_ROWS = Answer(meaning="No patient is in two rows", settings={"distinct_rows": True})
CUMULATIVE = Answer(meaning="Each row includes the rows above it", settings={"cumulative": True})

_PLACEHOLDER = re.compile(r"tb[acd]|\?+|x+|(slot|open|empty|reserved|vacant|planned)\b.*|0+")
_VISIT_VALUE = re.compile(r"(week|wk|visit|cycle|day|[wv]) ?\d+|c\d+ ?d\d+")
_COUNT_HEADER = re.compile(r"\b(n|num|number|count|total|size|patients|subjects|pts|treated)\b")


def id_key(text: str) -> str:
    """One spelling for an id, so that 007, 7 and 7* are one patient. Blank if there is none."""
    if text.isascii() and text.isalnum() and text[-1].isdigit() and text[0] not in "0sS":
        return text.lower()
    text = cells.fold(text)
    if text in cells.MISSING or (text != "0" and _PLACEHOLDER.fullmatch(text)):
        return ""
    parts = re.findall(r"\d+|[^\W\d_]+", text.removesuffix(".0"))
    key = "-".join(
        part.lstrip("0") or "0" if part.isdigit() and not n else part
        for n, part in enumerate(parts)
    )
    return re.sub(r"(?<=\D)-|-(?=\D)", "", key)


def names_of(listing: Listing) -> list[str]:
    """Each row's id, with its site if ids begin again at each; or else the row's number."""
    ids, sites = listing.cells("patient"), listing.cells("site")
    if "site" in listing and len(set(ids)) < len(ids):
        ids = [f"{site}-{name}" if name else "" for site, name in zip(sites, ids, strict=True)]
    return [name or f"row {listing.number(row)}" for row, name in enumerate(ids)]


def check_patients_count_once(
    listing: Listing, doses: Sequence[Dose], cohort_size: int | None
) -> None:
    has_ids = listing.filled("patient")
    if has_ids:
        _check_ids(listing)
    for index in listing.unread():
        sizes = [text for text in listing.columns[index] if text.isdecimal()]
        numbering = len(set(sizes)) == len(sizes) > 3
        counts = role_of(listing.headers[index], listing.wanted.drugs) == "patients"
        counts &= has_ids and all(map(str.isdecimal, listing.cells("dlt")))
        if counts and set(sizes) - {"1"} and not numbering:
            _ask_if_counts(listing, index)
    # A column headed ID may only number the rows.
    if listing.settings.distinct_rows or (has_ids and key_of(listing.header("patient")) != "id"):
        return
    asked = len(listing.questions)
    groups = list(zip(listing.cells("trial"), listing.cells("cohort"), doses, strict=True))
    for index in listing.unread():
        has_ids |= _check_for_ids(listing, index, groups, has_ids)
    if has_ids or len(listing.questions) > asked or not cohort_size or "cohort" not in listing:
        return
    for (_, label, _), rows in rows_by(groups).items():
        if len(rows) > max(2 * cohort_size + 2, 8) and "exp" not in label.lower():
            fault = f"has {len(rows)} rows and no ids, where a cohort has {cohort_size} patients."
            listing.ask(rows, "cohort", f"{fault} Give each row an id.", DISTINCT_ROWS)
            return


def _ask_if_counts(listing: Listing, index: int) -> None:
    as_counts = listing.reading_as("patients", index, "Each row is a cohort of that many")
    text = "this column may count patients."
    listing.ask_about(text, as_counts, listing.ignoring(index), columns=[index])


def _check_ids(listing: Listing) -> None:
    keys, trials = list(map(id_key, listing.cells("patient"))), listing.cells("trial")
    if "" in keys and not listing.settings.distinct_rows:
        outcomes = listing.cells("dlt")
        # A place in the next cohort may be marked pending before it has an id.
        blank = [row for row, key in enumerate(keys) if not key and outcomes[row] != "pending"]
        if blank:
            fault = "is no id, where other rows have one. This may be an empty slot, or more about "
            listing.ask(blank, "patient", f"{fault}the patient above. Write the id.", DISTINCT_ROWS)
    if len(set(keys)) == len(keys):
        return
    sites = listing.cells("site") if all(listing.cells("site")) else [""] * len(listing)
    for (_, _, key), rows in rows_by(list(zip(trials, sites, keys, strict=True))).items():
        if key and len(rows) > 1:
            fault = f"is also in row {listing.number(rows[0])}. Keep one row for each patient."
            listing.ask(rows[1:], "patient", fault)


def _check_for_ids(listing: Listing, index: int, groups: Sequence[Hashable], has_ids: bool) -> bool:
    """Ask if a column shows several rows to a patient. Does it give each row an id of its own?"""
    texts, words = listing.columns[index], words_of(listing.headers[index])
    values = {text: rows for text, rows in rows_by(texts).items() if text}
    if not values or BACKGROUND.search(words) or dates_among(list(values)[:3], "day-first"):
        return False
    ignoring = listing.ignoring(index)
    headed_as_id = IDENTIFIER.search(words) is not None
    numeric = all(text[:1].isdigit() for text in (*values, *listing.cells("dlt")) if text)
    if len(values) == len(texts) > 3:
        return headed_as_id or not numeric or len({len(text) for text in values}) == 1
    if numeric and _COUNT_HEADER.search(words) and not has_ids:
        _ask_if_counts(listing, index)
        return False
    # Ids divide the cohorts, and no id is in two of them.
    nested = all(len({groups[row] for row in rows}) == 1 for rows in values.values())
    finer = len(values) > len({groups[rows[0]] for rows in values.values()})
    like_ids = headed_as_id or all(re.search(r"\d", text) and len(text) < 25 for text in values)
    repeated = [rows for rows in values.values() if len(rows) > 1]
    mostly_single = 2 * len(values) > len(texts)
    if headed_as_id and repeated and mostly_single and not has_ids:
        nested = finer = True
    if nested and finer and like_ids and (repeated or (headed_as_id and len(values) < len(texts))):
        if headed_as_id or (len(values) > 3 and len({len(text) for text in values}) == 1):
            rows = repeated[0] if repeated else [texts.index("")]
            fault = "is in what looks like a column of ids, so a patient may have several rows."
            listing.ask(rows, index, f"{fault} Keep one row for each.", ignoring)
        return False
    visits = all(_VISIT_VALUE.fullmatch(words_of(text)) for text in values)
    sizes = {len(rows) for rows in values.values()}
    visits |= VISIT.search(words) is not None and len(sizes) == 1
    if visits and len(values) > 1 and min(sizes) > 1 and not nested:
        fault = "the rows may be visits, and no column of ids shows whose. Keep one row a patient."
        listing.ask_about(fault, ignoring, columns=[index])
    return False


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
    labels = zip(*map(listing.cells, ("trial", "site", "cohort")), strict=True)
    groups = [
        (label, r and (r.dose, r.backfill))
        for label, r in zip(labels, map(records.get, range(len(listing))), strict=True)
    ]
    described = [
        listing.columns[index]
        for index in (*listing.unread(), *filter(None, [listing.where.get("dlt_term")]))
        if not BACKGROUND.search(words_of(listing.headers[index]))
        and role_of(listing.headers[index], listing.wanted.drugs) not in COUNT_ROLES
    ]
    for rows in rows_by(groups, records).values():
        if len(rows) < 2:
            continue
        same = len({records[row].treated for row in rows}) < len(rows)
        labelled = bool(listing.cells("cohort")[rows[0]])
        differing = any(len({column[row] for row in rows}) > 1 for column in described)
        each_a_dlt = all(records[row].dlts for row in rows)
        if (labelled and (same or differing)) or (same and differing and each_a_dlt):
            fault = f"may count the patients of row {listing.number(rows[0])} again."
            listing.ask(rows[1:], size_role, f"{fault} Keep one row a cohort.", DISTINCT_ROWS)
    if cohort_size:
        _check_for_running_totals(listing, counted, size_role, cohort_size)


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
        doses = [record and record.dose for record in map(records.get, range(len(listing)))]
        recurring = [rows for rows in rows_by(doses, records).values() if len(rows) > 1]
        totals = [records[rows[-1]].treated for rows in recurring]
        if recurring and all(map(growing, recurring)) and max(totals) > max(2 * size, 6):
            fault = f"may include the earlier cohorts at {show(doses[recurring[0][0]])}."
            listing.ask(recurring[0][1:], role, f"{fault} Count each cohort alone.", DISTINCT_ROWS)
