"""`dosefind simulate` and `dosefind scenarios`, their reports, and bad input."""

import csv
import json
import sys

import pytest

import dosefind
from dosefind.cli import progress
from dosefind.cli.main import main
from tests.designs import crm

DESIGN = crm(stop={"max_patients": 12, "enough": {"patients_at_dose": 6}})
TRUTH = [0.05, 0.15, 0.27, 0.45, 0.6]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "design.toml").write_text(dosefind.load_design(DESIGN).to_toml())
    (tmp_path / "truth.csv").write_text(
        "scenario,1,2,3,4,5\n=1+1 <b>$x^$,0.05,0.15,0.27,0.45,0.6\n"
    )
    return tmp_path


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_json_is_the_result(capsys):
    assert main(["simulate", "design.toml", "truth.csv", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == dosefind.simulate("design.toml", "truth.csv").to_dict()
    assert printed["method"] == "exact"
    keys = {"name", "truth", "selected", "no_dose", "patients", "dlts", "error"}
    assert keys < set(printed["scenarios"][0])


def test_generated_scenarios_are_the_default(capsys):
    assert main(["scenarios", "design.toml", "--out", "made.csv"]) == 0
    assert main(["simulate", "design.toml", "made.csv"]) == 0
    from_file = capsys.readouterr().out
    assert main(["simulate", "design.toml"]) == 0
    assert capsys.readouterr().out == from_file
    assert "All too toxic" in from_file


def test_reports_and_listings(folder):
    reports = [
        word for kind in ("html", "docx", "xlsx", "csv") for word in ("--report", f"r.{kind}")
    ]
    listings = ["--export", "trials.csv", "--export-patients", "patients.csv"]
    assert (
        main(["simulate", "design.toml", "truth.csv", "--trials", "50", *reports, *listings]) == 0
    )
    (found,) = dosefind.simulate(DESIGN, TRUTH, trials=50).scenarios
    sheet, trials = rows(folder / "r.csv"), rows(folder / "trials.csv")
    assert [float(row["Selected"]) for row in sheet] == [*found.selected, found.no_dose]
    assert float(sheet[1]["Patients (SE)"]) == found.standard_errors.patients[1]
    assert len(rows(folder / "patients.csv")) == round(50 * found.sample_size)
    assert [row["scenario"] for row in trials] == ["'=1+1 <b>$x^$"] * 50
    assert "&lt;b&gt;" in (folder / "r.html").read_text("utf-8")
    assert dosefind.recommend(DESIGN, trials[0]["outcomes"]).dose == float(trials[0]["selected"])


def test_many_scenarios_are_averaged_on_the_page_and_whole_in_sheets():
    result = dosefind.simulate(DESIGN, dosefind.scenarios(DESIGN, random=100))
    mean = sum(each.correct for each in result.scenarios) / 109
    assert f"Mean of all 109 {mean:.1%}" in " ".join(repr(result).split())
    assert len(result.document().table("scenarios").rows) == 109
    assert len(result.to_frame()) == 109 * 5
    assert result.plots == ("selection", "allocation", "sample-size")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--trials", "0"], "trials: 0 is out of range"),
        (["--trials", "10000000000"], "out of range"),
        (["--seed", "-1"], "seed: -1"),
        (["--workers", "0"], "workers: 0"),
        (["--export", "out.csv"], "none to list"),
        (["--trials", "9", "--export", "truth.csv"], "left as it is"),
        (["--trials", "9", "--export", "a.csv", "--report", "a.csv"], "two outputs"),
        (["--trials", "900000", "--export-patients", "out.csv"], "at most 250,000 trials"),
    ],
)
def test_bad_options(arguments, words, capsys, folder):
    assert main(["simulate", "design.toml", "truth.csv", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert sorted(path.name for path in folder.iterdir()) == ["design.toml", "truth.csv"]


@pytest.mark.parametrize(
    ("design", "options", "words"),
    [
        (crm(), {}, "stop.max_patients: is missing"),
        (crm(stop={"max_patients": 5000}), {}, "passes the limit"),
        (DESIGN, {"trials": 10.5}, "trials"),
        (DESIGN, {"seed": True}, "seed"),
        (DESIGN, {"progress": True}, "progress"),
        (DESIGN, {"max_states": 0}, "max_states"),
    ],
)
def test_bad_arguments(design, options, words):
    with pytest.raises(dosefind.InputError, match=words):
        dosefind.simulate(design, TRUTH, **options)


def test_the_bar_shows_only_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setenv("TERM", "xterm")
    for terminal in (False, True):
        monkeypatch.setattr(sys.stderr, "isatty", lambda answer=terminal: answer)
        assert main(["simulate", "design.toml", "truth.csv", "--json"]) == 0
        assert ("Simulating" in capsys.readouterr().err) == terminal
