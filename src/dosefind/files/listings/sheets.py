"""From the sheets of a workbook to one table. Every visible sheet is accounted for."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.headers import RATIO, Wanted
from dosefind.files.listings.labels import amount_or_none
from dosefind.files.listings.listing import CELL_NOTES, SHEET, SHEET_ROW, STRUCK, Listing
from dosefind.files.listings.questions import Answer, Question
from dosefind.files.listings.roles import role_of, split_unit
from dosefind.files.listings.rows import is_patient
from dosefind.files.listings.standing import stated_standing
from dosefind.files.listings.vocabulary import DLT, OF_THE_WINDOW, words_of
from dosefind.files.tables.grid import Grid, read_grids, text_of

MERGED = "#MERGED!"
"""Stands for an outcome or a count that is merged over several rows, and so would count twice."""
DAYS_FROM_1900_TO_1904 = 1462

_COUNTED = ("dlt", "dlts", "patients", "treated", "pending", "not_evaluable")


def open_table(source: object, wanted: Wanted, sheet: str | None) -> tuple[Grid, list[Question]]:
    """The table of patients, and a question if a sheet that is left out may hold others."""
    if not isinstance(sheet, str | None):
        raise InputError(f"sheet: {show(sheet)} is not a name. Give the sheet's name as text.")
    choice = sheet or wanted.settings.sheet or ()
    names = () if choice == "all" else (choice,) if isinstance(choice, str) else choice
    grids = read_grids(source, wanted.fit, names)
    if grids[0].kind != "workbook":
        if sheet:
            name = grids[0].name
            raise InputError(f"sheet: {show(sheet)} was asked for, but {name} is not a workbook.")
        return grids[0], []
    grids = [_written_out(grid, wanted) for grid in grids]
    chosen, doubtful = grids, []
    if len(grids) > 1 and not names:
        listings = [Listing(grid, wanted) for grid in grids]
        main = max(listings, key=lambda each: (_is_listing(each), "patient" in each, "dlt" in each))
        doubtful = [each.grid for each in listings if each is not main and _adds_to(main, each)]
        chosen = [g for g in grids if g is main.grid or (choice and any(g is d for d in doubtful))]
    table = chosen[0] if len(chosen) == 1 else _stacked(chosen, wanted)
    read = [grid.sheet for grid in chosen]
    others = [grid.sheet for grid in grids if grid.sheet not in read]
    note = f"Read sheet {', '.join(map(show, read))}" + (f", and not {show(others)}" * bool(others))
    table = replace(table, notes=(f"{note}.", *table.notes))
    if choice or not doubtful:
        return table, []
    alike = [Listing(grid, wanted) for grid in doubtful]
    answers = [Answer(meaning=f"Read only {show(table.sheet)}", settings={"sheet": table.sheet})]
    if all(_is_listing(each) and ("dlts" in each) == ("dlts" in main) for each in alike):
        answers.insert(0, Answer(meaning="Read them as one listing", settings={"sheet": "all"}))
        answers += [
            Answer(meaning=f"Read only {show(grid.sheet)}", settings={"sheet": grid.sheet})
            for grid in doubtful[:3]
        ]
    text = (
        f"besides {show(table.sheet)}, these sheets seem to hold patients or outcomes: "
        f"{show([grid.sheet for grid in doubtful])}. Which are to be read?"
    )
    return table, [Question(text=text, source=table.name, answers=tuple(answers))]


def _is_listing(sheet: Listing) -> bool:
    has_outcome = "dlt" in sheet or "dlts" in sheet or sheet.wanted.has_events
    return has_outcome and all(role in sheet for role in sheet.wanted.dose_roles)


def _adds_to(main: Listing, other: Listing) -> bool:
    """Could this sheet hold a patient, or an outcome, that the main one lacks?"""
    if not _is_listing(other):
        return _mentions_others(main, other) or _is_turned(other)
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


def _written_out(grid: Grid, wanted: Wanted) -> Grid:
    """The sheet with what its formatting means written in its cells."""
    if not (grid.merged or grid.struck or grid.cell_notes or grid.labels or grid.from_1904):
        return grid
    listing = Listing(grid, wanted)
    header, columns, above = list(grid.header), listing.columns, grid.first - 1
    counted = {listing.where[role] for role in _COUNTED if role in listing}
    for (top, left), (bottom, _) in grid.merged:
        start, end = top - above, min(bottom + 1 - above, len(listing))
        if 0 <= start < end - 1 and left < len(columns) and (text := columns[left][start]):
            columns[left][start:end] = [MERGED if left in counted else text] * (end - start)
    if grid.from_1904:
        for index in (index for role, index in listing.where.items() if role.endswith("_date")):
            columns[index] = [
                str(int(text[:5]) + DAYS_FROM_1900_TO_1904)
                if re.fullmatch(r"\d{5}(\.\d+)?", text, re.A)
                else text
                for text in columns[index]
            ]
    for role in {*wanted.dose_roles, "followup"} & listing.where.keys():
        if unit := listing.label(index := listing.where[role]):
            columns[index] = [f"{t} {unit}" if t[-1:].isdigit() else t for t in columns[index]]
    read = set(listing.where.values())
    if struck := {row - above for row, column in grid.struck if column in read and row >= above}:
        header.append(STRUCK)
        columns.append(["yes" if row in struck else "no" for row in range(len(listing))])
    if any(notes := [grid.cell_notes.get(above + row, "") for row in range(len(listing))]):
        header.append(CELL_NOTES)
        columns.append(notes)
    return replace(grid, header=tuple(header), rows=list(zip(*columns, strict=True)), merged=())


def _stacked(grids: Sequence[Grid], wanted: Wanted) -> Grid:
    """The sheets one below another. Columns are matched by role, or else by header."""
    headers: dict[tuple[str, int], str] = {}
    rows: list[dict[tuple[str, int], object]] = []
    for grid in grids:
        listing = Listing(grid, wanted)
        if not _is_listing(listing):
            raise InputError(
                f"{grid.place}: no columns for the dose and the outcome among the headers "
                f"{show(grid.header)}. Head it like the other sheets, or list the sheets to read "
                "as sheet = [...] under [columns] in the design."
            )
        grid.refuse_data_above(partial(is_patient, listing))
        roles = {index: role for role, index in listing.where.items()}
        names = [roles.get(index, cells.fold(text)) for index, text in enumerate(grid.header)]
        keys = [(name, names[:index].count(name)) for index, name in enumerate(names)]
        for key, text in zip(keys, grid.header, strict=True):
            headers.setdefault(key, text)
        for role, drug in zip(wanted.dose_roles, wanted.drugs, strict=True):
            try:
                cells.check_unit(split_unit(listing.header(role), drug)[1], drug)
            except ValueError as error:
                raise InputError(f"{grid.place}: {show(listing.header(role))} {error}") from None
        for number, row in enumerate(grid.rows, grid.first):
            if any(map(text_of, row)):
                origin = {(SHEET, 0): grid.sheet, (SHEET_ROW, 0): number, (STRUCK, 0): "no"}
                rows.append({**origin, **dict(zip(keys, row, strict=False))})
    headers |= {(SHEET, 0): SHEET, (SHEET_ROW, 0): SHEET_ROW}
    return Grid(
        name=grids[0].name,
        header=tuple(headers.values()),
        rows=[[row.get(key) for key in headers] for row in rows],
        first=2,
        kind="workbook",
        sha256=grids[0].sha256,
        dates=frozenset().union(*(grid.dates for grid in grids)),
    )
