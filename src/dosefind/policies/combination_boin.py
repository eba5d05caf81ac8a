"""BOIN for two drugs (Lin and Yin 2017).

The counts at the current combination say whether to go up, stay or go down. The candidates change
one drug by one level. With y DLTs in n patients, each scores

    P(λ_e < p < λ_d) under Beta(y + 0.5, n − y + 0.5), plus 0.0005 n

and the best is next. With no candidate, the trial stays.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from scipy.special import betainc

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import Ladder
from dosefind.core.order import action, highest, lower_sets
from dosefind.core.states import NO_DOSE, States, at
from dosefind.core.wording import count, listed, percent
from dosefind.numerics.isotonic import PSEUDO, isotonic_on_sets
from dosefind.policies.boin import BOIN, BoundariesClass, RateBoundaries
from dosefind.policies.counting import DOWN, UP, Move
from dosefind.policies.interval import IntervalPolicy
from dosefind.policies.policy import Policy
from dosefind.rules.clause import Clause
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop

PER_PATIENT = 0.0005
"""Added to a candidate's score, so that of two alike the better known is taken."""
PER_LEVEL = 1e-5
"""Added to a rounded estimate: of those under the target the higher is then nearer to it."""
MAX_LOWER_SETS = 13_000
"""The isotonic fit goes through them all. An 8 by 8 grid has 12,870."""


class GridBoundaries(RateBoundaries):
    _scores: Floats = np.zeros((0, 0))

    @cached_property
    def _one_up(self) -> Bools:
        """[next, current]"""
        rise = self.ladder.levels_below[:, None] - self.ladder.levels_below
        return np.asarray((rise.min(axis=2) >= 0) & (rise.sum(axis=2) == 1))

    def scores(self, states: States) -> Floats:
        if (most := int(states.evaluated.max())) >= len(self._scores):
            n, y = np.ogrid[: 2 * most + 2, : 2 * most + 2]
            low, high = (
                betainc(y + 0.5, np.maximum(n - y, 0) + 0.5, edge)
                for edge in (self.lambda_e, self.lambda_d)
            )
            self._scores = high - low + PER_PATIENT * n
        cells = states.evaluated.astype(int) * len(self._scores) + states.dlts
        return np.asarray(self._scores.take(cells))

    def candidates(self, states: States, allowed: Bools) -> Bools:
        """Among the allowed doses. Failing any, the highest that are no higher than the current."""
        ladder, moves, current = self.ladder, self.at_current(states), states.current
        rises = (moves == UP) & at(allowed, current)
        higher = self._one_up.take(current, axis=1) & allowed & rises
        no_higher = ladder.at_most.take(current, axis=1) & allowed
        lower = no_higher & (np.arange(len(ladder))[:, None] != current)
        falls = (moves == DOWN) & lower.any(axis=0)
        found = highest(ladder, lower | (no_higher & ~falls))
        # Where one drug may be given alone, a lowest combination can be all that is left.
        found[ladder.bottom] |= allowed[ladder.bottom] & ~no_higher.any(axis=0)
        return np.asarray(higher | (found & ~higher.any(axis=0)))

    def slack(self, states: States, summaries: Summaries) -> Bools:
        """Whatever is no higher than a candidate, were no dose barred."""
        found = self.candidates(states, np.ones(states.dlts.shape, dtype=bool))
        return np.asarray(self.ladder.at_most @ found)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        if self.at_current(state)[0] == UP:
            current = self.ladder.labels[state.current[0]]
            return f"the design raises one drug by one level at a time from {current}"
        return self.in_words(state)

    def in_words(self, state: States) -> str:
        return self.own_words(state)

    def describe(self) -> str:
        return (
            "The next cohort goes up if the observed DLT rate at the current combination is at "
            f"most {percent(self.lambda_e, 2)}, and down if it is at least "
            f"{percent(self.lambda_d, 2)}. {self.origin()} The candidates change one drug by one "
            "level, and are not barred. With y DLTs in n known outcomes, each scores the "
            "probability of a DLT rate between those boundaries under Beta(y + 0.5, n − y + 0.5), "
            f"plus {PER_PATIENT} n. The best is next. Otherwise, or with no candidate, the trial "
            "stays. From a barred combination it goes down to the highest that are not barred."
        )


