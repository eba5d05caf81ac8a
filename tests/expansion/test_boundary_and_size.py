"""The toxicity boundary and MERIT, against reference figures and plain enumeration."""

import json
from itertools import product
from math import prod
from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from dosefind import InputError, calibrate
from dosefind.cli.main import main

CASES = {c["name"]: c for c in json.loads(Path(__file__).with_name("references.json").read_text())}
RATES = {"acceptable": 0.2, "toxic": 0.4, "futile": 0.2, "active": 0.4}


def stopping(result):
    return np.array([[rate.p_stop, rate.mean_patients] for rate in result.rates])


def test_the_pocock_boundary():
    expected = CASES["pocock-toxicity-20-0.2"]["outputs"]
    result = calibrate.monitoring(20, 0.2, 0.05, rates=[0.2, 0.3, 0.4, 0.5])
    assert list(result.stop_at) == expected["stop_if_dlts_at_least"]
    assert result.level == pytest.approx(expected["pointwise_alpha"], abs=1e-9)
    assert stopping(result) == pytest.approx(np.array(expected["p_stop_and_mean_n"]), abs=1e-8)


def test_thall_and_simons_boundary():
    expected = CASES["thall-simon-toxicity"]["outputs"]
    rates = [0.2, 0.3, 0.4, 0.5]
    result = calibrate.monitoring(
        30, 0.3, look_every=5, standard=(30, 70), prior=(0.6, 1.4), cutoff=0.9, rates=rates
    )
    assert [y for y in result.stop_at if y] == expected["stop_if_dlts_at_least"]
    assert stopping(result) == pytest.approx(np.array(expected["p_stop_and_mean_n"]), abs=1e-7)


def test_thall_and_simons_margin_against_adaptive_integration():
    def risk(y, n):
        def integrand(s):
            return stats.beta.pdf(s, 2, 6) * stats.beta.sf(s + 0.15, 0.5 + y, 1 + n - y)

        return integrate.quad(integrand, 0, 0.85)[0]

    result = calibrate.monitoring(
        12, 0.3, look_every=4, standard=(2, 6), prior=(0.5, 1), margin=0.15
    )
    for n in (4, 8, 12):
        assert risk(result.stop_at[n - 1] - 1, n) <= 0.9 < risk(result.stop_at[n - 1], n)


@pytest.mark.parametrize("name", ["toxbdry-0.2", "toxbdry-0.1"])
def test_the_characteristics_of_clinfuns_boundaries(name):
    given, expected = CASES[name]["inputs"], CASES[name]["outputs"]
    most = dict(zip(given["looks"], expected["max_acceptable_dlts"], strict=True))
    stop_at = [most[n] + 1 if n in most else None for n in range(1, max(most) + 1)]
    table = np.array(expected["oc"])
    result = calibrate.monitoring(len(stop_at), given["p_ok"], stop_at=stop_at, rates=table[:, 0])
    found = [[r.rate, r.p_stop, r.p_stop_early, r.mean_patients] for r in result.rates]
    assert np.array(found) == pytest.approx(table, abs=1e-8)
    assert [warning.code for warning in result.warnings] == ["false-stop"]


@pytest.mark.parametrize("seed", range(12))
def test_the_boundary_is_the_tightest_within_its_limit_over_every_sequence(seed):
    random = np.random.default_rng(seed)
    patients, rate, limit = int(random.integers(3, 11)), *random.uniform([0.05, 0.02], [0.4, 0.3])
    paths = np.array(list(product((0, 1), repeat=patients))).cumsum(axis=1)
    chances = rate ** paths[:, -1] * (1 - rate) ** (patients - paths[:, -1])
    least_tail = stats.binom.sf(paths - 1, np.arange(1, patients + 1), rate).min(axis=1)
    totals = [chances[least_tail <= level].sum() for level in np.unique(least_tail)]
    best = max([0, *(total for total in totals if total <= limit)])
    assert calibrate.monitoring(patients, rate, limit).false_stop == pytest.approx(best, abs=1e-12)


