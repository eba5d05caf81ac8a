"""The wait rule for responses, which come later than DLTs.

A next cohort never waits for them, and nor does a stop for toxicity. Any other stop is the trial's
last word, so it stands only if it holds however the pending responses, and any DLTs, resolve.
"""

from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Ints
from dosefind.core.decisions import Conclusion, Decisions
from dosefind.core.responses import Unpaired
from dosefind.core.states import States
from dosefind.engine.batch import Engine
from dosefind.engine.observed import Pending
from dosefind.engine.pending import BLOCK, MAX_RESOLUTIONS, Ways, stands


def awaits_responses(known: Decisions, pending: Ints) -> bool:
    """Is this a decision that pending responses must not be able to change?"""
    stops = bool(known.stops[0]) and known.conclusion[0] != Conclusion.TOO_TOXIC
    return stops and bool(pending.any())


def with_responses(states: States, pending: Ints, responses: Ints) -> States:
    """The states once so many of the pending responses are yes, and the rest no.

    `pending` is (3, doses, 1) and `responses` is (3, doses, trials). The three groups are the
    patients with a DLT, those without, and those whose DLT outcome is not known.
    """
    tallies, unpaired = states.tallies.copy(), states.unpaired_counts.copy()
    tallies[2] += responses[0] + responses[1]
    tallies[3] += responses[0]
    unpaired[: Unpaired.RESPONSE] -= pending[:2]
    unpaired[Unpaired.RESPONSE] += responses[2]
    unpaired[Unpaired.NO_RESPONSE] += pending[2] - responses[2]
    return replace(states, tallies=tallies, unpaired=unpaired)


def stands_for_responses(
    engine: Engine, state: States, responses: Ints, dlts: Pending, known: Decisions
) -> bool:
    """Does every resolution give the same stop? With too many to check, the trial waits."""
    radix = responses.ravel() + 1
    ways = float(np.prod(radix, dtype=float))
    if ways * Ways(engine.policy.plan, state, dlts).count[0] > MAX_RESOLUTIONS:
        return False
    groups = (radix > 1).nonzero()[0]
    extremes = np.array([0, int(ways) - 1])  # They settle most cases, so they come first.
    between = (
        np.arange(at, min(at + BLOCK, int(ways) - 1)) for at in range(1, int(ways) - 1, BLOCK)
    )
    for numbers in (extremes, *between):
        yes = np.zeros((len(radix), len(numbers)), dtype=int)
        yes[groups] = np.unravel_index(numbers, radix[groups].tolist())
        same = np.zeros_like(numbers)
        after = with_responses(state.take(same), responses, yes.reshape(3, -1, len(numbers)))
        now, then = known.take(same), engine.decide(after)
        if not (then.agree(now) & (then.conclusion == now.conclusion)).all():
            return False
        if not stands(engine, after, dlts.take(same), now).all():
            return False
    return True
