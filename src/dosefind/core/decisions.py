"""What a policy is told of the posterior, and what it decides, for a batch of trials.

Arrays are (doses, trials) or (trials,). A dose is its row in the ladder; −1 is no dose.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from dosefind.core.arrays import Batched, Bools, Floats, Ints, where


@dataclass(frozen=True, kw_only=True, eq=False)
class Summaries:
    """What the rules need of the posterior."""

    mean: Floats
    estimate: Floats
    below: Mapping[float, Floats]
    """P(p ≤ cut), for each cut that the policy asked for."""
    error: Floats | float = 0.0
    weight_gap: Floats | float = np.inf
    """Under `combine = "select"`: the change in a weight that would select another model."""
    moderate_below: Floats | None = None
    """P(the rate of at least moderate events ≤ `Needs.moderate_cut`), if the policy asks."""
    response: "Summaries | None" = None
    """The same of the response rate, in a design with [efficacy]. `error` covers these too."""

    @property
    def of_response(self) -> "Summaries":
        assert self.response is not None
        return self.response

    def with_response(self, response: "Summaries") -> "Summaries":
        return replace(self, response=response, error=np.maximum(self.error, response.error))

    def take(self, trials: Ints) -> "Summaries":
        mean = self.mean.take(trials, axis=1)
        error, gap = (
            np.take(x, trials) if np.ndim(x) else x for x in (self.error, self.weight_gap)
        )
        return Summaries(
            mean=mean,
            estimate=mean if self.estimate is self.mean else self.estimate.take(trials, axis=1),
            below={cut: values.take(trials, axis=1) for cut, values in self.below.items()},
            error=error,
            weight_gap=gap,
            moderate_below=None if self.moderate_below is None else self.moderate_below[:, trials],
            response=self.response and self.response.take(trials),
        )


NO_SUMMARIES = Summaries(mean=np.zeros(0), estimate=np.zeros(0), below={})
"""For a policy that decides from counts alone."""


class Status(IntEnum):
    WAIT = -1
    """The policy itself suspends accrual. The dose is the one that it would otherwise give."""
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
    BEST_DOSE = 5
    """The dose was chosen on its responses and its DLTs together."""
    FUTILE = 6
    """No dose is selected, though some are not too toxic."""
    CLOSED_EARLY = 7
    """No dose is selected: the committee closed the arm before a rule had stopped it."""

    @property
    def code(self) -> str | None:
        """As results give it: `not-reached`."""
        return self.name.lower().replace("_", "-") if self else None


@dataclass(frozen=True, kw_only=True, eq=False)
class Decisions(Batched):
    dose: Ints
    """The next dose or, at a stop, the selected one."""
    status: Ints
    conclusion: Ints
    margin: Floats
    """The smallest change in a mean, weight or probability that would alter the decision."""
    rival: Ints | None = None
    """Where ties are settled by lot: a dose as good as `dose`, or that dose again if none is."""
    futile: Bools | None = None
    """(doses, trials), in a design with both [efficacy] and [backfill]."""

    @property
    def stops(self) -> Bools:
        return self.status > int(Status.CONTINUE)

    def agree(self, other: "Decisions") -> Bools:
        """The same action and dose?"""
        return np.asarray((self.dose == other.dose) & (self.stops == other.stops))


def conclusions(stops: Bools, dose: Ints, not_reached: Bools, few: Bools | bool = False) -> Ints:
    """The `Conclusion` of each trial. `few` marks a selected dose with too few known outcomes."""
    if not stops.any():
        return np.zeros(len(stops), np.int8)
    found = where(few, np.int8(Conclusion.NOT_ESTABLISHED), np.int8(Conclusion.MTD))
    found = where(not_reached, np.int8(Conclusion.NOT_REACHED), found)
    return np.asarray(where(dose < 0, np.int8(Conclusion.TOO_TOXIC), found) * stops)


def efficacy_conclusions(stops: Bools, dose: Ints, futile: Bools) -> Ints:
    """The same with [efficacy]. `futile` tells why a trial has no dose."""
    none = np.where(futile, np.int8(Conclusion.FUTILE), np.int8(Conclusion.TOO_TOXIC))
    return np.asarray(np.where(dose < 0, none, np.int8(Conclusion.BEST_DOSE)) * stops)
