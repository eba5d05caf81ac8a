"""A comparator's decision table, and what a meeting sees of a comparator in place of a model."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from dosefind.core.wording import MISSING, percent
from dosefind.planning.decision_table import MAX_TABLE_PATIENTS, DecisionTable, decision_table
from dosefind.report.document import Block, Bullets, Document, Heading, Source
from dosefind.report.provenance import provenance
from dosefind.report.table import Cell, Table

if TYPE_CHECKING:
    from dosefind.analysis.recommendation import Recommendation


def document(result: DecisionTable) -> Document:
    design = result.design
    sources = [Source("Design", design.source, design.sha256)]
    blocks: list[Block] = [
        thresholds(result),
        Heading("The rules"),
        Bullets([clause.text for clause in design.policy.describe()]),
        provenance([design], sources),
    ]
    title = design.models[0].statement(design.ladder).title
    return Document(f"Decision table: {title}", blocks, design.name, sources)


def thresholds(result: DecisionTable, *, highlight: int | None = None, step: int = 1) -> Table:
    """A row for every `step` patients, and for the highlighted number."""
    design = result.design
    header = ["Known outcomes", "Escalate", "Stay", "De-escalate", "Eliminate the dose"]
    header += ["Stop, at the lowest dose"] if design.stop.too_toxic else []
    shown = [row for row in result.rows if row.patients % step == 0 or row.patients == highlight]

    def span(low: int | None, high: int | None) -> str:
        if low is None or high is None or low > high:
            return MISSING
        return str(low) if low == high else f"{low} to {high}"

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


def comparator_blocks(result: "Recommendation") -> Iterator[Block]:
    """The part of the table that the trial is in, and any isotonic estimates."""
    design, state, rules = result.design, result.observed.state, result.policy
    known = int(state.evaluated[state.current[0], 0]) if state.current[0] >= 0 else 0
    ahead = (design.counting and design.counting.most_at_dose) or known + 3 * design.cohort_size
    if (patients := max(known, ahead)) <= MAX_TABLE_PATIENTS:
        table = decision_table(design, patients=patients)
        yield thresholds(table, highlight=known, step=design.cohort_size)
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
