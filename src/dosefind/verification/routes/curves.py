"""A finite prior again, curve by curve.

It has no gradient and nothing to integrate. The sum is redone, and the draws are independent ones.
"""

from math import fsum, log

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.curves import Curves
from dosefind.numerics.hamiltonian import Chains
from dosefind.verification.integration import Integrals, Points, cohort_terms
from dosefind.verification.patients import Patients
from dosefind.verification.routes.route import CHAINS, Method, Route


class CurvesRoute(Route):
    sampler = "direct draws"
    names = ("curve",)

    def __init__(self, model: Curves, ladder: Ladder, patients: Patients) -> None:
        self._p = p = np.transpose(model.curves)
        prior = np.array(model.masses or np.ones(len(model.curves)))
        self._prior = prior / fsum(prior)
        with np.errstate(divide="ignore"):
            fits = patients.log_likelihood(lambda row: (np.log(p[row]), np.log1p(-p[row])))
            terms = np.log(self._prior) + fits
        self._log_evidence = terms.max() + log(fsum(np.exp(terms - terms.max())))
        masses = np.exp(terms - self._log_evidence)
        self._masses = masses / fsum(masses)

    def curves(self, points: Points) -> Floats:
        return self._p[:, np.asarray(points[0], dtype=int)]

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return rng.choice(len(self._prior), 1, p=self._prior).astype(float)

    def sample(self, rng: np.random.Generator, draws: int, target_accept: float) -> Chains:
        chosen = rng.choice(len(self._masses), (1, CHAINS, draws), p=self._masses)
        return Chains(draws=chosen.astype(float), divergences=0)

    def log_evidence(self, draws: Floats, rng: np.random.Generator) -> tuple[float, float]:
        return self._log_evidence, 0.0

    def integrate(self, method: Method, cuts: Floats, size: int) -> Integrals:
        p, masses = self._p, self._masses
        return Integrals(
            log_evidence=self._log_evidence,
            mean=p @ masses,
            square=p**2 @ masses,
            below=np.transpose([(p <= cut[:, None]) @ masses for cut in cuts.T]),
            predictive=np.transpose([term @ masses for term in cohort_terms(p, size)]),
            parameters=np.array([np.arange(len(masses)) @ masses]),
            error=0.0,
        )
