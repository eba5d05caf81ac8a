"""What the pending outcomes could lead to."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.analysis.recommendation import Recommendation
from dosefind.engine.advice import Advice
from dosefind.report.document import Block, Heading
from dosefind.report.labels import sentence
from dosefind.report.table import Cell, Table

TITLE = "Once the pending outcomes are known"


def listable(result: Recommendation, most: int) -> bool:
    return result.pending_analysis.complete and len(result.possibilities) <= most


def awaited(result: Recommendation, most: int) -> Table:
    """For the first page, when the advice is to wait: the committee can agree on it in advance."""
    if listable(result, most):
        return replace(_each(result), caption=TITLE)
    return replace(_by_advice(result), caption=TITLE, name="")


def pending(result: Recommendation, most: int) -> Iterator[Block]:
    """Each possibility, if there are at most so many; otherwise a row for each kind of advice."""
    if not result.possibilities:
        return
    yield Heading(TITLE)
    yield _each(result) if listable(result, most) else _by_advice(result)


def _each(result: Recommendation) -> Table:
    ways, ladder = result.possibilities, result.ladder
    waiting = [index for index, row in enumerate(result.doses) if row.pending]
    header = [f"{ladder.labels[i]} (of {result.doses[i].pending})" for i in waiting]
    # With the same counts by dose, the advice can turn on which cohort the DLTs fall in.
    advice = {(way.dlts, way.moderates): way.advice for way in ways}
    split = any(way.advice != advice[way.dlts, way.moderates] for way in ways)
    ways = ways if split else tuple({(way.dlts, way.moderates): way for way in ways}.values())
    graded = header[:] if ways[0].moderates else []
    header += ["In the last cohort"] if split else []
    rows: list[list[Cell]] = [
        [
            *(way.dlts[i] for i in waiting),
            *([way.in_last_cohort] if split else []),
            *(way.moderates[i] for i in waiting if graded),
            sentence(way.advice.in_words(ladder)),
        ]
        for way in ways
    ]
    groups = [*["Further DLTs"] * len(header), *["Moderate events"] * len(graded), ""]
    return Table([*header, *graded, "Advice"], rows, name="pending", groups=groups)


def _by_advice(result: Recommendation) -> Table:
    totals: dict[Advice, list[int]] = {}
    for way in result.possibilities:
        totals.setdefault(way.advice, []).append(sum(way.dlts))
    rows: list[list[Cell]] = [
        [sentence(advice.in_words(result.ladder)), min(dlts), max(dlts)]
        for advice, dlts in totals.items()
    ]
    note = "Where two rows overlap, the advice depends on which patients have the DLTs."
    if any(way.moderates for way in result.possibilities):
        note += " It may also depend on moderate events."
    if not result.pending_analysis.complete:
        note += " There are too many ways to list: these span the two extremes."
    return Table(
        ["Advice", "Fewest", "Most"],
        rows,
        name="pending",
        groups=["", "Further DLTs", "Further DLTs"],
        notes=[note],
    )
