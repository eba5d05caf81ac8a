"""What the defaults do with trials that have left the textbook. All patients are invented."""

import random
import re

import pytest

import dosefind
from dosefind.core.wording import percent, setting
from tests.designs import SKELETON, blrm, codes, crm, fixed

BLRM = {"type": "blrm", "reference_dose": 50, "mean": [-1, 0], "sd": [2, 0.7]}
FIVE = {"doses": [5, 10, 20, 35, 50], "unit": "mg", "target": 0.3}
MODELS = {
    "crm": {"type": "crm", "skeleton": SKELETON, "variance": 1.34},
    "blrm": BLRM,
    "boin": {"type": "boin"},
    "keyboard": {"type": "keyboard"},
    "3+3": {"type": "3+3"},
}
OUTCOMES = {"N": "no", "T": "yes", "P": "pending", "X": "not evaluable"}


def listing(*cohorts):
    """From (dose, letters), where X is not evaluable, and lower case marks backfill."""
    rows = [
        {"cohort": n, "dose": dose, "dlt": OUTCOMES[each.upper()], "backfill": each.islower()}
        for n, (dose, letters) in enumerate(cohorts, 1)
        for each in letters
    ]
    return [row | {"patient": f"invented-{n}"} for n, row in enumerate(rows, 1)]


@pytest.mark.parametrize("model", ["crm", "blrm", "boin", "keyboard", "3+3"])
def test_a_dose_given_in_error_is_no_base(model):
    design = FIVE | {"model": MODELS[model]}
    result = dosefind.recommend(design, listing((5, "NNNNN"), (50, "X")))
    assert (result.action, result.dose, result.decision.current) == ("de-escalate", 10, 50)
    assert "No patient at 50 mg is evaluated or pending" in result.decision.reason
    assert dosefind.recommend(design, listing((50, "X"))).dose == 5
    again = dosefind.recommend(design, listing((5, "NNN"), (10, "X")))
    assert (again.action, again.dose) == ("stay", 10)


def test_the_holds_count_from_the_dose_that_has_patients():
    design = fixed([0.01, 0.02, 0.03, 0.04, 0.25])
    assert dosefind.recommend(design, listing((1, "NNT"), (5, "X"))).dose == 1
    assert dosefind.recommend(design, listing((1, "NN"), (5, "X"))).dose == 1
    assert dosefind.recommend(design, listing((1, "NNP"), (5, "X"))).action == "wait"


THIN = listing((1, "T" + "N" * 35), (2, "TNNN"), (3, "T"))


def test_one_patient_does_not_make_an_mtd():
    design = fixed([0.03, 0.2, 0.25], interval=[0.16, 0.33], stop={"max_patients": 41})
    result = dosefind.recommend(design, THIN)
    assert (result.dose, result.decision.conclusion) == (2, "not-established")
    assert "not established" in " ".join(str(result).split())
    earlier = dosefind.recommend(design | {"select": {"min_patients": 1}}, THIN)
    assert (earlier.dose, earlier.decision.conclusion) == (3, "mtd")


def test_an_early_stop_sets_the_patients_that_an_mtd_needs():
    design = fixed([0.25, 0.5], stop={"enough": [{"patients_at_dose": 3}, {"patients": 30}]})
    assert dosefind.recommend(design, "1NNT").decision.conclusion == "mtd"
    assert (
        dosefind.load_design(crm(stop={"enough": {"patients_at_dose": 9}})).select.min_patients == 6
    )


def test_simulation_counts_the_trials_that_establish_nothing():
    design = fixed([0.25, 0.5], limits={"eliminate": False}, stop={"max_patients": 3})
    (scenario,) = dosefind.simulate(design, [[0.2, 0.5]]).scenarios
    assert scenario.not_established == pytest.approx(1)


TRAP = {
    "doses": [20, 40, 80, 160],
    "unit": "mg",
    "target": 0.25,
    "model": {"type": "curves", "curves": [[0.01, 0.05, 0.25, 0.6]]},
    "limits": {"max_fold": [{"fold": 2}, {"fold": 1.5, "from_dlts": 2}]},
}


def test_a_fold_never_bars_a_return():
    assert dosefind.recommend(TRAP, "1NNN 2NNN 3NTTNNN 2NNN").dose == 80
    stuck = dosefind.recommend(TRAP, "1NNN 2NTT 2NNNNNN")
    assert stuck.dose == 40
    assert "the highest amount allowed is 60 mg" in stuck.decision.reason


