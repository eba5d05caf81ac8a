"""The Trial tab."""

from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import PurePath

import dosefind
from dosefind.analysis.recommendation import Recommendation
from dosefind.app.cohorts import next_cohort
from dosefind.app.faults import unplaced
from dosefind.app.listing import PageListing, blank_listing, trial_of, unread
from dosefind.app.reply import Reply, as_file
from dosefind.app.request import Request
from dosefind.app.tables import file_of
from dosefind.app.wording import problems_of
from dosefind.core.errors import InputError
from dosefind.core.wording import count
from dosefind.files.listings.questions import OpenQuestions
from dosefind.report.document import Block, Callout, Document, Heading, Plot, Signatures
from dosefind.report.sections import pending
from dosefind.report.table import Table

PREVIOUS = "Previous listing: "


def _meeting(request: Request, now: Recommendation) -> Document:
    """The meeting report, with what has changed if there is a previous listing."""
    if request.previous is None:
        return now.document()
    try:
        then = dosefind.recommend(
            now.design,
            request.previous.upload(),
            current=request.previous_current.strip() or None,
            as_of=request.previous_as_of.strip() or None,
        )
    except InputError as error:
        problems = problems_of(error, request.draft)
        raise InputError(*(PREVIOUS + _about_previous(each) for each in problems)) from None
    return dosefind.changes(then, now).document()


def _about_previous(problem: str) -> str:
    return problem.replace("“Current dose”", "“Its last dose”").replace("“As of”", "“Its date”")


def open_file(request: Request, reply: Reply) -> None:
    """Offer the file's table. The page takes it unasked only if no problem follows."""
    listing = PageListing(Request(draft=request.draft, patients=unread(request.opened())))
    if listing.where.keys() - {"patient", "site"} or any(q.answers for q in listing.read.questions):
        reply.data(opened=listing.table.model_dump(mode="json"))
    listing.check()


def save(request: Request, reply: Reply) -> None:
    reply.download(file_of(request.patients or blank_listing(request.design)))


def save_report(request: Request, reply: Reply) -> None:
    result = dosefind.recommend(request.design, trial_of(request))
    name = "meeting report"
    if request.patients:
        name = f"{PurePath(request.patients.name).stem} - {name}"
    reply.download(as_file(_meeting(request, result), name, request.suffix))


def show(request: Request, reply: Reply) -> None:
    design, listing = request.design, PageListing(request)
    try:
        table = None if listing.table == request.patients else listing.table.model_dump(mode="json")
        reply.data(table=table, columns=listing.columns())
        reply.data(rows=listing.row_notes(), faults=listing.faults())
        result = dosefind.recommend(design, listing.trial)
        document = _meeting(request, result)
    except OpenQuestions:
        raise
    except InputError as error:
        reply.data(faults=[*map(unplaced, error.problems)])
        raise
    opening, tables = _in_brief(document)
    going_on = result.action != "stop"
    rows = design.ladder.rows
    reply.data(
        cohort=next_cohort(result, listing),
        advised=None if result.dose is None else result.ladder.label(result.dose),
        doses=design.ladder.labels if going_on and not result.trial.is_expanding else [],
        dose=rows.get(result.dose or result.trial.current or design.start, 0),
        size=result.cohort_size,
    )
    reply.show("advice", opening)
    reply.show("tables", tables)
    _show_plots(document, reply)


def show_hypothetical(request: Request, reply: Reply) -> None:
    """The advice after one more cohort. That cohort exists only here: no other task sees it."""
    design, real = request.design, trial_of(request)
    if real.is_expanding:
        raise InputError("An expansion has no next cohort. Its boundary says what would pause it.")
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
