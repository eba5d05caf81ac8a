"""The expansion at a meeting: its rule, its listing, and every other verb."""

import json
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest

import dosefind
from dosefind import InputError, recommend
from dosefind.numerics.monitoring import Pocock
from dosefind.rules.expansion import Expansion
from tests.expansion.support import ESCALATION, EXAMPLE, MODELS, STOP_AT, actions, design, listing

GOES_ON = {20: "continue", 40: "continue"}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("outcomes", "action", "expected"),
    [
        ({}, "stop", GOES_ON),
        ({20: "N" * 9, 40: "N" * 9}, "expand", GOES_ON),
        ({20: "N"}, "expand", GOES_ON),
        ({20: "NNN", 40: "TTTTNN"}, "expand", {20: "continue", 40: "boundary"}),
        ({20: "TTT", 40: "N" * 9}, "pause", {20: "boundary", 40: "lower-dose"}),
        # Seven pending patients do not dilute 3 DLTs in 3.
        ({20: "NNN", 40: "TTT" + "P" * 7}, "expand", {20: "continue", 40: "boundary"}),
        ({20: "PPP", 40: "NNNTTPP"}, "expand", {20: "pending", 40: "continue"}),
        ({20: "N" * 19 + "P", 40: "N" * 20}, "wait", {20: "full", 40: "complete"}),
        ({20: "N" * 19 + "X", 40: "N" * 20}, "expand", {20: "continue", 40: "complete"}),
        ({20: "N" * 20, 40: "N" * 23}, "stop", {20: "complete", 40: "complete"}),
    ],
)
def test_the_rule(model, outcomes, action, expected):
    result = recommend(design(model), listing(outcomes))
    assert (result.action, actions(result)) == (action, expected)
    assert json.loads(json.dumps(result.to_dict()))["decision"]["expansion"][0]["dose"] == 20


@pytest.mark.parametrize("seed", range(30))
def test_random_trials_never_escalate_and_follow_the_published_boundary(seed):
    random = np.random.default_rng(seed)
    arms = {
        dose: "".join(random.choice(list("NTP"), random.integers(1, 21), p=[0.65, 0.25, 0.1]))
        for dose in (20, 40)
    }
    settings = design("crm", top={"limits": {"eliminate": False}})
    result = recommend(settings, listing(arms))
    assert result.action in ("expand", "wait", "pause", "stop")
    assert result.dose is None

    def crosses(known, dlts):
        return known > 2 and dlts >= STOP_AT[known - 1]

    paused = False
    for dose, letters in zip(result.expansion, arms.values(), strict=True):
        dlts, pending = letters.count("T"), letters.count("P")
        paused |= crosses(len(letters) - pending, dlts)
        expected = "wait" if crosses(len(letters), dlts + pending) else "continue"
        if len(letters) == 20:
            expected = "wait" if pending else "complete"
        assert dose.action == ("pause" if paused else expected)


def test_the_safety_limits_bar_a_dose_that_the_boundary_would_allow():
    lax = design(toxicity={"acceptable": 0.6, "false_stop": 0.01})
    # 9 DLTs in 16 pooled: P(p > 0.3) is 0.987 under Beta(10, 8), and 0.896 with 6 more clear.
    result = recommend(lax, listing({20: "NNN", 40: "T" * 9 + "N" + "P" * 6}))
    assert actions(result) == {20: "continue", 40: "safety"}
    assert "98.7%" in result.decision.reason
    assert "accepts-overdose" in [warning.code for warning in result.warnings]


def test_follow_up_without_a_dlt_lifts_no_limit():
    settings = design("blrm", toxicity={"acceptable": 0.6}, top={"followup": {"window": 28}})
    rows = listing({20: "N", 40: "TTTTTN" + "P" * 13})
    days = {"no": 28, "yes": 5, "pending": 27}
    result = recommend(settings, [row | {"followup": days[row["dlt"]]} for row in rows])
    assert result.doses[2].p_over < 0.25
    assert actions(result)[40] == "safety"


def test_a_dose_opens_only_if_the_escalation_cleared_it():
    result = recommend(design(doses=[40, 80]), listing({}))
    assert actions(result) == {40: "continue", 80: "not-cleared"}
    early = recommend(design(doses=[20, 40]), listing({20: "NNN", 40: "NNN"}, ESCALATION[:2]))
    assert actions(early) == {20: "continue", 40: "not-cleared"}
    assert [warning.code for warning in early.warnings] == ["escalation-not-stopped"]
    assert recommend(design(), listing({}, ESCALATION[:2])).decision.expansion == ()
    assert recommend(design(), "1TTT").decision.expansion == ()


def test_doses_other_than_those_planned():
    given = listing({10: "NNN", 20: "NNN"})
    relative = recommend(design(), given)
    assert actions(relative) == {10: "continue", 20: "continue"}
    assert [warning.code for warning in relative.warnings] == ["expansion-departure"]
    assert actions(recommend(design(doses=[20, 40]), given)) == {10: "not-planned"} | GOES_ON
    lowest = recommend(design(doses=["MTD - 3", "selected-2"]), listing({}))
    assert actions(lowest) == {10: "continue"}
    assert lowest.warnings[-1].code == "fewer-expansion-doses"


