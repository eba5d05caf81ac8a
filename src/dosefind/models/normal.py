"""The bivariate normal prior on a logistic curve's intercept α and log slope, log β."""

from dataclasses import dataclass
from functools import cached_property
from math import log, pi, sqrt
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from dosefind.core.arrays import Floats
from dosefind.core.settings import Number, Pair, Positive, Settings, require
from dosefind.core.wording import listed
from dosefind.models.model import SHIFTS, Variants, one_spread, spread_variants

MAX_SD = (100, 20)


def _spread(power: int) -> object:
    return require(
        lambda pair: all(
            1e-6**power <= v <= most**power for v, most in zip(pair, MAX_SD, strict=True)
        ),
        f"{{}} is out of range. Standard deviations near [2, 1] are usual; the limits are 1e-6 "
        f"and {list(MAX_SD)}.",
    )


def log_standard_normal(scores: Floats) -> Floats:
    """The log density of each column of independent standard normal scores."""
    return np.asarray(-(np.einsum("ij,ij->j", scores, scores) + len(scores) * log(2 * pi)) / 2)


@dataclass(frozen=True, kw_only=True)
class Normal:
    """The normal distribution of one parameter or two."""

    mean: tuple[float, ...]
    sd: tuple[float, ...]
    corr: float = 0.0

    @property
    def covariance(self) -> Floats:
        same = np.eye(len(self.sd))
        return np.asarray(np.outer(self.sd, self.sd) * (same + self.corr * (1 - same)))

    def log_density(self, points: Floats) -> Floats:
        z = (points - np.array(self.mean)[:, None]) / np.array(self.sd)[:, None]
        rest = sqrt(1 - self.corr**2)
        z[1:] = (z[1:] - self.corr * z[0]) / rest
        return log_standard_normal(z) - log(rest) - sum(map(log, self.sd))

    def __str__(self) -> str:
        mean, sd = (listed(f"{value:.6g}" for value in each) for each in (self.mean, self.sd))
        if len(self.mean) == 1:
            return f"normal with mean {mean} and standard deviation {sd}"
        return (
            f"bivariate normal with means {mean}, standard deviations {sd}, and correlation "
            f"{self.corr:.6g}"
        )


class CurvePrior(Settings):
    mean: Annotated[
        Pair[Number],
        require(
            lambda pair: abs(pair[0]) <= 100 and abs(pair[1]) <= 20,
            "{} is out of range. Write the logit of p at the reference dose (within ±100), then "
            "the log of the slope (within ±20).",
        ),
    ]
    sd: Annotated[Pair[Positive], _spread(1)] | None = None
    variance: Annotated[Pair[Positive], _spread(2)] | None = None
    corr: Annotated[
        Number,
        require(lambda v: abs(v) <= 0.9999, "{} is out of range. Write a number between -1 and 1."),
    ] = 0.0

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        one_spread(self.sd, self.variance)
        return self

    @cached_property
    def prior_sd(self) -> tuple[float, ...]:
        return self.sd or tuple(map(sqrt, self.variance or ()))

    @property
    def alpha_given_slope(self) -> tuple[float, float]:
        """α given log β has mean mean[0] + tilt × (log β − mean[1]): the tilt, and its sd."""
        first, second = self.prior_sd
        return self.corr * first / second, first * sqrt(1 - self.corr**2)

    def normal_variants(self) -> Variants:
        (alpha, slope), (alpha_sd, slope_sd) = self.mean, self.prior_sd
        return {
            **{name: {"mean": [alpha + sds * alpha_sd, slope]} for name, sds in SHIFTS.items()},
            "Prior log slope 1 sd higher": {"mean": [alpha, slope + slope_sd]},
            "Prior log slope 1 sd lower": {"mean": [alpha, slope - slope_sd]},
            **spread_variants(self.sd, self.variance),
        }

    @property
    def normal(self) -> Normal:
        return Normal(mean=self.mean, sd=self.prior_sd, corr=self.corr)
