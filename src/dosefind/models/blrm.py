"""The Bayesian logistic regression model (Neuenschwander, Branson and Gsponer 2008).

    logit p = α + β log(d / reference_dose),   (α, log β) bivariate normal

α is the logit of p at the reference dose. β is positive, so p rises with the dose.
"""

from collections.abc import Iterator
from math import ceil, log, pi, sqrt
from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Listed, Positive, Probability, Settings
from dosefind.models.blrm_fit import BLRMFit, Ridge, slopes
from dosefind.models.fit import PRECISIONS
from dosefind.models.grid import MAX_CELLS, QuadratureGrid, Tier
from dosefind.models.model import Model, Statement, Variants, reference_outside
from dosefind.models.normal import CurvePrior
from dosefind.numerics.logistic import log_p_and_q
from dosefind.numerics.sinc import share_below


class LogisticModel(Model):
    """What models of one drug share if they are linear in the logarithm of the dose."""

    accepts_unplanned: ClassVar[bool] = True
    overdose_control: ClassVar[bool] = True

    reference_dose: Positive

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) > 1:
            yield "type", f'"{self.type}" is for one drug. For several, write type = "combination".'
        elif ladder.amounts.min() <= 0:
            yield "type", "a BLRM takes the logarithm of the dose. Keep only doses above 0."

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        return reference_outside(self.name, self.reference_dose, ladder.drugs[0])

    def log_doses(self, ladder: Ladder) -> Floats:
        return np.log(ladder.amounts[:, 0]) - log(self.reference_dose)


class Quantile(Settings):
    """At `dose`, the DLT rate is at most `p` with probability `level`."""

    dose: Positive
    level: Probability
    p: Probability


class BLRM(CurvePrior, LogisticModel):
    type: Literal["blrm"] = "blrm"
    elicited: Listed[Quantile] | None = None
    """What the prior was fitted to, for the protocol. No analysis uses it."""

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        if parameter.shape != (2,):
            raise InputError(f"parameter: {parameter.size} numbers. A BLRM has two, α and log β.")
        return np.asarray(expit(parameter[0] + slopes(parameter[1]) * self.log_doses(ladder)))

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> BLRMFit:
        return BLRMFit(Ridge(self, self.log_doses(ladder), counts, PRECISIONS[effort]))

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> QuadratureGrid | None:
        """An even grid on the disc within `reach` prior standard deviations.

        One patient carries at most 1/4 of Fisher information on α. Along a line on which some dose
        has logit p = c, they carry p (1 − p) (logit p − c)² on log β, which is about 1.
        """
        (tilt, sd), spread, x = self.alpha_given_slope, self.prior_sd[1], self.log_doses(ladder)
        across = pi / tier.fineness / sqrt(1 / sd**2 + patients / 4 + (tier.fineness / pi) ** 2 / 2)
        # The prior of α counts too: along that line α moves by c − α for each unit of log β.
        sweep = (abs(self.mean[0]) + 1 + 1.5 * self.prior_sd[0] + abs(tilt)) / sd
        information = 1 / spread**2 + 0.7 * patients + sweep**2 + tier.fineness**2 / 2
        along = 2 * pi / (1.15 * tier.fineness) / sqrt(information)
        counts = ceil(tier.reach * sd / across), ceil(tier.reach * spread / along)
        if pi * counts[0] * counts[1] * len(x) * (len(cuts) + 3) > MAX_CELLS:
            return None
        z = [np.arange(-n, n + 1.0) for n in counts]
        z_alpha, z_slope = np.meshgrid(z[0] * across / sd, z[1] * along / spread)
        radius = np.hypot(z_alpha, z_slope)
        kept = radius <= tier.reach
        shift = spread * z_slope[kept]
        alpha = self.mean[0] + tilt * shift + sd * z_alpha[kept]
        logits = alpha + slopes(self.mean[1] + shift) * x[:, None]
        return QuadratureGrid(
            log_p_and_q(logits),
            -(radius[kept] ** 2) / 2 + log(across * along / (2 * pi * sd * spread)),
            share_below(logits, cuts[:, None, None], across),
            tier,
            rim=radius[kept] > tier.reach - max(0.25, across / sd, along / spread),
        )

    def prior_variants(self, target: float) -> Variants:
        return self.normal_variants()

    def statement(self, ladder: Ladder) -> Statement:
        return Statement(
            title="Bayesian logistic regression model",
            formula=f"logit p(d) = α + β × log(d / {ladder.label(self.reference_dose)})",
            prior=f"(α, log β) is {self.normal}.",
            source="Neuenschwander B, Branson M, Gsponer T (2008). Statistics in Medicine 27, "
            "2420-2439.",
        )
