"""What is borrowed, the frozen prior, and the settings that are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dosefind import InputError, calibrate, load_design, recommend
from tests.models.sampled.support import (
    APART,
    EXAMPLES,
    allowance,
    cohorts,
    example,
    refusal,
    summaries,
)

ROW = {"trial": "first", "dose": 100, "patients": 3, "dlts": 0}


def test_what_is_borrowed_is_the_gain_in_precision():
    """With no spread between trials, each figure is that of an exact BLRM."""
    tau = {"median": [1e-6, 1e-6], "log_sd": [0.1, 0.1]}
    history = [ROW | {"dose": 400, "patients": 40, "dlts": 10}]
    settings = example("history", tau=tau, exchangeable=1, history=history, **APART)
    exact = settings | {"model": {"type": "blrm", "reference_dose": 400} | APART}
    that, this, both = (
        recommend(exact, cohorts((400, *counts))).doses[3]
        for counts in [(40, 10), (8, 2), (48, 12)]
    )
    found = recommend(settings, cohorts((400, 8, 2))).posterior.parameters[0]["borrowing"]

    def worth(row):
        return row.mean * (1 - row.mean) / row.sd**2 - 1

    # From 20,000 draws a variance has a standard error of 1%, and these means one of 0.001.
    assert found["prior_worth"][3] == pytest.approx(worth(that), rel=0.05)
    assert found["borrowed"][3] == pytest.approx(worth(both) - worth(this), rel=0.05)
    assert found["prior_mean"][3] == pytest.approx(that.mean, abs=0.005)
    assert found["mean_without_history"][3] == pytest.approx(this.mean, abs=0.005)


@pytest.fixture(scope="module")
def frozen():
    return calibrate.mixture(EXAMPLES / "history" / "design.toml")


def test_the_frozen_prior_gives_exact_answers_near_the_joint_analysis(frozen, tmp_path):
    (tmp_path / "frozen.toml").write_text(frozen.to_toml(), encoding="utf-8")
    data = EXAMPLES / "history" / "patients.csv"
    exact = recommend(tmp_path / "frozen.toml", data)
    joint = recommend(example("history"), data)
    assert (exact.posterior.method, exact.dose) == ("quadrature", joint.dose)
    # Past 0.02 the export would have warned of a poor fit.
    assert_allclose(summaries(exact.posterior), summaries(joint.posterior), rtol=0, atol=0.02)
    robust = exact.design.models[-1]
    assert (robust.weight, robust.mean, robust.sd) == (pytest.approx(0.2), (-0.85, 0), (2, 0.8))


def test_the_misfit_covers_the_difference_between_the_priors(frozen):
    rough = calibrate.mixture(example("history"), components=1)
    derived = load_design(example("history", seed=5)).prior
    for each in (frozen, rough):
        gaps = np.abs(summaries(each.design.prior) - summaries(derived))[[0, 2]]
        assert gaps.max() <= each.misfit + allowance(derived, each.derived)
    assert frozen.misfit <= 0.005 < rough.misfit


def test_only_one_drugs_prior_is_frozen():
    with pytest.raises(InputError, match="hierarchical"):
        calibrate.mixture(example("combination-history"))


def test_a_history_in_another_unit_is_pointed_out():
    design = load_design(example("history", history=[ROW | {"dose": 0.4}]))
    assert [warning.code for warning in design.warnings] == ["history-outside"]


@pytest.mark.parametrize(
    ("name", "model", "words"),
    [
        ("history", {"tau": {"median": [0.25, 0.1]}}, "median and log_sd"),
        ("history", {"tau": {"scale": 0.5}}, "two values"),
        ("history", {"exchangeable": 80}, "exchangeable"),
        ("history", {"seed": -1}, "negative"),
        ("history", {"history": "absent.csv"}, "absent.csv"),
        ("history", {"history": [ROW | {"dlts": 4}]}, "4 DLTs in 3 patients"),
        ("history", {"history": [ROW | {"dose": [1, 2]}]}, "2 amounts for 1 drug"),
        ("history", {"history": [ROW | {"trial": f"t{k}"} for k in range(51)]}, "50 trials"),
        ("combination", {"history": [ROW | {"dose": [3, 0]}]}, "A, which has no tau"),
        ("combination", {"drug": [{"name": "A", "reference_dose": 6} | APART]}, "for each drug"),
        ("combination", {"interaction": {"drugs": ["A", "Z"], "mean": 0, "sd": 1}}, "interact"),
        ("combination", {"interaction": [{"mean": 0, "sd": 1}] * 2}, "same drugs"),
        ("combination", {"interaction": {"mean": 0}}, "no spread"),
    ],
)
def test_a_faulty_model_is_refused(name, model, words):
    assert words in refusal(example(name, **model))


def test_a_robust_prior_without_a_history_needs_a_weight():
    interaction = {"mean": 0, "sd": 1, "nonexchangeable": {"mean": 0, "sd": 2}}
    assert "no weight" in refusal(example("combination", interaction=interaction))


def test_by_default_a_toxic_trial_departs_from_its_history():
    settings, data = example("history"), "1NTT 1NNN"
    del settings["model"]["exchangeable"], settings["model"]["nonexchangeable"]
    stated = example("history", nonexchangeable={"mean": [-1.4, 0], "sd": [2, 1]})
    default = recommend(settings, data)
    assert default.posterior.mean.tolist() == recommend(stated, data).posterior.mean.tolist()
    assert default.action != "escalate"
    settings["model"]["exchangeable"] = 1
    assert recommend(settings, data).action == "escalate"


def several(drugs, doses=(1,), **first):
    """Each drug has had a trial of its own. `first` is added to the first drug's table."""
    names = "ABCDEFGH"[:drugs]
    curve = APART | {"reference_dose": 1, "tau": {"scale": [0.25, 0.1]}}
    return {
        "target": 0.25,
        "start": [1] * drugs,
        "drug": [{"name": name, "doses": list(doses)} for name in names],
        "model": {
            "type": "combination",
            "drug": [curve | {"name": name} | (first if name == "A" else {}) for name in names],
            "interaction": {"mean": 0, "sd": 1, "tau": {"scale": 0.1}},
            "history": [
                ROW | {"trial": name, "dose": [int(name == each) for each in names]}
                for name in names
            ],
        },
    }


@pytest.mark.parametrize(
    ("settings", "drugs", "interactions"),
    [
        (several(2), [0.8, 0.8], 0.8),
        (several(2, exchangeable=1), [1, 0.8], 0.8),
        (several(3), [0.8] * 3, 1),
        (several(8), [0.8] * 5 + [1] * 3, 1),
        (several(6, exchangeable=0.5), [0.5] + [0.8] * 4 + [1], 1),
        (several(6, doses=(0, 1)), [0.8] * 5 + [0], 1),
    ],
)
def test_the_default_keeps_within_the_limit_on_robust_parts(settings, drugs, interactions):
    design = load_design(settings)
    model = design.models[0]
    assert [curve.exchangeable for curve in model.drug] == drugs
    assert model.interaction[0].exchangeable == interactions
    assert [warning.code for warning in design.warnings] == ["history-unused"] * drugs.count(0)
