"""The public posterior, against closed forms and its own definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import dosefind
from tests.designs import blrm, crm, fixed

BETA = {"type": "beta", "a": 1, "b": 1}
MIXED = crm(
    model=[
        crm()["model"],
        {"type": "blrm", "reference_dose": 3, "mean": [-1, 0], "sd": [2, 1], "corr": 0.3},
        {"type": "beta", "a": 1, "b": 3},
        {"type": "curves", "curves": [[0.05, 0.1, 0.2, 0.3, 0.4], [0.1, 0.2, 0.3, 0.4, 0.5]]},
    ]
)
DATA = "1NNN 2NNN 3NTN"
EVERY = pytest.mark.parametrize(
    "design", [crm(), blrm(), crm(model=BETA), MIXED], ids=["crm", "blrm", "beta", "mixed"]
)


def posterior(design, data=DATA):
    return dosefind.recommend(design, data).posterior


@pytest.mark.parametrize("spread", [{"variance": 1.34}, {"sd": 1.34**0.5}])
def test_sd_and_variance_mean_what_they_say(spread):
    model = {"type": "crm", "skeleton": crm()["model"]["skeleton"]} | spread
    theta = posterior(crm(model=model), "1NNN").parameters[0]["theta"]
    assert (theta["mean"], theta["variance"]) == pytest.approx((0.5102, 0.8229), abs=5e-5)


def test_without_data_a_blrm_returns_its_prior():
    model = blrm()["model"] | {"corr": -0.6}
    prior = posterior(blrm(model=model), None)
    found = prior.parameters[0]
    summary = [found[key][stat] for stat in ("mean", "sd") for key in ("alpha", "log_beta")]
    assert [*summary, found["corr"]] == pytest.approx([-0.7, 0, 2, 0.7, -0.6], abs=1e-8)
    assert prior.log_evidence == pytest.approx([0], abs=1e-9)


def test_a_beta_model_is_conjugate():
    found = posterior(fixed([0.1], model=BETA), "1TNN")
    assert found.parameters == [{"a": [2], "b": [3]}]
    assert found.quantile([0.025, 0.5])[0] == pytest.approx(
        stats.beta.ppf([0.025, 0.5], 2, 3), abs=1e-9
    )
    assert found.predictive(3)[0] * 210 == pytest.approx([60, 72, 54, 24])
    assert np.exp(found.log_evidence) == pytest.approx([1 / 12])


def test_a_beta_model_with_patients_in_followup():
    rows = [
        {"dose": 1, "dlt": dlt, "followup": u}
        for dlt, u in [("yes", 2), ("pending", 3), ("pending", 8), ("pending", 10)]
    ]
    found = posterior(fixed([0.1], model=BETA, followup={"window": 10}), rows)

    def area(power, upper=1):
        return quad(lambda p: p**power * p * (1 - 0.3 * p) * (1 - 0.8 * p) * (1 - p), 0, upper)[0]

    assert np.exp(found.log_evidence) == pytest.approx([area(0)], abs=1e-12)
    assert found.mean == pytest.approx([area(1) / area(0)], abs=1e-12)
    assert found.below(0.3) == pytest.approx([area(0, 0.3) / area(0)], abs=1e-12)


def test_intervals_are_open_below_and_closed_above():
    row = dosefind.recommend(fixed([0.2], [0.3], [0.3], [0.31])).doses[0]
    assert (row.p_under, row.p_target, row.p_over) == pytest.approx((0.25, 0.5, 0.25))


def test_quantiles_of_a_finite_prior_are_its_own_values():
    found = posterior(fixed(*([k / 20] for k in range(1, 11))), None)
    assert found.quantile([0.1, 0.11, 0.3, 0.8, 0.81])[0].tolist() == [0.05, 0.1, 0.15, 0.4, 0.45]


def test_a_quantile_of_a_mixture_can_be_an_atom():
    design = fixed([0.4], model=[BETA, {"type": "curves", "curves": [[0.4]]}])
    # Half uniform and half at 0.4: the distribution function jumps from 0.2 to 0.7 there.
    low, atom, high = posterior(design, None).quantile([0.1, 0.5, 0.9])[0]
    assert atom == 0.4
    assert (low, high) == pytest.approx((0.2, 0.8), abs=1e-9)


def test_doses_far_from_the_reference_stay_finite_and_ordered():
    doses = [5e-11, 1e-6, 1, 50, 5e3, 5e7]
    rows = dosefind.recommend(blrm(doses=doses), "1NNN 3NNN 4NTN 6TT").doses
    assert np.isfinite([row[6:15] for row in rows]).all()
    assert [row.p_under + row.p_target + row.p_over for row in rows] == pytest.approx([1] * 6)
    assert [row.p_over for row in rows] == sorted(row.p_over for row in rows)


@EVERY
def test_draws_have_the_posterior_distribution(design):
    found, size = posterior(design), 20_000
    draws = found.draws(size, seed=3)
    assert np.array_equal(draws, found.draws(size, seed=3))
    assert (np.abs(draws.mean(axis=0) - found.mean) < 4.5 * found.sd / size**0.5).all()
    assert (draws > 0.22).mean(axis=0) == pytest.approx(
        found.above(0.22), abs=4.5 * 0.5 / size**0.5
    )


@pytest.mark.parametrize("design", [crm(), blrm()], ids=["crm", "blrm"])
def test_draws_are_whole_rising_curves(design):
    assert (np.diff(posterior(design).draws(500), axis=1) >= 0).all()


@EVERY
def test_the_band_holds_whole_curves(design):
    found = posterior(design)
    (lower, upper), draws = found.band(0.9), found.draws(10_000, seed=7)
    # The band and the check each have a standard error of at most 0.003.
    assert ((draws >= lower) & (draws <= upper)).all(axis=1).mean() == pytest.approx(0.9, abs=0.016)
    assert (lower <= found.interval(0.9)[0] + 1e-9).all()


@EVERY
@pytest.mark.parametrize("size", [1, 6, 150])
def test_the_predictive_has_the_moments_of_a_binomial_mixture(design, size):
    found, k = posterior(design), np.arange(size + 1)
    table = found.predictive(size)
    assert table.sum(axis=1) == pytest.approx(1, abs=1e-9)
    assert table @ k / size == pytest.approx(found.mean, abs=1e-8)
    square = size * (size - 1) * (found.sd**2 + found.mean**2)
    assert table @ (k * (k - 1)) == pytest.approx(square, abs=1e-8 * size**2)


@EVERY
@pytest.mark.parametrize(("patients", "dlts"), [(6, 2), (80, 30)])
def test_the_predictive_is_a_ratio_of_evidences(design, patients, dlts):
    before = posterior(design)
    after = posterior(design, f"{DATA} 4{'T' * dlts}{'N' * (patients - dlts)}")
    ratio = np.exp(after.log_evidence).sum() / np.exp(before.log_evidence).sum()
    ways = stats.binom.pmf(dlts, patients, 0.5) * 2.0**patients
    assert before.predictive(patients)[3, dlts] == pytest.approx(ways * ratio, abs=1e-9)

    result = dosefind.recommend(design, f"{DATA} 4{'T' * dlts}{'N' * (patients - dlts)}")
    table = after.predictive(patients)[3]
    assert result.count_tails[:, 3] == pytest.approx(
        [table[: dlts + 1].sum(), table[dlts:].sum()], abs=1e-6
    )


def test_the_quantiles_of_many_curves_are_numpy_s():
    rng, levels = np.random.default_rng(4), [1e-9, 0.025, 0.5, 0.975, 1 - 1e-9]
    curves, masses = np.sort(rng.beta(0.3, 0.3, (6000, 2))), rng.dirichlet(np.ones(6000))
    model = {"type": "curves", "curves": curves, "masses": masses}
    prior = dosefind.load_design({"doses": [1, 2], "target": 0.3, "model": model}).prior
    expected = np.quantile(curves, levels, axis=0, weights=masses, method="inverted_cdf")
    assert prior.quantile(levels).tolist() == expected.T.tolist()


def test_the_three_ways_of_combining():
    models = [{"type": "curves", "curves": [[p]], "weight": w} for p, w in ((0.1, 0.6), (0.5, 0.4))]
    # One DLT gives odds of 0.06 to 0.2.
    for combine, mean in (("average", 0.106 / 0.26), ("select", 0.5), ("prior", 0.26)):
        found = posterior(fixed([0.1], model=models, select={"combine": combine}), "1T")
        assert found.mean == pytest.approx([mean])
        assert found.weights == pytest.approx([6 / 26, 20 / 26])


@pytest.mark.parametrize(
    "call",
    [
        lambda p: p.quantile(1),
        lambda p: p.quantile("half"),
        lambda p: p.below(30),
        lambda p: p.below(float("nan")),
        lambda p: p.band(95),
        lambda p: p.band(10**400),
        lambda p: p.predictive(2.5),
        lambda p: p.predictive(10**6),
        lambda p: p.draws(0),
        lambda p: p.draws(seed=-1),
        lambda p: dosefind.recommend(crm(), level=95),
        lambda p: dosefind.model_weights([0.1, -1]),
        lambda p: dosefind.model_average([0.5, 0.6], [0.1, 0.2]),
        lambda p: dosefind.likelihood(crm(), DATA, [0, 1]),
    ],
)
def test_bad_arguments_are_input_errors(call):
    with pytest.raises(dosefind.InputError):
        call(posterior(crm()))


@pytest.mark.parametrize("data", ["1N", "1NNN 2NNN 3NNN", "1TTT"])
@pytest.mark.parametrize(
    "model",
    [
        {"type": "crm", "skeleton": [0.05, 0.2, 0.5], "sd": 10},
        {"type": "crm", "skeleton": [0.05, 0.2, 0.5], "sd": 100, "link": "logistic"},
        {"type": "blrm", "reference_dose": 3, "mean": [-1, 0], "sd": [2, 10]},
    ],
)
def test_quantiles_are_in_order_under_a_vague_prior(model, data):
    for row in dosefind.recommend({"doses": [1, 2, 3], "target": 0.3, "model": model}, data).doses:
        assert row.lower <= row.median <= row.upper


def test_a_tiny_quantile_has_the_right_size():
    """The prior quantile is s^exp(sd z), here about 1e-49."""
    model = {"type": "crm", "skeleton": [0.5], "sd": 10}
    prior = dosefind.recommend({"doses": [1], "target": 0.3, "model": model}).posterior
    level = stats.norm.cdf(-0.51)
    assert prior.quantile(level)[0] == pytest.approx(0.5 ** np.exp(5.1), rel=1e-4, abs=0)
