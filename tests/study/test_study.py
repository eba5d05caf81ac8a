"""Meetings, decisions and amendments."""

import json
import shutil
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import dosefind
from dosefind import InputError, Study
from dosefind.cli.main import main
from dosefind.report.render.formats import to_bytes

EXAMPLES = Path(__file__).parents[2] / "examples"


def codes(result):
    return [warning.code for warning in result.warnings]


def page(result):
    return to_bytes(result.document(), ".html").decode()


def test_the_log_keeps_the_advice_of_the_day_through_an_amendment(study, crm):
    study.meet("1NNN")
    study.decide(20)
    model = crm["model"] | {"skeleton": [0.05, 0.08, 0.12, 0.25, 0.4]}
    amended = study.amend(crm | {"doses": [10, 15, 20, 40, 80], "model": model}, "A gentler step.")
    assert (amended.version, amended.before.dose, amended.after.dose) == (2, 20, 15)
    second = study.meet("1NNN 3NNN")
    assert (second.number, second.design_version) == (2, 2)
    assert [change.kind for change in second.changes] == ["new"]
    first = study.log().to_dict()["meetings"][0]
    assert (first["advice"]["dose"], first["design_version"], first["departure"]) == (20, 1, False)
    assert "Every decision followed the advice" in page(second)
    # A replay under the amended design is what would wrongly find a departure.
    assert dosefind.replay(study.design, "1NNN 3NNN").steps[1].followed is False
    assert study.verify().passed


def test_an_outcome_string_keeps_its_doses_when_levels_move(study, crm):
    study.meet("1NNN 2NTN")
    model = crm["model"] | {"skeleton": [0.02, 0.05, 0.12, 0.25, 0.4]}
    amended = study.amend(crm | {"doses": [5, 10, 20, 40, 80], "model": model}, "Lower.")
    assert {row.dose: row.dlts for row in amended.after.doses if row.treated} == {10: 0, 20: 1}
    assert "levels-changed" in codes(amended)
    assert "amended-since" in codes(study.decide(20, reason="Stay."))


def test_a_revision_keeps_both_analyses_and_names_the_correction(study):
    study.meet("1NNN")
    revised = study.meet("1NTN")
    assert (revised.number, revised.revision) == (1, 2)
    assert "data-changed" in codes(revised)
    (meeting,) = study.log().meetings
    assert meeting["earlier_revisions"][0]["advice"]["action"] == "escalate"
    assert (meeting["advice"]["action"], meeting["decision"]) == ("stay", None)


@pytest.mark.parametrize(
    ("data", "decision", "departs"),
    [
        ("1NNN", {"dose": 20, "cohort_size": 4}, False),
        ("1NNN", {"dose": "10 mg"}, True),
        ("1NNN", {"pause": True}, True),
        ("1NNN", {"close": True}, True),
        ("1NPP", {"pause": True}, False),
        ("1NPP", {"dose": 10}, True),
        ("1TTT", {"close": True}, False),
        ("1TTT", {"close": True, "dose": [10]}, True),
        ("1NNN 2NNN 3NTN 3NNT", {"close": True, "dose": [20, 40]}, False),
        ("1NNN 2NNN 3NTN 3NNT", {"close": True, "dose": 80}, True),
        ("1NNN 2NNN 3NTN 3NNT", {"dose": 40}, True),
    ],
)
def test_a_departure_needs_its_reason(study, data, decision, departs):
    study.meet(data)
    if departs:
        with pytest.raises(InputError, match=r"departs from the advice.*--reason"):
            study.decide(**decision, reason="  ")
    log = study.decide(**decision, reason="Invented." if departs else None)
    assert log.meetings[0]["departure"] is departs


@pytest.mark.parametrize(
    ("decision", "message"),
    [
        ({}, "one decision"),
        ({"dose": 20, "pause": True}, "one decision"),
        ({"dose": 2}, "not a level"),
        ({"dose": [10, 20]}, "one dose"),
        ({"dose": 20, "cohort_size": 0}, "cohort_size"),
        ({"pause": True, "cohort_size": 3}, "goes with the next dose"),
        ({"dose": 20, "replace": True, "reason": "x"}, "a decision to replace"),
        ({"dose": 20, "reason": "x" * 5001}, "5,000"),
    ],
)
def test_a_bad_decision_stores_nothing(study, decision, message):
    study.meet("1NNN")
    with pytest.raises(InputError, match=message):
        study.decide(**decision)
    assert study.log().meetings[0]["decision"] is None


def test_a_closed_trial_takes_nothing_until_its_decision_is_replaced(study, crm):
    study.meet("1NNN")
    assert study.report().conclusion is None
    study.decide(close=True, reason="The sponsor withdrew.", dose=10)
    final = study.report()
    assert (final.conclusion, final.mtd, final.carried_forward) == ("closed-early", None, (10,))
    assert "No maximum tolerated dose (MTD) was established" in page(final)
    for refused in (study.meet, lambda: study.decide(20), lambda: study.amend(crm, "x")):
        with pytest.raises(InputError, match="closed the trial"):
            refused()
    log = study.decide(pause=True, replace=True, reason="Late data.")
    assert log.meetings[0]["replaced_decisions"][0]["action"] == "close"
    assert study.meet("1NNT").number == 2


