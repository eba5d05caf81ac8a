"""Verification, as whole commands from a cold start."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import dosefind
from benchmarks.harness import EXAMPLES, Row, command

ANALYSES = {"BLRM": "neuenschwander-2008", "averaged CRM": "bma-crm"}


def files(example: str) -> tuple[Path, Path]:
    return EXAMPLES / example / "design.toml", EXAMPLES / example / "patients.csv"


def near_a_cutoff(folder: Path) -> Path:
    """The BLRM with its overdose limit 1e-4 above the risk at the dose that it advises."""
    design, patients = files(ANALYSES["BLRM"])
    result = dosefind.recommend(design, patients)
    risk = next(row.p_over for row in result.doses if row.dose == result.dose)
    settings = result.design.to_dict()
    settings["limits"]["overdose"] = risk + 1e-4
    path = folder / "design.toml"
    path.write_text(dosefind.load_design(settings).to_toml(), encoding="utf-8")
    return path


def vague(folder: Path) -> Path:
    """The BLRM with prior sds of 10, whose posterior has walls that shorten the sampler's steps."""
    settings = dosefind.load_design(files(ANALYSES["BLRM"])[0]).to_dict()
    model = {"type": "blrm", "reference_dose": 25, "mean": [-1, 0], "sd": [10, 10]}
    path = folder / "vague.toml"
    path.write_text(dosefind.load_design(settings | {"model": model}).to_toml(), encoding="utf-8")
    return path


def measure() -> Iterator[Row]:
    yield command("`dosefind verify`, the installation", "verify", target=30)
    for name, example in ANALYSES.items():
        yield command(f"`dosefind verify`, {name}", "verify", *files(example), target=10)
    with TemporaryDirectory() as folder:
        given = near_a_cutoff(Path(folder)), files(ANALYSES["BLRM"])[1]
        yield command("`dosefind verify`, BLRM near a cutoff", "verify", *given, target=10)
        given = vague(Path(folder)), files(ANALYSES["BLRM"])[1]
        yield command("`dosefind verify`, BLRM with a vague prior", "verify", *given, target=10)
    for name, example in ANALYSES.items():
        work, given = "`dosefind verify --simulations 1000`", files(example)
        yield command(f"{work}, {name}", "verify", given[0], "--simulations", 1000, repeats=1)
