"""The expansion: its calibration, a meeting, the table of evidence, and both parts simulated."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, timed
from dosefind.numerics.monitoring import pocock

FOLDER = EXAMPLES / "expansion"
RATES = {"acceptable": 0.2, "toxic": 0.4, "futile": 0.2, "active": 0.4}


def both(work: str, call: partial[object], *arguments: object) -> Row:
    return command(work, *arguments)._replace(python=timed(call))


def fresh_boundary(patients: int) -> object:
    pocock.cache_clear()
    return dosefind.calibrate.monitoring(patients, 0.2)


def measure() -> Iterator[Row]:
    for patients in (20, 200):
        call = partial(fresh_boundary, patients)
        options = ("--patients", patients, "--acceptable", 0.2)
        yield both(f"A boundary for {patients} patients", call, "calibrate", "monitoring", *options)
    for doses in (2, 4):
        flags = [f"--{name}={value}" for name, value in (RATES | {"doses": doses}).items()]
        call = partial(dosefind.calibrate.expansion, **RATES, doses=doses)
        yield both(f"MERIT, {doses} doses", call, "calibrate", "expansion", *flags)

    design, scenarios = FOLDER / "design.toml", FOLDER / "scenarios.csv"
    header, *rows = (FOLDER / "patients.csv").read_text().splitlines()
    later = [row for row in rows if ",expansion," in row]
    with TemporaryDirectory() as folder:
        for copies in (0, 15):
            data = Path(folder, "patients.csv")
            listed = [*rows, *(f"{copy}{row}" for copy in range(copies) for row in later)]
            data.write_text("\n".join([header, *listed]))
            for verb in ("recommend", "evidence"):
                call = partial(getattr(dosefind, verb), design, data)
                yield both(f"{verb}, {len(listed)} patients", call, verb, design, data)
    for trials in (1_000, 10_000):
        call = partial(dosefind.simulate, design, scenarios, trials=trials, workers=1)
        options = ("--trials", trials, "--workers", 1)
        yield both(
            f"simulate, 3 × {trials:,} trials", call, "simulate", design, scenarios, *options
        )
