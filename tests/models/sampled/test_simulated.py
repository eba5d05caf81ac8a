"""A simulation takes the decisions that a meeting would."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit, ndtr

from dosefind import load_design, recommend
from dosefind.core.counts import Counts, InFollowUp
from dosefind.core.states import States
from dosefind.engine.batch import Engine
from dosefind.models.sampled.surface import Surface, Term
from dosefind.models.sampled.symmetry import Symmetry
from dosefind.models.sampled.thinning import Points, thinned
from tests.models.sampled.support import APART, cohorts, example


def like_drugs(seed=0, **of_b):
    curves = [{"name": name, "reference_dose": 4, "mean": [-2, 0], "sd": [1, 0.5]} for name in "AB"]
    curves[1] |= of_b
    model = {"type": "combination", "drug": curves, "interaction": {"mean": 0, "sd": 0.5}}
    return load_design(
        {
            "interval": [0.16, 0.33],
            "start": [1, 1],
            "drug": [{"name": name, "doses": [1, 2, 3]} for name in "AB"],
            "model": model | {"seed": seed},
            "select": {"rule": "interval"},
            "stop": {"max_patients": 24},
        }
    )


@pytest.mark.parametrize("seed", range(2))
def test_a_tie_between_like_drugs_follows_the_stated_rule_in_both(seed):
    """Both rivals are under the target, so the later one in the list of doses wins."""
    design = like_drugs(seed)
    result = recommend(design, cohorts((1, 1, 9, 0)))
    decided = Engine(design, rough=True).decide(result.observed.state)
    assert result.dose == design.doses[decided.dose[0]] == (2, 1)


def test_doses_tie_only_while_the_priors_and_the_outcomes_are_alike():
    def tied(design, rows, following=()):
        tallies = np.zeros((2, 9), int)
        tallies[0, rows] = 3
        partial = tuple(InFollowUp(row=row, weight=weight) for row, weight in following)
        symmetry = Symmetry(design.models[0].hierarchy(design.ladder), design.ladder.amounts)
        return symmetry.of_trial(Counts(tallies=tallies, partial=partial)).tolist()

    design, mirrored, apart = like_drugs(), [0, 1, 2, 1, 4, 5, 2, 5, 8], list(range(9))
    assert tied(design, [0, 1, 3]) == tied(design, [0], [(1, 0.5), (3, 0.5)]) == mirrored
    assert tied(design, [0, 1]) == tied(design, [0], [(1, 0.5), (3, 0.6)]) == apart
    assert tied(like_drugs(sd=[1, 0.6]), [0]) == tied(like_drugs(reference_dose=5), [0]) == apart


@pytest.mark.parametrize("interacting", [False, True])
@pytest.mark.parametrize("amounts", [[[1, 0], [2, 0]], [[1, 0], [0, 30], [1, 30], [4, 10]]])
def test_a_surface_gives_the_risks_of_its_equation(amounts, interacting):
    amounts, theta = np.array(amounts, float), np.random.default_rng(0).normal(size=(5, 50))
    ratios = amounts.T[..., None] / np.array([2, 20])[:, None, None]
    odds = np.exp(theta[[0, 2], None]) * ratios ** np.exp(theta[[1, 3], None])
    x = ratios.prod(axis=0)
    logits = logit(1 - (1 / (1 + odds)).prod(axis=0)) + interacting * theta[4] * 2 * x / (1 + x)
    terms = (Term(drugs=(0, 1), saturating=True),) * interacting
    sites, risks = Surface(references=(2, 20), terms=terms).at(amounts), np.empty(logits.shape)
    sites.risks(theta, out=risks)
    assert_allclose(risks, expit(logits), rtol=0, atol=1e-12)
    assert_allclose(expit(sites.logits(theta)), expit(logits), rtol=0, atol=1e-12)


def test_thinning_keeps_probabilities_better_than_a_random_choice():
    """Draws from N(0, 1.5²) are weighted to N(0, 1). Half of 4,000 random ones has an error of
    0.008, and of the 400,000 about 0.001."""
    parameters = np.random.default_rng(1).normal(0, 1.5, (2, 400_000))
    masses = np.exp(-np.square(parameters).sum(axis=0) * (1 - 1 / 1.5**2) / 2)
    points = Points(parameters=parameters, masses=masses / masses.sum())
    sites = Surface(references=(1.0,)).at(np.array([[0.5], [1.0], [2.0]]))
    (few,), cuts = thinned(points, sites.logits, (4000,)), np.linspace(-2, 2, 21)
    assert len(few.masses) <= 4000
    assert_allclose((few.parameters[0] <= cuts[:, None]) @ few.masses, ndtr(cuts), atol=0.005)


def test_simulated_decisions_are_those_of_quadrature():
    """Without borrowing the model is a BLRM. The largest sample's standard error is about 0.001."""
    settings = example("history", exchangeable=0, nonexchangeable=APART)
    sampled = load_design(settings)
    exact = load_design(settings | {"model": {"type": "blrm", "reference_dose": 400} | APART})
    rng, plan, engine = np.random.default_rng(4), exact.plan, Engine(exact)
    states, each = plan.beginning(), []
    for _ in range(8):
        decisions = engine.decide(states)
        parents = rng.choice(np.flatnonzero(~decisions.stops), 300)
        outcomes = np.array([np.full(300, 3), rng.binomial(3, 0.2, 300)])
        states = states.after(parents, decisions.dose[parents], outcomes, plan.target).distinct()[0]
        each.append(states)
    states = States.joined(each)
    expected, found = engine.decide(states), Engine(sampled, rough=True).decide(states)
    clear = expected.margin > 0.003
    assert (clear & (expected.margin < 0.015)).sum() >= 10
    assert found.agree(expected)[clear].all()


def test_an_early_state_in_doubt_is_decided_as_in_a_meeting():
    """The limit is put a hair above a risk of overdosing, so that a meeting stays cautious."""
    settings, data = example("combination"), cohorts((3, 0, 3, 0))
    free = recommend(load_design(settings), data)
    row = free.design.doses.index(free.dose)
    fit = free.design.models[0].fit(free.design.ladder, free.observed.state.counts(), 2)
    risk = 1 - fit.cdf(np.full((16, 1), np.log(0.33 / 0.67))).below[row, 0]
    design = load_design(settings | {"limits": {"overdose": float(risk) + 1e-5}})
    result = recommend(design, data)
    decided = Engine(design, rough=True).decide(result.observed.state)
    assert design.doses[decided.dose[0]] == result.dose != free.dose
