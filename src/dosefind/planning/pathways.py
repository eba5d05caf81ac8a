"""Dose transition pathways (Yap and others 2017): the advice after every possible outcome."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats, Ints
from dosefind.core.decisions import Decisions
from dosefind.core.endpoints import BINARY
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.core.states import States
from dosefind.core.wording import count
from dosefind.engine.advice import WAIT, Advice
from dosefind.engine.batch import Engine
from dosefind.engine.pending import Ways, further_moderates, resolved
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.planning.pathways_chances import (
    IMPOSSIBLE,
    Evidence,
    ResponseEvidence,
    log_grade_ways,
    log_pending_ways,
    log_shares,
)
from dosefind.result import Result

MAX_COHORTS = 100
MAX_CELLS = 2_000_000
"""Paths × doses."""


class Pathway(NamedTuple):
    """One run of outcomes, with an entry for each cohort, and the advice that follows it."""

    doses: tuple[Dose, ...]
    patients: tuple[int, ...]
    dlts: tuple[int, ...]
    advice: Advice
    probability: float
    pending_dlts: tuple[int, ...] = ()
    """The DLTs among today's pending patients, by dose; empty if the paths do not turn on them."""
    in_last_cohort: int | None = None
    """While the trial waits: how many of those DLTs are in its last cohort."""
    moderates: tuple[int | None, ...] = ()
    """Moderate events in each cohort, if the design uses grades; None once they cannot matter."""
    pending_moderates: tuple[int, ...] = ()
    responses: tuple[int, ...] = ()
    """With [efficacy]: the responses in each cohort, and the patients who had a DLT as well."""
    both: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        found = {
            "doses": [plain(dose) for dose in self.doses],
            "patients": list(self.patients),
            "dlts": list(self.dlts),
            **self.advice.to_dict(),
            "probability": self.probability,
        }
        if self.pending_dlts:
            found["pending_dlts"] = list(self.pending_dlts)
            found["in_last_cohort"] = self.in_last_cohort
        if self.moderates:
            found["moderates"] = list(self.moderates)
        if self.pending_moderates:
            found["pending_moderates"] = list(self.pending_moderates)
        if self.responses:
            found |= {"responses": list(self.responses), "both": list(self.both)}
        return found


@dataclass(frozen=True, eq=False)
class Pathways(Result):
    view = "pathways"

    today: Recommendation
    cohorts: int
    stages: tuple[tuple[Pathway, ...], ...]
    """The paths before any new cohort, then after each. They end early if every path has."""

    @property
    def paths(self) -> tuple[Pathway, ...]:
        return self.stages[-1]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.today.warnings

    @cached_property
    def endings(self) -> dict[Advice, float]:
        """The probability of each last advice, from a stop with no dose upwards."""
        totals: dict[Advice, float] = {}
        for path in self.paths:
            totals[path.advice] = totals.get(path.advice, 0) + path.probability
        rows = self.today.ladder.rows

        def place(advice: Advice) -> tuple[int, Advice]:
            return -1 if advice.dose is None else rows[advice.dose], advice

        return {advice: min(totals[advice], 1.0) for advice in sorted(totals, key=place)}

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.today.trial.to_dict(),
            "today": self.today.advice.to_dict(),
            "cohorts": self.cohorts,
            "paths": [path.to_dict() for path in self.paths],
            "endings": [end.to_dict() | {"probability": p} for end, p in self.endings.items()],
            "warnings": self._plain_warnings(),
        }


@by_arms("arms.pathways:pathways")
def pathways(
    design: DesignLike,
    data: Data = None,
    *,
    cohorts: int,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Pathways:
    """Every outcome of the next cohorts, with its advice and its predictive probability.

    The next cohort has the dose that is advised today. Each later decision is made with every
    outcome known, so the paths first branch on any that are pending now.

    Args:
        design, data, current, as_of, sheet, events: As in `recommend`.
        cohorts: How many cohorts to look ahead.

    Example:
        >>> result = dosefind.pathways("examples/bma-crm/design.toml", cohorts=1)
        >>> [path.dlts for path in result.paths]
        [(0,), (1,), (2,), (3,)]
    """
    cohorts = whole_number("cohorts", cohorts, 1, MAX_COHORTS)
    return pathways_from(
        recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events), cohorts
    )


