"""The limits that one arm puts on another: a gate, and toxicity at a dose that is less intense."""

from collections.abc import Iterator
from typing import Annotated, Protocol

import numpy as np

from dosefind.core.arm_states import Ended, crossed_in, ended_in
from dosefind.core.arrays import Bools, Floats
from dosefind.core.decisions import Decisions, Summaries
from dosefind.core.ladder import RELATIVE
from dosefind.core.settings import Count, Positive, Settings, Text, require
from dosefind.core.stack import ArmDoses
from dosefind.core.states import States
from dosefind.core.wording import count, listed, setting
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan


class Behind(Settings):
    arm: Text
    fold: Annotated[Positive, require(lambda v: v <= 100, "{} is above the limit of 100.")] = 1.0
    patients: Count | None = None
    """The known outcomes that clear a dose. By default, one cohort of the arm that leads."""


class Neighbour(Protocol):
    """Another arm, as it stands in a batch of trials."""

    @property
    def doses(self) -> ArmDoses: ...

    @property
    def plan(self) -> Plan: ...

    @property
    def states(self) -> States: ...

    @property
    def safe(self) -> Floats:
        """(doses, trials): the slack of each dose under that arm's safety rules."""

    @property
    def decisions(self) -> Decisions: ...

    def why_barred(self, row: int) -> str: ...


def within_gate(own: Floats, leading: Floats, fold: float) -> Bools:
    """[own dose, leading dose]. A drug that the leading arm never gives is not limited."""
    shared = leading.any(axis=0)
    return np.asarray(
        (own[:, None, shared] <= fold * leading[:, shared] * (1 + RELATIVE)).all(axis=2)
    )


class Gate(Limit[Behind]):
    stage = "ceiling"
    title = "behind another arm"

    def __init__(self, behind: Behind, plan: Plan, leader: Neighbour) -> None:
        super().__init__("behind", behind, plan)
        self.leader, self._needed = leader, behind.patients or leader.plan.cohort_size
        self._within = within_gate(plan.ladder.amounts, leader.plan.ladder.amounts, behind.fold)

    def _cleared(self) -> Floats:
        """The slack of each of the leading arm's doses."""
        states, top = self.leader.states, self.plan.interval[1] * (1 + RELATIVE)
        tolerated = (states.evaluated >= self._needed) & (states.dlts <= top * states.evaluated)
        return np.where(tolerated, self.leader.safe, -np.inf)

    def slack(self, states: States, summaries: Summaries) -> Floats:
        cleared = self._cleared()
        found = [cleared[allowing].max(axis=0, initial=-np.inf) for allowing in self._within]
        return np.broadcast_to(found, states.dlts.shape)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        leader, ladder = self.setting.arm, self.leader.plan.ladder
        cleared = self._cleared()[:, 0] >= 0
        if not cleared.any():
            return f"the arm is behind {leader}, where no dose is cleared"
        highest = (cleared & (ladder.at_most @ cleared.astype(int) == 1)).nonzero()[0]
        return (
            f"the arm may have at most {self._times}what {leader} has cleared, which is "
            f"{listed((ladder.labels[each] for each in highest), 'or')}"
        )

    @property
    def _times(self) -> str:
        return "" if self.setting.fold == 1 else f"{self.setting.fold:g} times "

    def describe(self) -> str:
        leader = self.setting.arm
        each = f", in each drug that {leader} gives" if len(self.ladder.drugs) > 1 else ""
        return (
            f"The next dose, and the one selected, is at most {self._times}a dose that {leader} "
            f"has cleared{each}. A dose is cleared if it has at least "
            f"{count(self._needed, 'known outcome')}, at most {setting(self.plan.interval[1])} of "
            f"them are DLTs, and no safety rule of {leader} bars it. With no dose left, the arm "
            f"waits while {leader} goes on, and stops when that arm stops or is closed."
        )

    def formulas(self) -> Iterator[str]:
        yield f"d* ≤ {self.setting.fold:.10g} × the highest dose cleared in {self.setting.arm}"


class GateAtSelection(Gate):
    """A full arm selects with no ceiling, so there the gate acts as a safety limit does."""

    stage = "safety"  # type: ignore[assignment]

    def binds(self, states: States) -> bool:
        return bool(has_no_cohort_left(self.plan, states).any())

    def slack(self, states: States, summaries: Summaries) -> Floats:
        selects = has_no_cohort_left(self.plan, states)
        return np.where(selects, super().slack(states, summaries), np.inf)


def has_no_cohort_left(plan: Plan, states: States) -> Bools:
    return np.asarray(plan.is_full(states) | (ended_in(states) != int(Ended.NO)))


class StoppedForToxicity(Limit[None]):
    stage = "safety"
    title = "an earlier stop"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return np.broadcast_to(ended_in(states) != int(Ended.TOO_TOXIC), states.dlts.shape)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return "the arm has stopped for toxicity"

    def describe(self) -> str:
        return "Once an arm has stopped for toxicity, all its doses stay barred."


class CrossedBoundary(Limit[None]):
    stage = "safety"
    title = "paused expansion"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        crossed = crossed_in(states)
        return np.ones(states.dlts.shape, dtype=bool) if crossed is None else ~crossed

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return f"the expansion at {self.ladder.labels[row]} has crossed its toxicity boundary"

    def describe(self) -> str:
        return "A dose is barred while its expansion is paused for toxicity."


def remembered_bars(plan: Plan, states: States) -> Iterator[Limit[None]]:
    """Those that any of these trials has, so that the others pay nothing for them."""
    if (ended_in(states) == int(Ended.TOO_TOXIC)).any():
        yield StoppedForToxicity("stopped", None, plan)
    if (crossed := crossed_in(states)) is not None and crossed.any():
        yield CrossedBoundary("boundary", None, plan)


class AsIntense(Limit[str]):
    """What is too toxic in another arm is too toxic here, from the same amounts upwards."""

    stage = "safety"
    title = "toxicity in another arm"

    def __init__(self, own: ArmDoses, plan: Plan, milder: Neighbour) -> None:
        super().__init__("as_intense_as", milder.doses.name, plan)
        self._milder = milder
        reaches = own.amounts[:, None] * (1 + RELATIVE) >= milder.doses.amounts
        self._reaches: Bools = np.asarray(reaches.all(axis=2))

    def slack(self, states: States, summaries: Summaries) -> Floats:
        safe = self._milder.safe
        found = [safe[reached].min(axis=0, initial=np.inf) for reached in self._reaches]
        return np.broadcast_to(found, states.dlts.shape)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        slack = np.where(self._reaches[row], self._milder.safe[:, 0], np.inf)
        cause = int((slack < 0).argmax() if slack.min() < 0 else slack.argmin())
        return (
            f"it is at least as intense as {self._milder.plan.ladder.labels[cause]} in "
            f"{self.setting}, where {self._milder.why_barred(cause)}"
        )

    def describe(self) -> str:
        return (
            f"A dose is barred if it has at least as much of every drug, on the common scale, as "
            f"a dose that a safety rule of {self.setting} bars."
        )
