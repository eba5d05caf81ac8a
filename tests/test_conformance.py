"""Every registered type of model, through every verb.

A new type needs only a line in `EXAMPLES`. The designs and outcomes are invented.
"""

import json
from functools import cache
from html import unescape
from itertools import product

import numpy as np
import pytest

import dosefind
from dosefind.cli.options import to_json
from dosefind.design.registry import MODELS, RESPONSE_MODELS, VARIANTS, model_class
from dosefind.policies.counting_design import CountingDesign
from dosefind.report.render.formats import to_bytes
from tests.reference_trials import every_trial, probability

ONE_DRUG = {"doses": [10, 20, 40]}
TWO_DRUGS = {"drug": [{"name": "A", "doses": [1, 2]}, {"name": "B", "doses": [10, 20]}]}
LOGISTIC = {"reference_dose": 40, "mean": [-1.4, 0], "sd": [1, 0.5]}
HISTORY = [{"trial": "Earlier", "dose": 20, "patients": 6, "dlts": 1}]
TAU = {"median": [0.25, 0.125], "log_sd": [0.35, 0.35]}
SLOW = {"gap": 100, "arrivals": "fixed"}
"""So that every outcome is known before the next patient comes."""
BESIDE = {"type": "crm", "skeleton": [0.05, 0.12, 0.25], "sd": 0.7}
"""The toxicity model beside each type of response model."""
RESPONSE_EXAMPLES = {
    "crm": {"skeleton": [0.3, 0.6, 0.5], "sd": 1},
    "plateaus": {},
    "umbrellas": {},
    "emax": {},
}
EXAMPLES = {
    "crm": (ONE_DRUG, {"skeleton": [0.1, 0.2, 0.35], "sd": 1}),
    "blrm": (ONE_DRUG, LOGISTIC),
    "ordinal": (ONE_DRUG, {"reference_dose": 40, "mean": [0, -1.4, 0], "sd": [1, 1, 0.5]}),
    "beta": (ONE_DRUG, {"a": 0.5, "b": 2}),
    "curves": (ONE_DRUG, {"curves": [[0.05, 0.1, 0.3], [0.1, 0.3, 0.5], [0.3, 0.5, 0.7]]}),
    "hierarchical": (ONE_DRUG, LOGISTIC | {"history": HISTORY, "tau": TAU}),
    # The drugs differ: between two doses that tie, sampling error would choose.
    "combination": (
        TWO_DRUGS,
        {
            "drug": [
                LOGISTIC | {"name": name, "reference_dose": dose}
                for name, dose in [("A", 4), ("B", 400)]
            ],
            "interaction": {"form": "saturating", "mean": 0, "sd": 0.5},
        },
    ),
    "pocrm": (TWO_DRUGS, {"skeleton": [0.1, 0.2, 0.3, 0.45], "sd": 1}),
    "efftox": (
        ONE_DRUG,
        {
            "mean": [-2, 1.5, 0, 1.5, 0, 0],
            "sd": [1.5, 1, 1.5, 1, 0.2, 1],
            "contour": {
                "response_if_no_dlt": 0.3,
                "dlt_if_all_respond": 0.7,
                "response": 0.5,
                "dlt": 0.25,
            },
        },
    ),
    "boin": (ONE_DRUG, {}),
    "boin12": (ONE_DRUG, {}),
    **{
        f"{kind} response": (ONE_DRUG | {"efficacy": {"model": {"type": kind} | keys}}, BESIDE)
        for kind, keys in RESPONSE_EXAMPLES.items()
    },
    "keyboard": (ONE_DRUG, {}),
    "3+3": (ONE_DRUG, {}),
    "i3+3": (ONE_DRUG, {}),
    "rolling-6": (ONE_DRUG, {}),
    "boin with drug": (TWO_DRUGS, {"type": "boin"}),
    "boin with followup": (
        ONE_DRUG | {"followup": {"window": 28}, "accrual": SLOW},
        {"type": "boin"},
    ),
}
KINDS = [*MODELS, *(" with ".join(variant) for variant in VARIANTS if variant[1] != "backfill")]
COUNTING = {kind for kind in KINDS if issubclass(model_class(kind.split()[0]), CountingDesign)}
"""These have a decision table, and no prior on the curve."""
KINDS += [f"{kind} response" for kind in RESPONSE_MODELS]
PATIENTS, TRIALS = 6, 400
EXACT = 1e-6
"""The most probability that exact characteristics may leave out."""

pytestmark = pytest.mark.parametrize("kind", KINDS)


