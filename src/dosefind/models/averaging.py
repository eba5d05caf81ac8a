"""Bayesian model averaging (Yin and Yuan 2009), and its two alternatives.

Arrays have the models on the first axis and, for a batch, the trials on the last.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from dosefind.core.arrays import Floats

Combine: TypeAlias = Literal["average", "select", "prior"]

SAME_WEIGHT = 1e-9
"""Of models whose weights are this close, "select" takes the first."""


def posterior_weights(prior: Floats, log_evidence: Floats) -> Floats:
    """w_j ∝ prior_j × m_j, where m_j is the marginal likelihood."""
    with np.errstate(divide="ignore"):
        log_weights = np.log(prior) + log_evidence
    weights = np.exp(log_weights - log_weights.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def used_weights(combine: Combine, prior: Floats, posterior: Floats) -> Floats:
    """The weights behind every summary and rule."""
    if combine == "average":
        return posterior
    if combine == "prior":
        return np.broadcast_to(prior / prior.sum(axis=0), posterior.shape)
    leading = posterior >= posterior.max(axis=0) - SAME_WEIGHT
    return np.asarray(leading & (leading.cumsum(axis=0) == 1), dtype=float)


def average(weights: Floats, values: Sequence[Floats]) -> Floats:
    """Σ_j w_j × value_j"""
    if len(values) == 1 and weights[0].size in (1, values[0].shape[-1]):
        return values[0]
    return np.asarray(sum(weight * value for weight, value in zip(weights, values, strict=True)))
