"""Pathways against a published set, against recommend, and against sums done by hand."""

import json
from math import comb, prod

import numpy as np
import pytest
from scipy.special import betaln

import dosefind
from dosefind.cli.main import main
from dosefind.report.render.formats import to_bytes

CRM = {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.40, 0.55], "variance": 1.34}
BLRM = {"type": "blrm", "reference_dose": 3, "mean": [-1, 0], "sd": [2, 1]}
CURVES = np.array(
    [[0.05, 0.1, 0.2, 0.3, 0.4], [0.1, 0.3, 0.4, 0.5, 0.7], [0.4, 0.5, 0.6, 0.7, 0.8]]
)
FINITE = {"type": "curves", "curves": CURVES}

# The Viola trial (Yap and others 2017), as the vignette of dtpcrm 0.1.1 prints it: level and DLTs
# for each cohort, then the next level, which is 0 at a stop.
VIOLA = """
3040506 3040515 3040524 3040533 3041405 3041413 3041422 3041431 3042203 3042212 3042221 3042231
3043102 3043111 3043121 3043130 3120304 3120313 3120322 3120331 3121202 3121211 3121221 3121231
3122101 3122111 3122121 3122130 3123101 3123111 3123120 3123130 3210102 3210111 3210121 3210130
3211101 3211111 3211120 3211130 32120 32130 3310101 3310111 3310121 3310130 3311101 3311111
3311120 3311130 33120 33130
"""


def design(model=CRM, **more):
    return {"doses": [1, 2, 3, 4, 5], "target": 0.25, "model": model, **more}


def cohorts_of(path):
    return list(zip(path.doses, path.patients, path.dlts, strict=True))


def likelihood(path, truth):
    """The probability of a path's cohorts, were these the true rates at doses 1, 2..."""
    rates = [(truth[int(dose) - 1], n, y) for dose, n, y in cohorts_of(path)]
    return prod(comb(n, y) * p**y * (1 - p) ** (n - y) for p, n, y in rates)


def test_viola():
    viola = {
        "doses": [1, 2, 3, 4, 5, 6, 7],
        "start": 3,
        "target": 0.2,
        "model": {
            "type": "crm",
            "skeleton": [0.03, 0.07, 0.12, 0.2, 0.3, 0.4, 0.52],
            "variance": 0.75,
        },
        "select": {"estimate": "plugin"},
        "limits": {"eliminate": False, "relative_to": "highest"},
        "stop": {"too_toxic": {"above": 0.3, "probability": 0.72}, "max_patients": 21},
    }
    found = [
        "".join(f"{dose:g}{y}" for dose, _, y in cohorts_of(path)) + f"{path.advice.dose or 0:g}"
        for path in dosefind.pathways(viola, cohorts=3).paths
    ]
    assert found == VIOLA.split()


# Wheeler's AplusB application, to two decimals: no dose, then each level.
@pytest.mark.parametrize(
    ("deescalation", "published"),
    [
        (True, [0.1, 0.28, 0.33, 0.2, 0.06, 0.02]),
        (False, [0.09, 0.26, 0.33, 0.22, 0.08, 0.02, 0, 0, 0]),
    ],
)
def test_all_paths_of_a_3_plus_3_give_its_published_selections(deescalation, published):
    levels = np.arange(1, len(published))
    three = design({"type": "3+3", "deescalation": deescalation}, doses=levels)
    selected = np.zeros(len(published))
    for path in dosefind.pathways(three, cohorts=20).paths:
        assert path.advice.action == "stop"
        selected[int(path.advice.dose or 0)] += likelihood(path, levels / 10)
    # The third figure without de-escalation is 0.32474 by the algebra below, yet printed as 0.33,
    # which is what rounding to three decimals first would give.
    assert selected == pytest.approx(published, abs=0.0055)
    if not deescalation:
        q = 1 - levels / 10
        passes = q**3 + 3 * (1 - q) * q**5
        reached = np.cumprod([1, *passes])
        assert selected == pytest.approx(reached * [*(1 - passes), 1], abs=1e-12)


@pytest.mark.parametrize(
    "settings",
    [
        design(run_in=1, stop={"max_patients": 11}),
        design(BLRM, select={"rule": "interval"}),
        design([CRM, BLRM], select={"combine": "select"}, cohort_size=2),
        design({"type": "boin"}, stop={"max_patients": 13}),
    ],
)
def test_each_path_is_what_recommend_advises(settings):
    loaded = dosefind.load_design(settings)
    result = dosefind.pathways(loaded, "1NNN 2NNN", cohorts=3)
    for path in result.paths[::3]:
        trial, today = result.today.trial, result.today
        for dose, patients, dlts in cohorts_of(path):
            assert (dose, patients) == (today.dose, today.cohort_size)
            trial = trial.with_cohort(dose, patients, dlts)
            today = dosefind.recommend(loaded, trial)
        assert path.advice == today.advice
    first = result.today.doses[loaded.doses.index(result.today.dose)].predictive
    assert [path.probability for path in result.stages[1]] == pytest.approx(first, abs=1e-6)
    assert sum(result.endings.values()) == pytest.approx(1)


def test_the_probability_is_the_joint_one():
    masses = (1 - CURVES[:, 0]) ** 2 * CURVES[:, 0]
    for path in dosefind.pathways(design(FINITE), "1NNT", cohorts=3).paths:
        expected = masses @ [likelihood(path, curve) for curve in CURVES] / masses.sum()
        assert path.probability == pytest.approx(expected, rel=1e-12)


