from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dosefind.files.listings.reader import read_trial
from tests.files.support import blrm, codes, counts, crm, read, refusal, workbook

OUTCOMES = {
    (1, 1, 0, 0): ["Y", "yes", "TRUE", "1", "1.0", "DLT", " Yes\u00a0"],
    (1, 0, 0, 0): ["N", "no", "0", "FALSE", "No DLT"],
    (0, 0, 1, 0): ["Pending", "ongoing", ""],
    (0, 0, 0, 1): ["NE", "not evaluable", "Non-evaluable"],
}


@pytest.mark.parametrize(("cell", "meant"), [(c, m) for m, cs in OUTCOMES.items() for c in cs])
def test_outcomes(cell, meant):
    assert counts(read(f"dose,dlt\n5,{cell}")) == {5: meant}


@pytest.mark.parametrize("cell", ["NA", "UNK", "2", "-1", "0.1", "N/A", "-", "no?", "None"])
def test_other_outcomes_are_refused_with_their_place(cell):
    message = refusal(f"Listing\n\ndose,DLTYN\n5,no\n5,{cell}")
    assert f'patients.csv, row 5, column "DLTYN": "{cell}"' in message
    assert "pending" in message


def test_all_faults_come_together_in_row_order():
    lines = refusal("patient,dose,dlt\nA,5,maybe\nB,lots,no\nA,5,no").splitlines()
    lines = [line for line in lines if not line.startswith(" ")]
    assert [line.split(":")[0] for line in lines] == [
        'patients.csv, row 2, column "dlt"',
        'patients.csv, row 3, column "dose"',
        'patients.csv, row 4, column "patient"',
    ]
    assert "also in row 2" in lines[2]


def test_a_blank_outcome_is_listed():
    (warning,) = read("patient,dose,dlt\n007,5,\n008,5,no").warnings
    assert warning.code == "blank-outcome"
    assert "007" in warning.message


def test_evaluable():
    assert counts(read("dose,dlt,evaluable\n5,no,\n5,no,no")) == {5: (1, 0, 0, 1)}
    assert counts(read("dose,dlt,evaluable\n5,no,\n5,no,yes\n5,yes,")) == {5: (2, 1, 1, 0)}
    assert "A DLT always counts" in refusal("dose,dlt,evaluable\n5,yes,no")
    assert "contradicts" in refusal("dose,dlt,evaluable\n5,NE,yes")


@pytest.mark.parametrize(
    ("cell", "dose"), [("50 mg", 50), ("50mg", 50), ("2,5", 2.5), ("2.50 MG", 2.5), ("5e1", 50)]
)
def test_doses(cell, dose):
    assert read(f"dose;dlt\n{cell};no").current == dose


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("50 µg", "never converted"), ("0.05 g", "never converted"), ("DL2", "dose level"),
     ("-5", "not a dose"), ("5-10", "not a dose"), ("2 x 5 mg", "not a dose"),
     ("5-10 mg", "not a dose"),
     ("1e999", "not a dose"), ("0", "no drug"), ("", "merged cells")],
)  # fmt: skip
def test_other_doses_are_refused_by_a_blrm_too(cell, cause):
    assert cause in refusal(f"dose;dlt\n5;no\n5;no\n{cell};no", blrm())


@pytest.mark.parametrize("spelling", ["µg/m²", "ug/m2", "mcg/m^2", "μg / m2"])
def test_spellings_of_a_unit(spelling):
    assert read(f"dose,dlt\n5 {spelling},no", crm(unit="µg/m2")).current == 5


def test_mixed_units_are_refused_when_the_design_has_none():
    assert "mixes the units" in refusal("dose,dlt\n5 mg,no\n5 g,no", crm(unit=""))


