"""The Trial tab."""

from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import PurePath

import dosefind
from dosefind.analysis.recommendation import Recommendation
from dosefind.app.listing import blank_listing, guidance, next_cohort, open_listing
from dosefind.app.reply import Reply, as_file
from dosefind.app.request import File, PageTable, Request
from dosefind.app.tables import Fault, faults, file_of, in_page_words
from dosefind.core.errors import InputError
from dosefind.core.trial import Trial
from dosefind.core.wording import count
from dosefind.design.design import Design
from dosefind.files.listings.reader import read_trial
from dosefind.report.document import Block, Callout, Document, Heading, Plot, Signatures
from dosefind.report.sections import pending
from dosefind.report.table import Table

PREVIOUS = "Previous listing: "


def trial_of(request: Request) -> Trial:
    return _read(request.design, request.patients, request.current, request.as_of)


def _read(design: Design, data: PageTable | File | None, current: str, as_of: str) -> Trial:
    file, tab = None, None
    if isinstance(data, PageTable):
        file, tab = file_of(data), data.tab
    elif data:
        file = data.upload()
    try:
        return read_trial(
            design, file, current=current.strip() or None, as_of=as_of.strip() or None, sheet=tab
        )
    except InputError as error:
        raise InputError(*map(in_page_words, error.problems)) from None


def _meeting(request: Request, now: Recommendation) -> Document:
    """The meeting report, with what has changed if there is a previous listing."""
    if request.previous is None:
        return now.document()
    try:
        then = _read(now.design, request.previous, request.previous_current, request.previous_as_of)
    except InputError as error:
        problems = (PREVIOUS + _about_previous(problem) for problem in error.problems)
        raise InputError(*problems) from None
    return dosefind.changes(dosefind.recommend(now.design, then), now).document()


def _about_previous(problem: str) -> str:
    return problem.replace("“Current dose”", "“Its last dose”").replace("“As of”", "“Its date”")


def open_file(request: Request, reply: Reply) -> None:
    """Offer the file's table. The page takes it unasked only if no problem follows."""
    sheet = open_listing(request.design, request.opened())
    reply.data(opened=sheet.model_dump(mode="json"))
    _read(request.design, sheet, "", request.as_of)


def save(request: Request, reply: Reply) -> None:
    reply.download(file_of(request.patients or blank_listing(request.design)))


def save_report(request: Request, reply: Reply) -> None:
    result = dosefind.recommend(request.design, trial_of(request))
    name = "final report" if result.action == "stop" else "meeting report"
    if request.patients:
        name = f"{PurePath(request.patients.name).stem} - {name}"
    reply.download(as_file(_meeting(request, result), name, request.suffix))


def show(request: Request, reply: Reply) -> None:
    design = request.design
    sheet = request.patients or blank_listing(design)
    reply.data(sheet=None if request.patients else sheet.model_dump(), **guidance(design, sheet))
    try:
        trial = trial_of(request)
    except InputError as error:
        reply.data(faults=faults(error, sheet))
        raise
    result = dosefind.recommend(design, trial)
    try:
        document = _meeting(request, result)
    except InputError as error:
        reply.data(faults=[Fault(message=each, rows=[], column=None) for each in error.problems])
        raise
    opening, tables = _in_brief(document)
    going_on = result.action != "stop"
    rows = design.ladder.rows
    reply.data(
        faults=[],
        cohort=next_cohort(result, sheet),
        advised=None if result.dose is None else result.ladder.label(result.dose),
        doses=design.ladder.labels if going_on else [],
        dose=rows.get(result.dose or trial.current or design.start, 0),
        size=result.cohort_size,
        final=not going_on,
    )
    reply.show("advice", opening)
    reply.show("tables", tables)
    _show_plots(document, reply)


def show_hypothetical(request: Request, reply: Reply) -> None:
    """The advice after one more cohort. That cohort exists only here: no other task sees it."""
    design, real = request.design, trial_of(request)
    size = dosefind.recommend(design, real).cohort_size
    if request.dose >= len(design.doses) or request.dlts > size:
        raise InputError("That cohort does not fit the design. Choose it again.")
    trial = real.with_cohort(design.doses[request.dose], size, request.dlts)
    document = dosefind.recommend(design, trial).document()
    opening, tables = _in_brief(document)
    reply.data(
        supposing=f"if {request.dlts} of {count(size, 'more patient')} at "
        f"{design.ladder.labels[request.dose]} had a DLT"
    )
    callouts = [block for block in opening if isinstance(block, Callout)]
    first = replace(callouts[0], title=f"The advice would be: {callouts[0].title}", tone="note")
    reply.show("advice", [first, *callouts[1:]])
    reply.show("tables", tables[:1])
    _show_plots(document, reply)


def show_in_full(request: Request, reply: Reply) -> None:
    """What the meeting report holds after the plots that the tab already shows."""
    document = _meeting(request, dosefind.recommend(request.design, trial_of(request)))
    rest = list(dropwhile(lambda block: not isinstance(block, Heading), document.walk(full=True)))
    form = next((n for n, block in enumerate(rest) if isinstance(block, Signatures)), None)
    if form is not None:
        del rest[form - 1 : form + 1]  # It is for paper, and so is its heading.
    reply.show("report", rest)


def _in_brief(document: Document) -> tuple[list[Block], list[Block]]:
    """The brief document: the advice with its warnings and what it waits for, then the tables."""
    blocks: list[Block] = list(document.walk(full=False))
    cut = next(
        n
        for n, block in enumerate(blocks)
        if isinstance(block, Table) and block.caption != pending.TITLE
    )
    return blocks[:cut], blocks[cut:]


def _leading_plots(document: Document) -> list[Plot]:
    """Those above the report's first heading. Nothing below it is worked out."""
    leading = takewhile(lambda block: not isinstance(block, Heading), document.walk(full=True))
    return [block for block in leading if isinstance(block, Plot)]


def _show_plots(document: Document, reply: Reply) -> None:
    plots = _leading_plots(document)
    reply.show("curve", plots[:1])
    reply.show("plots", plots[1:])
