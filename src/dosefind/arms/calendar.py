"""Random trials with arms, in calendar time.

Each arm has its own arrivals, and takes the steps of a single trial (`simulation.by_calendar`) on
its own day. In each trial the arm whose day is earliest goes next, and on a tie the one that the
design lists first. So a decision sees just what a meeting on that day would.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property, partial

import numpy as np

from dosefind.arms.engine import ArmsEngine
from dosefind.arms.trials import Escalations
from dosefind.arms.waiting import JointWays
from dosefind.core.arm_states import ArmStates, Ended, ended_by
from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Decisions, Status
from dosefind.core.progress import Progress, silent
from dosefind.design.arms import ArmsDesign
from dosefind.design.calendar import Calendar
from dosefind.engine.observed import Pending
from dosefind.policies.arms import StackedStates
from dosefind.simulation.arrivals import Arrivals
from dosefind.simulation.by_calendar import Run, endings_in
from dosefind.simulation.clinic import StaggeredClinic
from dosefind.simulation.look import Look
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.truth import Truth


class Step(IntEnum):
    """What an arm does next. The first two need no analysis."""

    WAKE = 0
    FILL = 1
    FOLLOW = 2
    ASK = 3


class ArmsInTime:
    """Some trials under each scenario. `truths` has each arm's."""

    def __init__(
        self,
        design: ArmsDesign,
        engine: ArmsEngine,
        truths: Sequence[Truth],
        trials: range,
        seed: int,
    ) -> None:
        self.design, self.engine, self.arms = design, engine, list["_Arm"]()
        for index, (arm, truth) in enumerate(zip(design.arms, truths, strict=True)):
            calendar = Calendar.of(arm.design, most_patients(arm.design))
            clinic = StaggeredClinic(arm.design, calendar, truth.scenarios * len(trials))
            arrivals = Arrivals(calendar, truth, trials, seed, index)
            self.arms.append(_Arm(self, index, clinic, arrivals))

    def run(self, progress: Progress = silent) -> Escalations:
        """Trials are independent, so the step that is taken next is the one that most await."""
        arms, most = self.arms, sum(arm.clinic.calendar.patients for arm in self.arms)
        while True:
            days = np.array([arm.next_day for arm in arms])
            going = np.flatnonzero(days.min(axis=0) < np.inf)
            if not len(going):
                return self._ended()
            whose = days.take(going, axis=1).argmin(axis=0)
            steps = np.array([arm.next_step for arm in arms])[whose, going]
            tasks = steps * len(arms) + whose
            counts = np.bincount(tasks)
            plain = np.flatnonzero(counts[: Step.FOLLOW * len(arms)])
            for task in plain if len(plain) else [counts.argmax()]:
                step, index = divmod(int(task), len(arms))
                arms[index].take(Step(step), going.compress(tasks == task))
            if not len(plain):
                enrolled = sum(arm.enrolled.take(going).sum() for arm in arms) / most
                progress(min(1 - (len(going) - enrolled) / days.shape[1], 1))

    def _ended(self) -> Escalations:
        """Each arm selects on the outcomes of all."""
        last_day = np.max([arm.clinic.last_day for arm in self.arms], axis=0)
        states = _JointLook(self.arms, 0, self.arms[0].clinic.everyone, last_day).stacked
        endings = [
            endings_in(arm.clinic, states.arms[index], self.engine.decide(index, states))
            for index, arm in enumerate(self.arms)
        ]
        return Escalations(states=states.arms, endings=endings)


class _JointLook(Look):
    """One arm as it stands on its own day, with every other arm on that same day."""

    def __init__(self, arms: Sequence["_Arm"], index: int, trials: Ints, today: Floats) -> None:
        super().__init__(arms[index].clinic, trials, today)
        self._arms, self._index = arms, index

    @cached_property
    def _others(self) -> list[Look]:
        others = (arm for arm in self._arms if arm.clinic is not self._clinic)
        return [Look(arm.clinic, self.trials, self._today) for arm in others]

    @property
    def every_arm(self) -> list[Look]:
        return [*self._others[: self._index], self, *self._others[self._index :]]

    @cached_property
    def stacked(self) -> StackedStates:
        pairs = zip(self.every_arm, self._arms, strict=True)
        return StackedStates.of(
            [ArmStates.of(look.states, arm.ended.take(self.trials)) for look, arm in pairs]
        )

    def next_outcome(self, which: Ints) -> Floats:
        """In any arm."""
        days = [look.next_outcome(which) for look in self._others]
        return np.asarray(np.min([super().next_outcome(which), *days], axis=0))


