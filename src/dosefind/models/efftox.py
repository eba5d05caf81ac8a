"""EffTox (Thall and Cook 2004): one model of the DLT rate p and the response rate r together.

    logit p = μT + βT x
    logit r = μE + βE1 x + βE2 x²,      x = log dose − mean log dose
    P(DLT and response) = p r + p (1 − p) r (1 − r) tanh(ψ / 2)

The six priors are independent normals. βT is not forced to be positive.
"""

from collections.abc import Iterator
from math import sqrt
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import Endpoint
from dosefind.core.errors import InputError
from dosefind.core.joint import JOINT
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Number, Positive, Seed, require
from dosefind.models.efftox_contour import Contour
from dosefind.models.efftox_fit import PARAMETERS, EffToxFit, EffToxTabulator
from dosefind.models.efftox_sample import DLT, PSI, RESPONSE, Effort, EffToxPrior, Sampler
from dosefind.models.grid import TIERS, Tier
from dosefind.models.model import (
    SHIFTS,
    Cost,
    Model,
    Statement,
    Variants,
    one_spread,
    spread_variants,
)

MEETING = (
    Effort(size=4093, lattices=12, dtype=np.float64),
    Effort(size=16_363, lattices=16, dtype=np.float64),
)
"""For each level of effort."""
BATCH = (
    Effort(size=131, lattices=8, dtype=np.float32),
    Effort(size=509, lattices=10, dtype=np.float32),
)
"""For each tier."""
LEAST_SD, MAX_SD, MAX_MEAN = 1e-3, 20, 40
MAX_DOSES = 20
SYMBOLS = ("μT", "βT", "μE", "βE1", "βE2", "ψ")

_SIX = require(
    lambda values: len(values) == len(SYMBOLS),
    "{} is not six numbers. Write the DLT intercept and slope, the response intercept, slope and "
    "square term, and the association. dosefind calibrate efftox finds them.",
)


class EffTox(Model):
    accepts_unplanned: ClassVar[bool] = True
    endpoint: ClassVar[Endpoint] = JOINT
    symbols: ClassVar[dict[str, str]] = dict(zip(PARAMETERS, SYMBOLS, strict=True))
    cost: ClassVar[Cost] = Cost(
        efforts=len(MEETING),
        monte_carlo=True,
        seconds=3e-4,
        trials=1000,
        pathways=10_000,
        paths_checked=5,
    )

    type: Literal["efftox"] = "efftox"
    mean: Annotated[tuple[Number, ...], _SIX] = Field(title=f"Means of {', '.join(SYMBOLS)}")
    sd: Annotated[tuple[Positive, ...], _SIX] | None = Field(None, title="Their sd")
    variance: Annotated[tuple[Positive, ...], _SIX] | None = Field(None, title="Or variances")
    contour: Contour
    seed: Seed = 0

    @model_validator(mode="after")
    def _check_prior(self) -> Self:
        one_spread(self.sd, self.variance)
        if not LEAST_SD <= min(self.prior_sd) <= max(self.prior_sd) <= MAX_SD:
            raise ValueError(
                f"the prior's spread is out of range. Write standard deviations from {LEAST_SD:g} "
                f"to {MAX_SD}; those of the curves are usually from 2 to 4."
            )
        if max(map(abs, self.mean)) > MAX_MEAN:
            raise ValueError(f"mean is out of range. Write numbers within ±{MAX_MEAN}.")
        return self

    @property
    def prior_sd(self) -> tuple[float, ...]:
        return self.sd or tuple(map(sqrt, self.variance or ()))

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) > 1:
            yield "type", '"efftox" is for one drug. For several, write "combination".'
        elif len(ladder) > MAX_DOSES:
            yield (
                "type",
                f'"efftox" takes at most {MAX_DOSES} doses, not {len(ladder)}. List fewer.',
            )

    def prior(self, ladder: Ladder) -> EffToxPrior:
        x = centred_log_doses(ladder)
        return EffToxPrior(mean=np.array(self.mean), sd=np.array(self.prior_sd), x=x)

    def rates(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.shape != (len(SYMBOLS),):
            raise InputError(f"parameter: EffTox has six, which are {', '.join(SYMBOLS)}.")
        prior = self.prior(ladder)
        p, r = (expit(prior.powers(part) @ parameter[part]) for part in (DLT, RESPONSE))
        return np.array([p, r, p * r * (1 + (1 - p) * (1 - r) * np.tanh(parameter[PSI] / 2))])

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        return np.asarray(self.rates(ladder, parameter)[0])

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> EffToxFit:
        sampler = Sampler(self.prior(ladder), counts.tallies[..., None], MEETING[effort], self.seed)
        sample = sampler.sample(slice(None))
        return EffToxFit(sample, sample.dlt)

    def tabulator(
        self,
        ladder: Ladder,
        cuts: Floats,
        patients: int,
        tier: Tier,
        response_cut: float | None = None,
    ) -> EffToxTabulator:
        return EffToxTabulator(
            prior=self.prior(ladder),
            effort=BATCH[TIERS.index(tier)],
            seed=self.seed,
            cuts=cuts,
            response_cuts=np.array([] if response_cut is None else [response_cut]),
        )

    def prior_variants(self, target: float) -> Variants:
        steps = np.diag(self.prior_sd)
        shifts = {name: sds * steps[DLT.start] for name, sds in SHIFTS.items()}
        shifts["Prior mean 1 sd more responses"] = steps[RESPONSE.start]
        shifts["Prior mean 1 sd fewer responses"] = -steps[RESPONSE.start]
        moved = {name: {"mean": (self.mean + shift).tolist()} for name, shift in shifts.items()}
        return moved | spread_variants(self.sd, self.variance)

    def statement(self, ladder: Ladder) -> Statement:
        priors = zip(SYMBOLS, self.mean, self.prior_sd, strict=True)
        each = "; ".join(f"{symbol} {mean:.10g} ({sd:.10g})" for symbol, mean, sd in priors)
        centre = np.exp(np.log(ladder.drugs[0].doses).mean())
        return Statement(
            title="EffTox model of the DLT rate p and the response rate r",
            formula=f"logit p(d) = μT + βT x, where x = log(d / {centre:.6g})\n"
            "logit r(d) = μE + βE1 x + βE2 x²\n"
            "P(DLT and response) = p r + p (1 − p) r (1 − r) tanh(ψ / 2)",
            prior=f"The parameters are independent and normal, with these means (sd): {each}. The "
            "slope βT is not forced to be positive.",
            source="Thall (2004)",
        )


def centred_log_doses(ladder: Ladder) -> Floats:
    """An unplanned dose does not move the centre."""
    return np.asarray(np.log(ladder.amounts[:, 0]) - np.log(ladder.drugs[0].doses).mean())
