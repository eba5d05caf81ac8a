"""The flow of participants by dose, and the listing of DLTs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.trial import Accounting, Details, Record, Trial
from dosefind.core.wording import count, listed
from dosefind.report.document import Block, Paragraph
from dosefind.report.labels import in_order
from dosefind.report.table import Cell, Table


def flow(result: Recommendation) -> Table:
    trial = result.trial
    counted = [*zip(result.ladder.labels, result.doses, strict=True)]
    given: list[tuple[str, DoseRow | Accounting]] = [each for each in counted if each[1].treated]
    header = ["Dose", "Treated", "Not evaluable", "Off study", "Pending", "Evaluated"]
    rows: list[list[Cell]] = [
        [
            *(label, n.treated, n.not_evaluable, n.off_study, n.pending, n.evaluated),
            *(n.evaluated - n.dlts, n.dlts),
        ]
        for label, n in [*given, ("All doses", trial.accounting)]
    ]
    named = {
        "Not evaluable": with_reasons(trial, "not_evaluable"),
        "Off study": with_reasons(trial, "off_study"),
        "Pending": trial.accounting.pending_patients,
        "Planned, and never given": [label for label, row in counted if not row.treated],
    }
    table = Table(
        [*header, "No DLT", "DLT"],
        rows,
        "Participant flow by dose",
        "participants",
        notes=[f"{what}: {listed(each, most=len(each))}." for what, each in named.items() if each],
    )
    unused = () if trial.accounting.off_study else [header.index("Off study")]
    return table.select([n for n in range(len(table.header)) if n not in unused])


def who(record: Record, patients: int) -> str:
    """The patient's id, or so many of a row that holds several."""
    if record.treated == 1:
        return record.patient
    return f"{count(patients, 'patient')} in {record.patient}"


def with_reasons(trial: Trial, state: Literal["not_evaluable", "off_study"]) -> list[str]:
    """Those patients, each with any reason that the listing gives."""
    names = []
    for record in in_order(trial):
        if patients := getattr(record, state):
            reason, name = record.details.reason if record.details else "", who(record, patients)
            names.append(f"{name} ({reason})" if reason else name)
    return names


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
