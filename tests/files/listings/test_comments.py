"""What free text and side columns say of a patient. The listings are invented and model-written."""

from datetime import date, timedelta

import pytest

import dosefind
from dosefind.files.listings.questions import as_accepted
from dosefind.files.listings.reader import read_trial
from tests.files.support import blrm, counts, crm, workbook

LATE = {"followup": {"window": 28}}
TRUE = {1: (3, 0, 0, 0), 5: (3, 0, 0, 0), 10: (3, 1, 0, 0)}
EARLIER, WITH_DLT, LATEST = 4, 7, 8
STARTS = [date(2026, 1, 5) + timedelta(42 * (n // 3) + n % 3) for n in range(9)]
FOLLOWED = {"Follow-up (days)": [28] * 9}


def column(usual, odd, at=EARLIER):
    return [odd if n == at else usual for n in range(9)]


def after(days):
    pairs = zip(STARTS, days, strict=True)
    return ["" if n is None else str(start + timedelta(n)) for start, n in pairs]


def table(further=None):
    """Three cohorts of three, at 1, 5 and 10 mg, with a DLT in the eighth patient."""
    return {
        "Subject": [f"01-00{n + 1}" for n in range(9)],
        "Cohort": [1 + n // 3 for n in range(9)],
        "Dose (mg)": [(1, 5, 10)[n // 3] for n in range(9)],
        "DLT": column("N", "Y", WITH_DLT),
        **(further or {}),
    }


def rows(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def asked(data, design=None, **options):
    """The place of each question."""
    questions = dosefind.read(design or crm(), data, **options).questions
    return [(question.columns[:1], question.rows) for question in questions]


def at(header, index):
    return [((header,), (index + 1,))]


@pytest.mark.parametrize("row", [EARLIER, LATEST])
@pytest.mark.parametrize(
    "text",
    [
        "Only took about half of the capsules", "Ran out of supply for a fortnight",
        "Compliance approx. 50%", "Diary shows 11 capsules", "Stopped due to G2 nausea",
        "Moved to hospice on day 10", "Passed away C1D12", "Incarcerated",
        "Family asked to end participation", "Did not return after day 8 visit",
        "Gr 4 thrombocytopenia lasting 9 days", "Grade 3 rash, related", "ALT 12x baseline",
        "Platelets 18, SRC to discuss Friday", "Biopsy caused a severe bleed",
        "Doing well, reaches day 28 next Tuesday", "Day 15 visit done, next visit booked",
        "Patient sorti d'essai à J8", "Therapieabbruch Tag 9", "?", "backfill slot",
    ],
)  # fmt: skip
def test_a_comment_that_could_matter_is_a_question_in_any_cohort(text, row):
    assert asked(table({"Comments": column("", text, row)})) == at("Comments", row)


@pytest.mark.parametrize(
    "text",
    [
        "PK sample at 4 h haemolysed", "Re-consented to ICF v3", "Tolerated well", "n/a",
        "Lab kit expired, redrawn", "Grade 2 diarrhoea managed with loperamide", "No related AEs",
        "History of stroke", "Dose reduced in cycle 4", "Died 5 months after first dose",
        "All 28 doses taken", "Missed one dose", "Optional biopsy declined", "On warfarin",
        "Attends with her sister", "Grade 3 anaemia, not a DLT", "Day 15 bloods taken locally",
    ],
)  # fmt: skip
def test_a_routine_comment_costs_nothing(text):
    assert counts(read_trial(crm(), table({"Comments": column("", text, LATEST)}))) == TRUE


@pytest.mark.parametrize("text", ["café", "Keeps bees", "keine Besonderheiten", "Query closed"])
def test_a_comment_on_nothing_that_counts_costs_nothing(text):
    assert counts(read_trial(crm(), table({"Comments": column("", text)}))) == TRUE


def test_passing_one_comment_does_not_pass_the_next():
    comments = column("", "Keeps bees, hive 12345")
    (question,) = dosefind.read(crm(), table({"Comments": comments})).questions
    design = crm(columns=question.answers[0].settings)
    assert counts(read_trial(design, table({"Comments": comments}))) == TRUE
    comments[LATEST] = "Stung, and gave up"
    assert asked(table({"Comments": comments}), design) == at("Comments", LATEST)


def test_to_be_evaluable_settles_the_treatment_but_not_an_event():
    evaluable = {"Evaluable": ["Y"] * 9}
    assert not asked(table(evaluable | {"Notes": column("", "Skipped a few doses")}))
    grave = column("", "Platelets 12 on day 20, needed two pools")
    assert asked(table(evaluable | {"Notes": grave})) == at("Notes", EARLIER)


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        ("Downgraded by SRC: not a DLT", True),
        ("Event now attributed to gallstones", True),
        ("Began after escalation", True),
        ("Was on 25 mg by then", True),
        ("Grade 4 ALT on day 12, drug held, resumed at 5 mg; related to study drug", False),
    ],
)
def test_a_comment_beside_a_dlt(text, doubtful):
    found = asked(table({"Comments": column("", text, WITH_DLT)}))
    assert found == (at("Comments", WITH_DLT) if doubtful else [])


def test_a_patient_is_not_left_out_for_toxicity_in_silence():
    left_out = {"Evaluable": column("Y", "N")}
    toxic = column("", "Stopped on day 6 for grade 4 hepatitis")
    assert asked(table(left_out | {"Notes": toxic})) == at("Notes", EARLIER)
    trial = read_trial(crm(), table(left_out | {"Notes": column("", "Died of disease, day 9")}))
    assert counts(trial) == TRUE | {5: (2, 0, 0, 1)}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Compliance (%)", column(100, 43)),
        ("Days drug held", column(0, 16)),
        ("Days on treatment", column(28, 5)),
        ("EOT", after(column(40, 4))),
        ("Treatment status", column("On treatment", "Discontinued day 4")),
        ("Max related AE grade", column(1, 4)),
        ("Adverse events", column("Nausea G1", "Platelets G4 for 10 days")),
        ("SAE outcome", column("", "Fatal")),
        ("dlt_form_complete", column(2, 0)),
        ("Related SAE in cycle 1", column("No", "Yes")),
        ("Response", column("SD", "Died day 6")),
        ("Site", column("Leeds", "Leeds (withdrew wk 1)")),
        ("Date dose reduced", after(column(None, 3))),
    ],
)
def test_a_whole_window_of_follow_up_does_not_settle_other_doubts(header, cells):
    data = table(FOLLOWED | {"First dose": STARTS, header: cells})
    assert asked(data, crm(**LATE)) == at(header, EARLIER)


@pytest.mark.parametrize(
    "further",
    [
        {"DataPageName": ["DLT Assessment"] * 9, "Form status": ["Locked"] * 9},
        {"TRTSDT": STARTS, "Date dose reduced": after(column(None, 70))},
        {"Last modified by": [*"aabacbbca"]},
        {"DLT": column("0 = No", "1 = Yes", WITH_DLT)},
        {"Dose (mg)": [f"ZX101 {(1, 5, 10)[n // 3]} mg" for n in range(9)]},
        {"TRTSDT": STARTS, "DTHFL": column("", "Y"), "DTHDT": after(column(None, 100))},
        {
            "TRTSDT": STARTS,
            "End of treatment": after(column(None, 84)),
            "Reason for discontinuation": column("", "Progressive disease"),
        },
    ],
    ids=lambda further: list(further)[-1],
)
def test_what_exports_add_costs_nothing(further):
    assert counts(read_trial(crm(), table(further))) == TRUE


@pytest.mark.parametrize(
    ("note", "doubtful"),
    [
        ("Note: 01-009 flew home on the 12th.", True),
        ("Two further patients have not been entered yet.", True),
        ("The 10 mg group was dosed every other day.", True),
        ("Data cut-off: 15 April 2026", True),
        ("Data cut-off: 15 May 2026", False),
        ("Showing 1 to 9 of 14", True),
        ("Filter applied: Status = Completed", True),
        ("Patients who miss more than 25% of doses are replaced.", False),
    ],
)
def test_footnotes(note, doubtful):
    assert (
        bool(asked(workbook({"DLT": [*rows(table({"TRTSDT": after([0] * 9)})), [], [note]]})))
        == doubtful
    )


@pytest.mark.parametrize(
    ("sheet", "doubtful"),
    [
        ([["Note"], ["The last patient has since had a dose-limiting toxicity"]], True),
        ([["Note"], ["If two patients have a DLT, call the monitor."]], False),
        ([["Subject", "Dose given (mg)"], ["01-009", 5]], True),
        ([["Subject", "Dose given (mg)"], ["01-009", 10], ["01-009", 5]], False),
        ([["Subject", "Study day", "Reason"], ["01-005", 6, "Withdrawal by subject"]], True),
        ([["Subject", "Study day", "Reason"], ["01-005", 90, "Withdrawal by subject"]], False),
    ],
)
def test_other_sheets(sheet, doubtful):
    assert bool(asked(workbook({"DLT": rows(table()), "Other": sheet}))) == doubtful


@pytest.mark.parametrize(("header", "cell"), [("AETOXGR", 5), ("AEACN", "DRUG WITHDRAWN")])
def test_an_event_that_ends_treatment_is_a_question_only_within_the_window(header, cell):
    patients = table({"TRTSDT": STARTS})
    del patients["DLT"]

    def events(day):
        onsets = [STARTS[WITH_DLT] + timedelta(5), STARTS[EARLIER] + timedelta(day)]
        flagged = {"Subject": ["01-008", "01-005"], "DLTFL": ["Y", "N"]}
        return flagged | {"ASTDT": onsets, header: [cell, cell]}

    assert asked(patients, events=events(9)) == at(header, 1)
    assert counts(read_trial(crm(), patients, events=events(90))) == TRUE


def test_events_that_end_too_soon():
    patients = table()
    del patients["DLT"]
    events = {"Subject": ["01-001", "Page 1 of 2"], "DLTFL": ["N", ""]}
    (question,) = dosefind.read(crm(), patients, events=events).questions
    assert "ends too soon" in question.text


def test_a_listing_that_was_once_accepted_is_not_doubted_again():
    doubtful = table({"Comments": column("", "Kept bees until day 9")})
    with as_accepted():
        assert counts(read_trial(crm(), doubtful)) == TRUE
        assert asked(table({"DLT": column("N", "UNK")})) == at("DLT", EARLIER)
    assert asked(doubtful) == at("Comments", EARLIER)


def test_a_remark_within_an_id():
    data = table()
    data["Subject"][EARLIER] += " (replaced)"
    assert asked(data) == at("Subject", EARLIER)


def test_a_flag_in_every_cohort_is_no_trait():
    assert asked(table({"Flag": ["x", "", ""] * 3})) == [(("Flag",), (1, 4, 7))]


def test_an_unrelated_grade_is_not_counted_as_moderate_in_silence():
    design = crm(run_in={"size": 1, "until_moderate": 1})
    data = table({"Grade": column(1, 2), "Causality": column("Related", "Unrelated")})
    assert asked(data, design) == at("Causality", EARLIER)


def test_a_response_that_a_comment_takes_back():
    data = table({"Response": column("SD", "PR"), "Notes": column("", "PR not confirmed on scan")})
    assert asked(data, blrm(efficacy={})) == at("Notes", EARLIER)


def test_a_daily_total_is_not_taken_for_each_dose_of_a_scaled_arm():
    model = {"type": "blrm", "reference_dose": 10, "mean": [-2, 0], "sd": [1, 0.3]}
    design = blrm(model=model, arm=[{"name": "QD"}, {"name": "BID", "scale": 2}])
    data = {"Arm": ["QD", "BID"], "DLT": ["N", "N"]}
    assert counts(read_trial(design, data | {"Dose": [5, 10]}).arms["BID"]) == {10: (1, 0, 0, 0)}
    header = "Total daily dose (mg)"
    assert asked(data | {header: [5, 10]}, design) == at(header, 1)
