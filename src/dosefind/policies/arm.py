"""One arm's policy: the ordinary rules, with the limits that other arms put on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from dosefind.core.arm_states import Ended, ended_in
from dosefind.core.arrays import Bools, Floats
from dosefind.core.decisions import Conclusion, Decisions, Status, Summaries
from dosefind.core.order import least_up_to
from dosefind.core.stack import ArmDoses
from dosefind.core.states import NO_DOSE, States
from dosefind.core.wording import listed
from dosefind.policies.model_based import ModelBased
from dosefind.policies.policy import Exclusion, Explanation, Trace
from dosefind.rules.across_arms import (
    AsIntense,
    Behind,
    Gate,
    GateAtSelection,
    Neighbour,
    has_no_cohort_left,
    remembered_bars,
)
from dosefind.rules.choice import Chooser, height
from dosefind.rules.clause import Clause
from dosefind.rules.limit import joint_slack

_HOW_IT_ENDED = {
    Ended.STOPPED: "The arm has stopped, and only the committee can reopen it.",
    Ended.STOPPED_AND_CLOSED: "The committee has closed the arm, so it takes no more patients.",
    Ended.TOO_TOXIC: "The arm has stopped for toxicity, and only the committee can reopen it.",
    Ended.CLOSED: "The committee has closed the arm, so it takes no more patients.",
}


class ArmPolicy(ModelBased):
    """Made afresh for each batch, since it holds the other arms as they stand in that batch."""

    whole = "arm"

    def __init__(
        self,
        alone: ModelBased,
        doses: ArmDoses,
        leaders: Sequence[tuple[Behind, Neighbour]],
        milder: Sequence[Neighbour],
        states: States,
        informed: Bools,
    ) -> None:
        """`states` are its own. `informed` marks the trials in which another arm has patients."""
        vars(self).update(vars(alone))
        self._gates = [Gate(behind, self.plan, leader) for behind, leader in leaders]
        self._own_limits = [
            *alone.limits,
            *remembered_bars(self.plan, states),
            *(AsIntense(doses, self.plan, arm) for arm in milder),
        ]
        last = [GateAtSelection(behind, self.plan, leader) for behind, leader in leaders]
        self.limits = [*self._own_limits, *self._gates, *last]
        self._informed = informed

    def is_full(self, states: States) -> Bools:
        return has_no_cohort_left(self.plan, states)

    def safe(self, states: States, summaries: Summaries, caution: float = 0) -> Floats:
        """The slack of each dose under the safety limits and the stop for toxicity."""
        limits = [limit for limit in self._own_limits if limit.stage == "safety"]
        slacks = [limit.slack(states, summaries) for limit in limits]
        if self.stop.too_toxic:
            slacks.append(self.stop.too_toxic.slack(self.plan, summaries)[None])
        return least_up_to(self.ladder, joint_slack(slacks, states.dlts.shape, caution))

    def why_barred(self, row: int, state: States, summaries: Summaries) -> str:
        """The reason of the safety rule under which the dose has the least slack."""
        found = []
        if rule := self.stop.too_toxic:
            found.append((rule.slack(self.plan, summaries)[0], rule.reason(self.plan, summaries)))
        for limit in self._own_limits:
            if limit.stage == "safety":
                slack = joint_slack([limit.slack(state, summaries)], state.dlts.shape, 0)[:, 0]
                cause = int(np.where(self.ladder.at_most[:, row], slack, np.inf).argmin())
                found.append((slack[cause], limit.reason(cause, state, summaries)))
        return min(found)[1]

    def _gate(self, states: States, summaries: Summaries, caution: float) -> Floats:
        slacks = [gate.slack(states, summaries) for gate in self._gates]
        return joint_slack(slacks, states.dlts.shape, caution)

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        # A start that the prior alone bars is a fault in the design. Any other is `_open`'s affair.
        opens = (states.current < 0) & (self._informed | bool(self._gates) | (ended_in(states) > 0))
        lenient = replace(summaries, error=np.where(opens, np.inf, summaries.error))
        trace = super().trace(states, lenient, caution=caution, ignore_ties=ignore_ties)
        decisions = trace.decisions
        if opens.any():
            first = self._open(states, summaries, caution, ignore_ties)
            decisions.put(opens.nonzero()[0], first.take(opens.nonzero()[0]))
        if self._gates and (decisions.dose < 0).any():
            self._hold(decisions, states, summaries, caution)
        if self._gates and opens.any():
            start = self._gate(states, summaries, caution)[self.ladder.rows[self.plan.start]]
            self._wait_for_leaders(decisions, opens & (start < 0), states, summaries, caution)
            np.minimum(
                decisions.margin, np.where(opens, np.abs(start), np.inf), out=decisions.margin
            )
        if ended_in(states).any():
            _select_none(decisions, states)
        return trace

    def _open(
        self, states: States, summaries: Summaries, caution: float, ignore_ties: bool
    ) -> Decisions:
        """The starting dose or, if that is barred, the highest below it that is not."""
        slack = np.minimum(*(each(states, summaries, caution) for each in (self.safe, self._gate)))
        slack[~self.ladder.at_most[:, self.ladder.rows[self.plan.start]]] = -np.inf
        choose = Chooser(self.plan, summaries.mean, caution, ignore_ties)
        chosen = choose(height(self.plan, summaries), slack)
        return Decisions(
            dose=chosen.row,
            status=np.where(chosen.row < 0, int(Status.NONE_SAFE), int(Status.START)),
            conclusion=np.where(chosen.row < 0, Conclusion.TOO_TOXIC, Conclusion.NONE),
            margin=np.minimum(chosen.margin, np.inf if ignore_ties else summaries.weight_gap),
        )

    def _hold(
        self, decisions: Decisions, states: States, summaries: Summaries, caution: float
    ) -> None:
        """In place. An arm with no dose only for want of a gate, or not yet open, waits."""
        safe = self.safe(states, summaries, caution).max(axis=0)
        no_dose, unopened = decisions.dose < 0, states.current < 0
        shut = no_dose & (decisions.status != Status.FULL) & (safe >= 0)
        for gate in self._gates:  # If the leaders end with a dose, toxicity has not shut the gate.
            shut_by_toxicity = gate.leader.decisions.conclusion == Conclusion.TOO_TOXIC
            decisions.conclusion[shut & ~shut_by_toxicity] = Conclusion.NOT_ESTABLISHED
        np.minimum(decisions.margin, np.where(no_dose, np.abs(safe), np.inf), out=decisions.margin)
        self._wait_for_leaders(decisions, shut | (no_dose & unopened), states, summaries, caution)

    def _wait_for_leaders(
        self,
        decisions: Decisions,
        held: Bools,
        states: States,
        summaries: Summaries,
        caution: float,
    ) -> None:
        """In place, where a leader goes on and none that has stopped keeps the gate shut."""
        if not held.any():
            return
        going, hopeless = np.zeros((2, len(held)), dtype=bool)
        for gate in self._gates:
            leader = gate.leader.decisions
            going |= ~leader.stops
            hopeless |= leader.stops & (gate.slack(states, summaries).max(axis=0) < caution)
            np.minimum(
                decisions.margin, np.where(held, leader.margin, np.inf), out=decisions.margin
            )
        waits = held & going & ~hopeless & (ended_in(states) == int(Ended.NO))
        decisions.status[waits], decisions.conclusion[waits] = Status.WAIT, Conclusion.NONE
        decisions.dose[waits] = NO_DOSE

    def excluded(self, state: States, summaries: Summaries, trace: Trace) -> list[list[Exclusion]]:
        found = [list(dict.fromkeys(each)) for each in super().excluded(state, summaries, trace)]
        if (ended := Ended(ended_in(state)[0])) and trace.decisions.dose[0] < 0:
            closed = Exclusion(
                "ended", f"the arm {'is closed' if ended.by_committee else 'has stopped'}"
            )
            keys = {limit.key for limit in self._own_limits if limit.stage == "safety"}
            return [[each for each in row if each.key in keys] or [closed] for row in found]
        if trace.decisions.status[0] != Status.START and state.current[0] >= 0:
            return found
        # The ceilings count from a current dose, which an arm that has not opened lacks.
        safe, start = self.safe(state, summaries, trace.caution), self.ladder.rows[self.plan.start]
        for row, reasons in enumerate(found):
            reasons.clear()
            for gate in self._gates:
                if gate.slack(state, summaries)[row, 0] < trace.caution:
                    reasons.append(Exclusion(gate.key, gate.reason(row, state, summaries)))
            if safe[row, 0] < 0 and row != trace.decisions.dose[0]:
                reasons.append(self._safety_exclusion(row, state, summaries, trace))
            if row != trace.decisions.dose[0] and not (row == start and reasons):
                label = self.ladder.labels[start]
                reasons.append(Exclusion("start", f"the arm starts at {label}"))
        return found

    def _safety_exclusion(
        self, row: int, state: States, summaries: Summaries, trace: Trace
    ) -> Exclusion:
        for limit in self._own_limits:
            slack = joint_slack([limit.slack(state, summaries)], state.dlts.shape, trace.caution)
            if limit.stage == "safety" and (slack[self.ladder.at_most[:, row]] < 0).any():
                return Exclusion(limit.key, self.why_barred(row, state, summaries))
        return Exclusion("too_toxic", self.why_barred(row, state, summaries))

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        if not (ended := Ended(ended_in(state)[0])):
            return self._explain(state, summaries, trace)
        found, row = super().explain(state, summaries, trace), trace.decisions.dose[0]
        reason = found.reason
        if not self.plan.is_full(state)[0]:
            reason = reason.replace(self.full_in_words(state), "its escalation has ended")
        if row < 0 and (ended >= Ended.TOO_TOXIC or state.current[0] < 0):
            reason = ""
        return replace(found, reason=f"{reason} {_HOW_IT_ENDED[ended]}".lstrip())

    def _explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        status, row = trace.decisions.status[0], int(trace.decisions.dose[0])
        if status != Status.WAIT and (state.current[0] >= 0 or status != Status.START):
            return super().explain(state, summaries, trace)
        as_start = replace(trace.decisions, status=np.array([Status.START]))
        found = super().explain(state, summaries, replace(trace, decisions=as_start))
        exclusions = self.excluded(state, summaries, trace)
        first = self.ladder.rows[self.plan.start]
        lowest = first if state.current[0] < 0 else int(self.ladder.bottom[0])
        why = "; and ".join(each.reason for each in exclusions[lowest] if each.key != "start")
        label = self.ladder.labels[lowest]
        if status == Status.WAIT:
            leaders = listed(gate.setting.arm for gate in self._gates)
            reason = f"Wait for {leaders}. {label} is barred: {why}."
        elif row == first:
            reason = f"Start at {label}, the arm's starting dose: it has had no patient."
        else:
            reason = (
                f"Start at {self.ladder.labels[row]}: the arm's starting dose, {label}, is "
                f"barred, since {why}."
            )
        return replace(found, reason=reason, exclusions=exclusions)

    def clauses(self, stage: str) -> list[Clause]:
        return [
            each for each in super().clauses(stage) if (each.key, stage) != ("behind", "safety")
        ]


def _select_none(decisions: Decisions, states: States) -> None:
    """In place, where the arm ended with no dose, or before it had opened."""
    ended = ended_in(states)
    conclusions = {
        Conclusion.NOT_ESTABLISHED: (ended != int(Ended.NO)) & (states.current < 0),
        Conclusion.TOO_TOXIC: ended == int(Ended.TOO_TOXIC),
        Conclusion.CLOSED_EARLY: ended == int(Ended.CLOSED),
    }
    for conclusion, applies in conclusions.items():
        decisions.status[applies & (decisions.status != Status.TOO_TOXIC)] = Status.NONE_SAFE
        decisions.dose[applies], decisions.conclusion[applies] = NO_DOSE, conclusion
        decisions.margin[applies] = np.inf


class ArmNow:
    """One arm as it stands in a batch of trials: a `Neighbour` to the arms that follow it."""

    def __init__(
        self,
        doses: ArmDoses,
        policy: ArmPolicy,
        states: States,
        summaries: Summaries,
        caution: float,
        ignore_ties: bool,
    ) -> None:
        self.doses, self.policy, self.plan = doses, policy, policy.plan
        self.states, self.summaries = states, summaries
        self._caution, self._ignore_ties = caution, ignore_ties

    @cached_property
    def safe(self) -> Floats:
        return self.policy.safe(self.states, self.summaries)

    @cached_property
    def trace(self) -> Trace:
        return self.policy.trace(
            self.states, self.summaries, caution=self._caution, ignore_ties=self._ignore_ties
        )

    @property
    def decisions(self) -> Decisions:
        return self.trace.decisions

    def why_barred(self, row: int) -> str:
        return self.policy.why_barred(row, self.states, self.summaries)
