"""The hyperbolic Emax curve for a response rate.

    r = Emax × d / (d + ED50),   (a, b) = (logit Emax, log ED50) bivariate normal

In a or b alone, the edge of the region r ≤ c runs off to infinity, which quadrature follows badly.
So the integrals are over s = (a + b) / 2 and t = (a − b) / 2. On each line of fixed s the rate
rises with t from 0 to 1. It equals c at the root of a quadratic in exp(−t).
"""

from collections.abc import Iterator
from functools import cached_property
from math import ceil, hypot, log, pi, sqrt
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import log_expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Number, Pair, Positive, require
from dosefind.models.fit import PRECISIONS, Precision, Tail, WeightedCurves
from dosefind.models.grid import MAX_CELLS, GridNodes, Tier
from dosefind.models.likelihood import log_likelihood
from dosefind.models.model import UNRELATED, Statement, Variants, one_spread, spread_variants
from dosefind.models.normal import Normal
from dosefind.models.response.model import ResponseModel, Shape
from dosefind.numerics.panels import Panels, panel_nodes
from dosefind.numerics.sinc import share_below
from dosefind.numerics.support import Support, find_support

SD = (1.5, 1.0)
LEAST_SD, MAX_SD = 0.1, 5.0
MAX_LINES, MAX_PANELS = 2049, 64


def _spread(power: int) -> object:
    return require(
        lambda pair: all(LEAST_SD <= v ** (1 / power) <= MAX_SD for v in pair),
        f"{{}} is out of range. Standard deviations near {list(SD)} are usual; the limits are "
        f"{LEAST_SD:g} and {MAX_SD:g}.",
    )


