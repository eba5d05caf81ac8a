"""Free text. A clause on a matter that counts is a question, unless it plainly changes nothing."""

import re
from collections.abc import Iterable
from dataclasses import replace

from dosefind.core.ladder import amounts_of
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.files.listings.cells import fold
from dosefind.files.listings.concerns import Concern, concerns_of, day_of, is_of_the_gravest
from dosefind.files.listings.doubts.column import Column, Context
from dosefind.files.listings.doubts.outcome import COUNTED_CLEAR
from dosefind.files.listings.doubts.shape import WELL_SHORT
from dosefind.files.listings.followup import SHORTEST_WINDOW, USUAL_WINDOW
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.questions import Answer
from dosefind.files.listings.routine import is_routine, may_bear_on_the_count
from dosefind.files.listings.standing import (
    Standing,
    clauses_of,
    is_aside,
    standing_of,
    tells_of_leaving,
    unsettles,
)
from dosefind.files.listings.vocabulary import OF_AN_EVENT, Stems, words_of

MAX_COMMENTS = 50
"""That are asked about at once."""
HARMLESS = "evaluable"
"""In `columns.meanings`, this says of a comment that the row counts as it stands."""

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
_RETRACTED = Stems(
    r"(not|no longer|never) (\w+ ){0,3}(dlt|dose limiting)|non dlt|\Ano dlts?\Z|downgrad|reclassif"
    r"|retract|overrul|overturn|(not|n t) (meet|count|qualif)|(after|following) (\w+ ){0,2}escalat"
    r"|escalated to|(ticked|entered|recorded|marked|flagged) (\w+ ){0,3}(error|mistake)"
    r"|unrelated|not (\w+ )?related|attribut\w+ to (?!(the )?(study|drug|treat|imp))"
    r"|(due to|caused by) (the )?(underlying|disease|progress|cancer|tumou?r)"
    r"|(happened|occurred|onset|began|dlt) (was )?(in|during|at) (c|cycle) ?[2-9]"
)
_AT_A_DOSE = re.compile(
    r"(?<!resumed )(?<!restarted )(?<!continued )(?<!continues )(?<!now )(?<!rechallenged )"
    r"\b(?:on|at|taking) (\d[\d.,]* ?[^\W\d][\w/]*)",
    re.I,
)
_UNCONFIRMED = Stems(r"unconfirmed|u[cp]r$|not (\w+ )?confirm|downgrad|(review|reread).* (sd|pd)$")
_ONE_MORE = Stems(r"(second|2nd|third|further|another|more|additional) (\w+ )?(event|dlt|tox|case)")
_IN_BRACKETS = re.compile(r"\S ?[(\[]([^()\[\]]{2,60})[)\]]$")
_MAY_REMARK = re.compile(r"[(\[]| \w*\d")
_ONE_LEFT_OUT = re.compile(
    r"(one|1) (patient |pt |subject )?(was )?(not evaluable|ne|replaced)( (and )?(was )?replaced)?"
)
_TIED = re.compile(r"former|previous|transfer|moved|renumber|old id|\bwas\b|same|aka")


def of_the_window(column: Column, context: Context) -> bool:
    """A comment on DLTs, evaluability or the window, or on a patient who left within it."""
    if not column.remarkable:
        return False
    window = context.calendar.window or SHORTEST_WINDOW
    clear, unvouched = set(context.clear), set(context.unvouched)
    unassessed = set(context.unassessed)
    latest = unvouched.intersection(context.latest).difference(context.stayed)
    rows = set()
    for text in column.remarkable:
        for clause in clauses_of(text):
            if unsettles(clause):
                among = clear
            elif _is_partial(clause) and not is_aside(clause):
                among = unassessed
            elif tells_of_leaving(clause) and (day := day_of(words_of(text))) is not None:
                among = unassessed if day < window else set()
            elif tells_of_leaving(clause) and not is_aside(clause):
                among = latest
            else:
                continue
            rows |= among.intersection(column.values[text])
    return _ask(column, context, rows, f"{COUNTED_CLEAR} Does it change that?")


