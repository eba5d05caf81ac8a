"""The posterior of a BLRM, by quadrature that follows its bent ridge.

Each value of log β is a row, with Gauss-Legendre panels on the posterior of α given β. In a row,
p ≤ c is a half-line in α. Rows are summed by the trapezoid rule, after a sinh map that thins them
in the tails; the sums over the odd and the even rows differ by more than the error of the whole.

Where α is all but known, a row lies wholly on one side of a cut or the other, and the sum over rows
converges slowly. Tail areas then come from rows that run the other way, one for each value of α.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import ceil, log, pi, sqrt
from typing import Any

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.models.fit import RESOLVED_COHORT, Precision, Tail, WeightedCurves
from dosefind.models.likelihood import log_likelihood
from dosefind.models.normal import CurvePrior
from dosefind.numerics.blocks import blocks
from dosefind.numerics.logistic import inverse_logit, log_p_and_q
from dosefind.numerics.panels import ORDER, Panels, panel_nodes
from dosefind.numerics.support import Support, find_support

MAX_NODES = 4_000_000
MAX_KEPT = 1_000_000
"""Curves are kept between sums only up to this many values."""
WIDEST_PANEL = 6.5
"""In α. About twice π, the distance from the real line to the poles of the logistic function."""
FIRST_ROWS = 69
"""Odd, so that every other row makes a coarser rule with the same ends."""
NARROW = 1.0
"""α is all but known if its whole range is under this, as with a standard deviation of 0.07."""


def slopes(log_slope: Floats) -> Floats:
    """β, kept finite."""
    return np.exp(np.minimum(log_slope, 300))


class Ridge:
    """Likelihood × prior, and where it lives."""

    def __init__(self, prior: CurvePrior, x: Floats, counts: Counts, precision: Precision) -> None:
        """`x` is log(d / reference_dose)."""
        self.prior, self.x, self.precision = prior, x, precision
        rows, self.counts = counts.informative()
        self._tried = x[rows]
        # The likelihood is at most 1, so beyond this the prior alone is `drop` below the centre.
        centre = np.array([prior.mean[1]])
        drop = precision.drop_for(prior.prior_sd[1], counts.patients)
        at_centre = self.log_density(centre, np.array([[prior.mean[0]]]))[0]
        reach = prior.prior_sd[1] * np.sqrt(2 * (drop - at_centre))
        self.log_slopes = find_support(
            lambda scan: self.alphas(scan[0]).peak[None],
            centre - reach,
            centre + reach,
            drop,
            points=37,
        )

    @property
    def error(self) -> float:
        """Of `log_density`, as a share of the whole mass."""
        return 0.0

    def log_density(self, log_slope: Floats, alpha: Floats) -> Floats:
        """Up to the prior's constant, at (rows,) and (rows, points)."""
        prior = self.prior
        tilt, sd = prior.alpha_given_slope
        shift = (log_slope - prior.mean[1])[:, None]
        values: Floats = np.square(alpha - (prior.mean[0] + tilt * shift)) * (-0.5 / sd**2)
        values -= np.square(shift / prior.prior_sd[1]) / 2
        if len(self._tried):
            offsets = self._tried[:, None, None] * slopes(log_slope)[:, None]
            for part in blocks(len(alpha), alpha.shape[1] * len(self._tried), 15_000):
                logits = (alpha[part] + offsets[:, part]).reshape(len(self._tried), -1)
                total = log_likelihood(self.counts, *log_p_and_q(logits))
                values[part] += total.reshape(-1, alpha.shape[1])
        return values

    def alphas(self, log_slope: Floats) -> Support:
        """The log-likelihood's slope in α is between −(n − y) and y, which brackets the mode."""
        tilt, sd = self.prior.alpha_given_slope
        drop, dlts = self.precision.drop, int(self.counts.dlts.sum())
        centre = self.prior.mean[0] + tilt * (log_slope - self.prior.mean[1])
        low = centre - sd * (sd * (self.counts.patients - dlts) + sqrt(2 * drop))
        high = centre + sd * (sd * dlts + sqrt(2 * drop))
        return find_support(
            lambda alpha: self.log_density(log_slope, alpha), low, high, drop, points=21
        )


def _sums(rows: int) -> Floats:
    """Ones, and alternating signs: sums over rows with them are a result and its error."""
    return np.column_stack([np.ones(rows), (-1.0) ** np.arange(rows)])


