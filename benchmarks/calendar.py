"""Trials in calendar time through `dosefind.simulate`, 10,000 of them, on one core."""

from collections.abc import Iterator

from benchmarks.harness import Row
from benchmarks.simulation import BLRM, CRM, SIX, TEN, TRIALS, peer, seconds

LATE = {"cohort_size": 1, "followup": {"window": 28}, "accrual": {"gap": 7}}
ONSET = {"onset": "weibull", "late_share": 0.5}
TITE_BOIN = CRM | {
    "model": {"type": "boin"},
    "followup": {"window": 90},
    "accrual": {"gap": 15} | ONSET,
}
# Scenario 3 of Zhao and others (2024).
BF_BOIN = {
    "doses": [1, 2, 3, 4, 5],
    "target": 0.25,
    "model": {"type": "boin", "stay_on_1_of_3": True},
    "backfill": {"cap": 12, "needs_response": True},
    "accrual": {"gap": 10, "window": 30, "arrivals": "uniform", "when_closed": "lost"} | ONSET,
    "stop": {"max_patients": 30, "enough": {"patients_at_dose": 9}},
}
FIVE = {"dlt": [0.04, 0.12, 0.25, 0.43, 0.63], "response": [0.1, 0.2, 0.3, 0.45, 0.58]}
MONTHLY = {"gap": 10, "window": 28, "when_closed": "lost"}
BACKFILLED = BLRM | {"backfill": {"cap": 12}, "accrual": MONTHLY}
ROLLING = {"doses": CRM["doses"], "target": 0.25, "model": {"type": "rolling-6"}}
LOSSES = ROLLING | {"model": {"type": "3+3"}, "accrual": MONTHLY | {"dropout": 0.1}}

TITESIM = """titesim(truth, skeleton, 0.25, 30, 1, nsim = TRIALS, obswin = 28, rate = 4,
    accrual = "poisson", count = FALSE)"""
TITEGBOIN = """get_oc_TITE_QuasiBOIN(0.25, truth, score = NA, ncohort = 10, cohortsize = 3,
    maxt = 3, accrual = 2, ntrial = TRIALS)"""
BFBOIN = f"""get.oc.bf(TRIALS, target = 0.25, p.true = c{tuple(FIVE["dlt"])}, n.earlystop = 9,
    p.response.true = c{tuple(FIVE["response"])}, three.plus.three = TRUE)"""


def measure() -> Iterator[Row]:
    for name, design, truth, target, in_r in [
        ("TITE-CRM, 30 cohorts of 1", CRM | LATE, SIX, 0.15, ("dfcrm", TITESIM, 30)),
        ("TITE-BLRM, 10 doses, 36 cohorts of 1", BLRM | LATE, TEN, 1.5, None),
        ("BLRM with backfill, 10 doses, 12 cohorts", BACKFILLED, TEN, 2, None),
        ("TITE-BOIN, 10 cohorts", TITE_BOIN, SIX, 0.039, ("TITEgBOIN", TITEGBOIN, 500)),
        ("BF-BOIN, 10 cohorts", BF_BOIN, {"A": FIVE}, 0.08, ("bfboin", BFBOIN, 300)),
        ("Rolling six", ROLLING | {"accrual": MONTHLY}, SIX, None, None),
        ("3+3 with dropouts", LOSSES, SIX, None, None),
    ]:
        found = seconds(design, truth, TRIALS)
        yield Row(name, found, target, None, *(peer(*in_r) if in_r else ()))
