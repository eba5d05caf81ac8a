"""Two arms: an analysis and a simulation, with the shift model and with the joint one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dosefind
from benchmarks.harness import EXAMPLES, Row, timed
from benchmarks.sampled import analyse, once, unseen

SHIFT, JOINT = "two-schedules", "mono-and-combination"
WHOLE = "schedules-in-full"
TRUTH = {
    SHIFT: {
        "QD": [0.02, 0.05, 0.14, 0.25, 0.36, 0.53],
        "BID": [0.04, 0.11, 0.27, 0.43, 0.56, 0.72],
    },
    JOINT: {"mono": [0.05, 0.1, 0.2, 0.35], "combo": [0.1, 0.18, 0.25, 0.3, 0.42]},
}


def measure() -> Iterator[Row]:
    design = dosefind.load_design(EXAMPLES / SHIFT / "design.toml")
    work = partial(analyse, design, EXAMPLES / SHIFT / "patients.csv")
    yield Row(f"`{SHIFT}`: whole analysis", timed(work), 0.02)
    work = partial(dosefind.simulate, design, [TRUTH[SHIFT]], trials=10_000, workers=1)
    yield Row(f"`{SHIFT}`: 10,000 trials", once(work), 3)
    timed_design = design.changed(backfill={"cap": 9}, accrual={"gap": 10, "window": 28})
    work = partial(dosefind.simulate, timed_design, [TRUTH[SHIFT]], trials=10_000, workers=1)
    yield Row(f"`{SHIFT}` with backfill: 10,000 trials", once(work), 10)
    with TemporaryDirectory() as folder:
        appendix = partial(dosefind.protocol, timed_design, workers=1)
        written = once(lambda: appendix().report(Path(folder, "appendix.html")))
    yield Row(f"`{SHIFT}` with backfill: appendix, 12 scenarios of 1,000 trials", written, 15)
    work = partial(dosefind.simulate, EXAMPLES / WHOLE / "design.toml", trials=1000, workers=1)
    scenario = dosefind.scenarios(EXAMPLES / WHOLE / "design.toml")[3]
    yield Row(f"`{WHOLE}`: 1,000 trials, with expansions", once(partial(work, scenario)))

    patients = EXAMPLES / JOINT / "patients.csv"
    decide = timed(lambda: dosefind.recommend(unseen(JOINT), patients), 2)
    yield Row(f"`{JOINT}`: the decisions", decide, 0.5)
    yield Row(f"`{JOINT}`: whole analysis", timed(lambda: analyse(unseen(JOINT), patients), 2), 0.5)
    work = partial(dosefind.simulate, unseen(JOINT), [TRUTH[JOINT]], trials=1000, workers=1)
    yield Row(f"`{JOINT}`: 1,000 trials", once(work), 5)
