"""The facts of a design that every rule may use."""

from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.ladder import RELATIVE, Dose, Ladder
from dosefind.core.states import States


@dataclass(frozen=True)
class Plan:
    ladder: Ladder
    start: Dose
    target: float
    interval: tuple[float, float]
    cohort_size: int
    run_in: int | None = None
    """The size of cohorts until the first DLT."""
    max_patients: int | None = None
    relative_to: str = "current"
    """What `max_step_up` and `max_fold` count from."""

    def toxic_cohort(self, evaluated: Ints | int, dlts: Ints | int) -> Bools:
        """Did DLTs / known outcomes reach the target?"""
        return np.asarray((dlts > 0) & (dlts >= self.target * (1 - RELATIVE) * evaluated))

    def usual_size(self, states: States) -> Ints:
        """The size of the next cohort, were there no limit on patients."""
        if self.run_in is None:
            return np.full(len(states.current), self.cohort_size)
        return np.where(states.dlts.any(axis=0), self.cohort_size, self.run_in)

    def next_size(self, states: States, wanted: Ints | None = None) -> Ints:
        """The size of the next cohort. The last shrinks to fit, and after it the size is 0."""
        size = self.usual_size(states) if wanted is None else wanted
        if self.max_patients is None:
            return size
        left: Ints = self.max_patients - states.given.sum(axis=0)
        return np.maximum(np.minimum(size, left), 0)
