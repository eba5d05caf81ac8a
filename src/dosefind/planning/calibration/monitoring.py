"""A toxicity boundary for one expansion dose, with its exact characteristics."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dosefind.core.arguments import numbers, probabilities, probability, whole_number
from dosefind.core.arrays import Ints
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.settings import show
from dosefind.core.wording import count, percent, setting
from dosefind.numerics.monitoring import (
    MAX_MONITORED,
    ROUNDING,
    first_crossings,
    pocock,
    thall_simon,
)
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.result import Result
from dosefind.rules.expansion import Expansion

MAX_RATES = 100
MAX_PRIOR_PATIENTS = 10_000


@dataclass(frozen=True, kw_only=True)
class MonitoredRate:
    """What a boundary does at one true DLT rate."""

    rate: float
    p_stop: float
    """That it is ever crossed, even with the last patient."""
    p_stop_early: float
    """That it is crossed before the last patient."""
    mean_patients: float


@dataclass(frozen=True, kw_only=True)
class Monitoring(Result):
    """The result of `monitoring`: the boundary `stop_at`, and its exact `false_stop`."""

    view = "monitoring"

    method: str
    """pocock, thall-simon or given."""
    rule: str
    """How the boundary was made, in a sentence."""
    stop_at: tuple[int | None, ...]
    """The fewest DLTs that pause the dose after 1, 2, ... patients; None where none would."""
    acceptable: float
    false_stop: float
    """The probability of ever crossing the boundary at the acceptable rate."""
    false_stop_limit: float
    level: float | None
    """Of each look, for a Pocock-type boundary."""
    rates: tuple[MonitoredRate, ...]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        limit = self.false_stop_limit
        if set(self.stop_at) == {None}:
            message = (
                f"No number of DLTs in {count(len(self.stop_at), 'patient')} would pause the dose. "
                "Allow more false stops, or more patients."
            )
            return (ResultWarning("never-pauses", message),)
        if self.false_stop > limit * (1 + 2 * ROUNDING):
            message = (
                f"This boundary pauses a dose with an acceptable DLT rate "
                f"{percent(self.false_stop, near=[limit])} of the time, which is above "
                f"{setting(limit)}."
            )
            return (ResultWarning("false-stop", message),)
        return ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "stop_at": list(self.stop_at),
            "patients": len(self.stop_at),
            "rates": [*map(asdict, self.rates)],
            "warnings": self._plain_warnings(),
        }


def monitoring(
    patients: int,
    acceptable: float,
    false_stop: float = 0.05,
    *,
    look_every: int = 1,
    rates: Sequence[float] | None = None,
    standard: Sequence[float] | None = None,
    prior: Sequence[float] | None = None,
    margin: float | None = None,
    cutoff: float | None = None,
    stop_at: Sequence[int | None] | None = None,
) -> Monitoring:
    """The DLTs that pause a dose after each patient, and exactly how often that happens.

    By default the boundary is of Pocock's type, which is the one that `[expansion]` uses.

    Args:
        patients: The most at one dose.
        acceptable: A DLT rate at which the dose should go on.
        false_stop: The highest chance of pausing a dose that has that rate.
        look_every: Examine the count only after every so many patients, and after the last.
        rates: True DLT rates at which to show what the boundary does.
        standard, prior, margin, cutoff: For Thall and Simon's rule instead, give `standard`, the
            two parameters of a Beta distribution for the standard's rate. The dose's rate has the
            Beta `prior`, by default (1, 1). It is paused if the probability that it exceeds the
            standard's by `margin` (0) is above `cutoff` (0.9).
        stop_at: A boundary of your own to assess instead, with an entry or None for each patient.

    Example:
        >>> dosefind.calibrate.monitoring(20, 0.2, 0.05).stop_at[:7]
        (None, None, 3, 4, 4, 4, 5)
    """
    with Problems() as checked:
        patients = checked(whole_number, "patients", patients, 1, MAX_MONITORED)
        acceptable = checked(probability, "acceptable", acceptable)
        false_stop = checked(probability, "false_stop", false_stop)
        every = checked(whole_number, "look_every", look_every, 1, MAX_MONITORED)
        shown = None if rates is None else checked(probabilities, "rates", rates)
        if shown is not None and shown.size > MAX_RATES:
            checked.add(f"rates: {shown.size:,} pass the limit of {MAX_RATES}. Give fewer.")
        if standard is None and any(each is not None for each in (prior, margin, cutoff)):
            checked.add("standard: is missing, and prior, margin and cutoff need it. Give it too.")
        if stop_at is not None and (standard is not None or look_every != 1):
            checked.add("stop_at: is the whole boundary. Leave out standard and look_every.")
    level = None
    if stop_at is not None:
        method, boundary, rule = "given", _given(stop_at, patients), "The boundary is as given."
    elif standard is not None:
        method = "thall-simon"
        boundary, rule = _bayesian(patients, every, standard, prior, margin, cutoff)
    else:
        found = pocock(patients, acceptable, false_stop, every)
        method, boundary, level = "pocock", found.stop_at, found.level
        rule = (
            "The boundary is of Pocock's type (Ivanova, Qaqish and Schell 2005): the dose is "
            f"paused if so many DLTs have a probability of at most {level:.4g} at the "
            "acceptable rate."
        )
    if shown is None:
        shown = np.round(acceptable + np.array([-acceptable / 2, 0, 0.1, 0.2, 0.3]), 12)
    at_acceptable, *others = _characteristics(boundary, [acceptable, *shown[shown <= 1].tolist()])
    return Monitoring(
        method=method,
        rule=rule,
        stop_at=tuple(y if y <= n else None for n, y in enumerate(boundary.tolist(), 1)),
        acceptable=acceptable,
        false_stop=at_acceptable.p_stop,
        false_stop_limit=false_stop,
        level=level,
        rates=tuple(others),
    )


def monitoring_of(expansion: Expansion) -> Monitoring:
    """The boundary of a design's [expansion]."""
    return monitoring(
        expansion.patients, expansion.boundary.acceptable, expansion.toxicity.false_stop
    )


