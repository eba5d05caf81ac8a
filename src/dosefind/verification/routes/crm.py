"""The CRM again: θ ~ N(0, sd²), and p = s^exp(θ) or logit p = a + exp(θ)(logit s − a)."""

from math import log, pi, sqrt

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.crm import CRM
from dosefind.verification.integration import DEPTH, Points, Surface
from dosefind.verification.patients import Patients, StackedGroups, logs_at_logit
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
        self._groups = StackedGroups(patients.groups)
        self._tried = np.array(self._x)[self._groups.rows, None]
        self._warp = Warp(self) if self._variance > VAGUE else None

    def _linked(self, p: Floats) -> Floats:
        """The scale on which exp(θ) multiplies."""
        return np.log(p) if self._power else np.log(p) - np.log1p(-p) - self._shift

    def _logs(self, label: Floats | float, theta: Floats) -> tuple[Floats, Floats]:
        """log p and log(1 − p), where `label` is the skeleton on the linked scale."""
        x = label * np.exp(np.minimum(np.maximum(theta, -REACH), REACH))
        return (x, np.log(-np.expm1(x))) if self._power else logs_at_logit(self._shift + x)

    def curves(self, points: Points) -> Floats:
        return np.exp([self._logs(label, points[0])[0] for label in self._x])

    def _log_prior(self, theta: Floats) -> Floats:
        return -(theta**2 / self._variance + log(2 * pi * self._variance)) / 2

    def _log_likelihood(self, theta: Floats) -> Floats:
        return self._patients.log_likelihood(lambda row: self._logs(self._x[row], theta))

    def log_joint(self, points: Points) -> Floats:
        return self._log_prior(points[0]) + self._log_likelihood(points[0])

    def log_density(self, points: Floats) -> Floats:
        theta, rate = self._warp(points[0]) if self._warp else (points[0], 1.0)
        log_likelihood = self._groups.log_likelihood(*self._logs(self._tried, theta))
        return np.asarray(self._log_prior(theta) + log_likelihood + np.log(rate))

    def parameters(self, draws: Floats) -> Floats:
        return self._warp(draws)[0] if self._warp else draws

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return rng.normal(0, sqrt(self._variance), 1)

    def start(self, rng: np.random.Generator) -> Floats:
        # Far out, the density falls like exp(−exp(θ)), where no chain can move.
        return rng.normal(0, min(sqrt(self._variance), 1.5), 1)

    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]:
        fit = self._log_likelihood(0 * outer)
        reach = np.sqrt(2 * self._variance * (DEPTH - fit)) + 0 * outer
        return -reach, reach

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        factor = self._linked(cuts) / np.array(self._x)[:, None]
        return np.where(factor > 0, np.log(np.maximum(factor, 1e-300)), -np.inf)[:, :, None]
