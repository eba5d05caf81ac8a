"""How a listing with arms was read."""

from dataclasses import replace

from dosefind.arms.listing import ArmsListingRead
from dosefind.design.arms import ArmsDesign
from dosefind.report.document import Document
from dosefind.report.provenance import provenance
from dosefind.report.sections.arms import of_arm
from dosefind.report.views import listing


def document(result: ArmsListingRead) -> Document:
    """The file as a whole, and then the rows of each arm."""
    design = result.design
    assert isinstance(design, ArmsDesign)
    rows = [(getattr(row, "arm", None), row) for row in result.rows]
    passed_over = tuple(row for arm, row in rows if not arm)
    whole = listing.document(replace(result, design=design.arms[0].design, rows=passed_over))
    blocks = list(whole.blocks[:-1])
    for arm in design.arms:
        own = tuple(row for name, row in rows if name == arm.name)
        part = replace(result, design=arm.design, columns=(), rows=own)
        blocks += of_arm(arm.name, listing.tables(part))
    return replace(whole, blocks=[*blocks, provenance([design], whole.sources)])
