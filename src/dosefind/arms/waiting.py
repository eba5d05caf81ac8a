"""The wait rule across arms: a pending outcome in any arm moves the posterior, and the gates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from dosefind.arms.engine import ArmsEngine
from dosefind.core.arrays import Ints
from dosefind.core.decisions import Decisions, Status
from dosefind.core.wording import count, listed
from dosefind.design.arms import ArmsDesign
from dosefind.engine.advice import Advice
from dosefind.engine.observed import Observed, Pending
from dosefind.engine.pending import MAX_LISTED, Ways, resolved
from dosefind.engine.pending_analysis import PendingAnalysis, Possibility
from dosefind.numerics.blocks import blocks
from dosefind.policies.arms import ArmsPolicy, StackedStates

MAX_RESOLUTIONS = 1 << 14
"""With more ways than this to check, an arm waits. A sampled model checks `MAX_LISTED`."""


def _codes(decisions: Decisions) -> Ints:
    """Equal where the action, the dose and the conclusion are."""
    waits = decisions.status == Status.WAIT
    return np.array([waits, decisions.stops, decisions.dose, decisions.conclusion], dtype=int)


@dataclass(frozen=True, kw_only=True)
class JointPossibility:
    """One way in which the pending outcomes could resolve, arm by arm."""

    arms: tuple[Possibility, ...]

    def to_dict(self) -> list[dict[str, Any]]:
        return [each.to_dict() for each in self.arms]


class _Resolutions:
    """The ways in which some pending outcomes could resolve, from no event to a DLT in everyone."""

    def __init__(
        self, policy: ArmsPolicy, observed: Sequence[Observed], awaited: Sequence[Pending]
    ) -> None:
        self._arms = [
            (rules.alone.plan, each.state, pending, Ways(rules.alone.plan, each.state, pending))
            for rules, each, pending in zip(policy.rules, observed, awaited, strict=True)
        ]
        self.count = prod(int(ways.count[0]) for *_, ways in self._arms)
        self.patients = [int(pending.by_dose.sum()) for pending in awaited]

    def numbered(self, numbers: Ints) -> list[Ints]:
        events = []
        for *_, ways in self._arms:
            numbers, own = np.divmod(numbers, int(ways.count[0]))
            events.append(ways.numbered(np.zeros_like(own), own))
        return events

    def extremes(self) -> list[Ints]:
        return [ways.with_dlts(ways.sizes * np.arange(2)) for *_, ways in self._arms]

    def states(self, events: Sequence[Ints]) -> StackedStates:
        same = np.zeros(events[0].shape[-1], dtype=int)
        return StackedStates.of(
            [
                resolved(plan, state.take(same), pending.take(same), own)
                for (plan, state, pending, _), own in zip(self._arms, events, strict=True)
            ]
        )


class Waiting:
    def __init__(
        self, design: ArmsDesign, policy: ArmsPolicy, observed: Sequence[Observed]
    ) -> None:
        self._design, self._policy, self._observed = design, policy, observed
        self._most = MAX_LISTED if design.cost.monte_carlo else MAX_RESOLUTIONS

    @cached_property
    def _engine(self) -> ArmsEngine:
        return ArmsEngine(self._design, self._policy)

    @cached_property
    def _main(self) -> _Resolutions:
        return _Resolutions(self._policy, self._observed, [each.pending for each in self._observed])

    @cached_property
    def everyone(self) -> _Resolutions:
        """With the backfill patients, who hold up only a stop."""
        awaited = [replace(each.pending, by_dose=each.state.awaited) for each in self._observed]
        return _Resolutions(self._policy, self._observed, awaited)

    def stands(self, arm: int, known: Decisions, everyone: bool) -> bool:
        """Does every resolution give this arm the same action, dose and conclusion?"""
        if not any(each.state.awaited.any() for each in self._observed):
            return True
        ways = self.everyone if everyone else self._main

        def agree(events: Sequence[Ints]) -> bool:
            then = self._engine.decide(arm, ways.states(events))
            return bool((_codes(then) == _codes(known)).all())

        if ways.count == 1 or ways.count > self._most:
            return ways.count == 1
        between = np.arange(1, ways.count - 1)
        parts = (ways.numbered(between[part]) for part in blocks(len(between), 1, 1 << 11))
        return agree(ways.extremes()) and all(map(agree, parts))

    @property
    def complete(self) -> bool:
        """Is every resolution among the possibilities? If not, they are the two extremes."""
        return self.everyone.count <= MAX_LISTED // (4 if self._design.cost.monte_carlo else 1)

    @cached_property
    def possibilities(self) -> tuple[JointPossibility, ...]:
        ways = self.everyone
        if ways.count == 1:
            return ()
        events = ways.numbered(np.arange(ways.count)) if self.complete else ways.extremes()
        order = sum(own[0].sum(axis=0) for own in events).argsort(kind="stable")  # type: ignore[union-attr]
        after, columns = ways.states([own[..., order] for own in events]), []
        for index, (each, states) in enumerate(zip(self._observed, after.arms, strict=True)):
            decisions, last = self._engine.decide(index, after), int(each.state.last_dose[0])
            further = (states.tallies - each.state.tallies).transpose(2, 0, 1).tolist()
            columns.append(
                [
                    Possibility(
                        dlts=tuple(tallies[1]),
                        in_last_cohort=int(events[index][0, -1, order[way]]),
                        advice=Advice.of(each.ladder, last, decisions, way),
                        moderates=tuple(tallies[2]) if len(tallies) > 2 else (),
                    )
                    for way, tallies in enumerate(further)
                ]
            )
        return tuple(JointPossibility(arms=row) for row in zip(*columns, strict=True))


class ArmWaiting(PendingAnalysis):
    """One arm's part of it, in the form that a `Recommendation` takes."""

    def __init__(
        self, waiting: Waiting, design: ArmsDesign, arm: int, observed: Observed, known: Decisions
    ) -> None:
        self._waiting, self._arm, self._observed, self._known = waiting, arm, observed, known
        self._names, self._timed = design.stack.names, design.followup is not None

    def must_wait(self) -> bool:
        stops = bool(self._known.stops[0])
        if self.suspended or (self._timed and not stops):
            return self.suspended
        return not self._waiting.stands(self._arm, self._known, everyone=stops)

    @cached_property
    def backfill_matters(self) -> bool:
        return False  # The whole trial's result warns of it, since any arm's may matter.

    @property
    def complete(self) -> bool:
        return self._waiting.complete

    @cached_property
    def possibilities(self) -> tuple[Possibility, ...]:
        return ()  # They turn on other arms too, so the whole trial's result lists them.

    def reason(self) -> str:
        ladder, last = self._observed.ladder, int(self._observed.state.last_dose[0])
        pairs = zip(self._names, self._waiting.everyone.patients, strict=True)
        patients = listed(f"{count(n, 'pending outcome')} in {name}" for name, n in pairs if n)
        each = (way.arms[self._arm].advice.in_words(ladder) for way in self._waiting.possibilities)
        if len(words := list(dict.fromkeys(each))) > 1:
            return f"Wait: depending on {patients}, the advice would be to {listed(words, 'or')}."
        now = Advice.of(ladder, last, self._known).in_words(ladder)
        return f"Wait for {patients}: the advice to {now} is not certain to hold."
