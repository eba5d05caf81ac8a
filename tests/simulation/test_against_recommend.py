"""The batched calendar loop against trials run one by one on `recommend`, patient by patient."""

import numpy as np
import pytest

import dosefind
from tests.designs import blrm, crm
from tests.simulation.plain_trial import PlainTrial

TRUTH = {
    "dlt": [0.08, 0.2, 0.35, 0.55, 0.7],
    "moderate": [0.2, 0.25, 0.3, 0.3, 0.2],
    "response": [0.2, 0.3, 0.4, 0.5, 0.6],
}
TRIALS = 8
TITRATION = {
    "run_in": {"size": 1, "until_moderate": 1},
    "cohort_size": [{"size": 3}, {"size": 4, "from_dlts": 2}],
}
STOP = {"max_patients": 12, "enough": {"patients_at_dose": 4}, "too_toxic": 0.8}
LATE = {"followup": {"window": 28}}
LOSSES = {"not_evaluable": 0.15, "dropout": 0.15}
LOST = {"gap": 8, "window": 28, "when_closed": "lost", "arrivals": "uniform"}
DATED = LOST | {"gap": 6, "arrivals": "fixed"}
BLRM = blrm(doses=[1, 2, 4, 8, 16])


def counting(kind, **settings):
    base = {"doses": [1, 2, 3, 4, 5], "target": 0.3, "stop": {"max_patients": 15}}
    return base | {"model": {"type": kind}} | settings


DESIGNS = {
    "TITE-CRM": crm(cohort_size=2, accrual={"gap": 9}, stop=STOP) | LATE,
    "adaptive weights": crm(
        cohort_size=1,
        followup={"window": 28, "weight": "adaptive"},
        accrual={"gap": 7, "arrivals": "fixed", "onset": "weibull", "late_share": 0.7},
        stop=STOP,
    ),
    "random sizes": BLRM
    | LATE
    | {"run_in": 1, "accrual": {"gap": 8, "cohort_sizes": [2, 3]}, "stop": STOP},
    "TITE-CRM with losses": crm(cohort_size=1, accrual=LOST | LOSSES, stop=STOP) | LATE,
    "BLRM with backfill and losses": BLRM
    | {
        "accrual": LOST | LOSSES,
        "backfill": {"cap": 6},
        "stop": {"max_patients": 15, "enough": {"patients_at_dose": 6, "patients": 9}},
    },
    "CRM with backfill, patients wait": crm(
        accrual={"gap": 6, "window": 28},
        backfill={"cap": 7, "total": 6, "order": "lowest"},
        stop={"max_patients": 15},
    ),
    "BF-BOIN": counting(
        "boin",
        accrual=LOST | LOSSES,
        backfill={"cap": 9, "needs_response": True},
        stop={"max_patients": 18, "enough": {"patients_at_dose": 9}},
    ),
    "BLRM with titration and backfill on a response": BLRM
    | TITRATION
    | {
        "accrual": {"gap": 6, "window": 28, "onset": "weibull", "late_share": 0.5} | LOSSES,
        "backfill": {"cap": 6, "needs_response": True},
        "limits": {"max_fold": [{"fold": 4}, {"fold": 2, "from_moderate": 1}]},
        "stop": {"max_patients": 14},
    },
    "TITE-CRM with titration and dropouts": crm(accrual={"gap": 12, "dropout": 0.2}, stop=STOP)
    | TITRATION
    | LATE,
    "BOIN with titration": counting("boin", accrual=LOST) | TITRATION,
    "dated BLRM with backfill and losses": BLRM
    | {"accrual": DATED | LOSSES, "backfill": {"cap": 6}, "stop": {"max_patients": 12}},
    "dated TITE-BOIN with backfill": counting(
        "boin", accrual=DATED | {"not_evaluable": 0.2}, backfill={"cap": 8}
    )
    | LATE,
    "TITE-BOIN": counting("boin", accrual={"gap": 5}) | LATE,
    "TITE-BOIN with backfill and losses": counting(
        "boin", accrual=LOST | LOSSES, backfill={"cap": 8}
    )
    | LATE,
    "3+3 with losses": counting("3+3", accrual={"gap": 8, "window": 28} | LOSSES),
    "3+3 with backfill": counting("3+3", accrual=LOST, backfill={"cap": 6}),
    "rolling six": counting("rolling-6", accrual=LOST | LOSSES | {"gap": 4}),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_trials_are_those_that_recommend_would_run(design):
    doses = dosefind.load_design(design).ladder.labels
    rows = [
        {"scenario": "one", "outcome": outcome} | dict(zip(doses, rates, strict=True))
        for outcome, rates in TRUTH.items()
    ]
    result = dosefind.simulate(design, rows, trials=TRIALS, seed=11)
    ends, patients = result.trials_frame(), result.trials_frame(patients=True)
    plain = [PlainTrial(design, TRUTH, trial, 11) for trial in range(TRIALS)]
    for (trial, end), expected in zip(ends.iterrows(), plain, strict=True):
        rows, people = patients[patients.trial == trial + 1], expected.patients
        assert list(zip(rows.cohort, rows.dose, rows.dlt, strict=True)) == [
            (each.cohort, each.dose, each.outcome == "yes") for each in people
        ]
        assert list(rows.get("backfill", 0 * rows.dlt)) == [each.backfill for each in people]
        assert list(rows.start_day) == pytest.approx([each.start for each in people])
        assert list(rows.outcome_day) == pytest.approx([each.end for each in people])
        selected = None if np.isnan(end.selected) else end.selected
        assert tuple(expected.result.advice) == ("stop", selected, end.conclusion)
        assert end.days == pytest.approx(max(each.end for each in people))
        assert end.patients == len(people)

    everyone = [each for trial in plain for each in trial.patients]
    assert any(trial.waits for trial in plain)
    assert any(each.backfill for each in everyone) == ("backfill" in design)
    for key, outcome in (("not_evaluable", "not evaluable"), ("dropout", "off study")):
        assert any(each.outcome == outcome for each in everyone) == (key in design["accrual"])
