"""The search over settings."""

import json
import re
from itertools import product

import numpy as np
import pytest

import dosefind
from dosefind import calibrate
from dosefind.cli.main import main
from dosefind.cli.ranges import ranges
from dosefind.planning.calibration import checkpoint, score
from dosefind.report.render.formats import to_bytes

DESIGN = {
    "doses": [5, 10, 20, 40],
    "target": 0.25,
    "model": {"type": "crm", "skeleton": [0.1, 0.25, 0.4, 0.55], "variance": 1.34},
    "stop": {"max_patients": 15},
}
SCENARIOS = [[0.25, 0.4, 0.5, 0.6], [0.05, 0.1, 0.25, 0.45], [0.02, 0.05, 0.1, 0.25]]
VARY = {"sd": [0.4, 0.8, 1.6], "halfwidth": [0.04, 0.09], "mtd_level": [1, 3]}
NO_LIMIT = {"max_overdosed": 15}


def tune(**arguments):
    return calibrate.tune(DESIGN, SCENARIOS, **{"vary": VARY, "workers": 1} | NO_LIMIT | arguments)


def figures(design):
    """Correct selection and patients overdosed, by scenario."""
    found = dosefind.simulate(design, SCENARIOS).scenarios
    return np.array([(s.correct, s.patients[np.array(s.truth) > 0.3].sum()) for s in found]).T


@pytest.fixture(scope="module")
def by_hand():
    return {
        (sd, width, level): figures(
            calibrate.skeleton(None, width, level, sd=sd, design=DESIGN).design
        )
        for sd, width, level in product(*VARY.values())
    }


@pytest.mark.parametrize(("goal", "limit"), [("mean", 15), ("mean", 2), ("worst", 6)])
def test_the_winner_and_the_front_are_those_of_a_search_by_hand(by_hand, goal, limit):
    points = {
        key: (correct.mean(), over.mean()) if goal == "mean" else (correct.min(), over.max())
        for key, (correct, over) in by_hand.items()
    }
    allowed = [key for key, (_, over) in points.items() if over <= limit]
    assert limit == 15 or 0 < len(allowed) < len(points)
    front = {
        key
        for key, own in points.items()
        if not any(c >= own[0] and o <= own[1] and (c, o) != own for c, o in points.values())
    }
    result = tune(goal=goal, max_overdosed=limit)
    best = max(allowed, key=lambda key: points[key][0])
    assert tuple(result.best.settings.values()) == best
    assert {tuple(each.settings.values()) for each in result.front} == front
    assert figures(result.design) == pytest.approx(by_hand[best])


def test_by_default_the_winner_overdoses_hardly_more_than_the_design_given():
    careful = calibrate.skeleton(None, 0.09, 1, sd=0.4, design=DESIGN).design
    unlimited = calibrate.tune(careful, SCENARIOS, vary=VARY, workers=1, **NO_LIMIT)
    result = calibrate.tune(careful, SCENARIOS, vary=VARY, workers=1)
    limit = figures(careful)[1].mean() + 0.01 * 15
    assert result.to_dict()["max_overdosed"] == pytest.approx(limit)
    assert figures(result.design)[1].mean() <= limit < figures(unlimited.design)[1].mean()
    with pytest.raises(dosefind.InputError, match="overdoses more than the one given"):
        calibrate.tune(careful, SCENARIOS, vary={"mtd_level": [4]})


def test_a_design_that_cannot_run_sets_no_limit():
    with pytest.raises(dosefind.InputError, match="state a limit"):
        calibrate.tune(DESIGN | {"limits": {"overdose": 0.01}}, SCENARIOS, vary={"overdose": [0.6]})


def test_the_winner_is_scored_on_scenarios_that_the_search_did_not_use():
    unseen = [[0.1, 0.24, 0.42, 0.6]]
    result = tune(held_out=unseen)
    scores = result.to_dict()["held_out"]
    for name, design in (("tuned", result.design), ("given", DESIGN)):
        expected = dosefind.simulate(design, unseen).scenarios[0].correct
        assert scores[name]["mean"]["correct"] == pytest.approx(expected)
    assert tune().best == result.best


