"""Limits on how far the dose may move in one step. With several drugs they hold for each."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from pydantic import BeforeValidator, Discriminator, Tag

from dosefind.core.arrays import Bools
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import Ladder
from dosefind.core.order import highest
from dosefind.core.settings import Count, Listed
from dosefind.core.states import States
from dosefind.core.wording import count, listed
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan

Setting = TypeVar("Setting")


class Events(NamedTuple):
    """How many patients in the whole trial have had a DLT, and how many a moderate event."""

    dlts: int = 0
    moderates: int = 0


NO_EVENTS = Events()


class Reach(Limit[Setting]):
    """A ceiling counted from the current dose or, if the design says so, the highest given.

    With several drugs, more than one dose can be highest. One of them must meet every such ceiling.
    """

    stage = "ceiling"
    earlier: Sequence["Reach[Any]"] = ()
    """The ceilings of this kind that apply before this one."""

    @property
    def tightens_at(self) -> set[Events]:
        """The events in the trial at which `within` changes."""
        return set()

    @abstractmethod
    def within(self, events: Events) -> Bools:
        """[next, base]: may the trial go from the base to the next dose, after these events?"""

    def within_if_given(self, events: Events) -> Bools:
        """The same for a next dose that has been given before."""
        return self.within(events)

    def among(self, limits: Sequence[Limit[Any]]) -> None:
        self.earlier = [each for each in limits[: limits.index(self)] if isinstance(each, Reach)]

    def bases(self, states: States) -> Bools:
        """A dose that the trial has left is a base only if an outcome is known there."""
        current = np.arange(len(self.ladder))[:, None] == states.current
        if self.plan.relative_to == "current":
            return np.asarray(current)
        return highest(self.ladder, (states.evaluated > 0) | current)

    def reached(self, states: States, events: Events) -> Bools:
        limits = [self, *self.earlier] if self.plan.relative_to == "highest" else [self]
        new = [limit.within(events) for limit in limits]
        again = [limit.within_if_given(events) for limit in limits]
        allowed = self._from_bases(states, *new)
        if any(first is not second for first, second in zip(new, again, strict=True)):
            allowed = np.where(states.evaluable > 0, self._from_bases(states, *again), allowed)
        return allowed

    def _from_bases(self, states: States, own: Bools, *earlier: Bools) -> Bools:
        if self.plan.relative_to == "current":
            return own.take(states.current, axis=1)
        bases = self.bases(states).astype(np.float32)
        allowed: Bools = own @ bases > 0
        if earlier and len(self.ladder.drugs) > 1:
            # What the earlier ceilings bar among themselves is theirs to explain.
            others = np.all(earlier, axis=0)
            allowed &= ((own & others) @ bases > 0) | (others @ bases == 0)
        return allowed

    def slack(self, states: States, summaries: Summaries) -> Bools:
        allowed = self.reached(states, NO_EVENTS)
        for first in sorted(self.tightens_at.union(*(each.tightens_at for each in self.earlier))):
            applies = states.dlts.sum(axis=0) >= first.dlts
            if first.moderates:
                applies &= states.moderate_events >= first.moderates
            allowed = np.where(applies, self.reached(states, first), allowed)
        return allowed

    @property
    def base_name(self) -> str:
        return (
            "the current dose" if self.plan.relative_to == "current" else "the highest dose given"
        )

    @property
    def base_symbol(self) -> str:
        return "c" if self.plan.relative_to == "current" else "highest dose given"

    def base_in_words(self, state: States) -> str:
        if self.plan.relative_to == "current":
            return current_in_words(self.ladder, state)
        rows = self.bases(state)[:, 0].nonzero()[0]
        labels = listed([self.ladder.labels[row] for row in rows], "or")
        name = self.base_name
        if (state.given[:, 0] > 0)[~self.ladder.at_most[:, rows].any(axis=1)].any():
            name = "the highest dose with a known outcome"
        shared = ", the same for every ceiling" if len(rows) > 1 else ""
        return f"{name} ({labels}{shared})"


def current_in_words(ladder: Ladder, state: States) -> str:
    current = state.current[0]
    if current == state.last_dose[0]:
        return f"the current dose ({ladder.labels[current]})"
    if state.evaluable[current, 0]:
        return f"the highest dose with an evaluated or pending patient ({ladder.labels[current]})"
    return f"the starting dose ({ladder.labels[current]})"


def first_unreachable(plan: Plan, limits: Sequence[Limit[Any]]) -> int | None:
    """The lowest dose that no run of patients without a DLT could reach."""
    ladder = plan.ladder
    moves = np.all(
        [limit.within(NO_EVENTS) for limit in limits if isinstance(limit, Reach)], axis=0
    )
    reached = np.arange(len(ladder)) == ladder.rows[plan.start]
    while (more := moves[:, reached].any(axis=1) & ~reached).any():
        reached |= more
    return None if reached.all() else int(reached.argmin())


Levels: TypeAlias = Annotated[
    Annotated[Count, Tag("all")] | Annotated[Listed[Count], Tag("each")],
    Discriminator(lambda v: "each" if isinstance(v, list | tuple) else "all"),
    BeforeValidator(lambda v: v[0] if isinstance(v, list) and len(v) == 1 else v),
]
"""One number of levels for every drug, or one for each."""


def levels_in_words(levels: int | tuple[int, ...], ladder: Ladder) -> str:
    if isinstance(levels, int):
        return count(levels, "level") + (" of each drug" if len(ladder.given) > 1 else "")
    pairs = zip(levels, ladder.drugs, strict=True)
    return listed(f"{count(most, 'level')} of {drug.name}" for most, drug in pairs)


class MaxStepUp(Reach[int | tuple[int, ...]]):
    title = "largest step up"
    label = "Most levels up in one step"

    @cached_property
    def _within(self) -> Bools:
        rise = self.ladder.levels_above[:, None] - self.ladder.levels_below
        return np.asarray((rise <= self.setting).all(axis=2))

    def within(self, events: Events) -> Bools:
        return self._within

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        levels = levels_in_words(self.setting, self.ladder)
        return f"the next dose may be at most {levels} above {self.base_in_words(state)}"

    def describe(self) -> str:
        levels = levels_in_words(self.setting, self.ladder)
        return f"The next dose is at most {levels} above {self.base_name}."

    def formulas(self) -> Iterator[str]:
        yield f"level(d*) ≤ level({self.base_symbol}) + {self.setting}"


class OneAtATime(Reach[bool]):
    title = "one drug at a time"
    label = "Raise one drug at a time"

    @property
    def applies(self) -> bool:
        return len(self.ladder.drugs) > 1

    @cached_property
    def _within(self) -> Bools:
        return np.asarray((self.ladder.amounts[:, None] > self.ladder.amounts).sum(axis=2) <= 1)

    def within(self, events: Events) -> Bools:
        return self._within

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return f"only one drug may rise above {self.base_in_words(state)}"

    def describe(self) -> str:
        return f"At most one drug rises above its amount in {self.base_name}."
