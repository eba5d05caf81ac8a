"""A fixed grid for many trials of the ordinal model: even in α₂ and log β, and Gauss in the gap."""

from math import ceil, log, pi, sqrt

import numpy as np
from numpy.polynomial.laguerre import laggauss

from dosefind.core.arrays import Floats
from dosefind.core.endpoints import GRADED
from dosefind.models.blrm_fit import slopes
from dosefind.models.grid import MAX_CELLS, QuadratureGrid, Tier
from dosefind.models.ordinal_fit import OrdinalPrior
from dosefind.numerics.logistic import log_p_and_q
from dosefind.numerics.sinc import share_below

MAX_GAPS = 100


def ordinal_grid(
    prior: OrdinalPrior,
    x: Floats,
    cuts: Floats,
    patients: int,
    tier: Tier,
    moderate_cut: float | None,
) -> QuadratureGrid | None:
    """Spaced as a BLRM's is, on the nodes where the prior is within `reach` sd of its peak.

    With three outcomes a patient carries up to 1/3 of information on a shift of both intercepts.
    The gap δ = α₁ − α₂ is like a Poisson rate, so √δ has a standard deviation of 1/√n or more.
    Gauss-Laguerre nodes are nearly even in √δ.
    """
    (first, second, slope), (first_sd, second_sd, spread) = prior.mean, prior.sd
    fineness, reach, precision = tier.fineness, tier.reach, float((prior.sd[:2] ** -2).sum())
    across = pi / fineness / sqrt(precision + patients / 3.5 + (fineness / pi) ** 2 / 2)
    sweep = np.hypot(*(np.abs(prior.mean[:2]) + 1 + 1.5 * prior.sd[:2]) / prior.sd[:2])
    information = 1 / spread**2 + 0.9 * patients + sweep**2 + fineness**2 / 2
    along = 2 * pi / (1.15 * fineness) / sqrt(information)
    widest = first - second + reach * float(np.hypot(first_sd, second_sd))
    step = 2 * pi / fineness / sqrt(patients + widest * precision + fineness**2 / 2)
    count = ceil(pi / 2 * sqrt(widest / 3.2) / step)

    lowest = min(second - reach * second_sd, first - reach * first_sd - 1)
    alphas = np.arange(lowest, second + reach * second_sd, across)
    rows = ceil(reach * spread / along)
    log_slopes = slope + along * np.arange(-rows, rows + 1)
    cells = len(alphas) * len(log_slopes) * count * len(x) * (len(cuts) + 5)
    if count > MAX_GAPS or cells > 2 * MAX_CELLS:
        return None
    nodes, weights = laggauss(count)
    scale = widest / nodes[-1]
    gaps, log_widths = scale * nodes, np.log(scale * weights) + nodes

    log_slope, gap, alpha = log_slopes[:, None, None], gaps[:, None], alphas
    density = prior.log_kernel(0, alpha + gap) + prior.log_kernel(1, alpha)
    density = density + prior.log_kernel(2, log_slope)
    radius = np.sqrt(2 * (density.max() - density))
    kept = radius <= reach
    row, layer, column = kept.nonzero()
    log_prior = density[kept] + log_widths[layer]
    log_prior += log(across * along / ((2 * pi) ** 1.5 * prior.sd.prod()))

    # The curves of DLTs do not depend on the gap, so they are worked out on one layer.
    plane = (alphas + slopes(log_slopes)[:, None] * x[:, None, None]).reshape(len(x), -1)
    place = row * len(alphas) + column
    log_dlt, log_no_dlt = (each[:, place] for each in log_p_and_q(plane))
    either = plane[:, place] + gaps[layer]
    log_either, log_neither = log_p_and_q(either)
    log_moderate = log_either + log_no_dlt + np.log(-np.expm1(-gaps))[layer]
    below = share_below(plane, cuts[:, None, None], across).astype(tier.dtype)[..., place]
    if moderate_cut is not None:
        below = np.array([*below, share_below(either, np.array(moderate_cut), across)], tier.dtype)
    grid = QuadratureGrid(
        (log_dlt, log_moderate, log_neither),
        log_prior,
        below,
        tier,
        rim=radius[kept] > reach - max(0.25, across / prior.sd[:2].min(), along / spread),
    )
    grid.endpoint = GRADED
    return grid
