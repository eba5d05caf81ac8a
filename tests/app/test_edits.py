"""Edits from the forms, against the same changes made to a plain dictionary."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dosefind.app.comments import comments_of
from dosefind.app.edits import Edit, apply_edits
from dosefind.app.form import sections
from dosefind.app.values import typed_of, value_of
from dosefind.templates.starters import TEMPLATES, template_files
from tests.app.support import DESIGN, Answer

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)
ROOT = Path(__file__).parents[2]
DESIGNS = sorted(
    [*ROOT.glob("examples/*/design.toml"), *ROOT.glob("src/*/templates/*/design.toml")]
)
LAYOUTS = [
    DESIGN,
    DESIGN.replace("\n", "\r\n"),
    'target = 0.25\nmodel = { type = "crm", sd = 1 }\nlimits.coherent = false\nstop.enough = false',
    '[limits]\ncoherent = true\n[[stop.enough]]\ndlts = 4\n[[model]]\ntype = "crm"\n[stop]\n',
]


@pytest.mark.parametrize(
    ("typed", "kind", "value"),
    [
        ("3", "value", 3),
        (" .5 ", "value", 0.5),
        ("33.3 %", "value", 0.333),
        ("Off", "value", False),
        ("2,5", "value", "2,5"),
        ("nan", "value", "nan"),
        ("5, 10;20 2.5e1,", "list", [5, 10, 20, 25.0]),
        ("16%, 33 %", "list", [0.16, 0.33]),
        ("5 mg", "list", [5, "mg"]),
        ("[{ fold = 2 }]", "value", [{"fold": 2}]),
        ("[1, ", "list", "[1,"),
        ("16% to 33%", "range", [0.16, 0.33]),
        ("16-33 %", "range", [0.16, 0.33]),
        ("between 0.16 and 33%", "range", [0.16, 0.33]),
        ("0.16 – 0.33", "range", [0.16, 0.33]),
        ("0.16, 0.33", "range", [0.16, 0.33]),
        ("10 to 50", "list", [10, "to", 50]),
        ("101", "text", "101"),
    ],
)
def test_typed_values(typed, kind, value):
    assert repr(value_of(typed, kind)) == repr(value)


@SEEDED
@given(st.lists(st.floats(1e-20, 1e20) | st.integers(-9, 10**9), min_size=1))
def test_numbers_come_back_from_a_field_exactly(numbers):
    assert value_of(typed_of(numbers), "list") == numbers


@SEEDED
@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(["name", "model.sd", "limits.max_fold", "stop.max_patients", "select.rule"]),
    st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip),
)
def test_whatever_is_typed_changes_its_own_setting_and_no_other(text, key, typed):
    expected = table = tomllib.loads(text)
    *parents, name = key.split(".")
    for parent in parents:
        table = table.setdefault(parent, {})
        table = table[0] if isinstance(table, list) else table
    table[name] = typed.strip()
    assert tomllib.loads(apply_edits(text, [Edit(key, "text", typed)]).text) == expected


@pytest.mark.parametrize("path", DESIGNS, ids=lambda path: path.parent.name)
def test_retyping_every_field_keeps_the_settings_and_the_comments(path):
    text = path.read_text("utf-8")
    fields = [field for section in sections(tomllib.loads(text)) for field in section["fields"]]
    edits = [Edit(f["key"], f["kind"], f["typed"]) for f in fields if f["typed"]]
    assert len(edits) > 3
    edited = apply_edits(text, [edit for edit in edits if not edit.key.endswith(".type")]).text
    # A list's field writes 0.5 as [0.5], which is the same to a design.
    before, after = (re.sub(r"\[([\d.]+)\]", r"\1", each) for each in (text, edited))
    assert tomllib.loads(after) == tomllib.loads(before)
    assert edited.count("#") == text.count("#")


@pytest.mark.parametrize("text", LAYOUTS)
def test_tables_are_added_and_removed(text):
    before = tomllib.loads(text)["stop"].get("enough") or []
    place = f"stop.enough[{len(before) + 1}]"
    add = Edit("stop.enough", "add", "{ patients_at_dose = 12 }")
    added = apply_edits(text, [add, Edit(f"{place}.dlts", "value", "5")]).text
    assert tomllib.loads(added)["stop"]["enough"] == [*before, {"patients_at_dose": 12, "dlts": 5}]
    removed = apply_edits(added, [Edit(place, "remove")]).text
    assert tomllib.loads(removed).get("stop", {}).get("enough", []) == before


def test_a_comment_is_told_from_text_that_holds_its_sign():
    text = 'a = "#1 \\" #2" # one\nb = \'#3\'\nc = """\n#4""" #two\n'
    assert comments_of(text) == [(0, "# one"), (3, "#two")]


@pytest.mark.parametrize("name", TEMPLATES)
@pytest.mark.parametrize(
    "edit",
    [
        Edit("model", "add", '{ type = "beta" }'),
        Edit("model[1]", "table", '{ type = "crm", sd = 1 }'),
        Edit("model[1]", "remove"),
        Edit("model[1].type", "text", "keyboard"),
        Edit("target", "value", ""),
        Edit("stop.max_patients", "value", ""),
        Edit("columns.where", "toml", '{ "Study arm" = "A" }'),
    ],
    ids=lambda edit: f"{edit.kind} {edit.key}",
)
def test_no_edit_loses_a_comment_or_moves_the_other_tables(name, edit):
    text = template_files(name)["design.toml"]
    edited = apply_edits(text, [edit]).text
    assert sorted(c for _, c in comments_of(edited)) == sorted(c for _, c in comments_of(text))
    assert "doses = [" + text.split("doses = [")[1].splitlines()[0] in edited
    assert "model]" not in edited.partition("[stop]")[2]


def test_all_that_the_form_offers_can_be_added_and_removed():
    offered = sections(tomllib.loads(DESIGN))[-1]["buttons"]
    assert len(offered) >= 5
    for button in offered:
        text = apply_edits(DESIGN, button["edits"]).text
        form = Answer("design", text).data
        assert form["faults"] == [], button["words"]
        key = button["edits"][0].key
        assert any(s["key"].startswith(key) and s["removable"] for s in form["sections"])
        assert tomllib.loads(apply_edits(text, [Edit(key, "remove")]).text) == tomllib.loads(DESIGN)


@pytest.mark.parametrize(
    "text", ["", "model = 3\nstop = []\ndrug = 1", "[[model]]\ntype = [1]", "doses = 2024-01-01"]
)
def test_a_design_of_any_shape_gets_a_form_and_its_faults(text):
    answer = Answer("design", text)
    assert answer.problems == []
    assert answer.data["sections"]
    assert answer.data["faults"]
