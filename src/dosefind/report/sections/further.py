"""The sections that take further analyses. One that cannot be made says why, and the rest go on."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.replay import replay
from dosefind.analysis.sensitivity.variants import sensitivity_of
from dosefind.core.errors import InputError
from dosefind.core.wording import count
from dosefind.planning.pathways import pathways_from
from dosefind.report.document import Block, Heading, Paragraph
from dosefind.report.labels import dose_heading
from dosefind.report.sections import figures
from dosefind.report.views.pathways import endings_table, paths_table
from dosefind.report.views.replay import TITLE, advice_and_doses
from dosefind.report.views.sensitivity import summary

MAX_PATHS = 40
MAX_MODELS = 20


def next_cohort(result: Recommendation) -> Iterator[Block]:
    """A table for each size that the next cohort may have."""
    yield Heading("What the next cohort could lead to")
    sizes = allowed_sizes(result)
    try:
        trees = [pathways_from(result, 1, first_size=size) for size in sizes]
    except InputError as error:
        yield _left_out(error)
        return
    assert result.dose is not None
    for size, ahead in zip(sizes, trees, strict=True):
        table = paths_table(ahead)
        if len(ahead.paths) > MAX_PATHS:
            table = replace(endings_table(ahead), notes=table.notes)
        else:  # The caption gives the dose, and nothing refers to a path by its number.
            dose = table.header.index(dose_heading(result.ladder))
            table = table.select([n for n in range(1, len(table.header)) if n != dose])
            if len(set(table.groups) - {""}) == 1:
                table = replace(table, groups=())
        yield replace(
            table,
            caption=f"With {count(size, 'patient')} at {result.ladder.label(result.dose)}",
            name="next cohort" if size == result.cohort_size else f"next cohort of {size}",
            main=False,
            notes=table.notes if size == sizes[-1] else (),
        )


def allowed_sizes(result: Recommendation) -> list[int]:
    """The advised size, and those of `accrual.cohort_sizes` as the rules would cut them."""
    accrual, state = result.design.accrual, result.observed.state
    dose = result.verdict.trace.decisions.dose
    listed = accrual.size_chances if accrual else {}
    sizes = {int(result.policy.plan.next_size(state, dose, size)[0]) for size in listed}
    return sorted({result.cohort_size, *sizes} - {0})


def sensitivity(result: Recommendation) -> Iterator[Block]:
    models = result.design.models
    yield Heading("Sensitivity")
    if len(models) > MAX_MODELS or result.design.cost.monte_carlo:
        yield _left_out("This design is slow to refit. Run dosefind sensitivity for this section.")
        return
    found = sensitivity_of(result)
    table = summary(found)
    notes = [*table.notes, *found.skipped, "dosefind sensitivity lists every variant."]
    yield replace(table, notes=notes) if table.rows else Paragraph("There is nothing to vary.")


def earlier_advice(result: Recommendation) -> Iterator[Block]:
    yield Heading(TITLE)
    try:
        replayed = replay(result.design, result.trial)
    except InputError as error:
        yield _left_out(error)
        return
    yield advice_and_doses(replayed)
    steps = [step for step in replayed.steps if step.cohort]
    if len(result.models) > 1 and steps:
        yield figures.weights(result, [s.cohort or "" for s in steps], [s.weights for s in steps])


def _left_out(why: InputError | str) -> Paragraph:
    return Paragraph(str(why), lead="Left out.")
