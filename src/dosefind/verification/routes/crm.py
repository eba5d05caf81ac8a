"""The CRM again: θ ~ N(0, sd²), and p = s^exp(θ) or logit p = a + exp(θ)(logit s − a)."""

from math import exp, expm1, log, pi, sqrt

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.crm import CRM
from dosefind.verification.integration import DEPTH, Points, Surface
from dosefind.verification.patients import Patients, logs_at_logit
from dosefind.verification.routes.coordinates import Warp
from dosefind.verification.routes.route import SmoothRoute

REACH = 300.0
"""Beyond this θ, p no longer changes in floating point."""
VAGUE = 4.0
"""Up to this prior variance, the sampler moves in θ itself."""


class CRMRoute(SmoothRoute, Surface):
    names = ("theta",)
    rising = False

    def __init__(self, model: CRM, ladder: Ladder, patients: Patients) -> None:
        self._patients, self._power, self._shift = patients, model.link == "power", model.intercept
        self._variance = model.variance or (model.sd or 0) ** 2
        self._x: list[float] = self._linked(np.array(model.skeleton)).tolist()
        self._warp = Warp(self) if self._variance > VAGUE else None

    def _linked(self, p: Floats) -> Floats:
        """The scale on which exp(θ) multiplies."""
        return np.log(p) if self._power else np.log(p) - np.log1p(-p) - self._shift

    def _logs(self, row: int, theta: Floats) -> tuple[Floats, Floats]:
        x = self._x[row] * np.exp(np.clip(theta, -REACH, REACH))
        return (x, np.log(-np.expm1(x))) if self._power else logs_at_logit(self._shift + x)

    def curves(self, points: Points) -> Floats:
        return np.exp([self._logs(row, points[0])[0] for row in range(len(self._x))])

    def log_joint(self, points: Points) -> Floats:
        theta = points[0]
        log_prior = -(theta**2 / self._variance + log(2 * pi * self._variance)) / 2
        return log_prior + self._patients.log_likelihood(lambda row: self._logs(row, theta))

    def log_density(self, point: Floats) -> tuple[float, Floats]:
        if self._warp is None:
            value, slope = self._at_theta(point.item())
            return value, np.array([slope])
        theta, rate, bend = self._warp(point)
        value, slope = self._at_theta(theta.item())
        return value + log(rate.item()), slope * rate + bend

    def parameters(self, draws: Floats) -> tuple[Floats, Floats | float]:
        if self._warp is None:
            return draws, 0.0
        theta, rate, _ = self._warp(draws)
        return theta, np.log(rate[0])

    def _at_theta(self, theta: float) -> tuple[float, float]:
        value, slope = -theta * theta / self._variance / 2, -theta / self._variance
        factor = exp(max(min(theta, REACH), -REACH))
        for group in self._patients.groups:
            x = self._x[group.row] * factor
            if self._power:
                _, dlts, clear, weight = group
                spared = 1 - weight - weight * expm1(x)
                term = dlts * x + clear * log(spared)
                rate = dlts - clear * weight * exp(x) / spared
            else:
                term, rate = group.at_logit(self._shift + x)
            value, slope = value + term, slope + rate * x
        return value, slope

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return rng.normal(0, sqrt(self._variance), 1)

    def start(self, rng: np.random.Generator) -> Floats:
        # Far out, the density falls like exp(−exp(θ)), where no chain can move.
        return rng.normal(0, min(sqrt(self._variance), 1.5), 1)

    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]:
        fit = self._patients.log_likelihood(lambda row: self._logs(row, 0 * outer))
        reach = np.sqrt(2 * self._variance * (DEPTH - fit)) + 0 * outer
        return -reach, reach

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        factor = self._linked(cuts) / np.array(self._x)[:, None]
        return np.where(factor > 0, np.log(np.maximum(factor, 1e-300)), -np.inf)[:, :, None]
