"""A stored design states every default, and is the same design."""

import tomllib
from copy import deepcopy
from dataclasses import fields
from pathlib import Path

import pytest

import dosefind
from dosefind.core.settings import Settings
from dosefind.design.checked import CheckedSettings
from dosefind.design.differences import differences
from dosefind.design.registry import MODELS
from dosefind.design.written_out import written_out
from tests.test_conformance import design_of

ROOT = Path(__file__).parents[2]
FILES = [*ROOT.glob("examples/*/*.toml"), *ROOT.glob("src/dosefind/templates/*/design.toml")]
WITH_ARMS = [path for path in FILES if "[[arm]]" in path.read_text()]
FILES = [path for path in FILES if path not in WITH_ARMS]


def unstated(design):
    """The keys that took a default, by pydantic's own record of which were given."""

    def within(value, place):
        if isinstance(value, tuple):
            return {key for each in value for key in within(each, place)}
        if not isinstance(value, Settings):
            return set()
        found = set()
        for key in type(value).model_fields:
            each = getattr(value, key)
            if key not in value.model_fields_set and each not in (None, {}):
                found.add(f"{place}.{key}")
            found |= within(each, f"{place}.{key}")
        return found

    written = design.to_dict()
    found = within(design.counting or design.models, "model")
    for field in fields(CheckedSettings):
        value = getattr(design, field.name)
        if field.name in ("name", "ladder", "models", "counting") or value in (None, ()):
            continue
        key = {"titration": "run_in", "larger_cohorts": "cohort_size"}.get(field.name, field.name)
        key = "efficacy" if key == "response_models" else key
        found |= within(value, field.name) | ({key} - written.keys())
        if isinstance(value, Settings) and isinstance(table := written.get(field.name), dict):
            found |= {
                f"{field.name}.{k}" for k, v in value if v not in (None, {}) and k not in table
            }
    return found


@pytest.mark.parametrize("source", [*MODELS, *FILES], ids=lambda s: "/".join(Path(s).parts[-2:]))
def test_it_states_every_key_and_gives_the_same_answers(source):
    design = design_of(source) if isinstance(source, str) else dosefind.load_design(source)
    again = dosefind.load_design(tomllib.loads(written_out(design).to_toml()))
    left = unstated(again)
    if design.counting:
        unread = {key for key in left if key.startswith(("select", "limits", "stop"))}
        left -= unread - set(design.counting.honours)
    if any(getattr(model, "link", "") == "power" for model in design.models):
        left.discard("model.intercept")
    if any(getattr(model, "link", "") == "power" for model in design.response_models):
        left.discard("response_models.intercept")
    if any(model.type == "efftox" for model in design.models):  # Its contour is its utility.
        left = {key for key in left if not key.startswith("efficacy.utility")}
    assert left == set()
    assert differences(design, again) == ()
    assert again.policy.describe() == design.policy.describe()
    assert [m.statement(again.ladder) for m in again.models] == [
        m.statement(design.ladder) for m in design.models
    ]
    assert [m.name for m in again.models] == [m.name for m in design.models]


@pytest.mark.parametrize("source", WITH_ARMS, ids=lambda path: path.parent.name)
def test_each_arm_states_its_rules_and_its_gate(source):
    design = dosefind.load_design(source)
    again = dosefind.load_design(tomllib.loads(written_out(design).to_toml()))
    assert differences(design, again) == ()
    for arm, was in zip(again.arms, design.arms, strict=True):
        assert unstated(arm.design) == set()
        assert all(
            gate.model_fields_set == {"arm", "fold", "patients"} for gate in arm.table.behind
        )
        assert arm.design.policy.describe() == was.design.policy.describe()


def test_defaults_that_follow_from_other_settings_are_written_as_numbers(crm):
    boin = written_out(design_of("boin")).to_dict()["model"][0]
    assert (boin["p_saf"], boin["p_tox"]) == pytest.approx((0.6 * 0.3, 1.4 * 0.3))
    written = written_out(dosefind.load_design(crm)).to_dict()
    assert written["stop"]["too_toxic"] == {"above": 0.25, "probability": 0.9}
    assert written["limits"]["min_complete"] == 3
    assert written["limits"]["overdose"] is written["limits"]["max_fold"] is False
    assert written["run_in"] is False


