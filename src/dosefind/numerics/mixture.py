"""Mixtures of multivariate normal distributions, fitted to weighted points by EM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.numerics.blocks import blocks
from dosefind.numerics.lattice import normal_batch

CELLS = 1 << 17
"""So many whitened coordinates stay in the cache."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Mixture:
    """Points are (dimension, points)."""

    weights: Floats
    means: Floats
    """(components, dimension)"""
    covariances: Floats

    @classmethod
    def normal(cls, mean: Floats, covariance: Floats) -> "Mixture":
        return cls(weights=np.ones(1), means=mean[None], covariances=covariance[None])

    @classmethod
    def joined(cls, *parts: tuple[float, "Mixture"]) -> "Mixture":
        return cls(
            weights=np.concatenate([share * part.weights for share, part in parts]),
            means=np.concatenate([part.means for _, part in parts]),
            covariances=np.concatenate([part.covariances for _, part in parts]),
        )

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def _roots(self) -> Floats:
        return np.linalg.cholesky(self.covariances)

    @cached_property
    def _whiteners(self) -> Floats:
        return np.linalg.inv(self._roots)

    def widened(self, factor: float) -> "Mixture":
        return Mixture(
            weights=self.weights, means=self.means, covariances=self.covariances * factor**2
        )

    def pooled(self) -> "Mixture":
        """The normal distribution with the same mean and covariance."""
        mean = self.weights @ self.means
        apart = self.means - mean
        within = np.tensordot(self.weights, self.covariances, 1)
        return Mixture.normal(mean, within + (apart.T * self.weights) @ apart)

    def batch(self, rng: np.random.Generator) -> Floats:
        uniform, scores = normal_batch(rng, self.means.shape[1])
        points = np.empty(scores.shape)
        ends = [0, *uniform.searchsorted(self.weights.cumsum()[:-1]), len(uniform)]
        for k, (mean, root) in enumerate(zip(self.means, self._roots, strict=True)):
            part = slice(ends[k], ends[k + 1])
            np.matmul(root, scores[:, part], out=points[:, part])
            points[:, part] += mean[:, None]
        return points

    @cached_property
    def _stacked(self) -> tuple[Floats, Floats, Floats]:
        """A centre; every component's whitener of (point − centre, 1); and the log heights.

        Single precision serves once the centre is taken away, however narrow the mixture is.
        """
        centre = self.means[self.weights.argmax()]
        offsets = self._whiteners @ (centre - self.means)[..., None]
        whiteners = np.concatenate([self._whiteners, offsets], axis=2, dtype=np.float32)
        scale = np.log(np.diagonal(self._roots, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return centre[:, None], whiteners, (np.log(self.weights) - scale)[:, None]

    def _terms(self, points: Floats) -> tuple[Floats, Floats]:
        """The log of the greatest term of the density, and each term as a multiple of it."""
        centre, whiteners, heights = self._stacked
        terms = np.empty((len(self), points.shape[1]), np.float32)
        for part in blocks(points.shape[1], whiteners[..., 0].size, CELLS):
            apart = np.ones((len(points) + 1, len(terms[0, part])), np.float32)
            np.subtract(points[:, part], centre, out=apart[:-1], casting="same_kind")
            white = (whiteners.reshape(-1, len(apart)) @ apart).reshape(len(self), len(points), -1)
            np.einsum("kij,kij->kj", white, white, out=terms[:, part])
        highest = heights.max()
        terms *= -0.5
        terms += (heights - highest).astype(np.float32)
        peak = terms.max(axis=0)
        terms -= peak
        return highest + peak.astype(float), np.exp(terms.clip(-60, 0, out=terms), out=terms)

    def log_density(self, points: Floats) -> Floats:
        peak, terms = self._terms(points)
        return np.asarray(peak + np.log(terms.sum(axis=0)))

    def shares(self, points: Floats) -> Floats:
        """Each component's share of the density, (components, points)."""
        terms = self._terms(points)[1]
        return np.asarray(terms / terms.sum(axis=0))

    def refitted(self, points: Floats, masses: Floats, steps: int, shrink: float = 0) -> "Mixture":
        """Steps of EM. Each covariance is drawn to their average as if by `shrink` more points."""
        mixture, size = self, 1 / float(masses @ masses)
        for _ in range(steps):
            parts = masses * mixture.shares(points) if len(mixture) > 1 else masses[None]
            parts = parts[parts.sum(axis=1) > min(5 / size, 0.5 / len(parts))]
            weights = parts.sum(axis=1)
            means = parts @ points.T / weights[:, None]
            scatter = np.empty((len(parts), len(points), len(points)))
            for k, part in enumerate(parts):
                apart = (points - means[k, :, None]) * np.sqrt(part)
                scatter[k] = apart @ apart.T
            pull = shrink / size
            covariances = (scatter + pull * scatter.sum(axis=0)) / (weights + pull)[:, None, None]
            covariances *= 1 + 1e-9 * np.eye(len(points))
            mixture = Mixture(weights=weights / weights.sum(), means=means, covariances=covariances)
        return mixture

    def split(self, points: Floats, masses: Floats, count: int) -> "Mixture":
        """The `count` heaviest components each cut in two, along the direction of its skew."""
        shares, halves = self.shares(points), []
        heaviest = np.argsort(-self.weights)[:count]
        for k, weight in enumerate(self.weights.tolist()):
            mean, covariance = self.means[k], self.covariances[k]
            if k not in heaviest:
                halves.append((weight, Mixture.normal(mean, covariance)))
                continue
            white = self._whiteners[k] @ (points - mean[:, None])
            skew = white @ (masses * shares[k] * (np.square(white).sum(axis=0) - len(white)))
            step = 0.6 * self._roots[k] @ skew / np.linalg.norm(skew)
            rest = covariance - np.outer(step, step)
            # Unequal spreads let EM find a heavy tail as well as a bend.
            halves.append((weight / 2, Mixture.normal(mean + step, rest * 1.1)))
            halves.append((weight / 2, Mixture.normal(mean - step, rest * 0.9)))
        return Mixture.joined(*halves)
