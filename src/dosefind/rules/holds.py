"""Limits that hold the trial at or below its current dose."""

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.order import no_higher_than
from dosefind.core.states import States, Summaries, at
from dosefind.core.wording import count, percent, setting
from dosefind.rules.limit import Limit


class Coherent(Limit[bool]):
    """No escalation straight after toxicity (Cheung 2005)."""

    stage = "ceiling"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return no_higher_than(self.ladder, states.current) | ~states.toxic_cohort

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return (
            f"there is no escalation straight after the toxicity seen at "
            f"{self.ladder.labels[state.current[0]]}"
        )

    def describe(self) -> str:
        return (
            f"There is no escalation if {setting(self.plan.target)} or more of the known outcomes "
            "in the last cohort at the current dose were DLTs."
        )


class MinComplete(Limit[int]):
    stage = "ceiling"

    def needed(self, states: States) -> Ints | int:
        """One whole cohort, when that is the setting, is the smaller cohort during a run-in."""
        if self.plan.run_in is not None and self.setting == self.plan.cohort_size:
            return self.plan.usual_size(states)
        return self.setting

    def slack(self, states: States, summaries: Summaries) -> Bools:
        complete = at(states.evaluated, states.current) >= self.needed(states)
        return no_higher_than(self.ladder, states.current) | complete

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = state.current[0]
        return (
            f"escalation needs {count(int(np.max(self.needed(state))), 'known outcome')} at "
            f"{self.ladder.labels[current]}, which has {state.evaluated[current, 0]}"
        )

    def describe(self) -> str:
        first = int(np.max(self.needed(States.empty(len(self.ladder)))))
        return (
            f"There is no escalation until the current dose has {count(self.setting, 'patient')} "
            "with a known outcome"
        ) + ("." if first == self.setting else f" ({first} until the first DLT).")


class HoldAbove(Limit[float]):
    stage = "ceiling"
    uses_posterior = True

    def slack(self, states: States, summaries: Summaries) -> Floats:
        slack = np.nextafter(self.setting, 0) - at(self.p_over(summaries), states.current)
        return np.where(no_higher_than(self.ladder, states.current), np.inf, slack)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = state.current[0]
        risk = percent(self.p_over(summaries)[current, 0], near=[self.setting])
        return (
            f"the probability of overdosing at {self.ladder.labels[current]} is {risk}, and "
            f"escalation needs it below {setting(self.setting)}"
        )

    def describe(self) -> str:
        return (
            "There is no escalation while the posterior probability of overdosing at the current "
            f"dose is {setting(self.setting)} or more."
        )
