"""Weighted samples from a hierarchy's posterior. Work on the history alone is done only once."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts, InFollowUp
from dosefind.core.errors import InputError
from dosefind.models.sampled.density import Hierarchy, Stratum, Study
from dosefind.numerics.blocks import blocks
from dosefind.numerics.importance import Proposal, Sample, adapt, sample
from dosefind.numerics.logistic import MAX_LOGIT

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
MAX_CELLS = 40_000_000
"""Points times doses."""


@dataclass(frozen=True, kw_only=True)
class Goal:
    size: int
    """The effective sample size aimed at."""
    most: int
    """The budget, in points."""


GOALS = (
    Goal(size=50_000, most=600_000),
    Goal(size=250_000, most=1_200_000),
    Goal(size=1_000_000, most=2_000_000),
)
"""For each level of effort."""


def _reliable(strata: Strata, goal: Goal, rng: np.random.Generator) -> Sample:
    """Stray points send the proposals back to cover them. A poor sample ends in a refusal."""
    for left in reversed(range(ATTEMPTS)):
        cost = max(stratum.cost for stratum, _ in strata)
        most = max(goal.most * MAX_TERMS // max(cost, MAX_TERMS), min(goal.most, LEAST_BUDGET))
        found = sample(strata, goal.size, most, rng, patient=not left)
        sound = found.effective_size >= LEAST_SIZE and found.masses.max() <= MAX_MASS
        missed = any(strays.size for strays in found.strays)
        if sound and (not left or not missed or found.effective_size >= goal.size):
            return found
        if left:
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
    return _reliable(_given_history(hierarchy), goal, rng)


@lru_cache(2)
def _given_trial(hierarchy: Hierarchy, trial: Study, partial: tuple[InFollowUp, ...]) -> Strata:
    """The proposals start from those for the history. They serve every level of effort."""
    counts = Counts(tallies=np.array([trial.patients, trial.dlts]), partial=partial)
    data = hierarchy.surface.at(np.array(trial.amounts)), counts
    rng = np.random.default_rng([hierarchy.seed, 2])
    return [
        adapt(replace(stratum, data=data), proposal, rng)
        for stratum, proposal in _given_history(hierarchy)
    ]


def posterior_sample(hierarchy: Hierarchy, amounts: Floats, counts: Counts, goal: Goal) -> Sample:
    """`amounts` is (doses, drugs)."""
    rows, seen = counts.informative()
    goal = replace(goal, most=min(goal.most, MAX_CELLS // max(len(amounts), 20)))
    if not len(rows):
        return prior_sample(hierarchy, goal)
    given = tuple(map(tuple, amounts[rows].tolist()))
    trial = Study(
        name="",
        amounts=given,
        patients=tuple(seen.evaluated.tolist()),
        dlts=tuple(seen.dlts.tolist()),
    )
    draw = _largest_draw if goal.size >= GOALS[-1].size else _draw
    return draw(hierarchy, trial, seen.partial, goal)


def _draw(
    hierarchy: Hierarchy, trial: Study, partial: tuple[InFollowUp, ...], goal: Goal
) -> Sample:
    rng = np.random.default_rng([hierarchy.seed, 3, goal.size])
    return _reliable(_given_trial(hierarchy, trial, partial), goal, rng)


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
    for part in blocks(len(found.masses), len(amounts), 1 << 17):
        odds = sites.logits(found.values[:, part])
        np.exp(odds.clip(-MAX_LOGIT, MAX_LOGIT, out=odds), out=odds)
        np.divide(odds, 1 + odds, out=curves[:, part])
    return curves
