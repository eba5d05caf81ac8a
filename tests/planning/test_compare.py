"""Designs side by side, and the optimal benchmark."""

import json
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind.cli.main import main


def crm(sd=1.0, patients=18, **changes):
    model = {"type": "crm", "skeleton": [0.1, 0.25, 0.4, 0.55], "sd": sd}
    stop = {"max_patients": patients}
    return {"doses": [5, 10, 20, 40], "target": 0.25, "model": model, "stop": stop} | changes


SCENARIOS = [[0.25, 0.4, 0.5, 0.6], [0.05, 0.1, 0.25, 0.45], [0.5, 0.6, 0.7, 0.8]]


def test_each_design_has_its_own_simulation():
    designs = [crm(name="wide"), crm(0.5, name="narrow")]
    result = dosefind.compare(designs, SCENARIOS).to_dict()
    alone = [dosefind.simulate(design, SCENARIOS).to_dict() for design in designs]
    for found, expected in zip(result["designs"], alone, strict=True):
        assert {key: found[key] for key in expected} == expected
    wide, narrow = (each["scenarios"][1]["correct"] for each in alone)
    assert result["differences"][0]["scenarios"][1]["correct"] == {
        "difference": pytest.approx(narrow - wide),
        "standard_error": 0,
    }


@settings(derandomize=True, deadline=None, database=None, max_examples=12)
@given(
    st.lists(st.sampled_from([0, 0.1, 0.25, 0.3, 0.6, 1]), min_size=4, max_size=4).map(sorted),
    st.integers(1, 4),
)
def test_the_benchmark_matches_enumeration(rates, patients):
    """Each patient is the lowest dose at which they would have a DLT, or none of the four."""
    chances, expected = np.diff([0, *rates, 1]), np.zeros(4)
    for thresholds in product(range(5), repeat=patients):
        observed = [np.mean([t <= dose for t in thresholds]) for dose in range(4)]
        gaps = np.abs(np.array(observed) - 0.25)
        tied = np.flatnonzero(gaps <= gaps.min() + 1e-12)
        below = [dose for dose in tied if observed[dose] < 0.25]
        expected[below[-1] if below else tied[0]] += np.prod(chances[list(thresholds)])
    found = dosefind.compare([crm(patients=patients)], [rates]).benchmark
    assert found.selected[:, 0] == pytest.approx(expected, abs=1e-12)


def test_the_benchmark_is_above_the_designs_and_silent_where_there_is_no_mtd():
    result = dosefind.compare([crm()], SCENARIOS, counterparts=True)
    assert result.labels == ("design", "BOIN", "3+3")
    assert (result.values[:, 0, :2].mean(axis=1) < result.benchmark.correct[:2].mean()).all()
    assert result.to_dict()["benchmark"]["scenarios"][2]["correct"] is None


def test_paired_errors_are_those_of_the_trials_themselves():
    result = dosefind.compare([crm(), crm(0.7), crm()], SCENARIOS[:2], trials=1500, seed=5)
    first, second = (
        each.trials_frame()["correct"].to_numpy(dtype=float).reshape(2, -1)
        for each in result.designs[:2]
    )
    gaps = np.vstack([second - first, (second - first).mean(axis=0)])
    paired, itself = result.differences
    assert paired.values[0] == pytest.approx(gaps.mean(axis=1))
    assert paired.standard_errors[0] == pytest.approx(gaps.std(axis=1) / 1500**0.5)
    unpaired = np.sqrt((first.var(axis=1) + second.var(axis=1)) / 1500)
    assert (paired.standard_errors[0, :2] < 0.7 * unpaired).all()
    assert not itself.values.any()
    assert not itself.standard_errors.any()


def test_against_an_exact_design_the_error_is_the_simulated_ones():
    late = crm(patients=6, followup={"window": 28}, accrual={"gap": 14})
    result = dosefind.compare([crm(), late], SCENARIOS[:1])
    assert [each.method for each in result.designs] == ["exact", "monte-carlo"]
    own = result.designs[1].scenarios[0].standard_errors.correct
    assert result.differences[0].standard_errors[0, 0] == pytest.approx(own)


def test_different_targets_are_a_warning():
    result = dosefind.compare({"a": crm(), "b": crm(target=0.3)}, SCENARIOS)
    assert [warning.code for warning in result.warnings] == ["different-targets"]


@pytest.mark.parametrize(
    ("designs", "more", "message"),
    [
        ([], {}, "list of 1 to"),
        ("design.toml", {}, "list of 1 to"),
        (crm(), {}, "list of 1 to"),
        ([crm(), crm(doses=[1, 2, 3, 4])], {}, "the same doses"),
        ([crm(unit="mg"), crm(unit="g")], {}, "the same doses"),
        ([crm(stop={}), crm(-1)], {}, "(?s)(?=.*max_patients)(?=.*not positive)"),
        ([crm()], {"workers": 0}, "workers"),
        ([crm()], {"scheduler": ""}, "not an address"),
        ([crm()], {"trials": -1}, "trials"),
    ],
)
def test_bad_requests(designs, more, message):
    with pytest.raises(dosefind.InputError, match=message):
        dosefind.compare(designs, SCENARIOS, **more)


def test_the_command(tmp_path, capsys):
    paths = [tmp_path / name for name in ("a.toml", "b.toml", "s.csv", "r.html", "r.xlsx")]
    for path, sd in zip(paths, (1.0, 0.5), strict=False):
        path.write_text(dosefind.load_design(crm(sd, name="<b>same")).to_toml())
    dosefind.write_scenarios(paths[0], SCENARIOS, paths[2])
    a, b, scenarios, page, book = map(str, paths)
    line = ["compare", a, b, "--scenarios", scenarios]
    assert main([*line, "--json", "--report", page, "--report", book]) == 0
    assert [d["name"] for d in json.loads(capsys.readouterr().out)["designs"]] == ["<b>same"] * 2
    assert "<b>same" not in paths[3].read_text()
    assert dosefind.compare(paths[:2], scenarios).labels == ("a", "b")
    assert main([*line, "--report", scenarios]) == 2
    assert main(["compare", a, scenarios]) == 2
    assert "write --scenarios" in capsys.readouterr().err
