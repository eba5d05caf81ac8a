"""What the interval designs share: elimination, the early stop and the isotonic selection."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar, TypeAlias

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import NO_SUMMARIES, Conclusion, Decisions, Status, Summaries
from dosefind.core.order import any_above, no_higher_than
from dosefind.core.states import States, at
from dosefind.core.wording import percent, setting
from dosefind.numerics.isotonic import estimates
from dosefind.policies.counting import CountingPolicy
from dosefind.policies.counting_design import CountingDesign
from dosefind.policies.policy import Trace
from dosefind.policies.pooling import PooledBoundaries
from dosefind.rules.choice import TIE, Chooser
from dosefind.rules.clause import Clause
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.safety import Eliminate
from dosefind.rules.stopping import Enough, Stop, StopStatus


class AboveTarget(Eliminate):
    """Elimination as the interval designs have it: against the target itself."""

    def __init__(self, key: str, setting: float, plan: Plan) -> None:
        super().__init__(key, setting, plan)
        self.cut = plan.target


Elimination: TypeAlias = type[AboveTarget]
"""Named here because inside a model `type` is the key of that name, not the built-in."""


class AboveTargetInThree(AboveTarget):
    least_patients: ClassVar[int] = 3


class LowestTooToxic(AboveTargetInThree):
    """`stop.too_toxic`: the same test at the lowest dose, with a cutoff of its own."""

    title = "lowest dose too toxic"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        allowed = super().slack(states, summaries)
        allowed[np.isin(np.arange(len(self.ladder)), self.ladder.bottom, invert=True)] = True
        return allowed

    def describe(self) -> str:
        return (
            f"The trial stops with no dose if the lowest has y DLTs in n ≥ {self.least_patients} "
            f"known outcomes and the probability of a DLT rate above "
            f"{self.plan.rate_in_words(self.cut)} under "
            f"Beta(1 + y, 1 + n − y) exceeds {setting(self.setting)}."
        )


class IntervalDesign(CountingDesign):
    honours: ClassVar[tuple[str, ...]] = (
        "limits.eliminate",
        "limits.max_fold",
        "limits.coherent",
        "limits.min_complete",
        "stop.too_toxic",
        "stop.enough",
        "stop.max_patients",
    )
    elimination: ClassVar[Elimination]

    @abstractmethod
    def boundaries(self, plan: Plan) -> PooledBoundaries: ...

    def bound(self, plan: Plan) -> float | None:
        """The highest isotonic estimate that may be selected, if there is one."""
        return None

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> "IntervalPolicy":
        return IntervalPolicy(self, plan, limits, stop)


class IntervalPolicy(CountingPolicy):
    selection = "the dose whose isotonic estimate is nearest the target"

    def __init__(self, design: IntervalDesign, plan: Plan, limits: Limits, stop: Stop) -> None:
        safety: list[Eliminate] = []
        if limits.eliminate:
            safety.append(design.elimination("eliminate", limits.eliminate, plan))
        if stop.too_toxic:
            safety.append(LowestTooToxic("too_toxic", stop.too_toxic.probability, plan))
            safety[-1].cut = stop.too_toxic.cut(plan)
        self._table = design.boundaries(plan)
        super().__init__(design, plan, limits, self._table, safety)
        self.stop = stop
        self._bound = design.bound(plan)

    def estimates(self, states: States, safe: Bools) -> Floats:
        """The isotonic estimates; NaN at a dose that is eliminated or has no known outcome."""
        return estimates(states.evaluated, states.dlts, safe & (states.evaluated > 0))

    def open_to_backfill(self, states: States, decide: Callable[[States], Decisions]) -> Bools:
        """As in BF-BOIN. Pending patients never keep a dose from being eliminated here."""
        safe = self.not_eliminated(states)
        if self.reads_pending:
            safe &= self.not_eliminated(replace(states, pending=None))
        is_open = safe & ~self._table.closed(states) & ~self.plan.is_full(states)
        if states.last_given is not None:  # As in `Untested`.
            is_open &= no_higher_than(self.ladder, states.last_given)
        # With a dose that is not eliminated, only these can call for a stop.
        if len(unsure := np.flatnonzero(self.ends(states, states.current, safe))):
            some = states.take(unsure)
            is_open[:, unsure] &= (
                self.next_step(some, self.not_eliminated(some))[0] <= Status.CONTINUE
            )
        return is_open

    def describe_tolerated(self) -> str:
        return (
            "A dose is closed, with every dose above it, while it is eliminated, or while both its "
            "own counts and those pooled with the next dose up call for a step down."
        )

    def own_estimate(self, state: States) -> Floats:
        return self.estimates(state, self.not_eliminated(state))

    def _met(self, enough: Enough, states: States, dose: Ints) -> Bools:
        slack = enough.slack(self.plan, states, NO_SUMMARIES, dose)
        return np.asarray((dose == states.current) & (slack >= 0))

    def ends(self, states: States, dose: Ints, safe: Bools) -> Bools:
        met = np.zeros(len(dose), dtype=bool)
        for enough in self.stop.enough:
            met |= self._met(enough, states, dose)
        return met

    def nearest_target(self, fit: Floats, allowed: Bools) -> Ints:
        choose = Chooser(self.plan, fit)
        return choose(-np.abs(fit - self.plan.target), np.where(allowed, 1.0, -1.0)).row

    def final(self, states: States, safe: Bools) -> tuple[Ints, Bools]:
        fit = self.estimates(states, safe)
        dose = self.nearest_target(np.fmin(fit, 1), fit <= (self._bound or 1))
        under = at(fit, dose) <= self.plan.interval[0] + TIE
        return dose, (dose >= 0) & under & ~at(any_above(self.ladder, states.dlts > 0), dose)

    def endings(self, state: States, trace: Trace) -> Iterator[StopStatus]:
        chosen, status = trace.chosen, trace.decisions.status[0]
        for enough, rule in zip(self.stop.enough, self.ending_rules(), strict=True):
            present, met = "no dose is chosen", False
            if chosen[0] >= 0 and status != Status.START:
                stays = chosen[0] == state.current[0]
                present = (
                    f"the design would {'stay at' if stays else 'move to'} "
                    f"{self.ladder.labels[chosen[0]]}, with "
                    f"{enough.present(self.plan, state, NO_SUMMARIES, chosen)}"
                ).replace("at the chosen dose", "there")
                met = bool(status == Status.ENOUGH and self._met(enough, state, chosen)[0])
                if trace.held_down[0]:
                    present += "; but an escalation limit prevents a higher dose"
            yield StopStatus("enough", rule, present, met)

    def ending_rules(self) -> list[str]:
        return [
            "The trial stops early if the next cohort would stay at the current dose and it has at "
            f"least {enough.needed(self.plan).replace('at the chosen dose', 'there')}, counting "
            f"known outcomes. It selects {self.selection}."
            for enough in self.stop.enough
        ]

    def merit(self, state: States, safe: Bools, decisions: Decisions) -> str:
        row, fit = int(decisions.dose[0]), self.estimates(state, safe)[:, 0]
        among = "the doses that were given and are not eliminated"
        if self._bound:
            among += f", with an isotonic estimate of at most {percent(self._bound)}"
        if row < 0:
            return f"The selection is among {among}, and there is none."
        sentence = (
            f"Of {among}, it has the isotonic estimate of the DLT rate "
            f"({percent(fit[row], near=self.plan.interval)}) nearest {self.plan.the_target}."
        )
        if (np.abs(fit - fit[row]) <= TIE).sum() > 1:
            end = "highest" if fit[row] < self.plan.target - TIE else "lowest"
            sentence += f" It is the {end} of the doses that share that estimate."
        if decisions.conclusion[0] == Conclusion.NOT_REACHED:
            sentence += (
                " The MTD was not reached: that estimate is under the target interval, and no DLT "
                "was seen above it."
            )
        return sentence

    def further_clause(self) -> Clause:
        """What follows the table of moves."""
        return self._table.pooling_clause()

    def bound_in_words(self) -> str:
        return f" No estimate above {percent(self._bound)} is selected." if self._bound else ""

    def describe_selection(self) -> str:
        return (
            "The isotonic estimates are the nondecreasing fit to (y + 0.05) / (n + 0.1) over the "
            "doses that were given and are not eliminated, weighted by the inverse variance of "
            "Beta(y + 0.05, n − y + 0.05). A tie goes to the highest tied dose whose estimate is "
            f"below the target, or else to the lowest.{self.bound_in_words()}"
        )

    def describe(self) -> list[Clause]:
        clauses = super().describe()
        place = next(n for n, clause in enumerate(clauses, 1) if clause.key == "boundaries")
        clauses.insert(place, self.further_clause())
        text = self.describe_selection()
        return [*clauses, Clause(stage="full", key="selection", title="final selection", text=text)]
