"""Which patients belong to the expansion. One of them must never pass for an escalation cohort."""

import re
from dataclasses import replace
from functools import partial

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.order import Order, put_in_order
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.roles import role_of
from dosefind.files.listings.vocabulary import words_of

_NUMBERED = r"((?:part|phase) \w{1,3}(?: [a-z])? )?"
_PART = re.compile(
    rf"{_NUMBERED}(?:dose )?(esc|escalation|exp|expansion|back ?fill)(?: part| phase| cohort)?"
)
_EXPANSION = re.compile(r"\bexpansion|^(dose )?exp( ?[a-z]| ?\d{1,3})?$")
_MAX_LABEL_WORDS = 6
"""A cell with more is a comment."""


def _stated(listing: Listing, text: str) -> str | None:
    """What the design's `columns.parts` says that a cell means."""
    parts = listing.settings.parts.items()
    return next((part for word, part in parts if cells.fold(word) == cells.fold(text)), None)


def _part(listing: Listing, text: str) -> str | None:
    if stated := _stated(listing, text):
        return stated
    found = _PART.fullmatch(words_of(text))
    return found and ("expansion" if found[2].startswith("exp") else "escalation")


def _speaks_of_expansion(listing: Listing, text: str) -> bool:
    if text.isdecimal() or _stated(listing, text) == "escalation":
        return False
    words = words_of(text)
    return len(words.split()) <= _MAX_LABEL_WORDS and _EXPANSION.search(words) is not None


def names_an_expansion(listing: Listing) -> bool:
    """Does a column of parts or of cohorts speak of one?"""
    return "part" in listing or any(
        _speaks_of_expansion(listing, text) or _stated(listing, text) == "expansion"
        for header, column in zip(listing.headers, listing.columns, strict=True)
        if role_of(header, listing.wanted.drugs) in ("part", "cohort")
        for text in set(column)
    )


def _meaning(listing: Listing, text: str, part: str) -> Answer:
    parts = {**listing.settings.parts, text: part}
    return Answer(meaning=f"{show(text)} is the {part}", settings={"parts": parts})


def _rows_with(listing: Listing, role: str, counted: Counted) -> dict[str, list[int]]:
    """For each value of a role, the rows that count."""
    groups = rows_by(listing.cells(role)).items() if role in listing else ()
    kept = {text: [row for row in rows if row in counted.records] for text, rows in groups}
    return {text: rows for text, rows in kept.items() if rows}


def with_parts(listing: Listing, counted: Counted) -> Counted:
    """From the part column or, without one, from cohorts whose label says `expansion`."""
    telling = {text for text in set(listing.cells("cohort")) if _speaks_of_expansion(listing, text)}
    labels = _rows_with(listing, "cohort", counted) if telling else {}
    labels = {text: rows for text, rows in labels.items() if text in telling}
    labelled = {row for rows in labels.values() for row in rows}
    if not listing.wanted.parts:
        if marked_rows := sorted(_from_column(listing, counted)):  # The design names the column.
            listing.ask(marked_rows, "part", _NO_TABLE)
        if len({counted.records[row].dose for row in labelled}) > 1:
            everyone = {**listing.settings.parts, **dict.fromkeys(labels, "escalation")}
            answer = Answer(meaning="They are escalation cohorts", settings={"parts": everyone})
            listing.ask(next(iter(labels.values())), "cohort", _NO_TABLE, answer)
        return counted
    expansion = _from_column(listing, counted) if "part" in listing else labelled
    if "part" in listing and (contrary := sorted(labelled - expansion)):
        listing.ask(contrary, "cohort", "names the expansion, but the row's part does not.")
    if not expansion and "part" not in listing and counted.records:
        listing.notes.append("No column gives the part, so every patient is in the escalation.")
    marked = {row: counted.records[row]._replace(expansion=True) for row in expansion}
    return replace(counted, records={**counted.records, **marked})


_NO_TABLE = (
    "is in an expansion, and the design has none, so its patients would count as cohorts from "
    "which to escalate. Add an [expansion] table to the design."
)


def _from_column(listing: Listing, counted: Counted) -> set[int]:
    expansion: set[int] = set()
    numbered: dict[str, dict[str, str]] = {}
    for text, rows in sorted(_rows_with(listing, "part", counted).items()):
        part = _part(listing, text)
        answers = [_meaning(listing, text, each) for each in ("escalation", "expansion")]
        if part is None:
            fault = "is not a part of the trial. Write escalation or expansion in every row."
            listing.ask(rows, "part", fault, *(() if cells.is_missing(text) else answers))
            continue
        expansion.update(rows if part == "expansion" else ())
        if not _stated(listing, text) and (found := _PART.fullmatch(words_of(text))) and found[1]:
            others = numbered.setdefault(part, {})
            if others and found[1] not in others:
                first = show(next(iter(others.values())))
                fault = f"is a second {part}, beside {first}. Is the treatment the same?"
                listing.ask(rows, "part", fault, _meaning(listing, text, part))
            others[found[1]] = text
    return expansion


def in_order_by_part(listing: Listing, counted: Counted, cohort_size: int) -> Order:
    """Only the escalation has cohorts. The expansion comes after them all, as one more."""
    later = {row: record for row, record in counted.records.items() if record.expansion}
    if not later:
        return put_in_order(listing, counted.records, counted.starts, cohort_size)
    first = {row: record for row, record in counted.records.items() if row not in later}
    starts = [None if row in later else day for row, day in enumerate(counted.starts)]
    order = put_in_order(listing, first, starts, cohort_size) if first else Order(records={})
    if order.cohorts or not first:
        later = {row: r._replace(cohort=len(order.cohorts)) for row, r in later.items()}
        order = replace(order, cohorts=(*order.cohorts, "expansion"))
    return replace(order, records={**order.records, **later})


def unmarked_expansion(column: Column, context: Context) -> bool:
    """A column without a role that says `expansion` of a patient who counts in the escalation."""
    listing, records = context.listing, context.counted.records
    if len(column.values) > 50:
        return False
    escalation = (row for row, record in records.items() if not record.expansion)
    if "expansion" in column.words:
        rows = column.rows_where(lambda text: cells.word_of(text) in ("y", "yes", "1"), escalation)
    else:
        rows = column.rows_where(partial(_speaks_of_expansion, listing), escalation)
    if not rows:
        return False
    if listing.wanted.parts:
        answers = context.reading_as(column, part="It gives each patient's part")
        fault = "is beside a patient who counts as one of the escalation."
        return context.ask(column, rows, fault, *answers)
    others = sorted(set(column.cells) - {column.cells[row] for row in rows})
    return context.ask(
        column, rows, _NO_TABLE, *listing.keeping(column.index, [others] if others else [])
    )
