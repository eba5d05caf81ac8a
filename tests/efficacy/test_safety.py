"""No response overrides a safety rule, and a response that is not known counts neither way."""

import numpy as np
import pytest

import dosefind
from tests.efficacy.support import averaged, boin12, column, listing

BLRM = {"type": "blrm", "reference_dose": 4, "mean": [-1.2, 0], "sd": [1, 0.7]}
FLAT = {"model": {"type": "crm", "skeleton": [0.3, 0.35, 0.4, 0.4, 0.4], "sd": 1}}
BOTH = pytest.mark.parametrize("design", [boin12, averaged])


@BOTH
@pytest.mark.parametrize("data", ["1BBB", "1BBB 1BBB", "1TTT 1TTT", "1BBB 2EEE"])
def test_a_toxic_lowest_dose_stops_the_trial_whatever_the_responses(design, data):
    assert dosefind.recommend(design(), data).advice == ("stop", None, "too-toxic")


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"model": BLRM, "limits": {"hold_above": 0.1, "max_fold": 2, "max_step_down": 1}},
        {"stop": {"max_patients": 15, "enough": {"patients_at_dose": 6}}},
        {"efficacy": {"utility": {"both": 100, "neither": 0}}, "select": {"rule": "interval"}},
    ],
)
def test_the_same_design_without_responses_allows_every_dose_that_is_advised(changes):
    rng, design = np.random.default_rng(20), dosefind.load_design(averaged(**changes))
    limits = changes.get("limits", {}) | {"max_step_down": False}
    plain = design.changed(efficacy=None, select={"rule": "highest"}, limits=limits)
    for _ in range(40):
        doses = 1 + np.abs(rng.integers(-1, 2, rng.integers(1, 7)).cumsum()) % 5
        chances = rng.dirichlet([1, 1, 0.5, 0.5])
        data = " ".join(f"{d}{''.join(rng.choice(list('NETB'), 3, p=chances))}" for d in doses)
        result, toxicity = dosefind.recommend(design, data), dosefind.recommend(plain, data)
        assert column(result, "p_over") == column(toxicity, "p_over")
        assert result.decision.reason
        if toxicity.decision.conclusion == "too-toxic":
            assert result.dose is None
        if result.dose is not None:
            barred = set(toxicity.doses[int(result.dose) - 1].excluded_by)
            at_a_stop = {"overdose", "eliminate", "too_toxic"}
            assert not (barred & at_a_stop if result.action == "stop" else barred), data
        if result.action == "stop" and result.dose is not None:
            assert result.doses[int(result.dose) - 1].p_futile <= 0.9


def test_boin12_never_goes_past_what_the_dlts_allow():
    from scipy.stats import beta

    rng, design = np.random.default_rng(21), dosefind.load_design(boin12())
    for _ in range(150):
        doses = 1 + np.abs(rng.integers(-1, 2, rng.integers(1, 9)).cumsum()) % 5
        data = " ".join(f"{d}{''.join(rng.choice(list('NEB'), 3))}" for d in doses)
        result, current = dosefind.recommend(design, data), doses[-1]
        if result.dose is not None:
            n, y = np.array([column(result, "evaluated"), column(result, "dlts")])
            assert (beta.sf(0.35, 1 + y, 1 + n - y)[: int(result.dose)] <= 0.95).all()
            falls = y[current - 1] / n[current - 1] >= 0.419
            assert result.dose <= (max(current - 1, 1) if falls else current + 1)


@BOTH
def test_a_pending_response_is_not_a_failure(design):
    known = [(1, "nnn", "ynn")]
    pending, missing, failed = (
        dosefind.recommend(design(), listing(*known, *[(1, "nnn", 3 * letter)] * 4))
        for letter in "pxn"
    )
    alone = dosefind.recommend(design(), listing(*known))
    assert column(pending, "response_mean") == pytest.approx(column(alone, "response_mean"))
    assert pending.advice == missing.advice
    assert pending.action != "wait"
    assert (pending.doses[0].assessed, pending.doses[0].responses_pending) == (3, 12)
    assert pending.doses[0].p_futile < 0.9 < failed.doses[0].p_futile


@BOTH
def test_safety_does_not_wait_for_responses(design):
    stop = dosefind.recommend(design(), listing((1, "yyy", "ppp")))
    assert stop.advice == ("stop", None, "too-toxic")
    down = dosefind.recommend(design(), listing(*[(1, "nnn", "ppp")] * 3, (2, "yyy", "ppp")))
    assert down.advice == ("de-escalate", 1, None)


@BOTH
def test_a_response_counts_while_the_dlt_outcome_is_pending(design):
    early = dosefind.recommend(design(), listing((1, "npp", "nyy")))
    later = dosefind.recommend(design(), listing((1, "nnn", "nyy")))
    assert column(early, "response_mean") == pytest.approx(column(later, "response_mean"))
    assert (early.doses[0].responses, early.doses[0].evaluated) == (2, 1)
    ways = {
        dosefind.recommend(design(), listing((1, y, "nyy"))).advice for y in ("nnn", "nny", "nyy")
    }
    assert {each.advice for each in early.possibilities} == ways
    assert (early.action == "wait") == (len(ways) > 1)


@BOTH
def test_the_selection_waits_just_when_responses_could_change_it(design):
    design, seen = design(stop={"max_patients": 12}), set()
    for first, second in [("yyy", "nnn"), ("ynn", "ynn"), ("nnn", "yyy"), ("nnn", "nnn")]:
        earlier = (1, "nnn", first), (1, "nnn", first), (2, "nnn", second)
        ways = {
            dosefind.recommend(design, listing(*earlier, (2, "nnn", f"n{last}"))).advice
            for last in ("nn", "ny", "yy", "xx")
        }
        result = dosefind.recommend(design, listing(*earlier, (2, "nnn", "npp")))
        assert result.advice == (ways.pop() if len(ways) == 1 else ("wait", None, None))
        assert (result.action == "wait") == ("2 pending responses" in str(result))
        seen.add(result.action)
    assert seen == {"wait", "stop"}


@BOTH
def test_no_response_at_any_dose_is_futile(design):
    result = dosefind.recommend(design(stop={}), " ".join(f"{d}{'N' * 12}" for d in range(1, 6)))
    assert result.advice == ("stop", None, "futile")
    assert all("futile" in row.excluded_by for row in result.doses)
    assert "futility" in str(result)


def test_futility_at_low_doses_does_not_end_a_trial_that_can_still_climb():
    result = dosefind.recommend(averaged(stop={}, efficacy=FLAT), f"1{'N' * 30} 2{'N' * 30}")
    assert result.doses[2].p_futile > 0.9
    assert result.advice == ("escalate", 3, None)


def test_futility_gives_way_to_a_ceiling():
    result = dosefind.recommend(averaged(stop={}), f"1{'N' * 30} 2{'N' * 30} 2NNT")
    assert result.advice == ("stay", 2, None)
    assert "2 is futile, but" in result.decision.reason
