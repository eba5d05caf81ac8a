"""The meeting report of a trial that is in its expansion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dosefind.analysis.expansion import Expanding
from dosefind.core.errors import ResultWarning
from dosefind.report.document import (
    Block,
    Brief,
    Bullets,
    Full,
    Heading,
    Signatures,
    warning_boxes,
)
from dosefind.report.sections import advice, comparator, doses, expansion, figures, models, patients


def opening(result: Expanding, warnings: Sequence[ResultWarning]) -> Iterator[Block]:
    yield advice.accounting(result)
    yield expansion.advice(result)
    yield from warning_boxes(warnings)
    yield expansion.by_dose(result)
    yield expansion.parts(result)
    yield from expansion.escalation_ended(result)
    yield Brief(advice.reading_notes(result.trial))


def in_full(
    result: Expanding, since: Sequence[Block], history: Sequence[Block] | None
) -> Iterator[Block]:
    from dosefind.report.sections import further

    modelled = result.design.fits_curve
    yield expansion.against_boundary(result)
    yield from since
    yield from patients.patients(result)
    yield Heading("Both parts pooled")
    yield figures.posterior(result)
    yield replace(doses.by_dose(result) if modelled else comparator.by_dose(result), main=False)
    if modelled:
        yield from models.models(result)
    yield Full(lambda: further.sensitivity(result))
    yield from [Full(lambda: further.earlier_advice(result))] if history is None else history
    yield Heading("The committee's decision")
    yield Signatures(
        ["Chair", "Investigator", "Medical monitor", "Statistician"],
        [
            "Doses that go on, are paused or are carried forward",
            "Other evidence considered",
            "Reason for any departure from the advice",
        ],
    )
    yield Heading("The rules, in the order that they apply")
    clauses = [*result.policy.describe(), *result.design.expansion_clauses]
    yield Bullets([clause.text for clause in clauses], True)
