"""The patients of many trials in calendar time.

Patients are kept in rows, (rows, trials). A row has at most one patient of each trial, and they are
all of the same cohort, or all backfill. Each is added at once to the tallies that the trial will
have in the end.
"""

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.states import NO_DOSE, is_toxic
from dosefind.design.calendar import Calendar
from dosefind.design.design import Design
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
        if late := self.calendar.accrual.response_window:
            assessed = np.where(courses.shown[0], today + late, 0)
            self.last_day[trials] = np.maximum(self.last_day.take(trials), assessed)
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
            response=self.shown[:, 2][cells] if self.design.efficacy else None,
        )


def _grown(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    grown = np.zeros(shape, values.dtype)
    if len(values):
        grown[: len(values)] = values
    return grown
