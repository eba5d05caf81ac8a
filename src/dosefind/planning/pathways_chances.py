"""The predictive probability of each branch of a pathway.

Under one model, outcomes y that turn the data D into D + y have the probability

    P(y | D) = ways(y) × m(D + y) / m(D)

where m is the marginal likelihood. Along a path the m's cancel, so the product of its branches is
the joint probability: each cohort is predicted with what the earlier ones showed.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betaln, logit, logsumexp

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats, Ints
from dosefind.core.endpoints import BINARY
from dosefind.core.states import States, distinct_tallies
from dosefind.engine.observed import Pending
from dosefind.models.grid import TIERS
from dosefind.models.likelihood import with_late_dlts
from dosefind.models.model import Model
from dosefind.rules.plan import Plan

TOLERANCE = 1e-5
"""A grid's marginal likelihood is used if it claims this relative error."""
IMPOSSIBLE = -1e5
"""A branch whose log probability is below this is one that the prior rules out."""
UNEXPECTED = -800.0
"""A DLT in a patient still pending after the window has no probability, but keeps its branch."""


class Evidence:
    def __init__(self, today: Recommendation, patients: int, models: Sequence[Model] = ()) -> None:
        """For trials of at most so many patients, by default under the toxicity models."""
        self._ladder, self._models = today.ladder, models or today.design.models
        # No tail is wanted. But with those of the decisions, a sample serves both.
        cuts = logit(today.policy.needs.cuts if today.design.cost.monte_carlo else ())
        self._grids = [
            model.tabulator(self._ladder, cuts, patients, TIERS[-1]) for model in self._models
        ]

    def __call__(self, states: States) -> Floats:
        """(models, trials): log m"""
        found = np.empty((len(self._models), len(states.current)))
        for index, (model, grid) in enumerate(zip(self._models, self._grids, strict=True)):
            doubtful = np.ones(len(states.current), dtype=bool)
            if grid:
                moments = grid(states.fitted_tallies, states.partial)
                found[index] = moments.log_evidence
                # A finite prior's grid is exact, and a sampled model's is as good as its fit.
                improvable = model.continuous and not model.cost.monte_carlo
                doubtful = (moments.error > TOLERANCE) & improvable
            for trial in doubtful.nonzero()[0].tolist():
                found[index, trial] = model.fit(self._ladder, states.counts(trial)).log_evidence
        return found


class ResponseEvidence:
    """log m of the responses, averaged over the response curves. They are independent of DLTs."""

    def __init__(self, today: Recommendation, patients: int) -> None:
        models = today.policy.needs.response_models
        self._each = Evidence(today, patients, models)
        self._log_prior = np.log([[model.weight] for model in models])

    def __call__(self, states: States) -> Floats:
        tallies, places = distinct_tallies(states.response_tallies)
        as_dlts = replace(States.empty(BINARY, *tallies.shape[1:]), tallies=tallies)
        return np.asarray(logsumexp(self._each(as_dlts) + self._log_prior, axis=0)[places])


def log_shares(log_weights: Floats, parents: Ints) -> Floats:
    """Each branch's share among those of its parent, by model. `parents` counts up from 0."""
    firsts = np.flatnonzero(np.diff(parents, prepend=-1))
    shifted = log_weights - np.maximum.reduceat(log_weights, firsts, axis=1)[:, parents]
    return np.asarray(
        shifted - np.log(np.add.reduceat(np.exp(shifted), firsts, axis=1))[:, parents]
    )


def log_pending_ways(today: Recommendation, pending: Pending, sizes: Ints, dlts: Ints) -> Floats:
    """ways(y) for DLTs among the pending patients, in the groups of `engine.pending.groups`.

    A patient who is a weight w into the window without a DLT goes on to have one with likelihood
    (1 − w) p. So ways(y) is the coefficient of x^y in Π [1 + (1 − w) x], over each group.
    """
    weights = _weights_by_group(today, bool(pending.latest[2, 0]))
    total = np.zeros(dlts.shape[1])
    for group in np.flatnonzero(sizes):
        followed = sorted(weight for row, weight in weights if row == group and weight)
        terms = np.full(sizes[group] + 1, UNEXPECTED)
        fresh = sizes[group] - len(followed)
        terms[: fresh + 1] = BINARY.log_ways(BINARY.cohort_outcomes(fresh))
        with_late_dlts(terms, followed)
        total += terms[dlts[group]]
    return total


def log_grade_ways(plan: Plan, before: States, sizes: Ints, events: Ints) -> Floats | float:
    """The further factor for the moderate events among those without a DLT, in groups of patients.

    `sizes` is (groups, branches), and `events` has the DLTs and the moderate events of each. With
    an ordinal model it is a binomial coefficient, and the marginal likelihood does the rest. Other
    models say nothing of grades. The share of patients without a DLT who have a moderate event is
    then taken to be the same at every dose, with a uniform prior.
    """
    if not (matter := plan.grades_matter(before)).any():
        return 0.0
    clear, moderates = sizes - events[0], events[1]
    ways = BINARY.log_ways(np.array([clear, moderates])).sum(axis=0)
    if plan.endpoint.fitted is not plan.endpoint:
        _, seen, mild = (1 + each.sum(axis=0) for each in plan.endpoint.by_outcome(before.tallies))
        more = moderates.sum(axis=0), (clear - moderates).sum(axis=0)
        ways += betaln(seen + more[0], mild + more[1]) - betaln(seen, mild)
    return np.where(matter, ways, 0.0)


def _weights_by_group(today: Recommendation, last_apart: bool) -> list[tuple[int, float]]:
    """The group and the weight of each patient in follow-up."""
    state, records = today.observed.state, today.observed.in_follow_up
    if state.partial is None:
        return []
    groups = state.partial.rows[:, 0].copy()
    if state.partial.off_study is not None:
        groups[state.partial.off_study[:, 0]] = -1
    if last_apart:
        here = (groups == state.current[0]) & [not record.backfill for record in records]
        cohorts = np.array([record.cohort or 0 for record in records])
        groups[here & (cohorts == cohorts[here].max())] = len(today.ladder)
    return list(zip(groups.tolist(), state.partial.weights[:, 0].tolist(), strict=True))
