"""Each model for arms through every verb, as `test_conformance.py` takes those of a single arm."""

import json
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

import dosefind
from dosefind import calibrate
from dosefind.arms.trials import turns
from dosefind.cli.main import main
from dosefind.cli.options import to_json
from dosefind.design.registry import ARM_MODELS
from dosefind.files.tables.source import Upload
from dosefind.report.render.formats import to_bytes
from dosefind.verification.analysis import ROUNDS
from tests.arms.designs import ALONE, BLRM, COMBINATION, MODELS, SCHEDULES, two_arms

DATA = "QD: 1NNN; BID: 1NTN"
TRUTH = {"QD": [0.1, 0.3, 0.4, 0.5], "BID": [0.25, 0.45, 0.6, 0.7]}
SMALL = {"bid": {"behind": "QD", "stop": {"max_patients": 3}}, "stop": {"max_patients": 6}}
each_kind = pytest.mark.parametrize("kind", MODELS)
quick_kinds = pytest.mark.parametrize("kind", ["crm", "blrm"])


@cache
def design_of(kind):
    return dosefind.load_design(two_arms(MODELS[kind], name="A <design>", **SMALL))


@pytest.fixture(autouse=True)
def blank_plots(monkeypatch):
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")


def shown(result):
    """The result, once it has been rendered in every way."""
    document, data = result.document(), json.loads(to_json(result.to_dict()))
    page = to_bytes(document, ".html").decode()
    assert "BID" in str(result)
    assert page.count("How to repeat this report") == 1
    assert "A <" not in page
    assert to_bytes(document, ".xlsx")
    assert result.to_frame().shape[1] > 1
    if "warnings" in data:
        assert [w["message"] for w in data["warnings"]] == [w.message for w in result.warnings]
    return result


def test_every_type_has_a_design_here():
    assert set(ARM_MODELS) == {*MODELS, "combination"}  # The last is an example.


@each_kind
def test_the_meeting_report_opens_with_the_advice_of_each_arm(kind):
    result = shown(dosefind.recommend(design_of(kind), DATA))
    boxes = [b.title for b in result.document().walk(full=True) if hasattr(b, "tone")]
    assert [title.partition(".")[0] for title in boxes[:2]] == ["QD", "BID"]
    assert [[*arm][:3] for arm in result.to_dict()["arms"]] == [["name", "decision", "doses"]] * 2
    assert result.document().table().column(0) == ["QD"] * 4 + ["BID"] * 4


def test_the_next_cohort_at_each_size_has_the_live_advice():
    design, data = two_arms(accrual={"cohort_sizes": [2, 4]}), "QD: 1NNN 2NNN; BID: 1NNN"
    result = dosefind.recommend(design, data)
    tables = result.document().tables()
    for name, level in (("QD", 3), ("BID", 2)):
        for size, suffix in ((2, " of 2"), (3, ""), (4, " of 4")):
            cohorts = (f"{name}: {level}{'T' * y}{'N' * (size - y)}" for y in range(size + 1))
            live = [dosefind.recommend(design, f"{data}; {each}").arms[name] for each in cohorts]
            words = [each.advice.in_words(each.ladder).lower() for each in live]
            assert [w.lower() for w in tables[f"{name} next cohort{suffix}"].column(1)] == words
            chances = [each.probability for each in result.next_cohort(name, size)]
            mean = result.arms[name].doses[level - 1].mean
            assert np.arange(size + 1) @ chances == pytest.approx(size * mean, abs=1e-6)
    assert dosefind.recommend(design, data, current="QD=closed").next_cohort("QD", 3) == ()


def test_the_plots_draw():
    result = dosefind.recommend(COMBINATION / "design.toml", COMBINATION / "patients.csv")
    assert "mono heat-maps" not in result.plots
    assert result.plot("combo heat-maps").axes


