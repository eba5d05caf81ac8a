"""Quadrature against independent adaptive integration, on random priors and data."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import dosefind
from tests.integration import integrate

INTERVAL = [0.16, 0.33]
PROMISED = 1e-8
REFERENCE_ERROR = 1e-11
"""What the adaptive integration is asked for."""
DATA = ["none", "usual", "no DLTs", "all DLTs", "5,000", "5,000 at one dose", "falling", "pending"]


def random_model(rng, kind, doses, wide):
    if kind == "blrm":
        return {
            "type": "blrm",
            "reference_dose": float(rng.choice(doses) * rng.choice([1, 1.7])),
            "mean": rng.normal([-0.7, 0], [1.2, 0.5]).tolist(),
            "sd": [10, float(rng.choice([1, 3, 10]))]
            if wide
            else rng.uniform([0.3, 0.2], [3, 1.3]).tolist(),
            "corr": float(rng.choice([0, rng.uniform(-0.9, 0.9)])),
        }
    skeleton = np.sort(rng.uniform(0.005, 0.7, len(doses))).tolist()
    model = {"type": "crm", "skeleton": skeleton, "sd": 10 if wide else rng.uniform(0.2, 2)}
    return (
        model if kind == "power" else model | {"link": "logistic", "intercept": rng.uniform(1, 5)}
    )


def random_data(rng, kind, size):
    truth, n = np.sort(rng.uniform(0.01, 0.6, size)), rng.integers(0, 7, size)
    n[0] += 1
    if kind == "none":
        n[:] = 0
    elif kind == "5,000":
        n = rng.multinomial(5000, rng.dirichlet(np.ones(size)))
    elif kind == "5,000 at one dose":
        n = 5000 * (np.arange(size) == rng.integers(size))
    y = {"no DLTs": 0 * n, "all DLTs": n, "falling": rng.binomial(n, 1 - truth)}
    partial = [(int(rng.integers(size)), int(rng.integers(1, 28)) / 28) for _ in range(5)]
    return n, y.get(kind, rng.binomial(n, truth)), partial if kind == "pending" else []


def analyse(models, doses, n, y, partial):
    design = {"doses": doses, "interval": INTERVAL, "model": models, "followup": {"window": 28}}
    design["limits"] = {"overdose": False}  # A vague prior would bar the first dose.
    rows = [
        {"dose": dose, "dlt": "yes" if i < dlts else "no", "followup": 28}
        for dose, patients, dlts in zip(doses, n, y, strict=True)
        for i in range(patients)
    ]
    rows += [{"dose": doses[d], "dlt": "pending", "followup": 28 * w} for d, w in partial]
    return dosefind.recommend(design, rows or None, current=doses[0] if rows else None).to_dict()


def errors(kinds, data, wide, seed):
    """The largest error in means, weights and probabilities; that claimed; that in quantiles."""
    rng = np.random.default_rng([seed, DATA.index(data), wide, *map(len, kinds)])
    doses = np.cumprod(rng.uniform(1.2, 2.5, rng.integers(2, 6))).tolist()
    models = [random_model(rng, kind, doses, wide) for kind in kinds]
    n, y, partial = random_data(rng, data, len(doses))
    result = analyse(models, doses, n, y, partial)
    shown = {
        key: np.array([row[key] for row in result["doses"]])
        for key in result["doses"][0]
        if key != "excluded_by"
    }

    # A quantile is right to 1e-7 if the true probabilities that far each side enclose its level.
    quantiles = np.stack([shown["lower"], shown["median"], shown["upper"]], axis=1)
    around = np.clip(np.hstack([quantiles - 1e-7, quantiles + 1e-7]), 1e-300, 1 - 1e-16)
    cuts = np.hstack([np.tile(INTERVAL, (len(doses), 1)), around])
    each = [integrate(model, doses, n, y, cuts, partial) for model in models]
    evidence = np.array([reference.log_evidence for reference in each])
    weights = softmax(evidence)
    _, mean, square, below = (np.tensordot(weights, part, 1) for part in zip(*each, strict=True))
    low = np.where(quantiles > 1e-7, below[:, 2:5], 0)
    high = np.where(quantiles < 1 - 1e-7, below[:, 5:], 1)
    levels = np.array([0.025, 0.5, 0.975])
    differences = [
        shown["mean"] - mean,
        shown["sd"] ** 2 - (square - mean**2),
        shown["p_under"] - below[:, 0],
        shown["p_target"] - (below[:, 1] - below[:, 0]),
        shown["p_over"] - (1 - below[:, 1]),
        shown["predictive"] @ np.arange(4) / 3 - mean,
        shown["predictive"] @ [0, 0, 1 / 3, 1] - square,
        [model["weight"] for model in result["models"]] - weights,
        logsumexp([model["log_evidence"] for model in result["models"]]) - logsumexp(evidence),
    ]
    largest = max(np.abs(difference).max() for difference in differences)
    return largest, result["numerics"]["error"], max((low - levels).max(), (levels - high).max())


@pytest.mark.parametrize("wide", [False, True], ids=["usual prior", "sd 10"])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize(
    "kinds", [["power"], ["logistic"], ["blrm"], ["power", "logistic", "blrm"]], ids="+".join
)
def test_summaries_match_adaptive_integration(kinds, data, wide):
    actual, claimed, quantile = errors(kinds, data, wide, seed=1)
    assert actual < PROMISED
    assert claimed < PROMISED
    assert actual < 10 * claimed + REFERENCE_ERROR
    assert quantile < PROMISED
