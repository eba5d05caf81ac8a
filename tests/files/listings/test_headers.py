import pytest

from tests.files.support import blrm, codes, counts, crm, read, refusal


@pytest.mark.parametrize(
    "header",
    [
        "SUBJID;DOSE;DLTYN",
        "USUBJID;Dose (mg);DLTFL",
        "Patient ID;dose_mg;DLT?",
        " Subject # ;Dose in mg;DLT (Y/N)",
        "pt;Dose [mg];Dose-limiting toxicity",
    ],
)
def test_patient_headers(header):
    trial = read(f"{header}\n002;5;Y\n003;5;N")
    assert counts(trial) == {5: (2, 1, 0, 0)}
    assert {record.patient for record in trial.records} == {"002", "003"}


@pytest.mark.parametrize(
    "header",
    ["num_patients,num_toxicities", "Npat,Ntox", "n,events", "N,DLT", "Evaluable,# DLTs",
     "Treated,Patients with DLT"],
)  # fmt: skip
def test_count_headers(header):
    assert counts(read(f"dose,{header}\n5,6,1")) == {5: (6, 1, 0, 0)}


def test_adam_listing():
    trial = read("""
        STUDYID,SUBJID,USUBJID,DOSE,DOSEU,DLTFL,DLTEVLFL,TRTSDT,EFFFL
        S1,1,S1-A-1,1,mg,N,Y,05JAN2026,Y
        S1,1,S1-B-1,5,mg,,N,04MAR2026,N
    """)
    assert trial.reading.columns["patient"] == "USUBJID"
    assert counts(trial) == {1: (1, 0, 0, 0), 5: (0, 0, 0, 1)}
    assert trial.current == 5
    assert '"EFFFL"' in " ".join(trial.reading.notes)


def test_the_design_names_other_columns_and_settles_rivals():
    text = "Dosis,DLT,DLT?,Toxicity\n5,no,yes,no"
    design = crm(columns={"dose": "dosis", "dlt": "DLT?"})
    assert counts(read(text, design)) == {5: (1, 1, 0, 0)}
    assert 'no column "dosis"' in refusal("dose,DLT?\n5,no", design)


def test_amounts_are_preferred_to_levels_beside_them():
    assert counts(read("Dose level,Dose,DLT\n3,5,no")) == {5: (1, 0, 0, 0)}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dose,DLT,DLTFL\n5,no,yes", 'column "DLTFL": "yes" disagrees with "DLT"'),
        ("dose,dlt,dlt\n5,no,yes", "rename one"),
        ("planned dose,actual dose,dlt\n5,1,no", "Which dose was given?"),
        ("dose,n,dlts,pending\n5,4,1,1", "may or may not include"),
        ("Dose A,Dose B,dlt\n5,1,no", "Which dose was given?"),
        ("dose,dlts\n5,1", "no column for patients"),
        ("dose,Number in group,DLT\n5,3,1", "may count patients"),
        ("id,dose,n,dlt\n1,5,3,1", "may count patients"),
        ("patients,dose,dlt\n1,5,0\n2,5,0\n3,5,1\n4,5,0", "numbering of patients"),
        ("dose,dlt,evalauble\n5,no,no", "evaluable = "),
        ("dose,dlt,Evaluable per SRC\n5,no,no", "evaluable = "),
        ("Dose (mg/kg),dlt\n5,no", "never converted"),
        ("dose,unit,dlt\n5,µg,no", "never converted"),
        ("dose,dlt,Follow-up (weeks)\n5,no,4", "not in days"),
        ('dose,"DLT (0=yes, 1=no)"\n5,0', "codes a DLT as 0"),
        ("dose,DLT (grade)\n5,0", "no column for dlt"),
    ],
)
def test_a_doubtful_header_is_refused(text, cause):
    assert cause in refusal(text)


def test_ignore_passes_over_a_lookalike():
    design = crm(columns={"ignore": ["Queries pending"]})
    assert counts(read("dose,dlt,Queries pending\n5,no,yes", design)) == {5: (1, 0, 0, 0)}


def test_levels_that_happen_to_be_doses_are_refused_under_a_level_header():
    design = blrm((2, 3, 4, 6))
    assert "may be a dose level" in refusal("Dose level,dlt\n2,no\n3,no", design)
    assert read("Dose level,dlt\n2 mg,no\n3 mg,no", design).current == 3


def test_a_comment_that_agrees_with_the_outcome_costs_nothing():
    assert codes(read("dose,dlt,comment\n5,NE,Not evaluable: withdrew\n5,no,")) == []
