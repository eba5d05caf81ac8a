"""Could a column change who has had a DLT, who is evaluable, or who is still pending?"""

import re
from difflib import get_close_matches

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.cells import Outcome
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.patients import meant_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.vocabulary import Standing

_AFTER_THE_WINDOW_TOO = (
    r"withdr|discont|off|ongoing|reduc|modif|interrupt|early|lost|stud|treatment"
)
_STILL_FOLLOWED = r"pend|ongoing|await|open|still|follow|window|progress|observ|outstand|remain"
_MARKS = {"x": Outcome.YES, "✓": Outcome.YES, "✔": Outcome.YES, "checked": Outcome.YES}
_MARKS |= {"unchecked": Outcome.NO, "✗": Outcome.NO}
_COUNTED_CLEAR = "is beside a patient who counts as free of DLT."


def _answer(text: str) -> Outcome | None:
    word = cells.word_of(text)
    return Outcome.BLANK if cells.is_missing(text) else cells.ANSWERS.get(word) or _MARKS.get(word)


def _is_flag(column: Column, context: Context) -> bool:
    """Are most of its values yes or no? In a table of counts, 0 and 1 are counts."""
    answers = sum(_answer(text) in (Outcome.YES, Outcome.NO) for text in column.values)
    counts = "dlts" in context.listing or not column.numbers.keys() <= {"0", "1", "0.0", "1.0"}
    return 2 * answers >= len(column.values) > 0 and not (counts and column.numbers)


def _is_of_dlts(column: Column) -> bool:
    """Does the header speak of the DLT itself, and not of the window or of evaluability?"""
    of_outcome = column.says(words.OUTCOME) and not column.says(words.GRADE)
    stem = re.sub(r"\b(in|during|within) .*", "", column.words)
    return (column.says(words.DLT) or of_outcome) and not words.OF_THE_WINDOW.search(stem)


def flag(column: Column, context: Context) -> bool:
    """Yes and no under a header that says what they would mean."""
    if not _is_flag(column, context):
        return False
    misspelt = get_close_matches(column.words, ["evaluable", "backfill", "pending"], 1, 0.85)
    lasting = column.says(_AFTER_THE_WINDOW_TOO) and not column.says("dlt|eval|receiv|dosed")
    clear = context.unvouched if lasting else context.clear
    per_patient = "dlt" in context.listing
    if column.says(words.EXCLUDING) or misspelt in (["backfill"], ["pending"]):
        rows = column.rows_where(lambda text: _answer(text) is Outcome.YES, clear)
        answers = context.reading_as(
            column, pending="Yes means still in the window", not_evaluable="Yes means not evaluable"
        )
        if column.says("back ?fil") or misspelt == ["backfill"]:
            answers = context.reading_as(column, backfill="Yes means backfill")
        return context.ask(column, rows, _COUNTED_CLEAR, *answers * per_patient)
    if _is_of_dlts(column):
        stated = context.counted.with_dlt
        rows = column.rows_where(lambda text: _answer(text) is Outcome.YES, context.without_dlt)
        rows += column.rows_where(lambda text: _answer(text) is Outcome.NO, stated)
        settled = (Outcome.YES, Outcome.NO, Outcome.BLANK)
        rows += column.rows_where(lambda text: _answer(text) not in settled, clear)
        read = context.listing.header("dlt" if per_patient else "dlts")
        answers = context.reading_as(column, dlt="It is the outcome") * per_patient
        return context.ask(column, sorted(rows), f"disagrees with {show(read)}.", *answers)
    if column.says(words.REQUIRED) or column.says(words.DLT) or column.is_status or misspelt:
        fine = {Outcome.YES} if Outcome.YES in map(_answer, column.values) else {Outcome.BLANK}
        rows = column.rows_where(lambda text: _answer(text) not in fine, clear)
        return context.ask(column, rows, _COUNTED_CLEAR, *_as_requirement(column, context))
    return False


def _as_requirement(column: Column, context: Context) -> list[Answer]:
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
    elif _is_of_dlts(column):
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


def status(column: Column, context: Context) -> bool:
    """Words such as `Screen failure` or `Withdrawn`, under any header."""
    listing = context.listing
    texts = [text for text in column.values if not text.replace(".", "").isdigit()]
    standings = {text: words.standing_of(text) for text in texts}
    known = sum(standing is not None for standing in standings.values())
    headed = column.is_status or (
        not column.is_comment
        and (column.says(words.DLT) or column.says(words.OUTCOME) or column.says("eval|population"))
    )
    if column.is_comment or not (headed or 2 * known >= len(texts)):
        outright = (Standing.NOT_DOSED, Standing.NOT_EVALUABLE)
        standings = {
            text: standing if standing in outright or text.lower() == "pending" else None
            for text, standing in standings.items()
        }
        standings = {
            t: words.stated_standing(t) or (s if column.is_comment else None)
            for t, s in standings.items()
        }
    records, per_patient = context.counted.records, "dlt" in listing
    clear = context.clear if per_patient else context.unvouched
    ongoing = column.rows_where(lambda t: standings.get(t) is Standing.ONGOING, context.unvouched)
    concerns = {
        Standing.DLT: context.without_dlt,
        Standing.NOT_DOSED: sorted(records) if per_patient else clear,
        Standing.NOT_EVALUABLE: clear,
        Standing.PENDING: clear,
        Standing.LEFT: context.unvouched,
        Standing.ONGOING: ongoing if _may_be_in_window(column, ongoing, context) else (),
    }
    # An unknown word matters if it sets some patients apart from the others.
    varies = column.is_status and len({column.cells[row] for row in context.unvouched}) > 1
    asked = False
    for text, standing in standings.items():
        if per_patient and column.role == "status" and meant_by(listing, text):
            continue
        if standing is None and varies and _answer(text) is None:
            among = context.unvouched
        else:
            among = concerns.get(standing, ()) if standing else ()
        if among and (rows := sorted(set(column.values[text]).intersection(among))):
            fault = "suggests a DLT that was not counted." if standing is Standing.DLT else ""
            answers = [] if fault or not per_patient else _meanings(column, text, context)
            asked = context.ask(
                column, rows, fault or f"{_COUNTED_CLEAR} What does it mean?", *answers
            )
    return asked


