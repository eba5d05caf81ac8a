"""One row per cohort or dose, as records."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose
from dosefind.core.settings import MAX_PATIENTS
from dosefind.core.trial import Details, Record
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.headers import RATIO
from dosefind.files.listings.listing import Listing
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.vocabulary import RUNNING, words_of

COUNT_ROLES = ("patients", "treated", "dlts", "pending", "not_evaluable")
IN_QUESTION = -1

_PERCENT = re.compile(r"(.*?) *\( *(\d{1,3}(?:[.,]\d+)?) *%? *\)")


def read_counts(listing: Listing, doses: Sequence[Dose], calendar: Calendar) -> Counted:
    """`patients` have a known outcome. `treated` also includes the pending and not evaluable."""
    columns = {role: _counts(listing, role) for role in COUNT_ROLES}
    if listing.settings.cumulative:
        _take_differences(listing, columns)
    backfill = listing.parse("backfill", cells.backfill, False)
    texts, terms = listing.cells("dlts"), listing.cells("dlt_term")
    records = {}
    for row, counts in enumerate(zip(*columns.values(), strict=True)):
        if IN_QUESTION in counts:
            continue
        try:
            known, dlts, pending, excluded = _one_row(listing, texts[row], *counts)
        except ValueError as error:
            role, fault = error.args
            listing.ask([row], role if role in listing else "treated", fault)
            continue
        if pending and calendar.window is not None:
            fault = "pending, but [followup] needs the days of each. Write one row per patient."
            listing.ask([row], "pending", fault)
        elif known or pending or excluded:
            records[row] = Record(
                doses[row], known, dlts, pending, excluded,
                backfill=backfill[row],
                patient=f"row {listing.number(row)}",
                details=Details(term=terms[row]) if dlts and terms[row] else None,
            )  # fmt: skip
    if sum(record.treated for record in records.values()) > MAX_PATIENTS:
        raise InputError(f"{listing.grid.place}: more than the limit of {MAX_PATIENTS:,} patients.")
    explicit = "patients" in listing and "eval" in key_of(listing.header("patients"))
    if not explicit:
        _check_what_patients_counts(listing, records)
    unexplained = "treated" in listing and "patients" in listing and "not_evaluable" not in listing
    if unexplained and any(record.not_evaluable for record in records.values()):
        listing.notes.append(
            "Patients treated but neither evaluated nor pending are not evaluable."
        )
    return Counted(
        records=records,
        with_dlt={row for row, record in records.items() if record.dlts},
        vouched_for={row for row, r in records.items() if explicit or r.treated > r.evaluated},
        starts=[None] * len(listing),
    )


def _counts(listing: Listing, role: str) -> list[int | None]:
    def parse(text: str) -> int | None:
        if role in ("pending", "not_evaluable") and cells.is_missing(text):
            return None
        if percent := _PERCENT.fullmatch(text):
            text = percent[1]
        ratio = RATIO.match(text) if role == "dlts" else None
        return cells.count(ratio[1] if ratio else text, listing.marks)

    return listing.parse(role, parse, IN_QUESTION if role in listing else None)


def _one_row(
    listing: Listing,
    text: str,
    known: int | None,
    treated: int | None,
    dlts: int | None,
    pending: int | None,
    excluded: int | None,
) -> tuple[int, int, int, int]:
    """(evaluated, DLTs, pending, not evaluable). Raises ValueError(role, fault)."""
    pending, excluded = pending or 0, excluded or 0
    if ratio := RATIO.match(text):
        if known not in (None, int(ratio[2])):
            raise ValueError("dlts", f"is not out of {known}, the patients of its row.")
        known = int(ratio[2])
    if known is None and treated is not None and "patients" not in listing:
        known = max(treated - pending - excluded, 0)
    if known is None and (dlts is not None or treated):
        role = "patients" if {"patients", "treated"} & listing.where.keys() else "dlts"
        raise ValueError(role, "where a count of patients is needed. Write 0 for none.")
    if known and dlts is None:
        raise ValueError("dlts", "where a count is needed. Write 0 for none.")
    known, dlts = known or 0, dlts or 0
    if dlts > known:
        raise ValueError("dlts", f"is more than the {known} patients with a known outcome.")
    if percent := _PERCENT.fullmatch(text):
        share = float(percent[2].replace(",", "."))
        if abs(share - 100 * dlts / max(known, 1)) >= 1:
            raise ValueError("dlts", f"is not a count with its percentage of {known} patients.")
    if treated is not None:
        if treated < known + pending + excluded:
            raise ValueError("treated", "is fewer than the evaluated, pending and not evaluable.")
        excluded = treated - known - pending
    return known, dlts, pending, excluded


def _take_differences(listing: Listing, columns: dict[str, list[int | None]]) -> None:
    """Running totals, down the rows: those that are so headed, or else all."""
    roles = [role for role in COUNT_ROLES if role in listing]
    for role in [role for role in roles if RUNNING.search(words_of(listing.header(role)))] or roles:
        totals = [0, *(max(total or 0, 0) for total in columns[role])]
        for row, (before, total) in enumerate(pairwise(totals)):
            if total < before:
                listing.ask([row], role, "is less than the running total above it.")
            columns[role][row] = total - before if total >= before else IN_QUESTION


def _check_what_patients_counts(listing: Listing, records: dict[int, Record]) -> None:
    """A header such as N may number the patients, or include those without an outcome."""
    if "patients" not in listing or "patients" in listing.wanted.named:
        return
    column, header = listing.where["patients"], listing.header("patients")
    sizes = sorted(record.evaluated for record in records.values())
    as_known = listing.reading_as("patients", column, "It counts patients with a known outcome")
    numbered = len(sizes) > 3 and sizes == list(range(1, len(sizes) + 1))
    numbered |= len(set(sizes)) == len(sizes) > 2 and sizes[0] > 100
    plural = key_of(listing.header("dlts")) == "dlts"
    if numbered and not plural and all(record.dlts < 2 for record in records.values()):
        answer = listing.reading_as("patient", column, "It numbers the patients")
        listing.ask(
            [0], column, "begins what looks like a numbering of patients.", answer, as_known
        )
    others = [row for row, r in records.items() if r.evaluated >= r.treated - r.evaluated > 0]
    if others and "treated" not in listing and key_of(header) != "patients":
        listing.ask(
            others,
            column,
            "may or may not include the patients without an outcome. Does it?",
            as_known,
            listing.reading_as("treated", column, "It counts everyone who was treated"),
        )
