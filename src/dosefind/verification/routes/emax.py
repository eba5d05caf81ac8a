"""The Emax curve again: r = Emax × d / (d + ED50), with logit Emax and log ED50 normal.

Its coordinates are logit Emax, and the sum of that and log ED50. With the sum fixed, the rate rises
with the first from 0 to 1, and where it crosses a cut is found by bisection.
"""

from math import log, pi, sqrt

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.response.emax import Emax
from dosefind.verification.integration import DEPTH, Points, Surface
from dosefind.verification.patients import Patients
from dosefind.verification.routes.route import SmoothRoute

REACH = 300.0


class EmaxRoute(SmoothRoute, Surface):
    names = ("logit_emax", "logit_emax + log_ed50")

    def __init__(self, model: Emax, ladder: Ladder, patients: Patients) -> None:
        self._patients, self._doses = patients, ladder.amounts[:, 0]
        planned = ladder.drugs[0].doses
        self._mean = model.mean or (0.0, sum(map(log, planned)) / len(planned))
        self._variance = model.variance or [sd * sd for sd in model.sd or (1.5, 1.0)]
        self._centre = np.array([self._mean[0], sum(self._mean)])
        self._depth = DEPTH - float(self._log_likelihood(self._centre))
        reach = sqrt(2 * sum(self._variance) * self._depth)
        self.outer_bracket = self._centre[1] - reach, self._centre[1] + reach

    def _odds_against(self, dose: Floats | float, points: Points) -> Floats:
        """1 / r − 1 = (1 + u)(1 + v) − 1"""
        u = np.exp(np.clip(-points[0], -REACH, REACH))
        v = np.exp(np.clip(points[1] - points[0], -REACH, REACH)) / dose
        return np.asarray(u + v + u * v)

    def _log_likelihood(self, points: Points) -> Floats:
        def logs(row: int) -> tuple[Floats, Floats]:
            odds = self._odds_against(self._doses[row], points)
            return -np.log1p(odds), -np.log1p(1 / odds)

        return self._patients.log_likelihood(logs)

    def curves(self, points: Points) -> Floats:
        return np.array([1 / (1 + self._odds_against(dose, points)) for dose in self._doses])

    def log_joint(self, points: Points) -> Floats:
        values = zip((points[0], points[1] - points[0]), self._mean, self._variance, strict=True)
        log_prior = sum(-((x - mean) ** 2 / v + log(2 * pi * v)) / 2 for x, mean, v in values)
        return np.asarray(log_prior + self._log_likelihood(points))

    def log_density(self, points: Floats) -> Floats:
        return self.log_joint(points)

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.normal(self._mean, np.sqrt(self._variance)).cumsum())

    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]:
        reach = sqrt(2 * self._variance[0] * self._depth) + 0 * outer
        return self._mean[0] - reach, self._mean[0] + reach

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        odds, doses = (1 / cuts - 1)[:, :, None], self._doses[:, None, None]
        inner, step = np.zeros((*cuts.shape, len(outer))), REACH / 2
        for _ in range(52):
            inner += np.where(self._odds_against(doses, (inner, outer)) > odds, step, -step)
            step /= 2
        return inner
