"""Comparators in design files, in batches, as counterparts and through the command."""

import json

import numpy as np
import pytest

import dosefind
from dosefind.cli.main import main
from dosefind.core.states import States
from dosefind.engine.advice import Advice
from dosefind.engine.batch import Engine
from dosefind.engine.observed import observe
from dosefind.files.listings.reader import read_trial
from dosefind.report.views.decisions import comparator_blocks

CRM = {"type": "crm", "skeleton": [0.1, 0.2, 0.3, 0.4], "sd": 1}


def design(kind="boin", **more):
    return {"doses": [1, 2, 3, 4], "target": 0.25, "model": {"type": kind}, **more}


@pytest.mark.parametrize(
    ("settings", "place"),
    [
        (design(select={"rule": "closest"}), "select.rule"),
        (design(limits={"overdose": 0.25}), "limits.overdose"),
        (design(limits={"max_step_up": 2}), "limits.max_step_up"),
        (design("keyboard", limits={"hold_above": 0.3}), "limits.hold_above"),
        (design(limits={"max_fold": 1.6}), "limits.max_fold"),
        (design(stop={"enough": {"p_target": 0.5}}), "stop.enough"),
        (design("keyboard", followup={"window": 28}), "followup"),
        (design(model={"type": "boin", "p_saf": 0.25}), "model.p_saf"),
        (design(model={"type": "boin", "p_tox": 0.2}), "model.p_tox"),
        (design(target=0.8), "model.p_tox"),
        (design(model={"type": "keyboard", "p_tox": 0.4}), "model.p_tox"),
        (design(model=[CRM, {"type": "boin"}]), r"model\[2\].type: BOIN .* cannot be averaged"),
        (design("3+3", cohort_size=2), "cohort_size"),
        (design("3+3", run_in=1), "run_in"),
        (design("3+3", limits={"eliminate": 0.9}), "limits.eliminate"),
        (design("3+3", stop={"too_toxic": 0.9}), "stop.too_toxic"),
        (
            design("keyboard", doses=None, drug=[{"name": n, "doses": [1, 2]} for n in "AB"]),
            "one drug",
        ),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, place):
    with pytest.raises(dosefind.InputError, match=place):
        dosefind.load_design(settings)


def test_a_setting_that_restates_the_design_is_accepted():
    loaded = dosefind.load_design(design(limits={"max_step_up": 1, "overdose": False}))
    assert loaded.counting.label == "BOIN"


@pytest.mark.parametrize("kind", ["boin", "keyboard", "3+3"])
def test_a_batch_decides_as_recommend_does(kind):
    """Any counts at all, including those that no trial following the rules could have."""
    stop = {"max_patients": 15}
    stop |= {} if kind == "3+3" else {"enough": {"patients_at_dose": 6}, "too_toxic": 0.9}
    loaded, rng = dosefind.load_design(design(kind, stop=stop)), np.random.default_rng(1)

    def cohort():
        return f"{rng.integers(1, 5)}{''.join(rng.choice([*'NNNT'], rng.integers(1, 5)))}"

    outcomes = [" ".join(cohort() for _ in range(rng.integers(1, 8))) for _ in range(120)]
    each = [observe(loaded, read_trial(loaded, text)).state for text in outcomes]
    states = States.joined(list(each))
    decisions = Engine(loaded).decide(states)
    for trial, text in enumerate(outcomes):
        result = dosefind.recommend(loaded, text)
        assert result.advice == Advice.of(loaded.ladder, states.current[trial], decisions, trial)
        assert result.decision.reason.lower().startswith(result.action)
        assert result.dose is None or result.doses[decisions.dose[trial]].eligible
        assert list(comparator_blocks(result))


def test_counterparts_run_the_same_trial():
    crm = design(model=CRM, start=2, cohort_size=2, stop={"max_patients": 20})
    boin, three = dosefind.counterparts(crm | {"followup": {"window": 28}})
    assert [(d.name, d.cohort_size) for d in (boin, three)] == [
        ("TITE-BOIN", 2),
        ("Rolling six", 1),
    ]
    for each in (boin, three):
        assert (each.doses, each.start, each.target) == ((1, 2, 3, 4), 2, 0.25)
        assert each.stop.max_patients == 20
    with pytest.raises(dosefind.InputError, match="types"):
        dosefind.counterparts(crm, ["crm"])


def test_the_command(tmp_path, capsys):
    path = tmp_path / "design.toml"
    path.write_text(dosefind.load_design(design(target=0.3)).to_toml())
    report = tmp_path / "table.html"
    assert main(["table", str(path), "--patients", "6", "--json", "--report", str(report)]) == 0
    assert json.loads(capsys.readouterr().out)["rows"][-1]["deescalate_at_least"] == 3
    assert "23.65%" in report.read_text()
    assert main(["table", str(path), "--patients", "0"]) == 2
    path.write_text(dosefind.load_design(design(model=CRM)).to_toml())
    assert main(["table", str(path)]) == 2