def _characteristics(boundary: Ints, rates: list[float]) -> list[MonitoredRate]:
    crossings = first_crossings(boundary, np.array(rates))
    spared = np.arange(len(boundary))[::-1]
    return [
        MonitoredRate(
            rate=rate,
            p_stop=min(float(chances.sum()), 1),
            p_stop_early=min(float(chances[:-1].sum()), 1),
            mean_patients=float(len(boundary) - spared @ chances),
        )
        for rate, chances in zip(rates, crossings.T, strict=True)
    ]


def _given(stop_at: Sequence[int | None], patients: int) -> Ints:
    if not isinstance(stop_at, list | tuple | np.ndarray) or len(stop_at) != patients:
        raise InputError(
            f"stop_at: {show(stop_at)} does not fit. Give {count(patients, 'entry', 'entries')}, "
            "one for each patient."
        )
    return np.array(
        [
            n + 1 if y is None else whole_number(f"stop_at, patient {n}", y, 1, MAX_MONITORED)
            for n, y in enumerate(stop_at, 1)
        ]
    )


def _bayesian(
    patients: int,
    every: int,
    standard: Sequence[float],
    prior: Sequence[float] | None,
    margin: float | None,
    cutoff: float | None,
) -> tuple[Ints, str]:
    with Problems() as checked:
        usual = checked(_beta, "standard", standard)
        own = checked(_beta, "prior", (1, 1) if prior is None else prior)
        margin = checked(number, "margin", 0 if margin is None else margin, 0, 0.9)
        cutoff = checked(probability, "cutoff", 0.9 if cutoff is None else cutoff)
    rule = (
        "The boundary is Thall and Simon's (1994): the dose is paused if the probability that its "
        f"rate exceeds the standard's{f' by {margin:g}' if margin else ''} is above "
        f"{setting(cutoff)}. Its prior is Beta({own[0]:g}, {own[1]:g}), and the standard's rate is "
        f"Beta({usual[0]:g}, {usual[1]:g})."
    )
    return thall_simon(patients, usual, own, margin, cutoff, every), rule


def _beta(name: str, values: Sequence[float]) -> tuple[float, float]:
    pair = numbers(name, values)
    if pair.shape != (2,) or pair.min() < 0.01 or pair.max() > MAX_PRIOR_PATIENTS:
        raise InputError(
            f"{name}: {show(values)} is not a Beta distribution. Write two numbers from 0.01 to "
            f"{MAX_PRIOR_PATIENTS:,}, such as 30,70 for 30 DLTs in 100 patients."
        )
    return float(pair[0]), float(pair[1])
