"""One model's posterior by MCMC, reduced to the quantities that the analysis reports."""

from dataclasses import dataclass, replace

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.models.posterior import MAX_COHORT, Posterior
from dosefind.numerics.diagnostics import Diagnostics, diagnose
from dosefind.verification.subject import Subject


@dataclass(frozen=True, kw_only=True)
class Run:
    """Quantities are (kinds, doses): p, whether p is above each cut, and no DLT in a cohort."""

    points: Floats
    """(parameters, chains, draws)"""
    p: Floats
    """(doses, chains, draws)"""
    divergences: int
    log_evidence: float
    evidence_error: float
    parameters: Diagnostics
    quantities: Diagnostics
    """With the MCSE of `guarded_mcse`."""
    rare_mcse: Floats
    """The part of that MCSE which comes from events too rare to be in the draws."""
    batches: Floats
    """(kinds, doses, batches): means over consecutive stretches of each chain."""


BATCHES = 40


def batch_means(draws: Floats) -> Floats:
    return np.asarray(draws.reshape(*draws.shape[:-2], BATCHES, -1).mean(axis=-1))


def claimed_variances(posterior: Posterior, cuts: list[float], size: int) -> Floats:
    """The variance of each quantity, if the analysis is right."""
    above, clear = posterior.above(cuts).T, posterior.predictive(size)[:, 0]
    twice = posterior.predictive(2 * size)[:, 0] if 2 * size <= min(MAX_COHORT, 12) else clear
    return np.maximum(np.vstack([posterior.sd**2, above * (1 - above), twice - clear**2]), 0)


def guarded_mcse(found: Diagnostics, seen: Floats, claimed: Floats, least_ess: float) -> Floats:
    """The MCSE, with the larger of the draws' variance and the one that the analysis implies.

    Draws that miss a rare tail give an MCSE near 0, and a right answer would then look wrong. They
    say nothing of how well that tail mixes either, so it gets the parameters' least ESS.
    """
    own_ess = np.divide(
        seen, found.mcse**2, out=np.full(seen.shape, least_ess, float), where=found.mcse > 0
    )
    ess = np.where(seen < claimed / 2, np.minimum(own_ess, least_ess), own_ess)
    return np.asarray(np.maximum(found.mcse, np.sqrt(claimed / ess)))


def run_chains(
    subject: Subject, index: int, rng: np.random.Generator, draws: int, target_accept: float
) -> Run:
    route, size = subject.routes[index], subject.result.cohort_size
    chains = route.sample(rng, draws, target_accept)
    points = route.parameters(chains.draws)
    p = route.curves(points.reshape(len(points), -1)).reshape(-1, *points.shape[1:])
    values = np.array([p, *(p > cut for cut in subject.cuts), (1 - p) ** size])
    parameters, quantities = diagnose(points), diagnose(values)
    claimed = claimed_variances(subject.result.posterior.alone(index), subject.cuts, size)
    least_ess = float(min(parameters.bulk_ess.min(), parameters.tail_ess.min()))
    mcse = guarded_mcse(quantities, values.var(axis=(-2, -1), ddof=1), claimed, least_ess)
    log_evidence, evidence_error = route.log_evidence(chains.draws, rng)
    return Run(
        points=points,
        p=p,
        divergences=chains.divergences,
        log_evidence=log_evidence,
        evidence_error=evidence_error,
        parameters=parameters,
        quantities=replace(quantities, mcse=mcse),
        rare_mcse=np.sqrt(np.maximum(mcse**2 - 2 * quantities.mcse**2, 0)),
        batches=batch_means(values),
    )
