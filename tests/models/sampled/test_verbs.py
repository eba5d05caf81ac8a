"""The sampled models and the partial-order CRM behind the verbs that every model has."""

import numpy as np
import pytest
from docx import Document
from numpy.testing import assert_allclose

import dosefind
from dosefind.report.plots.combination import heat_maps
from tests.models.sampled.support import APART, EXAMPLES, cohorts, example, pocrm


def twins(**settings):
    """A sampled design, and the exact one that it equals."""
    sampled = example("history", exchangeable=0, nonexchangeable=APART) | settings
    return sampled, sampled | {"model": {"type": "blrm", "reference_dose": 400} | APART}


def test_simulation_agrees_with_the_exact_characteristics():
    sampled, exact = twins(stop={"max_patients": 15})
    truth = [[0.03, 0.1, 0.2, 0.3, 0.5, 0.6]]
    found = dosefind.simulate(sampled, truth, trials=4000, workers=1).to_dict()
    expected = dosefind.simulate(exact, truth).to_dict()
    assert (found["method"], expected["method"]) == ("monte-carlo", "exact")
    (found,), (expected,) = found["scenarios"], expected["scenarios"]
    assert_allclose(found["selected"], expected["selected"], rtol=0, atol=5 * found["error"])


def test_pathways_agree_with_the_exact_model():
    found, expected = (dosefind.pathways(each, "1NNN", cohorts=2).paths for each in twins())
    assert [path[:4] for path in found] == [path[:4] for path in expected]
    # The coarse sample is worth 12,000 draws.
    chances = [[path.probability for path in paths] for paths in (found, expected)]
    assert_allclose(*chances, rtol=0, atol=2 / np.sqrt(12_000))


def test_a_check_shows_the_decisions_of_the_exact_model():
    found, expected = (dosefind.check(each).to_dict() for each in twins())
    for key in ("first_cohort", "without_dlts"):
        assert found[key] == expected[key]


def test_sensitivity_shows_the_advice_with_nothing_borrowed():
    """That is a BLRM on the trial's own prior. The error is at most 0.007."""
    data, exact = "1NNN 2NNN 3NTN", twins()[1]
    variants = dosefind.sensitivity(example("history", nonexchangeable=APART), data).to_dict()
    (alone,) = (each for each in variants["variants"] if each["name"].startswith("Nothing"))
    expected = dosefind.recommend(exact, data).posterior.mean
    assert_allclose(alone["mean"], expected, rtol=0, atol=0.007)


@pytest.mark.parametrize("name", ["combination", "history"])
def test_another_route_verifies_the_examples(name):
    result = dosefind.verify(EXAMPLES / name / "design.toml", EXAMPLES / name / "patients.csv")
    assert result.passed
    assert result.to_dict()["mcmc"]["rhat"] < 1.01


def test_the_report_has_heat_maps_and_what_is_borrowed(tmp_path):
    folder = EXAMPLES / "combination-history"
    result = dosefind.recommend(folder / "design.toml", folder / "patients.csv")
    result.report(tmp_path / "meeting.docx")
    text = " ".join(paragraph.text for paragraph in Document(tmp_path / "meeting.docx").paragraphs)
    assert "each combination is too toxic" in text
    assert "the history (86 patients in 2 trials)" in text


def test_heat_maps_show_each_combination_in_its_place():
    result = dosefind.recommend(pocrm(), cohorts((1, 10, 3, 0), (2, 10, 3, 1)))
    for ax, key in zip(heat_maps(result, [()]).axes, ("p_over", "p_target"), strict=True):
        by_dose = np.array([getattr(row, key) for row in result.doses]).reshape(3, 3)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("A", "B")
        assert_allclose(ax.collections[0].get_array(), by_dose.T)
