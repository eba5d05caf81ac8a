"""The time-to-event BOIN (Yuan, Lin, Li, Nie and Warren 2018): BOIN with [followup].

Of the n patients at the current dose, y have had a DLT and c are pending. STFT is the total
follow-up of those c, in windows. With target φ, the DLT rate is estimated as

    [y + (c − STFT) p / (1 − p)] / n,   where p = (y + φ / 2) / (n − c + 1).

In order: if y / n ≥ λ_d, go down. If c > n / 2, wait. If y / n < φ, go up where the estimate is at
most λ_e. Otherwise go down where it is at least λ_d. In any other case, stay.

A patient who went off study counts in the estimate as if pending for good, and nowhere else.
"""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints, where
from dosefind.core.ladder import RELATIVE
from dosefind.core.states import States, at
from dosefind.core.wording import count, fixed, percent
from dosefind.policies.boin import BOIN, BoundariesClass, RateBoundaries
from dosefind.policies.counting import DOWN, UP, PendingRow
from dosefind.policies.interval import AboveTargetInThree, Elimination, IntervalPolicy
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.safety import Eliminate
from dosefind.rules.stopping import Stop

MAX_TABLE_PATIENTS = 60


class AmongAllEnrolled(AboveTargetInThree):
    counts_pending: ClassVar[bool] = True


class TimedBoundaries(RateBoundaries):
    def counts(self, states: States) -> tuple[Ints, Ints, Ints, Floats]:
        """n, y, c and STFT at the current dose."""
        current, partial = states.current, states.partial
        patients = states.here(states.given)
        pending = patients - states.here(states.evaluated)
        stft = np.zeros(len(states))
        if partial is not None:
            stft = (partial.weights * (partial.rows == current.astype(np.int16))).sum(axis=0)
        return patients, states.here(states.dlts), pending, stft

    def odds(self, patients: Ints, dlts: Ints, pending: Ints) -> Floats:
        """p / (1 − p): the DLTs imputed for each window of follow-up that is still to come."""
        events = dlts + self.plan.target / 2
        return np.asarray(events / (patients - pending + 1 - events))

    def mostly_pending(self, patients: Ints, dlts: Ints, pending: Ints) -> Bools:
        return np.asarray((2 * pending > patients) & (self.moves(patients, dlts) != DOWN))

    def timed_moves(
        self, patients: Ints, dlts: Ints, pending: Ints, stft: Floats, off_study: Ints | int = 0
    ) -> Ints:
        """Where the trial must wait, the move is to stay. `pending` includes those off study."""
        at_best = self.moves(patients - off_study, dlts)
        expected = dlts + (pending - stft) * self.odds(patients, dlts, pending)
        under_target = dlts < self.plan.target * (1 - RELATIVE) * patients
        up = under_target & (expected <= self.lambda_e * (1 + RELATIVE) * patients)
        down = ~under_target & (expected >= self.lambda_d * (1 - RELATIVE) * patients)
        imputed = np.subtract(up, down, dtype=np.int8) * (2 * pending <= patients)
        return where((at_best == DOWN) | (pending == 0), at_best, imputed)

    def at_current(self, states: States) -> Ints:
        if states.pending is None and states.off_study is None:
            return super().at_current(states)
        off_study = 0 if states.off_study is None else states.here(states.off_study)
        return self.timed_moves(*self.counts(states), off_study)

    def own_words(self, state: States) -> str:
        n, y, c, stft = (each[0] for each in self.counts(state))
        if not c:
            return super().own_words(state)
        row, label = state.current[0], self.ladder.labels[state.current[0]]
        evaluable = state.evaluable[row, 0]
        unknown = "pending" if evaluable == n else "pending or off study"
        seen = (
            f"{label} has {count(int(y), 'DLT')} in {count(int(n), 'patient')}, with {c} {unknown}"
        )
        if self.moves(evaluable, y) == DOWN:
            return f"{seen}: at best, {self.finding(int(evaluable), int(y))}"
        if 2 * c > n:
            return f"{seen}, which is more than half"
        rate = float((y + (c - stft) * self.odds(n, y, c)) / n)
        low, high = (percent(edge, near=[rate]) for edge in (self.lambda_e, self.lambda_d))
        where = {
            UP: f"at or below the escalation boundary of {low}",
            DOWN: f"at or above the de-escalation boundary of {high}",
        }.get(int(self.at_current(state)[0]), f"above the escalation boundary of {low}")
        return (
            f"{seen}, followed for {fixed(stft)} windows in all. That gives an estimated rate of "
            f"{percent(rate, near=[self.lambda_e, self.lambda_d])}, {where}"
        )

    def describe(self) -> str:
        low, high = percent(self.lambda_e, 2), percent(self.lambda_d, 2)
        return (
            "Of the n patients at the current dose, y have had a DLT and m are pending; STFT is "
            "the total follow-up of those m, in DLT windows. The next cohort goes down one level "
            f"if y / n is at least {high}. Otherwise accrual waits if more than half are pending. "
            f"If y / n is under {self.plan.the_target}, the next cohort goes up "
            f"one level if the estimated DLT rate is at most {low}; if not, it goes down one level "
            f"if that estimate is at least {high}. Otherwise, or if there is no such dose or it is "
            f"barred, it stays. {self.origin()} From a barred dose the trial goes down to the "
            "highest that is not barred. Accrual also waits while the next dose would be barred "
            "but for its pending patients."
        )

    def formulas(self) -> Iterator[str]:
        yield "estimate = (y + (m − STFT) × p / (1 − p)) / n"
        yield f"p = (y + {self.plan.target / 2:.10g}) / (n − m + 1)"


