"""The averaged response curves, against SciPy's adaptive integration."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, logit
from scipy.stats import norm

import dosefind
from dosefind.engine.batch import Engine
from dosefind.engine.live import reach_verdict
from dosefind.models.grid import TIERS
from tests.efficacy.support import CASES, averaged, column, outcomes

EXACT = 1e-8
DOSES = np.array([1.0, 2, 3, 4, 5])


def integral(f, low, high):
    return quad(f, low, high, epsabs=0, epsrel=1e-11, limit=200)[0] if low < high else 0.0


def skeleton_integrals(skeleton, sd, n, r, cut):
    """The evidence, and that times the mean and P(rate ≤ cut) at each dose."""
    s = np.array(skeleton)

    def density(theta):
        p = s ** np.exp(theta)
        return np.exp(-((theta / sd) ** 2) / 2) / sd * np.prod(p**r * (1 - p) ** (n - r))

    reach = 9 * sd
    means = [integral(lambda t, x=x: density(t) * x ** np.exp(t), -reach, reach) for x in s]
    below = [integral(density, np.log(np.log(cut) / np.log(x)), reach) for x in s]
    return np.array([integral(density, -reach, reach), *means, *below]) / np.sqrt(2 * np.pi)


def emax_integrals(mean, sd, n, r, cut):
    """The same, in logit Emax by Gauss-Legendre and in log ED50 adaptively."""
    nodes, weights = np.polynomial.legendre.leggauss(120)

    def inner(b, top, row=None):
        low = mean[0] - 9 * sd[0]
        top = np.clip(top, low, mean[0] + 9 * sd[0])
        a = low + (top - low) * (nodes + 1) / 2
        p = expit(a) * (DOSES / (DOSES + np.exp(b)))[:, None]
        values = np.prod(p ** r[:, None] * (1 - p) ** (n - r)[:, None], axis=0)
        values *= np.exp(-(((a - mean[0]) / sd[0]) ** 2 + ((b - mean[1]) / sd[1]) ** 2) / 2)
        values *= 1 if row is None else p[row]
        return values @ weights * (top - low) / (4 * np.pi * sd[0] * sd[1])

    low, high = mean[1] - 9 * sd[1], mean[1] + 9 * sd[1]
    found = [integral(lambda b, i=i: inner(b, np.inf, i), low, high) for i in (None, *range(5))]
    for dose in DOSES:
        edge = np.log(dose * (1 / cut - 1))
        before = integral(lambda b, d=dose: inner(b, logit(cut * (1 + np.exp(b) / d))), low, edge)
        found.append(before + integral(lambda b: inner(b, np.inf), edge, high))
    return np.array(found)


@pytest.mark.parametrize("seed", range(4))
def test_the_average_is_exact(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 4 + 5 * seed, 5)
    r, cut = rng.binomial(n, rng.uniform(0.05, 0.8, 5)), rng.uniform(0.1, 0.5)
    skeletons, sds = rng.uniform(0.05, 0.8, (2, 5)).tolist(), rng.uniform(0.4, 1.5, 2).tolist()
    mean, sd, prior = (
        rng.normal([0, 0.7], 0.5).tolist(),
        rng.uniform(0.6, 1.6, 2).tolist(),
        [0.2, 0.3, 0.5],
    )
    models = [{"type": "crm", "skeleton": s, "sd": x} for s, x in zip(skeletons, sds, strict=True)]
    models.append({"type": "emax", "mean": mean, "sd": sd})
    models = [model | {"weight": weight} for model, weight in zip(models, prior, strict=True)]
    design = averaged(efficacy={"at_least": cut, "model": models}, stop={})
    result = dosefind.recommend(design, outcomes(n, 0 * n, r))

    parts = [skeleton_integrals(s, x, n, r, cut) for s, x in zip(skeletons, sds, strict=True)]
    parts = np.array([*parts, emax_integrals(mean, sd, n, r, cut)]) * np.array(prior)[:, None]
    parts /= parts[:, 0].sum()
    assert [m.weight for m in result.response_models] == pytest.approx(parts[:, 0], abs=EXACT)
    assert column(result, "response_mean") == pytest.approx(parts[:, 1:6].sum(axis=0), abs=EXACT)
    assert column(result, "p_futile") == pytest.approx(parts[:, 6:].sum(axis=0), abs=EXACT)
    # Under the default utilities a response adds 60, and a DLT takes 40 away.
    utility = 40 + 60 * parts[:, 1:6].sum(axis=0) - 40 * np.array(column(result, "mean"))
    assert column(result, "utility") == pytest.approx(utility, abs=100 * EXACT)


def test_a_blrm_with_an_emax_curve():
    given, expected = (CASES["blrm-plus-emax"][key] for key in ("inputs", "outputs"))
    design = {
        "doses": given["doses"],
        "interval": given["interval"],
        "model": {"type": "blrm", "reference_dose": 45, "mean": [-0.7, 0], "variance": [4, 0.5]},
        "efficacy": {"model": {"type": "emax", "mean": [0, np.log(15)], "sd": [1.5, 1]}},
    }
    result = dosefind.recommend(design, outcomes(given["n"], given["dlt"], given["responses"]))
    names = {"mean": "mean_tox", "p_over": "p_over_tox", "response_mean": "mean_eff"}
    for ours, theirs in names.items():
        assert column(result, ours) == pytest.approx(expected[theirs], abs=0.0009)
    above = 1 - np.array(column(result, "p_futile"))
    assert above == pytest.approx(expected["p_eff_above_025"], abs=0.0009)
    assert result.doses[0].p_levelled_off is None  # One shape alone is an assumption.


def test_the_prior_of_a_skeleton_has_a_closed_form():
    model = {"type": "crm", "skeleton": [0.2, 0.5, 0.4, 0.3, 0.3], "variance": 1.34}
    result = dosefind.recommend(averaged(efficacy={"model": model}))
    expected = norm.sf(np.log(np.log(0.25) / np.log(model["skeleton"])), scale=1.34**0.5)
    assert column(result, "p_futile") == pytest.approx(expected, abs=EXACT)
    assert [(m.shape, m.peak) for m in result.response_models] == [("umbrella", 2)]


@pytest.mark.parametrize(
    ("responses", "shape", "peak"),
    [
        ([6, 12, 18, 18, 18], "plateau", 3),
        ([6, 18, 12, 7, 3], "umbrella", 2),
        ([1, 2, 5, 10, 20], "rising", 5),
    ],
)
def test_the_weights_find_the_shape(responses, shape, peak):
    result = dosefind.recommend(averaged(stop={}), outcomes([30] * 5, [0] * 5, responses))
    likeliest = max(result.response_models, key=lambda model: model.weight)
    assert (likeliest.shape, likeliest.peak) == (shape, peak)
    expected = [sum(m.weight for m in result.response_models if m.peak <= d) for d in DOSES]
    assert column(result, "p_levelled_off") == pytest.approx(expected)


@pytest.mark.parametrize(
    "efficacy",
    [{}, {"model": {"type": "emax"}}, {"model": {"type": "emax", "mean": [1, 2], "sd": [0.4, 2]}}],
)
def test_the_grids_are_within_the_error_that_they_claim(efficacy):
    design, rng = dosefind.load_design(averaged(efficacy=efficacy)), np.random.default_rng(3)
    states, engine = design.plan.beginning(12), Engine(design)
    for trial in range(12):
        n = rng.multinomial(36, rng.dirichlet([0.4] * 5))
        states.tallies[0, :, trial], states.tallies[2, :, trial] = n, rng.binomial(n, rng.random())
    states.current[:] = 2
    engine.decide(states)
    live = [reach_verdict(design.policy, states.take([i])).summaries.response for i in range(12)]
    for tier in TIERS:
        fast = engine.summaries(states, tier).response
        for trial, exact in enumerate(live):
            found = fast.take([trial])
            assert found.mean == pytest.approx(exact.mean, abs=found.error[0] / 4)
            assert found.below[0.25] == pytest.approx(exact.below[0.25], abs=found.error[0] / 2)
