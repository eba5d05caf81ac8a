"""The meeting report, with what changed since the previous listing."""

from dosefind.analysis.changes import Changes
from dosefind.report.document import Block, Document, Full
from dosefind.report.provenance import data_source
from dosefind.report.sections.changes import by_dose, changed_estimates, changed_patients
from dosefind.report.views import meeting


def document(result: Changes) -> Document:
    before, now = result.before, result.now
    since: list[Block] = [*changed_patients(result, meeting.FULL_ROWS)]
    if now.design.fits_curve:
        since.append(Full(lambda: [changed_estimates(now, by_dose(before), "Before")]))
    day = before.trial.reading.as_of
    context = meeting.Context(
        warnings=result.warnings,
        since_in_brief=[*changed_patients(result, meeting.BRIEF_ROWS)],
        since=since,
        designs=[now.design, before.design] if result.design_changes else [],
        sources=[data_source(before.trial, "Previous listing")],
        settings=[("Previous listing as of", str(day))] if day else [],
    )
    return meeting.document(now, context)
