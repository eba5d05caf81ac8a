"""Could a column change who has had a DLT, who is evaluable, or who is still pending?"""

import re

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.cells import Outcome
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.grades import UNRELATED
from dosefind.files.listings.questions import Answer

_AFTER_THE_WINDOW_TOO = (
    r"withdr|discont|off|ongoing|reduc|modif|interrupt|early|lost|stud|treatment"
)
_STILL_FOLLOWED = r"pend|ongoing|await|open|still|follow|window|progress|observ|outstand|remain"
_WHEN_OR_BY_WHOM = r"\b(in|during|within) .*|(investigator|sponsor|central) (assess|review)\w*"
_MARKS = {"x": Outcome.YES, "✓": Outcome.YES, "✔": Outcome.YES, "checked": Outcome.YES}
_MARKS |= {"unchecked": Outcome.NO, "✗": Outcome.NO}
COUNTED_CLEAR = "is beside a patient who counts as free of DLT."


def answer_in(text: str) -> Outcome | None:
    word = cells.word_of(text)
    return Outcome.BLANK if cells.is_missing(text) else cells.ANSWERS.get(word) or _MARKS.get(word)


def is_filled(text: str) -> bool:
    nothing = re.match(r"(no|none|not applicable|nil|0)\b(?![.,]\d*[1-9])", cells.fold(text))
    return not nothing and answer_in(text) not in (Outcome.BLANK, Outcome.NO)


def is_flag(column: Column, context: Context) -> bool:
    """Are most of its values yes or no? In a table of counts, 0 and 1 are counts."""
    answers = sum(answer_in(text) in (Outcome.YES, Outcome.NO) for text in column.values)
    counts = "dlts" in context.listing or not column.numbers.keys() <= {"0", "1", "0.0", "1.0"}
    return 2 * answers >= len(column.values) > 0 and not (counts and column.numbers)


def _is_of_dlts(column: Column) -> bool:
    """Does the header speak of the DLT itself, and not of the window or of evaluability?"""
    of_outcome = column.says(words.OUTCOME) and not column.says(words.GRADE)
    stem = re.sub(_WHEN_OR_BY_WHOM, "", column.words)
    return (column.says(words.DLT) or of_outcome) and not words.OF_THE_WINDOW.search(stem)


def flag(column: Column, context: Context) -> bool:
    """Yes and no under a header that says what they would mean."""
    if not is_flag(column, context):
        return False
    lasting = column.says(_AFTER_THE_WINDOW_TOO) and not column.says("dlt|eval|receiv|dosed")
    clear = context.unvouched if lasting else context.clear
    if lasting and column.says("reduc|modif|interrupt"):
        clear = context.unassessed
    elif lasting and column.says("discont|withdr|off"):
        clear = [row for row in clear if row not in context.stayed]
    per_patient = "dlt" in context.listing
    if column.says(words.EXCLUDING):
        rows = column.rows_where(lambda text: answer_in(text) is Outcome.YES, clear)
        answers = context.reading_as(
            column, pending="Yes means still in the window", not_evaluable="Yes means not evaluable"
        )
        if column.says("back ?fil"):
            answers = context.reading_as(column, backfill="Yes means backfill")
        return context.ask(column, rows, COUNTED_CLEAR, *answers * per_patient)
    if _is_of_dlts(column):
        stated = context.counted.with_dlt
        rows = column.rows_where(lambda text: answer_in(text) is Outcome.YES, context.without_dlt)
        rows += column.rows_where(lambda text: answer_in(text) is Outcome.NO, stated)
        settled = (Outcome.YES, Outcome.NO, Outcome.BLANK)
        rows += column.rows_where(lambda text: answer_in(text) not in settled, clear)
        read = context.listing.header("dlt" if per_patient else "dlts")
        answers = context.reading_as(column, dlt="It is the outcome") * per_patient
        return context.ask(column, sorted(rows), f"disagrees with {show(read)}.", *answers)
    if column.says(words.REQUIRED) or column.says(words.DLT) or column.is_status:
        fine = {Outcome.YES} if Outcome.YES in map(answer_in, column.values) else {Outcome.BLANK}
        rows = column.rows_where(lambda text: answer_in(text) not in fine, clear)
        return context.ask(column, rows, COUNTED_CLEAR, *as_requirement(column, context))
    return False


def as_requirement(column: Column, context: Context) -> list[Answer]:
    if "dlts" in context.listing:
        return []
    return context.reading_as(
        column,
        complete="No means still in the window",
        evaluable="No means not evaluable",
        dosed="No means never dosed",
    )


