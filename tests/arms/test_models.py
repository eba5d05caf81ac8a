"""The posterior of a trial with arms, against independent integrations and its limiting cases."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, logit, ndtr, ndtri
from scipy.stats import qmc

import dosefind
from dosefind.core.counts import Counts, Partial
from dosefind.models.grid import TIERS
from tests.arms.designs import ALONE, BLRM, COMBINATION, CRM, HIERARCHICAL, column, two_arms

DATA = "QD: 1NNN 2NNN 3NTN 3NNT; BID: 1NNN 2TNT"


def test_a_shift_case_computed_elsewhere():
    """By adaptive importance sampling, on 8 scrambled Sobol sets of 65,536: within 0.001."""
    model = {"type": "blrm", "reference_dose": 45, "mean": [-0.7, 0], "variance": [4, 0.5]}
    model["shift"] = {"BID": {"mean": 0, "sd": 1}}
    design = two_arms(model, doses=[5, 10, 20, 30, 45, 60], interval=[0.16, 0.33])
    result = dosefind.recommend(design, "QD: 1NNN 2NNN 3NNN; BID: 1NNN").to_dict()
    expected = {
        "mean": [
            [0.01478, 0.02787, 0.06078, 0.10297, 0.17456, 0.24068],
            [0.01802, 0.03402, 0.07225, 0.11719, 0.18762, 0.2501],
        ],
        "p_target": [
            [0.0042, 0.01734, 0.08147, 0.15549, 0.21012, 0.21905],
            [0.01288, 0.0361, 0.09632, 0.14688, 0.18331, 0.19032],
        ],
        "p_over": [
            [9e-05, 0.0007, 0.01208, 0.0576, 0.16835, 0.27125],
            [0.00144, 0.00671, 0.03768, 0.09527, 0.19973, 0.29005],
        ],
    }
    assert [arm["name"] for arm in result["arms"]] == ["QD", "BID"]
    for key, values in expected.items():
        found = [[row[key] for row in arm["doses"]] for arm in result["arms"]]
        np.testing.assert_allclose(found, values, atol=1e-3)


SHIFTS = [
    {"mean": 0.3, "sd": 1},
    {"mean": 0.7, "sd": 0.05},
    {"mean": -0.5, "sd": 0},
    {"mean": -0.5, "sd": 1, "one_sided": True},
]


@pytest.mark.parametrize("shift", SHIFTS)
def test_three_arms_against_sobol_points_from_the_prior(shift):
    design = two_arms(BLRM | {"corr": 0.3, "shift": {"BID": shift, "TID": {"sd": 0.5}}})
    design["arm"].append({"name": "TID", "scale": 1.5})
    result = dosefind.recommend(design, f"{DATA}; TID: 1NNT")
    z = ndtri(qmc.Sobol(4, rng=1).random_base2(18)).T
    delta = shift["mean"] + shift["sd"] * z[2]
    deltas = [0, np.exp(delta) if "one_sided" in shift else delta, 0.5 * z[3]]
    slope = np.exp(0.7 * (0.3 * z[0] + np.sqrt(0.91) * z[1]))
    x = np.log(np.outer([1, 1, 1.5], ALONE["doses"]) / 40)
    p = [
        expit(-1.4 + 1.5 * z[0] + d + slope * at[:, None]) for d, at in zip(deltas, x, strict=True)
    ]
    weights = 1
    for own, arm in zip(p, result.arms.values(), strict=True):
        n, y = np.array([column(arm, "evaluated"), column(arm, "dlts")])[..., None]
        weights = weights * (own**y * (1 - own) ** (n - y)).prod(axis=0)
    # Four standard errors, were the points independent.
    tolerance, masses = 2 * np.sqrt(weights @ weights) / weights.sum(), weights / weights.sum()
    for own, arm in zip(p, result.arms.values(), strict=True):
        assert column(arm, "mean") == pytest.approx(own @ masses, abs=tolerance / 2)
        assert column(arm, "p_over") == pytest.approx((own > 0.35) @ masses, abs=tolerance)
        upper = np.array(column(arm, "upper"))[:, None]
        assert (own <= upper) @ masses == pytest.approx(0.975, abs=tolerance)
        assert arm.models[0].log_evidence == pytest.approx(
            np.log(weights.mean()), abs=2 * tolerance
        )
    found = result.arms["BID"].models[0].parameters["shift"]["mean"]
    assert found == pytest.approx((deltas[1] * masses).sum(), abs=4 * tolerance)


def test_a_shift_adds_its_variance_to_an_arm_that_alone_has_patients():
    """The arm is then a BLRM whose α has the mean −1.4 + 0.3 and the variance 1.5² + 2²."""
    design = two_arms(BLRM | {"shift": {"BID": {"mean": 0.3, "sd": 2}}}, limits={"overdose": False})
    arm = dosefind.recommend(design, "BID: 1NNN 2NTN").arms["BID"]
    alone = dosefind.recommend(
        ALONE | {"model": BLRM | {"mean": [-1.1, 0], "sd": [2.5, 0.7]}}, "1NNN 2NTN"
    )
    for key in ("mean", "sd", "p_target", "p_over"):
        assert column(arm, key) == pytest.approx(column(alone, key), abs=arm.numerics.error + 1e-8)
    assert arm.numerics.error < 1e-4


@pytest.mark.parametrize("model", [BLRM, CRM])
def test_one_arm_is_the_design_without_arms(model):
    alone = dosefind.recommend(ALONE | {"model": model}, "1NNN 2NTN").to_dict()
    design = ALONE | {"model": model, "arm": [{"name": "QD"}]}
    (arm,) = dosefind.recommend(design, "QD: 1NNN 2NTN").to_dict()["arms"]
    assert arm["decision"] == alone["decision"]
    for ours, theirs in zip(arm["doses"], alone["doses"], strict=True):
        assert ours.pop("predictive") == pytest.approx(theirs.pop("predictive"), abs=1e-9)
        assert ours.pop("excluded_by") == theirs.pop("excluded_by")
        assert ours == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize(("sd", "tolerance"), [(0, 1e-8), (1e-4, 1e-4)])
def test_a_shift_of_no_spread_pools_the_arms(sd, tolerance):
    result = dosefind.recommend(two_arms(BLRM | {"shift": {"BID": {"sd": sd}}}), DATA)
    pooled = dosefind.recommend(ALONE | {"model": BLRM}, "1NNN 2NNN 3NTN 3NNT 1NNN 2TNT")
    for arm in result.arms.values():
        for key in ("mean", "p_over"):
            assert column(arm, key) == pytest.approx(column(pooled, key), abs=tolerance)


@pytest.mark.parametrize("shift", SHIFTS)
def test_a_batch_is_within_its_claimed_error_of_the_live_fit(shift):
    design, rng = (
        dosefind.load_design(two_arms(BLRM | {"shift": {"BID": shift}})),
        np.random.default_rng(1),
    )
    (model,), stack, cuts = design.models, design.stack, logit(np.array([0.16, 0.35]))
    n = 3 * rng.integers(0, 3, (8, 12))
    tallies = np.array([n, rng.binomial(n, rng.uniform(0, 0.7, 12))])
    partial = Partial(rows=rng.integers(0, 8, (2, 12)), weights=rng.uniform(0, 1, (2, 12)))
    found = [model.tabulator(stack, cuts, 50, tier)(tallies, partial) for tier in TIERS]
    for trial in range(12):
        fit = model.fit(
            stack, Counts(tallies=tallies[..., trial], partial=partial.of_trial(trial)), 1
        )
        below = fit.cdf(np.tile(cuts, (8, 1))).below
        for moments in found:
            error = moments.error[trial] + fit.error
            assert moments.mean[:, trial] == pytest.approx(fit.mean, abs=error)
            assert pytest.approx(below, abs=error) == moments.below[..., trial].T
    assert np.median(found[0].error) < 0.01


def test_a_large_batch_is_as_accurate_on_smaller_grids_and_from_memory(monkeypatch):
    monkeypatch.setattr("dosefind.models.arms.shift_reuse.MEMORY", 50_000)  # So that slots clash.
    design, rng = dosefind.load_design(two_arms()), np.random.default_rng(2)
    (model,), stack, cuts = design.models, design.stack, logit(np.array([0.16, 0.35]))
    n = rng.integers(0, np.arange(400) // 25 + 2, (8, 400))
    tallies = np.array([n, rng.binomial(n, rng.uniform(0, 0.5, 400))])
    tabulate, order = model.tabulator(stack, cuts, 130, TIERS[0]), rng.permutation(400)
    first, again = tabulate(tallies, None), tabulate(tallies[..., order], None)
    assert (np.abs(again.mean - first.mean[:, order]) <= again.error + first.error[order]).all()
    for place in range(0, 400, 16):
        fit = model.fit(stack, Counts(tallies=tallies[..., order[place]]), 1)
        below, error = fit.cdf(np.tile(cuts, (8, 1))).below, again.error[place] + fit.error
        assert again.mean[:, place] == pytest.approx(fit.mean, abs=error)
        assert pytest.approx(below, abs=error) == again.below[..., place].T
        assert again.log_evidence[place] == pytest.approx(fit.log_evidence, abs=error)


def test_the_weight_of_tolerating_one_level_less_is_the_ratio_of_two_integrals():
    result = dosefind.recommend(two_arms(CRM | {"shift": {"BID": [0, 1]}}), DATA)
    s = np.array(CRM["skeleton"])

    def evidence(levels):
        def integrand(theta):
            qd, bid = s[:3] ** np.exp(theta), s[levels : levels + 2] ** np.exp(theta)
            likelihood = ((1 - qd) ** [3, 3, 4]).prod() * qd[2] ** 2
            return likelihood * ((1 - bid) ** [3, 1]).prod() * bid[1] ** 2 * np.exp(-(theta**2) / 2)

        return quad(integrand, -10, 10, epsabs=0, epsrel=1e-11)[0]

    same, less = result.to_dict()["models"]
    assert (same["name"], less["name"]) == ("BID tolerates the same", "BID tolerates 1 level less")
    assert less["weight"] == pytest.approx(evidence(1) / (evidence(0) + evidence(1)), abs=1e-8)
    # Past its end the skeleton takes an equal step of θ: log s grows by the same ratio.
    assert result.design.models[1].skeleton["BID"][-1] == pytest.approx(
        np.exp(np.log(0.4) ** 2 / np.log(0.25))
    )


def test_each_arm_may_have_a_skeleton_of_its_own():
    model = CRM | {"skeleton": {"QD": CRM["skeleton"], "BID": [0.1, 0.3]}}
    arm = dosefind.recommend(two_arms(model, bid={"doses": [5, 15]})).arms["BID"]
    below = 1 - ndtr(np.log(np.log(0.35) / np.log([0.1, 0.3])))
    assert column(arm, "p_over") == pytest.approx(1 - below, abs=1e-8)


def test_another_arm_counts_as_it_would_in_the_history():
    arm = dosefind.recommend(two_arms(HIERARCHICAL), DATA).arms["BID"]
    rows = [(10, 3, 0), (20, 3, 0), (40, 6, 2)]
    history = [{"trial": "QD", "dose": d, "patients": n, "dlts": y} for d, n, y in rows]
    alone = dosefind.recommend(ALONE | {"model": HIERARCHICAL | {"history": history}}, "1NNN 2TNT")
    for key in ("mean", "p_over"):
        tolerance = arm.numerics.error + alone.numerics.error
        assert column(arm, key) == pytest.approx(column(alone, key), abs=tolerance)


# OncoBayes2 0.9-3, blrm_exnex with blrm_formula_saturating, the priors of the example and every
# group exchangeable: 4 chains of 15,000 draws after 1,000 of warm-up, seed 1, no divergence. The
# largest Monte Carlo standard error is 0.00053 for a mean and 0.0018 for a probability.
ONCOBAYES2 = {
    "mean": [0.04191, 0.08145, 0.15191, 0.30441, 0.10309, 0.16087, 0.21607, 0.25761, 0.31419],
    "p_over": [0.0003, 0.00107, 0.0191, 0.37673, 0.00442, 0.04347, 0.16275, 0.26123, 0.41502],
    "p_under": [0.97497, 0.90532, 0.59522, 0.17338, 0.8325, 0.56423, 0.36955, 0.24995, 0.1857],
}


def test_monotherapy_and_combination_with_history_against_oncobayes2():
    result = dosefind.recommend(COMBINATION / "design.toml", COMBINATION / "patients.csv")
    for key, expected in ONCOBAYES2.items():
        found = [value for arm in result.arms.values() for value in column(arm, key)]
        ours, theirs = result.verdict.error / 3, 0.00053 if key == "mean" else 0.0018
        assert found == pytest.approx(expected, abs=4 * np.hypot(ours, theirs))
    assert ours <= 0.003


@pytest.mark.parametrize("exchangeable", [1, 0.6])
def test_reweighted_arms_are_within_their_claimed_error_of_the_live_fit(exchangeable):
    design = dosefind.load_design(two_arms(HIERARCHICAL | {"exchangeable": exchangeable}))
    (model,), stack, cuts = design.models, design.stack, logit(np.array([0.35]))
    tallies = np.array([[3, 3, 6, 9, 9, 3, 0, 0], [0, 0, 0, 1, 4, 2, 0, 0]])[..., None]
    partial = Partial(rows=np.array([[3], [5]]), weights=np.array([[0.9], [0.5]]))
    fit = model.fit(stack, Counts(tallies=tallies[..., 0], partial=partial.of_trial(0)))
    below = fit.cdf(np.tile(cuts, (8, 1))).below
    for tier in model.cost.simulation_tiers[1:]:  # The last is also that of other batches.
        moments = model.tabulator(stack, cuts, 40, tier)(tallies, partial)
        assert moments.error[0] < 0.05
        assert moments.mean[:, 0] == pytest.approx(fit.mean, abs=moments.error[0] + fit.error)
        assert pytest.approx(below, abs=moments.error[0] + fit.error) == moments.below[..., 0].T
