"""Generated scenarios, and what a scenario's true rates say of each dose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dosefind
from dosefind.files.scenarios import read_scenarios
from dosefind.simulation.truth import Truth
from tests.designs import crm

DRUGS = [{"name": "A", "doses": [1, 2, 4]}, {"name": "B", "doses": [100, 200], "unit": "mg"}]
BETA = {"type": "beta", "a": 0.5, "b": 1.5}
TWO_DRUGS = {"drug": DRUGS, "target": 0.25, "model": BETA, "stop": {"max_patients": 12}}


def truth_of(design, scenarios):
    return Truth.of(design, np.array([each.truth for each in scenarios]).T)


@pytest.mark.parametrize(
    ("rates", "mtd", "above"),
    [
        ([0.05, 0.1, 0.26, 0.4, 0.5], [2], [3, 4]),
        ([0.05, 0.1, 0.2, 0.3, 0.5], [2, 3], [4]),
        ([0.05, 0.05, 0.05, 0.05, 0.05], [4], []),
        ([0.05, 0.25, 0.25, 0.25, 0.5], [1, 2, 3], [4]),
        ([0.01, 0.02, 0.35, 0.35, 0.5], [2], [4]),
        ([0.3, 0.4, 0.5, 0.6, 0.7], [0], [1, 2, 3, 4]),
        ([0.31, 0.4, 0.5, 0.6, 0.7], [], [0, 1, 2, 3, 4]),
    ],
)
def test_true_mtd(rates, mtd, above):
    truth = Truth.of(dosefind.load_design(crm()), np.array([rates]).T)
    assert np.flatnonzero(truth.mtd).tolist() == mtd
    assert np.flatnonzero(truth.above_mtd).tolist() == above


def test_bands_are_open_below_and_closed_above():
    design = crm(stop={"max_patients": 3})
    (found,) = dosefind.simulate(design, [0.2, 0.201, 0.1 + 0.2, 0.301, 1]).scenarios
    assert found.bands == ("under", "target", "target", "over", "over")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(doses=st.integers(1, 12), target=st.sampled_from([0.06, 0.1, 0.2, 0.25, 0.33, 0.5, 0.9]))
def test_scenarios_are_what_their_names_say(doses, target):
    design = dosefind.load_design(
        {"doses": [*range(1, doses + 1)], "target": target, "model": BETA}
    )
    made = dosefind.scenarios(design, random=20)
    truth, names = truth_of(design, made), [each.name for each in made]
    assert (np.diff(truth.rates, axis=0) >= 0).all()
    assert names[:doses] == [f"MTD at {label}" for label in design.ladder.labels]
    assert (truth.mtd[:, :doses] == np.eye(doses)).all()
    assert (truth.bands[1, :, :doses] == np.eye(doses)).all()
    assert truth.bands[2, :, names.index("All too toxic")].all()
    assert truth.bands[0, :, names.index("All safe")].all()
    assert (np.abs(truth.rates[:, -20:] - target).min(axis=0) <= 0.05 + 1e-9).all()


def test_random_curves_put_the_mtd_at_each_dose_equally_often():
    design = dosefind.load_design(crm())
    made = dosefind.scenarios(design, random=2000, seed=3)
    assert made == dosefind.scenarios(design, random=2000, seed=3)
    assert made != dosefind.scenarios(design, random=2000, seed=4)
    shares = truth_of(design, made[-2000:]).mtd.mean(axis=1)
    assert shares == pytest.approx(0.2, abs=5 * np.sqrt(0.16 / 2000))


def test_several_drugs():
    design = dosefind.load_design(TWO_DRUGS)
    made = dosefind.scenarios(design, random=30)
    truth = truth_of(design, made)
    for lower, higher in design.ladder.steps:
        assert (truth.rates[lower] <= truth.rates[higher]).all()
    assert (truth.mtd[:, :4].sum(axis=1) == 1).all()
    exact, random = (dosefind.simulate(design, trials=trials) for trials in (None, 4000))
    expected = exact.estimates.figures.selected
    assert random.estimates.figures.selected == pytest.approx(expected, abs=5 * 0.5 / 63)
    assert {"selected A", "selected B"} < set(random.trials_frame())
    assert "4 + 200" in repr(exact)


@pytest.mark.parametrize("design", [crm(doses=[0.125, 1.25, 2.5, 1250, 1e6]), TWO_DRUGS])
def test_a_written_file_reads_back(design, tmp_path):
    design, path = dosefind.load_design(design), tmp_path / "scenarios.csv"
    made = dosefind.scenarios(design, random=3)
    dosefind.write_scenarios(design, made, path)
    assert read_scenarios(design, path) == made
    with pytest.raises(dosefind.InputError, match="left as it is"):
        dosefind.write_scenarios(design, made[:2], path)
