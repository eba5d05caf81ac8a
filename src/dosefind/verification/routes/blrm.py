"""The BLRM again: logit p = α + β log(d / reference), with (α, log β) bivariate normal."""

from math import log, pi, sqrt

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.blrm import BLRM
from dosefind.verification.integration import DEPTH, Points, Surface
from dosefind.verification.patients import Patients, StackedGroups, logs_at_logit
from dosefind.verification.routes.route import SmoothRoute

REACH = 250.0
"""Beyond this log β, p is 0 or 1 at every dose but the reference."""


class BLRMRoute(SmoothRoute, Surface):
    names = ("alpha", "log_beta")

    def __init__(self, model: BLRM, ladder: Ladder, patients: Patients) -> None:
        self._patients, self._mean = patients, model.mean
        self._x = [log(amount / model.reference_dose) for amount in ladder.amounts[:, 0]]
        self._groups = StackedGroups(patients.groups)
        self._tried = np.array(self._x)[self._groups.rows, None]
        first, second = model.variance or [sd * sd for sd in model.sd or ()]
        joint = model.corr * sqrt(first * second)
        self._root = np.linalg.cholesky([[first, joint], [joint, second]])
        determinant = first * second - joint * joint
        self._precision = second / determinant, -joint / determinant, first / determinant
        self._constant = log(2 * pi * sqrt(determinant))
        reach = sqrt(2 * second * (DEPTH - self._log_likelihood(np.array(self._mean))))
        self.outer_bracket = self._mean[1] - reach, self._mean[1] + reach
        # Data pin the logit near the doses with DLTs, so α falls as β × x rises there. The sampler
        # moves in α + β × pivot, which straightens that ridge.
        counts = zip(patients.evaluated, patients.dlts, strict=True)
        information = np.array([y * (n - y) / max(n, 1) for n, y in counts])
        self._pivot = float(information @ self._x / (information.sum() + self._precision[0]))

    def _log_likelihood(self, points: Points) -> Floats:
        alpha, beta = points[0], np.exp(np.minimum(points[1], REACH))
        return self._patients.log_likelihood(lambda row: logs_at_logit(alpha + beta * self._x[row]))

    def curves(self, points: Points) -> Floats:
        logits = points[0] + np.multiply.outer(self._x, np.exp(np.minimum(points[1], REACH)))
        return np.asarray(1 / (1 + np.exp(np.clip(-logits, -100, 100))))

    def _log_prior(self, points: Points) -> Floats:
        a, b = points[0] - self._mean[0], points[1] - self._mean[1]
        aa, ab, bb = self._precision
        return np.asarray(-(a * (aa * a + 2 * ab * b) + bb * b * b) / 2 - self._constant)

    def log_joint(self, points: Points) -> Floats:
        return self._log_prior(points) + self._log_likelihood(points)

    def log_density(self, points: Floats) -> Floats:
        beta = np.exp(np.minimum(points[1], REACH))
        alpha = points[0] - beta * self._pivot
        log_likelihood = self._groups.log_likelihood(*logs_at_logit(alpha + beta * self._tried))
        return self._log_prior((alpha, points[1])) + log_likelihood

    def parameters(self, draws: Floats) -> Floats:
        return np.array([draws[0] - np.exp(np.minimum(draws[1], REACH)) * self._pivot, draws[1]])

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return np.asarray(self._mean + self._root @ rng.standard_normal(2))

    def start(self, rng: np.random.Generator) -> Floats:
        # Far out on a vague prior the density falls like exp(−β), where no chain can move.
        return np.asarray(self._mean + np.clip(self.from_prior(rng) - self._mean, [-8, -3], [8, 3]))

    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]:
        aa, ab, _ = self._precision
        centre = self._mean[0] - ab / aa * (outer - self._mean[1])
        reach = np.sqrt(2 * (DEPTH - self._log_likelihood((centre, outer))) / aa)
        return centre - reach, centre + reach

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        rise = np.multiply.outer(self._x, np.exp(np.minimum(outer, REACH)))
        return np.asarray((np.log(cuts) - np.log1p(-cuts))[:, :, None] - rise[:, None])
