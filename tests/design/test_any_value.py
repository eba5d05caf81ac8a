"""Any value, at any depth of any example's design, gives advice or a clear error."""

import random
from functools import cache
from pathlib import Path

import pytest

import dosefind

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["boin12", "efficacy", "efftox", "expansion", "first-in-human", "two-schedules"]
LOST = object()
VALUES = [
    *(LOST, None, True, False, "", "x", "<b>", [], {}, [[]], [1, 2], {"x": 1}),
    *(0, 1, 2, -1, 10**6, 10**400, 0.5, 1e-12, 1 - 1e-12, 1e308, float("nan"), float("inf")),
]


@cache
def settings_of(name):
    return dosefind.load_design(EXAMPLES / name / "design.toml").to_dict()


def places(value, path=()):
    if path:
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value))[:2]:
            yield from places(value[key], (*path, key))


def with_value(settings, path, value):
    changed, (key, *rest) = settings.copy(), path
    if rest:
        changed[key] = with_value(settings[key], rest, value)
    elif value is LOST:
        del changed[key]
    else:
        changed[key] = value
    return changed


def advises(name, path, value):
    patients = EXAMPLES / name / "patients.csv"
    try:
        design = dosefind.load_design(with_value(settings_of(name), path, value))
        result = dosefind.recommend(design, patients if patients.exists() else "1NNE")
    except dosefind.InputError:
        return False
    assert str(result)
    assert result.to_dict()
    return True


@pytest.mark.parametrize("name", NAMES)
def test_any_value_gives_advice_or_an_input_error(name):
    assert advises(name, ["name"], "Unchanged but for its name")
    rng, every = random.Random(1), list(places(settings_of(name)))
    advised = [advises(name, rng.choice(every), rng.choice(VALUES)) for _ in range(40)]
    assert not all(advised)
