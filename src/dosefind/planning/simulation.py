"""The result of `simulate`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from dosefind.core import lazy
from dosefind.core.arrays import Floats
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.core.progress import Progress, silent
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario
from dosefind.planning.export import SimulatedTrials
from dosefind.result import Result
from dosefind.simulation.expansion import ExpansionCharacteristics
from dosefind.simulation.metrics import DAY_LEVELS, REASONS, Estimates, Metrics
from dosefind.simulation.truth import BANDS, Truth


@dataclass(frozen=True, kw_only=True)
class TrueBenefit:
    """What a scenario says of responses."""

    truth_utility: tuple[float, ...]
    best_dose: tuple[Dose, ...]
    """None if every dose is futile or an overdose, and several if they are equally good."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Characteristics(Metrics):
    """How a design behaves in one scenario: every one of the `Metrics`, and these."""

    name: str
    truth: tuple[float, ...]
    bands: tuple[str, ...]
    """For each dose: under, target or over."""
    mtd: tuple[Dose, ...]
    """The true MTD: none if every dose is an overdose, and several if they are equally near."""
    sizes: Floats
    """sizes[n] is the probability that the trial treats n patients."""
    day_quantiles: Floats | None
    """The 10th, 50th and 90th centiles of the duration, in calendar time."""
    day_error: float | None
    """The standard error of the mean duration, which is simulated even beside exact figures."""
    error: float
    """The probability left out (exact), or the largest standard error of a selection."""
    standard_errors: Metrics | None
    further_truth: Mapping[str, tuple[float, ...]]
    """The true rates of `moderate` events and of `response`, as far as the scenario gives them."""
    benefit: TrueBenefit | None = None
    """With [efficacy]."""
    expansion: ExpansionCharacteristics | None = None
    """Under [expansion]. The other figures are those of the escalation alone."""

    @property
    def right(self) -> tuple[Dose, ...]:
        """The doses that it is correct to select."""
        return self.benefit.best_dose if self.benefit else self.mtd

    def size_quantile(self, level: float) -> int:
        """The smallest sample size whose cumulative probability reaches the level."""
        cumulative = self.sizes.cumsum()
        return int(cumulative.searchsorted(level * cumulative[-1] - 1e-12))

    def to_dict(self) -> dict[str, Any]:
        timed = self.day_quantiles is not None
        sizes = self.sizes.nonzero()[0]
        found = {
            "name": self.name,
            "truth": list(self.truth),
            **{f"truth_{outcome}": list(rates) for outcome, rates in self.further_truth.items()},
            "bands": list(self.bands),
            "mtd": [plain(dose) for dose in self.mtd],
            **_plain(self, timed),
            "sample_sizes": {"patients": sizes.tolist(), "probability": self.sizes[sizes].tolist()},
        }
        if self.benefit:
            found |= {key: list(values) for key, values in asdict(self.benefit).items()}
        if self.day_quantiles is not None:
            levels = map(str, DAY_LEVELS)
            found["day_quantiles"] = dict(zip(levels, self.day_quantiles.tolist(), strict=True))
            found["day_error"] = self.day_error
        if self.expansion:
            found["expansion"] = self.expansion.to_dict()
        errors = self.standard_errors and _plain(self.standard_errors, timed)
        return found | {"error": self.error, "standard_errors": errors}


def _plain(figures: Metrics, timed: bool) -> dict[str, Any]:
    found = {name: values.tolist() for name, values in figures.arrays().items()}
    for name, values in found.items():
        if name == "stopping" or name.endswith("_by_band"):
            found[name] = dict(zip(REASONS if name == "stopping" else BANDS, values, strict=True))
    return found if timed else found | {"days": None}


