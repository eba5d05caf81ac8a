"""From the sheets of a workbook to one table. Every visible sheet is accounted for."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.files.listings import cells
from dosefind.files.listings.headers import Wanted
from dosefind.files.listings.listing import CELL_NOTES, SHEET, SHEET_ROW, STRUCK, Listing
from dosefind.files.listings.other_sheets import adds_to, is_listing
from dosefind.files.listings.questions import Answer, Question
from dosefind.files.listings.roles import split_unit
from dosefind.files.listings.rows import is_patient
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
        main = max(listings, key=lambda each: (is_listing(each), "patient" in each, "dlt" in each))
        doubtful = [each.grid for each in listings if each is not main and adds_to(main, each)]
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
    if all(is_listing(each) and ("dlts" in each) == ("dlts" in main) for each in alike):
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
        if not is_listing(listing):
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
