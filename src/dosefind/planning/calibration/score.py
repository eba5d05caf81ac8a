"""What a search keeps of each design that it tries."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario
from dosefind.planning.calibration.space import Variation, changed
from dosefind.planning.comparison import MEASURES, measures
from dosefind.planning.simulate import simulate
from dosefind.planning.simulation import Simulation

Goal = Literal["mean", "worst"]
DIGITS = 10
"""Figures are rounded, so that the last bits of a machine's arithmetic never choose a winner."""


class Standing(NamedTuple):
    """Each figure's mean over the scenarios, or each one's worst."""

    correct: float
    overdose_selected: float
    overdosed: float
    """The mean number of patients treated at doses above the target interval."""
    sample_size: float


class Score(NamedTuple):
    mean: Standing
    worst: Standing
    max_patients: int
    standard_error: float
    """The largest, of correct selection in a scenario; 0 if exact."""

    @classmethod
    def of(cls, result: Simulation) -> "Score":
        values = dict(zip(MEASURES, measures(result.estimates.figures), strict=True))
        mean = {name: values[name].mean() for name in Standing._fields}
        worst = {name: values[name].max() for name in mean} | {"correct": values["correct"].min()}
        errors = result.estimates.standard_errors
        return cls(
            mean=Standing(**{name: float(x.round(DIGITS)) for name, x in mean.items()}),
            worst=Standing(**{name: float(x.round(DIGITS)) for name, x in worst.items()}),
            max_patients=result.design.stop.max_patients or 0,
            standard_error=round(float(errors.correct.max()), DIGITS) if errors else 0.0,
        )

    def by(self, goal: Goal) -> Standing:
        return self.mean if goal == "mean" else self.worst


@dataclass(frozen=True, kw_only=True)
class Task:
    """What all the designs of a search share."""

    base: Design
    scenarios: tuple[Scenario, ...]
    trials: int | None
    seed: int | None


def score(job: tuple[Task, Variation], workers: int | None, progress: Progress) -> Score | str:
    """The score, or why these settings make no design."""
    task, changes = job
    try:
        design, trials, seed = changed(task.base, changes), task.trials, task.seed
        # The score is the escalation's, on which an expansion has no bearing.
        design = design.changed(expansion=None) if design.expansion else design
        return Score.of(simulate(design, task.scenarios, trials=trials, seed=seed, workers=workers))
    except InputError as error:
        return str(error)
