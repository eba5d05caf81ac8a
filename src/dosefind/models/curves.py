"""A finite prior: a few whole curves, each with a mass. Bayes' rule is then a finite sum."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import IMPOSSIBLE
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Listed, Share, show
from dosefind.models.fit import ROUNDING, FiniteFit
from dosefind.models.grid import QuadratureGrid, Tier
from dosefind.models.likelihood import log_likelihood, logs_of
from dosefind.models.model import Model, Statement, Variants, one_per_dose

MAX_CURVES = 100_000


class Curves(Model):
    continuous: ClassVar[bool] = False

    type: Literal["curves"] = "curves"
    curves: Annotated[tuple[Listed[Share], ...], Field(min_length=1, max_length=MAX_CURVES)]
    masses: Annotated[tuple[Share, ...], Field(max_length=MAX_CURVES)] | None = None

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        for number, curve in enumerate(self.curves, 1):
            yield from one_per_dose(f"curves[{number}]", curve, ladder)
        if self.masses is None:
            return
        if len(self.masses) != len(self.curves):
            yield "masses", f"{len(self.masses)} for {len(self.curves)} curves. Give one for each."
        elif abs(sum(self.masses) - 1) > 1e-6:
            yield (
                "masses",
                f"{show(self.masses)} sum to {sum(self.masses):.8g}. Make them sum to 1.",
            )

    def _prior(self) -> tuple[Floats, Floats]:
        """The curves, (doses, curves), and the log of their masses."""
        masses = np.array(self.masses or [1.0] * len(self.curves))
        return np.array(self.curves).T, logs_of(masses / masses.sum())[0]

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.size != 1 or parameter.item() not in range(len(self.curves)):
            raise InputError(
                f"parameter: {show(parameter.tolist())}. Give the index of a curve, from 0 to "
                f"{len(self.curves) - 1}."
            )
        return np.array(self.curves[int(parameter.item())])

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> FiniteFit:
        curves, log_prior = self._prior()
        log_masses = log_prior + log_likelihood(counts, *logs_of(curves))
        if log_masses.max() <= IMPOSSIBLE:
            raise InputError(
                f"{self.name}: every curve gives these outcomes a probability of 0. Write "
                "probabilities above 0 and below 1 in its curves."
            )
        return FiniteFit(curves, log_masses)

    def tabulator(self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier) -> QuadratureGrid:
        curves, log_prior = self._prior()
        below = (logit(curves) <= cuts[:, None, None]).astype(float)
        exact = replace(tier, error=10 * ROUNDING, dtype=np.float64)
        return QuadratureGrid(logs_of(curves), log_prior, below, exact)

    def prior_variants(self, target: float) -> Variants:
        return {
            f"Odds of every curve {how}": {"curves": expit(logit(self.curves) + shift).tolist()}
            for how, shift in (("doubled", np.log(2)), ("halved", -np.log(2)))
        }

    def statement(self, ladder: Ladder) -> Statement:
        masses = f"the masses {show(self.masses)}" if self.masses else "equal masses"
        return Statement(
            title="Finite prior on whole curves",
            formula="p(d) = c(d), for one of the listed curves c",
            prior=f"The {len(self.curves)} curves of the design file have {masses}.",
        )
