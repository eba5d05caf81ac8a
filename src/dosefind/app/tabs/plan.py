"""The Plan tab. Each task keeps to its own process, so that cancelling leaves nothing running."""

from functools import partial
from itertools import dropwhile

import dosefind
from dosefind.app.reply import Reply, as_file, body
from dosefind.app.request import PageTable, Request
from dosefind.app.tables import faults, file_of, table_of
from dosefind.app.tabs.trial import trial_of
from dosefind.core.errors import InputError
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario, read_scenarios, scenario_grid
from dosefind.files.tables.source import Upload
from dosefind.planning.generated import scenarios_csv
from dosefind.report.document import Paragraph, Plot
from dosefind.report.table import Table

MAX_ROWS_SHOWN = 300


def _generated(design: Design) -> PageTable:
    text = scenarios_csv(design, dosefind.scenarios(design))
    file = Upload("scenarios.csv", text.encode())
    return table_of(scenario_grid(design, file), file).model_copy(update={"file": None})


def _scenarios(request: Request) -> tuple[Scenario, ...] | None:
    return read_scenarios(request.design, file_of(request.scenarios)) if request.scenarios else None


def open_file(request: Request, reply: Reply) -> None:
    """Offer the file's table. The page takes it unasked only if no problem follows."""
    file = request.opened()
    sheet = table_of(scenario_grid(request.design, file), file)
    reply.data(opened=sheet.model_dump(mode="json"))
    read_scenarios(request.design, file)


def save(request: Request, reply: Reply) -> None:
    reply.download(file_of(request.scenarios or _generated(request.design)))


def show_scenarios(request: Request, reply: Reply) -> None:
    design = request.design
    if request.scenarios is None:
        reply.data(sheet=_generated(design).model_dump(), faults=[])
        return
    try:
        _scenarios(request)
    except InputError as error:
        reply.data(faults=faults(error, request.scenarios))
    else:
        reply.data(faults=[])


def show_characteristics(request: Request, reply: Reply) -> None:
    design, scenarios = request.design, _scenarios(request)
    progress = partial(reply.progress, "Working out the operating characteristics")
    if len(design.ladder.drugs) > 2:  # No comparator is for so many.
        document = dosefind.simulate(design, scenarios, workers=1, progress=progress).document()
    else:
        document = dosefind.compare(
            [design], scenarios, counterparts=True, workers=1, progress=progress
        ).document()
    reply.progress("Drawing the plots")
    reply.show("report", body(document))


def show_pathways(request: Request, reply: Reply) -> None:
    trial = trial_of(request) if request.with_patients else None
    document = dosefind.pathways(request.design, trial, cohorts=request.cohorts).document()
    blocks = body(document)
    if trial is None:  # "Today: start at..." would read as advice to a trial that is under way.
        blocks = list(dropwhile(lambda block: not isinstance(block, Plot | Table), blocks))
    too_long = Paragraph("There are too many paths to list here. Choose fewer cohorts.")
    reply.show(
        "report",
        (
            too_long if isinstance(block, Table) and len(block.rows) > MAX_ROWS_SHOWN else block
            for block in blocks
        ),
    )


def save_protocol(request: Request, reply: Reply) -> None:
    progress = partial(reply.progress, "Working out the appendix")
    result = dosefind.protocol(request.design, _scenarios(request), workers=1, progress=progress)
    reply.progress("Writing the appendix")
    reply.download(as_file(result.document(), "protocol appendix", request.suffix))
