"""What every counting design shares. It reads counts, so no decision has a numerical error.

The next dose is the highest that is not eliminated and that no ceiling bars. The design's own
table is one of those ceilings: a level above the current dose, that dose, or a level below.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dosefind.core.arrays import Bools, Ints, where
from dosefind.core.decisions import NO_SUMMARIES, Decisions, Status, Summaries, conclusions
from dosefind.core.order import action, least_up_to, no_higher_than
from dosefind.core.states import States, at
from dosefind.core.wording import count
from dosefind.policies.counting_design import CountingDesign
from dosefind.policies.policy import Explanation, Needs, Policy, Trace
from dosefind.rules.clause import Clause
from dosefind.rules.limit import Limit
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.run_in import filling_in_words, must_fill
from dosefind.rules.stopping import StopStatus, early_stop

UP, STAY, DOWN = 1, 0, -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Move:
    dose: Ints
    """−1 where every dose is eliminated."""
    held_down: Bools
    """Did a ceiling of the design file's keep it below the published design's?"""
    rival: Ints | None = None


@dataclass(frozen=True, kw_only=True)
class PendingRow:
    """A line of the decision table of a design that decides while outcomes are pending."""

    patients: int
    """At the current dose, with those who are pending."""
    dlts: int
    pending: int
    action: str
    """escalate, stay, de-escalate, eliminate or wait."""
    stft: float | None = None
    """The pending patients' total follow-up, in windows, from which the action is to escalate or
    up to which it is to de-escalate. On the other side of it the trial stays."""


class Boundaries(Limit[None]):
    """A design's table: the move that the counts at the current dose call for."""

    stage = "ceiling"
    title = "choice"
    rates: tuple[float, float] | None = None
    """The observed rates at which it moves up and down, if it has such."""

    def __init__(self, plan: Plan) -> None:
        super().__init__("boundaries", None, plan)

    @abstractmethod
    def moves(self, evaluated: Ints, dlts: Ints) -> Ints:
        """UP, STAY or DOWN, for y DLTs in n known outcomes."""

    @abstractmethod
    def finding(self, evaluated: int, dlts: int) -> str:
        """What these counts say: `2 DLTs in 6 patients at 20 mg ...`."""

    def clause(self) -> Clause:
        return replace(super().clause(), stage="choice")

    def wanted(self, states: States) -> Ints:
        """The row that the table points to, which may lie beyond either end of the ladder."""
        return states.current + self.at_current(states)

    def at_current(self, states: States) -> Ints:
        """The move that the current dose's own patients call for."""
        return self.moves(states.here(states.evaluated), states.here(states.dlts))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return np.arange(len(self.ladder))[:, None] <= np.maximum(self.wanted(states), 0)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = int(state.current[0])
        if self.wanted(state)[0] > current:
            return f"the design moves one level at a time from {self.ladder.labels[current]}"
        return self.in_words(state)

    def in_words(self, state: States) -> str:
        """What the counts behind `wanted` are, and what they say."""
        return self.own_words(state)

    def own_words(self, state: States) -> str:
        current = int(state.current[0])
        if not state.evaluated[current, 0]:
            return f"no outcome is known at {self.ladder.labels[current]}"
        return f"{self.ladder.labels[current]} has {self.counts_in_words(state, current, current)}"

    def counts_in_words(self, state: States, first: int, last: int) -> str:
        """Of these rows together: `2 DLTs in 6 patients, a rate of ...`."""
        evaluated, dlts = (int(n[first : last + 1].sum()) for n in (state.evaluated, state.dlts))
        found = self.finding(evaluated, dlts)
        return f"{count(dlts, 'DLT')} in {count(evaluated, 'patient')}, {found}"


