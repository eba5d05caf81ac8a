"""Design files: defaults, and every mistake with its key, its value and a remedy."""

import codecs
import tomllib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from tests.designs import SKELETON, blrm, crm

CRM = crm()["model"]
TOML = """name = "Étude 101"
doses = [1, 2.5, 5]
unit = "µg"
target = 0.25

[model]
type = "crm"
skeleton = [0.1, 0.2, 0.3]
variance = 1.34
"""


def problems(design):
    with pytest.raises(dosefind.InputError) as raised:
        dosefind.load_design(design)
    return raised.value.problems


def test_defaults():
    design = dosefind.load_design(crm(target=0.3, cohort_size=2))
    assert (design.start, design.interval) == (1, (0.25, 0.35))
    limits = design.limits
    assert (limits.overdose, limits.eliminate, limits.min_complete) == (None, 0.95, 2)
    other = dosefind.load_design(blrm())
    assert (other.target, other.limits.overdose, other.cohort_size) == (0.245, 0.25, 3)


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (crm(target=30), ["target", "30", "write 0.30"]),
        (crm(cohort_size=True), ["cohort_size", "true", "whole number"]),
        (crm(cohortsize=3), ["cohortsize", "Did you mean cohort_size"]),
        (crm(limits={"overdos": 0.2}), ["limits.overdos", "Did you mean overdose"]),
        (crm(limits={"max_patients": 30}), ["limits.max_patients", "[stop]"]),
        (crm(model=CRM | {"cohort_size": 3}), ["model.cohort_size", "top of the file"]),
        (crm(limits={"overdose": True}), ["limits.overdose", "true"]),
        (crm(limits={"max_fold": 0.5}), ["limits.max_fold:", "0.5", "1.5"]),
        (
            crm(limits={"max_fold": [{"fold": 2, "from_dlt": 1}]}),
            ["max_fold[1].from_dlt", "from_dlts"],
        ),
        (crm(limits={"max_fold": 1.7e308}), ["limits.max_fold:", "1.7e+308", "too large"]),
        (crm(followup={"window": 1e300}), ["followup.window:", "1e+300", "too large"]),
        (crm(stop={"too_toxic": 90}), ["stop.too_toxic:", "0.90"]),
        (crm(stop={"enough": [{"patient": 9}]}), ["stop.enough[1].patient", "patients"]),
        (crm(stop={"enough": [{}]}), ["stop.enough[1]", "empty"]),
        (crm(doses=[1, 3, 2, 4, 5]), ["doses", "[1, 3, 2, 4, 5]", "increasing"]),
        (crm(doses=[0, 1, 2, 3, 4]), ["doses", "0"]),
        (crm(doses=["1 mg", 2, 3, 4, 5]), ["doses[1]", '"1 mg"', "number"]),
        (crm(start=2.5), ["start", "2.5", "[1, 2, 3, 4, 5]"]),
        (crm(interval=[0.3, 0.4]), ["target", "0.25", "[0.3, 0.4]"]),
        (crm(target=None), ["target", "missing"]),
        (crm(target=0.05), ["interval"]),
        (crm(format=2), ["format", "2"]),
        (crm(model=None), ["model", "missing"]),
        (crm(model=CRM | {"type": "cmr"}), ["model.type", '"cmr"', '"crm"']),
        (crm(model=CRM | {"skeleton": SKELETON[:4]}), ["model.skeleton", "4 values", "5 doses"]),
        (crm(model=CRM | {"skeleton": SKELETON[::-1]}), ["model.skeleton", "increasing"]),
        (crm(model=CRM | {"sd": 1.34}), ["model", "both sd and variance"]),
        (crm(model=CRM | {"variance": None}), ["model", "sd or variance"]),
        (crm(model=CRM | {"variance": float("nan")}), ["model.variance", "finite"]),
        (crm(model=CRM | {"intercept": 2}), ["model", "no intercept"]),
        (crm(model=CRM | {"link": "logistic", "intercept": 0}), ["model.intercept", "0.55"]),
        (crm(model=[CRM | {"weight": 0.5}, CRM]), ["1 of 2", "weight"]),
        (crm(model=[CRM | {"weight": w} for w in (0.7, 0.2, 0.2)]), ["[0.7, 0.2, 0.2]", "1.1"]),
        (crm(model=[CRM | {"name": "a"}] * 2), ['"a"', "own name"]),
        (crm(model=[CRM] * 101), ["101", "100"]),
        (crm(doses=list(range(1, 202))), ["doses", "200"]),
        (crm(select={"rule": "nearest"}), ["select.rule", '"nearest"', '"closest"']),
        (crm(select={"rule": "loss", "cuts": [0.2], "losses": [1]}), ["1 cuts", "1 losses"]),
        (blrm(select={"estimate": "plugin"}), ["select.estimate", "crm"]),
        (blrm(model=blrm()["model"] | {"mean": [0]}), ["model.mean", "two numbers"]),
        (blrm(model=blrm()["model"] | {"corr": 1}), ["model.corr", "1"]),
        (blrm(doses=[1, 2.5, 5], limits={"max_fold": 2}), ["max_fold", "2.5 cannot be reached"]),
    ],
)
def test_a_mistake_is_reported_once_with_its_place_value_and_remedy(design, words):
    (problem,) = problems(design)
    assert [word for word in words if word not in problem] == []


def test_all_mistakes_are_reported_together():
    found = problems(
        crm(target=25, model=CRM | {"skeleton": [0.1]}, limits={"coherent": "yes"}, stop={"max": 3})
    )
    places = [problem.split(":")[0].removeprefix("design, ") for problem in found]
    assert places == ["target", "model.skeleton", "limits.coherent", "stop.max"]


