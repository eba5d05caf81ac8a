"""A study's log: its meetings and amendments, as they were recorded."""

from dosefind.report.document import Block, Document, Full, Heading, Paragraph, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.sections import record
from dosefind.study.log import StudyLog


def document(result: StudyLog) -> Document:
    history = result._history
    design, amendments = history.design(), history.amendments
    state = "The trial is closed." if result.closed else "The trial is open."
    blocks: list[Block] = [
        Paragraph(f"{state} The design is at version {history.version}."),
        *warning_boxes(result.warnings),
        *record.meetings(history.meetings),
        Full(lambda: record.corrections(history.meetings)),
        *([Heading("Amendments"), *record.amendments(amendments)] if amendments else []),
        provenance([design], settings=[record.checksum(history)], in_record=True),
    ]
    return Document("Study log", blocks, design.stated_name)
