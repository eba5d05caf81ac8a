"""Sums on an even lattice: over a half-line, and between its points."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dosefind.core.arrays import Floats

ORDER = 9
"""The highest at which Gregory's weights are all positive."""
_BERNOULLI = (-1 / 2, 1 / 6, 0, -1 / 30, 0, 1 / 42, 0, -1 / 30, 0)


@cache
def _corrections() -> Floats:
    """Σ c_j j^k = B_(k+1) / (k + 1) cancels the terms of the Euler-Maclaurin formula."""
    powers = np.vander(np.arange(float(ORDER)), increasing=True).T
    return np.linalg.solve(powers, np.array(_BERNOULLI) / np.arange(1, ORDER + 1))


def half_line_matrix(kernel: Floats) -> Floats:
    """W, such that (W f)_i ≈ ∫ f(x_i + t) kernel(t) dt over t > 0, in units of the step.

    It is the trapezoid rule with Gregory's end correction. f must have died away by its last point.
    """
    weights = np.concatenate([np.zeros(len(kernel) - 1), kernel])
    weights[len(kernel) - 1 :][:ORDER] *= 1 + _corrections()
    return np.ascontiguousarray(sliding_window_view(weights, len(kernel))[::-1])


def interpolated(values: Floats, places: Floats) -> Floats:
    """Each row at these places, in steps from its first point, by its band-limited interpolant."""
    points = np.arange(values.shape[1])
    places = np.where(places == places.round(), places + 1e-11, places)
    # sin π(t − j) = ±sin π(t − the nearest whole number), which spares a sine for each pair.
    nearest = places.round()
    sines = np.sin(np.pi * (places - nearest)) * (1 - 2 * (nearest % 2)) / np.pi
    return np.asarray((values * (1 - 2 * (points % 2))) @ (1 / (places - points[:, None])) * sines)
