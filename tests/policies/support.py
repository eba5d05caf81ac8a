"""Published tables and runs of the R package BOIN, each with its source; and invented patients."""

import json
from pathlib import Path

CASES = json.loads(Path(__file__).with_name("published.json").read_text(encoding="utf-8"))
WINDOW = 100


def at_second_dose(known, dlts, pending, days=0):
    """After 3 patients without a DLT at the first. Each pending patient has had so many days."""
    first = [{"cohort": 1, "dose": 1, "dlt": "no", "followup": WINDOW}] * 3
    outcomes = [("yes", 1)] * dlts + [("no", WINDOW)] * (known - dlts)
    outcomes += [("pending", days)] * pending
    rows = first + [{"cohort": 2, "dose": 2, "dlt": dlt, "followup": day} for dlt, day in outcomes]
    return [row | {"patient": f"invented-{n}"} for n, row in enumerate(rows, 1)]
