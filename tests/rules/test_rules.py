"""Each rule on a trial small enough to decide by hand."""

import pytest

import dosefind
from tests.designs import blrm, codes, crm, fixed

LOW = [0.01, 0.02, 0.03, 0.04, 0.05]
RISING = [0.02, 0.05, 0.1, 0.25, 0.5]


def advice(design, data=None, **options):
    result = dosefind.recommend(design, data, **options)
    return result.action, result.dose


def barred(design, data):
    return [row.excluded_by for row in dosefind.recommend(design, data).doses]


def test_no_patients_give_the_prior_and_the_start():
    result = dosefind.recommend(fixed(RISING, start=2))
    assert (result.action, result.dose, result.decision.current) == ("start", 2, None)
    assert [row.mean for row in result.doses] == pytest.approx(RISING)
    assert [row.eligible for row in result.doses] == [False, True, False, False, False]


def test_a_start_that_overdose_control_excludes_is_an_error_with_its_probability():
    design = fixed([0.1, 0.2], [0.4, 0.5], select={"rule": "interval"})
    with pytest.raises(dosefind.InputError, match=r"start.*0\.5000"):
        dosefind.recommend(design)


def test_a_dose_that_its_own_patients_condemn_stays_barred():
    assert barred(crm(), "1NNN 2NNN 3TTT 2NNN 2NNN")[2] == ["eliminate"]
    assert advice(crm(), "1NNN 2NNN 3TTT 2NNN 2NNN") == ("stay", 2)


def test_one_patient_never_eliminates_a_dose():
    # P(p > 0.3) under Beta(2, 1) is 0.91, which is above this limit.
    assert barred(fixed(LOW, limits={"eliminate": 0.9, "coherent": False}), "1NNN 2T")[1] == []


def test_mean_and_plugin_can_choose_differently():
    data, free = "1NNN 2NNN 3NTT", {"coherent": False}
    by_mean = dosefind.recommend(crm(limits=free), data)
    plugin = dosefind.recommend(crm(limits=free, select={"estimate": "plugin"}), data)
    assert by_mean.estimate[1:3] == pytest.approx([0.1916, 0.3232], abs=5e-5)
    assert plugin.estimate[1:3] == pytest.approx([0.1739, 0.3186], abs=5e-5)
    assert (by_mean.dose, plugin.dose) == (2, 3)


def test_too_toxic_uses_the_exact_tail_not_a_normal_approximation():
    result = dosefind.recommend(crm(), "1TTT")
    assert result.posterior.above(0.25)[0] == pytest.approx(0.9768, abs=5e-5)
    assert result.advice == ("stop", None, "too-toxic")
    assert not any(row.eligible for row in result.doses)


@pytest.mark.parametrize(("relative_to", "ceiling"), [("current", 2), ("highest", 4)])
def test_ceilings_count_from_the_last_or_the_highest_dose(relative_to, ceiling):
    result = dosefind.recommend(crm(limits={"relative_to": relative_to}), "1NNN 2NNN 3NNT 1NNN")
    assert max(row.dose for row in result.doses if row.eligible) == ceiling
    assert relative_to in result.decision.reason


def test_a_fold_reaches_a_dose_despite_rounding():
    design = fixed(LOW[:3], doses=[0.6, 0.9, 1.35], limits={"max_fold": 1.5, "max_step_up": False})
    assert 0.6 * 1.5 < 0.9
    assert advice(design, "1NNN") == ("escalate", 0.9)


def test_coherence_looks_at_the_last_cohort_with_a_known_outcome():
    assert advice(fixed(RISING), "2NNT") == ("stay", 2)
    assert advice(fixed(RISING), "2NNT 2NNN") == ("escalate", 3)
    assert advice(fixed(RISING), "2NNNT") == ("stay", 2)
    assert advice(fixed(RISING), "2NNNNT") == ("escalate", 3)


def test_without_an_order_any_dlt_holds_the_dose():
    rows = [{"dose": 2, "patients": 9, "dlts": 1}]
    assert advice(fixed(RISING), rows) == ("stay", 2)
    assert advice(fixed(RISING), [rows[0] | {"cohort": 1}]) == ("escalate", 3)


def test_a_run_in_escalates_after_one_patient_until_the_first_dlt():
    assert advice(fixed(RISING), "1N") == ("stay", 1)
    assert advice(fixed(RISING, run_in=1), "1N") == ("escalate", 2)
    after = dosefind.recommend(fixed(RISING, run_in=1), "1N 2T 1N")
    assert (after.action, after.cohort_size) == ("stay", 3)


def test_the_floor_gives_way_to_safety():
    design = fixed([0.25, 0.4, 0.5, 0.6], limits={"max_step_down": 1}, stop={"too_toxic": False})
    assert advice(design, "4NNN") == ("de-escalate", 3)
    assert advice(design, "3TTT 4NNN") == ("de-escalate", 2)


