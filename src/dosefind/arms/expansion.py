"""An arm's expansion: the rules of a single trial, with the doses that the joint model bars."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dosefind.analysis.expansion import Expanding, Pooled, observe_both_parts, opening
from dosefind.analysis.recommendation import Recommendation
from dosefind.arms.engine import verdict_of_arm
from dosefind.core.arm_states import ArmStates, Ended
from dosefind.core.decisions import Conclusion, Summaries
from dosefind.core.states import States
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.engine.advice import Advice
from dosefind.engine.expansion import Barred, crossings_of
from dosefind.engine.live import COMFORTABLE, Verdict, reach_verdict
from dosefind.engine.observed import Observed
from dosefind.policies.arm import ArmNow
from dosefind.policies.arms import ArmsPolicy, StackedStates
from dosefind.policies.policy import Trace
from dosefind.policies.safety_only import SafetyOnly
from dosefind.rules.across_arms import Gate, GateAtSelection
from dosefind.rules.limit import Limit


class _ExpandingArm(Expanding):
    view = "arms.one_arm"


def bars_doses(limit: Limit[Any]) -> bool:
    """Does it bind every patient, and not only the next cohort? Safety limits and gates do."""
    return limit.stage == "safety" or isinstance(limit, Gate)


def observe_arm(design: Design, trial: Trial, ended: Ended) -> Observed:
    """Both parts together. An arm that expands has stopped, and bars what crossed its boundary."""
    observed, crossed = observe_both_parts(design, trial), None
    if design.expansion and trial.is_expanding:
        patients = [record for record in trial.records if record.expansion]
        crossed = crossings_of(design.expansion, observed.ladder, patients).either
        ended = ended or Ended.STOPPED
    return replace(observed, state=ArmStates.of(observed.state, np.array([int(ended)]), crossed))


def _safety_of(arm: ArmNow) -> SafetyOnly:
    policy = SafetyOnly(arm.policy, arm.policy.stop.too_toxic)
    limits = filter(bars_doses, arm.policy.limits)
    policy.limits = [limit for limit in limits if not isinstance(limit, GateAtSelection)]
    return policy


class ArmSafety(ArmsPolicy):
    """One arm's bars alone. Its decision is its current dose if that is safe."""

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        arm = self.arms(states, summaries)[self.arm or 0]
        return _safety_of(arm).trace(arm.states, arm.summaries, caution=caution)


class _AtEveryDose(ArmsPolicy):
    """The same for one trial, with a margin that covers every dose that could be cleared."""

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        arm = self.arms(states, summaries)[self.arm or 0]
        policy, tried = _safety_of(arm), np.flatnonzero(arm.states.given)
        traces = [
            policy.trace(replace(arm.states, current=row), arm.summaries, caution=caution)
            for row in (arm.states.current, *tried[:, None])
        ]
        least = np.min([each.decisions.margin for each in traces], axis=0)
        return replace(traces[0], decisions=replace(traces[0].decisions, margin=least))


def known_outcomes(arms: Sequence[States]) -> StackedStates:
    """In an expansion, follow-up without a DLT earns no credit."""
    nobody = dict.fromkeys(("pending", "partial", "off_study", "backfill"))
    return StackedStates.of([replace(each, **nobody) for each in arms])  # type: ignore[arg-type]


def _barred(policy: ArmsPolicy, states: StackedStates, verdict: Verdict, index: int) -> Barred:
    """As `barred_doses` of a single trial, on the known outcomes of all the arms."""
    known = known_outcomes(states.arms)
    safety = _AtEveryDose(policy.stack, policy.rules, index)
    trace = safety.trace(known, verdict.summaries)
    verdict = replace(verdict, trace=trace, margin=float(trace.decisions.margin[0]))
    if states.partial or verdict.margin <= max(verdict.error, COMFORTABLE):
        verdict = reach_verdict(safety, known)  # Otherwise the posterior at hand will do.
    arm = policy.arms(known, verdict.summaries)[index]
    exclusions = _safety_of(arm).explain(arm.states, arm.summaries, verdict.trace).exclusions
    reasons = ("; and ".join(dict.fromkeys(each.reason for each in row)) for row in exclusions)
    eligible = verdict.trace.eligible[:, 0]
    barred = {row: why for row, why in enumerate(reasons) if not eligible[row]}
    return Barred(reasons=barred, stable=verdict.stable)


def with_joint_expansion(
    escalation: Recommendation,
    observed: Observed,
    trial: Trial,
    *,
    policy: ArmsPolicy,
    states: StackedStates,
    verdict: Verdict,
    index: int,
    closed: bool,
) -> Recommendation:
    """As `with_expansion`. The policy, states and verdict are those of both parts of every arm."""

    def barred_among(_: list[int]) -> Barred:
        return _barred(policy, states, verdict, index)

    if not trial.is_expanding:
        return escalation if closed else opening(escalation, barred_among)
    arm = policy.arms(states, verdict.summaries)[index]
    safety = _safety_of(arm)
    trace = safety.trace(arm.states, arm.summaries)
    if (margin := min(float(trace.decisions.margin[0]), 1.0)) <= verdict.error:
        trace = safety.trace(arm.states, arm.summaries, caution=2 * verdict.error)
    own = verdict_of_arm(verdict, index, safety, arm.summaries, trace, margin)
    pooled = Pooled(observed=observed, policy=safety, verdict=own)
    found = _ExpandingArm.of(escalation, trial, pooled, barred_among)
    return _without_places(found) if closed else found


def _without_places(arm: Expanding) -> Expanding:
    """In an arm that the committee has closed, each dose is complete or paused."""
    assert arm.review
    why = "the committee has closed the arm"
    doses = (
        replace(each, places=0)
        if each.action == "complete" or each.cause in ("boundary", "lower-dose", "safety")
        else replace(each, places=0, action="pause", cause="closed", reason=why)
        for each in arm.review.doses
    )
    review = replace(arm.review, doses=tuple(doses))
    stays_closed = Advice("stop", None, Conclusion.CLOSED_EARLY.code)
    return replace(
        arm, review=review, advice=review.advice if review.having("complete") else stays_closed
    )
