"""The result of `protocol`: its cases, its settings and its arguments."""

import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind.cli.main import main
from dosefind.design.in_force import settings_in_force
from dosefind.planning.hypothetical import cohorts_of
from tests.designs import blrm, codes, crm

STOP = {"max_patients": 15}
TRUTH = [[0.05, 0.12, 0.25, 0.40, 0.55]]


def protocol(design=None, **options):
    return dosefind.protocol(design or crm(stop=STOP), TRUTH, **options)


def test_added_cases_have_the_figures_of_an_independent_integration():
    """The mean at level 2 is 0.1916, and P(p at level 1 > 0.25) after 3 of 3 is 0.9768."""
    *_, down, toxic = protocol(cases=["1NNN 2NNN 3NTT", "1TTT"]).to_dict()["cases"]
    assert (down["decision"]["action"], down["decision"]["dose"]) == ("de-escalate", 2)
    assert down["doses"][1]["mean"] == pytest.approx(0.1916, abs=5e-5)
    assert [(c["dose"], c["dlts"]) for c in down["cohorts"]] == [(1, 0), (2, 0), (3, 2)]
    assert toxic["decision"]["conclusion"] == "too-toxic"


@pytest.mark.parametrize("more", [{}, {"run_in": 1}, {"cohort_size": 1}, {"start": 3}])
def test_generated_cases_follow_the_advice_and_never_repeat(more):
    design = dosefind.load_design(crm(stop={"max_patients": 18}, **more))
    cases = [tuple(cohorts_of(case)) for case in protocol(design).cases]
    assert len(set(cases)) == len(cases)
    assert {cohort.dose for case in cases for cohort in case} >= {design.start, 5}
    for case in cases:
        outcomes = ""
        for cohort in case:
            before = dosefind.recommend(design, outcomes or None)
            assert (before.dose, before.cohort_size) == (cohort.dose, cohort.evaluated)
            assert before.action != "stop"
            outcomes += f" {cohort.dose:g}" + ("T" * cohort.dlts).ljust(cohort.evaluated, "N")


def test_a_3_plus_3_has_the_textbook_cases():
    found = protocol(crm(model={"type": "3+3"}))
    advice = {tuple(c[:3] for c in cohorts_of(case)): case.advice[:2] for case in found.cases}
    assert advice[((1, 3, 0),)] == ("escalate", 2)
    assert advice[((1, 3, 1),)] == ("stay", 1)
    assert advice[((1, 3, 1), (1, 3, 0))] == ("escalate", 2)
    assert advice[((1, 3, 1), (1, 3, 1))] == ("stop", None)
    assert found.comparison.labels == ("This design", "BOIN")


@pytest.mark.parametrize("weight", ["linear", "adaptive"])
def test_without_accrual_a_late_toxicity_design_is_followed_to_the_end_and_says_so(weight):
    found = protocol(crm(stop=STOP, followup={"window": 28, "weight": weight}))
    assert "no-accrual" in codes(found)
    plain = dosefind.simulate(crm(stop=STOP), TRUTH)
    assert found.simulation.to_dict()["scenarios"] == plain.to_dict()["scenarios"]
    pending = [c for case in found.cases for c in cohorts_of(case) if c.pending]
    assert [(c.dlts, c.pending, c.followup) for c in pending] == [(0, 3, 14), (1, 2, 14)]


def test_trials_seed_and_progress_reach_the_simulation():
    design, done = crm(stop=STOP, followup={"window": 28}, accrual={"gap": 10}), []
    found = protocol(design, trials=200, seed=7, workers=1, progress=done.append)
    alone = dosefind.simulate(design, TRUTH, trials=200, seed=7)
    assert found.simulation.to_dict() == alone.to_dict()
    assert "no-accrual" not in codes(found)
    assert done == sorted(done)
    assert done[-1] == pytest.approx(1)


def some(**keys):
    return st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in keys.items()})


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    some(cohort_size=[1, 4], run_in=[1], start=[2.5], target=[0.2], followup=[{"window": 21}]),
    some(rule=["closest", "interval", "highest"], estimate=["median"], final=["any", "next"]),
    some(
        overdose=[False, 0.4],
        eliminate=[False, 0.9],
        max_step_up=[False, 2],
        max_fold=[3, [{"fold": 3}, {"fold": 1.5, "from_dose": 20, "from_dlts": 1}]],
        coherent=[False],
        min_complete=[False, 2],
        max_step_down=[1],
        relative_to=["highest"],
    ),
    some(too_toxic=[False, 0.8], enough=[{"dlts": 3}, [{"patients": 9}, {"p_target": 0.6}]]),
)
def test_the_settings_in_force_make_the_same_rules_again(top, select, limits, stop):
    design = dosefind.load_design(blrm(select=select, limits=limits, stop=stop | STOP, **top))
    again = {key: design.to_dict()[key] for key in ("doses", "model")}
    for key, value, stated in settings_in_force(design):
        *tables, name = key.split(".")
        reduce(lambda table, part: table.setdefault(part, {}), tables, again)[name] = value
        assert stated == (
            name in (design.to_dict().get(tables[0], {}) if tables else design.to_dict())
        )
    rebuilt = dosefind.load_design(again)
    assert all(setting.stated for setting in settings_in_force(rebuilt))
    assert rebuilt.policy.describe() == design.policy.describe()
    assert (rebuilt.plan, rebuilt.followup) == (design.plan, design.followup)


def test_a_comparator_lists_only_the_settings_that_it_reads():
    design = dosefind.load_design(crm(model={"type": "boin"}, stop=STOP))
    found = {setting.key: setting.value for setting in settings_in_force(design)}
    assert (found["limits.eliminate"], found["limits.coherent"]) == (0.95, False)
    assert not {"select.rule", "limits.overdose"} & set(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cases": ["1NNN", "9N", "1NX"]}, r"(?s)case 2.*has no dose.*case 3.*not a cohort"),
        ({"cases": [""]}, "case 1.*empty"),
        ({"cases": [3]}, "cases: .* outcome strings"),
        ({"cases": None}, "cases: .* outcome strings"),
        ({"cases": ["1N"] * 201}, "limit of 200"),
        ({"cohorts": 0}, "cohorts"),
        ({"trials": -1}, "trials"),
        ({"progress": 3}, "progress"),
        ({"design": crm()}, "max_patients"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(dosefind.InputError, match=message):
        protocol(**options)


def test_the_command_gives_what_python_does_and_spares_its_inputs(tmp_path, capsys):
    design, scenarios = tmp_path / "design.toml", tmp_path / "scenarios.csv"
    design.write_text(dosefind.load_design(crm(stop=STOP)).to_toml())
    dosefind.write_scenarios(design, TRUTH, scenarios)
    before, line = scenarios.read_bytes(), ["protocol", str(design), str(scenarios)]
    assert main([*line, "--case", "1NNN 2TTT", "--cohorts", "1", "--json"]) == 0
    found = dosefind.protocol(design, scenarios, cases="1NNN 2TTT", cohorts=1)
    assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(found.to_dict()))
    assert main([*line, "--report", str(scenarios)]) == 2
    with pytest.raises(dosefind.InputError):
        found.report(scenarios)
    assert scenarios.read_bytes() == before
