"""Backfill toxicity below the current dose, as BF-BOIN treats it (Zhao and others 2024).

A backfilled dose b below the current dose d is in conflict if its own counts call for a step down,
or call for staying while those at d call for a step up. The doses from the highest such b to d are
then pooled, and the design's table is read on the pool. If that calls for a step down, the trial
goes to the highest k for which the pool from b to k does not, or else to the dose under b.

One thing differs from the paper: pooling never gives a higher dose than d's own counts do.
"""

import numpy as np

from dosefind.core.arrays import Bools, Ints, where
from dosefind.core.states import NO_DOSE, States, at
from dosefind.policies.counting import DOWN, STAY, UP, Boundaries
from dosefind.rules.clause import Clause


class PooledBoundaries(Boundaries):
    def conflict(self, states: States) -> Ints:
        """The row of the highest backfilled dose that is in conflict, or −1."""
        if states.backfill is None:
            return np.full(len(states.current), NO_DOSE)
        rows = np.arange(len(self.ladder), dtype=np.int16)[:, None]
        moves, current = self.moves(states.evaluated, states.dlts), states.current.astype(np.int16)
        conflicts = (moves == DOWN) | ((moves == STAY) & (self.at_current(states) == UP))
        conflicts &= (states.backfill > 0) & (states.evaluated > 0) & (rows < current)
        return np.asarray(where(conflicts, rows, NO_DOSE).max(axis=0), dtype=int)

    def wanted(self, states: States) -> Ints:
        wanted = super().wanted(states)
        if states.backfill is None:
            return wanted
        conflict = self.conflict(states)
        trials = (conflict >= 0).nonzero()[0]
        if not len(trials):
            return wanted
        first, current = conflict[trials], states.current[trials]
        rows = np.arange(len(self.ladder))[:, None]
        pooled = (rows >= first) & (rows <= current)
        pools = states.tallies[:2].take(trials, axis=-1) * pooled
        for row in range(1, len(self.ladder)):
            pools[:, row] += pools[:, row - 1]
        up_to = self.moves(*pools)
        tolerated = where(pooled & (up_to != DOWN), rows, first - 1).max(axis=0, initial=-1)
        wanted[trials] = np.minimum(wanted[trials], tolerated + (at(up_to, current) == UP))
        return wanted

    def closed(self, states: States) -> Bools:
        """The doses too toxic to backfill, both by their own counts and pooled with the next."""
        own = states.tallies[:2]
        pooled = own.copy()
        pooled[:, :-1] += own[:, 1:]
        closed = (self.moves(*own) == DOWN) & (self.moves(*pooled) == DOWN)
        for row in range(1, len(closed)):
            closed[row] |= closed[row - 1]
        return np.asarray(closed)

    def in_words(self, state: States) -> str:
        words, first, current = super().in_words(state), self.conflict(state)[0], state.current[0]
        if first < 0:
            return words
        labels = self.ladder.labels
        return (
            f"{words}; but after backfill {labels[first]} has "
            f"{self.counts_in_words(state, first, first)}, and pooled from there to "
            f"{labels[current]} there are {self.counts_in_words(state, first, current)}"
        )

    def pooling_clause(self) -> Clause:
        text = (
            "If a lower dose has had backfill patients and its own counts call for a step down, or "
            "for staying while those at the current dose call for a step up, the doses from the "
            "highest such dose to the current one are pooled, and the same table is read on the "
            "pool. A step down then goes to the highest dose up to which the pool does not call "
            "for one, or else to the dose under the pool. Pooling never raises the dose."
        )
        return Clause(stage="choice", key="pooling", title="backfill toxicity", text=text)
