"""The patients of many trials in calendar time, and what each trial knows of them on a given day.

Patients are kept in rows, (rows, trials). A row has at most one patient of each trial, and they are
all of the same cohort, or all backfill. Each is added at once to the tallies that the trial will
have in the end. What is known on a day is those, less the patients who are still pending, and only
the last few rows can hold any.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints, where
from dosefind.core.counts import Partial
from dosefind.core.ladder import RELATIVE
from dosefind.core.states import NO_DOSE, States, at, is_toxic
from dosefind.design.calendar import Calendar
from dosefind.design.design import Design
from dosefind.engine.observed import Pending
from dosefind.simulation.arrivals import Courses
from dosefind.simulation.batch import Patients


class Clinic:
    def __init__(self, design: Design, calendar: Calendar, trials: int) -> None:
        self.design, self.calendar = design, calendar
        self.tallies = design.plan.beginning(trials, np.int16).tallies
        """As they will be once every outcome is known."""
        self.treated, self.backfill, self.evaluable_backfill = np.zeros(
            (3, *self.tallies.shape[1:]), np.int16
        )
        self.everyone = np.arange(trials)
        self.last_dose = np.full(trials, NO_DOSE)
        self.last_day = np.zeros(trials)
        """Of any outcome, known or not."""
        self.toxic = np.zeros(self.tallies.shape[1:], dtype=bool)
        """At each dose, `is_toxic` of the last cohort before the row `settled`."""
        self.dose = np.zeros((0, trials), np.int16)
        self.shown = np.zeros((0, len(self.tallies), trials), bool)
        self.start, self.known = np.zeros((2, 0, trials))
        self.keeps_leavers = bool(design.followup and calendar.accrual.dropout)
        """Do patients who go off study keep a weight? They are then marked in `left`."""
        self.left = np.zeros((0, trials), bool)
        self.responded = np.full(self.toxic.shape, np.inf) if calendar.draws_responses else None
        """At each dose, the day of the first response."""
        self.cohorts: list[int] = []
        """Of each row, from 0; −1 for backfill."""
        self.oldest = self.settled = 0
        """No row before these has a pending patient. The second begins a cohort."""

    def enrol(self, trials: Ints, cohort: int, dose: Ints, today: Floats, courses: Courses) -> None:
        """One more patient in each of these trials. A cohort of −1 is backfill."""
        row = self._new_row(cohort)
        self.dose[row][trials] = dose.astype(np.int16)
        self.start[row][trials], self.known[row][trials] = today, today + courses.days
        np.maximum(self.last_day, self.known[row], out=self.last_day)
        at_dose = self.at_dose(self.dose[row])
        for tally, marks, adds in zip(self.tallies, self.shown[row], courses.shown, strict=True):
            marks[trials] = adds
            tally += at_dose & marks
        self.treated += at_dose
        if self.keeps_leavers and courses.leaves is not None:
            self.left[row][trials] = courses.leaves
        if self.responded is not None and courses.responds is not None:
            cells = dose * len(self.last_day) + trials
            first = np.minimum(self.responded.take(cells), today + courses.responds)
            self.responded.ravel()[cells] = first
        if cohort < 0:
            self.backfill += at_dose
            self.evaluable_backfill += at_dose & self.shown[row, 0]
        else:
            self.last_dose[trials] = dose

    def at_dose(self, dose: Ints) -> Bools:
        """With an axis of doses before that of the trials, on which each patient's is marked."""
        rows = np.arange(len(self.treated), dtype=np.int16)[:, None]
        return np.asarray(dose[..., None, :] == rows)

    def _new_row(self, cohort: int) -> int:
        row, trials = len(self.cohorts), len(self.last_day)
        if row == len(self.dose):
            rows = 2 * row or self.calendar.treated
            self.dose, self.start, self.known, self.left = (
                _grown(values, (rows, trials))
                for values in (self.dose, self.start, self.known, self.left)
            )
            self.shown = _grown(self.shown, (rows, len(self.tallies), trials))
        self.dose[row], self.known[row] = NO_DOSE, -np.inf
        self.cohorts.append(cohort)
        return row

    def retire(self, trials: Ints, today: Floats) -> None:
        """Pass over the rows in which these trials, the only ones left, have nobody pending."""
        while self.oldest < len(self.cohorts):
            if (self.known[self.oldest].take(trials) > today).any():
                break
            self.oldest += 1
        waiting = next((c for c in self.cohorts[self.oldest :] if c >= 0), None)
        first = len(self.cohorts) if waiting is None else self.cohorts.index(waiting)
        for cohort in sorted(set(self.cohorts[self.settled : first]) - {-1}):
            if self.design.limits.coherent:
                self._settle(cohort, trials)
        self.settled = first

    def rows_of(self, cohort: int) -> list[int]:
        rows = enumerate(self.cohorts[self.settled :], self.settled)
        return [row for row, each in rows if each == cohort]

    def _settle(self, cohort: int, trials: Ints) -> None:
        rows = self.rows_of(cohort)
        evaluated, dlts = self.shown[rows, :2].sum(axis=0, dtype=np.int16)
        some = trials[evaluated.take(trials) > 0]
        toxic = is_toxic(evaluated, dlts, self.design.target)
        self.toxic[self.dose[rows[0]].take(some), some] = toxic.take(some)

    def finish(self) -> States:
        """Every trial, once its last outcome is known."""
        self.retire(self.everyone, self.last_day)
        return Look(self, self.everyone, self.last_day).states

    def patients(self) -> Patients:
        """Each trial's, in order of entry."""
        rows, cohorts = len(self.cohorts), np.array(self.cohorts)
        empty = self.dose[:rows] < 0
        order = empty.argsort(axis=0, kind="stable")[: (~empty).sum(axis=0).max()]
        cells = order, np.arange(order.shape[1])
        return Patients(
            dose=self.dose[cells],
            cohort=np.where(empty[cells], -1, np.maximum.accumulate(cohorts)[order]),
            dlt=self.shown[:, 1][cells],
            start=self.start[cells],
            known=self.known[cells],
            backfill=(cohorts < 0)[order],
            evaluated=self.shown[:, 0][cells],
        )


