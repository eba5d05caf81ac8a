import pytest

from dosefind import InputError
from dosefind.files.listings.reader import read_trial
from tests.files.support import codes, crm, read, refusal

DATED = """
    patient,dose,dlt,start_date,dlt_date
    A,1,no,2026-01-01,
    B,1,yes,2026-01-08,2026-01-10
    C,5,no,2026-01-15,
"""


def late(weight="linear"):
    return crm(followup={"window": 28, "weight": weight})


def states(trial):
    return {r.patient: (r.evaluated, r.dlts, r.pending, r.followup) for r in trial.records}


def test_looking_back():
    """First doses on days 0, 7 and 14, and a DLT on day 9."""
    assert states(read(DATED, late(), as_of="2026-01-11")) == {
        "A": (0, 0, 1, 10),
        "B": (1, 1, 0, 2),
    }
    assert states(read(DATED, late(), as_of="2026-01-09")) == {"A": (0, 0, 1, 8), "B": (0, 0, 1, 1)}
    assert read(DATED, late(), as_of="2026-01-14").current == 1
    assert read(DATED, late(), as_of="2025-12-31").records == ()


def test_the_window_closes_on_its_last_day():
    assert states(read(DATED, late(), as_of="2026-01-28"))["A"] == (0, 0, 1, 27)
    assert states(read(DATED, late(), as_of="2026-01-29"))["A"] == (1, 0, 0, 28)


def test_a_patient_dosed_that_day_is_pending_under_any_design():
    for design in (late(), crm()):
        assert states(read(DATED, design, as_of="2026-01-15"))["C"] == (0, 0, 1, 0)


def test_a_followup_column():
    text = (
        "patient,dose,dlt,followup\nA,5,no,28\nB,5,no,14 days\nC,5,yes,3\nD,5,no,\nE,5,pending,40"
    )
    assert states(read(text, late())) == {
        "A": (1, 0, 0, 28),
        "B": (0, 0, 1, 14),
        "C": (1, 1, 0, 3),
        "D": (1, 0, 0, None),
        "E": (0, 0, 1, 40),
    }


def test_follow_up_is_no_longer_than_was_observed():
    text = "patient,dose,dlt,followup,start_date\nA,5,no,10,2026-01-01"
    assert states(read(text, late(), as_of="2026-03-01"))["A"] == (0, 0, 1, 10)
    assert states(read(text, late(), as_of="2026-01-04"))["A"] == (0, 0, 1, 3)


def test_a_late_dlt_is_pointed_out():
    assert codes(read("dose,dlt,followup\n5,yes,29", late())) == ["late-dlt"]


@pytest.mark.parametrize(
    ("text", "as_of", "cause"),
    [
        ("dose,dlt,start_date\n5,pending,2026-01-01", None, "needs the days followed"),
        ("dose,dlt\n5,yes", None, "day of onset"),
        ("dose,patients,dlts,pending\n5,3,0,1", None, "one row per patient"),
        ("dose,dlt,start_date\n5,yes,2026-01-01", "2026-02-01", "undated DLT"),
        ("dose,dlt,followup\n5,no,3", "2026-02-01", "start_date column"),
        ("dose,dlt,start_date\n5,no,", "2026-02-01", "date of the first dose"),
        (DATED.replace("01-10", "01-07"), None, "before the first dose"),
        (DATED.replace("yes", "no"), None, "dates a DLT"),
        (DATED, "today", 'as_of: "today"'),
        (DATED, "03/04/2026", "day or the month first"),
        ("dose,dlt,followup\n5,no,-1", None, "not a number of days"),
        ("dose,dlt,followup\n5,no,4 weeks", None, "not a number of days"),
        ("dose,dlt,Follow-up so far\n5,no,4", None, 'followup = "Follow-up so far"'),
    ],
)
def test_refusals(text, as_of, cause):
    assert cause in refusal(text, late("adaptive"), as_of=as_of)


def test_an_outcome_string_has_no_times():
    with pytest.raises(InputError, match="how long"):
        read_trial(late(), "1NNP")
    with pytest.raises(InputError, match="as_of needs"):
        read_trial(late(), "1NNN", as_of="2026-01-01")
