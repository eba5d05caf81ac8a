"""Independent Beta(a, b) priors, one for each dose: the conjugate reference.

y DLTs in n patients give Beta(a + y, b + n − y). A patient in follow-up contributes
1 − w p = (1 − w) p + (1 − p), so m of them give an exact mixture of m + 1 Beta distributions.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator
from scipy.special import betainc, betaln, expit, gammaln, log_expit, logsumexp

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY, IMPOSSIBLE
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Listed, Positive, require, show
from dosefind.models.fit import ROUNDING, Fit, Tail
from dosefind.models.grid import Moments, Tabulator, Tier
from dosefind.models.likelihood import with_late_dlts
from dosefind.models.model import Model, Statement, Variants, one_per_dose

Shape = Annotated[
    Listed[Annotated[Positive, require(lambda v: 1e-6 <= v <= 1e6, "{} is outside 1e-6 to 1e6.")]],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
]
"""One number for all doses, or one for each."""


class Beta(Model):
    type: Literal["beta"] = "beta"
    a: Shape
    b: Shape

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        for key, values in (("a", self.a), ("b", self.b)):
            if len(values) > 1:
                yield from one_per_dose(key, values, ladder)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        if (
            parameter.size not in (1, len(ladder))
            or not ((parameter >= 0) & (parameter <= 1)).all()
        ):
            raise InputError(f"parameter: {show(parameter.tolist())}. Give p at each dose.")
        return np.broadcast_to(parameter.ravel(), len(ladder))

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> "BetaFit":
        return BetaFit(np.array(self.a), np.array(self.b), counts)

    def tabulator(self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier) -> Tabulator:
        prior = np.array(self.a)[:, None], np.array(self.b)[:, None]

        def moments(tallies: Ints, partial: Partial | None) -> Moments:
            dlts, others = BINARY.by_outcome(tallies)
            a, b = prior[0] + dlts, prior[1] + others
            log_evidence = (betaln(a, b) - betaln(*prior)).sum(axis=0)
            error = ROUNDING * (10 + np.abs(log_evidence))
            if partial is not None:
                error += partial.weights.any(axis=0)  # These are left to the exact mixture.
            below = betainc(a, b, expit(cuts)[:, None, None])
            return Moments(log_evidence=log_evidence, mean=a / (a + b), below=below, error=error)

        return moments

    def prior_variants(self, target: float) -> Variants:
        a, b = np.array(self.a), np.array(self.b)
        return {
            "Beta prior: a doubled": {"a": (2 * a).tolist()},
            "Beta prior: b doubled": {"b": (2 * b).tolist()},
            "Beta prior: a and b doubled": {"a": (2 * a).tolist(), "b": (2 * b).tolist()},
            "Beta prior: a and b halved": {"a": (a / 2).tolist(), "b": (b / 2).tolist()},
        }

    def statement(self, ladder: Ladder) -> Statement:
        a, b = (show(v if len(v) > 1 else v[0]) for v in (self.a, self.b))
        return Statement(
            title="Independent beta-binomial model",
            formula="p(d) ~ Beta(a, b), separately at each dose",
            prior=f"a is {a} and b is {b}.",
        )


class BetaFit(Fit):
    """At each dose, a mixture of Beta distributions: arrays are (doses, components)."""

    def __init__(self, a: Floats, b: Floats, counts: Counts) -> None:
        doses = len(counts.dlts)
        waiting = np.bincount([each.row for each in counts.partial], minlength=doses)
        # The coefficient of p^k (1 − p)^(m − k) in the product over patients in follow-up.
        log_terms = np.full((doses, waiting.max() + 1), IMPOSSIBLE)
        log_terms[:, 0] = 0
        for each in counts.partial:
            with_late_dlts(log_terms[each.row], [each.weight])
        k = np.minimum(np.arange(log_terms.shape[1]), waiting[:, None])
        self._a = (a + counts.dlts)[:, None] + k
        self._b = (b + counts.evaluated - counts.dlts + waiting)[:, None] - k
        self._log_beta = betaln(self._a, self._b)
        log_terms += self._log_beta
        totals = logsumexp(log_terms, axis=1) if counts.partial else log_terms[:, 0]
        self._shares = np.exp(log_terms - totals[:, None])
        self.log_evidence = float((totals - betaln(a, b)).sum())
        self.error = ROUNDING * (10 + float(gammaln(self._a + self._b + 1).max()))

    def _mixed(self, values: Floats) -> Floats:
        """Average (..., doses, components) over the components."""
        return np.asarray((values * self._shares).sum(axis=-1))

    @cached_property
    def mean(self) -> Floats:
        return self._mixed(self._a / (self._a + self._b))

    @cached_property
    def variance(self) -> Floats:
        total = self._a + self._b
        means = self._a / total
        return self._mixed(means * (1 - means) / (total + 1) + (means - self.mean[:, None]) ** 2)

    @property
    def parameters(self) -> dict[str, Any]:
        if self._shares.shape[1] == 1:
            return {"a": self._a[:, 0].tolist(), "b": self._b[:, 0].tolist()}
        return {"a": self._a.tolist(), "b": self._b.tolist(), "masses": self._shares.tolist()}

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        at = cuts.T[:, :, None]
        log_density = self._a * log_expit(at) + self._b * log_expit(-at) - self._log_beta
        below = self._mixed(betainc(self._a, self._b, expit(at)))
        return Tail(below=below.T, density=self._mixed(np.exp(log_density)).T, error=self.error)

    def _beta_binomial(self, rows: Ints | slice, size: int) -> Floats:
        k = np.arange(size + 1.0)[:, None, None]
        log_ways = -np.log(size + 1) - betaln(k + 1, size - k + 1)
        log_terms = betaln(self._a[rows] + k, self._b[rows] + size - k) - self._log_beta[rows]
        return np.asarray((np.exp(log_ways + log_terms) * self._shares[rows]).sum(axis=-1).T)

    def predictive(self, size: int) -> Floats:
        return self._beta_binomial(slice(None), size)

    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        tails = np.empty((2, len(rows)))
        for i, y in enumerate(dlts):
            terms = self._beta_binomial(rows[i : i + 1], int(patients[i]))[0]
            tails[:, i] = terms[: y + 1].sum(), terms[y:].sum()
        return tails

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        picks = np.array([rng.choice(len(row), size, p=row / row.sum()) for row in self._shares])
        a, b = (np.take_along_axis(shape, picks, axis=1) for shape in (self._a, self._b))
        return rng.beta(a, b)