def test_check_flags_every_trap():
    flags = [flag for flag in dosefind.check(TRAP).flags if flag.code == "fold-trap"]
    assert len(flags) == 3
    for row, flag in enumerate(flags, 1):
        assert "max_fold" in dosefind.recommend(TRAP, flag.outcomes).doses[row].excluded_by
    assert "fold-trap" in codes(dosefind.protocol(TRAP | {"stop": {"max_patients": 9}}))
    assert "fold-trap" not in codes(dosefind.check(TRAP | {"limits": {"max_fold": 2}}))


def test_a_blrm_has_overdose_control_unless_it_says_otherwise():
    design = FIVE | {"model": BLRM}
    assert dosefind.load_design(design).limits.overdose == 0.25
    for settings in ({"limits": {"overdose": False}}, {"select": {"rule": "closest"}}):
        assert dosefind.load_design(design | settings).limits.overdose is None
    assert dosefind.load_design(crm()).limits.overdose is None


def test_a_stop_waits_for_backfill_patients_who_could_change_it():
    design = crm(stop={"enough": [{"patients_at_dose": 6}]})
    known = [(1, "NNN"), (2, "NNN"), (3, "NTT"), (2, "NNT")]
    assert dosefind.recommend(design, listing(*known)).advice == ("stop", 2, "mtd")
    waiting = dosefind.recommend(design, listing(*known, (2, "ppp")))
    assert waiting.action == "wait"
    assert "3 pending outcomes" in waiting.decision.reason


def test_a_stop_waits_if_only_its_conclusion_could_change():
    design = fixed([0.25, 0.5], limits={"eliminate": False}, stop={"max_patients": 6})
    assert dosefind.recommend(design, "1NNT 1NNP").action == "wait"


@pytest.mark.parametrize("model", ["boin", "keyboard"])
def test_backfill_toxicity_is_pooled(model):
    """4/9 at 10 mg and 0/3 at 20 mg are 4/12, which stays at a target of 0.3."""
    design = FIVE | {"model": {"type": model}}
    data = listing((5, "NNN"), (10, "NNN"), (20, "NNN"), (10, "ttttnn"))
    result = dosefind.recommend(design, data)
    assert (result.action, result.dose) == ("stay", 20)
    assert "4 DLTs in 12 patients" in result.decision.reason
    assert dosefind.verify(design, data).passed


@pytest.mark.parametrize(
    ("backfill", "last", "dose"),
    [("tnnnnn", "NNN", 35), ("ttnnnn", "NNN", 35), ("ttttnn", "TNN", 5)],
)
def test_pooling_follows_zhao_2024(backfill, last, dose):
    """At a target of 0.25 the boundaries are 0.197 and 0.298."""
    design = FIVE | {"target": 0.25, "model": {"type": "boin"}}
    data = listing((5, "NNN"), (10, "NNN"), (20, last), (10, backfill))
    assert dosefind.recommend(design, data).dose == dose


def test_pooling_never_overrules_toxicity_at_the_current_dose():
    design = FIVE | {"model": {"type": "boin"}}
    data = listing((5, "NNN"), (10, "N" * 15), (20, "NTT"), (5, "ttt"))
    assert dosefind.recommend(design, data).dose == 10


def test_a_combination_does_not_step_down_before_a_dlt():
    drugs = [{"name": "A", "doses": [1, 2]}, {"name": "B", "doses": [1, 2]}]
    design = fixed([0.1, 0.25, 0.3, 0.45]) | {"doses": None, "drug": drugs}
    result = dosefind.recommend(design, "1NNN 2NNN 4NNN")
    assert result.advice[:2] == ("stay", (2, 2))
    assert "no step down" in result.decision.reason
    for settings in ({"coherent": False}, {"overdose": 0.5}):
        assert dosefind.recommend(design | {"limits": settings}, "1NNN 2NNN 4NNN").dose == (1, 2)
    assert dosefind.recommend(design, "1NNN 2NNT 4NNN").dose == (1, 2)


def test_the_reason_names_the_current_dose_and_a_close_runner_up():
    design = fixed([0.1, 0.2, 0.4, 0.6], [0.1, 0.2, 0.28, 0.6], limits={"overdose": 0.9})
    result = dosefind.recommend(design, "1NNN 2NNN 3NNTT")
    assert result.dose == 2
    assert re.search(r"3, the current dose.* is still allowed \(.*90%\)", result.decision.reason)
    assert "4 is barred" not in result.decision.reason
    close = dosefind.recommend(fixed([0.23, 0.28, 0.6]), "1NNN").decision.reason
    assert "2, a close runner-up, is still allowed, but its estimate is 28.0%" in close


