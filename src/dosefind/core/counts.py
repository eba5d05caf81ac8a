"""A trial's data as the models take them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats, Ints
from dosefind.core.endpoints import BINARY, Endpoint


@dataclass(frozen=True, kw_only=True, order=True)
class InFollowUp:
    """A patient who has had no DLT so far."""

    row: int
    weight: float
    """How much of the window has passed: above 0, and at most 1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts:
    """All that a model needs to know of one trial."""

    tallies: Ints
    """(tallies, doses)"""
    partial: tuple[InFollowUp, ...] = ()
    """In ascending order, so that equal trials give equal answers."""
    endpoint: Endpoint = BINARY

    @property
    def evaluated(self) -> Ints:
        return np.asarray(self.tallies[0])

    @property
    def dlts(self) -> Ints:
        return np.asarray(self.tallies[1])

    @property
    def patients(self) -> int:
        return int(self.evaluated.sum()) + len(self.partial)

    def informative(self) -> tuple[Ints, "Counts"]:
        """The rows that have any data, and the counts on those rows alone."""
        used = self.evaluated > 0
        used[[each.row for each in self.partial]] = True
        rows = used.nonzero()[0]
        partial = tuple(replace(each, row=int(used[: each.row].sum())) for each in self.partial)
        return rows, replace(self, tallies=self.tallies[:, rows], partial=partial)


@dataclass(frozen=True, kw_only=True, eq=False)
class Partial(Batched):
    """Patients still in follow-up in a batch of trials: (slots, trials). Weight 0 is no patient."""

    rows: Ints
    weights: Floats
    off_study: Bools | None = None
    """Those who have left, and keep their weight for good. None if nobody has."""

    def only(self, kept: Sequence[bool]) -> "Partial":
        """With these slots, and the others emptied."""
        return replace(self, weights=self.weights * np.array(kept)[:, None])

    def lasting(self) -> "Partial | None":
        """What is left once every pending outcome is known."""
        if self.off_study is None:
            return None
        slots = self.off_study.any(axis=1)
        weights = (self.weights * self.off_study)[slots]
        return Partial(rows=self.rows[slots], weights=weights, off_study=self.off_study[slots])

    def of_trial(self, trial: int) -> tuple[InFollowUp, ...]:
        slots = zip(self.rows[:, trial].tolist(), self.weights[:, trial].tolist(), strict=True)
        return tuple(InFollowUp(row=row, weight=w) for row, w in sorted(slots) if w > 0)
