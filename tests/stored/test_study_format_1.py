"""A study's record of format 1, which every later release must open, verify and carry on.

Its patients are invented, and its reports were stored without their plots to keep it small.
"""

import shutil
from pathlib import Path

import pytest

import dosefind


@pytest.fixture
def study(tmp_path):
    stored = Path(__file__).parent / "study-format-1"
    return dosefind.Study(shutil.copytree(stored, tmp_path / "trial"))


def test_every_meeting_gives_the_result_that_it_stored(study):
    check = study.verify()
    assert (check.failures, check.analyses) == ((), 4)


def test_the_log_is_what_was_entered(study):
    log = study.log().to_dict()
    assert [
        (m["revision"], m["as_of"], m["design_version"], m["decision"]["action"], m["departure"])
        for m in log["meetings"]
    ] == [
        (2, "2026-02-12", 1, "dose", True),
        (1, "2026-03-26", 2, "pause", True),
        (1, None, 2, "close", True),
    ]
    assert log["meetings"][0]["decision"]["cohort_size"] == 4
    assert [change["key"] for change in log["amendments"][0]["changes"]] == [
        "doses",
        "stop.max_patients",
    ]
    assert study.report().carried_forward == (10, 20)


def test_it_can_be_carried_on(study, monkeypatch):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")
    study.decide(20, replace=True, reason="Reopened.")
    meeting = study.meet("1NNN 2NNN 2NNN")
    assert (meeting.number, meeting.design_version) == (4, 2)
    assert study.verify().passed
