"""Could a sheet that is left out hold a patient, or change what the main one says of one?"""

import re
from collections import Counter

from dosefind.files.listings import cells
from dosefind.files.listings.dates import dates_among
from dosefind.files.listings.followup import USUAL_WINDOW
from dosefind.files.listings.headers import RATIO
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.listing import Listing
from dosefind.files.listings.questions import ACCEPTED
from dosefind.files.listings.remarks import tells_of_patients
from dosefind.files.listings.roles import role_of
from dosefind.files.listings.standing import stated_standing, tells_of_leaving
from dosefind.files.listings.vocabulary import DLT, OF_THE_WINDOW, words_of
from dosefind.files.tables.grid import text_of


def is_listing(sheet: Listing) -> bool:
    has_outcome = "dlt" in sheet or "dlts" in sheet or sheet.wanted.has_events
    return has_outcome and all(role in sheet for role in sheet.wanted.dose_roles)


def adds_to(main: Listing, other: Listing) -> bool:
    """Could this sheet hold a patient, or an outcome, that the main one lacks?"""
    if not is_listing(other):
        return not ACCEPTED.get() and (
            _mentions_others(main, other)
            or _is_turned(other)
            or _has_notes(other)
            or _gives_other_doses(main, other)
            or _ends_early(main, other)
        )
    if "dlts" in other and "dlt" in main:  # A summary, which need only add up.
        return _dlts_by_dose(other) != _dlts_by_dose(main) or _treated(other) > len(main)
    if "patient" in main and "patient" in other:
        return not _patients(other) <= _patients(main)
    return any(map(any, other.columns))


def _patients(sheet: Listing) -> set[tuple[object, ...]]:
    """The id, dose and outcome of each row that has any."""
    drug, doses = sheet.wanted.drugs[0], sheet.cells(sheet.wanted.dose_roles[0])
    rows = zip(sheet.cells("patient"), doses, sheet.cells("dlt"), strict=True)
    return {
        (
            name,
            found[0] if (found := amount_or_none(dose, drug, sheet.marks)) else dose,
            _answer(dlt) or dlt,
        )
        for name, dose, dlt in rows
        if dose or dlt
    }


def _mentions_others(main: Listing, other: Listing) -> bool:
    """Does a sheet under other headers show a new patient, or another outcome for a known one?"""
    outcomes = dict(zip(main.cells("patient"), map(_answer, main.cells("dlt")), strict=True))
    outcomes.pop("", None)
    drug = main.wanted.drugs[0]
    words = list(map(words_of, other.headers))
    of_dlts = [i for i, w in enumerate(words) if DLT.search(w) and not OF_THE_WINDOW.search(w)]
    of_dlts = [other.where["dlt"]] if "dlt" in other else of_dlts
    results = [
        index
        for index, column in enumerate(other.columns)
        if re.search("result|outcome|dlt", words[index])
        and cells.Outcome.NO in map(_answer, column)
    ]
    is_dlt_log = not of_dlts and DLT.search(words_of(other.grid.sheet or "")) is not None
    # Without a header, the first patient will have been taken for one.
    rows = [other.grid.header, *zip(*other.columns, strict=True)]
    for name, texts in zip(["", *other.cells("patient")], rows, strict=True):
        name = name or next((text for text in texts if text in outcomes and len(text) > 2), "")
        says = {_answer(texts[i]) for i in of_dlts if not cells.is_missing(texts[i])}
        has_dlt = is_dlt_log or cells.Outcome.YES in says or says == {None}
        if name and has_dlt and outcomes.get(name) is not cells.Outcome.YES:
            return True
        if outcomes.get(name) is cells.Outcome.NO and any(map(stated_standing, texts)):
            return True
        if outcomes.get(name) is cells.Outcome.NO and "" in (texts[i] for i in results):
            return True  # The main sheet may be showing this blank as 0.
        if name not in outcomes:
            amounts = filter(None, (amount_or_none(t, drug, main.marks) for t in texts if t))
            answered = says or any(_answer(text) for text in texts if text[:1].isalpha())
            if answered and any(amount in drug.doses for amount, _ in amounts):
                return True
    return False


