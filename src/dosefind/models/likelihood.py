"""The likelihood of the outcomes, which every model shares."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from dosefind.core.arrays import Floats, Ints


class Counts(NamedTuple):
    """All that a model needs to know of a trial, by dose."""

    evaluated: Ints
    dlts: Ints
    partial: tuple[tuple[int, float, int], ...] = ()
    """(row of the dose, weight, patients) for patients still in follow-up, with weight above 0."""

    def informative(self) -> tuple[Ints, "Counts"]:
        """The rows that have any data, and the counts on those rows alone."""
        used = self.evaluated > 0
        for row, _, _ in self.partial:
            used[row] = True
        rows = used.nonzero()[0]
        partial = tuple((int(used[:row].sum()), w, count) for row, w, count in self.partial)
        return rows, Counts(self.evaluated[rows], self.dlts[rows], partial)

    @property
    def patients(self) -> int:
        return int(self.evaluated.sum()) + sum(count for _, _, count in self.partial)


class Partial(NamedTuple):
    """Patients still in follow-up in a batch of trials: (slots, trials). Weight 0 is no patient."""

    rows: Ints
    weights: Floats

    @classmethod
    def of_counts(cls, counts: Counts, without: Counts | None = None) -> "Partial | None":
        """One trial's patients in follow-up, as a batch of one."""
        patients = Counter({(row, weight): count for row, weight, count in counts.partial})
        patients.subtract(
            {(row, w): count for row, w, count in (without.partial if without else ())}
        )
        slots = np.array(list(patients.elements())).reshape(-1, 2)
        return cls(slots[:, :1].astype(int), slots[:, 1:]) if len(slots) else None

    def take(self, trials: Ints | slice) -> "Partial":
        return Partial(self.rows[:, trials], self.weights[:, trials])

    def of_trial(self, trial: int) -> tuple[tuple[int, float, int], ...]:
        slots = Counter(
            zip(self.rows[:, trial].tolist(), self.weights[:, trial].tolist(), strict=True)
        )
        return tuple((row, w, count) for (row, w), count in sorted(slots.items()) if w > 0)


def log_likelihood(counts: Counts, log_p: Floats, log_q: Floats) -> Floats:
    """Σ y log p + (n − y) log(1 − p) + Σ log(1 − w p), for each curve.

    The last sum is over patients in follow-up (Cheung and Chappell 2000). There are no binomial
    coefficients. `log_p` and `log_q` are (doses, curves), and finite.
    """
    total: Floats = (
        counts.dlts.astype(float) @ log_p + (counts.evaluated - counts.dlts).astype(float) @ log_q
    )
    for row, weight, count in counts.partial:
        total += count * (log_q[row] if weight == 1 else np.log1p(-weight * np.exp(log_p[row])))
    return total


IMPOSSIBLE = -1e200
"""Stands for log 0, so that no patients at a probability of 0 or 1 still add 0."""


def logs_of(curves: Floats) -> tuple[Floats, Floats]:
    """log p and log(1 − p) of probabilities that may be 0 or 1."""
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(curves), IMPOSSIBLE), np.maximum(np.log1p(-curves), IMPOSSIBLE)