def test_a_cohort_size_carries_on_until_another_is_set(study):
    study.meet("1NNN")
    study.decide(20, cohort_size=2)
    second = study.meet("1NNN 2NN")
    assert len(second.recommendation.doses[0].predictive) == 2 + 1
    assert second.recommendation.design.limits.min_complete == 3
    study.decide(second.dose, cohort_size=3)
    assert study.meet("1NNN 2NN 2NNN").recommendation.cohort_size == 3
    assert study.verify().passed


def test_a_size_chosen_in_the_run_in_does_not_outlast_it(tmp_path, crm):
    study = Study.start(tmp_path, crm | {"run_in": 1})
    study.decide(study.meet("1N").dose, cohort_size=2)
    assert study.meet("1N 2NT").recommendation.cohort_size == 3


def test_the_decided_dose_settles_the_current_one_and_other_doses_are_flagged(study):
    study.meet("1NNN 2NNN 3TTN")
    study.decide(20, reason="Invented.")
    totals = {"dose": [10, 20, 40], "patients": [3, 6, 3], "dlts": [0, 0, 2]}
    with pytest.raises(InputError, match="current dose is unknown"):
        dosefind.recommend(study.design, totals)
    meeting = study.meet(totals)
    assert meeting.recommendation.decision.current == 20
    assert "current-from-record" in codes(meeting)
    assert "not-as-decided" not in codes(meeting)
    assert "not-as-decided" in codes(study.meet("1NNN 2NNN 3TTN 3NNN"))
    assert study.verify().passed


def test_frames_and_events_read_back_the_same(tmp_path, crm):
    study = Study.start(tmp_path, crm | {"doses": [1.125, 2.25, 4.5, 9]})
    days = pd.to_datetime(["2026-01-05", "2026-01-06", "2026-01-07"])
    patients = pd.DataFrame({"patient": ["a", "b", "c"], "dose": 1.125, "start_date": days})
    events = [{"patient": "b", "dlt": "Y"}, {"patient": "a", "dlt": "N"}]
    for data, given in (
        (patients.assign(dlt=[True, False, False]), {}),
        (patients.assign(dlt=0), {"as_of": date(2026, 6, 1)}),
        (patients.assign(complete="yes"), {"events": events}),
    ):
        direct = dosefind.recommend(study.design, data, **given)
        stored = study.meet(data, **given).recommendation
        assert (stored.trial.records, stored.doses) == (direct.trial.records, direct.doses)
    assert study.verify().analyses == 3
    assert study.verify().passed


def test_history_files_are_kept_and_no_longer_needed(tmp_path):
    given = shutil.copytree(EXAMPLES / "history", tmp_path / "given")
    study = Study.start(tmp_path / "trial", given / "design.toml")
    shutil.rmtree(given)
    kept = study.folder / "record/0001-design/history-1.csv"
    assert kept.read_bytes() == (EXAMPLES / "history/history.csv").read_bytes()
    original = dosefind.load_design(EXAMPLES / "history/design.toml")
    assert study.design.models[0].history == original.models[0].history


def test_what_is_no_amendment(study, crm):
    with pytest.raises(InputError, match="Nothing to amend"):
        study.amend(crm | {"cohort_size": 3}, "The default, stated.")
    with pytest.raises(InputError, match="needs its reason"):
        study.amend(crm | {"target": 0.3})
    assert study.amend(crm | {"target": 0.3}, preview=True).version == 2
    assert study.amend(crm | {"columns": {"dlt": "Q7"}}).changes == ()
    meeting = study.meet([{"dose": 10, "Q7": "no"}] * 3)
    assert (meeting.design_version, study.design.target) == (1, 0.25)
    assert study.log().to_dict()["amendments"] == []


def test_a_crm_cannot_drop_a_dose_that_was_given(study, crm):
    study.meet("1NNN")
    fewer = crm | {"doses": [20, 40, 80], "model": crm["model"] | {"skeleton": [0.1, 0.25, 0.4]}}
    with pytest.raises(InputError, match="patients have had 10 mg"):
        study.amend(fewer, "Too low.")


