"""How a listing was read: its open questions, its columns and its rows."""

from collections.abc import Iterator
from dataclasses import replace

from dosefind.core.wording import count
from dosefind.files.listings.read import ListingRead, RowRead
from dosefind.report.document import (
    Block,
    Callout,
    Document,
    Heading,
    Paragraph,
    Preformatted,
    Sheets,
    Source,
)
from dosefind.report.provenance import data_settings, provenance
from dosefind.report.table import Cell, Table

MAX_ROWS = 200
MAX_QUESTIONS = 30


def document(result: ListingRead) -> Document:
    sources = [Source("Patient data", result.source, result.sha256)]
    if result.trial and result.trial.reading.events:
        sources.append(Source("Adverse events", *result.trial.reading.events))
    settings = data_settings(result.trial, result.design.ladder) if result.trial else []
    closing = provenance([result.design], sources, settings=settings)
    blocks = [*_verdict(result), *tables(result), closing]
    return Document("How the listing was read", blocks, result.design.name, sources)


def _verdict(result: ListingRead) -> Iterator[Block]:
    if trial := result.trial:
        totals = trial.accounting
        line = (
            f"{totals.treated:,} treated = {totals.evaluated:,} evaluated "
            f"({count(totals.dlts, 'DLT')}) + {totals.pending:,} pending + "
            f"{totals.not_evaluable:,} not evaluable"
            + (f" + {totals.off_study:,} off study." if totals.off_study else ".")
        )
        lines = [line, *trial.reading.notes]
        yield Callout(f"{result.source} is understood", lines, "note")
        if result.warnings:
            yield Callout("Warnings", [warning.message for warning in result.warnings], "warning")
        return
    title = f"{result.source} raises {count(len(result.questions), 'question')}"
    yield Callout(title, ["No advice is given until each is settled."], "warning")
    for number, question in enumerate(result.questions[:MAX_QUESTIONS], 1):
        yield Heading(f"Question {number}", 2)
        yield Paragraph(f"{question.place}: {question.text}")
        if question.remedies:
            yield Preformatted("\n".join(question.remedies))


def tables(result: ListingRead) -> Iterator[Block]:
    if result.columns:
        cells = [
            [column.header, column.role or "not read", column.note] for column in result.columns
        ]
        yield Table(["Column", "Read as", "Note"], cells, "Columns", name="columns")
    if result.rows:
        header = ["Row", "Sheet", "Patient", "Cohort", "Dose", "Read as", "Days"]
        table = Table(
            header, [_cells(result, row) for row in result.rows], "Rows", "rows", main=True
        )
        filled = [
            n for n in range(len(header)) if any(cell is not None for cell in table.column(n))
        ]
        table = table.select([n for n in filled if n != 1 or len(set(table.column(1))) > 1])
        later = len(table.rows) - MAX_ROWS
        notes = [f"Not shown: the last {count(later, 'row')}."] if later > 0 else []
        yield replace(table, rows=table.rows[:MAX_ROWS], name="", notes=notes)
        yield Sheets(lambda: [table])


def _cells(result: ListingRead, row: RowRead) -> list[Cell]:
    states = {
        "DLT": row.dlts,
        "no DLT": row.evaluated - row.dlts - row.moderates,
        "moderate event": row.moderates,
        "off study": row.off_study,
        "pending": row.pending,
        "not evaluable": row.not_evaluable,
    }
    single = sum(states.values()) == 1
    meaning = ", ".join(state if single else f"{n} {state}" for state, n in states.items() if n)
    return [
        row.row,
        row.sheet,
        None if row.patient.startswith(("row ", "cohort ")) else row.patient or None,
        row.cohort,
        None if row.dose is None else result.design.ladder.label(row.dose),
        meaning or f"passed over: {row.note}",
        row.followup,
    ]
