"""Weighted samples from a hierarchy's posterior. Work on the history alone is done only once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts, InFollowUp
from dosefind.core.errors import InputError
from dosefind.models.sampled.density import Hierarchy, Stratum, Study
from dosefind.numerics.blocks import blocks
from dosefind.numerics.importance import FAIR, Proposal, adapt, refined
from dosefind.numerics.lattice import BATCH
from dosefind.numerics.sample import LEAST_BATCHES, PointBatch, Sample, sample

Strata: TypeAlias = list[tuple[Stratum, Proposal]]

REMEMBERED = 8
"""How many hierarchies keep their work."""
ATTEMPTS = 3
LEAST_SIZE = 4000
MAX_MASS = 0.01
"""A sample with a smaller effective size, or one point with more of the mass, is no answer."""
MAX_TERMS = 1000
"""The budget shrinks in proportion once a point costs more terms of earlier trials than this,"""
LEAST_BUDGET = 100_000
"""but not below so many points."""
WASTE, WORTH_REFINING = 0.3, 12
"""Before a larger sample, a proposal is fitted again if the share of its points that is lost to
uneven weights passes the first, and the loss would come to the second, in batches."""
MAX_CELLS = 40_000_000
"""Points times doses."""


@dataclass(frozen=True, kw_only=True)
class Goal:
    size: int
    """The effective sample size aimed at."""
    most: int
    """The budget, in points."""
    after: "Goal | None" = None
    """A smaller goal. A trial's sample for that one is the start of its sample for this."""

    def within(self, most: int) -> "Goal":
        after = self.after and self.after.within(most)
        return Goal(size=self.size, most=min(self.most, most), after=after)


_USUAL = Goal(size=50_000, most=600_000)
_LARGER = Goal(size=250_000, most=1_200_000, after=_USUAL)
GOALS = (_USUAL, _LARGER, Goal(size=1_000_000, most=2_000_000, after=_LARGER))
"""For each level of effort."""


