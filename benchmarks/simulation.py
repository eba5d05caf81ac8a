"""Operating characteristics through `dosefind.simulate`, from a design's settings, on one core.

bcrm shares work between trials, so it runs all 10,000. The other R peers run a few, and are scaled
up.
"""

from collections.abc import Iterator

import dosefind
from benchmarks.harness import EXAMPLES, Row, command, in_r, process, timed
from benchmarks.recommending import ORDINAL

TRIALS = 10_000
SKELETON = [0.05, 0.12, 0.25, 0.4, 0.55, 0.68]
POWER = {"type": "crm", "skeleton": SKELETON, "variance": 1.34}
CRM = {
    "doses": [5, 10, 20, 40, 60, 80],
    "target": 0.25,
    "model": POWER,
    "stop": {"max_patients": 30},
}
SIX = [0.04, 0.08, 0.16, 0.25, 0.38, 0.55]

# Yin and Yuan (2009).
SKELETONS = [
    [0.02, 0.06, 0.08, 0.12, 0.2, 0.3, 0.4, 0.5],
    [0.01, 0.05, 0.09, 0.14, 0.18, 0.22, 0.26, 0.3],
    [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8],
    [0.2, 0.3, 0.4, 0.5, 0.6, 0.65, 0.7, 0.75],
]
AVERAGED = CRM | {
    "doses": [1, 2, 3, 4, 5, 6, 7, 8],
    "target": 0.3,
    "model": [{"type": "crm", "skeleton": skeleton, "sd": 2} for skeleton in SKELETONS],
}
EIGHT = [0.02, 0.03, 0.04, 0.06, 0.08, 0.1, 0.3, 0.5]

LOGISTIC = {"type": "blrm", "reference_dose": 50, "mean": [-0.7, 0], "sd": [2, 0.7]}
BLRM = {
    "doses": [1, 2.5, 5, 10, 15, 20, 25, 30, 40, 50],
    "interval": [0.16, 0.33],
    "model": LOGISTIC,
    "select": {"rule": "interval"},
    "stop": {"max_patients": 36},
}
TEN = [0.01, 0.02, 0.04, 0.08, 0.13, 0.19, 0.25, 0.32, 0.42, 0.5]
LARGE = BLRM | {
    "doses": [1, 2, 3, 5, 7.5, 10, 15, 20, 25, 30, 40, 50, 60, 80, 100],
    "stop": {"max_patients": 60},
}
LOSS = {"rule": "loss", "cuts": [0.2, 0.35, 0.6], "losses": [1, 0, 1, 2]}
OTHERS = {
    "CRM, 30 cohorts of 1": (CRM | {"cohort_size": 1}, SIX),
    "CRM, median rule": (CRM | {"select": {"estimate": "median"}}, SIX),
    "CRM, prior sd 10": (CRM | {"model": POWER | {"variance": 100}}, SIX),
    "BLRM, loss rule": (BLRM | {"select": LOSS}, TEN),
    "BLRM, median rule": (BLRM | {"select": {"estimate": "median"}}, TEN),
    "BLRM, mixture of two": (BLRM | {"model": [LOGISTIC, LOGISTIC | {"mean": [-2, 0]}]}, TEN),
    "BLRM, prior sd 4 and 1.5": (
        BLRM | {"model": LOGISTIC | {"mean": [-3, 0], "sd": [4, 1.5]}},
        TEN,
    ),
}

GRID = {
    "drug": [{"name": "A", "doses": [1, 2, 3]}, {"name": "B", "doses": [1, 2, 3, 4, 5]}],
    "target": 0.3,
    "model": {"type": "boin", "ties": "random"},
    "stop": {"max_patients": 60},
}
FIFTEEN = [0.05, 0.1, 0.15, 0.3, 0.45, 0.1, 0.15, 0.3, 0.45, 0.55, 0.15, 0.3, 0.45, 0.5, 0.6]

SETUP = f"truth <- c{tuple(SIX)}; skeleton <- c{tuple(SKELETON)}"
BCRM = """bcrm(stop = list(nmax = 30), p.tox0 = skeleton, ff = "power",
    prior.alpha = list(3, 0, 1.34), target.tox = 0.25, start = 1, cohort = 3, simulate = TRUE,
    nsims = TRIALS, truep = truth, method = "exact", quietly = TRUE)"""
DFCRM = "crmsim(truth, skeleton, 0.25, 30, 1, nsim = TRIALS, mcohort = 3, count = FALSE)"
BOIN = "get.oc(0.25, truth, ncohort = 10, cohortsize = 3, ntrial = TRIALS)"
BOIN_GRID = f"""get.oc.comb(0.3, matrix(c{tuple(FIFTEEN)}, 3, byrow = TRUE), ncohort = 20,
    cohortsize = 3, ntrial = TRIALS)"""
