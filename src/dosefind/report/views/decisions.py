"""A comparator's decision table, and what a meeting sees of a comparator in place of a model."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from dosefind.core.wording import percent
from dosefind.planning.decision_table import MAX_TABLE_PATIENTS, DecisionTable, decision_table
from dosefind.policies.counting import PendingRow
from dosefind.report.document import Block, Bullets, Document, Heading, Sheets, Source
from dosefind.report.labels import sentence
from dosefind.report.provenance import provenance
from dosefind.report.sections.desirability import candidates, desirability, span
from dosefind.report.table import Cell, Table

if TYPE_CHECKING:
    from dosefind.analysis.recommendation import Recommendation

MAX_SHOWN = 18
"""Patients at a dose, in the printed table of decisions with outcomes pending."""


def document(result: DecisionTable) -> Document:
    design = result.design
    sources = [Source("Design", design.source, design.sha256)]
    blocks: list[Block] = [
        thresholds(result),
        *with_pending(result),
        *desirability(result),
        Heading("The rules"),
        Bullets([clause.text for clause in design.policy.describe()]),
        provenance([design], sources),
    ]
    title = design.models[0].statement(design.ladder).title
    return Document(f"Decision table: {title}", blocks, design.name, sources)


def thresholds(result: DecisionTable, *, highlight: int | None = None, step: int = 1) -> Table:
    """A row for every `step` patients, and for the highlighted number."""
    design = result.design
    if result.desirability_rows:
        return candidates(result, highlight, step)
    header = ["Known outcomes", "Escalate", "Stay", "De-escalate", "Eliminate the dose"]
    header += ["Stop, at the lowest dose"] if design.stop.too_toxic else []
    shown = [row for row in result.rows if row.patients % step == 0 or row.patients == highlight]

    rows: list[list[Cell]] = []
    for n, up, down, *barring in shown:
        stay = span(0 if up is None else up + 1, n if down is None else down - 1)
        rows.append([n, span(0, up), stay, *(span(least, n) for least in (down, *barring))])
    notes = [
        "An eliminated dose is never given again, nor any above it; if it is the lowest, the trial "
        "stops. The trial stays where the table points to a dose that is eliminated or absent."
    ]
    if design.limits.coherent or design.limits.max_fold:
        notes.append("The design's other limits can also hold an escalation back.")
    return Table(
        header,
        [row[: len(header)] for row in rows],
        "The decision, by the number of DLTs at the current dose",
        name="decisions",
        groups=["", *["Number of DLTs"] * (len(header) - 1)],
        highlight=[place for place, row in enumerate(shown) if row.patients == highlight],
        right=range(len(header)),
        notes=notes,
    )


def with_pending(result: DecisionTable, patients: int | None = None) -> Iterator[Block]:
    """The decisions while outcomes are pending, for all numbers of patients or for one."""
    found = [row for row in result.pending_rows if patients in (None, row.patients)]
    if not found:
        return
    timed = any(row.stft is not None for row in result.pending_rows)
    lines = list(_pending_lines(row for row in found if patients or row.patients <= MAX_SHOWN))
    notes = ["Patients: all those at the dose, pending or not."]
    if timed:
        notes.append("STFT: the pending patients' total follow-up, divided by the DLT window.")
    if not patients and found[-1].patients > MAX_SHOWN:
        notes.append(f"A .csv or .xlsx report goes on past {MAX_SHOWN} patients.")
    caption = "The decision while outcomes are pending at the current dose"
    header = ["Patients", "DLTs", "Pending", "Decision"]
    yield Table(header, lines, caption, right=range(3), notes=[" ".join(notes)])
    rows = [[row.patients, row.dlts, row.pending, row.action, row.stft] for row in found]
    yield Sheets(lambda: [Table([*header, "STFT"], rows, name="decisions with pending")])


def _pending_lines(rows: Iterable[PendingRow]) -> Iterator[list[Cell]]:
    """A line for each run of rows with one decision."""

    def decision(row: PendingRow) -> str:
        if row.stft is None:
            return sentence(row.action)
        side = "≥" if row.action == "escalate" else "≤"
        return f"{sentence(row.action)} if STFT {side} {row.stft:.2f}; otherwise stay"

    def key(row: PendingRow) -> tuple[int, int, str]:
        return row.patients, -1 if row.action == "eliminate" else row.dlts, decision(row)

    ordered = sorted(rows, key=lambda row: (row.patients, row.dlts, row.pending))
    for (patients, _, words), group in groupby(ordered, key):
        run = list(group)
        dlts, pending = [row.dlts for row in run], [row.pending for row in run]
        yield [patients, span(min(dlts), max(dlts)), span(min(pending), max(pending)), words]


def comparator_blocks(result: "Recommendation") -> Iterator[Block]:
    """The part of the table that the trial is in, and any isotonic estimates."""
    design, state, rules = result.design, result.observed.state, result.policy
    known = int(state.evaluated[state.current[0], 0]) if state.current[0] >= 0 else 0
    ahead = (design.counting and design.counting.most_at_dose) or known + 3 * design.cohort_size
    if (patients := max(int(state.given.max()), ahead)) <= MAX_TABLE_PATIENTS:
        table = decision_table(design, patients=patients)
        yield thresholds(table, highlight=known, step=design.cohort_size)
        if (enrolled := int(state.given[state.current[0], 0])) > known:
            yield from with_pending(decision_table(design, patients=enrolled), enrolled)
    if (estimates := rules.own_estimate(state)) is None or not state.evaluated.any():
        return
    fit = estimates[:, 0]
    evaluated, dlts = state.evaluated[:, 0], state.dlts[:, 0]
    yield Table(
        ["Dose", "DLTs", "Observed rate", "Isotonic estimate"],
        [
            [
                result.ladder.labels[row],
                f"{dlts[row]}/{evaluated[row]}",
                percent(dlts[row] / evaluated[row]),
                "eliminated" if np.isnan(fit[row]) else percent(fit[row]),
            ]
            for row in evaluated.nonzero()[0].tolist()
        ],
        "The estimates from which a dose is selected when the trial stops",
        name="isotonic",
        right=[1, 3],
        notes=["Neighbouring doses are pooled wherever the observed rate falls as the dose rises."],
    )
