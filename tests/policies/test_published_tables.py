"""The decision tables of i3+3, and of BOIN where 1 DLT in 3 stays."""

import dosefind
from tests.policies.support import CASES


def test_i3_plus_3():
    case = CASES["i3plus3-table-0.3"]
    design = {"doses": [1, 2, 3], "target": 0.3, "model": {"type": "i3+3"}}
    letters = {"escalate": "E", "stay": "S", "de-escalate": "D"}
    for n, expected in enumerate(case["outputs"]["table"], 3):
        results = (dosefind.recommend(design, f"2{'T' * y}{'N' * (n - y)}") for y in range(n + 1))
        found = (
            "U" if "eliminate" in r.doses[1].excluded_by else letters[r.action] for r in results
        )
        assert "".join(found) == expected


def test_bf_boin():
    model = {"type": "boin", "stay_on_1_of_3": True}
    rows = dosefind.decision_table({"doses": [1, 2], "target": 0.25, "model": model}).rows[2:]
    for key, expected in CASES["bf-boin-table1"]["outputs"].items():
        assert [getattr(row, key) for row in rows] == expected
