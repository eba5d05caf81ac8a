"""The data: where every patient went, by dose and by cohort."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.ladder import amounts_of
from dosefind.core.trial import Record
from dosefind.core.wording import count, listed
from dosefind.report.document import Block, Heading, Paragraph, Sheets
from dosefind.report.sections.advice import how_read
from dosefind.report.table import Cell, Table

MAX_ROWS = 200


def _counts(result: Recommendation) -> dict[str, str]:
    """The heading of each count, and its name in a record and in a row of the table by dose."""
    counts = {"Treated": "treated", "Evaluated": "evaluated", "DLTs": "dlts"}
    counts |= {"Moderate": "moderates"} if result.design.uses_grades else {}
    counts |= {"Pending": "pending", "Not evaluable": "not_evaluable"}
    return counts | ({"Off study": "off_study"} if result.trial.accounting.off_study else {})


def patients(result: Recommendation) -> Iterator[Block]:
    trial, counts = result.trial, _counts(result)
    yield Heading("Patients")
    rows: list[list[Cell]] = [
        [label, *attrgetter(*counts.values())(row)]
        for label, row in zip(result.ladder.labels, result.doses, strict=True)
        if row.treated
    ]
    totals = trial.accounting
    rows.append(
        [
            "All doses",
            *(sum(getattr(row, name) for row in result.doses) for name in counts.values()),
        ]
    )
    notes = [
        f"{state}: {listed(names, most=MAX_ROWS)}."
        for state, names in (
            ("Pending", totals.pending_patients),
            ("Not evaluable, and counted nowhere else", totals.not_evaluable_patients),
            ("Off study, and not waited for", totals.off_study_patients),
        )
        if names
    ]
    yield Table(
        ["Dose", *counts], rows, "By dose", name="patients", notes=[*notes, *how_read(trial)]
    )
    if trial.cohorts:
        table = _by_cohort(result)
        earlier = len(table.rows) - MAX_ROWS
        notes = [f"Not shown: the first {count(earlier, 'row')}."] if earlier > 0 else []
        yield replace(table, rows=table.rows[-MAX_ROWS:], name="", notes=notes)
        yield Sheets(lambda: [table])
    else:
        yield Paragraph("The data do not give the order of the cohorts.")
    yield from _details(result)


def _details(result: Recommendation) -> Iterator[Block]:
    """What the listing tells of each DLT, and of each patient who is not evaluable."""
    rows: list[list[Cell]] = [
        [
            record.patient,
            result.ladder.label(record.dose),
            "DLT" if record.dlts else "Not evaluable",
            details.term,
            details.grade,
            str(details.onset or ""),
            details.reason,
        ]
        for record in result.trial.records
        if (details := record.details) and (record.dlts or record.not_evaluable)
    ]
    if not rows:
        return
    header = ["Patient", "Dose", "Outcome", "Term", "Grade", "Onset", "Reason"]
    table = Table(header, rows, "DLTs, and patients who are not evaluable", "details")
    table = table.select([n for n in range(len(header)) if any(table.column(n))])
    earlier = len(rows) - MAX_ROWS
    notes = [f"Not shown: the first {count(earlier, 'row')}."] if earlier > 0 else []
    yield replace(table, rows=table.rows[-MAX_ROWS:], name="", notes=notes)
    yield Sheets(lambda: [table])


def _by_cohort(result: Recommendation) -> Table:
    def place(record: Record) -> tuple[int, bool, tuple[float, ...]]:
        return record.cohort or 0, record.backfill, amounts_of(record.dose)

    trial, named = result.trial, "patient" in result.trial.reading.columns
    rows: list[list[Cell]] = []
    for (rank, backfill, _), run in groupby(sorted(trial.records, key=place), place):
        records = list(run)
        counts = map(attrgetter(*_counts(result).values()), records)
        rows.append(
            [
                trial.cohorts[rank] + (" (backfill)" if backfill else ""),
                result.ladder.label(records[0].dose),
                *map(sum, zip(*counts, strict=True)),
                *([listed(r.patient for r in records if r.dlts)] if named else []),
            ]
        )
    return Table(
        ["Cohort", "Dose", *_counts(result), *["With a DLT"] * named], rows, "By cohort", "cohorts"
    )
