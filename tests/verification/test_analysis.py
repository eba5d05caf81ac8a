"""Correct analyses pass, repeat under a seed, and say when MCMC cannot tell."""

import json
from pathlib import Path

import numpy as np
import pytest

import dosefind
from dosefind.cli.main import main
from dosefind.numerics.diagnostics import diagnose
from dosefind.verification.chains import guarded_mcse
from dosefind.verification.comparators import check_comparator
from dosefind.verification.routes import ROUTES
from dosefind.verification.subject import Subject
from dosefind.verification.waiting import check_waiting
from tests.designs import blrm, crm, fixed
from tests.verification import faults

MIXED = {
    "doses": [1, 2],
    "target": 0.3,
    "model": [
        {"type": "crm", "link": "logistic", "skeleton": [0.1, 0.3], "sd": 1, "name": "<b>$x^$"},
        {"type": "blrm", "reference_dose": 2, "mean": [-1, 0], "variance": [2, 0.5], "corr": 0.4},
        {"type": "beta", "a": 0.5, "b": [3, 1]},
        {"type": "curves", "curves": [[0.1, 0.2], [0.2, 0.6]], "masses": [0.7, 0.3]},
    ],
    "select": {"estimate": "median"},
    "followup": {"window": 28, "weight": "adaptive"},
}
FOLLOWED = [
    {"cohort": dose, "dose": dose, "dlt": dlt, "followup": days}
    for dose, dlt, days in [
        (1, "no", 28),
        (1, "no", 28),
        (1, "yes", 5),
        (2, "yes", 12),
        (2, "pending", 20),
        (2, "pending", 3),
    ]
]


@pytest.fixture(scope="module")
def mixed():
    return dosefind.verify(MIXED, FOLLOWED)


def test_an_average_of_every_type_with_adaptive_weights_passes(mixed):
    assert mixed.failures == ()
    names = {check.name for check in mixed.checks}
    assert {
        "Finer grid: model weights",
        "Adaptive integration: model weights",
        "MCMC: weight",
    } <= names
    assert [each.finding for each in mixed.agreements] == ["same"] * 3


def test_the_json_has_diagnostics_for_every_parameter_and_tail(mixed):
    found = json.loads(json.dumps(mixed.to_dict(), allow_nan=False))["mcmc"]
    assert found["chains"] == 4
    assert len(found["mean"]) == len(found["mcse"]) == 2
    assert len(found["parameters"]) == 6
    assert len(found["tails"]) == 2 * 3
    rows = found["parameters"] + found["doses"] + found["tails"] + found["predictive"]
    assert found["rhat"] == max(row["rhat"] for row in rows) < 1.01
    assert found["ess"] == int(min(min(row["bulk_ess"], row["tail_ess"]) for row in rows)) > 400
    assert all(row["autocorrelation"][0] == pytest.approx(1) for row in found["parameters"])
    assert all(abs(row["difference"] or 0) < found["limit"] for row in rows + found["models"])


