"""Each kind of fault gives the true counts or a question, and ordinary files give no question."""

import io
import tomllib
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

import dosefind
from dosefind.files.listings.reader import Upload, read_trial
from tests.files.support import counts, crm, csv, read, refusal, workbook

LATE = {"followup": {"window": 28}}
HEADER = ["Subject", "Cohort", "Dose (mg)", "DLT"]
ROWS = [[101 + n, 1 + n // 3, (1, 5, 10)[n // 3], "N"] for n in range(9)]
CLEAR = {1: (3, 0, 0, 0), 5: (3, 0, 0, 0), 10: (3, 0, 0, 0)}


def listing(header=None, usual="", *last, before="", after=""):
    """Three cohorts of three without a DLT, and a further column that ends with `last`."""
    cells = [header, *[usual] * (9 - len(last)), *last]
    rows = [
        [*row, cell] if header is not None else row
        for row, cell in zip([HEADER, *ROWS], cells, strict=True)
    ]
    return before + "".join(";".join(map(str, row)) + "\n" for row in rows) + after


def questions(data, settings=None, **options):
    data = csv(data) if isinstance(data, str) else data
    return dosefind.read(crm(**settings or {}), data, **options).questions


def answered(data, which, settings=None, **options):
    """The counts once the printed lines of one answer to the only question are in the design."""
    (question,) = questions(data, settings, **options)
    columns = tomllib.loads("\n".join(question.answers[which].lines()))
    data = csv(data) if isinstance(data, str) else data
    return counts(read_trial(crm(**settings or {}, columns=columns), data, **options))


@pytest.mark.parametrize(
    "column",
    [
        ("Adjudicated DLT", "N", "Y"), ("SRC verdict", "N", "Y"), ("Xq", "No DLT", "DLT"),
        ("DLT term", "", "rash"), ("DLT grade", "", "3"), ("Worst AE", "nausea", "sepsis (DLT)"),
        ("Cycle 1 complete", "Y", "N"), ("Received study drug", "Y", "N"), ("Replaced", "", "Y"),
        ("Xq", "Y", "N", "N"), ("Xq", "fertig", "offen"), ("Xq", "Completed", "Withdrawn"),
        ("Status", "Completed", "Ongoing"), ("Status", "Completed", "On hold"),
        ("Situación", "Valorable", "No valorable"), ("Worst grade", "1", ""),
        ("Reason not evaluable", "", "missed doses"), ("Kit", "Active", "Placebo"),
        ("Comments", "", "SRC ruled it a DLT. Not yet updated"),
        ("Comments", "", "withdrew on day 4"),
        ("Comments", "", "off study and replaced"), ("Comments", "", "formerly 104"),
        ("Comments", "", "Example only"), ("Comments", "", "stopped for DLT"),
        ("Dose given", "1", 5, 5, 5, 5, 5, 5), ("Xq", "mg", "µg"), ("Doses taken", "28", "6"),
        ("Xq", "QD", "BID"), ("Xq", "21/28", "14/28"), ("Arm", "A", "B"), ("Part", "1", "2"),
        ("Days observed", "28", "4"), ("Time on trial (weeks)", "4", "1"), ("Xq", "28", "6", "3"),
        ("Sponsor assessment", "N", "Y"), ("Days from baseline", 30, 4),
        ("Treated at site", "Y", "N"), ("Consent", "Given", "Withdrawn"), ("Cycle", 2, 1),
        ("Last visit", "C2D1", "C1D8"), ("Window fraction", 1, 0.2), ("Doses per day", 1, 2),
        ("Notes", "", "received 5 mg in error"), ("Reason left out", "", "Early progression"),
        ("Evaluable", "Y", "#N/A"), ("DLT reviewed", "Y", "#REF!"), ("Type", "", "Backfill"),
        ("Xq", "oral", "skin", "skin", "skin"), ("Xq", 30, 35, 28, 41, 33, 9),
        ("Xq", 100, 96, 92, 98, 40), ("Xq", "2026-02-20", ""), ("Stage", "Done", "In DLT window"),
        ("Comments", "", "Window runs to 14 March"), ("Comments", "", "Evaluability doubtful"),
        ("Comments", "", "Left the trial in week 1"), ("Comments", "", "Took 10 of 28 doses"),
        ("Lab review complete", "Y", "N"), ("AE qualifies", "N", "Y"), ("Verified", "Y", "N"),
        ("Hospital stay", "", "ICU"), ("Comments", "", "Still being observed"),
        ("Grade", "1", "5"), ("Comments", "", "Cycle 1 not finished"),
        ("Comments", "", "Was given 25 mg"), ("Comments", "", "no DLT yet"),
    ],
    ids=str,
)  # fmt: skip
def test_a_column_that_could_matter_is_asked_about(column):
    text = listing(*column)
    found = questions(text)
    assert found
    assert all(column[0] in question.columns or column[0] == "Days observed" for question in found)


@pytest.mark.parametrize(
    "column",
    [
        ("Smoking status", "Never", "Current"), ("Prior therapy", "Y", "N", "N"),
        ("Prior dose (mg)", "5", "10"), ("Best response", "SD", "NE"),
        ("Biopsy", "Done", "Pending"),
        ("Evaluable for response", "Y", "N"), ("BMI", "22.1", "#DIV/0!"), ("State", "TX", "NE"),
        ("Age group", "<65", ">=65"), ("Data Access Group", "north", "south"), ("SAE", "N", "Y"),
        ("Comments", "", "no DLT, total bilirubin raised"), ("Comments", "", "PK sample pending"),
        ("Comments", "", "not evaluable for response"), ("Comments", "", "withdrew on day 90"),
        ("Comments", "", "cannula replaced"), ("Comments", "", "rash, not considered a DLT"),
        ("Status", "On treatment"), ("Schedule", "BID"), ("Adjudicated DLT", "N"),
        ("Level", 1, 2, 2, 2, 3, 3, 3), ("Days on treatment", "56", "30"),
        ("Worst grade", "1", "3"),
        ("Protocol deviation", "N"), ("DLT term", "None"),
        ("Entered by", "AB", "CD"), ("Investigator", "A", "B"), ("Protocol version", "one", "two"),
        ("Chart no", "", *range(45900, 45000, -100)),
        ("Xq", "Single", "Married"), ("Xq", "N", "Y", "N", "N", "Y", "N", "N", "N", "N"),
        ("Xq", "M", "F"), ("Xq", "Negative", "Positive"), ("Raucher", "nein", "ja"),
        ("Splenomegaly", "N", "Y"), ("Xq (U/L)", 40, 12), ("Comments", "", "Completed DLT period"),
        ("Comments", "", "Discontinued after cycle 4"), ("Comments", "", "Omeprazole 25 mg"),
        ("Comments", "", "Day 8 visit outside its window"),
    ],
    ids=str,
)  # fmt: skip
def test_a_harmless_column_costs_nothing(column):
    assert counts(read(listing(*column))) == CLEAR


@pytest.mark.parametrize(
    ("column", "last"),
    [
        (("DLT period complete", "Y", "N", "N"), (1, 0, 2, 0)),
        (("Status", "Completed", "NE", "Screen failure"), (1, 0, 0, 1)),
        (("Dosed", "Y", "N", "N"), (1, 0, 0, 0)),
    ],
)
def test_columns_that_qualify_an_outcome_are_read(column, last):
    assert counts(read(listing(*column))) == CLEAR | {10: last}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (listing(after="Total;;;2\n"), "do not add up"),
        (listing(before="Records exported: 12\n"), "does not fit the 9 rows"),
        (listing(after="Page 1 of 2\n"), "ends too soon"),
        (listing(after="110;4"), "stops in the middle"),
        (listing(after="# 110;4;25;Y\n"), "commented out"),
        (listing(after='"110, 3, 10, Y"\n'), "no row has"),
        (listing(after="Not yet entered: patient 110 had a DLT\n"), "no row has"),
        (listing(after="Yellow = still within the DLT period\n"), "formatting"),
        (listing(after="† Has not reached day 28\n").replace("109", "109†"), "speaks of patients"),
        (listing(before="All doses are in mg/kg\n"), "another unit"),
        (listing().replace("109;3;10", "109;3;10 mg total (2 x 5 mg)"), "not a dose"),
        (listing().replace(";3;", ";3 (+G-CSF);"), "Which arm"),
        (listing().replace("109", ""), "empty slot"),
        (listing().replace("109", "0104"), "also in row 5"),
        (listing().replace("109", "104b"), "of row 5 again"),
        (listing().replace("109", "109 & 110"), "names a group"),
        (listing().replace("109", "e.g. 000"), "an example"),
        (listing("Site", "A", "B").replace("109", "107"), "also in row 8"),
        (listing().replace(";N", ";").replace("109;3;10;", "109;3;10;Y"), "no row says no"),
        ("Xq,dose,dlt\n" + "P1,1,N\nP2,1,N\nP3,5,N\nP4,5,Y\n" * 2, "column of ids"),
        ("cohort,dose,dlt\n" + "1,1,N\n" * 12, "12 rows and no ids"),
        ("cohort,dose,N,DLTs\n1,1,3,0\n2,5,6,0\n3,10,9,2", "running totals"),
        ("cohort,dose,N,DLTs,Basis\n1,1,3,0,\n2,1,6,0,to date at this dose", "running totals"),
        ("cohort,dose,Cum. patients,Cum. DLT\n1,1,3,0\n2,5,6,1", 'dlts = "Cum. DLT"'),
        ("cohort,dose,N,DLT term,DLTs\n1,5,6,rash,1\n1,5,6,fatigue,1", "of row 2 again"),
        ("cohort,dose,N,DLTs\n1,5,3,1\n2,5,3,0\n1+2,5,6,1", "sum of the other rows"),
        ("cohort,dose,N,Events,Pts affected\n1,5,6,2,1", "does not add up"),
        ("cohort,dose,N,DLTs,Still observed\n1,1,3,0,0\n2,5,3,0,2", "does not add up"),
        ("cohort,dose,N,DLTs,Xq\n1,1,3,0,Shut\n2,5,3,0,Shut\n3,10,3,0,Soon", "a cohort apart"),
        ("cohort,dose,N,DLTs,Xq\n1,1,3,0,0\n2,5,3,0,1\n3,10,3,0,0", "a cohort apart"),
        ("Subject,dose,dlt\n101-C1D1,1,N\n101-C1D8,1,N\n102-C1D1,1,N", "of row 2 again"),
        ("dose,dlt,start_date,dlt_date,followup\n1,Y,2026-01-01,2026-01-20,5", "after the end"),
        (listing("followup", 28, 99, after="Key: 99 = not known\n"), "another meaning"),
        (listing(after="Patient 108 moved abroad in the first week\n"), "speaks of patients"),
        (listing(before="The window of the last patient runs to May\n"), "speaks of patients"),
        ("cohort,dose,dlt,Irinotecan\n" + "1,1,N,120\n2,5,N,120\n3,5,Y,180\n" * 3, "cohort apart"),
    ],
)
def test_rows_that_are_not_what_they_seem(text, cause):
    assert cause in refusal(text)


