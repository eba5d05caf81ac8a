"""Operating characteristics by arm, of one design or of several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from dosefind.arms.frames import by_arm_frame
from dosefind.arms.scenarios import scenarios as generated
from dosefind.arms.trials import run_trials
from dosefind.core import lazy
from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats
from dosefind.core.decisions import Conclusion
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import plain
from dosefind.core.progress import Progress, onward, part_of
from dosefind.core.settings import show
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.arm_scenarios import ArmsScenario, read_arm_scenarios
from dosefind.numerics.threads import one_thread
from dosefind.planning.compare import (
    MAX_PAIRED_CELLS,
    MAX_PAIRED_TRIALS,
    Run,
    paired_difference,
    unlike_targets,
)
from dosefind.planning.comparison import Comparison, measures
from dosefind.planning.simulate import MAX_TRIALS, SAMPLED, SEED
from dosefind.planning.simulation import Simulation
from dosefind.result import Result
from dosefind.simulation.benchmark import benchmark
from dosefind.simulation.monte_carlo import Sums, estimates_of
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import BLOCK
from dosefind.simulation.truth import Truth
from dosefind.simulation.workers import Workers, checked_progress

PIECE = 8 * BLOCK
WHOLE_TRIAL = ("all_correct", "any_overdose_selected", "sample_size", "total_dlts")


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsSimulation(Result):
    """The result of `simulate` for a design with arms."""

    view = "arms.simulation"

    design: ArmsDesign
    given: tuple[ArmsScenario, ...]
    arms: Mapping[str, Simulation]
    """By name: each arm's figures, in the same simulated trials."""
    whole: Floats
    """(2, `WHOLE_TRIAL`, scenarios): the means over trials, and their standard errors."""
    trials: int
    seed: int
    warnings: tuple[ResultWarning, ...] = ()
    _by_trial: Floats
    """(arms, measures, scenarios, first trials), for paired differences."""

    @property
    def method(self) -> str:
        return "monte-carlo"

    def to_dict(self) -> dict[str, Any]:
        def scenario(index: int) -> dict[str, Any]:
            means, errors = self.whole[..., index].tolist()
            arms = [
                arm.scenarios[index].to_dict()
                | {"name": name, "doses": [*map(plain, arm.design.doses)]}
                for name, arm in self.arms.items()
            ]
            found = dict(zip(WHOLE_TRIAL, means, strict=True))
            found |= {"standard_errors": dict(zip(WHOLE_TRIAL, errors, strict=True))}
            return {"name": self.given[index].name, **found, "arms": arms}

        return {
            "name": self.design.name,
            "method": self.method,
            "trials": self.trials,
            "seed": self.seed,
            "scenarios": [*map(scenario, range(len(self.given)))],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each dose of each arm in each scenario."""
        return by_arm_frame(self.arms)

    def trials_frame(self, *_: object, **__: object) -> NoReturn:
        """Refused, like `export`."""
        raise InputError(
            f"{self.design.source}: simulated trials with arms cannot be listed one by one. Their "
            "figures by arm are in the result, and in a .csv or .xlsx report."
        )

    export = trials_frame


def scenarios_or_generated(
    design: ArmsDesign, scenarios: Any, sheet: str | None = None
) -> tuple[ArmsScenario, ...]:
    if scenarios is None and sheet is not None:
        raise InputError(f"sheet: there is no workbook to find {show(sheet)} in. Give its path.")
    if scenarios is None:
        return generated(design)
    return read_arm_scenarios(design, scenarios, sheet=sheet)


def check_simulable(design: ArmsDesign) -> None:
    if design.followup:
        raise InputError(
            f"{design.source}, followup: arms are simulated a cohort at a time, and not in "
            "calendar time, so the figures would not be this design's. For those of a trial that "
            "waits for every outcome, simulate it without [followup]."
        )
    for table in ("backfill", "expansion"):
        if getattr(design.arms[0].design, table):
            raise InputError(
                f"{design.source}, {table}: arms are simulated without [{table}], so the figures "
                "would not be this design's. For those of the escalation's cohorts alone, use a "
                "copy of the design without it."
            )
    for arm in design.arms:
        most_patients(arm.design)


@dataclass(frozen=True, kw_only=True)
class _Piece:
    arms: list[Sums]
    whole: Floats
    """(2, `WHOLE_TRIAL`): sums, and sums of squares."""
    by_trial: Floats


@one_thread()
def _piece(
    design: ArmsDesign,
    truths: Sequence[Truth],
    seed: int,
    paired: int,
    job: tuple[int, range],
    _: int | None,
    progress: Progress,
) -> _Piece:
    scenario, trials = job
    own = [truth.one(scenario) for truth in truths]
    rates = [
        t.rates_for(arm.design.endpoint)[..., 0] for t, arm in zip(own, design.arms, strict=True)
    ]
    sums, figures = [], []
    for arm, truth, ended in zip(
        design.arms, own, run_trials(design, rates, trials, seed, progress), strict=True
    ):
        # An arm that its gate kept shut has selected no dose, and is counted only as that.
        ended = replace(
            ended, conclusion=np.where(ended.dose < 0, Conclusion.TOO_TOXIC, ended.conclusion)
        )
        sums.append(Sums.of(ended, np.arange(len(trials)), truth, most_patients(arm.design)))
        figures.append(ended.figures(truth))
    whole = np.array(
        [
            np.all([each.correct for each in figures], axis=0),
            np.any([each.selected_by_band[2] for each in figures], axis=0),
            np.sum([each.sample_size for each in figures], axis=0),
            np.sum([each.total_dlts for each in figures], axis=0),
        ]
    )
    kept = 0 if trials.start else paired
    return _Piece(
        arms=sums,
        whole=np.array([whole.sum(axis=1), np.square(whole).sum(axis=1)]),
        by_trial=np.array([measures(each)[:, :kept] for each in figures], np.float32),
    )


def simulate(
    design: ArmsDesign,
    scenarios: Any = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
    scheduler: str | None = None,
    paired: int = 0,
) -> ArmsSimulation:
    check_simulable(design)
    given = scenarios_or_generated(design, scenarios, sheet)
    most = MAX_TRIALS // len(given)
    trials = design.cost.trials if trials is None else whole_number("trials", trials, 1, most)
    seed = SEED if seed is None else whole_number("seed", seed, 0, 2**63 - 1)
    progress = onward(checked_progress(progress))
    curves = [tuple(each.arms[arm.name] for each in given) for arm in design.arms]
    truths = [Truth.under(arm.design, own) for arm, own in zip(design.arms, curves, strict=True)]
    cuts = [range(at, min(at + PIECE, trials)) for at in range(0, trials, PIECE)]
    jobs = [(scenario, cut) for scenario in range(len(given)) for cut in cuts]
    with Workers(workers, scheduler) as pool:
        found = dict(pool.run(partial(_piece, design, truths, seed, paired), jobs, progress))
    progress(1)
    pieces = [[found[s * len(cuts) + c] for c in range(len(cuts))] for s in range(len(given))]
    means, squares = np.stack([sum(p.whole for p in own) for own in pieces], axis=-1) / trials
    arms = {}
    for index, arm in enumerate(design.arms):
        sums = [reduce(Sums.plus, (piece.arms[index] for piece in own)) for own in pieces]
        arms[arm.name] = Simulation(
            design=arm.design,
            given=curves[index],
            truth=truths[index],
            estimates=estimates_of(sums, trials, timed=False),
            trials=trials,
            seed=seed,
        )
    return ArmsSimulation(
        design=design,
        given=given,
        arms=arms,
        whole=np.array([means, np.sqrt(np.maximum(squares - means**2, 0) / trials)]),
        trials=trials,
        seed=seed,
        warnings=(*design.warnings, *[SAMPLED] * design.cost.monte_carlo),
        _by_trial=np.stack([own[0].by_trial for own in pieces], axis=2),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsComparison(Result):
    """The result of `compare` for designs with arms."""

    view = "arms.comparison"

    labels: tuple[str, ...]
    designs: tuple[ArmsSimulation, ...]
    arms: Mapping[str, Comparison]
    """By name: that arm under each design."""
    warnings: tuple[ResultWarning, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        pairs = zip(self.labels, self.designs, strict=True)
        arms = [
            {"name": name} | {key: own.to_dict()[key] for key in ("differences", "benchmark")}
            for name, own in self.arms.items()
        ]
        return {
            "designs": [each.to_dict() | {"label": label} for label, each in pairs],
            "arms": arms,
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each arm of each design in each scenario."""
        return by_arm_frame(self.arms)


def compare(
    labels: tuple[str, ...], designs: Sequence[Design], scenarios: Any, **options: Any
) -> ArmsComparison:
    """`options` are those of `simulate`."""

    def doses(design: Design) -> object:
        arms = design.stack.arms if isinstance(design, ArmsDesign) else ()
        return [(arm.name, arm.ladder.labels) for arm in arms]

    refuse(
        [
            f"{design.source}: design {place} differs from the first in its arms or their doses. "
            "To share scenarios they need the same."
            for place, design in enumerate(designs, 1)
            if doses(design) != doses(designs[0])
        ]
    )
    loaded = [design for design in designs if isinstance(design, ArmsDesign)]
    given = scenarios_or_generated(loaded[0], scenarios, options.pop("sheet"))
    cells = len(loaded) * len(given) * len(loaded[0].arms)
    paired = min(MAX_PAIRED_TRIALS, max(MAX_PAIRED_CELLS // cells, 200))
    progress, share = options.pop("progress"), 1 / len(loaded)
    results = [
        simulate(
            each,
            given,
            progress=part_of(progress, n * share, (n + 1) * share),
            paired=paired,
            **options,
        )
        for n, each in enumerate(loaded)
    ]
    arms = {}
    for index, arm in enumerate(loaded[0].arms):
        runs = [Run(simulation=r.arms[arm.name], by_trial=r._by_trial[index]) for r in results]
        arms[arm.name] = Comparison(
            labels=labels,
            designs=tuple(run.simulation for run in runs),
            differences=tuple(paired_difference(run, runs[0]) for run in runs[1:]),
            benchmark=benchmark(
                runs[0].simulation.truth, arm.design.target, most_patients(arm.design)
            ),
        )
    own = (warning for result in results for warning in result.warnings)
    warnings = tuple(dict.fromkeys([*unlike_targets(labels, loaded), *own]))
    return ArmsComparison(labels=labels, designs=tuple(results), arms=arms, warnings=warnings)
