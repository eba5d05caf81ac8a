"""Adaptive importance sampling (Cappé, Douc, Guillin, Marin and Robert 2008).

A normal mixture is fitted to pilot points until it resembles the target. The points that are kept
are drawn afterwards, from a proposal that no longer changes, so their batches are independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self, TypeVar

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.numerics.lattice import BATCH
from dosefind.numerics.mixture import Mixture

MAX_ROUNDS = 40
MAX_COMPONENTS = 16
MAX_REMEMBERED = 12
TEMPERED = 0.2
"""Each step towards the target keeps this share of the pilot as its effective size."""
MAX_SCOUTING_STEPS = 12
STRAY = 15
"""A point is a stray if it weighs this many times the hundredth heaviest."""
FEW_DIMENSIONS = 8
"""With more, the proposal's tail is one wide component, since each costs time at every point."""
FAR = 0.03
"""A proposal is far from the target while its effective share of points is below this."""
FAIR, AMPLE = 0.2, 0.3
"""From these effective shares on, it is given fewer further rounds, and smaller pilots."""
GAIN = 1.1
"""A round has helped if it multiplies the best share so far by this."""
LIGHT = 0.02
"""Points with under this part of an even share of the mass are left out of a refit, for speed."""
POINTS_PER_DIMENSION = 12
"""The effective points that a component needs for its mean, beside those for its covariance."""
GOOD = 0.96
"""A proposal is left alone once its effective share of points is this to the power dimension."""
LARGE_PILOT = 6
"""Batches."""
PROBES = 256
"""The points at which a density's own noise is measured."""


