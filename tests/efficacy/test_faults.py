"""verify catches a fault planted in each new likelihood or rule, at the step where it lies."""

import pytest

import dosefind
from dosefind.core.states import States
from dosefind.engine.pending_analysis import PendingAnalysis
from dosefind.models.response import emax
from dosefind.policies.boin12 import BOIN12Policy
from dosefind.policies.desirability import Desirability
from dosefind.rules.efficacy import Utility
from dosefind.verification.cases import efficacy as reference
from dosefind.verification.check import by_step
from dosefind.verification.comparators import check_comparator
from dosefind.verification.subject import Subject
from dosefind.verification.waiting import check_waiting
from tests.efficacy.support import averaged, boin12, listing
from tests.verification import faults

CURVES = [{"type": "crm", "skeleton": [0.2, 0.5, 0.4, 0.3, 0.3], "variance": 0.5}, {"type": "emax"}]
AVERAGED = averaged(efficacy={"model": CURVES, "utility": {"both": 70}})
PATIENTS = listing((1, "nnn", "nyn"), (2, "nnn", "yyn"), (3, "nyn", "ypp"))


def pending_taken_as_failure(monkeypatch):
    monkeypatch.setattr(States, "response_tallies", property(lambda states: states.tallies[:3:2]))


def ed50_on_the_wrong_side(monkeypatch):
    right = emax._logs
    monkeypatch.setattr(emax, "_logs", lambda ladder, a, b: right(ladder, a, -b))


def emax_tail_at_the_wrong_cut(monkeypatch):
    right = emax._t_at
    monkeypatch.setattr(emax, "_t_at", lambda ladder, cuts, s: right(ladder, cuts + 0.01, s))


def both_and_neither_swapped(monkeypatch):
    right = Utility.expected

    def faulty(self, *rates):
        return right(self.model_copy(update={"both": self.neither, "neither": self.both}), *rates)

    monkeypatch.setattr(Utility, "expected", faulty)


def benchmark_at_the_limits(monkeypatch):
    right = Desirability.__init__

    def faulty(self, *arguments):
        right(self, *arguments)
        self.benchmark = 2 * self.benchmark - 1

    monkeypatch.setattr(Desirability, "__init__", faulty)


def least_desirable_chosen(monkeypatch):
    right = BOIN12Policy._best
    monkeypatch.setattr(BOIN12Policy, "_best", lambda self, s, among: right(self, 1 - s, among))


def failed_steps(design, patients=PATIENTS):
    """Of the checks that are new with [efficacy], in order."""
    subject = Subject(dosefind.recommend(design, patients))
    checks = [*subject.responses.checks(), *check_comparator(subject), *check_waiting(subject)]
    return [check.step for check in by_step(checks) if not check.passed]


@pytest.mark.parametrize("design", [AVERAGED, boin12()])
def test_without_a_fault_verify_passes(design):
    result = dosefind.verify(design, PATIENTS)
    assert (result.failures, result.not_checked) == ((), ())
    assert any("P(futile)" in check.name for check in result.checks)


@pytest.mark.parametrize(
    ("design", "plant", "step"),
    [
        (AVERAGED, pending_taken_as_failure, "data"),
        (AVERAGED, faults.outcomes_reversed, "evidence"),
        (AVERAGED, faults.variance_taken_for_sd, "evidence"),
        (AVERAGED, faults.weights_not_updated, "evidence"),
        (AVERAGED, ed50_on_the_wrong_side, "evidence"),
        (AVERAGED, emax_tail_at_the_wrong_cut, "summaries"),
        (AVERAGED, both_and_neither_swapped, "summaries"),
        (boin12(), pending_taken_as_failure, "data"),
        (boin12(), benchmark_at_the_limits, "summaries"),
        (boin12(), least_desirable_chosen, "decision"),
    ],
)
def test_the_fault_is_found(design, plant, step, monkeypatch):
    plant(monkeypatch)
    assert failed_steps(design)[0] == step


@pytest.mark.parametrize(
    "plant",
    [
        pending_taken_as_failure,
        ed50_on_the_wrong_side,
        benchmark_at_the_limits,
        least_desirable_chosen,
    ],
)
def test_the_installation_check_finds_it_too(plant, monkeypatch):
    assert all(case.run().passed for case in reference.cases())
    plant(monkeypatch)
    assert not all(case.run().passed for case in reference.cases())


def test_a_selection_that_does_not_wait_is_found(monkeypatch):
    design = boin12(stop={"max_patients": 6})
    patients = listing((1, "nnn", "nyn"), (2, "nnn", "ppp"))
    assert failed_steps(design, patients) == []
    monkeypatch.setattr(PendingAnalysis, "responses_matter", False)
    assert failed_steps(design, patients) == ["decision"]
