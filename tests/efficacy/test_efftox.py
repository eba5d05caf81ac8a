"""EffTox against published outputs and independent integration. Other outcomes are invented."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logsumexp

import dosefind
from dosefind.core.joint import JOINT
from dosefind.core.states import States
from dosefind.engine.batch import Engine
from dosefind.models import efftox_sample
from dosefind.models.efftox import EffTox
from dosefind.models.grid import TIERS
from dosefind.verification import analysis
from tests.efficacy.support import column, listing

CASES = {c["name"]: c for c in json.loads(Path(__file__).with_name("efftox.json").read_text())}
THALL = dosefind.load_design(Path(__file__).parents[2] / "examples/efftox/design.toml")
GUARDED = THALL.changed(limits={})
MATCHPOINT = THALL.changed(  # Brock and others (2017), BMC Medical Research Methodology 17, 112.
    doses=[7.5, 15, 30, 45],
    start=30,
    target=0.4,
    model={
        "type": "efftox",
        "mean": [-5.4317, 3.1761, -0.8442, 1.9857, 0, 0],
        "sd": [2.7643, 2.7703, 1.9786, 1.982, 0.2, 1],
        "contour": {
            "response_if_no_dlt": 0.4,
            "dlt_if_all_respond": 0.7,
            "response": 0.5,
            "dlt": 0.4,
        },
    },
    efficacy={"at_least": 0.45, "futile": 0.97},
    limits={"overdose": 0.95, "coherent": False, "eliminate": False},
)


def figures(result):
    found = {
        "mean_tox": column(result, "mean"),
        "mean_eff": column(result, "response_mean"),
        "p_tox_ok": 1 - np.array(column(result, "p_over")),
        "p_eff_ok": 1 - np.array(column(result, "p_futile")),
    }
    return {name: np.array(values) for name, values in found.items()}


def level(design, dose):
    return None if dose is None else design.doses.index(dose) + 1


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "mean_tox" in case])
def test_reference_analyses(name):
    case, design = CASES[name], THALL if name.startswith("thall") else MATCHPOINT
    result, stated = dosefind.recommend(design, case["outcomes"]), case["tolerance"]
    if not isinstance(stated, dict):
        stated = {"probabilities": stated, "utility": stated}
    error = result.numerics.error
    assert error < 3 * 0.003
    for key, values in figures(result).items():
        assert values == pytest.approx(case[key], abs=stated["probabilities"] + error), key
    assert column(result, "utility") == pytest.approx(
        case["utility"], abs=stated["utility"] + error
    )
    if "contour_p" in case:
        assert design.contour.power == pytest.approx(case["contour_p"], abs=1e-8)
    if expected := case.get("next_dose_2004_rule", case.get("next_dose")):
        assert (level(design, result.dose), result.decision.stable) == (expected, True)


def test_the_published_pathways_of_matchpoint():
    expected = CASES["matchpoint-pathways"]["next_dose"]
    found = {key: dosefind.recommend(MATCHPOINT, f"3TTT 2{key}").dose for key in expected}
    assert {key: level(MATCHPOINT, dose) for key, dose in found.items()} == expected


@pytest.mark.parametrize("name", ["oc-1", "oc-2"])
def test_characteristics_are_near_an_independent_simulation(name):
    """That one judges the next untried dose on responses too, which matters little here."""
    case, trials = CASES[name], 400
    truth = {"A": {"dlt": case["true_tox"], "response": case["true_eff"]}}
    (found,) = dosefind.simulate(THALL, truth, trials=trials, workers=1).scenarios
    wider = np.sqrt(1 + case["trials"] / trials)
    assert 100 * np.array([found.no_dose, *found.selected]) == pytest.approx(
        case["select_pct_none_then_doses"], abs=wider * case["tolerance"]["select_pct"]
    )
    assert found.patients == pytest.approx(
        case["patients"], abs=wider * case["tolerance"]["patients"]
    )


def by_gauss_hermite(design, rows):
    """The log evidence and the mean rates, on a product rule over all six priors."""
    model, doses = design.models[0], np.log(design.doses)
    rules = [np.polynomial.hermite_e.hermegauss(n) for n in (12, 10, 12, 10, 3, 8)]
    z = np.meshgrid(*(nodes for nodes, _ in rules), indexing="ij", sparse=True)
    logs = sum(np.meshgrid(*(np.log(w / w.sum()) for _, w in rules), indexing="ij", sparse=True))
    a, b, c, d, e, psi = (m + s * each for m, s, each in zip(model.mean, model.sd, z, strict=True))
    rates = [(expit(a + b * x), expit(c + d * x + e * x * x)) for x in doses - doses.mean()]
    for row in rows:
        p, r = rates[design.doses.index(row["dose"])]
        shared = p * (1 - p) * r * (1 - r) * np.tanh(psi / 2)
        values = ({"yes": [1], "no": [0]}.get(row[key], [0, 1]) for key in ("dlt", "response"))
        logs = logs + np.log(
            sum(
                (p if y else 1 - p) * (r if s else 1 - r) + (-1) ** (y + s) * shared
                for y, s in product(*values)
            )
        )
    masses = np.exp(logs - logsumexp(logs))
    return logsumexp(logs), np.array([[(masses * x).sum() for x in pair] for pair in rates]).T


@pytest.mark.parametrize("seed", range(3))
def test_random_priors_and_half_known_patients(seed):
    """The priors are narrow, so that the product rule is good to 1e-4."""
    rng = np.random.default_rng(seed)
    prior = {
        "mean": rng.normal([-1, 1, 0, 1, 0, 0], [0.5, 0.5, 0.5, 0.5, 0.2, 1.5]).tolist(),
        "sd": rng.uniform([0.3] * 4 + [0.05, 0.5], [0.8] * 4 + [0.1, 1.2]).tolist(),
    }
    design = THALL.changed(doses=[1, 2, 4], model=THALL.to_dict()["model"] | prior)
    rows = listing(*((d, *rng.choice([*"yynnnpx"], (2, 4))) for d in design.doses))
    result, (evidence, means) = dosefind.recommend(design, rows), by_gauss_hermite(design, rows)
    found, tolerance = figures(result), result.numerics.error + 1e-4
    assert np.array([found["mean_tox"], found["mean_eff"]]) == pytest.approx(means, abs=tolerance)
    assert result.models[0].log_evidence == pytest.approx(evidence, abs=4 * tolerance)


@pytest.mark.parametrize("tier", TIERS)
def test_a_batch_agrees_with_meetings_within_its_stated_error(tier):
    engine = Engine(THALL)
    for data in [
        "1NNN 2ENN 3ETB",
        "1TTB",
        "1NNN 2NNN 3NNN 4NNN 5NNN",
        "1EEN 2" + "B" * 9 + "N" * 20,
    ]:
        meeting = dosefind.recommend(THALL, data)
        live, state = meeting.verdict.summaries, meeting.observed.state
        assert engine.has_grid(state, tier)
        batch = engine.summaries(state, tier)
        tolerance = 1.5 * batch.error[0] + live.error[0]  # Its error rests on eight lattices.
        for rough, exact, cut in ((batch, live, 0.3), (batch.response, live.response, 0.5)):
            assert rough.mean == pytest.approx(exact.mean, abs=tolerance)
            assert rough.below[cut] == pytest.approx(exact.below[cut], abs=tolerance)


def test_pathway_chances_are_the_prior_predictive():
    """For one patient: the mean of each outcome's probability over plain draws from the prior."""
    model, x = THALL.models[0], -np.log(THALL.doses).mean()
    a, b, c, d, e, _ = np.random.default_rng(1).normal(model.mean, model.sd, (400_000, 6)).T
    p, r = expit(a + b * x).mean(), expit(c + d * x + e * x * x).mean()
    paths = dosefind.pathways(THALL.changed(cohort_size=1), cohorts=1).paths
    for path in paths:
        expected = (p if path.dlts[0] else 1 - p) * (r if path.responses[0] else 1 - r)
        assert path.probability == pytest.approx(expected, abs=0.004)
    assert len(paths) == 4


