"""The isotonic estimates from which the interval designs select a dose."""

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.numerics.blocks import blocks

PSEUDO = 0.05
EMPTY = (1e-200, 1e-300)
"""Added to a sum and to its weight, these change no mean but that of an empty set, to 1e100."""


def isotonic(values: Floats, weights: Floats) -> Floats:
    """The nondecreasing weighted least-squares fit to each column; NaN where the weight is 0.

    fit_k = max over i ≤ k of min over j ≥ k of the weighted mean of values i to j (Barlow and
    others 1972). Unlike pooling adjacent violators, that takes the same steps for every column.
    """
    fit = np.full(values.shape, -np.inf)
    sums, totals = np.zeros((2, *values.shape))
    weighted = values * weights
    with np.errstate(invalid="ignore"):
        for first in reversed(range(len(values))):
            sums[first:] += weighted[first]
            totals[first:] += weights[first]
            least = sums[first:] / totals[first:]
            for last in reversed(range(len(least) - 1)):
                np.fmin(least[last], least[last + 1], out=least[last])
            np.fmax(fit[first:], least, out=fit[first:])
    return np.where(weights > 0, fit, np.nan)


def isotonic_on_sets(values: Floats, weights: Floats, lower_sets: Bools) -> Floats:
    """The same on a partial order, given as its lower sets, (sets, doses). No weight may be 0.

    The lower set with the least weighted mean takes that mean as its fit. It is then set aside,
    and the same is done with what is left (Brunk 1955).
    """
    fit, sets = np.empty(values.shape), lower_sets.T.astype(float)
    for part in blocks(values.shape[1], len(lower_sets), 1 << 15):
        columns = np.arange(values.shape[1])[part]
        rates, left = values[:, part].T, weights[:, part].T.astype(float, order="C")
        while len(columns):
            means, totals = (left * rates) @ sets, left @ sets
            means += EMPTY[0]
            totals += EMPTY[1]
            means /= totals
            best = means.argmin(axis=1)
            column, row = (lower_sets[best] & (left > 0)).nonzero()
            fit[row, columns[column]], left[column, row] = means[column, best[column]], 0
            going = left.any(axis=1)
            columns, rates, left = columns[going], rates[going], left[going]
    return fit


def estimates(evaluated: Ints, dlts: Ints, used: Bools) -> Floats:
    """The fit to (y + 0.05) / (n + 0.1) over the used doses, and NaN at the others.

    Each is weighted by the inverse variance of Beta(y + 0.05, n − y + 0.05).
    """
    total = evaluated + 2 * PSEUDO
    rate = (dlts + PSEUDO) / total
    return isotonic(rate, used * (total + 1) / (rate * (1 - rate)))
