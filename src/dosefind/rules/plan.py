"""The facts of a design that every rule may use."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from dosefind.core.arrays import Bools, Ints
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.ladder import RELATIVE, Dose, Ladder
from dosefind.core.states import States, at, total
from dosefind.core.wording import count, setting
from dosefind.rules.backfill import Backfill
from dosefind.rules.clause import Clause
from dosefind.rules.cohorts import SizeRule, Titration
from dosefind.rules.efficacy import Efficacy


@dataclass(frozen=True, kw_only=True)
class Plan:
    ladder: Ladder
    start: Dose
    target: float
    interval: tuple[float, float]
    cohort_size: int
    """Where none of the `larger_cohorts` applies."""
    larger_cohorts: tuple[SizeRule, ...] = ()
    run_in: int | None = None
    """The size of cohorts until the first DLT, or until the `titration` ends."""
    titration: Titration | None = None
    """A run-in that was written as a table."""
    max_patients: int | None = None
    backfill: Backfill | None = None
    relative_to: str = "current"
    """What `max_step_up` and `max_fold` count from."""
    endpoint: Endpoint = BINARY
    folds_tighten_until: int = 0
    """The largest `from_moderate` of `max_fold`."""
    efficacy: Efficacy | None = None

    def beginning(self, trials: int = 1, dtype: DTypeLike = int) -> States:
        """Trials before their first patient."""
        return States.empty(self.endpoint, len(self.ladder), trials, dtype)

    @property
    def target_in_words(self) -> str:
        return self.rate_in_words(self.target)

    @property
    def target_is_midpoint(self) -> bool:
        """Is it a figure such as 24.5%, which nobody chose but the interval implies?"""
        is_round = round(self.target, 2) == self.target
        return not is_round and abs(self.target - sum(self.interval) / 2) < 1e-9

    def rate_in_words(self, rate: float) -> str:
        """`25%`, or words in place of a target that is only the middle of the interval."""
        if rate == self.target and self.target_is_midpoint:
            return "the middle of the target interval"
        return setting(rate)

    @property
    def the_target(self) -> str:
        """`the target of 25%`"""
        words = self.target_in_words
        return words if self.target_is_midpoint else f"the target of {words}"

    @property
    def largest_cohort(self) -> int:
        return max(self.cohort_size, self.run_in or 0, *(r.size for r in self.larger_cohorts))

    def cohorts_as_written(self) -> dict[str, Any]:
        """`cohort_size` and `run_in`, as a design file would hold them."""
        rules = [rule.model_dump(exclude_none=True) for rule in self.larger_cohorts]
        table = self.titration and self.titration.model_dump(exclude_none=True)
        return {
            "cohort_size": [{"size": self.cohort_size}, *rules] if rules else self.cohort_size,
            "run_in": table or self.run_in or False,
        }

    def _at_least(self, amount: float) -> Bools:
        return np.asarray(self.ladder.amounts[:, 0] >= amount * (1 - RELATIVE))

    @cached_property
    def _ends_titration(self) -> Bools:
        """(doses, 1): does a patient at this dose end it?"""
        if self.titration and self.titration.up_to:
            return self._at_least(self.titration.up_to)[:, None]
        return self.is_top[:, None]

    @cached_property
    def is_top(self) -> Bools:
        """For each dose: is no planned dose above it?"""
        planned_from_here = self.ladder.at_most[:, self.ladder.planned].sum(axis=1)
        return np.asarray(planned_from_here <= self.ladder.planned)

    def in_run_in(self, states: States) -> Bools:
        if self.run_in is None:
            return np.zeros(len(states), dtype=bool)
        going = ~states.dlts.any(axis=0)
        if self.titration:
            going &= ~((states.evaluable > 0) & self._ends_titration).any(axis=0)
            if self.titration.until_moderate:
                going &= states.moderate_events < self.titration.until_moderate
        return np.asarray(going)

    def full_size(self, dose: Ints, dlts: Ints | int) -> Ints:
        """The size of a cohort at that dose after the run-in, with so many DLTs in the trial."""
        size = np.full(len(dose), self.cohort_size)
        for rule in self.larger_cohorts:
            applies = self._at_least(rule.from_dose or 0)[dose] & (dlts >= (rule.from_dlts or 0))
            size = np.where(applies, np.maximum(size, rule.size), size)
        return size

    def to_fill(self, states: States) -> Ints:
        """The patients that the last cohort of a titration still lacks, at the current dose.

        It is read from the counts, so it does not matter how a listing labels those who fill it.
        """
        if self.titration is None:
            return np.zeros(len(states), dtype=int)
        patients = states.evaluable - (0 if states.backfill is None else states.backfill)
        here = at(patients, states.current)
        lacking = self.full_size(states.current, states.dlts.sum(axis=0)) - here
        lacking = np.where((here > 0) & (lacking > 0) & ~self.in_run_in(states), lacking, 0)
        if len(short := lacking.nonzero()[0]):
            # The trial is past that cohort if the run-in ended elsewhere, and a full one followed.
            some = states.take(short)
            others = np.arange(len(self.ladder))[:, None] != some.current
            ended = ~self.in_run_in(replace(some, tallies=some.tallies * others, pending=None))
            filled = ((patients[:, short] >= self.cohort_size) & others).any(axis=0)
            lacking[short[ended & filled]] = 0
        return lacking

    def usual_size(self, states: States, dose: Ints | None = None) -> Ints:
        """The size of a whole cohort at that dose, which is by default the current one."""
        dlts = states.dlts.sum(axis=0) if self.larger_cohorts else 0
        size = self.full_size(states.current if dose is None else dose, dlts)
        return size if self.run_in is None else np.where(self.in_run_in(states), self.run_in, size)

    def next_size(self, states: States, dose: Ints, drawn: Ints | int | None = None) -> Ints:
        """The size of a next cohort at that dose. The last shrinks to fit, and then it is 0.

        A size that was `drawn` at random takes the place of the usual one, after any run-in.
        """
        size = self.usual_size(states, dose)
        if drawn is not None:
            size = np.where(self.in_run_in(states), size, drawn)
        if self.titration:
            lacking = self.to_fill(states)
            size = np.where((lacking > 0) & (dose == states.current), lacking, size)
        if self.max_patients is None:
            return size
        left: Ints = self.max_patients - self.enrolled(states)
        return np.maximum(np.minimum(size, left), 0)

    def grades_matter(self, states: States) -> Bools:
        """Could one more moderate event alter any later decision? Once not, it never can again."""
        if "moderates" not in self.endpoint.tallies or self.endpoint.fitted is self.endpoint:
            return np.full(len(states), "moderates" in self.endpoint.tallies)
        matter = states.moderate_events < self.folds_tighten_until
        if self.titration and self.titration.until_moderate:
            matter |= self.in_run_in(states)
        return np.asarray(matter)

    def branches(self, states: States, sizes: Ints) -> tuple[Ints, Ints]:
        """Each outcome of a next cohort that the design can tell apart: its parent and tallies."""
        parents, outcomes = self.endpoint.branches(sizes)
        if self.endpoint.fitted is self.endpoint or self.efficacy:
            return parents, outcomes
        kept = self.grades_matter(states)[parents] | (outcomes[2] == 0)
        return parents[kept], outcomes[:, kept]

    def is_full(self, states: States) -> Bools:
        if self.max_patients is None:
            return np.zeros(len(states), dtype=bool)
        return self.enrolled(states) >= self.max_patients

    def enrolled(self, states: States) -> Ints:
        """The patients who count towards `max_patients`. Under [backfill], its patients do not."""
        return states.in_cohorts if self.backfill else total(states.given)

    def evaluated(self, states: States) -> Ints:
        """Those of them who have a known outcome."""
        return states.evaluated_in_cohorts if self.backfill else states.evaluated.sum(axis=0)

    def cohorts_in_words(self) -> str:
        sizes = f"Cohorts have {count(self.cohort_size, 'patient')}"
        for rule in self.larger_cohorts:
            sizes += f", or {rule.size} {rule.condition(self.ladder)}"
        sizes += ", whichever is most" if len(self.larger_cohorts) > 1 else ""
        if self.titration:
            sizes += (
                f". During a run-in they have {self.run_in}. It ends with "
                f"{self.titration.ending(self.ladder)}"
            )
        elif self.run_in:
            sizes += f", or {self.run_in} until the first DLT"
        return f"{sizes}."

    def clause(self) -> Clause:
        text = f"The trial starts at {self.ladder.label(self.start)}. {self.cohorts_in_words()}"
        return Clause(stage="start", key="start", title="start", text=text)
