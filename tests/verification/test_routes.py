"""The independent routes, against algebra and against themselves."""

import ast
from math import log
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import betainc, betaln, expit

import dosefind
from dosefind import verification
from dosefind.core.trial import Record, Trial
from dosefind.design.followup import Followup
from dosefind.numerics.diagnostics import autocorrelation, diagnose
from dosefind.verification.bridge import bridge
from dosefind.verification.patients import tally
from dosefind.verification.routes import route_for
from tests.designs import SKELETON, crm

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=25)
MODELS = [
    {"type": "crm", "skeleton": SKELETON, "sd": 5},
    {"type": "crm", "skeleton": SKELETON, "variance": 2, "link": "logistic"},
    {"type": "blrm", "reference_dose": 4, "mean": [-1, 0.2], "sd": [2, 1], "corr": -0.5},
    {"type": "beta", "a": 0.2, "b": 0.6},
    {"type": "beta", "a": 1, "b": 2},
]


def route_of(model, records, doses=(1, 2, 3, 4, 5)):
    design = dosefind.load_design(crm(model=model, doses=doses, followup={"window": 10}))
    patients = tally(Trial(tuple(records)), design.ladder, design.followup)
    return route_for(design.models[0], design.ladder, patients)


@pytest.mark.parametrize("model", MODELS)
@QUICK
@given(seed=st.integers(0, 10**6), dlts=st.integers(0, 3))
def test_the_samplers_density_is_the_joint_times_the_jacobian(model, seed, dlts):
    route = route_of(model, [Record(2, 3, dlts), Record(3, 0, 0, 2, followup=4)])
    point = np.random.default_rng(seed).normal(size=(len(route.names), 1))
    steps = 1e-6 * np.eye(len(point))
    jacobian = (route.parameters(point + steps) - route.parameters(point - steps)) / 2e-6
    parameters = route.parameters(point)
    if model["type"] == "beta":
        p = expit(parameters[:, 0])
        joint = (stats.beta.logpdf(p, model["a"], model["b"]) + np.log(p * (1 - p))).sum()
        joint += dlts * log(p[1]) + (3 - dlts) * log(1 - p[1]) + 2 * log(1 - 0.4 * p[2])
    else:
        joint = route.log_joint(parameters).item()
    expected = joint + np.linalg.slogdet(jacobian)[1]
    assert route.log_density(point).item() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("method", ["grid", "adaptive"])
@QUICK
@given(
    shapes=st.tuples(st.floats(-4, 3), st.floats(-4, 3)),
    dlts=st.sampled_from([0, 1, 40, 3000]),
    clear=st.sampled_from([0, 2, 5000]),
)
def test_integration_reproduces_the_conjugate_answer(method, shapes, dlts, clear):
    a, b = 10.0 ** np.array(shapes)
    route = route_of({"type": "beta", "a": a, "b": b}, [Record(1, dlts + clear, dlts)], [1])
    cuts = np.array([[0, 0.01, 0.3, 0.9, 1]])
    found = route.integrate(method, cuts, 3)
    after = a + dlts, b + clear
    assert found.log_evidence == pytest.approx(betaln(*after) - betaln(a, b), abs=1e-7)
    assert found.mean == pytest.approx([after[0] / sum(after)], abs=1e-7)
    assert found.below == pytest.approx(betainc(*after, cuts), abs=1e-7)


@QUICK
@given(onsets=st.lists(st.integers(0, 32), max_size=5), days=st.integers(1, 32))
def test_the_two_statements_of_adaptive_weights_agree(onsets, days):
    followup = Followup(window=28, weight="adaptive")
    records = [Record(1, 1, 1, followup=day) for day in onsets] + [
        Record(2, 0, 0, 1, followup=days)
    ]
    ladder = dosefind.load_design(crm()).ladder
    weight = tally(Trial(tuple(records)), ladder, followup).groups[-1].weight
    assert [weight] == pytest.approx(
        followup.weights(np.array([days], float), np.array(onsets, float))
    )


def test_bridge_sampling_states_its_own_error():
    # The logarithm of an exponential variable has the skewed density exp(x − e^x).
    def log_joint(points):
        return points[0] - np.exp(points[0]) + log(7)

    rng = np.random.default_rng(1)
    runs = [bridge(log_joint, np.log(rng.exponential(size=(1, 4, 500))), rng) for _ in range(200)]
    z = np.array([(estimate - log(7)) / error for estimate, error in runs])
    assert abs(z.mean()) < 4 / 200**0.5
    assert abs(z.std() - 1) < 4 / 400**0.5


def test_diagnostics_of_an_autoregression_match_its_algebra():
    draws = np.random.default_rng(1).normal(size=(4, 5000))
    for step in range(1, 5000):
        draws[:, step] = 0.6 * draws[:, step - 1] + 0.8 * draws[:, step]
    found = diagnose(np.array([draws, draws + np.c_[[1, 0, 0, 0]], 0 * draws]))
    ess = 20_000 * (1 - 0.6) / (1 + 0.6)
    assert found.bulk_ess[0] == pytest.approx(ess, rel=0.15)
    assert found.mcse[[0, 2]] == pytest.approx([ess**-0.5, 0], rel=0.1)
    assert (found.rhat > 1.01).tolist() == [False, True, False]
    assert autocorrelation(draws, 2).mean(axis=0) == pytest.approx([1, 0.6, 0.36], abs=0.03)


def test_the_routes_import_none_of_the_arithmetic_that_they_check():
    folder = Path(verification.__file__).parent
    files = [
        folder / f"{name}.py"
        for name in ("patients", "integration", "bridge", "routes/coordinates")
    ]
    files += [
        folder / "routes" / f"{name}.py" for name in ("route", "crm", "blrm", "beta", "curves")
    ]
    taken = {
        alias.name
        for file in files
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith(
            ("dosefind.models", "dosefind.numerics", "dosefind.analysis", "dosefind.engine")
        )
        for alias in node.names
    }
    assert taken == {"CRM", "BLRM", "Beta", "Curves", "Chains", "sample_hamiltonian", "mcse"}
