"""Decisions for many trial states at once: the same decisions as `recommend`, only sooner.

States go first to a coarse fixed grid. One whose margin is within that grid's error goes on to a
fine grid, and from there to the quadrature of a live analysis. So no decision rests on a fast route
unless the accurate one would have agreed.
"""

import functools
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arrays import Floats, Ints
from dosefind.core.ladder import Ladder
from dosefind.core.states import Decisions, States, Summaries
from dosefind.design.design import Design
from dosefind.engine.live import reach_verdict
from dosefind.engine.medians import lattice, medians
from dosefind.engine.summaries import combined
from dosefind.models.grid import TIERS, Tabulator, Tier
from dosefind.models.likelihood import Counts, Partial
from dosefind.numerics.blocks import blocks
from dosefind.numerics.threads import one_thread

BLOCK_CELLS = 1 << 17
ROUGH = 0.05
"""The largest sampling error at which a rough engine keeps a decision."""


class Engine:
    """Holds the grids of one design. Make one for a job, and call `decide` as often as needed."""

    def __init__(
        self, design: Design, ladder: Ladder | None = None, *, rough: bool = False
    ) -> None:
        """`rough` lets a sampled model keep a decision that is within its sampling error."""
        self.design = design
        self._rough = rough and design.cost.monte_carlo
        self.rulebook = design.rulebook_on(ladder or design.ladder)
        self.ladder = self.rulebook.ladder
        self.settled: Counter[int] = Counter()
        """How many states each tier decided; the last count is the accurate route's."""
        self._patients = -1
        self._grids: dict[Tier, list[Tabulator] | None] = {}
        self._prior = np.array([[model.weight] for model in design.models])

    def __reduce__(self) -> tuple[Callable[..., "Engine"], tuple[Design, Ladder]]:
        """Another process builds its own grids."""
        return functools.partial(Engine, rough=self._rough), (self.design, self.ladder)

    def decide(self, states: States, partial: Partial | None = None) -> Decisions:
        """Pending outcomes count only through `partial`; see `engine.pending` for `wait`."""
        with one_thread() if len(states.current) > 20 else nullcontext():
            return self._decide(states, partial)

    def _decide(self, states: States, partial: Partial | None) -> Decisions:
        trials = len(states.current)
        found = Decisions(
            np.empty(trials, int),
            np.empty(trials, int),
            np.empty(trials, np.int8),
            np.empty(trials),
        )
        self._fit_grids_to(int(states.given.sum(axis=0).max(initial=0)))
        doubtful = np.arange(trials)
        for level, tier in enumerate(TIERS):
            if not len(doubtful) or self._tabulators(tier) is None:
                continue
            left = []
            for part in blocks(len(doubtful), len(self.ladder) * self._width(tier), BLOCK_CELLS):
                picked = part if len(doubtful) == trials else doubtful[part]
                some = states.take(picked)
                summaries = self.summaries(some, partial and partial.take(picked), tier)
                decisions = self.rulebook.decide(some, summaries, ignore_ties=False)
                for whole, values in zip(found, decisions, strict=True):
                    whole[picked] = values
                sure = decisions.margin > summaries.error
                if self._rough and tier is TIERS[-1]:
                    sure |= summaries.error <= ROUGH
                left.append(doubtful[part][~sure])
            self.settled[level] += len(doubtful) - sum(map(len, left))
            doubtful = np.concatenate(left)
        self._decide_accurately(states, partial, doubtful, found)
        return found

    def seconds(self, patients: int) -> float:
        """Roughly what one state costs, for planning work. It does not depend on the clock."""
        self._fit_grids_to(patients)
        total = 4e-8 * len(self.ladder) * self._width(TIERS[0]) + 3e-7
        if (tabulators := self._tabulators(TIERS[0])) is None:
            return 2e-3 * len(self.design.models)
        for model, tabulator in zip(self.design.models, tabulators, strict=True):
            total += model.seconds(tabulator)
        return total

    def summaries(self, states: States, partial: Partial | None, tier: Tier) -> Summaries:
        """On one tier's grid, which every model must have. Equal neighbours are fitted once."""
        evaluated, dlts = states.evaluated, states.dlts
        if partial is not None or len(states.current) < 100 or self.design.comparator:
            return self._fit(evaluated, dlts, partial, tier)
        new = np.ones(len(states.current), dtype=bool)
        new[1:] = ((evaluated[:, 1:] != evaluated[:, :-1]) | (dlts[:, 1:] != dlts[:, :-1])).any(0)
        firsts = new.nonzero()[0]
        if len(firsts) > 0.9 * len(new):
            return self._fit(evaluated, dlts, None, tier)
        fitted = self._fit(evaluated.take(firsts, axis=1), dlts.take(firsts, axis=1), None, tier)
        return _spread(fitted, new.cumsum() - 1)

    def _fit(self, evaluated: Ints, dlts: Ints, partial: Partial | None, tier: Tier) -> Summaries:
        book, tabulators = self.rulebook, self._tabulators(tier) or []
        tallies = np.array([evaluated, dlts])
        moments = [tabulate(tallies, partial) for tabulate in tabulators]
        extra = self._median_cuts(tier)
        cuts = [*book.cuts, *expit(extra)]
        summaries = combined(moments, self._prior, self.design.select.combine, cuts, book.estimate)
        if not len(extra):
            return summaries
        below = np.array([summaries.below[cut] for cut in cuts[len(book.cuts) :]])
        smooth = all(model.continuous for model in self.design.models)
        estimate, error = medians(extra, below, np.asarray(summaries.error), smooth)
        return summaries._replace(estimate=estimate, error=error)

    def _median_cuts(self, tier: Tier) -> Floats:
        if self.rulebook.estimate != "median":
            return np.zeros(0)
        fineness = tier.fineness
        if tier is TIERS[-1] and not all(model.continuous for model in self.design.models):
            # Without a density there is no interpolating, so small grids take many more cuts.
            nodes = sum(getattr(each, "nodes", 1e6) for each in self._tabulators(TIERS[0]) or ())
            fineness *= float(np.clip(np.sqrt(2e4 / (1 + nodes * len(self.ladder))), 1, 3))
        return lattice(self.design.target, fineness)

    def _width(self, tier: Tier) -> int:
        return 1 + (len(self._median_cuts(tier)) + len(self.design.models)) // 8

    def _fit_grids_to(self, patients: int) -> None:
        if patients > self._patients:
            roomy = max(2 * patients, 60)
            self._patients = max(patients, min(roomy, self.design.stop.max_patients or roomy))
            self._grids = {}

    def _tabulators(self, tier: Tier) -> list[Tabulator] | None:
        if tier not in self._grids:
            cuts = np.concatenate([logit(self.rulebook.cuts), self._median_cuts(tier)])
            made = [
                m.tabulator(self.ladder, cuts, self._patients, tier) for m in self.design.models
            ]
            self._grids[tier] = None if None in made else [each for each in made if each]
        return self._grids[tier]

    def _decide_accurately(
        self, states: States, partial: Partial | None, trials: Ints, found: Decisions
    ) -> None:
        known: dict[bytes, Decisions] = {}
        for trial in trials.tolist():
            state = States._make(
                array if array is None or array.dtype == bool else array.astype(int)
                for array in states.take(slice(trial, trial + 1))
            )
            following = partial.of_trial(trial) if partial else ()
            key = (
                b"".join(array.tobytes() for array in state if array is not None)
                + repr(following).encode()
            )
            if key not in known:
                tallies = np.array([state.evaluated[:, 0], state.dlts[:, 0]])
                counts = Counts(tallies=tallies, partial=following)
                known[key] = reach_verdict(
                    self.design, self.rulebook, state, counts
                ).trace.decisions
                self.settled[len(TIERS)] += 1
            for whole, values in zip(found, known[key], strict=True):
                whole[trial] = values[0]


def _spread(summaries: Summaries, places: Ints) -> Summaries:
    """The summaries at these places."""
    mean, estimate, below, error, gap = summaries
    means = mean.take(places, axis=1)
    return Summaries(
        means,
        means if estimate is mean else estimate.take(places, axis=1),
        {cut: values.take(places, axis=1) for cut, values in below.items()},
        *(np.take(values, places) if np.ndim(values) else values for values in (error, gap)),
    )
