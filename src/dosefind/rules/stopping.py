"""The [stop] table: too toxic, enough, and full."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from dosefind.core.arrays import Floats, Ints
from dosefind.core.decisions import Summaries
from dosefind.core.settings import Count, OrOff, Probability, Settings
from dosefind.core.states import States, at
from dosefind.core.wording import count, listed, percent, setting
from dosefind.rules.choice import p_target
from dosefind.rules.clause import Clause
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
            f"{plan.rate_in_words(self.cut(plan))} is {risk}"
        )

    def clause(self, plan: Plan) -> Clause:
        cut, every = self.cut(plan), "every" if len(plan.ladder.bottom) > 1 else "the"
        return Clause(
            stage="too toxic",
            key="too_toxic",
            title="lowest dose too toxic",
            text="The trial stops with no dose if the posterior probability that the DLT rate at "
            f"the lowest dose is above {plan.rate_in_words(cut)} exceeds "
            f"{setting(self.probability)}.",
            formulas=(
                f"stop if P(p(d) > {cut:.10g} | data) > {self.probability:.10g} at {every} "
                "lowest dose d",
            ),
        )


class Enough(Settings):
    """Conditions that must all hold at the chosen dose. Only known outcomes count."""

    patients_at_dose: Count | None = Field(None, title="Patients at the chosen dose")
    patients: Count | None = Field(None, title="Patients in all")
    dlts: Count | None = Field(None, title="DLTs in all")
    p_target: Probability | None = Field(None, title="P(on target) at the chosen dose")
    p_under: Probability | None = Field(
        None, title="P(under target) at the highest dose, if chosen"
    )
    """It holds only at the highest dose, since at any other the trial would still escalate."""

    @model_validator(mode="after")
    def _check_any(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("the table is empty. Give a condition, such as patients_at_dose = 9.")
        return self

    def _counts(self, plan: Plan, states: States, chosen: Ints) -> list[tuple[str, int, Ints]]:
        """(what is counted, how many are needed, how many there are)"""
        counts = [("at the chosen dose", self.patients_at_dose or 1, at(states.evaluated, chosen))]
        if self.patients:
            which = "in all (without backfill)" if plan.backfill else "in all"
            counts.append((which, self.patients, plan.evaluated(states)))
        if self.dlts:
            counts.append(("with a DLT", self.dlts, states.dlts.sum(axis=0)))
        return counts

    def slack(self, plan: Plan, states: States, summaries: Summaries, chosen: Ints) -> Floats:
        """At least 0 where every condition holds."""
        met = np.logical_and.reduce(
            [has >= needs for _, needs, has in self._counts(plan, states, chosen)]
        )
        slack = at(p_target(plan, summaries), chosen) - self.p_target if self.p_target else np.inf
        if self.p_under:
            met &= plan.is_top[chosen]
            slack = np.minimum(slack, at(summaries.below[plan.interval[0]], chosen) - self.p_under)
        if plan.titration:
            met &= plan.to_fill(states) == 0
        return np.where(met, slack, -np.inf)

    def present(self, plan: Plan, state: States, summaries: Summaries, chosen: Ints) -> str:
        counts = self._counts(plan, state, chosen)
        clauses = [f"{count(int(has[0]), 'patient')} {what}" for what, _, has in counts]
        if self.p_target:
            chance = percent(at(p_target(plan, summaries), chosen)[0], near=[self.p_target])
            clauses.append(f"a probability of {chance} that its DLT rate is in the target interval")
        if self.p_under:
            under = at(summaries.below[plan.interval[0]], chosen)[0]
            place = "the highest" if plan.is_top[chosen[0]] else "not the highest"
            clauses.append(
                f"a probability of {percent(under, near=[self.p_under])} that the DLT rate at that "
                f"dose, which is {place}, is under the target interval"
            )
        return listed(clauses)

    def needed(self, plan: Plan) -> str:
        """`9 patients at the chosen dose and 20 patients in all`"""
        counts = self._counts(plan, plan.beginning(), np.zeros(1, dtype=int))
        clauses = [f"{count(needs, 'patient')} {what}" for what, needs, _ in counts]
        if self.p_target:
            clauses.append(
                f"a probability of {setting(self.p_target)} that its DLT rate is in the target "
                "interval"
            )
        if self.p_under:
            clauses.append(
                f"a probability of {setting(self.p_under)} that its DLT rate is under the target "
                "interval, with no higher dose left"
            )
        return listed(clauses)

    def clause(self, plan: Plan) -> Clause:
        terms = [f"n(d*) ≥ {self.patients_at_dose or 1}"]
        terms += [f"Σ_{{d}} n(d) ≥ {self.patients}"] if self.patients else []
        terms += [f"Σ_{{d}} y(d) ≥ {self.dlts}"] if self.dlts else []
        terms += [f"P_{{target}}(d*) ≥ {self.p_target:.10g}"] if self.p_target else []
        if self.p_under:
            terms += ["d* is the highest dose", f"P_{{under}}(d*) ≥ {self.p_under:.10g}"]
        text = (
            f"The trial stops and selects the chosen dose once it has at least "
            f"{self.needed(plan)}, counting known outcomes, unless an escalation limit prevents "
            "a higher dose."
        )
        return early_stop(text, f"stop if {' and '.join(terms)}")


def early_stop(text: str, *formulas: str) -> Clause:
    return Clause(stage="enough", key="enough", title="early stop", text=text, formulas=formulas)


class Stop(Settings):
    too_toxic: OrOff[
        Annotated[
            TooToxic,
            BeforeValidator(lambda v: v if isinstance(v, dict | TooToxic) else {"probability": v}),
        ]
    ] = Field(default_factory=TooToxic, title="Stop if P(lowest dose too toxic) is above")
    enough: Annotated[
        tuple[Enough, ...],
        Field(max_length=50),
        BeforeValidator(lambda v: [v] if isinstance(v, dict) else [] if v is False else v),
    ] = ()
    max_patients: OrOff[Count] = Field(None, title="Most patients")
