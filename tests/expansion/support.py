"""Invented trials that have both parts."""

from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "expansion"
TOXICITY = {"acceptable": 0.2, "false_stop": 0.05}
STOP_AT = [None, None, 3, 4, 4, 4, 5, 5, 5, 6, 6, 6, 7, 7, 7, 8, 8, 8, 9, 9]
"""For 20 patients and TOXICITY, from references.json."""
MODELS = {
    "boin": {"type": "boin"},
    "crm": {"type": "crm", "skeleton": [0.05, 0.12, 0.25, 0.5], "variance": 1.34},
    "blrm": {"type": "blrm", "reference_dose": 40, "mean": [-1.4, 0], "sd": [1.5, 1]},
}
ESCALATION = [(10, "NNN"), (20, "NNN"), (40, "NNN"), (80, "TTT"), (40, "NNN")]
"""It fills a trial of 15, and each model selects 40."""


def design(model="boin", *, top=(), **expansion):
    return {
        "doses": [10, 20, 40, 80],
        "unit": "mg",
        "target": 0.3,
        "model": MODELS[model],
        "stop": {"max_patients": 15},
        "expansion": {"patients": 20, "toxicity": TOXICITY} | expansion,
    } | dict(top)


def listing(expansion, escalation=ESCALATION):
    """`expansion` has the outcomes at each dose: N, T, P (pending) or X (not evaluable)."""
    words = {"N": "no", "T": "yes", "P": "pending", "X": "NE"}
    cohorts = [("escalation", n, *cohort) for n, cohort in enumerate(escalation, 1)]
    cohorts += [("expansion", None, *arm) for arm in expansion.items()]
    rows = [
        {"part": part, "cohort": cohort, "dose": dose, "dlt": words[letter]}
        for part, cohort, dose, letters in cohorts
        for letter in letters
    ]
    return [{"patient": f"P{number}"} | row for number, row in enumerate(rows, 1)]


def actions(result):
    return {dose.dose: dose.cause or dose.action for dose in result.decision.expansion}
