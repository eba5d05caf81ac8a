"""Independent Beta priors again, on the logit scale and without using conjugacy."""

from collections.abc import Mapping
from math import lgamma
from typing import Any

import numpy as np
from scipy.special import betaln, expit, logit

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.beta import Beta
from dosefind.numerics.hamiltonian import Chains
from dosefind.verification.integration import DEPTH, Integrals, Integrator, Points, Surface
from dosefind.verification.patients import Patients, StackedGroups, logs_at_logit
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
    path = 3.0  # Each p follows one coordinate, so draws that swing across it average best.

    def __init__(self, model: Beta, ladder: Ladder, patients: Patients) -> None:
        self.names = tuple(f"logit p at {label}" for label in ladder.labels)
        self._a, self._b = (np.resize(shape, len(ladder)) for shape in (model.a, model.b))
        self._doses = [
            OneDose(self._a[row], self._b[row], patients.at(row)) for row in range(len(ladder))
        ]
        self._groups = StackedGroups(patients.groups)
        self._constant = betaln(self._a, self._b).sum()
        dlts, spared = patients.dlts, np.subtract(patients.evaluated, patients.dlts)
        # A tail is 1 / shape long. Up to 4, the sampler copes with it as it is.
        tails = 1 / np.array([self._a + dlts, self._b + spared])
        left, right = np.where(tails > 4, tails, 1)[:, :, None]
        self._stretch = Stretch(left=left, right=right)

    def curves(self, points: Points) -> Floats:
        return np.asarray(expit(points))

    def log_density(self, points: Floats) -> Floats:
        logits, rate = self._stretch(points)
        (log_p, log_q), rows = logs_at_logit(logits), self._groups.rows
        log_prior = self._a @ log_p + self._b @ log_q - self._constant + np.log(rate).sum(axis=0)
        return np.asarray(log_prior + self._groups.log_likelihood(log_p[rows], log_q[rows]))

    def parameters(self, draws: Floats) -> Floats:
        return self._stretch(draws.reshape(len(draws), -1))[0].reshape(draws.shape)

    def sample(self, rng: np.random.Generator, draws: int, target_accept: float) -> Chains:
        return super().sample(rng, draws, (1 + target_accept) / 2)  # A refusal undoes a swing.

    def start(self, rng: np.random.Generator) -> Floats:
        return rng.normal(0, 3, len(self.names))

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return np.asarray(np.clip(logit(rng.beta(self._a, self._b)), -30, 30))

    def integrate(self, method: Method, cuts: Floats, size: int) -> Integrals:
        each = [Integrator(dose, cuts[row, None], size) for row, dose in enumerate(self._doses)]
        parts = [one.on_grid() if method == "grid" else one.adaptively() for one in each]
        by_dose = ("mean", "square", "below", "predictive", "parameters")
        return Integrals(
            log_evidence=sum(part.log_evidence for part in parts),
            error=sum(part.error for part in parts),
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in by_dose},
        )

    def probe(self, point: Floats) -> Probe:
        return Probe(parameter=expit(point), curve=expit(point))

    def reported(self, parameters: Mapping[str, Any]) -> dict[int, tuple[float, float]]:
        return {}
