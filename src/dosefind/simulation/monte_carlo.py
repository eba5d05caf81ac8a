"""Monte Carlo in bounded memory: the trials are cut into pieces, and only sums are kept.

Each trial has its own random numbers and the pieces are added in order, so the result is the same
on any number of workers.
"""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.progress import Progress, silent
from dosefind.design.calendar import Calendar, is_timed
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.numerics.threads import one_thread
from dosefind.simulation.batch import Batch
from dosefind.simulation.by_calendar import run_by_calendar
from dosefind.simulation.by_cohort import run_by_cohort
from dosefind.simulation.metrics import DAY_LEVELS, Endings, Estimates, Metrics
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import BLOCK
from dosefind.simulation.truth import Truth
from dosefind.simulation.workers import WORTH_SHARING, Workers

DAY_BINS = 2000
"""Durations are counted in so many bins to each factor of e, to give their quantiles."""


class Piece(NamedTuple):
    scenarios: slice
    trials: range


def run_trials(
    engine: Engine,
    truth: Truth,
    trials: range,
    seed: int,
    *,
    patients: bool = False,
    progress: Progress = silent,
) -> Batch:
    """These trials, all at once, under each scenario."""
    if is_timed(engine.design):
        return run_by_calendar(engine, truth, trials, seed, patients, progress)
    rates = truth.rates_for(engine.design.endpoint)
    return run_by_cohort(engine, rates, trials, seed, patients, progress)