def test_a_crossing_stands_until_the_committee_has_reviewed_it():
    rows = listing({20: "NNN", 40: "TTTNNNNNNN"})
    dated = [row | {"start_date": date(2026, 1, 1) + timedelta(n)} for n, row in enumerate(rows)]
    assert actions(recommend(design(), dated))[40] == "boundary"
    assert actions(recommend(design(resumed=[40]), dated))[40] == "continue"
    dated = [row | {"dlt_date": row["start_date"] if row["dlt"] == "yes" else ""} for row in dated]
    then = recommend(design(top={"followup": {"window": 1}}), dated, as_of="2026-01-15")
    assert not then.trial.is_expanding


def test_the_parts_are_shown_apart_and_pooled():
    result = recommend(design("crm"), listing({20: "NTP", 40: "NN"}))
    row = result.to_dict()["parts"][1]
    counts = [list(row[part].values()) for part in ("escalation", "expansion", "pooled")]
    assert counts == [[3, 3, 0, 0], [3, 2, 1, 1], [6, 5, 1, 1]]
    alone = design("crm")
    del alone["expansion"]
    pooled = recommend(alone, "1NNN 2NNNNT 3NNNNNNNN 4TTT")
    assert result.posterior.mean == pytest.approx(pooled.posterior.mean, abs=1e-9)
    assert result.escalation.advice == ("stop", 40, "mtd")


def test_combinations():
    settings = design(doses=[[1, 2], [2, 1]]) | {"stop": {"max_patients": 12}}
    del settings["doses"], settings["unit"]
    settings["drug"] = [{"name": name, "doses": [1, 2]} for name in "AB"]
    cells = [(1, 1, 3, 0), (1, 2, 3, 0), (2, 1, 3, 0), (2, 2, 3, 0), (1, 2, 3, 3), (2, 1, 3, 0)]
    rows = [
        dict(zip(("A", "B", "patients", "dlts"), cell, strict=True))
        | {"cohort": n, "part": "escalation" if n < 5 else "expansion"}
        for n, cell in enumerate(cells, 1)
    ]
    assert actions(recommend(settings, rows)) == {(1, 2): "boundary", (2, 1): "continue"}
    with pytest.raises(InputError, match="names no one combination"):
        dosefind.load_design(settings | {"expansion": {}})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"doses": [2, 3]}, "2 is not a listed dose. Write amounts, not levels"),
        ({"doses": ["mtd+1"]}, r'doses\[1\]: "mtd\+1" is not a dose'),
        ({"doses": ["mtd", "selected"]}, "has a dose twice"),
        ({"patients": 0}, "expansion.patients: 0 is out of range"),
        ({"toxicity": {"acceptable": 20}}, "For 20%, write 0.20"),
    ],
)
def test_faults_in_the_table(table, message):
    with pytest.raises(InputError, match=message):
        dosefind.load_design(design(**table))