@pytest.mark.parametrize(
    "text",
    [
        listing(before="Study 7, N = 9\n", after="Total;;;0\nNE = not evaluable\nPage 1 of 1\n"),
        listing(after="Total;18;48;\n"),
        listing("Status", "Completed", after="110;;;;Screen failure\n"),
        listing().replace(";3;", ";3 (10 mg total daily);"),
        listing().replace(";N", " mg BID;N"),
        listing().replace("104;", "Cohort 2\n104;"),
        listing().replace(";1;1;", ";A1;1;").replace(";2;", ";A2;").replace(";3;", ";B1;"),
        "Site,Subject,dose,dlt\n"
        + "".join(f"{s},{n},{d},N\n" for s, d in enumerate(CLEAR) for n in "123"),
        "Dose,DLT/N\n1,0/3\n5,0/3\n10,0/3\nTotal,0/9",
        'Dose,N,"DLT, n (%)"\n1,3,0\n5,3,0 (0)\n10,3,0 (0.0%)\n,9,0',
    ],
)
def test_ordinary_rows(text):
    assert counts(read(text)) == CLEAR


def test_treated_beside_the_other_counts():
    assert counts(read("dose,No. treated,No. evaluable,No. with DLT\n5,7,6,1")) == {5: (6, 1, 0, 1)}
    assert counts(read("dose,Enrolled,DLTs,In follow-up\n5,3,0,2")) == {5: (1, 0, 2, 0)}
    assert counts(read("dose,N,DLT\n5,6,1 (17)")) == {5: (6, 1, 0, 0)}


