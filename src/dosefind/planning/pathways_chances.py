"""The predictive probability of each branch of a pathway.

Under one model, outcomes y that turn the data D into D + y have the probability

    P(y | D) = ways(y) × m(D + y) / m(D)

where m is the marginal likelihood. Along a path the m's cancel, so the product of its branches is
the joint probability: each cohort is predicted with what the earlier ones showed.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats, Ints
from dosefind.core.states import States
from dosefind.engine.observed import Pending, observe
from dosefind.models.grid import TIERS
from dosefind.models.likelihood import Counts, with_late_dlts

TOLERANCE = 1e-5
"""A grid's marginal likelihood is used if it claims this relative error."""
IMPOSSIBLE = -1e5
"""A branch whose log probability is below this is one that the prior rules out."""
UNEXPECTED = -800.0
"""A DLT in a patient still pending after the window has no probability, but keeps its branch."""


class Evidence:
    def __init__(self, today: Recommendation, patients: int) -> None:
        """For trials of at most so many patients."""
        comparator, self._ladder = today.design.comparator, today.ladder
        self._models = (comparator.reference,) if comparator else today.design.models
        self._grids = [
            model.tabulator(self._ladder, np.zeros(0), patients, TIERS[-1])
            for model in self._models
        ]

    def __call__(self, states: States) -> Floats:
        """(models, trials): log m"""
        found = np.empty((len(self._models), len(states.current)))
        tallies = np.array([states.evaluated, states.dlts])
        for index, (model, grid) in enumerate(zip(self._models, self._grids, strict=True)):
            doubtful = np.ones(len(states.current), dtype=bool)
            if grid:
                moments = grid(tallies, None)
                found[index] = moments.log_evidence
                # A finite prior's grid is exact, and a sampled model's is as good as its fit.
                improvable = model.continuous and not model.cost.monte_carlo
                doubtful = (moments.error > TOLERANCE) & improvable
            for trial in doubtful.nonzero()[0]:
                counts = Counts(tallies=tallies[..., trial])
                found[index, trial] = model.fit(self._ladder, counts).log_evidence
        return found


def log_shares(log_weights: Floats, parents: Ints) -> Floats:
    """Each branch's share among those of its parent, by model. `parents` counts up from 0."""
    firsts = np.flatnonzero(np.diff(parents, prepend=-1))
    shifted = log_weights - np.maximum.reduceat(log_weights, firsts, axis=1)[:, parents]
    return np.asarray(
        shifted - np.log(np.add.reduceat(np.exp(shifted), firsts, axis=1))[:, parents]
    )


def log_binomial(patients: Ints, dlts: Ints) -> Floats:
    return np.asarray(gammaln(patients + 1) - gammaln(dlts + 1) - gammaln(patients - dlts + 1))


def log_pending_ways(today: Recommendation, pending: Pending, sizes: Ints, dlts: Ints) -> Floats:
    """ways(y) for DLTs among the pending patients, in the groups of `analysis.pending.groups`.

    A patient who is a weight w into the window without a DLT goes on to have one with likelihood
    (1 − w) p. So ways(y) is the coefficient of x^y in Π [1 + (1 − w) x], over each group.
    """
    weights = _weights_by_group(today, bool(pending.latest[2, 0]))
    total = np.zeros(dlts.shape[1])
    for group in np.flatnonzero(sizes):
        followed = [weight for row, weight in weights.elements() if row == group]
        terms = np.full(sizes[group] + 1, UNEXPECTED)
        fresh = sizes[group] - len(followed)
        terms[: fresh + 1] = log_binomial(fresh, np.arange(fresh + 1))
        with_late_dlts(terms, followed)
        total += terms[dlts[group]]
    return total


def _weights_by_group(today: Recommendation, last_apart: bool) -> Counter[tuple[int, float]]:
    """How many patients in follow-up have each (group, weight)."""
    weights = Counter((each.row, each.weight) for each in today.observed.counts.partial)
    if not (weights and last_apart):
        return weights
    trial = today.trial
    current = today.ladder.doses[today.observed.state.current[0]]
    here = [r for r in trial.records if r.dose == current and r.pending and not r.backfill]
    last = {r for r in here if (r.cohort or 0) == max(each.cohort or 0 for each in here)}
    records = tuple(r if r in last else r._replace(pending=0) for r in trial.records)
    for each in observe(today.design, replace(trial, records=records)).counts.partial:
        weights[each.row, each.weight] -= 1
        weights[len(today.ladder), each.weight] += 1
    return weights
