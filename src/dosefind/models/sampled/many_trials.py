"""Many trials at once under a sampled model: one sample given the history, reweighted by each."""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY
from dosefind.core.ladder import Ladder
from dosefind.models.grid import Moments
from dosefind.models.likelihood import log_likelihood
from dosefind.models.sampled.density import Hierarchy
from dosefind.models.sampled.draws import GOALS, Goal, log_evidence, posterior_sample
from dosefind.numerics.blocks import blocks
from dosefind.numerics.importance import Sample
from dosefind.numerics.logistic import log_p_and_q

FAINT = -40.0
"""Log masses are raised to this, which keeps their squares clear of subnormal numbers."""
LEAST_SIZE = 200
"""Below this effective sample size, the size itself is too uncertain to give an error."""
NODES = 2048
TRIALS = 64
STRAINED, THIN = 0.016, 0.045
"""Past the first error a trial is tried on other samples; past the second it needs its own."""
AFRESH = Goal(10_000, 300_000)


class Reweighting:
    """A `Tabulator`. Its error is 2 / √(effective size): four standard errors of a probability
    of ½ from that many independent draws."""

    def __init__(self, hierarchy: Hierarchy, sample: Sample, amounts: Floats, cuts: Floats) -> None:
        sites, self._doses, self._nodes = hierarchy.surface.at(amounts), len(amounts), 0
        self._blocks: list[tuple[Floats, Floats]] = []
        for part in blocks(len(sample.masses), 1, NODES):
            logits = sites.logits(sample.values[:, part]).clip(-80, 80)
            log_p, log_q = log_p_and_q(logits)
            ones = np.ones(logits.shape[1])
            logs = [log_p, log_q, np.log(sample.masses[part] * len(sample.masses)), ones]
            columns = [ones, np.exp(np.maximum(log_p, FAINT)), *(logits <= cut for cut in cuts)]
            self._blocks.append(
                (np.vstack(logs, dtype=np.float32), np.vstack(columns, dtype=np.float32))
            )
            self._nodes += len(ones)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        _, doses, trials = tallies.shape
        best = BINARY.best_log_likelihood(tallies)
        counts = np.vstack([*BINARY.by_outcome(tallies), np.ones(trials), -best], dtype=np.float32)
        sums, squares = np.zeros((len(self._blocks[0][1]), trials)), np.zeros(trials)
        for part in blocks(trials, 1, TRIALS):
            some = counts[:, part].T.copy()
            following = self._following(partial.take(part)) if partial else []
            for logs, columns in self._blocks:
                masses = some @ logs
                np.exp(np.maximum(masses, FAINT, out=masses), out=masses)
                for factors in following:
                    masses *= factors @ columns[: 1 + doses]
                sums[:, part] += columns @ masses.T
                squares[part] += np.vecdot(masses, masses)
        total = np.maximum(sums[0], 1e-100)
        size = total**2 / np.maximum(squares, 1e-38)
        raised = self._nodes * np.exp(FAINT) / total
        return Moments(
            best + np.log(total / self._nodes),
            sums[1 : 1 + doses] / total,
            (sums[1 + doses :] / total).reshape(-1, doses, trials),
            None,
            np.where(size >= LEAST_SIZE, 2 / np.sqrt(size), 1) + raised,
        )

    def _following(self, partial: Partial) -> list[Floats]:
        """For each slot, (trials, 1 + doses): what turns the columns 1 and p into 1 − w p."""
        slots = []
        for rows, weights in zip(partial.rows, partial.weights, strict=True):
            if weights.any():
                factors = np.zeros((len(rows), 1 + self._doses), dtype=np.float32)
                factors[:, 0], factors[np.arange(len(rows)), 1 + rows] = 1, -weights
                slots.append(factors)
        return slots


class Resampling:
    """A `Tabulator` for trials that may be far from the prior.

    One that has outrun the prior's sample is tried on two others, drawn as if the lowest doses had
    proved toxic or the highest safe. If it has outrun those too, it gets a sample of its own.
    """

    def __init__(self, hierarchy: Hierarchy, ladder: Ladder, cuts: Floats, goal: Goal) -> None:
        self._hierarchy, self._amounts, self._cuts = hierarchy, ladder.amounts, cuts
        lowest, highest, nobody = np.zeros((3, len(ladder)), dtype=int)
        lowest[ladder.bottom], highest[-1] = 1, 1
        self._goal = goal
        self._anchors = (
            Counts(tallies=np.array([nobody, nobody])),
            Counts(tallies=np.array([12 * lowest, 5 * lowest])),
            Counts(tallies=np.array([15 * highest, nobody])),
        )
        self._built: dict[int, Reweighting] = {}

    def _reweighting(self, place: int) -> Reweighting:
        """The anchor's own likelihood is divided out again, so every sample is of the prior."""
        if place not in self._built:
            hierarchy, counts = self._hierarchy, self._anchors[place]
            goal = self._goal._replace(size=self._goal.size // (2 if place else 1))
            found = posterior_sample(hierarchy, self._amounts, counts, goal)
            if place:
                rows, seen = counts.informative()
                logits = hierarchy.surface.at(self._amounts[rows]).logits(found.values)
                evidence = log_evidence(hierarchy, found, counts, GOALS[0])[0]
                gain = evidence - log_likelihood(seen, *log_p_and_q(logits))
                found = replace(found, masses=found.masses * np.exp(np.minimum(gain, 30)))
            self._built[place] = Reweighting(hierarchy, found, self._amounts, self._cuts)
        return self._built[place]

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        moments = self._reweighting(0)(tallies, partial)
        for place in range(1, len(self._anchors)):
            if len(thin := np.flatnonzero(moments.error > STRAINED)):
                some = tallies[..., thin], partial and partial.take(thin)
                _improve(moments, thin, self._reweighting(place)(*some))
        known: dict[tuple[object, ...], Moments] = {}
        for trial in np.flatnonzero(moments.error > THIN).tolist():
            following = partial.of_trial(trial) if partial else ()
            counts = Counts(tallies=tallies[..., trial].astype(int), partial=following)
            if (key := (*counts.tallies.flat, following)) not in known:
                known[key] = self._afresh(counts)
            _improve(moments, np.array([trial]), known[key])
        return moments

    def _afresh(self, counts: Counts) -> Moments:
        hierarchy = self._hierarchy
        found = posterior_sample(hierarchy, self._amounts, counts, AFRESH)
        # The sample has seen the trial already, so it is reweighted by nobody.
        nobody = BINARY.nobody(len(self._amounts), 1)
        moments = Reweighting(hierarchy, found, self._amounts, self._cuts)(nobody, None)
        evidence = log_evidence(hierarchy, found, counts, GOALS[0])[0]
        return moments._replace(log_evidence=np.array([evidence]))


def _improve(moments: Moments, trials: Ints, other: Moments) -> None:
    """In place, for those of the trials for which the other has the smaller error."""
    better = other.error < moments.error[trials]
    for field in ("log_evidence", "mean", "below", "error"):
        getattr(moments, field)[..., trials[better]] = getattr(other, field)[..., better]
