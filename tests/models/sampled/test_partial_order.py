"""The rules on a grid of combinations, and the partial-order CRM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dosefind import load_design, recommend
from tests import integration
from tests.models.sampled.support import SKELETON, cohorts, pocrm, refusal

GRID = [(a, b) for a in (1, 2, 3) for b in (10, 20, 30)]
# Along rows, along columns, up and down the diagonals, and by turns; the grid is numbered by rows.
STANDARD = [
    [1, 2, 3, 4, 5, 6, 7, 8, 9],
    [1, 4, 7, 2, 5, 8, 3, 6, 9],
    [1, 2, 4, 3, 5, 7, 6, 8, 9],
    [1, 4, 2, 7, 5, 3, 8, 6, 9],
    [1, 2, 4, 7, 5, 3, 6, 8, 9],
    [1, 4, 2, 3, 5, 7, 8, 6, 9],
]
ORDERINGS = [[list(GRID[number - 1]) for number in ordering] for ordering in STANDARD]


def known(curve=(0.01, 0.02, 0.03, 0.02, 0.03, 0.04, 0.03, 0.04, 0.05), **settings):
    """The posterior is this one surface, whatever the data."""
    return pocrm() | {"model": {"type": "curves", "curves": [list(curve)]}} | settings


def eligible(settings, *rows):
    return {row.dose for row in recommend(settings, cohorts(*rows)).doses if row.eligible}


def test_one_drug_rises_at_a_time_and_by_one_level():
    assert eligible(known(), (1, 10, 3, 0)) == {(1, 10), (1, 20), (2, 10)}
    assert eligible(known(limits={"coherent": False}), (1, 30, 3, 0)) == set(GRID[:6])


def test_both_may_rise_if_the_design_says_so():
    settings = known(limits={"one_at_a_time": False, "max_step_up": [2, 1]})
    assert eligible(settings, (1, 10, 3, 0)) == {(a, b) for a, b in GRID if b <= 20}


def test_a_fold_for_one_drug():
    limits = {"max_step_up": False, "max_fold": [{"fold": 2, "drug": "B"}]}
    expected = {(1, 10), (2, 10), (3, 10), (1, 20)}
    assert eligible(known(limits=limits), (1, 10, 3, 0)) == expected


def test_after_toxicity_no_drug_rises_even_if_the_other_falls():
    assert eligible(known(), (2, 20, 3, 1)) == {(1, 10), (1, 20), (2, 10), (2, 20)}


def test_an_eliminated_combination_bars_all_that_are_as_high_in_every_drug():
    settings = known(limits={"max_step_up": False, "one_at_a_time": False})
    found = eligible(settings, (2, 20, 3, 3), (1, 10, 3, 0))
    assert found == {(a, b) for a, b in GRID if a < 2 or b < 20}


def test_overdose_control_bars_a_higher_combination_that_the_model_thinks_safe():
    """An antagonistic interaction can make the surface fall."""
    settings = pocrm() | {"interval": [0.16, 0.33], "select": {"rule": "highest"}}
    settings["limits"] = {"max_step_up": False, "one_at_a_time": False}
    settings["drug"][1]["doses"] = [0, 10]
    settings["model"] = {
        "type": "combination",
        "drug": [
            {"name": "A", "reference_dose": 3, "mean": [0, 1], "sd": [0.01, 0.01]},
            {"name": "B", "reference_dose": 10, "mean": [-9, 0], "sd": [0.01, 0.01]},
        ],
        "interaction": {"form": "linear", "mean": -2, "sd": 0.01},
    }
    result = recommend(settings, cohorts((1, 0, 3, 0)))
    rows = {row.dose: row for row in result.doses}
    assert rows[3, 0].p_over > 0.99
    assert rows[3, 10].p_over < 0.01
    assert not rows[3, 10].eligible
    assert rows[2, 10].eligible


def test_the_standard_orderings():
    skeletons = [model.skeleton for model in load_design(pocrm()).models]
    found = [(np.argsort(skeleton) + 1).tolist() for skeleton in skeletons]
    assert sorted(found) == sorted(STANDARD)


def test_equal_orderings_are_counted_once():
    settings = pocrm(skeleton=SKELETON[:4])
    for drug in settings["drug"]:
        drug["doses"].pop()
    assert [model.weight for model in load_design(settings).models] == [0.5, 0.5]


def test_the_partial_order_crm_is_an_average_of_crms():
    priors = np.array([0.3, 0.1, 0.1, 0.1, 0.2, 0.2])
    settings = pocrm(orderings=ORDERINGS, ordering_weights=priors.tolist())
    rows = [(1, 10, 3, 0), (2, 10, 3, 0), (1, 30, 3, 2), (2, 20, 6, 1)]
    n, y = np.zeros((2, 9))
    for *dose, patients, dlts in rows:
        n[GRID.index(tuple(dose))], y[GRID.index(tuple(dose))] = patients, dlts
    fits = [
        integration.crm(
            {"skeleton": np.array(SKELETON)[np.argsort(each)], "variance": 1.34}, n, y, [0.3]
        )
        for each in STANDARD
    ]
    weights = priors * np.exp([fit.log_evidence for fit in fits])
    weights /= weights.sum()
    posterior = recommend(settings, cohorts(*rows)).posterior
    assert_allclose(posterior.weights, weights, atol=1e-8)
    assert_allclose(posterior.mean, weights @ [fit.mean for fit in fits], atol=1e-8)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"skeleton": SKELETON[:8]}, "8 values for 9 doses"),
        ({"skeleton": SKELETON[::-1]}, "skeleton"),
        ({"orderings": [ORDERINGS[0][:8]]}, "exactly once"),
        ({"orderings": [[[1], *ORDERINGS[0][1:]]]}, "exactly once"),
        ({"orderings": [ORDERINGS[0][::-1]]}, "Put the lower first"),
        ({"ordering_weights": [0.5, 0.5]}, "Give 6 weights"),
    ],
)
def test_a_faulty_partial_order_crm_is_refused(model, words):
    assert words in refusal(pocrm(**model))
