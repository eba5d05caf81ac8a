"""What a search keeps of each design that it tries."""

from typing import Literal, NamedTuple

from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.design.design import Design
from dosefind.files.scenarios import Scenario
from dosefind.planning.calibration.space import Changes, changed
from dosefind.planning.comparison import measures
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
        values = measures(result.estimates.figures)[: len(Standing._fields)]
        worst = values.max(axis=1)
        worst[0] = values[0].min()
        errors = result.estimates.standard_errors
        return cls(
            Standing(*values.mean(axis=1).round(DIGITS).tolist()),
            Standing(*worst.round(DIGITS).tolist()),
            result.design.stop.max_patients or 0,
            round(float(errors.correct.max()), DIGITS) if errors else 0.0,
        )

    def by(self, goal: Goal) -> Standing:
        return self.mean if goal == "mean" else self.worst


class Task(NamedTuple):
    """What all the designs of a search share."""

    base: Design
    scenarios: tuple[Scenario, ...]
    trials: int | None
    seed: int | None


def score(job: tuple[Task, Changes], workers: int | None, progress: Progress) -> Score | str:
    """The score, or why these settings make no design."""
    (base, scenarios, trials, seed), changes = job
    try:
        design = changed(base, changes)
        return Score.of(simulate(design, scenarios, trials=trials, seed=seed, workers=workers))
    except InputError as error:
        return str(error)