class CountingPolicy(Policy):
    def __init__(
        self,
        design: CountingDesign,
        plan: Plan,
        limits: Limits,
        boundaries: Boundaries,
        safety: Sequence[Limit[Any]],
    ) -> None:
        """`safety` stands in for the usual `eliminate` and `too_toxic`, under those keys."""
        self.boundaries, self.safety = boundaries, {limit.key: limit for limit in safety}
        published = ("max_step_up", "one_at_a_time")
        ceilings = (rule for rule in limits.rules(plan) if rule.stage == "ceiling")
        self.ceilings = [rule for rule in ceilings if rule.key not in published]
        """Those that the design file adds to the published rules."""
        needs = Needs(models=(design.shown_model(),), posterior=False)
        super().__init__(plan, needs, [*safety, boundaries, *self.ceilings])

    @abstractmethod
    def ends(self, states: States, dose: Ints, safe: Bools) -> Bools:
        """Does the design end the trial, rather than give this next dose?

        `safe` marks the doses that are not eliminated.
        """

    @abstractmethod
    def final(self, states: States, safe: Bools) -> tuple[Ints, Bools]:
        """The selected dose of trials that have stopped, and whether the MTD was not reached."""

    @abstractmethod
    def endings(self, state: States, trace: Trace) -> Iterator[StopStatus]:
        """Where one trial stands on each rule behind `ends`."""

    @abstractmethod
    def ending_rules(self) -> list[str]: ...

    @abstractmethod
    def merit(self, state: States, safe: Bools, decisions: Decisions) -> str:
        """Sentences on why one trial selects this dose, or none."""

    def suspends(self, states: States, dose: Ints) -> Bools | None:
        """Must accrual wait, rather than go on at this dose? None for a design that never says."""
        return None

    def suspension(self, state: States, row: int) -> str:
        """Why one trial waits."""
        raise NotImplementedError

    def pending_table(self, patients: int) -> Iterator[PendingRow]:
        """Its decisions with outcomes pending, if it `reads_pending`."""
        yield from ()

    def passing(self, limits: Iterable[Limit[Any]], states: States) -> Bools:
        """The doses that none of these limits bars, and that are above none that one does."""
        allowed = np.ones(states.dlts.shape, dtype=bool)
        for limit in limits:
            allowed &= limit.slack(states, NO_SUMMARIES)
        return least_up_to(self.ladder, allowed)

    def not_eliminated(self, states: States) -> Bools:
        return self.passing(self.safety.values(), states)

    def move(self, states: States, safe: Bools) -> Move:
        free = np.minimum(np.maximum(self.boundaries.wanted(states), 0), top_row(safe))
        dose = free
        if ceilings := [limit for limit in self.ceilings if limit.binds(states)]:
            dose = np.minimum(free, top_row(self.passing(ceilings, states)))
        return Move(dose=dose, held_down=dose < free)

    def _filling(self, states: States, safe: Bools, move: Move) -> Move:
        """The last cohort of a run-in is filled at its own dose, unless that is barred.

        Only the design's table gives way. A ceiling can bar it once the trial has gone lower.
        """
        if states.last_given is not None:
            safe = safe & self.passing(self.ceilings, states)
        fills = must_fill(self.plan, states) & at(safe, states.current)
        return replace(
            move,
            dose=np.where(fills, states.current, move.dose),
            held_down=move.held_down | fills,
            rival=None if move.rival is None else np.where(fills, states.current, move.rival),
        )

    def next_step(self, states: States, safe: Bools) -> tuple[Ints, Move]:
        """Each trial's status, and its next dose were it to go on."""
        move, new = self.move(states, safe), states.current < 0
        if self.plan.titration:
            move = self._filling(states, safe, move)
        chosen = np.where(new, self.ladder.rows[self.plan.start], move.dose)
        held_down = move.held_down & ~new

        status = np.full(len(states), int(Status.CONTINUE))
        if (waits := self.suspends(states, chosen)) is not None:
            status = where(waits, int(Status.WAIT), status)
        status[self.plan.is_full(states)] = Status.FULL
        status[self.ends(states, chosen, safe) & ~held_down] = Status.ENOUGH
        status[chosen < 0] = Status.NONE_SAFE
        if too_toxic := self.safety.get("too_toxic"):
            status[~too_toxic.slack(states, NO_SUMMARIES)[self.ladder.bottom].any(axis=0)] = (
                Status.TOO_TOXIC
            )
        status[new] = Status.START
        return status, replace(move, dose=chosen, held_down=held_down)

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        safe = self.not_eliminated(states)
        status, move = self.next_step(states, safe)
        chosen = move.dose
        dose, not_reached = chosen.copy(), np.zeros(len(states), dtype=bool)
        stopped = (status >= int(Status.ENOUGH)).nonzero()[0]
        if len(stopped):
            dose[stopped], not_reached[stopped] = self.final(
                states.take(stopped), safe.take(stopped, axis=1)
            )
        decisions = Decisions(
            dose=dose,
            status=status,
            conclusion=conclusions(status > int(Status.CONTINUE), dose, not_reached),
            margin=np.full(len(states), np.inf),
            rival=None
            if move.rival is None
            else np.where(status == int(Status.CONTINUE), move.rival, dose),
        )
        eligible = no_higher_than(self.ladder, chosen) & (chosen >= 0)
        return Trace(
            decisions=decisions, eligible=eligible, chosen=chosen, held_down=move.held_down
        )

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        decisions, labels = trace.decisions, self.ladder.labels
        row, status = int(decisions.dose[0]), decisions.status[0]
        found = self.excluded(state, summaries, trace)
        if decisions.stops[0]:  # No cohort follows, so no ceiling bears on the selected dose.
            found = [[each for each in dose if each.key in self.safety] for dose in found]
        elif must_fill(self.plan, state)[0] and row == state.current[0]:  # The table must wait.
            found[row] = [each for each in found[row] if each.key != "boundaries"]
        stops = (*self._stops(state, trace), *self.full_status(state))
        if status == Status.START:
            reason = self.start_in_words()
        elif status == Status.WAIT:
            reason = f"Wait: {self.suspension(state, row)}."
        elif status == Status.CONTINUE:
            barred = [[each.reason for each in dose if each.key != "boundaries"] for dose in found]
            reason = " ".join(self.next_dose_in_words(state, row, barred))
        elif status in (Status.NONE_SAFE, Status.TOO_TOXIC):
            reason = f"Stop with no dose, as every dose is barred: {found[0][0].reason}."
        else:
            cause = self.full_in_words(state)
            if status == Status.ENOUGH:
                cause = next(s.present for s in stops if s.key == "enough" and s.met)
            advice = f"and select {labels[row]}" if row >= 0 else "with no dose"
            merit = self.merit(state, self.not_eliminated(state), decisions)
            reason = f"Stop {advice}: {cause}. {merit}"
        return Explanation(reason=reason, exclusions=found, stops=stops)

    def next_dose_in_words(self, state: States, row: int, barred: list[list[str]]) -> Iterator[str]:
        current, labels = int(state.current[0]), self.ladder.labels
        wanted = int(self.boundaries.wanted(state)[0])
        move = action(self.ladder, int(state.last_dose[0]), row)
        yield f"{move.capitalize()} {'at' if move == 'stay' else 'to'} {labels[row]}:"
        if row == current and must_fill(self.plan, state)[0]:
            yield f"{filling_in_words(self.plan, state)}."
            return
        yield f"{self.boundaries.in_words(state)}."
        yield from self.untested_in_words(state)
        if row + 1 < len(labels) and barred[row + 1]:
            yield f"{labels[row + 1]} is barred: {'; and '.join(barred[row + 1])}."
        elif wanted != row:
            yield f"There is no {'higher' if wanted > row else 'lower'} dose."
        if row > current and state.given[current, 0] < self.plan.usual_size(state)[0]:
            yield "That is less than a whole cohort; limits.min_complete can require one."

    def _stops(self, state: States, trace: Trace) -> Iterator[StopStatus]:
        if too_toxic := self.safety.get("too_toxic"):
            met = bool(trace.decisions.status[0] == Status.TOO_TOXIC)
            present = too_toxic.reason(0, state, NO_SUMMARIES)
            yield StopStatus("too_toxic", too_toxic.describe(), present, met)
        yield from self.endings(state, trace)

    def describe(self) -> list[Clause]:
        return [
            self.plan.clause(),
            *self.clauses("safety"),
            *self.clauses("ceiling"),
            *map(early_stop, self.ending_rules()),
            *self.backfill_clause(),
            *self.full_clause(),
        ]


def top_row(allowed: Bools) -> Ints:
    """With one drug: the highest of the doses allowed, which run up from the lowest; or −1."""
    return np.asarray(allowed.sum(axis=0, dtype=np.int16) - 1, dtype=int)