@quick_kinds
def test_pending_changes_and_replay_are_shown(kind):
    before, now = (dosefind.recommend(design_of(kind), d) for d in ("QD: 1NNP; BID: 1PPN", DATA))
    assert "pending" in shown(before).document().tables()
    assert {each.kind for each in shown(dosefind.changes(before, now)).entries} == {"updated"}
    shown(dosefind.replay(design_of(kind), DATA))


@cache
def live_trials(kind):
    """The probability of each pair of selections, with every decision made by `recommend`."""
    design, found = design_of(kind), Counter()

    def go_on(text, turn, chance, ended):
        for step in range(2):
            name = design.stack.names[(turn + step) % 2]
            arm = dosefind.recommend(design, text, current=ended).arms[name]
            if arm.action == "stop" and name not in ended:
                how = "too-toxic" if arm.advice.conclusion == "too-toxic" else "stopped"
                return go_on(text, turn + step + 1, chance, ended | {name: how})
            if arm.action not in ("stop", "wait"):
                row = arm.ladder.rows[arm.dose]
                for y in range(4):
                    cohort = f"{name}: {row + 1}{'T' * y}{'N' * (3 - y)}"
                    share = binom.pmf(y, 3, TRUTH[name][row])
                    go_on(f"{text}; {cohort}".lstrip("; "), turn + step + 1, chance * share, ended)
                return None
        result = dosefind.recommend(design, text, current=ended)
        found[tuple(arm.dose for arm in result.arms.values())] += chance
        return None

    go_on("", 0, 1.0, {})
    return found


@quick_kinds
def test_simulated_trials_are_the_live_ones(kind):
    result = shown(dosefind.simulate(design_of(kind), TRUTH, trials=10_000, workers=1))
    (scenario,), tolerance = result.to_dict()["scenarios"], 2 / np.sqrt(10_000)
    for index, arm in enumerate(scenario["arms"]):
        expected = [
            sum(chance for doses, chance in live_trials(kind).items() if doses[index] == dose)
            for dose in [*arm["doses"], None]
        ]
        assert [*arm["selected"], arm["no_dose"]] == pytest.approx(expected, abs=tolerance)
    assert scenario["all_correct"] == pytest.approx(live_trials(kind)[20, 10], abs=tolerance)
    assert scenario["sample_size"] == pytest.approx(sum(a["sample_size"] for a in scenario["arms"]))


def test_one_arm_meets_the_same_patients_as_the_design_without_arms():
    alone = ALONE | {"model": BLRM}
    (theirs,) = dosefind.simulate(alone, [TRUTH["QD"]], trials=300, workers=1).scenarios
    design = alone | {"arm": [{"name": "QD"}]}
    (ours,) = dosefind.simulate(design, {"QD": TRUTH["QD"]}, trials=300).arms["QD"].scenarios
    assert ours.to_dict() == theirs.to_dict()


def test_a_sampled_model_is_simulated_within_its_gate():
    scenario = {"mono": [0, 1, 1, 1], "combo": [0] * 5}
    result = dosefind.simulate(COMBINATION / "design.toml", scenario, trials=5, workers=1)
    (combo,) = result.arms["combo"].scenarios
    assert combo.patients[0] > 0
    assert not combo.patients[1:].any()  # Every other combination has more A than 3.


def test_turns_follow_the_pace_and_the_size_of_cohorts():
    design = dosefind.load_design(two_arms(bid={"pace": 0.5, "cohort_size": 6}))
    assert [*islice(turns(design), 7)] == [0, 1, 0, 0, 0, 0, 1]


def test_moderate_events_end_the_run_in_of_an_arm():
    design = two_arms(bid={"run_in": {"size": 1, "until_moderate": 1}})
    sizes = [dosefind.recommend(design, f"BID: 1{x}").arms["BID"].cohort_size for x in "NM"]
    assert sizes == [1, 2]
    assert shown(dosefind.simulate(design, dosefind.scenarios(design)[:1], trials=20)).trials == 20


