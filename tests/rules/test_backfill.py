"""Where a meeting opens backfill."""

import numpy as np
import pytest

import dosefind
from tests.designs import blrm, crm

BF_BOIN = {
    "doses": [1, 2, 3, 4, 5],
    "target": 0.25,
    "model": {"type": "boin", "stay_on_1_of_3": True},
    "backfill": {"cap": 12},
    "stop": {"max_patients": 30},
}


def listing(patients, dlts, doses=(1, 2, 3, 4, 5), pending=0, responded=None):
    """A cohort of 3 at each dose in turn. Any more there are backfill, and have its DLTs first."""
    rows = []
    for level, (n, y) in enumerate(zip(patients, dlts, strict=True)):
        for place in range(n):
            row = {
                "patient": f"P{len(rows)}",
                "cohort": level + 1,
                "dose": doses[level],
                "dlt": "no",
            }
            row |= {"backfill": "yes" if place >= 3 else "no"}
            row |= {"dlt": "yes"} if place >= n - y else {}
            if responded:
                row["response"] = "yes" if responded[level] and not place else "no"
            rows.append(row)
    for row in rows[len(rows) - pending :]:
        row["dlt"] = "pending"
    return rows


@pytest.mark.parametrize(
    ("patients", "dlts", "expected"),
    [
        ([3, 9, 3], [0, 1, 0], {1: 9, 2: 3}),
        ([3, 12, 3], [0, 1, 0], {1: 9}),
        # 3 in 9 is over λ_d = 0.298, but 3 in 12 with the next dose is not.
        ([3, 9, 3], [0, 3, 0], {1: 9, 2: 3}),
        ([3, 9, 3], [0, 3, 1], {1: 9}),
        # The closure of the lowest dose carries upwards.
        ([6, 3, 3], [3, 0, 0], {}),
    ],
)
def test_boin_opens_and_closes_as_bf_boin(patients, dlts, expected):
    decision = dosefind.recommend(BF_BOIN, listing(patients, dlts)).to_dict()["decision"]
    assert dict(zip(decision["backfill"], decision["backfill_places"], strict=True)) == expected


@pytest.mark.parametrize(
    ("patients", "dlts", "responded", "expected", "dose"),
    [
        ([3, 9, 3], [0, 1, 0], [0, 1, 0], (2,), 4),
        ([3, 9, 3], [0, 2, 0], [0, 1, 0], (2,), 4),
        ([3, 9, 3], [0, 4, 1], [1, 1, 0], (1,), 1),
        ([3, 3, 3], [0, 0, 0], [0, 0, 1], (), 4),
        ([3, 3, 3], [0, 0, 0], [1, 0, 0], (1, 2), 4),
    ],
)
def test_a_response_opens_its_dose_and_those_above(patients, dlts, responded, expected, dose):
    # Worked by hand from the rules of Zhao and others (2024).
    design = BF_BOIN | {"backfill": {"needs_response": True}}
    decision = dosefind.recommend(design, listing(patients, dlts, responded=responded)).decision
    assert (decision.backfill, decision.dose) == (expected, dose)


def test_backfill_goes_on_while_the_cohort_is_awaited():
    result = dosefind.recommend(BF_BOIN, listing([3, 5, 3], [0, 0, 0], pending=3))
    assert (result.action, result.decision.backfill) == ("wait", (1, 2))
    assert "open at 2 for 7 patients and 1 for 9 patients" in " ".join(str(result).split())


def test_the_total_limits_every_dose():
    data = listing([4, 6, 3], [0, 0, 0])
    places = [
        dosefind.recommend(BF_BOIN | {"backfill": {"total": total}}, data).decision.backfill_places
        for total in (4, 6, 11)
    ]
    assert places == [(), (2, 2), (7, 6)]


@pytest.mark.parametrize("stop", [{"max_patients": 12}, {"enough": {"patients": 12}}])
def test_backfill_patients_do_not_count_towards_the_size_of_the_trial(stop):
    design = crm(doses=[1, 2, 3, 4, 5], stop=stop)
    data = listing([3, 6, 3], [0, 1, 1])
    assert dosefind.recommend(design, data).action == "stop"
    assert dosefind.recommend(design | {"backfill": {}}, data).action != "stop"


def test_a_full_trial_opens_nothing():
    design = BF_BOIN | {"stop": {"max_patients": 9}}
    result = dosefind.recommend(design, listing([3, 3, 3], [0, 0, 0], pending=3))
    assert (result.action, result.decision.backfill) == ("wait", ())
    assert {each.closed_by for each in result.backfill} == {"the trial is full"}


def test_a_model_never_opens_a_barred_dose():
    doses, random, closed, opened = [1, 2, 4, 8, 16], np.random.default_rng(3), 0, 0
    design = dosefind.load_design(blrm(doses=doses, backfill={}))
    for _ in range(25):
        patients = [*random.integers(3, 10, 3).tolist(), 3]
        result = dosefind.recommend(
            design, listing(patients, random.binomial(patients, 0.2), doses)
        )
        barred = {row.dose for row in result.doses[:3] if row.p_over > 0.25}
        assert not barred & set(result.decision.backfill)
        closed, opened = closed + len(barred), opened + len(result.decision.backfill)
    assert closed
    assert opened


def test_without_the_table_nothing_is_open():
    assert dosefind.recommend(crm(), "1NNN 2NNN").to_dict()["decision"]["backfill"] == []
