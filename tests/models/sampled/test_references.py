"""The sampled models against other software, and against exact models in their limiting cases."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit

from dosefind import load_design, recommend
from tests.models.sampled.support import APART, EXAMPLES, allowance, cohorts, example, summaries

KEYS = ("mean", "p_target", "p_over")


def cases(name):
    return json.loads((Path(__file__).parent / name).read_text(encoding="utf-8"))["cases"]


def alone(settings, *priors, reference=400):
    """The same doses under exact BLRMs."""
    model = [{"type": "blrm", "reference_dose": reference} | prior for prior in priors]
    return settings | {"model": model}


@pytest.mark.parametrize("case", cases("oncobayes2.json"), ids=lambda case: case["example"])
def test_the_examples_match_oncobayes2(case):
    folder = EXAMPLES / case["example"]
    listed = pd.read_csv(folder / "patients.csv").drop(columns="cohort")
    assert listed.to_dict("records") == case["data"]
    found = recommend(folder / "design.toml", folder / "patients.csv").to_dict()
    assert [row["dose"] for row in found["doses"]] == case["dose"]
    for key in KEYS:
        observed = [row[key] for row in found["doses"]]
        assert_allclose(observed, case[key], rtol=0, atol=case["tolerance"][key])
    assert found["numerics"]["error"] <= 3 * 0.003
    assert found["decision"]["stable"]


@pytest.mark.parametrize("case", cases("jags.json"), ids=lambda c: f"{c['example']}: {c['name']}")
def test_data_far_from_the_prior_match_jags(case):
    data = cohorts(*(tuple(row.values()) for row in case["data"]))
    posterior = recommend(example(case["example"]), data).posterior
    chance = posterior.parameters[0]["drugs"][0].get("exchangeable", 1)
    for key, observed in zip((*KEYS, "exchangeable"), (*summaries(posterior), chance), strict=True):
        tolerance = np.hypot(5 * np.array(case[key]["se"]), allowance(posterior))
        assert (np.abs(observed - case[key]["value"]) <= tolerance).all(), key


@pytest.mark.parametrize("form", ["saturating", "linear"])
def test_the_surface_of_three_drugs(form):
    settings = example("combination") | {"start": [3, 0, 0]}
    settings["drug"].append({"name": "C", "doses": [0, 5]})
    settings["model"]["drug"].insert(0, {"name": "C", "reference_dose": 4} | APART)
    settings["model"]["interaction"] = [
        {"drugs": drugs, "form": form, "mean": 0, "sd": 1} for drugs in (["C", "A"], list("ABC"))
    ]
    design = load_design(settings)
    alpha, beta, eta = np.array([-2, -1, -1.5]), np.array([1.5, 0.7, 1]), np.array([0.4, -0.9])
    ratios = np.array(design.doses) / [6, 960, 4]
    odds = np.exp(alpha) * ratios**beta
    x = np.array([ratios[:, 0] * ratios[:, 2], ratios.prod(axis=1)])
    strengths = x if form == "linear" else 2 * x / (1 + x)
    expected = expit(logit(1 - (1 / (1 + odds)).prod(axis=1)) + eta @ strengths)
    parameter = np.append(np.column_stack([alpha, np.log(beta)]), eta)
    assert_allclose(design.models[0].curve(design.ladder, parameter), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "rows",
    [[(100, 3, 0), (400, 6, 2)], [(100, 9, 9)], [(400, 5000, 1250)]],
    ids=["usual", "only DLTs", "5,000 patients"],
)
def test_exchangeability_0_is_the_stand_alone_fit(rows):
    settings = example("history", exchangeable=0, nonexchangeable=APART)
    sampled = recommend(settings, cohorts(*rows)).posterior
    exact = recommend(alone(settings, APART), cohorts(*rows)).posterior
    assert_allclose(summaries(sampled), summaries(exact), rtol=0, atol=allowance(sampled))
    # The evidence is a ratio of two means, each of 50,000 effective draws.
    assert_allclose(sampled.log_evidence, exact.log_evidence, atol=5 * np.sqrt(2 / 50_000))


def test_a_second_drug_at_zero_is_the_single_drug_blrm():
    rows = [(3, 3, 0), (4.5, 6, 1), (6, 3, 2)]
    sampled = recommend(example("combination"), cohorts(*((a, 0, n, y) for a, n, y in rows)))
    single = {"doses": [3, 4.5, 6, 8], "interval": [0.16, 0.33]}
    prior = {"mean": [-2.2, 0], "sd": [2, 1]}
    exact = recommend(alone(single, prior, reference=6), cohorts(*rows)).posterior
    without_b = summaries(sampled.posterior)[:, ::4]
    assert_allclose(without_b, summaries(exact), rtol=0, atol=allowance(sampled.posterior))
    # A chance of ½ from 50,000 independent draws has a standard error of 0.0022.
    for size in (3, 12):
        assert_allclose(sampled.posterior.predictive(size)[::4], exact.predictive(size), atol=0.011)
    assert_allclose(sampled.count_tails[:, ::4], exact.count_tails(*counts(rows)), atol=0.011)


def counts(rows):
    return np.array([[n for _, n, _ in rows] + [0], [y for *_, y in rows] + [0]])


def test_no_spread_between_trials_pools_them():
    tau = {"median": [1e-6, 1e-6], "log_sd": [0.1, 0.1]}
    settings, rows = example("history", tau=tau, exchangeable=1), [(100, 3, 0), (200, 6, 2)]
    sampled = recommend(settings, cohorts(*rows))
    earlier = pd.read_csv(EXAMPLES / "history" / "history.csv").drop(columns="trial")
    pooled = cohorts(*earlier.itertuples(index=False), *rows)
    prior = {"mean": [-1.4, 0], "sd": [2, 1]}
    exact = recommend(alone(settings, prior), pooled).posterior
    observed = summaries(sampled.posterior)
    assert_allclose(observed, summaries(exact), rtol=0, atol=allowance(sampled.posterior))


def test_exchangeability_is_the_weight_in_a_mixture_of_exact_priors():
    """A history that is surely not exchangeable says nothing, and a tiny τ leaves θ = μ."""
    tau = {"median": [1e-6, 1e-6], "log_sd": [0.1, 0.1]}
    near = {"mean": [-2, 0.5], "sd": [0.5, 0.3]}
    settings = example("history", tau=tau, history_exchangeable=0, nonexchangeable=APART, **near)
    data = cohorts((100, 3, 0), (200, 6, 2))
    sampled = recommend(settings, data).posterior
    exact = recommend(alone(settings, near | {"weight": 0.8}, APART | {"weight": 0.2}), data)
    observed, drug = summaries(sampled), sampled.parameters[0]["drugs"][0]
    assert_allclose(observed, summaries(exact.posterior), rtol=0, atol=allowance(sampled))
    assert drug["exchangeable"] == pytest.approx(exact.posterior.weights[0], abs=allowance(sampled))
    assert set(drug["history_exchangeable"].values()) == {0}


def test_an_earlier_trial_that_is_in_doubt():
    """With a tiny τ, the two trials either share one curve or have one each. Both are exact."""
    tau = {"median": [1e-6, 1e-6], "log_sd": [0.1, 0.1]}
    earlier, rows = [(200, 6, 0), (600, 6, 1)], [(200, 3, 1), (400, 3, 1)]
    history = [{"trial": "first", "dose": d, "patients": n, "dlts": y} for d, n, y in earlier]
    settings = example(
        "history", tau=tau, history=history, exchangeable=1, history_exchangeable=0.6
    )
    settings["model"] |= APART | {"nonexchangeable": APART}
    both, this, that = (
        recommend(alone(settings, APART), cohorts(*each)).posterior
        for each in (earlier + rows, rows, earlier)
    )
    gain = (both.log_evidence - this.log_evidence - that.log_evidence)[0]
    chance = expit(logit(0.6) + gain)
    sampled = recommend(settings, cohorts(*rows)).posterior
    expected = chance * summaries(both) + (1 - chance) * summaries(this)
    assert_allclose(summaries(sampled), expected, rtol=0, atol=allowance(sampled))
    found = sampled.parameters[0]["drugs"][0]["history_exchangeable"]
    assert found == {"first": pytest.approx(chance, abs=allowance(sampled))}
    assert sampled.error <= 3 * 0.003


def test_pending_patients_count_in_part():
    settings = example("history", exchangeable=0, nonexchangeable=APART)
    settings["followup"] = {"window": 28}
    outcomes = {"dose": [100, 100, 200, 200, 250], "dlt": ["no", "no", "yes", "pending", "pending"]}
    data = pd.DataFrame(outcomes | {"followup": [28, 28, 3, 20, 7], "cohort": [1, 1, 2, 2, 3]})
    sampled = recommend(settings, data).posterior
    exact = recommend(alone(settings, APART), data).posterior
    assert 250 in sampled.doses
    assert_allclose(summaries(sampled), summaries(exact), rtol=0, atol=allowance(sampled))


def test_a_sampled_model_is_averaged_with_an_exact_one():
    other = {"mean": [-3, 0], "sd": [1, 0.5]}
    settings = example("history", exchangeable=0, nonexchangeable=APART)
    data = cohorts((100, 3, 0), (400, 6, 1))
    exact = recommend(alone(settings, APART, other), data).posterior
    settings["model"] = [settings["model"], *alone(settings, other)["model"]]
    sampled = recommend(settings, data).posterior
    assert_allclose(summaries(sampled), summaries(exact), rtol=0, atol=allowance(sampled))
    assert_allclose(sampled.weights, exact.weights, rtol=0, atol=allowance(sampled))
    assert_allclose(np.diag(exact.below(sampled.median)), 0.5, rtol=0, atol=allowance(sampled))