def of_concern(column: Column, context: Context) -> bool:
    """A comment on a grave event, on treatment that fell short, or on a patient no longer seen."""
    window = context.calendar.window or USUAL_WINDOW
    concerned = {
        Concern.TOXICITY: set(context.clear).difference(context.counted.with_dlt),
        Concern.TREATMENT: set(context.unassessed),
        Concern.ABSENCE: set(context.unvouched).difference(context.stayed),
    }
    rows = {
        row
        for text in column.remarkable
        for concern in concerns_of(text, window)
        for row in column.values[text]
        if row in concerned[concern]
    }
    return _ask(column, context, rows, f"{COUNTED_CLEAR} Does it change that?")


def not_understood(column: Column, context: Context) -> bool:
    """A comment that is not known to be harmless, beside a patient who counts as free of DLT.

    A patient who is marked evaluable had the drug and the window, so only an event could matter.
    Under another header than that of comments, only what reads as a sentence is looked at.
    """
    window = context.calendar.window or USUAL_WINDOW
    clear, unassessed = set(context.clear), set(context.unassessed)
    rows: list[int] = []
    for text, group in column.values.items():
        if not column.is_comment and (text.count(" ") < 3 or len(column.distinct) == 1):
            continue
        if clear.isdisjoint(group) or is_routine(text, window) or not may_bear_on_the_count(text):
            continue
        if OF_AN_EVENT.search(words_of(text)):  # Beside a cohort's DLT, it describes that.
            rows += clear.intersection(group).difference(context.counted.with_dlt)
        else:
            rows += unassessed.intersection(group)
        if len(rows) >= MAX_COMMENTS:
            break
    fault = f"{COUNTED_CLEAR} It is not known to be harmless. Does it change that?"
    return _ask(column, context, rows, fault)


def of_an_uncounted_dlt(column: Column, context: Context) -> bool:
    """Grave toxicity in a patient who is left out, or one more event than a cohort's count."""
    window, records = context.calendar.window or USUAL_WINDOW, context.counted.records
    if "dlts" in context.listing:
        rows = column.rows_where(lambda text: _ONE_MORE.search(words_of(text)), context.clear)
    else:
        left_out = (
            r for r in context.without_dlt if records[r].not_evaluable or records[r].off_study
        )
        rows = [r for r in left_out if is_of_the_gravest(column.cells[r], window, any_death=False)]
    return _ask(column, context, rows, "may tell of a DLT that was not counted. Was it one?")


def added_to_a_value(column: Column, context: Context) -> bool:
    """A remark where none is expected: `05 (replaced)` as an id, or `Died day 6` as a response."""
    if column.says("prior|previous|histor") or not _MAY_REMARK.search("\n".join(column.distinct)):
        return False
    window = context.calendar.window or USUAL_WINDOW

    def matters(text: str) -> bool:
        words, added = words_of(text), _IN_BRACKETS.search(text)
        if tells_of_leaving(words) and (day := day_of(words)) is not None:
            return day < window
        said = standing_of(added[1]) if added and column.role in ("patient", "cohort") else None
        return said not in (None, Standing.COMPLETE, Standing.ONGOING)

    rows = column.rows_where(lambda t: _MAY_REMARK.search(t) and matters(t), context.unassessed)
    if rows and column.role in ("patient", "cohort"):
        context.listing.ask(rows, column.index, f"{COUNTED_CLEAR} Put the remark in the outcome.")
        return True
    return context.ask(column, rows, f"{COUNTED_CLEAR} Does it change that?")


def of_the_gravest(column: Column, context: Context) -> bool:
    """Even a column of adverse events, which is background, can tell of a death or of grade 4."""
    if not column.says(r"\b(sae|serious|adverse|t?e?aes?)\b") or column.says("prior|histor|basel"):
        return False
    window = context.calendar.window or USUAL_WINDOW
    texts = () if column.numbers else column.remarkable
    grave = (column.values[text] for text in texts if is_of_the_gravest(text, window))
    rows = {row for group in grave for row in group}.intersection(context.unassessed)
    return context.ask(column, sorted(rows), f"{COUNTED_CLEAR} Was the event a DLT?")


