"""Skeletons from indifference intervals."""

import io
import json
import sys
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import dosefind
from dosefind import calibrate
from dosefind.cli.main import main

ARGUMENTS = ["--target", "0.3", "--halfwidth", "0.05", "--mtd-level", "5", "--levels", "10"]
# Lee and Cheung's (2009) method, as dfcrm's getprior prints it to two decimals.
PUBLISHED = [0.03, 0.06, 0.12, 0.2, 0.3, 0.4, 0.5, 0.59, 0.67, 0.74]


def test_the_published_skeleton(capsys):
    assert main(["calibrate", "skeleton", *ARGUMENTS, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["skeleton"] == pytest.approx(PUBLISHED, abs=0.005)


def test_both_links_match_getprior():
    # dfcrm: getprior(0.05, 0.25, 3, 5) and getprior(0.04, 0.2, 4, 5, "logistic", intcpt = 1).
    power = [0.0839734913056, 0.1567410211426, 0.25, 0.3545004276151, 0.4603431110853]
    logistic = [0.0295043006943, 0.0666870831106, 0.1249129268794, 0.2, 0.2824253250855]
    assert calibrate.skeleton(0.25, 0.05, 3, 5).skeleton == pytest.approx(power, abs=1e-12)
    found = calibrate.skeleton(0.2, 0.04, 4, 5, link="logistic", intercept=1)
    assert found.skeleton == pytest.approx(logistic, abs=1e-12)


@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(st.floats(0.1, 0.6), st.floats(0.05, 0.3), st.integers(1, 6), st.booleans())
def test_neighbours_straddle_the_target(target, share, level, power):
    width = share * target
    result = calibrate.skeleton(target, width, level, 6, link="power" if power else "logistic")
    s = np.array(result.skeleton)
    if power:
        following = s[1:] ** (np.log(target - width) / np.log(s[:-1]))
    else:
        following = expit(
            3 + (logit(s[1:]) - 3) * (logit(target - width) - 3) / (logit(s[:-1]) - 3)
        )
    assert following == pytest.approx([target + width] * 5)
    assert s[level - 1] == target
    assert dosefind.load_design(tomllib.loads(result.to_toml())) == result.design


def test_the_least_informative_sd_spreads_the_mtd_as_a_uniform_does():
    result = calibrate.skeleton(0.25, 0.05, 2, 6)
    theta = np.random.default_rng(2).normal(0, result.sd, (400_000, 1))
    levels = np.abs(np.array(result.skeleton) ** np.exp(theta) - 0.25).argmin(axis=1)
    # Five standard errors of a variance of levels between 0 and 5.
    assert levels.var() == pytest.approx(35 / 12, abs=5 * 4 / 400_000**0.5)


@pytest.mark.parametrize("levels", [1, 2])
def test_so_few_doses_have_no_least_informative_sd(levels):
    (member,) = calibrate.skeleton(0.25, levels=levels).members
    assert member.least_informative_sd is None
    assert member.sd**2 == pytest.approx(1.34, abs=2e-3)


def test_a_spread_has_skeletons_that_no_shift_of_theta_turns_into_each_other():
    result = calibrate.skeleton(0.3, levels=8, spread=4)
    assert [s.index(0.3) + 1 for s in result.skeletons] == [2, 4, 6, 8]
    steps = [np.log(np.log(s[0]) / np.log(s[1])) for s in result.skeletons]
    assert (np.diff(steps) < -0.03).all()
    assert len(result.design.models) == 4


@pytest.mark.parametrize(("target", "levels"), [(0.25, 20), (0.1, 60), (0.9, 5)])
def test_the_usual_halfwidth_suits_any_target_and_number_of_doses(target, levels):
    values = calibrate.skeleton(target, levels=levels).skeleton
    assert 1e-4 < values[0] < values[-1] < 0.999


@pytest.mark.parametrize("model", ["", '[model]\ntype = "crm"\nskeleton = [0.1, 0.2]\nsd = 1'])
def test_a_design_needs_no_model_that_fits_its_doses(tmp_path, model):
    path, rules = tmp_path / "trial.toml", "doses = [1, 2, 4]\ntarget = 0.25\ncohort_size = 2\n"
    path.write_text(rules + model)
    result = calibrate.skeleton(design=path)
    assert (result.design.cohort_size, len(result.skeleton)) == (2, 3)
    assert result.base.to_dict() == tomllib.loads(rules)
    assert calibrate.skeleton(design=tomllib.loads(rules + model)).design == result.design
    with pytest.raises(dosefind.InputError, match="is an input"):
        result.save(path)
    path.write_text(rules + "start = 3\n" + model)
    with pytest.raises(dosefind.InputError, match=r"^trial.toml, start: [^\n]*$"):
        calibrate.skeleton(design=path)


def test_what_is_printed_loads_as_it_is(tmp_path, capsys):
    path = tmp_path / "design.toml"
    assert main(["calibrate", "skeleton", *ARGUMENTS, "--report", str(tmp_path / "r.html")]) == 0
    path.write_text(capsys.readouterr().out, encoding="utf-8")
    assert dosefind.load_design(path).models[0].skeleton == pytest.approx(PUBLISHED, abs=0.005)


def test_what_is_printed_is_the_same_design_in_any_encoding(tmp_path, monkeypatch):
    path = tmp_path / "trial.toml"
    path.write_text('name = "Étude θ 試験"\ndoses = [1, 2]\nunit = "µg"\ntarget = 0.3', "utf-8")
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["calibrate", "skeleton", "--design", str(path)]) == 0
    printed = tomllib.loads(pipe.buffer.getvalue().decode())
    assert (printed["name"], printed["unit"]) == ("Étude θ 試験", "µg")


def test_a_design_keeps_its_other_settings_and_is_never_overwritten(tmp_path):
    assert main(["init", str(tmp_path), "--template", "crm"]) == 0
    old, new = tmp_path / "design.toml", tmp_path / "new.toml"
    before = old.read_bytes()
    assert main(["calibrate", "skeleton", "--design", str(old), "--out", str(new)]) == 0
    first, second = (dosefind.load_design(path).to_dict() for path in (old, new))
    assert first.pop("model") != second.pop("model")
    assert first == second
    assert main(["calibrate", "skeleton", "--design", str(old), "--out", str(old)]) == 2
    with pytest.raises(dosefind.InputError, match="is an input"):
        calibrate.skeleton(design=old).save(old)
    assert old.read_bytes() == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": 25}, "For 25%, write 0.25"),
        ({"target": None}, "target: is missing"),
        ({"halfwidth": 0.3}, "not inside 0 to 1"),
        ({"halfwidth": 0.24, "levels": 30}, "cannot be told"),
        ({"mtd_level": 9, "sd": -1}, "mtd_level: 9.*\nsd: -1"),
        ({"levels": 2.5}, "whole number"),
        ({"link": "probit"}, "not a link"),
        ({"intercept": 3}, "power link has none"),
        ({"link": "logistic", "intercept": -2}, "Raise the intercept"),
        ({"spread": 3}, "its own guesses"),
        ({"doses": [1, 2]}, "5 for 2 doses"),
        ({"doses": "many"}, "doses"),
    ],
)
def test_impossible_requests(changes, message):
    with pytest.raises(dosefind.InputError, match=message):
        calibrate.skeleton(
            **{"target": 0.25, "halfwidth": 0.05, "mtd_level": 3, "levels": 5} | changes
        )
