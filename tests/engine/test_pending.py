"""The wait rule, against every resolution written out as a trial of its own."""

import random
from itertools import product

import pytest

import dosefind
from tests.designs import blrm, codes, crm, fixed

FOLLOWUP = {"window": 28}


def outcome(design, data):
    result = dosefind.recommend(design, data)
    return result.action, result.dose


def written_out(design, data):
    template = data.replace("P", "{}")
    return {outcome(design, template.format(*way)) for way in product("NT", repeat=data.count("P"))}


@pytest.mark.parametrize("seed", range(3))
def test_a_decision_stands_only_if_every_resolution_gives_it(seed):
    rng, waits = random.Random(seed), []
    for _ in range(25):
        design = crm(
            stop={"max_patients": rng.choice([12, 30])}, limits={"coherent": rng.random() < 0.7}
        )
        cohorts = [
            [str(rng.randint(1, 3)), *rng.choices("NNNT", k=3)] for _ in range(rng.randint(2, 5))
        ]
        for _ in range(rng.randint(1, 3)):
            rng.choice(cohorts[-3:])[rng.randint(1, 3)] = "P"
        data = " ".join(map("".join, cohorts))
        result, ways = dosefind.recommend(design, data), written_out(design, data)
        assert {(p.advice.action, p.advice.dose) for p in result.possibilities} == ways, data
        if result.action != "wait":
            assert ways == {(result.action, result.dose)}, data
        elif len({way.advice for way in result.possibilities}) == 1:
            assert "On what is known" in result.decision.reason, data
        waits.append(result.action == "wait")
    assert 0 < sum(waits) < len(waits)


def test_waiting_gives_no_dose_and_lists_the_possibilities():
    result = dosefind.recommend(crm(), "1NNP").to_dict()
    assert (result["decision"]["action"], result["decision"]["dose"]) == ("wait", None)
    listed = [(p["dlts"][0], p["action"], p["dose"]) for p in result["possibilities"]]
    assert listed == [(0, "escalate", 2), (1, "stay", 1)]


def test_a_stop_that_nothing_can_undo_does_not_wait():
    assert outcome(crm(), "1TTTTTP") == ("stop", None)


def test_without_followup_a_pending_patient_adds_nothing():
    known, pending = (dosefind.recommend(crm(), data) for data in ("1NNN 2NT", "1NNN 2NTP"))
    assert pending.posterior.mean.tolist() == known.posterior.mean.tolist()


def patients(*rows):
    keys = "cohort", "dose", "dlt", "followup", "backfill"
    return [dict(zip(keys, (*row, "no")[:5], strict=True)) for row in rows]


def test_pending_backfill_warns_instead_of_waiting():
    main = [(c, c, "no", 28) for c in (1, 2) for _ in range(3)]
    backfill = [(3, 1, "pending", 5, "yes")] * 3
    for design in (crm(), crm(followup=FOLLOWUP)):
        result = dosefind.recommend(design, patients(*main, *backfill))
        assert (result.action, result.dose) == ("escalate", 3)
        assert "pending-matters" in codes(result)
    unmoved = fixed([0.01, 0.02, 0.25], limits={"eliminate": False})
    assert "pending-matters" not in codes(dosefind.recommend(unmoved, patients(*main, *backfill)))


def test_followup_lets_a_trial_go_on_but_not_stop():
    rows = patients(*[(1, 1, "no", 28)] * 3, *[(2, 2, "no", 28)] * 3, *[(3, 2, "pending", 20)] * 3)
    assert outcome(crm(followup=FOLLOWUP), rows) == ("escalate", 3)
    assert outcome(crm(followup=FOLLOWUP, stop={"max_patients": 9}), rows) == ("wait", None)


@pytest.mark.parametrize("weight", ["linear", "adaptive"])
@pytest.mark.parametrize("make", [crm, blrm])
def test_a_patient_dosed_today_leaves_the_posterior_unchanged(make, weight):
    design = make(followup=FOLLOWUP | {"weight": weight})
    rows = [(1, 1, "no", 28), (1, 1, "yes", 0), (1, 1, "pending", 9)]
    before = dosefind.recommend(design, patients(*rows))
    after = dosefind.recommend(design, patients(*rows, (2, 1, "pending", 0)))
    assert after.posterior.mean.tolist() == before.posterior.mean.tolist()


def test_twenty_pending_patients_are_summarised_by_their_extremes():
    result = dosefind.recommend(blrm(), "1NNN 2NNN 3NNPPP 4NNNPPP 5NNTPPPP 6NNPPPP 7NPPPPPP")
    assert result.action == "wait"
    assert not result.pending_analysis.complete
    assert [sum(p.dlts) for p in (result.possibilities[0], result.possibilities[-1])] == [0, 20]
