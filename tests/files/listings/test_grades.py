"""Grades, responses and patients who are off study, in listings and in scenarios."""

import numpy as np
import pytest

import dosefind
from dosefind import InputError

PLAIN = {
    "doses": [5, 10, 20],
    "target": 0.3,
    "model": {"type": "crm", "skeleton": [0.05, 0.15, 0.3], "sd": 1},
}
GRADED = PLAIN | {"run_in": {"until_moderate": 1}}
LATE = PLAIN | {"followup": {"window": 28}}


def listing(**columns):
    size = len(next(iter(columns.values())))
    usual = {"patient": list("ABCDEF")[:size], "cohort": [1] * size, "dose": [5] * size}
    return usual | {"dlt": ["no"] * size} | columns


def records(design, data, **options):
    return dosefind.recommend(design, data, **options).trial.records


def test_a_moderate_event_is_grade_2_or_more_and_no_dlt():
    grades = {"Worst grade": ["0", "G1", "Grade 2", 3, 4, "none"]}
    data = listing(dlt=["no", "no", "no", "no", "yes", "no"], **grades)
    assert {r.patient for r in records(GRADED, data) if r.moderates} == {"C", "D"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (listing(grade=["1", ""]), "a blank where the design needs the worst"),
        (listing(grade=["1", "7"]), "is not a grade"),
        (listing(grade=["1", "1-2"]), "is not a grade"),
        (listing(Severity=["1", "2"]), 'grade = "Severity"'),
        ({"dose": [5], "patients": [3], "dlts": [0]}, 'Head one "moderates"'),
        ({"dose": [5], "patients": [3], "dlts": [1], "moderates": [3]}, "more than the 2"),
    ],
)
def test_an_unknown_grade_is_a_question_only_where_grades_are_used(data, message):
    with pytest.raises(InputError, match=message):
        dosefind.recommend(GRADED, data)
    assert records(PLAIN, data)


@pytest.mark.parametrize("outcome", ["NE", "off study", "pending"])
def test_a_moderate_event_ends_a_run_in_though_its_patient_is_not_evaluated(outcome):
    data = listing(dlt=["no", outcome], grade=[0, 2])
    result = dosefind.recommend(GRADED, data)
    assert not result.design.plan.in_run_in(result.observed.state)[0]
    assert result.action != "escalate"


def test_responses():
    words = ["CR", "pr", "SD", "Progressive disease", "", "NE"]
    found = [record.response for record in records(PLAIN, listing(response=words))]
    assert found == ["yes", "yes", "no", "no", "pending", "not evaluable"]
    assert records(PLAIN, listing(response=["mixed?"]))[0].response is None
    found = {r.response: (r.evaluated, r.dlts) for r in records(PLAIN, "1NETBE")}
    assert found == {"yes": (3, 1), "no": (2, 1)}


@pytest.mark.parametrize(
    "word",
    ["off study", "Off-study", "Died", "Death (PD)", "Withdrew consent", "Lost to follow-up"],
)
def test_off_study_keeps_its_weight_or_is_not_evaluable(word):
    data = listing(dlt=["no", "no", word], followup=[28, 28, 7])
    pending = dosefind.recommend(LATE, data | {"dlt": ["no", "no", "pending"]})
    result = dosefind.recommend(LATE, data)
    np.testing.assert_allclose(result.posterior.mean, pending.posterior.mean)
    assert (result.trial.accounting.off_study, result.possibilities) == (1, ())
    assert dosefind.recommend(PLAIN, data).trial.accounting.not_evaluable == 1


def test_a_death_in_the_window_is_never_waited_for():
    design = LATE | {"stop": {"max_patients": 3}}
    data = listing(
        status=["Completed", "Completed", "Died"],
        start_date=["2022-01-03"] * 3,
        last_date=["2022-02-03", "2022-02-03", "2022-01-10"],
    )
    result = dosefind.recommend(design, data, as_of="2026-01-01")
    assert (result.action, result.observed.counts.partial[0].weight) == ("stop", 0.25)
    assert "1 off study (C)" in str(result)
    assert dosefind.recommend(design, data, as_of="2022-01-05").trial.accounting.off_study == 0
    assert dosefind.verify(design, data, as_of="2026-01-01").passed


