"""The sensitivity of each arm's advice."""

from dosefind.arms.sensitivity import ArmsSensitivity
from dosefind.report.document import Document, warning_boxes
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections.arms import bodies
from dosefind.report.views.arms.meeting import analysis_settings


def document(result: ArmsSensitivity) -> Document:
    design, sources = result.today.design, data_sources(result.today.trial.pooled)
    closing = provenance([design], sources, settings=analysis_settings(result.today))
    blocks = [*warning_boxes(design.warnings), *bodies(result.arms), closing]
    return Document("Sensitivity of the advice", blocks, design.name, sources)
