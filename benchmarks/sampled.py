"""Combinations and borrowing: one analysis, a further one, and 1,000 simulated trials.

The targets are fractions of OncoBayes2 0.9-3's times for the same models with its defaults: 3.0 s
(combination), 4.9 s (history) and 5.3 s (both), at a standard error of 0.007. Those were measured
apart from this benchmark, so no row shows them as a peer's.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, timed
from dosefind.design.design import Design
from dosefind.files.scenarios import read_scenarios

TARGETS = {
    "combination": (3.0 / 10, None),
    "history": (4.9 / 2, 4.9 / 20),
    "combination-history": (5.3 / 2, 5.3 / 20),
}
"""For the first analysis, and for each further one with the same history."""
STANDARD_ERROR = 0.003
SEEDS = count(1)


def unseen(name: str) -> Design:
    """The example under a new seed, so that no earlier work serves it."""
    settings = dosefind.load_design(EXAMPLES / name / "design.toml").to_dict()
    settings["model"]["seed"] = next(SEEDS)
    return dosefind.load_design(settings)


def analyse(design: Design, data: object) -> None:
    error = dosefind.recommend(design, data).to_dict()["numerics"]["error"]
    if error > 3 * STANDARD_ERROR:
        raise RuntimeError(f"{design.name}: a standard error of {error / 3:.4f} is too large.")


def analyses(name: str, first: float, further: float | None) -> Iterator[Row]:
    folder = EXAMPLES / name
    patients = folder / "patients.csv"
    yield Row(f"`{name}`: whole analysis", timed(lambda: analyse(unseen(name), patients), 2), first)
    if further:
        times = []
        for _ in range(5):
            design = unseen(name)
            analyse(design, "2NNN")
            times.append(once(partial(analyse, design, patients)))
        yield Row(f"`{name}`: a further analysis", sorted(times)[2], further)
    yield command(f"`{name}`: `dosefind recommend`", "recommend", folder / "design.toml", patients)


def once(work: Callable[[], object]) -> float:
    """A second call would reuse what the first had fitted."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def simulation(name: str) -> Row:
    slowest = max(
        once(partial(dosefind.simulate, unseen(name), [list(each.truth)], trials=1000, workers=1))
        for each in read_scenarios(unseen(name), EXAMPLES / name / "scenarios.csv")
    )
    return Row(f"`{name}`: 1,000 trials of 36 patients, slowest scenario", slowest, 10)


def slowest_verbs(name: str) -> Iterator[Row]:
    """These make many analyses, and each that is near a cutoff takes the largest samples."""
    patients = EXAMPLES / name / "patients.csv"
    for work, verb in {
        "recommend with 6 pending": partial(dosefind.recommend, data="2NNN 6NNPPP 10NPPP"),
        "sensitivity": partial(dosefind.sensitivity, data=patients),
        "pathways, 2 cohorts on": partial(dosefind.pathways, data=patients, cohorts=2),
        "check": dosefind.check,
        "protocol appendix": partial(dosefind.protocol, workers=1),
    }.items():
        yield Row(f"`{name}`: {work}", once(lambda verb=verb: verb(unseen(name)).to_dict()))
    with TemporaryDirectory() as folder:
        given = EXAMPLES / name / "design.toml", patients, "--report", Path(folder, "meeting.html")
        yield command(f"`{name}`: meeting report", "recommend", *given, target=3, repeats=1)


def measure() -> Iterator[Row]:
    for name, targets in TARGETS.items():
        yield from analyses(name, *targets)
    yield from map(simulation, ("combination", "combination-history"))
    yield from slowest_verbs("combination-history")
