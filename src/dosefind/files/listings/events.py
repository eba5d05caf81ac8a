"""Adverse events in a file of their own (ADAE), joined to one row a patient (ADSL)."""

import re
from dataclasses import replace
from functools import lru_cache
from math import inf

from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.cells import Outcome
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.followup import USUAL_WINDOW
from dosefind.files.listings.grades import IN_QUESTION, UNRELATED
from dosefind.files.listings.grades import grade as grade_of
from dosefind.files.listings.identity import id_key
from dosefind.files.listings.listing import STRUCK, Listing, rows_by
from dosefind.files.listings.questions import ACCEPTED
from dosefind.files.listings.remarks import ENDS_TOO_SOON, has_more_pages
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.rows import ask_about_errors
from dosefind.files.listings.sheets import open_table
from dosefind.files.listings.vocabulary import DLT, words_of
from dosefind.files.tables.grid import text_of

_OTHER_HEADERS = {
    "dlt": ("aedlt(fl|yn)?",),
    "dlt_term": ("aedecod|preferredterm", "aeterm|(ae|adverseevent|event)?term|adverseevent|event"),
    "dlt_grade": ("a?e?toxgrn?|(ctcae|ae|toxicity)?grade",),
    "dlt_date": ("astdt|aestdtc?|(ae|event)?(start|onset)(date)?",),
}
"""What else heads each role in a file of events, the best first."""
_DOES_NOT_COUNT = {
    r"a?e?rel(ated|ationship|gr)?\d?|causality": UNRELATED.pattern,
    "trtemfl|treatmentemergent": "no?",
}
"""The headers, and their values, that show an event to be no effect of the treatment."""
_ENDINGS = {
    "grade 5": r"\D*5(\.0)?\D*",
    "aeout|outcome": "fatal|death|died",
    "aeacn|action": ".*(withdrawn|discontinued|(?<!not )reduced).*",
}
"""The headers, and their values, that show an event to have been fatal, or cut treatment short."""


def add_events(listing: Listing, source: object) -> tuple[str, str | None]:
    """Give each patient the outcome that the events show. Returns their name and checksum.

    A patient with no event that is flagged as a DLT has had none.
    """
    events = _open(listing, source)
    flags = events.parse("dlt", cells.outcome, Outcome.NO)
    blank_is_no = Outcome.NO not in flags
    patients = _join(listing, events)
    known = set(patients[0])
    found: dict[str, list[int]] = {}
    for key, rows in rows_by(patients[1]).items():
        unsure = (Outcome.PENDING, Outcome.NOT_EVALUABLE, None if blank_is_no else Outcome.BLANK)
        dlts = [row for row in rows if flags[row] is Outcome.YES]
        open_rows = [row for row in rows if flags[row] in unsure and key]
        if (dlts or key) and (not key or key not in known) and (dlts or not known & {*patients[1]}):
            events.ask(rows, "patient", f"is not a patient in {listing.grid.name}. Correct the id.")
        found[key] = dlts or open_rows
    texts = {role: events.cells(role) for role in _OTHER_HEADERS}
    days = dates_among(texts["dlt_date"], listing.settings.date_order)
    added: dict[str, list[str]] = {role: [] for role in texts}
    for key in patients[0]:
        rows = found.get(key, [])
        dlts = [row for row in rows if flags[row] is Outcome.YES]
        term, grade, onset = ([texts[role][row] for row in dlts] for role in list(texts)[1:])
        added["dlt"].append("yes" if dlts else "pending" if rows else "no" if key else "")
        added["dlt_term"].append("; ".join(dict.fromkeys(filter(None, term))))
        added["dlt_grade"].append(max(grade, default=""))
        # An onset that cannot be read comes first, so that it is asked about.
        added["dlt_date"].append(min(onset, key=lambda t: str(days.get(t, "")), default=""))
    if listing.wanted.grades and "grade" not in listing and "dlt_grade" in events:
        events.where["grade"] = events.where["dlt_grade"]
        added["grade"] = _worst_grades(listing, events, *patients)
    if not ACCEPTED.get():
        _check_endings(listing, events, *patients, added["dlt"])
    listing.questions += events.questions
    if "dlt" in listing:
        _compare(listing, added.pop("dlt"), events.grid.name)
    for role, column in added.items():
        if role in events and role not in listing:
            listing.where[role] = len(listing.headers)
            listing.headers.append(f"{events.header(role)} in {events.grid.name}")
            listing.columns.append(column)
    return events.grid.name, events.grid.sha256


