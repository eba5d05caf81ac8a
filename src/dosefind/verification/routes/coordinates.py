"""Changes of variable that make an awkward posterior easy to sample.

The sampler's density includes the exact Jacobian, so a poor choice costs mixing and adds no bias.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from dosefind.core.arrays import Floats
from dosefind.verification.integration import Axis, Surface

SCORES = np.linspace(-5, 5, 1001)
FAR = 1000.0
"""A `Warp` is a straight line from its last score out to here."""


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """x = right × softplus(z) − left × softplus(−z), which is z itself when both are 1.

    A posterior with a wall on one side and a long tail on the other is nearly symmetric in z.
    """

    left: Floats
    right: Floats

    def __call__(self, z: Floats) -> tuple[Floats, Floats]:
        """x and dx/dz."""
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        excess = self.right - self.left
        return self.left * z + excess * softplus, self.left + excess * np.exp(z - softplus)


class Warp:
    """x(z), through rough quantiles of a posterior of one parameter, so that z is nearly normal.

    Under a vague prior, a narrow peak can lie beside a low plateau that a chain seldom reaches.
    """

    def __init__(self, surface: Surface) -> None:
        from scipy.interpolate import PchipInterpolator

        axis = Axis.find(lambda x: surface.log_joint([x]), *surface.inner_bracket(np.zeros(1)))
        x, rate = axis.at(np.linspace(0, 1, 40_001))
        masses = np.exp(surface.log_joint([x]) - axis.summit) * rate
        scores = ndtri((masses.cumsum() - masses / 2) / masses.cumsum()[-1])
        knots = np.interp(SCORES, scores.clip(-9, 9), x)
        slopes = np.diff(knots)[[0, -1]] / np.diff(SCORES)[0]
        low, high = knots[[0, -1]] + slopes * (FAR - SCORES[-1]) * [-1, 1]
        self._curve = PchipInterpolator([-FAR, *SCORES, FAR], [low, *knots, high])

    def __call__(self, z: Floats) -> tuple[Floats, Floats]:
        """x and dx/dz."""
        z = z.clip(-FAR / 2, FAR / 2)
        return self._curve(z), self._curve(z, 1)
