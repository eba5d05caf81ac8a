"""Many trials at once under a sampled model: one sample given the history, reweighted by each."""

from dataclasses import replace
from functools import cached_property
from functools import partial as bind
from typing import Self

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY
from dosefind.core.ladder import Ladder
from dosefind.models.grid import FixedCurves, Moments, Tabulator
from dosefind.models.likelihood import log_likelihood
from dosefind.models.sampled.density import Hierarchy
from dosefind.models.sampled.draws import (
    GOALS,
    MAX_CELLS,
    Goal,
    log_evidence,
    posterior_sample,
    prior_sample,
)
from dosefind.numerics.logistic import MAX_LOGIT, log_p_and_q
from dosefind.numerics.sample import Sample

LOG_RANGE = 40.0
"""Log masses are kept within this, so that their squares are clear of subnormal numbers."""
LEAST_SIZE = 200
"""Below this effective sample size, the size itself is too uncertain to give an error."""
TRY_OTHERS = 0.016
"""The error in a probability above which a trial is tried on the other fixed samples."""
DRAW_AFRESH = 0.045
"""The error above which it gets a sample of its own, with this goal:"""
AFRESH = Goal(size=10_000, most=300_000)
FIELDS = ("log_evidence", "mean", "below", "error")


class ReweightedSample(FixedCurves):
    """A `Tabulator`. Its error is 2 / √(effective size): four standard errors of a probability
    of ½ from that many independent draws."""

    def __init__(self, logits: Floats, masses: Floats, cuts: Floats) -> None:
        """`logits` is (doses, points)."""
        order = _alike_together(logits, cuts)
        logits, log_prior = logits.take(order, axis=1), np.log(masses[order] * len(masses))
        logits.clip(-MAX_LOGIT, MAX_LOGIT, out=logits)
        below = [logits <= cut for cut in cuts]
        super().__init__(log_p_and_q(logits), log_prior, below, np.float32, LOG_RANGE, sample=True)

    @classmethod
    def of(cls, hierarchy: Hierarchy, sample: Sample, amounts: Floats, cuts: Floats) -> Self:
        return cls(hierarchy.surface.at(amounts).logits(sample.values), sample.masses, cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        sums = self._reweigh(tallies, partial, ceiling=self.endpoint.best_log_likelihood(tallies))
        size = sums.total**2 / np.maximum(sums.squares, 1e-38)
        return Moments(
            log_evidence=sums.shift + np.log(sums.total / self.nodes),
            mean=sums.means[: self._doses],
            below=sums.means[self._doses :].reshape(-1, *tallies.shape[1:]),
            error=np.where(size >= LEAST_SIZE, 2 / np.sqrt(size), 1) + sums.clipped,
        )


def _alike_together(logits: Floats, cuts: Floats) -> Ints:
    """An order in which neighbouring points are mostly on the same side of each cut at each dose,
    so that a block of them has few tails to sum."""
    keys = np.zeros(logits.shape[1], np.uint16)  # A bit for each of the 16 most even splits.
    pilot = logits[:, :: max(logits.shape[1] // 2000, 1)]
    shares = np.array([(pilot <= cut).mean(axis=1) for cut in cuts]).reshape(-1, len(logits))
    for place in np.argsort(np.abs(shares - 0.5), axis=None, kind="stable")[:16].tolist():
        keys <<= 1
        keys |= logits[place % len(logits)] <= cuts[place // len(logits)]
    return keys.argsort(kind="stable")


def most_points(ladder: Ladder, cuts: Floats) -> int:
    """In one reweighted sample, to bound its memory."""
    return max(MAX_CELLS // (len(ladder) * (len(cuts) + 3)), 20_000)


def affordable(goal: Goal, ladder: Ladder, cuts: Floats) -> Goal:
    return goal.within(most_points(ladder, cuts))


class Anchored:
    """A `Tabulator` for trials that are far from the prior.

    Its samples are drawn as if the lowest doses had proved toxic, or the highest safe. Where a
    drug is also given alone, a third is drawn as if that had proved safe and adding others toxic.
    """

    def __init__(self, hierarchy: Hierarchy, ladder: Ladder, cuts: Floats, goal: Goal) -> None:
        self._hierarchy, self._amounts, self._cuts = hierarchy, ladder.amounts, cuts
        toxic, safe, added = (BINARY.nobody(len(ladder)) for _ in range(3))
        toxic[:, ladder.bottom], safe[0, -1] = [[12], [5]], 15  # 5 DLTs in 12, and none in 15.
        anchors, together = [toxic, safe], np.flatnonzero(ladder.amounts.all(axis=1))
        if len(together) and together[0] not in ladder.bottom:
            added[0, ladder.bottom] = 6  # No DLT in 6 alone,
            added[:, together[0]] = 12, 6  # and 6 in 12 at the lowest combination.
            anchors.append(added)
        self._goal, self._anchors = goal, [Counts(tallies=each) for each in anchors]
        self._built: dict[int, ReweightedSample] = {}

    def _reweighting(self, place: int) -> ReweightedSample:
        """The anchor's own likelihood is divided out again, so every sample is of the prior."""
        if place not in self._built:
            hierarchy, counts = self._hierarchy, self._anchors[place]
            found = posterior_sample(hierarchy, self._amounts, counts, self._goal)
            rows, seen = counts.informative()
            logits = hierarchy.surface.at(self._amounts[rows]).logits(found.values)
            evidence = log_evidence(hierarchy, found, counts, GOALS[0])[0]
            gain = evidence - log_likelihood(seen, *log_p_and_q(logits))
            found = replace(found, masses=found.masses * np.exp(np.minimum(gain, 30)))
            self._built[place] = ReweightedSample.of(hierarchy, found, self._amounts, self._cuts)
        return self._built[place]

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        moments = self._tried_on(0, tallies, partial)
        for place in range(1, len(self._anchors)):
            retry(moments, TRY_OTHERS, bind(self._tried_on, place), tallies, partial)
        return moments

    def _tried_on(self, place: int, tallies: Ints, partial: Partial | None) -> Moments:
        return self._reweighting(place)(tallies, partial)


class OwnSamples:
    """A `Tabulator` that draws a sample for each distinct trial."""

    def __init__(self, hierarchy: Hierarchy, ladder: Ladder, cuts: Floats, goal: Goal) -> None:
        self._hierarchy, self._amounts, self._cuts = hierarchy, ladder.amounts, cuts
        self._goal = goal
        self._known: dict[tuple[object, ...], Moments] = {}

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        each = []
        for trial in range(tallies.shape[-1]):
            following = partial.of_trial(trial) if partial else ()
            counts = Counts(tallies=tallies[..., trial].astype(int), partial=following)
            if (key := (*counts.tallies.flat, following)) not in self._known:
                self._known[key] = self._afresh(counts)
            each.append(self._known[key])
        joined = {name: np.concatenate([getattr(m, name) for m in each], -1) for name in FIELDS}
        return replace(each[0], **joined)  # type: ignore[arg-type]

    def _afresh(self, counts: Counts) -> Moments:
        hierarchy = self._hierarchy
        found = posterior_sample(hierarchy, self._amounts, counts, self._goal)
        # The sample has seen the trial already, so it is reweighted by nobody.
        nobody = BINARY.nobody(len(self._amounts), 1)
        moments = ReweightedSample.of(hierarchy, found, self._amounts, self._cuts)(nobody, None)
        evidence = log_evidence(hierarchy, found, counts, GOALS[0])[0]
        return replace(moments, log_evidence=np.array([evidence]))


class Resampling:
    """A `Tabulator` whose error is small for every trial, near a cutoff or not.

    One that has outrun the prior's sample is tried on the anchored ones, and then on its own.
    """

    def __init__(self, hierarchy: Hierarchy, ladder: Ladder, cuts: Floats, goal: Goal) -> None:
        self._hierarchy, self._amounts, self._cuts = hierarchy, ladder.amounts, cuts
        self._goal = goal
        self._anchored = Anchored(hierarchy, ladder, cuts, replace(goal, size=goal.size // 2))
        self._own = OwnSamples(hierarchy, ladder, cuts, AFRESH)

    @cached_property
    def _of_prior(self) -> ReweightedSample:
        found = prior_sample(self._hierarchy, self._goal)
        return ReweightedSample.of(self._hierarchy, found, self._amounts, self._cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        moments = self._of_prior(tallies, partial)
        retry(moments, TRY_OTHERS, self._anchored, tallies, partial)
        retry(moments, DRAW_AFRESH, self._own, tallies, partial)
        return moments


def retry(
    moments: Moments, error: float, other: Tabulator, tallies: Ints, partial: Partial | None
) -> None:
    """In place: the trials with more error than this are tried on the other."""
    if len(thin := np.flatnonzero(moments.error > error)):
        improve(moments, thin, other(tallies[..., thin], partial and partial.take(thin)))


def improve(moments: Moments, trials: Ints, other: Moments) -> None:
    """In place, for those of the trials for which the other has the smaller error."""
    better = other.error < moments.error[trials]
    for field in FIELDS:
        getattr(moments, field)[..., trials[better]] = getattr(other, field)[..., better]
