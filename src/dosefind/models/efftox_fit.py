"""EffTox's posterior as a meeting takes it, and as a batch of trials does.

The error that each states is three standard errors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.errors import InputError
from dosefind.models.efftox_sample import Effort, EffToxPrior, Sample, Sampler, Weighted
from dosefind.models.fit import Tail, WeightedCurves
from dosefind.models.grid import Moments
from dosefind.numerics.blocks import blocks

PARAMETERS = ("mu_dlt", "beta_dlt", "mu_response", "beta_response", "beta_squared", "psi")
LEAST_SIZE = 200
"""With a smaller effective sample, the error is itself too uncertain to state."""
BLOCK_CELLS = 1 << 16
"""Doses times points, taken at once. So many stay in the cache."""
MEAN_PRECISION = 3
"""Means are integrated better than tail areas, so the stated error is kept to at least so many
times theirs. That lets the rule tell closer utilities apart."""
AIMED_TOGETHER = 16
"""So many blocks have their proposals fitted at once."""


class EffToxFit(WeightedCurves):
    """The DLT rate in one trial. `response` is the same of the response rate."""

    method = "importance-sampling"

    def __init__(self, sample: Sample, margin: Weighted) -> None:
        if sample.effective_size[0] < LEAST_SIZE:
            raise InputError(
                "model: the posterior could not be sampled reliably, so there is no answer. Check "
                "the data for a slip, and narrow any very wide prior."
            )
        self._sample, self._margin = sample, margin
        self.curves, self.masses = margin.curves[0], margin.masses[0]
        self.atoms = (self.curves, sample.masses[0])
        self.log_evidence, self.error = float(sample.log_evidence[0]), 0.0
        self._mean = self._average(self.curves)
        self.error = max(MEAN_PRECISION * self.error, float(sample.least_error[0]))

    def _average(self, values: Floats | Bools, checked: bool = True) -> Floats:
        means, error = self._margin.average(values[None])
        self.error = max(self.error, float(error[0]) if checked else 0)
        return np.asarray(means[0])

    @property
    def mean(self) -> Floats:
        return self._mean

    @cached_property
    def response(self) -> "EffToxFit":
        return EffToxFit(self._sample, self._sample.response)

    def expect(self, of: Callable[[Floats], Floats], size: int = 1, rough: bool = False) -> Floats:
        return super().expect(of, size, rough).clip(0, 1)

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        each = (self.curves <= cut[:, None] for cut in expit(cuts).T)
        below = np.stack([self._average(is_below, tolerance is None) for is_below in each], axis=1)
        return Tail(below=below, density=np.zeros_like(below), error=self.error)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.curves[:, rng.choice(len(self.masses), size, p=self._sample.masses[0])]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        values, masses = np.hstack(self._sample.parameters)[0], self._sample.masses[0]
        means = values @ masses
        sds = np.sqrt(np.square(values - means[:, None]) @ masses)
        summaries = zip(PARAMETERS, means.tolist(), sds.tolist(), strict=True)
        return {name: {"mean": mean, "sd": sd} for name, mean, sd in summaries}


@dataclass(frozen=True, kw_only=True, eq=False)
class EffToxTabulator:
    """A `Tabulator` that gives each trial a small sample of its own."""

    prior: EffToxPrior
    effort: Effort
    seed: int
    cuts: Floats
    response_cuts: Floats
    """Like `cuts`, they are logits."""

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        cells = len(self.prior.x) * self.effort.size * self.effort.lattices
        dlt, response = [], []
        for many in blocks(tallies.shape[-1], cells, AIMED_TOGETHER * BLOCK_CELLS):
            some = tallies[..., many]
            sampler = Sampler(self.prior, some, self.effort, self.seed)
            for few in blocks(some.shape[-1], cells, BLOCK_CELLS):
                sample = sampler.sample(few)
                dlt.append(_moments(sample, sample.dlt, self.cuts))
                response.append(_moments(sample, sample.response, self.response_cuts))
        return Moments(**_joined(dlt), response=Moments(**_joined(response)))


def _moments(sample: Sample, margin: Weighted, cuts: Floats) -> Moments:
    mean, error = margin.average(margin.curves)
    error = np.maximum(MEAN_PRECISION * error, sample.least_error)
    below = np.empty((len(cuts), *mean.T.shape))
    for place, cut in enumerate(expit(cuts).tolist()):
        tail, tail_error = margin.average(margin.curves <= cut)
        below[place], error = tail.T, np.maximum(error, tail_error)
    error[sample.effective_size < LEAST_SIZE] = 1
    return Moments(log_evidence=sample.log_evidence, mean=mean.T, below=below, error=error)


def _joined(parts: list[Moments]) -> dict[str, Any]:
    return {
        name: np.concatenate([getattr(part, name) for part in parts], axis=-1, dtype=float)
        for name in ("log_evidence", "mean", "below", "error")
    }
