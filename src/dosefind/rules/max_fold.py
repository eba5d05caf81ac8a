"""The largest rise from one dose to the next, as a multiple."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import BeforeValidator, Field

from dosefind.core.arrays import Bools, Floats
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import RELATIVE
from dosefind.core.settings import Count, Number, Positive, Settings, Text, require
from dosefind.core.states import States
from dosefind.core.wording import count, listed
from dosefind.rules.cohorts import moderate_events
from dosefind.rules.step_limits import NO_EVENTS, Events, Reach


class Fold(Settings):
    fold: Annotated[
        Number,
        require(lambda v: v > 1, "{} allows no rise. For at most a 50% rise, write 1.5."),
    ]
    from_dose: Positive | None = None
    from_dlts: Count | None = None
    from_moderate: Count | None = None
    """Moderate events in the trial. A DLT is not one: add a rule with `from_dlts` for that."""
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
    events: Events
    """In the trial, from which on that holds."""
    highest_amount: str


class MaxFold(Reach[tuple[Fold, ...]]):
    """The strictest of the folds that apply. A drug not yet given may start at its lowest dose.

    It never bars a return to the next planned dose. Otherwise a trial that had stepped down after
    the folds tightened could not step up again, however many patients did well.
    """

    title = "largest increase"
    label = "Largest rise, as a multiple"

    def folds(self, events: Events) -> Floats:
        """(doses, drugs): the fold allowed from each dose."""
        amounts = self.ladder.amounts
        folds = np.full(amounts.shape, np.inf)
        for rule in self.setting:
            if events.dlts >= (rule.from_dlts or 0) and events.moderates >= (
                rule.from_moderate or 0
            ):
                applies = amounts >= (rule.from_dose or 0) * (1 - RELATIVE)
                applies &= [rule.drug in (None, drug.name) for drug in self.ladder.drugs]
                folds[applies] = np.minimum(folds[applies], rule.fold)
        return folds

    def folds_now(self, state: States) -> Floats:
        """The same for one trial as it stands."""
        moderates = int(state.moderate_events[0]) if self.plan.folds_tighten_until else 0
        return self.folds(Events(int(state.dlts.sum()), moderates))

    def highest_amount(self, state: States) -> float:
        """For one trial of one drug."""
        most = self._most(self.ladder.amounts, self.folds_now(state))
        return float(most[self.bases(state)[:, 0]].max())

    def _most(self, amounts: Floats, folds: Floats) -> Floats:
        lowest = [min(filter(None, drug.doses)) for drug in self.ladder.drugs]
        return np.where(amounts > 0, np.where(amounts > 0, amounts, 1) * folds, lowest)

    @property
    def tightens_at(self) -> set[Events]:
        dlts = {0, *(rule.from_dlts or 0 for rule in self.setting)}
        moderates = {0, *(rule.from_moderate or 0 for rule in self.setting)}
        return {Events(y, m) for y in dlts for m in moderates} - {NO_EVENTS}

    @cached_property
    def _within(self) -> dict[Events, Bools]:
        """By the events from which it holds, in increasing order."""
        amounts, tables = self.ladder.amounts, {}
        for events in sorted({NO_EVENTS, *self.tightens_at}):
            most = self._most(amounts, self.folds(events))
            tables[events] = np.asarray((amounts[:, None] <= most * (1 + RELATIVE)).all(axis=2))
        return tables

    @cached_property
    def _within_if_given(self) -> dict[Events, Bools]:
        rise = self.ladder.levels_above[:, None] - self.ladder.levels_below
        next_planned = (rise <= 1).all(axis=2) & self.ladder.planned[:, None]
        return {
            events: within | next_planned if (next_planned & ~within).any() else within
            for events, within in self._within.items()
        }

    def _in_force_from(self, events: Events) -> Events:
        return max(
            first
            for first in self._within
            if first.dlts <= events.dlts and first.moderates <= events.moderates
        )

    def within(self, events: Events) -> Bools:
        return self._within[self._in_force_from(events)]

    def within_if_given(self, events: Events) -> Bools:
        return self._within_if_given[self._in_force_from(events)]

    def traps(self) -> Iterator[Trap]:
        """Each step between neighbouring amounts of a drug that the folds can come to forbid."""
        ladder, seen = self.ladder, set()
        for events, within in self._within.items():
            most = self._most(ladder.amounts, self.folds(events))
            for lower, higher in ladder.steps:
                drug = int((ladder.amounts[higher] > ladder.amounts[lower]).argmax())
                step = drug, ladder.amounts[lower, drug]
                is_new = ladder.doses[higher] != self.plan.start
                if is_new and not within[higher, lower] and step not in seen:
                    seen.add(step)
                    amount = ladder.drugs[drug].label(float(most[lower, drug]))
                    yield Trap(lower=lower, higher=higher, events=events, highest_amount=amount)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        ladder, bases = self.ladder, self.bases(state)[:, 0]
        folds = self.folds_now(state)[bases]
        base, where = ladder.amounts[bases][-1], self.base_in_words(state)
        most = self._most(base, folds[-1])
        index = int((ladder.amounts[row] / most).argmax())
        drug, fold = ladder.drugs[index], folds[-1, index]
        limit = f"so the highest amount allowed is {drug.label(float(most[index]))} by this rule"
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
            if rule.from_moderate:
                when.append(f"the trial has had {moderate_events(rule.from_moderate)}")
            return f"{rule.fold:g} times {self.base_name}{which}" + (
                f" once {listed(when)}" if when else ""
            )

        words = f"The next dose is at most {'; and at most '.join(map(clause, self.setting))}."
        if any(self.within(events) is not self.within_if_given(events) for events in self._within):
            words += " This never bars the next planned dose, if that has been given before."
        if self.ladder.amounts.all():
            return words
        return words + " A drug that is added starts at its lowest dose."

    def formulas(self) -> Iterator[str]:
        for rule in self.setting:
            when = [f"{self.base_symbol} ≥ {rule.from_dose:.10g}"] if rule.from_dose else []
            when += [f"Σ_{{d}} y(d) ≥ {rule.from_dlts}"] if rule.from_dlts else []
            when += [f"moderate events ≥ {rule.from_moderate}"] if rule.from_moderate else []
            condition = f" if {' and '.join(when)}" if when else ""
            yield f"d* ≤ {rule.fold:.10g} × {self.base_symbol}{condition}"
