"""What a recommendation says of responses: by dose, and by the shape of the curve."""

from typing import Any, NamedTuple

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Dose, plain
from dosefind.engine.live import Verdict
from dosefind.engine.observed import Observed
from dosefind.models.posterior import Posterior
from dosefind.models.response.model import ResponseModel
from dosefind.policies.policy import Policy


class ResponseModelRow(NamedTuple):
    name: str
    type: str
    shape: str
    """rising, plateau or umbrella."""
    peak: Dose
    """The lowest dose that has the curve's highest rate."""
    prior_weight: float
    weight: float
    log_evidence: float
    mean: list[float]
    parameters: dict[str, Any]

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"peak": plain(self.peak), "mean": [*self.mean]}


def response_models(posterior: Posterior | None) -> tuple[ResponseModelRow, ...]:
    if posterior is None:
        return ()
    return tuple(
        ResponseModelRow(
            name=model.name,
            type=model.type,
            shape=model.shape(posterior.ladder).kind,
            peak=posterior.doses[model.shape(posterior.ladder).peak],
            prior_weight=model.weight,
            weight=float(weight),
            log_evidence=fit.log_evidence,
            mean=fit.mean.tolist(),
            parameters=fit.parameters,
        )
        for model, fit, weight in zip(
            posterior.models, posterior.fits, posterior.weights, strict=True
        )
        if isinstance(model, ResponseModel)
    )


def levelled_off(posterior: Posterior, weights: Floats) -> Floats | None:
    """For each dose, the weight of the curves that rise no further above it.

    None unless the curves differ in where they peak: one shape alone is an assumption.
    """
    peaks = [
        m.shape(posterior.ladder).peak for m in posterior.models if isinstance(m, ResponseModel)
    ]
    if len(set(peaks)) < 2:
        return None
    return np.asarray(np.bincount(peaks, weights, len(posterior.ladder)).cumsum().clip(0, 1))


def response_columns(
    observed: Observed, policy: Policy, verdict: Verdict, level: float
) -> dict[str, Any]:
    """The further columns of the table by dose; none for a design without [efficacy]."""
    posterior, efficacy, state = verdict.response, policy.plan.efficacy, observed.state
    if posterior is None or efficacy is None or observed.pending_responses is None:
        return {}
    lower, upper = posterior.interval(level)
    columns = {
        "assessed": state.response_tallies[0, :, 0],
        "responses": state.response_tallies[1, :, 0],
        "responses_pending": observed.pending_responses.sum(axis=(0, 2)),
        "response_mean": posterior.mean,
        "response_lower": lower,
        "response_upper": upper,
        "p_futile": verdict.summaries.of_response.below[efficacy.at_least][:, 0].clip(0, 1),
        **policy.scores(state, verdict.summaries),
    }
    levelled = levelled_off(posterior, posterior.weights)
    return columns if levelled is None else columns | {"p_levelled_off": levelled}
