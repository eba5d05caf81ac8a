"""A posterior that is a weighted sample. Its error is three standard errors."""

from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts
from dosefind.models.fit import FiniteFit, Tail, WeightedCurves
from dosefind.models.sampled.density import Hierarchy
from dosefind.models.sampled.draws import (
    GOALS,
    REMEMBERED,
    Goal,
    curves_of,
    log_evidence,
    posterior_sample,
    prior_sample,
)
from dosefind.models.sampled.symmetry import Symmetry

STANDARD_ERRORS = 3
COMPARISON = Goal(size=20_000, most=200_000)
"""For the fit without the history, which only measures how much is borrowed."""
MAX_PAIRED = 6
"""Among this many cuts, the error also covers the probability between any two."""
BINS = 4096
"""To the radian of arcsin √p. On that scale a count of n patients has a spread of 1 / (2 √n)."""


class SampledFit(WeightedCurves):
    method = "importance-sampling"

    def __init__(
        self, hierarchy: Hierarchy, amounts: Floats, counts: Counts, goal: Goal, averaged: bool
    ) -> None:
        """`averaged` says that the evidence sets a weight, so that its error counts too."""
        self.hierarchy, self._amounts, self._counts = hierarchy, amounts, counts
        self.sample = sample = posterior_sample(hierarchy, amounts, counts, goal)
        self.curves, self.masses = curves_of(hierarchy, sample, amounts), sample.masses
        self.atoms = (self.curves, self.masses)
        self._goal = goal if averaged else GOALS[0]
        doubt = self._evidence[1] if averaged else 0
        self._tied = Symmetry(hierarchy, amounts).of_trial(counts)
        self._means = sample.by_batch(self.curves)[self._tied]
        shares = sample.values[len(sample.values) - len(hierarchy.doubted) :]
        sides = np.array([stratum.exchangeable for stratum in hierarchy.strata()])
        self._exchangeable = np.vstack(
            [sides[sample.strata].T * sample.batch_masses, sample.by_batch(shares)]
        )
        # An event that no point shows may still be as likely as a point; a weight is w (1 − w) ≤ ¼
        # times as uncertain as its log evidence.
        self.error = STANDARD_ERRORS * max(
            sample.standard_error(np.vstack([self._means, self._exchangeable])),
            1 / sample.effective_size,
            doubt / 4,
        )

    @cached_property
    def _evidence(self) -> tuple[float, float]:
        return log_evidence(self.hierarchy, self.sample, self._counts, self._goal)

    @property
    def log_evidence(self) -> float:  # type: ignore[override]
        return self._evidence[0]

    @cached_property
    def mean(self) -> Floats:
        return np.asarray(np.minimum(self._means.sum(axis=1), 1))

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        parts = [self._below(cut) for cut in expit(cuts).T]
        below = np.stack([part.sum(axis=1) for part in parts], axis=1)
        if tolerance is None:
            between = [b - a for a, b in combinations(parts[:MAX_PAIRED], 2)]
            error = STANDARD_ERRORS * self.sample.standard_error(np.vstack(parts + between))
            self.error = max(self.error, error)
        return Tail(below=below, density=np.zeros_like(below), error=self.error)

    def _below(self, cuts: Floats) -> Floats:
        """(doses, batches): each batch's part of P(p ≤ cut), for a cut at each dose."""
        each = zip(self._tied, cuts, strict=True)
        return np.array([self.sample.by_batch(self.curves[row] <= cut) for row, cut in each])

    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        """Each tail turns on one dose's p alone, so points that nearly agree there are merged."""
        tails = []
        for row, n, y in zip(rows, patients[:, None], dlts[:, None], strict=True):
            bins = (np.arcsin(np.sqrt(self.curves[row])) * BINS).astype(int)
            masses = np.bincount(bins, self.masses)
            used = masses.nonzero()[0]
            p = np.bincount(bins, self.masses * self.curves[row])[used] / masses[used]
            merged = FiniteFit(p.clip(max=1)[None], np.log(masses[used]))
            tails.append(merged.count_tails(np.zeros(1, dtype=int), n, y))
        return np.hstack(tails)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.curves[:, rng.choice(len(self.masses), size, p=self.masses)].astype(float)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        hierarchy, values = self.hierarchy, self.sample.values
        mean, variance = _moments(values, self.masses)
        summaries = [
            {"mean": m, "sd": v**0.5} for m, v in zip(mean.tolist(), variance.tolist(), strict=True)
        ]
        taus = iter(summaries[hierarchy.surface.size :])
        chances = np.minimum(self._exchangeable.sum(axis=1), 1).tolist()
        earlier = dict(zip(hierarchy.doubted, chances[len(hierarchy.parts) :], strict=True))
        parts = []
        for index, part in enumerate(hierarchy.parts):
            names = ("alpha", "log_beta") if part.size == 2 else ("eta",)
            entry: dict[str, Any] = {"name": part.name}
            entry |= zip(names, summaries[hierarchy.rows[index]], strict=True)
            if index in hierarchy.informed:
                entry |= {f"tau_{name}": next(taus) for name in names}
            if part.spread:
                sure = part.exchangeable in (0, 1)
                entry["prior_exchangeable"] = part.exchangeable
                entry["exchangeable"] = part.exchangeable if sure else chances[index]
            if doubted := {
                hierarchy.history[t].name: p for (t, i), p in earlier.items() if i == index
            }:
                entry["history_exchangeable"] = doubted
            parts.append(entry)
        drugs = len(hierarchy.surface.references)
        return {
            "drugs": parts[:drugs],
            "interactions": parts[drugs:],
            **({"borrowing": self._borrowing()} if hierarchy.history else {}),
            "sampling": {
                "seed": hierarchy.seed,
                "points": len(self.masses),
                "effective_size": round(self.sample.effective_size),
            },
        }

    def _borrowing(self) -> dict[str, Any]:
        """At each dose, in patients: what the history is worth before the trial, and now."""
        hierarchy, alone = self.hierarchy, self.hierarchy.without_history
        before = _prior_moments(hierarchy, tuple(map(tuple, self._amounts.tolist())))
        sample = posterior_sample(alone, self._amounts, self._counts, COMPARISON)
        without = _moments(curves_of(alone, sample, self._amounts), sample.masses)
        return {
            "trials": len(hierarchy.history),
            "patients": sum(sum(trial.patients) for trial in hierarchy.history),
            "prior_mean": before[0].tolist(),
            "prior_worth": _worth(*before).tolist(),
            "mean_without_history": without[0].tolist(),
            "borrowed": (_worth(self.mean, self.variance) - _worth(*without)).tolist(),
        }


@lru_cache(REMEMBERED)
def _prior_moments(
    hierarchy: Hierarchy, amounts: tuple[tuple[float, ...], ...]
) -> tuple[Floats, Floats]:
    sample = prior_sample(hierarchy, COMPARISON)
    return _moments(curves_of(hierarchy, sample, np.array(amounts)), sample.masses)


def _moments(values: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of each row."""
    moments = np.empty((2, len(values)))
    for place, row in enumerate(values):
        apart = row.astype(float)
        apart -= (mean := apart @ masses)
        moments[:, place] = mean, np.square(apart, out=apart) @ masses
    return moments[0], moments[1]


def _worth(mean: Floats, variance: Floats) -> Floats:
    """a + b of the Beta distribution with this mean and variance."""
    return np.asarray(np.maximum(mean * (1 - mean) / np.maximum(variance, 1e-40) - 1, 0))
