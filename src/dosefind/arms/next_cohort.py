"""What each outcome of one arm's next cohort would lead to, were nothing else to change."""

from dataclasses import dataclass

import numpy as np

from dosefind.arms.engine import ArmsEngine
from dosefind.core.decisions import Decisions
from dosefind.engine.advice import Advice
from dosefind.policies.arms import StackedStates


def after_each_outcome(
    engine: ArmsEngine, states: StackedStates, arm: int, row: int, size: int, most_dlts: int
) -> tuple[StackedStates, Decisions]:
    """One trial, after 0, 1, ... DLTs in a cohort of that arm; and the arm's decision then."""
    plan, same = engine.policies[arm].rules[arm].alone.plan, np.zeros(most_dlts + 1, dtype=int)
    outcomes = plan.endpoint.nobody(len(same))
    outcomes[0], outcomes[1] = size, np.arange(len(same))
    arms = [each.take(same) for each in states.arms]
    arms[arm] = states.arms[arm].after(same, same + row, outcomes, plan.target)
    after = StackedStates.of(arms)
    return after, engine.decide(arm, after)


@dataclass(frozen=True, kw_only=True)
class NextOutcome:
    """One outcome of an arm's next cohort, with the advice that would follow."""

    dlts: int
    probability: float
    advice: Advice
