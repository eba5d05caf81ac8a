"""Each variant against the same change made by hand, and the side fits against algebra."""

import json
from math import exp, log

import numpy as np
import pytest
from scipy.integrate import quad

import dosefind
from dosefind.cli.main import main
from dosefind.report.render.formats import to_bytes
from dosefind.report.views.sensitivity import summary

SKELETONS = {
    "early": [0.2, 0.3, 0.4, 0.5, 0.6],
    "steady": [0.05, 0.12, 0.25, 0.40, 0.55],
    "late": [0.01, 0.02, 0.04, 0.08, 0.3],
}
CRMS = [{"type": "crm", "name": n, "skeleton": s, "variance": 1.34} for n, s in SKELETONS.items()]
BLRM = {"type": "blrm", "reference_dose": 3, "mean": [-1, 0], "sd": [2, 1]}
SEEN = "1NNN 2NNN 3NNT 3NNN"


def design(model=CRMS, **more):
    return {"doses": [1, 2, 3, 4, 5], "target": 0.25, "model": model, **more}


def by_name(result):
    return {variant.name: variant for variant in result.variants}


def assert_same(variant, settings, data):
    expected = dosefind.recommend(settings, data)
    assert variant.advice == expected.advice
    assert variant.means == pytest.approx([row.mean for row in expected.doses], abs=1e-8)
    assert variant.p_over == pytest.approx([row.p_over for row in expected.doses], abs=1e-8)


@pytest.mark.parametrize("data", [SEEN, "1NNN 2NNN 3NTT", "1NNN 2NNN 3NNNNNNP", "1NNN 2NTP"])
@pytest.mark.parametrize("estimate", ["mean", "median"])
def test_models_alone_left_out_and_combined(data, estimate):
    select = {"estimate": estimate}
    found = by_name(dosefind.sensitivity(design(select=select), data))
    for model in CRMS:
        rest = [each for each in CRMS if each is not model]
        assert_same(found[f"{model['name']} alone"], design(model, select=select), data)
        assert_same(found[f"Without {model['name']}"], design(rest, select=select), data)
    for name, way in (("The most probable model", "select"), ("Averaged by prior weight", "prior")):
        assert_same(found[name], design(select=select | {"combine": way}), data)


def test_shifted_priors():
    found = by_name(dosefind.sensitivity(design(BLRM), SEEN))
    assert_same(found["Prior mean 1 sd more toxic"], design(BLRM | {"mean": [1, 0]}), SEEN)
    assert_same(found["Prior log slope 1 sd lower"], design(BLRM | {"mean": [-1, -1]}), SEEN)
    assert_same(found["Prior sd halved"], design(BLRM | {"sd": [1, 0.5]}), SEEN)
    crm = CRMS[1]
    found = by_name(dosefind.sensitivity(design(crm), SEEN))
    assert_same(found["Prior sd doubled"], design(crm | {"variance": 5.36}), SEEN)
    doubled = [2 * s / (1 + s) for s in crm["skeleton"]]
    assert_same(found["Skeleton odds doubled"], design(crm | {"skeleton": doubled}), SEEN)


def test_a_shifted_crm_mean_is_that_of_theta():
    def integral(power):
        def density(theta):
            p = 0.05 ** exp(theta)
            return p**power * (1 - p) ** 3 * exp(-((theta + 1) ** 2) / 2)

        return quad(density, -12, 10)[0]

    crm = {"type": "crm", "skeleton": SKELETONS["steady"], "sd": 1}
    variant = by_name(dosefind.sensitivity(design(crm), "1NNN"))["Prior mean 1 sd more toxic"]
    assert variant.means[0] == pytest.approx(integral(1) / integral(0), abs=1e-7)


def test_a_shift_that_is_no_valid_prior_is_reported():
    result = dosefind.sensitivity(design(BLRM | {"sd": [60, 1]}), SEEN)
    assert "Prior sd doubled" not in by_name(result)
    assert any(line.startswith("Prior sd doubled: model.sd") for line in result.skipped)


@pytest.mark.parametrize("model", [CRMS, {"type": "boin"}, {"type": "3+3"}])
@pytest.mark.parametrize("data", [SEEN, "1NNN 2NNT 2NNP"])
def test_every_single_reversal_is_covered(model, data):
    result = dosefind.sensitivity(design(model), data)
    flips = [
        data[:i] + "NT"[letter == "N"] + data[i + 1 :]
        for i, letter in enumerate(data)
        if letter in "NT"
    ]
    each = [dosefind.recommend(design(model), flipped) for flipped in flips]
    reversals = [variant for variant in result.variants if variant.kind == "outcome"]
    assert {(v.advice, *np.round(v.means, 7)) for v in reversals} == {
        (r.advice, *r.posterior.mean.round(7)) for r in each
    }
    assert all(v.changed for v in reversals if v.advice[:2] != result.today.advice[:2])
    assert to_bytes(result.document(), ".xlsx")


