"""Trials in calendar time."""

import numpy as np
import pytest

import dosefind
from dosefind.design.accrual import Accrual
from tests.designs import crm

TRUTH = [0.2, 0.3, 0.45, 0.6, 0.7]


def test_slow_accrual_is_the_trial_by_cohorts():
    design = crm(stop={"max_patients": 18, "enough": {"patients_at_dose": 9}})
    slow = design | {"followup": {"window": 28}, "accrual": {"gap": 28, "arrivals": "fixed"}}
    by_cohort, timed = (dosefind.simulate(d, TRUTH, trials=2000) for d in (design, slow))
    assert list(timed.trials_frame().outcomes) == list(by_cohort.trials_frame().outcomes)


def test_duration_without_dlts():
    # Eleven gaps and one window. With Poisson arrivals the gaps add up to a gamma variable.
    from scipy.special import gammaincinv

    design = crm(followup={"window": 28}, stop={"max_patients": 12})
    fixed, poisson = (
        dosefind.simulate(design | {"accrual": {"gap": 7, "arrivals": kind}}, [0] * 5).scenarios[0]
        for kind in ("fixed", "poisson")
    )
    assert fixed.days == pytest.approx(105)
    assert fixed.day_quantiles == pytest.approx([105] * 3, rel=3e-4)
    assert poisson.standard_errors.days == pytest.approx(7 * np.sqrt(11) / 100, rel=0.05)
    assert poisson.days == pytest.approx(105, abs=5 * 7 * np.sqrt(11) / 100)
    assert poisson.day_quantiles == pytest.approx(28 + 7 * gammaincinv(11, [0.1, 0.5, 0.9]), abs=2)


@pytest.mark.parametrize("rate", [1e-6, 0.3, 0.9, 1.0])
@pytest.mark.parametrize("late", [None, 0.1, 0.7])
def test_onsets_have_the_stated_share_in_the_second_half(rate, late):
    accrual = Accrual(gap=7, onset="weibull" if late else "uniform", late_share=late)
    onsets = accrual.onsets(rate * (np.arange(10_000) + 0.5) / 10_000, np.full(10_000, rate))
    assert 0 <= onsets.min() <= onsets.max() <= 1
    assert (onsets > 0.5).mean() == pytest.approx(late or 0.5, abs=2e-4)


@pytest.mark.parametrize(
    ("accrual", "words"),
    [
        (None, "accrual.gap: is missing"),
        ({"cohort_sizes": [2, 3]}, "accrual.gap: is missing"),
        ({}, "gap is missing"),
        ({"gap": 7, "onset": "weibull"}, "go together"),
        ({"gap": 7, "late_share": 0.7}, "go together"),
        ({"gap": 7, "cohort_sizes": [2, 3], "cohort_probabilities": [1]}, "one for each size"),
        ({"gap": 7, "cohort_sizes": [2, 3], "cohort_probabilities": [0.5, 0.6]}, "sum to 1.1"),
    ],
)
def test_bad_accrual_is_refused(accrual, words):
    design = crm(followup={"window": 28}, stop={"max_patients": 6})
    with pytest.raises(dosefind.InputError, match=words):
        dosefind.simulate(design if accrual is None else design | {"accrual": accrual}, TRUTH)


THREE = {"doses": [1, 2, 3, 4, 5], "target": 0.3, "model": {"type": "3+3"}}


@pytest.mark.parametrize(("when_closed", "step"), [("wait", 20 + 28), ("lost", 50)])
def test_a_design_that_waits_has_exact_figures_and_a_duration(when_closed, step):
    # A cohort takes two gaps and a window. Under "lost" the next begins on a multiple of 10 days.
    accrual = {"gap": 10, "window": 28, "arrivals": "fixed", "when_closed": when_closed}
    timed, plain = (
        dosefind.simulate(design, [[0] * 5, TRUTH])
        for design in (THREE | {"accrual": accrual}, THREE)
    )
    assert (timed.method, timed.warnings) == ("exact", ())
    assert timed.scenarios[0].days == pytest.approx(4 * step + 48)
    assert (timed.scenarios[1].selected == plain.scenarios[1].selected).all()
    assert plain.to_dict()["scenarios"][1]["days"] is None


