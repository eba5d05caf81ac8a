"""What the rules see and what they say, for a batch of trials. A live decision is a batch of one.

Arrays are (doses, trials) or (trials,). A dose is its row in the ladder; −1 is no dose.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import Bools, Floats, Ints

NO_DOSE = -1

Scalar = TypeVar("Scalar", bound=np.generic)


class States(NamedTuple):
    evaluated: Ints
    """Patients with a known outcome."""
    dlts: Ints
    given: Ints
    """Evaluated and pending patients. Those who are not evaluable count nowhere."""
    current: Ints
    """−1 before the first patient."""
    toxic_cohort: Bools
    """`Plan.toxic_cohort` of the last cohort at the current dose that has a known outcome."""

    @classmethod
    def empty(cls, doses: int, trials: int = 1) -> "States":
        evaluated, dlts, given = np.zeros((3, doses, trials), dtype=int)
        return cls(evaluated, dlts, given, np.full(trials, NO_DOSE), np.zeros(trials, dtype=bool))

    def take(self, trials: Ints | slice) -> "States":
        return States._make(array[..., trials] for array in self)


class Summaries(NamedTuple):
    """What the rules need of the posterior."""

    mean: Floats
    estimate: Floats
    below: Mapping[float, Floats]
    """P(p ≤ cut), for each cut that the rulebook asked for."""
    error: Floats | float = 0.0
    weight_gap: Floats | float = np.inf
    """Under `combine = "select"`: the change in a weight that would select another model."""


class Status(IntEnum):
    START = 0
    CONTINUE = 1
    NONE_SAFE = 2
    TOO_TOXIC = 3
    ENOUGH = 4
    FULL = 5


class Decisions(NamedTuple):
    dose: Ints
    """The next dose or, at a stop, the selected one."""
    why: Ints
    not_reached: Bools
    """The selected dose is under the target interval, with no DLT above it."""
    margin: Floats
    """The smallest change in a mean, weight or probability that would alter the decision."""

    @property
    def stops(self) -> Bools:
        return self.why > int(Status.CONTINUE)

    def take(self, trials: Ints | slice) -> "Decisions":
        return Decisions._make(array[trials] for array in self)

    def agree(self, other: "Decisions") -> Bools:
        """The same action and dose?"""
        return np.asarray((self.dose == other.dose) & (self.stops == other.stops))


def at(values: NDArray[Scalar], rows: Ints) -> NDArray[Scalar]:
    """Each trial's value at its own row."""
    return values[rows, np.arange(len(rows))]
