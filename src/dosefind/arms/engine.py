"""Decisions for any one arm, in a batch of trials."""

from dosefind.core.decisions import Decisions, Summaries
from dosefind.design.arms import ArmsDesign
from dosefind.engine.batch import Engine
from dosefind.engine.live import Verdict
from dosefind.engine.summaries import Summariser
from dosefind.models.arms.joint import posterior_of_arm
from dosefind.policies.arms import ArmsPolicy, StackedStates
from dosefind.policies.policy import Policy, Trace

FEW_STATES = 20


def verdict_of_arm(
    joint: Verdict, index: int, policy: Policy, summaries: Summaries, trace: Trace, margin: float
) -> Verdict:
    """One arm's rows of the joint posterior, with what that arm's own policy made of them."""
    posterior = posterior_of_arm(joint.posterior, index)
    return Verdict(
        posterior=posterior,
        summariser=Summariser(posterior, policy),
        summaries=summaries,
        trace=trace,
        error=joint.error,
        margin=margin,
    )


class _Steady(Engine):
    def _fit_grids_to(self, patients: int, trials: int = 0) -> None:
        """They never shrink for a large batch, since they would soon have to be made again."""
        super()._fit_grids_to(patients)


class ArmsEngine:
    """One `Engine`, and so one set of grids, that takes each arm's policy in turn."""

    def __init__(self, design: ArmsDesign, policy: ArmsPolicy, rough: bool = False) -> None:
        arms = range(len(design.arms))
        self.policies = [ArmsPolicy(policy.stack, policy.rules, arm) for arm in arms]
        self.engine = _Steady(design.arms[0].design, self.policies[0], rough)

    def expect(self, patients: int) -> None:
        """Space the grids once, for so many patients in all, and not again as trials grow."""
        self.engine.seconds(patients)

    def decide(self, arm: int, states: StackedStates) -> Decisions:
        return self.decide_by(self.policies[arm], states)

    def decide_by(self, policy: ArmsPolicy, states: StackedStates) -> Decisions:
        """Trials that are alike are decided once."""
        self.engine.policy = policy
        if states.partial or len(states) < FEW_STATES:
            return self.engine.decide(states)
        distinct, places = states.distinct()
        return self.engine.decide(distinct).take(places)
