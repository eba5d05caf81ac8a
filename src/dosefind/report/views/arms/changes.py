"""The meeting report of a design with arms, with what changed since the previous listing."""

from collections.abc import Iterator

from dosefind.arms.listing import ArmsChanges
from dosefind.report.document import Block, Document, Heading, Paragraph
from dosefind.report.provenance import data_source
from dosefind.report.sections import changes
from dosefind.report.sections.arms import of_arm
from dosefind.report.views.arms import meeting
from dosefind.report.views.meeting import BRIEF_ROWS, FULL_ROWS, Context


def document(result: ArmsChanges) -> Document:
    before, now = result.before, result.now
    since = [*_changed(result, FULL_ROWS)]
    for name in filter(before.arms.__contains__, now.arms):
        then = changes.by_dose(before.arms[name])
        since += of_arm(name, [changes.changed_estimates(now.arms[name], then, "Before")])
    context = Context(
        warnings=result.warnings,
        since_in_brief=[*_changed(result, BRIEF_ROWS)],
        since=since,
        designs=[now.design, before.design] if result.design_changes else [],
        sources=[data_source(before.trial.pooled, "Previous listing")],
    )
    return meeting.document(now, context)


def _changed(result: ArmsChanges, most: int) -> Iterator[Block]:
    source = result.before.trial.reading.source
    yield Heading("Since the previous listing")
    yield Paragraph(
        f"Recomputed, {source} gives {result.before.in_words()}. {changes.tally(result.entries)}"
    )
    if result.design_changes:
        title = "The design has changed"
        yield changes.changed_settings(result.design_changes, title, "design changes")
    yield from changes.listing_changes(result.entries, most, "changes")
