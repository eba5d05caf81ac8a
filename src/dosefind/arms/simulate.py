"""Operating characteristics by arm, of one design or of several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from dosefind.arms.frames import by_arm_frame
from dosefind.arms.scenarios import scenarios as generated
from dosefind.arms.sums import WHOLE_TRIAL, ArmsSums, room_for, sum_piece
from dosefind.core import lazy
from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import plain
from dosefind.core.progress import Progress, onward, part_of
from dosefind.core.settings import show
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.arm_scenarios import ArmsScenario, read_arm_scenarios
from dosefind.planning.compare import (
    MAX_PAIRED_CELLS,
    MAX_PAIRED_TRIALS,
    Run,
    paired_difference,
    unlike_targets,
)
from dosefind.planning.comparison import Comparison
from dosefind.planning.simulate import MAX_TRIALS, SAMPLED, SEED
from dosefind.planning.simulation import Simulation
from dosefind.result import Result
from dosefind.simulation.benchmark import benchmark
from dosefind.simulation.expansion import ExpansionCharacteristics
from dosefind.simulation.monte_carlo import Sums, cut, estimates_of
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.truth import Truth
from dosefind.simulation.workers import Workers, checked_progress

SLOW_TRIALS = 1000
"""By default, in calendar time or with an expansion, where a trial takes dozens of posteriors."""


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
            if not self.design.is_timed:
                means[-1] = errors[-1] = None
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


def usual_trials(design: ArmsDesign) -> int:
    if design.is_timed or design.arms[0].design.expansion:
        return min(design.cost.trials, SLOW_TRIALS)
    return design.cost.trials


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
    room = room_for(design)
    given = scenarios_or_generated(design, scenarios, sheet)
    most = MAX_TRIALS // len(given)
    trials = usual_trials(design) if trials is None else whole_number("trials", trials, 1, most)
    seed = SEED if seed is None else whole_number("seed", seed, 0, 2**63 - 1)
    progress = onward(checked_progress(progress))
    curves = [tuple(each.arms[arm.name] for each in given) for arm in design.arms]
    truths = [Truth.under(arm.design, own) for arm, own in zip(design.arms, curves, strict=True)]
    jobs = cut(len(given), trials, room if design.is_timed else min(room, trials))
    with Workers(workers, scheduler) as pool:
        found = dict(pool.run(partial(sum_piece, design, truths, seed, paired), jobs, progress))
    progress(1)
    by_scenario: list[list[ArmsSums]] = [[] for _ in given]
    for place, job in enumerate(jobs):
        for parts, part in zip(by_scenario[job.scenarios], found[place], strict=True):
            parts.append(part)
    means, squares = np.stack([sum(p.whole for p in own) for own in by_scenario], axis=-1) / trials
    arms = {}
    for index, arm in enumerate(design.arms):
        sums = [reduce(Sums.plus, (part.arms[index] for part in own)) for own in by_scenario]
        arms[arm.name] = Simulation(
            design=arm.design,
            given=curves[index],
            truth=truths[index],
            estimates=estimates_of(sums, trials, design.is_timed),
            trials=trials,
            seed=seed,
            expansion=tuple(
                ExpansionCharacteristics.of([part.expansions[index] for part in own], trials)
                for own in by_scenario
                if arm.design.expansion
            ),
        )
    return ArmsSimulation(
        design=design,
        given=given,
        arms=arms,
        whole=np.array([means, np.sqrt(np.maximum(squares - means**2, 0) / trials)]),
        trials=trials,
        seed=seed,
        warnings=(*design.warnings, *[SAMPLED] * design.cost.monte_carlo),
        _by_trial=np.stack([own[0].by_trial for own in by_scenario], axis=2),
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
