"""Invented inputs, and a way to run the server's tasks without a server."""

from base64 import b64decode, b64encode
from io import BytesIO

from openpyxl import Workbook

from dosefind.app.tasks import perform

# With one DLT in three patients the `coherent` rule holds the dose. With none the CRM's estimates
# are far below the target, so it climbs by the one level that `max_step_up` allows.
DESIGN = """\
name = "Invented study"   # As in the protocol.
doses = [10, 20, 40, 80, 160]
unit = "mg"
target = 0.25

[model]
type = "crm"
skeleton = [0.05, 0.12, 0.25, 0.40, 0.55]
variance = 1.34

[stop]
max_patients = 18
"""
SLOW = "cohort_size = 1\n" + DESIGN.replace(
    "max_patients = 18", "max_patients = 1000\n[followup]\nwindow = 90\n[accrual]\ngap = 1"
)
"""Its operating characteristics take many minutes."""
LISTING = [
    ["Invented listing"],
    ["USUBJID", "Site", "Cohort", "Dose (mg)", "DLTYN"],
    *([f"00{n}", "A", "C1", 10, "N"] for n in (1, 2, 3)),
    ["004", "B", "C2", 20, "N"],
    ["005", "B", "C2", 20, "Y"],
    ["006", "B", "C2", 20, "N"],
]


def workbook(rows, merged=(), more=()):
    """`more` are the rows of a second sheet."""
    book, content = Workbook(), BytesIO()
    book.active.title = "Site A" if more else "DLTs"
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    if more:
        second = book.create_sheet("Site B")
        for row in more:
            second.append(row)
    book.save(content)
    return content.getvalue()


def file(name, content):
    return {"name": name, "content": b64encode(content).decode()}


class Answer:
    """Everything that a task sent."""

    def __init__(self, task, design=DESIGN, study=None, **request):
        messages = []
        request.setdefault("draft", {"name": "design.toml", "text": design})
        self.problems = perform(task, request, messages.append, study)
        self.data = {k: v for message in messages for k, v in message.get("data", {}).items()}
        self.html = "".join(message.get("html", "") for message in messages)
        self.files = [b64decode(m["download"]["content"]) for m in messages if "download" in m]