def pieces(
    design: Design, scenarios: int, trials: int, *, patients: bool = False, workers: int = 1
) -> list[Piece]:
    """Scenario by scenario, and in each trial by trial. A piece takes at most about 200 MB."""
    most, doses = most_patients(design), len(design.ladder)
    if design.cost.monte_carlo:  # Scenarios that run together share their costly fits.
        room = 8 * BLOCK
    elif is_timed(design):
        room = min(8 * BLOCK, 3_000_000 // (Calendar.of(design, most).arrivals + doses))
    elif patients:
        room = min(8 * BLOCK, 3_000_000 // (most + doses))
    else:
        # The larger a piece, the more its trials share states. All its sums are whole numbers, so
        # here the cuts may depend on the workers.
        room = min(128 * BLOCK, 16_000_000 // (most + 4 * doses), -(-scenarios * trials // workers))
    return cut(scenarios, trials, room)


def cut(scenarios: int, trials: int, room: int) -> list[Piece]:
    """Pieces of about `room` trials, over all their scenarios."""
    length = min(trials, -(-room // BLOCK) * BLOCK)
    width = max(room // length, 1) if length == trials else 1
    return [
        Piece(slice(first, min(first + width, scenarios)), range(at, min(at + length, trials)))
        for first in range(0, scenarios, width)
        for at in range(0, trials, length)
    ]


@dataclass(frozen=True, kw_only=True)
class FirstTrials:
    """Takes the endings of a simulation's first `trials`, one by one, for each scenario."""

    trials: int
    endings: list[Endings] = field(default_factory=list)


class Sums(NamedTuple):
    """Over trials of one scenario."""

    values: Metrics
    squares: Metrics
    sizes: Floats
    days: dict[int, int]
    kept: tuple[Endings, ...] = ()
    """How each of the first trials ended, piece by piece, if that was asked for."""

    @classmethod
    def of(cls, endings: Endings, places: Ints, truth: Truth, most: int) -> "Sums":
        times = np.bincount(places)
        occurred = times.nonzero()[0]
        endings, weights = endings.take(occurred), times[occurred].astype(float)
        figures = endings.figures(truth)
        timed = endings.days[endings.days > 0]
        bins, counts = np.unique((DAY_BINS * np.log(timed)).round().astype(int), return_counts=True)
        return cls(
            figures.map(lambda values: values @ weights),
            figures.map(lambda values: (values * values) @ weights),
            np.bincount(figures.sample_size.astype(int), weights, most + 1).astype(float),
            dict(zip(bins.tolist(), counts.tolist(), strict=True)),
        )

    def plus(self, other: "Sums") -> "Sums":
        days = self.days | {key: self.days.get(key, 0) + n for key, n in other.days.items()}
        return Sums(
            self.values.map(np.add, other.values),
            self.squares.map(np.add, other.squares),
            _padded([self.sizes, other.sizes]).sum(axis=0),
            days,
            self.kept + other.kept,
        )

    def day_quantiles(self) -> Floats:
        bins, counts = np.array(sorted(self.days.items()) or [(0, 1)]).T
        found = np.quantile(bins, DAY_LEVELS, weights=counts, method="inverted_cdf")
        return np.asarray(np.exp(found / DAY_BINS))


def _padded(sizes: list[Floats]) -> Floats:
    """Backfill and replacements can take a trial past `stop.max_patients`."""
    longest = max(map(len, sizes))
    return np.array([np.pad(each, (0, longest - len(each))) for each in sizes])


def _sum_piece(
    engine: Engine,
    truth: Truth,
    seed: int,
    keep: int,
    piece: Piece,
    _: int | None,
    progress: Progress,
) -> list[Sums]:
    truth, most = truth.take(piece.scenarios), most_patients(engine.design)
    batch = run_trials(engine, truth, piece.trials, seed, progress=progress)
    keep = max(keep - piece.trials.start, 0)
    return [
        Sums.of(batch.endings, places, truth.one(scenario), most)._replace(
            kept=(batch.endings.take(places[:keep]),) if keep else ()
        )
        for scenario, places in enumerate(batch.places)
    ]


def _sums(
    engine: Engine,
    truth: Truth,
    trials: int,
    seed: int,
    keep: int,
    workers: int | None,
    progress: Progress,
) -> list[Sums]:
    """For each scenario."""
    design, most = engine.design, most_patients(engine.design)
    # Trials share states, and the more so the more there are, unless they run in calendar time.
    decisions = (truth.scenarios * trials) ** (1 if is_timed(design) else 0.87) * most
    if workers is None and decisions / design.cohort_size * engine.seconds(most) > WORTH_SHARING:
        from joblib import cpu_count

        workers = cpu_count()
    work = pieces(design, truth.scenarios, trials, workers=workers or 1)
    sums: dict[int, Sums] = {}
    early, added = {}, 0
    with Workers(workers) as pool:
        for place, found in pool.run(
            partial(_sum_piece, engine, truth, seed, keep), work, progress
        ):
            early[place] = found
            while added in early:
                for scenario, part in enumerate(early.pop(added), work[added].scenarios.start):
                    sums[scenario] = sums[scenario].plus(part) if scenario in sums else part
                added += 1
    return list(sums.values())


@one_thread()
def monte_carlo(
    design: Design,
    truth: Truth,
    trials: int,
    seed: int,
    *,
    workers: int | None = None,
    progress: Progress = silent,
    engine: Engine | None = None,
    first: FirstTrials | None = None,
) -> Estimates:
    """The means of so many trials in each scenario, with their standard errors."""
    # Once it has freed a block this large, glibc keeps its heap between the many passing arrays,
    # and does not ask the system for fresh pages each time. Elsewhere this does nothing.
    np.empty(30_000_000, np.uint8)
    keep = first.trials if first else 0
    sums = _sums(engine or Engine(design, rough=True), truth, trials, seed, keep, workers, progress)
    if first:
        first.endings.extend(Endings.joined([*each.kept]) for each in sums)
    return estimates_of(sums, trials, is_timed(design))


def estimates_of(sums: list[Sums], trials: int, timed: bool) -> Estimates:
    """From the sums of each scenario."""

    def mean(first: Metrics, *rest: Metrics) -> Metrics:
        return first.map(lambda *totals: np.array(totals).T / trials, *rest)

    means = mean(*(each.values for each in sums))
    errors = means.map(
        lambda value, square: np.sqrt(np.maximum(square - value * value, 0) / trials),
        mean(*(each.squares for each in sums)),
    )
    quantiles = np.array([each.day_quantiles() for each in sums]).T if timed else None
    return Estimates(
        figures=means,
        sizes=_padded([each.sizes for each in sums]).T / trials,
        error=np.maximum(errors.selected.max(axis=0), errors.no_dose),
        standard_errors=errors,
        day_quantiles=quantiles,
        day_errors=None if quantiles is None else errors.days,
    )
