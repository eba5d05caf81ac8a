"""EffTox again, from equation 1 of Thall and Cook (2004). For response a and DLT b, each 0 or 1,

    P(a, b) = r^a (1 − r)^(1 − a) p^b (1 − p)^(1 − b) + (−1)^(a + b) r (1 − r) p (1 − p) c

where c = (e^ψ − 1) / (e^ψ + 1). An outcome that is not known is summed over.
"""

from itertools import product
from math import log, pi

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.efftox import EffTox
from dosefind.verification.integration import Points
from dosefind.verification.patients import Patients
from dosefind.verification.routes.route import SmoothRoute

OUTCOMES = tuple(product((0, 1), repeat=2))
"""(a, b)"""


class EffToxRoute(SmoothRoute):
    names = ("mu_dlt", "beta_dlt", "mu_response", "beta_response", "beta_squared", "psi")

    def __init__(self, model: EffTox, ladder: Ladder, patients: Patients) -> None:
        planned = ladder.drugs[0].doses
        centre = sum(map(log, planned)) / len(planned)
        self._x = np.array([[log(dose) - centre] for dose in ladder.amounts[:, 0]])
        self._mean = np.array(model.mean)[:, None]
        self._variance = np.array(model.variance or np.square(model.sd or ()))[:, None]
        self._patients = np.array([*patients.outcomes.values()], dtype=float)
        self._rows = [row for row, _, _ in patients.outcomes]
        fits = [
            [response in (a, None) and dlt in (b, None) for _, dlt, response in patients.outcomes]
            for a, b in OUTCOMES
        ]
        self._fits = np.array(fits, dtype=float)[..., None]

    def _logits(self, points: Points, x: Floats) -> tuple[Floats, Floats]:
        return points[0] + points[1] * x, points[2] + points[3] * x + points[4] * x * x

    def curves(self, points: Points) -> Floats:
        return np.asarray(expit(self._logits(points, self._x)[0]))

    def response_curves(self, points: Points) -> Floats:
        return np.asarray(expit(self._logits(points, self._x)[1]))

    def log_likelihood(self, points: Floats) -> Floats:
        p, r = (expit([-logit, logit]) for logit in self._logits(points, self._x[self._rows]))
        shared = r[0] * r[1] * p[0] * p[1] * (2 * expit(points[5]) - 1)
        chances = np.array([r[a] * p[b] + (-1) ** (a + b) * shared for a, b in OUTCOMES])
        seen = np.maximum((self._fits * chances).sum(axis=0), 1e-300)
        return np.asarray(self._patients @ np.log(seen))

    def log_density(self, points: Floats) -> Floats:
        terms = (points - self._mean) ** 2 / self._variance + np.log(2 * pi * self._variance)
        return np.asarray(self.log_likelihood(points) - terms.sum(axis=0) / 2)

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return np.asarray(rng.normal(self._mean, np.sqrt(self._variance))[:, 0])

    def probe(self, point: Floats) -> None:
        """Its likelihood is not that of the DLTs alone, so `JointResponses` checks it."""
