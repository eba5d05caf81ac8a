"""BOIN12 against its paper, runs of escalation, and a second statement of its rules."""

import numpy as np
import pytest

import dosefind
from dosefind.verification.comparators import check_comparator
from dosefind.verification.subject import Subject
from tests.efficacy.support import CASES, boin12, column, listing, outcomes


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith("boin12-next")])
def test_next_dose_and_desirability(name):
    case = CASES[name]
    result, expected = dosefind.recommend(boin12(), case["inputs"]["outcomes"]), case["outputs"]
    assert column(result, "desirability") == pytest.approx(expected["desirability"], abs=1e-8)
    if expected.get("right_answer") == "stop":
        assert result.advice == ("stop", None, "too-toxic")
    else:
        assert result.dose == expected["next_dose"]


def test_the_published_table_of_ranks():
    expected = CASES["boin12-table3"]["outputs"]
    table = dosefind.decision_table(boin12(), patients=9)
    rows = table.desirability_rows
    assert [[r.patients, r.dlts, r.responses, r.rank or "E"] for r in rows] == [
        row[:4] for row in expected["rows"]
    ]
    scores = [row[4] for row in expected["rows"]]
    assert [row.desirability for row in rows] == pytest.approx(scores, abs=1e-9)
    assert table.boundaries == pytest.approx(expected["boundaries"])
    assert "29.5" in str(table)


def test_the_published_selection():
    case = CASES["boin12-obd-supplement"]
    counts = [case["inputs"][key] for key in ("n", "dlt", "responses")]
    result = dosefind.recommend(boin12(stop={"max_patients": 30}), outcomes(*counts))
    assert result.advice == ("stop", case["outputs"]["obd"], "best-dose")
    assert result.doses[3].utility == pytest.approx(100 * (7.2 + 1) / (12 + 2))


def simulated(case, trials):
    truth = {"dlt": case["inputs"]["true_tox"], "response": case["inputs"]["true_eff"]}
    return dosefind.simulate(boin12(), {"A": truth}, trials=trials, workers=1).scenarios[0]


def test_characteristics_match_an_independent_simulation():
    case = CASES["boin12-oc-own-scenario1"]
    found, expected = simulated(case, 40_000), case["outputs"]
    # The case's tolerance is for one run of 40,000 trials, and here there are two.
    selected = 100 * np.append(found.no_dose, found.selected)
    wanted = expected["select_pct_none_then_doses"]["posterior_mean"]
    assert selected == pytest.approx(wanted, abs=0.8 * 2**0.5)
    assert found.patients == pytest.approx(expected["patients"], abs=0.15 * 2**0.5)


@pytest.mark.parametrize("name", [name for name in CASES if "oc-published" in name])
def test_the_published_characteristics(name):
    found, expected = simulated(CASES[name], 10_000), CASES[name]["outputs"]
    assert found.benefit.best_dose == (expected["obd"],)
    assert 100 * found.correct == pytest.approx(expected["select_obd_pct"], abs=3.5)
    assert found.patients[expected["obd"] - 1] == pytest.approx(
        expected["patients_at_obd"], abs=0.7
    )
    assert found.patients_by_band[2] == pytest.approx(expected["patients_overdosed"], abs=0.4)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ("1EEE 1EEE 1EEE", ("escalate", 2, None)),  # Explores after nine.
        ("1EEE 1EEE", ("stay", 1, None)),
        ("1NNN 2NNT 2NTN", ("de-escalate", 1, None)),  # Not up, and 0.113 beats 0.013.
        ("1NNN 1NNN 1NNN 2TTN", ("stop", None, "futile")),  # It must go down, and cannot.
    ],
)
def test_moves_worked_by_hand(data, advice):
    result = dosefind.recommend(boin12(), data)
    assert result.advice == advice
    assert result.decision.reason


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"efficacy": {"utility": {"both": 35, "neither": 30}}},
        {"efficacy": {"utility": {"both": 55.5}, "futile": False}, "stop": {"max_patients": 12}},
        {"limits": {"coherent": True}, "stop": {"enough": {"patients_at_dose": 6}}},
    ],
)
def test_any_listing_gets_the_decision_of_the_plain_rules(changes):
    rng, design = np.random.default_rng(12), dosefind.load_design(boin12(**changes))

    def letters(chances):
        return "".join(rng.choice(list("ynpx"), 3, p=chances))

    for _ in range(60):
        doses = 1 + np.abs(rng.integers(-1, 2, rng.integers(1, 9)).cumsum()) % 5
        cohorts = [
            (int(d), letters([0.25, 0.7, 0, 0.05]), letters([0.2, 0.65, 0.1, 0.05])) for d in doses
        ]
        result = dosefind.recommend(design, listing(*cohorts))
        assert [c for c in check_comparator(Subject(result)) if not c.passed] == [], cohorts
        assert result.decision.reason
        assert result.dose is None or result.doses[int(result.dose) - 1].eligible