def _check_endings(
    listing: Listing, events: Listing, ours: list[str], theirs: list[str], outcomes: list[str]
) -> None:
    """An event that was fatal or cut treatment short, perhaps in the window, without a DLT."""
    columns = map(listing.cells, ("start_date", "evaluable", "status", "dlt"))
    clear = {
        key: start
        for key, outcome, start, *standing in zip(ours, outcomes, *columns, strict=True)
        if outcome == "no" and not _is_taken_out(*standing)
    }
    onsets, window = events.cells("dlt_date"), listing.wanted.window or USUAL_WINDOW
    days = dates_among([*onsets, *clear.values()], listing.settings.date_order)

    def is_later(row: int) -> bool:
        onset, start = days.get(onsets[row]), days.get(clear[theirs[row]])
        return bool(onset and start and (onset - start).days > window)

    for index, header in enumerate(events.headers):
        # A design that counts grades has a warning of its own for grade 5.
        graded = index == events.where.get("dlt_grade") and not listing.wanted.grades
        key = "grade 5" if graded else key_of(header)
        ending = next((values for name, values in _ENDINGS.items() if re.search(name, key)), None)
        if ending and cells.fold(header) not in listing.wanted.ignored:
            texts = events.columns[index]
            ended = {text for text in set(texts) if re.fullmatch(ending, cells.fold(text))}
            rows = [row for row, text in enumerate(texts) if text in ended and theirs[row] in clear]
            if rows := [row for row in rows if not is_later(row)]:
                fault = "cuts short the treatment of a patient who counts as free of DLT."
                events.ask(rows, index, fault, events.ignoring(index))


@lru_cache(maxsize=256)
def _is_taken_out(evaluable: str, status: str, outcome: str) -> bool:
    """Does the listing itself say that the patient is not evaluable, or off study?"""
    answers = [cells.ANSWERS.get(cells.word_of(text)) for text in (evaluable, status, outcome)]
    gone = cells.is_off_study(status) or cells.is_off_study(outcome)
    return gone or answers[0] is Outcome.NO or Outcome.NOT_EVALUABLE in answers


def _worst_grades(
    listing: Listing, events: Listing, ours: list[str], theirs: list[str]
) -> list[str]:
    """Each patient's worst grade. An event counts unless it is shown unrelated, or out of time."""
    grades: list[int | None] = events.parse("grade", grade_of, IN_QUESTION)
    keys = list(map(key_of, events.headers))
    counted = set(range(len(events)))
    earliest, latest = 0.0, listing.wanted.window or inf
    for header, denial in _DOES_NOT_COUNT.items():
        indices = [i for i in events.unread() if re.fullmatch(header, keys[i])]
        if indices:  # With several drugs, an event is unrelated only if it is so to each.
            earliest = -inf  # One that began before the first dose may have worsened since.
            columns = [list(map(cells.word_of, events.columns[i])) for i in indices]
            counted = {r for r in counted if not all(re.fullmatch(denial, c[r]) for c in columns)}
    order = listing.settings.date_order
    onsets, starts = events.cells("dlt_date"), listing.cells("start_date")
    days, first_doses = dates_among([*onsets, *starts], order), dict(zip(ours, starts, strict=True))
    worst, ungraded = dict.fromkeys(ours, 0), []
    for row in sorted(row for row in counted if theirs[row] and theirs[row] in worst):
        onset, start = days.get(onsets[row]), days.get(first_doses[theirs[row]])
        if onset and start and not earliest <= (onset - start).days <= latest:
            continue
        if grades[row] is None:
            ungraded.append(row)
        worst[theirs[row]] = max(worst[theirs[row]], grades[row] or 0)
    if ungraded:
        events.ask(ungraded, "grade", "where the design needs the event's grade. Write 1 to 5.")
    return [str(worst[key]) for key in ours]


