"""A randomisation list from a study's record. The patients are invented."""

import json
from io import BytesIO
from pathlib import Path

import pandas as pd
import pytest

import dosefind
from dosefind import InputError, Study
from dosefind.app.opening import opening
from dosefind.cli.main import main
from tests.app.support import Answer
from tests.arms.designs import BLRM, two_arms

EXAMPLE = Path(__file__).parents[2] / "examples" / "expansion"


@pytest.fixture
def study(tmp_path):
    design = dosefind.load_design(EXAMPLE / "design.toml")
    expansion = design.to_dict()["expansion"] | {"doses": [10, 20, 40]}
    study = Study.start(tmp_path / "trial", design.changed(expansion=expansion))
    study.meet(EXAMPLE / "escalation.csv")
    return study


def listed(study, *data):
    return sorted({each.dose for each in dosefind.randomise(study, *data, seed=1).allocations})


def test_the_list_has_only_the_doses_that_the_committee_left_open(study):
    assert listed(study) == [10, 20, 40]
    study.decide([10, 20], reason="Rash at 40 mg.")
    assert listed(study) == listed(str(study.folder), EXAMPLE / "escalation.csv") == [10, 20]
    study.meet(EXAMPLE / "escalation.csv")
    assert listed(study) == [10, 20]
    study.decide(pause=True, reason="No supply.")
    with pytest.raises(InputError, match="meeting 2 decided to pause"):
        listed(study)
    study.meet(EXAMPLE / "escalation.csv")
    assert listed(study) == [10, 20]
    study.decide([20, 40], close=True, reason="Enough.")
    assert listed(study) == [20, 40]
    study.decide(20, close=True, replace=True, reason="Only one.")
    with pytest.raises(InputError, match="carry forward 20 mg"):
        listed(study)


def test_the_command_takes_the_folder(study, capsys):
    study.decide([20, 40], reason="No activity at 10 mg.")
    for data in ([], [str(EXAMPLE / "escalation.csv")]):
        assert not main(["randomise", str(study.folder), *data, "--seed", "1", "--json"])
        assert json.loads(capsys.readouterr().out)["doses"] == [20, 40]
    assert main(["randomise", str(study.folder), "--seed", "1", "--dose", "10", "--dose", "20"])
    assert "record says which doses are open" in capsys.readouterr().err


def test_an_old_listing_is_not_read_under_a_new_design(study):
    study.amend(study.design.changed(cohort_size=4), "Larger cohorts.")
    with pytest.raises(InputError, match="no meeting has been held under the design in force"):
        listed(study)


def test_an_arm_that_the_committee_closed_gets_no_list(tmp_path):
    design = two_arms(BLRM, expansion={"patients": 6}, stop={"max_patients": 12})
    cohorts = {"cohort": [1, 2, 3, 4], "dose": [10, 20, 40, 40], "dlts": [0, 0, 1, 1]}
    data = pd.DataFrame(cohorts | {"arm": "QD", "patients": 3})
    study = Study.start(tmp_path / "trial", design)
    advised = study.meet(data).recommendation.arms
    assert dosefind.randomise(study, seed=1).arm == "QD"
    study.decide({"QD": "close", "BID": advised["BID"].dose}, reason="No supply.")
    with pytest.raises(InputError, match="two expansion doses must be open"):
        dosefind.randomise(study, data, seed=1, arm="QD")


def test_the_app_follows_the_record_too(study):
    study.decide([10, 20], reason="Rash at 40 mg.")
    inputs = opening(EXAMPLE / "design.toml", EXAMPLE / "escalation.csv")()["inputs"]
    inputs["draft"] = {"name": "design.toml", "text": study.design.to_toml()}
    answer = Answer("save_allocations", study=study.folder, seed="1", suffix=".xlsx", **inputs)
    assert answer.problems == []
    assert set(
        pd.read_excel(BytesIO(answer.files[0]), "allocations", engine="calamine").iloc[:, -1]
    ) == {10, 20}
