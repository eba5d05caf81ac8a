"""A small sample that is nearly as accurate as the large one from which it is taken.

The points are put in order along a curve that fills the space of dose-toxicity surfaces, and then
taken at even steps of their cumulative mass (Gerber and Chopin 2015). So every region keeps its
share of the mass almost exactly, where a random choice would keep it only on average.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.numerics.blocks import blocks

AXES, BITS = 4, 8
"""Surfaces are told apart by so many principal components, each to so many binary places."""
PILOT = 20_000
"""The points from which the components are found."""
FOR_TAILS = 0.25
"""This share of the steps ignores the masses. A trial far from the prior rests on light points."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Points:
    parameters: Floats
    """(parameters, points)"""
    masses: Floats


def thinned(
    points: Points, logits: Callable[[Floats], Floats], sizes: tuple[int, ...]
) -> list[Points]:
    """A sample of at most each size. `logits` gives the surfaces of some parameters."""
    order = _along_curve(points, logits)
    masses = points.masses[order]
    chances = (1 - FOR_TAILS) * masses + FOR_TAILS / len(masses)
    running, samples = chances.cumsum(), []
    for size in sizes:
        steps = (np.arange(size) + 0.5) * (running[-1] / size)
        taken, times = np.unique(running.searchsorted(steps), return_counts=True)
        kept = times * masses[taken] / chances[taken]
        samples.append(
            Points(parameters=points.parameters[:, order[taken]], masses=kept / kept.sum())
        )
    return samples


def _along_curve(points: Points, logits: Callable[[Floats], Floats]) -> Ints:
    """The order of the points on Morton's curve, which interleaves the digits of the axes."""

    def surfaces(part: slice) -> Floats:
        """Logits, squeezed where they are too far from any usual target to matter."""
        return np.tanh(logits(points.parameters[:, part]) / 3 + 0.3)

    count = len(points.masses)
    pilot = surfaces(slice(None, None, max(count // PILOT, 1)))
    axes = np.linalg.eigh(np.atleast_2d(np.cov(pilot)))[1][:, -AXES:].T.astype(np.float32)
    least = (axes @ pilot).min(axis=1, keepdims=True)
    levels = np.arange(1 << BITS)
    step = max(float((axes @ pilot - least).max()), 1e-9) / len(levels)
    spaced = sum((levels >> bit & 1) << (AXES * bit) for bit in range(BITS))
    keys = np.zeros(count, dtype=np.int64)
    for part in blocks(count, len(pilot), 1 << 17):
        cells = ((axes @ surfaces(part) - least) / step).clip(0, levels[-1]).astype(np.intp)
        for place, digits in enumerate(np.take(spaced, cells)):
            keys[part] |= digits << place
    # With its place as the last digits of each key, a plain sort gives one order on any machine.
    return np.sort(keys * count + np.arange(count)) % count
