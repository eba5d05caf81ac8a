"""The posterior of a BLRM with shifted arms, on an even grid of (log β, α).

Given the common curve, the arms' shifts are independent. So an arm's likelihood L is integrated
over its shift by one matrix product, K L, whatever the number of arms:

    common curve       prior × Π K_a L_a
    arm a's own curve  L_a × K_aᵀ (prior × Π_{b ≠ a} K_b L_b)

The second is the posterior of (log β, α + δ_a), on the same grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import ceil, pi, sqrt

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.stack import Stack
from dosefind.models.arms.shift_prior import Shift
from dosefind.models.blrm_fit import slopes
from dosefind.models.normal import CurvePrior

MAX_ONE_SIDED_REACH = 3.0
"""For each standard deviation that the grid spans: how far it follows a one-sided shift."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ShiftedCurves:
    """All that the model is, on some arms' doses."""

    prior: CurvePrior
    stack: Stack
    x: Floats
    """log(d / reference_dose), for each row."""
    shifts: tuple[Shift | None, ...]

    def box(self, reach: float) -> Floats:
        """The least and greatest log β, then α, within so many prior standard deviations."""
        (alpha, slope), (alpha_sd, slope_sd) = self.prior.mean, self.prior.prior_sd
        ends = [alpha - reach * alpha_sd, alpha + reach * alpha_sd]
        for shift in filter(None, self.shifts):
            if shift.one_sided:
                ends.append(ends[1] + min(shift.at(reach / 2), MAX_ONE_SIDED_REACH * reach))
            else:
                wide = reach * np.hypot(alpha_sd, shift.spread)
                ends += [alpha + shift.mean - wide, alpha + shift.mean + wide]
        return np.array(
            [[slope - reach * slope_sd, slope + reach * slope_sd], [min(ends), max(ends)]]
        )

    def steps(self, patients: int, fineness: float) -> Floats:
        """Of log β and α, for the most information that so many patients carry. See `BLRM`."""
        prior, (tilt, sd) = self.prior, self.prior.alpha_given_slope
        moved = max((abs(shift.at(0)) for shift in self.shifts if shift), default=0)
        sweep = (abs(prior.mean[0]) + moved + 1 + 1.5 * prior.prior_sd[0] + abs(tilt)) / sd
        along = 1 / prior.prior_sd[1] ** 2 + 0.7 * patients + sweep**2 + fineness**2 / 2
        across = 1 / sd**2 + patients / 4 + (fineness / pi) ** 2 / 2
        return np.array([2 * pi / 1.15 / sqrt(along) / fineness, pi / sqrt(across) / fineness])


class Grid:
    """Arrays are (log β, α), after any axis of doses or trials."""

    def __init__(self, curves: ShiftedCurves, box: Floats, steps: Floats) -> None:
        self.curves, self.step = curves, float(steps[1])
        self.log_slope, self.alpha = (
            low + step * np.arange(ceil((high - low) / step) + 1)
            for (low, high), step in zip(box, steps, strict=True)
        )
        self.shape = len(self.log_slope), len(self.alpha)
        self.rises = curves.x[:, None] * slopes(self.log_slope)
        """(rows, log β): what each row's logit has above α."""
        points = np.array(np.meshgrid(self.alpha, self.log_slope)).reshape(2, -1)
        log_prior = curves.prior.normal.log_density(points) + np.log(steps).sum()
        self.log_prior: Floats = log_prior.reshape(self.shape)

    def logits(self, rows: slice | Sequence[int]) -> Floats:
        return np.asarray(self.rises[rows][:, :, None] + self.alpha)

    def kernels(self, order: int, every: int = 1) -> list[Floats | None]:
        """For each arm that is shifted, on every so many nodes."""
        nodes, step = len(self.alpha[::every]), every * self.step
        return [each.kernel(nodes, step, order) if each else None for each in self.curves.shifts]


def times(values: Floats, matrix: Floats | None) -> Floats:
    """Along α. One large product is far quicker than one for each trial."""
    if matrix is None:
        return values
    return np.asarray(values.reshape(-1, len(matrix)) @ matrix).reshape(values.shape)


def without_each(
    prior: Floats, likelihoods: Sequence[Floats], kernels: Sequence[Floats | None]
) -> list[Floats]:
    """For each arm, the prior times the integrated likelihood of every other."""
    integrated = [
        times(each, None if kernel is None else kernel.T)
        for each, kernel in zip(likelihoods, kernels, strict=True)
    ]
    return [
        reduce(np.multiply, [*integrated[:arm], *integrated[arm + 1 :]], prior)
        for arm in range(len(integrated))
    ]
