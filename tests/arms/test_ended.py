"""Arms that have stopped or been closed stay so. All patients are invented."""

import numpy as np
import pytest

import dosefind
from dosefind.study.history import History
from dosefind.study.meeting import held_again
from tests.arms.designs import BLRM, CRM, two_arms
from tests.arms.test_later_patients import ENDED, LATER, listing, quick  # noqa: F401
from tests.arms.test_rules import APART, BEHIND, random_outcomes

POOLED = two_arms(BLRM | {"shift": {"BID": {"mean": 0, "sd": 0}}}, stop={"max_patients": 24})
RESCUED = "BID: 1TTN; QD: 1NNN 1NNN 1NNN"
"""BID stops on its own cohort, but the pooled curve would take it up again."""


@pytest.fixture(autouse=True)
def few_trials(monkeypatch):
    monkeypatch.setattr("dosefind.study.characteristics.ARMS_TRIALS", 20)


def advice(result, arm="BID"):
    return tuple(getattr(result, "recommendation", result).arms[arm].advice)


def codes(result):
    return [warning.code for warning in result.warnings]


def test_recommend_is_told_of_an_earlier_stop():
    assert advice(dosefind.recommend(POOLED, "BID: 1TTN")) == ("stop", None, "too-toxic")
    untold = dosefind.recommend(POOLED, RESCUED)
    assert (untold.arms["BID"].dose, "kept-open" in codes(untold)) == (10, True)
    for current in ("BID=too-toxic", "QD=10; bid = 10 Too toxic", {"BID": "too-toxic"}):
        told = dosefind.recommend(POOLED, RESCUED, current=current)
        assert advice(told) == ("stop", None, "too-toxic")
        assert "kept-open" not in codes(told)
    assert [arm["ended"] for arm in told.to_dict()["arms"]] == [None, "too-toxic"]
    assert dosefind.verify(POOLED, RESCUED, current=current).passed


def test_a_stop_for_toxicity_goes_on_barring_an_arm_that_is_as_intense():
    design = POOLED | {"arm": [{"name": "QD", "as_intense_as": "BID"}, {"name": "BID"}]}
    assert advice(dosefind.recommend(design, RESCUED), "QD")[0] != "stop"
    found = dosefind.recommend(design, RESCUED, current="BID=too-toxic")
    assert advice(found, "QD") == ("stop", None, "too-toxic")


@pytest.mark.parametrize(
    ("data", "while_open", "once_closed"),
    [
        (None, ("wait", None, None), ("stop", None, "not-established")),
        ("QD: 1NNN", ("wait", None, None), ("stop", None, "not-established")),
        ("QD: 1NNN 2NNN", ("start", 10, None), ("start", 10, None)),
        ("QD: 1NNN 2NNN; BID: 1NNN", ("stay", 10, None), ("stay", 10, None)),
        ("QD: 1NNN 2NNP", ("wait", None, None), ("wait", None, None)),  # 20 may yet be cleared.
    ],
)
def test_an_arm_does_not_wait_behind_a_closed_one(data, while_open, once_closed):
    design = two_arms(APART, bid=BEHIND)
    assert advice(dosefind.recommend(design, data)) == while_open
    assert advice(dosefind.recommend(design, data, current="QD=closed")) == once_closed


@pytest.mark.parametrize("how", ["stopped", "stopped-and-closed", "too-toxic", "closed"])
def test_no_ended_arm_gets_a_cohort_or_backfill(how):
    design, rng = two_arms(CRM, bid={"behind": "QD"}, **LATER), np.random.default_rng(5)
    for number in range(30):
        name = ("QD", "BID")[number % 2]
        result = dosefind.recommend(design, random_outcomes(rng, 0.05), current={name: how})
        arm = result.arms[name]
        assert (arm.action in ("stop", "wait"), arm.decision.backfill) == (True, ())
        assert not arm.expansion or how == "stopped"
        assert arm.dose is None or how.startswith("stopped")
        assert any(words in str(arm) for words in ("reopen", "has closed", "No further cohort"))


