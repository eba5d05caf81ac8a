"""The tables in docs/guides/averaging.md are what the program gives."""

import re
from pathlib import Path

import numpy as np
import pytest

import dosefind

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "examples" / "averaging"
DESIGNS = [FOLDER / f"{name}.toml" for name in ("averaged", "steady", "flat", "straight", "early")]


@pytest.fixture(scope="module")
def tables():
    """Each table of the page, as rows of cells, without the rule under its header."""
    text = (ROOT / "docs/guides/averaging.md").read_text(encoding="utf-8")
    return [
        [line.strip("| ").split(" | ") for line in table.splitlines() if "---" not in line]
        for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE)
    ]


def compared(scenarios):
    result = dosefind.compare(DESIGNS, scenarios, counterparts=True, workers=1)
    assert {each.method for each in result.designs} == {"exact"}
    return result


def row(name, values, unit="%"):
    scale = 100 if unit == "%" else 1
    return [name, *("–" if np.isnan(value) else f"{scale * value:.1f}{unit}" for value in values)]


def shortfall(correct):
    return 100 * (correct[1:5].max(axis=0) - correct).max(axis=1)


def by_scenario(result):
    correct = np.vstack([result.values[:, 0], result.benchmark.correct])
    return [
        ["scenario", *result.labels, "benchmark"],
        *(row(each.name, column) for each, column in zip(result.given, correct.T, strict=True)),
        row("mean", correct.mean(axis=1)),
        row("largest shortfall", [*shortfall(correct[:-1]), np.nan], ""),
    ]


def overdosing(result):
    _, selected, overdosed, patients, *_ = result.values.mean(axis=2).T
    return [
        ["measure", *result.labels],
        row("overdose selected", selected),
        row("patients overdosed", overdosed, ""),
        row("patients", patients, ""),
    ]


def on_random_curves():
    result = compared(dosefind.scenarios(DESIGNS[0], random=200, seed=1)[-200:])
    correct, _, overdosed, *_ = result.values.transpose(1, 0, 2)
    return [
        ["measure", *result.labels, "benchmark"],
        row("correct selection", [*correct.mean(axis=1), result.benchmark.correct.mean()]),
        row("largest shortfall", [*shortfall(correct), np.nan], ""),
        row("patients overdosed", [*overdosed.mean(axis=1), np.nan], ""),
    ]


def test_the_skeletons_are_those_of_the_designs(tables):
    averaged, *alone = map(dosefind.load_design, DESIGNS)
    shown = [(name, tuple(map(float, values))) for name, *values in tables[0][1:]]
    assert shown == [(model.name, model.skeleton) for model in averaged.models]
    assert shown == [(design.name, design.models[0].skeleton) for design in alone]


def test_the_eight_scenarios(tables):
    result = compared(FOLDER / "scenarios.csv")
    assert tables[1:3] == [by_scenario(result), overdosing(result)]


def test_the_random_curves(tables):
    assert tables[3] == on_random_curves()
