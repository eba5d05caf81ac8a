"""A column is passed over only if it cannot matter.

Each column without a role is background, or goes through the checks, which compare what its
header and values could mean with what was counted. If none of them knows the column, its shape
must show it harmless. So a word that is missing from the vocabulary costs a question, not a count.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.cells import is_missing
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.doubts import comment, outcome, shape, status, time, treatment
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.followup import Calendar
from dosefind.files.listings.labels import are_doses
from dosefind.files.listings.listing import SHEET, STRUCK, Listing
from dosefind.files.listings.parts import unmarked_expansion
from dosefind.files.listings.questions import ACCEPTED
from dosefind.files.listings.roles import role_of
from dosefind.files.listings.rows import ask_about_errors

_NOT_FATAL = re.compile(r"[0-4]|^(no|nil|mild|moderate|severe)", re.I)

EVEN_OF_BACKGROUND = (
    status.outright,
    outcome.grades,
    comment.of_the_gravest,
    comment.added_to_a_value,
    treatment.placebo,
    unmarked_expansion,
)
OF_COMMENTS = (
    status.standing,
    comment.of_the_window,
    comment.of_another_dose,
    comment.of_another_row,
    treatment.unmarked_backfill,
    comment.of_a_dlt,
    comment.of_an_uncounted_dlt,
    comment.of_a_response,
    comment.of_concern,
    comment.not_understood,
)
CHECKS = (
    treatment.placebo,
    unmarked_expansion,
    treatment.another_dose,
    treatment.another_unit,
    treatment.several_arms,
    treatment.unmarked_backfill,
    treatment.another_cohort,
    outcome.grades,
    outcome.flag,
    outcome.count,
    status.standing,
    outcome.description,
    time.days_lost,
    time.days,
    time.progress,
    time.dates,
    time.exposure,
    outcome.gaps,
    comment.of_the_window,
    comment.of_another_row,
    comment.of_concern,
)


def check_unread(
    listing: Listing, counted: Counted, latest: Sequence[int], calendar: Calendar
) -> None:
    """Ask about each column that could change the result. `latest` is the last cohort's rows."""
    if ACCEPTED.get():
        return
    context = Context(listing=listing, counted=counted, last_cohort=latest, calendar=calendar)
    filtered = {header.casefold() for header in listing.settings.where}
    for index in listing.unread():
        column = Column.of(listing, index)
        role = role_of(column.header, listing.wanted.drugs)
        if column.header == STRUCK:
            _ask_about_struck_rows(listing, column)
        elif all(map(is_missing, column.cells)):
            listing.verdicts[index] = "it is empty"
        elif column.header.casefold() in filtered:
            listing.verdicts[index] = "columns.where chooses rows by it"
        elif role in listing.wanted.named and column.header != listing.wanted.named[role]:
            listing.verdicts[index] = f"the design names another column as {role}"
        elif column.names_the_form:
            listing.verdicts[index] = "it is about the form, and the same in every row"
        elif _is_all_later(column, context):
            listing.verdicts[index] = "its dates are after the window"
        elif column.is_background:
            if not any(check(column, context) for check in EVEN_OF_BACKGROUND):
                listing.verdicts[index] = "it is background"
        elif not (column.is_topical and ask_about_errors(listing, index)):
            column = comment.as_examined(column, context) if column.is_comment else column
            checks = OF_COMMENTS if column.is_comment else CHECKS
            if any(check(column, context) for check in checks):
                continue
            if _is_understood(column, context):
                listing.verdicts[index] = "nothing in it contradicts what was read"
            elif not (
                shape.unexplained(column, context) or comment.not_understood(column, context)
            ):
                listing.verdicts[index] = "it sets no patient or cohort apart"
    time.check_stated_cut_off(context)
    # These have a role, but can say more than the role takes from them.
    further = {"status": status.standing, "reason": outcome.description}
    further |= dict.fromkeys(("dlt_term", "dlt_grade"), outcome.description)
    further |= dict.fromkeys(listing.wanted.dose_roles, treatment.several_arms)
    further |= {"cohort": treatment.several_arms}
    for role, check in further.items():
        if role in listing:
            check(Column.of(listing, listing.where[role], role), context)
    for role in sorted({"patient", "cohort", "site", "response"} & listing.where.keys()):
        comment.added_to_a_value(Column.of(listing, listing.where[role], role), context)
    if "reason" in listing:
        comment.of_an_uncounted_dlt(Column.of(listing, listing.where["reason"], "reason"), context)


def _is_all_later(column: Column, context: Context) -> bool:
    """Does it date such a thing as a dose reduction, and always after the window?"""
    if not column.says(words.EXCLUDING) or column.says(words.DLT) or not column.is_dates:
        return False
    dated = column.rows_where(outcome.is_filled, context.clear)
    return context.later_than_the_window(column.cells).issuperset(dated)


def _is_understood(column: Column, context: Context) -> bool:
    """Did one of the checks know what the column means, and so find it in order?"""
    listing = context.listing
    if column.is_comment or column.header == SHEET or status.are_understood(column):
        return True
    if column.says(words.GRADE) and all(map(_NOT_FATAL.search, islice(column.values, 100))):
        return True
    if role_of(column.header, listing.wanted.drugs) not in (None, "grade"):
        return True
    if outcome.is_flag(column, context) and column.says(words.DEATH):
        dead = column.rows_where(outcome.is_filled, context.clear)
        return context.after_the_window(words.DEATH).issuperset(dead)
    if outcome.is_flag(column, context):
        return any(map(column.says, (words.DLT, words.EXCLUDING, words.REQUIRED)))
    if column.numbers and column.says("complete|status") and not column.says(words.TIME):
        return column.says(words.EXPOSURE) or "dlts" in listing  # Otherwise the numbers are codes.
    if column.numbers:
        topics = (words.DLT, words.TIME, words.EXPOSURE, words.DOSE, words.RUNNING, "rate|percent")
        return any(map(column.says, topics[: 6 if "dlts" in listing else 4]))
    if len(listing.wanted.drugs) > 1 and treatment.tells_which_drugs(column, context):
        return True
    if column.is_dates:
        return column.says(words.END_DATE) and "start_date" in listing
    if column.says(words.DECISION) and "dlts" in listing:
        return True
    return are_doses(column.values, listing.wanted.drugs[0], listing.marks)


def _ask_about_struck_rows(listing: Listing, column: Column) -> None:
    if rows := column.values.get("yes"):
        (dropping,) = listing.keeping(column.index, [["no"]])
        listing.ask_about(
            "this row is struck through. Is it withdrawn, or does it count?",
            replace(dropping, meaning="Leave such rows out"),
            listing.ignoring(column.index, "Count them"),
            rows=rows,
        )
