"""Designs side by side on the same scenarios and, where simulated, the same patients."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from os import PathLike
from pathlib import PurePath

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.progress import Progress
from dosefind.core.settings import show
from dosefind.core.wording import listed, setting
from dosefind.design.design import Design
from dosefind.files.by_arms import counterpart
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.scenarios import Scenario, Scenarios
from dosefind.planning import counterparts as comparators
from dosefind.planning.calibration.arguments import Problems
from dosefind.planning.comparison import Comparison, PairedDifference, measures
from dosefind.planning.simulate import scenarios_or_generated, simulate_and_keep
from dosefind.planning.simulation import Simulation
from dosefind.simulation.benchmark import benchmark
from dosefind.simulation.monte_carlo import FirstTrials
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.workers import Workers, checked_progress

MAX_DESIGNS = 2000
MAX_PAIRED_TRIALS = 10_000
"""The variance of a paired difference is taken from at most so many of the trials."""
MAX_PAIRED_CELLS = 5_000_000
"""And from fewer, where designs × scenarios × trials would pass this."""


@dataclass(frozen=True, kw_only=True)
class _Job:
    design: Design
    given: tuple[Scenario, ...]
    trials: int | None
    seed: int | None
    paired: int


@dataclass(frozen=True, kw_only=True)
class Run:
    simulation: Simulation
    by_trial: Floats | None
    """(measures, scenarios, trials), unless the figures are exact."""


def compare(
    designs: Sequence[DesignLike] | Mapping[str, DesignLike],
    scenarios: Scenarios | None = None,
    *,
    counterparts: bool = False,
    trials: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    sheet: str | None = None,
) -> Comparison:
    """The operating characteristics of each design, their differences from the first design's, and
    the non-parametric optimal benchmark.

    Args:
        designs: A list of designs, or a mapping from the labels to show.
        counterparts: Add the comparators that would run the first one's trial; see `counterparts`.
        scheduler: The address of a Dask scheduler to run on.
        scenarios, trials, seed, workers, progress, sheet: As in `simulate`.

    Example:
        >>> designs = {"CRM": "examples/bma-crm/design.toml"}
        >>> dosefind.compare(designs, counterparts=True, trials=100).labels
        ('CRM', 'BOIN', '3+3')
    """
    progress, pool = checked_progress(progress), Workers(workers, scheduler)
    labels, loaded = _loaded(designs, counterparts)
    if any(design.has_arms for design in loaded):
        options = {"trials": trials, "seed": seed, "workers": workers, "scheduler": scheduler}
        by_arm: Comparison = counterpart("arms.simulate:compare")(
            labels, loaded, scenarios, progress=progress, sheet=sheet, **options
        )
        return by_arm
    first = loaded[0]
    widest = max(loaded, key=lambda design: design.uses_grades + design.uses_responses)
    given = scenarios_or_generated(widest if scenarios is None else first, scenarios, sheet)
    paired = min(MAX_PAIRED_TRIALS, max(MAX_PAIRED_CELLS // (len(loaded) * len(given)), 200))
    jobs = [_Job(design=d, given=given, trials=trials, seed=seed, paired=paired) for d in loaded]
    with pool:
        found = dict(pool.run(_run, jobs, progress))
    runs = [found[place] for place in range(len(jobs))]
    return Comparison(
        labels=labels,
        designs=tuple(run.simulation for run in runs),
        differences=tuple(paired_difference(run, runs[0]) for run in runs[1:]),
        benchmark=benchmark(runs[0].simulation.truth, first.target, most_patients(first)),
        warnings=tuple(unlike_targets(labels, loaded)),
    )


def _run(job: _Job, workers: int | None, progress: Progress) -> Run:
    first = FirstTrials(trials=job.paired)
    result = simulate_and_keep(
        job.design,
        job.given,
        trials=job.trials,
        seed=job.seed,
        workers=workers,
        progress=progress,
        first=first,
    )
    if result.trials is None or result.seed is None:
        return Run(simulation=result, by_trial=None)
    ended = first.endings
    by_trial = [measures(each.figures(result.truth.one(i))) for i, each in enumerate(ended)]
    return Run(simulation=result, by_trial=np.stack(by_trial, axis=1, dtype=np.float32))


def paired_difference(run: Run, first: Run) -> PairedDifference:
    """By scenario, and then in the mean over scenarios, whose trials share their patients too."""
    ours, theirs = (measures(each.simulation.estimates.figures) for each in (run, first))
    values = ours - theirs
    values = np.column_stack([values, values.mean(axis=1)])
    sampled = [(each.by_trial, each.simulation.trials or 0) for each in (run, first)]
    parts = sorted(((a, n) for a, n in sampled if a is not None), key=lambda part: part[1])
    if not parts:
        return PairedDifference(values=values, standard_errors=np.zeros_like(values))
    shared = min(array.shape[-1] for array, _ in parts)
    arrays = [np.append(a, a.mean(axis=1, keepdims=True), axis=1)[..., :shared] for a, _ in parts]
    trials = [n for _, n in parts]
    variance = arrays[0].var(axis=-1, dtype=float) / min(trials)
    if len(parts) == 2:
        # Means of n and of m ≥ n trials, n of them shared, have covariance cov / m.
        gap = (arrays[0] - arrays[1]).var(axis=-1, dtype=float)
        variance = variance * (1 - min(trials) / max(trials)) + gap / max(trials)
    return PairedDifference(values=values, standard_errors=np.sqrt(variance))


def _loaded(designs: object, counterparts: object) -> tuple[tuple[str, ...], list[Design]]:
    if not isinstance(counterparts, bool):
        raise InputError(f"counterparts: {show(counterparts)} is neither True nor False.")
    names: list[str] = []
    if isinstance(designs, Mapping) and "model" not in designs:
        names, designs = list(map(str, designs)), list(designs.values())
    if not isinstance(designs, list | tuple) or not 1 <= len(designs) <= MAX_DESIGNS:
        raise InputError(
            f"designs: {show(designs)} cannot be compared. Give a list of 1 to {MAX_DESIGNS:,} "
            "designs, each a path or a dictionary."
        )
    with Problems() as checked:
        loaded = [checked(load_design, design) for design in designs]
        for design in filter(None, loaded):
            if not design.has_arms:
                checked(most_patients, design)
    first = loaded[0]
    refuse(
        [
            f"{design.source}: design {place} has the doses {show(design.ladder.labels)}, and the "
            f"first has {show(first.ladder.labels)}. To share scenarios they need the same doses."
            for place, design in enumerate(loaded, 1)
            if not (design.has_arms or first.has_arms or _same_doses(design, first))
        ]
    )
    names = names or _names(designs, loaded)
    if counterparts:
        loaded += comparators.counterparts(first)
    names += [design.name for design in loaded[len(names) :]]
    times = Counter(names)
    labels = (f"{n} ({place})" if times[n] > 1 else n for place, n in enumerate(names, 1))
    return tuple(labels), loaded


def _names(given: Sequence[object], designs: Sequence[Design]) -> list[str]:
    """Where the designs' own names repeat, those of their files; and failing that, their paths."""
    names = [design.name for design in designs]
    paths = [PurePath(each) if isinstance(each, str | PathLike) else None for each in given]
    for naming in (attrgetter("stem"), str):
        times = Counter(names)
        names = [
            naming(path) if path and times[name] > 1 else name
            for name, path in zip(names, paths, strict=True)
        ]
    return names


