"""BOIN and Keyboard against their published tables and the R package BOIN 2.7.2."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import betainc

import dosefind
from dosefind.numerics.isotonic import isotonic

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def design(kind="boin", target=0.3, levels=5, model=None, **more):
    doses = list(range(1, levels + 1))
    return {"doses": doses, "target": target, "model": {"type": kind, **(model or {})}, **more}


def column(table, name):
    return [getattr(row, name) for row in table.rows]


# Printed by BOIN's get.boundary, to 7 significant digits.
@pytest.mark.parametrize(
    ("target", "rates", "expected"),
    [
        (0.3, {}, (0.2364907, 0.3585195)),
        (0.25, {"p_saf": 0.12, "p_tox": 0.4}, (0.1788381, 0.3219281)),
        (0.1, {"p_saf": 0.06, "p_tox": 0.145}, (0.07844898, 0.1213018)),
        (0.1, {"p_saf": 0.06, "p_tox": 0.15}, (0.07844898, 0.1235528)),
    ],
)
def test_boin_boundaries(target, rates, expected):
    table = dosefind.decision_table(design(target=target, model=rates))
    assert table.boundaries == pytest.approx(expected, abs=5e-8)


def test_boin_table_with_the_extra_stop():
    table = dosefind.decision_table(design(stop={"too_toxic": 0.9}), patients=18)
    assert column(table, "escalate_at_most")[2::3] == [0, 1, 2, 2, 3, 4]
    assert column(table, "deescalate_at_least")[2::3] == [2, 3, 4, 5, 6, 7]
    assert column(table, "eliminate_at_least")[2::3] == [3, 4, 5, 7, 8, 9]
    assert column(table, "stop_at_least")[2::3] == [2, 4, 5, 6, 7, 8]
    assert column(table, "eliminate_at_least")[:2] == [None, None]


def test_keyboard_table():
    """Keyboard 0.1.3. Its columns for 3, 6 and 9 are also mTPI-2's (Guo and others 2017)."""
    table = dosefind.decision_table(design("keyboard"), patients=30)
    assert column(table, "escalate_at_most") == [int(y) for y in "000011112222333344445555666677"]
    assert column(table, "deescalate_at_least") == [
        *(1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6),
        *(6, 6, 7, 7, 7, 8, 8, 9, 9, 9, 10, 10, 10, 11, 11),
    ]
    assert column(table, "eliminate_at_least") == [
        *(None, 2, 3, 3, 4, 4, 5, 5, 5, 6, 6, 7, 7, 8, 8),
        *(8, 9, 9, 9, 10, 10, 11, 11, 11, 12, 12, 12, 13, 13, 14),
    ]


@QUICK
@given(st.integers(2, 55), st.integers(2, 30), st.integers(1, 400), st.floats(0, 1))
def test_keyboard_finds_the_strongest_of_all_keys(low, width, n, rate):
    y, low, high = round(rate * n), low / 100, (low + width) / 100
    edges = np.unique(np.clip(low + (high - low) * np.arange(-60, 60), 0, 1).round(12))
    strength = np.diff(betainc(1 + y, 1 + n - y, edges)) / np.diff(edges)
    strongest = edges[np.flatnonzero(strength >= strength.max() * (1 - 1e-9))[-1]]
    loaded = dosefind.load_design(design("keyboard", None, interval=[low, high]))
    move = loaded.policy.boundaries.moves(np.array([n]), np.array([y]))[0]
    assert move == np.sign(round(low - strongest, 9))


def test_published_boin_trial():
    """Han, Pan, Zhang, Liu and Yuan (2019), p. 25."""
    levels, dlts = [1, 2, 3, 2, 3, 3, 4, 3, 3, 3], [0, 0, 2, 1, 0, 0, 3, 1, 1, 1]
    cohorts = [f"{level}{'T' * y}{'N' * (3 - y)}" for level, y in zip(levels, dlts, strict=True)]
    doses = [dosefind.recommend(design(), " ".join(cohorts[: k + 1])).dose for k in range(10)]
    assert doses == [2, 3, 2, 3, 3, 4, 3, 3, 3, 3]


def selected(target, patients, dlts, **model):
    data = {"dose": range(1, len(dlts) + 1), "patients": patients, "dlts": dlts}
    data = {key: [v for v, n in zip(data[key], patients, strict=True) if n] for key in data}
    full = design("boin", target, len(dlts), model, stop={"max_patients": sum(patients)})
    return dosefind.recommend(full, data, current=data["dose"][0])


