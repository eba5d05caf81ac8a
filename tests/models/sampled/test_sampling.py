"""What is promised of a sampled answer: its error, its repetition, and its refusal."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from scipy.stats import binom

from dosefind import InputError, load_design, recommend
from dosefind.core.counts import Counts, Partial
from dosefind.core.states import States
from dosefind.engine.batch import Engine
from dosefind.models.grid import TIERS
from dosefind.models.sampled import draws
from tests.designs import codes
from tests.models.sampled.support import APART, EXAMPLES, cohorts, example, summaries

TRIAL = cohorts((3, 0, 3, 0), (3, 400, 3, 0), (4.5, 400, 3, 1))


@pytest.mark.parametrize(
    ("name", "data"), [("combination", TRIAL), ("history", cohorts((100, 3, 0), (200, 6, 2)))]
)
def test_the_error_is_three_standard_errors(name, data):
    runs = [recommend(example(name, seed=seed), data).posterior for seed in range(8)]
    spread = np.std([summaries(run) for run in runs], axis=0, ddof=1).max()
    claimed = np.mean([run.error for run in runs]) / 3
    # With 7 degrees of freedom, a sample's sd is within these factors 999 times in 1,000.
    assert 0.26 * claimed < spread < 1.93 * claimed


def test_a_result_repeats_whatever_came_before_it():
    folder = EXAMPLES / "history"
    files = [str(folder / "design.toml"), str(folder / "patients.csv")]
    line = [sys.executable, "-m", "dosefind", "recommend", *files, "--json"]
    fresh = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
    recommend(files[0], "1NTT").to_dict()
    again = recommend(*files).to_dict()
    assert [again[key] for key in ("doses", "numerics")] == [fresh["doses"], fresh["numerics"]]


def test_a_larger_sample_is_the_same_whether_or_not_the_smaller_was_asked_for():
    design = load_design(example("combination", seed=7))
    counts = recommend(design, TRIAL).observed.counts
    after_smaller = design.models[0].fit(design.ladder, counts, effort=1)
    draws._recent_draw.cache_clear()
    at_once = design.models[0].fit(design.ladder, counts, effort=1)
    assert at_once.sample is not after_smaller.sample
    assert at_once.mean.tolist() == after_smaller.mean.tolist()


def test_the_order_of_the_history_does_not_matter():
    rows = pd.read_csv(EXAMPLES / "history" / "history.csv")
    first, second = (
        recommend(example("history", history=each.to_dict("records")), "1NNN 2NTN").posterior
        for each in (rows, rows[::-1])
    )
    assert first.mean.tolist() == second.mean.tolist()


def test_sampling_goes_on_near_a_cutoff_and_ends_on_the_cautious_side():
    settings, data = example("history", exchangeable=0, nonexchangeable=APART), "1NNN 2NNN"
    exact = settings | {"model": {"type": "blrm", "reference_dose": 400} | APART}
    risk = recommend(exact, data).doses[2].p_over

    def under(limit):
        result = recommend(settings | {"limits": {"overdose": limit}}, data)
        return result, result.posterior.parameters[0]["sampling"]["effective_size"]

    (clear, few), (close, many) = under(risk + 0.03), under(risk)
    assert (clear.dose, clear.decision.stable) == (300, True)
    assert (close.dose, close.decision.stable) == (200, False)
    assert "unstable" in codes(close)
    assert many > 10 * few


def test_a_poor_sample_is_no_answer(monkeypatch):
    """With adaptation taken away, the prior's points cannot describe 3,000 patients."""
    monkeypatch.setattr(draws, "adapt", lambda stratum, proposal, *_: (stratum, proposal))
    data = cohorts((3, 0, 1000, 50), (3, 800, 1000, 200), (8, 400, 1000, 400))
    with pytest.raises(InputError, match="could not be sampled reliably"):
        recommend(example("combination", seed=404), data)


def test_the_tails_of_a_large_count_are_those_of_every_point():
    result = recommend(example("combination"), cohorts((3, 0, 400, 1), (6, 400, 900, 250)))
    curves, masses = result.posterior.fits[0].atoms
    for dose, n, y in [((3, 0), 400, 1), ((6, 400), 900, 250)]:
        row = result.ladder.rows[dose]
        p = curves[row].astype(float)
        expected = [binom.cdf(y, n, p) @ masses, binom.sf(y - 1, n, p) @ masses]
        # Merging points is a second-order change: (2 √n / 4,096)² / 24 is 1e-5.
        assert_allclose(result.count_tails[:, row], expected, rtol=0, atol=2e-5)


@pytest.mark.parametrize("tier", TIERS, ids=["coarse", "fine"])
def test_reweighted_samples_keep_to_their_error(tier):
    """From no data to data far beyond the prior, against the exact BLRM."""
    settings = example("history", exchangeable=0, nonexchangeable=APART)
    sampled = load_design(settings)
    exact = load_design(settings | {"model": {"type": "blrm", "reference_dose": 400} | APART})
    rng, cuts = np.random.default_rng(3), logit([0.16, 0.33])
    patients = rng.integers(0, 12, (6, 40)) * (rng.random((6, 40)) < 0.5)
    patients[:, 0], patients[:, 1] = 0, [30, 0, 0, 0, 0, 30]
    dlts = rng.binomial(patients, np.sort(rng.random((6, 40)) ** rng.uniform(0.2, 6, 40), axis=0))
    dlts[:, 1] = [30, 0, 0, 0, 0, 0]
    partial = Partial(rows=rng.integers(6, size=(2, 40)), weights=rng.random((2, 40)))
    tallies = np.array([patients, dlts])
    found = sampled.models[0].tabulator(sampled.ladder, cuts, 60, tier)(tallies, partial)
    for trial, error in enumerate(found.error):
        counts = Counts(tallies=tallies[..., trial], partial=partial.of_trial(trial))
        fit = exact.models[0].fit(exact.ladder, counts)
        below = fit.cdf(np.tile(cuts, (6, 1))).below.T
        assert_allclose(found.mean[:, trial], fit.mean, rtol=0, atol=error)
        assert_allclose(found.below[..., trial], below, rtol=0, atol=error)
    assert found.error.max() <= 0.045 if tier is TIERS[-1] else found.error.max() >= 1


def test_a_batch_decides_as_a_meeting_does():
    design = load_design(example("combination"))
    results = [recommend(design, f"1NNN 2NNN 6{last}") for last in ("NNN", "TNN", "TTN", "TTT")]
    each = [result.observed.state for result in results]
    decided = Engine(design).decide(States.joined(each))
    assert [design.doses[row] for row in decided.dose] == [result.dose for result in results]
    assert len(set(decided.dose)) > 1
