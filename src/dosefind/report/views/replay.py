"""A replayed trial: the advice recomputed after each cohort, beside the dose that was given."""

from collections.abc import Iterator

from dosefind.analysis.replay import Replay
from dosefind.core.wording import count, listed
from dosefind.report.document import Block, Document, Heading
from dosefind.report.labels import sentence
from dosefind.report.provenance import data_settings, data_sources, provenance
from dosefind.report.table import Cell, Table

TITLE = "Replay: a recomputation with today's design and data"


def document(result: Replay) -> Document:
    sources = data_sources(result.trial)
    settings = data_settings(result.trial, result.design.ladder)
    closing = provenance([result.design], sources, settings=settings)
    blocks: list[Block] = [advice_and_doses(result), closing]
    return Document(TITLE, blocks, result.design.name, sources)


def section(result: Replay) -> Iterator[Block]:
    yield Heading(TITLE)
    yield advice_and_doses(result)


def advice_and_doses(result: Replay) -> Table:
    ladder = result.ladder
    rows: list[list[Cell]] = []
    for step in result.steps:
        seen = f"{step.dlts} of {step.evaluated}"
        seen += f", {step.pending} pending" if step.pending else ""
        rows.append(
            [
                step.cohort,
                None if step.dose is None else ladder.label(step.dose),
                seen if step.cohort else None,
                sentence(step.advice.in_words(ladder)),
                listed(map(ladder.label, step.given)),
            ]
        )
    differing = [index for index, step in enumerate(result.steps) if step.followed is False]
    summary = "Each dose given is the recomputed one."
    if differing:
        summary = f"Marked: {count(len(differing), 'step')} where the two differ."
    summary += " This is no record of any meeting: the design or data may have changed since."
    return Table(
        ["Cohort", "Dose", "DLTs", "Recomputed after it", "Given next"],
        rows,
        name="replay",
        highlight=differing,
        notes=[f"{summary} {result.basis}"] if len(rows) > 1 else [],
    )
