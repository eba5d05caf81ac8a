"""Random trials: their agreement with exact figures, their streams and their bookkeeping."""

import numpy as np
import pytest

import dosefind
from dosefind.simulation import monte_carlo
from dosefind.simulation.streams import Use, uniforms
from dosefind.simulation.truth import Truth
from tests.designs import blrm, crm

TRUTHS = [[0.05, 0.15, 0.27, 0.45, 0.6], [0.35, 0.5, 0.6, 0.7, 0.8]]
DESIGN = crm(stop={"max_patients": 20, "enough": {"patients_at_dose": 9}})
TITE = crm(followup={"window": 28}, accrual={"gap": 10}, stop={"max_patients": 6})


@pytest.mark.parametrize(
    "design",
    [
        DESIGN,
        DESIGN | {"run_in": 1},
        DESIGN | {"run_in": 2, "accrual": {"cohort_sizes": [2, 3, 5]}},
        DESIGN | {"accrual": {"cohort_sizes": [1, 3, 4], "cohort_probabilities": [0.2, 0, 0.8]}},
        blrm(doses=[2.5, 5, 10, 20, 40], stop={"max_patients": 18}),
    ],
)
def test_matches_exact(design):
    exact = dosefind.simulate(design, TRUTHS).estimates
    random = dosefind.simulate(design, TRUTHS, trials=40_000, seed=7).estimates
    # Five standard errors, and room for a rare cohort that no trial showed.
    for name, expected in exact.figures.arrays().items():
        error = getattr(random.standard_errors, name)
        assert (np.abs(getattr(random.figures, name) - expected) <= 5 * error + 5e-4).all(), name
    assert random.sizes == pytest.approx(exact.sizes, abs=5 * 0.5 / 200)


def test_figures_and_errors_are_those_of_the_listed_trials():
    result = dosefind.simulate(DESIGN, TRUTHS, trials=3000, seed=2)
    listed = result.trials_frame()
    for found in result.scenarios:
        rows = listed[listed.scenario == found.name]
        for column, name in [("patients", "sample_size"), ("dlts", "total_dlts"), ("correct",) * 2]:
            assert getattr(found, name) == pytest.approx(rows[column].mean())
            error = rows[column].std(ddof=0) / np.sqrt(3000)
            assert getattr(found.standard_errors, name) == pytest.approx(error)
        shares = np.append(found.selected, found.no_dose)
        assert found.error == pytest.approx(np.sqrt(shares * (1 - shares) / 3000).max())
        for level in (0.1, 0.5, 0.9):
            expected = np.quantile(rows.patients, level, method="inverted_cdf")
            assert found.size_quantile(level) == expected


def test_same_result_on_any_number_of_workers():
    assert len(monte_carlo.pieces(dosefind.load_design(TITE), 2, 40_000)) > 2
    for design, trials in [(DESIGN, 200_000), (TITE, 40_000)]:
        one, two = (
            dosefind.simulate(design, TRUTHS, trials=trials, seed=3, workers=workers).to_dict()
            for workers in (1, 2)
        )
        assert one == two


def test_every_trial_has_its_own_stream():
    drawn = uniforms(5, Use.TOLERANCE, range(200_000), 3)
    assert len(set(map(bytes, drawn.T.copy()))) == 200_000
    assert 0 <= drawn.min() <= drawn.max() < 1
    others = [
        uniforms(6, Use.TOLERANCE, range(200_000), 1),
        uniforms(5, Use.ARRIVAL, range(200_000), 1),
    ]
    correlations = np.corrcoef(np.vstack([drawn, *others, np.roll(drawn[0], 1)])) - np.eye(6)
    assert np.abs(correlations).max() < 5 / np.sqrt(200_000)


def test_a_patient_depends_only_on_seed_trial_and_place():
    many = uniforms(5, Use.TOLERANCE, range(9000), 12)
    assert (uniforms(5, Use.TOLERANCE, range(2000, 4500), 7) == many[:7, 2000:4500]).all()
    for design in (DESIGN, DESIGN | {"run_in": 1}, TITE):
        rows = dosefind.simulate(design, TRUTHS[0], trials=300, seed=5).trials_frame(patients=True)
        rows = rows[rows.patient <= 12]
        rates = np.array(TRUTHS[0])[rows.dose.astype(int) - 1]
        assert (rows.dlt == (many[rows.patient - 1, rows.trial - 1] < rates)).all()


def test_a_scenario_does_not_depend_on_the_others():
    together = dosefind.simulate(DESIGN, TRUTHS, trials=500).scenarios[1]
    (alone,) = dosefind.simulate(DESIGN, TRUTHS[1], trials=500).scenarios
    assert (together.patients == alone.patients).all()
    design = dosefind.load_design(DESIGN)
    truth = Truth.of(design, np.array(TRUTHS).T)
    first = monte_carlo.FirstTrials(trials=500)
    monte_carlo.monte_carlo(design, truth, 5000, 1, first=first)
    each = first.endings[1].figures(truth.one(1))
    assert each.patients.mean(axis=1) == pytest.approx(alone.patients)


@pytest.mark.parametrize(("design", "trials"), [(DESIGN, None), (DESIGN, 1000), (TITE, 1000)])
def test_progress_runs_to_one_and_can_cancel(design, trials):
    seen = []
    dosefind.simulate(design, TRUTHS, trials=trials, progress=seen.append)
    assert len(seen) > 3
    assert seen == sorted(seen)
    assert (seen[0] >= 0, seen[-1]) == (True, 1)

    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dosefind.simulate(design, TRUTHS, trials=trials, progress=cancel)
