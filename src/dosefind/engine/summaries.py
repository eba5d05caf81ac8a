"""From each model's moments to what the rules need, for one trial or for many."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from dosefind.core.arrays import Floats
from dosefind.core.decisions import Summaries
from dosefind.models.averaging import SAME_WEIGHT, Combine, average, posterior_weights, used_weights
from dosefind.models.fit import Fit
from dosefind.models.grid import Moments
from dosefind.models.posterior import Posterior
from dosefind.policies.policy import Policy


def combined(
    moments: Sequence[Moments],
    prior: Floats,
    combine: Combine,
    cuts: Sequence[float],
    estimate: str,
) -> Summaries:
    """Average the models. `prior` is (models, trials), or (models, 1) for all trials alike.

    A median is not an average of medians: the caller puts it in place of the mean.
    """
    weights: Floats = np.ones(prior.shape)
    used = weights
    if len(moments) > 1:
        weights = posterior_weights(prior, np.array([m.log_evidence for m in moments]))
        used = used_weights(combine, prior, weights)
    mean = point = average(used, [m.mean for m in moments])
    if estimate == "plugin":
        point = average(used, [m.plugin() for m in moments if m.plugin])
    error = average(used, [m.error for m in moments])
    gap: Floats | float = np.inf
    if len(moments) > 1:
        # An error in one evidence moves the weights by no more than as much again.
        error = error + average(weights, [m.error for m in moments])
        if combine == "select":
            second, first = np.sort(weights, axis=0)[-2:]
            gap = np.where(
                (first - second <= SAME_WEIGHT) & (error < SAME_WEIGHT * 10),
                1,
                (first - second) / 2,
            )
    below = average(used, [m.below for m in moments])
    return Summaries(
        mean=mean,
        estimate=point,
        below=dict(zip(cuts, below[: len(cuts)], strict=True)),
        error=error,
        weight_gap=gap,
        moderate_below=below[-1] if len(below) > len(cuts) else None,
    )


def _moments(
    posterior: Posterior, cuts: Sequence[float], moderate_cut: float | None = None
) -> list[Moments]:
    """Of each model. One that is alone is not asked for its evidence, which may take a sample."""
    at = logit(cuts) + np.zeros((len(posterior.ladder), 1))

    def of(fit: Fit) -> Moments:
        mean, tails = fit.mean, [fit.cdf(at)]
        if moderate_cut:
            tails.append(fit.moderate.cdf(np.full((len(at), 1), logit(moderate_cut))))
        return Moments(
            log_evidence=np.array([fit.log_evidence if len(posterior.fits) > 1 else 0.0]),
            mean=mean[:, None],
            below=np.vstack([tail.below.T for tail in tails])[:, :, None],
            plugin=lambda: fit.plugin[:, None],
            error=np.array([max(fit.error, *(tail.error for tail in tails))]),
        )

    return [of(fit) for fit in posterior.fits]


def _summaries(posterior: Posterior, cuts: Sequence[float]) -> Summaries:
    moments = _moments(posterior, cuts)
    return combined(moments, posterior.prior_weights[:, None], "average", cuts, "mean")


class Summariser:
    """Summaries of one trial's posterior, under its own prior model weights or others."""

    def __init__(
        self, posterior: Posterior, policy: Policy, response: Posterior | None = None
    ) -> None:
        self._response = response and _summaries(response, policy.needs.response_cuts)
        self._posterior, self._estimate = posterior, policy.needs.estimate
        self._cuts = sorted({*policy.needs.cuts, *policy.plan.interval})
        self._moderate_cut = policy.needs.moderate_cut

    @cached_property
    def _moments(self) -> list[Moments]:
        return _moments(self._posterior, self._cuts, self._moderate_cut)

    def __call__(self, prior: Floats | None = None, combine: Combine | None = None) -> Summaries:
        """A trial for each column of prior model weights."""
        posterior = self._posterior
        own = prior is None and combine is None
        prior = posterior.prior_weights[:, None] if prior is None else prior
        combine = combine or posterior.combine
        summaries = combined(self._moments, prior, combine, self._cuts, self._estimate)
        if self._response:
            same = np.zeros(summaries.mean.shape[1], dtype=int)
            summaries = summaries.with_response(self._response.take(same))
        if self._estimate != "median":
            return summaries
        variants = [posterior] if own else [posterior.reweighted(w, combine) for w in prior.T]
        return replace(summaries, estimate=np.stack([each.median for each in variants], axis=1))
