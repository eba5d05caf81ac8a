"""Amounts between the planned doses, for a model that is a curve in the amount."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import floor, log10
from typing import Any

import numpy as np
from scipy.special import logit

from dosefind.core.arguments import numbers
from dosefind.core.arrays import Bools, Floats
from dosefind.core.endpoints import GRADED
from dosefind.core.errors import InputError
from dosefind.core.ladder import RELATIVE
from dosefind.core.settings import MAX_DOSES, show
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.engine.live import Verdict
from dosefind.engine.observed import Observed, observe
from dosefind.models.averaging import average
from dosefind.models.blrm import LogisticModel
from dosefind.models.blrm_fit import BLRMFit
from dosefind.models.posterior import Posterior
from dosefind.policies.policy import Explanation, Policy
from dosefind.result import rows_of
from dosefind.rules.max_fold import MaxFold

DIGITS = 3
"""The highest amount is rounded down to so many significant figures."""
TRIED_AT_ONCE = 12

_BY_AMOUNT = {"overdose", "moderate", "max_fold", "unplanned"}
"""The limits that can allow an amount just short of a dose that they bar."""


@dataclass(frozen=True, kw_only=True)
class CandidateDose:
    """The posterior at an amount that the design need not list."""

    dose: float
    mean: float
    median: float
    lower: float
    upper: float
    p_under: float
    p_target: float
    p_over: float
    allowed: bool
    """Is it at most the highest amount that the rules allow today?"""
    moderate_mean: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def has_curve(design: Design) -> bool:
    return not design.efficacy and all(isinstance(each, LogisticModel) for each in design.models)


def highest_amount(
    design: Design, policy: Policy, observed: Observed, verdict: Verdict, explanation: Explanation
) -> float | None:
    """The most that the safety limits and the ceilings allow, up to the highest planned dose."""
    floors = {limit.key for limit in policy.limits if limit.stage == "floor"}
    floors -= {"run_in", "coherent"}  # Each of these is a ceiling too.
    barred = [{each.key for each in row} - floors for row in explanation.exclusions]
    amounts = observed.ladder.amounts[:, 0]
    row = max((row for row, keys in enumerate(barred) if keys <= {"unplanned"}), default=None)
    if row is None:
        return None
    top = design.ladder.amounts.max()
    if amounts[row] >= top or not barred[row + 1] <= _BY_AMOUNT:
        return float(min(amounts[row], top))
    low, high = float(amounts[row]), float(min(amounts[row + 1], top))
    for limit in policy.limits:
        if isinstance(limit, MaxFold):
            high = min(high, limit.highest_amount(observed.state))
    unit = 10.0 ** (floor(log10(low)) + 1 - DIGITS)
    # Multiples of the unit: the first is known to be allowed, and the last not to be.
    first, last = floor(low / unit * (1 + RELATIVE)), floor(high / unit * (1 + RELATIVE)) + 1
    while last - first > 1:
        tried = np.unique(np.linspace(first + 1, last - 1, TRIED_AT_ONCE).round().astype(int))
        safe = _is_safe(design, verdict, tried * unit)
        first, last = tried[safe].max(initial=first), tried[~safe].min(initial=last)
    return max(low, float(f"{first * unit:.12g}"))


def _is_safe(design: Design, verdict: Verdict, amounts: Floats) -> Bools:
    limits, safe = design.limits, np.ones(len(amounts), dtype=bool)
    if limits.overdose:
        risk = _above(verdict.posterior, amounts, design.interval[1])
        safe &= risk + verdict.error <= limits.overdose
    if limits.moderate:
        risk = _above(verdict.posterior.moderate, amounts, limits.moderate.above)
        safe &= risk + verdict.error <= limits.moderate.probability
    return safe


def _above(posterior: Posterior, amounts: Floats, cut: float) -> Floats:
    below, cuts = [], np.full((len(amounts), 1), logit(cut))
    for model, fit in zip(posterior.models, posterior.fits, strict=True):
        assert isinstance(model, LogisticModel)
        assert isinstance(fit, BLRMFit)
        below.append(fit.cdf_at(np.log(amounts / model.reference_dose), cuts).below[:, 0])
    return 1 - average(posterior.used_weights, below)


def checked_amounts(design: Design, amounts: float | Sequence[float]) -> tuple[float, ...]:
    if design.efficacy:
        raise InputError(
            "candidates: with [efficacy], only the planned doses are compared. Add the amount to "
            "the design's doses."
        )
    if not has_curve(design):
        raise InputError(
            f'candidates: only a "blrm" or "ordinal" model gives the DLT rate between the doses, '
            f"and {design.source} has another."
        )
    values = np.unique(numbers("candidates", amounts))
    if not (1e-100 < values[0] <= values[-1] < 1e100) or len(values) > MAX_DOSES:
        raise InputError(
            f"candidates: {show(values.tolist())} cannot be used. "
            f"Give at most {MAX_DOSES} amounts above 0."
        )
    return tuple(dict.fromkeys(map(design.ladder.drugs[0].snap, values.tolist())))


def candidates_at(
    design: Design, trial: Trial, amounts: Sequence[float], level: float, highest: float | None
) -> tuple[CandidateDose, ...]:
    observed = observe(design, trial, also=amounts)
    posterior = Posterior.of(observed.ladder, design.models, observed.counts, design.select.combine)
    under, not_over = posterior.below(design.interval).T
    median, lower, upper = posterior.quantile([0.5, (1 - level) / 2, (1 + level) / 2]).T
    columns = {"mean": posterior.mean, "median": median, "lower": lower, "upper": upper}
    columns |= {"p_under": under, "p_target": not_over - under, "p_over": 1 - not_over}
    if design.endpoint is GRADED:
        columns["moderate_mean"] = posterior.moderate.mean
    rows = list(rows_of(columns))
    return tuple(
        CandidateDose(dose=dose, allowed=dose <= (highest or 0), **rows[observed.ladder.rows[dose]])
        for dose in amounts
    )
