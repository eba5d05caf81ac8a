"""The rolling six design (Skolnik and others 2008): 3+3's doses, with up to six patients at once.

Each patient's dose is decided on arrival, from those enrolled at the current dose:

    2 DLTs                                  the dose is barred
    no DLT in 3 or more, nobody pending     up
    no DLT in 5, one pending; 1 DLT in 6    up
    otherwise, with fewer than 6 enrolled   the same dose
    otherwise                               wait

These are the decisions in table 2 of Frankel and others (2020, JAMA Network Open 3, e204787).
"""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.settings import Flag
from dosefind.core.states import States, at
from dosefind.core.wording import count
from dosefind.policies.counting import DOWN, STAY, UP, PendingRow
from dosefind.policies.three_plus_three import (
    EXPANDED,
    CohortBoundaries,
    ThreePlusThree,
    ThreePlusThreePolicy,
)
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


def no_room(evaluated: Ints, pending: Ints) -> Bools:
    return (pending > 0) & (evaluated + pending >= EXPANDED)


class RollingBoundaries(CohortBoundaries):
    def pending_moves(self, evaluated: Ints, dlts: Ints, pending: Ints) -> Ints:
        """A dose is passed with someone pending only if a DLT there would still pass it."""
        moves = self.moves(evaluated, dlts)
        at_worst = self.moves(evaluated + pending, dlts + pending)
        return np.where(moves == UP, np.maximum(at_worst, STAY), moves)

    def at_current(self, states: States) -> Ints:
        by_dose = states.evaluated, states.dlts, states.awaited
        return self.pending_moves(*(states.here(counts) for counts in by_dose))

    def own_words(self, state: States) -> str:
        row = int(state.current[0])
        evaluated, dlts = int(state.evaluated[row, 0]), int(state.dlts[row, 0])
        pending, move = int(state.awaited[row, 0]), int(self.at_current(state)[0])
        if not pending:
            return super().own_words(state)
        found = {UP: "passes it", STAY: "does not yet pass it", DOWN: "is too many"}[move]
        return (
            f"{self.ladder.labels[row]} has {count(dlts, 'DLT')} in "
            f"{count(evaluated, 'known outcome')}, with {pending} pending, which {found}"
        )

    def describe(self) -> str:
        return (
            "Each patient's dose is decided on arrival. A dose is passed with no DLT in 3 to 5 "
            "patients if none is pending, with no DLT in 5 if a sixth is, or with 1 DLT in 6. From "
            "a passed dose the next patient goes up one level, unless that dose is barred. From a "
            "barred dose the next goes down to the highest that is not. Otherwise the next has the "
            "same dose. Accrual waits while that dose has 6 patients and any of them is pending."
        )


class RollingSixPolicy(ThreePlusThreePolicy):
    reads_pending = True
    table = RollingBoundaries

    def suspends(self, states: States, dose: Ints) -> Bools | None:
        if states.pending is None:
            return None
        return no_room(at(states.evaluated, dose), at(states.pending, dose))

    def suspension(self, state: States, row: int) -> str:
        given, evaluated = int(state.evaluable[row, 0]), int(state.evaluated[row, 0])
        return (
            f"{self.ladder.labels[row]} has {count(given, 'patient')}, which is as many as it may, "
            f"and {count(given - evaluated, 'outcome is', 'outcomes are')} pending there"
        )

    def pending_table(self, patients: int) -> Iterator[PendingRow]:
        for enrolled in range(1, min(patients, EXPANDED) + 1):
            dlts, known = np.triu_indices(enrolled + 1)
            moves = RollingBoundaries(self.plan).pending_moves(known, dlts, enrolled - known)
            cases = [moves == UP, moves == DOWN, no_room(known, enrolled - known)]
            actions = np.select(cases, ["escalate", "eliminate", "wait"], "stay")
            for y, n, action in zip(dlts.tolist(), known.tolist(), actions.tolist(), strict=True):
                yield PendingRow(patients=enrolled, dlts=y, pending=enrolled - n, action=action)


class RollingSix(ThreePlusThree):
    label: ClassVar[str] = "rolling six"
    title: ClassVar[str] = "Rolling six design"
    source: ClassVar[str] = (
        "Skolnik JM, Barrett JS, Jayaraman B, Patel D, Adamson PC (2008). Journal of Clinical "
        "Oncology 26, 190-195."
    )
    cohort_size: ClassVar[int] = 1
    takes_followup: ClassVar[bool] = True

    type: Literal["rolling-6"] = "rolling-6"  # type: ignore[assignment]
    expand_top: Flag = True

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> RollingSixPolicy:
        return RollingSixPolicy(self, plan, limits)
