"""What simulated trials know on a given day.

That is the tallies that each will have in the end, less the patients who are still pending. Only
the last few rows of the clinic can hold any.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints, where
from dosefind.core.counts import Partial
from dosefind.core.ladder import RELATIVE
from dosefind.core.states import States, at, is_toxic
from dosefind.engine.observed import Pending
from dosefind.simulation.clinic import BACKFILL, Clinic, StaggeredClinic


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
        return self._clinic.of(values, self.trials)

    def _next(self, days: Floats, which: Ints) -> Floats:
        days = days.take(which, axis=1)
        to_come = where(days > self.due_by.take(which), days, np.inf)
        return np.asarray(to_come.min(axis=0, initial=np.inf))

    def next_outcome(self, which: Ints) -> Floats:
        """Its day, in these of the trials."""
        day = self._next(self._known, which)
        if self._clinic.design.efficacy:
            day = np.minimum(day, self._next(self._assessed_on, which))
        return day

    def next_event(self, which: Ints) -> Floats:
        """The same, or the day of a dose's first response if that comes sooner."""
        if self._responses is None:
            return self.next_outcome(which)
        return np.minimum(self.next_outcome(which), self._next(self._responses, which))

    @cached_property
    def _assessed_on(self) -> Floats:
        """(all rows, trials): the day of each response outcome; −∞ where there will be none."""
        clinic, rows = self._clinic, slice(self._rows.stop)
        days = self._of(clinic.start[rows]) + (clinic.calendar.accrual.response_window or 0)
        return np.where(self._of(clinic.shown[rows, 0]), days, -np.inf)

    @cached_property
    def responses_pending(self) -> Bools:
        """With [efficacy], (all rows, trials)."""
        return self._assessed_on > self.due_by

    def _with_late_responses(self, states: States) -> States:
        """`states` has the response of every evaluated patient, and of nobody else."""
        clinic, rows = self._clinic, slice(self._rows.stop)
        late, pending = self.responses_pending, self._of(clinic.known[rows]) > self.due_by
        if not len(uneven := (late != pending).any(axis=1).nonzero()[0]):
            return states
        evaluable, dlt, response, both = self._of(clinic.shown[uneven]).swapaxes(0, 1)
        dlt_first, response_first = (late & ~pending)[uneven], (pending & ~late)[uneven] & evaluable
        at_dose = clinic.at_dose(self._of(clinic.dose[uneven]))

        def by_dose(*marks: Bools) -> Ints:
            return np.array([_count(at_dose & marked[:, None]) for marked in marks])

        states.tallies[2:] -= by_dose(dlt_first & response, dlt_first & both)
        unpaired = by_dose(
            dlt_first & dlt, dlt_first & ~dlt, response_first & response, response_first & ~response
        )
        return replace(states, unpaired=unpaired)

    @property
    def responded(self) -> Bools | None:
        return None if self._responses is None else self._responses <= self.due_by

    def in_latest_cohort(self) -> Ints:
        """Its patients who are evaluated or pending."""
        known, evaluated = self._clinic.latest_cohort(self.trials)
        return np.asarray((evaluated | (known > self.due_by)).sum(axis=0))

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
        if design.efficacy:
            states = self._with_late_responses(states)
        if design.backfill:
            marks = clinic.cohorts_in(self._rows, self.trials) == BACKFILL
            extra = marks.any(axis=1)
            awaited = awaited[extra] & marks[extra, None]
            unevaluable = _count(awaited & ~shown[extra, 0, None]) if losses else 0
            backfill = self._of(clinic.evaluable_backfill) + unevaluable
            states = replace(states, backfill=backfill, backfill_pending=_count(awaited))
            if left is not None:
                gone = _count(at_dose[extra] & (left & marks)[extra, None])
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
        if left is not None or isinstance(clinic, StaggeredClinic):  # Any row may have some.
            slots = (~counted[::-1]).argsort(axis=0, kind="stable")[: _count(counted).max()]
            cells = slots, np.arange(slots.shape[1])
            days, dose, left = days[cells], dose[cells], None if left is None else left[::-1][cells]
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
        number = clinic.cohorts_in(rows, self.trials) + np.int16(1)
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
