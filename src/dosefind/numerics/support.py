"""Where a density lives, found without derivatives, for many densities at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Floats

RESOLVED = 7
"""A scan has found the support once this many of its points lie inside it."""
MAX_SCANS = 40


@dataclass(frozen=True, kw_only=True)
class Support:
    low: Floats
    high: Floats
    mode: Floats
    peak: Floats
    """The log density at `mode`, the best point of the last scan."""


def find_support(
    log_density: Callable[[Floats], Floats], low: Floats, high: Floats, drop: float, points: int
) -> Support:
    """Narrow each bracket to the range outside which the log density is `drop` below its peak.

    `log_density` maps (rows, points) to the same shape. Each scan keeps all the points within
    `drop` of the best and one more on either side, so a peak between two points is not lost.
    """
    rows = np.arange(len(low))
    ticks = np.arange(points)
    for _ in range(MAX_SCANS):
        step = (high - low) / (points - 1)
        values = log_density(low[:, None] + step[:, None] * ticks)
        best = values.argmax(axis=1)
        peak = values[rows, best]
        inside = values >= (peak - drop)[:, None]
        first = inside.argmax(axis=1)
        last = points - 1 - inside[:, ::-1].argmax(axis=1)
        low, high, mode = low + step * (first - 1), low + step * (last + 1), low + step * best
        # Where the density is too small for floats to show its shape, there is nothing to find.
        if ((last - first >= RESOLVED - 1) | (peak < -1e12)).all():
            break
    return Support(low=low, high=high, mode=mode, peak=peak)
