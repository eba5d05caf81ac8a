"""The posterior of the ordinal model, as two posteriors of a BLRM's shape.

With σ the logistic function, r = β log(d / reference_dose) and δ = α₁ − α₂,

    P(moderate) = σ(α₁ + r) − σ(α₂ + r) = σ(α₁ + r) × σ(−α₂ − r) × (1 − e^−δ)

So given β, and m moderate events in all, the density is F(α₁) × G(α₂) × (1 − e^−δ)^m for δ > 0.
On an even lattice, integrating out either intercept is then one matrix product. What is left is a
density of the other intercept and log β, which `blrm_fit` takes from there.
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import ceil, log, pi, sqrt
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import no_dlt_yet
from dosefind.core.errors import InputError
from dosefind.models.blrm_fit import BLRMFit, Ridge, slopes
from dosefind.models.fit import Precision
from dosefind.models.normal import CurvePrior
from dosefind.numerics.lattice_sums import ORDER, half_line_matrix, interpolated
from dosefind.numerics.logistic import log_p_and_q
from dosefind.numerics.support import Support, find_support

PRECISIONS = (Precision(tolerance=1e-7, drop=21.0), Precision(tolerance=1e-10, drop=30.0))
MAX_PATIENTS = 1000
"""F and G pull against each other, and with more patients their product could underflow."""
MAX_POINTS = 3001
LEAST_LOG = -340
MODERATE, DLT = 0, 1
"""The place of each intercept."""


@dataclass(frozen=True, kw_only=True, eq=False)
class OrdinalPrior:
    """Of α₁, α₂ and log β."""

    mean: Floats
    sd: Floats

    def log_kernel(self, place: int, values: Floats) -> Floats:
        """One parameter's factor, without 1 / (sd √2π). That of α₁ renormalises the prior of α₂."""
        kernel: Floats = -np.square((values - self.mean[place]) / self.sd[place]) / 2
        if place == MODERATE:
            kernel -= log_ndtr((values - self.mean[DLT]) / self.sd[DLT])
        return kernel


@dataclass(frozen=True, kw_only=True, eq=False)
class _Lattice:
    window: Support
    """Of both intercepts, and as wide in every row."""
    margins: tuple[Floats, Floats]
    """(rows, points): the density of each intercept and log β, over exp(`peak`)."""
    peak: float


