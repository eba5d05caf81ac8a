"""The wait rule: a decision stands only if it holds however the pending outcomes resolve.

Patients at one dose are interchangeable, except that those in the last cohort also count towards
`coherent`. So a resolution is a number of DLTs for each dose, and one more for that cohort; and
likewise of moderate events, while those matter to the design.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import numpy as np

from dosefind.core.arrays import FEW, Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.decisions import Decisions
from dosefind.core.responses import Unpaired
from dosefind.core.states import States, at, is_toxic
from dosefind.engine.batch import Engine
from dosefind.engine.observed import Pending
from dosefind.rules.plan import Plan

MAX_RESOLUTIONS = 1 << 20
"""Enough for any 20 patients. With more ways than this to check, the trial waits."""
MAX_LISTED = 256
BLOCK = 1 << 14


def groups(states: States, pending: Pending) -> Ints:
    """(doses + 1, trials): pending patients by dose, with the last cohort's in a last row."""
    sizes = np.vstack([pending.by_dose, pending.latest[2]]).astype(int)
    sizes[states.current, np.arange(sizes.shape[1])] -= sizes[-1]
    return sizes


def resolved(plan: Plan, states: States, pending: Pending, events: Ints) -> States:
    """The states once the awaited outcomes are known.

    `events` is (tallies after the first, `groups`, trials), so the DLTs come first. Only patients
    who are off study then count by their follow-up.
    """
    by_dose = events[:, :-1].copy()
    by_dose[:, states.current, np.arange(len(states))] += events[:, -1]
    evaluated, known_dlts, waiting = pending.latest
    if pending.ordered:
        last = is_toxic(evaluated + waiting, known_dlts + events[0, -1], plan.target)
        toxic = np.where(waiting > 0, last, states.toxic_cohort)
    else:
        toxic = states.toxic_cohort | (at(by_dose[0], states.current) > 0)
    unpaired = states.unpaired
    if plan.efficacy:  # The end of a DLT window brings no response with it.
        unpaired = states.unpaired_counts.copy()
        unpaired[Unpaired.DLT] += by_dose[0]
        unpaired[Unpaired.NO_DLT] += pending.by_dose - by_dose[0]
    left, backfill = states.awaited - pending.by_dose, states.backfill_pending
    return replace(
        states,
        backfill_pending=None if backfill is None else np.minimum(backfill, left),
        unpaired=unpaired,
        tallies=states.tallies + np.array([pending.by_dose, *by_dose]),
        toxic_cohort=toxic,
        pending=left,
        partial=states.partial and states.partial.lasting(),
    )


Events = TypeVar("Events", covariant=True)


class NumberedWays(Protocol[Events]):
    """`Ways`, or those of several arms together."""

    count: Floats

    def extremes(self, trials: Ints, has_dlts: Ints | int) -> Events: ...

    def numbered(self, trials: Ints, numbers: Ints) -> Events: ...


class Ways:
    """The resolutions of each trial, numbered from no event to a DLT in everyone."""

    def __init__(self, plan: Plan, states: States, pending: Pending) -> None:
        self._endpoint, self.sizes = plan.endpoint, groups(states, pending)
        self._in_full = plan.grades_matter(states) | (plan.endpoint.fitted is plan.endpoint)
        self._by_group = np.where(self._in_full, plan.endpoint.ways(self.sizes), self.sizes + 1)
        logs = np.minimum(np.log(self._by_group).sum(axis=0), 100)
        self.count: Floats = np.exp(logs).round()

    def with_dlts(self, dlts: Ints) -> Ints:
        """The events of these DLTs in each group, and nothing else."""
        events = np.zeros((len(self._endpoint.tallies) - 1, *dlts.shape), dtype=int)
        events[0] = dlts
        return events

    def extremes(self, trials: Ints, has_dlts: Ints | int) -> Ints:
        """A DLT in everyone where `has_dlts` is 1, and no event where it is 0."""
        return self.with_dlts(self.sizes[:, trials] * has_dlts)

    def numbered(self, trials: Ints, numbers: Ints) -> Ints:
        """The events of a resolution of each of these trials, counting in mixed radix."""
        radix = self._by_group[:, trials]
        digits = np.zeros(radix.shape, dtype=int)
        for row in np.flatnonzero((radix > 1).any(axis=1)):
            numbers, digits[row] = np.divmod(numbers, radix[row])
        events = self._endpoint.numbered(digits)
        in_full = self._in_full[trials]
        return events if in_full.all() else np.where(in_full, events, self.with_dlts(digits))

    def every(self) -> Ints:
        """All those of a single trial."""
        numbers = np.arange(int(self.count[0]))
        return self.numbered(np.zeros_like(numbers), numbers)