def test_scenarios_in_every_form(tmp_path):
    design = dosefind.load_design(SCHEDULES / "design.toml")
    made = dosefind.scenarios(design, random=1)
    assert made[0].arms["QD"].truth == made[0].arms["BID"].truth  # The same daily doses.
    dosefind.write_scenarios(design, made, tmp_path / "s.csv")
    rates = {name: [*each.truth] for name, each in made[0].arms.items()}
    forms = [tmp_path / "s.csv", rates, [rates], {"One": rates}, [[*rates.values()]]]
    for given in forms:
        assert dosefind.simulate(design, given, trials=1).given[0].truth == made[0].truth


@pytest.mark.parametrize(
    ("scenarios", "message"),
    [
        ([TRUTH["QD"]], "each arm needs true DLT rates of its own"),
        ({"QD": TRUTH["QD"]}, "each arm needs"),
        (b"scenario,10,20,40,80\nA,.1,.2,.3,.4\n", 'no column "arm"'),
        (b"scenario,arm,10,20,40,80\nA,QD,.1,.2,.3,.4\nB,BID,.1,.2,.3,.4\n", 'no rates in "B"'),
        (b"scenario,arm,10,20,40,80\nA,QD,.1,.2,.3,.4\nA,TID,.1,.2,.3,.4\n", 'row 3: "TID"'),
        (b"scenario,arm,10,20,40,80\nA,QD,.1,.2,.3,.4\nA,BID,.1,,.3,.4\n", 'row 3, column "20"'),
    ],
)
def test_scenarios_that_lack_an_arm_are_refused(scenarios, message):
    scenarios = Upload("s.csv", scenarios) if isinstance(scenarios, bytes) else scenarios
    with pytest.raises(dosefind.InputError, match=message):
        dosefind.simulate(design_of("crm"), scenarios)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: dosefind.simulate(d.changed(followup={"window": 28})), "gap: is missing"),
        (lambda d: dosefind.simulate(d, max_states=10), "max_states: is for a design without"),
        (lambda d: dosefind.simulate(d, TRUTH, trials=1).trials_frame(), "one by one"),
        (lambda d: dosefind.pathways(d, "QD: 1NNP", cohorts=1), "some are pending"),
        (lambda d: dosefind.compare([d, ALONE | {"model": BLRM}]), "differs from the first"),
        (lambda d: dosefind.compare([d], counterparts=True), "design without arms"),
    ],
)
def test_what_cannot_be_served_says_why(call, message):
    with pytest.raises(dosefind.InputError, match=message):
        call(design_of("crm"))


def test_compared_with_itself_it_differs_by_nothing():
    designs = [design_of("crm"), design_of("crm"), design_of("blrm")]
    result = shown(dosefind.compare(designs, TRUTH, trials=200, workers=1))
    same, other = result.arms["QD"].differences
    assert not same.values.any()
    assert not same.standard_errors.any()
    assert other.standard_errors.any()


@quick_kinds
def test_pathways_have_the_live_advice_and_a_joint_probability(kind):
    result = shown(dosefind.pathways(design_of(kind), "QD: 1NNN", cohorts=1))
    today, draws = result.today, []
    assert sum(path.probability for path in result.paths) == pytest.approx(1, abs=1e-6)
    for path in result.paths:
        ((qd, bid),) = path.rounds
        text = f"QD: 1NNN 2{'T' * qd.dlts}{'N' * (3 - qd.dlts)}; BID: 1{'T' * bid.dlts}"
        then = dosefind.recommend(design_of(kind), text + "N" * (3 - bid.dlts))
        assert path.advice == {name: arm.advice for name, arm in then.arms.items()}
        # The chance of both outcomes is the ratio of the evidences, times their orders.
        evidences = (each.verdict.posterior for each in (then, today))
        after, before = (p.prior_weights @ np.exp(p.log_evidence) for p in evidences)
        orders = binom.pmf([qd.dlts, bid.dlts], 3, 0.5).prod() * 64
        assert path.probability == pytest.approx(orders * after / before, abs=1e-4)
        draws.append((qd.dlts, bid.dlts))
    assert len(set(draws)) == 16


