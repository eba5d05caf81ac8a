"""The next dose of every arm, from one posterior."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dosefind.analysis.recommend import checked_level
from dosefind.analysis.recommendation import Recommendation
from dosefind.analysis.warnings import warnings_on
from dosefind.arms.waiting import ArmWaiting, JointPossibility, Waiting
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.wording import listed
from dosefind.design.arms import ArmsDesign
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.live import Verdict, reach_verdict
from dosefind.engine.observed import observe
from dosefind.engine.summaries import Summariser
from dosefind.files.listings.arms import ArmsTrial, read_arms
from dosefind.files.listings.reader import AsOf, Events
from dosefind.models.arms.joint import posterior_of_arm
from dosefind.policies.arms import ArmsPolicy, StackedStates
from dosefind.result import Result

_OF_EACH_ARM = ("decision", "doses", "models", "stops", "numerics", "data", "warnings")


class _OfArm(Recommendation):
    view = "arms.one_arm"

    @cached_property
    def highest_amount(self) -> None:
        """The gates and the toxicity across arms are stated for the planned doses alone."""
        return None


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
        """Every arm's decision under each way that the pending outcomes could resolve."""
        return self.waiting.possibilities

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
        return (*self.design.warnings, *own, *self._backfill_matters())

    def _backfill_matters(self) -> Iterator[ResultWarning]:
        if not any(arm.observed.pending_backfill.any() for arm in self.arms.values()):
            return
        names = [
            name
            for index, (name, arm) in enumerate(self.arms.items())
            if arm.advice != WAIT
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
            arms.append({"name": name} | {key: found[key] for key in _OF_EACH_ARM})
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
    if expanding := [name for name, own in trial.arms.items() if own.is_expanding]:
        raise InputError(
            f"{trial.reading.source}: {listed(expanding)} has expansion patients, and a design "
            "with arms has no expansion. Leave them out with columns.where."
        )
    observed = [observe(arm.design, trial.arms[arm.name]) for arm in design.arms]
    policy = design.rules_on([each.ladder for each in observed])
    states = StackedStates.of([each.state for each in observed])
    verdict, waiting = reach_verdict(policy, states), Waiting(design, policy, observed)
    exact = policy.arms(states, verdict.summaries)
    cautious = policy.arms(states, verdict.summaries, verdict.trace.caution)
    arms = {}
    for index, (arm, seen) in enumerate(zip(design.arms, observed, strict=True)):
        margin = min(float(exact[index].decisions.margin[0]), 1.0)
        now = (exact if margin > verdict.error else cautious)[index]
        posterior = posterior_of_arm(verdict.posterior, index)
        pending = ArmWaiting(waiting, design, index, seen, now.decisions)
        advice = Advice.of(seen.ladder, int(np.max(seen.state.last_dose)), now.decisions)
        arms[arm.name] = _OfArm(
            design=arm.design,
            trial=trial.arms[arm.name],
            level=level,
            observed=seen,
            policy=now.policy,
            verdict=Verdict(
                posterior=posterior,
                summariser=Summariser(posterior, now.policy),
                summaries=now.summaries,
                trace=now.trace,
                error=verdict.error,
                margin=margin,
            ),
            pending_analysis=pending,
            advice=WAIT if pending.must_wait() else advice,
            _find_warnings=warnings_on,
        )
    return ArmsRecommendation(
        design=design,
        trial=trial,
        level=level,
        arms=arms,
        policy=policy,
        states=states,
        verdict=verdict,
        waiting=waiting,
    )
