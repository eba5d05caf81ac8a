"""The Bayesian optimal interval design (Liu and Yuan 2015).

With target φ, a rate φ₁ that is clearly too low and a rate φ₂ that is clearly too high, the
observed rate at the current dose is compared with λ_e = λ(φ₁, φ) and λ_d = λ(φ, φ₂), where

    λ(a, b) = log[(1 − a) / (1 − b)] / log[b (1 − a) / (a (1 − b))]

is the observed rate at which a and b are equally likely.
"""

from collections.abc import Iterator
from math import log, log1p
from typing import ClassVar, Literal, TypeAlias

import numpy as np

from dosefind.core.arrays import Ints
from dosefind.core.ladder import RELATIVE
from dosefind.core.settings import Flag, Probability
from dosefind.core.wording import percent, setting
from dosefind.models.model import Variants
from dosefind.policies.counting import DOWN, UP
from dosefind.policies.interval import AboveTargetInThree, Elimination, IntervalDesign
from dosefind.policies.pooling import PooledBoundaries
from dosefind.rules.plan import Plan

P_SAF, P_TOX = 0.6, 1.4
"""The usual φ₁ and φ₂, as multiples of the target."""
APART = 1e-6
"""Nearer the target than this, a boundary would be lost to rounding."""


def equally_likely(low: float, high: float) -> float:
    survivors = log1p(-low) - log1p(-high)
    return survivors / (log(high / low) + survivors)


class RateBoundaries(PooledBoundaries):
    def __init__(self, plan: Plan, p_saf: float, p_tox: float, stay_on_1_of_3: bool) -> None:
        super().__init__(plan)
        self.p_saf, self.p_tox = p_saf, p_tox
        self.lambda_e = equally_likely(p_saf, plan.target)
        self.lambda_d = equally_likely(plan.target, p_tox)
        self.stay_on_1_of_3 = stay_on_1_of_3 and self.lambda_d <= 1 / 3
        self.rates = self.lambda_e, self.lambda_d

    def moves(self, evaluated: Ints, dlts: Ints) -> Ints:
        # With no outcome both hold, and the two moves cancel.
        low = dlts <= self.lambda_e * (1 + RELATIVE) * evaluated
        high = dlts >= self.lambda_d * (1 - RELATIVE) * evaluated
        if self.stay_on_1_of_3:
            high = high & ((evaluated != 3) | (dlts != 1))
        return np.subtract(low, high, dtype=np.int8)

    def finding(self, evaluated: int, dlts: int) -> str:
        rate, move = dlts / evaluated, self.moves(np.array(evaluated), np.array(dlts))
        low, high = (percent(edge, near=[rate]) for edge in (self.lambda_e, self.lambda_d))
        where = f"between the boundaries of {low} and {high}"
        if move == UP:
            where = f"at or below the escalation boundary of {low}"
        elif move == DOWN:
            where = f"at or above the de-escalation boundary of {high}"
        elif self.stay_on_1_of_3 and (evaluated, dlts) == (3, 1):
            return "at which this design stays"
        return f"a rate of {percent(rate, near=[self.lambda_e, self.lambda_d])}, {where}"

    def describe(self) -> str:
        return (
            "The next cohort goes up one level if the observed DLT rate at the current dose is at "
            f"most {percent(self.lambda_e, 2)}, and down one level if it is at least "
            f"{percent(self.lambda_d, 2)}. Otherwise, or if there is no such dose or it is barred, "
            f"it stays. {self.origin()} From a barred dose the trial goes down to the highest that "
            "is not barred."
        )

    def origin(self) -> str:
        return (
            f"The boundaries follow from {self.plan.the_target}, with "
            f"{setting(self.p_saf)} taken as too low and {setting(self.p_tox)} as too high."
        ) + (" As an exception, 1 DLT in 3 patients stays." if self.stay_on_1_of_3 else "")

    def formulas(self) -> Iterator[str]:
        yield f"up if y(c) / n(c) ≤ {self.lambda_e:.6f};  down if y(c) / n(c) ≥ {self.lambda_d:.6f}"


BoundariesClass: TypeAlias = type[RateBoundaries]
"""Named here for the same reason as `Elimination`."""


class BOIN(IntervalDesign):
    label: ClassVar[str] = "BOIN"
    title: ClassVar[str] = "Bayesian optimal interval design (BOIN)"
    source: ClassVar[str] = (
        "Liu S, Yuan Y (2015). Journal of the Royal Statistical Society C 64, 507-523."
    )
    elimination: ClassVar[Elimination] = AboveTargetInThree
    table: ClassVar[BoundariesClass] = RateBoundaries

    type: Literal["boin"] = "boin"
    p_saf: Probability | None = None
    """φ₁; by default 0.6 times the target."""
    p_tox: Probability | None = None
    """φ₂; by default 1.4 times the target."""
    bound_mtd: Flag = False
    """Select no dose whose isotonic estimate is above λ_d."""
    stay_on_1_of_3: Flag = False
    """Stay after 1 DLT in 3 patients, as 3+3 does, where λ_d would call for a step down."""

    def _rates(self, target: float) -> tuple[float, float]:
        return self.p_saf or P_SAF * target, self.p_tox or P_TOX * target

    def prior_variants(self, target: float) -> Variants:
        rates = dict(zip(("p_saf", "p_tox"), self._rates(target), strict=True))
        factors = {"BOIN boundaries closer together": 0.5, "BOIN boundaries further apart": 1.5}
        return {
            name: {key: target + by * (rate - target) for key, rate in rates.items()}
            for name, by in factors.items()
        }

    def conflicts(self, plan: Plan) -> Iterator[tuple[str, str]]:
        (low, high), target = self._rates(plan.target), plan.target
        if low > target * (1 - APART):
            yield "model.p_saf", f"{low:g} is not below the target of {target:g}. Lower it."
        if high < target * (1 + APART):
            yield "model.p_tox", f"{high:g} is not above the target of {target:g}. Raise it."
        elif high >= 1:
            yield "model.p_tox", f"is missing, and {P_TOX} × {target:g} is not below 1. Give one."

    def boundaries(self, plan: Plan) -> RateBoundaries:
        return self.table(plan, *self._rates(plan.target), self.stay_on_1_of_3)

    def bound(self, plan: Plan) -> float | None:
        return self.boundaries(plan).lambda_d if self.bound_mtd else None


class BFBOIN(BOIN):
    """BOIN with [backfill]. See `policies.pooling` and `rules.backfill`."""

    label: ClassVar[str] = "BF-BOIN"
    title: ClassVar[str] = "Bayesian optimal interval design with backfill (BF-BOIN)"
    source: ClassVar[str] = (
        "Zhao Y, Yuan Y, Korn EL, Freidlin B (2024). Clinical Cancer Research 30, 673-679."
    )
