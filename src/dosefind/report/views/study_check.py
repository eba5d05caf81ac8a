"""The check of a study's record."""

from dosefind.core.wording import count
from dosefind.report.document import Block, Callout, Document, Paragraph, Sheets, warning_boxes
from dosefind.report.provenance import provenance
from dosefind.report.table import Table
from dosefind.study.checking import CAVEAT, StudyCheck


def document(result: StudyCheck) -> Document:
    verdict = Callout(f"Failed: {count(len(result.failures), 'fault')}", result.failures, "stop")
    if result.passed:
        lines = [
            f"{count(result.files, 'file')} match their checksums, and "
            f"{count(result.analyses, 'analysis', 'analyses')} gave the same result again.",
            f"The last entry has the SHA-256 {result.checksum}",
        ]
        verdict = Callout("Passed: the record is whole", lines)
    blocks: list[Block] = [
        verdict,
        *warning_boxes(result.warnings),
        Paragraph(CAVEAT, quiet=True),
        Sheets(lambda: [Table(["Failure"], [[each] for each in result.failures], name="failures")]),
        provenance(),
    ]
    return Document("Check of the study's record", blocks, result.folder.name)
