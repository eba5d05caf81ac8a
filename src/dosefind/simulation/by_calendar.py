"""Random trials in calendar time, for any design.

The first patient is dosed on day 0. A design that needs complete outcomes waits for those of each
cohort. One that weighs pending patients is analysed when the first patient of the next cohort
arrives (Cheung and Chappell 2000). A patient for whom there is no place is backfilled if a dose is
open, and otherwise waits or is lost. Everyone who was dosed is followed to the end.

All trials advance in step, a cohort at a time, each on its own day. `trials` are always indices.
"""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Decisions, Status
from dosefind.core.ladder import RELATIVE
from dosefind.core.progress import Progress
from dosefind.core.states import States
from dosefind.design.calendar import Calendar
from dosefind.engine.batch import Engine
from dosefind.engine.pending import stands
from dosefind.simulation.arrivals import Arrivals
from dosefind.simulation.batch import Batch
from dosefind.simulation.clinic import Clinic, Look
from dosefind.simulation.metrics import Endings
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import Use
from dosefind.simulation.truth import Truth

BACKFILL = -1
"""In place of a cohort's number."""


def run_by_calendar(
    engine: Engine, truth: Truth, trials: range, seed: int, keep: bool, progress: Progress
) -> Batch:
    """These trials under each scenario. `keep` asks for the patients too."""
    calendar = Calendar.of(engine.design, most_patients(engine.design))
    run = _Run(engine, calendar, Arrivals(calendar, truth, trials, seed))
    going = everyone = np.arange(truth.scenarios * len(trials))
    cohort = 0
    while len(going := run.open_cohorts(going)):
        progress(min(run.enrolled.take(going).mean() / calendar.patients, 1))
        run.fill_cohorts(going, cohort)
        if not calendar.overlaps:
            run.await_cohorts(going, cohort)
        cohort += 1
    places, patients = everyone.reshape(-1, len(trials)), run.clinic.patients() if keep else None
    states = run.clinic.finish()
    endings = replace(
        Endings.of(states, run.decide(states), run.clinic.last_day),
        backfill=run.clinic.backfill,
        not_evaluable=run.clinic.treated - states.evaluated,
    )
    return Batch(endings=endings, places=places, patients=patients, partial=states.partial)


