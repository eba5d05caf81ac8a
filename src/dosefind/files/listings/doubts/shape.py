"""The last word on a column that nothing else explains: it is a question, unless it is harmless.

No word is looked up here, so this holds in any language. A column is harmless if it is the same
for everyone who counts as free of DLT, if it only renames what was read, or if it varies from
patient to patient as a trait or a measurement does. What could change a count looks otherwise:
it singles out a few patients from the usual, or it sorts whole cohorts into groups.
"""

import re
from collections import Counter
from collections.abc import Hashable, Mapping
from statistics import median

from dosefind.files.listings import cells
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.doubts.outcome import answer_in, as_requirement, is_filled
from dosefind.files.listings.followup import SHORTEST_WINDOW
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.vocabulary import CALLS_ATTENTION

USUAL = 2 / 3
"""A value is the usual one if more than this share of the patients have it."""
WELL_SHORT = 0.75
"""A number is well short of another below this share of it, as most protocols judge exposure."""
LONGEST_WINDOW = 42
USUAL_COHORT = 3
MAX_COMPARED = 1000
"""Of cohorts, or of the smallest numbers. No trial comes near it."""
MAX_GROUPS = 3
"""Numbers with more values than this are measurements, and not codes."""

_UNEXPLAINED = "and nothing shows that this column is harmless. What does it mean?"
_NUMBERING = re.compile(r"\d+|\b([a-z]|[ivx]+)\b")


def unexplained(column: Column, context: Context) -> bool:
    if rows := _whole_cohorts(column, context):
        if _renames(column, context):
            return False
        groups = [[text] for text in sorted(set(column.cells))]
        keeping = context.listing.keeping(column.index, groups) if column.header else []
        flags = _answers(column, context)
        return context.ask(column, rows, f"sets a cohort apart, {_UNEXPLAINED}", *flags or keeping)
    if "dlts" in context.listing:
        return False
    rows = _exceptions(column, context) or _well_short(column, context)
    if rows and _renames(column, context):
        return False
    fault = f"singles out a patient who counts as free of DLT, {_UNEXPLAINED}"
    return bool(rows) and context.ask(column, rows, fault, *_answers(column, context))


def _answers(column: Column, context: Context) -> list[Answer]:
    if "dlts" in context.listing:
        counts = {"pending": "These are still in the window", "not_evaluable": "These do not count"}
        return context.reading_as(column, **counts) if column.numbers else []
    said = Counter(answer_in(column.cells[row]) for row in context.clear)
    if None in said or not said:
        return context.reading_as(column, followup="It is the days followed") * bool(column.numbers)
    if 2 * said[cells.Outcome.YES] > said.total():
        return as_requirement(column, context)
    return context.reading_as(
        column, pending="Yes means still in the window", not_evaluable="Yes means not evaluable"
    )


def _renames(column: Column, context: Context) -> bool:
    """Is it a numbering of the doses or cohorts, or one of a cohort's counts again?"""
    records = context.counted.records
    if "dlts" in context.listing and column.numbers:
        stated = [column.numbers.get(column.cells[row], (0, ""))[0] for row in records]
        counts = [(r.dlts, r.evaluated, r.treated, r.evaluated - r.dlts) for r in records.values()]
        if stated in map(list, zip(*counts, strict=True)):
            return True
    if not context.renames(column) or len(column.values) < 2:
        return False
    return len({_NUMBERING.sub("", cells.fold(text)) for text in column.values}) == 1 and (
        len(column.values) > 2 or any(re.search("[2-9]", text) for text in column.values)
    )


def _whole_cohorts(column: Column, context: Context) -> list[int]:
    """The rows that differ from the first cohort's, if the column is the same within cohorts."""
    cohorts, records = context.cohorts, context.counted.records
    said = [{cells.fold(column.cells[row]) for row in rows} for rows in cohorts[:MAX_COMPARED]]
    if column.is_dates or any(len(each) > 1 for each in said):
        return []
    rows = [
        row for rows, each in zip(cohorts, said, strict=False) if each != said[0] for row in rows
    ]
    if "dlts" not in context.listing:
        # Cohorts of one show nothing, and nor does a mark on those who are pending or had a DLT.
        usual = column.cells[cohorts[0][0]] if cohorts else ""
        counted = [row for row in rows if records[row].evaluated]
        marks = {*rows}.isdisjoint(context.clear) and not (
            counted and column.numbers and is_filled(usual)
        )
        return rows if 2 * len(cohorts) <= len(records) and not marks else []
    if column.numbers:  # Only a whole number that a cohort can hold may count its patients.
        numbers = [(column.numbers.get(column.cells[r], (0, ""))[0], records[r]) for r in records]
        return rows if all(n % 1 == 0 and n <= r.treated for n, r in numbers) else []
    filled = column.rows_where(is_filled, records)
    return [] if all(records[row].dlts for row in filled) else rows  # It may describe the DLTs.


