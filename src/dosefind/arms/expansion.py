"""An arm's expansion: the rules of a single trial, with the doses that the joint model bars."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import fields, replace
from typing import Any

import numpy as np

from dosefind.analysis.expansion import Expanding, with_expansion
from dosefind.analysis.recommendation import Recommendation
from dosefind.arms.engine import verdict_of_arm
from dosefind.core.arrays import Bools
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import Ladder, amounts_of
from dosefind.core.states import States
from dosefind.core.trial import Trial
from dosefind.design.arms import Arm, ArmDesign, ArmsDesign
from dosefind.design.design import Design
from dosefind.engine.expansion import crossings_of
from dosefind.engine.live import COMFORTABLE, Verdict, reach_verdict
from dosefind.engine.observed import Observed, observe
from dosefind.models.beta import Beta
from dosefind.policies.arm import ArmNow
from dosefind.policies.arms import ArmsPolicy, StackedStates
from dosefind.policies.policy import Needs, Policy, Trace
from dosefind.policies.safety_only import SafetyOnly
from dosefind.rules.across_arms import Gate, GateAtSelection
from dosefind.rules.limit import Limit


class _ExpandingArm(Expanding):
    view = "arms.one_arm"


class _Barred(Limit[Mapping[int, str]]):
    """Rows that have been found unsafe, each with its reason."""

    stage = "safety"
    title = "paused expansion"

    def slack(self, states: States, summaries: Summaries) -> Bools:
        allowed = np.ones(states.dlts.shape, dtype=bool)
        allowed[[*self.setting]] = False
        return allowed

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        return self.setting[row]

    def describe(self) -> str:
        return "A dose is barred while its expansion is paused for toxicity."


def bars_doses(limit: Limit[Any]) -> bool:
    """Does it bind every patient, and not only the next cohort? Safety limits and gates do."""
    return limit.stage == "safety" or isinstance(limit, Gate)


def observe_arm(arm: Arm, trial: Trial) -> Observed:
    """Both parts together. An expansion stands at its highest dose."""
    if doses := [record.dose for record in trial.records if record.expansion]:
        trial = replace(trial, current=max(doses, key=amounts_of))
    return observe(arm.design, trial)


def during_expansion(design: ArmsDesign, policy: ArmsPolicy, trials: Sequence[Trial]) -> ArmsPolicy:
    """To the others, an arm that expands is full, and bars the doses that crossed its boundary."""
    rules = list(policy.rules)
    for index, (arm, trial) in enumerate(zip(design.arms, trials, strict=True)):
        if not trial.is_expanding:
            continue
        alone = copy(rules[index].alone)
        alone.plan = replace(alone.plan, max_patients=1)
        if crossed := _crossed(arm.design, trial, alone.ladder):
            alone.limits = [*alone.limits, _Barred("boundary", crossed, alone.plan)]
        rules[index] = replace(rules[index], alone=alone)
    return ArmsPolicy(policy.stack, rules)


def _crossed(design: Design, trial: Trial, ladder: Ladder) -> dict[int, str]:
    assert design.expansion
    patients = [record for record in trial.records if record.expansion]
    rows = np.flatnonzero(crossings_of(design.expansion, ladder, patients).either).tolist()
    return {
        row: f"the expansion at {ladder.labels[row]} has crossed its toxicity boundary"
        for row in rows
    }


def _safety_of(arm: ArmNow) -> SafetyOnly:
    policy = SafetyOnly(arm.policy, arm.policy.stop.too_toxic)
    limits = filter(bars_doses, arm.policy.limits)
    policy.limits = [limit for limit in limits if not isinstance(limit, GateAtSelection)]
    return policy


class _ArmSafety(ArmsPolicy):
    """One arm's bars. Its margin covers every dose that could be cleared for the expansion."""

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


def _barred(
    policy: ArmsPolicy, states: StackedStates, verdict: Verdict, index: int
) -> tuple[dict[int, str], bool]:
    """As `barred_doses` of a single trial, on the known outcomes of all the arms."""
    known = StackedStates.of(
        [replace(s, pending=None, partial=None, off_study=None, backfill=None) for s in states.arms]
    )
    safety = _ArmSafety(policy.stack, policy.rules, index)
    trace = safety.trace(known, verdict.summaries)
    verdict = replace(verdict, trace=trace, margin=float(trace.decisions.margin[0]))
    if states.partial or verdict.margin <= max(verdict.error, COMFORTABLE):
        verdict = reach_verdict(safety, known)  # Otherwise the posterior at hand will do.
    arm = policy.arms(known, verdict.summaries)[index]
    exclusions = _safety_of(arm).explain(arm.states, arm.summaries, verdict.trace).exclusions
    reasons = ("; and ".join(dict.fromkeys(each.reason for each in row)) for row in exclusions)
    eligible = verdict.trace.eligible[:, 0]
    return {row: why for row, why in enumerate(reasons) if not eligible[row]}, verdict.stable


class _Judged(ArmDesign):
    """An arm as a single trial whose safety rules have already been applied, by the joint model."""

    def __init__(self, design: Design, barred: Mapping[int, str]) -> None:
        vars(self).update(vars(design), _arm=design, _barred=barred)

    _arm: Design
    _barred: Mapping[int, str]

    def policy_on(self, ladder: Ladder) -> Policy:
        policy = copy(self._arm.policy_on(ladder))
        policy.limits = [_Barred("safety", self._barred, policy.plan)]
        policy.needs = Needs(models=(Beta(type="beta", a=(1.0,), b=(1.0,)),), posterior=False)
        return policy


def with_joint_expansion(
    escalation: Recommendation,
    trial: Trial,
    policy: ArmsPolicy,
    states: StackedStates,
    verdict: Verdict,
    index: int,
) -> Recommendation:
    """As `with_expansion`. The policy, states and verdict are those of both parts of every arm."""
    design = escalation.design
    ended = escalation.action == "stop" and escalation.dose is not None
    if design.expansion is None or not (trial.is_expanding or ended):
        return escalation
    barred, stable = _barred(policy, states, verdict, index)
    found = with_expansion(replace(escalation, design=_Judged(design, barred)), trial)
    assert found.review
    found = replace(found, design=design, review=replace(found.review, stable=stable))
    if not isinstance(found, Expanding):
        return found
    arm = policy.arms(states, verdict.summaries)[index]
    safety = _safety_of(arm)
    trace = safety.trace(arm.states, arm.summaries)
    if (margin := min(float(trace.decisions.margin[0]), 1.0)) <= verdict.error:
        trace = safety.trace(arm.states, arm.summaries, caution=2 * verdict.error)
    return replace(
        _ExpandingArm(**{field.name: getattr(found, field.name) for field in fields(found)}),
        policy=safety,
        verdict=verdict_of_arm(verdict, index, safety, arm.summaries, trace, margin),
        escalation=escalation,
    )