def test_a_comparator_predicts_from_a_uniform_prior():
    paths = dosefind.pathways(design({"type": "3+3"}), cohorts=2).paths
    path = next(path for path in paths if path.dlts == (1, 0))
    assert path.probability == pytest.approx(3 * np.exp(betaln(2, 6)))


def test_a_waiting_trial_branches_on_its_pending_outcomes_first():
    data = {"cohort": [1, 1, 2, 2], "dose": [1] * 4, "dlt": ["no", "pending", "no", "pending"]}
    result = dosefind.pathways(design(), data, cohorts=1)
    assert result.today.action == "wait"
    for path in result.stages[0]:
        last = path.in_last_cohort
        known = data | {"dlt": [0, path.pending_dlts[0] - last, 0, last]}
        assert path.advice == dosefind.recommend(design(), known).advice
    assert len(result.stages[0]) == 4


@pytest.mark.parametrize("most", [30, 4])
def test_time_without_a_dlt_makes_one_less_likely(most):
    """A patient at weight w has a DLT with likelihood (1 − w) p, and none with 1 − p."""
    data = {
        "cohort": [1, 1, 1, 2],
        "dose": [1] * 4,
        "dlt": ["no", "pending", "pending", "pending"],
        "followup": [20, 15, 10, 4],
    }
    timed = design(FINITE, followup={"window": 20}, stop={"max_patients": most})
    result = dosefind.pathways(timed, data, cohorts=1)
    p, expected = CURVES[:, 0], {}
    for outcome in np.ndindex(2, 2, 2):
        terms = [
            left * p if y else 1 - p for y, left in zip(outcome, (0.25, 0.5, 0.8), strict=True)
        ]
        key = sum(outcome), outcome[2] if result.today.action == "wait" else None
        expected[key] = expected.get(key, 0) + ((1 - p) * prod(terms)).sum()
    total = sum(expected.values())
    found = {(s.pending_dlts[0], s.in_last_cohort): s.probability for s in result.stages[0]}
    assert found == pytest.approx({key: value / total for key, value in expected.items()})
    assert {path.doses for path in result.paths} == {(result.today.dose,) if most > 4 else ()}
    assert to_bytes(result.document(), ".csv")


def test_a_pending_dlt_does_not_end_the_run_in_before_it_is_known():
    data = {"dose": [1, 1], "dlt": ["no", "pending"], "followup": [20, 5]}
    result = dosefind.pathways(design(followup={"window": 20}, run_in=1), data, cohorts=2)
    assert {path.patients[0] for path in result.paths} == {1}
    assert {path.patients[1:] for path in result.paths if any(path.pending_dlts)} <= {(3,), ()}


def test_a_dlt_reported_after_the_window_keeps_its_path():
    data = {"dose": [1] * 3, "dlt": ["no", "no", "pending"], "followup": [20, 20, 25]}
    result = dosefind.pathways(design(followup={"window": 20}), data, cohorts=1)
    assert [path.probability for path in result.stages[0]] == [1, 0]


def test_outcomes_that_the_prior_rules_out_have_no_path():
    certain = design({"type": "curves", "curves": [[0, 0.1, 0.2, 0.3, 1]]})
    assert [path.dlts for path in dosefind.pathways(certain, cohorts=1).paths] == [(0,)]


def test_a_stopped_trial_has_one_empty_path():
    result = dosefind.pathways(design(), "1TTT", cohorts=2)
    assert [(path.doses, path.advice.action) for path in result.paths] == [((), "stop")]
    assert "No cohort follows" in repr(result)


def test_paths_without_a_dlt_end_at_the_top():
    path = dosefind.pathways(design(cohort_size=1, stop={"max_patients": 9}), cohorts=50).paths[0]
    assert (len(path.doses), path.advice) == (9, ("stop", 5, "not-reached"))


def test_several_drugs():
    drugs = [{"name": name, "doses": [1, 2]} for name in "AB"]
    both = design({"type": "beta", "a": 1, "b": 4}, doses=None, drug=drugs)
    result = dosefind.pathways(both, cohorts=2)
    assert result.to_dict()["paths"][0]["doses"][0] == [1, 1]
    assert result.document().plot().image("svg")


@pytest.mark.parametrize("cohorts", [0, 1.5, True, "2", 101])
def test_bad_cohorts(cohorts):
    with pytest.raises(dosefind.InputError, match="cohorts"):
        dosefind.pathways(design(), cohorts=cohorts)


def test_too_many_paths():
    with pytest.raises(dosefind.InputError, match=r"100,000 paths\. Ask for 1\."):
        dosefind.pathways(design(cohort_size=900, start=3), cohorts=2)


def test_the_command(tmp_path, capsys):
    path, report = tmp_path / "design.toml", tmp_path / "paths.html"
    path.write_text(dosefind.load_design(design()).to_toml())
    line = ["pathways", str(path), "--outcomes", "1NNN", "--cohorts", "2"]
    assert main([*line, "--json", "--report", str(report)]) == 0
    first = json.loads(capsys.readouterr().out)["paths"][0]
    assert (first["doses"], first["dlts"], first["action"]) == ([2, 3], [0, 0], "escalate")
    assert "Where the paths lead" in report.read_text()