class OrdinalRidge(Ridge):
    """Likelihood × prior, with one of the intercepts integrated out."""

    def __init__(
        self, prior: OrdinalPrior, x: Floats, counts: Counts, precision: Precision
    ) -> None:
        self._joint, self.x, self.precision, self._kept = prior, x, precision, DLT
        self.prior = CurvePrior(
            mean=tuple(prior.mean[1:].tolist()), sd=tuple(prior.sd[1:].tolist())
        )
        rows, self.counts = counts.informative()
        self._tried = x[rows]
        self._dlts, self._moderates, self._neither = np.array(
            counts.endpoint.by_outcome(self.counts.tallies), dtype=float
        )
        self._lattices: dict[int, _Lattice] = {}
        self._errors = [0.0]
        centre, drop = prior.mean[2:], precision.drop_for(prior.sd[2], counts.patients)
        reach = prior.sd[2] * np.sqrt(2 * (drop + 3 - np.minimum(self._window(centre).peak, 0)))
        self.log_slopes = find_support(
            lambda scan: self._window(scan[0]).peak[None], centre - reach, centre + reach, drop, 25
        )

    @property
    def error(self) -> float:
        return max(self._errors)

    def of_moderate(self) -> "OrdinalRidge":
        """The same lattices, with α₁ kept in place of α₂."""
        other = copy(self)
        other._kept = MODERATE
        return other

    def _factors(self, log_slope: Floats, alpha: Floats) -> tuple[Floats, Floats]:
        """log F and log G at (rows, points). G has the prior of log β too."""
        first, second = (self._joint.log_kernel(place, alpha) for place in (MODERATE, DLT))
        second += self._joint.log_kernel(2, log_slope)[:, None]
        if len(self._tried):
            logits = alpha + self._tried[:, None, None] * slopes(log_slope)[:, None]
            log_p, log_q = log_p_and_q(logits.reshape(len(logits), -1))
            first += (self._moderates @ log_p + self._neither @ log_q).reshape(alpha.shape)
            of_dlts = self._dlts @ log_p + self._moderates @ log_q
            for each in self.counts.partial:  # Only the absence of a DLT is known of them.
                if each.weight == 1:
                    of_dlts += log_q[each.row]
                else:
                    of_dlts += np.log(no_dlt_yet(each.weight, np.exp(log_p[each.row])))
            second += of_dlts.reshape(alpha.shape)
        return first, second

    def _log_gap(self, gap: Floats) -> Floats:
        """log (1 − e^−δ)^m"""
        return np.asarray(self._moderates.sum() * np.log(np.maximum(-np.expm1(-gap), 1e-300)))

    def _window(self, log_slope: Floats) -> Support:
        """For each slope, the range that holds both intercepts."""

        def profile(alpha: Floats) -> Floats:
            first, second = self._factors(log_slope, alpha)
            points = np.arange(alpha.shape[1])
            gaps = self._log_gap((alpha[:, 1:2] - alpha[:, :1]) * np.maximum(points, 0.3))
            steps = points - points[:, None]
            joint = np.where(steps >= 0, gaps[:, steps], -np.inf)
            joint += first[:, None] + second[:, :, None]
            return np.asarray(np.maximum(joint.max(axis=1), joint.max(axis=2)))

        mean, sd, drop = self._joint.mean[:2], self._joint.sd[:2].max(), self.precision.drop
        # The slope of the log-likelihood in an intercept is seldom beyond ±n. A scan whose end is
        # inside the support moves that end outwards.
        reach = sd * (min(sd * self.counts.patients, 15) + sqrt(2 * drop))
        reach = np.full(len(log_slope), reach + sqrt(self.counts.patients))
        return find_support(profile, mean.min() - reach, mean.max() + reach, drop, points=21)

    def _margins(self, first: Floats, second: Floats, step: float) -> tuple[Floats, Floats]:
        kernel = np.exp(np.maximum(self._log_gap(step * np.arange(first.shape[1])), LEAST_LOG))
        matrix = half_line_matrix(step * kernel)
        return first * (second @ matrix), second * (first @ matrix.T)

    def _lattice(self, log_slope: Floats) -> _Lattice:
        """Refined until it agrees with a lattice of every other point."""
        if found := self._lattices.get(len(log_slope)):
            return found
        span, tolerance = self._window(log_slope), self.precision.tolerance
        width = float(
            (span.high - span.low)[span.peak > span.peak.max() - self.precision.drop].max()
        )
        low = (span.low + span.high - width) / 2
        information = self._joint.sd[:2].min() ** -2 + self.counts.patients / 4 + 5
        step = 5.5 / sqrt(information) / -log(tolerance)
        while True:
            points = min(2 * max(ceil(width / step / 2), 2 * ORDER) + 1, MAX_POINTS)
            offsets, step = np.linspace(0, width, points), width / (points - 1)
            logs = self._factors(log_slope, low[:, None] + offsets)
            peaks = [each.max(axis=1, keepdims=True) for each in logs]
            first, second = (
                np.exp(np.maximum(each - peak, LEAST_LOG))
                for each, peak in zip(logs, peaks, strict=True)
            )
            peak = float((peaks[0] + peaks[1]).max())
            scale = np.exp(np.maximum(peaks[0] + peaks[1] - peak, LEAST_LOG))
            margins = self._margins(first, second, step)
            masses = (margins[DLT] * scale).sum(axis=1)
            coarse = self._margins(first[:, ::2], second[:, ::2], 2 * step)[DLT] * scale
            # Halving the step divides the error by up to 2^ORDER; a fifth of that is claimed.
            error = np.abs(2 * coarse.sum(axis=1) - masses).sum() / masses.sum() * 5 / 2**ORDER
            if error <= tolerance or points == MAX_POINTS:
                break
            step *= 0.85 * (tolerance / error) ** (1 / ORDER)
        at_edges = sum((each[:, [0, -1]] * scale).sum() for each in margins) / masses.sum()
        # The step was chosen so that interpolation adds no more than the tolerance.
        self._errors.append(float(error + at_edges) + tolerance)
        found = self._lattices[len(log_slope)] = _Lattice(
            window=Support(low=low, high=low + width, mode=span.mode, peak=span.peak),
            margins=(margins[MODERATE] * scale, margins[DLT] * scale),
            peak=peak - log(self._joint.sd[MODERATE] * sqrt(2 * pi)),
        )
        return found

    def alphas(self, log_slope: Floats) -> Support:
        return self._lattice(log_slope).window

    def log_density(self, log_slope: Floats, alpha: Floats) -> Floats:
        """`alpha` must lie alike in the window of every row."""
        lattice = self._lattice(log_slope)
        margin, window = lattice.margins[self._kept], lattice.window
        places = (alpha[0] - window.low[0]) / (window.high[0] - window.low[0])
        density = interpolated(margin, places * (margin.shape[1] - 1))
        return np.asarray(np.log(np.maximum(density, 1e-300)) + lattice.peak)


class OrdinalFit(BLRMFit):
    """The posterior of the DLT rate. `moderate` is that of the rate of at least moderate events."""

    def __init__(
        self, prior: OrdinalPrior, x: Floats, counts: Counts, precision: Precision
    ) -> None:
        if counts.patients > MAX_PATIENTS:
            raise InputError(
                f"data: {counts.patients:,} patients pass the ordinal model's limit of "
                f'{MAX_PATIENTS:,}. Use type = "blrm".'
            )
        self._both = OrdinalRidge(prior, x, counts, precision)
        super().__init__(self._both)

    @cached_property
    def moderate(self) -> BLRMFit:
        return BLRMFit(self._both.of_moderate())

    @cached_property
    def parameters(self) -> dict[str, Any]:
        own = super().parameters
        return {
            "alpha_moderate": self.moderate.parameters["alpha"],
            "alpha_dlt": own["alpha"],
            "log_beta": own["log_beta"],
        }
