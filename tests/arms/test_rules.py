"""Each arm's own rules, its gate, toxicity across arms, and the wait rule."""

from itertools import product

import numpy as np
import pytest

import dosefind
from dosefind.arms.engine import ArmsEngine
from tests.arms.designs import BLRM, CRM, MODELS, SHIFTED, two_arms

BEHIND = {"behind": {"arm": "QD", "fold": 0.5}}
APART = BLRM | {"shift": {"BID": {"mean": -2, "sd": 0.1}}}
"""A model under which BID looks safe whatever happens in QD."""


def advice(design, data=None, arm="BID"):
    return tuple(dosefind.recommend(design, data).arms[arm].advice)


def test_each_arm_moves_from_its_own_dose():
    result = dosefind.recommend(two_arms(stop={}), "QD: 1NNN 2NNN 3NNN 4NNN; BID: 1NNN")
    assert [(arm.action, arm.dose) for arm in result.arms.values()] == [
        ("stay", 80),
        ("escalate", 20),
    ]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (None, ("wait", None, None)),
        ("QD: 1NNN", ("wait", None, None)),  # Half of 10 is no dose.
        ("QD: 1NNN 2NN", ("wait", None, None)),  # Two patients clear nothing.
        ("QD: 1NNN 2NNN", ("start", 10, None)),
        ("QD: 1NNN 2NNN; BID: 1NNN", ("stay", 10, None)),
        ("QD: 1NNN 2NNN 3NNN; BID: 1NNN", ("escalate", 20, None)),
        ("QD: 1NNN 2NNN 3NTT; BID: 1NNN", ("stay", 10, None)),
        ("QD: 1NNN 2NNN 2TTT; BID: 1NNN", ("wait", None, None)),  # 20 is no longer cleared.
        ("QD: 1TTT", ("stop", None, "too-toxic")),
        ("QD: 1NNN 1NNN 1NNN 1NNN", ("stop", None, "not-established")),
    ],
)
def test_the_gate(data, expected):
    assert advice(two_arms(APART, bid=BEHIND), data) == expected


def test_the_gate_explains_itself():
    design = two_arms(APART, bid=BEHIND)
    first = dosefind.recommend(design, "QD: 1NNN").arms["BID"]
    assert "0.5 times what QD has cleared, which is 10" in first.decision.reason
    assert "Wait behind another arm" in str(first)
    assert [row.eligible for row in first.doses] == [False] * 4
    later = dosefind.recommend(design, "QD: 1NNN 2NNN; BID: 1NNN").arms["BID"]
    assert later.doses[1].excluded_by == ["behind"]


def test_a_full_arm_selects_within_its_gate():
    data = "QD: 1NNN 2NNN 3NNN 3TTT; BID: 1NNN 2NNN 2NNN 2NNN"
    assert advice(two_arms(APART), data)[:2] == ("stop", 20)
    assert advice(two_arms(APART, bid=BEHIND), data)[:2] == ("stop", 10)


def test_toxicity_bars_an_arm_that_is_as_intense_on_the_common_scale():
    data = "QD: 1NNN 2NNN 3TTT; BID: 1NNN"
    limits = {"overdose": False}
    assert advice(two_arms(APART, bid={"scale": 2}, limits=limits), data)[:2] == ("escalate", 20)
    design = two_arms(APART, bid={"scale": 2, "as_intense_as": "QD"}, limits=limits)
    arm = dosefind.recommend(design, data).arms["BID"]
    assert (arm.action, arm.doses[1].excluded_by) == ("stay", ["as_intense_as"])
    assert "as intense as 40 in QD, where 3 DLTs in 3 patients" in arm.decision.reason
    assert advice(design, "QD: 1TTT") == ("stop", None, "too-toxic")


def test_an_arm_whose_start_other_arms_have_barred_starts_lower():
    design = two_arms(bid={"start": 20}, limits={"overdose": 0.4})
    assert advice(design) == ("start", 20, None)
    arm = dosefind.recommend(design, "QD: 1NNN 1NNN 1NNN 2TTT 2TTN").arms["BID"]
    assert (arm.action, arm.dose, arm.doses[1].excluded_by) == ("start", 10, ["overdose"])
    with pytest.raises(dosefind.InputError, match="no patient could be treated"):
        dosefind.recommend(two_arms(bid={"start": 80}))


