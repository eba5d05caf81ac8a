"""Limits on how far the dose may move in one step. With several drugs they hold for each."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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

    def within_if_given(self, dlts: int) -> Bools:
        """The same for a next dose that has been given before."""
        return self.within(dlts)

    def among(self, limits: Sequence[Limit[Any]]) -> None:
        self.earlier = [each for each in limits[: limits.index(self)] if isinstance(each, Reach)]

    def bases(self, states: States) -> Bools:
        current = np.arange(len(self.ladder))[:, None] == states.current
        if self.plan.relative_to == "current":
            return np.asarray(current)
        return highest(self.ladder, (states.given > 0) | current)

    def reached(self, states: States, dlts: int) -> Bools:
        limits = [self, *self.earlier] if self.plan.relative_to == "highest" else [self]
        new = [limit.within(dlts) for limit in limits]
        again = [limit.within_if_given(dlts) for limit in limits]
        allowed = self._from_bases(states, *new)
        if any(first is not second for first, second in zip(new, again, strict=True)):
            allowed = np.where(states.given > 0, self._from_bases(states, *again), allowed)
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
        if self.plan.relative_to == "current":
            return current_in_words(self.ladder, state)
        rows = self.bases(state)[:, 0].nonzero()[0]
        labels = listed([self.ladder.labels[row] for row in rows], "or")
        shared = ", the same for every ceiling" if len(rows) > 1 else ""
        return f"{self.base_name} ({labels}{shared})"


def current_in_words(ladder: Ladder, state: States) -> str:
    current = state.current[0]
    if current == state.last_dose[0]:
        return f"the current dose ({ladder.labels[current]})"
    if state.given[current, 0]:
        return f"the highest dose with an evaluated or pending patient ({ladder.labels[current]})"
    return f"the starting dose ({ladder.labels[current]})"


Levels: TypeAlias = Annotated[
    Annotated[Count, Tag("all")] | Annotated[Listed[Count], Tag("each")],
    Discriminator(lambda v: "each" if isinstance(v, list | tuple) else "all"),
    BeforeValidator(lambda v: v[0] if isinstance(v, list) and len(v) == 1 else v),
]
"""One number of levels for every drug, or one for each."""


def levels_in_words(levels: int | tuple[int, ...], ladder: Ladder) -> str:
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
        levels = levels_in_words(self.setting, self.ladder)
        return f"the next dose may be at most {levels} above {self.base_in_words(state)}"

    def describe(self) -> str:
        levels = levels_in_words(self.setting, self.ladder)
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


@dataclass(frozen=True, kw_only=True)
class Trap:
    """A trial at the `lower` row cannot go on to the `higher` one, if that is new."""

    lower: int
    higher: int
    dlts: int
    """In the trial, from which on that holds."""
    highest_amount: str


class MaxFold(Reach[tuple[Fold, ...]]):
    """The strictest of the folds that apply. A drug not yet given may start at its lowest dose.

    It never bars a return to the next planned dose. Otherwise a trial that had stepped down after
    the folds tightened could not step up again, however many patients did well.
    """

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

    @cached_property
    def _within_if_given(self) -> dict[int, Bools]:
        rise = self.ladder.levels_above[:, None] - self.ladder.levels_below
        next_planned = (rise <= 1).all(axis=2) & self.ladder.planned[:, None]
        return {
            dlts: within | next_planned if (next_planned & ~within).any() else within
            for dlts, within in self._within.items()
        }

    def _in_force_from(self, dlts: int) -> int:
        return max(first for first in self._within if first <= dlts)

    def within(self, dlts: int) -> Bools:
        return self._within[self._in_force_from(dlts)]

    def within_if_given(self, dlts: int) -> Bools:
        return self._within_if_given[self._in_force_from(dlts)]

    def traps(self) -> Iterator[Trap]:
        """Each step between neighbouring amounts of a drug that the folds can come to forbid."""
        ladder, seen = self.ladder, set()
        for dlts, within in self._within.items():
            most = self._most(ladder.amounts, self.folds(dlts))
            for lower, higher in ladder.steps:
                drug = int((ladder.amounts[higher] > ladder.amounts[lower]).argmax())
                step = drug, ladder.amounts[lower, drug]
                is_new = ladder.doses[higher] != self.plan.start
                if is_new and not within[higher, lower] and step not in seen:
                    seen.add(step)
                    amount = ladder.drugs[drug].label(float(most[lower, drug]))
                    yield Trap(lower=lower, higher=higher, dlts=dlts, highest_amount=amount)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        ladder, bases = self.ladder, self.bases(state)[:, 0]
        folds = self.folds(int(state.dlts.sum()))[bases]
        base, where = ladder.amounts[bases][-1], self.base_in_words(state)
        most = self._most(base, folds[-1])
        index = int((ladder.amounts[row] / most).argmax())
        drug, fold = ladder.drugs[index], folds[-1, index]
        limit = f"so the highest amount allowed is {drug.label(float(most[index]))}"
        if len(ladder.drugs) == 1:
            return f"the next dose may be at most {fold:g} times {where}, {limit}"
        if not base[index]:
            return f"{drug.name} must start at its lowest dose, as it is not in {where}"
        return f"{drug.name} may be at most {fold:g} times its amount in {where}, {limit}"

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
        if any(self.within(dlts) is not self.within_if_given(dlts) for dlts in self._within):
            words += " This never bars the next planned dose, if that has been given before."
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
