"""The wait rule: a decision stands only if it holds however the pending outcomes resolve.

Patients at one dose are interchangeable, except that those in the last cohort also count towards
`coherent`. So a resolution is a number of DLTs for each dose, and one more for that cohort.
"""

from dataclasses import dataclass, replace

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.decisions import Decisions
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


def resolved(plan: Plan, states: States, pending: Pending, dlts: Ints) -> States:
    """The states once the awaited outcomes are known, given the DLTs in each of the `groups`.

    Nobody then counts by their follow-up.
    """
    by_dose = dlts[:-1].copy()
    by_dose[states.current, np.arange(dlts.shape[1])] += dlts[-1]
    evaluated, known_dlts, waiting = pending.latest
    if pending.ordered:
        last = is_toxic(evaluated + waiting, known_dlts + dlts[-1], plan.target)
        toxic = np.where(waiting > 0, last, states.toxic_cohort)
    else:
        toxic = states.toxic_cohort | (at(by_dose, states.current) > 0)
    return replace(
        states,
        tallies=states.tallies + np.array([pending.by_dose, by_dose]),
        toxic_cohort=toxic,
        pending=states.given - states.evaluated - pending.by_dose,
        partial=None,
    )


def _ways(sizes: Ints) -> Floats:
    return np.asarray(np.exp(np.minimum(np.log1p(sizes).sum(axis=0), 100)).round())


def _numbered(sizes: Ints, numbers: Ints) -> Ints:
    """The resolutions with these numbers, counting in mixed radix."""
    dlts = np.zeros((len(sizes), len(numbers)), dtype=int)
    for row in np.flatnonzero(sizes.any(axis=1)):
        numbers, dlts[row] = np.divmod(numbers, sizes[row] + 1)
    return dlts


def stands(
    engine: Engine,
    states: States,
    pending: Pending,
    decisions: Decisions,
    partial: Partial | None = None,
) -> Bools:
    """Does every resolution give each trial's own action, dose and conclusion?

    `partial` holds any patients who are to stay in follow-up. The two extremes are tried first,
    since they settle most cases; the rules are not monotone, so agreement needs all the rest.
    """
    sizes = groups(states, pending)
    ways = _ways(sizes)
    holds = ways <= MAX_RESOLUTIONS

    def check(trials: Ints, dlts: Ints) -> None:
        if not len(trials):
            return
        after = resolved(engine.policy.plan, states.take(trials), pending.take(trials), dlts)
        then = engine.decide(replace(after, partial=partial and partial.take(trials)))
        now = decisions.take(trials)
        holds[trials[~then.agree(now) | (then.conclusion != now.conclusion)]] = False

    for share in (0, 1):
        trials = (holds & (ways > 1)).nonzero()[0]
        check(trials, share * sizes[:, trials])
    between = np.where(holds, np.maximum(ways - 2, 0), 0).astype(int)
    ends = between.cumsum()
    for first in range(0, int(between.sum()), BLOCK):
        places = np.arange(first, min(first + BLOCK, ends[-1]))
        trials = ends.searchsorted(places, side="right")
        places, trials = places[holds[trials]], trials[holds[trials]]
        check(trials, _numbered(sizes[:, trials], 1 + places - (ends - between)[trials]))
    return holds


@dataclass(frozen=True, kw_only=True, eq=False)
class Resolutions:
    """Ways in which one trial's pending outcomes could resolve, fewest DLTs first."""

    dlts: Ints
    """(doses, ways): further DLTs."""
    in_last_cohort: Ints
    decisions: Decisions
    complete: bool
    """False if there are too many to list. The two extremes and a spread between are then given."""


def resolutions(engine: Engine, state: States, pending: Pending) -> Resolutions:
    sizes = groups(state, pending)
    ways = _ways(sizes)[0]
    if ways <= MAX_LISTED:
        dlts = _numbered(sizes, np.arange(int(ways)))
    else:
        # Each total number of DLTs, at the lowest doses that could have them and at the highest.
        totals = (
            np.linspace(0, sizes.sum(), min(sizes.sum() + 1, MAX_LISTED // 4)).round().astype(int)
        )
        before, after = sizes.cumsum(axis=0) - sizes, sizes.sum() - sizes.cumsum(axis=0)
        dlts = np.unique(
            np.hstack([np.clip(totals - filled, 0, sizes) for filled in (before, after)]), axis=1
        )
    dlts = dlts[:, dlts.sum(axis=0).argsort(kind="stable")]
    same = np.zeros(dlts.shape[1], dtype=int)
    after_all = resolved(engine.policy.plan, state.take(same), pending.take(same), dlts)
    return Resolutions(
        dlts=after_all.dlts - state.dlts,
        in_last_cohort=dlts[-1],
        decisions=engine.decide(after_all),
        complete=bool(ways <= MAX_LISTED),
    )