@dataclass(frozen=True, eq=False, kw_only=True)
class Simulation(Result):
    """Operating characteristics of one design."""

    view = "simulation"

    design: Design
    given: tuple[Scenario, ...]
    """The scenarios as they were read or generated."""
    truth: Truth
    estimates: Estimates
    """Every figure as an array, with the scenarios on the last axis."""
    trials: int | None
    """In each scenario; None if exact."""
    seed: int | None
    warnings: tuple[ResultWarning, ...] = ()
    expansion: tuple[ExpansionCharacteristics, ...] = ()
    """For each scenario, under [expansion]."""

    @property
    def method(self) -> str:
        return "exact" if self.trials is None else "monte-carlo"

    @property
    def timed(self) -> bool:
        """Has it durations?"""
        return self.estimates.day_quantiles is not None

    @cached_property
    def scenarios(self) -> tuple[Characteristics, ...]:
        return tuple(map(self._characteristics, range(len(self.given))))

    def _characteristics(self, index: int) -> Characteristics:
        found, doses = self.estimates, self.design.doses
        return Characteristics(
            **found.figures.at(index).arrays(),
            name=self.given[index].name,
            truth=self.given[index].truth,
            further_truth=self.given[index].further,
            bands=tuple(BANDS[band] for band in self.truth.bands[..., index].argmax(axis=0)),
            mtd=tuple(doses[row] for row in np.flatnonzero(self.truth.mtd[:, index])),
            sizes=found.sizes[:, index],
            day_quantiles=None if found.day_quantiles is None else found.day_quantiles[:, index],
            day_error=None if found.day_errors is None else float(found.day_errors[index]),
            error=float(found.error[index]),
            expansion=self.expansion[index] if self.expansion else None,
            standard_errors=found.standard_errors and found.standard_errors.at(index),
            benefit=self._benefit(index),
        )

    def _benefit(self, index: int) -> TrueBenefit | None:
        if (benefit := self.truth.benefit) is None:
            return None
        return TrueBenefit(
            truth_utility=tuple(benefit.utility[:, index].tolist()),
            best_dose=tuple(self.design.doses[row] for row in benefit.best[:, index].nonzero()[0]),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.design.name,
            "method": self.method,
            "trials": self.trials,
            "seed": self.seed,
            "doses": [plain(dose) for dose in self.design.doses],
            "scenarios": [scenario.to_dict() for scenario in self.scenarios],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each dose in each scenario."""
        doses, figures = self.design.doses, self.estimates.figures
        of_responses = {}
        if self.truth.benefit:
            of_responses = {
                "truth_response": self.truth.response,
                "truth_utility": self.truth.benefit.utility,
                "best_dose": self.truth.benefit.best,
                "responses": figures.responses,
            }
        return lazy.DataFrame(
            {
                "scenario": [scenario.name for scenario in self.given for _ in doses],
                "dose": list(doses) * len(self.given),
                "truth": self.truth.rates.T.ravel(),
                "band": np.array(BANDS)[self.truth.bands.argmax(axis=0).T.ravel()],
                "mtd": self.truth.mtd.T.ravel(),
                "selected": figures.selected.T.ravel(),
                "patients": figures.patients.T.ravel(),
                "dlts": figures.dlts.T.ravel(),
                **({"backfill": figures.backfill.T.ravel()} if self.design.backfill else {}),
                **{name: np.ravel(np.asarray(v), "F") for name, v in of_responses.items()},
            }
        )

    def trials_frame(self, *, patients: bool = False, posterior: bool = False) -> "lazy.DataFrame":
        """A row for each simulated trial, or with `patients` for each of their patients.

        `posterior` adds each trial's final posterior mean and interval probabilities, by dose.
        """
        return self._simulated(posterior).frame(patients)

    def export(
        self,
        path: str | PathLike[str],
        *,
        patients: bool = False,
        posterior: bool = False,
        progress: Progress = silent,
    ) -> None:
        """Write `trials_frame` as CSV to `path`, and report `progress`.

        `patients` and `posterior` are as there.
        """
        self._simulated(posterior).export(path, patients, progress)

    def _simulated(self, posterior: bool) -> SimulatedTrials:
        names, trials, seed = [scenario.name for scenario in self.given], self.trials, self.seed
        return SimulatedTrials(
            design=self.design,
            names=names,
            truth=self.truth,
            trials=trials,
            seed=seed or 0,
            posterior=posterior,
        )