def test_a_run_in_table_and_a_list_of_cohort_sizes_keep_their_form(crm):
    sizes = [{"size": 3}, {"size": 4, "from_dose": 40}]
    design = dosefind.load_design(crm | {"run_in": {"until_moderate": 1}, "cohort_size": sizes})
    again = written_out(design)
    assert unstated(again) == {"model.intercept"}
    assert (again.to_dict()["run_in"]["size"], again.to_dict()["cohort_size"]) == (1, sizes)
    found = differences(dosefind.load_design(crm), design)
    assert [each.title for each in found] == ["Cohort size", "Run-in"]


def test_a_later_change_of_default_leaves_a_study_alone(tmp_path, monkeypatch):
    given = design_of("blrm").to_dict()
    study = dosefind.Study.start(tmp_path, given)
    monkeypatch.setattr("dosefind.design.build.OVERDOSE", 0.01)
    assert dosefind.load_design(given).limits.overdose == 0.01
    assert study.design.limits.overdose == 0.25


def test_changes_are_named_as_a_protocol_names_them(crm):
    changed = crm | {"limits": {"overdose": 0.3}, "model": crm["model"] | {"sd": 2}}
    changed["stop"] = {"max_patients": 20, "enough": {"patients_at_dose": 9}}
    found = differences(dosefind.load_design(crm), dosefind.load_design(changed))
    assert {each.title: (each.before, each.now) for each in found} == {
        "Overdose control": ("off", "a dose is barred if P(overdosing) exceeds 30%"),
        "Model, prior standard deviation": ("1", "2"),
        "Maximum sample size": ("12 patients", "20 patients"),
        "Stop early with at least": ("off", "9 patients at the chosen dose"),
    }


EXAMPLES = Path(__file__).parents[2] / "examples"


def changes(before, now):
    found = differences(dosefind.load_design(before), dosefind.load_design(now))
    return {each.title: (each.before, each.now) for each in found}


def test_a_whole_table_or_model_is_one_change(crm):
    blrm = {"type": "blrm", "reference_dose": 40, "mean": [-1, 0], "sd": [2, 1]}
    now = crm | {"model": blrm, "expansion": {}, "limits": {"max_fold": 3.5, "overdose": False}}
    found = changes(crm, now)
    assert found.keys() == {"Model", "Expansion", "Largest increase"}
    assert found["Largest increase"] == ("off", "3.5 times the dose")
    assert found["Expansion"][0] == "none"
    assert "the dose 1 level below the selected one and the selected dose" in found["Expansion"][1]
    assert [words.splitlines()[0] for words in found["Model"]] == ["Type: CRM", "Type: BLRM"]


def test_a_new_arm_is_one_change_and_a_rule_of_every_arm_is_told_once(crm):
    two = crm | {"arm": [{"name": "QD"}, {"name": "BID", "behind": "QD", "cohort_size": 2}]}
    found = changes(crm, two)
    assert found.keys() == {"Arms", "Arm BID"}
    assert "Cohort size: 2 patients" in found["Arm BID"][1]
    assert "Maximum sample size" not in found["Arm BID"][1]
    assert changes(two, two | {"stop": {"max_patients": 15}}) == {
        "Maximum sample size": ("12 patients", "15 patients")
    }


def test_a_change_that_rounding_would_hide_is_shown_in_full(crm):
    found = changes(crm, crm | {"model": crm["model"] | {"sd": 1.00001}})
    assert found == {"Model, prior standard deviation": ("1", "1.00001")}


def test_an_amendments_warning_names_the_file_that_was_given(tmp_path, crm):
    study = dosefind.Study.start(tmp_path / "study", crm)
    (tmp_path / "second.toml").write_text(dosefind.load_design(crm | {"stop": {}}).to_toml())
    (warning,) = study.amend(tmp_path / "second.toml", preview=True).warnings
    assert "second.toml, stop.max_patients" in warning.message


def test_a_long_list_names_only_what_comes_or_goes():
    before = dosefind.load_design(EXAMPLES / "mono-and-combination/design.toml").to_dict()
    now = deepcopy(before)
    now["arm"][1]["doses"][-1] = [8, 400]
    ((title, (_, words)),) = changes(before, now).items()
    assert title == "Arm combo, doses"
    assert words == "the same, but with A 8 + B 400, and without A 6 + B 600"
