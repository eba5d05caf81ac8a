"""Lattices, mixtures and importance sampling, on densities whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from dosefind.numerics.importance import Proposal, adapt, effective_size, refined
from dosefind.numerics.lattice import normal_batch, normal_rules
from dosefind.numerics.mixture import Mixture
from dosefind.numerics.sample import sample

TWO = Mixture(
    weights=np.array([0.7, 0.3]),
    means=np.array([[0.0, 0.0], [5.0, 2.0]]),
    covariances=np.array([[[1.0, 0.5], [0.5, 1.0]], [[0.5, 0.0], [0.0, 2.0]]]),
)


class Gammas:
    """Two independent Gamma(3) variables on the log scale, times `area`."""

    escapes = ()

    def __init__(self, area):
        self.area = area

    def __call__(self, points, rng):
        values = np.exp(points.clip(max=30))
        return np.log(self.area / 4) + (3 * points - values).sum(axis=0), values

    def steadied(self, points, rng):
        return self


def test_the_points_are_standard_normal():
    rng = np.random.default_rng(0)
    batches = np.hstack([normal_batch(rng, 5)[1] for _ in range(25)])
    rules = normal_rules(rng, 5, 4, 100_000)
    for points in (batches, rules.reshape(5, -1)):
        # Five standard errors of a variance, and of a fourth moment, of 100,000 independent draws.
        assert_allclose(np.cov(points), np.eye(5), atol=5 * np.sqrt(2e-5))
        assert_allclose(np.cov(points**2) + 1, 1 + 2 * np.eye(5), atol=5 * np.sqrt(96e-5))


@pytest.mark.parametrize(("centre", "scale"), [(0, 1), (100, 1e-6)])
def test_a_mixture_has_scipys_density(centre, scale):
    """Also when it is far narrower than single precision could tell at its centre."""
    points = np.random.default_rng(0).normal(size=(2, 20)) * 3
    parts = zip(TWO.weights, TWO.means, TWO.covariances, strict=True)
    terms = np.array([w * stats.multivariate_normal(m, c).pdf(points.T) for w, m, c in parts])
    moved = replace(TWO.widened(scale), means=centre + scale * TWO.means)
    found = moved.log_density(centre + scale * points) + 2 * np.log(scale)
    # The logs reach 35, and are rounded a few times to one part in 1.7e7.
    assert_allclose(found, np.log(terms.sum(axis=0)), rtol=0, atol=2e-5)
    assert_allclose(moved.shares(centre + scale * points), terms / terms.sum(axis=0), atol=2e-5)


def test_splitting_and_em_recover_a_mixture_from_its_points():
    rng = np.random.default_rng(0)
    points = np.hstack([TWO.batch(rng) for _ in range(4)])
    masses = np.full(points.shape[1], 1 / points.shape[1])
    one = Mixture.normal(np.zeros(2), np.eye(2)).refitted(points, masses, 1)
    two = one.split(points, masses, 1).refitted(points, masses, 60)
    order = np.argsort(-two.weights)
    # Four standard errors of the least certain figure, a variance of 2 from 4,900 points.
    assert_allclose(one.means, TWO.pooled().means, atol=0.16)
    for name in ("weights", "means", "covariances"):
        assert_allclose(getattr(two, name)[order], getattr(TWO, name), atol=0.16)


def test_the_effective_size_counts_equal_masses():
    assert effective_size(np.array([2.0, 2.0, 2.0, 0.0])) == pytest.approx(3)


@pytest.mark.parametrize("continued", [False, True])
def test_a_sample_gives_means_shares_and_totals_within_its_errors(continued):
    """Also when it goes on from a smaller sample, with other proposals."""
    rng, wide = np.random.default_rng(0), Mixture.normal(np.full(2, -3.0), 16 * np.eye(2))
    strata = [adapt(Gammas(area), Proposal(fitted=wide, broad=wide), rng) for area in (1, 4)]
    begun = sample(strata, 10_000, 600_000, rng).batches if continued else ()
    if continued:
        strata = [(density, refined(density, proposal, rng)) for density, proposal in strata]
    found = sample(strata, 50_000, 600_000, rng, begun=begun)
    assert [batch.peak for batch in found.batches[: len(begun)]] == [batch.peak for batch in begun]
    assert found.effective_size >= max(50_000, len(found.masses) / 2)
    for parts, truth in [
        (found.by_batch(found.values), 3),
        (found.batch_masses * (found.strata == 1), 0.8),
    ]:
        assert_allclose(parts.sum(axis=-1), truth, rtol=0, atol=5 * found.standard_error(parts))
    assert found.log_total == pytest.approx(np.log(5), abs=5 * found.log_total_error)
    assert found.log_total_error < 0.005  # Independent draws would give about this.
