"""The checks can fail: each planted fault is caught, and at the step where it lies."""

import pytest

import dosefind
from dosefind.engine.pending_analysis import PendingAnalysis
from dosefind.numerics.hamiltonian import Chains, sample_hamiltonian
from dosefind.policies.boin import RateBoundaries
from dosefind.policies.keyboard import KeyBoundaries
from dosefind.rules.safety import Eliminate
from dosefind.verification import analysis
from dosefind.verification.check import STEPS
from dosefind.verification.installation import all_cases
from tests.designs import crm
from tests.verification import faults

FAULTS = {
    faults.pending_taken_as_no: "data",
    faults.outcomes_reversed: "likelihood",
    faults.doses_shifted_by_one: "likelihood",
    faults.follow_up_counted_in_full: "likelihood",
    faults.a_stuck_chain: "sampling",
    faults.variance_taken_for_sd: "evidence",
    faults.likelihood_maximized: "evidence",
    faults.weights_not_updated: "evidence",
    faults.the_wrong_tail: "summaries",
    faults.predictive_from_the_mean: "predictive",
}
LATE = {"type": "crm", "skeleton": [0.01, 0.03, 0.08, 0.16, 0.25], "variance": 2}
DESIGN = crm(model=[crm()["model"], LATE], followup={"window": 28})
OUTCOMES = ["no"] * 6 + ["yes", "no", "yes", "no", "pending", "pending"]
PATIENTS = [
    {"cohort": i // 3, "dose": min(1 + i // 3, 3), "dlt": dlt, "followup": 28 if dlt == "no" else 9}
    for i, dlt in enumerate(OUTCOMES)
]


@pytest.fixture
def short(monkeypatch):
    first = analysis.Round(draws=600, least=600, target_accept=0.8)
    monkeypatch.setattr(analysis, "ROUNDS", (first, analysis.ROUNDS[0]))


@pytest.mark.usefixtures("short")
def test_without_a_fault_that_analysis_passes():
    assert dosefind.verify(DESIGN, PATIENTS).failures == ()


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(("plant", "step"), FAULTS.items())
def test_verifying_an_analysis_finds_the_fault(plant, step, monkeypatch):
    plant(monkeypatch)
    result = dosefind.verify(DESIGN, PATIENTS)
    assert result.failed_step == step
    # MCMC must see it too, since for a sampled model it is the only other route.
    assert any(check.name.startswith("MCMC") for check in result.failures)
    assert f"step to fail is {step}" in " ".join(repr(result).split())


@pytest.mark.parametrize(
    ("plant", "step"), [*FAULTS.items(), (faults.farthest_dose_chosen, "decision")]
)
def test_the_installation_check_finds_the_fault(plant, step, monkeypatch):
    plant(monkeypatch)
    cases = sorted(all_cases(), key=lambda case: STEPS.index(case.step))
    assert next(case.step for case in cases if not case.run().passed) == step


def test_poor_chains_do_not_hide_a_fault(monkeypatch):
    faults.a_stuck_chain(monkeypatch)
    faults.the_wrong_tail(monkeypatch)
    assert dosefind.verify(crm(), "1NNN").failed_step == "summaries"


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(("bias", "step"), [(0, None), (0.3, "sampling")])
def test_divergences_fail_only_if_they_leave_a_bias(bias, step, monkeypatch):
    def divergent(*arguments, **options):
        draws = sample_hamiltonian(*arguments, **options).draws
        return Chains(draws=draws + bias, divergences=draws[0].size // 10)

    faults.everywhere(monkeypatch, sample_hamiltonian, divergent)
    assert dosefind.verify(crm(), "1NNN 2NNN 3NTT").failed_step == step


@pytest.mark.usefixtures("short")
def test_a_missing_wait_is_found(monkeypatch):
    monkeypatch.setattr(PendingAnalysis, "must_wait", lambda self: False)
    failures = dosefind.verify(crm(), "1NNN 2NNN 3NNNP").failures
    assert [check.name for check in failures] == ["The wait rule"]


@pytest.mark.usefixtures("short")
def test_advice_that_does_not_follow_from_the_numbers_is_found(monkeypatch):
    def higher(*arguments, **options):
        result = dosefind.recommend(*arguments, **options)
        object.__setattr__(result, "advice", result.advice._replace(action="escalate", dose=4))
        return result

    monkeypatch.setitem(dosefind.verify.__wrapped__.__globals__, "recommend", higher)
    result = dosefind.verify(crm(), "1NNN 2NNN 3NTT")
    assert result.failed_step == "decision"
    assert [each.finding for each in result.agreements] == ["different"] * 3


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(
    ("kind", "owner", "method", "outcomes"),
    [
        ("boin", RateBoundaries, "moves", "1NNN"),
        ("keyboard", KeyBoundaries, "moves", "1NNN 2TTN"),
        ("boin", Eliminate, "risk", "2TTT 1NNN"),
    ],
)
def test_a_fault_in_a_comparator_is_found(kind, owner, method, outcomes, monkeypatch):
    monkeypatch.setattr(owner, method, lambda self, evaluated, dlts: 0 * dlts)
    design = {"doses": [1, 2], "target": 0.3, "model": {"type": kind}}
    assert dosefind.verify(design, outcomes).failed_step == "decision"