def test_the_smallest_sample_size():
    result = tune(vary=None, accuracy=0.55, max_overdosed=None)
    sizes = range(3, result.sample_size + 1, 3)
    correct = [figures(DESIGN | {"stop": {"max_patients": n}})[0].mean() for n in sizes]
    assert max(correct[:-1]) < 0.55 <= correct[-1]
    assert result.plot("sample-size").axes


def test_keys_reach_into_lists_and_into_every_model():
    blrm = {"type": "blrm", "reference_dose": 20, "mean": [-1, 0], "sd": [1, 0.5]}
    design = DESIGN | {"model": [blrm, blrm], "stop": {"max_patients": 6}}
    vary = {"corr": [0.2], "model[2].mean[1]": [-2], "overdose": [0.4], "cohort_size": [2]}
    found = calibrate.tune(design, SCENARIOS, vary=vary, **NO_LIMIT).design
    assert [(m.corr, m.mean) for m in found.models] == [(0.2, (-1, 0)), (0.2, (-2, 0))]
    assert (found.limits.overdose, found.cohort_size) == (0.4, 2)
    assert blrm == {"type": "blrm", "reference_dose": 20, "mean": [-1, 0], "sd": [1, 0.5]}


def test_moving_the_mtd_guess_alone_keeps_the_spacing():
    moved = np.array(tune(vary={"mtd_level": [4]}).design.models[0].skeleton)
    own = np.array(DESIGN["model"]["skeleton"])
    assert moved == pytest.approx(own ** (np.log(0.25) / np.log(0.55)), rel=1e-5)


def test_a_skeleton_is_spaced_for_the_link_that_is_tried():
    # dfcrm: getprior(0.04, 0.2, 4, 5, "logistic", intcpt = 1), whose fifth value is not needed.
    vary = {"halfwidth": [0.04], "mtd_level": [4], "link": ["logistic"], "intercept": [1]}
    found = calibrate.tune(
        DESIGN | {"target": 0.2}, SCENARIOS, vary=vary, **NO_LIMIT
    ).design.models[0]
    assert found.skeleton == pytest.approx([0.0295043, 0.0666871, 0.1249129, 0.2], rel=1e-5)


def test_the_report_has_what_repeats_the_search():
    rules = [[{"patients_at_dose": 6}], [{"patients_at_dose": 9, "dlts": 2}]]
    page = to_bytes(tune(vary={"enough": rules, "sd": [1]}, seed=41).document(), ".html").decode()
    assert "[{ patients_at_dose = 9, dlts = 2 }]" in page
    assert "variance = 1.34" in page  # The design as it was given.
    assert re.search(r"Seed\W[^0-9]*41\b", page)
    assert "45%" in page  # A true rate, of scenarios that are in no file.


def test_a_winner_that_is_off_the_front_is_still_shown():
    result = tune(max_overdose_selected=0.155)
    assert result.best not in result.front
    table = result.document().table("front")
    assert [table.rows[i][:3] for i in table.highlight] == [[*result.best.settings.values()]]


def test_settings_that_make_no_design_are_reported():
    result = tune(vary={"overdose": [0.01, 0.6]})
    assert len(result.candidates) == 1
    assert "no patient could be treated" in result.warnings[0].message


def test_two_processes_give_the_same_result():
    assert tune(workers=2, trials=200).to_dict() == tune(trials=200).to_dict()


@pytest.mark.parametrize("name", ["", "scores.jsonl"])
def test_an_interrupted_search_goes_on_from_where_it_was(tmp_path, monkeypatch, name):
    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune(checkpoint=tmp_path / name, progress=interrupt)
    (file,) = tmp_path.iterdir()
    file.write_text(file.read_text()[:-20])  # The seventh score is cut short.
    scored, simulate = [], score.simulate
    monkeypatch.setattr(score, "simulate", lambda *a, **k: scored.append(1) or simulate(*a, **k))
    resumed = tune(checkpoint=tmp_path / name)
    assert len(scored) == 12 - 6
    assert file.exists() == bool(name)
    assert resumed.to_dict() == tune().to_dict()


