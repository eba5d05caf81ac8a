"""Random trials in calendar time, for any design.

The first patient is dosed on day 0. A design that needs complete outcomes waits for those of each
cohort. One that weighs pending patients is analysed when the first patient of the next cohort
arrives (Cheung and Chappell 2000). A patient for whom there is no place is backfilled if a dose is
open, and otherwise waits or is lost. Everyone who was dosed is followed to the end.

All trials advance in step, a cohort at a time, each on its own day. `trials` are always indices.
An arm of a trial takes the same steps, in turn with the other arms: see `arms/calendar.py`.
"""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Conclusion, Decisions, Status
from dosefind.core.ladder import RELATIVE
from dosefind.core.progress import Progress
from dosefind.core.states import States
from dosefind.design.calendar import Calendar
from dosefind.engine.batch import Engine
from dosefind.engine.pending import stands
from dosefind.simulation.arrivals import Arrivals
from dosefind.simulation.batch import Batch
from dosefind.simulation.clinic import Clinic
from dosefind.simulation.look import Look
from dosefind.simulation.metrics import Endings
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import Use
from dosefind.simulation.truth import Truth

NEARLY_ALL = 0.9
"""It is quicker to analyse every trial than to pick out more than this share of them."""


def run_by_calendar(
    engine: Engine, truth: Truth, trials: range, seed: int, keep: bool, progress: Progress
) -> Batch:
    """These trials under each scenario. `keep` asks for the patients too."""
    calendar = Calendar.of(engine.design, most_patients(engine.design))
    clinic = Clinic(engine.design, calendar, truth.scenarios * len(trials))
    run = Run(engine, clinic, Arrivals(calendar, truth, trials, seed))
    going = np.arange(len(clinic.everyone))
    while len(going := run.open_cohorts(going)):
        progress(min(run.enrolled.take(going).mean() / calendar.patients, 1))
        run.fill_cohorts(going)
        if not calendar.overlaps:
            run.await_cohorts(going)
    places = clinic.everyone.reshape(-1, len(trials))
    patients = clinic.patients() if keep else None
    clinic.retire(clinic.everyone, clinic.last_day)
    states = Look(clinic, clinic.everyone, clinic.last_day).states
    endings = endings_in(clinic, states, run.decide(states))
    return Batch(endings=endings, places=places, patients=patients, partial=states.partial)


def endings_in(clinic: Clinic, states: States, decisions: Decisions) -> Endings:
    """`states` have every outcome, and `decisions` are made on them."""
    return replace(
        Endings.of(states, decisions, clinic.last_day),
        backfill=clinic.backfill,
        not_evaluable=clinic.treated - states.evaluated,
    )