def relabelled(escalation, expansion, header="part", cohort=None):
    rows = listing({20: "N" * 12, 40: "N" * 12})
    for row in rows:
        later = row.pop("part") == "expansion"
        row |= {header: expansion if later else escalation} if header else {}
        row["cohort"] = cohort(row) if later and cohort else row["cohort"]
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        relabelled("Dose Escalation", " DOSE-EXPANSION "),
        relabelled("Part 1 (escalation)", "Part 2: Expansion", "Study Part"),
        relabelled("ESC", "EXP", "Phase"),
        relabelled("escalation", "expansion", cohort=lambda row: 5 + row["dose"] // 20),
        relabelled("escalation", "expansion", cohort=lambda row: row["dose"] // 20),
        relabelled("escalation", "expansion", cohort=lambda row: "AB"[row["dose"] // 40]),
        relabelled("", "", None, lambda row: "Expansion " + "AB"[row["dose"] // 40]),
        [{k: v for k, v in row.items() if k != "patient"} for row in relabelled("esc", "exp")],
    ],
)
def test_the_ways_that_parts_are_written(rows):
    result = recommend(design(), rows[::-1])
    assert [(each.evaluated, each.action) for each in result.expansion] == [(12, "continue")] * 2


@pytest.mark.parametrize(
    ("rows", "table", "message"),
    [
        (relabelled("A", "B"), True, "is not a part of the trial"),
        (relabelled("escalation", "", cohort=lambda row: 6), True, "a blank is not a part"),
        (relabelled("escalation", "#REF!"), True, "#REF!"),
        (relabelled("no", "yes", "Expansion?", lambda row: 6), True, "one of the escalation"),
        (relabelled("", "expansion", "Stage", lambda row: 6), True, "one of the escalation"),
        (relabelled("esc", "esc", cohort=lambda row: "Expansion"), True, "names the expansion"),
        (relabelled("escalation", "expansion", cohort=lambda row: 6), False, r"Add an \[expansion"),
        (relabelled("", "", None, lambda row: f"Exp {row['dose']}"), False, r"Add an \[expansion"),
    ],
)
def test_an_expansion_patient_never_passes_for_a_cohort(rows, table, message):
    settings = {key: value for key, value in design().items() if table or key != "expansion"}
    with pytest.raises(InputError, match=message):
        recommend(settings, rows)


def test_a_named_column_of_parts_still_needs_the_table():
    settings = {k: v for k, v in design().items() if k != "expansion"} | {"columns": {"part": "P"}}
    with pytest.raises(InputError, match=r"Add an \[expansion"):
        recommend(settings, relabelled("escalation", "expansion", "P", lambda row: 6))


def test_the_design_may_name_the_parts():
    parts = {"columns": {"parts": {"A": "escalation", "B": "expansion"}}}
    assert actions(recommend(design(top=parts), relabelled("A", "b"))) == GOES_ON


@pytest.mark.parametrize("model", ["boin", "blrm"])
def test_the_other_verbs(model):
    settings, rows = design(model), listing({20: "NNN", 40: "TTTNNP"})
    result = recommend(settings, rows)
    *_, ended, last = dosefind.replay(settings, rows).steps
    assert (ended.given, ended.followed, last.advice.expansion) == ((20, 40), True, (20,))
    moved = [row | {"part": "expansion"} if row["patient"] == "P15" else row for row in rows]
    (change,) = dosefind.changes(result, recommend(settings, moved)).entries
    assert (change.who, change.kind) == ("P15", "corrected")
    varied = {each.name: each for each in dosefind.sensitivity(settings, rows).variants}
    assert varied["One DLT fewer at 40 mg, in the expansion"].advice.expansion == (20, 40)
    assert dosefind.verify(settings, rows).passed
    assert dosefind.verify(settings, listing({})).passed
    with pytest.raises(InputError, match="in its expansion"):
        dosefind.pathways(settings, rows, cohorts=1)
    assert dosefind.check(settings).to_dict()["expansion"]["stop_at"] == STOP_AT
    words = str(list(result.document().walk(full=True))[: 8 if model == "blrm" else None])
    assert "scalate to 80" not in words.partition("Replay")[0]


def test_verify_finds_a_wrong_boundary_and_a_pending_outcome_that_reassures(monkeypatch):
    def failed():
        checks = dosefind.verify(design(), listing({20: "PPP", 40: "TTT"})).checks
        return [check.name for check in checks if not check.passed]

    standing = Expansion.standing
    with monkeypatch.context() as patch:
        patch.setattr(Expansion, "standing", lambda *a, **k: standing(*a, **k | {"pending": 0}))
        assert failed() == ["The expansion at 20 mg"]
    right = dosefind.load_design(design()).expansion.boundary
    assert isinstance(right, Pocock)
    monkeypatch.setattr(Expansion, "boundary", replace(right, stop_at=right.stop_at + 1))
    assert "The toxicity boundary" in failed()


def test_a_study_through_both_parts(tmp_path):
    study = dosefind.Study.start(tmp_path / "study", design())
    assert study.meet(listing({})).action == "stop"
    with pytest.raises(InputError, match="departs"):
        study.decide([40, 80])
    study.decide([20, 40])
    meeting = study.meet(listing({20: "N" * 20, 40: "TTT"}))
    assert (meeting.action, meeting.warnings) == ("stop", ())
    log = study.decide([20], close=True).to_dict()["meetings"]
    assert [each["departure"] for each in log] == [False, False]
    assert log[0]["decision"]["expansion"] == [20, 40]
    assert study.verify().passed
    assert (study.report().mtd, study.report().carried_forward) == (40, (20,))
    assert "parts" in study.report().document().tables()


@pytest.mark.parametrize("seed", range(5))
def test_the_list_is_balanced_in_every_block_and_repeats_with_its_seed(seed):
    made = dosefind.randomise(design(), seed=seed, doses=[10, 20, 40], strata=["a", "b"])
    frame = made.to_frame()
    sizes = frame.groupby(["stratum", "block"]).dose.value_counts().unstack()
    assert (sizes.nunique(axis=1) == 1).all()
    assert set(sizes[10]) == {1, 2}
    assert set(frame.groupby(["stratum", "dose"]).size()) == {20}
    assert list(frame.dose[:60]) != list(frame.dose[60:])
    again = dosefind.randomise(design(doses=[40, 10, 20]), seed=seed, strata=["a"])
    assert again.allocations == made.allocations[:60]


def test_the_list_is_fair_and_takes_the_open_doses():
    settings = dosefind.load_design(design(doses=[20, 40], patients=4))
    firsts = [dosefind.randomise(settings, seed=seed).allocations[0].dose for seed in range(400)]
    assert abs(firsts.count(20) - 200) < 40  # Four standard errors.
    made = dosefind.randomise(EXAMPLE / "design.toml", EXAMPLE / "escalation.csv", seed=1)
    assert made.doses == (40, 80)
    with pytest.raises(InputError, match="two expansion doses must be open"):
        dosefind.randomise(design(), listing({20: "N", 40: "TTT"}), seed=1)
