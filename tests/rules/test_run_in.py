"""Accelerated titration, cohort sizes, and rules that count moderate events."""

from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind import InputError

DOSES = [5, 10, 20, 40, 80]
BOIN = {"doses": DOSES, "target": 0.3, "model": {"type": "boin"}}
CRM = BOIN | {"model": {"type": "crm", "skeleton": [0.02, 0.05, 0.1, 0.2, 0.3], "sd": 1}}
TITRATION = {"run_in": {"size": 1, "until_moderate": 1, "up_to": 40}}
FOLDS = {"max_fold": [{"fold": 3}, {"fold": 1.5, "from_moderate": 2}]}


def next_cohort(design, data):
    decision = dosefind.recommend(design, data).decision
    return decision.action, decision.dose, decision.cohort_size


@pytest.mark.parametrize("base", [BOIN, CRM], ids=["boin", "crm"])
@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        ("", ("start", 5, 1)),
        ("1N 2N", ("escalate", 20, 1)),
        ("1N 2M", ("stay", 10, 2)),
        ("1N 2MN", ("stay", 10, 1)),
        ("1N 2N 3T", ("stay", 20, 2)),
        ("1N 2N 3N 4N", ("stay", 40, 2)),
        ("1N 2M 2NN", ("escalate", 20, 3)),
        ("1N 2MNN", ("escalate", 20, 3)),
        ("1N 2P", ("wait", None, None)),
    ],
)
def test_a_titration_ends_and_fills_its_cohort(base, outcomes, expected):
    assert next_cohort(base | TITRATION, outcomes) == expected


def test_a_barred_dose_is_not_filled():
    design = CRM | TITRATION | {"limits": {"overdose": 0.3}}
    assert next_cohort(design, "1N 2N 3T")[::2] == ("de-escalate", 3)


def test_a_filled_cohort_is_coherent_however_it_is_labelled():
    design = BOIN | {"run_in": {}, "limits": {"coherent": True}}
    for outcomes in ("1N 2T 2NN", "1N 2TNN"):
        assert "coherent" in dosefind.recommend(design, outcomes).doses[2].excluded_by


def test_a_plain_run_in_keeps_its_meaning():
    assert next_cohort(BOIN | {"run_in": 1}, "1N 2M") == ("escalate", 20, 1)
    assert next_cohort(BOIN | {"run_in": 1}, "1N 2T") == ("de-escalate", 5, 3)


def test_the_largest_cohort_size_that_applies_is_taken():
    sizes = [{"size": 2}, {"size": 4, "from_dose": 20}, {"size": 3, "from_dlts": 1}]
    design = BOIN | {"cohort_size": sizes}
    assert next_cohort(design, "1NN") == ("escalate", 10, 2)
    assert next_cohort(design, "1NN 2NN") == ("escalate", 20, 4)
    assert next_cohort(design, "1NN 2NN 3TTNN") == ("de-escalate", 10, 3)


def test_folds_tighten_and_a_pending_patient_may_turn_out_moderate():
    design = BOIN | {"limits": FOLDS}
    assert next_cohort(design, "1NNM 2NNN")[:2] == ("escalate", 20)
    assert next_cohort(design, "1NNM 2NNM")[:2] == ("stay", 10)
    # One DLT in six would still escalate, so only a moderate event can make this wait.
    assert next_cohort(design, "1NNN 2NNNNNP")[0] == "escalate"
    result = dosefind.recommend(design, "1NNM 2NNNNNP")
    ways = {(p.dlts[1], p.moderates[1]): p.advice.action for p in result.possibilities}
    assert (result.action, ways) == (
        "wait",
        {(0, 0): "escalate", (0, 1): "stay", (1, 0): "escalate"},
    )


def test_p_under_stops_only_at_a_safe_top_dose():
    design = CRM | {"stop": {"enough": {"patients_at_dose": 3, "p_under": 0.8}}}
    assert next_cohort(design, "1NNN 2NNN 3NNN")[0] == "escalate"
    assert next_cohort(design, "1NNN 2NNN 3NNN 4NNN 5NTN")[0] != "stop"
    result = dosefind.recommend(design, "1NNN 2NNN 3NNN 4NNN 5NNN")
    assert result.doses[-1].p_under > 0.8
    assert (result.action, result.dose, result.decision.conclusion) == ("stop", 80, "not-reached")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cohort_size": [{"size": 4, "from_dose": 20}]}, "no size applies from the start"),
        ({"cohort_size": [{"size": 3}, {"size": 1, "from_dose": 20}]}, "never be used"),
        ({"run_in": {"up_to": 400}}, "run_in.up_to: 400 is above the highest dose"),
        ({"run_in": {"size": 4}}, "more than cohort_size"),
        ({"run_in": {"until_moderates": 1}}, "Did you mean until_moderate"),
        ({"stop": {"enough": {"p_under": 0.9}}}, "Remove p_under"),
    ],
)
def test_faults(settings, message):
    with pytest.raises(InputError, match=message):
        dosefind.load_design(BOIN | settings)


def test_boin_with_titration_matches_the_package():
    # BOIN 2.7.2, get.oc(titration = TRUE), 20,000 trials; tolerances are 3 standard errors.
    design = BOIN | {"doses": [1, 2, 3, 4, 5, 6], "run_in": {}, "stop": {"max_patients": 30}}
    (found,) = dosefind.simulate(design, [0.01, 0.02, 0.05, 0.12, 0.3, 0.5]).scenarios
    selected = [0, 0.015, 0.535, 19.6, 67.63, 12.22]
    np.testing.assert_allclose(100 * np.array(found.selected), selected, atol=1.2)
    patients = [1.0475, 1.14265, 1.68385, 6.6307, 12.7488, 6.7465]
    np.testing.assert_allclose(found.patients, patients, atol=0.15)


