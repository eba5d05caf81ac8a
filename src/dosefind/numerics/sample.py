"""A weighted sample from proposals that no longer change, with the standard error of its means."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.numerics.blocks import blocks
from dosefind.numerics.importance import Density, Proposal, effective_size
from dosefind.numerics.lattice import BATCH
from dosefind.numerics.mixture import Mixture

LEAST_BATCHES = 12
"""So that the standard error is itself known to about a fifth."""


@dataclass(frozen=True, kw_only=True, eq=False)
class PointBatch:
    """BATCH points of one stratum."""

    stratum: int
    values: Floats
    peak: float
    """The greatest log weight,"""
    heaviest: Floats
    """the point that has it,"""
    weights: Floats
    """and each weight as a share of that one."""
    log_sums: Floats
    """Of the weights, and of their squares."""

    @classmethod
    def drawn(
        cls, stratum: int, density: Density, mixture: Mixture, rng: np.random.Generator
    ) -> "PointBatch":
        points = mixture.batch(rng)
        logs, values = density(points, rng)
        logs = logs - mixture.log_density(points)
        peak = float(logs[place := logs.argmax()])
        weights = np.exp((logs - peak).clip(-60, 0))
        return cls(
            stratum=stratum,
            values=values.astype(np.float32, copy=False),
            peak=peak,
            heaviest=points[:, place].copy(),
            weights=weights.astype(np.float32),
            log_sums=np.log([weights.sum(), weights @ weights]) + np.array([peak, 2 * peak]),
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """Weighted points, in batches of BATCH, from the strata that make up one distribution."""

    values: Floats
    """(values, points)"""
    masses: Floats
    log_total: float
    """The log of the integral of the density."""
    batches: tuple[PointBatch, ...]
    strays: tuple[Floats, ...]
    """For each stratum, the points that held more than their share by far."""

    @cached_property
    def strata(self) -> Ints:
        """Of each batch."""
        return np.array([batch.stratum for batch in self.batches])

    @cached_property
    def effective_size(self) -> float:
        return effective_size(self.masses)

    @cached_property
    def _single(self) -> Floats:
        """The masses in single precision, clear of subnormal numbers."""
        single = self.masses.astype(np.float32).reshape(-1, BATCH)
        return single.clip(1e-30, 1, out=single)

    @cached_property
    def batch_masses(self) -> Floats:
        return np.asarray(self.masses.reshape(-1, BATCH).sum(axis=1))

    def by_batch(self, values: Floats) -> Floats:
        """(..., batches): each batch's part of the mean of values, (..., points)."""
        parts = values.reshape(*values.shape[:-1], len(self.strata), BATCH)
        sums = np.empty(parts.shape[:-1])
        for some in blocks(len(self.strata), BATCH, 1 << 17):
            single = parts[..., some, :].astype(np.float32, copy=False)
            sums[..., some] = np.vecdot(single, self._single[some])
        return np.asarray(sums * self._rounding)

    @cached_property
    def _rounding(self) -> Floats:
        """What makes the mean of 1 come to 1, although it is summed in single precision."""
        return np.asarray(self.batch_masses / np.vecdot(np.ones(BATCH, np.float32), self._single))

    def standard_error(self, parts: Floats) -> float:
        """The largest, among the means whose parts `by_batch` gave."""
        return self._spread(parts - parts.sum(axis=-1, keepdims=True) * self.batch_masses)

    @cached_property
    def log_total_error(self) -> float:
        return self._spread(self.batch_masses)

    def _spread(self, parts: Floats) -> float:
        each = (parts[..., self.strata == stratum] for stratum in np.unique(self.strata))
        return float(np.sqrt(np.max(sum(p.shape[-1] * p.var(axis=-1, ddof=1) for p in each))))


class _Progress:
    """How much each stratum has given so far."""

    def __init__(self, strata: int) -> None:
        self.batches: list[PointBatch] = []
        self.counts = np.zeros(strata)
        self._log_sums, self._peaks = np.full((2, strata), -np.inf), np.full(strata, -np.inf)

    def add(self, batch: PointBatch) -> None:
        self.batches.append(batch)
        stratum = batch.stratum
        self.counts[stratum] += 1
        self._log_sums[:, stratum] = np.logaddexp(self._log_sums[:, stratum], batch.log_sums)
        self._peaks[stratum] = max(self._peaks[stratum], batch.peak)

    @property
    def log_sum(self) -> float:
        """Of the weights, each over the number of batches in its stratum."""
        return float(np.logaddexp.reduce(self._log_sums[0] - np.log(self.counts)))

    def next_stratum(self, size: float, most: int, patient: bool) -> int | None:
        """The one in which a batch does most for the effective size, or None to end."""
        if self.counts.min() < 2:
            return int(self.counts.argmin())
        drawn, scale = len(self.batches), 2 * (self.log_sum + np.log(self.counts))
        squares = np.exp(self._log_sums[1] - scale)  # Of the masses, by stratum.
        enough = size * squares.sum() <= 1 and drawn >= LEAST_BATCHES
        spoilt = (
            not patient
            and drawn >= min(4 * size / BATCH, 4 * LEAST_BATCHES)
            and drawn * BATCH * squares.sum() >= 4  # Under a quarter of the points count.
            and np.exp(2 * self._peaks - scale).max() > 0.2 * squares.sum()
        )
        if enough or spoilt or drawn * BATCH >= most:
            return None
        return int((squares / (self.counts + 1)).argmax())


def sample(
    strata: Sequence[tuple[Density, Proposal]],
    size: float,
    most: int,
    rng: np.random.Generator,
    patient: bool = True,
    begun: Sequence[PointBatch] = (),
) -> Sample:
    """Draw batches, beyond any `begun`, until the effective size is reached or `most` points.

    Unless it is `patient`, sampling also ends at a point so heavy that the proposal had better be
    fitted again.
    """
    mixtures, progress = [proposal.defensive() for _, proposal in strata], _Progress(len(strata))
    for batch in begun:
        progress.add(batch)
    while (stratum := progress.next_stratum(size, most, patient)) is not None:
        progress.add(PointBatch.drawn(stratum, strata[stratum][0], mixtures[stratum], rng))
    batches, log_sum = progress.batches, progress.log_sum
    values = np.empty((len(batches[0].values), len(batches), BATCH), np.float32)
    masses, peaks = np.empty(len(batches) * BATCH), np.empty(len(batches))
    by_batch = masses.reshape(-1, BATCH)
    for place, batch in enumerate(batches):
        values[:, place] = batch.values
        batches[place] = replace(batch, values=values[:, place])  # So that they are kept once.
        peaks[place] = np.exp(max(batch.peak - log_sum, -60)) / progress.counts[batch.stratum]
        np.multiply(batch.weights, peaks[place], out=by_batch[place], dtype=float)
    masses /= masses.sum()
    # A stray is a point that alone gives a twentieth of the variance.
    stray = [batches[b] for b in np.argsort(-peaks)[:4] if 20 * peaks[b] ** 2 > masses @ masses]
    return Sample(
        values=values.reshape(len(values), -1),
        masses=masses,
        log_total=log_sum - np.log(BATCH),
        batches=tuple(batches),
        strays=tuple(
            np.array([b.heaviest for b in stray if b.stratum == s]).reshape(-1, len(m.means[0])).T
            for s, m in enumerate(mixtures)
        ),
    )
