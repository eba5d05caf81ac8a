"""Weighted samples from EffTox's posterior, for one trial or for many at once.

The likelihood is that of the DLTs, times that of the responses, times a factor for their
association, which stays near 1. So each margin is sampled by itself, from a distribution fitted to
its posterior, and the pairs are then reweighted for the association.

The points are randomly shifted lattices. Their spread from one to the next measures the error.
Arrays here have the trials first and the points last.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import log, pi

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.joint import ALL_KNOWN
from dosefind.numerics.lattice import normal_batch
from dosefind.numerics.logistic import inverse_logit

DLT, RESPONSE, PSI = slice(0, 2), slice(2, 5), slice(5, 6)
"""The places of each part's parameters, among the six."""
STRETCH = 0.35
"""A normal z becomes sinh(STRETCH z) / STRETCH, whose tails outlast those of the posterior."""
PILOT_WIDTH = 1.3
"""A pilot is so much wider than the curvature at the mode suggests, to find any skew."""
MAX_LOGIT = 40.0
FAINT = -30.0
"""Log weights this far below the largest are raised, to stay clear of slow subnormal numbers."""
NEWTON_STEPS, AT_MODE = 200, 0.01
PSI_GRID = np.linspace(-8, 8, 65)
"""In prior standard deviations."""
STANDARD_ERRORS = 3


@dataclass(frozen=True, kw_only=True, eq=False)
class EffToxPrior:
    mean: Floats
    sd: Floats
    x: Floats
    """At each dose: log dose − mean log dose."""

    def powers(self, part: slice) -> Floats:
        """(doses, parameters): 1, x and, for the response, x²."""
        return np.vander(self.x, part.stop - part.start, increasing=True)


@dataclass(frozen=True, kw_only=True)
class Effort:
    size: int
    """Of each lattice: a prime, of which 2 is a primitive root."""
    lattices: int
    dtype: type[np.floating]


@dataclass(frozen=True, kw_only=True, eq=False)
class Points:
    """(6, points): standard points, and the log density of each coordinate."""

    values: Floats
    log_density: Floats


@lru_cache(8)
def _points(effort: Effort, seed: int) -> Points:
    rng = np.random.default_rng([seed, effort.size, effort.lattices])
    z = np.hstack([normal_batch(rng, 6, effort.size)[1] for _ in range(effort.lattices)])
    values = np.sinh(STRETCH * z) / STRETCH
    log_density = -(z**2 + log(2 * pi)) / 2 - np.log(np.cosh(STRETCH * z))
    return Points(values=values.astype(effort.dtype), log_density=log_density.astype(effort.dtype))


@dataclass(frozen=True, kw_only=True, eq=False)
class Proposal:
    """For one part of the parameters: centre + root @ standard points."""

    part: slice
    centre: Floats
    """(trials, parameters)"""
    root: Floats
    """(trials, parameters, parameters): a Cholesky factor."""

    def take(self, trials: slice) -> "Proposal":
        return Proposal(part=self.part, centre=self.centre[trials], root=self.root[trials])

    def draw(self, prior: EffToxPrior, points: Points) -> tuple[Floats, Floats]:
        """The parameters, and log(prior density / proposal density) at each."""
        part, dtype = self.part, points.values.dtype
        values = self.root.astype(dtype) @ points.values[part]
        values += self.centre.astype(dtype)[..., None]
        z = (values - prior.mean[part, None].astype(dtype)) / prior.sd[part, None].astype(dtype)
        scales = self.root.diagonal(axis1=1, axis2=2) / prior.sd[part] / np.sqrt(2 * pi)
        log_ratio = -np.square(z).sum(axis=1) / 2 - points.log_density[part].sum(axis=0)
        return values, log_ratio + np.log(scales).sum(axis=1, keepdims=True).astype(dtype)


def margin(logits: Floats, events: Floats, patients: Floats) -> tuple[Floats, Floats]:
    """The rates, and the binomial log-likelihood. Counts are (trials, doses)."""
    odds = np.exp(logits.clip(-MAX_LOGIT, MAX_LOGIT, out=logits))
    total = 1 + odds
    log_likelihood = events[:, None] @ logits - patients[:, None] @ np.log(total)
    return np.divide(odds, total, out=odds), log_likelihood[:, 0]