def stands(
    engine: Engine,
    states: States,
    pending: Pending,
    decisions: Decisions,
    partial: Partial | None = None,
) -> Bools:
    """Does every resolution give each trial's own action, dose and conclusion?

    `partial` holds any patients who are to stay in follow-up.
    """
    possible = Ways(engine.policy.plan, states, pending)

    def differs(trials: Ints, events: Ints) -> Bools:
        after = resolved(engine.policy.plan, states.take(trials), pending.take(trials), events)
        then = engine.decide(replace(after, partial=partial.take(trials)) if partial else after)
        now = decisions.take(trials)
        return np.asarray(~then.agree(now) | (then.conclusion != now.conclusion))

    costly = engine.policy.needs.posterior or bool(possible.count.sum() > FEW)
    return none_differs(possible, differs, MAX_RESOLUTIONS, extremes_first=costly)


def none_differs(
    ways: NumberedWays[Events],
    differs: Callable[[Ints, Events], Bools],
    most: int,
    *,
    extremes_first: bool = True,
) -> Bools:
    """The search of the wait rule: is there no resolution of each trial whose decision `differs`?

    A trial with more than `most` resolutions is not searched, and counts as if one did. The two
    extremes settle most cases. The rules are not monotone, so agreement needs all the rest.
    """
    count = ways.count
    holds = count <= most

    for has_dlts in (1, 0) if extremes_first else ():
        if len(trials := np.flatnonzero(holds & (count > 1))):
            holds[trials[differs(trials, ways.extremes(trials, has_dlts))]] = False
    between = np.where(holds & (count > 1), count - 2 * extremes_first, 0).astype(int)
    ends = between.cumsum()
    for first in range(0, int(between.sum()), BLOCK):
        places = np.arange(first, min(first + BLOCK, ends[-1]))
        trials = ends.searchsorted(places, side="right")
        places, trials = places[holds[trials]], trials[holds[trials]]
        if len(trials):
            events = ways.numbered(trials, extremes_first + places - (ends - between)[trials])
            holds[trials[differs(trials, events)]] = False
    return holds


@dataclass(frozen=True, kw_only=True, eq=False)
class Resolutions:
    """Ways in which one trial's pending outcomes could resolve, fewest DLTs first."""

    dlts: Ints
    """(doses, ways): further DLTs."""
    moderates: Ints | None
    """The same of moderate events, if they matter."""
    in_last_cohort: Ints
    decisions: Decisions
    complete: bool
    """False if there are too many to list. The two extremes and a spread between are then given."""


def resolutions(engine: Engine, state: States, pending: Pending) -> Resolutions:
    possible = Ways(engine.policy.plan, state, pending)
    sizes, ways = possible.sizes, possible.count[0]
    if ways <= MAX_LISTED:
        events = possible.every()
    else:
        # Each total number of DLTs, at the lowest doses that could have them and at the highest.
        totals = (
            np.linspace(0, sizes.sum(), min(sizes.sum() + 1, MAX_LISTED // 4)).round().astype(int)
        )
        before, after = sizes.cumsum(axis=0) - sizes, sizes.sum() - sizes.cumsum(axis=0)
        dlts = np.unique(
            np.hstack([np.clip(totals - filled, 0, sizes) for filled in (before, after)]), axis=1
        )
        events = possible.with_dlts(dlts)
    events = events[..., np.lexsort(events.sum(axis=1)[::-1])]
    same = np.zeros(events.shape[-1], dtype=int)
    after_all = resolved(engine.policy.plan, state.take(same), pending.take(same), events)
    return Resolutions(
        dlts=after_all.dlts - state.dlts,
        moderates=further_moderates(engine.policy.plan, state, after_all),
        in_last_cohort=events[0, -1],
        decisions=engine.decide(after_all),
        complete=bool(ways <= MAX_LISTED),
    )


def further_moderates(plan: Plan, state: States, after: States) -> Ints | None:
    """(doses, ways), for the resolutions of one trial. None if the design does not turn on them."""
    return after.tallies[2] - state.tallies[2] if plan.grades_matter(state)[0] else None
