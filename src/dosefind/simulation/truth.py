"""What a scenario's true DLT rates say of each dose. The scenarios are on the last axis."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats
from dosefind.core.order import highest
from dosefind.design.design import Design

BANDS = ("under", "target", "over")
_SAME = 1e-9


@dataclass(frozen=True, kw_only=True, eq=False)
class Truth(Batched):
    rates: Floats
    """(doses, scenarios)"""
    bands: Bools
    """(3, doses, scenarios): is the rate under, in or over the target interval?"""
    mtd: Bools
    """The true MTD: the dose nearest the target, or none if every dose is an overdose.

    Doses that are equally near all count, except that on a plateau outside the target interval only
    the end that is nearer to it does.
    """
    above_mtd: Bools
    """More toxic than the true MTD. Where there is none, every dose is."""

    @classmethod
    def of(cls, design: Design, rates: Floats) -> "Truth":
        """`rates` is (doses, scenarios)."""
        under, over = rates <= design.interval[0] + _SAME, rates > design.interval[1] + _SAME
        inside = ~under & ~over
        distance = np.abs(rates - design.target)
        nearest = (distance <= distance.min(axis=0) + _SAME) & ~over.all(axis=0)
        nearest_over = nearest & over
        lowest_over = nearest_over & (design.ladder.at_most.T @ nearest_over.astype(int) == 1)
        mtd = (nearest & inside) | highest(design.ladder, nearest & under) | lowest_over
        above = rates > np.where(mtd, rates, -1).max(axis=0) + _SAME
        return cls(rates=rates, bands=np.array([under, inside, over]), mtd=mtd, above_mtd=above)

    @property
    def scenarios(self) -> int:
        return int(self.rates.shape[1])

    def one(self, scenario: int) -> "Truth":
        return self.take(slice(scenario, scenario + 1))
