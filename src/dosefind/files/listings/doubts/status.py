"""Could the words in a column, such as `Withdrawn`, change how a patient counts?"""

import re
from collections.abc import Container

from dosefind.files.listings import vocabulary as words
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.doubts.outcome import COUNTED_CLEAR, answer_in
from dosefind.files.listings.patients import meant_by
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.standing import Standing, standing_of, stated_standing

MAX_WORDS = 20
"""Of one column, that are asked about at once."""

_NUMBERS = re.compile(r"\d+")
_FAULTS: dict[Standing | None, str] = {
    Standing.DLT: "suggests a DLT that was not counted.",
    Standing.SPURIOUS: "suggests that this row is not a patient of its own. If so, remove it.",
}


def standing(column: Column, context: Context) -> bool:
    """Words such as `Screen failure` or `Withdrawn`, under any header."""
    listing, records = context.listing, context.counted.records
    if not (standings := _standings(column)):
        return False
    per_patient = "dlt" in listing
    clear = set(context.clear if per_patient else context.unvouched)
    unvouched = set(context.unvouched)
    ongoing = column.rows_where(lambda t: standings.get(t) is Standing.ONGOING, context.unvouched)
    # An unknown status matters if it sets some patients apart from the others.
    varies = column.is_status and len({column.cells[row] for row in unvouched}) > 1
    concerns: dict[Standing | None, Container[int]] = {
        Standing.SPURIOUS: records,
        Standing.DLT: set(context.without_dlt),
        Standing.NOT_DOSED: records if per_patient else clear,
        Standing.NOT_EVALUABLE: clear,
        Standing.PENDING: clear,
        Standing.LEFT: unvouched.difference(context.stayed),
        Standing.ONGOING: unvouched if _may_be_in_window(column, ongoing, context) else (),
        None: unvouched.difference(context.stayed) if varies else (),
    }
    asked = 0
    for text, meant in standings.items():
        rows = [row for row in column.values[text] if row in concerns.get(meant, ())]
        explained = rows and column.role == "status" and meant_by(listing, text)
        if rows and not explained and (meant or answer_in(text) is None):
            fault = _FAULTS.get(meant, "")
            answers = [] if fault or not per_patient else _meanings(column, text, context)
            context.ask(column, rows, fault or f"{COUNTED_CLEAR} What does it mean?", *answers)
            if (asked := asked + 1) == MAX_WORDS:
                break
    return asked > 0


def are_understood(column: Column) -> bool:
    """Has `standing` weighed every word in the column?"""
    return column.is_status or (
        len(column.values) <= MAX_WORDS and all(map(standing_of, column.values))
    )


def _standings(column: Column) -> dict[str, Standing | None]:
    """What each word in a column says. Outside a column of status, only what it says outright."""
    texts = column.remarkable if column.is_comment else list(column.values)
    texts = [text for text in texts if not text.replace(".", "").isdigit()]
    # Texts that differ only in their numbers say the same, and a long listing has many.
    outlines = [_NUMBERS.sub("1", text) for text in texts]
    standings = {outline: standing_of(outline) for outline in set(outlines)}
    known = sum(standings[outline] is not None for outline in outlines)
    headed = column.says(words.DLT) or column.says(words.OUTCOME) or column.says("eval|population")
    if not (headed or column.is_status):  # A test or a sample can fail too.
        standings = {t: None if t.lower() == "failed" else meant for t, meant in standings.items()}
    if column.is_comment or not (column.is_status or headed or 2 * known >= len(texts)):
        for text, meant in standings.items():
            plain = meant in (Standing.NOT_DOSED, Standing.NOT_EVALUABLE)
            plain |= text.lower() in ("pending", "ongoing")
            if meant and not (column.is_comment and plain):
                standings[text] = stated_standing(text)
    return {text: standings[outline] for text, outline in zip(texts, outlines, strict=True)}


def outright(column: Column, context: Context) -> bool:
    """Even in a column of background, `Sepsis (DLT)` or `Screen failure` contradicts a "no"."""
    if column.says("prior|previous|histor"):
        return False
    rows = column.rows_where(
        lambda text: "dlt" in text.lower() and stated_standing(text) is Standing.DLT,
        context.without_dlt,
    )
    gone = re.compile(
        "screen.*fail" + ("|.*(withdr|revok|retract|rescind)" if column.says("consent") else ""),
        re.I,
    )
    return context.ask(column, rows, _FAULTS[Standing.DLT]) or context.ask(
        column, column.rows_where(gone.match, context.unvouched), COUNTED_CLEAR
    )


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