@pytest.mark.parametrize("design", [THALL, GUARDED])
@pytest.mark.parametrize("data", ["1BBB", "1BBB 1BBB", "1TTT 1TTT"])
def test_responses_never_keep_a_toxic_lowest_dose_open(design, data):
    assert dosefind.recommend(design, data).advice == ("stop", None, "too-toxic")


def test_no_responses_lift_a_safety_rule():
    """No skip, no rise after a toxic cohort, and nothing at or above 3 DLTs in 3."""
    rng, trials = np.random.default_rng(0), 300
    states = States.empty(JOINT, 5, trials)
    top, every = rng.integers(5, size=trials), JOINT.cohort_outcomes(3)
    for row in range(5):
        outcomes = every[:, rng.integers(every.shape[1], size=trials)]
        outcomes[1] *= rng.random(trials) < 0.4
        outcomes[3] *= outcomes[1] > 0
        states = states.after(np.arange(trials), np.minimum(row, top), outcomes, 0.3)
    dose = Engine(GUARDED, rough=True).decide(states).dose
    eliminated = (states.dlts == states.evaluated) & (states.evaluated > 0)
    assert (dose <= top + ~states.toxic_cohort).all()
    assert not (eliminated & (np.arange(5)[:, None] <= dose)).any()
    assert (dose > top).any()
    assert eliminated.any()


def test_only_the_published_rule_escalates_after_two_dlts_in_three():
    assert dosefind.recommend(THALL, "1NTT").action == "escalate"
    assert dosefind.recommend(GUARDED, "1NTT").action == "stay"


def test_no_untried_dose_is_skipped_downwards():
    result = dosefind.recommend(MATCHPOINT, "3NTT")
    assert column(result, "utility")[0] > column(result, "utility")[1]
    assert (result.dose, result.doses[0].excluded_by) == (15, ["untried"])