class GridPolicy(IntervalPolicy):
    boundaries: GridBoundaries

    def __init__(self, design: "CombinationBOIN", plan: Plan, limits: Limits, stop: Stop) -> None:
        super().__init__(design, plan, limits, stop)
        self._by_lot, levels = design.ties == "random", self.ladder.levels_below
        self._precedence = np.abs(levels[:, 0] - levels[:, 1]).argsort(kind="stable")
        """The rows, in the order in which a tie goes to them."""

    # Pooling needs a single line of doses.
    open_to_backfill, describe_tolerated = Policy.open_to_backfill, Policy.describe_tolerated

    def _best(self, scores: Floats, candidates: Bools) -> tuple[Ints, Ints]:
        """The first and the last in precedence of the candidates that tie for the best score."""
        order, scores = self._precedence, np.where(candidates, scores, -1)
        tied = (candidates & (scores == scores.max(axis=0)))[order]
        ranks = np.arange(1, len(order) + 1, dtype=np.int16)[:, None]
        first, last = (tied * ranks[::-1]).max(axis=0), (tied * ranks).max(axis=0)
        return np.append(NO_DOSE, order[::-1])[first], np.append(NO_DOSE, order)[last]

    def _allowed(self, states: States, safe: Bools) -> Bools:
        return safe & self.passing((each for each in self.ceilings if each.binds(states)), states)

    def move(self, states: States, safe: Bools) -> Move:
        table, allowed = self.boundaries, self._allowed(states, safe)
        candidates, held_down = table.candidates(states, allowed), np.zeros(len(states), dtype=bool)
        if (allowed != safe).any():
            kept = (table.candidates(states, safe) & candidates).any(axis=0)
            held_down[:] = ~kept & safe.any(axis=0)
        dose, rival = self._best(table.scores(states), candidates)
        return Move(dose=dose, held_down=held_down, rival=rival if self._by_lot else None)

    @cached_property
    def _lower_sets(self) -> Bools:
        sets = lower_sets(self.ladder, MAX_LOWER_SETS)
        assert sets is not None  # A larger grid is refused with the design.
        return sets

    def estimates(self, states: States, safe: Bools) -> Floats:
        weights = states.evaluated + 2 * PSEUDO
        fit = isotonic_on_sets((states.dlts + PSEUDO) / weights, weights, self._lower_sets)
        return np.where(safe & (states.evaluated > 0), fit, np.nan)

    def nearest_target(self, fit: Floats, allowed: Bools) -> Ints:
        levels = self.ladder.levels_below
        nudged = fit.round(2) + PER_LEVEL * (levels.sum(axis=1) + 2)[:, None]
        distances = np.where(allowed, np.abs(nudged - self.plan.target).round(12), np.inf)
        order = np.lexsort(levels.T)  # Of any that still tie, the least of the second drug.
        return np.where(allowed.any(axis=0), order[distances[order].argmin(axis=0)], NO_DOSE)

    def next_dose_in_words(self, state: States, row: int, barred: list[list[str]]) -> Iterator[str]:
        table, labels = self.boundaries, self.ladder.labels
        move = action(self.ladder, int(state.last_dose[0]), row)
        yield f"{move.capitalize()} {'at' if move == 'stay' else 'to'} {labels[row]}:"
        yield f"{table.in_words(state)}."
        yield from self.untested_in_words(state)
        scores = table.scores(state)[:, 0]
        found = table.candidates(state, self._allowed(state, self.not_eliminated(state)))[:, 0]
        others = [other for other in found.nonzero()[0].tolist() if other != row]
        if tied := listed(labels[other] for other in others if scores[other] == scores[row]):
            settled = (
                "draw lots between them" if self._by_lot else "the design's rule for ties decides"
            )
            yield f"It ties with {tied}, so {settled}."
        elif others:
            each = listed(f"{scores[other]:.3f} for {labels[other]}" for other in others)
            yield f"Its score is {scores[row]:.3f}, against {each}."
        wanted = table.candidates(state, np.ones(state.dlts.shape, dtype=bool))[:, 0]
        for other in (wanted & ~found).nonzero()[0].tolist():
            if barred[other]:
                yield f"{labels[other]} is barred: {'; and '.join(barred[other])}."
        if row == state.current[0] and wanted[row] and table.at_current(state)[0]:
            yield f"There is no {'higher' if table.at_current(state)[0] == UP else 'lower'} dose."

    def further_clause(self) -> Clause:
        first = self.ladder.drugs[0].name
        text = (
            "Of two candidates with the same score, the next is the one whose two drugs are nearer "
            f"the same level, or else the one with less of {first}."
        )
        if self._by_lot:
            text = (
                "Two candidates with the same score have equal chances, by a lot drawn at the "
                "meeting. Pathways and hypothetical data scenarios follow one of them."
            )
        return Clause(stage="choice", key="ties", title="ties", text=text)

    def describe_selection(self) -> str:
        return (
            "The isotonic estimates are the fit to (y + 0.05) / (n + 0.1) that does not fall as "
            "either drug rises, over all combinations, with weights n + 0.1. They are compared to "
            "two decimals, among the combinations that were given and are not eliminated. A tie "
            "goes to the highest sum of levels under the target, or the lowest above it, and then "
            f"to the least of {self.ladder.drugs[1].name}.{self.bound_in_words()}"
        )


class CombinationBOIN(BOIN):
    label: ClassVar[str] = "combination BOIN"
    title: ClassVar[str] = "Bayesian optimal interval design for two drugs (combination BOIN)"
    source: ClassVar[str] = (
        "Lin R, Yin G (2017). Statistical Methods in Medical Research 26, 2155-2167."
    )
    table: ClassVar[BoundariesClass] = GridBoundaries

    ties: Literal["even", "random"] = "even"
    """The default keeps the two drugs' levels together. "random" is as published."""

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) != 2:
            drugs = count(len(ladder.drugs), "drug")
            yield "type", f'BOIN is for one or two drugs, not {drugs}. Write type = "combination".'
        elif lower_sets(ladder, MAX_LOWER_SETS) is None:
            yield "type", "the grid is too large for BOIN, which takes up to 8 by 8. List fewer."

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> GridPolicy:
        return GridPolicy(self, plan, limits, stop)
