"""The decision under other prior model weights, which needs no model to be fitted again."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from dosefind.analysis.recommendation import Recommendation
from dosefind.engine.advice import Advice

SCAN = np.geomspace(0.02, 30, 24)
"""The changes in one model's prior log odds that are tried first, up and down."""
ROUNDS, SECTIONS = 4, 8


class Tip(NamedTuple):
    weight: float
    advice: Advice
    """Just beyond that weight."""


class Tipping(NamedTuple):
    """The nearest prior weights of one model, below and above its own, that change the advice."""

    model: str
    prior_weight: float
    below: Tip | None
    above: Tip | None


def tipping_points(today: Recommendation) -> tuple[Tipping, ...]:
    """The other models share the rest of the weight in their present proportions."""
    if len(today.design.models) == 1 or today.trial.is_expanding:
        return ()
    return tuple(
        Tipping(model.name, model.weight, _tip(today, index, -1), _tip(today, index, 1))
        for index, model in enumerate(today.design.models)
    )


def _tip(today: Recommendation, index: int, side: int) -> Tip | None:
    own, known = today.posterior.prior_weights, today.verdict.trace.decisions
    same, changes, found = 0.0, side * SCAN, None
    for _ in range(1 + ROUNDS):
        prior = np.repeat(own[:, None], len(changes), axis=1)
        prior[index] *= np.exp(changes)
        decisions = today.reweighted(prior)[1]
        differs = (~decisions.agree(known)).nonzero()[0]
        if not len(differs):
            break
        first = int(differs[0])
        advice = Advice.of(today.ladder, int(today.observed.state.last_dose[0]), decisions, first)
        found = Tip(float(expit(logit(own[index]) + changes[first])), advice)
        same = changes[first - 1] if first else same
        changes = np.linspace(same, changes[first], SECTIONS + 1)[1:]
    return found
