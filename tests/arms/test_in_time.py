"""Arms in calendar time, and their expansions: against plain trials, and in the limit."""

import numpy as np
import pytest

import dosefind
from dosefind.arms.calendar import ArmsInTime
from dosefind.arms.sums import engine_for, expand_in_turn
from dosefind.rules.expansion import Standing
from dosefind.simulation.truth import Truth
from tests.arms.designs import ALONE, BLRM, MODELS, SHIFTED, two_arms
from tests.arms.plain_arms import PlainArms
from tests.arms.test_verbs import blank_plots, shown  # noqa: F401

FURTHER = {"moderate": [0.2, 0.25, 0.3, 0.2], "response": [0.2, 0.3, 0.4, 0.5]}
TRUTH = {
    "QD": {"dlt": [0.05, 0.15, 0.3, 0.55]} | FURTHER,
    "BID": {"dlt": [0.15, 0.3, 0.5, 0.7]} | FURTHER,
}
TRIALS = 4
WAIT = {"gap": 8, "window": 28}
LOST = WAIT | {"when_closed": "lost", "arrivals": "uniform"}
LOSSES = {"not_evaluable": 0.15, "dropout": 0.15}
LINKED = {"behind": "QD", "as_intense_as": "QD"}
ENOUGH = {"max_patients": 12, "enough": {"patients_at_dose": 6}}
EXPANSION = {"patients": 4, "toxicity": {"acceptable": 0.2, "false_stop": 0.3}}
CRM, LATE = MODELS["crm"], {"window": 28}

DESIGNS = {
    "side by side, on the same days": two_arms(CRM, accrual=WAIT | {"arrivals": "fixed"}),
    "first in human": two_arms(
        bid=LINKED | {"behind": {"arm": "QD", "patients": 1}, "pace": 0.7},
        run_in={"size": 1, "until_moderate": 1},
        stop=ENOUGH,
        backfill={"cap": 5},
        expansion=EXPANSION,
        accrual=WAIT,
    ),
    "backfill on a response, with losses": two_arms(
        CRM,
        bid=LINKED,
        backfill={"cap": 6, "total": 4, "needs_response": True, "order": "lowest"},
        accrual=LOST | LOSSES,
    ),
    "late toxicity": two_arms(
        bid=LINKED, cohort_size=2, stop=ENOUGH, followup=LATE, accrual={"gap": 9}
    ),
    "late toxicity, with losses and an expansion": two_arms(
        CRM, bid=LINKED | {"pace": 2}, followup=LATE, expansion=EXPANSION, accrual=LOST | LOSSES
    ),
    "random sizes": two_arms(
        CRM, bid={"behind": "QD"}, backfill={"cap": 5}, accrual=LOST | {"cohort_sizes": [3, 4]}
    ),
}


@pytest.mark.parametrize("settings", DESIGNS.values(), ids=DESIGNS)
def test_trials_are_those_that_recommend_would_run(settings):
    design, trials, seed = dosefind.load_design(settings), range(TRIALS), 11
    result = dosefind.simulate(design, {"One": TRUTH}, trials=len(trials), seed=seed)
    truths, engine = [arm.truth for arm in result.arms.values()], engine_for(design)
    run = ArmsInTime(design, engine, truths, trials, seed)
    ended, plain = run.run(), [PlainArms(settings, TRUTH, trial, seed) for trial in trials]
    rates = [Truth.rates_for(t, a.design.endpoint)[..., 0] for t, a in zip(truths, design.arms)]  # noqa: B905
    expands = "expansion" in settings
    expanded = expand_in_turn(design, engine, ended, rates, trials, seed) if expands else ()
    for index, (name, arm) in enumerate(result.arms.items()):
        found, doses = run.arms[index].clinic.patients(), [*arm.design.doses, None]
        for trial, expected in enumerate(plain):
            people, own = expected.arms[index].patients, found.take(np.array([trial]))
            columns = own.cohort + 1, np.take(doses, own.dose), own.dlt, own.backfill
            there = own.dose >= 0
            assert [*zip(*(each[there] for each in columns), strict=True)] == [
                (p.cohort, p.dose, p.outcome == "yes", p.backfill) for p in people
            ]
            assert [*own.start[there]] == pytest.approx([p.start for p in people])
            advice, end = expected.result.arms[name].advice, ended.endings[index]
            assert (advice.action, advice.dose) == ("stop", doses[end.dose[trial]])
            if expands:
                later = expanded[index]
                given = zip(later.dose[:, trial], later.dlt[:, trial], strict=True)
                assert [(doses[d], y) for d, y in given if d >= 0] == expected.arms[index].expansion
                standings = zip(doses, map(Standing, later.standing[:, trial]), strict=False)
                assert {d: s.action for d, s in standings if s} == expected.standings[index]
        (figures,), own = arm.scenarios, [each.arms[index] for each in plain]
        assert figures.sample_size == pytest.approx(np.mean([len(each.patients) for each in own]))
        if expands:
            sizes = [len(each.expansion) for each in own]
            assert figures.expansion.sample_size == pytest.approx(np.mean(sizes))
    everyone = [[p for arm in trial.arms for p in arm.patients] for trial in plain]
    days = np.mean([max(p.end for p in people) for people in everyone])
    assert result.to_dict()["scenarios"][0]["days"] == pytest.approx(days)
    assert any(p.backfill for people in everyone for p in people) == ("backfill" in settings)
    assert any(arm.waits for trial in plain for arm in trial.arms)
    assert any(arm.expansion for trial in plain for arm in trial.arms) == expands