def test_each_score_of_a_long_search_is_on_disk_before_the_next(tmp_path, monkeypatch):
    """So a kill, which leaves no chance to save, loses nothing that was finished."""
    monkeypatch.setattr(checkpoint, "BRIEF", -1)
    saved, simulate = [], score.simulate

    def counting(*args, **kwargs):
        saved.append(sum(file.read_text().count("\n") for file in tmp_path.iterdir()))
        return simulate(*args, **kwargs)

    monkeypatch.setattr(score, "simulate", counting)
    with pytest.raises(dosefind.InputError, match=r"kept in .*\.jsonl"):
        tune(checkpoint=tmp_path, max_overdosed=0.01)
    tune(checkpoint=tmp_path)
    assert saved == [*range(12)]
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_of_anything_else_is_left_alone(tmp_path):
    path = tmp_path / "scores.jsonl"
    tune(checkpoint=path)
    before = path.read_bytes()
    with pytest.raises(dosefind.InputError, match="not from this search"):
        tune(checkpoint=path, trials=50)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_overdosed": 0.01}, r"No design of the 12 tried .* the least is \d"),
        ({"max_overdose_selected": 0.001}, "max_overdose_selected is 0.001"),
        ({"accuracy": 0.99, "vary": {"max_patients": [6, 9]}}, "no design reaches 99%"),
        ({"accuracy": 60, "goal": "best"}, "(?s)not a goal.*For 60%"),
        ({"vary": {"limits.overdos": [0.3]}}, "overdose"),
        ({"vary": {"halfwith": [0.05]}}, "Did you mean halfwidth"),
        ({"vary": {"sd": [1], "variance": [2]}}, "set the same thing"),
        ({"vary": {"mtd_level": [1], "skeleton": [SCENARIOS[0]]}}, "set the same thing"),
        ({"vary": {"target": [0.2, 0.3]}}, "cannot be tuned"),
        ({"vary": {"sd": 1}}, "not a list"),
        ({"vary": {"sd": []}}, "empty"),
        ({"vary": {"sd": [1], "model.sd": [2]}}, "twice"),
        ({"vary": {"halfwidth": ["wide"]}}, "not a number"),
        ({"vary": {"skeleton[9]": [0.5]}}, "does not write"),
        ({"vary": {"sd": range(1, 1000), "max_patients": range(1, 1000)}}, "pass the limit"),
        ({"held_out": SCENARIOS[:1]}, "no fair test"),
    ],
)
def test_impossible_requests(arguments, message):
    with pytest.raises(dosefind.InputError, match=message):
        tune(**arguments)


def test_ranges_as_typed():
    typed = ("a=0.1:0.3:0.1", "b=3:5", "c=[1,0.5],[2,1]", "d=mean,plugin", "e=false,0.9")
    assert ranges(typed) == {
        "a": [0.1, 0.2, 0.3],
        "b": [3, 4, 5],
        "c": [[1, 0.5], [2, 1]],
        "d": ["mean", "plugin"],
        "e": [False, 0.9],
    }
    for bad in ("a", "a=3:1", "a=0:1:0", "a=0.1:0.5", "a=0:1:1e-9", "a=nan:inf:1"):
        with pytest.raises(dosefind.InputError, match="--vary"):
            ranges((bad,))


def test_the_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "design.toml").write_text(dosefind.load_design(DESIGN).to_toml())
    line = ["calibrate", "tune", "design.toml", "--vary", "sd=0.5:1.5:0.5", "--out", "best.toml"]
    assert main([*line, "--json", "--report", "r.html", "--report", "r.csv"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert dosefind.load_design("best.toml").models[0].sd == printed["best"]["settings"]["model.sd"]
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + 3
    assert not list(tmp_path.glob("*.jsonl"))
