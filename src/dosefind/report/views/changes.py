"""The meeting report, with what changed since the previous listing."""

from dosefind.analysis.changes import Changes
from dosefind.report.document import Document
from dosefind.report.views import meeting


def document(result: Changes) -> Document:
    return meeting.document(result.now, result)