@cache
def design_of(kind):
    assert kind in EXAMPLES, f"{kind} is registered, so it needs a design in EXAMPLES."
    doses, model = EXAMPLES[kind]
    settings = {"name": f"A <{kind}> design", "target": 0.3, "stop": {"max_patients": PATIENTS}}
    return dosefind.load_design(settings | doses | {"model": {"type": kind} | model})


def truth_of(design):
    return np.linspace(0.2, 0.5, len(design.doses)).tolist()


def scenario_of(design):
    """With no other events, so that every course of a trial is one of `live_trials`."""
    none = [0] * len(design.doses)
    return {"A": {"dlt": truth_of(design), "moderate": none, "response": none}}


@cache
def live_trials(kind):
    """Every course that the trial can take, with each decision made by `recommend`."""
    return every_trial(design_of(kind))


def outcomes(cohorts):
    return " ".join(f"{row + 1}{'T' * y}{'N' * (n - y)}" for row, n, y in cohorts)


@pytest.fixture(autouse=True)
def blank_plots(monkeypatch):
    """Drawing takes most of a report's time. `test_the_plots_draw` does it once for each type."""
    monkeypatch.setattr("dosefind.report.document.Plot.image", lambda self, kind: b"<svg></svg>")


def shown(result):
    """The result, once it has been rendered in every way."""
    document, data = result.document(), json.loads(to_json(result.to_dict()))
    text, page = str(result), to_bytes(document, ".html").decode()
    assert document.title in " ".join(text.split())
    assert document.title in unescape(page)
    assert "How to repeat this report" in page
    assert "A <" not in page  # The design's name stays text.
    assert result.to_frame().shape[1] > 1
    if "warnings" in data:
        assert [w["message"] for w in data["warnings"]] == [w.message for w in result.warnings]
    return result


@pytest.mark.parametrize(("data", "evaluated", "dlts"), [(None, 0, 0), ("1NTN", 3, 1)])
def test_recommend(kind, data, evaluated, dlts):
    design = design_of(kind)
    result = shown(dosefind.recommend(design, data))
    assert (result.doses[0].evaluated, result.doses[0].dlts) == (evaluated, dlts)
    assert (result.action == "start") == (data is None)
    assert result.doses[design.doses.index(result.dose)].eligible
    for row in result.doses:
        assert row.p_under + row.p_target + row.p_over == pytest.approx(1)
        assert sum(row.predictive) == pytest.approx(1)
        assert 0 <= row.lower <= row.median <= row.upper <= 1
    assert list(result.to_frame()["dose"]) == list(design.doses)


def test_a_dlt_raises_the_estimate_and_is_shown_as_a_correction(kind):
    before, now = (dosefind.recommend(design_of(kind), data) for data in ("1NNN", "1NTN"))
    assert now.doses[0].mean > before.doses[0].mean
    assert list(shown(dosefind.changes(before, now)).to_frame()["kind"]) == ["corrected"]


def test_it_waits_just_when_pending_outcomes_could_change_the_advice(kind):
    design = design_of(kind)
    first = {drug.name or "dose": drug.doses[0] for drug in design.ladder.drugs}
    rows = [first | {"cohort": 1, "dlt": dlt, "grade": 0} for dlt in ("no", "pending", "pending")]
    rows = [row | {"response": "no"} for row in rows] if design.efficacy else rows
    if design.followup:
        rows = [row | {"followup": 28 if row["dlt"] == "no" else 14} for row in rows]
    result = shown(dosefind.recommend(design, rows))
    letters = product("NT" if design.efficacy else design.endpoint.letters, repeat=2)
    ways = {dosefind.recommend(design, "1N" + "".join(late)).advice for late in letters}
    assert {each.advice for each in result.possibilities} == ways
    if not design.policy.reads_pending:
        assert (result.action == "wait") == (len(ways) > 1)


def test_replay_of_a_trial_that_took_the_advice(kind):
    cohorts, _, last = live_trials(kind)[0]
    result = shown(dosefind.replay(design_of(kind), outcomes(cohorts)))
    assert [step.followed for step in result.steps] == [True] * len(cohorts) + [None]
    assert result.steps[-1].advice == last.advice


