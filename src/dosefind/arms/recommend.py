"""The next dose of every arm, from one posterior."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dosefind.analysis.backfill import BackfillDose
from dosefind.analysis.recommend import checked_level
from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.warnings import warnings_on
from dosefind.arms.engine import verdict_of_arm
from dosefind.arms.expansion import (
    bars_doses,
    observe_arm,
    with_joint_expansion,
)
from dosefind.arms.next_cohort import NextOutcome, after_each_outcome
from dosefind.arms.waiting import ArmWaiting, JointPossibility, Waiting
from dosefind.core import lazy
from dosefind.core.arm_states import Ended, ended_in
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.wording import listed
from dosefind.design.arms import ArmsDesign
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.live import Verdict, reach_verdict
from dosefind.files.listings.arms import ArmsTrial, read_arms
from dosefind.files.listings.reader import AsOf, Events
from dosefind.policies.arms import ArmsPolicy, StackedStates
from dosefind.result import Result

_OF_EACH_ARM = ("decision", "doses", "models", "stops", "numerics", "data", "warnings")
_IN_EXPANSION = ("parts", "escalation")
_NOT_LISTED = Advice("not-listed", None)


class _OfArm(Recommendation):
    view = "arms.one_arm"

    @cached_property
    def highest_amount(self) -> None:
        """The gates and the toxicity across arms are stated for the planned doses alone."""
        return None

    @cached_property
    def backfill(self) -> tuple[BackfillDose, ...]:
        """By the rule of a single trial, and never at a dose that another arm bars."""
        keys = {limit.key for limit in self.policy.limits if bars_doses(limit)}
        held = self.pending_analysis.suspended  # Its gate leaves the arm no dose to be below.

        def checked(each: BackfillDose) -> BackfillDose:
            exclusions = self.explanation.exclusions[self.ladder.rows[each.dose]]
            reasons = [found.reason for found in exclusions if found.key in keys]
            reasons += ["the arm waits behind another"] * held
            reasons = ["the arm has ended"] if ended_in(self.observed.state)[0] else reasons
            return replace(each, places=0, closed_by=reasons[0]) if reasons else each

        return tuple(map(checked, super().backfill))


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsRecommendation(Result):
    """The result of `recommend` for a design with arms."""

    view = "arms.meeting"

    design: ArmsDesign
    trial: ArmsTrial
    level: float
    arms: Mapping[str, Recommendation]
    """By name: each arm's advice and posterior, given the patients of all."""
    policy: ArmsPolicy
    states: StackedStates
    verdict: Verdict
    """Its posterior covers the rows of every arm."""
    waiting: Waiting

    @property
    def possibilities(self) -> tuple[JointPossibility, ...]:
        """Every arm's decision under each way that the pending outcomes could resolve.

        That of an arm in its expansion is `not-listed`: each of its doses says whether to wait.
        """
        expanding = [arm.trial.is_expanding for arm in self.arms.values()]
        return tuple(
            JointPossibility(
                arms=tuple(
                    own._replace(advice=_NOT_LISTED) if expands else own
                    for own, expands in zip(way.arms, expanding, strict=True)
                )
            )
            for way in (() if all(expanding) else self.waiting.possibilities)
        )

    def next_cohort(self, name: str, size: int) -> tuple[NextOutcome, ...]:
        """Each number of DLTs in that arm's advised cohort, if it had so many patients."""
        arm, index = self.arms[name], self.design.stack.names.index(name)
        if arm.dose is None or arm.action == "stop":
            return ()
        row = arm.ladder.rows[arm.dose]
        _, then = after_each_outcome(self.waiting.engine, self.states, index, row, size, size)
        return tuple(
            NextOutcome(
                dlts=dlts, probability=chance, advice=Advice.of(arm.ladder, row, then, dlts)
            )
            for dlts, chance in enumerate(arm.posterior.predictive(size)[row].tolist())
        )

    def in_words(self) -> str:
        each = (f"{name}: {arm.advice.in_words(arm.ladder)}" for name, arm in self.arms.items())
        return "; ".join(each)

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """The design's; then each arm's, with one that all arms share given once."""
        arms: dict[ResultWarning, list[str]] = {}
        for name, arm in self.arms.items():
            for warning in arm.warnings:
                arms.setdefault(warning, []).append(name)
        own = (replace(w, message=f"{listed(names)}: {w.message}") for w, names in arms.items())
        return (*self.design.warnings, *own, *self._backfill_matters(), *self._kept_open())

    def _kept_open(self) -> Iterator[ResultWarning]:
        """Of an arm that may have stopped at an earlier meeting, which no listing shows."""
        for name, arm in self.arms.items():
            own, bottom = arm.trial, [arm.ladder.doses[row] for row in arm.ladder.bottom]
            at_bottom = arm.dose is not None and (arm.dose in bottom or own.current in bottom)
            others = len(own.records) < len(self.trial.records)
            if not (at_bottom and others and own.accounting.dlts) or name in self.trial.ended:
                continue
            alone = recommend(self.design, ArmsTrial(arms={name: own}, reading=own.reading))
            if alone.arms[name].advice.conclusion == "too-toxic":
                yield ResultWarning(
                    "kept-open",
                    f"On its own patients {name} would stop for toxicity, and only those of other "
                    "arms keep it open. If it has already stopped, it must stay so. A study sees "
                    f'to that; otherwise give "{name}=too-toxic" as the current dose.',
                )

    def _backfill_matters(self) -> Iterator[ResultWarning]:
        if not any(arm.observed.pending_backfill.any() for arm in self.arms.values()):
            return
        names = [
            name
            for index, (name, arm) in enumerate(self.arms.items())
            if arm.advice != WAIT
            and not arm.trial.is_expanding
            and not self.waiting.stands(index, arm.verdict.trace.decisions, everyone=True)
        ]
        if names:
            yield ResultWarning(
                "pending-matters",
                f"Pending outcomes could change the decision for {listed(names)}. Backfill "
                "patients do not hold the trial up, so the committee should weigh whether to wait.",
            )

    def to_dict(self) -> dict[str, Any]:
        arms = []
        for name, arm in self.arms.items():
            found = arm.to_dict()
            own = (*_OF_EACH_ARM, *(_IN_EXPANSION if arm.trial.is_expanding else ()))
            ended = self.trial.ended[name].code if name in self.trial.ended else None
            arms.append({"name": name} | {key: found[key] for key in own} | {"ended": ended})
        keys = ("name", "type", "prior_weight", "weight", "used_weight")
        numerics = [arm.numerics for arm in self.arms.values()]
        return {
            "data": self.trial.to_dict(),
            "arms": arms,
            "models": [{key: model[key] for key in keys} for model in found["models"]],
            "level": self.level,
            "possibilities": [{"arms": each.to_dict()} for each in self.possibilities],
            "numerics": {
                "method": numerics[0].method,
                "error": max(each.error for each in numerics),
                "margin": min(each.margin for each in numerics),
            },
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each dose of each arm."""
        rows = ((name, row) for name, arm in self.arms.items() for row in arm.doses)
        return lazy.DataFrame({"arm": name} | row._asdict() for name, row in rows)


def recommend(
    design: ArmsDesign,
    data: Any = None,
    *,
    current: Any = None,
    as_of: AsOf = None,
    level: float = 0.95,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsRecommendation:
    level = checked_level(level)
    trial = read_arms(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    expanding = [name for name, own in trial.arms.items() if own.is_expanding]
    if expanding and design.arms[0].design.expansion is None:
        raise InputError(
            f"{design.source}: {listed(expanding)} has expansion patients, and this design has no "
            "[expansion] table. Add one."
        )
    joint, arms = _Joint(design, trial, level), {}
    for index, arm in enumerate(design.arms):
        own = trial.arms[arm.name]
        if own.is_expanding:
            before = _Joint(design, trial.with_arm(arm.name, own.escalation), level)
            # Its escalation is over, so it no longer waits for the patients of other arms.
            escalation = before.of_arm(index, waits=bool(own.escalation.accounting.pending))
        else:
            escalation = joint.of_arm(index)
        arms[arm.name] = with_joint_expansion(
            escalation,
            joint.observed[index],
            own,
            policy=joint.policy,
            states=joint.states,
            verdict=joint.verdict,
            index=index,
            closed=trial.ended.get(arm.name, Ended.NO).by_committee,
        )
    return ArmsRecommendation(
        design=design,
        trial=trial,
        level=level,
        arms=arms,
        policy=joint.policy,
        states=joint.states,
        verdict=joint.verdict,
        waiting=joint.waiting,
    )


class _Joint:
    """One posterior from the patients of all arms, and each arm's next cohort under it."""

    def __init__(self, design: ArmsDesign, trial: ArmsTrial, level: float) -> None:
        self._design, self._level = design, level
        self._trials = [trial.arms[arm.name] for arm in design.arms]
        self.observed = [
            observe_arm(arm.design, own, trial.ended.get(arm.name, Ended.NO))
            for arm, own in zip(design.arms, self._trials, strict=True)
        ]
        self.policy = design.rules_on([each.ladder for each in self.observed])
        self.states = StackedStates.of([each.state for each in self.observed])
        self.verdict = reach_verdict(self.policy, self.states)
        self.waiting = Waiting(design, self.policy, self.observed)

    def of_arm(self, index: int, waits: bool = True) -> Recommendation:
        verdict, seen = self.verdict, self.observed[index]
        now = self.policy.arms(self.states, verdict.summaries)[index]
        margin = min(float(now.decisions.margin[0]), 1.0)
        if margin <= verdict.error:
            now = self.policy.arms(self.states, verdict.summaries, verdict.trace.caution)[index]
        pending = ArmWaiting(self.waiting, self._design, index, seen, now.decisions)
        advice = Advice.of(seen.ladder, int(np.max(seen.state.last_dose)), now.decisions)
        return _OfArm(
            design=self._design.arms[index].design,
            trial=self._trials[index],
            level=self._level,
            observed=seen,
            policy=now.policy,
            verdict=verdict_of_arm(verdict, index, now.policy, now.summaries, now.trace, margin),
            pending_analysis=pending,
            advice=WAIT if waits and pending.must_wait() else advice,
            _find_warnings=warnings_on,
        )
