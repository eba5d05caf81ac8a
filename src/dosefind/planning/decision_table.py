"""A comparator's decisions as a table, to be looked up by the counts at the current dose."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Bools
from dosefind.core.decisions import NO_SUMMARIES
from dosefind.core.errors import InputError
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.planning.desirability_table import DesirabilityRow, desirability_rows
from dosefind.policies.boin12 import BOIN12Policy
from dosefind.policies.counting import DOWN, UP, CountingPolicy, PendingRow
from dosefind.result import Result
from dosefind.rules.holds import MinComplete

MAX_TABLE_PATIENTS = 300
USUAL_PATIENTS = 30


class Thresholds(NamedTuple):
    """Numbers of DLTs among so many known outcomes at a dose; None where no number will do."""

    patients: int
    escalate_at_most: int | None
    deescalate_at_least: int | None
    eliminate_at_least: int | None
    stop_at_least: int | None
    """At the lowest dose, by elimination or `stop.too_toxic`."""


@dataclass(frozen=True, eq=False)
class DecisionTable(Result):
    view = "decisions"

    design: Design
    rows: tuple[Thresholds, ...]
    boundaries: tuple[float, float] | None
    """BOIN's λ_e and λ_d."""
    pending_rows: tuple[PendingRow, ...] = ()
    """For TITE-BOIN and rolling six, which decide while outcomes are pending."""
    desirability_rows: tuple[DesirabilityRow, ...] = ()
    """For BOIN12."""

    def to_dict(self) -> dict[str, Any]:
        low, high = self.boundaries or (None, None)
        scores = [asdict(row) for row in self.desirability_rows]
        return {
            "type": self.design.models[0].type,
            "lambda_e": low,
            "lambda_d": high,
            "rows": [row._asdict() for row in self.rows],
            "pending_rows": [asdict(row) for row in self.pending_rows],
            **({"desirability_rows": scores} if scores else {}),
        }


def decision_table(design: DesignLike, *, patients: int | None = None) -> DecisionTable:
    """The decision table of a design that decides from counts, such as BOIN or 3+3.

    Args:
        design: A design, its file or its settings.
        patients: The most at one dose: by default `stop.max_patients`, or 6 for a 3+3 design.

    Example:
        >>> design = {"doses": [5, 10], "target": 0.3, "model": {"type": "boin"}}
        >>> dosefind.decision_table(design, patients=3).rows[-1].deescalate_at_least
        2
    """
    design = load_design(design)
    rules = design.policy
    if not design.counting or not isinstance(rules, CountingPolicy):
        raise InputError(
            f"{design.source}, model: only a design such as boin or 3+3 decides from the counts at "
            "one dose. For this design's decisions, use dosefind pathways."
        )
    if patients is None:
        usual = design.counting.most_at_dose or design.stop.max_patients or USUAL_PATIENTS
        patients = min(usual, MAX_TABLE_PATIENTS)
    patients = whole_number("patients", patients, 1, MAX_TABLE_PATIENTS)

    # Every count, as a trial that has used only the lowest dose, is put to the rules themselves.
    evaluated, dlts = (counts[1:] for counts in np.tril_indices(patients + 1))
    first = np.zeros_like(dlts)
    outcomes = design.endpoint.nobody(len(dlts))
    outcomes[:2] = evaluated, dlts
    states = design.plan.beginning().after(first, first, outcomes, design.target)
    moves, eliminated = rules.boundaries.moves(evaluated, dlts), np.zeros(len(dlts), dtype=bool)
    if eliminate := rules.safety.get("eliminate"):
        eliminated = ~eliminate.slack(states, NO_SUMMARIES)[0].astype(bool)
    rises = (moves == UP) & ~eliminated
    for limit in rules.ceilings:
        if isinstance(limit, MinComplete):
            rises &= evaluated >= limit.needed(states)

    def edge(holds: Bools, place: int) -> list[int | None]:
        found = (dlts[holds & (evaluated == n)] for n in range(1, patients + 1))
        return [int(counts[place]) if len(counts) else None for counts in found]

    rows = zip(
        range(1, patients + 1),
        edge(rises, -1),
        edge((moves == DOWN) | eliminated, 0),
        edge(eliminated, 0),
        edge(~rules.not_eliminated(states)[0], 0),
        strict=True,
    )
    thresholds = tuple(map(Thresholds._make, rows))
    return DecisionTable(
        design=design,
        rows=thresholds,
        boundaries=rules.boundaries.rates,
        pending_rows=tuple(rules.pending_table(patients)),
        desirability_rows=desirability_rows(rules, patients)
        if isinstance(rules, BOIN12Policy)
        else (),
    )
