"""The scenarios as a grid, whose columns follow the design's doses, arms and outcomes."""

import dosefind
from dosefind.app.arms import designs_by_arm, first_arm
from dosefind.app.request import PageTable, Request
from dosefind.app.tables import file_of, table_of
from dosefind.app.values import as_typed
from dosefind.core.ladder import Dose, amounts_of
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.files.listings.roles import key_of
from dosefind.files.scenarios import (
    OUTCOME_HEADERS,
    Scenario,
    dose_of_header,
    read_scenarios,
    scenario_grid,
)
from dosefind.files.tables.source import Upload
from dosefind.planning.generated import scenarios_csv


def open_scenarios(design: Design, file: Upload) -> PageTable:
    return table_of(scenario_grid(first_arm(design), file), file)


def scenario_table(request: Request) -> tuple[PageTable, str]:
    """The table to show, and a note on how it differs from the one that was sent."""
    design, sent = request.design, request.scenarios
    if sent is None:
        file = Upload("scenarios.csv", scenarios_csv(design, dosefind.scenarios(design)).encode())
        table = open_scenarios(design, file).model_copy(update={"file": None})
        return table, "generated from the design"
    arms = designs_by_arm(design).values()
    doses = sorted({dose for arm in arms for dose in arm.doses}, key=amounts_of)
    stated = [dose_of_header(header, first_arm(design).ladder) for header in sent.header]
    lacking = {name: each for name, each in entries(design).items() if not _has(sent, name)}
    if set(stated) - {None} == set(doses) and not lacking:
        return sent, ""

    # A new dose has a blank column. The page keeps an old one until the next edit.
    def fitted(row: tuple[str, ...], added: list[str], blank: dict[Dose, str]) -> tuple[str, ...]:
        cells = dict(zip(stated, row, strict=False))
        others = [cell for cell, dose in zip(row, stated, strict=False) if dose is None]
        return (*others, *added, *(cells.get(dose, blank.get(dose, "")) for dose in doses))

    names = {dose: as_typed(dose) for dose in doses}
    usual = [each[0] for each in lacking.values()]
    update = {
        "header": fitted(sent.header, [*lacking], names),
        "rows": tuple(fitted(row, usual, {}) for row in sent.rows),
        "file": None,
    }
    gone = [h for h, dose in zip(sent.header, stated, strict=True) if dose and dose not in doses]
    note = "with the design's columns" + (f", so without {listed(gone)}" if gone else "")
    return sent.model_copy(update=update), note


def entries(design: Design) -> dict[str, list[str]]:
    """The columns that this design needs besides the name and the doses, and what they may hold."""
    arms = designs_by_arm(design)
    outcomes = ["moderate"] * any(arm.uses_grades for arm in arms.values())
    outcomes += ["response"] * any(arm.uses_responses for arm in arms.values())
    found = {"arm": [*filter(None, arms)], "outcome": outcomes and ["dlt", *outcomes]}
    return {name: values for name, values in found.items() if values}


def _has(table: PageTable, name: str) -> bool:
    known = OUTCOME_HEADERS if name == "outcome" else (name,)
    return any(key_of(header) in known for header in table.header)


def scenarios_of(request: Request) -> tuple[Scenario, ...] | None:
    """None for those that a verb generates by itself."""
    if request.scenarios is None:
        return None
    return read_scenarios(request.design, file_of(scenario_table(request)[0]))