def pathways_from(
    today: Recommendation, cohorts: int, *, first_size: int | None = None
) -> Pathways:
    """`first_size` is that of the next cohort, in place of the advised size."""
    if today.trial.is_expanding:
        raise InputError(
            "data: the trial is in its expansion, which has no cohorts and no moves between doses. "
            "Its boundary says what further outcomes would lead to: see dosefind recommend for "
            "where each dose stands, and dosefind check for the whole boundary."
        )
    if today.pending_analysis.responses_matter:
        raise InputError(
            "data: the trial would stop on what is known, and is waiting for pending responses, on "
            "which pathways do not branch. Ask again once they are known."
        )
    if today.action == "stop":
        return Pathways(today, cohorts, ((Pathway((), (), (), today.advice, 1.0),),))
    tree = _Tree(today, cohorts, first_size or today.cohort_size)
    stages = [tree.paths]
    while len(stages) <= cohorts and len(tree.log_chances[0]):
        tree.grow(len(stages))
        stages.append(tree.paths)
    return Pathways(today, cohorts, tuple(stages))


class _Tree:
    """Every path so far, and in the same order the states of those that have not stopped."""

    def __init__(self, today: Recommendation, cohorts: int, first_size: int) -> None:
        design, self._today, self._cohorts = today.design, today, cohorts
        self._first_size = first_size
        self._engine = Engine(design, today.policy)
        self._plan, self.states = self._engine.policy.plan, today.observed.state
        given = int(self.states.given.sum())
        ahead = given + cohorts * max(self._plan.largest_cohort, first_size)
        most = max(given, min(ahead, design.stop.max_patients or ahead))
        self._evidence = Evidence(today, most)
        apart = today.policy.needs.response_models
        self._of_responses = ResponseEvidence(today, most) if apart else None
        self._most = min(design.cost.pathways, MAX_CELLS // len(today.ladder))

        self.paths: tuple[Pathway, ...] = (Pathway((), (), (), today.advice, 1.0),)
        self.log_chances: Floats = np.zeros((len(design.models), 1))
        self._next: Ints = today.verdict.trace.decisions.dose
        if self.states.awaited.any():
            self._resolve_pending()

    def _resolve_pending(self) -> None:
        today, state, waiting = self._today, self.states, self._today.advice == WAIT
        pending = replace(today.observed.pending, by_dose=state.awaited)
        if not waiting:  # The next cohort will be the last one, whoever has these DLTs.
            pending = replace(pending, latest=np.zeros_like(pending.latest))
        ways = Ways(self._plan, state, pending)
        sizes = ways.sizes[:, 0]
        if ways.count[0] > self._most:
            raise InputError(
                f"data: {count(int(sizes.sum()), 'pending outcome')} could resolve in more ways "
                f"than the limit of {self._most:,} paths. Ask again when more are known."
            )
        events = ways.every()
        events = events[..., np.lexsort(events.reshape(-1, events.shape[-1])[::-1])]
        dlts, parents = events[0], np.zeros(events.shape[-1], dtype=int)
        before = state.take(parents)
        after = resolved(self._plan, before, pending.take(parents), events)
        log_ways = log_pending_ways(today, pending, sizes, dlts)
        log_ways += log_grade_ways(self._plan, before, sizes[:, None], events)
        further = list(map(tuple, (after.dlts - state.dlts).T.tolist()))
        moderates = further_moderates(self._plan, state, after)
        apart = waiting and sizes[-1] > 0
        self.paths = tuple(
            Pathway(
                doses=(),
                patients=(),
                dlts=(),
                advice=advice,
                probability=chance,
                pending_dlts=further[way],
                in_last_cohort=int(dlts[-1, way]) if apart else None,
                pending_moderates=() if moderates is None else tuple(moderates[:, way].tolist()),
            )
            for way, advice, chance in self._branch(after, parents, log_ways, decide=waiting)
        )

    def grow(self, cohort: int) -> None:
        plan = self._plan
        sizes, graded = plan.next_size(self.states, self._next), plan.grades_matter(self.states)
        if cohort == 1 and self._today.advice != WAIT:  # It starts before a pending DLT is known.
            sizes = np.full_like(sizes, self._first_size)
        more = np.where(graded, plan.endpoint.ways(sizes) - 1, sizes)
        if plan.efficacy:
            more = (sizes + 1) * (sizes + 2) * (sizes + 3) // 6 - 1
        if len(self.paths) + more.sum() > self._most:
            remedy = f"Ask for {cohort - 1}." if cohort > 1 else "Wait for the pending outcomes."
            raise InputError(
                f"cohorts: {self._cohorts} would give more than the limit of {self._most:,} paths. "
                f"{remedy} For the whole trial, use dosefind simulate."
            )
        parents, outcomes = plan.branches(self.states, sizes)
        after = self.states.after(parents, self._next[parents], outcomes, plan.target)
        before, patients, dlts = self.states.take(parents), outcomes[0], outcomes[1]
        log_ways = BINARY.log_ways(outcomes)
        log_ways += log_grade_ways(plan, before, patients[None], outcomes[1:, None])
        if plan.efficacy:
            log_ways = plan.endpoint.log_ways(outcomes)
            log_ways += self._of_responses(after) if self._of_responses else 0
        branches: list[list[_Branch]] = [[] for _ in sizes]
        for way, advice, chance in self._branch(after, parents, log_ways):
            moderates: tuple[int | None, ...] = ()
            if self._today.design.uses_grades:
                moderates = (int(outcomes[2, way]) if graded[parents[way]] else None,)
            branch = _Branch(int(patients[way]), int(dlts[way]), moderates, advice, chance)
            if plan.efficacy:
                responses, both = outcomes[2:, way].tolist()
                branch = branch._replace(responses=(responses,), both=(both,))
            branches[parents[way]].append(branch)
        self.paths = tuple(_extended(self.paths, iter(branches)))

    def _branch(
        self, after: States, parents: Ints, log_ways: Floats, decide: bool = True
    ) -> list[tuple[int, Advice, float]]:
        """Move on to these states. For each that is possible: its place, advice and probability."""
        distinct, copies = after.distinct()
        shares = log_shares(self._evidence(distinct)[:, copies] + log_ways, parents)
        log_chances = self.log_chances[:, parents] + shares
        possible = (log_chances.max(axis=0) > IMPOSSIBLE).nonzero()[0]
        used, copies = np.unique(copies[possible], return_inverse=True)
        distinct = distinct.take(used)
        if decide:
            decisions: Decisions = self._engine.decide(distinct)
        else:
            decisions = self._today.verdict.trace.decisions.take(np.zeros_like(used))
        advice = [
            Advice.of(self._plan.ladder, current, decisions, trial)
            for trial, current in enumerate(distinct.last_dose.tolist())
        ]
        going = ~decisions.stops[copies]
        self.states, self._next = after.take(possible[going]), decisions.dose[copies[going]]
        self.log_chances = log_chances[:, possible[going]]
        chances = self._today.posterior.used_weights @ np.exp(log_chances[:, possible])
        found = zip(possible.tolist(), copies.tolist(), chances.tolist(), strict=True)
        return [(way, advice[copy], min(chance, 1.0)) for way, copy, chance in found]


class _Branch(NamedTuple):
    patients: int
    dlts: int
    moderates: tuple[int | None, ...]
    advice: Advice
    probability: float
    responses: tuple[int, ...] = ()
    both: tuple[int, ...] = ()


def _extended(paths: tuple[Pathway, ...], branches: Iterator[list[_Branch]]) -> Iterator[Pathway]:
    for path in paths:
        dose = path.advice.dose
        if path.advice.action == "stop" or dose is None:
            yield path
            continue
        for branch in next(branches):
            yield Pathway(
                (*path.doses, dose),
                (*path.patients, branch.patients),
                (*path.dlts, branch.dlts),
                branch.advice,
                branch.probability,
                path.pending_dlts,
                path.in_last_cohort,
                path.moderates + branch.moderates,
                path.pending_moderates,
                path.responses + branch.responses,
                path.both + branch.both,
            )
