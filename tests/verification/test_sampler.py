"""The project's Hamiltonian Monte Carlo, against algebra and against nutpie's NUTS."""

import warnings

import numpy as np
import pytest
from scipy.special import expit

import dosefind
from dosefind.numerics.diagnostics import diagnose, mcse
from dosefind.numerics.hamiltonian import sample_hamiltonian

LIMIT = 4.5
"""In standard errors: a chance of 7e-6 for each comparison."""


def sample(log_density, start, seed=1, draws=2000):
    rng = np.random.default_rng(seed)
    return sample_hamiltonian(log_density, start, rng, draws=draws, warmup=300, target_accept=0.9)


def test_a_correlated_normal_with_unequal_scales_has_its_moments():
    scales, corr = np.array([[0.05], [10]]), 0.9

    def log_density(points):
        a, b = points / scales
        return -(a * a - 2 * corr * a * b + b * b) / (2 * (1 - corr**2))

    chains = sample(log_density, scales * [[-2, -2, 2, 2], [-2, 2, -2, 2]])
    a, b = chains.draws / scales[:, :, None]
    found = diagnose(np.array([a, b, a * a, b * b, a * b]))
    assert (np.abs(found.mean - [0, 0, 1, 1, corr]) < LIMIT * found.mcse).all()
    assert found.rhat.max() < 1.01
    assert chains.divergences == 0


def test_its_errors_are_those_that_the_mcse_states():
    # The logarithm of an exponential variable is skewed, and its mean is minus Euler's constant.
    draws = sample(lambda x: x[0] - np.exp(x[0]), np.zeros((1, 400)), draws=1000).draws
    runs = draws.reshape(100, 4, -1)
    z = (runs.mean(axis=(1, 2)) + np.euler_gamma) / mcse(runs)
    assert abs(z.mean()) < LIMIT / 100**0.5
    assert abs(z.std() - 1) < LIMIT / 200**0.5


def test_leaving_the_support_is_refused_and_counted_as_a_divergence():
    chains = sample(lambda x: np.log(x[0]) - x[0], np.ones((1, 4)), draws=500)
    assert chains.draws.min() > 0
    assert chains.divergences > 0
    assert abs(chains.draws.mean() - 2) < LIMIT * mcse(chains.draws[0])


def by_nutpie(log_density, size):
    """(parameters, chains, draws). `log_density` gives the value and the gradient at a point."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # ArviZ announces its next version.
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *_: lambda point: {"point": point},
        [np.dtype(float)],
        [(size,)],
        ["point"],
    )
    trace = nutpie.sample(
        model, draws=2000, chains=4, cores=1, seed=1, target_accept=0.95, progress_bar=False
    )
    return np.moveaxis(trace.posterior["point"].to_numpy(), -1, 0)


@pytest.mark.parametrize("sd", [(2, 1), (10, 3)], ids=["usual prior", "vague prior"])
def test_a_blrm_agrees_with_nutpie(sd):
    doses, dlts = np.array([10, 20, 40]), np.array([0, 1, 2])
    x, mean, precision = np.log(doses / 30), np.array([-1, 0]), 1 / np.square(sd)

    def log_density(point):
        rise = np.exp(min(point[1], 50)) * x
        logits, residual = point[0] + rise, dlts - 3 * expit(point[0] + rise)
        value = dlts @ logits - 3 * np.logaddexp(0, logits).sum()
        pull = precision * (point - mean)
        return value - pull @ (point - mean) / 2, [residual.sum(), residual @ rise] - pull

    def quantities(points):
        p = expit(points[0] + np.multiply.outer(x, np.exp(points[1])))
        return diagnose(np.concatenate([points, points**2, p, p > 0.33]))

    model = {"type": "blrm", "reference_dose": 30, "mean": [-1, 0], "sd": sd}
    design = {"doses": doses.tolist(), "target": 0.25, "model": model, "limits": {"overdose": 0.6}}
    result = dosefind.verify(design, "1NNN 2NTN 3TTN")
    assert result.failures == ()
    ours, theirs = quantities(result.mcmc.runs[0].points), quantities(by_nutpie(log_density, 2))
    assert (np.abs(ours.mean - theirs.mean) < LIMIT * np.hypot(ours.mcse, theirs.mcse)).all()
