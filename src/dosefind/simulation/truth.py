"""What a scenario's true DLT rates say of each dose. The scenarios are on the last axis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats
from dosefind.core.endpoints import Endpoint
from dosefind.core.order import highest
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario, check_outcomes
from dosefind.numerics.bivariate import both_events
from dosefind.simulation.best_dose import Benefit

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
    moderate: Floats | None = None
    """The probability of an event of grade 2 or more and no DLT, if every scenario gives it."""
    response: Floats | None = None
    both: Floats | None = None
    """The probability of a DLT and a response. This and `benefit` need [efficacy]."""
    benefit: Benefit | None = None

    @classmethod
    def under(cls, design: Design, scenarios: Sequence[Scenario]) -> "Truth":
        check_outcomes(design, scenarios)

        def table(rows: list[tuple[float, ...] | None]) -> Floats | None:
            return None if None in rows else np.array(rows).T

        truth = replace(
            cls.of(design, np.array([scenario.truth for scenario in scenarios]).T),
            moderate=table([scenario.moderate for scenario in scenarios]),
            response=table([scenario.response for scenario in scenarios]),
        )
        if design.efficacy is None or truth.response is None:
            return truth
        independent = (0.0,) * len(design.ladder)
        correlation = np.array([each.correlation or independent for each in scenarios]).T
        both = both_events(truth.rates, truth.response, correlation)
        return replace(
            truth, both=both, benefit=Benefit.of(design, truth.rates, truth.response, both)
        )

    @property
    def right(self) -> Bools:
        """The doses that it is correct to select: the best with [efficacy], and else the MTD."""
        return self.benefit.best if self.benefit else self.mtd

    def rates_for(self, endpoint: Endpoint) -> Floats:
        """As the endpoint takes them. The doses and the scenarios are the last two axes."""
        further = [getattr(self, outcome) for outcome in endpoint.rates[1:]]
        return np.array([self.rates, *further]) if further else self.rates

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
