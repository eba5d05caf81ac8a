"""The decision for one trial state, at whatever precision it takes to be sure of it."""

from typing import NamedTuple

import numpy as np

from dosefind.core.states import States, Summaries
from dosefind.design.design import Design
from dosefind.engine.summaries import Summariser
from dosefind.models.likelihood import Counts
from dosefind.models.posterior import Posterior
from dosefind.policies.model_based import Rulebook, Trace

COMFORTABLE = 1e-8
"""A margin under this is always looked at again, at the next level of effort."""
RESOLUTION = 1e-12
"""Where the precision of quadrature runs out."""


class Verdict(NamedTuple):
    posterior: Posterior
    summariser: Summariser
    summaries: Summaries
    trace: Trace
    error: float
    margin: float

    @property
    def stable(self) -> bool:
        return self.margin > self.error


def reach_verdict(design: Design, rulebook: Rulebook, state: States, counts: Counts) -> Verdict:
    """Refine until the margin exceeds the error; failing that, take the more cautious side."""
    earlier = None
    for effort in range(design.cost.efforts):
        posterior = Posterior.of(
            rulebook.ladder, design.models, counts, design.select.combine, effort
        )
        summariser = Summariser(posterior, rulebook)
        summaries = summariser()
        error = float(np.max(summaries.error))
        if earlier and posterior.method == "quadrature":
            error = max(error, 2 * _change(earlier, summaries), RESOLUTION)
        trace = rulebook.work(state, summaries)
        margin = min(float(trace.decisions.margin[0]), 1.0)
        if margin > max(error, COMFORTABLE):
            break
        earlier = summaries
    if margin <= error:
        trace = rulebook.work(state, summaries, caution=2 * error)
    return Verdict(posterior, summariser, summaries, trace, error, margin)


def _change(earlier: Summaries, later: Summaries) -> float:
    pairs = [
        (earlier.estimate, later.estimate),
        *zip(earlier.below.values(), later.below.values(), strict=True),
    ]
    return max(float(np.abs(a - b).max()) for a, b in pairs)
