"""Trials in calendar time."""

import numpy as np
import pytest

import dosefind
from dosefind.design.accrual import Accrual
from tests.designs import blrm, crm
from tests.reference_trials import calendar_trial

TRUTH = [0.2, 0.3, 0.45, 0.6, 0.7]
STOP = {"max_patients": 12, "enough": {"patients_at_dose": 4}, "too_toxic": 0.8}
DESIGNS = {
    "poisson": crm(cohort_size=2, followup={"window": 28}, accrual={"gap": 9}, stop=STOP),
    "adaptive": crm(
        cohort_size=1,
        followup={"window": 28, "weight": "adaptive"},
        accrual={"gap": 7, "arrivals": "fixed", "onset": "weibull", "late_share": 0.7},
        stop=STOP,
    ),
    "random sizes": blrm(
        doses=[1, 2, 4, 8, 16],
        run_in=1,
        followup={"window": 21},
        accrual={"gap": 8, "cohort_sizes": [2, 3]},
        stop=STOP,
    ),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_trials_are_those_that_recommend_would_run(design):
    result = dosefind.simulate(design, TRUTH, trials=15, seed=11)
    ends, patients, waits = result.trials_frame(), result.trials_frame(patients=True), 0
    for trial, end in ends.iterrows():
        expected, last, days, waited = calendar_trial(design, TRUTH, trial, 11)
        rows = patients[patients.trial == trial + 1]
        assert list(zip(rows.cohort, rows.dose, strict=True)) == [each[:2] for each in expected]
        assert list(rows.start_day) == pytest.approx([each[2] for each in expected])
        assert (last.action, last.dose) == (
            "stop",
            None if np.isnan(end.selected) else end.selected,
        )
        assert end.days == pytest.approx(days)
        waits += waited
    assert waits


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
