"""The end of a titration: its last cohort is filled at the same dose, if that is safe."""

import numpy as np

from dosefind.core.arrays import Bools
from dosefind.core.decisions import Summaries
from dosefind.core.order import no_higher_than
from dosefind.core.states import States, at
from dosefind.core.wording import count
from dosefind.rules.floors import NoRetreat
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan


def must_fill(plan: Plan, states: States) -> Bools:
    """Is the trial held from stepping down? Not after a DLT at another dose, which came late."""
    elsewhere = states.dlts.sum(axis=0) > at(states.dlts, states.current)
    return np.asarray((plan.to_fill(states) > 0) & ~elsewhere)


def filling_in_words(plan: Plan, state: States) -> str:
    return (
        f"the run-in has ended, and its last cohort, at {plan.ladder.labels[state.current[0]]}, "
        f"is filled with {count(int(plan.to_fill(state)[0]), 'more patient')}"
    )


class FillBeforeRise(Limit[None]):
    stage = "ceiling"
    title = "end of the run-in"
    source = "Simon (1997)"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        filled: Bools = self.plan.to_fill(states) == 0
        return no_higher_than(self.ladder, states.current) | filled

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return filling_in_words(self.plan, state)

    def describe(self) -> str:
        return (
            "When the run-in ends, its last cohort is filled to the full size at the same dose, "
            "and there is no escalation until it is."
        )


class FillBeforeFall(NoRetreat):
    title = "end of the run-in"
    source = ""

    @property
    def applies(self) -> bool:
        return True

    def holds(self, states: States) -> Bools:
        return must_fill(self.plan, states)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return filling_in_words(self.plan, state)

    def describe(self) -> str:
        return (
            "The trial does not step down before the last cohort of the run-in is filled, unless "
            "its dose is barred or there has been a DLT at another dose."
        )
