"""One arm's part of a recommendation, when it is shown by itself."""

from dosefind.analysis.recommendation import Recommendation
from dosefind.report.document import Block, Brief, Document, Full, Paragraph, warning_boxes
from dosefind.report.sections import doses
from dosefind.report.views.arms.meeting import advice_for, one_arm


def document(result: Recommendation) -> Document:
    blocks: list[Block] = [
        *advice_for(result),
        *warning_boxes(result.warnings),
        Brief([doses.short_table(result)]),
        Full(lambda: [doses.by_dose(result), *one_arm(result)]),
        Paragraph("This rests on the patients of every arm. For a meeting, report them all."),
    ]
    return Document("One arm of a trial", blocks, result.design.stated_name)
