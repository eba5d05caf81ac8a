"""The posterior of a trial: its models' posteriors, combined."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from dosefind.core.arguments import probabilities, probability, whole_number
from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts
from dosefind.core.ladder import Dose, Ladder
from dosefind.models.averaging import Combine, average, posterior_weights, used_weights
from dosefind.models.fit import Fit
from dosefind.models.model import Model
from dosefind.models.quantiles import quantiles

MAX_COHORT = 1000
MAX_DRAWS = 1_000_000
BAND_DRAWS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The distribution of p at every dose. Arrays have one entry, or one row, for each dose."""

    ladder: Ladder
    models: tuple[Model, ...]
    fits: tuple[Fit, ...]
    prior_weights: Floats
    combine: Combine = "average"

    @classmethod
    def of(
        cls,
        ladder: Ladder,
        models: Sequence[Model],
        counts: Counts,
        combine: Combine = "average",
        effort: int = 0,
    ) -> "Posterior":
        fits = tuple(
            model.fit(ladder, counts, min(effort, model.cost.efforts - 1)) for model in models
        )
        return cls(ladder, tuple(models), fits, np.array([m.weight for m in models]), combine)

    def __repr__(self) -> str:
        return f"<Posterior of {len(self.models)} model(s) at {len(self.ladder)} doses>"

    @property
    def doses(self) -> tuple[Dose, ...]:
        return self.ladder.doses

    @cached_property
    def log_evidence(self) -> Floats:
        """Each model's log marginal likelihood, without binomial coefficients."""
        return np.array([fit.log_evidence for fit in self.fits])

    @cached_property
    def weights(self) -> Floats:
        """The posterior probability of each model."""
        if len(self.fits) == 1:  # A sampled model's evidence would take a further sample.
            return np.ones(1)
        return posterior_weights(self.prior_weights, self.log_evidence)

    @cached_property
    def used_weights(self) -> Floats:
        """The weights in every summary: the same as `weights` unless `select.combine` differs."""
        return used_weights(self.combine, self.prior_weights, self.weights)

    def reweighted(self, prior_weights: Floats, combine: Combine | None = None) -> "Posterior":
        """The posterior under other prior model weights, without fitting again."""
        weights = prior_weights / prior_weights.sum()
        return Posterior(self.ladder, self.models, self.fits, weights, combine or self.combine)

    @cached_property
    def moderate(self) -> "Posterior":
        """Of the rate of at least a moderate event, which includes DLTs. For ordinal models."""
        fits = tuple(fit.moderate for fit in self.fits)
        return Posterior(self.ladder, self.models, fits, self.prior_weights, self.combine)

    @cached_property
    def response(self) -> "Posterior":
        """Of the response rate. For a joint model."""
        fits = tuple(fit.response for fit in self.fits)
        return Posterior(self.ladder, self.models, fits, self.prior_weights, self.combine)

    def alone(self, index: int) -> "Posterior":
        """The posterior under one of the models."""
        return Posterior(self.ladder, (self.models[index],), (self.fits[index],), np.ones(1))

    @property
    def error(self) -> float:
        """An estimate of the largest error in any mean, weight or probability given so far."""
        return max(fit.error for fit in self.fits) * min(len(self.fits), 2)

    @property
    def method(self) -> str:
        """The least exact of the models' methods."""
        methods = {fit.method for fit in self.fits}
        return min(methods - {"exact", "quadrature"} or methods - {"exact"} or methods)

    @cached_property
    def mean(self) -> Floats:
        return average(self.used_weights, [fit.mean for fit in self.fits])

    @cached_property
    def sd(self) -> Floats:
        spreads = [fit.variance + (fit.mean - self.mean) ** 2 for fit in self.fits]
        return np.sqrt(average(self.used_weights, spreads))

    @cached_property
    def median(self) -> Floats:
        return self.quantile(0.5)

    @property
    def plugin(self) -> Floats:
        """For CRM models: p at each one's posterior mean of θ, weighted."""
        return average(self.used_weights, [fit.plugin for fit in self.fits])

    @property
    def parameters(self) -> list[dict[str, Any]]:
        """For each model: θ; α and log β; the Beta parameters; or the masses of the curves."""
        return [fit.parameters for fit in self.fits]

    def below(self, cut: ArrayLike) -> Floats:
        """P(p ≤ cut). A list of cuts gives (doses, cuts)."""
        cuts = probabilities("cut", cut)
        logits = np.clip(logit(cuts.ravel()), -1e300, 1e300)
        at = np.broadcast_to(logits, (len(self.ladder), cuts.size))
        below = average(self.used_weights, [fit.cdf(at).below for fit in self.fits])
        return np.where(cuts.ravel() == 1, 1, np.clip(below, 0, 1)).reshape(-1, *cuts.shape)

    def above(self, cut: ArrayLike) -> Floats:
        """P(p > cut)."""
        return 1 - self.below(cut)

    def quantile(self, level: ArrayLike) -> Floats:
        """The least p whose cumulative probability reaches the level; a list gives a matrix."""
        levels = probabilities("level", level, ends=False)
        parts = [(float(w), fit) for w, fit in zip(self.used_weights, self.fits, strict=True) if w]
        return quantiles(parts, levels.ravel()).reshape(-1, *levels.shape)

    def interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed interval, at each dose separately."""
        tail = (1 - probability("level", level)) / 2
        lower, upper = self.quantile([tail, 1 - tail]).T
        return lower, upper

    def band(self, level: float = 0.95, *, seed: int = 0) -> tuple[Floats, Floats]:
        """A band that holds the whole curve with this probability (Besag and others 1995).

        It is the pointwise interval at the level that keeps that share of seeded draws inside at
        every dose, so its coverage has a standard error of 0.002 at 0.95.
        """
        outside = 1 - probability("level", level)
        depth = np.full(BAND_DRAWS, BAND_DRAWS)
        for values in self.draws(BAND_DRAWS, seed=seed).T:
            order = values.argsort()
            ordered = values[order]
            no_higher = ordered.searchsorted(ordered, side="right")
            no_lower = BAND_DRAWS - ordered.searchsorted(ordered)
            depth[order] = np.minimum(depth[order], np.minimum(no_higher, no_lower))
        tail = (np.sort(depth)[int(outside * BAND_DRAWS)] - 0.5) / BAND_DRAWS
        return self.interval(1 - min(2 * tail, outside))

    def predictive(self, size: int) -> Floats:
        """(doses, size + 1): the probability of k DLTs in a new cohort of this size."""
        size = whole_number("size", size, 0, MAX_COHORT)
        return average(self.used_weights, [fit.predictive(size) for fit in self.fits])

    def count_tails(self, evaluated: Ints, dlts: Ints) -> Floats:
        """(2, doses): P(Y ≤ y) and P(Y ≥ y), were the patients at each dose treated again."""
        rows, tails = evaluated.nonzero()[0], np.ones((2, len(evaluated)))
        if len(rows):
            each = [fit.count_tails(rows, evaluated[rows], dlts[rows]) for fit in self.fits]
            tails[:, rows] = np.clip(average(self.used_weights, each), 0, 1)
        return tails

    def draws(self, size: int = 1000, *, seed: int = 0) -> Floats:
        """(size, doses): independent whole curves."""
        rng = np.random.default_rng(whole_number("seed", seed, 0, 2**128))
        picks = rng.choice(
            len(self.fits), whole_number("size", size, 1, MAX_DRAWS), p=self.used_weights
        )
        curves = np.empty((len(picks), len(self.ladder)))
        for index in np.unique(picks):
            curves[picks == index] = self.fits[index].draw(rng, int((picks == index).sum())).T
        return curves
