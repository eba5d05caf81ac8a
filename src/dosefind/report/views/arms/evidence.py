"""The evidence of a trial with arms, one arm after another."""

from dosefind.arms.evidence import ArmsEvidence
from dosefind.report.document import Block, Document, Paragraph
from dosefind.report.provenance import data_sources, provenance
from dosefind.report.sections.arms import of_arm
from dosefind.report.views import evidence


def document(result: ArmsEvidence) -> Document:
    sources, first = data_sources(result.trial.pooled), next(iter(result.arms.values()))
    blocks: list[Block] = [
        Paragraph("The model's DLT rates rest on every arm. All else is of one arm's patients.")
    ]
    for name, arm in result.arms.items():
        blocks += of_arm(name, evidence.blocks(arm))
    blocks.append(provenance([result.design], sources, settings=evidence.settings(first)))
    return Document("Evidence by dose", blocks, result.design.stated_name, sources)
