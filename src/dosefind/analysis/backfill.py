"""Where one trial may backfill today."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.decisions import Decisions
from dosefind.core.ladder import Dose
from dosefind.core.order import no_higher_than
from dosefind.core.states import States
from dosefind.core.trial import Trial
from dosefind.policies.policy import Policy


@dataclass(frozen=True, kw_only=True)
class BackfillDose:
    """A dose below the current one."""

    dose: Dose
    places: int
    """How many more patients it may take; 0 if it is closed."""
    closed_by: str
    """Why it is closed, as a phrase; blank if it is open."""


def backfill_doses(
    policy: Policy, trial: Trial, state: States, known: Decisions
) -> tuple[BackfillDose, ...]:
    """From the lowest up. `known` is the decision on the known outcomes."""
    backfill, ladder = policy.plan.backfill, policy.ladder
    if backfill is None or state.current[0] < 0:
        return ()
    responded = np.zeros((len(ladder), 1), dtype=bool)
    responded[[ladder.rows[r.dose] for r in trial.records if r.response == "yes"]] = True
    tolerated = policy.open_to_backfill(state, lambda _: known)
    places = backfill.room(ladder, state, responded) * tolerated

    def closed_by(row: int) -> str:
        reasons = {
            f"the {policy.whole} is full": policy.plan.is_full(state)[0],
            "the known outcomes call for a stop": known.stops[0],
            "it is above the last dose given": not ladder.at_most[row, state.last_dose[0]],
            "it is futile": known.futile is not None and known.futile[row, 0],
            "it is above the next dose": policy.plan.efficacy and not tolerated[row, 0],
            "the DLTs so far rule it out": not tolerated[row, 0],
            "it has no known outcome": not state.evaluated[row, 0],
            f"it has reached the cap of {backfill.cap}": state.evaluable[row, 0] >= backfill.cap,
            f"the {policy.whole} has its {backfill.total} backfill patients": backfill.total
            and not backfill.left(state).any(),
            "no response has been seen at or below it": True,
        }
        return next(reason for reason, holds in reasons.items() if holds)

    below = no_higher_than(ladder, state.current)[:, 0] & ladder.planned
    below[state.current[0]] = False
    return tuple(
        BackfillDose(
            dose=ladder.doses[row],
            places=int(places[row, 0]),
            closed_by="" if places[row, 0] else closed_by(row),
        )
        for row in np.flatnonzero(below).tolist()
    )
