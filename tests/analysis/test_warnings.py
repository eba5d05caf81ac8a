"""Each warning where it is due, and not just short of that."""

import pytest

import dosefind
from tests.designs import blrm, codes, crm, fixed

FREE = {"max_step_up": False, "coherent": False, "eliminate": False}


def rivals(*curves, weights=None, **settings):
    models = [{"type": "curves", "curves": [curve]} for curve in curves]
    for model, weight in zip(models, weights or (), strict=False):
        model["weight"] = weight
    return fixed(curves[0], model=models, limits=FREE, **settings)


def warned(design, data=None):
    return codes(dosefind.recommend(design, data))


def test_an_ordinary_trial_has_no_warnings():
    assert warned(crm(), "1NNN 2NNN 3NTN 3NNN 4TNT") == []


def test_models_on_opposite_sides_of_the_interval_are_both_shown():
    (warning,) = dosefind.recommend(rivals([0.1], [0.4])).warnings
    assert warning.code == "models-disagree"
    assert "10.0%" in warning.message
    assert "40.0%" in warning.message
    assert warned(rivals([0.1], [0.3])) == []
    assert warned(rivals([0.1], [0.4], weights=[0.91, 0.09])) == []


def test_models_that_would_choose_doses_far_apart():
    early = [0.1, 0.25, 0.28, 0.29]
    assert "models-disagree" in warned(rivals(early, [0.1, 0.21, 0.22, 0.25]), "1NNN")
    assert "models-disagree" not in warned(rivals(early, [0.1, 0.21, 0.25, 0.29]), "1NNN")


def test_one_model_taking_over_early():
    # Six patients without a DLT give odds of (0.95 / 0.5)^6 = 47, and four give 13.
    assert "model-dominates" in warned(rivals([0.05], [0.5]), "1NNNNNN")
    assert "model-dominates" not in warned(rivals([0.05], [0.5]), "1NNNN")
    assert "model-dominates" not in warned(rivals([0.05], [0.5]), "1" + "N" * 13)
    assert "model-dominates" not in warned(rivals([0.05], [0.5], weights=[0.8, 0.2]), "1NNNNNN")


def test_a_dose_that_rests_on_the_prior_odds():
    # The second dose wins while its average, 0.2 + 0.4 w, is under 0.4: that is, for w under 1/2.
    curves = [0.1, 0.2], [0.1, 0.6]
    assert "fragile" in warned(rivals(*curves, weights=[0.6, 0.4]), "1NNN")
    assert "fragile" not in warned(rivals(*curves, weights=[0.7, 0.3]), "1NNN")


def test_counts_in_either_tail_of_the_predictive():
    # At p = 0.1, P(Y ≥ 2 of 3) is 0.028 and P(Y ≥ 2 of 2) is 0.01. At 0.6, P(0 of 4) is 0.0256.
    assert "data-conflict" not in warned(fixed([0.1]), "1TTN")
    assert "data-conflict" in warned(fixed([0.1]), "1TT")
    assert "data-conflict" not in warned(fixed([0.6]), "1NNNN")
    assert "data-conflict" in warned(fixed([0.6]), "1NNNNN")


def test_a_prior_that_twelve_outcomes_hardly_move():
    tight = crm(model=crm()["model"] | {"variance": 0.005})
    assert "prior-dominates" in warned(tight, "2NNN 3NNT 3NNN 3NTN")
    assert "prior-dominates" not in warned(tight, "2NNN 3NNT 3NNN 3NT")


def test_doses_in_another_unit_than_the_reference():
    design = blrm()
    assert warned(design, "1NNN") == []
    assert "reference-outside" in warned(blrm(doses=[70 * d for d in design["doses"]]), "1NNN")
    for reference, wanted in [(56, ["reference-outside"]), (69, ["reference-outside"]), (70, [])]:
        model = design["model"] | {"reference_dose": reference}
        found = dosefind.load_design(blrm(doses=[70, 210, 700], model=model)).warnings
        assert [warning.code for warning in found] == wanted


def test_a_comparator_is_judged_by_its_own_estimate():
    # 2 DLTs in 6 give 2.05 / 6.1 = 0.336, inside 0.25 to 0.35; the Beta(1, 1) mean is 0.375.
    design = {
        "doses": [1, 2],
        "target": 0.3,
        "model": {"type": "boin"},
        "stop": {"max_patients": 6},
    }
    result = dosefind.recommend(design, "1NNT 1NNT")
    assert result.doses[0].estimate == pytest.approx(2.05 / 6.1)
    assert "outside-target" not in codes(result)


def test_beside_a_wait_a_named_dose_is_marked_as_provisional():
    design = rivals([0.1, 0.2], [0.1, 0.6], weights=[0.6, 0.4]) | {"limits": {}}

    def message(outcomes):
        result = dosefind.recommend(design, outcomes)
        return result.action, next(w.message for w in result.warnings if w.code == "fragile")

    action, pending = message("1NNNPPP")
    assert action == "wait"
    assert "known so far" in pending
    assert "known so far" not in message("1NNN")[1]
