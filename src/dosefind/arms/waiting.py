"""The wait rule across arms: a pending outcome in any arm moves the posterior, and the gates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dosefind.arms.engine import ArmsEngine
from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Decisions, Status
from dosefind.core.states import States
from dosefind.core.wording import count, listed
from dosefind.design.arms import ArmsDesign
from dosefind.engine.advice import Advice
from dosefind.engine.observed import Observed, Pending
from dosefind.engine.pending import MAX_LISTED, Ways, none_differs, resolved
from dosefind.engine.pending_analysis import PendingAnalysis, Possibility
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


class JointWays:
    """The ways in which some pending outcomes could resolve, in each of a batch of trials.

    They are numbered from no event to a DLT in everyone.
    """

    def __init__(
        self,
        design: ArmsDesign,
        policy: ArmsPolicy,
        states: Sequence[States],
        awaited: Sequence[Pending],
    ) -> None:
        self._most = MAX_LISTED if design.cost.monte_carlo else MAX_RESOLUTIONS
        self._arms = [
            (rules.alone.plan, own, pending, Ways(rules.alone.plan, own, pending))
            for rules, own, pending in zip(policy.rules, states, awaited, strict=True)
        ]
        self.count: Floats = np.prod([ways.count for *_, ways in self._arms], axis=0)
        self.patients = [int(pending.by_dose.sum()) for pending in awaited]

    def numbered(self, trials: Ints, numbers: Ints) -> list[Ints]:
        """Each arm's events, in one resolution of each of these trials."""
        events = []
        for *_, ways in self._arms:
            numbers, own = np.divmod(numbers, ways.count.take(trials).astype(int))
            events.append(ways.numbered(trials, own))
        return events

    def extremes(self, trials: Ints, has_dlts: Ints | int) -> list[Ints]:
        return [ways.extremes(trials, has_dlts) for *_, ways in self._arms]

    def states(self, trials: Ints, events: Sequence[Ints]) -> StackedStates:
        return StackedStates.of(
            [
                resolved(plan, state.take(trials), pending.take(trials), own)
                for (plan, state, pending, _), own in zip(self._arms, events, strict=True)
            ]
        )

    def stands(self, decide: Callable[[StackedStates], Decisions], known: Decisions) -> Bools:
        """Does every resolution give each trial its known action, dose and conclusion?"""
        codes = _codes(known)

        def differs(trials: Ints, events: list[Ints]) -> Bools:
            then = decide(self.states(trials, events))
            return np.asarray((_codes(then) != codes[:, trials]).any(axis=0))

        return none_differs(self, differs, self._most)


class Waiting:
    def __init__(
        self, design: ArmsDesign, policy: ArmsPolicy, observed: Sequence[Observed]
    ) -> None:
        self._design, self._policy, self._observed = design, policy, observed

    @cached_property
    def engine(self) -> ArmsEngine:
        return ArmsEngine(self._design, self._policy)

    def _resolutions(self, awaited: Sequence[Pending]) -> JointWays:
        states = [each.state for each in self._observed]
        return JointWays(self._design, self._policy, states, awaited)

    @cached_property
    def _main(self) -> JointWays:
        return self._resolutions([each.pending for each in self._observed])

    @cached_property
    def everyone(self) -> JointWays:
        """With the backfill patients, who hold up only a stop."""
        return self._resolutions(
            [replace(each.pending, by_dose=each.state.awaited) for each in self._observed]
        )

    def stands(self, arm: int, known: Decisions, everyone: bool) -> bool:
        """Does every resolution give this arm the same action, dose and conclusion?"""
        if not any(each.state.awaited.any() for each in self._observed):
            return True
        ways = self.everyone if everyone else self._main
        return bool(ways.stands(partial(self.engine.decide, arm), known)[0])

    @property
    def complete(self) -> bool:
        """Is every resolution among the possibilities? If not, they are the two extremes."""
        return bool(
            self.everyone.count[0] <= MAX_LISTED // (4 if self._design.cost.monte_carlo else 1)
        )

    @cached_property
    def possibilities(self) -> tuple[JointPossibility, ...]:
        ways = self.everyone
        if ways.count[0] == 1:
            return ()
        numbers = np.arange(int(ways.count[0]) if self.complete else 2)
        same = np.zeros_like(numbers)
        events = (ways.numbered if self.complete else ways.extremes)(same, numbers)
        order = sum(own[0].sum(axis=0) for own in events).argsort(kind="stable")  # type: ignore[union-attr]
        after, columns = ways.states(same, [own[..., order] for own in events]), []
        for index, (each, states) in enumerate(zip(self._observed, after.arms, strict=True)):
            decisions, last = self.engine.decide(index, after), int(each.state.last_dose[0])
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
