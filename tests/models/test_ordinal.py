"""The ordinal model, against independent integration, and amounts between the planned doses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit

import dosefind
from dosefind import InputError
from dosefind.core.trial import Record, Trial
from dosefind.models.grid import TIERS
from dosefind.models.ordinal_fit import OrdinalRidge
from dosefind.verification.patients import tally
from dosefind.verification.routes import route_for

DOSES = [5, 10, 20, 30, 45, 60]
MODEL = {"type": "ordinal", "reference_dose": 45, "mean": [0.5, -1, 0], "variance": [3, 4, 0.5]}
ORDINAL = {"doses": DOSES, "interval": [0.16, 0.33], "model": MODEL}
LIMITED = ORDINAL | {"limits": {"moderate": {"above": 0.5, "probability": 0.25}}}
CURVE = {"type": "blrm", "reference_dose": 45, "mean": [-1, 0], "sd": [2, 0.7]}
BLRM = {"doses": [5, 10, 20, 60], "interval": [0.16, 0.33], "model": CURVE}


def column(result, name):
    return [getattr(row, name) for row in result.doses]


def test_it_matches_importance_sampling():
    # Eight scrambled Sobol sets of 65,536 points; 0.001 is about five standard errors.
    result = dosefind.recommend(ORDINAL, "1NNN 2NNN 3NNM")
    expected = {
        "moderate_mean": [0.0562, 0.1115, 0.24141, 0.36685, 0.50168, 0.58544],
        "mean": [0.00969, 0.01885, 0.04257, 0.07398, 0.13069, 0.18869],
        "p_target": [0.00185, 0.00734, 0.04221, 0.10594, 0.18183, 0.21137],
        "p_over": [4e-05, 0.00025, 0.00383, 0.02427, 0.10039, 0.19339],
    }
    for name, values in expected.items():
        assert_allclose(column(result, name), values, atol=0.001)


def test_the_prior_of_at_least_moderate_is_a_blrms():
    same = CURVE | {"mean": [0.5, 0], "sd": [3**0.5, 0.5**0.5]}
    expected = dosefind.load_design(ORDINAL | {"model": same}).prior
    prior = dosefind.load_design(ORDINAL).prior
    assert_allclose(prior.moderate.below(0.3), expected.below(0.3), atol=1e-6)
    assert_allclose(prior.log_evidence, 0, atol=1e-6)


def test_the_likelihood_is_multinomial():
    either, dlt = expit(np.array([0.3, -1]) + np.exp(0.2) * np.log(5 / 45))
    expected = stats.multinomial.pmf([1, 2, 1], 4, [dlt, either - dlt, 1 - either])
    assert dosefind.likelihood(ORDINAL, "1TMMN", [0.3, -1, 0.2]) == pytest.approx(expected)


def random_trial(rng, patients, waiting=0):
    given = rng.multinomial(patients, rng.dirichlet([0.5] * 6))
    logits = rng.normal(-1, 1.5) + rng.lognormal(0, 0.6) * np.log(np.array(DOSES) / 45)
    dlts = rng.binomial(given, expit(logits))
    moderates = rng.binomial(given - dlts, rng.choice([0, 0.2, 0.8]))
    counts = zip(DOSES, given.tolist(), dlts.tolist(), moderates.tolist(), strict=True)
    records = [Record(dose, n, y, moderates=m) for dose, n, y, m in counts if n]
    records += [Record(20, 0, 0, 1, followup=rng.uniform(1, 30)) for _ in range(waiting)]
    return Trial(tuple(records), records[0].dose)


@pytest.mark.parametrize("seed", range(8))
def test_random_trials_agree_with_a_product_rule(seed):
    rng = np.random.default_rng(seed)
    prior = {
        "mean": [rng.uniform(-0.5, 1.5), rng.uniform(-3, -0.5), rng.normal(0, 0.4)],
        "variance": (rng.uniform([0.5, 0.5, 0.2], [3, 3, 1]) ** 2).tolist(),
    }
    settings = {"model": MODEL | prior, "followup": {"window": 28}}
    design = dosefind.load_design(LIMITED | settings)
    result = dosefind.recommend(design, random_trial(rng, 3 + 10 * seed, seed % 3))
    patients = tally(result.trial, result.ladder, design.followup)
    route = route_for(design.models[0], result.ladder, patients)
    dlt = route.integrate("grid", np.full((6, 1), 0.33), 0)
    either = route.integrate_moderate(np.full((6, 1), 0.5))
    pairs = {"mean": dlt.mean, "p_over": 1 - dlt.below[:, 0], "moderate_mean": either.mean}
    for name, values in (pairs | {"p_moderate_over": 1 - either.below[:, 0]}).items():
        assert_allclose(column(result, name), values, rtol=0, atol=result.numerics.error)
    assert result.numerics.error < 1e-6
    assert result.models[0].log_evidence == pytest.approx(dlt.log_evidence, abs=1e-6)


@pytest.mark.parametrize("tier", TIERS, ids=["coarse", "fine"])
def test_a_grid_is_within_the_error_that_it_claims(tier):
    rng, design = np.random.default_rng(1), dosefind.load_design(LIMITED)
    grid = design.models[0].tabulator(design.ladder, logit([0.33]), 24, tier, 0.0)
    for _ in range(15):
        result = dosefind.recommend(design, random_trial(rng, 24))
        moments = grid(result.observed.state.tallies, None)
        exact = [column(result, "p_over"), column(result, "p_moderate_over")]
        assert_allclose(1 - moments.below[..., 0], exact, rtol=0, atol=moments.error[0])


def test_moderate_events_alone_can_bar_a_dose():
    assert dosefind.recommend(ORDINAL, "1NNN 2NNN 3NMM").action == "escalate"
    result = dosefind.recommend(LIMITED, "1NNN 2NNN 3NMM")
    assert (result.action, result.doses[3].excluded_by) == ("stay", ["moderate"])
    assert "At least a moderate event" in str(result)


def test_pathways_give_the_predictive_chance_of_each_grade():
    today = dosefind.recommend(ORDINAL | {"cohort_size": 1}, "1N 2M 2N")
    paths = dosefind.pathways(today.design, today.trial, cohorts=1).paths
    row = today.doses[DOSES.index(today.dose)]
    expected = [1 - row.moderate_mean, row.moderate_mean - row.mean, row.mean]
    assert_allclose([path.probability for path in paths], expected, atol=1e-5)


def test_verify_finds_a_likelihood_that_is_not_multinomial(monkeypatch):
    assert dosefind.verify(LIMITED, "1NNN 2NMN 3MTN").passed
    monkeypatch.setattr(OrdinalRidge, "_log_gap", lambda self, gap: np.zeros(gap.shape))
    assert not dosefind.verify(LIMITED, "1NNN 2NMN 3MTN").passed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": MODEL | {"mean": [0, 0]}}, "not three numbers"),
        ({"model": MODEL | {"mean": [-1, 0.5, 0]}}, "Write the larger first"),
        ({"model": MODEL | {"variance": [1e4, 1, 1]}}, "out of range"),
        ({"model": [MODEL, CURVE]}, "only with each other"),
        ({"model": CURVE}, "needs a model of grades"),
        ({"limits": {"moderate": {"above": 0.01}}}, "no patient could be treated"),
    ],
)
def test_faults(settings, message):
    with pytest.raises(InputError, match=message):
        dosefind.recommend(LIMITED | settings)


def test_the_highest_amount_is_the_last_that_overdose_control_allows():
    result = dosefind.recommend(BLRM, "1NNN 2NNT 3NNN")
    most = result.highest_amount
    assert result.dose == 20 < most < 60
    listed = dosefind.recommend(BLRM | {"doses": [5, 10, 20, most, most + 0.1]}, "1NNN 2NNT 3NNN")
    assert listed.doses[3].p_over <= 0.25 < listed.doses[4].p_over
    asked = dosefind.recommend(BLRM, "1NNN 2NNT 3NNN", candidates=[most + 0.1, most])
    assert [each.allowed for each in asked.candidates] == [True, False]
    for name in ("mean", "upper", "p_over"):
        assert_allclose([getattr(c, name) for c in asked.candidates], column(listed, name)[3:])
    assert asked.doses == result.doses
    assert "Candidate doses" in str(asked)


@pytest.mark.parametrize(
    ("settings", "outcomes", "expected"),
    [
        ({"limits": {"max_fold": [{"fold": 3}, {"fold": 1.25, "from_moderate": 1}]}}, "1NNM", 6.25),
        ({}, "1NNN", 10),  # No dose is skipped.
        ({"limits": {"overdose": 0.9}}, "1NNN 2NNT", 10),  # Coherence.
        ({}, "1NNN 2NNN 3NNN 4NNN", 60),
        ({}, "1TTT", None),
        ({"model": {"type": "boin"}}, "1NNN", None),
    ],
)
def test_the_ceilings_hold_between_doses_too(settings, outcomes, expected):
    assert dosefind.recommend(BLRM | settings, outcomes).highest_amount == expected


def test_candidates_need_a_curve_and_an_amount():
    with pytest.raises(InputError, match="between the doses"):
        dosefind.recommend(BLRM | {"model": {"type": "boin"}}, candidates=7)
    with pytest.raises(InputError, match="above 0"):
        dosefind.recommend(BLRM, candidates=[0])