def test_weights_need_only_sum_to_one_within_rounding():
    design = dosefind.load_design(crm(model=[CRM | {"weight": w} for w in (0.7, 0.2, 0.1)]))
    assert [model.weight for model in design.models] == pytest.approx([0.7, 0.2, 0.1])


def test_a_dictionary_is_copied_and_may_hold_arrays():
    written = crm(doses=np.arange(1, 6), model=CRM | {"skeleton": np.array(SKELETON)})
    design = dosefind.load_design(written)
    written["target"] = 0.4
    design.to_dict()["target"] = 0.5
    assert tomllib.loads(design.to_toml()) == crm()


@pytest.mark.parametrize(
    "content",
    [
        TOML.encode(),
        codecs.BOM_UTF8 + TOML.encode(),
        TOML.replace("\n", "\r\n").encode("cp1252"),
        TOML.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=["utf-8", "byte order mark", "windows", "utf-16"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "design.toml").write_bytes(content)
    design = dosefind.load_design(tmp_path / "design.toml")
    assert (design.name, design.ladder.labels) == ("Étude 101", ("1 µg", "2.5 µg", "5 µg"))


@pytest.mark.parametrize("line", ["target = .25", "target = 25%", "target = 0,25", "target: 0.25"])
def test_a_line_that_is_not_toml_is_quoted(tmp_path, line):
    (tmp_path / "design.toml").write_text(TOML.replace("target = 0.25", line), encoding="utf-8")
    (problem,) = problems(tmp_path / "design.toml")
    assert "design.toml" in problem
    assert "line 4" in problem
    assert line in problem


def test_a_space_pasted_from_a_word_processor_is_named(tmp_path):
    (tmp_path / "design.toml").write_text(TOML.replace("= 0.25", "=\xa00.25"), encoding="utf-8")
    assert "no-break space" in problems(tmp_path / "design.toml")[0]


VALUES = st.recursive(
    st.one_of(
        st.booleans(), st.integers(), st.floats(), st.sampled_from([0.3, 1, 2, "crm", "beta", ""])
    ),
    lambda inner: (
        st.lists(inner, max_size=5)
        | st.dictionaries(
            st.sampled_from(["fold", "above", "patients", "type", "x"]), inner, max_size=2
        )
    ),
    max_leaves=6,
)
FULL = [
    crm(
        model=CRM | {"link": "logistic", "intercept": 3, "weight": 1, "name": "m"},
        start=1,
        unit="mg",
        run_in=1,
    ),
    blrm(
        limits={"max_fold": 3, "overdose": 0.3, "max_step_up": 1},
        followup={"window": 28},
        cohort_size=3,
    ),
    crm(
        model={"type": "beta", "a": 1, "b": 2},
        stop={"enough": [], "too_toxic": 0.8, "max_patients": 9},
    ),
    crm(
        model={"type": "curves", "curves": [SKELETON], "masses": [1]},
        select={"rule": "loss", "cuts": [0.3], "losses": [0, 1]},
    ),
]
PLACES = [
    (index, key, inner)
    for index, design in enumerate(FULL)
    for key, value in design.items()
    for inner in [None, *(value if isinstance(value, dict) else ())]
]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(PLACES), VALUES)
def test_any_value_anywhere_gives_a_result_or_an_input_error(place, value):
    index, key, inner = place
    design = FULL[index] | {key: value if inner is None else FULL[index][key] | {inner: value}}
    try:
        rows = dosefind.recommend(design, "1NNT").to_dict()["doses"]
    except dosefind.InputError:
        return
    assert all(0 <= row["lower"] <= row["upper"] + 1e-9 <= 1 + 1e-9 for row in rows)


def test_each_dose_out_of_reach_is_reported_with_the_other_mistakes():
    design = blrm(doses=[1, 2.5, 5, 15], cohort_size=0, limits={"max_fold": 2, "overdose": 25})
    with pytest.raises(dosefind.InputError) as caught:
        dosefind.load_design(design)
    for words in ("cohort_size", "overdose", "2.5 cannot be reached", "15 cannot be reached"):
        assert words in str(caught.value)


def test_a_whole_number_may_be_written_as_r_writes_it():
    design = dosefind.load_design(crm(cohort_size=2.0, stop={"max_patients": 4.0}))
    (found,) = dosefind.simulate(design, [0] * len(SKELETON), trials=10.0).scenarios
    assert (design.cohort_size, found.patients.sum()) == (2, 4)
    with pytest.raises(dosefind.InputError, match=r"cohort_size: 2\.5"):
        dosefind.load_design(crm(cohort_size=2.5))


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"cohort": 3}, "Did you mean cohort_size?"),
        ({"cohort": "COHORT"}, "Did you mean cohort_size or cohort in [columns]?"),
        ({"patients": 30}, "max_patients in [stop]"),
        ({"max_patient": 30}, "Did you mean max_patients in [stop]?"),
        ({"window": 28}, "Move it to [followup] or [accrual]."),
        ({"skeleton": SKELETON}, "Move it to [model]."),
        ({"site": "SITEID"}, "Move it to [columns]."),
        ({"stop": {"patients": 30}}, "Did you mean max_patients"),
        ({"stop": {"patients_at_dose": 9}}, "Move it to enough = { ... } under [stop]."),
        ({"stop": {"cohort": 3}}, "Did you mean cohort_size at the top of the file"),
        ({"arm": [{"name": "QD"}], "max_patients": 30}, "Move it to [stop]."),
    ],
)
def test_an_unknown_key_gets_the_hint_that_suits_its_value(settings, hint):
    (problem,) = problems(crm(**settings))
    assert hint in problem