@each_kind
def test_check(kind):
    result = shown(dosefind.check(design_of(kind)))
    for step in result.arms["BID"].first_decisions.first_cohort[:2]:
        text = f"QD: 1NNN; BID: 1{'T' * step.dlts}{'N' * (3 - step.dlts)}"
        assert step.advice == dosefind.recommend(design_of(kind), text).arms["BID"].advice
    assert sum(row.p_mtd for row in result.arms["BID"].doses) == pytest.approx(1)


def test_check_flags_an_arm_that_never_opens():
    design = two_arms(bid={"behind": {"arm": "QD", "patients": 20}})
    assert "never-opens" in [each.code for each in shown(dosefind.check(design)).warnings]


@quick_kinds
def test_sensitivity_reverses_the_outcomes_of_every_arm(kind):
    design = design_of(kind)
    result = shown(dosefind.sensitivity(design, DATA, others=design_of("blrm")))
    found = [v for v in result.arms["BID"].variants if v.kind == "outcome"]
    others = ["QD: 1TNN; BID: 1NTN", "QD: 1NNN; BID: 1TTN", "QD: 1NNN; BID: 1NNN"]
    assert [v.advice for v in found] == [
        dosefind.recommend(design, d).arms["BID"].advice for d in others
    ]
    assert {"prior", "design"} <= {v.kind for v in result.arms["QD"].variants}


@each_kind
def test_verify(kind):
    result = shown(dosefind.verify(design_of(kind), DATA if kind == "hierarchical" else DATA + "P"))
    assert result.failures == ()
    assert result.passed
    assert any(check.name.startswith("BID, MCMC") for check in result.checks)


def test_verify_finds_a_shift_with_the_wrong_spread(monkeypatch):
    monkeypatch.setattr("dosefind.models.arms.shift_prior.Shift.spread", 0.5)
    monkeypatch.setattr("dosefind.verification.analysis.ROUNDS", ROUNDS[:1])
    result = dosefind.verify(two_arms(), "QD: 1NNN 2NNN; BID: 1TTN")
    assert "BID, MCMC: mean" in [check.name for check in result.failures]


@quick_kinds
def test_protocol(kind):
    result = shown(dosefind.protocol(design_of(kind), TRUTH, cases=DATA, trials=50, workers=1))
    assert result.cases[DATA].in_words() == dosefind.recommend(design_of(kind), DATA).in_words()
    rules = {arm["name"]: [r["key"] for r in arm["rules"]] for arm in result.to_dict()["arms"]}
    assert (rules["QD"].count("behind"), rules["BID"].count("behind")) == (0, 1)


@pytest.mark.parametrize(
    "command",
    [
        "read design.toml patients.csv",
        "recommend design.toml patients.csv --replay --previous patients.csv --current QD=40",
        "simulate design.toml scenarios.csv --trials 20",
        "compare design.toml design.toml --scenarios scenarios.csv --trials 20",
        "pathways design.toml patients.csv --cohorts 1",
        "check design.toml",
    ],
)
def test_the_command(command, capsys, monkeypatch):
    monkeypatch.chdir(SCHEDULES)
    assert main([*command.split(), "--json"]) == 0
    data = json.loads(capsys.readouterr().out)
    assert [arm["name"] for arm in data.get("scenarios", [data])[0]["arms"]] == ["QD", "BID"]


@pytest.mark.parametrize(
    "calibration",
    [
        lambda design: calibrate.efftox(dlt=[0.1] * 6, response=[0.3] * 6, design=design),
        lambda design: calibrate.prior(weak=True, design=design),
        lambda design: calibrate.tune(design, vary={"cohort_size": [2, 3]}),
    ],
)
def test_calibration_says_that_it_is_for_one_arm(calibration):
    with pytest.raises(dosefind.InputError, match="for a design without arms"):
        calibration(Path(__file__).parents[2] / "examples/two-schedules/design.toml")
