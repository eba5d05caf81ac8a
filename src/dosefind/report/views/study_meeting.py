"""The report of a study's meeting. Its history is the record's, never a recomputation."""

from collections.abc import Iterator
from contextlib import suppress

from dosefind.core.errors import InputError
from dosefind.core.wording import count
from dosefind.report.document import Block, Document, Facts, Heading, Paragraph
from dosefind.report.sections import changes, record
from dosefind.report.sections.arms import of_arm
from dosefind.report.views import meeting
from dosefind.study.entries import in_words
from dosefind.study.inputs import arms_of
from dosefind.study.meeting import Meeting


def document(result: Meeting) -> Document:
    entry, history = result._entry, result._history
    revision = f", revision {entry.revision}" if entry.revision > 1 else ""
    facts = [
        ("Data cut-off", str(entry.cut_off or "not stated")),
        ("Design", f"version {entry.design_version}"),
    ]
    if size := entry.inputs.cohort_size:
        facts.append(("Cohort size", f"{size}, as the committee decided, in place of the design's"))
    earlier = history.meetings[: entry.number - 1]
    past = [Heading("Earlier meetings, as recorded"), *record.meetings(earlier)] if earlier else []
    context = meeting.Context(
        warnings=result.warnings,
        title=f"Dose escalation meeting {entry.number}{revision}",
        opening=[Facts(facts)],
        since_in_brief=[*_since(result, meeting.BRIEF_ROWS)],
        since=[*_since(result, meeting.FULL_ROWS), *_estimates(result)],
        history=[*past, *_amendments(result)],
        designs=[history.design()],
        settings=[record.checksum(history)],
    )
    if result.recommendation.design.has_arms:
        from dosefind.report.views.arms.meeting import document as by_arm

        return by_arm(result.recommendation, context)  # type: ignore[arg-type]
    return meeting.document(result.recommendation, context)


def _since(result: Meeting, most: int) -> Iterator[Block]:
    history, compared = result._history, "not-compared" not in [w.code for w in result.warnings]
    if revised := history.undecided:
        yield Heading(f"Since revision {revised.entry.revision} of this meeting")
        tally = changes.tally(result.revised) if compared or result.revised else ""
        yield Paragraph(f"That revision advised to {in_words(revised.entry.advice)}. {tally}")
        yield from changes.listing_changes(result.revised, most, "revised")
        yield from record.corrections([revised])
    if result.number == 1:
        return
    last = history.meetings[result.number - 2]
    text = (
        f"With {count(last.entry.treated, 'patient')}, the advice was to "
        f"{in_words(last.entry.advice)}."
    )
    if last.decision:
        departs = ", a departure from it" if last.decision.departure else ""
        text += f" The committee decided to {in_words(last.decision.decided)}{departs}."
    if last.entry.design_version != result.design_version:
        text += f" The design has since been amended, from version {last.entry.design_version}."
    yield Heading(f"Since meeting {last.entry.number}")
    yield Paragraph(f"{text} {changes.tally(result.changes) if compared or result.changes else ''}")
    yield from changes.listing_changes(result.changes, most, "changes")


def _estimates(result: Meeting) -> Iterator[Block]:
    if result.number > 1 and result.recommendation.design.fits_curve:
        last = result._history.meetings[result.number - 2].entry
        arms = arms_of(result.recommendation)
        for name in (each.arm or next(iter(arms)) for each in last.advice):
            with suppress(InputError, KeyError):  # `meet` has warned of it, or the arm is gone.
                before = result._history.stored_doses(last, name)[0]
                table = changes.changed_estimates(arms[name], before, f"Meeting {last.number}")
                yield from of_arm(name, [table]) if name else [table]


def _amendments(result: Meeting) -> list[Block]:
    entries = result._history.amendments
    return [Heading("Amendments"), *record.amendments(entries)] if entries else []
