"""BOIN12's look-up table: how desirable a dose is, from its own patients' outcomes."""

from dataclasses import dataclass

import numpy as np

from dosefind.policies.boin12 import BOIN12Policy

MAX_PATIENTS = 60
MAX_PATIENTS_JOINTLY = 24
"""Where the patients with both outcomes matter too, the table grows as the fourth power."""


@dataclass(frozen=True, kw_only=True)
class DesirabilityRow:
    patients: int
    dlts: int
    responses: int
    both: int | None
    """Patients with a DLT and a response; None if the utilities make that irrelevant."""
    desirability: float
    rank: int | None
    """Among the admissible rows of this table, 1 for the least desirable; None for the others."""
    barred_by: str | None
    """eliminate or futile."""


def desirability_rows(policy: BOIN12Policy, patients: int) -> tuple[DesirabilityRow, ...]:
    """For no patient, and for each whole number of cohorts up to so many patients."""
    plan, jointly = policy.plan, bool(policy.desirability.utility.interaction)
    most = min(patients, MAX_PATIENTS_JOINTLY if jointly else MAX_PATIENTS)
    step = 1 if plan.run_in or plan.larger_cohorts else plan.cohort_size
    outcomes = np.hstack([plan.endpoint.cohort_outcomes(n) for n in range(0, most + 1, step)])
    if not jointly:
        outcomes = outcomes[:, outcomes[3] == np.minimum(outcomes[1], outcomes[2])]
    first = np.zeros_like(outcomes[0])
    states = plan.beginning().after(first, first, outcomes, plan.target)
    safe = policy.not_eliminated(states)
    admissible, score = policy.admissible(states, safe)[0], policy.desirability(states)[0]
    ranks = 1 + np.sort(score[admissible]).searchsorted(score)
    return tuple(
        DesirabilityRow(
            patients=n,
            dlts=dlts,
            responses=responses,
            both=both if jointly else None,
            desirability=float(score[row]),
            rank=int(ranks[row]) if admissible[row] else None,
            barred_by=None if admissible[row] else "futile" if safe[0, row] else "eliminate",
        )
        for row, (n, dlts, responses, both) in enumerate(outcomes.T.tolist())
    )
