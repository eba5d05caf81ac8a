"""Moderate events, for a design that counts them. An unknown grade is never taken to be mild."""

import re
from dataclasses import replace

from dosefind.core.errors import ResultWarning
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.listing import MAX_CHOICES, Listing
from dosefind.files.listings.vocabulary import GRADE, words_of

MODERATE, FATAL = 2, 5
IN_QUESTION = -1

UNRELATED = re.compile("no?|(not |un)related|none")

_GRADE = re.compile(r"(?:grade|gr|g)?\.? ?([0-5])(?:[.,]0+)?(?: ?[-(:] ?[a-z -]+\)?)?")
_FATAL_WARNING = "A related death that is not marked as a DLT counts only as a moderate event"
_MEANING = "the worst treatment-related grade in the window"


def grade(text: str) -> int | None:
    word = cells.fold(text)
    if word in ("none", "no ae", "no aes", "no toxicity"):
        return 0
    if cells.is_missing(text) or cells.ANSWERS.get(cells.word_of(text)) in (
        cells.Outcome.PENDING,
        cells.Outcome.NOT_EVALUABLE,
    ):
        return None
    if found := _GRADE.fullmatch(word):
        return int(found[1])
    raise ValueError(f"is not a grade. Write {_MEANING}, from 0 to 5.")


def with_grades(listing: Listing, counted: Counted) -> Counted:
    """One row per patient. A moderate event counts from when it is seen, evaluable or not."""
    if not listing.wanted.grades:
        return counted
    clear = [row for row, record in counted.records.items() if record.evaluated > record.dlts]
    if "grade" not in listing:
        if clear:
            _ask_for_column(listing, "grade", _MEANING)
        return counted
    grades: list[int | None] = listing.parse("grade", grade, IN_QUESTION)
    if unknown := [row for row in clear if grades[row] is None]:
        fault = f"where the design needs {_MEANING}. Write 0 for none, or mark the patient pending."
        listing.ask(unknown, "grade", fault)
    records, fatal = dict(counted.records), []
    for row, record in counted.records.items():
        if record.dlts or (grades[row] or 0) < MODERATE:
            continue
        if record.evaluated:
            records[row] = record._replace(moderates=1)
        elif row not in counted.rolled_back:
            records[row] = record._replace(moderate_so_far=1)
        if grades[row] == FATAL and row not in counted.with_dlt:
            fatal.append(record.patient)
    message = f"{_FATAL_WARNING}: {listed(sorted(fatal))}."
    warnings = [*counted.warnings, *([ResultWarning("grade-5", message)] if fatal else [])]
    return replace(counted, records=records, warnings=warnings)


def with_moderates(listing: Listing, counted: Counted) -> Counted:
    """Counts by cohort."""
    if not listing.wanted.grades or not counted.records:
        return counted
    if "moderates" not in listing:
        _ask_for_column(listing, "moderates", "the patients with grade 2 or more and no DLT")
        return counted
    if listing.settings.cumulative:
        fault = "moderate events are not read from running totals. Give each cohort's own counts."
        listing.ask_about(fault, columns=[listing.where["moderates"]])
    counts: list[int | None] = listing.parse(
        "moderates", lambda text: cells.count(text, listing.marks), 0
    )
    records = {}
    for row, record in counted.records.items():
        clear, moderates = record.evaluated - record.dlts, counts[row]
        if moderates is None and clear:
            listing.ask([row], "moderates", "where a count is needed. Write 0 for none.")
        elif moderates and moderates > clear:
            listing.ask([row], "moderates", f"is more than the {clear} evaluated without a DLT.")
        records[row] = record._replace(moderates=moderates or 0)
    return replace(counted, records=records)


def _ask_for_column(listing: Listing, role: str, meaning: str) -> None:
    headers = listing.headers
    fitting = [index for index in listing.unread() if GRADE.search(words_of(headers[index]))]
    if role == "moderates":  # A cohort's worst grade is no count.
        fitting = [i for i in fitting if not all(map(str.isalpha, words_of(headers[i]).split()))]
    listing.ask_about(
        f"the design counts moderate events, and there is no column of {meaning} among the "
        f"headers {show(listing.grid.header)}. Head one {show(role)}, or name it under [columns].",
        *(
            listing.reading_as(role, index, f"{show(headers[index])} holds it")
            for index in fitting[:MAX_CHOICES]
        ),
    )
