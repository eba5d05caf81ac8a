"""Decisions for many trial states at once: the same decisions as `recommend`, only sooner.

States go first to a coarse fixed grid. One whose margin is within that grid's error goes on to a
fine grid, and from there to the quadrature of a live analysis. So no decision rests on a fast route
unless the accurate one would have agreed. The simulation of a sampled model has tiers of its own,
and keeps the few decisions that the finest leaves in doubt.
"""

import pickle
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.decisions import NO_SUMMARIES, Decisions, Summaries
from dosefind.core.states import States, differs_from_previous, distinct_tallies
from dosefind.design.design import Design
from dosefind.engine.live import reach_verdict
from dosefind.engine.medians import lattice, medians
from dosefind.engine.summaries import combined
from dosefind.models.grid import TIERS, Tabulator, Tier
from dosefind.models.response.model import ResponseModel, averaged_grid
from dosefind.numerics.blocks import blocks
from dosefind.numerics.threads import one_thread
from dosefind.policies.policy import Policy

BLOCK_CELLS = 1 << 17
SECONDS_A_STATE, SECONDS_A_DOSE, SECONDS_A_FIT = 3e-7, 4e-8, 2e-3
"""On a desktop core: the rules on one state, and a model that has no grid."""
MANY_TRIALS, SNUG = 4000, 1.15
"""For so many trials, a grid has room for only this multiple of their patients."""
_SAMPLED: WeakKeyDictionary[Policy, dict[bytes, Decisions]] = WeakKeyDictionary()
"""A sampled model's live decisions are slow, and a design's jobs meet the same early states."""


