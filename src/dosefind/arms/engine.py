"""Decisions for any one arm, in a batch of trials."""

from dosefind.core.decisions import Decisions
from dosefind.design.arms import ArmsDesign
from dosefind.engine.batch import Engine
from dosefind.policies.arms import ArmsPolicy, StackedStates


class ArmsEngine:
    """One `Engine`, and so one set of grids, that takes each arm's policy in turn."""

    def __init__(self, design: ArmsDesign, policy: ArmsPolicy, rough: bool = False) -> None:
        arms = range(len(design.arms))
        self.policies = [ArmsPolicy(policy.stack, policy.rules, arm) for arm in arms]
        self.engine = Engine(design.arms[0].design, self.policies[0], rough)

    def expect(self, patients: int) -> None:
        """Space the grids once, for so many patients in all, and not again as trials grow."""
        self.engine.seconds(patients)

    def decide(self, arm: int, states: StackedStates) -> Decisions:
        self.engine.policy = self.policies[arm]
        return self.engine.decide(states)
