"""The Trial tab."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, dropwhile
from pathlib import PurePath

import dosefind
from dosefind.analysis.recommendation import Recommendation
from dosefind.app import whatif
from dosefind.app.arms import first_arm, in_arm, results_by_arm
from dosefind.app.cohorts import additions
from dosefind.app.faults import unplaced
from dosefind.app.listing import PageListing, arguments_of, blank_listing, unread
from dosefind.app.reply import Reply, as_file
from dosefind.app.request import Request
from dosefind.app.tables import file_of
from dosefind.app.today import in_study, today
from dosefind.app.wording import problems_of
from dosefind.core.errors import InputError
from dosefind.files.listings.questions import OpenQuestions
from dosefind.planning.randomise import draw_list
from dosefind.report.document import (
    Block,
    Callout,
    Document,
    Full,
    Heading,
    Plot,
    Signatures,
)
from dosefind.report.sections import pending
from dosefind.report.table import Table
from dosefind.study.history import History
from dosefind.study.randomisation import rulings

PREVIOUS = "Previous listing: "
_PLOTS = ("heat-maps", "posterior", "responses", "contour", "intervals")
"""Those on the tab, if the report has them. An arm's name may come first."""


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
    result = today(request).result
    name = "meeting report"
    if request.patients:
        name = f"{PurePath(request.patients.name).stem} - {name}"
    reply.download(as_file(_meeting(request, result), name, request.suffix))


def save_evidence(request: Request, reply: Reply) -> None:
    request = today(request).request if in_study(request) else request
    result = dosefind.evidence(request.design, **arguments_of(request))
    reply.download(as_file(result.document(), "evidence by dose", request.suffix))


def save_allocations(request: Request, reply: Reply) -> None:
    if not re.fullmatch("[0-9]{1,18}", seed := request.seed.strip()):
        raise InputError("The list needs a seed: a whole number that those who enrol cannot guess.")
    now, strata = today(request).result, [name.strip() for name in request.strata.split(",")]
    folder = request.folder if in_study(request) else None
    result = draw_list(
        now.design,
        now,
        rulings(History.of(folder)) if folder else {},
        seed=int(seed),
        arm=request.arm or None,
        strata=[*filter(None, strata)],
    )
    name = in_arm("randomisation list", result.arm or "")
    reply.download(as_file(result.document(), name, request.suffix))


def show(request: Request, reply: Reply) -> None:
    design, recorded, fault = request.design, None, None
    try:
        recorded = today(request) if in_study(request) else None
    except InputError as error:  # The table comes first, with any question by its row.
        fault = error
    listing = PageListing(recorded.request if recorded else request)
    try:
        table = None if listing.table == request.patients else listing.table.model_dump(mode="json")
        reply.data(table=table, columns=listing.columns())
        reply.data(rows=listing.row_notes(), faults=listing.faults())
        if fault:
            raise fault
        now = recorded or today(request, listing)
        result, document = now.result, _meeting(request, now.result)
    except OpenQuestions:
        raise
    except InputError as error:
        reply.data(faults=[*map(unplaced, error.problems)])
        raise
    opening, tables = _in_brief(document)
    reply.data(
        additions=[*additions(result, listing)],
        whatif=whatif.offered(result),
        evidence=bool(first_arm(design).uses_responses or first_arm(design).expansion),
        randomises=[
            name
            for name, arm in results_by_arm(result).items()
            if sum(each.action == "continue" for each in arm.expansion) > 1
        ],
    )
    reply.show("advice", [*opening, *now.notes])
    reply.show("tables", tables)
    reply.show("curve", [] if design.has_arms else _plots(document)[:1])


def show_plots(request: Request, reply: Reply) -> None:
    """Those under the tables, which another process draws meanwhile if they are in view."""
    design = request.design
    plots = _plots(today(request).result.document())
    reply.show("plots", plots if design.has_arms else plots[1:])


def show_hypothetical(request: Request, reply: Reply) -> None:
    """The advice after one more cohort. That cohort exists only here: no other task sees it."""
    result, words = whatif.suppose(today(request).result, request.supposed)
    document = result.document()
    opening, tables = _in_brief(document)
    reply.data(supposing=words)
    callouts = (
        block
        if block.tone == "warning"
        else replace(block, title=f"The advice would be: {block.title}", tone="note")
        for block in opening
        if isinstance(block, Callout)
    )
    reply.show("advice", callouts)
    reply.show("tables", tables)
    reply.show("plots", _plots(document))


def show_in_full(request: Request, reply: Reply) -> None:
    """The meeting report after its advice, without the plots that the tab already shows."""
    document = _meeting(request, today(request).result)
    rest = list(dropwhile(lambda block: not isinstance(block, Heading), document.walk(full=True)))
    form = next((n for n, block in enumerate(rest) if isinstance(block, Signatures)), None)
    if form is not None:
        del rest[form - 1 : form + 1]  # It is for paper, and so is its heading.
    reply.show("report", (block for block in rest if not _is_on_the_tab(block)))


def _in_brief(document: Document) -> tuple[list[Block], Iterator[Block]]:
    """The advice with its warnings and what it waits for; then the tables, yet to be worked out."""
    opening: list[Block] = []
    blocks = document.walk(full=False)
    for block in blocks:
        if isinstance(block, Table) and block.caption != pending.TITLE:
            return opening, chain([block], blocks)
        opening.append(block)
    return opening, blocks


def _is_on_the_tab(block: Block) -> bool:
    return isinstance(block, Plot) and block.name.endswith(_PLOTS)


def _plots(document: Document) -> list[Block]:
    """No section that takes further analysis is worked out: each is `Full` within `Full`."""
    sections = (block for block in document.blocks[:-1] if isinstance(block, Full))
    return [block for each in sections for block in each.blocks if _is_on_the_tab(block)]
