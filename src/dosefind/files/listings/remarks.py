"""Titles, headings and footnotes. They hold no patient, but may say something about the rows."""

import re
from collections.abc import Mapping

from dosefind.core.settings import show
from dosefind.core.wording import count
from dosefind.files.listings import cells
from dosefind.files.listings.cells import Outcome, fold
from dosefind.files.listings.concerns import concerns_of
from dosefind.files.listings.followup import USUAL_WINDOW
from dosefind.files.listings.listing import Listing
from dosefind.files.listings.routine import is_routine
from dosefind.files.listings.standing import (
    Standing,
    clauses_of,
    is_aside,
    is_settled,
    stated_standing,
    tells_of_leaving,
    unsettles,
)
from dosefind.files.listings.vocabulary import BACKGROUND, Stems, arm_of, words_of
from dosefind.files.tables.grid import text_of

_THINGS = "(?:rows|records|patients|subjects|participants|observations)"
STATED_SIZE = re.compile(
    rf"\bn ?= ?(\d{{1,9}})\b|(?<![\w.])(?<!cohort )(?<!study )(?<!listing )(\d{{1,9}}) {_THINGS}\b"
    rf"|(?:{_THINGS}|(?:row|record) count)(?: \w+){{0,3}} ?[:=] ?(\d{{1,9}})\b(?![-/.]\d)"
)
_NOT_OF_THESE_ROWS = re.compile("plan|max|target|up to|screened|expect|at least")
_PAGE = re.compile(
    r"\b(?:page|(?:rows|records|showing) \d+ ?(?:-|–|to)) ?(\d{1,6}) ?(?:of|/) ?(\d{1,6})"
)
ENDS_TOO_SOON = "is not the last page, so the file ends too soon. Export it again."
_MARK = re.compile(r"[*†‡§^¹²³]+|[\[(][a-z1-9][\])]")
_MATTERS = re.compile(
    "dlt|window|period|evalu|dosed|withdr|discont|replac|pending|follow|ongoing"
    "|provisional|exclu|count|confirm|final"
)
_OF_SOME_PATIENTS = re.compile(
    r"\b(cohort \w+|(\d+|one|two|three|four|five|six|last|both|another)"
    r"( (further|more|other|additional|new))? (patient|subject|participant|pt))"
)
_KEY = re.compile(r"(?:^|[;,:] ?)(\S+) ?= ?([^;,]+)")
_FORMATTING = re.compile(
    r"\b(yellow|red|amber|orange|gr[ae]y|blue|green|pink|shad|highlight|colou?r|italic"
    r"|bold|underlin)"
)
_SUBSET = Stems(
    r"filter(s|ed)?$(?! (applied )?(none|no$))|subset|(site|cent(re|er)s?|cohorts?) \w+ only$"
    r"|(completers|completed \w+|with (a )?dlts?|dlt (patients|subjects)) only$"
)
_HOW_SOME_WERE_DOSED = Stems(
    r"(cohort \w+|\d+ mg( group| cohort| level)?) (was|were|had|received|took|got|used) "
    r"(\w+ )?(dosed|treated|given|only|instead|different|another|new|half)"
)
_A_RULE = Stems("if$|when$|unless|must|should|shall|will be|may$|can$|at least|or more|out of")
_UNIT = re.compile(r"\bdoses? (?:are |is )?(?:\w+ )?in ([^\s,;)]+)")


def check_remarks(listing: Listing, remarks: Mapping[int, str], patients: int) -> None:
    """`remarks` has the text of each such row, and `patients` counts the other rows."""
    titles = [" ".join(filter(None, map(text_of, row))) for row in listing.grid.above]
    titles = list(filter(None, titles))
    texts: list[tuple[int | None, str]] = [*((None, text) for text in titles), *remarks.items()]
    arms = {arm_of(text) for text in (*remarks.values(), *titles[-1:]) if len(text) < 60} - {""}
    pages = [page for _, text in texts if (page := _PAGE.search(fold(text)))]
    clear = [row for row, text in enumerate(listing.cells("dlt") if texts else ()) if _is_no(text)]
    for row, text in texts[:200]:
        size, unit = STATED_SIZE.search(fold(text)), _UNIT.search(fold(text))
        stated = int(size[1] or size[2] or size[3]) if size and "dlt" in listing else 0
        units = {cells.unit_of(drug.unit) for drug in listing.wanted.drugs}
        if stated > patients and not _NOT_OF_THESE_ROWS.search(fold(text)):
            fault = f"does not fit the {count(patients, 'row')} here. Export the file again."
        elif pages and pages[-1].string == fold(text) and has_more_pages(text):
            fault = ENDS_TOO_SOON
        elif len(arms) > 1 and arm_of(text) and row is not None:
            fault = "heads one of several arms or schedules. Give each row its arm in a column."
        elif unit and cells.is_unit(unit[1]) and not units & {"", cells.unit_of(unit[1])}:
            fault = "names another unit than the design's. Units are never converted."
        elif _SUBSET.search(words_of(text)) and not listing.settings.where:
            fault = "says that these are only some of the patients. Export them all."
        elif _recodes(listing, text):
            fault = "gives a code another meaning than it would have. Write the meaning instead."
        elif _FORMATTING.search(fold(text)) and _qualifies(text) and clear:
            fault = "gives a meaning to formatting, which is not read. Put it in the outcomes."
        elif _adds_a_patient(listing, text):
            fault = "seems to tell of a patient or a DLT that no row has. Give it a row."
        elif _concerns(listing, text, clear):
            fault = "speaks of patients who count as free of DLT. Put it in their outcomes."
        else:
            continue
        listing.ask_about(f"{show(text)} {fault}", rows=[] if row is None else [row])