CRMPACK = f"""
    grid <- c{tuple(BLRM["doses"])}
    design <- Design(
        model = LogisticLogNormal(mean = c(-0.7, 0), cov = diag(c(4, 0.49)), ref_dose = 50),
        nextBest = NextBestNCRM(c(0.16, 0.33), c(0.33, 1), max_overdose_prob = 0.25),
        stopping = StoppingMinPatients(36), increments = IncrementsDoseLevels(levels = 1),
        cohort_size = CohortSizeConst(3), data = Data(doseGrid = grid), startingDose = 1)
    simulate(design, truth = function(dose) c{tuple(TEN)}[match(dose, grid)], nsim = TRIALS,
        seed = 1, mcmcOptions = McmcOptions(), parallel = FALSE)"""


def peer(package: str, call: str, trials: int) -> tuple[str, float | None]:
    repeats = 1 if trials == TRIALS else 2
    seconds = in_r(package, call.replace("TRIALS", str(trials)), setup=SETUP, repeats=repeats)
    return package, seconds and seconds * TRIALS / trials


def seconds(design: dict[str, object], scenarios: object, trials: int | None = None) -> float:
    def work() -> None:
        result = dosefind.simulate(design, scenarios, trials=trials, workers=1)
        assert result.trials == trials
        result.to_dict()

    return timed(work)


def script(call: str, cores: int = 1) -> tuple[float, float]:
    lines = f"from benchmarks.simulation import *; dosefind.simulate({call})"
    return process("-c", lines, repeats=1, cores=cores)


def ten_scenarios(design: dict[str, object]) -> object:
    """From the highest MTD down, so that the trials reach every dose."""
    made = dosefind.scenarios(design, random=10)
    return [*(each for each in made[::-1] if each.name.startswith("MTD")), *made[-10:]][:10]


def measure() -> Iterator[Row]:
    dosefind.simulate(CRM, SIX)  # Imports are timed with the whole command, below.
    for name, design, truth, target, exact, peers in [
        (
            "CRM, 6 doses, 30 patients",
            CRM,
            SIX,
            0.04,
            0.02,
            [("bcrm", BCRM, TRIALS), ("dfcrm", DFCRM, 100)],
        ),
        ("Four skeletons, 8 doses, 30 patients", AVERAGED, EIGHT, 0.04, 0.1, []),
        ("BLRM, 10 doses, 36 patients", BLRM, TEN, 0.25, 2, [("crmPack", CRMPACK, 1)]),
        (
            "BOIN, 6 doses, 30 patients",
            CRM | {"model": {"type": "boin"}},
            SIX,
            0.032,
            None,
            [("BOIN", BOIN, 1000)],
        ),
    ]:
        found = seconds(design, truth, TRIALS)
        timings = [peer(*each) for each in peers]
        for others in [timing for timing in timings if timing[1]] or [()]:
            yield Row(f"{name}: 10,000 trials", found, target, None, *others)
        yield Row(f"{name}: exact", one := seconds(design, truth), exact)
        yield Row(f"{name}: exact, ten scenarios", seconds(design, ten_scenarios(design)), 2 * one)
    found, in_package = seconds(GRID, FIFTEEN, TRIALS), peer("BOIN", BOIN_GRID, 1000)
    yield Row(
        "Combination BOIN, 3 by 5, 60 patients: 10,000 trials", found, 0.33, None, *in_package
    )
    for name, (design, truth) in OTHERS.items():
        yield Row(f"{name}: 10,000 trials", seconds(design, truth, TRIALS))
        yield Row(f"{name}: exact", seconds(design, truth))

    for cores in (1, 2):
        wall, megabytes = script(f"CRM, SIX, trials=10_000_000, workers={cores}", cores)
        yield Row(f"CRM, 10,000,000 trials, workers={cores} (whole script)", wall, None, megabytes)
    wall, megabytes = script("LARGE, ten_scenarios(LARGE)")
    yield Row("BLRM, 15 doses, 60 patients, ten scenarios (whole script)", wall, 15, megabytes)
    folder = EXAMPLES / "bma-crm"
    files = folder / "design.toml", folder / "scenarios.csv"
    yield command("`dosefind simulate`, averaged CRM, exact", "simulate", *files)

    graded = {"A": {"dlt": SIX, "moderate": [0.1, 0.18, 0.27, 0.32, 0.33, 0.28]}}
    yield Row("Ordinal, 6 doses, 30 patients: 10,000 trials", seconds(ORDINAL, graded, TRIALS), 3)
    titration = CRM | {"run_in": {"until_moderate": 2}}
    yield Row("CRM, titration until 2 moderate events: exact", seconds(titration, graded))
