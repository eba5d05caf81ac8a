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

BACKFILL = -1
"""In place of a cohort's number."""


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
        """Of each row, from 0; or `BACKFILL`."""
        self._latest = -1
        self.oldest = self.settled = 0
        """No row before these has a pending patient. The second begins a cohort."""

    def open_cohort(self, trials: Ints) -> None:
        """These are all the trials that go on."""
        self._latest += 1

    def enrol(
        self, trials: Ints, dose: Ints, today: Floats, courses: Courses, backfill: bool
    ) -> None:
        """One more patient in each of these trials, backfilled or in its latest cohort."""
        row = self._new_row(BACKFILL if backfill else self._latest)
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
        if backfill:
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
        for cohort in sorted(set(self.cohorts[self.settled : first]) - {BACKFILL}):
            if self.design.limits.coherent:
                self._settle(cohort, trials)
        self.settled = first

    def of(self, values: np.ndarray, trials: Ints) -> np.ndarray:
        return values if trials is self.everyone else values.take(trials, -1)

    def cohorts_in(self, rows: slice, trials: Ints) -> Ints:
        """The cohort of each patient in these rows. It broadcasts to (rows, trials)."""
        return np.array(self.cohorts[rows], np.int16)[:, None]

    def latest_cohort(self, trials: Ints) -> tuple[Floats, Bools]:
        """(rows, trials): the day of each member's outcome, else −∞; and who will be evaluated."""
        rows = self._rows_of(self._latest)
        return self.of(self.known[rows], trials), self.of(self.shown[rows, 0], trials)

    def _rows_of(self, cohort: int) -> list[int]:
        rows = enumerate(self.cohorts[self.settled :], self.settled)
        return [row for row, each in rows if each == cohort]

    def _settle(self, cohort: int, trials: Ints) -> None:
        rows = self._rows_of(cohort)
        evaluated, dlts = self.shown[rows, :2].sum(axis=0, dtype=np.int16)
        some = trials[evaluated.take(trials) > 0]
        toxic = is_toxic(evaluated, dlts, self.design.target)
        self.toxic[self.dose[rows[0]].take(some), some] = toxic.take(some)

    def patients(self) -> Patients:
        """Each trial's, in order of entry."""
        rows = len(self.cohorts)
        empty = self.dose[:rows] < 0
        cohorts = np.broadcast_to(self.cohorts_in(slice(rows), self.everyone), empty.shape)
        order = empty.argsort(axis=0, kind="stable")[: (~empty).sum(axis=0).max()]
        cells = order, np.arange(order.shape[1])
        return Patients(
            dose=self.dose[cells],
            cohort=np.where(empty[cells], -1, np.maximum.accumulate(cohorts)[cells]),
            dlt=self.shown[:, 1][cells],
            start=self.start[cells],
            known=self.known[cells],
            backfill=(cohorts == BACKFILL)[cells],
            evaluated=self.shown[:, 0][cells],
            response=self.shown[:, 2][cells] if self.design.efficacy else None,
        )


class StaggeredClinic(Clinic):
    """For trials that are not in step, as when each arm waits for another in its own way.

    A trial's nth patient is in row n, so a row may hold patients of different cohorts.
    """

    def __init__(self, design: Design, calendar: Calendar, trials: int) -> None:
        super().__init__(design, calendar, trials)
        self._cohort = np.zeros((0, trials), np.int16)
        self._opened, self._patients = np.zeros((2, trials), np.int16)

    def open_cohort(self, trials: Ints) -> None:
        self._opened[trials] += 1

    def enrol(
        self, trials: Ints, dose: Ints, today: Floats, courses: Courses, backfill: bool
    ) -> None:
        """The patients come in a new row, and then each moves up to its trial's first free one."""
        super().enrol(trials, dose, today, courses, backfill)
        new, free = len(self.cohorts) - 1, self._patients.take(trials)
        if len(self._cohort) < len(self.dose):
            self._cohort = _grown(self._cohort, self.dose.shape)
        self._cohort[free, trials] = BACKFILL if backfill else self._opened.take(trials) - 1
        empty = NO_DOSE, -np.inf, 0, False, False
        arrays: list[np.ndarray] = [self.dose, self.known, self.start, self.shown, self.left]
        for values, nobody in zip(arrays, empty, strict=True):
            moved = values[new].take(trials, axis=-1)
            values[new] = nobody
            values[free, ..., trials] = moved.T
        self._patients[trials] += 1
        if free.max() < new:
            self.cohorts.pop()

    def retire(self, trials: Ints, today: Floats) -> None:
        """No row is passed over, since a trial that lags may yet fill it."""

    def cohorts_in(self, rows: slice, trials: Ints) -> Ints:
        return self.of(self._cohort[rows], trials)

    def latest_cohort(self, trials: Ints) -> tuple[Floats, Bools]:
        rows = slice(len(self.cohorts))
        members = self.cohorts_in(rows, trials) == self._opened.take(trials) - 1
        known, evaluated = self.of(self.known[rows], trials), self.of(self.shown[rows, 0], trials)
        return np.where(members, known, -np.inf), members & evaluated


def _grown(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    grown = np.zeros(shape, values.dtype)
    if len(values):
        grown[: len(values)] = values
    return grown