def test_characteristics_are_on_the_same_curves_before_and_after(study, crm):
    """Without a DLT a trial runs to its sample size, and with only DLTs it stops at once."""
    fewer = crm | {"doses": [10, 20, 40], "model": crm["model"] | {"skeleton": [0.1, 0.25, 0.4]}}
    curves = {"none": [0, 0, 0], "all": [1, 1, 1]}
    amended = study.amend(fewer | {"stop": {"max_patients": 18}}, "More.", scenarios=curves)
    none, every = amended.to_dict()["characteristics"]
    assert (none["before"]["patients"], none["now"]["patients"]) == (12, 18)
    assert (every["before"]["no_dose"], every["now"]["no_dose"]) == (1, 1)
    assert "not-simulated" in codes(study.amend(fewer | {"stop": {}}, "No limit."))


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ({"run_in": {"size": 1, "until_moderate": 1}}, "moderate"),
        ({"model": {"type": "boin12"}}, "response"),
    ],
)
def test_characteristics_keep_the_other_outcomes_of_a_scenario(tmp_path, keys, outcome):
    old = {"doses": [10, 40], "target": 0.3, "model": {"type": "boin"}} | keys
    study = Study.start(tmp_path / "other", old | {"stop": {"max_patients": 9}})
    new = old | {"doses": [10, 20, 40], "stop": {"max_patients": 12}}
    curves = {"safe": {"dlt": [0, 0, 0], outcome: [0.2, 0.3, 0.4]}}
    (safe,) = study.amend(new, "More.", scenarios=curves).to_dict()["characteristics"]
    assert (safe["before"]["patients"], safe["now"]["patients"]) == pytest.approx((9, 12))


def test_the_drugs_cannot_change_under_the_record(study):
    study.meet("1NNN")
    with pytest.raises(InputError, match="start another study"):
        study.amend(EXAMPLES / "combination/design.toml", "A second drug.")


def test_a_correction_stays_in_view_through_later_revisions(study):
    study.meet("1NNN"), study.meet("1NTN")
    assert "corrected after a meeting had seen them" in page(study.meet("1NTN"))


def test_a_new_target_in_the_stored_design_flags_what_no_longer_follows_it(study, crm):
    (warning,) = study.amend(study.design.changed(target=0.3), preview=True).warnings
    assert "not interval or stop.too_toxic.above" in warning.message
    assert study.amend(crm | {"target": 0.3}, preview=True).warnings == ()


def test_a_reason_stays_text(study):
    study.meet("1NNN")
    assert "<b>" not in page(study.decide(10, reason="<b>bold</b> \udcff"))


def test_the_commands(tmp_path, capsys, monkeypatch):
    def run(*arguments, status=0):
        assert main(["study", *map(str, arguments)]) == status
        return capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    listing = EXAMPLES / "study/meeting-1.csv"
    assert "holds no study" in run("log", "trial", status=2).err
    run("start", "trial", EXAMPLES / "study/design.toml")
    assert "already" in run("start", "trial", EXAMPLES / "study/design.toml", status=2).err
    assert "No meeting" in run("decide", "trial", "--pause", status=2).err
    undated = run("meet", "trial", "--outcomes", "1NNN", "--as-of", "2026-02-12", status=2)
    assert "--cut-off" in undated.err
    result = json.loads(run("meet", "trial", listing, "--as-of", "2026-02-12", "--json").out)
    assert (result["meeting"], result["decision"]["dose"]) == (1, 20)
    assert Path("trial/record/0002-meeting/listing.csv").read_bytes() == listing.read_bytes()
    run("decide", "trial", "--dose", 10, "--reason", "Caution.")
    (meeting,) = json.loads(run("log", "trial", "--json").out)["meetings"]
    assert (meeting["number"], meeting["as_of"], meeting["departure"]) == (1, "2026-02-12", True)
    assert (meeting["decision"]["dose"], meeting["decision"]["reason"]) == (10, "Caution.")
    inside = "trial/record/0002-meeting/report.html"
    assert "inside the study's record" in run("log", "trial", "--report", inside, status=2).err
    with pytest.raises(InputError, match="inside the study's record"):
        Study("trial").report(inside)
    assert "not an electronic signature" in " ".join(run("verify", "trial").out.split())
    Path(inside).write_text("edited")
    assert "0002-meeting/report.html" in run("verify", "trial", status=1).out


def test_a_forgotten_decision_is_pointed_out(study):
    study.meet("1NNN")
    assert codes(study.meet("1NNN")) == []
    assert "revised-with-new-patients" in codes(study.meet("1NNN 2NNN"))


def test_the_terminal_confirms_a_decision_and_the_log_keeps_the_table(study):
    study.meet("1NNN")
    shown = str(study.decide(10, reason="An invented reason."))
    assert "decided to treat 3 patients at 10 mg" in shown
    assert "departs from the advice" in shown
    assert "Data cut-off" in str(study.log())
    assert "Data cut-off" not in shown


def test_to_close_without_the_expansion_is_a_departure(tmp_path, crm):
    study = dosefind.Study.start(
        tmp_path / "s", crm | {"stop": {"max_patients": 3}, "expansion": {}}
    )
    assert study.meet("1NNN").recommendation.advice.expansion == (10,)
    with pytest.raises(InputError, match="departs from the advice"):
        study.decide(10, close=True)
