"""`read`, and a file of adverse events. All the patients are invented."""

import json
from datetime import date

import pytest

import dosefind
from dosefind.cli.main import main
from dosefind.core.trial import Details
from dosefind.files.listings.reader import read_trial
from tests.files.support import counts, crm, csv, refusal

ADSL = """
    USUBJID,TRT01A,TRT01AN,COHORT,TRTSDT,SAFFL,DLTEVLFL,Reason not evaluable
    S-1,ZX-101 1 mg QD,1,Cohort 1,2026-01-05,Y,Y,
    S-2,ZX-101 5 mg QD,2,Cohort 2,2026-02-09,Y,Y,
    S-3,ZX-101 5 mg QD,2,Cohort 2,2026-02-10,Y,,Missed doses
    S-4,Screen Failure,,,,,,
"""
ADAE = """
    USUBJID,AEDECOD,AETOXGR,ASTDT,DLTFL
    S-1,Nausea,1,2026-01-08,
    S-2,Rash,3,2026-02-20,Y
    S-2,ALT increased,4,2026-02-15,Y
"""
TRUE = {1: (1, 0, 0, 0), 5: (1, 1, 0, 1)}


def test_events_give_outcomes_and_details():
    trial = read_trial(crm(), csv(ADSL), events=csv(ADAE))
    assert counts(trial) == TRUE
    assert [record.details for record in trial.records] == [
        None,
        Details(term="Rash; ALT increased", grade="4", onset=date(2026, 2, 15)),
        Details(reason="Missed doses"),
    ]


def test_the_meeting_report_shows_the_details_and_both_files():
    document = dosefind.recommend(crm(), csv(ADSL), events=csv(ADAE)).document()
    (dlt,) = document.table("dlts").rows
    assert {"S-2", "5 mg", "Rash; ALT increased", "4", "2026-02-15"} <= set(dlt)
    assert document.table("not evaluable").rows == [["S-3", "5 mg", "Missed doses"]]
    assert [source.role for source in document.sources] == ["Patient data", "Adverse events"]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (ADAE.replace("S-2,Rash", "S-9,Rash"), "is not a patient"),
        (ADAE.replace("S-2,Rash", "S-3,Rash"), "A DLT always counts"),
        (ADAE.replace("DLTFL", "Flag"), "no column for dlt"),
        (ADAE.replace("20,Y", "20,#REF!"), "spreadsheet error"),
        (ADAE.replace("2026-02-20", "2026-02"), "not a whole date"),
    ],
)
def test_events_that_do_not_fit(events, cause):
    assert cause in refusal(ADSL, events=csv(events))


def test_events_need_a_table_and_must_agree_with_it():
    assert "table of patients" in refusal(None, events=csv(ADAE))
    assert "disagrees" in refusal("USUBJID,dose,dlt\nS-1,1,N\nS-2,5,N", events=csv(ADAE))


def test_read_accounts_for_each_row_and_column():
    result = dosefind.read(crm(), csv(ADSL), events=csv(ADAE))
    frame = result.to_frame()
    assert list(frame["row"]) == [2, 3, 4, 5]
    assert list(frame["note"]) == ["", "", "", "never dosed"]
    roles = {column.header: column.role for column in result.columns}
    assert (roles["TRT01A"], roles["TRT01AN"]) == ("dose", None)
    assert json.loads(json.dumps(result.to_dict())) == result.to_dict()
    assert "3 treated" in repr(result)


def test_the_command_prints_every_question_and_exits_2(tmp_path, capsys):
    design, data = tmp_path / "design.toml", tmp_path / "patients.csv"
    design.write_text(crm().to_toml())
    data.write_text("dose,dlt,Arm,Final DLT\n5,N,A,N\n5,N,B,Y\n")
    assert main(["read", str(design), str(data), "--json"]) == 2
    arm, outcome = json.loads(capsys.readouterr().out)["questions"]
    assert (arm["rows"], arm["columns"], outcome["columns"]) == ([3], ["Arm"], ["Final DLT"])
    assert arm["answers"][0]["settings"] == {"where": {"Arm": "A"}}
    design.write_text(design.read_text() + '[columns]\nwhere = { Arm = "A" }\n')
    assert main(["read", str(design), str(data)]) == 0