def _grown(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    grown = np.zeros(shape, values.dtype)
    if len(values):
        grown[: len(values)] = values
    return grown


class Look:
    """Some of a clinic's trials, each as it stands on its own day."""

    def __init__(self, clinic: Clinic, trials: Ints, today: Floats) -> None:
        self._clinic, self.trials, self._today = clinic, trials, today
        self._rows = slice(0 if clinic.keeps_leavers else clinic.oldest, len(clinic.cohorts))
        # A day of arrival may round to just short of the day on which an outcome falls due.
        self.due_by = today + RELATIVE * clinic.calendar.window
        self._known = self._of(clinic.known[self._rows])
        self.pending = self._known > self.due_by
        """(recent rows, trials)"""
        self._responses = None if clinic.responded is None else self._of(clinic.responded)

    def _of(self, values: np.ndarray) -> np.ndarray:
        return values if self.trials is self._clinic.everyone else values.take(self.trials, -1)

    def _next(self, days: Floats, which: Ints) -> Floats:
        days = days.take(which, axis=1)
        to_come = where(days > self.due_by.take(which), days, np.inf)
        return np.asarray(to_come.min(axis=0, initial=np.inf))

    def next_outcome(self, which: Ints) -> Floats:
        """Its day, in these of the trials."""
        return self._next(self._known, which)

    def next_event(self, which: Ints) -> Floats:
        """The same, or the day of a dose's first response if that comes sooner."""
        if self._responses is None:
            return self.next_outcome(which)
        return np.minimum(self.next_outcome(which), self._next(self._responses, which))

    @property
    def responded(self) -> Bools | None:
        return None if self._responses is None else self._responses <= self.due_by

    def in_cohort(self, cohort: int) -> Ints:
        """Its patients who are evaluated or pending."""
        clinic, rows = self._clinic, self._clinic.rows_of(cohort)
        counts = self._of(clinic.shown[rows, 0]) | (self._of(clinic.known[rows]) > self.due_by)
        return np.asarray(counts.sum(axis=0))

    @cached_property
    def states(self) -> States:
        clinic, design = self._clinic, self._clinic.design
        dose, shown = self._of(clinic.dose[self._rows]), self._of(clinic.shown[self._rows])
        # (recent rows, doses, trials)
        at_dose = clinic.at_dose(dose)
        awaited = at_dose & self.pending[:, None]
        left = self._of(clinic.left[self._rows]) & ~self.pending if clinic.keeps_leavers else None
        pending, losses = _count(awaited), clinic.calendar.accrual.loses_patients
        to_come = [
            _count(awaited & marks[:, None]) if place or losses else pending
            for place, marks in enumerate(shown.swapaxes(0, 1))
        ]
        states = States(
            tallies=self._of(clinic.tallies) - np.array(to_come),
            current=self._of(clinic.last_dose).copy(),
            toxic_cohort=np.zeros(len(self.trials), dtype=bool),
            pending=pending,
            partial=self._partial(dose, left),
            off_study=None if left is None else _count(at_dose & left[:, None]),
            endpoint=design.plan.endpoint,
        )
        if design.backfill:
            extra = np.array(clinic.cohorts[self._rows], dtype=int) < 0
            unevaluable = _count(awaited[extra] & ~shown[extra, 0, None]) if losses else 0
            backfill = self._of(clinic.evaluable_backfill) + unevaluable
            states = replace(states, backfill=backfill, backfill_pending=_count(awaited[extra]))
            if left is not None:
                gone = _count(at_dose[extra] & left[extra, None])
                states = replace(states, backfill_off_study=gone)
        if losses:
            states = states.counted_from_tested(design.ladder, design.ladder.rows[design.start])
        if design.limits.coherent:
            states = replace(states, toxic_cohort=self._toxic(states.current))
        return states

    def _partial(self, dose: Ints, left: Bools | None) -> Partial | None:
        """The newest patients come first, so that the later slots are mostly empty."""
        clinic, followup = self._clinic, self._clinic.design.followup
        counted = self.pending if left is None else self.pending | left
        if followup is None or not counted.any():
            return None
        until = self._today if left is None else np.where(left, self._known, self._today)
        days = until - self._of(clinic.start[self._rows])
        days *= counted
        days, dose = days[::-1], dose[::-1]
        if left is not None:
            slots = (~counted[::-1]).argsort(axis=0, kind="stable")[: _count(counted).max()]
            cells = slots, np.arange(slots.shape[1])
            days, dose, left = days[cells], dose[cells], left[::-1][cells]
        onsets = np.zeros((0, len(self.trials)))
        if followup.weight == "adaptive":
            known, start, dlt = (
                self._of(values[: self._rows.stop])
                for values in (clinic.known, clinic.start, clinic.shown[:, 1])
            )
            seen = dlt & (known <= self.due_by)
            onsets = np.sort(np.where(seen, known - start, np.inf), axis=0)[: _count(seen).max()]
        return Partial(rows=dose, weights=followup.weights(days, onsets), off_study=left)

    def _last_cohort(self, current: Ints, with_pending: bool) -> Ints:
        """(3, trials): as `Pending.latest`, of the last unsettled cohort that has a known outcome
        at the current dose or, `with_pending`, a pending one."""
        clinic, rows = self._clinic, slice(self._clinic.settled, self._rows.stop)
        pending, shown = self._of(clinic.known[rows]) > self.due_by, self._of(clinic.shown[rows])
        evaluated = shown[:, 0] & ~pending
        number = np.array(clinic.cohorts[rows], np.int16)[:, None] + np.int16(1)
        number = number * (self._of(clinic.dose[rows]) == current.astype(np.int16))
        last = (number * (evaluated | pending if with_pending else evaluated)).max(0, initial=0)
        members = (number == last) & (last > 0)
        marks = evaluated, evaluated & shown[:, 1], pending
        return np.array([_count(members & marked) for marked in marks])

    def _toxic(self, current: Ints) -> Bools:
        evaluated, dlts, _ = self._last_cohort(current, with_pending=False)
        earlier: Bools = at(self._of(self._clinic.toxic), current)
        toxic = is_toxic(evaluated, dlts, self._clinic.design.target)
        return np.asarray(toxic | (earlier & (evaluated == 0)))

    @property
    def outstanding(self) -> Pending:
        """Every outcome that is awaited."""
        states = self.states
        latest = self._last_cohort(states.current, with_pending=True)
        return Pending(by_dose=states.awaited, latest=latest)


def _count(marked: Bools) -> Ints:
    """The sum over the first axis. Bytes are added several times faster than wider numbers."""
    if len(marked) > np.iinfo(np.int8).max:
        return np.asarray(marked.sum(axis=0, dtype=np.int16))
    return np.asarray(marked.view(np.int8).sum(axis=0, dtype=np.int8), dtype=np.int16)
