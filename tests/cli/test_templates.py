"""The templates and examples run as they are."""

import json
import re
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import dosefind
from dosefind.files.scenarios import read_scenarios
from dosefind.templates.starters import FILES, TEMPLATES, template_files

EXAMPLES = Path(__file__).parents[2] / "examples"
SHIPPED = {name: template_files(name)["design.toml"] for name in TEMPLATES} | {
    f"examples/{name}": (EXAMPLES / name / "design.toml").read_text("utf-8")
    for name in ("neuenschwander-2008", "bma-crm")
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_new_folder_has_no_patients_and_runs(run, name):
    assert run("init", "a/trial", "--template", name).status == 0
    design, patients, scenarios = (f"a/trial/{file}" for file in FILES)
    result = json.loads(run("recommend", design, patients, "--json").out)
    assert (result["data"]["treated"], result["decision"]["action"]) == (0, "start")
    simulated = json.loads(run("simulate", design, scenarios, "--trials", "50", "--json").out)
    assert len(simulated["scenarios"]) == 5


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_commented_setting_can_be_switched_on(name):
    text, switched = re.subn(r"(?m)^# (\w+ = )", r"\1", SHIPPED[name])
    assert switched
    assert dosefind.recommend(tomllib.loads(text)).action == "start"


@pytest.mark.parametrize("name", ["neuenschwander-2008", "bma-crm"])
def test_an_examples_scenarios_fit_its_design(name):
    design = dosefind.load_design(EXAMPLES / name / "design.toml")
    assert len(read_scenarios(design, EXAMPLES / name / "scenarios.csv")) >= 3


@pytest.mark.parametrize("name", TEMPLATES)
def test_one_dlt_in_the_first_cohort_does_not_end_the_trial(name):
    assert dosefind.recommend(tomllib.loads(SHIPPED[name]), "1NNT").action == "stay"


def test_init_writes_nothing_if_any_file_is_there(run):
    Path("trial").mkdir()
    Path("trial/patients.csv").write_text("real")
    status, _, err = run("init", "trial")
    assert status == 2
    assert "exists already" in err
    assert [(p.name, p.read_text()) for p in Path("trial").iterdir()] == [("patients.csv", "real")]


def test_init_explains_a_bad_name_or_folder(run):
    assert "Choose from crm, bma-crm" in run("init", "trial", "--template", "crn").err
    assert not Path("trial").exists()
    assert "cannot be used as a folder" in run("init", "design.toml").err


@pytest.mark.parametrize("name", SHIPPED)
def test_no_shipped_design_stays_at_25_mg_on_neuenschwanders_data(name):
    settings = tomllib.loads(SHIPPED[name])
    if 25 not in settings["doses"]:
        # Each level keeps its prior. The five doses given take the first five levels.
        settings["doses"] = [1, 2.5, 5, 10, 25, 50]
        if "max_fold" in settings.get("limits", {}):
            settings["limits"]["max_fold"] = 2.5
    data = pd.read_csv(EXAMPLES / "neuenschwander-2008" / "patients.csv")
    if name in (
        "first-in-human",
        "efficacy",
    ):  # The paper gives neither, so these are the most reassuring.
        data = [
            {
                "cohort": row.cohort,
                "dose": row.dose,
                "dlt": n < row.dlts,
                "grade": 0,
                "response": "",
            }
            for row in data.itertuples()
            for n in range(row.patients)
        ]
    result = dosefind.recommend(settings, data)
    assert result.decision.current == 25
    assert result.action == "de-escalate"