class _Run:
    def __init__(self, engine: Engine, calendar: Calendar, arrivals: Arrivals) -> None:
        self._engine, self._calendar, self._arrivals = engine, calendar, arrivals
        self._policy, self._plan, self._accrual = (
            engine.policy,
            engine.policy.plan,
            calendar.accrual,
        )
        trials = len(arrivals.today)
        self.clinic = Clinic(engine.design, calendar, trials)
        self._dose, self._size, self.enrolled = np.zeros((3, trials), dtype=int)
        """Of each trial's cohort; and the places in all its cohorts so far."""

    def _look(self, trials: Ints) -> Look:
        return Look(self.clinic, trials, self._arrivals.today.take(trials))

    def decide(self, states: States) -> Decisions:
        if not self._policy.needs.posterior:
            return self._engine.decide(states)
        if states.partial is None:
            distinct, places = states.distinct()
            return self._engine.decide(distinct).take(places)
        # Trials with as many patients in follow-up share the work of weighting them.
        order = (states.partial.weights > 0).sum(axis=0, dtype=np.int16).argsort(kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._engine.decide(states.take(order)).take(places)

    def open_cohorts(self, trials: Ints) -> Ints:
        """Give each trial its next dose, after whatever wait that takes. Those that go on."""
        if not self._accrual.loses_patients:  # A full trial then stays full.
            trials = trials[self.enrolled.take(trials) < self._calendar.patients]
        self.clinic.retire(trials, self._arrivals.today.take(trials))
        self._size[:] = 0
        while len(trials):
            look = self._look(trials)
            decisions = self.decide(look.states)
            waits = decisions.status == int(Status.WAIT)
            self._open(trials, look.states, decisions, ~decisions.stops & ~waits)
            stops = (decisions.stops & look.pending.any(axis=0)).nonzero()[0]
            undecided = self._await_stops(trials.take(stops), decisions.take(stops))
            self._no_place(trials := trials[waits])
            trials = np.concatenate([trials, undecided])
        return self._size.nonzero()[0]

    def _open(self, trials: Ints, states: States, decisions: Decisions, goes: Bools) -> None:
        drawn = None
        if self._accrual.size_chances:
            drawn = self._accrual.sizes(self._arrivals.draw(Use.COHORT_SIZE, trials))
        dose = decisions.dose
        if decisions.rival is not None:
            dose = np.where(self._arrivals.draw(Use.LOT, trials) < 0.5, decisions.rival, dose)
        self._dose[trials] = dose
        self._size[trials] = self._plan.next_size(states, dose, drawn) * goes

    def _await_stops(self, trials: Ints, decisions: Decisions) -> Ints:
        """Of trials that would stop with outcomes pending, those to analyse again.

        A stop that stands is also the decision on the complete data, unless patients are lost.
        """
        if not len(trials):
            return trials
        look = self._look(trials)
        final = stands(self._engine, look.states, look.outstanding, decisions)
        until = np.where(final, self.clinic.last_day.take(trials), look.next_event)
        again = ~final | self._accrual.loses_patients
        self._close(trials[again], until[again], final[again])
        return trials[again]

    def _close(self, trials: Ints, until: Floats, certain: Bools) -> None:
        """Nobody is dosed today. Unless that is `certain` to last, follow-up alone may end it."""
        if self._calendar.overlaps and self._accrual.when_closed == "lost":
            until = np.where(certain, until, 0)
        self._arrivals.close(trials, until)

    def _enrol(self, trials: Ints, cohort: int, dose: Ints) -> None:
        if len(trials):
            today = self._arrivals.today.take(trials)
            self.clinic.enrol(trials, cohort, dose, today, self._arrivals.treat(trials, dose))

    def fill_cohorts(self, trials: Ints, cohort: int) -> None:
        self.enrolled += self._size
        sizes = self._size.take(trials)
        for member in range(sizes.max()):
            some = trials[sizes > member]
            self._enrol(some, cohort, self._dose.take(some))

    def await_cohorts(self, trials: Ints, cohort: int) -> None:
        """Until each cohort has all its outcomes. A patient who is not evaluable is replaced."""
        clinic, arrivals = self.clinic, self._arrivals
        due = clinic.known[clinic.rows_of(cohort)].max(axis=0)
        while len(trials):
            if self._accrual.loses_patients:
                short = self._look(trials).in_cohort(cohort) < self._size.take(trials)
                if len(replacing := trials[short]):
                    self._enrol(replacing, cohort, self._dose.take(replacing))
                    due = np.maximum(due, clinic.known[len(clinic.cohorts) - 1])
                    continue
            today = arrivals.today.take(trials) + RELATIVE * self._calendar.window
            trials = trials[due.take(trials) > today]
            if self._plan.backfill or self._accrual.loses_patients:
                self._no_place(trials)
            else:
                arrivals.close(trials, due.take(trials))

    def _no_place(self, trials: Ints) -> None:
        """The cohort cannot take the patient at the door."""
        if not len(trials):
            return
        look = self._look(trials)
        dose = self._backfill_dose(look) if self._plan.backfill else np.full(len(trials), -1)
        closed = dose < 0
        self._close(trials[closed], look.next_event[closed], np.zeros(closed.sum(), dtype=bool))
        self._enrol(trials[~closed], BACKFILL, dose[~closed])

    def _backfill_dose(self, look: Look) -> Ints:
        """The policy is asked only where some dose has room."""
        backfill, states = self._plan.backfill, look.states
        assert backfill is not None
        is_open: Bools = backfill.room(self._plan.ladder, states, look.responded) > 0
        if len(asked := np.flatnonzero(is_open.any(axis=0))):
            some = states.take(asked)
            is_open[:, asked] &= self._policy.open_to_backfill(some, self.decide(some))
        return backfill.first(is_open)
