"""An ordinal logistic model for grades: none, a moderate event, or a DLT.

    logit P(at least moderate) = α₁ + β log(d / reference_dose)
    logit P(DLT)               = α₂ + β log(d / reference_dose)

α₁ and log β are normal. α₂ is normal too, truncated above at α₁ and renormalised, so that the
curves never cross. The likelihood is multinomial: each patient counts once, in one outcome.
"""

from collections.abc import Iterator
from math import sqrt
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import GRADED, Endpoint
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Number, Positive, require
from dosefind.models.blrm import LogisticModel
from dosefind.models.blrm_fit import slopes
from dosefind.models.grid import QuadratureGrid, Tier
from dosefind.models.model import (
    SHIFTS,
    Cost,
    Model,
    Statement,
    Variants,
    one_spread,
    spread_variants,
)
from dosefind.models.normal import Normal
from dosefind.models.ordinal_fit import PRECISIONS, OrdinalFit, OrdinalPrior
from dosefind.models.ordinal_grid import ordinal_grid

LEAST_SD, MAX_SD = (0.1, 0.1, 1e-6), (10, 10, 4)

_THREE = require(
    lambda values: len(values) == 3,
    "{} is not three numbers. Write the intercepts for at least moderate and for a DLT, and then "
    "the log slope.",
)


class Ordinal(LogisticModel):
    symbols: ClassVar[dict[str, str]] = Model.symbols | {
        "alpha_moderate": "α₁ (at least moderate)",
        "alpha_dlt": "α₂ (DLT)",
    }
    endpoint: ClassVar[Endpoint] = GRADED
    cost: ClassVar[Cost] = Cost(efforts=len(PRECISIONS), pathways=20_000)

    type: Literal["ordinal"] = "ordinal"
    mean: Annotated[tuple[Number, ...], _THREE] = Field(title="Means of α₁, α₂ and log β")
    sd: Annotated[tuple[Positive, ...], _THREE] | None = Field(None, title="Their sd")
    variance: Annotated[tuple[Positive, ...], _THREE] | None = Field(None, title="Or variances")

    @model_validator(mode="after")
    def _check_prior(self) -> Self:
        one_spread(self.sd, self.variance)
        if not ((self.prior.sd >= LEAST_SD) & (self.prior.sd <= MAX_SD)).all():
            raise ValueError(
                "the prior's spread is out of range. Standard deviations near [2, 2, 1] are usual; "
                f"the limits are {list(LEAST_SD)} and {list(MAX_SD)}."
            )
        if (np.abs(self.mean) > [20, 20, 5]).any():
            raise ValueError("mean is out of range. Write two logits within ±20, then ±5 at most.")
        return self

    @property
    def prior(self) -> OrdinalPrior:
        sd = self.sd or tuple(map(sqrt, self.variance or ()))
        return OrdinalPrior(mean=np.array(self.mean), sd=np.array(sd))

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        yield from super().problems(ladder)
        if self.mean[1] > self.mean[0]:
            yield (
                "mean",
                "the intercept for a DLT is above that for at least moderate, which includes DLTs. "
                "Write the larger first.",
            )

    def rates(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.shape != (3,) or parameter[1] > parameter[0]:
            raise InputError("parameter: an ordinal model has α₁, α₂ no greater, and log β.")
        either, dlt = expit(parameter[:2, None] + slopes(parameter[2]) * self.log_doses(ladder))
        return np.array([dlt, either - dlt])

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        return np.asarray(self.rates(ladder, parameter)[0])

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> OrdinalFit:
        return OrdinalFit(self.prior, self.log_doses(ladder), counts, PRECISIONS[effort])

    def tabulator(
        self,
        ladder: Ladder,
        cuts: Floats,
        patients: int,
        tier: Tier,
        moderate_cut: float | None = None,
    ) -> QuadratureGrid | None:
        return ordinal_grid(self.prior, self.log_doses(ladder), cuts, patients, tier, moderate_cut)

    def prior_variants(self, target: float) -> Variants:
        mean, sd = self.prior.mean, self.prior.sd
        shifts = {name: [sds * sd[1], sds * sd[1], 0] for name, sds in SHIFTS.items()}
        shifts["Prior log slope 1 sd higher"] = [0, 0, sd[2]]
        shifts["Prior log slope 1 sd lower"] = [0, 0, -sd[2]]
        shifts["Prior mean 1 sd more moderate events"] = [sd[0], 0, 0]
        moved = {name: {"mean": (mean + shift).tolist()} for name, shift in shifts.items()}
        return moved | spread_variants(self.sd, self.variance)

    def statement(self, ladder: Ladder) -> Statement:
        rise = f"β × log(d / {ladder.label(self.reference_dose)})"
        first, second, slope = (
            Normal(mean=(mean,), sd=(sd,))
            for mean, sd in zip(self.mean, self.prior.sd, strict=True)
        )
        return Statement(
            title="Ordinal logistic regression model",
            formula=f"logit p(d) = α₂ + {rise}, and logit P(at least moderate) = α₁ + {rise}",
            prior=f"α₁ is {first}, and log β is {slope}. Given α₁, α₂ is {second}, truncated above "
            "at α₁. A moderate event is one of grade 2 or more in a patient with no DLT. The "
            "likelihood is multinomial, over a DLT, a moderate event and neither.",
        )
