"""A study's log: its meetings and amendments, as they were recorded."""

from dosefind.report.document import (
    Block,
    Brief,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    warning_boxes,
)
from dosefind.report.provenance import provenance
from dosefind.report.sections import record
from dosefind.study.entries import in_words
from dosefind.study.history import History
from dosefind.study.log import StudyLog


def document(result: StudyLog) -> Document:
    history = result._history
    design, amendments = history.design(), history.amendments
    state = "The trial is closed." if result.closed else "The trial is open."
    whole: list[Block] = [
        *record.meetings(history.meetings),
        Full(lambda: record.corrections(history.meetings)),
        *([Heading("Amendments"), *record.amendments(amendments)] if amendments else []),
    ]
    blocks: list[Block] = [
        Paragraph(f"{state} The design is at version {history.version}."),
        *warning_boxes(result.warnings),
        *([Brief([_confirmed(history)]), Full(lambda: whole)] if result._of_decision else whole),
        provenance([design], settings=[record.checksum(history)], in_record=True),
    ]
    return Document("Study log", blocks, design.stated_name)


def _confirmed(history: History) -> Callout:
    decision = history.meetings[-1].decisions[-1]
    lines = [
        f"The committee decided to {in_words(decision.decided)}.",
        f"That {'departs from' if decision.departure else 'follows'} the advice.",
    ]
    return Callout(f"The decision of meeting {decision.meeting} is recorded", lines, "note")
