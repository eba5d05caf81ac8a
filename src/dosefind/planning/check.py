"""What a design believes and does before any patient."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dosefind.analysis.responses import levelled_off
from dosefind.core import lazy
from dosefind.core.counts import Counts
from dosefind.core.endpoints import BINARY
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.design.design import Design
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.models.posterior import Posterior
from dosefind.planning.calibration.monitoring import monitoring_of
from dosefind.planning.design_check import DesignCheck, Flag, rehearse
from dosefind.planning.prior_mtd import prior_mtd
from dosefind.result import Result, rows_of

LEVEL = 0.95


class PriorRow(NamedTuple):
    dose: Dose
    mean: float
    sd: float
    median: float
    lower: float
    upper: float
    p_under: float
    p_target: float
    p_over: float
    p_mtd: float
    """The probability that this dose's p is the nearest to the target."""
    ess: float
    """The effective sample size: a + b of the Beta distribution with this mean and variance,
    mean (1 − mean) / variance − 1 (Neuenschwander, Branson and Gsponer 2008)."""


class ResponsePriorRow(NamedTuple):
    """The prior of the response rate at one dose, as a recommendation would name it."""

    response_mean: float
    response_lower: float
    response_upper: float
    p_futile: float
    p_levelled_off: float | None = None


def _response_prior(design: Design) -> tuple[ResponsePriorRow, ...]:
    if design.efficacy is None:
        return ()
    if design.response_models:
        nobody = Counts(tallies=BINARY.nobody(len(design.ladder)))
        prior = Posterior.of(design.ladder, design.response_models, nobody)
    else:
        prior = design.prior.response
    lower, upper = prior.interval(LEVEL)
    columns = {"response_mean": prior.mean, "response_lower": lower, "response_upper": upper}
    columns["p_futile"] = prior.below(design.efficacy.at_least)
    if (levelled := levelled_off(prior, prior.weights)) is not None:
        columns["p_levelled_off"] = levelled
    return tuple(ResponsePriorRow(**row) for row in rows_of(columns))


@dataclass(frozen=True, kw_only=True)
class PriorSummary:
    doses: tuple[PriorRow, ...]
    p_mtd_error: float
    """The largest standard error of `p_mtd`, or 0 if it was not sampled."""
    responses: tuple[ResponsePriorRow, ...] = ()
    """For each dose, with [efficacy]."""

    @classmethod
    def of(cls, design: Design) -> "PriorSummary":
        prior = design.prior
        under, not_over = prior.below(design.interval).T
        chances = prior_mtd(prior, design.target)
        with np.errstate(divide="ignore", invalid="ignore"):
            ess = np.where(
                prior.sd > 1e-15, prior.mean * (1 - prior.mean) / prior.sd**2 - 1, np.inf
            )
        median, lower, upper = prior.quantile([0.5, (1 - LEVEL) / 2, (1 + LEVEL) / 2]).T
        columns = {"mean": prior.mean, "sd": prior.sd, "median": median}
        columns |= {"lower": lower, "upper": upper, "p_under": under, "p_over": 1 - not_over}
        columns |= {"p_target": np.maximum(not_over - under, 0), "p_mtd": chances.of_dose}
        rows = zip(design.doses, rows_of(columns | {"ess": np.maximum(ess, 0)}), strict=True)
        doses = tuple(PriorRow(dose=dose, **row) for dose, row in rows)
        return cls(doses=doses, p_mtd_error=chances.error, responses=_response_prior(design))

    @property
    def central(self) -> PriorRow:
        """The median of the prior distribution of the MTD. Combinations of drugs have no order,
        and so no median: of those it is the likeliest."""
        if isinstance(self.doses[0].dose, tuple):
            return max(self.doses, key=lambda row: row.p_mtd)
        reached = np.cumsum([row.p_mtd for row in self.doses]) >= 0.5 - 1e-9
        return self.doses[int(reached.argmax())]

    def to_dict(self) -> dict[str, Any]:
        doses = [row._asdict() | {"dose": plain(row.dose)} for row in self.doses]
        for found, response in zip(doses, self.responses, strict=False):
            found |= response._asdict()
        return {
            "doses": doses,
            "ess": self.central.ess,
            "p_mtd_error": self.p_mtd_error,
        }


@dataclass(frozen=True, kw_only=True)
class Check(Result):
    """The result of `check`: the prior by dose, and flags on the first decisions."""

    view = "check"

    design: Design
    first_decisions: DesignCheck

    @cached_property
    def prior(self) -> PriorSummary | None:
        """None for BOIN, Keyboard and 3+3, which have no prior on the curve."""
        return None if not self.design.fits_curve else PriorSummary.of(self.design)

    @property
    def doses(self) -> tuple[PriorRow, ...]:
        return self.prior.doses if self.prior else ()

    @property
    def ess(self) -> float | None:
        """The prior's effective sample size at its median MTD."""
        return self.prior.central.ess if self.prior else None

    @property
    def flags(self) -> tuple[Flag, ...]:
        return self.first_decisions.flags

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """The flags, after any settings that look like a slip."""
        return (*self.design.warnings, *self.flags)

    def to_frame(self) -> "lazy.DataFrame":
        """The prior by dose. It has no rows for BOIN, Keyboard and 3+3."""
        return lazy.DataFrame(self.doses, columns=PriorRow._fields)

    def to_dict(self) -> dict[str, Any]:
        ladder, first, expansion = self.design.ladder, self.first_decisions, self.design.expansion
        return {
            "name": self.design.name,
            **(self.prior.to_dict() if self.prior else {"doses": [], "ess": None}),
            "first_cohort": [step.to_dict(ladder) for step in first.first_cohort],
            "without_dlts": [step.to_dict(ladder) for step in first.without_dlts],
            **({"expansion": monitoring_of(expansion).to_dict()} if expansion else {}),
            "warnings": self._plain_warnings(),
        }


@by_arms("arms.check:check")
def check(design: DesignLike) -> Check:
    """The prior by dose, and flags on a design that stops on one DLT in its first cohort,
    escalates straight after a DLT, or stalls without any.

    Args:
        design: A design, its file or its settings.

    Example:
        >>> result = dosefind.check("examples/bma-crm/design.toml")
        >>> round(sum(row.p_mtd for row in result.doses), 6)
        1.0
    """
    loaded = load_design(design)
    return Check(design=loaded, first_decisions=rehearse(loaded))
