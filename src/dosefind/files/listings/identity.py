"""A patient counts once. The shape of a listing shows repeats that its headers do not."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from dosefind.core.ladder import Dose
from dosefind.files.listings import cells
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.roles import key_of, role_of
from dosefind.files.listings.vocabulary import IDENTIFIER, VISIT, is_background, words_of

DISTINCT_ROWS = Answer(meaning="No patient is in two rows", settings={"distinct_rows": True})

_PLACEHOLDER = re.compile(r"tb[acd]|\?+|x+|(slot|open|empty|reserved|vacant|planned)\b.*|0+")
_NOT_A_PATIENT = re.compile(r"e\.g\.|(example|test|dummy|demo|sample)(?![a-z])", re.I)
_SUFFIXED = re.compile(
    r"(?P<stem>.*?\d)(?:[-_./ ]?(?P<visit>c\d+ ?d\d+|(?:[cdvw]|wk|week|visit|day|cycle) ?\d+)"
    r"|[-_./ ]?\(?[a-z]{1,6}\)?|[-_./ ]\(?\d\)?)",
    re.I,
)
_GROUP = re.compile(
    r"^(cohort|group|level|dose|summary|(sub)?total|all)\b|\bn ?= ?\d|\d ?([&,;+]| and "
    r"| to ) ?\w*\d",
    re.I,
)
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
        check_ids(listing)
        _check_suffixes(listing, cohort_size)
    for index in listing.unread():
        if role_of(listing.headers[index], listing.wanted.drugs) != "patients":
            continue
        sizes = [text for text in listing.columns[index] if text.isdecimal()]
        numbering = len(set(sizes)) == len(sizes) > 3
        counts = has_ids and all(map(str.isdecimal, listing.cells("dlt")))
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
        named = f"{label} {listing.cells('part')[rows[-1]]}".lower()
        if len(rows) > _most_rows(cohort_size) and "exp" not in named:
            fault = f"has {len(rows)} rows and no ids, where a cohort has {cohort_size} patients."
            listing.ask(rows, "cohort", f"{fault} Give each row an id.", DISTINCT_ROWS)
            return


def _ask_if_counts(listing: Listing, index: int) -> None:
    as_counts = listing.reading_as("patients", index, "Each row is a cohort of that many")
    text = "this column may count patients."
    listing.ask_about(text, as_counts, listing.ignoring(index), columns=[index])


def check_ids(listing: Listing) -> None:
    keys, trials = list(map(id_key, listing.cells("patient"))), listing.cells("trial")
    if "" in keys and not listing.settings.distinct_rows:
        outcomes = listing.cells("dlt")
        # A place in the next cohort may be marked pending before it has an id.
        blank = [row for row, key in enumerate(keys) if not key and outcomes[row] != "pending"]
        if blank:
            fault = "is no id, where other rows have one. This may be an empty slot, or more about "
            listing.ask(blank, "patient", f"{fault}the patient above. Write the id.", DISTINCT_ROWS)
    for row, name in enumerate(listing.cells("patient")):
        if name[:1] in "EeTtDdSs" and _NOT_A_PATIENT.match(name):
            listing.ask(
                [row], "patient", "looks like an example. Remove the row, or correct the id."
            )
    headings = [
        row
        for row, name in enumerate(listing.cells("patient"))
        if not name[-3:].isdecimal() or not name.isalnum()
        if _GROUP.search(name)
    ]
    if 0 < len(headings) < len(keys) / 2:
        listing.ask(
            headings, "patient", "names a group, and not one patient. Keep one row for each."
        )
    if len(set(keys)) == len(keys):
        return
    # Ids that begin again at each site repeat from the start, or often. A transfer repeats one.
    repeated = {key for key, rows in rows_by(keys).items() if key and len(rows) > 1}
    lowest = sorted(set(keys) - {""}, key=lambda key: (len(key), key))[:2]
    by_site = all(listing.cells("site")) and (len(repeated) > 1 or repeated <= set(lowest))
    by_site |= "site" in listing.wanted.named
    sites = listing.cells("site") if by_site else [""] * len(listing)
    for (_, _, key), rows in rows_by(list(zip(trials, sites, keys, strict=True))).items():
        if key and len(rows) > 1:
            fault = f"is also in row {listing.number(rows[0])}. Keep one row for each patient."
            apart = len({listing.cells("site")[row] for row in rows}) == len(rows)
            answers = (
                [listing.reading_as("site", listing.where["site"], "Each site has its own ids")]
                if apart
                else []
            )
            listing.ask(rows[1:], "patient", fault, *answers)


def _check_suffixes(listing: Listing, cohort_size: int | None) -> None:
    """Ids that differ only by a suffix: 204 and 204b, or 101-C1D1 and 101-C1D8."""
    ids, labels = listing.cells("patient"), listing.cells("cohort")
    if listing.settings.distinct_rows or all(name[1:].isdecimal() for name in ids):
        return
    matches = list(map(_SUFFIXED.fullmatch, ids))
    if not any(matches):
        return
    stems = [match["stem"] if match else name for match, name in zip(matches, ids, strict=True)]
    sizes = Counter(labels)
    for stem, rows in rows_by(stems).items():
        names = {ids[row] for row in rows}
        if len(names) < 2 or (
            "trial" in listing and len({listing.cells("trial")[r] for r in rows}) > 1
        ):
            continue
        by_visit = all((match := matches[row]) and match["visit"] for row in rows)
        # 101-1 and 101-2 are usually two patients of one site, unless they swell their cohort.
        swollen = bool(cohort_size and labels[rows[0]]) and len({labels[row] for row in rows}) == 1
        swollen = swollen and len(rows) < sizes[labels[rows[0]]] > _most_rows(cohort_size or 0)
        if stem in names or by_visit or swollen:
            fault = (
                f"may be the patient of row {listing.number(rows[0])} again. Keep one row for each."
            )
            listing.ask(rows[1:], "patient", fault, DISTINCT_ROWS)
            return


def _most_rows(cohort_size: int) -> int:
    """What a cohort may have: twice its size, and two replacements."""
    return max(2 * cohort_size + 2, 8)


def _check_for_ids(listing: Listing, index: int, groups: Sequence[Hashable], has_ids: bool) -> bool:
    """Ask if a column shows several rows to a patient. Does it give each row an id of its own?"""
    texts, words = listing.columns[index], words_of(listing.headers[index])
    values = {text: rows for text, rows in rows_by(texts).items() if text}
    if not values or is_background(words) or dates_among(list(values)[:3], "day-first"):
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
