"""Designs with arms, side by side: each arm in turn."""

from dosefind.arms.simulate import ArmsComparison
from dosefind.report.document import Document, Paragraph, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.sections.arms import bodies
from dosefind.report.views.arms.simulation import method
from dosefind.report.views.simulation import scenario_sources


def document(result: ArmsComparison) -> Document:
    first = result.designs[0]
    sources = scenario_sources(next(iter(first.arms.values())))
    blocks = [
        *warning_boxes(result.warnings),
        Paragraph(f"{method(first)} The benchmark of an arm learns nothing from the others."),
        *bodies(result.arms),
        provenance([each.design for each in result.designs], sources, seed=first.seed),
    ]
    return Document("Designs side by side", blocks, sources=sources)
