"""A trial's data as the models take them, and their likelihood. See also `core.endpoints`."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.endpoints import BINARY, Endpoint, no_dlt_yet

logs_of = BINARY.log_probabilities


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
class Partial:
    """Patients still in follow-up in a batch of trials: (slots, trials). Weight 0 is no patient."""

    rows: Ints
    weights: Floats

    @classmethod
    def of_counts(cls, counts: Counts, without: Counts | None = None) -> "Partial | None":
        """One trial's patients in follow-up, as a batch of one."""
        left = Counter(counts.partial) - Counter(without.partial if without else ())
        slots = np.array([[[each.row], [each.weight]] for each in left.elements()])
        return cls(rows=slots[:, 0].astype(int), weights=slots[:, 1]) if left else None

    def take(self, trials: Ints | slice) -> "Partial":
        return Partial(rows=self.rows[:, trials], weights=self.weights[:, trials])

    def of_trial(self, trial: int) -> tuple[InFollowUp, ...]:
        slots = zip(self.rows[:, trial].tolist(), self.weights[:, trial].tolist(), strict=True)
        return tuple(InFollowUp(row=row, weight=w) for row, w in sorted(slots) if w > 0)


def log_likelihood(counts: Counts, *logs: Floats) -> Floats:
    """For each curve. `logs` has each outcome's log probability, (doses, curves), a DLT's first."""
    total = counts.endpoint.log_likelihood(counts.tallies, logs)
    for each, patients in Counter(counts.partial).items():
        if each.weight == 1:  # 1 − p would lose its digits where p is near 1.
            total += patients * np.logaddexp.reduce([one[each.row] for one in logs[1:]])
        else:
            total += patients * np.log(no_dlt_yet(each.weight, np.exp(logs[0][each.row])))
    return total


def with_late_dlts(log_ways: Floats, weights: Iterable[float]) -> None:
    """Multiply a polynomial in x by 1 + (1 − w) x for each weight, in place and as logarithms.

    1 − w p = (1 − p) + (1 − w) p, so the power of x counts the DLTs that are still to come.
    """
    for weight in weights:
        if weight < 1:
            log_ways[1:] = np.logaddexp(log_ways[1:], log_ways[:-1] + np.log(no_dlt_yet(weight, 1)))
