"""EffTox: one analysis and 1,000 simulated trials, on the published example and on a larger design.

trialr 0.1.5 takes 0.93 s for an analysis of 4,000 draws, and 15 s for one trial. Those were
measured apart from this benchmark, so no row shows them as a peer's.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, timed
from benchmarks.sampled import analyse, once, unseen
from dosefind.files.scenarios import read_scenarios

FOLDER = EXAMPLES / "efftox"
FULL = "1NNN 2ENN 3ENE 4EEB 4ETE 3EEN 3NEE 4EEE 4BEN 4EEE 5BTE 4EEN 4EBE"


def measure() -> Iterator[Row]:
    design = unseen("efftox")
    for patients, data in ((9, FOLDER / "patients.csv"), (39, FULL)):
        seconds = timed(partial(analyse, design, data))
        yield Row(f"whole analysis of {patients} patients", seconds, 0.05)
    yield command(
        "`dosefind recommend`", "recommend", FOLDER / "design.toml", FOLDER / "patients.csv"
    )
    simulate = partial(dosefind.simulate, trials=1000, workers=1)
    slowest = max(
        once(partial(simulate, design, {"A": {"dlt": each.truth, "response": each.response}}))
        for each in read_scenarios(design, FOLDER / "scenarios.csv")
    )
    yield Row("1,000 trials of 39 patients, slowest scenario", slowest, 5)
    larger = design.changed(doses=[*range(1, 11)], stop={"max_patients": 78})
    truth = {"dlt": np.linspace(0.02, 0.5, 10), "response": np.linspace(0.2, 0.85, 10)}
    yield Row(
        "1,000 trials of 78 patients at 10 doses", once(lambda: simulate(larger, {"A": truth}))
    )