LIMITS = {
    "backfill and an expansion": {"backfill": {"cap": 6}, "expansion": EXPANSION, "accrual": LOST},
    "losses": {"accrual": WAIT | LOSSES, "run_in": 1},
    "late toxicity": {"followup": LATE, "accrual": {"gap": 9}, "cohort_size": 2},
    "random sizes and an expansion": {"accrual": {"cohort_sizes": [2, 4]}, "expansion": EXPANSION},
}


def flat(found, name=""):
    if isinstance(found, dict):
        return {k: v for key in found for k, v in flat(found[key], f"{name}.{key}").items()}
    return flat(dict(enumerate(found)), name) if isinstance(found, list) else {name: found}


@pytest.mark.parametrize("settings", LIMITS.values(), ids=LIMITS)
def test_a_lone_arm_meets_the_same_patients_as_a_single_trial(settings):
    alone = ALONE | {"model": BLRM} | settings
    (theirs,) = dosefind.simulate(alone, {"One": TRUTH["QD"]}, trials=200).scenarios
    found = dosefind.simulate(
        alone | {"arm": [{"name": "QD"}]}, {"One": {"QD": TRUTH["QD"]}}, trials=200
    )
    assert flat(found.arms["QD"].scenarios[0].to_dict()) == pytest.approx(flat(theirs.to_dict()))


def test_arms_that_share_nothing_are_single_trials():
    # The common curve is all but known, so each arm learns only its own shift.
    known, trials = BLRM | {"sd": [0.05, 0.05]}, 1500
    apart = known | {"shift": {name: {"mean": 0, "sd": 1.5} for name in TRUTH}}
    settings = {"backfill": {"cap": 6}, "stop": {"max_patients": 9}}
    design = two_arms(apart, bid={"pace": 2}, accrual=WAIT, **settings)
    found = dosefind.simulate(design, {"One": TRUTH}, trials=trials, workers=1)
    for (name, arm), gap in zip(found.arms.items(), (8, 4), strict=True):
        model = known | {"sd": [np.hypot(0.05, 1.5), 0.05]}
        alone = ALONE | settings | {"model": model, "accrual": WAIT | {"gap": gap}}
        (theirs,) = dosefind.simulate(alone, {"One": TRUTH[name]}, trials=trials, seed=2).scenarios
        (ours,) = arm.scenarios
        for key in ("selected", "patients", "backfill", "days"):
            values, errors = (
                [getattr(e, key) for e in pair]
                for pair in ((ours, theirs), (ours.standard_errors, theirs.standard_errors))
            )
            assert (np.abs(np.subtract(*values)) <= 4 * np.hypot(*errors) + 1e-9).all(), key


def test_the_result_does_not_depend_on_the_pieces(monkeypatch):
    design = DESIGNS["first in human"]
    both = {"One": TRUTH, "Two": {"QD": TRUTH["BID"], "BID": TRUTH["QD"]}}
    together = dosefind.simulate(design, both, trials=30).to_dict()
    monkeypatch.setattr("dosefind.arms.simulate.room_for", lambda _: 30)
    assert flat(dosefind.simulate(design, both, trials=30).to_dict()) == pytest.approx(
        flat(together)
    )


def test_every_planning_verb():
    design, scenarios = DESIGNS["first in human"], {"One": TRUTH}
    page = str(shown(dosefind.simulate(design, scenarios, trials=20)))
    assert "Months" in page
    assert "BID. The expansion" in page
    slower = design | {"accrual": WAIT | {"gap": 30}}
    compared = shown(dosefind.compare([design, slower], scenarios, trials=20, workers=1))
    assert np.diff(compared.arms["QD"].months[:, 0]) > 0
    shown(dosefind.check(design))
    appendix = shown(dosefind.protocol(design, scenarios, trials=20, workers=1))
    assert "no-accrual" not in [warning.code for warning in appendix.warnings]
    assert appendix.simulation.arms["QD"].scenarios[0].backfill.any()


def test_generated_scenarios_have_responses_if_backfill_needs_them(tmp_path):
    design = DESIGNS["backfill on a response, with losses"]
    dosefind.write_scenarios(design, dosefind.scenarios(design)[-3:], tmp_path / "s.csv")
    found = dosefind.simulate(design, tmp_path / "s.csv", trials=20)
    assert all(each.backfill.any() for each in found.arms["QD"].scenarios)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (two_arms(qd={"pace": 0.01}, bid=LINKED | {"pace": 50}, accrual=LOST), "paces closer"),
        (two_arms(BLRM, accrual=WAIT) | {"arm": [{"name": n} for n in "ABCDEF"]}, "limit of 5"),
    ],
)
def test_what_would_take_too_long_is_refused(design, message):
    with pytest.raises(dosefind.InputError, match=message):
        dosefind.simulate(design)


@pytest.mark.parametrize("table", [{"backfill": {}}, {"followup": LATE}])
def test_a_design_that_needs_a_calendar_says_so(table):
    design = two_arms(SHIFTED, **table)
    with pytest.raises(dosefind.InputError, match=r"accrual\.gap: is missing"):
        dosefind.simulate(design)
    appendix = dosefind.protocol(design, {"One": TRUTH}, trials=10)
    assert "no-accrual" in [warning.code for warning in appendix.warnings]
