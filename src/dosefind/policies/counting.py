"""What every counting design shares. It reads counts, so no decision has a numerical error.

The next dose is the highest that is not eliminated and that no ceiling bars. The design's own
table is one of those ceilings: a level above the current dose, that dose, or a level below.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.decisions import NO_SUMMARIES, Decisions, Status, Summaries, conclusions
from dosefind.core.order import action
from dosefind.core.states import States, at
from dosefind.core.wording import count
from dosefind.policies.counting_design import CountingDesign
from dosefind.policies.policy import Explanation, Needs, Policy, Trace
from dosefind.rules.clause import Clause
from dosefind.rules.limit import Limit
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import StopStatus, early_stop

UP, STAY, DOWN = 1, 0, -1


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
        current = states.current
        return current + self.moves(at(states.evaluated, current), at(states.dlts, current))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return np.arange(len(self.ladder))[:, None] <= np.maximum(self.wanted(states), 0)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        current = int(state.current[0])
        if self.wanted(state)[0] > current:
            return f"the design moves one level at a time from {self.ladder.labels[current]}"
        return self.in_words(state)

    def in_words(self, state: States) -> str:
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
        self.ceilings = [
            rule for rule in limits.rules(plan) if rule.key not in ("eliminate", "max_step_up")
        ]
        """Those that the design file adds to the published rules."""
        needs = Needs(models=(design.shown_model(),), posterior=False)
        super().__init__(plan, needs, [*safety, boundaries, *self.ceilings])

    @abstractmethod
    def ends(self, states: States, dose: Ints, safe: Ints) -> Bools:
        """Does the design end the trial, rather than give this next dose?

        `safe` is the highest row that is not eliminated.
        """

    @abstractmethod
    def final(self, states: States, safe: Ints) -> tuple[Ints, Bools]:
        """The selected dose of trials that have stopped, and whether the MTD was not reached."""

    @abstractmethod
    def endings(self, state: States, trace: Trace) -> Iterator[StopStatus]:
        """Where one trial stands on each rule behind `ends`."""

    @abstractmethod
    def ending_rules(self) -> list[str]: ...

    @abstractmethod
    def merit(self, state: States, safe: Ints, decisions: Decisions) -> str:
        """Sentences on why one trial selects this dose, or none."""

    def _highest(self, limits: Sequence[Limit[Any]], states: States) -> Ints:
        """The row under the lowest one that any of these limits bars."""
        allowed = np.ones(states.dlts.shape, dtype=bool)
        for limit in limits:
            allowed &= limit.slack(states, NO_SUMMARIES)
        for row in range(1, len(allowed)):
            allowed[row] &= allowed[row - 1]
        return np.asarray(allowed.sum(axis=0, dtype=np.int16) - 1, dtype=int)

    def highest_safe(self, states: States) -> Ints:
        return self._highest(list(self.safety.values()), states)

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        safe, new = self.highest_safe(states), states.current < 0
        free = np.minimum(np.maximum(self.boundaries.wanted(states), 0), safe)
        free[new] = self.ladder.rows[self.plan.start]
        chosen = free
        if ceilings := [limit for limit in self.ceilings if limit.binds(states)]:
            ceiling = self._highest(ceilings, states)
            chosen = np.where(new, free, np.minimum(free, ceiling))
        held_down = chosen < free

        status = np.full(len(safe), int(Status.CONTINUE))
        status[self.plan.is_full(states)] = Status.FULL
        status[self.ends(states, chosen, safe) & ~held_down] = Status.ENOUGH
        status[safe < 0] = Status.NONE_SAFE
        if too_toxic := self.safety.get("too_toxic"):
            status[~too_toxic.slack(states, summaries)[0].astype(bool)] = Status.TOO_TOXIC
        status[new] = Status.START

        dose, not_reached = chosen.copy(), np.zeros(len(safe), dtype=bool)
        stopped = (status >= int(Status.ENOUGH)).nonzero()[0]
        if len(stopped):
            dose[stopped], not_reached[stopped] = self.final(states.take(stopped), safe[stopped])
        decisions = Decisions(
            dose=dose,
            status=status,
            conclusion=conclusions(status > int(Status.CONTINUE), dose, not_reached),
            margin=np.full(len(safe), np.inf),
        )
        eligible = np.arange(len(self.ladder))[:, None] <= chosen
        return Trace(decisions=decisions, eligible=eligible, chosen=chosen, held_down=held_down)

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        decisions, labels = trace.decisions, self.ladder.labels
        row, status = int(decisions.dose[0]), decisions.status[0]
        found = self.excluded(state, summaries, trace)
        if decisions.stops[0]:  # No cohort follows, so no ceiling bears on the selected dose.
            found = [[each for each in dose if each.key in self.safety] for dose in found]
        stops = (*self._stops(state, trace), *self.full_status(state))
        if status == Status.START:
            reason = self.start_in_words()
        elif status == Status.CONTINUE:
            barred = [[each.reason for each in dose if each.key != "boundaries"] for dose in found]
            reason = " ".join(self._next_dose(state, row, barred))
        elif status in (Status.NONE_SAFE, Status.TOO_TOXIC):
            reason = f"Stop with no dose, as every dose is barred: {found[0][0].reason}."
        else:
            cause = f"the trial is full, with {count(int(state.given.sum()), 'patient')}"
            if status == Status.ENOUGH:
                cause = next(s.present for s in stops if s.key == "enough" and s.met)
            advice = f"and select {labels[row]}" if row >= 0 else "with no dose"
            merit = self.merit(state, self.highest_safe(state), decisions)
            reason = f"Stop {advice}: {cause}. {merit}"
        return Explanation(reason=reason, exclusions=found, stops=stops)

    def _next_dose(self, state: States, row: int, barred: list[list[str]]) -> Iterator[str]:
        current, labels = int(state.current[0]), self.ladder.labels
        wanted = int(self.boundaries.wanted(state)[0])
        move = action(self.ladder, int(state.last_dose[0]), row)
        yield f"{move.capitalize()} {'at' if move == 'stay' else 'to'} {labels[row]}:"
        yield f"{self.boundaries.in_words(state)}."
        yield from self.untested_in_words(state)
        if row + 1 < len(labels) and barred[row + 1]:
            yield f"{labels[row + 1]} is barred: {'; and '.join(barred[row + 1])}."
        elif wanted != row:
            yield f"There is no {'higher' if wanted > row else 'lower'} dose."
        if row > current and state.evaluated[current, 0] < self.plan.usual_size(state)[0]:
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
            *self.full_clause(),
        ]
