"""Independent Beta priors again, on the logit scale and without using conjugacy."""

from collections.abc import Mapping
from math import lgamma
from typing import Any

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.beta import Beta
from dosefind.verification.integration import DEPTH, Integrals, Integrator, Points, Surface
from dosefind.verification.patients import Group, Patients, logs_at_logit
from dosefind.verification.routes.coordinates import Stretch
from dosefind.verification.routes.route import Method, Probe, SmoothRoute


class OneDose(Surface):
    def __init__(self, a: float, b: float, patients: Patients) -> None:
        self._a, self._b, self._patients = a, b, patients

    def log_joint(self, points: Points) -> Floats:
        a, b, (log_p, log_q) = self._a, self._b, logs_at_logit(points[0])
        log_prior = a * log_p + b * log_q + lgamma(a + b) - lgamma(a) - lgamma(b)
        return log_prior + self._patients.log_likelihood(lambda row: (log_p, log_q))

    def curves(self, points: Points) -> Floats:
        return np.asarray(expit(points[0]))[None]

    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]:
        """The tails of logit p fall at least as fast as exp(−a|x|) and exp(−bx)."""
        return 0 * outer - 60 - 2 * DEPTH / self._a, 0 * outer + 60 + 2 * DEPTH / self._b

    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        return np.asarray(logit(cuts))[:, :, None]


class BetaRoute(SmoothRoute):
    def __init__(self, model: Beta, ladder: Ladder, patients: Patients) -> None:
        self.names = tuple(f"logit p at {label}" for label in ladder.labels)
        self._a, self._b = (np.resize(shape, len(ladder)) for shape in (model.a, model.b))
        self._doses = [
            OneDose(self._a[row], self._b[row], patients.at(row)) for row in range(len(ladder))
        ]
        # On the logit scale, the prior has the form of a DLTs and b patients without one.
        prior = map(Group, range(len(ladder)), self._a.tolist(), self._b.tolist())
        self._groups = (*prior, *patients.groups)
        dlts, spared = patients.dlts, np.subtract(patients.evaluated, patients.dlts)
        # A tail is 1 / shape long. Up to 4, the sampler copes with it as it is.
        tails = 1 / np.array([self._a + dlts, self._b + spared])
        self._stretch = Stretch(*np.where(tails > 4, tails, 1))
        self._stretched = bool(tails.max() > 4)

    def curves(self, points: Points) -> Floats:
        return np.asarray(expit(points))

    def log_joint(self, points: Points) -> Floats:
        pairs = zip(self._doses, points, strict=True)
        return np.asarray(sum(dose.log_joint([values]) for dose, values in pairs))

    def log_density(self, point: Floats) -> tuple[float, Floats]:
        if not self._stretched:
            return self._at_logits(point)
        x, rate, bend = self._stretch(point)
        value, slope = self._at_logits(x)
        return value + float(np.log(rate).sum()), slope * rate + bend

    def _at_logits(self, x: Floats) -> tuple[float, Floats]:
        value, logits, slope = 0.0, x.tolist(), [0.0] * len(x)
        for group in self._groups:
            term, change = group.at_logit(logits[group.row])
            value += term
            slope[group.row] += change
        return value, np.array(slope)

    def parameters(self, draws: Floats) -> tuple[Floats, Floats]:
        x, rate, _ = self._stretch(draws.T)
        return x.T, np.log(rate).T.sum(axis=0)

    def start(self, rng: np.random.Generator) -> Floats:
        return rng.normal(0, 3, len(self.names))

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return np.asarray(np.clip(logit(rng.beta(self._a, self._b)), -30, 30))

    def integrate(self, method: Method, cuts: Floats, size: int) -> Integrals:
        each = [Integrator(dose, cuts[row, None], size) for row, dose in enumerate(self._doses)]
        parts = [one.on_grid() if method == "grid" else one.adaptively() for one in each]
        evidence, *by_dose, error = zip(*parts, strict=True)
        mean, square, below, predictive, parameters = map(np.concatenate, by_dose)
        return Integrals(sum(evidence), mean, square, below, predictive, parameters, sum(error))

    def probe(self, point: Floats) -> Probe:
        return Probe(expit(point), expit(point))

    def reported(self, parameters: Mapping[str, Any]) -> dict[int, tuple[float, float]]:
        return {}
