"""An amendment: what changed, and the advice and operating characteristics before and after."""

from collections.abc import Iterator

from dosefind.report.document import (
    Block,
    Bullets,
    Callout,
    Document,
    Full,
    Heading,
    warning_boxes,
)
from dosefind.report.provenance import provenance
from dosefind.report.sections import changes, record
from dosefind.study.amendment import Amendment


def document(result: Amendment) -> Document:
    entry = result._entry
    headline, lines = f"Design version {result.version} is stored", []
    if not result.changes:
        headline = f"No amendment: the design stays at version {result.version}"
        lines = ["Only its name, or how it reads listings, has changed."]
    if not result.stored:
        headline = "A preview: nothing is stored"
    blocks: list[Block] = [Callout(headline, lines, "note"), *warning_boxes(result.warnings)]
    if result.changes:
        blocks += [*record.amendment(entry), Full(lambda: _in_full(result))]
        blocks += record.characteristics(entry)
    blocks.append(provenance([result.design]))
    return Document("Amendment of the design", blocks, result.design.stated_name)


def _in_full(result: Amendment) -> Iterator[Block]:
    if result.before and result.after and result.design.fits_curve and not result.design.has_arms:
        yield changes.changed_estimates(result.after, changes.by_dose(result.before), "Before")
    old, new = (
        [clause.text for clause in design.clauses]
        for design in (result.earlier_design, result.design)
    )
    for title, rules, others in (("Rules that go", old, new), ("Rules that come in", new, old)):
        if own := [rule for rule in rules if rule not in others]:
            yield Heading(title, 2)
            yield Bullets(own)
