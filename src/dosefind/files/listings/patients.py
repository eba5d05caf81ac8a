"""One row per patient, as records."""

import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial

from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose
from dosefind.core.trial import Details, Record
from dosefind.core.wording import listed
from dosefind.files.listings import cells
from dosefind.files.listings.cells import Outcome
from dosefind.files.listings.counted import Counted
from dosefind.files.listings.followup import COUNTS, Calendar, settle
from dosefind.files.listings.identity import names_of
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.standing import stated_standing
from dosefind.files.listings.timing import check_follow_up, read_times
from dosefind.files.listings.vocabulary import words_of

_WARNINGS = {
    "blank-outcome": "A blank outcome or evaluability counts as pending, never as no DLT",
    "late-dlt": "A DLT that began after the window counts in full",
    "off-study": "These patients left the study early with no DLT, and are not waited for. Check "
    "that toxicity was not the cause",
}
_EXCLUDED_DLT = "leaves out a patient with a DLT. A DLT always counts: correct one of the cells."
_DESCRIBED_DLT = re.compile(r"(?:y|yes) ?[-–(:,] ?((?!.*\b(?:not?|non|but)\b)[^?]*?)\)?", re.I)


def pass_over_undosed(listing: Listing) -> None:
    """Take out those whom a flag, a status or the outcome shows never to have been dosed."""
    flags = _answers(listing, "dosed")
    found = {row: "dosed" for row, flag in enumerate(flags) if flag is Outcome.NO}
    for role, parse in (("status", _status), ("dlt", _outcome_or_none)):
        texts = listing.cells(role)
        undosed = {text for text in set(texts) if parse(listing, text) is Outcome.NOT_DOSED}
        found |= {row: role for row, text in enumerate(texts) if text in undosed}
    outcomes, starts = listing.cells("dlt"), listing.cells("start_date")
    for row, role in found.items():
        if _outcome_or_none(listing, outcomes[row]) is Outcome.YES:
            listing.ask([row], role, _EXCLUDED_DLT)
        elif not cells.is_missing(starts[row]) or flags[row] is Outcome.YES:
            listing.ask([row], role, "says never dosed, but the row shows a dose. Correct one.")
    unsure = [
        row
        for row, flag in enumerate(flags if Outcome.YES in flags else ())
        if flag in (Outcome.BLANK, Outcome.PENDING) and row not in found and not starts[row]
    ]
    if unsure:
        listing.ask(unsure, "dosed", "does not say whether the patient was dosed. Write yes or no.")
    listing.pass_over(dict.fromkeys(sorted(found), "never dosed"))


def read_patients(listing: Listing, doses: Sequence[Dose], calendar: Calendar) -> Counted:
    asked = len(listing.questions)
    names = names_of(listing)
    outcomes, vouched_for = _outcomes(listing, doses)
    backfill = listing.parse("backfill", cells.backfill, False)
    starts, onsets, followed = read_times(listing, calendar)
    sound = len(listing.questions) == asked  # If not, a fault of time may only follow from that.
    window = calendar.window
    vouched_for |= {row for row, days in enumerate(followed) if window and (days or 0) >= window}
    _mark_off_study(listing, outcomes, followed, window)
    details = _details(listing, onsets)
    records, rolled_back = {}, set()
    faults: dict[tuple[str, str], list[int]] = {}
    warned: dict[str, list[str]] = {}
    for row, outcome in enumerate(outcomes):
        start, days = starts[row], followed[row]
        if outcome is Outcome.YES and "followup" not in listing:
            days = None  # The last assessment is not the day of onset.
        if onsets[row] or calendar.as_of or window or days == 0:
            try:
                settled = settle(outcome, start, onsets[row], days, calendar)
            except ValueError as error:
                faults.setdefault(error.args, []).append(row)
                continue
            if settled is None:
                continue
            if (outcome is Outcome.YES and settled[0] is not outcome) or (
                outcome is not Outcome.YES and (days or 0) > (settled[1] or 0)
            ):
                rolled_back.add(row)
            outcome, days = settled
            if outcome is Outcome.YES and window and days and days > window:
                warned.setdefault("late-dlt", []).append(names[row])
        if outcome is Outcome.BLANK:
            warned.setdefault("blank-outcome", []).append(names[row])
        detail = details(row, outcome) if outcome is not Outcome.NO else None
        if off_study := outcome is Outcome.OFF_STUDY:
            why = f" ({detail.reason})" if detail and detail.reason else ""
            warned.setdefault("off-study", []).append(names[row] + why)
            if not window:
                outcome, detail = Outcome.NOT_EVALUABLE, detail or Details(reason="off study")
        records[row] = Record(
            doses[row], *COUNTS[outcome], None, backfill[row], days, start, names[row], detail
        )
        if off_study and window:
            records[row] = records[row]._replace(off_study=1)
    counted = Counted(
        records=records,
        with_dlt={row for row, outcome in enumerate(outcomes) if outcome is Outcome.YES},
        vouched_for=vouched_for,
        starts=starts,
        rolled_back=rolled_back,
        warnings=[
            ResultWarning(code, f"{_WARNINGS[code]}: {listed(sorted(warned[code]))}.")
            for code in sorted(warned)
        ],
    )
    if sound and not any(cells.ERROR.fullmatch(text) for text in set(listing.cells("followup"))):
        for (role, fault), rows in faults.items():
            listing.ask(rows, role, fault)
        check_follow_up(listing, counted, calendar, marks_pending=Outcome.PENDING in outcomes)
    return counted


