"""Free text. A clause on a matter that counts is a question, unless it plainly changes nothing."""

import re

from dosefind.core.ladder import amounts_of
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.doubts.outcome import COUNTED_CLEAR
from dosefind.files.listings.doubts.shape import WELL_SHORT
from dosefind.files.listings.followup import SHORTEST_WINDOW
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.standing import clauses_of, is_aside, tells_of_leaving, unsettles
from dosefind.files.listings.vocabulary import Stems, words_of

_TIME = re.compile(
    r"\b(?:c(?:ycle)? ?(?P<cycle>\d+)|(?P<cycles>\d+) cycles|(?:day|d) ?(?P<day>\d+)"
    r"|(?P<days>\d+) (?:days|doses)|(?:week|wk) ?(?P<week>\d+)|(?P<weeks>\d+) weeks"
    r"|month (?P<month>\d+)|(?P<months>\d+) months)"
)
_DAYS_IN = {"cycle": SHORTEST_WINDOW, "day": 1, "week": 7, "month": 30}
_SO_FAR = re.compile(
    r"\b(?:day (\d{1,3}) of (\d{1,3})|(?<!missed )(?<!\d)(\d{1,3}) (?:of )?(\d{1,3}) (?:\w+ )?"
    r"(?:days|doses|tablets|capsules|infusions))\b"
)
_LITTLE = Stems(r"missed (most|half|over|more than|([3-9]\d percent|\d\d+)( of)?( \w+){0,2} dos)")
_ONLY = Stems(r"only \d+ days|(currently|now|only) (at |on )?day \d")
_GIVEN = re.compile(
    r"\b(?:given|received|took|got|dispensed|dosed|administered|actually|instead)"
    r"(?: (?:at|with|only|of))? (\d[\d.,]* ?[^\W\d][\w/]*)(?! of (?!study))",
    re.I,
)
_TIED = re.compile(r"former|previous|transfer|moved|renumber|old id|\bwas\b|same|aka")


def of_the_window(column: Column, context: Context) -> bool:
    """A comment on DLTs, evaluability or the window, or on a patient who left within it."""
    if not column.remarkable:
        return False
    window = context.calendar.window or SHORTEST_WINDOW
    clear, unvouched = set(context.clear), set(context.unvouched)
    latest = unvouched.intersection(context.latest)
    rows = set()
    for text in column.remarkable:
        for clause in clauses_of(text):
            if unsettles(clause):
                among = clear
            elif _is_partial(clause) and not is_aside(clause):
                among = unvouched
            elif tells_of_leaving(clause) and (day := _day_of(words_of(text))) is not None:
                among = unvouched if day < window else set()
            elif tells_of_leaving(clause) and not is_aside(clause):
                among = latest
            else:
                continue
            rows |= among.intersection(column.values[text])
    return context.ask(column, sorted(rows), f"{COUNTED_CLEAR} Does it change that?")


def _day_of(words: str) -> int | None:
    """The first time that a text names, as days since the first dose."""
    words = re.sub(r"(first|second) (week|days?|cycle(?<!second cycle))", "week 1", words)
    if not (found := _TIME.search(words)) or not (unit := found.lastgroup):
        return None
    number = int(found[unit])
    return 0 if unit.startswith("cycle") and number < 2 else number * _DAYS_IN[unit.rstrip("s")]


def _is_partial(clause: str) -> bool:
    """`day 9 of 28`, `took 10 of 28 doses` or `missed most doses`."""
    if re.search(r"\bc(ycle)? ?[2-9]", clause):
        return False
    if found := _SO_FAR.search(clause):
        part, whole = map(int, filter(None, found.groups()))
        return part < (whole if found[1] else WELL_SHORT * whole)
    return bool(_LITTLE.search(clause) or _ONLY.search(clause))


def of_another_dose(column: Column, context: Context) -> bool:
    """A comment such as `received 5 mg`, of a patient who counts at another dose."""
    listing, records = context.listing, context.counted.records
    window = context.calendar.window or SHORTEST_WINDOW
    rows = []
    for text in column.remarkable:
        given = _GIVEN.search(text)
        found = given and amount_or_none(given[1], listing.wanted.drugs[0], listing.marks)
        if found and (_day_of(words_of(text)) or 0) < window:
            others = (row for row in column.values[text] if row in records)
            rows += [row for row in others if found[0] not in amounts_of(records[row].dose)]
    return context.ask(column, sorted(rows), "names another dose than its row. Which was given?")


def of_another_row(column: Column, context: Context) -> bool:
    """A comment such as `formerly 01-109`, which ties a row to another patient's id."""
    ids = context.listing.cells("patient")
    texts = [t for t in column.remarkable if _TIED.search(t.lower()) and "replac" not in t.lower()]
    known = {name for name in ids if len(name) > 2} if texts else set()
    rows = [
        row
        for text in texts
        for row in column.values[text]
        if (known & set(re.findall(r"\w[\w-]*", text))) - {ids[row]}
    ]
    return context.ask(column, sorted(rows), "may be a patient who has another row. Keep one.")