class CrossRows:
    """A row for each of evenly spaced values of α, with panels on the posterior of log β."""

    def __init__(self, ridge: Ridge, alphas: Floats) -> None:
        self._alphas, self._sums = alphas, _sums(len(alphas))
        span, precision, panels = ridge.log_slopes, ridge.precision, 8
        low, high = span.low.repeat(len(alphas)), span.high.repeat(len(alphas))
        while True:
            log_slope = panel_nodes(span.low, span.high, panels)[0]
            values = ridge.log_density(log_slope, np.tile(alphas, (len(log_slope), 1))).T
            peak = float(values.max())
            self._panels = Panels(low, high, np.exp(np.maximum(values - peak, -300)))
            floor = precision.floor(peak, ridge.counts.patients)
            if self._panels.error <= max(precision.tolerance, floor) or 2 * values.size > MAX_NODES:
                break
            panels *= 2

    def below(self, x: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """For a column of each: P(α + β x ≤ level) with its error, and the density there."""
        gaps, at_reference = levels - self._alphas, x == 0
        edges = np.maximum(gaps / np.where(at_reference, 1, x), 1e-300)
        area, height = self._panels.up_to(np.arange(len(self._alphas)), np.log(edges))
        sums = np.where(x > 0, area, self._panels.areas - area) @ self._sums
        sums[:, 1:] = np.where(at_reference, np.inf, np.abs(sums[:, 1:]) + self._panels.error)
        return sums, (height / np.maximum(np.abs(gaps), 1e-300)).sum(axis=1)


class RowSet:
    """One set of rows along the ridge."""

    def __init__(
        self, ridge: Ridge, rows: int, panels: int = 5, widest: float = WIDEST_PANEL
    ) -> None:
        span = ridge.log_slopes
        first, last, mode = (float(value[0]) for value in (span.low, span.high, span.mode))
        # Tail probabilities change fastest where the slope is steep, so rows crowd above the mode.
        centre, scale = mode + (last - mode) / 4, (last - first) / 7
        low, high = np.arcsinh([(first - centre) / scale, (last - centre) / scale]).tolist()
        u, step = np.linspace(low, high, rows, retstep=True)
        self.log_slope = centre + scale * np.sinh(u)
        self.slope = slopes(self.log_slope)
        self.sums = _sums(rows)

        precision = ridge.precision
        alphas = ridge.alphas(self.log_slope)
        low, high, peaks = alphas.low, alphas.high, alphas.peak
        matter = peaks > peaks.max() - precision.drop / 2
        panels = max(panels, ceil((high - low)[matter].max() / widest))
        while True:
            self.alpha = panel_nodes(low, high, panels)
            values = ridge.log_density(self.log_slope, self.alpha)
            peak = float(values.max())
            density = np.exp(np.maximum(values - peak, -300)) * np.cosh(u)[:, None]
            self.panels = Panels(low, high, density)
            floor = precision.floor(peak, ridge.counts.patients)
            if self.panels.error <= max(precision.tolerance, floor) or self.is_largest:
                break
            panels = ceil(1.4 * panels)
        self.error = self.panels.error + floor + ridge.error
        """Of the panels, the range and rounding: all but the spacing of the rows."""
        constant = 2 * pi * ridge.prior.prior_sd[1] * ridge.prior.alpha_given_slope[1]
        self.log_evidence = peak + log(self.panels.total * scale * step / constant)
        self._ridge, self._x, self._negligible = ridge, ridge.x, floor / 2
        self._alphas = float(low[matter].min()), float(high[matter].max())

    @cached_property
    def across(self) -> CrossRows | None:
        """As many rows the other way, if α is all but known."""
        low, high = self._alphas
        if high - low >= NARROW:
            return None
        return CrossRows(self._ridge, np.linspace(low, high, len(self.slope)))

    @property
    def is_largest(self) -> bool:
        return 2 * self.alpha.size > MAX_NODES

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats, Floats]:
        """α, β and (mass, signed mass), without nodes whose mass is negligible in all."""
        masses = self.panels.masses
        ordered = np.sort(masses, axis=None)
        kept = masses >= ordered[ordered.cumsum().searchsorted(self._negligible)]
        rows = kept.nonzero()[0]
        return self.alpha[kept], self.slope[rows], masses[kept][:, None] * self.sums[rows]

    def _curves(self, part: slice) -> Floats:
        alpha, slope, _ = self._nodes
        return inverse_logit(alpha[part] + slope[part] * self._x[:, None])

    @cached_property
    def _kept(self) -> Floats:
        kept = np.empty((len(self._x), len(self._nodes[0])))
        for part in blocks(kept.shape[1], len(kept), 15_000):
            kept[:, part] = self._curves(part)
        return kept

    def weighted_curves(self, size: int) -> Iterator[tuple[Floats, Floats]]:
        weights = self._nodes[2]
        keep = len(weights) * len(self._x) <= MAX_KEPT
        for part in blocks(len(weights), len(self._x) * size):
            yield self._kept[:, part] if keep else self._curves(part), weights[part]


