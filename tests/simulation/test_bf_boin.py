"""BF-BOIN's characteristics, against table 4 of Zhao and others (2024) and an independent run.

The published figures are as transcribed in the R package simFastBOIN 2.3.
"""

import pytest

import dosefind

MONTH = 30
DESIGN = {
    "doses": [1, 2, 3, 4, 5],
    "target": 0.25,
    "model": {"type": "boin", "stay_on_1_of_3": True},
    "backfill": {"cap": 12, "needs_response": True},
    "accrual": {
        "gap": MONTH / 3,
        "window": MONTH,
        "arrivals": "uniform",
        "when_closed": "lost",
        "onset": "weibull",
        "late_share": 0.5,
    },
    "stop": {"max_patients": 30, "enough": {"patients_at_dose": 9}},
}
SECOND = [0.12, 0.25, 0.42, 0.49, 0.55], [0.2, 0.3, 0.4, 0.5, 0.6]
THIRD = [0.04, 0.12, 0.25, 0.43, 0.63], [0.1, 0.2, 0.3, 0.45, 0.58]


def simulated(dlt, response):
    rows = [
        {"scenario": "one", "outcome": outcome} | dict(zip("12345", rates, strict=True))
        for outcome, rates in (("dlt", dlt), ("response", response))
    ]
    return dosefind.simulate(DESIGN, rows, trials=20_000).scenarios[0]


@pytest.mark.parametrize(
    ("truth", "mtd", "selected", "patients", "months"),
    [
        (SECOND, 1, [57.8, 10.9], [10.4, 10.3, 4.8], 12.1),
        (THIRD, 2, [57.6, 9.7], [16.9, 9.8, 4.2], 14.3),
    ],
)
def test_the_published_table(truth, mtd, selected, patients, months):
    found = simulated(*truth)
    assert [found.selected[mtd], found.selected[mtd + 1 :].sum()] == pytest.approx(
        [percent / 100 for percent in selected], abs=0.025
    )
    by_side = [found.patients[:mtd].sum(), found.patients[mtd], found.patients[mtd + 1 :].sum()]
    assert by_side == pytest.approx(patients, abs=1)
    assert found.days / MONTH == pytest.approx(months, abs=0.5)


def test_an_independent_simulation():
    # Of 20,000 trials too. Each tolerance is about three standard errors of the difference.
    found = simulated(*SECOND)
    selected = [0.48, 30.4, 58.56, 9.94, 0.58, 0.04]
    assert [100 * found.no_dose, *100 * found.selected] == pytest.approx(selected, abs=1.55)
    assert found.patients == pytest.approx([10.42, 10.34, 4.05, 0.65, 0.06], abs=0.28)
    assert found.days / MONTH == pytest.approx(12.15, abs=0.14)
    assert 0 < found.backfill.sum() < found.sample_size