def every_trial(design, chances, outcomes="", chance=1.0):
    """Each course of a trial, with every decision made by `recommend`."""
    result = dosefind.recommend(design, outcomes)
    if result.action == "stop":
        yield result, chance
        return
    row = design.doses.index(result.dose)
    for letters in product("TMN", repeat=result.cohort_size):
        if list(letters) == sorted(letters):
            orders = sum(sorted(p) == list(letters) for p in product("TMN", repeat=len(letters)))
            more = chance * orders * prod(chances[letter][row] for letter in letters)
            yield from every_trial(design, chances, f"{outcomes} {row + 1}{''.join(letters)}", more)


@pytest.mark.parametrize(
    "settings",
    [
        {"run_in": {"until_moderate": 2}},
        {"run_in": {"until_moderate": 1}, "limits": FOLDS},
        {
            "run_in": {"until_moderate": 1},
            "cohort_size": [{"size": 2}, {"size": 3, "from_dlts": 1}],
        },
    ],
)
def test_characteristics_agree_with_trials_run_one_by_one(settings):
    small = {"doses": DOSES[:3], "cohort_size": 2, "stop": {"max_patients": 6}}
    design = dosefind.load_design(BOIN | small | settings)
    dlt, moderate = np.array([0.1, 0.25, 0.4]), np.array([0.3, 0.35, 0.2])
    trials = list(every_trial(design, {"T": dlt, "M": moderate, "N": 1 - dlt - moderate}))
    selected = [sum(p for result, p in trials if result.dose == dose) for dose in design.doses]
    patients = sum(p * result.observed.state.evaluated[:, 0] for result, p in trials)
    scenarios = {
        "A": {"dlt": dlt, "moderate": moderate},
        "B": {"dlt": dlt, "moderate": 0 * moderate},
    }
    exact = dosefind.simulate(design, scenarios)
    assert exact.method == "exact"
    np.testing.assert_allclose(exact.scenarios[0].selected, selected, atol=1e-6)
    np.testing.assert_allclose(exact.scenarios[0].patients, patients, atol=1e-5)
    random = dosefind.simulate(design, scenarios, trials=40_000)
    for ours, theirs in zip(exact.scenarios, random.scenarios, strict=True):
        np.testing.assert_allclose(theirs.selected, ours.selected, atol=4 * 0.5 / 200)


@pytest.mark.parametrize("data", ["1N", "1N 2P", "1M 1NP"])
def test_pathways_branch_on_moderate_events_while_they_matter(data):
    design = dosefind.load_design(CRM | TITRATION)
    result = dosefind.pathways(design, data, cohorts=2)
    assert sum(path.probability for path in result.paths) == pytest.approx(1)
    for path in result.paths:
        late = "T" if sum(path.pending_dlts) else "M" if sum(path.pending_moderates) else "N"
        outcomes = data.replace("P", late)
        for dose, n, y, m in zip(path.doses, path.patients, path.dlts, path.moderates, strict=True):
            outcomes += f" {DOSES.index(dose) + 1}" + ("T" * y + "M" * (m or 0)).ljust(n, "N")
        assert dosefind.recommend(design, outcomes).advice == path.advice
    assert any(any(path.moderates) for path in result.paths) == ("M" not in data)


def test_the_chance_of_a_moderate_event_follows_laplaces_rule():
    none, moderate, _ = dosefind.pathways(CRM | TITRATION, "1N 2N", cohorts=1).paths
    assert moderate.probability / (none.probability + moderate.probability) == pytest.approx(1 / 4)


@pytest.mark.parametrize("base", [BOIN, CRM], ids=["boin", "crm"])
def test_every_verb_takes_it(base):
    sizes = [{"size": 3}, {"size": 4, "from_dose": 80}]
    design = base | TITRATION | {"cohort_size": sizes, "limits": FOLDS, "stop": {"max_patients": 9}}
    for result in (
        dosefind.recommend(design, "1N 2M 2PP"),
        dosefind.pathways(design, "1N 2P", cohorts=1),
        dosefind.check(design),
        dosefind.compare([design], counterparts=True),
        dosefind.protocol(design),
        dosefind.sensitivity(design, "1N 2M 2NT"),
    ):
        assert str(result)
    for outcomes in ("1N 2T", "1N 2P"):
        assert dosefind.verify(design, outcomes).passed


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.text("NNNMT", min_size=15, max_size=15), st.integers(1, 3), st.sampled_from(DOSES))
def test_the_cohorts_of_a_titration_follow_its_history(letters, until, up_to):
    """The rules see only counts. This follows the trial in order, as a protocol does."""
    design = dosefind.load_design(BOIN | {"run_in": {"until_moderate": until, "up_to": up_to}})
    outcomes, stage, last = "", "run-in", None
    while len(letters) >= 3 and (advice := next_cohort(design, outcomes))[0] != "stop":
        _, dose, size = advice
        assert size == {"run-in": 1, "fill": 2, "main": 3}[stage]
        assert stage != "fill" or dose == last
        outcomes += f" {DOSES.index(dose) + 1}{letters[:size]}"
        letters, last = letters[size:], dose
        if stage != "run-in":
            stage = "main"
        elif "T" in outcomes or outcomes.count("M") >= until or dose >= up_to:
            stage = "fill"
