"""The ordinal model again: each outcome's probability as a difference of two logistic curves."""

from dataclasses import replace
from math import log, pi, sqrt

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import expit, log_ndtr, logit, ndtri_exp

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.ordinal import Ordinal
from dosefind.verification.integration import Integrals, Points, cohort_terms
from dosefind.verification.patients import Patients
from dosefind.verification.routes.route import Method, SmoothRoute

DEPTH = 24.0
"""The box of integration holds every point whose log density is within this of the peak."""
ROWS, PIECES, INNER = 91, 16, 64
"""Values of log β; even pieces of the outer intercept; Gauss nodes of the inner one."""


class OrdinalRoute(SmoothRoute):
    names = ("alpha_moderate", "alpha_dlt", "log_beta")
    grid = "A product rule over all three parameters, with Gauss pieces that end at each cut"

    def __init__(self, model: Ordinal, ladder: Ladder, patients: Patients) -> None:
        self._patients, self._mean = patients, np.array(model.mean)
        self._sd = np.array(model.sd or [sqrt(each) for each in model.variance or ()])
        self._x = np.log(ladder.amounts[:, 0] / model.reference_dose)

    def _rise(self, log_beta: Floats) -> Floats:
        return np.asarray(np.multiply.outer(self._x, np.exp(np.minimum(log_beta, 250))))

    def curves(self, points: Points) -> Floats:
        return np.asarray(expit(points[1] + self._rise(points[2])))

    def _log_joint(self, first: Floats, second: Floats, log_beta: Floats) -> Floats:
        """Where α₂ < α₁. The arrays broadcast."""
        values = zip((first, second, log_beta), self._mean, self._sd, strict=True)
        total = sum(-(((v - m) / s) ** 2) / 2 - log(s * sqrt(2 * pi)) for v, m, s in values)
        total = total - log_ndtr((first - self._mean[1]) / self._sd[1])
        rise = self._rise(log_beta)
        for group in self._patients.groups:
            dlt = expit(second + rise[group.row])
            terms = [(group.clear, 1 - group.weight * dlt)]
            if not group.in_follow_up:
                moderates = self._patients.moderates[group.row]
                neither = expit(-first - rise[group.row])
                terms = [(group.dlts, dlt), (group.clear - moderates, neither)]
                terms += [(moderates, 1 - neither - dlt)] if moderates else []
            for patients, chance in terms:
                if patients:
                    total = total + patients * np.log(np.maximum(chance, 1e-300))
        return np.asarray(total)

    def log_density(self, points: Floats) -> Floats:
        """The sampler moves in α₁, z and log β, where α₁ − α₂ = log(1 + e^z)."""
        jacobian: Floats = -np.logaddexp(0, -points[1])
        return self._log_joint(*self.parameters(points)) + jacobian

    def parameters(self, draws: Floats) -> Floats:
        return np.array([draws[0], draws[0] - np.logaddexp(0, draws[1]), draws[2]])

    def from_prior(self, rng: np.random.Generator) -> Floats:
        first, _, log_beta = rng.normal(self._mean, self._sd)
        share = log_ndtr((first - self._mean[1]) / self._sd[1]) - rng.exponential()
        return np.array([first, self._mean[1] + self._sd[1] * ndtri_exp(share), log_beta])

    def start(self, rng: np.random.Generator) -> Floats:
        centre = self._mean * [1, 0, 1]
        return np.asarray(rng.normal(centre, np.minimum(self._sd, [2, 1, 0.5])))

    def probe(self, point: Floats) -> None:
        """The evidence covers the likelihood, which one curve alone does not give."""

    def integrate(self, method: Method, cuts: Floats, size: int) -> Integrals | None:
        return self._checked(1, cuts, size) if method == "grid" else None

    def integrate_moderate(self, cuts: Floats) -> Integrals:
        return self._checked(0, cuts, 0)

    def _checked(self, outer: int, cuts: Floats, size: int) -> Integrals:
        """The error is the change from a rule with three quarters of the nodes each way."""
        rough, fine = (self._product_rule(outer, cuts, size, share) for share in (0.75, 1))
        changes = rough.log_evidence - fine.log_evidence, rough.below - fine.below
        return replace(fine, error=max(float(np.abs(change).max()) for change in changes))

    def _box(self, low: Floats, high: Floats) -> tuple[Floats, Floats, float]:
        """Shrink a box onto the mass, by repeated scans. Also give the log density at the peak."""
        for _ in range(4):
            axes = np.linspace(low, high, 41 if high[2] > low[2] else 33).T
            first, second, log_beta = np.ix_(axes[0], axes[1], np.unique(axes[2]))
            heights = np.where(second < first, self._log_joint(first, second, log_beta), -np.inf)
            inside = np.array((heights >= heights.max() - DEPTH).nonzero())
            step = axes[:, 1] - axes[:, 0]
            low, high = low + step * (inside.min(1) - 1.5), low + step * (inside.max(1) + 1.5)
        return low, high, float(heights.max())

    def _product_rule(self, outer: int, cuts: Floats, size: int, share: float) -> Integrals:
        """For the curve of the `outer` intercept. The inner one runs from it, or up to it."""
        low, high, peak = self._box(self._mean - 12 * self._sd - 3, self._mean + 12 * self._sd + 3)
        log_betas, spacing = np.linspace(low[2], high[2], int(ROWS * share), retstep=True)
        (nodes, weights), (along, widths) = leggauss(7), leggauss(int(INNER * share))
        sums, below = np.zeros(1), np.zeros(cuts.shape)
        for log_beta in log_betas:
            near, far, _ = self._box(np.append(low[:2], log_beta), np.append(high[:2], log_beta))
            rise = self._rise(log_beta)[:, None]
            ends = np.clip(logit(cuts) - rise, near[outer], far[outer])
            even = np.linspace(near[outer], far[outer], int(PIECES * share) + 1)
            edges = np.unique([*even, *ends.ravel()])
            half = np.diff(edges)[:, None] / 2
            alpha = (edges[:-1, None] + half * (nodes + 1)).reshape(-1, 1)
            if outer:
                start, end = np.maximum(alpha, near[0]), np.maximum(alpha, far[0])
            else:
                start, end = np.minimum(alpha, near[1]), np.minimum(alpha, far[1])
            inner = start + (end - start) * (along + 1) / 2
            first, second = (inner, alpha) if outer else (alpha, inner)
            density = np.exp(self._log_joint(first, second, log_beta) - peak)
            density *= (end - start) / 2 * widths * (half * weights).reshape(-1, 1)
            masses, p = density.sum(axis=1), expit(alpha.T + rise)
            moments = [1, log_beta] * np.array(masses.sum())
            by_dose = np.vstack([p, p * p, *cohort_terms(p, size)]) @ masses
            sums = sums + np.r_[moments, (density * first).sum(), (density * second).sum(), by_dose]
            below += (ends.reshape(-1, 1) > alpha.T).dot(masses).reshape(cuts.shape)
        shares = sums / sums[0]
        by_dose = shares[4:].reshape(-1, len(cuts))
        return Integrals(
            log_evidence=peak + log(sums[0] * spacing),
            mean=by_dose[0],
            square=by_dose[1],
            below=below / sums[0],
            predictive=by_dose[2:].T,
            parameters=shares[[2, 3, 1]],
            error=0.0,
        )
