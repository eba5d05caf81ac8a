"""Rolling six, against table 2 of Frankel and others (2020), JAMA Network Open 3, e204787."""

import pytest

import dosefind
from tests.policies.support import at_second_dose

DESIGN = {"doses": [1, 2, 3], "target": 0.25, "model": {"type": "rolling-6"}}
PUBLISHED = [  # Enrolled, known outcomes, DLTs.
    *(((n, 0, 0), "stay") for n in range(1, 6)),
    *(((n, known, 0), "stay") for known in (1, 2) for n in range(known, 6)),
    *(((6, known, 0), "wait") for known in range(5)),
    *(((n, n, 0), "escalate") for n in (3, 4, 5)),
    ((4, 3, 0), "stay"),
    ((5, 3, 0), "stay"),
    ((5, 4, 0), "stay"),
    ((6, 5, 0), "escalate"),
    *(((n, known, 1), "stay") for n in range(1, 6) for known in range(1, n + 1)),
    *(((6, known, 1), "wait") for known in range(1, 6)),
    ((6, 6, 1), "escalate"),
    *(((n, known, 2), "de-escalate") for n in range(2, 7) for known in range(2, n + 1)),
]


def test_a_meeting_and_the_table_follow_the_published_decisions():
    design = dosefind.load_design(DESIGN)
    rows = dosefind.decision_table(design).pending_rows
    table = {(r.patients, r.patients - r.pending, r.dlts): r.action for r in rows}
    for (n, known, dlts), expected in PUBLISHED:
        result = dosefind.recommend(design, at_second_dose(known, dlts, n - known))
        assert result.action == expected, (n, known, dlts)
        assert table[n, known, dlts].replace("eliminate", "de-escalate") == expected


def test_the_dose_under_a_barred_one_needs_six():
    assert dosefind.recommend(DESIGN, "1NNN 2TT 1NP").advice[:2] == ("stay", 1)
    assert dosefind.recommend(DESIGN, "1NNN 2TT 1NPP").action == "wait"
    assert dosefind.recommend(DESIGN, "1NNN 2TT 1NNT").advice == ("stop", 1, "mtd")


def test_with_one_dose_it_is_selected_on_at_most_one_dlt_in_six():
    p = 0.2
    (found,) = dosefind.simulate(DESIGN | {"doses": [1]}, [[p]]).scenarios
    assert found.selected[0] == pytest.approx((1 - p) ** 6 + 6 * p * (1 - p) ** 5)


def test_its_patients_come_one_at_a_time():
    with pytest.raises(dosefind.InputError, match=r"rolling six design's\. Write 1"):
        dosefind.load_design(DESIGN | {"cohort_size": 3})