def test_answers_give_the_reading_that_they_describe():
    assert answered(listing("Adjudicated DLT", "N", "Y"), 0)[10] == (3, 1, 0, 0)
    assert answered(listing("Cycle 1 complete", "Y", "N"), 0)[10] == (2, 0, 1, 0)
    assert answered(listing("Xq", "Completed", "Withdrawn"), 2)[10] == (2, 0, 0, 1)
    assert answered(listing("Arm", "A", "B", "B"), 1) == {10: (2, 0, 0, 0)}
    running = "cohort,dose,N (cumulative),DLTs (cumulative)\n1,1,3,1\n2,5,7,3"
    assert answered(running, 0) == {1: (3, 1, 0, 0), 5: (4, 2, 0, 0)}


def test_a_column_that_the_report_shows_is_not_called_unread():
    trial = read("dose,dlt,Reason,Age\n5,N,,61\n5,NE,Missed doses,58")
    assert trial.reading.columns["reason"] == "Reason"
    assert 'Columns not read: "Age".' in trial.reading.notes


def test_where_says_how_many_rows_it_left_out():
    trial = read(listing("Part", 1, 2, 2), crm(columns={"where": {"part": 1}}))
    assert (
        '2 rows passed over as left out by "part" in columns.where: 9 and 10.'
        in trial.reading.notes
    )
    assert "leave no patients" in refusal(listing("Part", 1), crm(columns={"where": {"Part": 3}}))
    assert "Fill it in" in refusal(listing("Part", 1, ""), crm(columns={"where": {"Part": 1}}))