def log_association(paired: Floats, p: Floats, r: Floats, psi: Floats) -> Floats:
    """Σ log[P(outcome) / its probability if independent], over the patients with B, T, E and N.

    With c = tanh(ψ / 2), those ratios are 1 + c (DLT − p)(response − r), where each is 1 or 0.
    """
    c = np.tanh(psi / 2) * (1 - np.finfo(psi.dtype).eps)  # So that no ratio is rounded to 0.
    with_dlt, without, responded, failed = c * (1 - p), -c * p, 1 - r, -r
    pairs = (with_dlt, responded), (with_dlt, failed), (without, responded), (without, failed)
    total = np.zeros_like(psi)
    for patients, (first, second) in zip(paired, pairs, strict=True):
        if patients.any():
            ratio = first * second
            ratio += 1
            total += patients[:, None] @ np.log(ratio, out=ratio)
    return total[:, 0]


def _masses(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights that sum to 1 in each trial, and the log of their mean before that."""
    peak = log_weights.max(axis=-1, keepdims=True)
    weights = np.exp(np.maximum(log_weights - peak, FAINT))
    total = weights.sum(axis=-1, keepdims=True)
    return weights / total, (peak + np.log(total / weights.shape[-1]))[:, 0]


@dataclass(frozen=True, kw_only=True, eq=False)
class Weighted:
    """One margin's curves, (trials, doses, points), with their masses.

    The masses are the margin's own, plus the change that the association makes to those of the
    pairs. The other margin's weights add almost no error that way. A few masses may be negative.
    """

    curves: Floats
    masses: Floats
    lattices: int

    def average(self, values: Floats | Bools) -> tuple[Floats, Floats]:
        """The posterior means of (trials, rows, points), and each trial's largest error."""
        masses = self.masses.reshape(len(values), 1, self.lattices, -1)
        parts = np.vecdot(values.reshape(*values.shape[:2], self.lattices, -1), masses)
        means = parts.sum(axis=-1)
        residuals = parts - means[..., None] * masses.sum(axis=-1)
        variance = self.lattices * residuals.var(axis=-1, ddof=1).max(axis=1)
        return means.clip(0, 1), STANDARD_ERRORS * np.sqrt(variance)


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    dlt: Weighted
    response: Weighted
    parameters: Sequence[Floats]
    """For each part, (trials, parameters, points)."""
    masses: Floats
    """Of the points as draws of all six parameters. None is negative."""
    log_evidence: Floats

    @cached_property
    def effective_size(self) -> Floats:
        return np.asarray(1 / np.vecdot(self.masses, self.masses))

    @property
    def least_error(self) -> Floats:
        """An event that no point shows may still be as likely as a few points."""
        return STANDARD_ERRORS / self.effective_size


class Sampler:
    def __init__(self, prior: EffToxPrior, tallies: Ints, effort: Effort, seed: int) -> None:
        """Fits the proposals to each trial. `tallies` is (those of `ALL_KNOWN`, doses, trials)."""
        self._prior, self._effort = prior, effort
        self._pilot = _points(replace(effort, lattices=1), seed)
        self._points = _points(effort, seed)
        counts = np.array(ALL_KNOWN.by_outcome(tallies), self._effort.dtype).transpose(0, 2, 1)
        b, t, e, n, dlt, no_dlt, response, no_response = counts = np.ascontiguousarray(counts)
        self._paired, paired = counts[:4], b + t + e + n
        self._counts = [
            (b + t + dlt, paired + dlt + no_dlt),
            (b + e + response, paired + response + no_response),
        ]
        margins = [
            self._matched(self._at_mode(part, *seen), *seen)
            for part, seen in zip((DLT, RESPONSE), self._counts, strict=True)
        ]
        self._proposals = [*margins, self._of_psi(margins)]

    def _at_mode(self, part: slice, events: Floats, patients: Floats) -> Proposal:
        """Newton's method. A step of δ in a logit is cut to log(1 + δ), so none overshoots."""
        powers, mean = self._prior.powers(part), self._prior.mean[part]
        precision, mode = self._prior.sd[part] ** -2.0, np.tile(mean, (len(events), 1))
        for _ in range(NEWTON_STEPS):
            rate = inverse_logit(mode @ powers.T)
            slope = (events - patients * rate) @ powers - precision * (mode - mean)
            information = powers.T * (patients * rate * (1 - rate))[:, None] @ powers
            covariance = np.linalg.inv(information + np.diag(precision))
            step = (covariance @ slope[..., None])[..., 0]
            longest = np.abs(step @ powers.T * (patients > 0)).max(axis=1, keepdims=True)
            if (longest < AT_MODE).all():
                break
            mode += step * (longest >= AT_MODE) * np.log1p(longest) / np.maximum(longest, AT_MODE)
        return Proposal(part=part, centre=mode, root=PILOT_WIDTH * np.linalg.cholesky(covariance))

    def _weighed(
        self, proposal: Proposal, points: Points, events: Floats, patients: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """One margin's parameters, curves and log weights."""
        values, log_ratio = proposal.draw(self._prior, points)
        logits = self._prior.powers(proposal.part).astype(values.dtype) @ values
        curves, log_likelihood = margin(logits, events, patients)
        return values, curves, log_ratio + log_likelihood

    def _matched(self, pilot: Proposal, events: Floats, patients: Floats) -> Proposal:
        """With the mean and covariance that a pilot finds, and a little of the pilot's own."""
        values, _, log_weights = self._weighed(pilot, self._pilot, events, patients)
        masses = _masses(log_weights)[0][:, None]
        centre = np.vecdot(values, masses)
        apart = values - centre[..., None]
        covariance = (apart * masses) @ apart.mT + 0.02 * pilot.root @ pilot.root.mT
        return Proposal(part=pilot.part, centre=centre, root=np.linalg.cholesky(covariance))

    def _of_psi(self, margins: Sequence[Proposal]) -> Proposal:
        """From its posterior on a grid, with both curves held at their centres."""
        p, r = (inverse_logit(self._prior.powers(m.part) @ m.centre[..., None]) for m in margins)
        mean, sd = self._prior.mean[PSI], self._prior.sd[PSI]
        grid = np.tile(mean + sd * PSI_GRID, (len(p), 1, 1))
        masses = _masses(log_association(self._paired, p, r, grid) - PSI_GRID**2 / 2)[0]
        centre = masses @ PSI_GRID[:, None]
        variance = np.vecdot(masses, (PSI_GRID - centre) ** 2) + np.diff(PSI_GRID)[0] ** 2 / 4
        root = sd * np.sqrt(variance)[:, None, None]
        return Proposal(part=PSI, centre=mean + sd * centre, root=root)

    def sample(self, trials: slice) -> Sample:
        """For some of the trials."""
        proposals, points = [each.take(trials) for each in self._proposals], self._points
        (of_dlt, p, log_dlt), (of_response, r, log_response) = (
            self._weighed(proposal, points, events[trials], patients[trials])
            for proposal, (events, patients) in zip(proposals, self._counts, strict=False)
        )
        psi, log_psi = proposals[-1].draw(self._prior, points)
        log_psi += log_association(self._paired[:, trials], p, r, psi)
        dlt, dlt_evidence = _masses(log_dlt)
        response, response_evidence = _masses(log_response)
        apart, apart_evidence = _masses(log_dlt + log_response)
        joint, joint_evidence = _masses(log_dlt + log_response + log_psi)
        change, lattices = joint - apart, self._effort.lattices
        return Sample(
            dlt=Weighted(curves=p, masses=dlt + change, lattices=lattices),
            response=Weighted(curves=r, masses=response + change, lattices=lattices),
            parameters=(of_dlt, of_response, psi),
            masses=joint,
            log_evidence=dlt_evidence + response_evidence + joint_evidence - apart_evidence,
        )
