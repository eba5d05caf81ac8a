"""BOIN for two drugs, against runs of the R package BOIN."""

import random

import numpy as np
import pytest

import dosefind
from dosefind.verification.comparators import check_comparator
from dosefind.verification.subject import Subject
from tests.policies.support import CASES


def grid(rows, columns, **settings):
    drugs = [{"name": "A", "doses": list(range(1, rows + 1))}]
    drugs.append({"name": "B", "doses": list(range(1, columns + 1))})
    return {"drug": drugs, "target": 0.3, "model": {"type": "boin"}} | settings


def analysis(case, **settings):
    n, y = (np.array(case["inputs"][key]) for key in ("n", "dlt"))
    data = [
        {"A": i + 1, "B": j + 1, "patients": n[i, j], "dlts": y[i, j]} for i, j in np.argwhere(n)
    ]
    current = tuple(case["inputs"].get("current", (1, 1)))
    return dosefind.recommend(grid(*n.shape, **settings), data, current=current)


@pytest.mark.parametrize("name", [name for name in CASES if "comb-next" in name])
def test_the_next_combination(name):
    result = analysis(CASES[name], model={"type": "boin", "ties": "random"})
    possible = {tuple(each) for each in CASES[name]["outputs"]["possible_next"]}
    if "only_in_next_comb" in name:  # The package's simulator, which we follow, allows this too.
        possible.add((2, 2))
    assert set(result.decision.tied or [result.dose or (None, None)]) == possible
    assert ("draw lots" in result.decision.reason) == (len(possible) > 1)


@pytest.mark.parametrize("name", [name for name in CASES if "comb-select" in name])
def test_the_selection(name):
    case = CASES[name]
    result = analysis(case, stop={"max_patients": int(np.sum(case["inputs"]["n"]))})
    assert list(result.dose) == case["outputs"]["mtd"]
    for row, expected in zip(result.doses, np.ravel(case["outputs"]["isotonic_2dp"]), strict=True):
        assert not row.evaluated or row.estimate == pytest.approx(expected, abs=0.0051)


def test_characteristics_are_those_of_the_r_package():
    case = CASES["boin-comb-oc-1"]
    design = grid(3, 5, model={"type": "boin", "ties": "random"}, stop={"max_patients": 60})
    truth = np.ravel(case["inputs"]["true_tox"]).tolist()
    (found,) = dosefind.simulate(design, [truth], trials=20_000, workers=1).scenarios
    allowed, outputs = 1.25, case["outputs"]  # Its tolerance, widened by our own error.
    assert 100 * found.selected == pytest.approx(np.ravel(outputs["select_pct"]), abs=1.6 * allowed)
    assert found.patients == pytest.approx(np.ravel(outputs["patients"]), abs=0.35 * allowed)


@pytest.mark.parametrize("trials", [None, 4000])
def test_a_lot_gives_each_tied_dose_half_the_trials(trials):
    design = grid(2, 2, model={"type": "boin", "ties": "random"}, stop={"max_patients": 6})
    (found,) = dosefind.simulate(design, [[0] * 4], trials=trials).scenarios
    assert found.patients == pytest.approx([3, 1.5, 1.5, 0], abs=0.1 if trials else 1e-9)


def test_by_default_a_tie_keeps_the_drugs_level():
    assert dosefind.recommend(grid(3, 3), "1NNN").dose == (1, 2)
    assert dosefind.recommend(grid(3, 3), "1NNN 2NNN").dose == (2, 2)


def test_random_trials_agree_with_the_restatement_in_verify():
    rng, actions = random.Random(3), set()
    for _ in range(200):
        limits = {"coherent": rng.random() < 0.2}
        design = grid(3, 3, stop={"max_patients": rng.choice([12, 60])}, limits=limits)
        cohorts = [
            f"{rng.randint(1, 9)}{''.join(rng.choices('NNT', k=3))}"
            for _ in range(rng.randint(1, 7))
        ]
        result = dosefind.recommend(design, " ".join(cohorts))
        assert all(check.passed for check in check_comparator(Subject(result))), cohorts
        if result.dose and result.action != "stop":
            assert result.doses[result.ladder.rows[result.dose]].eligible, cohorts
        actions.add(result.action)
    assert actions == {"escalate", "stay", "de-escalate", "stop"}


def test_a_grid_that_is_too_large_is_refused():
    with pytest.raises(dosefind.InputError, match="too large for BOIN"):
        dosefind.load_design(grid(10, 10))
