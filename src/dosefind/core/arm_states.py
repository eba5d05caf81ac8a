"""What an arm remembers besides its patients.

A single trial that stops gets no more data, so it stays stopped. An arm goes on learning from the
others, and would reopen on their patients if its stop were not remembered.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.decisions import Conclusion, Decisions
from dosefind.core.states import States


class Ended(IntEnum):
    """How an arm's escalation has ended. After any of these it gets no further cohort."""

    NO = 0
    STOPPED = 1
    """By a rule. It selects its dose as a full arm does, and may expand."""
    STOPPED_AND_CLOSED = 2
    """The same, but the committee has since closed it, so it does not expand."""
    TOO_TOXIC = 3
    """It stopped for toxicity. All its doses stay barred."""
    CLOSED = 4
    """By the committee, before any rule had stopped it. It selects no dose."""

    @property
    def code(self) -> str:
        """As users write it, and as a study stores it: `too-toxic`."""
        return self.name.lower().replace("_", "-")

    @property
    def by_committee(self) -> bool:
        return self in (Ended.STOPPED_AND_CLOSED, Ended.CLOSED)


ENDINGS = {each.code: each for each in Ended if each}


def ended_by(stops: Decisions) -> Ints:
    """What an arm remembers of each of these stops."""
    toxic = stops.conclusion == int(Conclusion.TOO_TOXIC)
    return np.where(toxic, int(Ended.TOO_TOXIC), int(Ended.STOPPED))


@dataclass(frozen=True, kw_only=True, eq=False)
class ArmStates(States):
    ended: Ints
    """(trials,): each one's `Ended`."""
    crossed: Bools | None = None
    """(doses, trials): those whose expansion has crossed its toxicity boundary."""

    @classmethod
    def of(cls, states: States, ended: Ints, crossed: Bools | None = None) -> "ArmStates":
        fields = states._fields()
        fields.update(ended=ended, crossed=crossed)
        return cls(**fields)


def ended_in(states: States) -> Ints:
    return states.ended if isinstance(states, ArmStates) else np.zeros(len(states), dtype=int)


def crossed_in(states: States) -> Bools | None:
    return states.crossed if isinstance(states, ArmStates) else None
