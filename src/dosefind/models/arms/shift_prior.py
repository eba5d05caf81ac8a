"""The prior of the shift δ that is added to one arm's logit."""

from functools import cached_property
from math import ceil, exp, pi, sqrt
from typing import Annotated, Self

import numpy as np
from pydantic import model_validator

from dosefind.core.arrays import Floats
from dosefind.core.settings import Flag, Number, Settings, require
from dosefind.models.model import one_spread
from dosefind.numerics.lagrange import neighbours

MAX_SD, MAX_ONE_SIDED = 5, 2
REACH = 8
"""In standard deviations."""


class Shift(Settings):
    """δ is normal or, if it is one-sided, log δ is: the arm is then sure to be the more toxic."""

    mean: Annotated[Number, require(lambda v: abs(v) <= 10, "{} is outside -10 to 10.")] = 0.0
    sd: (
        Annotated[Number, require(lambda v: 0 <= v <= MAX_SD, f"{{}} is outside 0 to {MAX_SD}.")]
        | None
    ) = None
    variance: (
        Annotated[
            Number, require(lambda v: 0 <= v <= MAX_SD**2, f"{{}} is outside 0 to {MAX_SD**2}.")
        ]
        | None
    ) = None
    one_sided: Flag = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_spread(self.sd, self.variance)
        if self.one_sided and max(self.mean, self.spread) > MAX_ONE_SIDED:
            raise ValueError(
                f"a one-sided shift is exp(γ), and mean and sd are those of γ. Keep both at most "
                f"{MAX_ONE_SIDED}; mean = -1 with sd = 1 gives a median odds ratio of 1.44."
            )
        return self

    @cached_property
    def spread(self) -> float:
        return self.sd or sqrt(self.variance or 0)

    def at(self, score: float) -> float:
        """δ, so many standard deviations from the mean."""
        value = self.mean + score * self.spread
        return exp(value) if self.one_sided else value

    def is_resolved(self, step: float) -> bool:
        """Can its density be summed over a grid with this step? The error is then under 1e-8."""
        return not self.one_sided and self.spread >= 1.4 * step

    def kernel(self, nodes: int, step: float, order: int, power: int = 0) -> Floats:
        """K, such that E[δ^power f(α_i + δ)] = Σ_j K[i, j] f(α_j) for a smooth f on an even grid.

        A narrow or one-sided δ has its own nodes, at which f is interpolated to this order. What
        falls beyond the grid is put at its ends.
        """
        far = nodes + order
        if self.is_resolved(step):
            ends = (ceil(self.at(score) / step) for score in (-REACH, REACH))
            offsets = np.arange(*ends)
            deltas = offsets * step
            weights = np.exp(-(((deltas - self.mean) / self.spread) ** 2) / 2) * deltas**power
            weights *= step / (self.spread * sqrt(2 * pi))
        else:
            slope = self.spread * (min(self.at(3), nodes * step) if self.one_sided else 1)
            scores = np.linspace(-REACH, REACH, 65 + 2 * ceil(2 * REACH * slope / step))
            masses = np.exp(-scores * scores / 2)
            deltas = self.mean + self.spread * scores
            deltas = np.exp(deltas) if self.one_sided else deltas
            offsets, weights = neighbours((deltas / step).clip(-far, far), order)
            weights *= (masses / masses.sum() * deltas**power)[:, None]
        by_offset = np.bincount(offsets.clip(-far, far).ravel() + far, weights.ravel(), 2 * far + 1)
        places = far - np.arange(nodes)
        kernel = by_offset[places[:, None] + np.arange(nodes)]
        kernel[:, 0] = by_offset.cumsum()[places]
        kernel[:, -1] = by_offset[::-1].cumsum()[::-1][places + nodes - 1]
        return np.asarray(kernel)

    def __str__(self) -> str:
        if not self.spread:
            return f"fixed at {self.at(0):.6g}"
        normal = f"normal with mean {self.mean:.6g} and standard deviation {self.spread:.6g}"
        return f"exp(γ), where γ is {normal}" if self.one_sided else normal
