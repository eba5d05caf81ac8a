"""The batch engine gives the decisions of `recommend`, above all next to a cutoff."""

import numpy as np
import pytest
from scipy.special import logit
from threadpoolctl import threadpool_info, threadpool_limits

import dosefind
from dosefind.core.counts import Counts, Partial
from dosefind.core.states import States
from dosefind.engine.advice import Advice
from dosefind.engine.batch import Engine
from dosefind.engine.observed import observe
from dosefind.files.listings.reader import read_trial
from dosefind.models.grid import TIERS
from dosefind.models.posterior import Posterior
from tests.designs import SKELETON, blrm, crm
from tests.reference_trials import differences, simulated_states

CRM = {"type": "crm", "skeleton": SKELETON, "sd": 1.2}
BLRM = {"type": "blrm", "reference_dose": 4, "mean": [-1, 0], "sd": [1.5, 0.7], "corr": -0.3}
STOP = {"max_patients": 24, "enough": {"patients_at_dose": 9, "p_target": 0.3}}
DESIGNS = {
    "plug-in": crm(select={"estimate": "plugin", "final": "any"}, cohort_size=1),
    "median": crm(select={"estimate": "median"}, limits={"hold_above": 0.3, "max_step_down": 1}),
    "wide logistic": crm(model=CRM | {"sd": 10, "link": "logistic"}, run_in=1),
    "selected model": crm(model=[CRM, CRM | {"link": "logistic"}], select={"combine": "select"}),
    "mixture": crm(model=[CRM, BLRM], select={"rule": "highest"}, limits={"overdose": 0.4}),
    "interval": blrm(),
    "loss": blrm(select={"rule": "loss", "cuts": [0.2, 0.35, 0.6], "losses": [1, 0, 1, 2]}),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_simulated_states_replay_through_recommend(design):
    design = dosefind.load_design(design | {"stop": STOP})
    histories = simulated_states(design, trials=60, seed=1)
    assert differences(design, histories, nearest=50, others=30) == []


@pytest.mark.parametrize("shift", [1e-3, 1e-5, 1e-8, 0, -1e-8, -1e-5, -1e-3])
def test_a_cutoff_next_to_a_probability(shift):
    outcomes = "1NNN 2NNN 3NNN 4NNN 5NTN 5NNN"
    risk = dosefind.recommend(blrm(), outcomes).doses[5].p_over
    design = blrm(select={"rule": "highest"}, limits={"overdose": risk + shift})
    design = dosefind.load_design(design)
    state, engine = observe(design, read_trial(design, outcomes)).state, Engine(design)
    advice = Advice.of(design.ladder, 4, engine.decide(state.take(np.zeros(200, dtype=int))), 199)
    assert advice == dosefind.recommend(design, outcomes).advice
    assert advice.dose == (20 if shift > 0 else 15)
    assert bool(engine.settled[len(TIERS)]) == (abs(shift) < 1e-6)


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize(
    "model",
    [CRM, CRM | {"sd": 8}, CRM | {"sd": 0.15, "link": "logistic"}, BLRM, BLRM | {"sd": [0.3, 0.2]}],
)
def test_a_grid_is_within_the_error_that_it_claims(model, tier):
    """On any data: all at one dose, against the prior, or partly followed up."""
    design, rng, cuts = dosefind.load_design(crm(model=model)), np.random.default_rng(0), [0.2, 0.5]
    (model,), ladder = design.models, design.ladder
    evaluated = rng.multinomial(57, rng.dirichlet([0.2] * 5, 20)).T
    dlts = rng.binomial(evaluated, rng.choice([0, 0.25, 0.5, 1], 20))
    partial = Partial(
        rows=rng.integers(5, size=(3, 20)), weights=rng.random((3, 20)) * (rng.random(20) < 0.5)
    )
    tallies = np.array([evaluated, dlts])
    moments = model.tabulator(ladder, logit(cuts), 60, tier)(tallies, partial)
    for trial, claimed in enumerate(moments.error):
        fit = model.fit(
            ladder, Counts(tallies=tallies[..., trial], partial=partial.of_trial(trial))
        )
        below = fit.cdf(logit(cuts) + np.zeros((5, 1))).below
        assert np.abs(moments.mean[:, trial] - fit.mean).max() < claimed
        assert np.abs(moments.below[..., trial] - below.T).max() < claimed
        assert abs(np.expm1(fit.log_evidence - moments.log_evidence[trial])) < claimed


def test_blas_is_held_to_one_thread_and_then_released():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}

    during = []
    with threadpool_limits(2):
        before = threads()
        dosefind.simulate(
            crm(stop={"max_patients": 6}), progress=lambda _: during.append(threads())
        )
        assert during[0] <= {1}
        assert threads() == before


@pytest.mark.parametrize("tier", TIERS)
def test_medians_of_an_average_are_within_the_error_claimed(tier):
    """Models that disagree give a posterior with two humps, and a median in the kink between."""
    models = [CRM | {"sd": 0.2}, CRM | {"skeleton": [0.3, 0.45, 0.6, 0.75, 0.85], "sd": 0.15}]
    design = dosefind.load_design(crm(model=models, select={"estimate": "median"}))
    rng, engine = np.random.default_rng(2), Engine(design)
    evaluated = rng.multinomial(12, rng.dirichlet([0.4] * 5, 80)).T
    dlts = rng.binomial(evaluated, np.array([[0.15], [0.27], [0.42], [0.58], [0.7]]))
    states = States(
        tallies=np.array([evaluated, dlts]),
        current=np.zeros(80, int),
        toxic_cohort=np.zeros(80, bool),
    )
    engine.decide(states)
    found = engine.summaries(states, tier)
    for trial in range(80):
        counts = Counts(tallies=np.array([evaluated, dlts])[..., trial])
        median = Posterior.of(design.ladder, design.models, counts, "average").median
        assert np.abs(found.estimate[:, trial] - median).max() < found.error[trial]


@pytest.mark.parametrize("toxic_first", [False, True])
def test_a_tie_between_models_starts_a_simulation_as_it_starts_a_trial(toxic_first):
    """Before any patient the weights are equal, and a grid's rounding must not pick the model."""
    safe = BLRM | {"mean": [-4, 0], "reference_dose": 5}
    toxic = CRM | {"skeleton": [0.36, 0.38, 0.4, 0.42, 0.54], "sd": 3, "link": "logistic"}
    design = crm(
        model=[toxic, safe] if toxic_first else [safe, toxic],
        select={"combine": "select"},
        limits={"overdose": 0.3},
        stop={"max_patients": 3},
    )
    if toxic_first:
        for verb in (dosefind.recommend, dosefind.simulate):
            with pytest.raises(dosefind.InputError, match="no patient could be treated"):
                verb(design)
    else:
        assert dosefind.recommend(design).dose == 1
        assert dosefind.simulate(design).scenarios[0].patients[0] == pytest.approx(3)