def _reliable(
    strata: Strata, goal: Goal, rng: np.random.Generator, begun: Sequence[PointBatch] = ()
) -> tuple[Sample, Strata]:
    """A sample, and the proposals that gave it. Stray points send those back to cover them, and
    the sample starts again. A poor one ends in a refusal."""
    for left in reversed(range(ATTEMPTS)):
        cost = max(stratum.cost for stratum, _ in strata)
        most = max(goal.most * MAX_TERMS // max(cost, MAX_TERMS), min(goal.most, LEAST_BUDGET))
        found = sample(strata, goal.size, most, rng, patient=not left, begun=begun)
        sound = found.effective_size >= LEAST_SIZE and found.masses.max() <= MAX_MASS
        missed = any(strays.size for strays in found.strays)
        if sound and (not left or not missed or found.effective_size >= goal.size):
            return found, strata
        if left:
            begun = ()
            strata = [
                adapt(stratum, proposal.covering(strays), rng)
                if strays.size or not missed
                else (stratum, proposal)
                for (stratum, proposal), strays in zip(strata, found.strays, strict=True)
            ]
    raise InputError(
        f"model: the posterior could not be sampled reliably, so there is no answer. "
        f"{len(found.masses):,} points were worth {found.effective_size:,.0f} independent "
        f"draws, and the heaviest held {found.masses.max():.2%} of the weight. Check the data, "
        "the history and the reference doses for a slip, and narrow any very wide prior."
    )


@lru_cache(REMEMBERED)
def _given_history(hierarchy: Hierarchy) -> Strata:
    rng = np.random.default_rng([hierarchy.seed, 0])
    return [
        adapt(each, Proposal(fitted=each.broad(), broad=each.broad()), rng)
        for each in hierarchy.strata()
    ]


@lru_cache(REMEMBERED)
def prior_sample(hierarchy: Hierarchy, goal: Goal) -> Sample:
    """Given the history, before any patient of the current trial."""
    rng = np.random.default_rng([hierarchy.seed, 1, goal.size])
    return _reliable(_given_history(hierarchy), goal, rng)[0]


def _given_trial(
    hierarchy: Hierarchy, trial: Study, partial: tuple[InFollowUp, ...], goal: Goal
) -> Strata:
    """The proposals start from those for the history."""
    counts = Counts(tallies=np.array([trial.patients, trial.dlts]), partial=partial)
    data = hierarchy.surface.at(np.array(trial.amounts)), counts
    rng = np.random.default_rng([hierarchy.seed, 2])
    return [
        adapt(replace(stratum, data=data), proposal, rng, _enough(stratum, goal))
        for stratum, proposal in _given_history(hierarchy)
    ]


def _enough(stratum: Stratum, goal: Goal) -> float:
    """The effective share of points past which fitting a proposal costs more than it saves.

    A fair one will do for a small goal, or for a stratum that is to give a small part of it.
    """
    return float(np.clip(stratum.chance * goal.size / (LEAST_BATCHES * BATCH), FAIR, 0.8))


def posterior_sample(hierarchy: Hierarchy, amounts: Floats, counts: Counts, goal: Goal) -> Sample:
    """`amounts` is (doses, drugs)."""
    rows, seen = counts.informative()
    goal = goal.within(MAX_CELLS // max(len(amounts), 20))
    if not len(rows):
        return prior_sample(hierarchy, goal)
    given = tuple(map(tuple, amounts[rows].tolist()))
    trial = Study(
        name="",
        amounts=given,
        patients=tuple(seen.evaluated.tolist()),
        dlts=tuple(seen.dlts.tolist()),
    )
    draw = _largest_draw if goal.size >= GOALS[-1].size else _recent_draw
    return draw(hierarchy, trial, seen.partial, goal)[0]


def _draw(
    hierarchy: Hierarchy, trial: Study, partial: tuple[InFollowUp, ...], goal: Goal
) -> tuple[Sample, Strata]:
    rng = np.random.default_rng([hierarchy.seed, 3, goal.size])
    if goal.after is None:
        return _reliable(_given_trial(hierarchy, trial, partial, goal), goal, rng)
    smaller, strata = _recent_draw(hierarchy, trial, partial, goal.after)
    return _reliable(_refined(strata, smaller, goal, rng), goal, rng, smaller.batches)


def _refined(strata: Strata, smaller: Sample, goal: Goal, rng: np.random.Generator) -> Strata:
    """The proposals with which to go on from the smaller sample."""
    growth = min(goal.size / smaller.effective_size, goal.most / len(smaller.masses)) - 1
    wasted = 1 - smaller.effective_size / len(smaller.masses)
    found = list(strata)
    for place, (stratum, proposal) in enumerate(strata):
        to_come = growth * np.sum(smaller.strata == place)
        if wasted > WASTE and wasted * to_come >= WORTH_REFINING:
            found[place] = stratum, refined(stratum, proposal, rng)
    return found


_recent_draw = lru_cache(6)(_draw)
_largest_draw = lru_cache(1)(_draw)
"""The parts of one report often meet the same close decision."""


def log_evidence(
    hierarchy: Hierarchy, found: Sample, counts: Counts, goal: Goal
) -> tuple[float, float]:
    """The log probability of the trial's outcomes given the history, and its standard error."""
    if not counts.patients:
        return 0.0, 0.0
    if not hierarchy.history:
        return found.log_total, found.log_total_error
    before = prior_sample(hierarchy, goal)
    return (
        found.log_total - before.log_total,
        float(np.hypot(found.log_total_error, before.log_total_error)),
    )


def curves_of(hierarchy: Hierarchy, found: Sample, amounts: Floats) -> Floats:
    """p, (doses, points), in single precision."""
    sites = hierarchy.surface.at(amounts)
    curves = np.empty((len(amounts), len(found.masses)), dtype=np.float32)
    for part in blocks(len(found.masses), len(amounts), 1 << 16):
        sites.risks(found.values[:, part], out=curves[:, part])
    return curves