def _same_doses(design: Design, first: Design) -> bool:
    ladder = first.ladder
    if design.ladder.amounts.shape != ladder.amounts.shape:
        return False
    units = zip(design.ladder.drugs, ladder.drugs, strict=True)
    if any(a.unit and b.unit and a.unit != b.unit for a, b in units):
        return False
    return tuple(map(ladder.snap, design.doses)) == ladder.doses


def unlike_targets(labels: Sequence[str], designs: Sequence[Design]) -> Iterator[ResultWarning]:
    aims: dict[tuple[float, tuple[float, float]], str] = {}
    for label, design in zip(labels, designs, strict=True):
        # The best dose is judged by the DLT limit, wherever the target lies.
        aims.setdefault(
            (design.dlt_limit if design.efficacy else design.target, design.interval), label
        )
    worths = {d.efficacy and (d.efficacy.at_least, d.efficacy.utility, d.contour) for d in designs}
    if len(worths) > 1:
        yield ResultWarning(
            "different-aims",
            "The designs do not share one [efficacy] table. Each is judged by its own aim: the "
            "best dose under its own utilities and limits, or without that table the MTD.",
        )
    if len(aims) > 1:
        each = (
            f"{label} has {setting(target)} ({setting(low)} to {setting(high)})"
            for (target, (low, high)), label in aims.items()
        )
        yield ResultWarning(
            "different-targets",
            f"The targets or their intervals differ: {listed(each, most=4)}. Each design is judged "
            "by its own, so a correct dose or an overdose may not mean the same for all.",
        )