def test_no_figure_is_said_to_be_above_itself():
    risk = dosefind.recommend(blrm(), "1NNN").doses[1].p_over
    for limit in (risk, risk - 1e-13, risk - 1e-11):
        assert percent(risk, near=[limit]).text == setting(limit)
        result = dosefind.recommend(blrm(limits={"overdose": limit}), "1NNN")
        assert "too near to tell from" in result.decision.reason


def test_changes_name_a_changed_design():
    before = dosefind.recommend(crm(), "1NNN")
    now = dosefind.recommend(crm(limits={"max_step_up": 2}), "1NNN")
    changes = dosefind.changes(before, now)
    assert codes(changes) == ["design-changed"]
    assert changes.to_dict()["design_changes"] == [
        {"key": "limits.max_step_up", "before": "1 level", "now": "2 levels"}
    ]
    assert "under another design" in " ".join(str(changes).split())
    assert not dosefind.changes(before, dosefind.recommend(crm(cohort_size=3), "1NNN")).warnings


def random_trial(seed, models):
    """A design, and cohorts that take no notice of its advice."""
    rng = random.Random(seed)
    model = rng.choice(models)
    design = FIVE | {"model": MODELS[model], "stop": {"max_patients": rng.choice([6, 12, 60])}}
    if model in ("crm", "blrm"):
        design["limits"] = {"max_step_up": rng.choice([1, 2]), "max_fold": rng.choice([False, 2])}
        design["select"] = {"final": rng.choice(["tried", "any", "next"])}
        design["select"]["min_patients"] = rng.choice([2, 3, 6])
    cohorts = [
        (rng.choice(FIVE["doses"]), "".join(rng.choices("NNNNNTXXP", k=rng.randint(1, 4))))
        for _ in range(rng.randint(1, 7))
    ]
    return design, cohorts


def test_no_advice_passes_the_ceilings_and_no_mtd_rests_on_too_few():
    doses, mtds = FIVE["doses"], 0
    for seed in range(400):
        design, cohorts = random_trial(seed, list(MODELS))
        result = dosefind.recommend(design, listing(*cohorts))
        tested = [dose for dose, letters in cohorts if letters.strip("X")]
        limits = design.get("limits", {})
        if result.action not in ("stop", "wait"):
            top = doses.index(max(tested)) + limits.get("max_step_up", 1) if tested else 0
            assert doses.index(result.dose) <= top, seed
            assert not limits.get("max_fold") or result.dose <= 2 * max(tested, default=5), seed
        elif result.decision.conclusion == "mtd" and "select" in design:
            mtds += 1
            known = result.doses[doses.index(result.dose)].evaluated
            assert known >= design["select"]["min_patients"], seed
    assert mtds > 3


def test_one_more_dlt_never_raises_the_dose():
    """Anywhere, where the model has one parameter or none. A BLRM's slope can flatten with a DLT
    far below the current dose, so there the DLT is in the last cohort."""
    compared = 0
    for seed in range(500):
        design, cohorts = random_trial(seed, list(MODELS))
        design["stop"] = {"max_patients": 60}
        cohorts = [(dose, letters.replace("P", "N")) for dose, letters in cohorts]
        place = -1 if design["model"] is BLRM else seed % len(cohorts)
        worse = list(cohorts)
        worse[place] = cohorts[place][0], cohorts[place][1].replace("N", "T", 1)
        before, after = (dosefind.recommend(design, listing(*each)) for each in (cohorts, worse))
        assert (after.dose or 0) <= (before.dose or 0), seed
        compared += after.dose != before.dose
    assert compared > 50


def test_a_full_trial_with_no_known_outcome_has_not_shown_its_dose_to_be_low():
    model = {"type": "crm", "skeleton": [0.02, 0.1, 0.25], "sd": 0.5}
    design = {"doses": [1, 2, 3], "target": 0.25, "model": model, "stop": {"max_patients": 3}}
    design["followup"] = {"window": 28}
    left = [{"cohort": 1, "dose": 1, "dlt": "off study", "followup": 5}] * 3
    assert dosefind.recommend(design, "1NNN").decision.conclusion == "not-reached"
    assert dosefind.recommend(design, left).decision.conclusion == "not-established"