def _exceptions(column: Column, context: Context) -> list[int]:
    """The patients who depart from the usual: in their value, or in the form of it."""
    if CALLS_ATTENTION.fullmatch(column.words) and len(column.distinct) > 1:
        return column.rows_where(is_filled, context.clear)
    texts = {row: column.cells[row] for row in context.clear}
    blank = {text for text in set(texts.values()) if cells.is_missing(text)}
    if column.is_dates or (column.numbers and len(column.values) > MAX_GROUPS):
        # A measurement may be missing here and there, but not just where the window may be open.
        missing = [row for row, text in texts.items() if text in blank]
        if len(missing) > USUAL * len(texts):
            return [row for row, text in texts.items() if text not in blank]
        return missing if {*missing} <= {*context.latest} and len(missing) < len(texts) else []
    values = {text: "" if text in blank else cells.fold(text) for text in set(texts.values())}
    forms = {text: re.sub(r"\d+", "1", value) for text, value in values.items()}
    for kinds in (values, forms):
        rows = _unusual({row: kinds[text] for row, text in texts.items()}, context)
        if rows and not _is_trait(column, rows, context):
            return rows
    return []


def _unusual(values: Mapping[int, Hashable], context: Context) -> list[int]:
    """The rows without the usual value, if there is one."""
    earlier = [value for row, value in values.items() if row not in context.latest]
    for among in (earlier if len(earlier) > 1 else [], list(values.values())):
        for usual, times in Counter(among).most_common(1):
            if times > USUAL * len(among) or (len(earlier) < 3 and len(set(among)) == 2 <= times):
                return [row for row, value in values.items() if value != usual]
    return []


def _is_trait(column: Column, rows: list[int], context: Context) -> bool:
    """The trial went on past its earlier cohorts, so they had enough patients who count.

    If several would be too small without these rows, the rows count too, whatever marks them.
    """
    odd, records = set(rows), context.counted.records
    marks = {column.cells[row] for row in rows}
    stated = context.counted.with_dlt
    if len(stated) > 1 and all(column.cells[row] in marks for row in stated):
        return False  # It may be a second opinion on the DLTs.
    touched = [cohort for cohort in context.cohorts if not odd.isdisjoint(cohort)]
    too_small = sum(
        sum(records[row].evaluated for row in cohort if row not in odd) < USUAL_COHORT
        for cohort in touched
        if cohort[0] not in context.latest and len(cohort) >= USUAL_COHORT
    )
    return too_small > 1 or (too_small == 1 and len(touched) > 2)


def _well_short(column: Column, context: Context) -> list[int]:
    """The few patients whose numbers fall well short of the rest, as days or doses taken may."""
    numbers = {
        row: column.numbers[text][0]
        for row in context.unassessed
        if (text := column.cells[row]) in column.numbers
    }
    ordered, window = sorted(numbers.values()), context.calendar.window
    for few in range(min(len(ordered) // 2, MAX_COMPARED), 0, -1):
        short = ordered[few - 1]
        if short >= WELL_SHORT * ordered[few] or len(rest := ordered[few:]) < 3:
            continue
        rows = [row for row, number in numbers.items() if number <= short]
        alike = rest[0] >= WELL_SHORT * rest[-1] and median(rest) >= 0.9 * rest[-1]
        whole = all(number % 1 == 0 for number in ordered) and not column.says("percent")
        like_days = whole and short < (window or SHORTEST_WINDOW) <= rest[0] <= LONGEST_WINDOW
        newest = whole and {*rows} <= {*context.latest} and 2 * short <= rest[0] <= LONGEST_WINDOW
        if alike or like_days or newest:
            return rows
    return []
