"""Designs and reference cases for the tests of efficacy. Other outcomes here are invented."""

import json
from pathlib import Path

CASES = {c["name"]: c for c in json.loads(Path(__file__).with_name("published.json").read_text())}
LEVELS = [1, 2, 3, 4, 5]
SKELETON = {"type": "crm", "skeleton": [0.03, 0.07, 0.14, 0.23, 0.35], "sd": 0.7}


def boin12(**changes):
    design = {"doses": LEVELS, "target": 0.35, "model": {"type": "boin12"}}
    return design | {"stop": {"max_patients": 36}} | changes


def averaged(**changes):
    design = {"doses": LEVELS, "interval": [0.2, 0.35], "model": SKELETON, "efficacy": {}}
    return design | {"stop": {"max_patients": 36}} | changes


def outcomes(patients, dlts, responses):
    """An outcome string with these counts by dose."""
    words = []
    for level, (n, y, r) in enumerate(zip(patients, dlts, responses, strict=True), 1):
        both = max(y + r - n, 0)
        letters = "B" * both + "T" * (y - both) + "E" * (r - both)
        words += [f"{level}{letters.ljust(n, 'N')}"] if n else []
    return " ".join(words)


def listing(*cohorts):
    """Rows from (dose, DLTs, responses), with a letter for each patient: y, n, p or x."""
    words = {"y": "yes", "n": "no", "p": "pending", "x": "not evaluable"}
    return [
        {"cohort": cohort, "dose": dose, "dlt": words[dlt], "response": words[response]}
        for cohort, (dose, dlts, responses) in enumerate(cohorts, 1)
        for dlt, response in zip(dlts, responses, strict=True)
    ]


def column(result, name):
    return [getattr(row, name) for row in result.doses]