# BOIN's select.mtd with its defaults.
@pytest.mark.parametrize(
    ("target", "patients", "dlts", "level"),
    [
        (0.3, [6, 3, 6, 0], [0, 3, 2, 0], 1),
        (0.25, [3, 6, 15, 0], [0, 0, 7, 0], 2),
        (0.25, [3, 6, 6, 0], [0, 2, 2, 0], 2),
        (0.3, [3, 6, 6, 3], [0, 1, 1, 2], 3),
        (0.3, [6, 3, 0], [4, 1, 0], None),
        (0.25, [3, 3, 3, 6], [0, 0, 0, 0], 4),
        (0.3, [3, 3, 15, 9, 0], [0, 0, 4, 4, 0], 3),
        (0.25, [3, 9, 6, 0], [0, 4, 2, 0], 2),
        (0.3, [3, 6, 9, 3], [0, 2, 1, 2], 3),
        (0.3, [6, 6, 9, 3], [2, 2, 2, 2], 3),
        (0.2, [0, 6, 9, 3, 0], [0, 0, 2, 2, 0], 3),
        (0.25, [3, 6, 3, 6], [0, 3, 0, 2], 4),
    ],
)
def test_boin_selection(target, patients, dlts, level):
    result = selected(target, patients, dlts)
    assert (result.action, result.dose) == ("stop", level)
    assert result.decision.stable


def test_bound_mtd_refuses_an_estimate_above_the_upper_boundary():
    """3.05 / 8.1 = 0.377 is nearest 0.3, and above λ_d = 0.359."""
    assert selected(0.3, [3, 8], [0, 3]).dose == 2
    assert selected(0.3, [3, 8], [0, 3], bound_mtd=True).dose == 1
    assert selected(0.3, [8], [3], bound_mtd=True).dose is None


@QUICK
@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from([0, 0.1, 1, 7, 300])), min_size=1))
def test_isotonic_fit_is_scipys(points):
    values, weights = np.array(points).T
    fit, used = isotonic(values[:, None], weights[:, None])[:, 0], weights > 0
    assert np.isnan(fit[~used]).all()
    if used.any():
        expected = isotonic_regression(values[used], weights=weights[used]).x
        assert fit[used] == pytest.approx(expected, abs=1e-12)


def test_an_eliminated_dose_does_not_return():
    result = dosefind.recommend(design(target=0.25), "2TTT 1NNN")
    assert result.advice[:2] == ("stay", 1)
    assert all("eliminate" in row.excluded_by for row in result.doses[1:])
    assert "2 is barred: 3 DLTs in 3 patients" in result.decision.reason


@pytest.mark.parametrize(
    ("more", "outcomes", "advice"),
    [
        ({}, "1NTT", ("stay", 1, None)),
        ({}, "1TTT", ("stop", None, "too-toxic")),
        ({}, "1NNN 2TTT 4NNN", ("de-escalate", 1, None)),
        ({"limits": {"eliminate": False}}, "1TTT", ("stay", 1, None)),
        ({"stop": {"too_toxic": 0.9}}, "1NTT", ("stop", None, "too-toxic")),
        ({"stop": {"too_toxic": 0.9}}, "1NNN 2NTT", ("de-escalate", 1, None)),
        ({}, "1NN", ("escalate", 2, None)),
        ({"limits": {"min_complete": 3}}, "1NN", ("stay", 1, None)),
        ({}, "1NNN 1NNT", ("escalate", 2, None)),
        ({"limits": {"coherent": True}}, "1NNN 1NNT", ("stay", 1, None)),
        ({"stop": {"enough": {"patients_at_dose": 6}}}, "1NNN 2NNT 2NNT", ("stop", 2, "mtd")),
        ({"stop": {"enough": {"patients_at_dose": 6}}}, "1NNN 2NNT 2NNN", ("escalate", 3, None)),
        (
            {"stop": {"enough": {"patients_at_dose": 6}}, "limits": {"coherent": True}},
            "1NNN 1NNT",
            ("stay", 1, None),
        ),
        ({"stop": {"max_patients": 6}}, "1NNN 2NNN", ("stop", 2, "not-reached")),
    ],
)
def test_rules(more, outcomes, advice):
    result = dosefind.recommend(design(**more), outcomes)
    assert result.advice == advice
    assert result.decision.reason.lower().startswith(advice[0])


def test_the_posterior_is_beta_at_each_dose():
    result = dosefind.recommend(design(), "1NNN 2NTT")
    assert [row.mean for row in result.doses] == pytest.approx([1 / 5, 3 / 5, 0.5, 0.5, 0.5])
    assert result.doses[0].p_over == pytest.approx(0.65**4)


@pytest.mark.parametrize(
    ("known", "action"),
    [(["no", "no"], "wait"), (["no"] * 5, "escalate"), (["yes", "yes"], "wait")],
)
def test_the_wait_rule(known, action):
    data = {"dose": [1] * (len(known) + 1), "dlt": [*known, "pending"]}
    assert dosefind.recommend(design(), data).action == action
