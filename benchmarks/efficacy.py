"""Designs with [efficacy], on one core. The true rates are those of Lin and others (2020)."""

from collections.abc import Iterator

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, timed
from benchmarks.simulation import TRIALS, seconds

TRUTH = {"A": {"dlt": [0.05, 0.12, 0.27, 0.35, 0.5], "response": [0.2, 0.35, 0.36, 0.37, 0.38]}}
TEN = {
    "A": {
        "dlt": [n / 20 for n in range(1, 11)],
        "response": [min(n / 10, 0.5) for n in range(1, 11)],
    }
}


def measure() -> Iterator[Row]:
    boin12, averaged = (
        dosefind.load_design(EXAMPLES / name / "design.toml").to_dict()
        for name in ("boin12", "efficacy")
    )
    emax = averaged | {"efficacy": {"model": {"type": "emax"}}}
    larger = {"doses": [10, 15, 20, 30, 40, 60, 80, 120, 160, 240], "stop": {"max_patients": 72}}
    timed_trial = averaged | {"accrual": {"gap": 7, "window": 28, "response_window": 56}}
    for name, design, truth, target in [
        ("BOIN12, 5 doses, 36 patients", boin12, TRUTH, 0.075),
        ("BOIN12, 10 doses, 72 patients", boin12 | larger, TEN, None),
        ("BLRM and 16 response curves, 5 doses, 36 patients", averaged, TRUTH, 0.5),
        ("The same in calendar time", timed_trial, TRUTH, None),
        ("BLRM and 36 response curves, 10 doses, 72 patients", averaged | larger, TEN, None),
        ("BLRM and an Emax curve, 5 doses, 36 patients", emax, TRUTH, None),
    ]:
        yield Row(f"{name}: 10,000 trials", seconds(design, truth, TRIALS), target)
    patients = EXAMPLES / "efficacy" / "patients.csv"
    for name, design in [("BOIN12", boin12), ("16 response curves", averaged), ("Emax", emax)]:
        analysis = timed(lambda design=design: dosefind.recommend(design, patients).to_dict())
        yield Row(f"{name}, 18 patients: whole analysis", analysis)
    files = EXAMPLES / "efficacy" / "design.toml", patients
    yield command("`dosefind recommend`, 16 response curves", "recommend", *files)
