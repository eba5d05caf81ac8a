"""The figures of the table of evidence. What is unknown is counted apart, and never as a no."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import expm1, sqrt

import numpy as np

from dosefind.core.ladder import Dose
from dosefind.files.listings.evidence import Measured
from dosefind.numerics.proportions import exact_interval, exceeds
from dosefind.numerics.regression import logistic_posterior

MIN_FITTED = 6
"""Patients with both an exposure and an outcome."""
CURVE_POINTS = 25


@dataclass(frozen=True, kw_only=True)
class Proportion:
    """So many `events` among the patients of whom it is `known`, with an exact interval."""

    events: int
    known: int
    unknown: int
    rate: float | None
    lower: float | None
    upper: float | None


def proportion(events: int, known: int, treated: int, level: float) -> Proportion:
    lower, upper = exact_interval(events, known, level) if known else (None, None)
    rate = events / known if known else None
    return Proportion(
        events=events, known=known, unknown=treated - known, rate=rate, lower=lower, upper=upper
    )


@dataclass(frozen=True, kw_only=True)
class Measure:
    """An exposure or biomarker at one dose, over the patients who have a value."""

    patients: int
    below_limit: int
    """They have no value, so the figures overstate the dose's if there are any."""
    missing: int
    median: float | None
    geometric_mean: float | None
    """None, like the next, unless every value is positive."""
    cv: float | None
    """The geometric coefficient of variation, √(exp(s²) − 1), where s is the sd of the logs."""


def measure(found: Sequence[Measured]) -> Measure:
    values = np.array([value for value in found if isinstance(value, float)])
    logs = np.log(values) if (values > 0).all() else np.zeros(0)
    return Measure(
        patients=len(values),
        below_limit=found.count("below"),
        missing=found.count(None),
        median=float(np.median(values)) if len(values) else None,
        geometric_mean=float(np.exp(logs.mean())) if len(logs) else None,
        cv=sqrt(expm1(min(logs.var(ddof=1), 700))) if len(logs) > 1 else None,
    )


@dataclass(frozen=True, kw_only=True)
class DosePair:
    """P(the lower dose's response rate ≥ the higher's − margin), under uniform priors."""

    lower: Dose
    higher: Dose
    probability: float
    in_expansion: float | None
    """The same from expansion patients alone, who were randomised, if both doses have some."""


def keeps_response(lower: Proportion, higher: Proportion, margin: float) -> float:
    low, high = ((1 + p.events, 1 + p.known - p.events) for p in (lower, higher))
    return 1 - exceeds(high, low, margin)


@dataclass(frozen=True, kw_only=True)
class ExposureGroup:
    """About a third of the patients, by exposure."""

    lowest: float
    median: float
    highest: float
    outcome: Proportion


@dataclass(frozen=True, kw_only=True)
class ExposureRelation:
    """One outcome against one exposure, over all doses: a logistic curve in log exposure."""

    exposure: str
    outcome: str
    """response or dlt."""
    patients: int
    events: int
    odds_ratio: float
    """For twice the exposure: the posterior median, with its credible interval."""
    lower: float
    upper: float
    p_rises: float
    groups: tuple[ExposureGroup, ...]
    curve: tuple[tuple[float, float, float, float], ...]
    """The exposure, and there the lower limit, median and upper limit of the rate."""
    observed: tuple[tuple[float, bool], ...]


def relation(
    exposure: str, outcome: str, pairs: Iterable[tuple[float, bool]], level: float
) -> ExposureRelation | None:
    """None where too few patients have both, or they do not differ in each."""
    observed = tuple(sorted(pairs))
    values, events = np.array([v for v, _ in observed]), np.array([e for _, e in observed], bool)
    if len(observed) < MIN_FITTED or values[0] == values[-1] or events.all() or not events.any():
        return None
    doublings = np.log2(values)
    centre, levels = doublings.mean(), [(1 - level) / 2, 0.5, (1 + level) / 2]
    posterior = logistic_posterior(doublings - centre, events)
    lower, median, upper = np.exp(posterior.slope_quantiles(levels)).tolist()
    along = np.linspace(doublings[0], doublings[-1], CURVE_POINTS)
    curve = np.vstack([2**along, posterior.curve(along - centre, levels)])
    third = np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values)
    groups = [
        ExposureGroup(
            lowest=float(values[among].min()),
            median=float(np.median(values[among])),
            highest=float(values[among].max()),
            outcome=proportion(int(events[among].sum()), size, size, level),
        )
        for among in third == np.unique(third)[:, None]
        for size in [int(among.sum())]
    ]
    return ExposureRelation(
        exposure=exposure,
        outcome=outcome,
        patients=len(observed),
        events=int(events.sum()),
        odds_ratio=median,
        lower=lower,
        upper=upper,
        p_rises=posterior.p_rises,
        groups=tuple(groups),
        curve=tuple(map(tuple, curve.T.tolist())),
        observed=observed,
    )