def has_more_pages(text: str) -> bool:
    """`Page 1 of 2`, or `Rows 1-50 of 72`."""
    page = _PAGE.search(fold(text))
    return page is not None and int(page[1]) < int(page[2])


def _is_no(text: str) -> bool:
    return cells.ANSWERS.get(cells.word_of(text)) is Outcome.NO


def _qualifies(text: str) -> bool:
    """Does a note speak of anything but a DLT that has been counted?"""
    return bool(_MATTERS.search(re.sub(r"= ?(a )?dlt$|dose.limiting toxicity$", "", fold(text))))


def _recodes(listing: Listing, text: str) -> bool:
    """Is it a key such as `999 = unknown` or `1 = no DLT`, to a value that a column has?"""
    for code, meaning in _KEY.findall(fold(text)):
        unknown = re.search("unknown|not (yet )?(known|done|assess|avail)|missing|pending", meaning)
        read = (role for role in ("followup", "dlts", "dlt") if role in listing)
        used = any(code in map(fold, set(listing.cells(role))) for role in read)
        opposite = re.match(r"(yes|dlt)$" if code == "0" else r"no( dlt)?$", meaning)
        if used and ((unknown and (code.isdigit() or _is_no(code))) or (opposite and code in "01")):
            return True
    return False


def _adds_a_patient(listing: Listing, text: str) -> bool:
    """Does a note name a patient who has no row, or tell of a DLT where no row has one?"""
    parts = re.split(r"[\s,;|]+", text)  # A row may have been pasted into one cell.
    drug = listing.wanted.drugs[0]
    dosed = any(f"{dose:g}" in parts or f"{dose:g}{drug.unit}" in parts for dose in drug.doses)
    terse = 2 * sum(len(part) < 4 or not part.isalpha() for part in parts) > len(parts) + 1
    if (
        dosed
        and terse
        and {"y", "yes", "n", "no", "0", "1"} & set(map(fold, parts[2:]))
        and not re.search("=|page", text, re.I)
    ):
        return True
    named = re.findall(r"\b(?:patient|subject|pt|participant)\.? #?(\w*\d[\w-]*)", fold(text))
    ids = {fold(name).rstrip("*†‡") for name in listing.cells("patient")} if named else set()
    absent = [name for name in named if not any(each.endswith(name) for each in ids)]
    if stated_standing(text) is Standing.DLT and re.search(r"\b(had|has|with|experienced)\b", text):
        outcomes = listing.cells("dlt" if "dlt" in listing else "dlts")
        none_counted = all(not cell or _is_no(cell) for cell in outcomes)
        return bool(absent and "patient" in listing) or (none_counted and bool(named))
    omitted = re.search(r"not (yet )?(been )?(entered|listed|shown|included)|omitted", fold(text))
    return (
        bool(omitted)
        and stated_standing(text) is not Standing.NOT_DOSED
        and bool(absent or _OF_SOME_PATIENTS.search(fold(text)))
    )


def tells_of_patients(text: str) -> bool:
    """Is it a sentence on some patients' DLTs or standing, such as a sheet of notes may hold?"""
    some = _OF_SOME_PATIENTS.search(fold(text)) or re.search(
        r"(patient|subject|pt) #?\d", fold(text)
    )
    return bool(some and not _A_RULE.search(words_of(text))) and bool(
        stated_standing(text)
        or concerns_of(text, USUAL_WINDOW)
        or any(map(_is_open, clauses_of(text)))
    )


def _is_open(clause: str) -> bool:
    return tells_of_leaving(clause) or (unsettles(clause) and stated_standing(clause) is None)


def _concerns(listing: Listing, text: str, clear: list[int]) -> bool:
    """Does a note qualify one of these rows: by its mark, by its id, or in general terms?"""
    standing = stated_standing(text)
    matters = standing or _MATTERS.search(words_of(text))
    # A footnote on a row is taken to matter, unless it is plainly about something else.
    if (mark := _MARK.match(text)) and (matters or not BACKGROUND.search(words_of(text))):
        columns = (
            listing.columns if matters else [listing.columns[i] for i in listing.where.values()]
        )
        marked = (c[row] for c in columns for row in clear if c[row].endswith(mark[0]))
        if any(not cell.removesuffix(mark[0]).endswith("*") for cell in marked):
            return True
    # So is one that names a patient.
    ids, named = listing.cells("patient"), set(re.findall(r"\w[\w-]*", text))
    called = re.search(r"\b(patient|subject|pt|participant)s?\b", text, re.I)
    window = listing.wanted.window or USUAL_WINDOW
    clauses, concerned = clauses_of(text), concerns_of(text, window)
    # A plain number may be a count or a year, unless the note begins with it.
    for row in clear if named else ():
        plainly = len(ids[row]) > 2 and (not ids[row].isdecimal() or text.startswith(ids[row]))
        if (
            plainly
            and ids[row] in named
            and not is_routine(text.replace(ids[row], "patient"), window)
        ):
            return True
    if clear and _HOW_SOME_WERE_DOSED.search(words_of(text)) and not is_routine(text, window):
        return True
    if any(
        ids[row] in named and (standing or (len(ids[row]) > 2 and (matters or called or concerned)))
        for row in clear
    ):
        return bool(standing or concerned) or not all(is_aside(c) or is_settled(c) for c in clauses)
    all_settled = all(
        cells.word_of(t) in ("y", "yes", "1") or _is_no(t) for t in listing.cells("dlt")
    )
    return (
        bool(
            standing in (Standing.PENDING, Standing.NOT_EVALUABLE)
            or concerned
            or any(map(_is_open, clauses))
        )
        and all_settled
        and not {"evaluable", "complete", "status", "followup"} & listing.where.keys()
        and _OF_SOME_PATIENTS.search(fold(text)) is not None
    )
