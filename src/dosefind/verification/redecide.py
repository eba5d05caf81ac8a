"""The decision on MCMC's summaries, and whether Monte Carlo error could have changed it.

Replicates of the summaries are made by giving the batch means random normal multipliers, which
keeps the correlation between doses. The design's rules then decide all of them at once.
"""

from functools import partial

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.verification.agreement import Agreement
from dosefind.verification.chains import BATCHES, batch_means
from dosefind.verification.mcmc import Mcmc
from dosefind.verification.precision import SURE

REPLICATES = 2000
WIDER = 1.6
"""MCMC contradicts the analysis only if no replicate agrees with its error this much larger."""


def redecide(mcmc: Mcmc, rng: np.random.Generator) -> Agreement:
    subject = mcmc.subject
    scales = np.concatenate([[0], np.repeat([1, WIDER], REPLICATES)])
    noise = scales[:, None] * rng.standard_normal((len(scales), len(mcmc.runs)))
    used = subject.weights(mcmc.log_evidence + noise * mcmc.evidence_errors)[1].T

    def jitter(batches: Floats) -> Floats:
        multipliers = scales * rng.standard_normal((BATCHES, len(scales)))
        centred = batches - batches.mean(axis=-1, keepdims=True)
        return np.asarray(centred @ multipliers / np.sqrt(BATCHES * (BATCHES - 1)))

    values: Floats = np.zeros(())
    plugin: Floats = np.zeros(())
    for run, route, weight in zip(mcmc.runs, subject.routes.values(), used, strict=True):
        mean, rare_mcse = run.quantities.mean[:-1, :, None], run.rare_mcse[:-1, :, None]
        rare = rare_mcse * scales * rng.standard_normal((*rare_mcse.shape[:2], len(scales)))
        values = values + weight * (mean + jitter(run.batches[:-1]) + rare)
        if subject.result.policy.needs.estimate == "plugin":
            points = run.parameters.mean[:, None] + jitter(batch_means(run.points))
            plugin = plugin + weight * route.curves(points)
    estimate = plugin if plugin.size > 1 else values[0]
    if subject.result.policy.needs.estimate == "median":
        draws = np.array([run.p for run in mcmc.runs])
        batches = _medians(draws.reshape(*draws.shape[:2], BATCHES, -1), used[:, 0])
        medians = _medians(draws.reshape(*draws.shape[:2], 1, -1), used[:, 0])
        # A change of weights is taken to move the median as it moves the mean.
        shift = np.transpose([run.quantities.mean[0] for run in mcmc.runs]) @ (used - used[:, :1])
        estimate = medians + jitter(batches) + shift

    decisions = subject.decide(values[0], estimate, 1 - values[1:])
    alike = np.array([subject.advice(decisions, i) == subject.advised for i in range(len(scales))])
    share, advice = float(alike[scales == 1].mean()), subject.advice(decisions)
    usable = subject.result.verdict.stable and all(check.passed for check in mcmc.health)
    found = partial(Agreement, route="MCMC", advice=advice, share=share)
    if usable and alike[0] and share >= SURE:
        return found(finding="same")
    return found(finding="cannot tell" if alike.any() or not usable else "different")


def _medians(draws: Floats, weights: Floats) -> Floats:
    """(doses, batches) from (models, doses, batches, draws)."""
    pooled = np.concatenate(list(draws), axis=-1)
    each = np.repeat(weights, draws.shape[-1])
    return np.asarray(np.quantile(pooled, 0.5, axis=-1, weights=each, method="inverted_cdf"))
