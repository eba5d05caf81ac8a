"""A replayed trial with arms: each arm's advice, beside the doses that it was given."""

from collections.abc import Iterator

from dosefind.arms.listing import ArmsReplay
from dosefind.report.document import Block, Document, Paragraph
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections.arms import of_arm
from dosefind.report.views.replay import advice_and_doses


def document(result: ArmsReplay) -> Document:
    sources = data_sources(result.trial.pooled)
    blocks = [*section(result), provenance([result.design], sources)]
    return Document("Advice and doses given", blocks, result.design.name, sources)


def section(result: ArmsReplay) -> Iterator[Block]:
    yield Paragraph("Each step has the cohorts of every arm that opened before the arm's next one.")
    for name, arm in result.arms.items():
        yield from of_arm(name, [advice_and_doses(arm)])