def test_a_no_needs_its_follow_up():
    assert answered(listing(), -1, LATE) == CLEAR
    assert counts(read(listing("Days on study", 28, 6), crm(**LATE)))[10] == (2, 0, 1, 0)
    marked = listing("followup", "", 6).replace("N;6", "pending;6")
    assert counts(read(marked, crm(**LATE)))[10] == (2, 0, 1, 0)
    for column in (("followup", 28, ""), ("followup", 28, 999), ("Follow-up", 1, 0.25)):
        assert questions(listing(*column), LATE)
    seen = "dose,dlt,start_date,Last assessment\n5,N,2026-03-16,2026-03-20"
    assert read(seen, crm(**LATE)).records[0].followup == 4
    assert questions("dose,dlt,start_date,followup,Died\n5,N,2026-03-16,28,2026-03-20", LATE)
    assert questions("dose,dlt,start_date\n5,N,2026-03-16", as_of="2026-03-20")


def test_an_undated_dlt_counts_once_its_window_is_over():
    text = "dose,dlt,start_date\n5,Y,2026-03-01"
    assert counts(read(text, crm(**LATE), as_of="2026-03-29")) == {5: (1, 1, 0, 0)}
    assert "undated DLT" in refusal(text, crm(**LATE), as_of="2026-03-28")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_follow_up_as_a_duration(frame):
    days = [timedelta(28), timedelta(3, hours=12)]
    days = np.array(days, "timedelta64[ns]") if frame is dict else days
    trial = read_trial(crm(**LATE), frame({"dose": [5, 5], "dlt": [0, 0], "followup": days}))
    assert {(r.pending, r.followup) for r in trial.records} == {(0, 28), (1, 3.5)}


def test_a_dose_that_was_once_single_precision():
    assert read(f"dose,dlt\n{float(np.float32(0.1))},no", crm((0.1, 0.2))).current == 0.1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,1,N,2026-03-01,\n2,5,N,2026-02-01,", "before cohort 1 began"),
        ("1,1,N,2026-01-01,\n2,5,Y,2026-02-01,\n1,1,N,2026-03-01,", "at another dose"),
        ("1,1,N,2026-01-01,\n1,1,N,2027-01-02,", "Check both years"),
        ("1,1,Y,2026-01-01,2027-01-05", "Check both years"),
    ],
)
def test_dates_that_contradict(rows, cause):
    text = f"cohort,dose,dlt,start_date,dlt_date\n{rows}"
    assert cause in refusal(text)
    assert read(text, crm(columns={"check_dates": False})).records


def test_dates_order_labels_and_never_regroup_them():
    rows = [f"Expansion,5,N,2026-03-0{day}" for day in range(1, 5)]
    trial = read("\n".join(["cohort,dose,dlt,start_date", *rows, "1,5,N,2026-01-01"]))
    assert trial.cohorts == ("1", "Expansion")
    assert [record.cohort for record in trial.records] == [0, 1, 1, 1, 1]


