"""Many trials of exchangeable arms: samples of every arm's curve together, reweighted by each.

An arm doubts its own exchangeability more than the others', so each has samples of its own view.
A simulation tries thinned samples of three sizes, as for one arm (`sampled.simulated`).
"""

from dataclasses import asdict, replace
from functools import cached_property, lru_cache
from functools import partial as bind

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY
from dosefind.core.stack import Stack
from dosefind.models.arms.as_history import seen_from
from dosefind.models.arms.joint import counts_of_arm
from dosefind.models.grid import TIERS, Moments, Tabulator, Tier
from dosefind.models.likelihood import log_likelihood
from dosefind.models.sampled.density import Hierarchy
from dosefind.models.sampled.draws import Goal, posterior_sample
from dosefind.models.sampled.many_trials import DRAW_AFRESH, ReweightedSample, improve, most_points
from dosefind.models.sampled.simulated import SampleTier, evened
from dosefind.models.sampled.thinning import Points, thinned
from dosefind.numerics.logistic import log_p_and_q

LARGE = Goal(size=300_000, most=600_000)
SIZES = (6_000, 40_000, 250_000)
"""The sample that is thinned, and to how many points."""
SIMULATION_TIERS = (
    SampleTier(**asdict(TIERS[0]), step=0),
    SampleTier(**asdict(replace(TIERS[0], close_enough=0.02)), step=1),
    SampleTier(**asdict(replace(TIERS[-1], close_enough=0.03)), step=2),
    TIERS[-1],
)
FIRST, FURTHER = Goal(size=25_000, most=50_000), Goal(size=12_000, most=50_000)
"""The samples of `Growing`: the prior's, and each that is drawn for a trial."""
MAX_SAMPLES = 40


def tabulator(base: Hierarchy, stack: Stack, cuts: Floats, tier: Tier) -> Tabulator | None:
    """Each arm's rows come from its own view, unless all the views are the same."""
    if not isinstance(tier, SampleTier) and tier is not TIERS[-1]:
        return None
    alike = all(part.exchangeable == part.earlier_exchangeable for part in base.parts)
    spans = [slice(None)] if alike else stack.spans
    views: list[Tabulator] = [
        Thinned(base, stack, arm, cuts, tier.step)
        if isinstance(tier, SampleTier)
        else Growing(base, stack, arm, cuts)
        for arm in range(len(spans))
    ]

    def joined(tallies: Ints, partial: Partial | None) -> Moments:
        each = [(view(tallies, partial), rows) for view, rows in zip(views, spans, strict=True)]
        return Moments(
            log_evidence=np.zeros(tallies.shape[-1]),
            mean=np.vstack([moments.mean[rows] for moments, rows in each]),
            below=np.hstack([moments.below[:, rows] for moments, rows in each]),
            error=np.max([moments.error for moments, _ in each], axis=0),
        )

    return joined


def _points(base: Hierarchy, stack: Stack, arm: int, counts: Counts, goal: Goal) -> Points:
    """The parameters of one arm after another, given these patients, as this arm sees them."""
    hierarchy, size = seen_from(base, stack, arm, counts, kept=True), base.surface.size
    own = counts_of_arm(counts, stack.spans[arm])
    found = posterior_sample(hierarchy, stack.arms[arm].amounts, own, goal)
    last = len(found.values) - len(hierarchy.doubted)
    thetas = [
        found.values[first:][:size] for first in range(last - hierarchy.arms * size, last, size)
    ]
    thetas.insert(arm, found.values[:size])
    return Points(parameters=np.vstack(thetas), masses=found.masses)


def _logits(base: Hierarchy, stack: Stack, parameters: Floats) -> Floats:
    pairs = zip(stack.arms, np.split(parameters, len(stack.arms)), strict=True)
    return np.vstack([base.surface.at(arm.amounts).logits(theta) for arm, theta in pairs])


def _nobody(stack: Stack) -> Counts:
    return Counts(tallies=BINARY.nobody(len(stack)))


@lru_cache(4)
def _thinned(base: Hierarchy, stack: Stack, arm: int, sizes: tuple[int, ...]) -> list[Points]:
    points = _points(base, stack, arm, _nobody(stack), LARGE)
    return thinned(points, bind(_logits, base, stack), sizes)


class Thinned:
    """One arm's view, from a sample given the history. Nothing is drawn until it is asked."""

    def __init__(self, base: Hierarchy, stack: Stack, arm: int, cuts: Floats, step: int) -> None:
        self._base, self._stack, self._arm, self._cuts, self._step = base, stack, arm, cuts, step

    @cached_property
    def _sample(self) -> ReweightedSample:
        base, stack = self._base, self._stack
        sizes = tuple(min(size, most_points(stack, self._cuts)) for size in SIZES)
        points = _thinned(base, stack, self._arm, sizes)[self._step]
        return ReweightedSample(_logits(base, stack, points.parameters), points.masses, self._cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        return evened(self._sample(tallies, partial))


class Growing:
    """One arm's view, with a small error for every trial.

    The first sample is drawn given the history alone. A trial that has outrun all the samples so
    far gets one of its own, which then also serves the trials that are like it.
    """

    def __init__(self, base: Hierarchy, stack: Stack, arm: int, cuts: Floats) -> None:
        self._base, self._stack, self._arm, self._cuts = base, stack, arm, cuts
        self._samples: list[ReweightedSample] = []

    def _drawn(self, counts: Counts, goal: Goal) -> ReweightedSample:
        """Given these patients, whose likelihood is then divided out again."""
        points = _points(self._base, self._stack, self._arm, counts, goal)
        logits = _logits(self._base, self._stack, points.parameters)
        seen = log_likelihood(counts, *log_p_and_q(logits))
        gain = np.exp(np.clip(points.masses @ seen - seen, -30, 30))
        return ReweightedSample(logits, points.masses * gain, self._cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        samples, place = self._samples, 1
        if not samples:
            samples.append(self._drawn(_nobody(self._stack), FIRST))
        moments = samples[0](tallies, partial)
        while len(thin := np.flatnonzero(moments.error > DRAW_AFRESH)) and place < MAX_SAMPLES:
            if place == len(samples):
                trial = int(thin[len(thin) // 2])
                following = partial.of_trial(trial) if partial else ()
                counts = Counts(tallies=tallies[..., trial].astype(int), partial=following)
                samples.append(self._drawn(counts, FURTHER))
            improve(
                moments, thin, samples[place](tallies[..., thin], partial and partial.take(thin))
            )
            place += 1
        return moments
