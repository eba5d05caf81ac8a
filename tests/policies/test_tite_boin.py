"""TITE-BOIN, against table 1 of Yuan and others (2018)."""

import random

import pytest

import dosefind
from dosefind.verification.comparators import check_comparator
from dosefind.verification.subject import Subject
from tests.policies.support import CASES, WINDOW, at_second_dose

TABLE = CASES["tite-boin-table-0.2"]
DESIGN = {
    "doses": [1, 2, 3],
    "target": 0.2,
    "model": {"type": "boin"},
    "followup": {"window": WINDOW},
}


def test_the_decision_table_is_the_published_one():
    rows = dosefind.decision_table(DESIGN, patients=15).pending_rows
    ours = {(row.patients, row.dlts, row.pending): row for row in rows}
    for n, y, pending, action, stft in TABLE["outputs"]["rows"]:
        row = ours[n, y, pending]
        assert row.action == action.split()[0].replace("suspend", "wait"), (n, y, pending)
        assert row.stft == (stft and pytest.approx(stft, abs=TABLE["tolerance"]))


def test_a_meeting_follows_the_published_table():
    design = dosefind.load_design(DESIGN)

    def action(n, y, pending, stft):
        data = at_second_dose(n - pending, y, pending, WINDOW * stft / max(pending, 1))
        return dosefind.recommend(design, data).action

    for n, y, pending, published, stft in TABLE["outputs"]["rows"]:
        expected = published.split()[0]
        expected = {"suspend": "wait", "eliminate": "de-escalate"}.get(expected, expected)
        if stft is None:
            assert {action(n, y, pending, share * pending) for share in (0, 0.99)} == {expected}
        else:
            side = 0.01 if expected == "escalate" else -0.01
            assert action(n, y, pending, stft + side) == expected
            assert action(n, y, pending, stft - side) == "stay"


def test_nobody_is_dosed_where_only_pending_patients_keep_the_dose_open():
    """At a target of 0.3, 3 DLTs in 3 eliminate a dose and 3 in 6 do not."""
    data = [{"dose": 1, "dlt": dlt, "followup": 5} for dlt in ["yes"] * 3 + ["pending"] * 3]
    result = dosefind.recommend(DESIGN | {"target": 0.3}, data)
    assert result.action == "wait"
    assert "only its pending patients keep it from being barred" in result.decision.reason


def test_patients_who_left_keep_no_dose_open_and_are_not_waited_for():
    rows = [{"dose": 1, "dlt": dlt, "followup": 5} for dlt in ["yes"] * 3 + ["off study"] * 3]
    assert dosefind.recommend(DESIGN | {"target": 0.3}, rows).advice == ("stop", None, "too-toxic")
    assert dosefind.recommend(DESIGN, rows[3:]).advice[:2] == ("stay", 1)


def test_the_reason_and_the_report_give_the_follow_up(tmp_path):
    result = dosefind.recommend(DESIGN, at_second_dose(6, 1, 3, 40))
    assert "3 pending, followed for 1.20 windows" in result.decision.reason
    result.report(tmp_path / "meeting.html")
    assert "Escalate if STFT ≥ 0.77" in (tmp_path / "meeting.html").read_text("utf-8")
    assert "more than half" in dosefind.recommend(DESIGN, at_second_dose(1, 0, 2)).decision.reason


@pytest.mark.parametrize("kind", ["boin", "rolling-6"])
def test_random_trials_agree_with_the_restatement_in_verify(kind):
    rng, actions = random.Random(5), set()
    design = dosefind.load_design(DESIGN | {"model": {"type": kind}})
    for _ in range(150):
        known = rng.randint(0, 8 if kind == "boin" else 5)
        data = at_second_dose(
            known, rng.randint(0, min(known, 2)), rng.randint(1, 3), rng.randint(0, 99)
        )
        if rng.random() < 0.4:
            data[-1]["dlt"] = "off study"
        result = dosefind.recommend(design, data)
        assert all(check.passed for check in check_comparator(Subject(result))), data
        actions.add(result.action)
    assert actions == {"escalate", "stay", "de-escalate", "wait"}


def test_adaptive_weights_are_refused():
    with pytest.raises(dosefind.InputError, match="no adaptive weights"):
        dosefind.load_design(DESIGN | {"followup": {"window": 28, "weight": "adaptive"}})