class BLRMFit(WeightedCurves):
    """Each sum uses the fewest rows that meet its tolerance, whatever was asked before."""

    method = "quadrature"

    def __init__(self, ridge: Ridge) -> None:
        self._ridge, self._tolerance = ridge, ridge.precision.tolerance
        self._row_sets = [RowSet(self._ridge, FIRST_ROWS)]
        self.error = 0.0
        self._checked(lambda row_set: row_set.panels.areas @ row_set.sums, self._row_sets)
        self._row_sets = self._row_sets[-1:]
        self.log_evidence = self._row_sets[0].log_evidence

    def _checked(
        self,
        total: Callable[[RowSet], Floats],
        row_sets: list[RowSet],
        tolerance: Floats | float | None = None,
    ) -> Floats:
        """A sum over rows, with (result, error) on its last axis. Halve the step until it holds."""
        needed = self._tolerance if tolerance is None else tolerance
        for row_set in row_sets:
            sums = total(row_set)
            errors = np.abs(sums[..., 1])
            if (errors <= np.maximum(needed, row_set.error / 10)).all() or row_set.is_largest:
                break
            if row_set is row_sets[-1]:
                row_sets.append(
                    RowSet(self._ridge, 2 * len(row_set.slope) - 1, row_set.panels.count)
                )
        if tolerance is None:
            self.error = max(self.error, row_set.error + float(errors.max()))
        return sums[..., 0]

    def expect(self, of: Callable[[Floats], Floats], size: int = 1, rough: bool = False) -> Floats:
        def total(row_set: RowSet) -> Floats:
            return np.asarray(sum(of(p) @ weights for p, weights in row_set.weighted_curves(size)))

        row_sets = self._row_sets
        if size > RESOLVED_COHORT:
            widest = WIDEST_PANEL * sqrt(RESOLVED_COHORT / size)
            row_sets = [RowSet(self._ridge, len(row_sets[0].slope), widest=widest)]
        return self._checked(total, row_sets, np.inf if rough else None)

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        return self.cdf_at(self._ridge.x, cuts, tolerance)

    def cdf_at(self, x: Floats, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        """At any values of log(d / reference_dose), with a row of cuts for each."""
        density = np.empty(cuts.size)
        levels, x = cuts.reshape(-1, 1), np.repeat(x, cuts.shape[1])[:, None]

        def total(row_set: RowSet) -> Floats:
            rows, sums = np.arange(len(row_set.slope)), np.empty((cuts.size, 2))
            for part in blocks(cuts.size, ORDER * len(rows), 1 << 16):
                area, height = row_set.panels.up_to(rows, levels[part] - x[part] * row_set.slope)
                sums[part], density[part] = area @ row_set.sums, height.sum(axis=1)
                if row_set.across:
                    other, height = row_set.across.below(x[part], levels[part])
                    better = other[:, 1] < np.maximum(np.abs(sums[part, 1]), self._tolerance)
                    sums[part][better], density[part][better] = other[better], height[better]
            return sums.reshape(*cuts.shape, 2)

        below = self._checked(total, self._row_sets, tolerance)
        return Tail(below=below, density=density.reshape(cuts.shape), error=self.error)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        row_set = self._row_sets[0]
        masses, values = row_set.panels.masses, (row_set.alpha, row_set.log_slope[:, None])
        means = [float((masses * value).sum()) for value in values]
        a, b = (value - mean for value, mean in zip(values, means, strict=True))
        aa, bb, ab = (float((masses * product).sum()) for product in (a * a, b * b, a * b))
        return {
            "alpha": {"mean": means[0], "sd": sqrt(aa), "variance": aa},
            "log_beta": {"mean": means[1], "sd": sqrt(bb), "variance": bb},
            "corr": ab / sqrt(aa * bb),
        }

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """log β takes the values of closely spaced rows, and α is continuous."""
        row_set = RowSet(self._ridge, max(4 * FIRST_ROWS, 2 * len(self._row_sets[0].slope)))
        rows, alpha = row_set.panels.draw(rng, size)
        return inverse_logit(alpha + row_set.slope[rows] * self._ridge.x[:, None])