def test_a_boundary_that_nothing_crosses_is_flagged():
    result = calibrate.monitoring(2, 0.3, 0.05)
    assert (result.stop_at, result.warnings[0].code) == ((None, None), "never-pauses")


@pytest.mark.parametrize("isotonic", [True, False])
def test_merits_errors_and_powers(isotonic):
    case = CASES[f"merit-26-7-9-isotonic-{isotonic}"]
    result = calibrate.expansion(
        **RATES, isotonic=isotonic, patients=26, max_dlts=7, min_responses=9
    )
    found = {tuple(zip(c.dlt, c.response, strict=True)): c for c in result.scenarios}
    for kind, figure, name in [
        ("null", "p_any", "type1"),
        ("alternative", "power_1", "power1"),
        ("alternative", "power_2", "power2"),
    ]:
        corners = [found[tuple(map(tuple, s))] for s in case["inputs"][f"{kind}_tox_eff_by_dose"]]
        values = [getattr(corner, figure) for corner in corners]
        assert values == pytest.approx(case["outputs"][name], abs=1e-8)


@pytest.mark.parametrize(
    ("doses", "patients", "most", "least"), [(3, 3, 1, 2), (4, 2, 0, 1), (3, 2, 2, 0), (4, 2, 1, 2)]
)
def test_merit_against_every_outcome(doses, patients, most, least):
    result = calibrate.expansion(
        **RATES, doses=doses, correlation=0, patients=patients, max_dlts=most, min_responses=least
    )
    counts = np.array(list(product(range(patients + 1), repeat=doses)))
    fitted = np.array([optimize.isotonic_regression(row).x for row in counts])
    admitted = (fitted <= most + 1e-9)[:, None] & (fitted >= least - 1e-9)
    for corner in result.scenarios:
        dlts, responses = (
            prod(stats.binom.pmf(counts, patients, rates).T)
            for rates in (corner.dlt, corner.response)
        )
        good = np.isin(np.arange(1, doses + 1), corner.good)
        some = admitted[..., good].any(axis=2)
        events = admitted.any(axis=2), some & ~admitted[..., ~good].any(axis=2), some
        expected = [dlts @ event @ responses for event in events]
        assert [corner.p_any, corner.power_1, corner.power_2] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("kind", [1, 2])
def test_the_search_misses_no_smaller_comparison(kind):
    settings = {"acceptable": 0.1, "toxic": 0.6, "futile": 0.1, "active": 0.6, "power_kind": kind}
    found = calibrate.expansion(**settings, alpha=0.15, power=0.7)
    serving = [
        (n, -each.power, most, least)
        for n in range(1, found.patients + 1)
        for most, least in product(range(n + 1), repeat=2)
        for each in [
            calibrate.expansion(**settings, patients=n, max_dlts=most, min_responses=least)
        ]
        if each.type_1_error <= 0.15 and each.power >= 0.7
    ]
    assert min(serving) == (found.patients, -found.power, found.max_dlts, found.min_responses)


def test_the_commands(capsys):
    command = "calibrate monitoring --patients 20 --acceptable 0.2 --false-stop 0.05 --json"
    assert main(command.split()) == 0
    assert json.loads(capsys.readouterr().out)["stop_at"][:4] == [None, None, 3, 4]
    command = (
        "calibrate expansion --acceptable 0.2 --toxic 0.4 --futile 0.2 --active 0.4 --power 0.6"
    )
    assert main(command.split()) == 0
    assert "Randomise 26 patients to each of 2 doses" in capsys.readouterr().out


def test_bad_arguments_are_reported_together():
    with pytest.raises(InputError, match=r"(?s)patients: 0.*For 20%, write 0.20"):
        calibrate.monitoring(0, 20)
    with pytest.raises(InputError, match=r"(?s)toxic: 0.1 is not above.*doses: 5"):
        calibrate.expansion(**RATES | {"toxic": 0.1}, doses=5)
