"""A Bayesian logistic regression on one variable, by a grid placed around the posterior's mode.

logit p = a + b x,   with a and b independently Normal(0, PRIOR_SD²)
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Bools, Floats

PRIOR_SD = 2.5
GOLDEN = (5**0.5 - 1) / 2
REACH = 12
"""Of the grid, in standard deviations of the normal approximation. The tails can be longer."""


@dataclass(frozen=True, kw_only=True, eq=False)
class LogisticPosterior:
    intercepts: Floats
    """(slopes, intercepts), like the weights."""
    slopes: Floats
    """Evenly spaced, with 0 among them if it is in their range."""
    weights: Floats

    def _slope_cdf(self) -> Floats:
        """By the trapezoid rule with Euler and Maclaurin's correction."""
        mass = self.weights.sum(axis=1)
        cdf = mass.cumsum() - mass / 2 - np.gradient(mass) / 12
        return np.asarray(np.maximum.accumulate(cdf.clip(0, 1)))

    @property
    def p_rises(self) -> float:
        return float(1 - np.interp(0, self.slopes, self._slope_cdf()))

    def slope_quantiles(self, levels: list[float]) -> Floats:
        return np.asarray(np.interp(levels, self._slope_cdf(), self.slopes))

    def curve(self, x: Floats, levels: list[float]) -> Floats:
        """(levels, x): quantiles of p, to the fineness of the grid."""
        kept = self.weights > 1e-9
        logits = (self.intercepts + self.slopes[:, None] * x[:, None, None])[:, kept]
        weights = self.weights[kept]
        found = np.quantile(logits, levels, axis=1, weights=weights, method="inverted_cdf")
        return np.asarray(expit(found))


def logistic_posterior(x: Floats, events: Bools) -> LogisticPosterior:
    design, mode = np.column_stack([x, np.ones(len(x))]), np.zeros(2)
    for _ in range(200):
        p = expit(design @ mode)
        precision = design.T * (p * (1 - p)) @ design + np.eye(2) / PRIOR_SD**2
        step = np.linalg.solve(precision, design.T @ (events - p) - mode / PRIOR_SD**2)
        mode += step / max(1, np.abs(design @ step).max())  # No logit moves by more than 1.
        if np.abs(step).max() < 1e-9:
            break
    root = np.linalg.cholesky(np.linalg.inv(precision))
    spacing = root[0, 0] / 16
    slopes = spacing * (round(mode[0] / spacing) + np.arange(-16 * REACH, 16 * REACH + 1))
    centres = mode[1] + root[1, 0] / root[0, 0] * (slopes - mode[0])
    # Each row is shifted by its own part of a step, which keeps the curve's quantiles smooth.
    centres += root[1, 1] / 2 * (np.arange(len(slopes)) * GOLDEN % 1 - 0.5)
    intercepts = centres[:, None] + root[1, 1] * np.linspace(-REACH, REACH, 4 * REACH + 1)
    log_density = -(intercepts**2 + slopes[:, None] ** 2) / (2 * PRIOR_SD**2)
    signs = np.where(events, -1, 1)
    for row, slope in enumerate(slopes):
        logits = intercepts[row, :, None] + slope * x
        log_density[row] -= np.logaddexp(0, signs * logits).sum(axis=1)
    weights = np.exp(log_density - log_density.max())
    return LogisticPosterior(intercepts=intercepts, slopes=slopes, weights=weights / weights.sum())