def _gives_other_doses(main: Listing, other: Listing) -> bool:
    """Does a sheet of dosing never give some patient the dose that the main one has?"""
    for role, drug in zip(main.wanted.dose_roles, main.wanted.drugs, strict=True):
        given: list[dict[str, set[float]]] = [{}, {}]
        for sheet, amounts in zip((main, other), given, strict=True):
            for name, text in zip(sheet.cells("patient"), sheet.cells(role), strict=True):
                if name and (found := amount_or_none(text, drug, sheet.marks)):
                    amounts.setdefault(name, set()).add(found[0])
        if any(doses.isdisjoint(given[1].get(name, doses)) for name, doses in given[0].items()):
            return True
    return False


def _ends_early(main: Listing, other: Listing) -> bool:
    """Does a sheet tell that a patient with "no DLT" left, perhaps within the window?"""
    if "evaluable" in main or "patient" not in other:
        return False
    rows = zip(main.cells("patient"), main.cells("dlt"), main.cells("start_date"), strict=True)
    clear = {name: start for name, dlt, start in rows if name and _answer(dlt) is cells.Outcome.NO}
    window = main.wanted.window or USUAL_WINDOW
    of_days = [i for i, h in enumerate(other.headers) if re.search(r"\bdays?\b|dy$", words_of(h))]
    leaving = {t for column in other.columns for t in set(column) if tells_of_leaving(t.lower())}
    for name, *texts in zip(other.cells("patient"), *other.columns, strict=True):
        if name in clear and not leaving.isdisjoint(texts):
            dates = dates_among([clear[name], *texts], main.settings.date_order)
            days = [int(texts[i][:9]) for i in of_days if texts[i].isdecimal()]
            if start := dates.get(clear[name]):
                days += [(dates[text] - start).days + 1 for text in texts if text in dates]
            if max(days, default=0) < window:
                return True
    return False


def _has_notes(sheet: Listing) -> bool:
    """Does a sheet have a line of prose on what became of some patients?"""
    if re.search("change ?log|revision|version|audit", sheet.grid.sheet or "", re.I):
        return False  # It tells of what the main sheet already shows.
    rows = [*sheet.grid.above, sheet.grid.header, *sheet.grid.rows[:200]]
    lines = ([*filter(None, map(text_of, row))] for row in rows)
    return any(0 < len(line) < 4 and tells_of_patients(max(line, key=len)) for line in lines)


def _is_turned(sheet: Listing) -> bool:
    """Does a sheet give each patient a column, with the outcomes along a row headed DLT?"""
    for row in [*sheet.grid.above, sheet.grid.header, *sheet.grid.rows][:200]:
        label, *rest = [*filter(None, map(text_of, row))] or [""]
        of_outcomes = role_of(label, sheet.wanted.drugs) in ("dlt", "dlts")
        if of_outcomes and rest and all(text.isdecimal() or _answer(text) for text in rest):
            return True
    return False


def _answer(text: str) -> cells.Outcome | None:
    return cells.ANSWERS.get(cells.word_of(text))


def _dlts_by_dose(sheet: Listing) -> Counter[float]:
    totals: Counter[float] = Counter()
    doses, drug = sheet.cells(sheet.wanted.dose_roles[0]), sheet.wanted.drugs[0]
    for dose, text in zip(doses, sheet.cells("dlt" if "dlt" in sheet else "dlts"), strict=True):
        if found := amount_or_none(dose, drug, sheet.marks):
            number = re.match(r"\d{1,9}", text, re.A)
            totals[found[0]] += int(number[0]) if number else _answer(text) is cells.Outcome.YES
    return totals


def _treated(summary: Listing) -> int:
    """The patients of a table of counts, without its totals."""
    doses = summary.cells(summary.wanted.dose_roles[0])
    sizes = summary.cells("patients" if "patients" in summary else "treated")
    ratios = [ratio[2] if (ratio := RATIO.match(text)) else "" for text in summary.cells("dlts")]
    counts = (
        size or n for dose, size, n in zip(doses, sizes, ratios, strict=True) if dose[:1].isdigit()
    )
    return sum(int(count[:9]) for count in counts if count.isdecimal())
