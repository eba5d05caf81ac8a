"""The trial recomputed cohort by cohort, with today's design and data, beside the doses given.

It is no record of what was advised at the time: that is kept by a study.
"""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder, amounts_of, plain
from dosefind.core.trial import Record, Trial
from dosefind.design.design import Design
from dosefind.engine.advice import Advice
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.followup import as_it_stood, is_dated
from dosefind.files.listings.reader import AsOf, Current, Data, Events, read_trial
from dosefind.result import Result

MAX_COHORTS = 500


class ReplayStep(NamedTuple):
    """One decision. The first step comes before any patient, so it has no cohort."""

    cohort: str | None
    dose: Dose | None
    evaluated: int
    dlts: int
    pending: int
    """The counts are those of this cohort as the decision saw it, without backfill patients."""
    as_of: date | None
    advice: Advice
    reason: str
    given: tuple[Dose, ...]
    """The dose of the next cohort: none after the last, and several if its patients differed."""
    weights: tuple[float, ...]
    """The posterior probability of each of the design's models."""
    tied: tuple[Dose, ...] = ()
    """Doses between which a lot is drawn. Any of them follows the advice."""

    @property
    def followed(self) -> bool | None:
        """Did the next cohort get the recomputed dose? None after the last cohort."""
        if not self.given:
            return None
        if self.advice.expansion:
            return set(self.given) <= set(self.advice.expansion)
        advised = [(dose,) for dose in (self.advice.dose, *self.tied)]
        return self.advice.action != "stop" and self.given in advised

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {
            "dose": plain(self.dose),
            "as_of": self.as_of.isoformat() if self.as_of else None,
            "advice": self.advice.to_dict(),
            "given": [plain(dose) for dose in self.given],
            "weights": list(self.weights),
            "tied": [plain(dose) for dose in self.tied],
            "followed": self.followed,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Replay(Result):
    """The result of `replay`: a step before the first cohort, and one after each."""

    view = "replay"

    design: Design
    trial: Trial
    steps: tuple[ReplayStep, ...]
    dated: bool
    """Did each step see only what was known on the day that the next cohort began?"""

    @property
    def ladder(self) -> Ladder:
        return self.design.ladder.including(record.dose for record in self.trial.records)

    @property
    def basis(self) -> str:
        if self.dated:
            return "Each step uses the follow-up up to the day that the next cohort began."
        return (
            "Each step uses the outcomes of the cohorts until then as they are known now, "
            "which may be more than was known at the time."
        )

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.trial.warnings

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each step. `action`, `advised` and `conclusion` are the advice."""
        return lazy.DataFrame(
            {
                name: value
                for name, value in step._asdict().items()
                if name not in ("advice", "tied")
            }
            | {"action": step.advice.action, "advised": step.advice.dose}
            | {"conclusion": step.advice.conclusion, "followed": step.followed}
            for step in self.steps
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.trial.to_dict(),
            "basis": self.basis,
            "models": [model.name for model in self.design.models],
            "steps": [step.to_dict() for step in self.steps],
            "warnings": self._plain_warnings(),
        }


@by_arms("arms.listing:replay")
def replay(
    design: DesignLike,
    data: Data = None,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Replay:
    """The advice recomputed before the first cohort and after each, beside the dose given next.

    It uses today's design and data, so it does not show what a meeting was told; a `Study` does.
    The last step is what `recommend` says of the same data. A backfill cohort has no step of its
    own, and an expansion has one. With `[followup]` and dates, each step sees only the follow-up
    that there was by then.

    Args:
        design, data, current, as_of, sheet, events: As in `recommend`.

    Example:
        >>> len(dosefind.replay("examples/bma-crm/design.toml", "1NNN 2NTN").steps)
        3
    """
    design = load_design(design)
    trial = read_trial(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if trial.records and not trial.cohorts:
        raise InputError(
            f"{trial.reading.source}: the order of the cohorts is unknown, so the trial cannot be "
            "replayed. Number them in a cohort column, or give each patient a start_date."
        )
    cohorts: dict[int, list[Record]] = {}
    for record in trial.records:
        if record.cohort is not None and not record.backfill:
            cohorts.setdefault(record.cohort, []).append(record)
    if len(cohorts) > MAX_COHORTS:
        raise InputError(
            f"{trial.reading.source}: {len(cohorts):,} cohorts are too many to replay. "
            f"The limit is {MAX_COHORTS}."
        )
    ranks = sorted(cohorts)
    opened = {rank: min(r.start or date.min for r in cohorts[rank]) for rank in ranks}
    in_time = all(opened[first] <= opened[second] for first, second in pairwise(ranks))
    window = design.followup.window if design.followup and in_time and is_dated(trial) else None

    steps = []
    for rank, following in pairwise([None, *ranks, None]):
        if following is None:
            steps.append(_step(design, trial, rank, []))
        elif rank is None:
            steps.append(_step(design, Trial(), None, cohorts[following]))
        else:
            then = trial.through(following - 1)
            then = as_it_stood(then, opened[following], window) if window else then
            steps.append(_step(design, then, rank, cohorts[following]))
    return Replay(design=design, trial=trial, steps=tuple(steps), dated=window is not None)


def _step(design: Design, trial: Trial, rank: int | None, following: list[Record]) -> ReplayStep:
    return step_of(recommend(design, trial), rank, following)


def step_of(result: Recommendation, rank: int | None, following: list[Record]) -> ReplayStep:
    """The advice after the cohort of this rank, beside the patients who came next."""
    trial = result.trial
    cohort = [r for r in trial.records if r.cohort == rank and not r.backfill]
    return ReplayStep(
        cohort=None if rank is None else trial.cohorts[rank],
        dose=min((r.dose for r in cohort if not r.expansion), key=amounts_of, default=None),
        evaluated=sum(record.evaluated for record in cohort),
        dlts=sum(record.dlts for record in cohort),
        pending=sum(record.pending for record in cohort),
        as_of=trial.reading.as_of,
        advice=result.advice,
        reason=result.decision.reason,
        given=tuple(sorted({record.dose for record in following}, key=amounts_of)),
        weights=tuple(map(float, result.posterior.weights)),
        tied=result.decision.tied,
    )
