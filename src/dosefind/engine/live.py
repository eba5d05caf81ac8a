"""The decision for one trial state, at whatever precision it takes to be sure of it."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.counts import Counts
from dosefind.core.decisions import Summaries
from dosefind.core.states import States
from dosefind.engine.summaries import Summariser
from dosefind.models.posterior import Posterior
from dosefind.policies.policy import Policy, Trace

COMFORTABLE = 1e-8
"""A margin under this is always looked at again, at the next level of effort."""
RESOLUTION = 1e-12
"""Where the precision of quadrature runs out."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Verdict:
    posterior: Posterior
    summariser: Summariser
    summaries: Summaries
    trace: Trace
    error: float
    margin: float
    response: Posterior | None = None
    """That of the response rate, in a design with [efficacy]."""

    @property
    def stable(self) -> bool:
        return self.margin > self.error


def reach_verdict(policy: Policy, state: States) -> Verdict:
    """Refine until the margin exceeds the error; failing that, take the more cautious side."""
    needs, counts, earlier = policy.needs, state.counts(), None
    for effort in range(max(model.cost.efforts for model in needs.models)):
        posterior = Posterior.of(policy.ladder, needs.models, counts, needs.combine, effort)
        response = posterior.response if needs.joint else None
        if needs.response_models:
            responses = Counts(tallies=state.response_tallies[..., 0].astype(int))
            response = Posterior.of(policy.ladder, needs.response_models, responses, effort=effort)
        summariser = Summariser(posterior, policy, response)
        summaries = summariser()
        error = float(np.max(summaries.error))
        if earlier and posterior.method == "quadrature":
            error = max(error, 2 * _change(earlier, summaries), RESOLUTION)
        trace = policy.trace(state, summaries)
        margin = min(float(trace.decisions.margin[0]), 1.0)
        if margin > max(error, COMFORTABLE):
            break
        earlier = summaries
    if margin <= error:
        trace = policy.trace(state, summaries, caution=2 * error)
    return Verdict(
        posterior=posterior,
        summariser=summariser,
        summaries=summaries,
        trace=trace,
        error=error,
        margin=margin,
        response=response,
    )


def _change(earlier: Summaries, later: Summaries) -> float:
    pairs = [
        (earlier.estimate, later.estimate),
        *zip(earlier.below.values(), later.below.values(), strict=True),
    ]
    if earlier.moderate_below is not None and later.moderate_below is not None:
        pairs.append((earlier.moderate_below, later.moderate_below))
    change = max(float(np.abs(a - b).max()) for a, b in pairs)
    return max(change, _change(earlier.response, later.of_response)) if earlier.response else change
