"""MERIT (Yang and others 2024): the size of a randomised comparison of two to four doses.

Each dose has n patients, and is admitted if its DLTs ≤ m_T and its responses ≥ m_E. In the corner
scenarios every rate is either acceptable or not, and neither falls as the dose rises. The type I
error is the largest chance of admitting any dose where none is good. The power is the smallest
chance of admitting a good dose (kind II), or of admitting some and only good doses (kind I).
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import ndtri

from dosefind.core.arguments import probability, whole_number
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.settings import show
from dosefind.numerics.admissible import admitted_ranges, with_another_patient
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.result import Result

MAX_PER_DOSE = 200
MAX_ARMS = 4


@dataclass(frozen=True, kw_only=True)
class Corner:
    """One scenario, and what the comparison does in it."""

    dlt: tuple[float, ...]
    response: tuple[float, ...]
    good: tuple[int, ...]
    """The doses, from 1, that are both safe and active."""
    p_any: float
    """That any dose is admitted: where none is good, the type I error."""
    power_1: float
    power_2: float


@dataclass(frozen=True, kw_only=True)
class ExpansionSize(Result):
    """The result of `expansion`: `patients` at each dose, `max_dlts` and `min_responses`."""

    view = "expansion_size"

    doses: int
    patients: int
    max_dlts: int
    min_responses: int
    type_1_error: float
    power: float
    power_kind: int
    alpha: float
    power_wanted: float
    correlation: float
    isotonic: bool
    scenarios: tuple[Corner, ...]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        if self.type_1_error <= self.alpha and self.power >= self.power_wanted:
            return ()
        message = (
            f"This comparison does not have both a type I error of at most {self.alpha:g} and a "
            f"power of at least {self.power_wanted:g}."
        )
        return (ResultWarning("not-met", message),)

    def to_dict(self) -> dict[str, Any]:
        scenarios = [
            {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(corner).items()}
            for corner in self.scenarios
        ]
        return asdict(self) | {
            "total_patients": self.doses * self.patients,
            "scenarios": scenarios,
            "warnings": self._plain_warnings(),
        }


def expansion(
    *,
    acceptable: float,
    toxic: float,
    futile: float,
    active: float,
    doses: int = 2,
    alpha: float = 0.1,
    power: float = 0.8,
    power_kind: Literal[1, 2] = 2,
    correlation: float = 0.5,
    isotonic: bool = True,
    patients: int | None = None,
    max_dlts: int | None = None,
    min_responses: int | None = None,
) -> ExpansionSize:
    """The smallest randomised comparison with this type I error and power (MERIT), exactly.

    If several pairs of thresholds serve at that size, it has the one with the most power.

    Args:
        acceptable, toxic: A DLT rate that is acceptable, and one that is not.
        futile, active: A response rate that is too low, and one that is worth having.
        doses: How many are compared, from 2 to 4.
        alpha: The highest chance of admitting a dose when each is toxic or futile.
        power: The least chance of success when some dose is safe and active.
        power_kind: 2 if success is to admit a good dose; 1 if no other may be admitted with it.
        correlation: Between the normal variables behind a patient's DLT and response.
        isotonic: Make both counts rise with dose before they are compared with the thresholds.
        patients, max_dlts, min_responses: Give all three to assess that comparison instead.

    Example:
        >>> size = dosefind.calibrate.expansion(
        ...     acceptable=0.2, toxic=0.4, futile=0.2, active=0.4, power=0.6
        ... )
        >>> size.patients, size.max_dlts, size.min_responses
        (26, 7, 9)
    """
    with Problems() as checked:
        dlt = checked(_rising, "acceptable", acceptable, "toxic", toxic)
        response = checked(_rising, "futile", futile, "active", active)
        doses = checked(whole_number, "doses", doses, 2, MAX_ARMS)
        alpha, power = checked(probability, "alpha", alpha), checked(probability, "power", power)
        kind = checked(whole_number, "power_kind", power_kind, 1, 2)
        correlation = checked(number, "correlation", correlation, -0.99, 0.99)
        if not isinstance(isotonic, bool):
            checked.add(f"isotonic: {show(isotonic)} is neither true nor false.")
        stated = [each is not None for each in (patients, max_dlts, min_responses)]
        if any(stated) and not all(stated):
            checked.add("patients, max_dlts and min_responses: give all three, or none.")
    arms = _Arms(doses, dlt, response, correlation, isotonic)
    if patients is None:
        most, least = _search(arms, alpha, power, kind)
    else:
        for _ in range(whole_number("patients", patients, 1, MAX_PER_DOSE)):
            arms.add_patient()
        most = whole_number("max_dlts", max_dlts, 0, patients)
        least = whole_number("min_responses", min_responses, 0, patients)
    corners = [arms.corner(*each, most, least) for each in (*arms.nulls, *arms.alternatives)]
    return ExpansionSize(
        doses=doses,
        patients=arms.patients,
        max_dlts=most,
        min_responses=least,
        type_1_error=max(corner.p_any for corner in corners if not corner.good),
        power=min(_power(corner, kind) for corner in corners if corner.good),
        power_kind=kind,
        alpha=alpha,
        power_wanted=power,
        correlation=correlation,
        isotonic=isotonic,
        scenarios=tuple(corners),
    )


def _rising(low_name: str, low: float, high_name: str, high: float) -> tuple[float, float]:
    low, high = probability(low_name, low), probability(high_name, high)
    if low >= high:
        raise InputError(f"{high_name}: {high:g} is not above {low_name}, {low:g}. Raise it.")
    return low, high


def _power(corner: Corner, kind: int) -> float:
    return corner.power_1 if kind == 1 else corner.power_2


def one_patient(dlt: float, response: float, correlation: float) -> Floats:
    """[DLT, response], each of which occurs if its normal variable is below a threshold.

    By Plackett's identity, P(both) is the product of the two rates plus the integral of the
    bivariate normal density over the correlation.
    """
    h, k = ndtri(dlt), ndtri(response)
    nodes, weights = np.polynomial.legendre.leggauss(64)
    angle = np.arcsin(correlation) * (nodes + 1) / 2
    density = np.exp(-(h * h + k * k - 2 * h * k * np.sin(angle)) / (2 * np.cos(angle) ** 2))
    both = dlt * response + np.arcsin(correlation) * (weights @ density) / (4 * np.pi)
    return np.array([[1 - dlt - response + both, response - both], [dlt - both, both]])


class _Arms:
    """The counts at a dose of each kind, as patients are added.

    A scenario is (safe, futile): so many of the lowest doses are safe, and so many are futile.
    """

    def __init__(
        self,
        doses: int,
        dlt: tuple[float, float],
        response: tuple[float, float],
        correlation: float,
        isotonic: bool,
    ) -> None:
        self.doses, self.dlt, self.response, self.isotonic = doses, dlt, response, isotonic
        self.patient = {(p, q): one_patient(p, q, correlation) for p in dlt for q in response}
        self.counts: dict[tuple[float, float], Floats] = dict.fromkeys(
            self.patient, np.ones((1, 1))
        )
        self.patients = 0
        pairs = [(safe, futile) for safe in range(doses + 1) for futile in range(doses + 1)]
        self.nulls = [(safe, futile) for safe, futile in pairs if safe <= futile]
        self.alternatives = [(safe, futile) for safe, futile in pairs if safe > futile]

    def add_patient(self) -> None:
        self.patients += 1
        self.counts = {k: with_another_patient(c, self.patient[k]) for k, c in self.counts.items()}

    def corner(self, safe: int, futile: int, max_dlts: int | None, min_responses: int) -> Corner:
        """None for `max_dlts`, or 0 for `min_responses`, sets that count aside."""
        dlt = tuple(self.dlt[dose >= safe] for dose in range(self.doses))
        response = tuple(self.response[dose >= futile] for dose in range(self.doses))
        aside = (*([0] if max_dlts is None else []), *([] if min_responses else [1]))
        counts = [self.counts[k].sum(aside, keepdims=True) for k in zip(dlt, response, strict=True)]
        if self.isotonic:
            ranges = admitted_ranges(counts, max_dlts or 0, min_responses)
            a, b = np.indices(ranges.shape)
            p_any = ranges[a > b].sum()
            some = ranges[np.minimum(a, safe) > np.maximum(b, futile)].sum()
            only = ranges[(a > b) & (a <= safe) & (b >= futile)].sum()
        else:
            refused = np.array([1 - c[: (max_dlts or 0) + 1, min_responses:].sum() for c in counts])
            good = (np.arange(self.doses) >= futile) & (np.arange(self.doses) < safe)
            p_any, some = 1 - refused.prod(), 1 - refused[good].prod()
            only = some * refused[~good].prod()
        return Corner(
            dlt=dlt,
            response=response,
            good=tuple(range(futile + 1, safe + 1)),
            p_any=float(p_any),
            power_1=float(only),
            power_2=float(some),
        )


def _search(arms: _Arms, alpha: float, power: float, kind: int) -> tuple[int, int]:
    """Add patients until some thresholds serve, and give the best of them.

    Each threshold must leave enough power by itself, which bounds it. A further patient never
    lowers either count, so neither bound falls.
    """
    alternatives, nulls = list(arms.alternatives), list(arms.nulls)

    def powerful(most: int | None, least: int, kind: int = 2) -> bool:
        weak = (s for s in alternatives if _power(arms.corner(*s, most, least), kind) < power)
        return _none_among(weak, alternatives)

    def valid(most: int, least: int) -> bool:
        return _none_among((s for s in nulls if arms.corner(*s, most, least).p_any > alpha), nulls)

    fewest_dlts = most_responses = 0
    while arms.patients < MAX_PER_DOSE:
        arms.add_patient()
        while fewest_dlts < arms.patients and not powerful(fewest_dlts, 0):
            fewest_dlts += 1
        while most_responses < arms.patients and powerful(None, most_responses + 1):
            most_responses += 1
        found, lowest = {}, 0
        for most in range(fewest_dlts, arms.patients + 1):
            # The error rises as either threshold is relaxed.
            least = most_responses
            while least >= lowest and valid(most, least):
                if powerful(most, least, kind):
                    corners = (arms.corner(*each, most, least) for each in alternatives)
                    found[most, least] = min(_power(corner, kind) for corner in corners)
                least -= 1
            if (lowest := least + 1) > most_responses:
                break
        if found:
            return max(found, key=found.__getitem__)
    raise InputError(
        f"No comparison of up to {MAX_PER_DOSE} patients a dose has a type I error of {alpha:g} "
        f"and a power of {power:g}. Ask for less, or state rates that are further apart."
    )


def _none_among(failing: Iterator[tuple[int, int]], scenarios: list[tuple[int, int]]) -> bool:
    """A scenario that fails is likely to do so again, so it moves to the front."""
    if (first := next(failing, None)) is not None:
        scenarios.insert(0, scenarios.pop(scenarios.index(first)))
    return first is None
