"""Random trials in calendar time, for designs with [followup] (Cheung and Chappell 2000).

The first patient is dosed on day 0. When the first patient of a later cohort arrives, the trial is
analysed as it stands on that day. If the advice is to wait, accrual pauses and the analysis is
repeated at each new outcome; the patient who waited is dosed as soon as the advice allows. Everyone
who was dosed is followed to the end. All trials advance in step, a patient at a time.
"""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.errors import InputError
from dosefind.core.ladder import RELATIVE
from dosefind.core.progress import Progress
from dosefind.core.states import NO_DOSE, States, is_toxic
from dosefind.design.accrual import Accrual
from dosefind.design.design import Design
from dosefind.design.followup import Followup
from dosefind.engine.batch import Engine
from dosefind.engine.observed import Pending
from dosefind.engine.pending import stands
from dosefind.simulation.batch import Batch, Patients
from dosefind.simulation.metrics import Endings
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import Use, uniforms


def calendar_of(design: Design) -> tuple[Followup, Accrual]:
    if design.followup is None or design.accrual is None or design.accrual.gap is None:
        raise InputError(
            f"{design.source}, accrual.gap: is missing. With [followup], decisions depend on how "
            "fast patients arrive. Add an [accrual] table with the mean days between arrivals, as "
            "in gap = 14."
        )
    return design.followup, design.accrual


def run_by_calendar(
    engine: Engine, rates: Floats, trials: range, seed: int, keep: bool, progress: Progress
) -> Batch:
    """These trials under each column of `rates`. `keep` asks for the patients too."""
    design = engine.design
    (followup, accrual), most = calendar_of(design), most_patients(design)
    tolerances = uniforms(seed, Use.TOLERANCE, trials, most)
    gaps = accrual.gaps(uniforms(seed, Use.ARRIVAL, trials, most))
    size_draws = uniforms(seed, Use.COHORT_SIZE, trials, most) if accrual.size_chances else None
    going = everyone = np.arange(rates.shape[1] * len(trials))
    scenario, trial = np.divmod(everyone, len(trials))
    clinic = _Clinic(engine, followup, most, len(everyone))
    room = np.zeros_like(everyone)
    for patient in range(most):
        progress(patient / most)
        if patient:
            clinic.today[going] += gaps[patient].take(trial[going])
        opening = going[room[going] == 0]
        if len(opening):
            clinic.open_cohorts(opening)
            opening, going = (some[~clinic.stopped[some]] for some in (opening, going))
            drawn = None if size_draws is None else size_draws[patient].take(trial[opening])
            room[opening] = design.plan.next_size(
                clinic.states(opening),
                clinic.current[opening],
                None if drawn is None else accrual.sizes(drawn),
            )
        if not len(going):
            break
        tolerance = tolerances[patient].take(trial[going])
        rate = rates[clinic.current[going], scenario[going]].astype(np.float32)
        dlt = tolerance < rate
        shares = np.ones(len(going))
        shares[dlt] = accrual.onsets(tolerance[dlt].astype(float), rate[dlt].astype(float))
        clinic.enrol(going, dlt, followup.window * shares)
        room[going] -= 1
    places = everyone.reshape(-1, len(trials))
    return Batch(endings=clinic.finish(), places=places, patients=clinic.patients if keep else None)


