"""BOIN12 (Lin and others 2020): the most desirable dose among those that BOIN's boundaries allow.

`target` is the highest acceptable DLT rate. A dose is admissible if it is neither eliminated nor
futile. `policies.desirability` has the score.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Literal

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import (
    NO_SUMMARIES,
    Conclusion,
    Decisions,
    Status,
    Summaries,
    efficacy_conclusions,
)
from dosefind.core.order import action
from dosefind.core.settings import Count, OrOff
from dosefind.core.states import NO_DOSE, States, at
from dosefind.core.wording import count, fixed, listed, percent, setting
from dosefind.models.beta import Beta
from dosefind.models.model import Statement
from dosefind.numerics.isotonic import isotonic
from dosefind.policies.boin import BOIN, P_SAF, BoundariesClass, RateBoundaries
from dosefind.policies.counting import DOWN, UP, Move, top_row
from dosefind.policies.desirability import Desirability, FewResponses
from dosefind.policies.interval import AboveTarget, Elimination, IntervalPolicy
from dosefind.policies.policy import Exclusion, Explanation, Policy, Trace
from dosefind.policies.with_efficacy import LATE_RESPONSES
from dosefind.rules.choice import TIE
from dosefind.rules.clause import Clause
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


class AboveLimit(AboveTarget):
    least_patients: ClassVar[int] = 1


class Candidates(RateBoundaries):
    """The doses among which the next is chosen, from the DLTs at the current dose."""

    settled: int
    """From so many patients, a rate between the boundaries rules out the dose above."""
    explore: int | None

    def at_current(self, states: States) -> Ints:
        """The highest candidate, as a move."""
        evaluated = at(states.evaluated, states.current)
        moves = self.moves(evaluated, at(states.dlts, states.current))
        return np.where((moves != DOWN) & (evaluated < self.settled) & (evaluated > 0), UP, moves)

    def wanted(self, states: States) -> Ints:
        return states.current + self.at_current(states)

    def in_words(self, state: States) -> str:
        return self.own_words(state)

    def describe(self) -> str:
        low, high = percent(self.lambda_e, 2), percent(self.lambda_d, 2)
        exploring = (
            f"Otherwise, if the current dose is admissible with at least {self.explore} known "
            "outcomes and the dose above is untried and admissible, the trial goes up to it. "
        )
        return (
            "A dose is admissible if it is not barred. If the observed DLT rate at the current "
            f"dose is at least {high}, the next is the highest admissible dose below it, or at the "
            f"lowest dose that dose again. {exploring if self.explore else ''}Otherwise the next "
            "is the most desirable admissible one of the current dose and its two neighbours, "
            f"leaving out the higher if the rate is above {low} in at least {self.settled} known "
            "outcomes. A tie goes to the higher dose. If no such dose is admissible, the trial "
            f"stops with none. {self.origin()}"
        )

    def formulas(self) -> Iterator[str]:
        yield from ()


class BOIN12(BOIN):
    label: ClassVar[str] = "BOIN12"
    title: ClassVar[str] = "Bayesian optimal interval phase I/II design (BOIN12)"
    source: ClassVar[str] = (
        "Lin R, Zhou Y, Yan F, Li D, Yuan Y (2020). JCO Precision Oncology 4, 1393-1402."
    )
    elimination: ClassVar[Elimination] = AboveLimit
    table: ClassVar[BoundariesClass] = Candidates
    takes_efficacy: ClassVar[bool] = True

    type: Literal["boin12"] = "boin12"  # type: ignore[assignment]
    n_star: Count = 6
    """From so many patients at a dose, a rate between the boundaries stops escalation."""
    n_explore: OrOff[Count] = 9
    """After so many patients at a dose, an untried dose above it is explored."""

    def default_interval(self, target: float) -> tuple[float, float]:
        """The target is a limit, so any rate above it is an overdose."""
        return round(P_SAF * target, 12), target

    def conflicts(self, plan: Plan) -> Iterator[tuple[str, str]]:
        yield from super().conflicts(plan)
        if self.bound_mtd:
            yield "model.bound_mtd", "BOIN12 has a selection rule of its own. Remove this key."

    def boundaries(self, plan: Plan) -> Candidates:
        table = Candidates(plan, *self._rates(plan.target), self.stay_on_1_of_3)
        table.settled, table.explore = self.n_star, self.n_explore
        return table

    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> "BOIN12Policy":
        return BOIN12Policy(self, plan, limits, stop)


class UniformResponse(Beta):
    """Beta(1 + r, 1 + n − r) at each dose, from which BOIN12 judges futility."""

    def statement(self, ladder: object) -> Statement:
        return Statement(
            title="Response rates, each from its own dose's patients",
            formula="r(d) ~ Beta(1 + r, 1 + n − r), after r responses in n patients at dose d",
            prior="",
        )


class BOIN12Policy(IntervalPolicy):
    selection = "the admissible dose, up to the MTD, with the highest posterior mean utility"

    # It moves on more than DLTs, so BF-BOIN's rule for closing a dose does not fit.
    open_to_backfill, describe_tolerated = Policy.open_to_backfill, Policy.describe_tolerated

    def __init__(self, design: BOIN12, plan: Plan, limits: Limits, stop: Stop) -> None:
        super().__init__(design, plan, limits, stop)
        assert plan.efficacy
        at_least, futile = plan.efficacy.at_least, plan.efficacy.futile
        self.desirability = Desirability(plan.efficacy.utility, plan.target, at_least)
        self.futility = FewResponses(plan, at_least, futile) if futile else None
        self.limits = [*self.limits, *filter(None, [self.futility])]
        uniform = UniformResponse(a=(1.0,), b=(1.0,), name="uniform")
        self.needs = replace(self.needs, response_models=(uniform,), response_cuts=(at_least,))
        self._explore = design.n_explore
        self._rows = np.arange(len(plan.ladder), dtype=np.int16)[:, None]

    def admissible(self, states: States, safe: Bools) -> Bools:
        return safe & self.futility.slack(states, NO_SUMMARIES) if self.futility else safe

    def _highest(self, marked: Bools) -> Ints:
        return np.asarray((marked * (self._rows + 1)).max(axis=0) - 1, dtype=int)

    def _candidates(self, states: States, admissible: Bools) -> Bools:
        """The admissible doses that the published rules compare."""
        current, top = states.current, np.maximum(self.boundaries.wanted(states), 0)
        allowed = admissible & (self._rows <= top.astype(np.int16))
        near = allowed & (self._rows >= current.astype(np.int16) - 1)
        if self._explore and (states.evaluated >= self._explore).any():
            explores = self._explores(states, admissible).nonzero()[0]
            near[:, explores] = self._rows == current[explores] + 1
        # Late DLTs can eliminate all the neighbours. Safety then calls for a longer step down.
        falls = (
            (top < current) | (top_row(self.not_eliminated(states)) < current - 1)
        ) & ~near.any(axis=0)
        near[:, falls] = self._rows == self._highest(allowed[:, falls])
        return near

    def _explores(self, states: States, admissible: Bools) -> Bools:
        current = states.current
        explores = at(states.evaluated, current) >= (self._explore or np.inf)
        trials = (explores & (current < len(self.ladder) - 1)).nonzero()[0]
        here, above = (current[trials], trials), (current[trials] + 1, trials)
        falls = self.boundaries.moves(states.evaluated[here], states.dlts[here]) == DOWN
        explores[:] = False
        explores[trials] = (
            ~falls & admissible[here] & admissible[above] & (states.given[above] == 0)
        )
        return explores

    def _best(self, score: Floats, among: Bools) -> Ints:
        score = score * among
        return self._highest(among & (score >= score.max(axis=0) - TIE * score))

    def move(self, states: States, safe: Bools) -> Move:
        score = self.desirability(states)
        candidates = self._candidates(states, self.admissible(states, safe))
        dose = free = self._best(score, candidates)
        if ceilings := [limit for limit in self.ceilings if limit.binds(states)]:
            allowed = self.passing(ceilings, states) & safe
            dose = self._best(score, candidates & allowed)
            # A ceiling that bars every candidate holds the trial where it is, and does not end it.
            dose = np.where((dose < 0) & (free >= 0), np.minimum(top_row(allowed), free), dose)
        return Move(dose=dose, held_down=dose != free)

    def estimates(self, states: States, safe: Bools) -> Floats:
        """The equal-weight isotonic fit to the observed DLT rates, over the doses tried."""
        tried = states.evaluated > 0
        return isotonic(states.dlts / np.maximum(states.evaluated, 1), tried.astype(float))

    def mtd(self, states: States) -> Ints:
        distance = np.fmin(
            np.abs(self.estimates(states, states.evaluated > 0) - self.plan.target), 2
        )
        return self._highest((distance <= distance.min(axis=0) + TIE) & (distance < 2))

    def final(self, states: States, safe: Bools) -> tuple[Ints, Bools]:
        among = self.admissible(states, safe) & (states.evaluated > 0)
        among &= self._rows <= self.mtd(states)
        utility = np.where(among, self.desirability.posterior_mean(states), -1)
        lowest = (utility >= utility.max(axis=0) - 1e-9).argmax(axis=0)
        return np.where(among.any(axis=0), lowest, NO_DOSE), np.zeros(len(states), dtype=bool)

    def trace(
        self, states: States, summaries: Summaries, *, caution: float = 0, ignore_ties: bool = True
    ) -> Trace:
        trace = super().trace(states, summaries)
        decisions = trace.decisions
        dose, status = decisions.dose, decisions.status
        if not decisions.stops.any():
            return trace
        # A full trial has no next cohort, so it needs no candidate for one.
        full = ((status == int(Status.NONE_SAFE)) & self.plan.is_full(states)).nonzero()[0]
        none = (dose < 0).nonzero()[0]
        safe = np.ones(states.dlts.shape, dtype=bool)
        safe[:, none] = self.not_eliminated(states.take(none))
        if len(full := full[safe[0, full]]):
            status[full], dose[full] = Status.FULL, self.final(states.take(full), safe[:, full])[0]
        futile = safe[0] & (
            (status == int(Status.NONE_SAFE)) | (safe & (states.given > 0)).any(axis=0)
        )
        conclusion = efficacy_conclusions(decisions.stops, dose, futile)
        return replace(trace, decisions=replace(decisions, conclusion=conclusion))

    def scores(self, state: States, summaries: Summaries) -> dict[str, Floats]:
        return {
            "utility": self.desirability.posterior_mean(state)[:, 0],
            "desirability": self.desirability(state)[:, 0],
        }

    def excluded(self, state: States, summaries: Summaries, trace: Trace) -> list[list[Exclusion]]:
        """Every dose but the candidates is barred, even one below the next dose."""
        row = int(trace.chosen[0])
        open_to = self._candidates(state, self.admissible(state, self.not_eliminated(state)))
        eligible = (self._rows == row) & (trace.decisions.status[0] <= Status.CONTINUE)
        found = super().excluded(state, summaries, replace(trace, eligible=eligible))
        if trace.decisions.status[0] == Status.CONTINUE:
            found[row] = []
            nearby = f"the design compares only {self._names(open_to[:, 0])}"
            for other in (~open_to[:, 0] & ~eligible[:, 0]).nonzero()[0]:
                found[other] = found[other] or [Exclusion("boundaries", nearby)]
        return found

    def _names(self, marked: Bools) -> str:
        return listed(self.ladder.labels[row] for row in marked.nonzero()[0])

    def explain(self, state: States, summaries: Summaries, trace: Trace) -> Explanation:
        decisions = trace.decisions
        if not decisions.stops[0]:
            return super().explain(state, summaries, trace)
        found = [
            [each for each in dose if each.key in (*self.safety, "futile")]
            for dose in self.excluded(state, summaries, trace)
        ]
        if decisions.status[0] != Status.NONE_SAFE or decisions.conclusion[0] != Conclusion.FUTILE:
            return replace(super().explain(state, summaries, trace), exclusions=found)
        top = int(np.clip(self.boundaries.wanted(state)[0], 0, len(found) - 1))
        futile = max(row for row in range(top + 1) if "futile" in dict(found[row]))
        reason = (
            "Stop with no dose, as none that the design could move to is admissible: "
            f"{self.boundaries.in_words(state)}; and {dict(found[futile])['futile']}."
        )
        stops = (*self._stops(state, trace), *self.full_status(state))
        return Explanation(reason=reason, exclusions=found, stops=stops)

    def next_dose_in_words(self, state: States, row: int, barred: list[list[str]]) -> Iterator[str]:
        labels, current = self.ladder.labels, int(state.current[0])
        admissible = self.admissible(state, self.not_eliminated(state))
        move = action(self.ladder, int(state.last_dose[0]), row)
        yield f"{move.capitalize()} {'at' if move == 'stay' else 'to'} {labels[row]}:"
        yield f"{self.boundaries.in_words(state)}."
        yield from self.untested_in_words(state)
        score = self.desirability(state)[:, 0]
        compared = [r for r in self._candidates(state, admissible).nonzero()[0] if not barred[r]]
        if self._explores(state, admissible)[0] and row > current:
            known = count(int(state.evaluated[current, 0]), "known outcome")
            yield f"After {known} there, the design explores the untried dose above."
        elif len(compared) > 1:
            each = listed(f"{fixed(score[r], 3)} at {labels[r]}" for r in compared)
            tied = (np.abs(score[compared] - score[row]) <= TIE).sum() > 1
            yield f"The desirability is {each}{'; a tie goes to the higher' if tied else ''}."
        for other in range(max(current - 1, 0), min(current + 2, len(labels))):
            if barred[other]:
                yield f"{labels[other]} is barred: {'; and '.join(barred[other])}."

    def merit(self, state: States, safe: Bools, decisions: Decisions) -> str:
        row, mtd = int(decisions.dose[0]), int(self.mtd(state)[0])
        if mtd < 0:
            return "No outcome is known."
        among = (
            f"the admissible doses that were given, up to {self.ladder.labels[mtd]}, whose "
            f"isotonic DLT rate is nearest the limit of {setting(self.plan.target)}"
        )
        if row < 0:
            return f"The selection is among {among}, and there is none."
        utility = fixed(self.desirability.posterior_mean(state)[row, 0], 1)
        return f"Of {among}, it has the highest posterior mean utility ({utility})."

    def further_clause(self) -> Clause:
        text = (
            f"{self.desirability.utility.in_words()} With n patients at a dose whose utilities add "
            "up to 100 x, its desirability is the probability of a value above "
            f"{self.desirability.benchmark:.6g} under Beta(1 + x, 1 + n − x). While outcomes are "
            "missing, x comes from the rates among those known, and n is the smaller count."
        )
        return Clause(stage="choice", key="desirability", title="desirability", text=text)

    def describe_selection(self) -> str:
        return (
            "The MTD is the dose whose estimate is nearest the limit, in the nondecreasing "
            "equal-weight fit to the observed DLT rates; a tie goes to the higher. Of the "
            "admissible doses that were given and are no higher, the one with the largest "
            "(x + 1) / (n + 2) is selected; a tie goes to the lower."
        )

    def describe(self) -> list[Clause]:
        clauses = super().describe()
        place = next(n for n, clause in enumerate(clauses) if clause.key == "boundaries")
        clauses[place:place] = self.clauses("floor")
        return [*clauses, LATE_RESPONSES]
