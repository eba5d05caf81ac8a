"""The Plan tab. Each task keeps to its own process, so that cancelling leaves nothing running."""

from functools import partial
from itertools import dropwhile

import dosefind
from dosefind.app import faults
from dosefind.app.reply import Reply, as_file, body
from dosefind.app.request import Request
from dosefind.app.scenarios import entries, open_scenarios, scenario_table, scenarios_of
from dosefind.app.tables import file_of
from dosefind.app.today import today
from dosefind.core.errors import InputError
from dosefind.files.scenarios import read_scenarios
from dosefind.report.document import Paragraph, Plot
from dosefind.report.table import Table

MAX_ROWS_SHOWN = 300


def open_file(request: Request, reply: Reply) -> None:
    """Offer the file's table. The page takes it unasked only if no problem follows."""
    file = request.opened()
    reply.data(opened=open_scenarios(request.design, file).model_dump(mode="json"))
    read_scenarios(request.design, file)


def save(request: Request, reply: Reply) -> None:
    try:
        table = scenario_table(request)[0]
    except InputError:  # A fault in the design must not keep the user's work from being saved.
        if request.scenarios is None:
            raise
        table = request.scenarios
    reply.download(file_of(table))


def show_scenarios(request: Request, reply: Reply) -> None:
    table, note = scenario_table(request)
    usual = entries(request.design)
    choices = {column: usual[name] for column, name in enumerate(table.header) if name in usual}
    shown = table.model_dump(mode="json") if note else None
    reply.data(table=shown, note=note, choices=choices, **usual)
    try:
        scenarios_of(request)
    except InputError as error:
        reply.data(faults=faults.of_error(error, table))
    else:
        reply.data(faults=[])


def show_characteristics(request: Request, reply: Reply) -> None:
    design, scenarios = request.design, scenarios_of(request)
    progress = partial(reply.progress, "Working out the operating characteristics")
    if design.has_arms or len(design.ladder.drugs) > 2:  # No comparator is for those.
        document = dosefind.simulate(design, scenarios, workers=1, progress=progress).document()
    else:
        document = dosefind.compare(
            [design], scenarios, counterparts=True, workers=1, progress=progress
        ).document()
    reply.progress("Drawing the plots")
    reply.show("report", body(document))


def show_pathways(request: Request, reply: Reply) -> None:
    now = today(request).result if request.with_patients else None
    design, trial = (now.design, now.trial) if now else (request.design, None)
    document = dosefind.pathways(design, trial, cohorts=request.cohorts).document()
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
    result = dosefind.protocol(request.design, scenarios_of(request), workers=1, progress=progress)
    reply.progress("Writing the appendix")
    reply.download(as_file(result.document(), "protocol appendix", request.suffix))
