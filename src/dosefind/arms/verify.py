"""An analysis with arms, repeated by independent routes: once for each arm."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from dosefind.arms.frames import by_arm_frame
from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.core import lazy
from dosefind.core.arguments import whole_number
from dosefind.core.errors import ResultWarning
from dosefind.core.progress import Progress, part_of
from dosefind.design.arms import ArmsDesign
from dosefind.files.listings.reader import AsOf, Events
from dosefind.result import Result
from dosefind.simulation.workers import checked_progress
from dosefind.verification import waiting
from dosefind.verification.analysis import OfArm, crosscheck
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.patients import tally
from dosefind.verification.result import Verification
from dosefind.verification.routes.arms import ArmData, arm_route
from dosefind.verification.subject import Subject


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsVerification(Result):
    """The result of `verify` for a design with arms."""

    view = "arms.verification"

    analysis: ArmsRecommendation
    arms: Mapping[str, Verification]
    seed: int

    @property
    def checks(self) -> tuple[VerificationCheck, ...]:
        arms = self.arms.items()
        return tuple(replace(c, name=f"{name}, {c.name}") for name, a in arms for c in a.checks)

    @property
    def failures(self) -> tuple[VerificationCheck, ...]:
        return tuple(check for check in self.checks if not check.passed)

    @property
    def passed(self) -> bool:
        return all(arm.passed for arm in self.arms.values())

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.analysis.warnings

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "data": self.analysis.trial.to_dict(),
            "arms": [{"name": name} | arm.to_dict() for name, arm in self.arms.items()],
            "seed": self.seed,
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each check of each arm."""
        return by_arm_frame(self.arms)


def verify(
    design: ArmsDesign,
    data: Any = None,
    *,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
    seed: int = 1,
    progress: Progress | None = None,
) -> ArmsVerification:
    seed, progress = whole_number("seed", seed, 0, 2**63 - 1), checked_progress(progress)
    result = recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    tallied = [
        ArmData(
            name=arm.name,
            ladder=own.ladder,
            scale=arm.table.scale,
            patients=tally(own.trial, own.ladder, design.followup),
        )
        for arm, own in zip(design.arms, result.arms.values(), strict=True)
    ]
    arms, share, fresh = {}, 1 / len(tallied), _Resolved(result)
    for index, (name, own) in enumerate(result.arms.items()):
        ordered = [tallied[index], *tallied[:index], *tallied[index + 1 :]]
        subject = Subject(own, [arm_route(model, ordered) for model in design.models])
        part = part_of(progress, index * share, (index + 1) * share)
        of_arm = OfArm(subject=subject, waiting=[*fresh.check_waiting(name, subject)])
        arms[name] = crosscheck(own, seed, part, of_arm)
    return ArmsVerification(analysis=result, arms=arms, seed=seed)


class _Resolved:
    """Fresh analyses, with outcomes written into the pending records of every arm."""

    def __init__(self, result: ArmsRecommendation) -> None:
        self._result, self._known = result, dict[object, ArmsRecommendation]()

    def _after(self, events: dict[Any, tuple[int, int]]) -> ArmsRecommendation:
        if (key := tuple(events.items())) not in self._known:
            trial = self._result.trial
            for name, own in self._result.trial.arms.items():
                here = {group: each for (arm, group), each in events.items() if arm == name}
                trial = trial.with_arm(name, waiting.with_outcomes(own, here))
            self._known[key] = recommend(self._result.design, trial)
        return self._known[key]

    def check_waiting(self, name: str, subject: Subject) -> Iterator[VerificationCheck]:
        result, known, sizes = self._result, subject.advised, Counter[Any]()
        if result.arms[name].trial.is_expanding:
            return  # Each of its doses waits by the expansion's rule, which has its own check.
        for arm, trial in result.trial.arms.items():
            for r in trial.records:
                if r.pending and (known.action == "stop" or not r.backfill):
                    sizes[arm, (r.dose, r.cohort, r.backfill)] += r.pending
        if (
            not sizes
            or known.action == "wait"
            or (result.design.followup and known.action != "stop")
        ):
            return
        outcomes = [
            waiting.possible(size, result.arms[arm].design.uses_grades)
            for (arm, _), size in sizes.items()
        ]
        most = waiting.MAX_WAYS // (8 if result.design.cost.monte_carlo else 1)
        complete, waits = prod(map(len, outcomes)) <= most, result.arms[name].action == "wait"
        extremes = [tuple(each[end] for each in outcomes) for end in (0, -1)]
        ways = [*product(*outcomes)] if complete else extremes
        after = (self._after(dict(zip(sizes, way, strict=True))) for way in ways)
        stands = all(each.arms[name].advice == known for each in after)
        if complete or not (stands and waits):
            basis = Basis(f"A fresh analysis for {len(ways)} ways that the arms' outcomes could go")
            words = ("go on" if stands else "wait"), ("wait" if waits else "go on")
            yield basis.words("decision", "The wait rule", *words)
