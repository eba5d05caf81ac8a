"""The steps that patient and history files share, from a source to a record for each row."""

import re
from collections.abc import Sequence

from dosefind.core.ladder import Dose
from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.counts import read_counts
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.grades import with_grades, with_moderates
from dosefind.files.listings.headers import RATIO, Wanted
from dosefind.files.listings.identity import check_patients_count_once
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.listing import MAX_CHOICES, Listing
from dosefind.files.listings.patients import pass_over_undosed, read_patients
from dosefind.files.listings.repeats import check_cohorts_count_once
from dosefind.files.listings.responses import with_responses
from dosefind.files.listings.rows import account_for_rows
from dosefind.files.listings.sheets import open_table
from dosefind.files.listings.vocabulary import DLT, RUNNING, is_background, words_of

UNDATABLE = "as_of needs one row per patient, with the first dose in a start_date column."

_MISCODED = {
    "followup": (r"week|month|hour|year|\b(wks?|h)\b", "is not in days. Give it in days."),
    "dlt": (r"0 ?= ?(y|dlt)|1 ?= ?n", "codes a DLT as 0. Write yes and no instead."),
}


def open_listing(source: object, wanted: Wanted, sheet: str | None) -> Listing:
    grid, questions = open_table(source, wanted, sheet)
    listing = Listing(grid, wanted)
    listing.questions += questions
    return listing


def select_rows(listing: Listing) -> None:
    """Check that the essential columns are there, and pass over each row that has no patient."""
    require_columns(listing)
    account_for_rows(listing)
    if "dlt" in listing:
        pass_over_undosed(listing)


def read_rows(
    listing: Listing, doses: Sequence[Dose], calendar: Calendar, cohort_size: int | None
) -> Counted:
    if calendar.as_of and len(listing) and "start_date" not in listing:
        listing.ask_about(UNDATABLE)
        calendar = Calendar(window=calendar.window)
    if "dlts" in listing:
        counted = read_counts(listing, doses, calendar)
        check_cohorts_count_once(listing, counted, cohort_size)
        return with_responses(listing, with_moderates(listing, counted))
    check_patients_count_once(listing, doses, cohort_size)
    return with_responses(listing, with_grades(listing, read_patients(listing, doses, calendar)))


def require_columns(listing: Listing) -> None:
    """Stop with a question for each column that no row can be read without."""
    wanted, headers, asked = listing.wanted, show(listing.grid.header), len(listing.questions)
    folded = set(map(cells.fold, listing.headers))
    for role, name in wanted.named.items():
        of_events = wanted.has_events and role.startswith("dlt")
        if cells.fold(name) not in folded and not of_events:
            listing.ask_about(
                f"no column {show(name)}, the design's {role}. The headers are {headers}."
            )
    running = any(RUNNING.search(w) and DLT.search(w) for w in map(words_of, listing.headers))
    counts = {"dlts", "patients", "treated"} & listing.where.keys()
    outcome = (
        "dlts" if counts or (running and not {"dlt", "patient"} & listing.where.keys()) else "dlt"
    )
    essential = [*wanted.dose_roles, outcome, *["trial"] * wanted.history]
    if outcome == "dlts" and "treated" not in listing:
        essential += [] if any(map(RATIO.match, listing.cells("dlts"))) else ["patients"]
    for role in essential:
        if role not in listing and not {role, role.removesuffix("s")} & wanted.named.keys():
            fitting = [index for index in listing.unread() if _could_be(listing, index, role)]
            listing.ask_about(
                f"no column for {role} among the headers {headers}. Head one "
                f"{show(role.removeprefix('dose '))}, or name it under [columns] in the design.",
                *(
                    listing.reading_as(role, index, f"{show(listing.headers[index])} holds it")
                    for index in fitting[:MAX_CHOICES]
                ),
            )
    if len(listing.questions) > asked or outcome not in listing:
        listing.stop_if_asked()
    for role, (pattern, fault) in _MISCODED.items():
        index = listing.where.get(role)
        if index is not None and re.search(
            pattern, cells.fold(f"{listing.headers[index]} {listing.label(index)}")
        ):
            listing.ask_about(f"the header {fault}", columns=[index])


def _could_be(listing: Listing, column: int, role: str) -> bool:
    """Are most of a column's values of the kind that a role holds?"""
    values = set(listing.columns[column]) - {""}
    if not listing.headers[column] or is_background(words_of(listing.headers[column])):
        return False
    if role in listing.wanted.dose_roles:
        drug = listing.wanted.drugs[listing.wanted.dose_roles.index(role)]
        amounts = filter(None, (amount_or_none(text, drug, listing.marks) for text in values))
        fitting = sum(amount in drug.doses for amount, _ in amounts)
    elif role == "dlt":
        fitting = sum(cells.word_of(text) in (*cells.ANSWERS, "dlt", "no dlt") for text in values)
    else:
        fitting = sum(map(str.isdecimal, values))
    return 2 * fitting > len(values)