def test_a_closed_arm_has_no_expansion_places(listing):  # noqa: F811
    design, closed = two_arms(BLRM, **LATER), "QD=stopped-and-closed"
    before = dosefind.recommend(design, listing(ENDED)).arms["QD"]
    after = dosefind.recommend(design, listing(ENDED), current=closed).arms["QD"]
    assert (after.advice, after.advice.expansion) == (before.advice, ())
    low, high = before.advice.expansion
    data = listing(f"{ENDED}, QD {low:g} NNN expansion, QD {high:g} NNN expansion")
    arm = dosefind.recommend(design, data, current=closed).arms["QD"]
    assert [(e.action, e.cause, e.places) for e in arm.expansion] == [("pause", "closed", 0)] * 2
    assert arm.action == "stop"


def test_a_study_remembers_a_stop_until_the_committee_reopens_the_arm(tmp_path):
    study = dosefind.Study.start(tmp_path, POOLED)
    assert advice(study.meet("BID: 1TTN")) == ("stop", None, "too-toxic")
    study.decide({"QD": 10}, reason="Exposure is lower once a day.")
    with pytest.raises(dosefind.InputError, match="the record says"):
        study.meet(RESCUED, current="BID=closed")
    meeting = study.meet(RESCUED)
    assert advice(meeting) == ("stop", None, "too-toxic")
    longer = POOLED | {"stop": {"max_patients": 30}}
    assert advice(study.amend(longer, preview=True).after) == ("stop", None, "too-toxic")
    decision = {"QD": meeting.recommendation.arms["QD"].dose, "BID": "reopen"}
    with pytest.raises(dosefind.InputError, match=r"reopen the arm \(BID\) departs"):
        study.decide(decision)
    study.decide(decision, reason="Both DLTs were adjudicated as unrelated.")
    assert advice(study.meet(RESCUED)) == ("stay", 10, None)
    with pytest.raises(dosefind.InputError, match="has not ended"):
        study.decide(decision, reason="Again.")
    assert (study.verify().failures, study.verify().warnings) == ((), ())


def test_a_full_arm_goes_on_once_it_is_given_more_patients(tmp_path):
    study = dosefind.Study.start(tmp_path, two_arms(CRM, bid={"stop": {"max_patients": 3}}))
    assert advice(study.meet("QD: 1NNN; BID: 1NNN"))[0] == "stop"
    study.decide({"QD": 20})
    study.amend(two_arms(CRM), "BID is to have as many patients as QD.")
    assert advice(study.meet("QD: 1NNN 2NNN; BID: 1NNN")) == ("escalate", 20, None)


def test_a_meeting_that_was_stored_without_the_closure_is_repeated_as_given(tmp_path, monkeypatch):
    study = dosefind.Study.start(tmp_path, two_arms(CRM))
    study.meet("QD: 1NNN; BID: 1NNN")
    study.decide({"QD": 20, "BID": "close"}, reason="No supply.")
    with monkeypatch.context() as earlier:
        earlier.setattr("dosefind.study.arms.ended_after", lambda *_: {})
        assert advice(study.meet("QD: 1NNN 2NNN; BID: 1NNN")) == ("escalate", 20, None)
    check, history = study.verify(), History.of(tmp_path)
    assert (check.passed, codes(check)) == (True, ["arm-closed"])
    assert advice(held_again(history, history.meetings[1].entry))[0] == "escalate"
    study.decide({"QD": 40})
    meeting = study.meet("QD: 1NNN 2NNN 3NNN; BID: 1NNN")
    assert advice(meeting) == ("stop", None, "closed-early")


def test_no_simulated_arm_reopens():
    careless = {"name": "QD", "cohort_size": 6, "limits": {"overdose": False}}
    design = POOLED | {
        "arm": [{"name": "BID"}, careless],
        "limits": {"eliminate": False, "overdose": 0.1},
    }
    design["stop"] = {"max_patients": 48, "too_toxic": False}
    design["arm"][0]["pace"] = 100  # So its second turn comes before QD has had two.
    first = "BID: 1TTT; QD: 1" + "N" * 6
    assert advice(dosefind.recommend(design, first)) == ("stop", None, "too-toxic")
    assert advice(dosefind.recommend(design, f"{first} 1{'N' * 12}"))[0] == "stay"
    found = dosefind.simulate(design, {"BID": [1] * 4, "QD": [0] * 4}, trials=3)
    (bid,), (qd,) = (arm.scenarios for arm in found.arms.values())
    assert (bid.sample_size, bid.no_dose, qd.sample_size) == (3, 1, 48)
