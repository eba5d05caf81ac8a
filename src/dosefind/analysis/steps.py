"""Single steps of an analysis, so that each can be checked by hand."""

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
    """p at each dose, under one of the design's models at a given parameter.

    Args:
        design: A design, its file or its settings.
        parameter: θ for a CRM, (α, log β) for a BLRM, (α₁, α₂, log β) for an ordinal model,
            p at each dose for a beta model, or the index of a curve for a finite prior.
        model: Which of the design's models, counted from 0.

    Example:
        >>> model = {"type": "crm", "skeleton": [0.1, 0.3], "sd": 1}
        >>> dosefind.curve({"doses": [5, 10], "target": 0.3, "model": model}, 0)
        array([0.1, 0.3])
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
    sheet: str | None = None,
    events: Events = None,
) -> float:
    """The grouped binomial likelihood, Π C(n, y) p^y (1 − p)^(n − y).

    With [followup], each pending patient adds a factor 1 − w p. An ordinal model's is multinomial.

    Args:
        design, data, current, as_of, sheet, events: As in `recommend`.
        parameter, model: As in `curve`.
        log: Give the logarithm.

    Example:
        >>> design = {"doses": [5], "target": 0.3, "model": {"type": "beta", "a": 1, "b": 1}}
        >>> round(dosefind.likelihood(design, "1NT", [0.5]), 6)
        0.5
    """
    design = load_design(design)
    chosen = design.models[whole_number("model", model, 0, len(design.models) - 1)]
    trial = read_trial(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    observed = observe(design, trial)
    counts, rates = observed.counts, chosen.rates(observed.ladder, numbers("parameter", parameter))
    logs = counts.endpoint.log_probabilities(rates[..., None])
    total = float(per_patient(counts, *logs)[0] + counts.endpoint.log_ways(counts.tallies).sum())
    total = -np.inf if total <= IMPOSSIBLE else total
    return total if log else float(np.exp(total))


def model_weights(
    evidences: ArrayLike, prior: ArrayLike | None = None, *, log: bool = False
) -> Floats:
    """Each model's prior weight times its evidence, normalized.

    Args:
        evidences: The marginal likelihood of each model.
        prior: Their prior weights, equal by default.
        log: The evidences are logarithms, as `log_evidence` in a result is.

    Example:
        >>> dosefind.model_weights([0.03, 0.01])
        array([0.75, 0.25])
    """
    values = numbers("evidences", evidences).ravel()
    if not log and (values.min() < 0 or not values.any()):
        raise InputError(
            f"evidences: {show(values.tolist())} are not likelihoods. Write numbers above 0."
        )
    weights = np.ones(len(values)) if prior is None else _weights("prior", prior, len(values))
    return posterior_weights(weights, values if log else logs_of(values / values.max())[0])


def model_average(weights: ArrayLike, means: ArrayLike) -> Floats:
    """Σ weight × mean, over the models.

    Args:
        weights: One for each model. They sum to 1.
        means: A number, or a row by dose, for each model.

    Example:
        >>> print(dosefind.model_average([0.75, 0.25], [0.2, 0.4]).round(6))
        0.25
    """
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
