"""Single steps of an analysis, so that each can be checked by hand."""

from math import lgamma

import numpy as np
from numpy.typing import ArrayLike

from dosefind.core.arguments import numbers, probabilities, whole_number
from dosefind.core.arrays import Floats
from dosefind.core.endpoints import IMPOSSIBLE
from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.engine.observed import observe
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.reader import AsOf, Current, Data, Events, read_trial
from dosefind.models.averaging import average, posterior_weights
from dosefind.models.likelihood import log_likelihood as per_patient
from dosefind.models.likelihood import logs_of


def curve(design: DesignLike, parameter: ArrayLike, *, model: int = 0) -> Floats:
    """p at each dose, under one of the design's models (counted from 0) at a given parameter.

    The parameter is θ for a CRM, (α, log β) for a BLRM, p at each dose for a beta model, and the
    index of a curve for a finite prior.
    """
    design = load_design(design)
    chosen = design.models[whole_number("model", model, 0, len(design.models) - 1)]
    return chosen.curve(design.ladder, numbers("parameter", parameter))


def likelihood(
    design: DesignLike,
    data: Data,
    parameter: ArrayLike,
    *,
    model: int = 0,
    log: bool = False,
    current: Current = None,
    as_of: AsOf = None,
    events: Events = None,
) -> float:
    """The grouped binomial likelihood, Π C(n, y) p^y (1 − p)^(n − y), at a parameter as in `curve`.

    With [followup], each pending patient adds a factor 1 − w p.
    """
    design = load_design(design)
    chosen = design.models[whole_number("model", model, 0, len(design.models) - 1)]
    observed = observe(
        design, read_trial(design, data, current=current, as_of=as_of, events=events)
    )
    counts, p = observed.counts, chosen.curve(observed.ladder, numbers("parameter", parameter))
    pairs = zip(counts.evaluated.tolist(), counts.dlts.tolist(), strict=True)
    ways = sum(lgamma(n + 1) - lgamma(y + 1) - lgamma(n - y + 1) for n, y in pairs)
    total = float(per_patient(counts, *logs_of(p[:, None]))[0]) + ways
    total = -np.inf if total <= IMPOSSIBLE else total
    return total if log else float(np.exp(total))


def model_weights(
    evidences: ArrayLike, prior: ArrayLike | None = None, *, log: bool = False
) -> Floats:
    """Each model's prior weight (equal by default) times its evidence, normalized.

    With `log`, the evidences are logarithms, as `log_evidence` in a result is.
    """
    values = numbers("evidences", evidences).ravel()
    if not log and (values.min() < 0 or not values.any()):
        raise InputError(
            f"evidences: {show(values.tolist())} are not likelihoods. Write numbers above 0."
        )
    weights = np.ones(len(values)) if prior is None else _weights("prior", prior, len(values))
    return posterior_weights(weights, values if log else logs_of(values / values.max())[0])


def model_average(weights: ArrayLike, means: ArrayLike) -> Floats:
    """Σ weight × mean, where `means` has a number, or a row by dose, for each model."""
    values = np.atleast_1d(numbers("means", means))
    return np.asarray(average(_weights("weights", weights, len(values)), list(values[:, None]))[0])


def _weights(name: str, weights: ArrayLike, models: int) -> Floats:
    values = probabilities(name, weights).ravel()
    if len(values) != models or abs(values.sum() - 1) > 1e-6:
        raise InputError(
            f"{name}: {show(values.tolist())} cannot weigh {models} models. Give one weight for "
            "each, summing to 1."
        )
    return values
