"""The policy of a design with a model: its limits, its choice among what they allow, and its stops.

Every test on a probability is a signed slack: at least 0 where it passes. "All of" is then a
minimum and "any of" a maximum, and the slack that is left at the end is the decision's margin.
"""

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints, where
from dosefind.core.decisions import Decisions, Status, Summaries, conclusions
from dosefind.core.errors import InputError
from dosefind.core.order import any_above, highest, least_up_to
from dosefind.core.states import NO_DOSE, States, at
from dosefind.models.model import Model
from dosefind.policies.explanation import Explainer
from dosefind.policies.policy import Explanation, Needs, Policy, Trace
from dosefind.rules.choice import TIE, Choice, Chooser, Select, height
from dosefind.rules.clause import Clause
from dosefind.rules.limit import joint_slack
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


class ModelBased(Policy):
    def __init__(
        self, plan: Plan, models: tuple[Model, ...], limits: Limits, select: Select, stop: Stop
    ) -> None:
        rules, cuts = limits.rules(plan), set(select.needs(plan))
        if any(limit.uses_posterior for limit in rules):
            cuts.add(plan.interval[1])
        if stop.too_toxic:
            cuts.add(stop.too_toxic.cut(plan))
        if any(enough.p_target or enough.p_under for enough in stop.enough):
            cuts.update(plan.interval)
        needs = Needs(
            models=models,
            combine=select.combine,
            cuts=tuple(sorted(cuts)),
            moderate_cut=limits.moderate.above if limits.moderate else None,
            estimate=select.estimate if select.rule == "closest" else "mean",
        )
        super().__init__(plan, needs, rules)
        self.select, self.stop, self.selection = select, stop, select.final_selection

    def slack(self, stage: str, states: States, summaries: Summaries, caution: float = 0) -> Floats:
        limits = [limit for limit in self.limits if limit.stage == stage and limit.binds(states)]
        slacks = [limit.slack(states, summaries) for limit in limits]
        # In doubt, a floor is lifted and any other limit applies.
        slack = joint_slack(slacks, states.dlts.shape, -caution if stage == "floor" else caution)
        return least_up_to(self.ladder, slack) if stage == "safety" and slacks else slack

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        choose = self.chooser(summaries, caution, ignore_ties)
        score = self.select.score(self.plan, summaries)
        safe = self.slack("safety", states, summaries, caution)
        ceiling = self.slack("ceiling", states, summaries, caution)
        if self.ladder.unplanned:
            safe = where(self._selectable(states, ceiling), safe, -np.inf)
        allowed = np.minimum(safe, ceiling)
        eligible, chosen = self._choose(states, summaries, choose, score, allowed, caution)
        dose, margin = chosen.row, chosen.margin
        status = where(dose < 0, int(Status.NONE_SAFE), int(Status.CONTINUE))

        held_down = np.zeros(len(dose), dtype=bool)
        if self.stop.enough:
            slacks = [
                enough.slack(self.plan, states, summaries, dose) for enough in self.stop.enough
            ]
            enough = np.maximum.reduce(slacks) - caution
            if (worth := self.worth_selecting(summaries, caution)) is not None:
                enough = np.minimum(enough, at(worth, dose))
            if (enough > -np.inf).any():
                free = choose(score, where(ceiling >= 0, where(eligible, safe, -np.inf), safe))
                held_down = (free.row != dose) & (dose >= 0)
                enough = np.minimum(enough, where(held_down, -free.margin, free.margin))
                status[(enough >= 0) & ~held_down & (dose >= 0)] = Status.ENOUGH
                margin = np.minimum(margin, np.abs(enough))

        if (full := self.is_full(states)).any():
            full &= status == int(Status.CONTINUE)
            status[full] = Status.FULL
            if self.select.final != "next" and full.any():
                worth = self.worth_selecting(summaries, caution)
                among = safe if worth is None else np.minimum(safe, worth)
                final = self._final(states, choose, score, among)
                # The choice of a next dose can matter to a full trial only through `enough`.
                least = np.minimum(margin, final.margin) if self.stop.enough else final.margin
                dose, margin = where(full, final.row, dose), where(full, least, margin)

        if self.stop.too_toxic:
            slack = self.stop.too_toxic.slack(self.plan, summaries) - caution
            toxic = slack < 0
            certain = np.maximum(-slack, where(dose < 0, margin, 0))
            margin = where(toxic, certain, where(dose < 0, margin, np.minimum(margin, slack)))
            dose = where(toxic, NO_DOSE, dose)
            status[toxic] = Status.TOO_TOXIC

        decisions = self._conclude(states, summaries, dose, status, margin)
        if states.current.min() < 0:
            decisions = self._start(states, summaries, decisions, ignore_ties)
        return Trace(
            decisions=decisions,
            eligible=eligible,
            chosen=chosen.row,
            held_down=held_down,
            caution=caution,
        )

    def is_full(self, states: States) -> Bools:
        """Must it stop and select, whatever its next dose would have been?"""
        return self.plan.is_full(states)

    def chooser(self, summaries: Summaries, caution: float, ignore_ties: bool) -> Chooser:
        return Chooser(self.plan, summaries.mean, caution, ignore_ties)

    def worth_selecting(self, summaries: Summaries, caution: float) -> Floats | None:
        """The slack under any further test that a dose must pass, to be selected at a stop."""
        return None

    def _final(self, states: States, choose: Chooser, score: Floats, safe: Floats) -> Choice:
        """The selection in a full trial, with no ceiling.

        Well-tried doses come first, then those with any known outcome, then the rest given.
        """
        if self.select.final == "any":
            return choose(score, safe)
        best = choose(score, where(states.evaluated >= self.select.well_tried, safe, -np.inf))
        for patients in (states.evaluated, states.given):
            if best.row.min() < 0:
                best = best.or_else(choose(score, where(patients > 0, safe, -np.inf)))
        return best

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
            eligible = where(gives_way, highest(self.ladder, slack >= 0), eligible)
            chosen = chosen.or_else(choose(height(self.plan, summaries), slack))
        return eligible, chosen

    def _conclude(
        self, states: States, summaries: Summaries, dose: Ints, status: Ints, margin: Floats
    ) -> Decisions:
        """A selected dose is no MTD if escalation ran out first, or if few patients had it."""
        stops = status > int(Status.CONTINUE)
        conclusion = np.zeros(len(dose), np.int8)
        if stops.any():
            none_above = stops & (dose >= 0) & ~at(any_above(self.ladder, states.dlts > 0), dose)
            under = self.plan.interval[0] + TIE - at(summaries.mean, dose)
            margin = where(none_above, np.minimum(margin, np.abs(under)), margin)
            few = at(states.evaluated, dose) < self.select.min_patients
            low = none_above & (under >= 0) & states.evaluated.any(axis=0)
            conclusion = conclusions(stops, dose, low, few)
        margin = np.minimum(margin, summaries.weight_gap)
        return Decisions(dose=dose, status=status, conclusion=conclusion, margin=margin)

    def _start(
        self, states: States, summaries: Summaries, decisions: Decisions, ignore_ties: bool
    ) -> Decisions:
        """Before any patient the models often tie, and rough summaries may select the wrong one."""
        start, new = self.ladder.rows[self.plan.start], states.current < 0
        safe = self.slack("safety", states, summaries)
        margin = np.minimum(np.abs(safe[start]), np.inf if ignore_ties else summaries.weight_gap)
        barred = (new & (safe[start] < 0) & (margin > summaries.error)).nonzero()[0]
        if len(barred):
            state, own = states.take(barred[:1]), summaries.take(barred[:1])
            for rule in self.limits:
                if rule.key == "moderate" and rule.slack(state, own)[start, 0] < 0:
                    raise InputError(
                        f"start: under the prior, {rule.reason(start, state, own)}, so no patient "
                        "could be treated. Start lower, or revise the prior or limits.moderate."
                    )
            risk = 1 - summaries.below[self.plan.interval[1]][start, barred[0]]
            limit = next(limit.setting for limit in self.limits if limit.key == "overdose")
            raise InputError(
                f"start: the prior puts the probability of overdosing at "
                f"{self.ladder.labels[start]} at {risk:.4f}, and limits.overdose is {limit:g}, so "
                "no patient could be treated. Start lower, or revise the prior or the limit; "
                "overdose = false turns it off."
            )
        return Decisions(
            dose=where(new, start, decisions.dose),
            status=where(new, int(Status.START), decisions.status),
            conclusion=decisions.conclusion * ~new,
            margin=where(new, margin, decisions.margin),
        )

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        return Explainer(self, self.select, self.stop, state, summaries, trace).explanation()

    def describe(self) -> list[Clause]:
        plan, stop = self.plan, self.stop
        return [
            plan.clause(),
            *self.clauses("safety"),
            *([stop.too_toxic.clause(plan)] if stop.too_toxic else []),
            *self.clauses("ceiling"),
            *self.clauses("floor"),
            self.select.clause(plan),
            *(enough.clause(plan) for enough in stop.enough),
            *self.backfill_clause(),
            *self.full_clause(),
        ]
