"""The scenarios as a grid, whose columns follow the design's doses."""

import dosefind
from dosefind.app.request import PageTable, Request
from dosefind.app.tables import file_of, table_of
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario, dose_of_header, read_scenarios, scenario_grid
from dosefind.files.tables.source import Upload
from dosefind.planning.generated import scenarios_csv


def scenario_table(request: Request) -> tuple[PageTable, str]:
    """The table to show, and a note on how it differs from the one that was sent."""
    design, sent = request.design, request.scenarios
    if sent is None:
        return _generated(design), "generated from the design"
    ladder = design.ladder
    doses = [dose_of_header(header, ladder) for header in sent.header]
    if set(doses) - {None} == set(ladder.doses):
        return sent, ""
    # A new dose has a blank column. An old one is kept by the page until the next edit.
    others = [column for column, dose in enumerate(doses) if dose is None]
    places = [*others, *(doses.index(dose) if dose in doses else None for dose in ladder.doses)]
    header = [*(sent.header[column] for column in others)]
    header += _generated(design).header[-len(ladder) :]
    rows = [tuple("" if place is None else row[place] for place in places) for row in sent.rows]
    gone = [h for h, d in zip(sent.header, doses, strict=True) if d and d not in ladder.rows]
    fitted = sent.model_copy(update={"header": tuple(header), "rows": tuple(rows), "file": None})
    return fitted, "with the design's doses" + (f", so without {listed(gone)}" if gone else "")


def scenarios_of(request: Request) -> tuple[Scenario, ...] | None:
    """None for those that a verb generates by itself."""
    if request.scenarios is None:
        return None
    return read_scenarios(request.design, file_of(scenario_table(request)[0]))


def _generated(design: Design) -> PageTable:
    file = Upload("scenarios.csv", scenarios_csv(design, dosefind.scenarios(design)).encode())
    return table_of(scenario_grid(design, file), file).model_copy(update={"file": None})
