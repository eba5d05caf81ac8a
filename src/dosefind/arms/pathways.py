"""Pathways for a design with arms. In each round, every arm that can treats one cohort."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.core import lazy
from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.design.arms import ArmsDesign
from dosefind.engine.advice import Advice
from dosefind.files.listings.reader import AsOf, Events
from dosefind.planning.pathways import MAX_COHORTS
from dosefind.result import Result

MAX_PATHS, MAX_SAMPLED_PATHS = 1100, 70
"""Each path takes an analysis of its own."""


@dataclass(frozen=True, kw_only=True)
class ArmCohort:
    arm: str
    dose: Dose
    patients: int
    dlts: int


@dataclass(frozen=True, kw_only=True)
class ArmsPathway:
    """The cohorts of each round, the advice for each arm after them, and their probability."""

    rounds: tuple[tuple[ArmCohort, ...], ...]
    advice: Mapping[str, Advice]
    probability: float

    def cohorts_of(self, arm: str) -> list[ArmCohort]:
        return [cohort for cohorts in self.rounds for cohort in cohorts if cohort.arm == arm]

    def to_dict(self) -> dict[str, Any]:
        def of(arm: str) -> dict[str, Any]:
            own = self.cohorts_of(arm)
            found = {"name": arm, "doses": [plain(cohort.dose) for cohort in own]}
            found |= {key: [getattr(cohort, key) for cohort in own] for key in ("patients", "dlts")}
            return found | self.advice[arm].to_dict()

        return {"arms": [*map(of, self.advice)], "probability": self.probability}


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsPathways(Result):
    """The result of `pathways` for a design with arms."""

    view = "arms.pathways"

    today: ArmsRecommendation
    cohorts: int
    paths: tuple[ArmsPathway, ...]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.today.warnings

    def endings(self, arm: str) -> dict[Advice, float]:
        """The probability of each last advice for one arm."""
        totals: dict[Advice, float] = {}
        for path in self.paths:
            totals[path.advice[arm]] = totals.get(path.advice[arm], 0) + path.probability
        return totals

    def to_dict(self) -> dict[str, Any]:
        arms = [
            {
                "name": name,
                "today": arm.advice.to_dict(),
                "endings": [
                    end.to_dict() | {"probability": p} for end, p in self.endings(name).items()
                ],
            }
            for name, arm in self.today.arms.items()
        ]
        return {
            "data": self.today.trial.to_dict(),
            "cohorts": self.cohorts,
            "arms": arms,
            "paths": [path.to_dict() for path in self.paths],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each arm of each path."""
        return lazy.DataFrame(
            {"path": number, "arm": arm.pop("name"), **arm, "probability": path.probability}
            for number, path in enumerate(self.paths, 1)
            for arm in path.to_dict()["arms"]
        )


def pathways(
    design: ArmsDesign,
    data: Any = None,
    *,
    cohorts: int,
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsPathways:
    cohorts = whole_number("cohorts", cohorts, 1, MAX_COHORTS)
    today = recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if today.trial.pooled.is_expanding:
        raise InputError(
            "data: an arm is in its expansion, whose patients come in no cohorts, so pathways "
            "cannot follow them. Use dosefind recommend."
        )
    if today.trial.pooled.accounting.pending:
        raise InputError(
            "data: with arms, pathways start from known outcomes, and some are pending. "
            "dosefind recommend gives the advice under each way that those could resolve."
        )
    if any(arm.design.uses_grades for arm in design.arms):
        raise InputError(
            f"{design.source}: with arms, pathways follow DLTs alone, and this design also turns "
            "on moderate events. Use dosefind simulate."
        )
    most = MAX_SAMPLED_PATHS if design.cost.monte_carlo else MAX_PATHS
    found = [(ArmsPathway(rounds=(), advice=_advice(today), probability=1.0), today)]
    for done in range(cohorts):
        if sum(prod(size + 1 for *_, size in _next_cohorts(now)) for _, now in found) > most:
            raise InputError(
                f"cohorts: {cohorts} would give more than the limit of {most:,} paths. "
                f"{f'Ask for {done}. ' * bool(done)}For the whole trial, use dosefind simulate."
            )
        found = [each for path, now in found for each in _one_round(path, now)]
    return ArmsPathways(today=today, cohorts=cohorts, paths=tuple(path for path, _ in found))


def _advice(now: ArmsRecommendation) -> dict[str, Advice]:
    return {name: arm.advice for name, arm in now.arms.items()}


def _next_cohorts(now: ArmsRecommendation) -> list[tuple[str, Dose, int]]:
    arms = ((name, arm) for name, arm in now.arms.items() if arm.action != "stop")
    return [(name, arm.dose, arm.cohort_size) for name, arm in arms if arm.dose is not None]


def _one_round(
    path: ArmsPathway, now: ArmsRecommendation
) -> Iterator[tuple[ArmsPathway, ArmsRecommendation]]:
    """The chance of an arm's outcome is its predictive one, given those of the arms before it."""
    branches = [(tuple[ArmCohort, ...](), path.probability, now)]
    for name, dose, size in _next_cohorts(now):
        grown = []
        for cohorts, chance, then in branches:
            arm = then.arms[name]
            for dlts, share in enumerate(arm.posterior.predictive(size)[arm.ladder.rows[dose]]):
                trial = then.trial.with_arm(name, arm.trial.with_cohort(dose, size, dlts))
                cohort = ArmCohort(arm=name, dose=dose, patients=size, dlts=dlts)
                grown.append(((*cohorts, cohort), chance * share, recommend(now.design, trial)))
        branches = grown
    for cohorts, chance, then in branches:
        rounds = (*path.rounds, cohorts) if cohorts else path.rounds
        yield ArmsPathway(rounds=rounds, advice=_advice(then), probability=float(chance)), then
