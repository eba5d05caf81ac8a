"""The tiers on which a simulation decides. Only a state that is near a cutoff goes on to the next.

One large sample given the history is thinned to three sizes. A state that has outrun the largest is
tried on samples drawn as if the doses had proved toxic or safe, and at last gets one of its own.
An early state, which many trials share, goes instead to a live analysis.
Which tier decides a state turns on that state alone, so no result depends on the other trials.
"""

from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.ladder import Ladder
from dosefind.models.grid import TIERS, Moments, Tabulator, Tier
from dosefind.models.sampled.density import Hierarchy
from dosefind.models.sampled.draws import Goal, prior_sample
from dosefind.models.sampled.many_trials import (
    Anchored,
    OwnSamples,
    ReweightedSample,
    affordable,
    most_points,
)
from dosefind.models.sampled.thinning import Points, thinned

LARGE = Goal(size=700_000, most=1_200_000)
"""The sample that is thinned,"""
SIZES = (8_000, 50_000, 400_000)
"""and to how many points."""
ANCHORED = Goal(size=100_000, most=200_000)
OWN = Goal(size=12_000, most=300_000)
EVENNESS = 0.45
"""A reweighted sample states the error of independent draws. These are more even, and this share of
it is still some three standard errors of a decision's margin."""


@dataclass(frozen=True, kw_only=True)
class SampleTier(Tier):
    """The fields of a `Tier` serve any model with a grid that is averaged with a sampled one."""

    step: int


SIMULATION_TIERS = (
    SampleTier(**asdict(TIERS[0]), step=0),
    SampleTier(**asdict(TIERS[0]), step=1),
    SampleTier(**asdict(replace(TIERS[-1], close_enough=0.009, early=6)), step=2),
    SampleTier(**asdict(replace(TIERS[-1], close_enough=0.015)), step=3),
    SampleTier(**asdict(TIERS[-1]), step=4),
)


class Simulated:
    """A `Tabulator`. Nothing is drawn until a state reaches its tier."""

    def __init__(self, hierarchy: Hierarchy, ladder: Ladder, cuts: Floats, step: int) -> None:
        self._hierarchy, self._ladder, self._cuts, self._step = hierarchy, ladder, cuts, step

    @cached_property
    def _tabulate(self) -> Tabulator:
        hierarchy, ladder, cuts = self._hierarchy, self._ladder, self._cuts
        if self._step == len(SIZES):
            return Anchored(hierarchy, ladder, cuts, affordable(ANCHORED, ladder, cuts))
        if self._step > len(SIZES):
            return OwnSamples(hierarchy, ladder, cuts, OWN)
        sizes = tuple(min(size, most_points(ladder, cuts)) for size in SIZES)
        points = _thinned(hierarchy, tuple(map(tuple, ladder.amounts.tolist())), sizes)[self._step]
        logits = hierarchy.surface.at(ladder.amounts).logits(points.parameters)
        return ReweightedSample(logits, points.masses, cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        return evened(self._tabulate(tallies, partial))


def evened(moments: Moments) -> Moments:
    known = moments.error < 1
    return replace(moments, error=np.where(known, EVENNESS * moments.error, moments.error))


@lru_cache(2)
def _thinned(
    hierarchy: Hierarchy, amounts: tuple[tuple[float, ...], ...], sizes: tuple[int, ...]
) -> list[Points]:
    sample = prior_sample.__wrapped__(hierarchy, LARGE)  # Too large to remember.
    points = Points(parameters=sample.values[: hierarchy.surface.size], masses=sample.masses)
    return thinned(points, hierarchy.surface.at(np.array(amounts)).logits, sizes)