def count(column: Column, context: Context) -> bool:
    """Beside counts by cohort: a further count that does not add up with them."""
    records, listing = context.counted.records, context.listing
    if "dlts" not in listing or column.says(words.RUNNING) or column.says(words.GRADE):
        return False
    numbers = {
        row: column.numbers[t][0] for row in records if (t := column.cells[row]) in column.numbers
    }
    if column.says(r"percent|rate|prop|prob|days?\b|week|plan|target") or not numbers:
        return False
    if column.says(r"(no|without|free of|non) dlt|dlt free"):
        rows = [
            row for row, n in numbers.items() if n != records[row].evaluated - records[row].dlts
        ]
        answers = []
    elif column.says(words.EXCLUDING):
        waiting = column.says(_STILL_FOLLOWED)
        rows = [
            row
            for row, n in numbers.items()
            if n > records[row].pending and (waiting or row not in context.counted.vouched_for)
        ]
        answers = context.reading_as(
            column, pending="These are still in the window", not_evaluable="These are not evaluable"
        )
    elif _is_of_dlts(column) or (
        all(0 < n <= records[row].dlts or n == records[row].dlts for row, n in numbers.items())
        and column.says(r"patient|subject|pts?\b|affected")
    ):
        rows = [row for row, n in numbers.items() if n != records[row].dlts]
        answers = context.reading_as(column, dlts="It counts the patients with a DLT")
    elif column.says(words.REQUIRED) or column.says(r"^n$|patients|subjects"):
        rows = [row for row, n in numbers.items() if n < records[row].evaluated - records[row].dlts]
        if column.says("eval"):
            rows = [row for row, n in numbers.items() if n != records[row].evaluated]
        answers = context.reading_as(column, patients="It counts patients with a known outcome")
    else:
        return False
    return context.ask(column, rows, "does not add up with the counts that were read.", *answers)


def description(column: Column, context: Context) -> bool:
    """The term, grade or date of a DLT, or a reason to leave a patient out, where there is none."""
    if is_flag(column, context) and column.role is None:
        return False
    if column.role == "reason" or (column.says(words.EXCLUDING) and not column.numbers):
        among = context.clear if column.says("eval|exclu|replac") else context.unvouched
        if column.says("discont|withdr|off"):
            among = [row for row in among if row not in context.stayed]
        return context.ask(column, column.rows_where(is_filled, among), COUNTED_CLEAR)
    if column.says(words.DLT) and _is_of_dlts(column) and not column.is_status:
        if column.says(rf"{words.RUNNING.pattern}|free|without|no dlt|non dlt|follow|target|end"):
            return False
        rows = column.rows_where(is_filled, sorted({*context.without_dlt} & {*context.clear}))
        return context.ask(column, rows, "describes a DLT, but none is counted in this row.")
    return False


def grades(column: Column, context: Context) -> bool:
    """A life-threatening related event without a DLT, or a moderate event that is unrelated."""
    records = context.counted.records
    if context.listing.wanted.grades and column.says("relat|causal|attribut|aerel"):
        moderate = [row for row, r in records.items() if r.moderates or r.moderate_so_far]
        rows = column.rows_where(lambda t: UNRELATED.fullmatch(cells.word_of(t)), moderate)
        return context.ask(column, rows, "is beside a grade that counts as related to treatment.")
    if (
        column.says(words.GRADE)
        and column.says(r"(?<!un)related|trae")
        and "dlt" in context.listing
    ):
        rows = column.rows_where(re.compile(r"\D*[45]\D*").fullmatch, context.unassessed)
        return context.ask(column, rows, f"{COUNTED_CLEAR} Was the event a DLT?")
    return False


def gaps(column: Column, context: Context) -> bool:
    """An assessment that every earlier patient has had, and some of the latest have not."""
    of_assessment = column.says(words.GRADE) or column.says(words.REQUIRED) or column.is_status
    of_assessment |= column.says("assess|review|days|day 2|dlt|outcome")
    of_assessment &= not column.says("discont|withdr")  # A blank is then a patient who goes on.
    earlier = [row for row in context.clear if row not in context.latest]
    if not of_assessment or len(earlier) < 3 or not all(column.cells[row] for row in earlier):
        return False
    rows = [row for row in context.unvouched if row in context.latest and not column.cells[row]]
    return context.ask(
        column, rows, "is where every earlier patient has a value. Is the window over?"
    )
