"""Inverting many distribution functions at once."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from dosefind.core.arrays import Bools, Floats

MAX_STEPS = 100


def invert(
    cdf: Callable[[Floats], tuple[Floats, Floats]],
    levels: Floats,
    start: Floats,
    bracket: tuple[Floats | float, Floats | float],
    close: Callable[[Floats, Floats], Bools],
    near: float = 3e-5,
) -> Floats:
    """The smallest x at which each distribution function reaches its level.

    `cdf` gives values and densities. Steps are Newton's on Φ⁻¹(F(x)), which is nearly straight for
    a posterior; one that leaves the bracket, or fails to shrink, is a bisection instead.
    `close` says whether two values of x are the same for the caller's purpose. The last step
    starts within `near` of the goal on that scale, and ends within about its square.
    """
    low, high = bracket
    goal = ndtri(levels)
    x, stride = start, np.full(start.shape, np.inf)
    done = np.zeros(start.shape, dtype=bool)
    for _ in range(MAX_STEPS):
        value, density = cdf(x)
        reached = value >= levels
        low, high = np.where(reached, low, x), np.where(reached, x, high)
        with np.errstate(all="ignore"):
            z = ndtri(value)
            newton = x - (z - goal) * np.exp(-z * z / 2) / (density * np.sqrt(2 * np.pi))
            useful = (newton >= low) & (newton <= high) & (np.abs(newton - x) <= stride)
        following = np.where(done, x, np.where(useful, newton, (low + high) / 2))
        done |= useful & (np.abs(z - goal) < near)
        if not done.all():
            done |= close(low, high)
        if done.all():
            return following
        x, stride = following, 0.8 * np.abs(following - x)
    return x
