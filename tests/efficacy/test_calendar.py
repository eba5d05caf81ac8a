"""Late responses in calendar time, and backfill beside [efficacy]."""

import numpy as np
import pytest

import dosefind
from tests.efficacy.support import averaged, boin12

TRUTH = {"A": {"dlt": [0.05, 0.1, 0.2, 0.35, 0.5], "response": [0.1, 0.45, 0.5, 0.5, 0.9]}}
SMALL = {"stop": {"max_patients": 18}}


@pytest.mark.parametrize("design", [boin12, averaged])
def test_with_every_response_known_in_time_the_trials_are_those_by_cohort(design):
    slow = {"gap": 100, "arrivals": "fixed", "window": 28, "response_window": 56}
    plain, timed = (
        dosefind.simulate(each, TRUTH, trials=300, workers=1).scenarios[0]
        for each in (design(), design(accrual=slow))
    )
    assert timed.selected == pytest.approx(plain.selected)
    assert timed.responses == pytest.approx(plain.responses)


@pytest.mark.parametrize(
    ("design", "late"),
    [
        (boin12(**SMALL), 90),
        (averaged(**SMALL), 90),
        (averaged(**SMALL, followup={"window": 28}), 60),
        (averaged(**SMALL, followup={"window": 28}), 10),
    ],
)
def test_each_cohort_gets_the_advice_of_a_meeting_on_that_day(design, late):
    accrual = {"gap": 6, "response_window": late} | ({} if "followup" in design else {"window": 28})
    design = dosefind.load_design(design | {"accrual": accrual})
    result = dosefind.simulate(design, TRUTH, trials=8, workers=1)
    patients, unknown = result.trials_frame(patients=True), 0

    def advice(rows, day):
        listing = [
            {
                "cohort": row.cohort,
                "dose": row.dose,
                "dlt": ("yes" if row.dlt else "no") if row.outcome_day <= day else "pending",
                "response": bool(row.response) if row.start_day + late <= day else "pending",
                "followup": round(min(day, row.outcome_day) - row.start_day, 9),
            }
            for row in rows.itertuples()
        ]
        return dosefind.recommend(design, listing)

    for (_, trial), selected in zip(
        patients.groupby("trial"), result.trials_frame()["selected"], strict=True
    ):
        for first in trial.groupby("cohort").head(1).iloc[1:].itertuples():
            meeting = advice(trial[trial.cohort < first.cohort], first.start_day + 1e-7)
            assert meeting.dose == first.dose
            unknown += sum(row.responses_pending + row.pending for row in meeting.doses)
        assert advice(trial, np.inf).dose == (None if np.isnan(selected) else selected)
    assert unknown
    last = patients.groupby("trial")["start_day"].max().to_numpy()
    assert (result.trials_frame()["days"] >= last + late).all()


def test_the_delay_of_responses_must_be_stated():
    with pytest.raises(dosefind.InputError, match=r"accrual\.response_window: is missing"):
        dosefind.simulate(boin12(accrual={"gap": 7, "window": 28}), TRUTH)


def test_a_futile_dose_is_closed_to_backfill():
    design = averaged(backfill={"cap": 20})
    result = dosefind.recommend(design, f"1{'N' * 12} 2NNN 3EEN 4EEE")
    assert result.doses[0].p_futile > 0.9 > result.doses[2].p_futile
    assert 3 in result.decision.backfill
    assert 1 not in result.decision.backfill
    assert result.backfill[0].closed_by == "it is futile"


def test_backfill_is_simulated_with_its_responses():
    design = averaged(backfill={"cap": 9}, accrual={"gap": 4, "window": 28, "response_window": 56})
    result = dosefind.simulate(design, TRUTH, trials=200, workers=1)
    (found,), patients = result.scenarios, result.trials_frame(patients=True)
    assert found.backfill.sum() > 1
    assert found.total_responses == pytest.approx(patients["response"].sum() / 200)
