"""Both parts as one simulated trial, against the live rule and the exact boundary."""

import numpy as np
import pytest

import dosefind
from tests.expansion.support import actions, design

TRUTH = {"risky": [0.1, 0.25, 0.4, 0.55]}


@pytest.mark.parametrize("model", ["boin", "blrm"])
def test_each_simulated_patient_is_one_whom_a_meeting_would_have_treated(model):
    settings = dosefind.load_design(design(model, patients=6, toxicity={"false_stop": 0.2}))
    result = dosefind.simulate(settings, TRUTH, trials=25, seed=3)
    frame, seen = result.trials_frame(patients=True), set()
    completed = np.zeros(4)
    for _, trial in frame.groupby("trial"):
        rows = trial[["patient", "part", "cohort", "dose", "dlt"]].to_dict("records")
        for place, row in enumerate(rows):
            if row["part"] == "expansion":
                assert (
                    actions(dosefind.recommend(settings, rows[:place]))[row["dose"]] == "continue"
                )
        final = actions(dosefind.recommend(settings, rows))
        seen |= set(final.values())
        completed += [final.get(dose) == "complete" for dose in settings.doses]
    assert "continue" not in seen
    assert {"complete", "boundary"} <= seen
    figures = result.scenarios[0].expansion
    assert figures.completed == pytest.approx(completed / 25)
    assert figures.total_sample_size == pytest.approx(len(frame) / 25)
    assert figures.total_dlts == pytest.approx(frame.dlt.sum() / 25)
    by_trial = result.trials_frame().filter(like="expansion patients")
    assert list(by_trial.mean()) == pytest.approx(figures.patients)


def test_one_dose_pauses_as_often_as_the_boundary_says():
    stop = {"max_patients": 15, "too_toxic": False}
    settings = design("crm", doses=[10], top={"limits": {"eliminate": False}, "stop": stop})
    scenarios = {"flat": {"dlt": [0.3] * 4, "response": [0.5] * 4}}
    result = dosefind.simulate(settings, scenarios, trials=20_000)
    found = result.scenarios[0].expansion
    errors, starts = found.standard_errors, found.starts
    # From references.json, at a true rate of 30%. Four standard errors.
    assert found.paused[0] == pytest.approx(starts * 0.2325942863, abs=4 * errors.paused[0])
    assert found.patients[0] == pytest.approx(starts * 17.69539285, abs=4 * errors.patients[0])
    assert found.responses[0] == pytest.approx(found.patients[0] / 2)


def test_the_escalations_figures_are_untouched_and_the_others_follow_from_them():
    settings = design()
    both = dosefind.simulate(settings, TRUTH)
    alone = dosefind.simulate({k: v for k, v in settings.items() if k != "expansion"}, TRUTH)
    found = both.to_dict()["scenarios"][0]
    expansion = found.pop("expansion")
    assert (both.method, found) == ("exact", alone.to_dict()["scenarios"][0])
    assert expansion["starts"] == pytest.approx(
        1 - found["no_dose"], abs=4 * expansion["standard_errors"]["starts"]
    )
    assert {"expansion", "expansion by dose"} <= both.document().tables().keys()


def test_in_calendar_time_and_in_a_protocol():
    timed = design("crm", top={"followup": {"window": 28}, "accrual": {"gap": 10}})
    assert dosefind.simulate(timed, TRUTH, trials=50).scenarios[0].expansion.sample_size > 10
    appendix = dosefind.protocol(design(), TRUTH, trials=200)
    assert [rule["stage"] for rule in appendix.to_dict()["rules"]][-3:] == ["expansion"] * 3
    assert {"monitoring", "expansion"} <= appendix.document().tables().keys()


@pytest.mark.parametrize(
    "settings",
    [
        {"model": {"type": "3+3"}},
        {"model": {"type": "boin12"}, "efficacy": {"at_least": 0.2}},
        {
            "model": {
                "type": "ordinal",
                "reference_dose": 40,
                "mean": [-0.5, -1.5, 0],
                "variance": [1, 1, 0.5],
            },
            "limits": {"moderate": {"above": 0.7, "probability": 0.5}, "overdose": False},
            "stop": {"max_patients": 6, "too_toxic": False},
        },
    ],
    ids=lambda settings: settings["model"]["type"],
)
def test_other_kinds_of_design_expand_too(settings):
    truth = {"mild": {"dlt": [0] * 4, "moderate": [0] * 4, "response": [0.6] * 4}}
    result = dosefind.simulate(design(doses=["mtd"], patients=4, top=settings), truth, trials=8)
    found = result.scenarios[0]
    assert found.expansion.completed == pytest.approx(found.selected)
    assert found.expansion.sample_size == 4
