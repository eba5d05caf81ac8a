"""Each kind of design through Python and the command, at a usual size and at ten times that.

No code was tuned on these designs. They and their patients are invented. `app_edits` has the app.
"""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dosefind
from benchmarks.app_edits import listing
from benchmarks.harness import Row, command
from benchmarks.sampled import SEEDS, once
from benchmarks.verbs import saved, settings

BLRM = settings("BLRM")
COUNTS = {key: BLRM[key] for key in ("doses", "cohort_size", "stop")} | {"target": 0.28}
LATE = {"followup": {"window": 42}, "accrual": {"gap": 12}}
BACKFILL = {"backfill": {"cap": 100, "total": 16}, "accrual": {"gap": 5, "window": 21}}
EFFICACY = {"efficacy": {"at_least": 0.2}}
ORDINAL = {
    "type": "ordinal",
    "reference_dose": 120,
    "mean": [0.4, -1.1, 0.2],
    "sd": [1.6, 1.6, 0.6],
}
EFFTOX = {
    "type": "efftox",
    "mean": [-2.5, 1.5, 0, 1.5, 0, 0],
    "sd": [2, 1.5, 2, 1.5, 0.2, 1],
    "contour": {"response_if_no_dlt": 0.4, "dlt_if_all_respond": 0.6, "response": 0.6, "dlt": 0.25},
}
EXPANSION = {"doses": ["mtd-1", "mtd"], "toxicity": {"acceptable": 0.25, "false_stop": 0.1}}
ARMS = [{"name": "daily"}, {"name": "weekly", "behind": "daily"}]
TAU = {"tau": {"median": [0.3, 0.15], "log_sd": [0.4, 0.4]}}
CURVE = {"mean": [-1.8, 0], "sd": [1.4, 0.7]} | TAU
EARLIER = [("A", (20, 0), 6, 0), ("A", (60, 0), 9, 1), ("B", (0, 2), 8, 0), ("B", (0, 4), 12, 2)]
COMBINATION = {
    "interval": [0.2, 0.35],
    "cohort_size": 4,
    "stop": {"max_patients": 32},
    "drug": [{"name": "A", "doses": [15, 30, 45, 60]}, {"name": "B", "doses": [1, 2, 4]}],
    "model": {
        "type": "combination",
        "drug": [CURVE | {"name": n, "reference_dose": d} for n, d in (("A", 60), ("B", 4))],
        "interaction": {"mean": 0, "sd": 0.6},
        "history": [
            dict(zip(("trial", "dose", "patients", "dlts"), r, strict=True)) for r in EARLIER
        ],
    },
}
KINDS: dict[str, dict[str, Any]] = {
    "Ordinal": BLRM | {"model": ORDINAL},
    "TITE-BLRM": BLRM | LATE,
    "TITE-BOIN": COUNTS | LATE | {"model": {"type": "boin"}},
    "BLRM with backfill": BLRM | BACKFILL,
    "BOIN12": COUNTS | EFFICACY | {"model": {"type": "boin12"}},
    "Averaged efficacy": BLRM | EFFICACY | {"select": {"rule": "utility"}},
    "EffTox": COUNTS | EFFICACY | {"model": EFFTOX},
    "Expansion": BLRM | {"expansion": EXPANSION | {"patients": 15}},
    "Two schedules": BLRM
    | {"arm": ARMS, "model": BLRM["model"] | {"shift": {"weekly": {"mean": 0, "sd": 0.8}}}},
    "Combination with history": COMBINATION,
}


def unseen(design: dict[str, Any]) -> dosefind.Design:
    """A sampled model gets a new seed, so that no earlier work serves it."""
    if design["model"]["type"] == "combination":
        design = design | {"model": design["model"] | {"seed": next(SEEDS)}}
    return dosefind.load_design(design)


def patients_file(design: dict[str, Any], patients: int, path: Path) -> Path:
    table = listing(dosefind.load_design(design), patients)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([table.header, *table.rows])
    return path


def rows(name: str, design: dict[str, Any], folder: Path) -> Iterator[Row]:
    def row(work: str, verb: str, own: dict[str, Any], *given: Path, **options: int) -> Row:
        call = partial(getattr(dosefind, verb), **options)
        flags = [part for key, value in options.items() for part in (f"--{key}", value)]
        path = saved(own, folder / "design.toml")
        found = command(f"{name}: {work}", verb, path, *given, *flags, repeats=1)
        runs = 1 if found.seconds > 3 else 2  # The first may have to import the model.
        times = [once(lambda: call(unseen(own), *given).to_dict()) for _ in range(runs)]
        return found._replace(python=min(times))

    unending = design | {"stop": {"max_patients": 1000}}
    if "expansion" in design:
        unending["expansion"] = EXPANSION | {"patients": 100}
    for patients in (30, 300):
        data = patients_file(unending, patients, folder / "patients.csv")
        for verb in ("recommend", "sensitivity"):
            yield row(f"{verb}, {patients} patients", verb, unending, data)
    yield row("check", "check", design)
    truth = folder / "scenarios.csv"
    dosefind.write_scenarios(design, dosefind.scenarios(design)[:3], truth)
    for trials in (1000, 10_000):
        yield row(f"simulate, 3 × {trials:,}", "simulate", design, truth, trials=trials, workers=1)


def measure() -> Iterator[Row]:
    for name, design in KINDS.items():
        with TemporaryDirectory() as folder:
            yield from rows(name, design, Path(folder))
