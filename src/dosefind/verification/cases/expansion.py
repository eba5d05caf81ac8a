"""The expansion: its boundary, the size of a randomised comparison, and its rule."""

from collections.abc import Iterator
from functools import partial

import dosefind
from dosefind.verification.cases.case import ALGEBRA, BY_RULE, Case, design, printed
from dosefind.verification.check import Basis

_BOIN = design(
    {"type": "boin"},
    3,
    stop={"max_patients": 12},
    expansion={"doses": [20, 40], "toxicity": {"acceptable": 0.2, "false_stop": 0.05}},
)
_ESCALATION = [(10, 3, 0), (20, 3, 0), (40, 6, 1)]
_ACTIONS = {
    "no DLT at two doses": ([(20, 6, 0, 0), (40, 6, 0, 0)], "expand: continue, continue"),
    "4 DLTs in 6": ([(20, 6, 0, 0), (40, 6, 4, 0)], "expand: continue, pause"),
    "4 DLTs in 6 at the lower dose": ([(20, 6, 4, 0), (40, 6, 0, 0)], "pause: pause, pause"),
    "3 DLTs in 4, and 1 pending": ([(20, 6, 0, 0), (40, 4, 3, 1)], "expand: continue, wait"),
}


def _actions(expansion: list[tuple[int, int, int, int]]) -> str:
    names = ("part", "cohort", "dose", "patients", "dlts", "pending")
    rows = [("escalation", place, *row, 0) for place, row in enumerate(_ESCALATION, 1)]
    rows += [("expansion", 4, *row) for row in expansion]
    result = dosefind.recommend(_BOIN, [dict(zip(names, row, strict=True)) for row in rows])
    return f"{result.action}: {', '.join(dose.action for dose in result.expansion)}"


def cases() -> Iterator[Case]:
    yield Case(
        "planning",
        "A boundary that only 3 DLTs in 3 cross: its false stops",
        ALGEBRA,
        0.2**3,
        lambda: dosefind.calibrate.monitoring(3, 0.2, 0.01).false_stop,
    )
    stop_at = [None, None, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 8, 8, 9]
    yield Case(
        "planning",
        "A boundary for 20 patients: its chance of a stop at 20% and 40%",
        printed("clinfun 1.1.5, toxbdry", 9),
        [0.051920150, 0.580289589],
        lambda: [
            each.p_stop
            for each in dosefind.calibrate.monitoring(
                20, 0.2, stop_at=stop_at, rates=[0.2, 0.4]
            ).rates
        ],
    )

    def merit() -> tuple[int, int, int]:
        size = dosefind.calibrate.expansion(
            acceptable=0.2, toxic=0.4, futile=0.2, active=0.4, alpha=0.1, power=0.6
        )
        return size.patients, size.max_dlts, size.min_responses

    published = Basis("Yang and others (2024), table 2, as quoted in mdanderson-stats")
    yield Case("planning", "MERIT: patients, DLTs and responses", published, [26, 7, 9], merit)
    for name, (rows, expected) in _ACTIONS.items():
        yield Case("decision", f"Expansion, {name}", BY_RULE, expected, partial(_actions, rows))
