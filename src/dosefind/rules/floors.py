"""Limits on how far the dose may fall. A floor that would leave no dose gives way."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dosefind.core.arrays import Bools, Floats
from dosefind.core.decisions import Summaries
from dosefind.core.order import least_up_to
from dosefind.core.states import States, at
from dosefind.rules.limit import Limit, joint_slack
from dosefind.rules.step_limits import current_in_words, levels_in_words


class MaxStepDown(Limit[int | tuple[int, ...]]):
    stage = "floor"
    title = "largest step down"
    label = "Most levels down in one step"

    @cached_property
    def _within(self) -> Bools:
        fall = self.ladder.levels_above - self.ladder.levels_below[:, None]
        return np.asarray((fall <= self.setting).all(axis=2))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return self._within.take(states.current, axis=1)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        levels = levels_in_words(self.setting, self.ladder)
        return f"the next dose may be at most {levels} below {current_in_words(self.ladder, state)}"

    def describe(self) -> str:
        return (
            f"The next dose is at most {levels_in_words(self.setting, self.ladder)} below the "
            "current dose. If every such dose is barred, it is the highest that is not."
        )

    def formulas(self) -> Iterator[str]:
        yield f"level(d*) ≥ level(c) − {self.setting}"


class NoRetreat(Limit[bool]):
    """The other half of coherence (Cheung 2005): no step down before the trial's first DLT.

    It is for several drugs, where a model can prefer a lower combination that it knows less about.
    """

    stage = "floor"
    title = "coherence"
    source = "Cheung (2005)"
    safety: Sequence[Limit[Any]] = ()
    """It does not hold the trial at a combination that one of these bars."""

    @property
    def applies(self) -> bool:
        return len(self.ladder.drugs) > 1

    def among(self, limits: Sequence[Limit[Any]]) -> None:
        self.safety = [limit for limit in limits if limit.stage == "safety"]

    def holds(self, states: States) -> Bools:
        """In which trials is it in force?"""
        return np.asarray(~states.dlts.any(axis=0))

    def slack(self, states: States, summaries: Summaries) -> Floats:
        slacks = [limit.slack(states, summaries) for limit in self.safety]
        safe = least_up_to(self.ladder, joint_slack(slacks, states.dlts.shape, 0))
        lower = self.ladder.at_most & ~np.eye(len(self.ladder), dtype=bool)
        retreats = lower.take(states.current, axis=1) & self.holds(states)
        return np.where(retreats, -at(safe, states.current), np.inf)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = self.ladder.labels[state.current[0]]
        return f"there is no step down from {current} before the trial's first DLT"

    def describe(self) -> str:
        return (
            "Until the first DLT the trial does not step down, unless the current combination is "
            "barred."
        )
