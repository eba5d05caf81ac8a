"""What a scenario says of each dose for a design with [efficacy]. Arrays are (doses, scenarios)."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats
from dosefind.design.design import Design

_SAME = 1e-9


@dataclass(frozen=True, kw_only=True, eq=False)
class Benefit(Batched):
    utility: Floats
    futile: Bools
    """Is the true response rate below `efficacy.at_least`?"""
    best: Bools
    """The highest utility among the doses that are neither futile nor overdoses, if any are."""

    @classmethod
    def of(cls, design: Design, dlt: Floats, response: Floats, both: Floats) -> "Benefit":
        assert design.efficacy
        utility = design.efficacy.utility.expected(dlt, response, both)
        if design.contour:
            utility = design.contour.utility(dlt, response)
        futile = response < design.efficacy.at_least - _SAME
        acceptable = ~futile & (dlt <= design.dlt_limit + _SAME)
        best = acceptable & (utility >= np.where(acceptable, utility, -np.inf).max(axis=0) - _SAME)
        return cls(utility=utility, futile=futile, best=best)