def _may_be_in_window(column: Column, ongoing: list[int], context: Context) -> bool:
    """`Ongoing` is about treatment, not the window, if it is said of the first cohort too."""
    records = context.counted.records
    if column.says("dlt|window|period|eval|observ|cycle") or "dlts" in context.listing:
        return True
    if context.calendar.window and all(records[row].followup is not None for row in ongoing):
        return False
    if set(ongoing) <= set(context.latest):
        return True
    return all(records[row].cohort for row in ongoing)


def _meanings(column: Column, text: str, context: Context) -> list[Answer]:
    """Answers that read the column as the status, and say what this word in it means."""
    listing = context.listing
    if column.role != "status" and ("status" in listing or column.is_comment):
        return []
    naming = [] if column.role == "status" else context.reading_as(column, status="")
    if column.role != "status" and not naming:
        return []
    answers = (
        listing.meaning(text, m)
        for m in ("evaluable", "pending", "not evaluable", "not dosed", "off study")
    )
    named = dict(naming[0].settings) if naming else {}
    return [Answer(meaning=a.meaning, settings={**named, **a.settings}) for a in answers]


def description(column: Column, context: Context) -> bool:
    """The term, grade or date of a DLT, or a reason to leave a patient out, where there is none."""

    def filled(text: str) -> bool:
        nothing = re.match(r"(no|none|not applicable|nil|0)\b(?![.,]\d*[1-9])", cells.fold(text))
        return not nothing and _answer(text) not in (Outcome.BLANK, Outcome.NO)

    if _is_flag(column, context) and column.role is None:
        return False
    if column.role == "reason" or (column.says(words.EXCLUDING) and not column.numbers):
        among = context.clear if column.says("eval|exclu|replac") else context.unvouched
        return context.ask(column, column.rows_where(filled, among), _COUNTED_CLEAR)
    if column.says(words.DLT) and _is_of_dlts(column) and not column.is_status:
        if column.says(rf"{words.RUNNING.pattern}|free|without|no dlt|non dlt|follow|target|end"):
            return False
        rows = column.rows_where(filled, sorted({*context.without_dlt} & {*context.clear}))
        return context.ask(column, rows, "describes a DLT, but none is counted in this row.")
    return False


def pattern(column: Column, context: Context) -> bool:
    """Under a header that says nothing, the pattern of a second outcome or of open follow-up."""
    records, latest = context.counted.records, context.latest
    if column.is_topical and not (column.says(words.DOSE) or column.says(words.TIME)):
        return False
    earlier = [row for row in context.clear if row not in latest]
    recent = [row for row in context.unvouched if row in latest]
    fault = "sets apart patients of the last cohort, who count as free of DLT."
    if "dlts" in context.listing:
        numbers = {row: column.numbers.get(column.cells[row], (0, ""))[0] for row in records}
        if column.numbers and earlier and not column.says(words.DOSE):
            if all(numbers[row] == 0 for row in earlier):
                rows = [row for row in recent if 0 < numbers[row] <= records[row].evaluated]
                return context.ask(column, rows, fault) if numbers != _dlts(context) else False
            if all(numbers[row] == records[row].evaluated for row in earlier):
                rows = [r for r in recent if numbers[r] < records[r].evaluated - records[r].dlts]
                return context.ask(column, rows, fault)
        return False
    if not _is_flag(column, context) or column.says(words.GRADE):
        return False
    usual = {_answer(column.cells[row]) for row in earlier}
    if len(earlier) >= 3 and len(usual) == 1:
        rows = column.rows_where(lambda text: _answer(text) not in usual, recent)
        answers = _as_requirement(column, context) if usual == {Outcome.YES} else []
        if context.ask(column, rows, fault, *answers):
            return True
    marked = set(column.rows_where(lambda text: _answer(text) is Outcome.YES, records))
    stated = set(context.counted.with_dlt)
    if len(stated) > 1 and stated < marked and len(marked) <= 2 * len(stated) < len(records):
        fault = "is in a column that marks every DLT, and this patient too."
        answers = context.reading_as(column, dlt="It is the outcome")
        return context.ask(column, sorted(marked - stated), fault, *answers)
    return False


def _dlts(context: Context) -> dict[int, int]:
    return {row: record.dlts for row, record in context.counted.records.items()}
