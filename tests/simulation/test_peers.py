"""Operating characteristics from runs of R packages. Tolerances are 5 of their standard errors."""

import json
from pathlib import Path

import pytest

import dosefind

CASES = json.loads(Path(__file__).with_name("peers.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_agrees_with_r(case):
    found = dosefind.simulate(case["design"], [case["truth"]]).to_dict()["scenarios"][0]
    for name, expected in case["expect"].items():
        assert found[name] == pytest.approx(expected, abs=case["tolerance"][name]), name
