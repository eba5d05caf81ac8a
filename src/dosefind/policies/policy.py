"""What decides a trial's next dose. Meetings, pathways and simulation all ask the same policy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Decisions, Status, Summaries
from dosefind.core.joint import JOINT
from dosefind.core.order import no_higher_than
from dosefind.core.states import States
from dosefind.core.wording import count
from dosefind.models.averaging import Combine
from dosefind.models.model import Model
from dosefind.rules.clause import Clause
from dosefind.rules.limit import Limit, joint_slack
from dosefind.rules.plan import Plan
from dosefind.rules.step_limits import current_in_words
from dosefind.rules.stopping import StopStatus


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a policy asks of the posterior."""

    models: tuple[Model, ...]
    combine: Combine = "average"
    cuts: tuple[float, ...] = ()
    """At which it needs P(p ≤ cut)."""
    moderate_cut: float | None = None
    """The same for the rate of at least moderate events."""
    estimate: str = "mean"
    posterior: bool = True
    """False if it decides from counts alone, and the models are only there to be shown."""
    response_models: tuple[Model, ...] = ()
    """Of the response rate, fitted apart and averaged by posterior weight."""
    response_cuts: tuple[float, ...] = ()

    @property
    def joint(self) -> bool:
        """Does the one model give the response rate too?"""
        return self.models[0].endpoint is JOINT


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """The steps behind decisions, from which they are explained."""

    decisions: Decisions
    eligible: Bools
    chosen: Ints
    """The choice among eligible doses, before any stop."""
    held_down: Bools
    """Would a dose above a ceiling have been chosen? Worked out only where it matters to a stop."""
    caution: float = 0


class Exclusion(NamedTuple):
    key: str
    """The key in [limits] of the rule that bars a dose; or `start`, `unplanned` or `too_toxic`."""
    reason: str


@dataclass(frozen=True, kw_only=True)
class Explanation:
    reason: str
    exclusions: Sequence[Sequence[Exclusion]]
    """For each dose; empty for one that is eligible."""
    stops: tuple[StopStatus, ...]


