"""Limits on how far the dose may move in one step. With several drugs they hold for each."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag

from dosefind.core.arrays import Bools, Floats
from dosefind.core.ladder import RELATIVE, Ladder
from dosefind.core.order import highest
from dosefind.core.settings import Count, Listed, Number, Positive, Settings, Text, require
from dosefind.core.states import States, Summaries
from dosefind.core.wording import count, listed
from dosefind.rules.limit import Limit

Setting = TypeVar("Setting")


class Reach(Limit[Setting]):
    """A ceiling counted from the current dose or, if the design says so, the highest given.

    With several drugs, more than one dose can be highest. One of them must meet every such ceiling.
    """

    stage = "ceiling"
    earlier: Sequence["Reach[Any]"] = ()
    """The ceilings of this kind that apply before this one."""

    @property
    def tightens_at(self) -> set[int]:
        """The numbers of DLTs in the trial at which `within` changes."""
        return set()

    @abstractmethod
    def within(self, dlts: int) -> Bools:
        """[next, base]: may the trial go from the base to the next dose, after so many DLTs?"""

    def bases(self, states: States) -> Bools:
        current = np.arange(len(self.ladder))[:, None] == states.current
        if self.plan.relative_to == "current":
            return np.asarray(current)
        return highest(self.ladder, (states.given > 0) | current)

    def reached(self, states: States, dlts: int) -> Bools:
        if self.plan.relative_to == "current":
            return self.within(dlts).take(states.current, axis=1)
        own, bases = self.within(dlts), self.bases(states).astype(np.float32)
        allowed: Bools = own @ bases > 0
        if self.earlier and len(self.ladder.drugs) > 1:
            # What the earlier ceilings bar among themselves is theirs to explain.
            others = np.all([limit.within(dlts) for limit in self.earlier], axis=0)
            allowed &= ((own & others) @ bases > 0) | (others @ bases == 0)
        return allowed

    def slack(self, states: States, summaries: Summaries) -> Bools:
        allowed = self.reached(states, 0)
        for first in sorted(self.tightens_at.union(*(each.tightens_at for each in self.earlier))):
            applies = states.dlts.sum(axis=0) >= first
            allowed = np.where(applies, self.reached(states, first), allowed)
        return allowed

    @property
    def base_name(self) -> str:
        return (
            "the current dose" if self.plan.relative_to == "current" else "the highest dose given"
        )

    def base_in_words(self, state: States) -> str:
        rows = self.bases(state)[:, 0].nonzero()[0]
        labels = listed([self.ladder.labels[row] for row in rows], "or")
        return f"{self.base_name} ({labels}{', the same for every ceiling' * (len(rows) > 1)})"


Levels: TypeAlias = Annotated[
    Annotated[Count, Tag("all")] | Annotated[Listed[Count], Tag("each")],
    Discriminator(lambda v: "each" if isinstance(v, list | tuple) else "all"),
    BeforeValidator(lambda v: v[0] if isinstance(v, list) and len(v) == 1 else v),
]
"""One number of levels for every drug, or one for each."""


def _levels_in_words(levels: int | tuple[int, ...], ladder: Ladder) -> str:
    if isinstance(levels, int):
        return count(levels, "level") + (" of each drug" if len(ladder.drugs) > 1 else "")
    pairs = zip(levels, ladder.drugs, strict=True)
    return listed(f"{count(most, 'level')} of {drug.name}" for most, drug in pairs)


class MaxStepUp(Reach[int | tuple[int, ...]]):
    @cached_property
    def _within(self) -> Bools:
        rise = self.ladder.levels_above[:, None] - self.ladder.levels_below
        return np.asarray((rise <= self.setting).all(axis=2))

    def within(self, dlts: int) -> Bools:
        return self._within

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        levels = _levels_in_words(self.setting, self.ladder)
        return f"the next dose may be at most {levels} above {self.base_in_words(state)}"

    def describe(self) -> str:
        levels = _levels_in_words(self.setting, self.ladder)
        return f"The next dose is at most {levels} above {self.base_name}."


class Fold(Settings):
    fold: Annotated[
        Number,
        require(lambda v: v > 1, "{} allows no rise. For at most a 50% rise, write 1.5."),
    ]
    from_dose: Positive | None = None
    from_dlts: Count | None = None
    drug: Text | None = None
    """By default, every drug."""


Folds: TypeAlias = Annotated[
    tuple[Fold, ...],
    Field(min_length=1, max_length=50),
    BeforeValidator(
        lambda v: v if isinstance(v, list | tuple) else [v if isinstance(v, dict) else {"fold": v}]
    ),
]


class MaxFold(Reach[tuple[Fold, ...]]):
    """The strictest of the folds that apply. A drug not yet given may start at its lowest dose."""

    def folds(self, dlts: int) -> Floats:
        """(doses, drugs): the fold allowed from each dose."""
        amounts = self.ladder.amounts
        folds = np.full(amounts.shape, np.inf)
        for rule in self.setting:
            if dlts >= (rule.from_dlts or 0):
                applies = amounts >= (rule.from_dose or 0) * (1 - RELATIVE)
                applies &= [rule.drug in (None, drug.name) for drug in self.ladder.drugs]
                folds[applies] = np.minimum(folds[applies], rule.fold)
        return folds

    def _most(self, amounts: Floats, folds: Floats) -> Floats:
        lowest = [min(filter(None, drug.doses)) for drug in self.ladder.drugs]
        return np.where(amounts > 0, np.where(amounts > 0, amounts, 1) * folds, lowest)

    @property
    def tightens_at(self) -> set[int]:
        return {rule.from_dlts for rule in self.setting if rule.from_dlts}

    @cached_property
    def _within(self) -> dict[int, Bools]:
        """By the number of DLTs from which it holds, in increasing order."""
        amounts, tables = self.ladder.amounts, {}
        for dlts in sorted({0, *self.tightens_at}):
            most = self._most(amounts, self.folds(dlts))
            tables[dlts] = np.asarray((amounts[:, None] <= most * (1 + RELATIVE)).all(axis=2))
        return tables

    def within(self, dlts: int) -> Bools:
        return self._within[max(first for first in self._within if first <= dlts)]

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        ladder, bases = self.ladder, self.bases(state)[:, 0]
        folds = self.folds(int(state.dlts.sum()))[bases]
        if len(ladder.drugs) == 1:
            return f"the next dose may be at most {folds.min():g} times {self.base_in_words(state)}"
        base = ladder.amounts[bases][-1]
        index = int((ladder.amounts[row] / self._most(base, folds[-1])).argmax())
        name, where = ladder.drugs[index].name, self.base_in_words(state)
        if not base[index]:
            return f"{name} must start at its lowest dose, as it is not in {where}"
        return f"{name} may be at most {folds[-1, index]:g} times its amount in {where}"

    def describe(self) -> str:
        several = len(self.ladder.drugs) > 1

        def clause(rule: Fold) -> str:
            unit = next(d.unit for d in self.ladder.drugs if rule.drug in (None, d.name))
            which = f" in {rule.drug or 'each drug'}" if several else ""
            when = (
                [f"that is {rule.from_dose:g} {unit}".strip() + " or more"]
                if rule.from_dose
                else []
            )
            when += [f"the trial has had {count(rule.from_dlts, 'DLT')}"] if rule.from_dlts else []
            return f"{rule.fold:g} times {self.base_name}{which}" + (
                f" once {listed(when)}" if when else ""
            )

        words = f"The next dose is at most {'; and at most '.join(map(clause, self.setting))}."
        if self.ladder.amounts.all():
            return words
        return words + " A drug that is added starts at its lowest dose."


class OneAtATime(Reach[bool]):
    @property
    def applies(self) -> bool:
        return len(self.ladder.drugs) > 1

    @cached_property
    def _within(self) -> Bools:
        return np.asarray((self.ladder.amounts[:, None] > self.ladder.amounts).sum(axis=2) <= 1)

    def within(self, dlts: int) -> Bools:
        return self._within

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return f"only one drug may rise above {self.base_in_words(state)}"

    def describe(self) -> str:
        return f"At most one drug rises above its amount in {self.base_name}."


class MaxStepDown(Limit[int | tuple[int, ...]]):
    stage = "floor"

    @cached_property
    def _within(self) -> Bools:
        fall = self.ladder.levels_above - self.ladder.levels_below[:, None]
        return np.asarray((fall <= self.setting).all(axis=2))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return self._within.take(states.current, axis=1)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return (
            f"the next dose may be at most {_levels_in_words(self.setting, self.ladder)} below the "
            f"current dose ({self.ladder.labels[state.current[0]]})"
        )

    def describe(self) -> str:
        return (
            f"The next dose is at most {_levels_in_words(self.setting, self.ladder)} below the "
            "current dose. If no such dose is safe, it is the highest safe dose."
        )
