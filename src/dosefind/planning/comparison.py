"""The result of `compare`."""

from dataclasses import dataclass
from math import isnan
from typing import Any

import numpy as np

from dosefind.core import lazy
from dosefind.core.arrays import Floats
from dosefind.core.errors import ResultWarning
from dosefind.design.accrual import MONTH
from dosefind.files.scenarios import Scenario
from dosefind.planning.simulation import Simulation
from dosefind.result import Result
from dosefind.simulation.benchmark import Benchmark
from dosefind.simulation.metrics import Metrics

MEASURES = ("correct", "overdose_selected", "overdosed", "sample_size", "total_dlts", "no_dose")
"""`overdosed` is the number of patients treated at doses above the target interval."""


def measures(figures: Metrics) -> Floats:
    """The figures that designs are compared by, in the order of `MEASURES`, on a new first axis."""
    over = figures.selected_by_band[2], figures.patients_by_band[2]
    return np.array(
        [figures.correct, *over, figures.sample_size, figures.total_dlts, figures.no_dose]
    )


@dataclass(frozen=True, kw_only=True)
class PairedDifference:
    """One design less the first: (measures, scenarios + 1). The last column is the mean."""

    values: Floats
    standard_errors: Floats
    """Paired, where both were simulated; 0 where both are exact."""

    def at(self, column: int) -> dict[str, dict[str, float]]:
        pairs = zip(
            *(array[:, column].tolist() for array in (self.values, self.standard_errors)),
            strict=True,
        )
        return {
            name: {"difference": value, "standard_error": error}
            for name, (value, error) in zip(MEASURES, pairs, strict=True)
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Result):
    """The result of `compare`: a simulation of each design, and their differences."""

    view = "comparison"

    labels: tuple[str, ...]
    """The designs' names or, where those repeat, their files or places."""
    designs: tuple[Simulation, ...]
    differences: tuple[PairedDifference, ...]
    """For each design after the first."""
    benchmark: Benchmark
    """With the first design's target and largest sample size."""
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def given(self) -> tuple[Scenario, ...]:
        return self.designs[0].given

    @property
    def values(self) -> Floats:
        """(designs, measures, scenarios)"""
        return np.array([measures(each.estimates.figures) for each in self.designs])

    @property
    def months(self) -> Floats | None:
        """(designs, scenarios): the mean duration, with NaN for a design that has no [accrual]."""
        if not any(each.timed for each in self.designs):
            return None
        days = [np.where(each.timed, each.estimates.figures.days, np.nan) for each in self.designs]
        return np.asarray(np.array(days) / MONTH)

    def to_dict(self) -> dict[str, Any]:
        names, best = [s.name for s in self.given], self.benchmark
        means = [dict(zip(MEASURES, row, strict=True)) for row in self.values.mean(2).tolist()]
        if self.months is not None:
            for mean, months in zip(means, self.months.mean(axis=1).tolist(), strict=True):
                mean["months"] = None if isnan(months) else months
        return {
            "designs": [
                each.to_dict() | {"label": label, "mean": mean}
                for label, each, mean in zip(self.labels, self.designs, means, strict=True)
            ],
            "differences": [
                {
                    "design": label,
                    "from": self.labels[0],
                    "scenarios": [{"name": name} | each.at(i) for i, name in enumerate(names)],
                    "mean": each.at(-1),
                }
                for label, each in zip(self.labels[1:], self.differences, strict=True)
            ],
            "benchmark": {
                "patients": best.patients,
                "scenarios": [
                    {"name": name, "selected": row, "correct": None if isnan(right) else right}
                    for name, row, right in zip(
                        names, best.selected.T.tolist(), best.correct.tolist(), strict=True
                    )
                ],
            },
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each design in each scenario."""
        columns = self.values.transpose(1, 0, 2).reshape(len(MEASURES), -1)
        return lazy.DataFrame(
            {
                "design": [label for label in self.labels for _ in self.given],
                "scenario": [scenario.name for scenario in self.given] * len(self.labels),
                **dict(zip(MEASURES, columns, strict=True)),
                **({} if self.months is None else {"months": self.months.ravel()}),
                "benchmark": np.tile(self.benchmark.correct, len(self.labels)),
            }
        )
