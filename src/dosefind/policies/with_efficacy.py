"""The policy of a toxicity model with [efficacy].

Every limit and stop of `ModelBased` applies as it stands. Responses only choose among the doses
that those allow, bar the futile ones, and stop a trial in which every safe dose is futile.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Conclusion, Decisions, Status, Summaries, efficacy_conclusions
from dosefind.core.order import action
from dosefind.core.states import NO_DOSE, States
from dosefind.core.wording import count, fixed, listed, percent, setting
from dosefind.models.model import Model
from dosefind.policies.model_based import ModelBased
from dosefind.policies.policy import Explanation, Trace
from dosefind.rules.choice import Choice, Chooser, Select, expected_utility
from dosefind.rules.clause import Clause
from dosefind.rules.futility import Futility
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop, StopStatus

_ALL_FUTILE = Clause(
    stage="enough",
    key="futile",
    title="every safe dose futile",
    text="The trial stops with no dose if every dose that is not too toxic is barred as futile. "
    "A futile dose is never selected.",
)
LATE_RESPONSES = Clause(
    stage="full",
    key="late_responses",
    title="pending responses",
    text="A response that is pending or not evaluable counts neither way, and the next cohort does "
    "not wait for it. A stop for toxicity does not wait for it either. Any other stop stands only "
    "if no pending response could change it.",
)


class WithEfficacy(ModelBased):
    def __init__(
        self,
        plan: Plan,
        models: tuple[Model, ...],
        response_models: tuple[Model, ...],
        limits: Limits,
        select: Select,
        stop: Stop,
    ) -> None:
        super().__init__(plan, models, limits, select, stop)
        assert plan.efficacy
        self._efficacy = plan.efficacy
        at_least, futile = plan.efficacy.at_least, plan.efficacy.futile
        self.needs = replace(self.needs, response_models=response_models, response_cuts=(at_least,))
        self.futility = Futility(plan, at_least, futile) if futile else None
        self.limits = [*self.limits, *filter(None, [self.futility])]

    def _bonus(self, states: States) -> Floats:
        """In utility. It fades as the error of a dose's own mean does."""
        return np.asarray((self._efficacy.explore or 0) / np.sqrt(states.given + 1.0))

    def _choose(
        self,
        states: States,
        summaries: Summaries,
        choose: Chooser,
        score: Floats,
        slack: Floats,
        caution: float,
    ) -> tuple[Bools, Choice]:
        if self._efficacy.explore:
            score = score + self._bonus(states) / self._efficacy.utility.steepest
        return super()._choose(states, summaries, choose, score, slack, caution)

    def worth_selecting(self, summaries: Summaries, caution: float) -> Floats | None:
        if not self.futility:
            return None
        return self.futility.setting - self.futility.risk(summaries) + caution

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        trace = super().trace(states, summaries, caution=caution, ignore_ties=ignore_ties)
        dose, status, margin = trace.decisions.dose, trace.decisions.status, trace.decisions.margin
        going = (status == int(Status.CONTINUE)) | (status >= int(Status.ENOUGH))
        safe = self._safe(states, summaries, caution)
        futile = np.zeros(len(states), dtype=bool)
        closed = None
        if self.futility:
            active = self.futility.slack(states, summaries) + caution
            hope = np.minimum(safe, active).max(axis=0)
            if self.plan.backfill:  # Which doses are open is then part of the decision.
                closed, margin = active < 0, np.minimum(margin, np.abs(active).min(axis=0))
            futile = going & (hope < 0) & (status != int(Status.ENOUGH))
            margin = np.where(going, np.minimum(margin, np.abs(hope)), margin)
            dose = np.where(futile, NO_DOSE, dose)
            status = np.where(futile & (status == int(Status.CONTINUE)), Status.NONE_SAFE, status)
        if (unselected := going & ~futile & (dose < 0)).any():
            given = np.where(states.given > 0, safe, -np.inf).max(axis=0)
            futile |= unselected & (given >= 0)
            margin = np.where(unselected, np.minimum(margin, np.abs(given)), margin)
        conclusion = efficacy_conclusions(status > int(Status.CONTINUE), dose, futile)
        decisions = Decisions(
            dose=dose, status=status, conclusion=conclusion, margin=margin, futile=closed
        )
        return replace(trace, decisions=decisions)

    def _safe(self, states: States, summaries: Summaries, caution: float) -> Floats:
        safe = self.slack("safety", states, summaries, caution)
        return np.where(self.ladder.planned[:, None], safe, -np.inf)

    def _conclude(
        self, states: States, summaries: Summaries, dose: Ints, status: Ints, margin: Floats
    ) -> Decisions:
        """No MTD is named, so `trace` has its own conclusions."""
        none, margin = np.zeros(len(dose), np.int8), np.minimum(margin, summaries.weight_gap)
        return Decisions(dose=dose, status=status, conclusion=none, margin=margin)

    def open_to_backfill(self, states: States, decide: Callable[[States], Decisions]) -> Bools:
        decisions = decide(states)
        safe = super().open_to_backfill(states, lambda _: decisions)
        return safe if decisions.futile is None else safe & ~decisions.futile

    def scores(self, state: States, summaries: Summaries) -> dict[str, Floats]:
        return {"utility": expected_utility(self.plan, summaries)[:, 0]}

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        decisions = trace.decisions
        if futile := decisions.conclusion[0] == Conclusion.FUTILE:  # Futility no longer gives way.
            trace = replace(trace, eligible=np.zeros_like(trace.eligible))
        found = super().explain(state, summaries, trace)
        if decisions.status[0] == Status.CONTINUE and self._efficacy.explore:
            found = replace(found, reason=self._exploring(state, summaries, trace) or found.reason)
        if not self.futility:
            return found
        labels, row, limit = self.ladder.labels, int(decisions.dose[0]), self.futility
        safe = self._safe(state, summaries, trace.caution)[:, 0] >= 0
        barred = limit.slack(state, summaries)[:, 0] + trace.caution < 0
        reason = found.reason
        if futile:
            full = decisions.status[0] == Status.FULL
            rows = (safe & (state.given[:, 0] > 0) if full else safe).nonzero()[0]
            best = rows[limit.risk(summaries)[rows, 0].argmin()]
            risk = percent(limit.risk(summaries)[best, 0], near=[limit.setting])
            reason = (
                f"Stop with no dose, as every dose that {'was given and ' if full else ''}is not "
                f"too toxic is futile: even at {labels[best]} the probability of a response rate "
                f"below {setting(limit.at_least)} is {risk}, and the limit is "
                f"{setting(limit.setting)}."
            )
        elif decisions.status[0] == Status.CONTINUE and barred[row]:
            hopeful = listed(labels[each] for each in (safe & ~barred).nonzero()[0])
            reason += f" {labels[row]} is futile, but the rules do not yet allow {hopeful}."
        present = f"{(safe & barred).sum()} of {count(int(safe.sum()), 'such dose')} barred"
        status = StopStatus("futile", _ALL_FUTILE.text, present, bool(futile))
        return replace(found, reason=reason, stops=(*found.stops, status))

    def _exploring(self, state: States, summaries: Summaries, trace: Trace) -> str:
        """The reason, if the bonus made the choice; otherwise blank."""
        utility, bonus = expected_utility(self.plan, summaries)[:, 0], self._bonus(state)[:, 0]
        row, best = int(trace.chosen[0]), int(np.where(trace.eligible[:, 0], utility, -1).argmax())
        if utility[row] >= utility[best]:
            return ""
        move, labels = action(self.ladder, int(state.last_dose[0]), row), self.ladder.labels
        each = (
            f"{fixed(utility[r], 1)} + {fixed(bonus[r], 1)} at {labels[r]}, with "
            f"{count(int(state.given[r, 0]), 'patient')}"
            for r in (row, best)
        )
        return (
            f"{move.capitalize()} {'at' if move == 'stay' else 'to'} {labels[row]}: the rules "
            "allow it, and less is known of it than of the dose that looks best. The expected "
            f"utility and the bonus for exploring are {'; and '.join(each)}."
        )

    def describe(self) -> list[Clause]:
        clauses = super().describe()
        after_choice = next(n for n, each in enumerate(clauses, 1) if each.stage == "choice")
        clauses[after_choice:after_choice] = [_ALL_FUTILE] if self.futility else []
        if explore := self._efficacy.explore:
            text = (
                f"In the choice of a next dose, one that has had n patients gains {explore:g} / "
                "√(n + 1) in utility. That bonus lifts no limit, and has no part in the selection."
            )
            bonus = Clause(stage="choice", key="explore", title="exploration", text=text)
            clauses.insert(after_choice, bonus)
        return [*clauses, LATE_RESPONSES]


class OwnPolicy(WithEfficacy):
    """The dose rules that a joint model brings. A subclass is registered in `design.registry`."""

    label: ClassVar[str]
    defaults: ClassVar[dict[str, dict[str, Any]]]
    """By table: those that differ from the other model-based designs'."""

    def __init__(
        self, plan: Plan, model: Model, limits: Limits, select: Select, stop: Stop
    ) -> None:
        super().__init__(plan, (model,), (), limits, select, stop)
