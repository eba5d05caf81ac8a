"""The prior probability that each dose is the MTD: the one whose p is nearest the target.

On a rising curve the MTD is at most dose k when p(k) + p(k + 1) ≥ 2 × target. That is a half-line
in θ for a CRM, and in α at each slope for a BLRM. A finite prior is summed; any other is sampled.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import logit, ndtr

from dosefind.core.arrays import Floats
from dosefind.models.arms.joint import JointModel
from dosefind.models.blrm import BLRM
from dosefind.models.crm import CRM
from dosefind.models.posterior import Posterior
from dosefind.numerics.roots import invert

DRAWS = 20_000
SLOPES = np.linspace(-7, 7, 1401)
"""Standard scores of log β, close enough for a correlation of 0.9999."""


@dataclass(frozen=True, kw_only=True)
class MtdChances:
    of_dose: Floats
    error: float = 0.0
    """The largest standard error, or 0 if nothing was sampled."""


def prior_mtd(prior: Posterior, target: float) -> MtdChances:
    each = [_alone(prior.alone(index), target) for index in range(len(prior.models))]
    return MtdChances(
        of_dose=prior.used_weights @ np.array([part.of_dose for part in each]),
        error=float(prior.used_weights @ [part.error for part in each]),
    )


def _alone(prior: Posterior, target: float) -> MtdChances:
    (model,), (fit,), ladder = prior.models, prior.fits, prior.ladder
    if isinstance(model, CRM) and not isinstance(model, JointModel):
        order = np.argsort(model.skeleton)
        chances = np.empty(len(order))
        chances[order] = crm_chances(crm_boundaries(model, target), model.prior_sd)
        return MtdChances(of_dose=chances)
    if isinstance(model, BLRM) and not isinstance(model, JointModel):
        return MtdChances(of_dose=_blrm_chances(model, model.log_doses(ladder), target))
    curves, masses = fit.atoms or (prior.draws(DRAWS).T, np.full(DRAWS, 1 / DRAWS))
    chances = np.bincount(np.abs(curves - target).argmin(axis=0), masses, len(ladder)).astype(float)
    if fit.atoms and fit.method == "exact":
        return MtdChances(of_dose=chances)
    variance = (chances * (1 - chances)).max() * (masses @ masses)
    return MtdChances(of_dose=chances, error=sqrt(variance))


def crm_boundaries(model: CRM, target: float) -> Floats:
    """The θ at which the MTD passes from each skeleton value to the next higher (Cheung 2011)."""
    labels = np.sort(model.labels)
    on_target = np.sort(model.theta_at(np.full((len(labels), 1), logit(target)))[0][:, 0])
    pairs = np.arange(len(labels) - 1)

    def complement(theta: Floats) -> tuple[Floats, Floats]:
        """1 − the mean p of each pair, which rises with θ as a distribution function does."""
        both = np.exp(model.logs(labels, np.concatenate([theta, theta + 1e-6]))[0])
        means = (both[:-1] + both[1:]) / 2
        here, beyond = means[pairs, pairs], means[pairs, pairs + len(pairs)]
        return 1 - here, (here - beyond) / 1e-6

    low, high = on_target[:-1], on_target[1:]
    levels = np.full(len(pairs), 1 - target)
    return invert(complement, levels, (low + high) / 2, (low, high), lambda a, b: b - a < 1e-12)


def crm_chances(boundaries: Floats, sd: float) -> Floats:
    return _shares(ndtr(boundaries / sd))


def _shares(at_most: Floats) -> Floats:
    return np.asarray(np.maximum(np.diff(at_most, prepend=0, append=1), 0))


def _blrm_chances(model: BLRM, x: Floats, target: float) -> Floats:
    """With odds u at the higher dose of a pair and r u at the lower, the boundary is the root of

    r (1 − target) u² + (1 + r) (1/2 − target) u − target = 0.
    """
    shift = model.prior_sd[1] * SLOPES
    slope = np.exp(np.clip(model.mean[1] + shift, -600, 600))
    ratio = np.exp(-np.minimum(slope * np.diff(x)[:, None], 600))
    a, b = ratio * (1 - target), (1 + ratio) * (0.5 - target)
    larger = np.abs(b) + np.sqrt(b * b + 4 * a * target)
    log_odds = np.log(2 * target / larger if target <= 0.5 else larger / (2 * a))
    tilt, sd = model.alpha_given_slope
    at_most = ndtr((model.mean[0] + tilt * shift + slope * x[1:, None] - log_odds) / sd)
    masses = np.exp(-(SLOPES**2) / 2)
    return _shares(at_most @ (masses / masses.sum()))