class _Arm(Run):
    def __init__(
        self, whole: ArmsInTime, index: int, clinic: StaggeredClinic, arrivals: Arrivals
    ) -> None:
        super().__init__(whole.engine.engine, clinic, arrivals)
        self._whole, self._decide = whole, partial(whole.engine.decide, index)
        self._index, trials = index, len(arrivals.today)
        self.ended = np.zeros(trials, dtype=int)
        self._step, self._to_fill = np.full(trials, int(Step.ASK)), np.zeros(trials, dtype=int)
        self._closed_until = np.full(trials, -np.inf)
        """The day to which a wait has been put off. Another arm's patient may bring it forward."""

    @property
    def next_day(self) -> Floats:
        """Infinite if the arm has stopped, or waits for an outcome of which none is to come."""
        day = np.maximum(self._arrivals.today, self._closed_until)
        return np.where(self.ended == int(Ended.NO), day, np.inf)

    @property
    def next_step(self) -> Ints:
        return np.where(self._closed_until > -np.inf, int(Step.WAKE), self._step)

    def take(self, step: Step, trials: Ints) -> None:
        if step == Step.WAKE:
            self._arrivals.close(trials, self._closed_until.take(trials))
            self._closed_until[trials] = -np.inf
        elif step == Step.FILL:
            self._fill_one_place(trials)
        elif step == Step.FOLLOW:
            self._step[trials] = Step.ASK
            self._step[self._follow(trials)] = Step.FOLLOW
        else:
            self._size[trials] = 0
            self._ask(self._look(trials), np.ones(len(trials), dtype=bool))
            opened = trials.compress(self._size.take(trials) > 0)
            self.clinic.open_cohort(opened)
            self._step[opened], self._to_fill[opened] = Step.FILL, self._size.take(opened)

    def _fill_one_place(self, trials: Ints) -> None:
        """One at a time, so that no other arm sees a patient who has yet to come."""
        self._enrol(trials, self._dose.take(trials))
        self.enrolled[trials] += 1
        self._to_fill[trials] -= 1
        filled = trials.compress(self._to_fill.take(trials) == 0)
        self._step[filled] = Step.ASK if self._calendar.overlaps else Step.FOLLOW
        if len(filled) and not self._calendar.overlaps:
            self._begin_to_follow(filled)

    def _look(self, trials: Ints) -> _JointLook:
        return _JointLook(self._whole.arms, self._index, trials, self._arrivals.today.take(trials))

    def _advice(self, look: Look) -> Decisions:
        """A decision that the pending outcomes of any arm could change is to wait."""
        assert isinstance(look, _JointLook)
        states, whole = look.stacked, self._whole
        known = self._decide(states)
        self._allowed[:, look.trials] = self._open_to_backfill(look, known)
        if self._plan.backfill and not self._calendar.overlaps:
            self._allowed_until[look.trials] = look.next_outcome(np.arange(len(states)))
        awaited = [self._awaited(each, known) for each in look.every_arm]
        ways = JointWays(whole.design, whole.engine.policies[0], states.arms, awaited)
        stands = ways.stands(self._decide, known)
        return replace(known, status=np.where(stands, known.status, int(Status.WAIT)))

    def _awaited(self, look: Look, known: Decisions) -> Pending:
        """A stop waits for everyone, and a next cohort for the cohorts' patients, if for any."""
        pending, backfill = look.outstanding, look.states.backfill_pending
        holds_up = (known.status != int(Status.WAIT)) & (not self._calendar.overlaps)
        of_cohorts = (pending.by_dose - (0 if backfill is None else backfill)) * holds_up
        return Pending(
            by_dose=np.where(known.stops, pending.by_dose, of_cohorts),
            latest=pending.latest * (known.stops | holds_up),
        )

    def _open_to_backfill(self, look: Look, known: Decisions) -> Bools:
        """An arm that waits behind another has no dose to be below."""
        tolerated = self._policy.open_to_backfill(look.states, lambda _: known)
        return np.asarray(tolerated & (known.status != int(Status.WAIT)))

    def _tolerated(self, look: Look, which: Ints) -> Bools:
        some = self._look(look.trials.take(which))
        return self._open_to_backfill(some, self._decide(some.stacked))

    def _stop(self, look: Look, decisions: Decisions, stops: Bools) -> Ints:
        """Each of these stands, and so is final."""
        trials = look.trials.compress(stops)
        self.ended[trials] = ended_by(decisions).compress(stops)
        for arm in self._whole.arms:
            arm._allowed_until[trials] = 0
        return trials[:0]

    def _enrol(self, trials: Ints, dose: Ints, backfill: bool = False) -> Floats:
        known = super()._enrol(trials, dose, backfill)
        for arm in self._whole.arms:
            for days in (arm._closed_until, arm._allowed_until):
                days[trials] = np.minimum(days.take(trials), known)
        return known

    def _close_until(self, trials: Ints, until: Floats) -> None:
        self._closed_until[trials] = until
