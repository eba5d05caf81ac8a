"""EffTox's dose rule (Thall and Cook 2004): the acceptable dose with the highest utility.

A dose is acceptable unless it is probably too toxic (`limits.overdose`) or probably futile
(`efficacy.futile`). The lowest untried dose above those tried is judged on toxicity alone. No
untried dose is skipped, up or down.

The model's slope may be negative, but a dose above one that is too toxic is barred with it, as in
every other design. `limits.coherent` and `limits.eliminate` also stay on unless a design turns them
off: the published rule alone can escalate straight after 2 DLTs in 3, for the sake of responses.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from dosefind.core.arrays import Bools, Floats
from dosefind.core.decisions import Conclusion, Status, Summaries
from dosefind.core.states import States
from dosefind.core.wording import fixed, percent
from dosefind.models.efftox import EffTox
from dosefind.models.efftox_contour import Contour
from dosefind.models.efftox_fit import MEAN_PRECISION
from dosefind.policies.policy import Explanation, Trace
from dosefind.policies.with_efficacy import OwnPolicy
from dosefind.rules.choice import Chooser, Select
from dosefind.rules.limit import Limit
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


class ByContour(Select):
    """The [select] table, with the contour's utility as its rule."""

    contour: Contour

    def utility(self, summaries: Summaries) -> Floats:
        """At the posterior means, as published. It is not averaged over the posterior."""
        return self.contour.utility(summaries.mean, summaries.of_response.mean)

    def score(self, plan: Plan, summaries: Summaries) -> Floats:
        return MEAN_PRECISION * self.utility(summaries) / self.contour.steepest

    def _figures(self, row: int, summaries: Summaries) -> str:
        utility = self.utility(summaries)[:, 0]
        return (
            f"{fixed(utility[row], 2, near=utility.tolist())}, from a response rate of "
            f"{percent(summaries.of_response.mean[row, 0])} and a DLT rate of "
            f"{percent(summaries.mean[row, 0])}"
        )

    def merit(self, row: int, plan: Plan, summaries: Summaries) -> str:
        return f"it has the highest utility ({self._figures(row, summaries)})"

    def standing(self, row: int, plan: Plan, summaries: Summaries) -> str:
        return f"its utility is {self._figures(row, summaries)}"

    def describe(self, plan: Plan) -> str:
        return (
            "Of the doses that remain, the next is the one with the highest utility at its "
            f"posterior mean response rate and DLT rate. {self.contour.in_words()} "
            "A tie goes to the lowest dose."
        )

    def _formulas(self, plan: Plan) -> Iterator[str]:
        yield self.contour.formula()
        yield "d* = arg max_{d} u(E[r(d) | data], E[p(d) | data])"


class NoSkipDown(Limit[None]):
    stage = "floor"
    title = "no untried dose skipped downwards"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        lowest = (states.given > 0).argmax(axis=0)
        planned_below = self.ladder.planned.cumsum() - self.ladder.planned
        return np.asarray(planned_below[:, None] >= planned_below[lowest] - 1)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return "a step down to it would skip an untried dose"

    def describe(self) -> str:
        return (
            "The next dose is at most one level below the lowest that has been given. If every "
            "such dose is too toxic, it is the highest that is not."
        )


class EffToxPolicy(OwnPolicy):
    label = "EffTox"
    defaults: ClassVar[dict[str, dict[str, Any]]] = {
        "limits": {"overdose": 0.9, "relative_to": "highest"},
        "select": {"final": "any"},
        "stop": {"too_toxic": False},
    }

    def __init__(
        self, plan: Plan, model: EffTox, limits: Limits, select: Select, stop: Stop
    ) -> None:
        self._choice = ByContour(**dict(select), contour=model.contour)
        super().__init__(plan, model, limits, self._choice, stop)
        self._no_skip = NoSkipDown("untried", None, plan)
        if plan.start != plan.ladder.doses[plan.ladder.planned.argmax()]:
            self.limits = [*self.limits, self._no_skip]

    def chooser(self, summaries: Summaries, caution: float, ignore_ties: bool) -> Chooser:
        """As if no dose were under the target, so that a tie goes to the lowest."""
        return Chooser(self.plan, np.ones_like(summaries.mean), caution, ignore_ties)

    def _safe(self, states: States, summaries: Summaries, caution: float) -> Floats:
        """An active dose that could be reached only by a skip does not keep the trial going."""
        safe = super()._safe(states, summaries, caution)
        if self._no_skip not in self.limits:
            return safe
        near = np.where(self._no_skip.slack(states, summaries), safe, -np.inf)
        return np.where((near.max(axis=0) < 0) | self.plan.is_full(states), safe, near)

    def scores(self, state: States, summaries: Summaries) -> dict[str, Floats]:
        return {"utility": self._choice.utility(summaries)[:, 0]}

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        found, decisions = super().explain(state, summaries, trace), trace.decisions
        futile = decisions.conclusion[0] == Conclusion.FUTILE and decisions.status[0] != Status.FULL
        if futile and any("untried" in dict(reasons) for reasons in found.exclusions):
            more = "That leaves out any dose that could be reached only by skipping an untried one."
            return replace(found, reason=f"{found.reason} {more}")
        return found
