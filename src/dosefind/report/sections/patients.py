"""The data: where every patient went, by dose, by cohort and one by one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.ladder import amounts_of
from dosefind.core.trial import Record
from dosefind.core.wording import count, fixed, listed
from dosefind.report.document import Block, Heading, Paragraph, Sheets
from dosefind.report.labels import in_order, sentence
from dosefind.report.sections.advice import reading_notes
from dosefind.report.sections.participants import dlt_table, who, with_reasons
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
            ("Off study, and not waited for", with_reasons(trial, "off_study")),
        )
        if names
    ]
    yield Table(["Dose", *counts], rows, "By dose", name="patients", notes=notes)
    if trial.cohorts:
        yield from _latest(_by_cohort(result))
    else:
        yield Paragraph("The data do not give the order of the cohorts.")
    if totals.dlts:
        yield from _latest(dlt_table(result, "Patient", "Dose-limiting toxicities"))
    if any(record.not_evaluable and record.details for record in trial.records):
        yield from _latest(_not_evaluable(result))
    if result.design.followup and any(record.followup is not None for record in trial.records):
        yield from _latest(_follow_up(result))
    yield from reading_notes(trial)


def _latest(table: Table) -> Iterator[Block]:
    """The last rows for the page, and all of them for the exported sheet."""
    earlier = len(table.rows) - MAX_ROWS
    notes = [f"Not shown: the first {count(earlier, 'row')}."] if earlier > 0 else []
    yield replace(table, rows=table.rows[-MAX_ROWS:], name="", notes=[*table.notes, *notes])
    yield Sheets(lambda: [table])


def _not_evaluable(result: Recommendation) -> Table:
    rows: list[list[Cell]] = [
        [
            who(record, record.not_evaluable),
            result.ladder.label(record.dose),
            sentence(record.details.reason) if record.details else "",
        ]
        for record in result.trial.records
        if record.not_evaluable
    ]
    caption = "Patients who are not evaluable"
    return Table(["Patient", "Dose", "Reason"], rows, caption, "not evaluable")


def _follow_up(result: Recommendation) -> Table:
    """Each patient's days in the window, and the weight that the likelihood gave them."""
    followup, observed, modelled = result.design.followup, result.observed, result.design.fits_curve
    assert followup
    partial = observed.state.partial
    weights = (
        dict(zip(observed.in_follow_up, partial.weights[:, 0], strict=True)) if partial else {}
    )
    rows: list[list[Cell]] = []
    for record in in_order(result.trial):
        outcomes = (
            (record.dlts, "DLT", 1.0),
            (record.evaluated - record.dlts, "No DLT", 1.0),
            (record.pending, "Pending", weights.get(record, 0.0)),
            (record.off_study, "Off study", weights.get(record, 0.0)),
            (record.not_evaluable, "Not evaluable", 0.0),
        )
        for patients, outcome, weight in outcomes:
            if not patients:
                continue
            days = None if outcome == "Not evaluable" else record.followup
            if outcome == "No DLT":
                days = followup.window
            rows.append(
                [
                    who(record, patients),
                    result.ladder.label(record.dose),
                    str(record.start or ""),
                    outcome,
                    days,
                    fixed(weight, 2, near=[0, 1]),
                ]
            )
    note = f"Days run from the first dose to a DLT, or else up to {followup.window:g}."
    if modelled:
        note += " A patient with a weight under 1 counts only in part, as free of a DLT so far."
    table = Table(
        ["Patient", "Dose", "First dose", "Outcome", "Days", "Weight"],
        rows,
        "Follow-up and weight by patient" if modelled else "Follow-up by patient",
        "follow-up",
        notes=[note],
    )
    dated = [2] if any(table.column(2)) else []
    return table.select([0, 1, *dated, 3, 4, *([5] if modelled else [])])


def _by_cohort(result: Recommendation) -> Table:
    def place(record: Record) -> tuple[int, bool, tuple[float, ...]]:
        return record.cohort or 0, record.backfill, amounts_of(record.dose)

    trial, columns = result.trial, _counts(result)
    named = "patient" in trial.reading.columns and trial.accounting.dlts > 0
    rows: list[list[Cell]] = []
    for (rank, backfill, _), run in groupby(sorted(trial.records, key=place), place):
        records = list(run)
        counts = map(attrgetter(*columns.values()), records)
        rows.append(
            [
                trial.cohorts[rank] + (" (backfill)" if backfill else ""),
                result.ladder.label(records[0].dose),
                *map(sum, zip(*counts, strict=True)),
                *([listed(r.patient for r in records if r.dlts)] if named else []),
            ]
        )
    header = ["Cohort", "Dose", *columns, *(["With a DLT"] if named else [])]
    return Table(header, rows, "By cohort", "cohorts")
