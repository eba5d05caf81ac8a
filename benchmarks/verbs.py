"""Every verb through Python and the command, at a usual size and at ten times that.

No code was tuned on these designs. They and their patients are invented.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import dosefind
from benchmarks.harness import Row, command, timed

Job = tuple[str, Callable[[], Any], list[object]]
"""What the work is, its Python call, and its command."""

COHORTS = [(1, 0), (2, 0), (3, 0), (4, 1), (4, 0), (5, 2), (4, 1)]
"""The dose level and the DLTs of each cohort of four."""


def settings(kind: str, doses: int = 7) -> dict[str, Any]:
    amounts = np.geomspace(15, 240, doses).round(1)
    shared = {"doses": amounts, "cohort_size": 4, "stop": {"max_patients": 32}}
    if kind == "BLRM":
        model = {"reference_dose": 120, "mean": [-1.1, 0.2], "sd": [1.6, 0.6], "corr": -0.2}
        rules = {"interval": [0.2, 0.35], "select": {"rule": "interval"}}
        return shared | rules | {"model": model | {"type": "blrm"}}
    skeletons = [np.linspace(0.2, 0.8, doses) ** power for power in (1.5, 2.5)]
    models = [{"type": "crm", "skeleton": skeleton, "sd": 0.9} for skeleton in skeletons]
    return shared | {"target": 0.28, "model": models}


def saved(design: dict[str, Any], path: Path) -> Path:
    path.write_text(dosefind.load_design(design).to_toml())
    return path


def jobs(kind: str, scale: int, folder: Path) -> Iterator[Job]:
    design = saved(settings(kind), folder / "design.toml")
    unending = saved(settings(kind) | {"stop": None}, folder / "unending.toml")
    doses, data = dosefind.load_design(design).doses, folder / "patients.csv"
    rows = [f"{c},{doses[level - 1]},4,{y}" for c, (level, y) in enumerate(COHORTS * scale, 1)]
    data.write_text("\n".join(["cohort,dose,patients,dlts", *rows]))
    for verb in ("recommend", "sensitivity", "verify"):
        call = partial(getattr(dosefind, verb), unending, data)
        yield f"{verb}, {28 * scale} patients", call, [verb, unending, data]

    cohorts = 3 if scale == 1 else 5
    call = partial(dosefind.pathways, design, cohorts=cohorts)
    yield f"pathways, {len(call().paths)} paths", call, ["pathways", design, "--cohorts", cohorts]

    wide = saved(settings(kind, 7 * scale), folder / "wide.toml")
    yield f"check, {7 * scale} doses", partial(dosefind.check, wide), ["check", wide]

    truth = folder / f"scenarios-{scale}.csv"
    curves = dosefind.scenarios(design, random=8 * scale)[-8 * scale :]
    dosefind.write_scenarios(design, curves, truth)
    for verb in ("simulate", "protocol"):
        call = partial(getattr(dosefind, verb), design, truth, workers=1)
        yield f"{verb}, {8 * scale} scenarios, exact", call, [verb, design, truth]

    truth, trials = folder / "scenarios-1.csv", 10_000 * scale
    call = partial(dosefind.simulate, design, truth, trials=trials, workers=1)
    yield f"simulate, 8 × {trials:,} trials", call, ["simulate", design, truth, "--trials", trials]

    limits = np.linspace(0.3, 0.6, 3 * scale).round(3).tolist()
    variants = [
        saved(settings(kind) | {"limits": {"overdose": limit}}, folder / f"{limit}.toml")
        for limit in limits
    ]
    call = partial(dosefind.compare, variants, truth, workers=1)
    yield f"compare, {3 * scale} designs", call, ["compare", *variants, "--scenarios", truth]

    vary = {"limits.overdose": limits}
    call = partial(dosefind.calibrate.tune, design, truth, vary=vary, max_overdosed=1000, workers=1)
    option = "limits.overdose=" + ",".join(map(str, limits))
    yield (
        f"tune, {3 * scale} designs",
        call,
        ["calibrate", "tune", design, truth, "--vary", option, "--max-overdosed", 1000],
    )

    if kind == "BLRM":
        call = partial(dosefind.calibrate.prior, design=wide, weak=True, reference_dose=120)
        options = ["prior", "--design", wide, "--weak", "--reference-dose", 120]
    else:
        call = partial(dosefind.calibrate.skeleton, design=wide)
        options = ["skeleton", "--design", wide]
    yield f"{options[0]}, {7 * scale} doses", call, ["calibrate", *options]


def measure() -> Iterator[Row]:
    for kind in ("Averaged CRM", "BLRM"):
        with TemporaryDirectory() as folder:
            rows = [
                [
                    command(f"{kind}: {work}", *arguments, repeats=1)._replace(
                        python=timed(lambda call=call: call().to_dict(), 0.3)
                    )
                    for work, call, arguments in jobs(kind, scale, Path(folder))
                ]
                for scale in (1, 10)
            ]
        for pair in zip(*rows, strict=True):
            yield from pair
