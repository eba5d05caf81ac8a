"""The 3+3 design, decision by decision."""

import pytest

import dosefind


def design(model=None, **more):
    return {"doses": [1, 2, 3], "target": 0.25, "model": {"type": "3+3", **(model or {})}, **more}


@pytest.mark.parametrize(
    ("outcomes", "advice"),
    [
        ("1NNN", ("escalate", 2, None)),
        ("1NN", ("stay", 1, None)),
        ("1NNT", ("stay", 1, None)),
        ("1NNT 1NN", ("stay", 1, None)),
        ("1NNT 1NNN", ("escalate", 2, None)),
        ("1NNT 1NNT", ("stop", None, "too-toxic")),
        ("1NNN 2TT", ("de-escalate", 1, None)),
        ("1NNN 2NTT 1NNT", ("stop", 1, "mtd")),
        ("1NNT 1NNN 2NTT", ("stop", 1, "mtd")),
        ("1NNN 2NNN 3TTT 2NTT", ("de-escalate", 1, None)),
        ("1NNN 2NTT 1NTT", ("stop", None, "too-toxic")),
        ("1NNN 2NNN 3NNN", ("stop", 3, "not-reached")),
        ("1NNN 2NTT 3NNN", ("de-escalate", 1, None)),
    ],
)
def test_with_deescalation(outcomes, advice):
    result = dosefind.recommend(design(), outcomes)
    assert result.advice == advice
    assert result.decision.reason.lower().startswith(advice[0])


def test_without_deescalation_a_passed_dose_is_selected_at_once():
    result = dosefind.recommend(design({"deescalation": False}), "1NNN 2NTT")
    assert result.advice == ("stop", 1, "mtd")


@pytest.mark.parametrize("deescalation", [True, False])
def test_a_dose_below_the_start_is_given_before_it_is_selected(deescalation):
    second = design({"deescalation": deescalation}, start=2)
    assert dosefind.recommend(second).advice[:2] == ("start", 2)
    assert dosefind.recommend(second, "2NTT").advice[:2] == ("de-escalate", 1)
    assert dosefind.recommend(second, "2NTT 1NNN").action == ("stay" if deescalation else "stop")


def test_expand_top():
    expanded = design({"expand_top": True})
    assert dosefind.recommend(expanded, "1NNN 2NNN 3NNN").advice[:2] == ("stay", 3)
    assert dosefind.recommend(expanded, "1NNN 2NNN 3NNN 3NNT").advice[:2] == ("stop", 3)


def test_a_full_trial_selects_only_a_passed_dose():
    assert dosefind.recommend(design(stop={"max_patients": 6}), "1NNN 2NNT").dose == 1
    assert dosefind.recommend(design(stop={"max_patients": 3}), "1NNT").dose is None


def test_table():
    rows = dosefind.decision_table(design()).rows
    assert [row[:4] for row in (rows[2], rows[5])] == [(3, 0, 2, 2), (6, 1, 2, 2)]
