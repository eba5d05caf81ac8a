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
    """The dose that the rules count from, and −1 before the first patient. It is the last dose
    given, unless nobody there is evaluated or pending; then it is the highest where somebody is."""
    toxic_cohort: Bools
    """`Plan.toxic_cohort` of the last cohort at the current dose that has a known outcome."""
    last_given: Ints | None = None
    """The last dose given, if in any of the trials nobody there is evaluated or pending."""
    backfill: Ints | None = None
    """Those of `given` who are backfill patients, if there are any."""

    @property
    def last_dose(self) -> Ints:
        """The dose of the last cohort, as it was given. An action is a move from this."""
        return self.current if self.last_given is None else self.last_given

    @classmethod
    def empty(cls, doses: int, trials: int = 1) -> "States":
        evaluated, dlts, given = np.zeros((3, doses, trials), dtype=int)
        return cls(evaluated, dlts, given, np.full(trials, NO_DOSE), np.zeros(trials, dtype=bool))

    def take(self, trials: Ints | slice) -> "States":
        return States._make(None if array is None else array[..., trials] for array in self)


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


class Conclusion(IntEnum):
    """What a trial that stops has shown of its selected dose."""

    NONE = 0
    """The trial goes on."""
    MTD = 1
    NOT_REACHED = 2
    """The dose is under the target interval, with no DLT above it."""
    NOT_ESTABLISHED = 3
    """The dose has too few known outcomes to be called the MTD."""
    TOO_TOXIC = 4
    """No dose is selected."""

    @property
    def code(self) -> str | None:
        """As results give it: `not-reached`."""
        return self.name.lower().replace("_", "-") if self else None


class Decisions(NamedTuple):
    dose: Ints
    """The next dose or, at a stop, the selected one."""
    why: Ints
    conclusion: Ints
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


def conclusions(stops: Bools, dose: Ints, not_reached: Bools, few: Bools | bool = False) -> Ints:
    """The `Conclusion` of each trial. `few` marks a selected dose with too few known outcomes."""
    found = np.where(few, np.int8(Conclusion.NOT_ESTABLISHED), np.int8(Conclusion.MTD))
    found = np.where(not_reached, np.int8(Conclusion.NOT_REACHED), found)
    return np.asarray(np.where(dose < 0, np.int8(Conclusion.TOO_TOXIC), found) * stops)