class TimedPolicy(IntervalPolicy):
    reads_pending = True
    boundaries: TimedBoundaries

    def _barred_on_known(self, states: States, dose: Ints) -> Bools:
        """The paper counts pending patients as free of DLT here. Nobody is dosed on that alone."""
        rule = self.safety.get("eliminate")
        if not isinstance(rule, Eliminate):
            return np.zeros(len(states), dtype=bool)
        evaluated = at(states.evaluated, dose)
        return at(states.dlts, dose) >= rule.fewest_dlts(int(evaluated.max())).take(evaluated)

    def suspends(self, states: States, dose: Ints) -> Bools | None:
        if states.pending is None:
            return None
        counts = (states.here(each) for each in (states.evaluable, states.dlts, states.pending))
        waits = self.boundaries.mostly_pending(*counts) & (dose >= states.current)
        return waits | self._barred_on_known(states, dose)

    def suspension(self, state: States, row: int) -> str:
        if not self._barred_on_known(state, np.array([row]))[0]:
            return self.boundaries.own_words(state)
        known = count(int(state.evaluated[row, 0]), "known outcome")
        return (
            f"{self.ladder.labels[row]} has {count(int(state.dlts[row, 0]), 'DLT')} in {known}, "
            "and only its pending patients keep it from being barred"
        )

    def pending_table(self, patients: int) -> Iterator[PendingRow]:
        step = 1 if self.plan.run_in else self.plan.cohort_size
        for n in range(step, min(patients, MAX_TABLE_PATIENTS) + 1, step):
            for y in range(n + 1):
                yield from (self._row(n, y, c) for c in range(n - y + 1))

    def _row(self, patients: int, dlts: int, pending: int) -> PendingRow:
        table, rule = self.boundaries, self.safety.get("eliminate")
        n, y, c = np.array(patients), np.array(dlts), np.array(pending)
        # No follow-up at all gives the highest estimate, and whole windows the lowest.
        worst, best = table.timed_moves(n, y, c, np.array([0.0, pending])).tolist()
        action, stft = {UP: "escalate", DOWN: "de-escalate"}.get(best or worst, "stay"), None
        if isinstance(rule, Eliminate) and dlts >= rule.fewest_dlts(patients)[patients]:
            action = "eliminate"
        elif table.mostly_pending(n, y, c):
            action = "wait"
        elif worst != best:
            boundary = table.lambda_e if best == UP else table.lambda_d
            stft = pending - (boundary * patients - dlts) / float(table.odds(n, y, c))
        return PendingRow(patients=patients, dlts=dlts, pending=pending, action=action, stft=stft)


class TITEBOIN(BOIN):
    label: ClassVar[str] = "TITE-BOIN"
    title: ClassVar[str] = "Time-to-event Bayesian optimal interval design (TITE-BOIN)"
    source: ClassVar[str] = (
        "Yuan Y, Lin R, Li D, Nie L, Warren KE (2018). Clinical Cancer Research 24, 4921-4930."
    )
    elimination: ClassVar[Elimination] = AmongAllEnrolled
    table: ClassVar[BoundariesClass] = TimedBoundaries
    takes_followup: ClassVar[bool] = True

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> TimedPolicy:
        return TimedPolicy(self, plan, limits, stop)
