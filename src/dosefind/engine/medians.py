"""Posterior medians for a batch of trials, read off P(p ≤ cut) at a lattice of cuts."""

import numpy as np
from scipy.special import expit, logit, ndtri

from dosefind.core.arrays import Floats

_ASCENDING = [2, 0, 1, 3]


def lattice(target: float, fineness: float) -> Floats:
    """Cuts on the logit scale, closest together at the target, out to p = 1e-8 and 1 − 1e-8."""
    first, last = np.arcsinh(np.array([-19.0, 19.0]) - logit(target))
    return np.asarray(logit(target) + np.sinh(np.linspace(first, last, round(2.5 * fineness**2))))


def medians(cuts: Floats, below: Floats, error: Floats, smooth: bool) -> tuple[Floats, Floats]:
    """The median at each dose, and each trial's largest error. `below` is (cuts, doses, trials).

    The cut is interpolated as a cubic in Φ⁻¹ of the probability, and the last term of that cubic
    measures the error. An average of models can have a kink that this term misses, so the change
    of slope from cut to cut counts too. Where that fails, the cuts on either side bound the median.
    """
    after = (below < 0.5).sum(axis=0)
    edges = np.concatenate([[0], expit(cuts), [1]])
    low, high = edges[after], edges[after + 1]
    # The two cuts around the median come first, then their neighbours.
    picks = np.clip(after, 2, len(cuts) - 2) + np.array([-1, 0, -2, 1])[:, None, None]
    values, terms = np.take_along_axis(below, picks, axis=0), list(cuts[picks])
    z = ndtri(np.clip(values, 1e-9, 1 - 1e-9))
    with np.errstate(all="ignore"):
        total, product, last = terms[0], np.ones(after.shape), np.zeros(after.shape)
        for order in (1, 2, 3):
            terms = [(terms[i + 1] - terms[i]) / (z[i + order] - z[i]) for i in range(4 - order)]
            product = product * -z[order - 1]
            last = terms[0] * product
            total = total + last
        found = expit(total)
        spans = np.diff(cuts[picks][_ASCENDING], axis=0)
        bend = np.abs(np.diff(np.log(np.diff(z[_ASCENDING], axis=0) / spans), axis=0)).max(axis=0)
        doubt = (4 * np.abs(last) + bend**2 * spans[1] / 2) * found * (1 - found)
        steepness = np.nan_to_num((high - low) / (values[1] - values[0]), nan=np.inf)
    good = smooth & (found >= low) & (found <= high) & (doubt < high - low)
    inside = (after >= 2) & (after <= len(cuts) - 2)
    doubt = np.where(good, doubt, high - low) + np.where(
        inside, np.minimum(error * steepness, 1), 0
    )
    return np.where(good, found, (low + high) / 2), np.maximum(error, doubt.max(axis=0))