def test_thousands_marks():
    assert read('dose,dlt\n"1,250",no', crm((500, 1250))).current == 1250
    assert read("dose;dlt\n1.250;no", crm((500, 1250))).current == 1250
    assert read("dose;dlt\n1,250;no", crm((1.25, 500))).current == 1.25
    assert "could be 1.25 or 1250" in refusal("dose;dlt\n1.250;no", crm((1.25, 1250)))
    assert "could be 1.25 or 1250" in refusal("dose,dlt\n1.250,no", blrm((500, 1250)))
    stated = crm((1.25, 1250), columns={"decimal": ","})
    assert read("dose;dlt\n1.250;no", stated).current == 1250


def test_rounding_matches_a_dose_but_a_near_miss_never_does():
    doses = [0.1 * k for k in (1, 2, 3)]
    assert read("dose,dlt\n0.3,no", crm(doses)).current == doses[2]
    text = "dose,dlt\n0.1,no\n0.3,no\n0.31,no"
    assert "only a blrm" in refusal(text, crm(doses))
    trial = read(text, blrm(doses))
    assert (trial.current, codes(trial)) == (0.31, ["unplanned-dose"])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_single_precision_doses(frame):
    data = frame({"dose": np.array([0.1], np.float32), "dlt": [False]})
    assert read_trial(crm((0.1, 0.2)), data).current == 0.1


@pytest.mark.parametrize("doses", [(10, 20, 40), (1, 2.5, 5)])
def test_levels_are_never_tiny_amounts(doses):
    assert "dose levels or another unit" in refusal("dose,dlt\n1,no\n2,no", blrm(doses))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("3,4", "more than the 3"), ("3,", "Write 0"), (",1", "Write 0"), ("2.5,0", "not a count"),
     ("-3,0", "not a count"), ("3,1/4", "not out of 3"),
     ("3,1 (3)", "percentage"), ("2000000,0", "not a count")],
)  # fmt: skip
def test_bad_counts(row, cause):
    assert cause in refusal(f"dose,patients,dlts\n5,{row}")


def test_rows_without_patients_are_no_cohort():
    trial = read("cohort,dose,patients,dlts,pending\n1,1,3,1,2\n2,5,0,0,\n3,10,,,")
    assert (counts(trial), trial.current) == ({1: (3, 1, 2, 0)}, 1)


def starts(*cells, design=None):
    rows = [{"dose": 5, "dlt": "no", "start_date": cell} for cell in cells]
    return [record.start for record in read_trial(design or crm(), rows).records]


@pytest.mark.parametrize(
    "cell",
    ["2026-03-04", "04MAR2026", "4 Mar 2026", "04.03.2026", "4-Mar-26", "March 4, 2026", 46085,
     "2026/3/4", "20260304", "2026-03-04T23:30:00-05:00", "04MAR2026:09:30:00", date(2026, 3, 4),
     datetime(2026, 3, 4, 23, 59), pd.Timestamp("2026-03-04"), np.datetime64("2026-03-04")],
)  # fmt: skip
def test_dates(cell):
    assert starts(cell) == [date(2026, 3, 4)]


def test_the_order_of_day_and_month_must_be_settled():
    assert starts("03/04/2026", "25/04/2026")[0] == date(2026, 4, 3)
    assert starts("03/04/2026", "04/25/2026")[0] == date(2026, 3, 4)
    stated = crm(columns={"date_order": "month-first"})
    assert starts("03/04/2026", design=stated) == [date(2026, 3, 4)]
    assert "date_order" in refusal("dose,dlt,start_date\n5,no,03/04/2026")
    assert "date_order" in refusal("dose,dlt,start_date\n5,no,13/04/2026\n5,no,04/13/2026")
    assert "not a possible date" in refusal("dose,dlt,start_date\n5,no,13/04/2026", stated)


@pytest.mark.parametrize("cell", ["2026-02-30", "2026-03", "UNMAR2026", "before 4 Mar 2026", "14"])
def test_other_dates_are_refused(cell):
    assert f'"{cell}" is not a' in refusal(f"dose,dlt,start_date\n5,no,{cell}")


def test_dates_that_excel_half_converted_are_refused():
    rows = [["dose", "dlt", "start_date"], [5, "no", date(2026, 3, 4)], [5, "no", "25/04/2026"]]
    assert "swapped day and month" in refusal(workbook({"Data": rows}))