class Engine:
    """Holds the grids of one design. Make one for a job, and call `decide` as often as needed."""

    def __init__(self, design: Design, policy: Policy | None = None, rough: bool = False) -> None:
        """`policy` takes the place of the design's own, as on a ladder with unplanned doses.

        `rough` lets a sampled model keep a decision that its finest tier leaves within the error.
        """
        self.design, self.policy = design, policy or design.policy
        self.ladder, self._needs = self.policy.ladder, self.policy.needs
        self._rough = rough and design.cost.monte_carlo
        self._tiers = design.cost.simulation_tiers if self._rough else TIERS
        self.settled: Counter[int] = Counter()
        """How many states each tier decided; the last count is the accurate route's."""
        self._patients = -1
        self._grids: dict[Tier, list[Tabulator] | None] = {}
        self._response_grids: dict[Tier, Tabulator] = {}
        self._prior = np.array([[model.weight] for model in self._needs.models])

    def __reduce__(self) -> tuple[type["Engine"], tuple[Design, Policy, bool]]:
        """Another process builds its own grids."""
        return Engine, (self.design, self.policy, self._rough)

    def decide(self, states: States) -> Decisions:
        """Pending outcomes count only by their follow-up; see `engine.pending` for `wait`."""
        if not self._needs.posterior:
            return self.policy.decide(states, NO_SUMMARIES)
        with one_thread() if len(states) > 20 else nullcontext():
            return self._decide(states)

    def _decide(self, states: States) -> Decisions:
        trials, plan = len(states), self.policy.plan
        found = Decisions(
            dose=np.empty(trials, int),
            status=np.empty(trials, int),
            conclusion=np.empty(trials, np.int8),
            margin=np.empty(trials),
            futile=np.zeros(states.dlts.shape, bool) if plan.efficacy and plan.backfill else None,
        )
        self._fit_grids_to(int(states.given.sum(axis=0).max(initial=0)), trials)
        doubtful, for_live = np.arange(trials), []
        for level, tier in enumerate(self._tiers):
            if not len(doubtful) or self._tabulators(tier) is None:
                continue
            left = []
            for part in blocks(len(doubtful), len(self.ladder) * self._width(tier), BLOCK_CELLS):
                picked = part if len(doubtful) == trials else doubtful[part]
                some = states if len(doubtful[part]) == trials else states.take(picked)
                summaries = self.summaries(some, tier)
                decisions = self.policy.decide(some, summaries, ignore_ties=False)
                found.put(picked, decisions)
                sure = decisions.margin > summaries.error
                if self._rough:
                    given = some.given.sum(axis=0)
                    early = (given <= tier.early) & (given == some.evaluated.sum(axis=0)) & ~sure
                    for_live.append(doubtful[part][early])
                    sure |= early | (summaries.error <= tier.close_enough)
                left.append(doubtful[part][~sure])
            self.settled[level] += len(doubtful) - sum(map(len, left))
            doubtful = np.concatenate(left)
        self._decide_accurately(states, np.concatenate([doubtful, *for_live]), found)
        return found

    def seconds(self, patients: int) -> float:
        """Roughly what one state costs, for planning work. It does not depend on the clock."""
        total = SECONDS_A_DOSE * len(self.ladder) * self._width(TIERS[0]) + SECONDS_A_STATE
        if not self._needs.posterior:
            return total
        self._fit_grids_to(patients)
        if (tabulators := self._tabulators(self._tiers[0])) is None:
            return SECONDS_A_FIT * len(self._needs.models)
        for model, tabulator in zip(self._needs.models, tabulators, strict=True):
            total += model.seconds(tabulator)
        for model in self._needs.response_models[:1]:
            total += model.seconds(self._response_grids[self._tiers[0]])
        return total

    def has_grid(self, states: States, tier: Tier) -> bool:
        """Can `summaries` serve these trials on that tier?"""
        self._fit_grids_to(int(states.given.sum(axis=0).max(initial=0)))
        return self._tabulators(tier) is not None

    def summaries(self, states: States, tier: Tier) -> Summaries:
        """On one tier's grid, which every model must have. Equal neighbours are fitted once."""
        tallies = states.fitted_tallies
        if self._needs.response_models:
            return self._with_responses(states, tier)
        if states.partial is None and self.design.cost.monte_carlo:  # Each fit is costly.
            distinct, places = distinct_tallies(tallies)
            return self._fit(distinct, None, tier).take(places)
        if states.partial is None and len(states) >= 100:
            new = differs_from_previous(tallies.reshape(-1, len(states)))
            if len(firsts := new.nonzero()[0]) <= 0.9 * len(new):
                fitted = self._fit(tallies.take(firsts, axis=-1), None, tier)
                return fitted.take(new.cumsum() - 1)
        return self._fit(tallies, states.partial, tier)

    def _with_responses(self, states: States, tier: Tier) -> Summaries:
        """DLTs and responses are fitted apart, and each distinct set of either only once."""
        if states.partial is None:
            dlts, places = distinct_tallies(states.fitted_tallies)
            toxicity = self._fit(dlts, None, tier).take(places)
        else:
            toxicity = self._fit(states.fitted_tallies, states.partial, tier)
        responses, places = distinct_tallies(states.response_tallies)
        moments = [self._response_grids[tier](responses, None)]
        response = combined(moments, np.ones((1, 1)), "average", self._needs.response_cuts, "mean")
        return toxicity.with_response(response.take(places))

    def _fit(self, tallies: Ints, partial: Partial | None, tier: Tier) -> Summaries:
        needs = self._needs
        moments = [tabulate(tallies, partial) for tabulate in self._tabulators(tier) or []]
        extra = self._median_cuts(tier)
        cuts = [*needs.cuts, *expit(extra)]
        summaries = combined(moments, self._prior, needs.combine, cuts, needs.estimate)
        if response := moments[0].response:
            of_response = combined([response], self._prior, "average", needs.response_cuts, "mean")
            summaries = summaries.with_response(of_response)
        if not len(extra):
            return summaries
        below = np.array([summaries.below[cut] for cut in cuts[len(needs.cuts) :]])
        smooth = all(model.continuous for model in self._needs.models)
        estimate, error = medians(extra, below, np.asarray(summaries.error), smooth)
        return replace(summaries, estimate=estimate, error=error)

    def _median_cuts(self, tier: Tier) -> Floats:
        if self._needs.estimate != "median":
            return np.zeros(0)
        fineness = tier.fineness
        if tier is TIERS[-1] and not all(model.continuous for model in self._needs.models):
            # Without a density there is no interpolating, so small grids take many more cuts.
            nodes = sum(getattr(each, "nodes", 1e6) for each in self._tabulators(TIERS[0]) or ())
            fineness *= float(np.clip(np.sqrt(2e4 / (1 + nodes * len(self.ladder))), 1, 3))
        return lattice(self.design.target, fineness)

    def _width(self, tier: Tier) -> int:
        return 1 + (len(self._median_cuts(tier)) + len(self._needs.models)) // 8

    def _fit_grids_to(self, patients: int, trials: int = 0) -> None:
        """Grids grow with the patients. For many trials it pays to make them no larger."""
        roomy = max(2 * patients, 60)
        snug = trials >= MANY_TRIALS and not self.design.cost.monte_carlo
        if snug:
            roomy = round(SNUG * patients) + 1
        if patients > self._patients or (snug and self._patients > 2 * roomy):
            most = self.design.stop.max_patients or roomy
            most += self.design.backfill.most(len(self.ladder)) if self.design.backfill else 0
            self._patients = max(patients, min(roomy, most))
            self._grids = {}

    def _tabulators(self, tier: Tier) -> list[Tabulator] | None:
        if tier not in self._grids:
            cuts = np.concatenate([logit(self._needs.cuts), self._median_cuts(tier)])
            cut = self._needs.moderate_cut  # Only an ordinal model can be given one.
            more = {"moderate_cut": logit(cut)} if cut else {}
            if self._needs.joint:
                more = {"response_cut": logit(self._needs.response_cuts[0])}
            made = [
                m.tabulator(self.ladder, cuts, self._patients, tier, **more)
                for m in self._needs.models
            ]
            self._grids[tier] = None if None in made else [each for each in made if each]
            if curves := [m for m in self._needs.response_models if isinstance(m, ResponseModel)]:
                cuts = logit(self._needs.response_cuts)
                if grid := averaged_grid(curves, self.ladder, cuts, self._patients, tier):
                    self._response_grids[tier] = grid
                else:
                    self._grids[tier] = None
        return self._grids[tier]

    def _decide_accurately(self, states: States, trials: Ints, found: Decisions) -> None:
        known = _SAMPLED.setdefault(self.policy, {}) if self.design.cost.monte_carlo else {}
        for trial in trials.tolist():
            state = states.take(np.array([trial]))
            if (key := pickle.dumps(state)) not in known:
                known[key] = reach_verdict(self.policy, state).trace.decisions
                self.settled[len(self._tiers)] += 1
            found.put(slice(trial, trial + 1), known[key])