def _mark_off_study(
    listing: Listing,
    outcomes: list[Outcome],
    followed: Sequence[float | None],
    window: float | None,
) -> None:
    """A status such as `Died` ends the wait for an outcome that is blank, or only "no" so far."""
    stated = listing.cells("dlt")
    for text, rows in rows_by(listing.cells("status")).items() if "status" in listing else ():
        meant = meant_by(listing, text)
        if meant != "off study" and (meant or not cells.is_off_study(text)):
            continue
        undecided = []
        for row in rows:
            outcome, days = outcomes[row], followed[row]
            if outcome is Outcome.NO:
                left_early = days < window if window and days is not None else bool(meant)
            elif not meant and _outcome_or_none(listing, stated[row]) is Outcome.PENDING:
                undecided.append(row)
                continue
            else:
                left_early = outcome in (Outcome.BLANK, Outcome.PENDING)
            if left_early:
                outcomes[row] = Outcome.OFF_STUDY
        if undecided:
            fault = "is beside a pending outcome. Is a DLT still to be ruled out, or is it over?"
            answers = (listing.meaning(text, each) for each in ("off study", "pending"))
            listing.ask(undecided, "status", fault, *answers)


def meant_by(listing: Listing, text: str) -> str | None:
    """What the design's `columns.meanings` says that a cell means."""
    meanings = listing.settings.meanings.items()
    return next((meant for word, meant in meanings if cells.fold(word) == cells.fold(text)), None)


def _outcome_or_none(listing: Listing, text: str) -> Outcome | None:
    if (meant := meant_by(listing, text)) not in (None, "evaluable"):
        return Outcome(meant)
    if cells.is_off_study(text):
        return Outcome.OFF_STUDY
    try:
        return Outcome.YES if _DESCRIBED_DLT.fullmatch(text) else cells.outcome(text)
    except ValueError:
        return Outcome.BLANK if cells.ERROR.fullmatch(text) else None


def _status(listing: Listing, text: str) -> Outcome | None:
    """What a status makes of a patient, if it says so outright. `unread` weighs the others."""
    stated = stated_standing(text)
    word = {"ne": "not evaluable", "pending": "pending"}.get(cells.word_of(text))
    meant = (text and meant_by(listing, text)) or (stated.value if stated else word)
    return Outcome(meant) if meant in ("pending", "not evaluable", "not dosed") else None


def _answers(listing: Listing, role: str) -> list[Outcome]:
    """A column of yes and no. Beside a file of events, Y and blanks alone are yes and no."""
    answers = listing.parse(role, cells.answer, Outcome.BLANK)
    if listing.wanted.has_events and set(answers) == {Outcome.YES, Outcome.BLANK}:
        return [Outcome.YES if answer is Outcome.YES else Outcome.NO for answer in answers]
    return answers


