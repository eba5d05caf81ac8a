"""One model's posterior. A posterior is, wherever it can be, a weighted set of whole curves."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import comb, exp, log, sqrt
from typing import Any

import numpy as np
from scipy.special import bdtr, logit

from dosefind.core.arrays import Floats, Ints
from dosefind.core.errors import InputError
from dosefind.models.likelihood import logs_of
from dosefind.numerics.blocks import blocks

ROUNDING = 2e-15
"""The least error that is ever claimed."""
RESOLVED_COHORT = 12
"""The nodes of a posterior also resolve the likelihood of this many more patients."""


@dataclass(frozen=True, kw_only=True)
class Precision:
    """What quadrature aims for at one level of effort."""

    tolerance: float
    drop: float
    """The range integrated ends where the log density is this far below its peak."""

    def drop_for(self, prior_sd: float, patients: int) -> float:
        """Where the likelihood can level off, a low plateau as wide as the prior may lie beside a
        narrow peak. The drop grows by the log of that ratio of widths."""
        return self.drop + log(1 + prior_sd * sqrt(patients))

    def floor(self, log_density: float, patients: int) -> float:
        """The error that no refinement removes: the mass out of range, and rounding."""
        return exp(-self.drop) + ROUNDING * (5 + abs(log_density) + patients / 10)


PRECISIONS = (Precision(tolerance=2e-9, drop=24.0), Precision(tolerance=1e-13, drop=36.0))


@dataclass(frozen=True, kw_only=True)
class Tail:
    below: Floats
    """P(logit p ≤ cut)"""
    density: Floats
    """Its derivative in the cut; 0 for a finite set of curves."""
    error: float


class Fit(ABC):
    """The posterior of p at every dose of a ladder."""

    method = "exact"
    log_evidence: float
    """log ∫ likelihood × prior, without binomial coefficients."""
    error: float = ROUNDING
    """An estimate of the largest error in any mean or predictive probability given so far."""
    atoms: tuple[Floats, Floats] | None = None
    """The curves (doses, curves) and their masses, where the posterior is a finite set."""

    @property
    @abstractmethod
    def mean(self) -> Floats: ...

    @property
    @abstractmethod
    def variance(self) -> Floats: ...

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """Summaries of the model's own parameters, as plain data."""

    @property
    def plugin(self) -> Floats:
        """p at the posterior mean of the parameter."""
        raise InputError("The plug-in estimate is for crm models only. Use the mean or the median.")

    @property
    def moderate(self) -> "Fit":
        """The posterior of the rate of at least a moderate event."""
        raise InputError('Only a model of type "ordinal" estimates the rate of moderate events.')

    @property
    def response(self) -> "Fit":
        """The posterior of the response rate, under a joint model."""
        raise InputError('Only a model of type "efftox" fits responses together with DLTs.')

    @abstractmethod
    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        """At cuts on the logit scale, (doses, cuts), to the fit's own tolerance by default."""

    @abstractmethod
    def predictive(self, size: int) -> Floats:
        """(doses, size + 1): the probability of k DLTs in `size` new patients."""

    @abstractmethod
    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        """(2, rows): P(Y ≤ y) and P(Y ≥ y), for Y DLTs in as many new patients at those doses."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """(doses, size): whole curves."""


class WeightedCurves(Fit):
    """Every summary that is an average over curves, written once."""

    curves: Floats
    """(doses, curves)"""
    masses: Floats

    def expect(self, of: Callable[[Floats], Floats], size: int = 1, rough: bool = False) -> Floats:
        """The posterior mean of a function of p, from (doses, curves) to (..., curves).

        `size` says that it is as sharp, and as costly, as the likelihood of so many patients.
        `rough` takes the nodes as they are, without a check of the error.
        """
        parts = blocks(len(self.masses), len(self.curves) * size)
        return np.asarray(sum(of(self.curves[:, part]) @ self.masses[part] for part in parts))

    @cached_property
    def mean(self) -> Floats:
        return np.minimum(self.expect(lambda p: p), 1)

    @cached_property
    def variance(self) -> Floats:
        mean = self.mean[:, None]
        return self.expect(lambda p: np.square(p - mean))

    def predictive(self, size: int) -> Floats:
        return self.expect(_binomial_terms(size), size).T

    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        # The posterior has seen these patients, so its nodes already resolve their likelihood.
        observed = list(zip(rows.tolist(), patients.tolist(), dlts.tolist(), strict=True))

        def tails(p: Floats) -> Floats:
            return np.stack([_binomial_tails(p[row], n, y) for row, n, y in observed], axis=1)

        return self.expect(tails, rough=True)


def _binomial_terms(n: int) -> Callable[[Floats], Floats]:
    """C(n, k) p^k (1 − p)^(n − k) for each k. For the usual few patients, products beat `exp`."""
    ways = [float(comb(n, k)) for k in range(n + 1)]

    def by_products(p: Floats) -> Floats:
        products = np.empty((n + 1, *p.shape))
        products[0] = 1
        for k in range(n):
            np.multiply(products[k], p, out=products[k + 1])
        q, power = 1 - p, np.ones(p.shape)
        for k in reversed(range(n)):
            power *= q
            products[k] *= power
            products[k] *= ways[k]
        return products

    if n <= 30:
        return by_products
    powers = np.column_stack([np.log(ways), np.arange(n + 1), np.arange(n, -1, -1)])
    return lambda p: np.exp(np.tensordot(powers, [np.ones(p.shape), *logs_of(p)], 1))


def _binomial_tails(p: Floats, n: int, y: int) -> Floats:
    """P(Y ≤ y) and P(Y ≥ y). For the usual few patients, products are far quicker than `bdtr`."""
    if n > 60:
        return np.stack([bdtr(y, n, p), 1 - bdtr(y - 1, n, p) if y else np.ones_like(p)])
    q = 1 - p
    # Horner's rule: after step k, total is Σ C(n, j) p^j q^(k − j) over j ≤ k.
    power = total = last = np.ones_like(p)
    for k in range(1, y + 1):
        power = power * p
        last = float(comb(n, k)) * power
        total = total * q + last
    rest = np.ones_like(p)
    for _ in range(n - y):
        rest *= q
    return np.array([total * rest, 1 - (total - last) * rest])


class FiniteFit(WeightedCurves):
    """A posterior on finitely many curves: a finite prior, or a weighted sample."""

    def __init__(self, curves: Floats, log_masses: Floats) -> None:
        """`log_masses` is log(prior mass × likelihood) for each curve."""
        peak = float(log_masses.max())
        masses = np.exp(log_masses - peak)
        self.curves, self.masses = curves, masses / masses.sum()
        self.log_evidence = peak + float(np.log(masses.sum()))
        self.atoms = (curves, self.masses)
        self.error = ROUNDING * (1 + min(abs(peak), 1e6))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"masses": self.masses.tolist()}

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        logits = logit(self.curves)
        below = np.stack([(logits <= cut[:, None]) @ self.masses for cut in cuts.T], axis=1)
        return Tail(below=below, density=np.zeros_like(below), error=self.error)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self.curves[:, rng.choice(len(self.masses), size, p=self.masses)]
