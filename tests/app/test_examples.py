"""Every kind of design works in the app, and gets the advice that the library gives."""

from pathlib import Path

import pytest

import dosefind
from dosefind.app.opening import opening
from dosefind.templates.starters import TEMPLATES
from tests.app.support import Answer

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*/patients.csv"))


@pytest.mark.parametrize("data", EXAMPLES, ids=lambda path: path.parent.name)
def test_an_example_gets_the_advice_of_the_library(data):
    design = data.with_name("design.toml")
    inputs = opening(design, data)()["inputs"]
    inputs["patients"]["file"] = None  # As after an edit.
    answer = Answer("advice", **inputs)
    assert answer.problems == []
    # The advice and the tables, as a notebook shows them.
    expected = dosefind.recommend(design, data)._repr_html_().partition('<div class="df-callout')[2]
    expected = expected.replace("Warning: off-study", "Warning: off study")  # Words, not a code.
    assert len(expected.splitlines()) > 20
    assert set(expected.splitlines()[1:]) <= set(answer.html.splitlines())
    assert "<svg" in answer.html or "<svg" in Answer("plots", **inputs).html
    form = Answer("design", **inputs)
    assert (form.problems, form.data["faults"]) == ([], [])


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_takes_its_first_cohort(name):
    draft = Answer("open_template", template=name).data["opened"]
    start = Answer("advice", draft=draft).data
    patients = start["table"] | {"rows": start["additions"][0]["rows"]}
    if "followup" in patients["header"]:
        patients["rows"] = [
            [
                cell or "1" if h == "followup" else cell
                for h, cell in zip(patients["header"], row, strict=True)
            ]
            for row in patients["rows"]
        ]
    size = 1 if name == "first-in-human" else 3
    assert f"{size} treated = 0 evaluated" in Answer("advice", draft=draft, patients=patients).html


@pytest.mark.parametrize(
    "name", ["two-schedules", "schedules-in-full", "efficacy", "expansion", "first-in-human"]
)
def test_the_scenarios_of_an_example_can_be_edited(name):
    folder = EXAMPLES[0].parent.with_name(name)
    inputs = opening(folder / "design.toml")()["inputs"]
    generated = Answer("scenarios", **inputs).data["table"]
    edited = Answer("scenarios", **inputs | {"scenarios": generated})
    assert (edited.problems, edited.data["faults"], edited.data["table"]) == ([], [], None)
