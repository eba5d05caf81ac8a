"""The likelihood of an endpoint, against SciPy's distributions."""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import comb

from dosefind.core.counts import Counts, InFollowUp
from dosefind.core.endpoints import BINARY, IMPOSSIBLE, Graded
from dosefind.models.likelihood import log_likelihood


def test_numbers_give_every_outcome_of_a_cohort_once():
    for endpoint, size in product((BINARY, Graded()), range(40)):
        ways = endpoint.numbered(np.arange(endpoint.ways(size))).T.tolist()
        assert sorted(ways) == sorted(endpoint.cohort_outcomes(size)[1:].T.tolist())
        assert (sum(ways[0]), ways[-1][0]) == (0, size)


def test_the_binary_likelihood_is_binomial_without_its_coefficients():
    rng = np.random.default_rng(0)
    p, n = rng.random((4, 6)), rng.integers(9, size=(4, 5))
    y = rng.binomial(n, 0.4)
    tallies, logs = np.array([n, y]), BINARY.log_probabilities(p)
    terms = stats.binom.logpmf(y[:, None], n[:, None], p[..., None]) - np.log(comb(n, y))[:, None]
    assert_allclose(BINARY.log_likelihood(tallies, logs), terms.sum(axis=0))
    assert_allclose(BINARY.log_likelihood(tallies[..., 0], logs), terms.sum(axis=0)[:, 0])
    best = stats.binom.logpmf(y, n, y / np.maximum(n, 1)) - np.log(comb(n, y))
    assert_allclose(BINARY.best_log_likelihood(tallies), best.sum(axis=0))


def test_a_certain_outcome_adds_nothing_and_its_opposite_is_impossible():
    logs = BINARY.log_probabilities(np.array([[0.0, 1.0]]))
    assert BINARY.log_likelihood(np.array([[1], [0]]), logs).tolist() == [0, IMPOSSIBLE]


def test_the_graded_likelihood_is_multinomial():
    """One DLT, two moderate events, one patient with neither, and two in follow-up."""
    graded = Graded()
    waiting = InFollowUp(row=0, weight=0.5), InFollowUp(row=0, weight=1)
    counts = Counts(tallies=np.array([[4], [1], [2]]), partial=waiting, endpoint=graded)
    found = log_likelihood(counts, *graded.log_probabilities(np.array([[[0.2]], [[0.3]]])))
    assert_allclose(np.exp(found), 0.2 * 0.3**2 * 0.5 * 0.9 * 0.8)