class Emax(ResponseModel):
    accepts_unplanned: ClassVar[bool] = True

    type: Literal["emax"] = "emax"
    mean: (
        Annotated[
            Pair[Number],
            require(
                lambda pair: abs(pair[0]) <= 10 and abs(pair[1]) <= 70,
                "{} is out of range. Write logit Emax (within ±10), then the log of the ED50.",
            ),
        ]
        | None
    ) = None
    """By default Emax is 50%, and the ED50 is the geometric mean of the planned doses."""
    sd: Annotated[Pair[Positive], _spread(1)] | None = None
    variance: Annotated[Pair[Positive], _spread(2)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_spread(self.sd or (None if self.variance else SD), self.variance)
        return self

    def prior(self, ladder: Ladder) -> Normal:
        middle = float(np.log(ladder.amounts[ladder.planned, 0]).mean())
        sd = tuple(map(sqrt, self.variance)) if self.variance else self.sd or SD
        return Normal(mean=self.mean or (0.0, middle), sd=sd)

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        ed50, drug = float(np.exp(self.prior(ladder).mean[1])), ladder.drugs[0]
        if not drug.doses[0] / UNRELATED <= ed50 <= drug.doses[-1] * UNRELATED:
            yield ResultWarning(
                "reference-outside",
                f"The prior median ED50 of {self.name}, {drug.label(float(f'{ed50:.3g}'))}, lies "
                "far outside the doses. The second number of its mean is the log of the ED50.",
            )

    def shape(self, ladder: Ladder) -> Shape:
        return Shape(kind="rising", peak=len(ladder) - 1)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.shape != (2,):
            raise InputError(
                f"parameter: {parameter.size} numbers. Give logit Emax and the log of the ED50."
            )
        return np.exp(_logs(ladder, parameter[:1], parameter[1:])[0][:, 0])

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> "EmaxFit":
        return EmaxFit(self.prior(ladder), ladder, counts, PRECISIONS[effort])

    def grid_nodes(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> GridNodes | None:
        """One patient carries at most 0.37 of Fisher information on t, and 0.25 on s."""
        prior = self.prior(ladder)
        (a, b), (sd_a, sd_b) = prior.mean, prior.sd
        information = 1 / sd_a**2 + 1 / sd_b**2 + (tier.fineness / pi) ** 2 / 2
        across = pi / tier.fineness / sqrt(information + 0.37 * patients)
        # A tail area varies along s with the information on t too, since its edge slopes.
        along = 2 * pi / (1.15 * tier.fineness) / sqrt(3 * information + 0.5 * patients)
        reach = tier.reach * np.hypot(sd_a, sd_b) / 2
        counts = ceil(reach / along), ceil(reach / across)
        if 4 * counts[0] * counts[1] * len(ladder) * (len(cuts) + 3) > MAX_CELLS:
            return None
        s, t = np.meshgrid(*(np.arange(-n, n + 1.0) for n in counts))
        s, t = (a + b) / 2 + along * s.ravel(), (a - b) / 2 + across * t.ravel()
        radius = np.hypot((s + t - a) / sd_a, (s - t - b) / sd_b)
        s, t, radius = (each[radius <= tier.reach] for each in (s, t, radius))
        edges = _t_at(ladder, np.broadcast_to(cuts, (len(ladder), len(cuts))), s)[0]
        return GridNodes(
            logs=_logs(ladder, s + t, s - t),
            log_prior=-(radius**2) / 2 + log(along * across / (pi * sd_a * sd_b)),
            below=share_below(t, edges.swapaxes(0, 1), across),
            rim=radius > tier.reach - max(0.25, 1.5 * along / min(sd_a, sd_b)),
        )

    def prior_variants(self, target: float) -> Variants:
        return spread_variants(self.sd or (None if self.variance else SD), self.variance)

    def statement(self, ladder: Ladder) -> Statement:
        return Statement(
            title="Emax response curve",
            formula="r(d) = Emax × d / (d + ED50)",
            prior=f"(logit Emax, log ED50) is {self.prior(ladder)}.",
        )


def _log_doses(ladder: Ladder) -> Floats:
    return np.log(ladder.amounts[:, :1])


def _logs(ladder: Ladder, a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """log r and log(1 − r), (doses, points). 1 − r = (1 − Emax) + Emax × ED50 / (d + ED50)."""
    top, x = log_expit(a), _log_doses(ladder) - b
    share = log_expit(x)
    return top + share, np.logaddexp(top - a, top + share - x)


def _t_at(ladder: Ladder, cuts: Floats, s: Floats) -> tuple[Floats, Floats]:
    """The t at which logit r equals each cut, (doses, cuts, lines), and its derivative in the cut.

    With w = exp(−t), the odds against a response are w (exp(−s) + exp(s) / d) + w² / d.
    """
    x, cut = _log_doses(ladder)[:, :, None], cuts.clip(-1e4, 1e4)[:, :, None]
    linear = np.logaddexp(-s, s - x)
    t = cut - log(2) + np.logaddexp(linear, np.logaddexp(2 * linear, log(4) - cut - x) / 2)
    return t, 1 / (1 + np.exp(np.minimum(cut - x - 2 * t, 0)))


class EmaxFit(WeightedCurves):
    """Evenly spaced lines of fixed s, each with Gauss-Legendre panels on its own range of t.

    The error across lines is estimated from every second line alone.
    """

    method = "quadrature"

    def __init__(
        self, prior: Normal, ladder: Ladder, counts: Counts, precision: Precision, lines: int = 33
    ) -> None:
        self._prior, self._ladder, self._counts, self._precision = prior, ladder, counts, precision
        self._drop = precision.drop_for(max(prior.sd), counts.patients)
        (a, b), at_mean = prior.mean, np.array(prior.mean)[:, None]
        # The likelihood is at most 1, so beyond this the prior alone is `drop` below its mean.
        worst = -float(log_likelihood(counts, *_logs(ladder, *at_mean))[0])
        self._reach = sqrt(2 * (self._drop + worst)) * hypot(*prior.sd) / 2
        centre = np.array([(a + b) / 2])
        span = find_support(
            lambda s: self._ranges(s[0]).peak[None],
            centre - self._reach,
            centre + self._reach,
            self._drop,
            points=25,
        )
        panels = 3
        while True:
            self._s = np.linspace(span.low[0], span.high[0], lines)
            along, across, floor = self._integrate(panels)
            enough = max(precision.tolerance, floor)
            if across > enough and panels < MAX_PANELS:
                panels *= 2
            elif along > enough and lines < MAX_LINES:
                lines = 2 * lines - 1
            else:
                break
        self.error = along + across + floor

    def _log_density(self, s: Floats, t: Floats) -> Floats:
        """At (lines, points) of t. The Jacobian of the change from (a, b) is 2."""
        point = np.array([s[:, None] + t, s[:, None] - t]).reshape(2, -1)
        values = log_likelihood(self._counts, *_logs(self._ladder, *point))
        return np.asarray(values + self._prior.log_density(point) + log(2)).reshape(t.shape)

    def _ranges(self, s: Floats) -> Support:
        centre = np.full(len(s), (self._prior.mean[0] - self._prior.mean[1]) / 2)
        low, high = centre - self._reach, centre + self._reach
        return find_support(lambda t: self._log_density(s, t), low, high, self._drop, points=25)

    def _integrate(self, panels: int) -> tuple[float, float, float]:
        """Set the nodes and masses. The errors along s, along t, and beyond any refinement."""
        s, ranges = self._s, self._ranges(self._s)
        t = panel_nodes(ranges.low, ranges.high, panels)
        values = self._log_density(s, t)
        peak = float(values.max())
        self._panels = Panels(ranges.low, ranges.high, np.exp(values - peak))
        self.log_evidence = peak + log(self._panels.total * (s[1] - s[0]))
        self._points = np.array([s[:, None] + t, s[:, None] - t]).reshape(2, -1)
        self.curves = np.exp(_logs(self._ladder, *self._points)[0])
        self.masses = self._panels.masses.ravel()
        by_line = (self.curves.reshape(-1, *t.shape) * self._panels.masses).sum(axis=-1)
        along = _halving_error(np.vstack([by_line, self._panels.areas]))
        return along, self._panels.error, self._precision.floor(peak, self._counts.patients)

    @cached_property
    def _finer(self) -> "EmaxFit":
        lines = 2 * len(self._s) - 1
        return EmaxFit(self._prior, self._ladder, self._counts, self._precision, lines)

    @property
    def parameters(self) -> dict[str, Any]:
        means = self._points @ self.masses
        sds = np.sqrt((self._points - means[:, None]) ** 2 @ self.masses)
        names = zip(("logit_emax", "log_ed50"), means.tolist(), sds.tolist(), strict=True)
        return {name: {"mean": mean, "sd": sd} for name, mean, sd in names}

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        t, rate = _t_at(self._ladder, cuts, self._s)
        area, density = self._panels.up_to(np.arange(len(self._s)), t)
        error = _halving_error(area)
        wanted = self._precision.tolerance if tolerance is None else float(np.min(tolerance))
        if error > max(wanted, self.error) and len(self._s) < MAX_LINES:
            return self._finer.cdf(cuts, tolerance)
        density = (density * rate).sum(axis=-1)
        return Tail(below=area.sum(axis=-1), density=density, error=max(self.error, error))

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        lines, t = self._panels.draw(rng, size)
        return np.exp(_logs(self._ladder, self._s[lines] + t, self._s[lines] - t)[0])


def _halving_error(by_line: Floats) -> float:
    """How much a sum over the lines changes if every second one is left out."""
    return float(np.abs(by_line[..., ::2].sum(axis=-1) - by_line[..., 1::2].sum(axis=-1)).max())
