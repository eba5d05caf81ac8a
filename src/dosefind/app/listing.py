"""The patients as a grid: opened from a file or blank, and what its columns may hold."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.app.request import PageTable
from dosefind.app.tables import table_of
from dosefind.core.errors import InputError
from dosefind.core.ladder import amounts_of
from dosefind.design.design import Design
from dosefind.files.listings import cells
from dosefind.files.listings.events import add_events
from dosefind.files.listings.listing import SHEET, Listing
from dosefind.files.listings.questions import OpenQuestions
from dosefind.files.listings.reader import wanted_by
from dosefind.files.listings.roles import dose_role
from dosefind.files.listings.sheets import open_table
from dosefind.files.listings.steps import require_columns
from dosefind.files.tables.grid import Grid
from dosefind.files.tables.source import Upload

_PER_PATIENT = ("patient", "cohort", "backfill", "grade", "followup", "start_date", "dlt_date")
_PER_COHORT = ("cohort", "pending", "not_evaluable", "backfill")


def open_listing(
    design: Design, file: Upload, tab: str | None = None, events: Upload | None = None
) -> PageTable:
    """The file's table, faulty cells and all, if its header is that of a listing.

    A file of events becomes further columns of that table.
    """
    wanted = wanted_by(design, events)
    grid, questions = open_table(file, wanted, tab)
    if questions:  # The grid holds one table, so an edit would lose the other sheets.
        raise OpenQuestions.of(questions)
    listing = Listing(grid, wanted)
    if events is not None:
        add_events(listing, events)
        roles = {index: role for role, index in listing.where.items()}
        added = (roles[index] for index in range(len(grid.header), len(listing.headers)))
        header = (*grid.header, *(wanted.named.get(role, role) for role in added))
        grid = replace(grid, header=header, rows=list(zip(*listing.columns, strict=True)))
    require_columns(listing)
    sheet = table_of(grid, file)
    if events is None and SHEET not in grid.header:
        return sheet
    # The table is not one sheet of the file, so from now on it stands for itself.
    return sheet.model_copy(update={"file": None, "tab": None if sheet.separator else "Listing"})


def blank_listing(design: Design) -> PageTable:
    named = wanted_by(design).named
    doses = [dose_role(drug) for drug in design.ladder.drugs]
    roles = ["patient", "cohort", *doses, "dlt", *(["followup"] if design.followup else [])]
    roles += ["grade"] * design.uses_grades + ["response"] * design.uses_responses
    roles += ["backfill"] if design.backfill else []
    if "patients" in named or "dlts" in named:
        roles = ["cohort", *doses, "patients", "dlts"]
    header = (
        named.get(role, role.removeprefix("dose ")) for role in dict.fromkeys([*roles, *named])
    )
    return PageTable(name="patients.csv", header=tuple(header))


def guidance(design: Design, sheet: PageTable) -> dict[str, Any]:
    """The columns read and those absent, their usual entries, and each outcome as it is read."""
    where = _columns(design, sheet)
    choices = {
        where[dose_role(drug)]: [_amount(dose) for dose in drug.doses]
        for drug in design.ladder.drugs
        if dose_role(drug) in where
    }
    marks = {}
    if (column := where.get("dlt")) is not None:
        choices[column] = [o.value for o in cells.Outcome if o.value not in ("", "not dosed")]
        for text in {row[column] for row in sheet.rows}:
            with suppress(ValueError):
                marks[text] = cells.outcome(text).name.lower()
    optional = _PER_COHORT if "dlts" in where else _PER_PATIENT
    return {
        "read": [*where.values()],
        "choices": choices,
        "dlt": column,
        "marks": marks,
        "absent": [role for role in optional if role not in where and role not in sheet.header],
    }


def next_cohort(result: Recommendation, sheet: PageTable) -> list[list[str]]:
    """Rows for the cohort that is advised. Their outcomes are pending until they are entered."""
    design, trial = result.design, result.trial
    if result.dose is None or result.action == "stop":
        return []
    entries = {"dlt": "pending", "pending": str(result.cohort_size)}
    if design.followup:
        entries["followup"] = "0"
    for drug, amount in zip(design.ladder.drugs, amounts_of(result.dose), strict=True):
        entries[dose_role(drug)] = _amount(amount)
    where = _columns(design, sheet)
    if "cohort" in where:
        used = {row[where["cohort"]].strip() for row in sheet.rows}
        entries["cohort"] = _after([label for label in trial.cohorts if label in used], used)
    if "dlts" not in where:
        del entries["pending"]
    elif "pending" in where:
        entries |= {"patients": "0", "dlts": "0", "treated": str(result.cohort_size)}
    row = [""] * len(sheet.header)
    for role in where.keys() & entries.keys():
        row[where[role]] = entries[role]
    return [row] * (1 if "dlts" in where else result.cohort_size)


def _after(ordered: list[str], used: set[str]) -> str:
    """The label that follows the last, such as C10 after C9. Blank if there is no telling."""
    if not any(used):
        return "1"
    last = re.fullmatch(r"(\D*)(\d{1,9})\D*", ordered[-1]) if ordered else None
    return f"{last[1]}{int(last[2]) + 1}" if last else ""


def _amount(amount: float) -> str:
    return f"{amount:.12g}"


def _columns(design: Design, sheet: PageTable) -> dict[str, int]:
    grid = Grid(name=sheet.name, header=sheet.header, rows=sheet.rows)
    try:
        return Listing(grid, wanted_by(design)).where
    except InputError:
        return {}
