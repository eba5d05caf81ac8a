"""The posterior of many trials, where the figures themselves are wanted and not only a decision."""

from copy import copy
from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.decisions import Summaries
from dosefind.core.states import States
from dosefind.design.design import Design
from dosefind.engine.batch import BLOCK_CELLS, Engine
from dosefind.engine.summaries import Summariser
from dosefind.models.grid import TIERS
from dosefind.models.posterior import Posterior
from dosefind.numerics.blocks import blocks

FIGURES = ("mean", "p_under", "p_target", "p_over")
ERROR = 1e-4
"""A trial whose error on the fine grid could be larger is fitted as a meeting would fit it."""


class Posteriors:
    def __init__(self, design: Design) -> None:
        self._design, self._policy = design, copy(design.policy)
        self._policy.needs = replace(
            design.policy.needs, cuts=design.interval, estimate="mean", response_models=()
        )
        self._engine = Engine(design, self._policy)

    def _figures(self, summaries: Summaries) -> Floats:
        under, not_over = (summaries.below[cut] for cut in self._design.interval)
        return np.array([summaries.mean, under, not_over - under, 1 - not_over]).clip(0, 1)

    def __call__(self, states: States) -> Floats:
        """(`FIGURES`, doses, trials)"""
        design, places = self._design, np.arange(len(states))
        if states.partial is None:
            states, places = states.distinct()
        found = np.empty((len(FIGURES), *states.dlts.shape))
        error = np.full(len(states), np.inf)
        if self._engine.has_grid(states, TIERS[-1]):
            for part in blocks(len(states), len(design.ladder), BLOCK_CELLS):
                summaries = self._engine.summaries(states.take(part), TIERS[-1])
                found[..., part], error[part] = self._figures(summaries), summaries.error
        allowed = TIERS[-1].close_enough if design.cost.monte_carlo else ERROR
        for trial in np.flatnonzero(~(error <= allowed)):
            counts = states.counts(int(trial))
            posterior = Posterior.of(design.ladder, design.models, counts, design.select.combine)
            found[..., trial] = self._figures(Summariser(posterior, self._policy)())[..., 0]
        return found.take(places, axis=-1)