class _Clinic:
    """The patients of many trials, and what each trial knows of them on its own day."""

    def __init__(self, engine: Engine, followup: Followup, most: int, trials: int) -> None:
        self._engine, self._followup, self._plan = engine, followup, engine.design.plan
        self.patients = Patients.none(most, trials)
        self.today = np.zeros(trials)
        self.current = np.full(trials, NO_DOSE)
        self.stopped = np.zeros(trials, dtype=bool)
        self._cohort = np.full(trials, -1, np.int16)
        self._tallies = self._plan.beginning(trials, np.int16).tallies
        self._evaluated, self._dlts = self._tallies
        self._given = np.zeros_like(self._dlts)
        self._newest = np.full(self._given.shape, most, np.int16)
        """At each dose, the last cohort with a known outcome; at first, one that stays empty."""
        self._cohort_evaluated, self._cohort_dlts = np.zeros((2, most + 1, trials), np.int16)
        self._pending = np.zeros((most, trials), dtype=bool)
        self._oldest = self._entered = 0
        """Only patients between these can be pending."""

    def enrol(self, trials: Ints, dlt: np.ndarray, days: Floats) -> None:
        """One more patient in each, whose outcome will be known after so many days."""
        row, patients, today = self._entered, self.patients, self.today[trials]
        patients.dose[row, trials] = dose = self.current[trials]
        patients.cohort[row, trials], patients.dlt[row, trials] = self._cohort[trials], dlt
        patients.start[row, trials], patients.known[row, trials] = today, today + days
        self._given[dose, trials] += 1
        self._pending[row, trials] = True
        self._entered += 1

    def _learn(self) -> None:
        """Count the outcomes that have fallen due. A day of arrival may round to just short."""
        patients, count, empty = self.patients, len(self.today), len(self._pending)
        today = self.today + RELATIVE * self._followup.window
        for row in range(self._oldest, self._entered):
            trials = (self._pending[row] & (patients.known[row] <= today)).nonzero()[0]
            self._pending[row, trials] = False
            dlt, cohort = patients.dlt[row].take(trials), patients.cohort[row].take(trials)
            cells = patients.dose[row].take(trials).astype(int) * count + trials
            self._evaluated.ravel()[cells] += 1
            self._dlts.ravel()[cells[dlt]] += 1
            newest = self._newest.take(cells)
            self._newest.ravel()[cells] = np.where(
                newest == empty, cohort, np.maximum(newest, cohort)
            )
            cells = cohort.astype(int) * count + trials
            self._cohort_evaluated.ravel()[cells] += 1
            self._cohort_dlts.ravel()[cells[dlt]] += 1
        while self._oldest < self._entered and not self._pending[self._oldest].any():
            self._oldest += 1

    def states(self, trials: Ints) -> States:
        current = self.current[trials]
        cohort = self._newest[current, trials]
        last = self._cohort_evaluated[cohort, trials], self._cohort_dlts[cohort, trials]
        tallies = self._tallies.take(trials, axis=-1)
        return States(
            tallies=tallies,
            current=current,
            toxic_cohort=is_toxic(*last, self._plan.target),
            pending=self._given.take(trials, axis=1) - tallies[0],
        )

    def _recent(self, values: np.ndarray, trials: Ints) -> np.ndarray:
        """Of the patients who can be pending, the newest first."""
        return values[self._oldest : self._entered].take(trials, axis=1)[::-1]

    def _partial(self, trials: Ints) -> Partial | None:
        patients, pending = self.patients, self._recent(self._pending, trials)
        if not pending.any():
            return None
        days = (self.today[trials] - self._recent(patients.start, trials)) * pending
        onsets = np.zeros((0, len(trials)))
        if self._followup.weight == "adaptive":
            so_far = np.s_[: self._entered, trials]
            seen = patients.dlt[so_far] & ~self._pending[so_far]
            onsets = np.where(seen, patients.known[so_far] - patients.start[so_far], np.inf)
            onsets = np.sort(onsets, axis=0)[: seen.sum(axis=0).max()]
        return Partial(
            rows=self._recent(patients.dose, trials), weights=self._followup.weights(days, onsets)
        )

    def _outstanding(self, trials: Ints, states: States) -> Pending:
        cohort = self._cohort[trials]
        in_last = self._recent(self.patients.cohort, trials) == cohort
        waiting = (in_last & self._recent(self._pending, trials)).sum(axis=0)
        latest = self._cohort_evaluated[cohort, trials], self._cohort_dlts[cohort, trials], waiting
        return Pending(by_dose=states.given - states.evaluated, latest=np.array(latest))

    def open_cohorts(self, trials: Ints) -> None:
        """Give each trial its next dose, or stop it, after whatever wait that takes."""
        while len(trials):
            self._learn()
            # Trials with as many pending patients share the work of weighting them.
            waiting = self._recent(self._pending, trials).sum(axis=0, dtype=np.int16)
            trials = trials[waiting.argsort(kind="stable")]
            states = self.states(trials)
            decisions = self._engine.decide(replace(states, partial=self._partial(trials)))
            stops = decisions.stops
            self.current[trials[~stops]] = decisions.dose[~stops]
            self._cohort[trials[~stops]] += 1
            picked = stops.nonzero()[0]
            trials, states = trials[picked], states.take(picked)
            if not len(trials):
                break
            pending = self._outstanding(trials, states)
            final = stands(self._engine, states, pending, decisions.take(picked))
            self.stopped[trials[final]] = True
            trials = trials[~final]
            due = self._recent(self.patients.known, trials)
            self.today[trials] = due.min(
                axis=0, where=self._recent(self._pending, trials), initial=np.inf
            )

    def finish(self) -> Endings:
        """A stop that stood is also the decision on the complete data."""
        self.today = self.patients.known.max(axis=0)
        self._learn()
        states = self.states(np.arange(len(self.today)))
        return Endings.of(states, self._engine.decide(states), self.today)
