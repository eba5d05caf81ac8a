"""BLRM priors from quantiles."""

import json
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import dosefind
from dosefind import calibrate
from dosefind.cli.main import main

LEVELS = [0.025, 0.5, 0.975]
STATED = {10: [0.01, 0.05, 0.3], 50: [0.08, 0.3, 0.7]}


def blrm(doses, mean, sd, corr):
    model = {"type": "blrm", "reference_dose": 50, "mean": mean, "sd": sd, "corr": corr}
    return dosefind.load_design({"doses": doses, "target": 0.25, "model": model})


@settings(derandomize=True, deadline=None, database=None, max_examples=8)
@given(
    st.tuples(st.floats(-2, 0.5), st.floats(-0.5, 0.7)),
    st.tuples(st.floats(0.5, 2.5), st.floats(0.2, 1)),
    st.floats(-0.8, 0.8),
    st.sampled_from([[10, 50], [5, 20, 100], [2, 10, 25, 50]]),
)
def test_a_known_prior_comes_back(mean, sd, corr, doses):
    quantiles = blrm(doses, mean, sd, corr).prior.quantile(LEVELS)
    result = calibrate.prior(dict(zip(doses, quantiles, strict=True)), reference_dose=50)
    found = [*result.model.mean, *result.model.sd, result.model.corr]
    assert found == pytest.approx([*mean, *sd, corr], abs=1e-3)
    assert result.misfit < 2e-5  # The parameters are written to five decimals.


def test_the_achieved_quantiles_are_those_of_the_written_prior():
    result = calibrate.prior(STATED)
    model = tomllib.loads(result.to_toml())["model"]
    (first, second), corr = model["sd"], model["corr"]
    covariance = [[first**2, corr * first * second], [corr * first * second, second**2]]
    alpha, log_beta = (
        np.random.default_rng(3).multivariate_normal(model["mean"], covariance, 200_000).T
    )
    for q in result.quantiles:
        p = expit(alpha + np.exp(log_beta) * np.log(q.dose / model["reference_dose"]))
        assert (p <= q.achieved).mean() == pytest.approx(q.level, abs=5 * 0.5 / 200_000**0.5)
    assert result.to_dict() == calibrate.prior(dict(reversed(STATED.items()))).to_dict()


def test_rounded_opinions_do_not_give_a_slope_that_is_all_but_certain():
    result = calibrate.prior(STATED)
    assert result.misfit < 0.02
    assert abs(result.model.corr) < 0.95


def test_fewer_quantiles_than_parameters_are_met():
    result = calibrate.prior({1: {0.95: 0.4}, 50: {0.05: 0.05, 0.5: 0.3}})
    assert result.misfit < 1e-3


def test_a_poor_fit_is_a_warning():
    result = calibrate.prior({1: [0.01, 0.02, 0.03], 2: [0.02, 0.6, 0.9], 40: [0.5, 0.62, 0.92]})
    assert result.warnings[0].code == "poor-fit"


def test_a_weak_prior_centres_the_reference_dose_on_the_target():
    result = calibrate.prior(weak=True, reference_dose=40, doses=[1, 10, 40], target=0.3)
    assert result.design.prior.median[2] == pytest.approx(0.3, abs=1e-5)
    assert result.model.sd == (2, 1)


def test_a_weak_prior_keeps_the_reference_dose_of_a_design():
    given = blrm([10, 25, 50], [-3, 0], [1, 1], 0)
    assert calibrate.prior(weak=True, design=given).model.reference_dose == 50


def test_quantiles_stated_at_levels_are_a_warning():
    by_level = {1: STATED[10], 3: STATED[50]}
    assert calibrate.prior(by_level, doses=[10, 25, 50]).warnings[0].code == "doses-outside"


def test_a_robust_mixture_gives_way_to_data_that_contradict_it():
    firm = blrm([10, 25, 50], [float(logit(0.1)), 0], [0.3, 0.2], 0)
    robust = calibrate.prior(design=firm, robust=0.2).design
    assert [model.weight for model in robust.models] == pytest.approx([0.8, 0.2])
    assert robust.prior.alone(0).mean == pytest.approx(firm.prior.mean)
    before, after = (dosefind.recommend(each, "1NNT 1NTT").posterior for each in (firm, robust))
    assert after.weights[1] > 0.9
    assert after.mean[0] > 5 * before.mean[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"quantiles": {10: [0.3, 0.05, 0.4], 50: [0.4, 0.5, 0.7]}}, "rise with their level"),
        ({"quantiles": {10: [0.1, 0.3, 0.5], 50: [0.2, 0.25, 0.7]}}, "rise with the dose"),
        ({"quantiles": {10: [0.1, 0.3, 0.5]}}, "two or more doses"),
        ({"quantiles": {10: {0.5: 0.1}, 20: {0.5: 0.2}, 40: {0.5: 0.3}}}, "spread"),
        ({"quantiles": {10: [1, 5, 30], 50: [0.1, 0.2]}}, "(?s)For 30%.*one value for each"),
        ({"quantiles": {"low": [0.1, 0.2, 0.3]}}, "dose"),
        ({"quantiles": [0.1, 0.2]}, "names no doses"),
        ({"quantiles": STATED, "levels": [0.5, 0.5, 0.9]}, "twice"),
        ({"quantiles": STATED, "robust": 20}, "For 20%"),
        ({"quantiles": STATED, "weak": True}, "by itself"),
        ({"weak": True, "doses": [1, 2]}, "reference_dose: is missing"),
        ({}, "are missing"),
    ],
)
def test_impossible_requests(arguments, message):
    with pytest.raises(dosefind.InputError, match=message):
        calibrate.prior(**arguments)


def test_the_command(tmp_path, capsys):
    out, report = tmp_path / "new.toml", tmp_path / "prior.html"
    line = ["calibrate", "prior", "--quantiles", "10=,0.05,0.3", "--quantiles", "50=0.08,0.3,0.7"]
    more = ["--doses", "5,10,25,50", "--robust", "0.1", "--out", str(out), "--report", str(report)]
    assert main([*line, *more, "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["quantiles"]) == 5
    assert dosefind.recommend(out).dose == 5
    assert "Asked against achieved" in report.read_text()
    assert main([*line, "--quantiles", "20:0.1"]) == 2
    assert "cannot be read" in capsys.readouterr().err