def random_outcomes(rng, pending=0.0):
    def arm():
        cohorts = range(rng.integers(0, 5))
        chances = [0.85 - pending, 0.15, pending]
        letters = ("".join(rng.choice([*"NTP"], rng.integers(1, 4), p=chances)) for _ in cohorts)
        return " ".join(f"{rng.integers(1, 5)}{each}" for each in letters)

    return {"QD": arm(), "BID": arm()}


@pytest.mark.parametrize("kind", ["crm", "blrm"])
def test_no_arm_passes_its_ceilings_or_its_gate_and_a_batch_agrees(kind):
    own = {"behind": "QD", "as_intense_as": "QD", "limits": {"max_fold": 2}}
    design = dosefind.load_design(two_arms(MODELS[kind], bid=own, stop={"max_patients": 9}))
    rng, doses, seen = np.random.default_rng(7), design.arms[0].design.doses, set()
    engine = ArmsEngine(design, design.rules_on())
    for _ in range(80):
        result = dosefind.recommend(design, random_outcomes(rng))
        qd, bid = result.arms.values()
        for index, arm in enumerate((qd, bid)):
            assert arm.decision.reason
            found = engine.decide(index, result.states)
            assert (found.dose, found.status) == (
                arm.verdict.trace.decisions.dose,
                arm.verdict.trace.decisions.status,
            )
            if arm.action not in ("stop", "wait"):
                now = -1 if arm.trial.current is None else doses.index(arm.trial.current)
                assert doses.index(arm.dose) <= now + 1
                assert arm.dose <= (arm.trial.current or 10) or arm.doses[now].evaluated >= 3
        unsafe = {"overdose", "eliminate", "too_toxic"}
        cleared = [
            row.dose
            for row in qd.doses
            if row.evaluated >= 3 and row.dlts <= 0.35 * row.evaluated
            if not unsafe & set(row.excluded_by)
        ]
        assert (bid.dose or 0) <= max(cleared, default=0)
        seen.add(bid.action)
    assert seen >= {"start", "wait", "stop", "de-escalate"}


@pytest.mark.parametrize("model", [SHIFTED, CRM])
def test_an_arm_waits_just_when_any_pending_outcome_could_change_its_advice(model):
    design = dosefind.load_design(two_arms(model, bid={"behind": "QD"}, stop={}))
    rng, waited_for_other = np.random.default_rng(3), False
    cases = [random_outcomes(rng, 0.15) for _ in range(14)]
    for data in [{"QD": "1NNN 2NNP", "BID": "1NNN"}, *cases]:
        text = "; ".join(f"{arm}: {outcomes}" for arm, outcomes in data.items())
        if not 0 < text.count("P") <= 3:
            continue
        result = dosefind.recommend(design, text)
        ways = product("NT", repeat=text.count("P"))
        after = [dosefind.recommend(design, text.replace("P", "{}").format(*way)) for way in ways]
        listed = {tuple(own.advice for own in way.arms) for way in result.possibilities}
        assert listed == {tuple(arm.advice for arm in each.arms.values()) for each in after}
        for name, arm in result.arms.items():
            then = {each.arms[name].advice for each in after}
            assert then == {arm.advice} or arm.action == "wait"
            waited_for_other |= len(then) > 1 and "P" not in data[name]
    assert waited_for_other
    assert advice(design, "QD: 1NNN 2NNN 3NNN 4NNP; BID: 1NNN")[:2] == ("escalate", 20)


def test_a_patient_in_follow_up_informs_the_other_arm_in_part():
    def mean(dlt, days):
        rows = [{"arm": "QD", "dose": 10, "dlt": dlt, "followup": days}]
        return dosefind.recommend(two_arms(followup={"window": 28}), rows).arms["BID"].doses[0].mean

    assert mean("pending", 1) > mean("pending", 14) > mean("no", 28)
