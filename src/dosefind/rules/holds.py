"""Limits that hold the trial at or below its current dose."""

from collections.abc import Iterator

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Summaries
from dosefind.core.order import no_higher_than
from dosefind.core.states import States, at, is_toxic
from dosefind.core.wording import count, percent, setting
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan


class Untested(Limit[None]):
    """A dose at which nobody is evaluated or pending is no base for going higher. Always on."""

    stage = "ceiling"
    title = "no evaluable patient"

    def __init__(self, plan: Plan) -> None:
        super().__init__("untested", None, plan)

    def binds(self, states: States) -> bool:
        """Only a trial with a patient who is not evaluable can meet it."""
        return states.last_given is not None

    def slack(self, states: States, summaries: Summaries) -> Bools:
        allowed = np.ones(states.dlts.shape, dtype=bool)
        for dose in (states.last_dose, states.current):
            allowed &= no_higher_than(self.ladder, dose) | (at(states.evaluable, dose) > 0)
        return allowed

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        last_dose = state.last_dose[0]
        if self.ladder.at_most[row, last_dose]:
            return f"no patient is evaluable yet, and the trial starts at {self._start}"
        return f"no patient at {self.ladder.labels[last_dose]} is evaluated or pending"

    def describe(self) -> str:
        return (
            "If no patient at the last dose given is evaluated or pending, the next dose is no "
            "higher, and the other rules count from the highest dose that has such a patient. "
            f"If there is none, the next dose is at most {self._start}."
        )

    @property
    def _start(self) -> str:
        return self.ladder.label(self.plan.start)


class Coherent(Limit[bool]):
    """No escalation straight after toxicity (Cheung 2005)."""

    stage = "ceiling"
    title = "coherence"
    label = "No rise straight after a toxic cohort"
    source = "Cheung (2005)"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        toxic = states.toxic_cohort
        if self.plan.titration:  # A cohort and those who fill it are judged as one.
            evaluated, dlts = (at(n, states.current) for n in (states.evaluated, states.dlts))
            one_cohort = evaluated <= self.plan.usual_size(states)
            toxic = np.where(one_cohort, is_toxic(evaluated, dlts, self.plan.target), toxic)
        return no_higher_than(self.ladder, states.current) | ~toxic

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return (
            f"there is no escalation straight after the toxicity seen at "
            f"{self.ladder.labels[state.current[0]]}"
        )

    def describe(self) -> str:
        return (
            "There is no escalation if the observed DLT rate in the last cohort at the current "
            f"dose is at least {self.plan.target_in_words}. Only known outcomes count."
        )

    def formulas(self) -> Iterator[str]:
        yield f"d* ≤ c if y_{{last cohort}} / n_{{last cohort}} ≥ {self.plan.target:.10g}"


class MinComplete(Limit[int]):
    stage = "ceiling"
    title = "known outcomes before escalation"
    label = "Known outcomes needed to go higher"

    def needed(self, states: States) -> Ints | int:
        """One whole cohort, when that is the setting, follows the run-in and the dose."""
        plan = self.plan
        if self.setting != plan.cohort_size or not (plan.run_in or plan.larger_cohorts):
            return self.setting
        return np.where(plan.in_run_in(states), plan.run_in or 0, plan.full_size(states.current, 0))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        complete = states.here(states.evaluated) >= self.needed(states)
        return no_higher_than(self.ladder, states.current) | complete

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = state.current[0]
        return (
            f"escalation needs {count(int(np.max(self.needed(state))), 'known outcome')} at "
            f"{self.ladder.labels[current]}, which has {state.evaluated[current, 0]}"
        )

    def describe(self) -> str:
        plan = self.plan
        if self.setting == plan.cohort_size and (plan.titration or plan.larger_cohorts):
            return (
                "There is no escalation until the current dose has as many known outcomes as a "
                "cohort at that dose has patients, leaving aside any rise in size after DLTs."
            )
        first = int(np.max(self.needed(self.plan.beginning())))
        return (
            f"There is no escalation until the current dose has {count(self.setting, 'patient')} "
            "with a known outcome"
        ) + ("." if first == self.setting else f" ({first} until the first DLT).")

    def formulas(self) -> Iterator[str]:
        if not (self.plan.run_in or self.plan.larger_cohorts):
            yield f"d* ≤ c if n(c) < {self.setting}"


class HoldAbove(Limit[float]):
    stage = "ceiling"
    title = "hold at a risky dose"
    label = "No rise once P(overdosing) reaches"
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

    def formulas(self) -> Iterator[str]:
        yield f"d* ≤ c if P_{{over}}(c) ≥ {self.setting:.10g}"
