"""What one trial's pending outcomes could do to its decision."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dosefind.core.decisions import Decisions, Status
from dosefind.core.states import States
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.engine.advice import Advice
from dosefind.engine.batch import Engine
from dosefind.engine.late_responses import awaits_responses, stands_for_responses
from dosefind.engine.observed import Observed, Pending
from dosefind.engine.pending import Resolutions, Ways, resolutions, resolved, stands
from dosefind.policies.policy import Policy


class Possibility(NamedTuple):
    dlts: tuple[int, ...]
    """Among the pending patients at each dose."""
    in_last_cohort: int
    """How many of those DLTs are in the last cohort."""
    advice: Advice
    moderates: tuple[int, ...] = ()
    """Moderate events among the pending patients at each dose; empty unless they matter."""

    def to_dict(self) -> dict[str, Any]:
        counts = {"dlts": list(self.dlts), "in_last_cohort": self.in_last_cohort}
        counts |= {"moderates": list(self.moderates)} if self.moderates else {}
        return counts | self.advice.to_dict()


class PendingAnalysis:
    def __init__(
        self, design: Design, policy: Policy, observed: Observed, known: Decisions
    ) -> None:
        """`known` is the decision on what is known now."""
        self._design, self._policy, self._observed, self._known = design, policy, observed, known

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self._design, self._policy)

    @cached_property
    def _everyone(self) -> Pending:
        pending = self._observed.pending
        return replace(pending, by_dose=pending.by_dose + self._observed.pending_backfill[:, None])

    @property
    def suspended(self) -> bool:
        """Does the policy itself say to wait?"""
        return bool(self._known.status[0] == Status.WAIT)

    @property
    def _goes_on(self) -> bool:
        """May the next cohort start, whatever the pending outcomes will be?"""
        return self._design.followup is not None or self._policy.reads_pending

    def must_wait(self) -> bool:
        """Backfill patients do not hold up the next cohort, but a stop waits for everyone."""
        observed = self._observed
        if self.suspended or self.responses_matter:
            return True
        if self._known.stops[0]:
            return bool(self._everyone.by_dose.any()) and not self._stands_for_everyone
        if self._goes_on or not observed.pending.by_dose.any():
            return False
        return not stands(self._engine, observed.state, observed.pending, self._known)[0]

    def at_worst(self) -> States | None:
        """The trial with a DLT in everyone whom the next cohort would wait for; None if nobody."""
        state, pending, plan = self._observed.state, self._observed.pending, self._policy.plan
        if self._goes_on or not pending.by_dose.any():
            return None
        ways = Ways(plan, state, pending)
        return resolved(plan, state, pending, ways.with_dlts(ways.sizes))

    @cached_property
    def responses_matter(self) -> bool:
        """Is the decision a stop that pending responses could change?"""
        state, responses = self._observed.state, self._observed.pending_responses
        if responses is None or not awaits_responses(self._known, responses):
            return False
        return not stands_for_responses(self._engine, state, responses, self._everyone, self._known)

    @cached_property
    def _stands_for_everyone(self) -> bool:
        return bool(stands(self._engine, self._observed.state, self._everyone, self._known)[0])

    @cached_property
    def backfill_matters(self) -> bool:
        """Could the outcomes of pending backfill patients change the decision?"""
        observed = self._observed
        if not observed.pending_backfill.any():
            return False
        if not self._goes_on or self._known.stops[0]:
            return not self._stands_for_everyone
        backfill = Pending(by_dose=observed.pending_backfill[:, None], latest=np.zeros((3, 1), int))
        partial = observed.state.partial
        others = partial and partial.only(
            [not (each.backfill and each.pending) for each in observed.in_follow_up]
        )
        return not stands(self._engine, observed.state, backfill, self._known, others)[0]

    @cached_property
    def _resolutions(self) -> Resolutions:
        return resolutions(self._engine, self._observed.state, self._everyone)

    @property
    def complete(self) -> bool:
        """Is every resolution among the possibilities? If not, they span the two extremes."""
        return not self.possibilities or self._resolutions.complete

    @cached_property
    def possibilities(self) -> tuple[Possibility, ...]:
        if not self._everyone.by_dose.any():
            return ()
        ways, ladder = self._resolutions, self._observed.ladder
        last_dose = int(self._observed.state.last_dose[0])
        return tuple(
            Possibility(
                dlts=tuple(by_dose),
                in_last_cohort=int(ways.in_last_cohort[way]),
                advice=Advice.of(ladder, last_dose, ways.decisions, way),
                moderates=() if ways.moderates is None else tuple(ways.moderates[:, way].tolist()),
            )
            for way, by_dose in enumerate(ways.dlts.T.tolist())
        )

    def reason(self) -> str:
        """Why the trial must wait."""
        ladder, responses = self._observed.ladder, self._observed.pending_responses
        if responses is not None and self.responses_matter:
            known = Advice.of(ladder, int(self._observed.state.last_dose[0]), self._known)
            late = [count(int(responses.sum()), "pending response")]
            if dlts := int(self._everyone.by_dose.sum()):
                late.append(count(dlts, "pending DLT outcome"))
            return (
                f"Wait for {listed(late)}. On what is known the advice would be to "
                f"{known.in_words(ladder)}, but that is not certain to hold however they resolve."
            )
        awaited = self._everyone if self._known.stops[0] else self._observed.pending
        patients = count(int(awaited.by_dose.sum()), "pending outcome")
        words = list(dict.fromkeys(p.advice.in_words(ladder) for p in self.possibilities))
        if len(words) > 1:
            return f"Wait: depending on {patients}, the advice would be to {listed(words, 'or')}."
        now = Advice.of(ladder, int(self._observed.state.last_dose[0]), self._known).in_words(
            ladder
        )
        if now != words[0]:
            return (
                f"Wait for {patients}. On what is known the advice would be to {now}; with the "
                f"pending outcomes known, it would be to {words[0]}."
            )
        return (
            f"Wait for {patients}: the advice to {now} is not certain to hold however they resolve."
        )
