"""The reweighting kernel on each of its routes, against the same sums written plainly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp, softmax

from dosefind.numerics.reweighting import Nodes


@pytest.mark.parametrize("following", [False, True])
@pytest.mark.parametrize(("dtype", "rounding"), [(np.float64, 1e-12), (np.float32, 3e-5)])
@pytest.mark.parametrize("route", ["every node", "nodes that matter", "under a ceiling"])
def test_sums_are_those_of_the_weighted_nodes(route, dtype, rounding, following):
    """The log masses reach about 30, so their rounding is some 30 units in the last place."""
    rng, p = np.random.default_rng(0), np.linspace(0.001, 0.999, 5000)
    dlts, others = rng.integers(15, size=(2, 1, 150))
    weights, log_prior = rng.random(150) * following, np.log(2 * (1 - p) / len(p))
    logs = [np.log(p)[None], np.log1p(-p)[None]]
    likelihoods = logs[0].T @ dlts + logs[1].T @ others
    log_masses = log_prior[:, None] + likelihoods + np.log1p(-np.outer(p, weights))
    masses = softmax(log_masses, axis=0)

    def factors(trials):
        return [np.array([np.ones(150), -weights])[:, trials]]

    tails = p <= np.array([[0.3], [0.5]])  # In some blocks of a sample, always or never true.
    nodes = Nodes(logs, log_prior, [p, tails], dtype, 40, sample=route == "under a ceiling")
    sums = nodes.reweigh(
        [dlts, others],
        factors if following else None,
        ceiling=likelihoods.max(axis=0) if route == "under a ceiling" else None,
        neglect=1e-4 if route == "nodes that matter" else 0,
    )
    allowed = sums.clipped + rounding
    assert sums.clipped.max() < 1e-4
    assert (np.abs(sums.means - np.array([p, *tails]) @ masses) <= allowed).all()
    assert (np.abs(sums.shift + np.log(sums.total) - logsumexp(log_masses, 0)) <= allowed).all()
    if route == "under a ceiling":
        assert_allclose(sums.squares / sums.total**2, np.square(masses).sum(axis=0), rtol=rounding)


def test_a_trial_far_below_its_ceiling_is_reported_as_clipped():
    nodes = Nodes([np.log([[0.01, 0.02]])], np.log([0.5, 0.5]), [np.ones(2)], np.float32, 40)
    likely, hopeless = nodes.reweigh([np.array([[1, 100]])], ceiling=np.zeros(2)).clipped
    assert likely < 1e-12
    assert hopeless == pytest.approx(1, rel=1e-5)
