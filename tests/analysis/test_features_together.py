"""Cases in which features meet, and what is unknown must not reassure. All are invented."""

import pandas as pd
import pytest

import dosefind

CRM = {"type": "crm", "skeleton": [0.03, 0.08, 0.15, 0.3], "sd": 1}
BLRM = {"type": "blrm", "reference_dose": 60, "mean": [-1.2, 0], "sd": [1.5, 0.7]}
DESIGN = {"doses": [10, 20, 40, 80], "unit": "mg", "target": 0.3, "model": CRM}
TIMED = DESIGN | {"followup": {"window": 28}}
OUTCOMES = {"N": "no", "T": "yes", "P": "pending", "O": "off study", "X": "not evaluable"}


def advise(design, cohorts):
    """From cohorts such as `10:NNT 20:OOX`. All but N have had one day of follow-up."""
    rows = [
        {"cohort": number, "dose": int(dose), "dlt": OUTCOMES[letter]}
        | ({"followup": 28 if letter == "N" else 1} if "followup" in design else {})
        for number, (dose, letters) in enumerate((c.split(":") for c in cohorts.split()), 1)
        for letter in letters
    ]
    return dosefind.recommend(design, pd.DataFrame(rows))


@pytest.mark.parametrize(("outcomes", "dose"), [("OOO", 20), ("PPP", 20), ("NNN", 40)])
def test_a_dose_with_no_known_outcome_is_never_skipped(outcomes, dose):
    design = TIMED | {"limits": {"relative_to": "highest"}}
    result = advise(design, f"10:NNN 20:{outcomes} 10:NNN")
    assert result.dose == dose
    assert ("the highest dose with a known outcome (10 mg)" in result.decision.reason) == (
        dose == 20
    )


@pytest.mark.parametrize(("outcomes", "allowed"), [("OOO", False), ("NNN", True)])
def test_patients_who_went_off_study_do_not_lift_max_fold(outcomes, allowed):
    design = TIMED | {"limits": {"max_fold": [{"fold": 2}, {"fold": 1.5, "from_dlts": 1}]}}
    result = advise(design, f"10:NNT 20:{outcomes} 10:NNN")
    assert ("max_fold" not in result.doses[1].excluded_by) == allowed


@pytest.mark.parametrize(("first", "select"), [("NN", {}), ("NNN", {"min_patients": 1})])
def test_a_dose_with_an_outcome_is_selected_before_one_with_none(first, select):
    design = TIMED | {"stop": {"max_patients": len(first) + 3}, "select": select}
    result = advise(design, f"10:{first} 20:OOO")
    assert (result.action, result.dose) == ("stop", 10)
    assert "that have a known outcome" in result.decision.reason


def test_the_highest_amount_holds_however_the_pending_outcomes_resolve():
    design = DESIGN | {"model": BLRM, "start": 20}
    pending, toxic, well = (
        advise(design, f"20:NNN 40:TTN 40:TNT 20:NNN 20:NN{last}") for last in "PTN"
    )
    assert pending.dose == toxic.dose == well.dose == 20
    assert pending.highest_amount == toxic.highest_amount < well.highest_amount


@pytest.mark.parametrize("model", ["boin", "keyboard"])
def test_the_dose_at_which_a_run_in_is_filled_is_not_shown_as_barred(model):
    result = advise(DESIGN | {"model": {"type": model}, "run_in": {"size": 1}}, "10:N 20:T")
    assert (result.dose, result.cohort_size) == (20, 2)
    assert [row.eligible for row in result.doses] == [True, True, False, False]


@pytest.mark.parametrize("model", [CRM, {"type": "boin"}])
def test_no_backfill_opens_above_a_last_dose_that_is_untested(model):
    design = DESIGN | {"model": model, "start": 20, "backfill": {"cap": 9}}
    result = advise(design, "20:NNN 40:NNN 10:XXX")
    assert (result.dose, result.decision.backfill) == (10, ())
    assert result.backfill[-1].closed_by == "it is above the last dose given"


def test_either_dose_of_a_lot_follows_the_advice():
    drugs = [{"name": "A", "doses": [1, 2]}, {"name": "B", "doses": [10, 20]}]
    design = {"drug": drugs, "target": 0.3, "model": {"type": "boin", "ties": "random"}}
    for a, b, followed in ((2, 10, True), (1, 20, True), (2, 20, False)):
        cohorts = {"cohort": [1, 2], "A": [1, a], "B": [10, b], "patients": 3, "dlts": 0}
        assert dosefind.replay(design, pd.DataFrame(cohorts)).steps[1].followed == followed


@pytest.mark.parametrize(("dose", "warned"), [(15, False), (40, True), (70, True)])
def test_a_committee_is_warned_of_a_new_dose_above_those_allowed(
    tmp_path, monkeypatch, dose, warned
):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")
    monkeypatch.setattr("dosefind.report.sections.further.sensitivity", lambda result: [])
    study = dosefind.Study.start(tmp_path / "trial", DESIGN | {"model": BLRM})
    assert study.meet("1NNN").dose == 20
    log = study.decide(dose, reason="Exposure.")
    assert [each.code for each in log.warnings] == ["barred-dose"] * warned


@pytest.mark.parametrize("model", [CRM, {"type": "boin"}, {"type": "i3+3"}])
def test_filling_a_run_in_does_not_leap_from_an_untested_dose(model):
    design = DESIGN | {"model": model, "start": 20, "run_in": {"size": 1}}
    assert advise(design, "20:N 40:N 80:N 10:XX").dose == 10