def of_a_dlt(column: Column, context: Context) -> bool:
    """A comment that takes a DLT back, or puts it at another dose or after the first cycle."""
    listing, records = context.listing, context.counted.records
    rows = []
    for text, group in column.values.items():
        if counted := [row for row in group if row in records and records[row].dlts]:
            rows += counted if _RETRACTED.search(words_of(text)) else []
    for row in (row for row, record in records.items() if record.dlts):
        named = _AT_A_DOSE.search(column.cells[row] and listing.columns[column.index][row])
        found = named and amount_or_none(named[1], listing.wanted.drugs[0], listing.marks)
        doses = {dose for drug in listing.wanted.drugs for dose in drug.doses}
        if found and found[0] in doses.difference(amounts_of(records[row].dose)):
            rows.append(row)
    fault = "is beside a DLT. Does that still count, and at this dose?"
    return _ask(column, context, set(rows), fault)


def of_a_response(column: Column, context: Context) -> bool:
    """A comment that takes a response back, in a design that uses them."""
    if not context.listing.wanted.responses:
        return False
    responders = [row for row, r in context.counted.records.items() if r.response == "yes"]
    rows = column.rows_where(lambda text: _UNCONFIRMED.search(words_of(text)), responders)
    return _ask(column, context, rows, "is beside a response. Does that still count?")


def _ask(column: Column, context: Context, rows: Iterable[int], fault: str) -> bool:
    """One answer passes just these comments, so that a later one is still looked at."""
    written = context.listing.columns[column.index]
    texts = list(dict.fromkeys(written[row] for row in sorted(rows)))[:MAX_COMMENTS]
    meanings = {**context.listing.settings.meanings, **dict.fromkeys(texts, HARMLESS)}
    verb = "changes" if len(texts) == 1 else "change"
    answer = Answer(
        meaning=f"{listed(map(show, texts), most=3)} {verb} nothing",
        settings={"meanings": meanings},
    )
    return context.ask(column, sorted(rows), fault, *[answer] * column.is_comment)


def as_examined(column: Column, context: Context) -> Column:
    """A column of comments in outline, and without those that the design says change nothing."""
    meanings = context.listing.settings.meanings
    if passed := {fold(text) for text, meant in meanings.items() if meant == HARMLESS}:
        column = replace(column, cells=["" if fold(t) in passed else t for t in column.cells])
    if "dlts" in context.listing:  # A cohort's comment may explain those whom its counts leave out.
        left_out = {row for row, r in context.counted.records.items() if r.not_evaluable == 1}
        rows = set(column.rows_where(lambda t: _ONE_LEFT_OUT.fullmatch(words_of(t)), left_out))
        column = replace(column, cells=["" if r in rows else t for r, t in enumerate(column.cells)])
    return column.in_outline()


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
    for text in filter(_GIVEN.search, column.remarkable):
        for row in column.values[text] if (day_of(words_of(text)) or 0) < window else ():
            given = _GIVEN.search(listing.columns[column.index][row])
            found = given and amount_or_none(given[1], listing.wanted.drugs[0], listing.marks)
            if found and row in records and found[0] not in amounts_of(records[row].dose):
                rows.append(row)
    return context.ask(column, sorted(rows), "names another dose than its row. Which was given?")


def of_another_row(column: Column, context: Context) -> bool:
    """A comment such as `formerly 01-109`, which ties a row to another patient's id."""
    ids, written = context.listing.cells("patient"), context.listing.columns[column.index]
    texts = [t for t in column.remarkable if _TIED.search(t.lower()) and "replac" not in t.lower()]
    known = {name for name in ids if len(name) > 2} if texts else set()
    rows = [
        row
        for text in texts
        for row in column.values[text]
        if (known & set(re.findall(r"\w[\w-]*", written[row]))) - {ids[row]}
    ]
    return context.ask(column, sorted(rows), "may be a patient who has another row. Keep one.")