def _stated_outcomes(listing: Listing, doses: Sequence[Dose]) -> list[Outcome]:
    outcomes = [Outcome.BLANK] * len(listing)
    groups = rows_by(listing.cells("dlt"))
    for text, rows in groups.items():
        if (outcome := _outcome_or_none(listing, text)) is None:
            listing.ask(
                rows,
                "dlt",
                "is not an outcome. Write yes (Y, 1, TRUE), no (N, 0, FALSE), pending, "
                "or not evaluable (NE).",
                *(
                    listing.meaning(text, m)
                    for m in ("yes", "no", "pending", "not evaluable", "off study")
                ),
            )
        for row in rows:
            outcomes[row] = outcome or Outcome.BLANK
    only_marks_dlts = set(outcomes) == {Outcome.YES, Outcome.BLANK}
    if only_marks_dlts and len({doses[row] for row in groups.get("", ())}) > 1:
        answers = [listing.meaning("", "no"), listing.meaning("", "pending")]
        listing.ask(groups[""], "dlt", "may be no DLT or pending, since no row says no.", *answers)
    return outcomes


def _outcomes(listing: Listing, doses: Sequence[Dose]) -> tuple[list[Outcome], set[int]]:
    """The dlt column as the other columns qualify it, and the rows that they vouch for."""
    outcomes = _stated_outcomes(listing, doses)
    vouched_for = set()

    def qualify(row: int, role: str, meaning: Outcome | None) -> None:
        if meaning is Outcome.NOT_EVALUABLE and outcomes[row] is Outcome.YES:
            listing.ask([row], role, _EXCLUDED_DLT)
        elif meaning is Outcome.NOT_EVALUABLE or (meaning and outcomes[row] is Outcome.NO):
            outcomes[row] = meaning

    for role, meaning in (("pending", Outcome.PENDING), ("not_evaluable", Outcome.NOT_EVALUABLE)):
        for row, flagged in enumerate(listing.parse(role, cells.flag, False)):
            if flagged:
                qualify(row, role, meaning)
    if "status" in listing:
        for row, status in enumerate(listing.parse("status", partial(_status, listing), None)):
            qualify(row, "status", status)
    for role, if_no in (("evaluable", Outcome.NOT_EVALUABLE), ("complete", Outcome.PENDING)):
        answers = _answers(listing, role) if role in listing else []
        # Where only the exceptions are marked, a blank is yes. Beside a Y it is unsettled.
        meanings = {Outcome.NO: if_no, Outcome.PENDING: Outcome.PENDING}
        meanings |= {Outcome.BLANK: Outcome.BLANK} if Outcome.YES in answers else {}
        for row, answer in enumerate(answers):
            if answer is not Outcome.YES:
                qualify(row, role, meanings.get(answer))
            elif role == "evaluable" and outcomes[row] is Outcome.NOT_EVALUABLE:
                listing.ask([row], role, "contradicts the rest of the row: not evaluable.")
            else:
                vouched_for.add(row)
    return outcomes, vouched_for


def _details(
    listing: Listing, onsets: Sequence[date | None]
) -> Callable[[int, Outcome], Details | None]:
    """What the listing tells of a row's DLT, or of why its patient is not evaluable."""

    def column(role: str, other_headers: str) -> list[str]:
        similar = (i for i in listing.unread() if re.fullmatch(other_headers, words(i)))
        index = listing.where.get(role, next(similar, None))
        if index is not None:
            listing.shown[index] = role
        return listing.cells(role) if index is None else listing.columns[index]

    def words(index: int) -> str:
        return words_of(listing.headers[index])

    terms = column("dlt_term", "(ae |preferred )?term|aeterm|aedecod")
    grades = column("dlt_grade", "(ctcae |ae )?grade|aetoxgr")
    if "grade" in listing and not any(grades):  # A DLT's is the worst grade in the window.
        grades = listing.cells("grade")
    reasons, outcomes = column("reason", "reason"), listing.cells("dlt")
    statuses = listing.cells("status")

    def of(row: int, outcome: Outcome) -> Details | None:
        term, grade, reason = ("" if cells.is_missing(c[row]) else c[row] for c in columns)
        if outcome is Outcome.YES and (described := _DESCRIBED_DLT.fullmatch(outcomes[row])):
            term = term or described[1]
        if outcome is Outcome.YES and (term or grade or onsets[row]):
            return Details(term=term, grade=grade, onset=onsets[row])
        if outcome is Outcome.OFF_STUDY and not reason:  # Such as "Died", in either column.
            said = (text for text in (statuses[row], outcomes[row]) if cells.is_off_study(text))
            reason = next(
                (text for text in said if cells.fold(text) != cells.fold("off study")), ""
            )
        return (
            Details(reason=reason)
            if reason and outcome in (Outcome.NOT_EVALUABLE, Outcome.OFF_STUDY)
            else None
        )

    columns = (terms, grades, reasons)
    return of