def edited(change):
    book = openpyxl.Workbook()
    for row in (HEADER, *ROWS):
        book.active.append(row)
    change(book.active)
    book.save(content := io.BytesIO())
    return Upload("patients.xlsx", content.getvalue())


def strike(sheet):
    sheet["A10"].font = Font(strike=True)


@pytest.mark.parametrize(
    ("cell", "attribute", "value", "cause"),
    [
        ("D10", "value", "#REF!", "spreadsheet error"),
        ("D10", "value", "=D9", "without a current value"),
        ("D10", "value", CellRichText(TextBlock(InlineFont(strike=True), "N")), "struck through"),
        ("D10", "comment", Comment("Provisional: day 9 of 28", ""), "Provisional"),
        ("C10", "number_format", '0 "mg/kg"', "never converted"),
    ],
)
def test_what_a_workbook_shows_besides_values(cell, attribute, value, cause):
    assert cause in refusal(edited(lambda sheet: setattr(sheet[cell], attribute, value)))


def test_a_struck_row_can_be_left_out_or_counted():
    assert answered(edited(strike), 0)[10] == (2, 0, 0, 0)
    assert answered(edited(strike), 1) == CLEAR


def test_a_formula_that_was_never_calculated_is_not_its_placeholder():
    assert "without a current value" in refusal(workbook({"A": [HEADER, [1, 1, 5, "=1*1"]]}))


def test_day_numbers_from_1904():
    def change(sheet):
        sheet.parent.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
        for row, text in enumerate(
            ["start_date", *[(date(2026, 3, 4) - date(1904, 1, 1)).days] * 9]
        ):
            sheet.cell(row + 1, 5, text)

    assert read_trial(crm(), edited(change)).records[0].start == date(2026, 3, 4)


def test_several_sheets_as_one_listing():
    later = [["DLT in cycle 1", "Dose", "Cohort", "Patient"], ["Y", 25, 4, 110]]
    book = workbook({"Early": [HEADER, *ROWS], "Notes": [["Read me"]], "Late": later})
    assert answered(book, 0) == CLEAR | {25: (1, 1, 0, 0)}
    result = dosefind.read(crm(columns={"sheet": ["early", "late"]}), book)
    assert (result.rows[-1].sheet, result.rows[-1].row, result.rows[-1].dlts) == ("Late", 2, 1)


@pytest.mark.parametrize(
    ("rows", "matters"),
    [
        ([[110, 4, 25, "Y"]], True),
        ([HEADER, [101, 4, 25, "N"]], True),
        ([["Subject", 110], ["Dose", 25], ["DLT", "Y"]], True),
        ([["Subject", "DLT term"], [109, "rash"]], True),
        ([["Subject", "Result"], [108, 0], [109]], True),
        ([["Dose", "N", "DLTs"], [1, 3, 0], [5, 3, 0], [10, 3, 1]], True),
        ([["Dose", "N", "DLTs"], [1, 3, 0], [5, 3, 0], [10, 3, 0]], False),
        ([["Subject", "Age", "Smoker"], [109, 50, "Y"]], False),
        ([["Level", "Dose"], [1, 1], [2, 5]], False),
    ],
)
def test_another_sheet(rows, matters):
    assert bool(questions(workbook({"Main": [HEADER, *ROWS], "Other": rows}))) == matters


@pytest.mark.parametrize("given", [[2, 3, 4, 10], [10, 20, 20, 50]], ids=["most rows", "a sum"])
def test_unplanned_amounts_that_look_like_a_slip_can_be_confirmed(given):
    """As when an amendment has dropped the first doses. Any further amount is asked about again."""
    model = {"type": "blrm", "reference_dose": 40, "mean": [-2, 0], "sd": [1, 1]}
    design = {"doses": [10, 20, 40], "target": 0.25, "model": model}
    rows = pd.DataFrame({"cohort": [1, 2, 3, 4], "dose": given, "patients": 3, "dlts": 0})
    answer = dosefind.read(design, rows).questions[0].answers[0]
    settled = design | {"columns": tomllib.loads("\n".join(answer.lines()))}
    found = {row.dose: row.evaluated for row in dosefind.recommend(settled, rows).doses}
    assert found == {40: 0, 20: 0} | {dose: 3 * given.count(dose) for dose in given}
    assert dosefind.read(settled, rows.assign(dose=[6, 7, 8, 10])).questions
