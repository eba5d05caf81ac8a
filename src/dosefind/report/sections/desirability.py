"""BOIN12's two tables: which doses are compared, and how desirable each is."""

from collections.abc import Iterator
from dataclasses import astuple
from itertools import groupby

import numpy as np

from dosefind.core.wording import MISSING, fixed
from dosefind.planning.decision_table import DecisionTable
from dosefind.policies.boin12 import BOIN12, BOIN12Policy
from dosefind.report.document import Block, Sheets
from dosefind.report.table import Cell, Table

MAX_SHOWN = 9
"""Patients at a dose, in the printed table of desirability."""
_MARKS = {"eliminate": "T", "futile": "F"}


def span(low: int | None, high: int | None) -> str:
    if low is None or high is None or low > high:
        return MISSING
    return str(low) if low == high else f"{low} to {high}"


def candidates(result: DecisionTable, highlight: int | None, step: int) -> Table:
    design, policy = result.design.counting, result.design.policy
    assert isinstance(design, BOIN12)
    assert isinstance(policy, BOIN12Policy)
    shown = [row for row in result.rows if row.patients % step == 0 or row.patients == highlight]
    rows: list[list[Cell]] = []
    for n, up, down, eliminate, _ in shown:
        most = n if down is None else down - 1
        up = most if n < design.n_star else up
        futile = policy.futility and policy.futility.bars(np.array(n), np.arange(n + 1)).sum()
        spans = (0, up), (0 if up is None else up + 1, most), (down, n), (eliminate, n)
        rows.append([n, *(span(*each) for each in spans), span(0, int(futile or 0) - 1)])
    note = (
        "Any of three: the most desirable admissible one of the current dose and its neighbours. "
        "Not up: the same, without the higher. Down: the highest admissible dose below."
    )
    if design.n_explore:
        note += f" From {design.n_explore} known outcomes, an untried dose above comes first."
    return Table(
        ["Known outcomes", "Any of three", "Not up", "Down", "Eliminate", "Futile dose"],
        rows,
        "The choice of doses, by the outcomes at the current dose",
        name="decisions",
        groups=["", *["Number of DLTs"] * 4, "Responses"],
        highlight=[place for place, row in enumerate(shown) if row.patients == highlight],
        right=range(6),
        notes=[note],
    )


def desirability(result: DecisionTable) -> Iterator[Block]:
    """A line for each number of patients and of DLTs, and a column for each of responses."""
    if not (found := result.desirability_rows):
        return
    jointly = found[0].both is not None
    shown = [row for row in found if row.patients <= (6 if jointly else MAX_SHOWN)]
    most, rows = shown[-1].patients, list[list[Cell]]()
    shown.sort(key=lambda row: (row.patients, row.dlts, row.both or 0))
    for counts, line in groupby(shown, lambda row: (row.patients, row.dlts, row.both)):
        cells: list[Cell] = [None] * (most + 1)
        for row in line:
            cells[row.responses] = _MARKS.get(row.barred_by or "") or fixed(
                100 * row.desirability, 1
            )
        rows.append([*counts[: 2 + jointly], *cells])
    header = ["Patients", "DLTs", *["Both"] * jointly]
    notes = ["T: eliminated as too toxic. F: futile. A .csv or .xlsx report has ranks too."]
    if found[-1].patients > most:
        notes[0] += f" It goes on to {found[-1].patients} patients."
    yield Table(
        [*header, *map(str, range(most + 1))],
        rows,
        "The desirability of a dose, in percent",
        groups=[*[""] * len(header), *["Responses"] * (most + 1)],
        right=range(len(header) + most + 1),
        notes=notes,
    )
    names = ["Patients", "DLTs", "Responses", "Both", "Desirability", "Rank", "Barred by"]
    yield Sheets(lambda: [Table(names, [astuple(row) for row in found], name="desirability")])