def test_replaced_patients_cost_time_and_change_no_selection():
    accrual = {"gap": 10, "window": 28}
    exact, found = (
        dosefind.simulate(THREE | {"accrual": accrual | more}, TRUTH).scenarios[0]
        for more in ({}, {"not_evaluable": 0.2})
    )
    errors = found.standard_errors
    assert (abs(found.selected - exact.selected) <= 4 * errors.selected + 1e-4).all()
    # By Wald's identity each evaluable patient takes 1 / 0.8 treated ones.
    assert (abs(found.patients - exact.patients / 0.8) <= 4 * errors.patients + 1e-3).all()
    assert (abs(found.not_evaluable - exact.patients / 4) <= 4 * errors.not_evaluable + 1e-3).all()
    assert found.sizes @ np.arange(len(found.sizes)) == pytest.approx(found.sample_size)
    assert found.days > exact.days + 28


def test_a_short_run_is_the_start_of_a_longer_one_with_backfill():
    accrual = {"gap": 3, "window": 28, "when_closed": "lost", "dropout": 0.1}
    design = crm(accrual=accrual, backfill={}, stop={"max_patients": 12})
    short, long = (
        dosefind.simulate(design, TRUTH, trials=trials).trials_frame() for trials in (7, 2100)
    )
    assert short.equals(long[:7])


def test_the_export_has_the_posterior_that_recommend_gives():
    design = crm(stop={"max_patients": 9})
    rows = dosefind.simulate(design, TRUTH, trials=6).trials_frame(posterior=True)
    for _, row in rows.iterrows():
        result = dosefind.recommend(design, row.outcomes)
        for label, dose in zip(result.ladder.labels, result.doses, strict=True):
            for name in ("mean", "p_under", "p_target", "p_over"):
                assert row[f"{name} at {label}"] == pytest.approx(getattr(dose, name), abs=1e-4)


def test_comparators_fit_the_design_and_keep_its_accrual():
    accrual = {"gap": 7, "arrivals": "fixed"}
    late = crm(followup={"window": 28}, accrual=accrual, stop={"max_patients": 12})
    result = dosefind.compare([late], [[0] * 5], counterparts=True, trials=10)
    assert result.labels[1:] == ("TITE-BOIN", "Rolling six")
    assert result.months[0, 0] == pytest.approx((11 * 7 + 28) / 30.4375)
    assert result.months[1, 0] > result.months[0, 0]
    assert "Mean duration, in months" in str(result)

    filled = crm(backfill={"cap": 9}, accrual=accrual | {"window": 21}, stop={"max_patients": 12})
    boin, three = dosefind.counterparts(filled)
    assert (boin.name, boin.backfill.cap, three.name, three.backfill) == ("BF-BOIN", 9, "3+3", None)
    assert three.accrual == boin.accrual == dosefind.load_design(filled).accrual


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"accrual": {"gap": 7}}, "accrual.window: is missing"),
        ({"backfill": {}}, "accrual.gap: is missing"),
        ({"accrual": {"dropout": 0.1}}, "gap is missing"),
        ({"accrual": {"gap": 7, "window": 28, "dropout": 0.9}}, "For 10%, write 0.1"),
        ({"accrual": {"gap": 7, "window": 21}, "followup": {"window": 28}}, "differs from"),
        ({"accrual": {"gap": 1e-3, "window": 28, "when_closed": "lost"}}, "passes the limit"),
    ],
)
def test_a_calendar_that_cannot_be_run_is_refused(settings, words):
    with pytest.raises(dosefind.InputError, match=words):
        dosefind.simulate(crm(stop={"max_patients": 6}) | settings, TRUTH)
