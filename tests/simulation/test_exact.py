"""Exact operating characteristics against every trial, listed one by one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind.core import states
from dosefind.simulation.exact import exact
from dosefind.simulation.truth import Truth
from tests.designs import SKELETON, blrm, codes, crm, fixed
from tests.reference_trials import every_trial, probability

TRUTHS = [[0.05, 0.15, 0.27, 0.45, 0.6], [0.4, 0.5, 0.6, 0.7, 0.8], [0.3, 0.1, 0, 1, 0.24]]
TRUE_MTDS = [2, None, 4]
AVERAGED = [
    {"type": "crm", "skeleton": SKELETON, "sd": 1},
    {"type": "crm", "skeleton": [0.01, 0.03, 0.08, 0.15, 0.3], "sd": 1, "link": "logistic"},
]
SMALL = {
    "short last cohort": crm(stop={"max_patients": 11}),
    "averaged": crm(model=AVERAGED, cohort_size=2, start=2, stop={"max_patients": 8}),
    "enough": crm(cohort_size=2, stop={"max_patients": 10, "enough": {"patients_at_dose": 4}}),
    "run-in": crm(run_in=1, stop={"max_patients": 8}),
    "random sizes": crm(
        run_in=1,
        cohort_size=2,
        accrual={"cohort_sizes": [1, 3], "cohort_probabilities": [0.3, 0.7]},
        stop={"max_patients": 6},
    ),
    "blrm": blrm(doses=[2.5, 5, 10, 20, 40], target=0.25, stop={"max_patients": 9}),
    "boin": crm(model={"type": "boin"}, stop={"max_patients": 12}),
    "3+3": crm(model={"type": "3+3"}, stop={"max_patients": 12}),
}


@pytest.mark.parametrize("design", SMALL.values(), ids=SMALL)
def test_matches_brute_force(design):
    design, trials = dosefind.load_design(design), every_trial(design)
    result = dosefind.simulate(design, TRUTHS)
    assert result.method == "exact"
    for truth, mtd, found in zip(TRUTHS, TRUE_MTDS, result.scenarios, strict=True):
        selected, patients, dlts, sizes = np.zeros(6), np.zeros(5), np.zeros(5), 0 * found.sizes
        above = np.array(truth) > (-1 if mtd is None else truth[mtd])
        most_above = not_reached = 0
        for cohorts, chance, end in trials:
            chance *= probability(cohorts, truth)
            treated = np.array([row.treated for row in end.doses])
            selected[-1 if end.dose is None else design.doses.index(end.dose)] += chance
            patients += chance * treated
            dlts += chance * np.array([row.dlts for row in end.doses])
            sizes[treated.sum()] += chance
            most_above += chance * (treated[above].sum() > treated.sum() / 2)
            not_reached += chance * (end.decision.conclusion == "not-reached")
        band = np.searchsorted(design.interval, truth)
        expected = {
            "selected": selected[:5],
            "no_dose": selected[-1],
            "patients": patients,
            "dlts": dlts,
            "selected_by_band": np.bincount(band, selected[:5], 3),
            "patients_by_band": np.bincount(band, patients, 3),
            "dlts_by_band": np.bincount(band, dlts, 3),
            "correct": selected[-1 if mtd is None else mtd],
            "patients_above_mtd": patients[above].sum(),
            "most_above_mtd": most_above,
            "not_reached": not_reached,
            "sample_size": patients.sum(),
            "total_dlts": dlts.sum(),
            "sizes": sizes,
            "error": 0,
        }
        for name, value in expected.items():
            assert getattr(found, name) == pytest.approx(value, abs=1e-12), name


def test_stopping_reasons_by_hand():
    # One dose of true rate 0.2. Two or three DLTs in three eliminate it, as P(p > 0.3) is 0.916
    # under Beta(3, 2). Otherwise one DLT is enough, and none runs the trial to its end.
    stop = {"max_patients": 3, "enough": {"dlts": 1}}
    design = fixed([0.25], limits={"eliminate": 0.9}, stop=stop)
    found = dosefind.simulate(design, [0.2]).to_dict()["scenarios"][0]["stopping"]
    expected = {"none-safe": 0.104, "too-toxic": 0, "enough": 0.384, "full": 0.512}
    assert found == pytest.approx(expected, abs=1e-14)


@pytest.mark.parametrize("trials", [None, 200])
def test_certain_outcomes_fall_at_their_own_dose(trials):
    model = {"type": "crm", "skeleton": [0.05, 0.12, 0.25], "variance": 1.34}
    design = crm(doses=[1, 2, 3], model=model, stop={"max_patients": 18})
    (found,) = dosefind.simulate(design, [0, 0, 1], trials=trials).scenarios
    assert found.patients[2] == pytest.approx(3)
    assert found.dlts == pytest.approx([0, 0, 3], abs=1e-13)


def test_dropped_mass_is_tracked_and_bounds_the_error():
    design = dosefind.load_design(crm(stop={"max_patients": 33}))
    truth = Truth.of(design, np.array(TRUTHS).T)
    whole, pruned = (exact(design, truth, tolerance=tolerance) for tolerance in (0, 1e-6))
    assert pruned.states < whole.states
    assert not whole.error.any()
    assert 0 < pruned.error.max() <= 1e-6
    assert pruned.sizes.sum(axis=0) + pruned.error == pytest.approx(1, abs=1e-12)
    assert (np.abs(whole.figures.selected - pruned.figures.selected) <= pruned.error + 1e-13).all()


def test_clashing_hashes_change_nothing(monkeypatch):
    design = crm(stop={"max_patients": 18})
    expected = dosefind.simulate(design, TRUTHS).estimates
    monkeypatch.setattr(states, "_multipliers", lambda count: np.zeros(count, np.int64))
    found = dosefind.simulate(design, TRUTHS).estimates
    assert found.states > expected.states
    assert found.figures.selected == pytest.approx(expected.figures.selected, abs=1e-6)


def test_changes_to_monte_carlo_and_says_so():
    result = dosefind.simulate(crm(stop={"max_patients": 30}), TRUTHS[0], max_states=300, seed=4)
    assert (result.method, result.trials, result.seed) == ("monte-carlo", 10_000, 4)
    assert codes(result) == ["monte-carlo"]
    assert "too many possible states" in " ".join(repr(result).split())


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    truth=st.lists(st.floats(0, 1), min_size=5, max_size=5),
    size=st.integers(1, 5),
    most=st.integers(1, 16),
)
def test_identities_hold_in_any_scenario(truth, size, most):
    design = crm(cohort_size=size, stop={"max_patients": most})
    (found,) = dosefind.simulate(design, truth).scenarios
    for total in (found.selected.sum() + found.no_dose, found.stopping.sum(), found.sizes.sum()):
        assert total + found.error == pytest.approx(1, abs=1e-12)
    # Wald's identity: a patient's dose is chosen before their outcome is drawn.
    assert found.dlts == pytest.approx(found.patients * truth, abs=most * found.error + 1e-12)
