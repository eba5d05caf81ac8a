"""A study with arms: a decision for each, and an arm that is added by amendment."""

import json

import pytest

import dosefind
from dosefind.cli.main import main
from dosefind.design.differences import differences
from dosefind.design.written_out import written_out
from tests.arms.designs import ALONE, COMBINATION, CRM, MODELS, SCHEDULES, two_arms

DESIGN = two_arms(MODELS["crm"], bid={"behind": "QD"})


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")
    monkeypatch.setattr("dosefind.study.characteristics.ARMS_TRIALS", 20)


@pytest.mark.parametrize("given", [DESIGN, SCHEDULES / "design.toml", COMBINATION / "design.toml"])
def test_every_default_is_written_out_in_each_arm(given):
    design = dosefind.load_design(given)
    stored = dosefind.load_design(written_out(design).to_dict())
    assert differences(design, stored) == ()
    second = stored.to_dict()["arm"][1]
    assert (second["limits"]["eliminate"], second["behind"][0]["patients"]) == (0.95, 3)


def test_a_decision_for_each_arm(tmp_path):
    study = dosefind.Study.start(tmp_path, DESIGN)
    study.meet()
    with pytest.raises(dosefind.InputError, match="QD=DOSE"):
        study.decide(10)
    assert not study.decide({"QD": 10}).meetings[0]["departure"]  # BID waits, and so pauses.
    meeting = study.meet("QD: 1NNN")
    assert [arm["decision"]["dose"] for arm in meeting.to_dict()["arms"]] == [20, 10]
    with pytest.raises(dosefind.InputError, match="no decision for BID"):
        study.decide("QD=20")
    with pytest.raises(dosefind.InputError, match=r"at 20 \(BID\) departs"):
        study.decide(["QD=20", "BID=20"])
    log = study.decide({"QD": 20, "BID": 20}, reason="Exposure is low.")
    assert [warning.code for warning in log.warnings] == ["barred-dose"]
    arms = log.meetings[1]["decision"]["arms"]
    assert [(a["name"], a["dose"], a["departure"]) for a in arms] == [
        ("QD", 20, False),
        ("BID", 20, True),
    ]
    assert list(log.to_frame()["arm"]) == ["QD", "BID"] * 2
    meeting = study.meet({"QD": "1NNN 2NNN", "BID": "1NNN"}, current="QD=20")
    assert "not-as-decided" in [warning.code for warning in meeting.warnings]
    assert not study.decide({"QD": 40, "BID": "close"}, reason="No supply.").closed
    meeting = study.meet("QD: 1NNN 2NNN 3NNT 3NTN; BID: 1NNN")
    assert tuple(meeting.recommendation.arms["BID"].advice) == ("stop", None, "closed-early")
    assert study.decide("QD=40", close=True).closed
    report = study.report(tmp_path / "report.html").to_dict()
    assert [(a["conclusion"], a["mtd"]) for a in report["arms"]] == [
        ("mtd", 40),
        ("closed-early", None),
    ]
    assert (study.verify().failures, study.verify().analyses) == ((), 4)


def test_an_arm_is_added_by_amendment(tmp_path):
    study = dosefind.Study.start(tmp_path, ALONE | {"model": CRM})
    study.meet("1NNN 2NNN")
    amendment = study.amend(DESIGN, "Add twice daily.")
    assert {"arms", "BID"} <= {each.key for each in amendment.changes}
    after = amendment.to_dict()["advice"]["after"]["arms"]
    assert [(a["name"], a["action"], a["dose"]) for a in after] == [
        ("QD", "escalate", 40),
        ("BID", "start", 10),
    ]
    assert amendment.to_dict()["characteristics"]
    amendment.report(tmp_path / "amendment.html")
    with pytest.raises(dosefind.InputError, match="meet again"):
        study.decide({"QD": 40})
    assert study.meet("QD: 1NNN 2NNN").revision == 2
    study.decide({"QD": 40, "BID": 10})
    study.meet("QD: 1NNN 2NNN 3NNN; BID: 1NNN")
    with pytest.raises(dosefind.InputError, match="BID has patients"):
        study.amend(ALONE | {"model": CRM, "arm": [{"name": "QD"}]}, "Drop it.")
    third = DESIGN | {"arm": [*DESIGN["arm"], {"name": "TID", "behind": "BID"}]}
    assert study.amend(third, "Add another.").after.arms["TID"].action == "start"
    assert study.verify().passed


def test_the_command(tmp_path, capsys):
    folder = str(tmp_path / "study")
    assert main(["study", "start", folder, str(SCHEDULES / "design.toml")]) == 0
    assert main(["study", "meet", folder, str(SCHEDULES / "patients.csv"), "--replay"]) == 0
    assert main(["study", "decide", folder, "--dose", "QD=60", "--dose", "BID=20 mg"]) == 0
    assert main(["study", "meet", folder, "--outcomes", "QD: 1NNN"]) == 0
    assert main(["study", "report", folder]) == 0
    capsys.readouterr()
    assert main(["study", "log", folder, "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["meetings"][0]
    assert [arm["dose"] for arm in first["advice"]["arms"]] == [60, 20]
    assert not first["departure"]