def test_utilities_too_close_to_tell_apart_go_to_the_lower_dose():
    flat = {"mean": [-3, 0, 1, 0, 0, 0], "sd": [1, 0.001, 1, 0.001, 0.001, 1]}
    result = dosefind.recommend(THALL.changed(model=THALL.to_dict()["model"] | flat), "1EEN 2ENE")
    assert (result.dose, result.decision.stable) == (1, False)


def test_a_pending_response_is_no_failure():
    def cohorts(word):
        return listing(*((dose, "nnn", word * 3) for dose in THALL.doses))

    pending, failed = (dosefind.recommend(THALL, cohorts(word)) for word in "pn")
    assert failed.decision.conclusion == "futile"
    assert pending.action != "stop"
    tolerance = pending.numerics.error + THALL.prior.response.error
    assert figures(pending)["mean_eff"] == pytest.approx(THALL.prior.response.mean, abs=tolerance)
    assert dosefind.recommend(THALL, listing((1, "yyy", "ppp"))).action == "stop"


def test_an_unplanned_dose_does_not_move_the_centre():
    rows = listing((1, "nnn", "nyn"), (2, "nyn", "yyn"))
    plain = dosefind.recommend(THALL, rows)
    extra = dosefind.recommend(THALL, rows + listing((1, "", ""), (1, "", ""), (1.5, "x", "x")))
    assert np.delete(column(extra, "mean"), 1) == pytest.approx(column(plain, "mean"), abs=1e-9)


def association_reversed(monkeypatch):
    right = efftox_sample.log_association
    monkeypatch.setattr(
        efftox_sample, "log_association", lambda paired, p, r, psi: right(paired, p, r, -psi)
    )


def association_left_out(monkeypatch):
    right = EffTox.rates
    monkeypatch.setattr(EffTox, "rates", lambda self, on, at: right(self, on, at * ([1] * 5 + [0])))


def pending_response_taken_as_failure(monkeypatch):
    monkeypatch.setattr(
        States, "fitted_tallies", property(lambda s: np.concatenate([s.tallies, 0 * s.tallies]))
    )


@pytest.mark.parametrize(
    ("plant", "step"),
    [
        (lambda monkeypatch: None, None),
        (association_left_out, "likelihood"),
        (pending_response_taken_as_failure, "likelihood"),
        (association_reversed, "summaries"),
    ],
)
def test_verify_finds_a_planted_fault(plant, step, monkeypatch):
    monkeypatch.setattr(
        analysis, "ROUNDS", [analysis.Round(draws=600, least=600, target_accept=0.8)]
    )
    plant(monkeypatch)
    rows = listing((1, "nnn", "nnn"), (2, "nnyn", "nnyp"), (4, "yynnp", "yynny"))
    assert dosefind.verify(THALL, rows).failed_step == step


def test_calibration_finds_the_published_prior():
    """Thall and others (2014). Their search was on Monte Carlo moments, so it is good to 0.02."""
    found = dosefind.calibrate.efftox(
        doses=THALL.doses,
        target=0.3,
        at_least=0.5,
        contour=[0.5, 0.65, 0.7, 0.25],
        dlt=[0.02, 0.04, 0.06, 0.08, 0.1],
        response=[0.2, 0.4, 0.6, 0.8, 0.9],
    )
    assert found.model.mean == pytest.approx(THALL.models[0].mean, abs=0.02)
    assert found.model.sd == pytest.approx(THALL.models[0].sd, abs=0.02)
    assert (found.design.contour, found.design.efficacy) == (THALL.contour, THALL.efficacy)
    prior = found.design.prior
    achieved = [row.achieved for row in found.means]
    assert achieved == pytest.approx([*prior.mean, *prior.response.mean], abs=0.002)
    assert found.plot("contour").axes
    assert "Asked against achieved" in str(found)


def test_calibration_says_when_the_model_cannot_follow():
    found = dosefind.calibrate.efftox(
        design=THALL, dlt=[0.1] * 5, response=[0.1, 0.7, 0.8, 0.3, 0.1], ess=[2, 1]
    )
    assert found.ess == pytest.approx({"dlt": 2, "response": 1}, abs=0.1)
    assert "poor-fit" in [warning.code for warning in found.warnings]


MODEL = THALL.to_dict()["model"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": MODEL | {"mean": [0, 1]}}, "not six numbers"),
        ({"model": MODEL | {"contour": MODEL["contour"] | {"response": 0.4}}}, "above 0.5"),
        ({"model": [MODEL, MODEL]}, "cannot be averaged"),
        ({"efficacy": {"utility": {"both": 50}}}, "model.contour"),
        ({"efficacy": {"model": {"type": "emax"}}}, "own response curve"),
        ({"select": {"rule": "closest"}}, "chooses by its contour"),
        ({"followup": {"window": 28}}, "part of a DLT window"),
        ({"doses": [*range(1, 30)]}, "at most 20 doses"),
    ],
)
def test_settings_that_it_cannot_serve(changes, message):
    with pytest.raises(dosefind.InputError, match=message):
        THALL.changed(**changes)
