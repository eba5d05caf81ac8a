"""The continual reassessment method (O'Quigley, Pepe and Fisher 1990; Cheung 2011).

With skeleton s and θ ~ N(0, sd²):

    power      p = s^exp(θ)
    logistic   logit p = intercept + exp(θ) (logit s − intercept)

Under both links p falls as θ rises, so p ≤ c is a half-line in θ.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from math import atan2, ceil, log, pi, sqrt
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import expit, log_expit, logit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Listed, Number, Positive, Probability, require, show
from dosefind.models.fit import PRECISIONS, RESOLVED_COHORT, Precision, Tail, WeightedCurves
from dosefind.models.grid import MAX_CELLS, GridNodes, QuadratureGrid, Tier
from dosefind.models.likelihood import log_likelihood
from dosefind.models.model import (
    SHIFTS,
    Model,
    Statement,
    Variants,
    one_per_dose,
    one_spread,
    spread_variants,
)
from dosefind.numerics.logistic import log_p_and_q
from dosefind.numerics.panels import Panels, panel_nodes
from dosefind.numerics.sinc import share_below
from dosefind.numerics.support import find_support

MAX_SD = 100
MAX_PANELS = 4096
STEEPER = 1.5
"""A variant stretches the skeleton's log odds by this about the target's, so its MTD stays."""
_WIDE = f"{{}} is too wide. An sd of 1 to 2 is usual, and {MAX_SD} is the limit."
_NARROW = "{} leaves nothing to learn. Write a larger spread."


class CRM(Model):
    has_plugin: ClassVar[bool] = True

    type: Literal["crm"] = "crm"
    skeleton: Listed[Probability]
    sd: (
        Annotated[
            Positive, require(lambda v: v <= MAX_SD, _WIDE), require(lambda v: v >= 1e-6, _NARROW)
        ]
        | None
    ) = None
    variance: (
        Annotated[
            Positive,
            require(lambda v: v <= MAX_SD**2, _WIDE),
            require(lambda v: v >= 1e-12, _NARROW),
        ]
        | None
    ) = None
    link: Literal["power", "logistic"] = "power"
    intercept: Annotated[
        Number, require(lambda v: abs(v) <= 20, "{} is outside -20 to 20. It is usually 3.")
    ] = 3.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_spread(self.sd, self.variance)
        if self.link == "power" and "intercept" in self.model_fields_set:
            raise ValueError('a power CRM has no intercept. Remove it, or set link = "logistic".')
        return self

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        yield from one_per_dose("skeleton", self.skeleton, ladder)
        values = self.skeleton
        if len(values) == len(ladder) and any(values[a] >= values[b] for a, b in ladder.steps):
            yield (
                "skeleton",
                f"{show(values)} is not increasing. A higher dose needs a higher value.",
            )
        if self.labels.max() >= 0:
            yield (
                "intercept",
                f"{self.intercept:g} is not above logit({max(values):g}) = "
                f"{logit(max(values)):.3g}. Raise the intercept, or lower the skeleton.",
            )

    @cached_property
    def prior_sd(self) -> float:
        return self.sd or sqrt(self.variance or 0)

    @cached_property
    def worst_outcome(self) -> float:
        """The most that one patient can take from the log-likelihood at θ = 0."""
        return -log(min(*self.skeleton, 1 - max(self.skeleton)))

    @property
    def labels(self) -> Floats:
        """The negative numbers that exp(θ) multiplies: log s, or logit s − intercept."""
        if self.link == "power":
            return np.log(self.skeleton)
        return np.asarray(logit(self.skeleton) - self.intercept)

    def logs(self, labels: Floats, theta: Floats) -> tuple[Floats, Floats]:
        """log p and log(1 − p), (labels, theta)."""
        scaled = labels[:, None] * np.exp(np.minimum(np.maximum(theta, -600), 600))
        if self.link == "power":
            return scaled, np.log(-np.expm1(scaled))
        return log_p_and_q(self.intercept + scaled)

    def curves(self, theta: Floats) -> Floats:
        """p, (doses, theta)."""
        return np.exp(self.logs(self.labels, theta)[0])

    def theta_at(self, cuts: Floats) -> tuple[Floats, Floats]:
        """The θ at which logit p equals each cut, (doses, cuts), and −dθ/dcut."""
        if self.link == "power":
            distance, rate = np.maximum(-log_expit(cuts), 1e-300), np.exp(log_expit(-cuts))
        else:
            distance, rate = np.maximum(self.intercept - cuts, 1e-300), cuts < self.intercept
        return np.log(distance) - np.log(-self.labels)[:, None], rate / distance

    @property
    def smoothness(self) -> float:
        """How far from the real line p stays analytic in θ, which limits the spacing of nodes."""
        return pi / 2 if self.link == "power" else atan2(pi, abs(self.intercept))

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.size != 1:
            raise InputError(f"parameter: {parameter.size} numbers. A CRM has one, θ.")
        return self.curves(parameter.ravel())[:, 0]

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> "CRMFit":
        return CRMFit(self, counts, PRECISIONS[effort])

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> QuadratureGrid | None:
        if (nodes := self.grid_nodes(ladder, cuts, patients, tier)) is None:
            return None
        plugin = None if nodes.parameter is None else (nodes.parameter, self.curves)
        return QuadratureGrid(nodes.logs, nodes.log_prior, nodes.below, tier, nodes.rim, plugin)

    def grid_nodes(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> GridNodes | None:
        # The most Fisher information on θ in one patient: max p log²p / (1 − p) for the power
        # link, and a bound on max p (1 − p) (logit p − intercept)² for the logistic.
        most = (
            0.65
            if self.link == "power"
            else 0.45 + 0.4 * abs(self.intercept) + self.intercept**2 / 4
        )
        sd = self.prior_sd
        information = 1 / sd**2 + most * patients + (tier.fineness / self.smoothness) ** 2 / 2
        step = pi / tier.fineness / sqrt(information)
        count = ceil((tier.reach + 1) * sd / step)
        if 2 * count * len(ladder) * (len(cuts) + 3) > MAX_CELLS:
            return None
        theta = step * np.arange(-count, count + 1.0)
        at_cuts = self.theta_at(np.broadcast_to(cuts, (len(ladder), len(cuts))))[0]
        return GridNodes(
            logs=self.logs(self.labels, theta),
            log_prior=-((theta / sd) ** 2) / 2 + log(step / sd / sqrt(2 * pi)),
            below=1 - share_below(theta, at_cuts.T[:, :, None], step),
            rim=np.abs(theta) > theta[-1] - max(sd / 2, 1.5 * step),
            parameter=theta,
        )

    def prior_variants(self, target: float) -> Variants:
        # A CRM whose θ has the mean μ is one with mean 0, on the skeleton that θ = μ gives.
        shifted = {
            name: self.curves(np.array([-sds * self.prior_sd])) for name, sds in SHIFTS.items()
        }
        logits, centre = logit(self.skeleton), logit(target)
        reshaped = {
            "Skeleton odds doubled": logits + log(2),
            "Skeleton odds halved": logits - log(2),
            "Skeleton steeper": centre + STEEPER * (logits - centre),
            "Skeleton flatter": centre + 1 / STEEPER * (logits - centre),
        }
        return {
            **{name: {"skeleton": p.ravel().tolist()} for name, p in shifted.items()},
            **spread_variants(self.sd, self.variance),
            **{name: {"skeleton": expit(each).tolist()} for name, each in reshaped.items()},
        }

    def statement(self, ladder: Ladder) -> Statement:
        formula = "p(d) = s(d)^exp(θ)"
        if self.link == "logistic":
            formula = f"logit p(d) = a + exp(θ) × (logit s(d) − a), with a = {self.intercept:g}"
        return Statement(
            title=f"Continual reassessment method, {self.link} model",
            formula=formula,
            prior=f"The skeleton s is {', '.join(f'{s:.6g}' for s in self.skeleton)}. θ is normal "
            f"with mean 0 and standard deviation {self.prior_sd:.6g} "
            f"(variance {self.prior_sd**2:.6g}).",
            source="O'Quigley J, Pepe M, Fisher L (1990). Biometrics 46, 33-48.",
        )


class CRMFit(WeightedCurves):
    """Gauss-Legendre panels on the posterior of θ, halved until the error is within tolerance."""

    method = "quadrature"

    def __init__(self, model: CRM, counts: Counts, precision: Precision, size: int = 1) -> None:
        """`size` asks for nodes that also resolve the likelihood of so many more patients."""
        self._model, self._counts, self._precision, self._size = model, counts, precision, size
        labels, sd = model.labels, model.prior_sd

        def log_density(theta: Floats, logs: tuple[Floats, Floats] | None = None) -> Floats:
            logs = logs or model.logs(labels, theta[0])
            return log_likelihood(counts, *logs) - theta * theta / (2 * sd * sd)

        # The likelihood is at most 1, so beyond this the prior alone is `drop` below θ = 0.
        patients = counts.patients
        drop = precision.drop_for(sd, patients)
        reach = np.array([sd * sqrt(2 * (drop + patients * model.worst_outcome))])
        support = find_support(log_density, -reach, reach, drop, points=65)
        low, high = support.low, support.high
        widest = 1.9 * model.smoothness * min(1, sqrt(RESOLVED_COHORT / size))
        count = max(6, ceil((high[0] - low[0]) / widest))
        while True:
            theta = panel_nodes(low, high, count)
            logs = model.logs(labels, theta[0])
            values = log_density(theta, logs)
            peak = float(values.max())
            self._panels = panels = Panels(low, high, np.exp(values - peak))
            floor = precision.floor(peak, patients)
            if panels.error <= max(precision.tolerance, floor) or count >= MAX_PANELS:
                break
            count *= 2
        self.error = panels.error + floor
        self.log_evidence = peak + log(panels.total / (sd * sqrt(2 * pi)))
        self._theta, self.curves, self.masses = theta[0], np.exp(logs[0]), panels.masses[0]

    @cached_property
    def plugin(self) -> Floats:
        return self._model.curves(np.array([self.masses @ self._theta]))[:, 0]

    @property
    def parameters(self) -> dict[str, Any]:
        mean = float(self.masses @ self._theta)
        variance = float(self.masses @ (self._theta - mean) ** 2)
        return {"theta": {"mean": mean, "sd": sqrt(variance), "variance": variance}}

    def expect(self, of: Callable[[Floats], Floats], size: int = 1, rough: bool = False) -> Floats:
        if size > max(self._size, RESOLVED_COHORT):
            return CRMFit(self._model, self._counts, self._precision, size).expect(of, size)
        return super().expect(of, size)

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        theta, rate = self._model.theta_at(cuts)
        area, density = self._panels.up_to(0, theta)
        return Tail(below=1 - area, density=density * rate, error=self.error)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self._model.curves(self._panels.draw(rng, size)[1])
