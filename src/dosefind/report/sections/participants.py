"""The flow of participants by dose, and the listing of DLTs."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.trial import Accounting, Details, Record, Trial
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
        notes=[f"{what}: {listed(each, most=len(each))}." for what, each in named.items() if each],
    )


def in_order(trial: Trial) -> list[Record]:
    """By cohort, then by the first dose, then by id, with P9 before P10."""
    return sorted(
        trial.records, key=lambda r: (r.cohort or 0, r.start or date.min, len(r.patient), r.patient)
    )


def who(record: Record, patients: int) -> str:
    """The patient's id, or so many of a row that holds several."""
    return record.patient if record.treated == 1 else f"{patients} in {record.patient}"


def _with_reason(record: Record) -> str:
    reason, name = (
        record.details.reason if record.details else "",
        who(record, record.not_evaluable),
    )
    return f"{name} ({reason})" if reason else name


def dlt_table(result: Recommendation, person: str, caption: str = "") -> Table:
    """Every DLT, with whatever the listing says of it. `person` heads the column of ids."""
    trial = result.trial
    rows: list[list[Cell]] = [
        [
            who(record, record.dlts),
            result.ladder.label(record.dose),
            None if record.cohort is None else trial.cohorts[record.cohort],
            (details := record.details or Details()).term,
            details.grade,
            str(record.start or ""),
            str(details.onset or ""),
            "" if record.followup is None else f"{record.followup:g}",
        ]
        for record in in_order(trial)
        if record.dlts
    ]
    header = [person, "Dose", "Cohort", "Event", "Grade", "First dose", "Onset", "Days to onset"]
    table = Table(header, rows, caption, "dlts", right=[len(header) - 1])
    if not any(table.column(header.index("Event"))):
        table = replace(table, notes=["The data do not say what the events were."])
    return table.select([n for n in range(len(header)) if any(table.column(n))])


def dlt_listing(result: Recommendation) -> Iterator[Block]:
    if result.trial.accounting.dlts:
        yield dlt_table(result, "Participant")
    else:
        yield Paragraph("No participant had a DLT.")
