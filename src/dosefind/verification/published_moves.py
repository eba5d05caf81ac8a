"""Each counting design's next dose, from the definition in its paper and one trial's counts.

Nothing here uses the boundaries or the tables that the designs derive from those definitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import bdtr, logsumexp

from dosefind.design.design import Design
from dosefind.policies.boin import BOIN

NEAR = 1e-7
"""Log-probabilities this close are a tie, which either move may settle."""
WAIT = -2
"""In place of a row."""


@dataclass(frozen=True, kw_only=True)
class AtDose:
    evaluated: int
    dlts: int
    pending: int = 0
    followed: float = 0
    """The total follow-up, in windows, of those who are pending or went off study."""
    off_study: int = 0
    backfilled: bool = False


def _boin_scores(design: Design, n: float, y: float) -> np.ndarray:
    """The log likelihood of a rate that is clearly too low, of the target, and of one too high."""
    model, target = design.counting, design.target
    assert isinstance(model, BOIN)
    rates = np.array([model.p_saf or 0.6 * target, target, model.p_tox or 1.4 * target])
    return np.asarray(y * np.log(rates) + (n - y) * np.log1p(-rates))


def moves(design: Design, n: int, y: float) -> set[int]:
    """The levels up or down that y DLTs in n patients at the current dose call for."""
    model, kind = design.counting, design.models[0].type
    if n == 0:
        return {0}
    if isinstance(model, BOIN):
        scores, steps = _boin_scores(design, n, y), np.array([1, 0, -1])
        if model.stay_on_1_of_3 and (n, y) == (3, 1):
            steps[2] = 0
    elif kind == "keyboard":
        low, high = design.interval
        keys = np.arange(-np.ceil(low / (high - low) - 1e-9), (1 - low) / (high - low) - 1e-9)
        left, right = (np.clip(edge + keys * (high - low), 0, 1)[:, None] for edge in (low, high))
        nodes, weights = leggauss(60)
        p = left + (right - left) * (nodes + 1) / 2
        scores = logsumexp(y * np.log(p) + (n - y) * np.log1p(-p), b=weights, axis=1)
        steps = -np.sign(keys).astype(int)
    elif kind == "i3+3":
        least, most = (Fraction(str(edge)) * n for edge in design.interval)
        return {1 if y < least else 0 if y <= most or y - 1 < least else -1}
    else:
        return {
            -1 if barred(design, AtDose(evaluated=n, dlts=int(y))) else int(n >= (6 if y else 3))
        }
    return set(steps[scores >= scores.max() - NEAR].tolist())


def barred(design: Design, dose: AtDose) -> bool:
    kind, n, y = design.models[0].type, dose.evaluated, dose.dlts
    if kind in ("3+3", "rolling-6"):
        return y >= 2 and 3 * y >= n
    n += dose.pending if design.followup else 0
    least, limit = 3 if kind == "boin" else 2, design.limits.eliminate
    return n >= least and exceeds(n, y, design.target, limit or 1)


def exceeds(n: int, y: int, rate: float, limit: float) -> bool:
    """P(p > rate) under Beta(1 + y, 1 + n − y) is P(Binomial(n + 1, rate) ≤ y)."""
    return bool(bdtr(y, n + 1, rate) > limit + 1e-12)


def _own_moves(design: Design, dose: AtDose) -> set[int]:
    known, y, pending = dose.evaluated, dose.dlts, dose.pending
    if design.models[0].type == "rolling-6" and pending:
        passed = (known, y, pending) == (5, 0, 1)
        if known + pending > 6:  # Past the published table, it must be passed at the worst.
            passed = moves(design, known, y) == moves(design, known + pending, y + pending) == {1}
        return {-1 if barred(design, dose) else int(passed)}
    unknown = pending + dose.off_study
    if design.models[0].type != "boin" or not design.followup or not unknown:
        return moves(design, known, y)
    n = known + unknown
    if moves(design, known + pending, y) == {-1}:
        return {-1}
    if pending > known:
        return {WAIT}
    if unknown > known:
        return {0}
    p = (y + design.target / 2) / (known + 1)
    imputed = moves(design, n, min(y + (unknown - dose.followed) * p / (1 - p), n))
    return {max(move, 0) if y / n < design.target - 1e-9 else min(move, 0) for move in imputed}


def _pooled(design: Design, doses: Sequence[AtDose], current: int, own: int) -> int:
    """The row that BF-BOIN's pooling allows, where backfill conflicts."""

    def move(first: int, last: int) -> int:
        pool = doses[first : last + 1]
        return min(moves(design, sum(d.evaluated for d in pool), sum(d.dlts for d in pool)))

    lower = [row for row in range(current) if doses[row].backfilled and doses[row].evaluated]
    conflicts = [row for row in lower if move(row, row) < max(own, 0)]
    if not conflicts or design.models[0].type in ("3+3", "rolling-6"):
        return len(doses)
    first = conflicts[-1]
    if (step := move(first, current)) >= 0:
        return current + step
    return max((k for k in range(first, current) if move(first, k) >= 0), default=first - 1)


def next_rows(design: Design, doses: Sequence[AtDose], current: int, top: int) -> set[int]:
    """With one drug. `top` is the highest row that is not eliminated."""
    found = set()
    for move in _own_moves(design, doses[current]):
        step = 0 if move == WAIT else move
        row = min(max(min(current + step, _pooled(design, doses, current, step)), 0), top)
        found.add(
            WAIT if (move == WAIT and row == current) or _no_room(design, doses[row]) else row
        )
    return found


def _no_room(design: Design, dose: AtDose) -> bool:
    if design.models[0].type == "rolling-6":
        return dose.pending > 0 and dose.evaluated + dose.pending >= 6
    return barred(design, AtDose(evaluated=dose.evaluated, dlts=dose.dlts))


def next_cells(
    design: Design, doses: Sequence[AtDose], current: int, allowed: set[int]
) -> set[int]:
    """With two drugs: the neighbours that are likeliest to lie between BOIN's boundaries."""
    from scipy.optimize import brentq
    from scipy.stats import beta

    def boundary(place: int) -> float:
        def gain(rate: float) -> float:
            return float(np.diff(_boin_scores(design, 1, rate))[place])

        return float(brentq(gain, 0, 1, xtol=1e-14))

    def score(row: int) -> float:
        n, y = doses[row].evaluated, doses[row].dlts
        low, high = beta.cdf([boundary(0), boundary(1)], y + 0.5, n - y + 0.5)
        return float(high - low + 0.0005 * n)

    rise, found = design.ladder.levels_below - design.ladder.levels_below[current], set()
    for move in moves(design, doses[current].evaluated, doses[current].dlts):
        step = move if current in allowed else -1
        near = [row for row in allowed if sorted(rise[row]) == sorted([0, step])]
        best = {row for row in near if score(row) >= max(map(score, near)) - NEAR}
        neighbours = sum(sorted(each) == sorted([0, step]) for each in rise)
        if step < 0 and len(near) < neighbours:  # The paper is silent past a barred neighbour.
            best = {row for row in allowed if rise[row].max() <= 0} or allowed
        found |= best or {current}
    return found
