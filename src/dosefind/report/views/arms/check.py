"""The checks of a design with arms, before any patient."""

from collections.abc import Iterator

from dosefind.arms.check import ArmsCheck
from dosefind.planning.check import Check
from dosefind.report.document import Block, Document, Heading, Paragraph, Source, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.sections import expansion
from dosefind.report.sections.arms import of_arm
from dosefind.report.views.check import first_decision_blocks, flag_blocks, prior_blocks

METHOD = (
    "The arms take turns in a trial without DLTs. At each cohort, every other outcome of that "
    "cohort is tried too. So an arm's decisions here are those while no other arm has had a DLT."
)


def document(result: ArmsCheck) -> Document:
    design = result.design
    sources = [Source("Design", design.source, design.sha256)]
    blocks: list[Block] = [*warning_boxes(design.warnings), Paragraph(METHOD, quiet=True)]
    for name, arm in result.arms.items():
        blocks += [Heading(f"Arm {name}"), *of_arm(name, [*flag_blocks(arm), *of_one(arm)])]
        blocks += of_arm(name, expansion.planned(arm.design))
    blocks.append(provenance([design], sources))
    return Document("Checks before the first patient", blocks, design.name, sources)


def of_one(arm: Check) -> Iterator[Block]:
    yield from prior_blocks(arm.design, arm.prior) if arm.prior else ()
    yield from first_decision_blocks(arm) if arm.first_decisions.first_cohort else ()
