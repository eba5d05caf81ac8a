"""The checks of a design before any patient."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import dosefind
from dosefind.cli.main import main

CRM = {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.40, 0.55], "variance": 1.34}
BLRM = {"type": "blrm", "reference_dose": 40, "mean": [-1.5, 0], "sd": [1, 0.7], "corr": 0.5}
DOSES = [5, 10, 20, 40, 80]
DRAWS = 400_000
FIVE_ERRORS = 5 * 0.5 / DRAWS**0.5


def design(model=CRM, **changes):
    plain = {"doses": DOSES, "target": 0.25, "model": model, "stop": {"max_patients": 30}}
    return plain | changes


def flags(settings):
    return {flag.code: flag for flag in dosefind.check(settings).flags}


def nearest(curves, target):
    """By comparing neighbours, which stays right where several rates round to 0 or 1."""
    levels = (curves[:, :-1] + curves[:, 1:] < 2 * target).sum(axis=1)
    return np.bincount(levels, minlength=curves.shape[1]) / len(curves)


def p_mtd(settings):
    return [row.p_mtd for row in dosefind.check(settings).doses]


@pytest.mark.parametrize("target", [0.25, 0.6])
def test_the_prior_of_the_mtd_matches_sampling(target):
    z = np.random.default_rng(1).standard_normal((2, DRAWS, 1))
    power = np.array(CRM["skeleton"]) ** np.exp(1.34**0.5 * z[0])
    alpha = -1.5 + 0.5 * z[1] + 0.75**0.5 * z[0]
    logistic = expit(alpha + np.exp(0.7 * z[1]) * np.log(np.array(DOSES) / 40))
    crm, blrm = nearest(power, target), nearest(logistic, target)
    both = [CRM | {"weight": 0.3}, BLRM | {"weight": 0.7}]
    for model, expected in ((CRM, crm), (BLRM, blrm), (both, 0.3 * crm + 0.7 * blrm)):
        assert p_mtd(design(model, target=target)) == pytest.approx(expected, abs=FIVE_ERRORS)


def test_a_finite_prior_is_summed():
    curves = {
        "type": "curves",
        "curves": [[0.1, 0.26, 0.5], [0.22, 0.4, 0.6]],
        "masses": [0.7, 0.3],
    }
    assert p_mtd(design(curves, doses=[1, 2, 3])) == pytest.approx([0.3, 0.7, 0])


def test_a_beta_prior_is_worth_a_plus_b_patients_and_favours_no_dose():
    result = dosefind.check(design({"type": "beta", "a": 1.5, "b": 5}))
    assert [row.ess for row in result.doses] == pytest.approx([6.5] * 5)
    assert [row.p_mtd for row in result.doses] == pytest.approx(
        [0.2] * 5, abs=5 * result.prior.p_mtd_error
    )
    assert 0 < result.prior.p_mtd_error < 0.004


def test_one_curve_is_a_certainty():
    result = dosefind.check(design({"type": "curves", "curves": [[0.1, 0.25]]}, doses=[1, 2]))
    assert result.ess == np.inf
    assert "certainty" in repr(result)


def test_a_sound_design_has_no_flags():
    assert not flags(design())


@pytest.mark.parametrize(
    ("code", "changes", "action"),
    [
        ("stops-on-one-dlt", {"stop": {"too_toxic": 0.5}}, "stop"),
        ("escalates-after-dlt", {"cohort_size": 5}, "escalate"),
        ("escalates-after-dlt", {"model": {"type": "boin"}}, "escalate"),
        ("stalls", {"model": CRM | {"variance": 0.01}}, "stay"),
        ("top-dose-unreached", {"stop": {"max_patients": 12}}, "stop"),
    ],
)
def test_recommend_repeats_what_a_flag_shows(code, changes, action):
    settings = design(**changes)
    assert dosefind.recommend(settings, flags(settings)[code].outcomes).action == action


def test_one_dlt_that_ends_the_trial_with_a_dose_is_flagged_too():
    found = flags(design(stop={"enough": [{"dlts": 1}]}))["stops-on-one-dlt"]
    assert "ends the trial and selects 5" in found.message
    assert "stops-on-one-dlt" not in flags(design(stop={"max_patients": 3}))


def test_stopping_at_a_low_dose_without_a_dlt_is_a_stall():
    settings = design(CRM | {"variance": 0.01}, stop={"enough": [{"patients_at_dose": 3}]})
    assert flags(settings)["stalls"].outcomes == "1NNN 2NNN 3NNN"


def test_a_wait_that_the_design_asks_for_is_no_stall():
    assert not flags(design(limits={"min_complete": 9}, stop={"max_patients": 60}))


def test_a_comparator_has_decisions_but_no_prior():
    result = dosefind.check(design({"type": "3+3"}))
    assert result.prior is None
    assert not result.flags
    actions = [step.advice.action for step in result.first_decisions.first_cohort]
    assert actions == ["escalate", "stay", "stop", "stop"]
    assert "The prior" not in repr(result)


@settings(derandomize=True, deadline=None, database=None, max_examples=15)
@given(st.floats(0.1, 3), st.integers(1, 4), st.sampled_from([0.2, 0.3, 0.5]), st.booleans())
def test_the_first_decisions_are_what_recommend_says(sd, size, target, coherent):
    model = {"type": "crm", "skeleton": CRM["skeleton"], "sd": sd}
    settings = design(model, cohort_size=size, target=target, limits={"coherent": coherent})
    result = dosefind.check(settings)
    assert sum(row.p_mtd for row in result.doses) == pytest.approx(1)
    for dlts, step in enumerate(result.first_decisions.first_cohort):
        outcomes = "1" + "T" * dlts + "N" * (size - dlts)
        assert step.advice == dosefind.recommend(settings, outcomes).advice


def test_the_command(tmp_path, capsys):
    path, report = tmp_path / "design.toml", tmp_path / "checks.html"
    path.write_text(dosefind.load_design(design(cohort_size=5)).to_toml())
    assert main(["check", str(path), "--json", "--report", str(report)]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert [warning["code"] for warning in printed["warnings"]] == ["escalates-after-dlt"]
    assert [row["median"] for row in printed["doses"]] == pytest.approx(CRM["skeleton"], abs=1e-7)
    assert "escalates after DLT" in report.read_text()