def _open(listing: Listing, source: object) -> Listing:
    settings = listing.settings.model_copy(update={"sheet": None})
    wanted = replace(listing.wanted, settings=settings, grades=False)
    grid, questions = open_table(source, wanted, None)
    events = Listing(grid, wanted)
    events.questions += [replace(question, answers=()) for question in questions]
    keys = list(map(key_of, grid.header))
    for role, patterns in _OTHER_HEADERS.items():
        fitting = (i for p in patterns for i, key in enumerate(keys) if re.fullmatch(p, key))
        if role not in events and (index := next(fitting, None)) is not None:
            events.where[role] = index
    of_dlts = [i for i in events.unread() if DLT.search(words_of(grid.header[i]))]
    for table, role in ((listing, "patient"), (events, "patient"), (events, "dlt")):
        if role not in table:
            answers = [
                events.reading_as(role, i, "It flags DLTs") for i in of_dlts if role == "dlt"
            ]
            text = f"no column for {role}, which events need, among {show(table.headers)}."
            table.ask_about(text, *answers)
    if "patient" not in listing or not {"patient", "dlt"} <= events.where.keys():
        listing.questions += events.questions
        listing.stop_if_asked()
    lines = ([*filter(None, map(text_of, row))] for row in reversed(grid.rows))
    last = next(filter(None, lines), [])
    if len(last) == 1 and has_more_pages(last[0]) and not ACCEPTED.get():
        events.ask_about(f"{show(last[0])} {ENDS_TOO_SOON}")
    for index in events.where.values():
        ask_about_errors(events, index)
    marks = [cells.ANSWERS.get(cells.word_of(text)) is Outcome.YES for text in events.cells("dlt")]
    for index in [*of_dlts, *(i for i, header in enumerate(grid.header) if header == STRUCK)]:
        says = [cells.word_of(text) in ("y", "yes") for text in events.columns[index]]
        struck = grid.header[index] == STRUCK
        rows = [row for row, yes in enumerate(says) if yes and marks[row] == struck]
        if rows and not re.search("eval|evl|period|window", key_of(grid.header[index])):
            fault = f"casts doubt on {show(events.header('dlt'))}. Which events are DLTs?"
            events.ask(rows, index, fault, events.ignoring(index))
    return events


def _join(listing: Listing, events: Listing) -> tuple[list[str], list[str]]:
    """The ids of both tables, from a column that they share if there is one."""
    ours, theirs = (t.wanted.candidates(t.headers)["patient"] for t in (listing, events))
    pairs = [(i, j) for i in ours for j in theirs]
    i, j = next(
        ((i, j) for i, j in pairs if key_of(listing.headers[i]) == key_of(events.headers[j])),
        pairs[0],
    )
    keys = list(map(id_key, listing.columns[i])), list(map(id_key, events.columns[j]))
    if len(set(keys[0]) - {""}) == sum(map(bool, keys[0])):
        return keys
    if "site" not in listing or "site" not in events:
        listing.ask_about("an id is in several rows, so events cannot be joined.", columns=[i])
    ours_by_site, theirs_by_site = (
        [key and f"{id_key(site)} {key}" for site, key in zip(t.cells("site"), ids, strict=True)]
        for t, ids in zip((listing, events), keys, strict=True)
    )
    return ours_by_site, theirs_by_site


def _compare(listing: Listing, outcomes: list[str], name: str) -> None:
    """Where the patients have an outcome of their own, it must agree with the events."""
    column = listing.cells("dlt")
    stated = [cells.ANSWERS.get(cells.word_of(text)) for text in column]
    rows = [row for row, s in enumerate(stated) if (s is Outcome.YES) != (outcomes[row] == "yes")]
    if rows:
        listing.ask(rows, "dlt", f"disagrees with the DLTs in {name}. Correct one of the files.")
    for row, outcome in enumerate(outcomes):
        if (not column[row] and Outcome.NO not in stated) or (stated[row] is Outcome.NO):
            column[row] = outcome