def test_the_weight_at_which_the_dose_changes():
    """Two known curves, one DLT in 3. Their likelihoods at dose 1 are in the ratio r, so the
    posterior weight of `low` is v = w r / (w r + 1 − w). The means at doses 1 and 2 are
    0.3 − 0.2 v and 0.5 − 0.3 v, which are equally near 0.25 at v = 0.6."""
    models = [
        {"type": "curves", "name": name, "curves": [curve]}
        for name, curve in (("low", [0.1, 0.2]), ("high", [0.3, 0.5]))
    ]
    result = dosefind.sensitivity(design(models, doses=[1, 2], limits={"coherent": False}), "1NNT")
    ratio = 0.1 * 0.9**2 / (0.3 * 0.7**2)
    expected = 0.6 / (0.6 + 0.4 * ratio)
    low, high = result.tipping
    # Under v = 0.1, the lowest dose is above the target with a probability of over 0.9.
    assert low.below.weight == pytest.approx(0.1 / (0.1 + 0.9 * ratio), abs=1e-4)
    assert low.below.advice.conclusion == "too-toxic"
    assert low.above.weight == pytest.approx(expected, abs=1e-4)
    assert high.below.weight == pytest.approx(1 - expected, abs=1e-4)
    assert low.above.advice[:2] == ("escalate", 2)


def test_other_designs():
    longer = design(BLRM, name="longer", doses=[1, 2, 2.5, 3, 4])
    variant = by_name(dosefind.sensitivity(design(), SEEN, others=[longer]))["longer"]
    data = {"dose": [1, 2, 3, 3], "cohort": [1, 2, 3, 4], "patients": [3] * 4, "dlts": [0, 0, 1, 0]}
    expected = dosefind.recommend(longer, data)
    assert variant.advice == expected.advice
    assert variant.means[2] == pytest.approx(expected.doses[3].mean)
    assert np.isnan(variant.means[4])
    with pytest.raises(dosefind.InputError, match="never converted"):
        dosefind.sensitivity(design(), SEEN, others=design(unit="g"))


def test_another_window_reads_the_listing_again():
    data = {"dose": [1] * 3, "dlt": ["no"] * 3, "followup": [28] * 3}
    slow = design(name="slow", followup={"window": 84})
    result = dosefind.sensitivity(design(followup={"window": 28}), data, others=[slow])
    assert_same(by_name(result)["slow"], slow, data)
    assert by_name(result)["slow"].changed


def test_observed_rates_and_separate_fits():
    first, _, third = dosefind.sensitivity(design(), SEEN).checks
    assert (first.exact_lower, first.exact_upper) == pytest.approx((0, 1 - 0.025 ** (1 / 3)))
    assert (first.beta_mean, first.beta_upper) == pytest.approx((0.2, 1 - 0.025 ** (1 / 4)))
    assert third.exact_lower == pytest.approx(1 - 0.975 ** (1 / 6))


def test_predictive_tails():
    known = design({"type": "curves", "curves": [[0.01, 0.2, 0.3, 0.4, 0.5]]})
    result = dosefind.sensitivity(known, "1NTT")
    check = result.checks[0]
    assert (check.p_as_few, check.p_as_many) == pytest.approx((1 - 1e-6, 3 * 0.99e-4 + 1e-6))
    assert "is surprising under the model at 1" in " ".join(repr(result).split())
    assert "does not show" in " ".join(repr(dosefind.sensitivity(known, "1NNN")).split())


def test_the_logistic_fit_passes_through_two_observed_rates():
    fit = dosefind.sensitivity(design(), "1NNNT 2NTT").logistic
    assert (fit.intercept, fit.slope) == pytest.approx((log(1 / 3), log(6) / log(2)))


def test_the_logistic_fit_solves_the_score_equations():
    fit = dosefind.sensitivity(design(), "1NNN 2NNT 3NNN 4NTT 5TTT").logistic
    residuals = np.array([0, 1, 0, 2, 3]) - 3 * np.array(fit.curve)
    assert (residuals.sum(), residuals @ np.log([1, 2, 3, 4, 5])) == pytest.approx((0, 0), abs=1e-9)


@pytest.mark.parametrize("data", ["1NNN 2NNN", "1TT 2T", "1NNT", "1NNN 2NTT 3T", "1NT 2NNN", "1PP"])
def test_a_logistic_fit_that_does_not_exist(data):
    result = dosefind.sensitivity(design(CRMS[1]), data)
    assert result.logistic.slope is None
    assert "does not exist" in result.logistic.note
    assert summary(result).rows
    assert repr(result)


def test_no_patients():
    with pytest.raises(dosefind.InputError, match="no patients"):
        dosefind.sensitivity(design(), None)


def test_the_command(tmp_path, capsys):
    own, other, report = (tmp_path / name for name in ("a.toml", "b.toml", "report.html"))
    own.write_text(dosefind.load_design(design()).to_toml())
    other.write_text(dosefind.load_design(design({"type": "boin"})).to_toml())
    line = ["sensitivity", str(own), "--outcomes", SEEN, "--other", str(other)]
    assert main([*line, "--json", "--report", str(report)]) == 0
    variants = json.loads(capsys.readouterr().out)["variants"]
    assert [(v["name"], v["dose"]) for v in variants if v["kind"] == "design"] == [("b", 4)]
    assert "Posterior predictive checks" in report.read_text()
