"""Quantiles of p under a mixture of posteriors: the least p whose probability reaches a level."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit, ndtri

from dosefind.core.arrays import Bools, Floats
from dosefind.models.averaging import average
from dosefind.models.fit import Fit
from dosefind.numerics.roots import invert

BRACKET = (float(np.arcsinh(-700)), float(np.arcsinh(40)))
"""The search is on asinh(logit p), where the long tails of a vague prior are short."""
TOLERANCE = 1e-6
"""For a fit's own estimate of the error in a quantile, which is far above the true error."""


def quantiles(parts: Sequence[tuple[float, Fit]], levels: Floats) -> Floats:
    """(doses, levels), from each model's weight and fit."""
    finite = [(weight, fit.atoms) for weight, fit in parts if fit.atoms]
    if not finite:
        return _continuous(parts, levels)
    curves = finite[0][1][0] if len(finite) == 1 else np.hstack([atoms[0] for _, atoms in finite])
    masses = np.concatenate([weight * atoms[1] for weight, atoms in finite])
    if not masses.all():
        curves, masses = curves[:, masses > 0], masses[masses > 0]
    if len(finite) == len(parts):
        search = _discrete if len(masses) < 5000 else _binned
        return np.array([search(row, masses, levels) for row in curves])
    found = _continuous(parts, levels)
    nearest = np.abs(curves[:, :, None] - found[:, None]).argmin(axis=1)
    atoms = np.take_along_axis(curves, nearest, axis=1)
    return np.where(np.abs(atoms - found) < 1e-11, atoms, found)


def _discrete(values: Floats, masses: Floats, levels: Floats) -> Floats:
    order = values.argsort()
    # The allowance lets ten masses of 0.1 reach 0.8, whatever their rounding.
    places = masses[order].cumsum().searchsorted(levels - 1e-12)
    return values[order[np.minimum(places, len(order) - 1)]]


def _binned(values: Floats, masses: Floats, levels: Floats) -> Floats:
    """The same for a large sample, sorting only the bin in which each level is reached."""
    bins = (values * 1024).astype(int)
    before = np.append(0, np.bincount(bins, masses).cumsum())
    reached = np.clip(before[1:].searchsorted(levels - 1e-12), bins.min(), bins.max())
    found = np.empty(len(levels))
    for place, wanted in enumerate(reached):
        inside = np.flatnonzero(bins == wanted)
        found[place] = _discrete(values[inside], masses[inside], levels[place] - before[wanted])
    return found


def _continuous(parts: Sequence[tuple[float, Fit]], levels: Floats) -> Floats:
    weights = np.array([weight for weight, _ in parts])
    needed = np.zeros(0)

    def cdf(u: Floats, checked: bool) -> tuple[Floats, Floats]:
        nonlocal needed
        cuts = np.sinh(u)
        tails = [fit.cdf(cuts, needed if checked else np.inf) for _, fit in parts]
        density = average(weights, [tail.density for tail in tails])
        spread = np.maximum(expit(cuts) * expit(-cuts), 1e-200)
        needed = TOLERANCE * np.maximum(density / spread, 0.1)
        return average(weights, [tail.below for tail in tails]), density * np.cosh(u)

    def close(low: Floats, high: Floats) -> Bools:
        """On both scales: a vague prior can put several quantiles within 1e-13 of 0 or of 1."""
        low, high = np.sinh(low), np.sinh(high)
        return np.asarray((expit(high) - expit(low) < 1e-13) & (high - low < 1e-6))

    # Only near the answer is it known how well each probability is needed. So a rough search on
    # the nodes as they are comes first, and its bracket is not trusted afterwards.
    rough = invert(lambda u: cdf(u, False), levels, _guess(parts, levels), BRACKET, close, 0.01)
    found = expit(np.sinh(invert(lambda u: cdf(u, True), levels, rough, BRACKET, close)))
    found[found < 1e-300] = 0
    # Levels that share one quantile, as at a jump, each find it only to within `close`.
    order = levels.argsort()
    found[:, order] = np.maximum.accumulate(found[:, order], axis=1)
    return np.asarray(found)


def _guess(parts: Sequence[tuple[float, Fit]], levels: Floats) -> Floats:
    """From the normal distribution of logit p with about the right mean and variance of p."""
    mean = np.clip(sum(weight * fit.mean for weight, fit in parts), 1e-12, 1 - 1e-12)
    variance = sum(weight * (fit.variance + (fit.mean - mean) ** 2) for weight, fit in parts)
    spread = np.log1p(variance / (mean * (1 - mean)) ** 2)
    centre = logit(mean) - (0.5 - mean) * spread
    guess = centre[:, None] + np.sqrt(spread)[:, None] * ndtri(levels)
    return np.asarray(np.clip(np.arcsinh(guess), *BRACKET))