def test_ties_go_to_the_highest_dose_below_target_or_else_the_lowest():
    free = {"max_step_up": False, "overdose": False}
    assert advice(fixed([0.1, 0.2, 0.3], limits=free), "1NNN")[1] == 2
    assert (
        advice(fixed([0.01, 0.02, 0.03], limits=free, select={"rule": "interval"}), "1NNN")[1] == 3
    )
    toxic = fixed(
        [0.5, 0.6, 0.7], limits=free, select={"rule": "interval"}, stop={"too_toxic": False}
    )
    assert advice(toxic, "2NNN")[1] == 1


def test_a_stalled_escalation_is_no_mtd():
    design = fixed(RISING, stop={"enough": [{"patients_at_dose": 6}]})
    held = dosefind.recommend(design, "2NNN 2NNT")
    assert (held.action, held.dose) == ("stay", 2)
    assert "escalation limit" in held.explanation.stops[-1].present
    assert dosefind.recommend(design, "4NNN 4NNT").advice == ("stop", 4, "mtd")


@pytest.mark.parametrize(("final", "dose"), [("tried", 2), ("next", 3), ("any", 4)])
def test_a_full_trial_selects_by_its_final_rule(final, dose):
    design = fixed(RISING, stop={"max_patients": 6}, select={"final": final})
    assert advice(design, "1NNN 2NNN") == ("stop", dose)


def test_the_last_cohort_shrinks_to_fit():
    result = dosefind.recommend(fixed(RISING, stop={"max_patients": 7}), "1NNN 2NNN")
    assert result.doses[2].predictive == pytest.approx([0.9, 0.1])


def test_not_reached_needs_a_low_estimate_and_no_dlt_above():
    design = fixed([0.02, 0.05, 0.9], stop={"max_patients": 6})
    result = dosefind.recommend(design, "1NNN 2NNN")
    assert result.advice == ("stop", 2, "not-reached")
    assert "outside-target" in codes(result)
    assert dosefind.recommend(design, "2NNN 3TNN").advice == ("stop", 2, "not-established")
    assert dosefind.recommend(design, "2NNNNNN 3T").advice == ("stop", 2, "mtd")


@pytest.mark.parametrize("make", [crm, blrm])
def test_a_cutoff_at_a_doses_own_probability_is_unstable_and_takes_the_cautious_side(make):
    data, select = "1NNN 2NNN 3NNN", {"rule": "highest"}
    risk = dosefind.recommend(make(select=select), data).doses[3].p_over

    def with_limit(limit):
        return dosefind.recommend(make(select=select, limits={"overdose": limit}), data)

    on = with_limit(risk)
    assert (on.action, on.decision.stable) == ("stay", False)
    assert "unstable" in codes(on)
    assert on.numerics.margin <= on.numerics.error
    assert on.doses[3].excluded_by == ["overdose"]
    for shift, action in ((1e-9, "escalate"), (-1e-9, "stay")):
        near = with_limit(risk + shift)
        assert (near.action, near.decision.stable) == (action, True)
        assert near.numerics.margin == pytest.approx(1e-9, rel=0.1)


def test_an_unplanned_dose_is_a_row_but_never_the_advice():
    rows = [
        {"cohort": 1, "dose": 5, "patients": 3, "dlts": 0},
        {"cohort": 2, "dose": 10, "patients": 3, "dlts": 0},
        {"cohort": 3, "dose": 12, "patients": 3, "dlts": 0},
    ]
    result = dosefind.recommend(blrm(), rows)
    assert (result.action, result.dose, result.decision.current) == ("escalate", 15, 12)
    assert next(row for row in result.doses if row.dose == 12).excluded_by == ["unplanned"]
    assert "unplanned-dose" in codes(result)


def test_the_protocol_states_every_rule_that_is_on():
    design = dosefind.load_design(
        blrm(
            limits={"max_fold": 2.5, "hold_above": 0.2, "max_step_down": 2, "coherent": False},
            stop={"max_patients": 45, "enough": [{"patients_at_dose": 6, "p_target": 0.5}]},
        )
    )
    text = {clause.key: clause.text for clause in design.policy.describe()}
    assert "coherent" not in text
    expected = {
        "overdose": "25%",
        "eliminate": "95%",
        "too_toxic": "90%",
        "max_step_up": "1 level",
        "max_fold": "2.5 times",
        "min_complete": "3 patients",
        "hold_above": "20%",
        "max_step_down": "2 levels",
        "enough": "50%",
        "max_patients": "45 patients",
    }
    assert {key: words for key, words in expected.items() if words not in text[key]} == {}
