"""The facts of a design that every rule may use."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from dosefind.core.arrays import Bools, Ints
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.states import States
from dosefind.core.wording import count
from dosefind.rules.clause import Clause


@dataclass(frozen=True, kw_only=True)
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
    endpoint: Endpoint = BINARY

    def beginning(self, trials: int = 1, dtype: DTypeLike = int) -> States:
        """Trials before their first patient."""
        return States.empty(self.endpoint, len(self.ladder), trials, dtype)

    def usual_size(self, states: States) -> Ints:
        """The size of the next cohort, were there no limit on patients."""
        if self.run_in is None:
            return np.full(len(states.current), self.cohort_size)
        return np.where(states.dlts.any(axis=0), self.cohort_size, self.run_in)

    def next_size(self, states: States, drawn: Ints | int | None = None) -> Ints:
        """The size of the next cohort. The last shrinks to fit, and after it the size is 0.

        A size that was `drawn` at random takes the place of the usual one, after any run-in.
        """
        size = self.usual_size(states)
        if drawn is not None:
            size = np.where(~states.dlts.any(axis=0) & (self.run_in is not None), size, drawn)
        if self.max_patients is None:
            return size
        left: Ints = self.max_patients - states.given.sum(axis=0)
        return np.maximum(np.minimum(size, left), 0)

    def is_full(self, states: States) -> Bools:
        if self.max_patients is None:
            return np.zeros(len(states), dtype=bool)
        return np.asarray(states.given.sum(axis=0) >= self.max_patients)

    def clause(self) -> Clause:
        sizes = f"Cohorts have {count(self.cohort_size, 'patient')}"
        sizes += f", or {self.run_in} until the first DLT." if self.run_in else "."
        text = f"The trial starts at {self.ladder.label(self.start)}. {sizes}"
        return Clause(stage="start", key="start", title="start", text=text)
