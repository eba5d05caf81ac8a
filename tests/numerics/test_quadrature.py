"""Panels, sinc tails, supports and roots, against SciPy's distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_expit

from dosefind.numerics.blocks import blocks
from dosefind.numerics.logistic import inverse_logit, log_p_and_q
from dosefind.numerics.panels import Panels, panel_nodes
from dosefind.numerics.roots import invert
from dosefind.numerics.sinc import share_below
from dosefind.numerics.support import find_support


def normal_panels(count):
    """Two rows, with areas 1 and 3 and means 0 and 5."""
    means, areas = np.array([0.0, 5.0]), np.array([[1], [3]])
    nodes = panel_nodes(means - 9, means + 9, count)
    return Panels(means - 9, means + 9, areas * stats.norm.pdf(nodes, means[:, None]))


@pytest.mark.parametrize("cuts", [7, 300])
def test_panels_integrate_up_to_any_cut(cuts):
    panels, at = normal_panels(8), np.linspace(-6, 16, cuts)
    area, density = panels.up_to(1, at)
    assert panels.total == pytest.approx(4, rel=1e-14)
    assert_allclose(area, 0.75 * stats.norm.cdf(at, 5), atol=1e-12)
    assert_allclose(density, 0.75 * stats.norm.pdf(at, 5), atol=1e-11)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_panels_claim_no_less_than_their_error(count):
    panels, at = normal_panels(count), np.linspace(-9, 9, 500)
    assert np.abs(panels.up_to(0, at)[0] - stats.norm.cdf(at) / 4).max() <= panels.error


def test_draws_from_panels_follow_the_density():
    rows, points = normal_panels(8).draw(np.random.default_rng(0), 4000)
    assert stats.binomtest(int(rows.sum()), 4000, 0.75).pvalue > 1e-3
    assert stats.kstest(points - 5 * rows, "norm").pvalue > 1e-3


@pytest.mark.parametrize("cuts", [5, 2000], ids=["by Si", "by its table"])
def test_sinc_shares_give_tail_areas(cuts):
    """At a step of 1/2 the band limit costs exp(−2 π²) = 3e-9, and the table 2e-8."""
    nodes, at = np.arange(-16, 17) / 2, np.linspace(-3, 3, cuts)
    tails = share_below(nodes, at[:, None], 0.5) @ stats.norm.pdf(nodes) / 2
    assert_allclose(tails, stats.norm.cdf(at), rtol=0, atol=3e-8)


def test_a_narrow_peak_is_found_in_a_wide_bracket():
    means, sds, wide = np.array([3.0, -700.0]), np.array([1e-4, 20.0]), np.full(2, 1e4)

    def log_density(x):
        return -(((x - means[:, None]) / sds[:, None]) ** 2) / 2

    found = find_support(log_density, -wide, wide, drop=18, points=21)
    # The log density is 18 below its peak at 6 sds.
    for reach in ((means - found.low) / sds, (found.high - means) / sds):
        assert ((reach >= 6) & (reach < 12)).all()


def test_inversion_finds_quantiles_from_a_poor_start():
    levels, gamma = np.array([1e-6, 0.3, 0.999]), stats.gamma(2)
    start, cdf = np.full(3, 90.0), lambda x: (gamma.cdf(x), gamma.pdf(x))
    found = invert(cdf, levels, start, (0, 100), lambda low, high: high - low < 1e-12)
    assert_allclose(found, gamma.ppf(levels), rtol=1e-7)


def test_inversion_finds_a_jump_without_a_density():
    def step(x):
        return (x >= 0.3).astype(float), np.zeros(x.shape)

    found = invert(step, np.array([0.5]), np.array([0.9]), (0, 1), lambda a, b: b - a < 1e-12)
    assert found == pytest.approx(0.3, abs=1e-12)


def test_the_logistic_function_holds_at_any_logit():
    logits = np.array([-1e300, -800, -35, -1, 0, 1e-9, 35, 800])
    assert_allclose(log_p_and_q(logits), [log_expit(logits), log_expit(-logits)], atol=1e-15)
    assert_allclose(inverse_logit(logits), expit(logits), rtol=1e-15, atol=1e-300)


@pytest.mark.parametrize(("length", "width"), [(0, 1), (10, 0), (10, 3), (10, 99)])
def test_blocks_cover_each_item_once(length, width):
    items = list(range(length))
    assert [item for part in blocks(length, width, 10) for item in items[part]] == items
