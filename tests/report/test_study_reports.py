"""A study's reports account for every patient, and say only what is so."""

import pytest

import dosefind
from dosefind.report.document import Preformatted
from tests.designs import blrm, crm
from tests.report.test_committee_text import faults, texts


def closed(folder, design, data):
    study = dosefind.Study.start(folder / "study", design)
    meeting = study.meet(data)
    study.decide(close=True, reason="An invented reason.")
    return meeting.document(), study.report().document()


@pytest.mark.parametrize(("dlt", "status"), [("no", "Died"), ("Died", "")])
def test_a_death_in_the_window_is_counted_and_called_one(tmp_path, dlt, status):
    data = {
        "patient": ["a", "b", "c"],
        "cohort": [1] * 3,
        "dose": [1] * 3,
        "dlt": ["no", "yes", dlt],
        "status": ["", "", status],
        "followup": [28, 9, 14],
    }
    meeting, final = closed(tmp_path, crm(followup={"window": 28}), data)
    flow = final.table("participants")
    assert dict(zip(flow.header[1:], flow.rows[-1][1:], strict=True)) == {
        **{"Treated": 3, "Not evaluable": 0, "Off study": 1, "Pending": 0},
        **{"Evaluated": 2, "No DLT": 1, "DLT": 1},
    }
    assert "Off study: c (Died)." in flow.notes
    assert "c (Died)" in " ".join(meeting.table("patients").notes)
    assert "Off study: 1 at 1" in " ".join(meeting.table("doses").notes)


def test_a_design_that_the_record_holds_is_named_and_not_printed(tmp_path):
    for document in closed(tmp_path, blrm(), "1NNN"):
        assert not any(isinstance(block, Preformatted) for block in document.walk(full=True))
        assert any(text.startswith("Design: record/0001-design") for text in texts(document))


def test_after_an_expansion_the_stopping_rules_are_those_of_the_escalation(tmp_path):
    design = blrm(stop={"max_patients": 6}, expansion={"doses": ["mtd"], "patients": 3})
    first, second = dosefind.load_design(design).doses[:2]
    data = {
        "part": ["escalation", "escalation", "expansion"],
        "cohort": [1, 2, 3],
        "dose": [first, second, second],
        "patients": [3, 3, 3],
        "dlts": [0, 0, 0],
    }
    meeting, final = closed(tmp_path, design, data)
    assert final.table("stopping").rows[-1][1:] == ["6 patients.", "yes"]
    assert "Allowed" not in final.table("doses").header
    assert faults([*texts(meeting), *texts(final)]) == []


def test_the_grade_of_a_dlt_comes_from_the_column_of_grades():
    design = crm(run_in={"until_moderate": 1})
    data = {"patient": ["a"], "dose": [1], "dlt": ["yes"], "grade": [4]}
    table = dosefind.recommend(design, data).document().table("dlts")
    assert table.column(table.header.index("Grade")) == ["4"]


def test_an_amendment_of_a_titration_is_simulated(tmp_path):
    design = crm(run_in={"until_moderate": 1}, stop={"max_patients": 6})
    study = dosefind.Study.start(tmp_path / "study", design)
    amendment = study.amend(design | {"stop": {"max_patients": 7}}, reason="An invented reason.")
    assert "characteristics of version 2" in amendment.document().tables()