class Policy(ABC):
    """A design's dose rules, over a batch of trials. The words are for a batch of one."""

    selection: str
    """What a full trial selects: `selects ...`."""
    whole = "trial"
    """What its reasons call the patients that it decides for: a trial, or an arm."""
    reads_pending = False
    """Has it its own rules for pending patients? Then only its stops go through the wait rule."""

    def __init__(self, plan: Plan, needs: Needs, limits: Sequence[Limit[Any]]) -> None:
        self.plan, self.ladder, self.needs, self.limits = plan, plan.ladder, needs, limits

    @abstractmethod
    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        """Apply every rule.

        `caution` settles anything within that much of a cutoff on the cautious side. `ignore_ties`
        leaves ties out of the margin, which is right only if the summaries are accurate.
        """

    def decide(
        self, states: States, summaries: Summaries, *, ignore_ties: bool = True
    ) -> Decisions:
        return self.trace(states, summaries, ignore_ties=ignore_ties).decisions

    @abstractmethod
    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation: ...

    @abstractmethod
    def describe(self) -> list[Clause]:
        """Every rule, in the order that they apply."""

    def reweighted(self, prior: Floats, combine: Combine) -> Self:
        """The same rules under other prior weights of the models."""
        pairs, other = zip(self.needs.models, prior.tolist(), strict=True), copy(self)
        models = tuple(model.model_copy(update={"weight": w}) for model, w in pairs if w)
        other.needs = replace(self.needs, models=models, combine=combine)
        return other

    def open_to_backfill(self, states: States, decide: Callable[[States], Decisions]) -> Bools:
        """(doses, trials): those safe enough for backfill; none in a trial that would stop.

        `decide` gives the decisions on the known outcomes. The chosen dose passes every safety
        limit, and so does every dose below it.
        """
        decisions = decide(states)
        return no_higher_than(self.ladder, decisions.dose) & ~decisions.stops

    def describe_tolerated(self) -> str:
        return (
            "A dose is closed while it is barred, or is above the dose that the rules would choose "
            "on the known outcomes."
        )

    def backfill_clause(self) -> Iterator[Clause]:
        if self.plan.backfill:
            yield self.plan.backfill.clause(self.describe_tolerated())

    def own_estimate(self, state: States) -> Floats | None:
        """Estimates that a design makes without its posterior, with NaN where it has none."""
        return None

    def scores(self, state: States, summaries: Summaries) -> dict[str, Floats]:
        """With [efficacy]: what it ranks doses by, as columns of the table by dose."""
        return {}

    def excluded(self, state: States, summaries: Summaries, trace: Trace) -> list[list[Exclusion]]:
        """Why each dose is not eligible."""
        ladder, starts = self.ladder, trace.decisions.status[0] == Status.START
        found: list[list[Exclusion]] = [[] for _ in ladder.doses]
        for limit in self.limits:
            if (starts and limit.stage != "safety") or not limit.binds(state):
                continue
            slack = joint_slack([limit.slack(state, summaries)], state.dlts.shape, trace.caution)
            fails = slack[:, 0] < 0
            if not fails.any():
                continue
            if limit.stage == "floor":
                fails &= ~trace.eligible[:, 0]
            # A dose above one that is too toxic takes the reason of the nearest that fails.
            causes = ladder.at_most & fails[:, None] if limit.stage == "safety" else np.diag(fails)
            nearest = (causes * np.arange(1, len(ladder) + 1)[:, None]).max(axis=0) - 1
            for row, cause in enumerate(nearest.tolist()):
                if cause >= 0:
                    found[row].append(Exclusion(limit.key, limit.reason(cause, state, summaries)))
        start = Exclusion("start", f"the trial starts at {ladder.label(self.plan.start)}")
        for row in range(len(ladder)):
            if not ladder.planned[row] and not trace.eligible[row, 0]:
                found[row].append(Exclusion("unplanned", "it is not one of the design's doses"))
            elif starts:
                found[row] = [] if row == trace.decisions.dose[0] else [*found[row], start]
        return found

    def start_in_words(self) -> str:
        start = self.ladder.label(self.plan.start)
        return f"Start at {start}, the design's starting dose: no patient has been treated."

    def untested_in_words(self, state: States) -> Iterator[str]:
        """A sentence, if the rules do not count from the last dose given."""
        if state.current[0] != state.last_dose[0]:
            yield (
                f"No patient at {self.ladder.labels[state.last_dose[0]]} is evaluated or pending, "
                f"so the rules count from {current_in_words(self.ladder, state)}."
            )

    def clauses(self, stage: str) -> list[Clause]:
        """Those of the limits at one stage."""
        found = [limit.clause() for limit in self.limits if limit.stage == stage]
        return [*found, _EVERY_DOSE_BARRED] if found and stage == "safety" else found

    def full_clause(self) -> Iterator[Clause]:
        if most := self.plan.max_patients:
            text = (
                f"The trial stops at {count(most, 'patient')}, counting those still pending, and "
                f"selects {self.selection}. The last cohort shrinks to fit."
            )
            yield Clause(stage="full", key="max_patients", title="maximum sample size", text=text)

    def enrolled_in_words(self, state: States) -> str:
        enrolled = int(self.plan.enrolled(state)[0])
        extra = int(state.given.sum()) - enrolled
        return count(enrolled, "patient") + (f" besides {extra:,} backfilled" if extra else "")

    def full_in_words(self, state: States) -> str:
        return f"the {self.whole} is full, with {self.enrolled_in_words(state)}"

    def full_status(self, state: States) -> Iterator[StopStatus]:
        for clause in self.full_clause():
            present = self.enrolled_in_words(state)
            yield StopStatus(clause.key, clause.text, present, bool(self.plan.is_full(state)[0]))


_EVERY_DOSE_BARRED = Clause(
    stage="too toxic",
    key="none_safe",
    title="every dose barred",
    text="The trial stops with no dose if every dose is barred.",
)
