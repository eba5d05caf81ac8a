"""The rules of all the arms, as a policy on their stacked rows.

So the engines that decide a single trial, live or in a batch, decide an arm too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dosefind.core.arrays import Ints
from dosefind.core.counts import Partial
from dosefind.core.decisions import Summaries
from dosefind.core.stack import Stack
from dosefind.core.states import States, distinct_tallies
from dosefind.policies.arm import ArmNow, ArmPolicy
from dosefind.policies.model_based import ModelBased
from dosefind.policies.policy import Explanation, Policy, Trace
from dosefind.rules.across_arms import Behind
from dosefind.rules.clause import Clause


@dataclass(frozen=True, kw_only=True, eq=False)
class StackedStates(States):
    """The models see the tallies of all the arms, one after another. The rules see each arm's."""

    arms: tuple[States, ...] = ()

    @classmethod
    def of(cls, arms: Sequence[States]) -> Self:
        firsts = np.cumsum([0, *(len(arm.dlts) for arm in arms)])
        following = [
            (arm.partial.rows + first, arm.partial.weights)
            for arm, first in zip(arms, firsts, strict=False)
            if arm.partial
        ]
        rows, weights = map(np.vstack, zip(*following, strict=True)) if following else (None, None)
        return cls(
            arms=tuple(arms),
            tallies=np.concatenate([arm.fitted_tallies for arm in arms], axis=1),
            current=arms[0].current,
            toxic_cohort=arms[0].toxic_cohort,
            pending=np.vstack([arm.given - arm.evaluated for arm in arms]),
            partial=None
            if rows is None or weights is None
            else Partial(rows=rows, weights=weights),
        )

    def take(self, trials: Ints | slice) -> Self:
        return self.of([arm.take(trials) for arm in self.arms])

    def distinct(self) -> tuple[Self, Ints]:
        """As `States.distinct`. What sets two trials apart may lie in any arm."""
        fields = (values for arm in self.arms for values in arm._fields().values())
        counts = [each.reshape(-1, len(self)) for each in fields if isinstance(each, np.ndarray)]
        data, everything = (
            distinct_tallies(each)[1] for each in (self.tallies, np.vstack(counts, dtype=np.int16))
        )
        order = data * len(self) + everything
        _, firsts, places = np.unique(order, return_index=True, return_inverse=True)
        return self.take(firsts), places


@dataclass(frozen=True, kw_only=True)
class ArmRules:
    alone: ModelBased
    behind: tuple[Behind, ...]
    as_intense_as: tuple[str, ...]
    expansion: tuple[Clause, ...] = ()


_EXPANSION_ACROSS_ARMS = Clause(
    stage="expansion",
    key="expansion.arms",
    title="expansion beside other arms",
    text=(
        "The arm expands once its own escalation has ended, whether or not others go on. Its "
        "selected dose rests on its escalation patients and on all patients of the other arms. An "
        "expansion dose is also paused while the arm's gate, or toxicity in another arm, bars it. "
        "To other arms, a dose that has crossed the boundary is one that a safety rule bars."
    ),
)


def summaries_at(summaries: Summaries, rows: slice) -> Summaries:
    below = {cut: values[rows] for cut, values in summaries.below.items()}
    return replace(
        summaries, mean=summaries.mean[rows], estimate=summaries.estimate[rows], below=below
    )


class ArmsPolicy(Policy):
    """Its decisions are those of one arm, and their doses are rows of that arm's own ladder.

    With `arm` None they are the first arm's, with the least margin of any: enough to tell how
    precise a posterior must be for all.
    """

    def __init__(self, stack: Stack, rules: Sequence[ArmRules], arm: int | None = None) -> None:
        first = rules[0].alone
        cuts = sorted({cut for each in rules for cut in each.alone.needs.cuts})
        super().__init__(first.plan, replace(first.needs, cuts=tuple(cuts)), ())
        self.ladder = self.stack = stack
        self.rules, self.arm = tuple(rules), arm

    def arms(
        self, states: States, summaries: Summaries, caution: float = 0, ignore_ties: bool = True
    ) -> list[ArmNow]:
        """Each arm as it stands. No rule is applied until its decisions are asked for."""
        assert isinstance(states, StackedStates)
        stack, found = self.stack, dict[str, ArmNow]()
        patients = [arm.given.sum(axis=0) for arm in states.arms]

        def arm_now(name: str) -> ArmNow:
            if name not in found:
                index = stack.names.index(name)
                rules, doses = self.rules[index], stack.arms[index]
                policy = ArmPolicy(
                    rules.alone,
                    doses,
                    leaders=[(behind, arm_now(behind.arm)) for behind in rules.behind],
                    milder=[arm_now(other) for other in rules.as_intense_as],
                    states=states.arms[index],
                    informed=sum(patients) > patients[index],
                )
                own = states.arms[index], summaries_at(summaries, stack.spans[index])
                found[name] = ArmNow(doses, policy, *own, caution, ignore_ties)
            return found[name]

        return [arm_now(name) for name in stack.names]

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        arms = self.arms(states, summaries, caution, ignore_ties)
        if self.arm is not None:
            return arms[self.arm].trace
        least = np.min([arm.decisions.margin for arm in arms], axis=0)
        return replace(arms[0].trace, decisions=replace(arms[0].decisions, margin=least))

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        arm = self.arms(state, summaries, trace.caution)[self.arm or 0]
        return arm.policy.explain(arm.states, arm.summaries, arm.trace)

    def describe(self) -> list[Clause]:
        states = StackedStates.of([each.alone.plan.beginning() for each in self.rules])
        nothing = np.zeros((len(self.stack), 1))
        summaries = Summaries(mean=nothing, estimate=nothing, below={})
        clauses = self.arms(states, summaries)[self.arm or 0].policy.describe()
        later = self.rules[self.arm or 0].expansion
        return [*clauses, *later, _EXPANSION_ACROSS_ARMS] if later else clauses
