"""The server's CPU time from an edit of a patient to the advice and to every plot, for each kind of
design. It runs the app's tasks in this process, on invented patients, and needs no browser.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dosefind
from benchmarks.harness import EXAMPLES, Row
from dosefind.app.opening import draft_in_force
from dosefind.app.request import PageTable
from dosefind.app.tables import file_of
from dosefind.app.tasks import perform
from dosefind.core.ladder import amounts_of
from dosefind.study.history import History

SIZES = (30, 300)
EDITS = 5
TEMPLATES = Path(dosefind.__file__).parent / "templates"


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str
    folder: Path
    settings: dict[str, Any] = field(default_factory=dict)
    """In place of the design's own."""
    meetings: int = 0
    """Those on record, if it is a study."""


KINDS = (
    Kind(name="ordinal", folder=EXAMPLES / "first-in-human", settings={"backfill": None}),
    Kind(name="TITE-CRM", folder=TEMPLATES / "tite-crm"),
    Kind(name="BLRM with backfill", folder=TEMPLATES / "blrm", settings={"backfill": {"cap": 200}}),
    Kind(name="BOIN12", folder=EXAMPLES / "boin12"),
    Kind(name="averaged efficacy", folder=EXAMPLES / "efficacy"),
    Kind(name="EffTox", folder=EXAMPLES / "efftox"),
    Kind(
        name="expansion", folder=EXAMPLES / "expansion", settings={"expansion": {"patients": 100}}
    ),
    Kind(name="two schedules", folder=EXAMPLES / "two-schedules"),
    Kind(name="combination with history", folder=EXAMPLES / "combination-history"),
    Kind(name="a study after 9 meetings", folder=TEMPLATES / "blrm", meetings=9),
)


def design_of(kind: Kind) -> dosefind.Design:
    """With no early stop and no maximum, so that the trial goes on at either size."""
    design = dosefind.load_design(kind.folder / "design.toml")
    arms = [arm | {"stop": {}} for arm in design.to_dict().get("arm", ())]
    return design.changed(stop={"max_patients": 1000}, arm=arms or None, **kind.settings)


def listing(design: dosefind.Design, patients: int, edit: int = 0) -> PageTable:
    """Cohorts of three climb to the third dose and stay there. Each `edit` is one more DLT."""
    names, first = [arm.name for arm in getattr(design, "arms", ())] or [None], design.of_arm(None)
    rows = []
    for n in range(patients):
        cohort, arm = n // 3, names[n // 3 % len(names)]
        own, level = design.of_arm(arm), min(cohort // len(names), 2)
        backfill = bool(first.backfill) and level == 2 and n % 6 == 5
        expansion = bool(first.expansion) and n >= patients // 2
        level -= backfill or (expansion and n % 2)
        dlt = (level == 2 and n % 9 == 7) or (12 <= n < 12 + 2 * edit and n % 2 == 0)
        pending = bool(first.followup or first.backfill) and n >= patients - 3
        amounts = zip(own.ladder.drugs, amounts_of(own.doses[level]), strict=True)
        row = {"patient": f"invented-{n + 1}", "cohort": str(cohort + 1)}
        row |= {drug.name or "dose": f"{amount:g}" for drug, amount in amounts}
        row["dlt"] = "pending" if pending else "yes" if dlt else "no"
        row |= {"arm": arm} if arm else {}
        row |= {"grade": "3" if dlt else "2" if n % 5 == 3 else "1"} if first.uses_grades else {}
        row |= {"response": "yes" if n % 5 < 2 else "no"} if first.uses_responses else {}
        row |= {"backfill": "yes" if backfill else "no"} if first.backfill else {}
        row |= {"part": "expansion" if expansion else "escalation"} if first.expansion else {}
        if first.followup:
            row["followup"] = f"{first.followup.window / (2 if pending or dlt else 1):g}"
        rows.append(row)
    cells = tuple(tuple(row.values()) for row in rows)
    return PageTable(name="patients.csv", header=tuple(rows[0]), rows=cells)


def requests(kind: Kind, patients: int, folder: Path) -> list[dict[str, Any]]:
    """One for each edit, after the first that the page opens with."""
    design = design_of(kind)
    draft = {"name": "design.toml", "text": design.to_toml()}
    if kind.meetings:
        study = dosefind.Study.start(folder, design)
        for number in range(1, kind.meetings + 1):
            study.meet(file_of(listing(design, patients * number // (kind.meetings + 1))))
            study.decide(design.doses[2], cohort_size=4, reason="An invented reason.")
        draft = draft_in_force(History.of(folder)).model_dump(mode="json")
    tables = (listing(design, patients, edit) for edit in range(EDITS + 1))
    return [{"draft": draft, "patients": table.model_dump(mode="json")} for table in tables]


def answered(request: dict[str, Any], folder: Path | None) -> tuple[float, float]:
    """CPU seconds until the advice is sent, and until the last plot is."""
    start, sent = time.process_time(), {}

    def note(message: dict[str, Any]) -> None:
        sent.setdefault(message.get("slot"), time.process_time() - start)

    for task in ("advice", "plots"):
        if problems := perform(task, request, note, folder):
            raise RuntimeError(problems)
    return sent["advice"], time.process_time() - start


def measure() -> Iterator[Row]:
    for kind in KINDS:
        for patients in SIZES:
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                asked = requests(kind, patients, folder)
                _, *runs = (answered(each, folder if kind.meetings else None) for each in asked)
            for what, times in zip(("advice", "plots"), zip(*runs, strict=True), strict=True):
                work = f"server CPU from an edit to the {what}, {kind.name}, {patients} patients"
                yield Row(work, statistics.median(times))
