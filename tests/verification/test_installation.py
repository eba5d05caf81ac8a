"""Every check of the installation, as a test of its own, and the record that they make."""

import csv
import json
import re
from collections import Counter
from pathlib import Path

import pytest

import dosefind
from dosefind.cli.main import main
from dosefind.verification import installation
from dosefind.verification.cases.case import ALGEBRA, Case
from dosefind.verification.check import STEPS

CASES = installation.all_cases()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_known_answer(case):
    check = case.run()
    assert check.passed, check
    assert check.source
    assert check.reason


def test_every_step_has_checks_with_names_of_their_own():
    assert len({case.name for case in CASES}) == len(CASES) >= 60
    steps = Counter(case.step for case in CASES)
    assert all(steps[step] >= 5 for step in STEPS)


@pytest.mark.parametrize(
    ("expected", "observe"),
    [
        (1.0, lambda: 1 + 1e-11),
        ([1, 2, 3], lambda: [1, float("nan"), 3]),
        ([1, 2, 3], lambda: [1, 2, float("inf")]),
        ([1, 1], lambda: 1),
        ([1, 2], lambda: None),
        (1.0, lambda: 1 / 0),
        ("stay 10", lambda: "stay 20"),
    ],
)
def test_a_wrong_missing_or_broken_answer_fails(expected, observe):
    check = Case("summaries", "a case", ALGEBRA, expected, observe).run()
    assert not check.passed
    json.dumps(check.to_dict(), allow_nan=False)


def test_of_several_values_the_worst_is_shown():
    check = ALGEBRA.numbers(
        "summaries", "", [1, 2, 3], [1.5, 2.2, 3], tolerance=[1, 0.1, 0], labels="abc"
    )
    assert (check.expected, check.observed, check.where, check.passed) == (2, 2.2, "b", False)


@pytest.fixture
def few(monkeypatch):
    """One quick case for each of several steps, in reverse order."""
    cases = list(
        {case.step: case for case in CASES if case.step not in ("sampling", "planning")}.values()
    )
    monkeypatch.setattr(installation, "all_cases", lambda seed: cases[::-1])
    return cases


def test_the_command_prints_json_and_writes_a_dated_record(few, tmp_path, capsys):
    reports = [tmp_path / f"record.{suffix}" for suffix in ("html", "csv", "docx")]
    assert main(["verify", "--json", *(f"--report={path}" for path in reports)]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["passed"] is True
    assert {"dosefind", "numpy", "scipy", "python", "platform"} <= set(found["environment"])
    steps = [check["step"] for check in found["checks"]]
    assert steps == sorted(steps, key=STEPS.index)
    for check in found["checks"]:
        assert abs(check["observed"] - check["expected"]) <= check["tolerance"]
    page = reports[0].read_text(encoding="utf-8")
    assert all(word in page for word in ("UTC", "Reviewed by", found["environment"]["platform"]))
    with reports[1].open(encoding="utf-8-sig") as file:
        assert [row["Result"] for row in csv.DictReader(file)] == ["passed"] * len(few)


def test_a_failure_is_named_and_exits_1(few, capsys):
    few.append(Case("evidence", "A planted case", ALGEBRA, 0.25, lambda: 0.75))
    assert main(["verify"]) == 1
    shown = " ".join(capsys.readouterr().out.split())
    assert "first step to fail is evidence" in shown
    assert "A planted case: expected 0.25 within 1e-12, found 0.75" in shown


@pytest.mark.parametrize(
    "arguments",
    [{"data": "1NNN"}, {"current": 1}, {"seed": -1}, {"seed": 1.5}, {"progress": 3}, {"design": 7}],
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(dosefind.InputError, match=r"design|seed|progress"):
        dosefind.verify(**arguments)


@pytest.mark.parametrize("options", [["--outcomes", "1NNN"], ["--simulations", "200"]])
def test_options_that_need_a_design_exit_2(options, capsys):
    assert main(["verify", *options]) == 2
    assert "DESIGN" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("estimate", "ess"), [(0, 100), (65, 100), (0.5, 0), ([0.1, 0.2], 9), (0.5, "x")]
)
def test_a_sampled_probability_needs_a_share_and_a_size(estimate, ess):
    with pytest.raises(dosefind.InputError):
        dosefind.sampled_probability(estimate, ess)


def test_the_checks_that_the_methods_page_names_exist():
    page = (Path(__file__).parents[2] / "docs/reference/methods.md").read_text(encoding="utf-8")
    named = re.findall(r"\*([^*\n]+)\*", page)
    assert len(named) > 50
    assert [name for name in named if not any(c.name.startswith(name) for c in CASES)] == []
