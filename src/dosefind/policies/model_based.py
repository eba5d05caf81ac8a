"""The dose rules in their order. Meetings, pathways and simulation all decide here, and only here.

Every test on a probability is a signed slack: at least 0 where it passes. "All of" is then a
minimum and "any of" a maximum, and the slack that is left at the end is the decision's margin.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.errors import InputError
from dosefind.core.order import any_above, highest, least_up_to
from dosefind.core.states import NO_DOSE, Decisions, States, Status, Summaries, at, conclusions
from dosefind.policies.explanation import Clause, Explanation, describe, explain
from dosefind.rules.choice import TIE, Choice, Chooser, Select, height
from dosefind.rules.limit import Limit, joint_slack
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.step_limits import Reach
from dosefind.rules.stopping import Stop


class Trace(NamedTuple):
    """The steps behind decisions, from which they are explained."""

    decisions: Decisions
    eligible: Bools
    chosen: Choice
    """The choice among eligible doses, before any stop."""
    held_down: Bools
    """Would a dose above a ceiling have been chosen? Worked out only where it matters to a stop."""
    caution: float


class Rulebook:
    def __init__(self, plan: Plan, limits: Limits, select: Select, stop: Stop) -> None:
        self.plan, self.select, self.stop = plan, select, stop
        self.ladder = plan.ladder
        self.limits: list[Limit[Any]] = limits.rules(plan)

    @cached_property
    def cuts(self) -> tuple[float, ...]:
        """The cuts at which the rules need P(p ≤ cut)."""
        cuts = set(self.select.needs(self.plan))
        if any(limit.uses_posterior for limit in self.limits):
            cuts.add(self.plan.interval[1])
        if self.stop.too_toxic:
            cuts.add(self.stop.too_toxic.cut(self.plan))
        if any(enough.p_target for enough in self.stop.enough):
            cuts.update(self.plan.interval)
        return tuple(sorted(cuts))

    @property
    def estimate(self) -> str:
        """The estimate that the rules need."""
        return self.select.estimate if self.select.rule == "closest" else "mean"

    def own_estimate(self, state: States, summaries: Summaries) -> Floats | None:
        """Estimates that a design makes without its posterior, with NaN where it has none."""
        return None

    def slack(self, stage: str, states: States, summaries: Summaries, caution: float = 0) -> Floats:
        limits = [limit for limit in self.limits if limit.stage == stage and limit.binds(states)]
        slacks = [limit.slack(states, summaries) for limit in limits]
        # In doubt, a floor is lifted and any other limit applies.
        slack = joint_slack(slacks, states.dlts.shape, -caution if stage == "floor" else caution)
        return least_up_to(self.ladder, slack) if stage == "safety" and slacks else slack

    def work(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        """Apply every rule.

        `caution` settles anything within that much of a cutoff on the cautious side. `ignore_ties`
        leaves ties out of the margin, which is right only if the summaries are accurate.
        """
        choose = Chooser(self.plan, summaries, caution, ignore_ties)
        score = self.select.score(self.plan, summaries)
        safe = self.slack("safety", states, summaries, caution)
        ceiling = self.slack("ceiling", states, summaries, caution)
        if self.ladder.unplanned:
            safe = np.where(self._selectable(states, ceiling), safe, -np.inf)
        allowed = np.minimum(safe, ceiling)
        eligible, chosen = self._choose(states, summaries, choose, score, allowed, caution)
        dose, margin = chosen
        why = np.where(dose < 0, int(Status.NONE_SAFE), int(Status.CONTINUE))

        held_down = np.zeros(len(dose), dtype=bool)
        if self.stop.enough:
            slacks = [
                enough.slack(self.plan, states, summaries, dose) for enough in self.stop.enough
            ]
            enough = np.maximum.reduce(slacks) - caution
            if (enough > -np.inf).any():
                free = choose(
                    score, np.where(ceiling >= 0, np.where(eligible, safe, -np.inf), safe)
                )
                held_down = (free.row != dose) & (dose >= 0)
                enough = np.minimum(enough, np.where(held_down, -free.margin, free.margin))
                why[(enough >= 0) & ~held_down & (dose >= 0)] = Status.ENOUGH
                margin = np.minimum(margin, np.abs(enough))

        if self.plan.max_patients:
            full = (states.given.sum(axis=0) >= self.plan.max_patients) & (
                why == int(Status.CONTINUE)
            )
            why[full] = Status.FULL
            if self.select.final != "next" and full.any():
                final = self._final(states, choose, score, safe)
                # The choice of a next dose can matter to a full trial only through `enough`.
                least = np.minimum(margin, final.margin) if self.stop.enough else final.margin
                dose, margin = np.where(full, final.row, dose), np.where(full, least, margin)

        if self.stop.too_toxic:
            slack = self.stop.too_toxic.slack(self.plan, summaries) - caution
            toxic = slack < 0
            certain = np.maximum(-slack, np.where(dose < 0, margin, 0))
            margin = np.where(toxic, certain, np.where(dose < 0, margin, np.minimum(margin, slack)))
            dose = np.where(toxic, NO_DOSE, dose)
            why[toxic] = Status.TOO_TOXIC

        decisions = self._conclude(states, summaries, dose, why, margin)
        if states.current.min() < 0:
            decisions = self._start(states, summaries, decisions, ignore_ties)
        return Trace(decisions, eligible, chosen, held_down, caution)

    def decide(
        self, states: States, summaries: Summaries, *, ignore_ties: bool = True
    ) -> Decisions:
        return self.work(states, summaries, ignore_ties=ignore_ties).decisions

    def _final(self, states: States, choose: Chooser, score: Floats, safe: Floats) -> Choice:
        """The selection in a full trial, with no ceiling. Well-tried doses come first."""
        if self.select.final == "any":
            return choose(score, safe)
        if self.select.well_tried == 1:
            return choose(score, np.where(states.given > 0, safe, -np.inf))
        first = choose(score, np.where(states.evaluated >= self.select.well_tried, safe, -np.inf))
        if first.row.min() >= 0:
            return first
        return first.or_else(choose(score, np.where(states.given > 0, safe, -np.inf)))

    def _selectable(self, states: States, ceiling: Floats) -> Bools:
        """An unplanned dose is never advised, unless the trial is at it with nowhere else to go."""
        planned = self.ladder.planned[:, None]
        stuck = ~(planned & (ceiling >= 0)).any(axis=0)
        return np.asarray(planned | (stuck & (np.arange(len(planned))[:, None] == states.current)))

    def _choose(
        self,
        states: States,
        summaries: Summaries,
        choose: Chooser,
        score: Floats,
        slack: Floats,
        caution: float,
    ) -> tuple[Bools, Choice]:
        """The eligible doses and the best of them. A floor that leaves none gives way."""
        if not any(limit.stage == "floor" for limit in self.limits):
            return slack >= 0, choose(score, slack)
        above_floor = np.minimum(slack, self.slack("floor", states, summaries, caution))
        eligible, chosen = above_floor >= 0, choose(score, above_floor)
        gives_way = chosen.row < 0
        if gives_way.any():
            eligible = np.where(gives_way, highest(self.ladder, slack >= 0), eligible)
            chosen = chosen.or_else(choose(height(self.plan, summaries), slack))
        return eligible, chosen

    def _conclude(
        self, states: States, summaries: Summaries, dose: Ints, why: Ints, margin: Floats
    ) -> Decisions:
        """A selected dose is no MTD if escalation ran out first, or if few patients had it."""
        stops = why > int(Status.CONTINUE)
        conclusion = np.zeros(len(dose), np.int8)
        if stops.any():
            none_above = stops & (dose >= 0) & ~at(any_above(self.ladder, states.dlts > 0), dose)
            under = self.plan.interval[0] + TIE - at(summaries.mean, dose)
            margin = np.where(none_above, np.minimum(margin, np.abs(under)), margin)
            few = at(states.evaluated, dose) < self.select.min_patients
            conclusion = conclusions(stops, dose, none_above & (under >= 0), few)
        return Decisions(dose, why, conclusion, np.minimum(margin, summaries.weight_gap))

    def _start(
        self, states: States, summaries: Summaries, decisions: Decisions, ignore_ties: bool
    ) -> Decisions:
        """Before any patient the models often tie, and rough summaries may select the wrong one."""
        start, new = self.ladder.rows[self.plan.start], states.current < 0
        safe = self.slack("safety", states, summaries)
        margin = np.minimum(np.abs(safe[start]), np.inf if ignore_ties else summaries.weight_gap)
        barred = (new & (safe[start] < 0) & (margin > summaries.error)).nonzero()[0]
        if len(barred):
            risk = 1 - summaries.below[self.plan.interval[1]][start, barred[0]]
            limit = next(limit.setting for limit in self.limits if limit.key == "overdose")
            raise InputError(
                f"start: the prior puts the probability of overdosing at "
                f"{self.ladder.labels[start]} at {risk:.4f}, and limits.overdose is {limit:g}, so "
                "no patient could be treated. Start lower, or revise the prior or the limit; "
                "overdose = false turns it off."
            )
        return Decisions(
            np.where(new, start, decisions.dose),
            np.where(new, int(Status.START), decisions.why),
            decisions.conclusion * ~new,
            np.where(new, margin, decisions.margin),
        )

    def first_unreachable(self) -> int | None:
        """The lowest dose that no run of patients without a DLT could reach."""
        moves = np.ones((len(self.ladder),) * 2, dtype=bool)
        for limit in self.limits:
            if isinstance(limit, Reach):
                moves &= limit.within(0)
        reached = np.arange(len(self.ladder)) == self.ladder.rows[self.plan.start]
        while (more := moves[:, reached].any(axis=1) & ~reached).any():
            reached |= more
        return None if reached.all() else int(reached.argmin())

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        """In words, for a batch of one."""
        return explain(self, state, summaries, trace)

    def describe(self) -> list[Clause]:
        """Every rule in words, in the order that they apply."""
        return describe(self)
