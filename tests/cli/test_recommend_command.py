import json
import re
from pathlib import Path

import pytest

import dosefind

RECOMMEND = ("recommend", "design.toml", "patients.csv")


def test_json_is_the_python_result_even_beside_a_report(run):
    status, out, err = run(*RECOMMEND, "--json", "--level", "0.8", "--report", "doses.csv")
    expected = dosefind.recommend("design.toml", "patients.csv", level=0.8).to_dict()
    assert (status, err) == (0, "Wrote doses.csv\n")
    assert json.loads(out) == json.loads(json.dumps(expected))


def test_the_terminal_gives_the_reading_then_the_decision_then_the_tables(run):
    out = run(*RECOMMEND).out
    landmarks = ["19 treated = 18 evaluated", "invented-08", "De-escalate to 60 mg", "Barred by"]
    places = [out.index(text) for text in [*landmarks, "Late rise", "Average"]]
    assert places == sorted(places)
    assert max(map(len, out.splitlines())) <= 80
    assert "\x1b" not in out
    assert re.search(r"^> +60 +1/6 ", out, re.MULTILINE)
    assert re.search(r"^ +100 .* Coherence$", out, re.MULTILINE)
    assert out.strip() == str(dosefind.recommend("design.toml", "patients.csv"))


def test_a_stop_is_a_result(run):
    status, out, _ = run("recommend", "design.toml", "--outcomes", "1TTT")
    assert status == 0
    assert "Stop the trial: no dose is selected" in out


def test_a_wait_lists_what_could_follow(run):
    out = run("recommend", "design.toml", "--outcomes", "1NNN 2PPP").out
    assert "Wait for the pending outcomes" in out
    assert re.search(r"0 +Escalate to 40 mg\n(.*\n){2} +3 +De-escalate to 10 mg", out)


def test_replay_marks_a_difference_and_never_calls_it_a_departure(run):
    arguments = ("recommend", "design.toml", "--outcomes", "1NNN 3NNN", "--replay")
    assert re.search(r"> 1 +10 mg +0 of 3 +Escalate to 20 mg +40 mg", run(*arguments).out)
    text = run(*arguments).out
    assert "recomputation" in text
    assert "departure" not in text
    steps = json.loads(run(*arguments, "--json").out)["replay"]["steps"]
    assert [step["followed"] for step in steps] == [True, False, None]


@pytest.mark.parametrize(
    "previous", [("--previous", "old.csv"), ("--previous-as-of", "2025-07-31")]
)
def test_previous_lists_the_new_patients(run, previous):
    lines = Path("patients.csv").read_text().splitlines(keepends=True)
    Path("old.csv").write_text("".join(lines[:-3]))
    result = json.loads(run(*RECOMMEND, *previous, "--json").out)
    expected = [(f"invented-{n}", "new") for n in (17, 18, 19)]
    assert [(change["who"], change["kind"]) for change in result["changes"]] == expected
    assert result["previous"]["decision"]["current"] == 60
    assert re.search(r"invented-17 +new +80 mg, DLT", run(*RECOMMEND, *previous).out)