class Run:
    def __init__(self, engine: Engine, clinic: Clinic, arrivals: Arrivals) -> None:
        self._engine, self.clinic, self._arrivals = engine, clinic, arrivals
        self._policy, self._plan = clinic.design.policy, clinic.design.plan
        self._calendar, self._accrual = clinic.calendar, clinic.calendar.accrual
        trials = len(arrivals.today)
        self._dose, self._size, self.enrolled = np.zeros((3, trials), dtype=int)
        """Of each trial's cohort; and the places in all its cohorts so far."""
        self._due, self._eventful = np.zeros(trials), np.zeros(trials, dtype=bool)
        """The day of that cohort's last outcome, and whether anyone could be dosed before it."""
        self._allowed = np.zeros(self.clinic.treated.shape, dtype=bool)
        self._allowed_until = np.zeros(trials)
        """Where the policy last allowed backfill, and the day from which it must be asked again."""

    def _look(self, trials: Ints) -> Look:
        return Look(self.clinic, trials, self._arrivals.today.take(trials))

    def decide(self, states: States) -> Decisions:
        if not self._policy.needs.posterior:
            return self._engine.decide(states)
        if states.partial is None:
            distinct, places = states.distinct()
            return self._engine.decide(distinct).take(places)
        # Trials that fill as many slots share the work of weighting their patients.
        used = states.partial.weights > 0
        slots = np.arange(1, len(used) + 1, dtype=np.int16)[:, None]
        order = (used * slots).max(axis=0).argsort(kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return self._engine.decide(states.take(order)).take(places)

    def _not_full(self, trials: Ints) -> Ints:
        """A full trial has nothing more to decide, unless it can still lose a patient."""
        if self._accrual.loses_patients:
            return trials
        return trials.compress(self.enrolled.take(trials) < self._calendar.patients)

    def open_cohorts(self, trials: Ints) -> Ints:
        """Give each trial its next dose, after whatever wait that takes. Those that go on."""
        trials = self._not_full(trials)
        self.clinic.retire(trials, self._arrivals.today.take(trials))
        self._size[:] = 0
        while len(trials):
            asked = np.ones(len(trials), dtype=bool)
            if len(trials) > NEARLY_ALL * len(self._size):
                asked = np.zeros(len(self._size), dtype=bool)
                asked[trials], trials = True, self.clinic.everyone
            trials = self._ask(self._look(trials), asked)
        return self._size.nonzero()[0]

    def _ask(self, look: Look, asked: Bools) -> Ints:
        """Each of these trials opens a cohort, stops or waits. Those to ask again."""
        trials, decisions = look.trials, self._advice(look)
        waits, stops = asked & (decisions.status == int(Status.WAIT)), asked & decisions.stops
        self._open(trials, look.states, decisions, asked & ~stops & ~waits)
        undecided = self._stop(look, decisions, stops)
        self._no_place(look, waiting := np.flatnonzero(waits))
        return np.concatenate([trials.take(waiting), undecided])

    def _advice(self, look: Look) -> Decisions:
        decisions = self.decide(look.states)
        in_vain = (decisions.status == int(Status.WAIT)) & ~look.pending.any(axis=0)
        assert not in_vain.any(), "A policy may wait only for a pending outcome."
        return decisions

    def _stop(self, look: Look, decisions: Decisions, stops: Bools) -> Ints:
        """Of the trials that would stop, those to ask again."""
        stops[late := self._await_responses(look, decisions, stops)] = False
        unsure = np.flatnonzero(stops & look.pending.any(axis=0))
        undecided = self._await_stops(look.trials.take(unsure), decisions.take(unsure))
        return np.concatenate([look.trials.take(late), undecided])

    def _open(self, trials: Ints, states: States, decisions: Decisions, goes: Bools) -> None:
        drawn = None
        if self._accrual.size_chances:
            drawn = self._accrual.sizes(self._arrivals.draw(Use.COHORT_SIZE, trials))
        dose = decisions.dose
        if decisions.rival is not None:
            dose = np.where(self._arrivals.draw(Use.LOT, trials) < 0.5, decisions.rival, dose)
        size, going = self._plan.next_size(states, dose, drawn), np.flatnonzero(goes)
        trials = trials.take(going)
        self._dose[trials], self._size[trials] = dose.take(going), size.take(going)

    def _await_responses(self, look: Look, decisions: Decisions, stops: Bools) -> Ints:
        """A stop, unless it is for toxicity, is looked at again when the next outcome is known."""
        if not self._plan.efficacy:
            return np.zeros(0, dtype=int)
        final = decisions.conclusion == int(Conclusion.TOO_TOXIC)
        late = np.flatnonzero(stops & ~final & look.responses_pending.any(axis=0))
        self._close(look.trials.take(late), look.next_outcome(late))
        return late

    def _await_stops(self, trials: Ints, decisions: Decisions) -> Ints:
        """Of trials that would stop with outcomes pending, those to analyse again.

        A stop that stands is also the decision on the complete data, unless patients are lost.
        """
        if not len(trials):
            return trials
        look = self._look(trials)
        final = stands(self._engine, look.states, look.outstanding, decisions)
        until = np.where(
            final, self.clinic.last_day.take(trials), look.next_event(np.arange(len(trials)))
        )
        again = ~final | self._accrual.loses_patients
        self._close(trials[again], until[again], final[again])
        return trials[again]

    def _close(self, trials: Ints, until: Floats, certain: Bools | bool = False) -> None:
        """Nobody is dosed today. Unless that is `certain` to last, follow-up alone may end it."""
        if self._calendar.overlaps and self._accrual.when_closed == "lost":
            until = np.where(certain, until, 0)
        self._close_until(trials, until)

    def _close_until(self, trials: Ints, until: Floats) -> None:
        self._arrivals.close(trials, until)

    def _enrol(self, trials: Ints, dose: Ints, backfill: bool = False) -> Floats:
        """The patient at the door of each. It gives the days of their outcomes."""
        today = self._arrivals.today.take(trials)
        courses = self._arrivals.treat(trials, dose)
        self.clinic.enrol(trials, dose, today, courses, backfill)
        known = today + courses.days
        if backfill:
            late = self._accrual.response_window
            due = np.minimum(known, today + late) if late else known
            self._allowed_until[trials] = np.minimum(self._allowed_until.take(trials), due)
        elif self._plan.backfill:
            self._allowed_until[trials] = 0
        return np.asarray(known)

    def fill_cohorts(self, trials: Ints) -> None:
        self.enrolled += self._size
        self.clinic.open_cohort(trials)
        sizes = self._size.take(trials)
        for member in range(sizes.max()):
            some = trials if sizes.min() > member else trials.compress(sizes > member)
            self._enrol(some, self._dose.take(some))

    def await_cohorts(self, trials: Ints) -> None:
        """Until each cohort has all its outcomes."""
        self._begin_to_follow(trials := self._not_full(trials))
        while len(trials):
            trials = self._follow(trials)

    def _begin_to_follow(self, trials: Ints) -> None:
        self._due[trials] = self.clinic.latest_cohort(trials)[0].max(axis=0)
        self._eventful[trials] = self._may_dose_before(self._due).take(trials)

    def _follow(self, trials: Ints) -> Ints:
        """One step, in trials whose cohort is filled. Those whose cohort is not over after it.

        A patient who is not evaluable is replaced.
        """
        due, eventful = self._due, self._eventful
        if self._accrual.loses_patients:
            short = self._look(trials).in_latest_cohort() < self._size.take(trials)
            if len(some := trials[short]):
                due[some] = np.maximum(due.take(some), self._enrol(some, self._dose.take(some)))
                return trials
        today = self._arrivals.today.take(trials) + RELATIVE * self._calendar.window
        trials = trials.compress(due.take(trials) > today)
        idle = trials.compress(~eventful.take(trials))
        self._arrivals.close(idle, due.take(idle))
        if len(trials := trials.compress(eventful.take(trials))):
            self._no_place(self._look(trials), np.arange(len(trials)))
        return trials

    def _may_dose_before(self, days: Floats) -> Bools:
        """Could anyone be replaced or backfilled? If no patient is lost, room only grows."""
        clinic, backfill = self.clinic, self._plan.backfill
        if self._accrual.loses_patients or backfill is None:
            return np.full(len(days), self._accrual.loses_patients)
        in_the_end = replace(
            self._plan.beginning(),
            tallies=clinic.tallies,
            current=clinic.last_dose,
            backfill=clinic.evaluable_backfill,
        )
        responded = None if clinic.responded is None else clinic.responded <= days
        return np.asarray(backfill.room(self._plan.ladder, in_the_end, responded).any(axis=0))

    def _no_place(self, look: Look, which: Ints) -> None:
        """In these of the trials looked at, no cohort can take the patient at the door."""
        if len(which) and self._plan.backfill:
            dose = self._backfill_dose(look, which)
            if len(placed := np.flatnonzero(dose >= 0)):
                self._enrol(look.trials.take(which.take(placed)), dose.take(placed), backfill=True)
            which = which.compress(dose < 0)
        if len(which):
            self._close(look.trials.take(which), look.next_event(which))

    def _backfill_dose(self, look: Look, which: Ints) -> Ints:
        """The policy is asked only where some dose has room, and its last answer may be stale.

        One that waits for outcomes has nothing new to say before the next of them.
        """
        backfill, trials = self._plan.backfill, look.trials.take(which)
        assert backfill is not None
        has_room = (backfill.room(self._plan.ladder, look.states, look.responded) > 0).take(
            which, 1
        )
        stale = self._allowed_until.take(trials) <= look.due_by.take(which)
        if len(asked := which.compress(stale & has_room.any(axis=0))):
            some = look.trials.take(asked)
            self._allowed[:, some] = self._tolerated(look, asked)
            if not self._calendar.overlaps:
                self._allowed_until[some] = look.next_outcome(asked)
        return backfill.first(has_room & self._allowed.take(trials, axis=1))

    def _tolerated(self, look: Look, which: Ints) -> Bools:
        return self._policy.open_to_backfill(look.states.take(which), self.decide)