class Density(Protocol):
    @property
    def escapes(self) -> Sequence[list[int]]:
        """Sets of coordinates, each of which might lead alone to a mode of its own."""

    def __call__(self, points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The log of an unbiased estimate of the density, and the values to keep."""

    def steadied(self, points: Floats, rng: np.random.Generator) -> Self:
        """Itself, or the same density with less noise if it has too much at these points."""


D = TypeVar("D", bound=Density)


@dataclass(frozen=True, kw_only=True)
class Proposal:
    fitted: Mixture
    broad: Mixture
    """The prior, and the fits on the way from it. Their points find what the fit has missed."""

    def defensive(self) -> Mixture:
        """With heavier tails than the fit (Hesterberg 1995), and more points in its small parts."""
        fitted, dimension = self.fitted, self.broad.means.shape[1]
        evened = replace(fitted, weights=0.85 * fitted.weights + 0.15 / len(fitted))
        broad = min(0.02 * len(self.broad), 0.1)
        wide = evened if dimension <= FEW_DIMENSIONS else fitted.pooled()
        return Mixture.joined(
            (0.9 - broad, evened.widened(1 + 0.3 / (dimension + 2))),
            (0.1, wide.widened(1 + 2 / np.sqrt(dimension + 2))),
            (broad, self.broad),
        )

    def covering(self, points: Floats) -> "Proposal":
        """With a new component at each point (Raftery and Bao 2010)."""
        fitted = self.fitted
        within = np.tensordot(fitted.weights, fitted.covariances, 1)
        added = [(0.2 / points.shape[1], Mixture.normal(point, within)) for point in points.T]
        return replace(self, fitted=Mixture.joined((0.8, fitted), *added)) if added else self

    def remembering(self) -> "Proposal":
        count = len(self.broad) + 1
        if count > MAX_REMEMBERED:
            return self
        parts = (1 - 1 / count, self.broad), (1 / count, self.fitted.pooled())
        return replace(self, broad=Mixture.joined(*parts))


def masses_of(log_weights: Floats) -> Floats:
    masses = np.exp((log_weights - log_weights.max()).clip(-60, 0))
    return np.asarray(masses / masses.sum())


def effective_size(masses: Floats) -> float:
    """Kish's effective sample size."""
    return float(masses.sum() ** 2 / (masses @ masses))


def _pilot(
    density: Density, proposal: Proposal, rng: np.random.Generator, batches: int
) -> tuple[Floats, Floats]:
    """Points and their log weights."""
    mixture = proposal.defensive()
    points = [mixture.batch(rng) for _ in range(batches)]
    logs = [density(each, rng)[0] - mixture.log_density(each) for each in points]
    return np.hstack(points), np.concatenate(logs)


def _tempered(log_weights: Floats, size: float) -> Floats:
    """The weights to the highest power, at most 1, that leaves this effective size."""
    power = 1.0
    while effective_size(masses := masses_of(power * log_weights)) < size and power > 1e-12:
        power *= 0.7
    return masses


def _strays(points: Floats, masses: Floats) -> Floats:
    """The few points that outweigh the rest by far: there the proposal is too thin."""
    heaviest = np.argpartition(-masses, 100)[:100]
    heaviest = heaviest[np.argsort(-masses[heaviest])]
    far = masses[heaviest] > STRAY * masses[heaviest[-1]]
    return points[:, heaviest[far][:2]]


def _scouted(density: Density, proposal: Proposal, rng: np.random.Generator) -> Proposal:
    """Search along each escape with the other coordinates held still, and keep every result.

    One search finds the nearest mode, and may never see another that holds as much of the mass.
    """
    start, scouts = proposal.fitted.pooled(), []
    for coordinates in density.escapes:
        mean, covariance = start.means[0].copy(), start.covariances[0].copy()
        block = np.ix_(coordinates, coordinates)
        scout = Mixture.normal(mean[coordinates], covariance[block])
        points = np.tile(mean[:, None], BATCH)
        for _ in range(MAX_SCOUTING_STEPS):
            scout = scout.widened(1.2)
            points[coordinates] = moved = scout.batch(rng)
            logs = density(points, rng)[0] - scout.log_density(moved)
            scout = scout.refitted(moved, _tempered(logs, 0.05 * BATCH), 1)
            if effective_size(masses_of(logs)) > 0.1 * BATCH:
                break
        covariance[coordinates] = covariance[:, coordinates] = 0
        mean[coordinates], covariance[block] = scout.means[0], scout.covariances[0]
        scouts.append((1 / len(density.escapes), Mixture.normal(mean, covariance).widened(1.1)))
    found = Mixture.joined(*scouts)
    return Proposal(fitted=found, broad=Mixture.joined((0.2, proposal.broad), (0.8, found)))


def _refitted(fitted: Mixture, points: Floats, masses: Floats) -> Mixture:
    """A step of EM, and up to four more components if there are points enough to fit them."""
    dimension, heavy = len(points), masses > LIGHT / len(masses)
    points, masses = points[:, heavy], masses[heavy] / masses[heavy].sum()
    fitted = fitted.refitted(points, masses, steps=1, shrink=dimension)
    needed = POINTS_PER_DIMENSION * dimension + dimension**2
    supported = min(int(effective_size(masses) / needed), MAX_COMPONENTS)
    if (more := min(supported - len(fitted), len(fitted), 4)) <= 0:
        return fitted
    return fitted.split(points, masses, more).refitted(points, masses, steps=3, shrink=dimension)


def adapt(
    density: D, proposal: Proposal, rng: np.random.Generator, enough: float = 0.8
) -> tuple[D, Proposal]:
    """The proposal gains components, and the pilot gains points, for as long as that helps, or
    until the effective share of its points is `enough`."""
    best, idle_rounds, batches = 0.0, 0, 1
    dimension = proposal.broad.means.shape[1]
    for turn in range(MAX_ROUNDS):
        points, logs = _pilot(density, proposal, rng, batches)
        raw, masses = masses_of(logs), _tempered(logs, TEMPERED * len(logs))
        share, strays = effective_size(raw) / len(logs), _strays(points, raw)
        density = density.steadied(points[:, rng.choice(len(logs), PROBES, p=masses)], rng)
        # While it is far from the target, all the weights are uneven, and not just the top twenty.
        far = effective_size(np.minimum(raw, np.partition(raw, -20)[-20])) < FAR * len(logs)
        if far and not turn and density.escapes:
            proposal, batches = _scouted(density, proposal, rng), 2
            continue
        idle_rounds = 0 if share > GAIN * best or far else idle_rounds + 1
        best, patience = max(best, share), 2 if share > FAIR else 5
        # More is asked of a proposal that has never been fitted.
        wanted = min(GOOD**dimension + (0 if turn else FAIR), enough)
        if (share > wanted or idle_rounds >= patience) and not strays.size:
            break
        proposal = proposal.remembering() if far and turn else proposal
        proposal = replace(proposal, fitted=_refitted(proposal.fitted, points, masses))
        if not far and len(proposal.fitted) < 2 * MAX_COMPONENTS:
            proposal = proposal.covering(strays)
        batches = min(1 + turn, 2 if far or share > AMPLE else LARGE_PILOT)
    return density, proposal


def refined(density: Density, proposal: Proposal, rng: np.random.Generator) -> Proposal:
    """Fitted once more, to a large pilot. That pays only before a large sample."""
    points, logs = _pilot(density, proposal, rng, LARGE_PILOT)
    masses = _tempered(logs, TEMPERED * len(logs))
    return replace(proposal, fitted=_refitted(proposal.fitted, points, masses))
