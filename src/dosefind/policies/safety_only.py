"""A design's safety limits, without its choice of a dose. They go on binding in an expansion."""

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.decisions import Decisions, Status, Summaries, conclusions
from dosefind.core.order import least_up_to, no_higher_than
from dosefind.core.states import NO_DOSE, States
from dosefind.policies.policy import Exclusion, Explanation, Policy, Trace
from dosefind.rules.clause import Clause
from dosefind.rules.limit import joint_slack
from dosefind.rules.stopping import TooToxic


class SafetyOnly(Policy):
    """Its decision is the current dose if that is safe, and otherwise the highest lower one."""

    selection = "no dose"

    def __init__(self, policy: Policy, too_toxic: TooToxic | None) -> None:
        """A design that decides from counts has its `too_toxic` among its limits already."""
        limits = [limit for limit in policy.limits if limit.stage == "safety"]
        super().__init__(policy.plan, policy.needs, limits)
        self._whole = policy
        self.too_toxic = too_toxic if policy.needs.posterior else None
        on_posterior = self.too_toxic, self.needs.moderate_cut, *(e.uses_posterior for e in limits)
        self.uses_posterior = any(on_posterior)

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        shape = states.dlts.shape
        slacks = [limit.slack(states, summaries) for limit in self.limits if limit.binds(states)]
        if self.too_toxic:
            slacks.append(np.broadcast_to(self.too_toxic.slack(self.plan, summaries), shape))
        slack = least_up_to(self.ladder, joint_slack(slacks, shape, caution))
        asked = no_higher_than(self.ladder, states.current)
        rows = np.arange(len(self.ladder))[:, None]
        dose = np.where(asked & (slack >= 0), rows, NO_DOSE).max(axis=0)
        margin = np.where(asked, np.abs(slack), np.inf).min(axis=0)
        none = np.zeros(len(dose), dtype=bool)
        decisions = Decisions(
            dose=dose,
            status=np.where(dose < 0, int(Status.NONE_SAFE), int(Status.CONTINUE)),
            conclusion=conclusions(dose < 0, dose, none),
            margin=np.minimum(margin, summaries.weight_gap),
        )
        return Trace(
            decisions=decisions, eligible=slack >= 0, chosen=dose, held_down=none, caution=caution
        )

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        exclusions = self.excluded(state, summaries, trace)
        if self.too_toxic and self.too_toxic.slack(self.plan, summaries)[0] < trace.caution:
            stop = Exclusion("too_toxic", self.too_toxic.reason(self.plan, summaries))
            exclusions = [[*each, stop] for each in exclusions]
        return Explanation(reason="", exclusions=exclusions, stops=())

    def scores(self, state: States, summaries: Summaries) -> dict[str, Floats]:
        return self._whole.scores(state, summaries)

    def own_estimate(self, state: States) -> Floats | None:
        return self._whole.own_estimate(state)

    def describe(self) -> list[Clause]:
        stop = [self.too_toxic.clause(self.plan)] if self.too_toxic else []
        return [*self.clauses("safety"), *stop]
