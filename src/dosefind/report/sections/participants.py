"""For a study report: the flow of participants by dose, and the listing of DLTs."""

from collections.abc import Iterator

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.trial import Accounting, Details, Record
from dosefind.core.wording import listed
from dosefind.report.document import Block, Paragraph
from dosefind.report.table import Cell, Table


def flow(result: Recommendation) -> Table:
    trial = result.trial
    counted = [*zip(result.ladder.labels, result.doses, strict=True)]
    given: list[tuple[str, DoseRow | Accounting]] = [each for each in counted if each[1].treated]
    rows: list[list[Cell]] = [
        [label, n.treated, n.not_evaluable, n.pending, n.evaluated, n.evaluated - n.dlts, n.dlts]
        for label, n in [*given, ("All doses", trial.accounting)]
    ]
    named = {
        "Not evaluable": [_with_reason(each) for each in trial.records if each.not_evaluable],
        "Pending": trial.accounting.pending_patients,
        "Planned, and never given": [label for label, row in counted if not row.treated],
    }
    return Table(
        ["Dose", "Treated", "Not evaluable", "Pending", "Evaluated", "No DLT", "DLT"],
        rows,
        "Participant flow by dose",
        "participants",
        notes=[f"{what}: {listed(who, most=len(who))}." for what, who in named.items() if who],
    )


def _with_reason(record: Record) -> str:
    reason = record.details.reason if record.details else ""
    who = record.patient if record.treated == 1 else f"{record.not_evaluable} in {record.patient}"
    return f"{who} ({reason})" if reason else who


def dlt_listing(result: Recommendation) -> Iterator[Block]:
    """Every DLT, with whatever the listing says of it."""
    trial = result.trial
    rows: list[list[Cell]] = [
        [
            record.patient if record.treated == 1 else f"{record.dlts} in {record.patient}",
            result.ladder.label(record.dose),
            None if record.cohort is None else trial.cohorts[record.cohort],
            (details := record.details or Details()).term,
            details.grade,
            str(record.start or ""),
            str(details.onset or ""),
            "" if record.followup is None else f"{record.followup:g}",
        ]
        for record in trial.records
        if record.dlts
    ]
    if not rows:
        yield Paragraph("No participant had a DLT.")
        return
    header = ["Participant", "Dose", "Cohort", "Event", "Grade", "First dose", "Onset"]
    table = Table([*header, "Days to onset"], rows, name="dlts")
    yield table.select([n for n in range(len(table.header)) if any(table.column(n))])
    if not any(table.column(3)):
        yield Paragraph("The listing does not say what the events were.", quiet=True)