def test_off_study_stays_in_resolutions_and_pathways():
    data = listing(dlt=["no", "off study", "pending"], followup=[28, 21, 7])
    risk = dosefind.recommend(LATE, data).posterior
    late = sum(
        p.probability for p in dosefind.pathways(LATE, data, cohorts=1).paths if p.pending_dlts[0]
    )
    # P(a DLT still to come) = (1 − w) E[p] / E[1 − w p], without the pending patient.
    without = dosefind.recommend(LATE, {k: v[:2] for k, v in data.items()}).posterior.mean[0]
    assert late == pytest.approx(0.75 * without / (1 - 0.25 * without), abs=1e-5)
    assert risk.mean[0] < without


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"dlt": ["no", "died of toxicity"], "followup": [28, 5]}, "is not an outcome"),
        ({"dlt": ["no", "off study"], "followup": [28, ""]}, "days followed until then"),
        ({"dlt": ["no", "pending"], "followup": [28, 5], "status": ["", "Died"]}, "ruled out"),
    ],
)
def test_a_departure_that_could_hide_a_dlt_is_a_question(columns, message):
    with pytest.raises(InputError, match=message):
        dosefind.recommend(LATE, listing(**columns))


def test_scenarios_carry_further_outcomes(tmp_path):
    design = GRADED | {"stop": {"max_patients": 6}}
    path = tmp_path / "scenarios.csv"
    path.write_text(
        "scenario,outcome,5,10,20\nA,DLT,.1,.2,.3\n,moderate,.2,.3,.4\nA,response,0,.1,.5\n"
    )
    rates = {"dlt": (0.1, 0.2, 0.3), "moderate": (0.2, 0.3, 0.4), "response": (0, 0.1, 0.5)}
    expected = (dosefind.Scenario("A", rates["dlt"], None, None, *list(rates.values())[1:]),)
    columns = {"scenario": ["A"] * 3, "outcome": list(rates)}
    columns |= dict(zip(["5", "10", "20"], zip(*rates.values(), strict=True), strict=True))
    for given in (path, {"A": rates}, columns):
        assert dosefind.simulate(design, given).given == expected
    dosefind.write_scenarios(design, dosefind.scenarios(design), tmp_path / "made.csv")
    assert dosefind.simulate(design, tmp_path / "made.csv").given == dosefind.scenarios(design)


@pytest.mark.parametrize(
    ("scenarios", "message"),
    [
        ([0.1, 0.2, 0.3], "there is no moderate row"),
        ({"A": {"moderate": [0.1] * 3}}, "has no dlt row"),
        ({"A": {"dlt": [0.5] * 3, "moderate": [0.6] * 3}}, "add up to more than 1"),
        ({"A": {"dlt": [0.5] * 3, "mild": [0.1] * 3}}, "is not an outcome"),
    ],
)
def test_faulty_scenarios(scenarios, message):
    with pytest.raises(InputError, match=message):
        dosefind.simulate(GRADED | {"stop": {"max_patients": 6}}, scenarios)


@pytest.mark.parametrize("kind", ["boin", "rolling-6"])
def test_a_design_that_counts_never_waits_for_a_patient_off_study(kind):
    design = LATE | {"model": {"type": kind}}
    data = listing(dlt=["no", "died", "died"], followup=[28, 3, 5])
    result = dosefind.recommend(design, data)
    assert result.action == "stay"
    assert dosefind.verify(design, data).passed


def test_the_worst_grade_comes_from_the_related_events_in_the_window():
    patients = {"patient": list("ABCD"), "dose": [5] * 4, "followup": [60] * 4}
    patients["start_date"] = ["2026-01-01"] * 4
    events = {
        "patient": list("AABC"),
        "DLTFL": ["N"] * 4,
        "AETOXGR": [1, 2, 3, 3],
        "AEREL": ["RELATED", "", "NOT RELATED", "POSSIBLE"],
        "ASTDT": ["2026-01-03", "2026-01-09", "2026-01-09", "2026-02-20"],
    }
    found = records(GRADED | LATE, patients, events=events)
    assert {r.patient for r in found if r.moderates} == {"A"}
    with pytest.raises(InputError, match="needs the event's grade"):
        records(GRADED | LATE, patients, events=events | {"AETOXGR": [1, "", 3, 3]})
