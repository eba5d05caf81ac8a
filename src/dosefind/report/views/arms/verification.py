"""The verification of each arm's analysis."""

from dosefind.arms.verify import ArmsVerification
from dosefind.report.document import Callout, Document
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections.arms import bodies
from dosefind.report.views.arms.meeting import analysis_settings


def document(result: ArmsVerification) -> Document:
    analysis = result.analysis
    design, sources = analysis.design, data_sources(analysis.trial.pooled)
    each = [f"{name} {'passed' if arm.passed else 'failed'}." for name, arm in result.arms.items()]
    title = "Passed in every arm" if result.passed else "Failed"
    blocks = [
        Callout(title, [" ".join(each)], "advice" if result.passed else "stop"),
        *bodies(result.arms),
        provenance([design], sources, seed=result.seed, settings=analysis_settings(analysis)),
    ]
    return Document("Verification of an analysis", blocks, design.name, sources)
