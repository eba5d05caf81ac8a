"""The [stop] table: too toxic, enough, and full."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from dosefind.core.arrays import Floats, Ints
from dosefind.core.settings import Count, OrOff, Probability, Settings
from dosefind.core.states import States, Summaries, at
from dosefind.core.wording import count, listed, percent, setting
from dosefind.rules.choice import Select, p_target
from dosefind.rules.plan import Plan


class StopStatus(NamedTuple):
    """Where one trial stands on a stopping rule."""

    key: str
    rule: str
    present: str
    met: bool


class TooToxic(Settings):
    """Stop if P(p at the lowest dose > above) exceeds `probability`."""

    above: Probability | None = None
    """By default, the target."""
    probability: Probability = 0.9

    def cut(self, plan: Plan) -> float:
        return self.above or plan.target

    def risk(self, plan: Plan, summaries: Summaries) -> Floats:
        """With several drugs there may be several lowest doses, and the safest counts."""
        return np.asarray(1 - summaries.below[self.cut(plan)][plan.ladder.bottom].max(axis=0))

    def slack(self, plan: Plan, summaries: Summaries) -> Floats:
        return self.probability - self.risk(plan, summaries)

    def reason(self, plan: Plan, summaries: Summaries) -> str:
        risk = percent(self.risk(plan, summaries)[0], near=[self.probability])
        lowest = listed(plan.ladder.labels[row] for row in plan.ladder.bottom)
        return (
            f"the probability that the DLT rate at the lowest dose ({lowest}) is above "
            f"{setting(self.cut(plan))} is {risk}"
        )

    def describe(self, plan: Plan) -> str:
        return (
            "The trial stops with no dose if the posterior probability that the DLT rate at the "
            f"lowest dose is above {setting(self.cut(plan))} exceeds {setting(self.probability)}."
        )


class Enough(Settings):
    """Conditions that must all hold at the chosen dose. Only known outcomes count."""

    patients_at_dose: Count | None = None
    patients: Count | None = None
    dlts: Count | None = None
    p_target: Probability | None = None

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("the table is empty. Give a condition, such as patients_at_dose = 9.")
        return self

    def _counts(self, states: States, chosen: Ints) -> list[tuple[str, int, Ints]]:
        """(what is counted, how many are needed, how many there are)"""
        counts = [("at the chosen dose", self.patients_at_dose or 1, at(states.evaluated, chosen))]
        if self.patients:
            counts.append(("in all", self.patients, states.evaluated.sum(axis=0)))
        if self.dlts:
            counts.append(("with a DLT", self.dlts, states.dlts.sum(axis=0)))
        return counts

    def slack(self, plan: Plan, states: States, summaries: Summaries, chosen: Ints) -> Floats:
        """At least 0 where every condition holds."""
        met = np.logical_and.reduce(
            [has >= needs for _, needs, has in self._counts(states, chosen)]
        )
        slack = at(p_target(plan, summaries), chosen) - self.p_target if self.p_target else np.inf
        return np.where(met, slack, -np.inf)

    def present(self, plan: Plan, state: States, summaries: Summaries, chosen: Ints) -> str:
        counts = self._counts(state, chosen)
        clauses = [f"{count(int(has[0]), 'patient')} {what}" for what, _, has in counts]
        if self.p_target:
            chance = percent(at(p_target(plan, summaries), chosen)[0], near=[self.p_target])
            clauses.append(f"a probability of {chance} that its DLT rate is in the target interval")
        return listed(clauses)

    def describe(self, plan: Plan) -> str:
        counts = self._counts(States.empty(1), np.zeros(1, dtype=int))
        clauses = [f"{count(needs, 'patient')} {what}" for what, needs, _ in counts]
        if self.p_target:
            clauses.append(
                f"a probability of {setting(self.p_target)} that its DLT rate is in the target "
                "interval"
            )
        return (
            f"The trial stops and selects the chosen dose once it has at least {listed(clauses)}, "
            "counting known outcomes, unless a ceiling is holding that choice down."
        )


def describe_full(max_patients: int, select: Select) -> str:
    among = {
        "tried": "the best of the doses that were given and are not barred, if there is one",
        "any": "the best of the doses that are not barred, given or not",
        "next": "the dose that the next cohort would have had",
    }[select.final]
    if select.final == "tried" and select.well_tried > 1:
        among += f". Those with at least {select.well_tried} known outcomes come first"
    return (
        f"The trial stops at {count(max_patients, 'patient')}, counting those still pending, and "
        f"selects {among}. The last cohort shrinks to fit."
    )


class Stop(Settings):
    too_toxic: OrOff[
        Annotated[
            TooToxic,
            BeforeValidator(lambda v: v if isinstance(v, dict | TooToxic) else {"probability": v}),
        ]
    ] = Field(default_factory=TooToxic)
    enough: Annotated[
        tuple[Enough, ...],
        Field(max_length=50),
        BeforeValidator(lambda v: [v] if isinstance(v, dict) else [] if v is False else v),
    ] = ()
    max_patients: OrOff[Count] = None