def test_pathways_are_the_live_trials(kind):
    design = design_of(kind)
    paths = shown(dosefind.pathways(design, cohorts=PATIENTS // design.cohort_size)).paths
    live = {tuple(y for *_, y in cohorts): end.advice for cohorts, _, end in live_trials(kind)}
    assert {
        path.dlts: path.advice for path in paths if not any(path.moderates + path.responses)
    } == live
    assert sum(path.probability for path in paths) == pytest.approx(1)


@pytest.mark.parametrize("trials", [None, TRIALS])
def test_characteristics_are_those_of_the_live_trials(kind, trials):
    design = design_of(kind)
    if trials is None and design.cost.monte_carlo:
        result = dosefind.simulate(design, scenario_of(design), workers=1)
        assert "sampled-model" in [warning.code for warning in result.warnings]
    else:
        result = dosefind.simulate(design, scenario_of(design), trials=trials, workers=1)
        assert result.method == (
            "monte-carlo" if trials or design.followup or design.efficacy else "exact"
        )
    expected = dict.fromkeys([*design.doses, None], 0.0)
    for cohorts, _, end in live_trials(kind):
        expected[end.dose] += probability(cohorts, truth_of(design))
    (found,) = shown(result).scenarios
    # Four standard errors of a share, at their largest.
    tolerance = 2 / np.sqrt(result.trials) if result.trials else EXACT
    assert [*found.selected, found.no_dose] == pytest.approx([*expected.values()], abs=tolerance)
    assert found.selected.sum() + found.no_dose == pytest.approx(1, abs=EXACT)


def test_each_simulated_trial_is_a_live_one(kind):
    design = design_of(kind)
    rows = dosefind.simulate(design, scenario_of(design), trials=50, workers=1).trials_frame()
    live = {outcomes(cohorts): end for cohorts, _, end in live_trials(kind)}
    for text, conclusion in zip(rows["outcomes"], rows["conclusion"], strict=True):
        cohorts = [(int(word[0]) - 1, len(word) - 1, word.count("T")) for word in text.split()]
        assert live[outcomes(cohorts)].decision.conclusion == conclusion


def test_compared_with_itself_it_differs_by_nothing(kind):
    design = design_of(kind)
    result = shown(dosefind.compare([design, design], scenario_of(design), trials=50, workers=1))
    (difference,) = result.differences
    assert not difference.values.any()
    assert not difference.standard_errors.any()


def test_check(kind):
    design = design_of(kind)
    result = shown(dosefind.check(design))
    size = design.cohort_size
    live = [dosefind.recommend(design, outcomes([(0, size, y)])).advice for y in range(size + 1)]
    assert [step["advice"] for step in result.to_dict()["first_cohort"]] == [
        advice.to_dict() for advice in live
    ]
    assert sum(row.p_mtd for row in result.doses) == pytest.approx(0 if kind in COUNTING else 1)


def test_sensitivity_reverses_each_outcome(kind):
    design = design_of(kind)
    result = shown(dosefind.sensitivity(design, "1NTN"))
    fewer = "1NMN" if design.uses_grades else "1NNN"  # The event was of grade 2 at least.
    found = {variant.advice for variant in result.variants if variant.kind == "outcome"}
    ways = [fewer, "1NTT", *["1ETN"] * bool(design.efficacy)]
    assert found == {dosefind.recommend(design, data).advice for data in ways}
    has_priors = any(variant.kind == "prior" for variant in result.variants)
    assert has_priors or result.skipped or kind in COUNTING


def test_verify(kind):
    result = shown(dosefind.verify(design_of(kind), "1NTN"))
    assert result.checks
    assert (result.failures, result.not_checked) == ((), ())


def test_protocol(kind):
    design = design_of(kind)
    result = shown(
        dosefind.protocol(design, scenario_of(design), cases="1NTN", trials=50, workers=1)
    )
    assert result.cases[-1].advice == dosefind.recommend(design, "1NTN").advice
    assert (result.decision_table is not None) == (kind in COUNTING)


def test_the_decision_table_is_what_recommend_advises(kind):
    design = design_of(kind)
    if kind not in COUNTING:
        with pytest.raises(dosefind.InputError, match=r"counts at one dose.*pathways"):
            dosefind.decision_table(design)
        return
    row = shown(dosefind.decision_table(design)).rows[2]
    if design.efficacy:  # With fewer than six patients, it may go up from between the boundaries.
        row = row._replace(escalate_at_most=row.deescalate_at_least - 1)
    for dlts in range(4):
        action = dosefind.recommend(design, outcomes([(0, 3, dlts)])).action
        assert (action == "escalate") == (dlts <= row.escalate_at_most)
        assert (action == "stop") == (dlts >= row.stop_at_least)


def test_study(kind, tmp_path):
    design = design_of(kind)
    study = dosefind.Study.start(tmp_path, design)
    meeting = shown(study.meet("1NTN"))
    direct = dosefind.recommend(design, "1NTN")
    assert meeting.recommendation.advice == direct.advice
    means = [row.mean for row in direct.doses]
    assert list(meeting.to_frame()["mean"]) == pytest.approx(means, abs=1e-9)
    shown(study.decide(close=True, reason="Invented."))
    assert shown(study.report()).conclusion == "closed-early"
    assert study.verify().passed


def test_the_plots_draw(kind):
    assert dosefind.recommend(design_of(kind), "1NTN").plot().axes