def test_the_report_has_traces_and_keeps_names_as_text(mixed, tmp_path):
    assert mixed.plots == ("differences", "traces", "autocorrelation")
    assert [len(ax.lines) for ax in mixed.plot("traces").axes] == [4] * 6
    mixed.report(tmp_path / "check.html")
    page = (tmp_path / "check.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x^$" in page
    assert "<b>$x" not in page


def test_a_seed_repeats_through_the_command(tmp_path, capsys):
    design = crm(select={"estimate": "plugin"})
    path = tmp_path / "design.toml"
    path.write_text(dosefind.load_design(design).to_toml())
    assert main(["verify", str(path), "--outcomes", "1NNN", "--seed", "7", "--json"]) == 0
    shares = []
    again = dosefind.verify(design, "1NNN", seed=7, progress=shares.append).to_dict()
    assert json.loads(capsys.readouterr().out) == again
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert (
        dosefind.verify(design, "1NNN", seed=8).to_dict()["mcmc"]["mean"] != again["mcmc"]["mean"]
    )


@pytest.mark.parametrize(
    ("room", "findings"), [(1e-4, ["same", "same", "cannot tell"]), (0, ["cannot tell"] * 3)]
)
def test_near_a_cutoff_mcmc_draws_more_and_then_cannot_tell(room, findings):
    design = fixed([0.1, 0.2], [0.2, 0.5], select={"rule": "highest"})
    risk = dosefind.recommend(design, "1NNN").doses[1].p_over
    result = dosefind.verify(design | {"limits": {"overdose": risk + room}}, "1NNN")
    assert result.passed
    assert [each.finding for each in result.agreements] == findings
    assert (result.mcmc.rounds, result.mcmc.draws) == (2, 6000)
    assert "cannot tell" in repr(result)


def test_thousands_of_patients_at_an_unplanned_dose_pass():
    design = blrm(doses=[10, 20, 40], start=10, limits={"overdose": 0.5})
    rows = [(10, 3, 0), (20, 3, 1), (15, 5000, 900)]
    data = [{"dose": dose, "patients": n, "dlts": y} for dose, n, y in rows]
    assert dosefind.verify(design, data, current=15).failures == ()


def test_a_narrow_peak_beside_a_wide_plateau_mixes_at_once():
    # As θ falls, p levels off at expit(1), so this likelihood never vanishes on that side.
    model = crm()["model"] | {"link": "logistic", "intercept": 1, "variance": 100}
    result = dosefind.verify(crm(model=model), "2TTTNNNNNN")
    assert result.failures == ()
    assert result.mcmc.rounds == 1


def test_right_analyses_with_a_rare_tail_seldom_need_a_second_round():
    # The third curve is in about one draw of a round's 8,000, and often in none.
    model = {"type": "curves", "curves": [[0.01], [0.011], [0.9]], "masses": [0.5, 0.4999, 0.0001]}
    design = dosefind.load_design(fixed([0.1]) | {"model": model})
    runs = [dosefind.verify(design, seed=seed) for seed in range(25)]
    assert all(run.passed and run.mcmc.rounds == 1 for run in runs)
    assert any(run.mcmc.of_kind("tail")[-1].mean == 0 for run in runs)


def test_a_tail_with_no_draws_takes_its_error_from_the_claim():
    nothing = diagnose(np.zeros((1, 4, 2000)))
    mcse = guarded_mcse(nothing, np.zeros(1), np.array([0.001 * 0.999]), least_ess=1000)
    assert mcse == pytest.approx([0.001], rel=1e-3)


@pytest.mark.parametrize("kind", ["boin", "keyboard", "3+3"])
def test_a_comparator_is_confirmed_on_every_path(kind):
    design = dosefind.load_design(
        {"doses": [1, 2, 3], "target": 0.3, "model": {"type": kind}, "stop": {"max_patients": 12}}
    )
    stack, names = [dosefind.recommend(design)], set()
    while stack:
        result = stack.pop()
        checks = list(check_comparator(Subject(result)))
        assert all(check.passed for check in checks), (result.trial, checks)
        names |= {check.name for check in checks}
        if result.action != "stop":
            trials = (result.trial.with_cohort(result.dose, 3, dlts) for dlts in range(4))
            stack += (dosefind.recommend(design, trial) for trial in trials)
    assert {"The next dose", "The selected dose", "The decision"} <= names


@pytest.mark.parametrize(
    ("outcomes", "finding"),
    [("1NNN 2NNP", "wait"), ("1NNNNNNNNNP", "go on"), ("1NNN 2" + "P" * 70, "wait")],
)
def test_the_wait_rule_is_confirmed(outcomes, finding):
    (check,) = check_waiting(Subject(dosefind.recommend(crm(), outcomes)))
    assert check.words == (finding, finding)


def test_the_frame_has_a_row_for_each_check(mixed):
    frame = mixed.to_frame()
    assert frame["name"].tolist() == [check.name for check in mixed.checks]
    assert frame["passed"].all()


def test_the_warnings_of_the_analysis_are_passed_on():
    given = crm(), "1TTT 3NNN 1TTT"
    assert dosefind.verify(*given).warnings == tuple(dosefind.recommend(*given).warnings) != ()


def test_a_model_with_many_chains_can_be_plotted():
    folder = Path(__file__).parents[2] / "examples" / "combination"
    result = dosefind.verify(folder / "design.toml", folder / "patients.csv")
    assert result.failures == ()
    assert all(result.plot(name).axes[0].lines for name in result.plots)


class TestAModelWithNoRoute:
    FINITE = fixed([0.05, 0.1, 0.2, 0.3, 0.4], [0.2, 0.3, 0.4, 0.5, 0.6])

    @pytest.fixture(autouse=True)
    def no_route(self, monkeypatch):
        monkeypatch.delitem(ROUTES, "curves")

    def test_it_is_checked_as_far_as_it_can_be_and_does_not_pass(self, tmp_path, capsys):
        result = dosefind.verify(self.FINITE, "1NNN 2NNP")
        assert [check.step for check in result.checks] == ["data"] * 3 + ["decision"]
        assert (result.passed, result.failures, result.failed_step) == (False, (), None)
        assert result.warnings[0].code == "not-checked"
        assert "curves" in result.to_dict()["not_checked"][0]
        path, report = tmp_path / "design.toml", tmp_path / "check.html"
        path.write_text(result.design.to_toml())
        assert main(["verify", str(path), "--outcomes", "1NNN", "--report", str(report)]) == 1
        assert "INCOMPLETE" in capsys.readouterr().out
        assert "no independent statement" in report.read_text(encoding="utf-8")

    def test_a_fault_in_the_model_beside_it_is_still_found(self, monkeypatch):
        design = crm(model=[self.FINITE["model"], crm()["model"]])
        assert dosefind.verify(design, "1NNN 2NTN").failures == ()
        faults.variance_taken_for_sd(monkeypatch)
        assert dosefind.verify(design, "1NNN 2NTN").failed_step == "evidence"

    def test_calibration_is_refused(self):
        with pytest.raises(dosefind.InputError, match="verify an analysis instead"):
            dosefind.verify_by_simulation(self.FINITE)
