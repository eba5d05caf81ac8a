"""The 3+3 design: a dose is passed with no DLT in 3 or at most 1 in 6, and barred with 2.

Real trials also have other counts. Under 6 known outcomes, the dose is kept until it is passed or
barred. Past 6 it is barred once a third of its patients have had a DLT, and passed otherwise.
"""

from collections.abc import Iterator
from typing import ClassVar, Literal

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.decisions import Conclusion, Decisions, Status, Summaries
from dosefind.core.settings import Flag
from dosefind.core.states import NO_DOSE, States, at
from dosefind.core.wording import count
from dosefind.policies.counting import DOWN, STAY, UP, Boundaries, CountingPolicy, top_row
from dosefind.policies.counting_design import CountingDesign
from dosefind.policies.policy import Trace
from dosefind.rules.limit import Limit
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop, StopStatus

COHORT = 3
EXPANDED = 6


def barred(evaluated: Ints, dlts: Ints) -> Bools:
    return (dlts >= 2) & (dlts > (evaluated - 1) // 3)


def passed(evaluated: Ints, dlts: Ints) -> Bools:
    return (evaluated >= np.where(dlts > 0, EXPANDED, COHORT)) & ~barred(evaluated, dlts)


class TwoDLTs(Limit[None]):
    stage = "safety"
    title = "elimination"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        return ~barred(states.evaluated, states.dlts)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        evaluated, dlts = int(state.evaluated[row, 0]), int(state.dlts[row, 0])
        return (
            f"{count(dlts, 'DLT')} in {count(evaluated, 'patient')} put "
            f"{self.ladder.labels[row]} above the MTD"
        )

    def describe(self) -> str:
        return (
            "A dose is barred, with every dose above it, once 2 of its patients have had a DLT "
            "(or a third of them, if it has more than 6 known outcomes)."
        )


class CohortBoundaries(Boundaries):
    def moves(self, evaluated: Ints, dlts: Ints) -> Ints:
        return np.subtract(passed(evaluated, dlts), barred(evaluated, dlts), dtype=int)

    def finding(self, evaluated: int, dlts: int) -> str:
        move = int(self.moves(np.array(evaluated), np.array(dlts)))
        needs = f"so it needs {EXPANDED if dlts else COHORT} known outcomes"
        return {UP: "which passes it", STAY: needs, DOWN: "which is too many"}[move]

    def describe(self) -> str:
        return (
            "A dose is passed with no DLT in 3 patients. After 1 DLT it is given to 6, and passed "
            "if there is no other. From a passed dose the next cohort goes up one level, unless "
            "that dose is barred. From a barred dose it goes down to the highest that is not."
        )


class ThreePlusThree(CountingDesign):
    label: ClassVar[str] = "3+3"
    title: ClassVar[str] = "3+3 design"
    honours: ClassVar[tuple[str, ...]] = ("stop.max_patients",)
    cohort_size: ClassVar[int] = COHORT
    most_at_dose: ClassVar[int] = EXPANDED

    type: Literal["3+3"] = "3+3"
    deescalation: Flag = True
    """Must the dose under a barred one have 6 patients before it is selected?"""
    expand_top: Flag = False
    """Must the highest dose have 6 patients before it is selected?"""

    def defaults(self, table: str, doses: int) -> dict[str, object]:
        own = {"max_patients": EXPANDED * doses} if table == "stop" else {"eliminate": False}
        return {**super().defaults(table, doses), **own}

    def conflicts(self, plan: Plan) -> Iterator[tuple[str, str]]:
        name, size = f"a {self.label} design", self.cohort_size
        if plan.cohort_size != size:
            yield "cohort_size", f"{plan.cohort_size} is not {name}'s. Write {size}."
        if plan.larger_cohorts:
            yield "cohort_size", f"{name} has one size of cohort throughout. Write {size}."
        if plan.run_in:
            yield "run_in", f"{name} has cohorts of {size} from the start. Remove this key."

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> "ThreePlusThreePolicy":
        return ThreePlusThreePolicy(self, plan, limits)


class ThreePlusThreePolicy(CountingPolicy):
    selection = "the highest dose that is passed and not barred"
    table: ClassVar[type[CohortBoundaries]] = CohortBoundaries

    def __init__(self, design: ThreePlusThree, plan: Plan, limits: Limits) -> None:
        safety = [TwoDLTs("eliminate", None, plan)]
        super().__init__(design, plan, limits, self.table(plan), safety)
        self._top = len(self.ladder) - 1
        self._needed = np.full(len(self.ladder), EXPANDED if design.deescalation else COHORT)
        """The patients that each dose needs, to be selected as the highest that is not barred."""
        self._needed[-1] = EXPANDED if design.expand_top else COHORT
        self._design = design

    def ends(self, states: States, dose: Ints, safe: Bools) -> Bools:
        top = top_row(safe)
        evaluated, dlts = at(states.evaluated, top), at(states.dlts, top)
        return np.asarray(
            (dose == top) & passed(evaluated, dlts) & (evaluated >= self._needed[top])
        )

    def final(self, states: States, safe: Bools) -> tuple[Ints, Bools]:
        rows = np.arange(len(self.ladder))[:, None]
        open_to = passed(states.evaluated, states.dlts) & safe
        dose = np.where(open_to, rows, NO_DOSE).max(axis=0)
        seen_above = ((states.dlts > 0) & (rows > dose)).any(axis=0)
        return dose, (dose >= 0) & ~seen_above

    def endings(self, state: States, trace: Trace) -> Iterator[StopStatus]:
        safe = int(top_row(self.not_eliminated(state))[0])
        present = "every dose is barred"
        if safe >= 0:
            evaluated, dlts = int(state.evaluated[safe, 0]), int(state.dlts[safe, 0])
            which = "the highest dose" + ("" if safe == self._top else " that is not barred")
            present = (
                f"{which}, {self.ladder.labels[safe]}, has {count(dlts, 'DLT')} in "
                f"{count(evaluated, 'patient')}"
            )
        met = bool(trace.decisions.status[0] == Status.ENOUGH)
        yield StopStatus("enough", self.ending_rules()[0], present, met)

    def ending_rules(self) -> list[str]:
        def once(expanded: bool) -> str:
            return "once it has at most 1 DLT in 6 patients" if expanded else "once it is passed"

        return [
            "The trial stops and selects the dose under the lowest barred one "
            f"{once(self._design.deescalation)}. If no dose is barred, it stops and selects the "
            f"highest {once(self._design.expand_top)}, and the MTD is not reached."
        ]

    def merit(self, state: States, safe: Bools, decisions: Decisions) -> str:
        if decisions.dose[0] < 0:
            return "No dose has been passed."
        if decisions.conclusion[0] == Conclusion.NOT_REACHED:
            return (
                "The MTD was not reached: this is the highest dose that is passed, and no DLT was "
                "seen above it."
            )
        return f"It is {self.selection}."

    def next_dose_in_words(self, state: States, row: int, barred: list[list[str]]) -> Iterator[str]:
        yield from super().next_dose_in_words(state, row, barred)
        is_last = row == self._top or barred[row + 1]
        if is_last and state.evaluated[row, 0] and self._needed[row] == EXPANDED:
            yield f"{self.ladder.labels[row]} needs 6 known outcomes before it can be selected."
