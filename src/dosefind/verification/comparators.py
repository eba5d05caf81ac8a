"""BOIN, Keyboard and 3+3 decide from counts, so their rules are what is worked out again.

Each move comes from the definition in its paper, not from the boundaries derived from it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import bdtr, logsumexp

from dosefind.design.design import Design
from dosefind.policies.boin import BOIN
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.subject import Subject

NEAR = 1e-7
"""Log-probabilities this close are a tie, which either move may settle."""


def _moves(design: Design, n: int, y: int) -> set[int]:
    """The levels up or down that y DLTs in n patients at the current dose call for."""
    model, target = design.counting, design.target
    if n == 0:
        return {0}
    if isinstance(model, BOIN):
        # The likeliest of three rates: clearly too low, the target, clearly too high.
        rates = np.array([model.p_saf or 0.6 * target, target, model.p_tox or 1.4 * target])
        scores, moves = y * np.log(rates) + (n - y) * np.log1p(-rates), np.array([1, 0, -1])
    elif design.models[0].type == "keyboard":
        low, high = design.interval
        keys = np.arange(-np.ceil(low / (high - low) - 1e-9), (1 - low) / (high - low) - 1e-9)
        left, right = (np.clip(edge + keys * (high - low), 0, 1)[:, None] for edge in (low, high))
        nodes, weights = leggauss(60)
        p = left + (right - left) * (nodes + 1) / 2
        scores = logsumexp(y * np.log(p) + (n - y) * np.log1p(-p), b=weights, axis=1)
        moves = -np.sign(keys).astype(int)
    else:
        return {-1 if _barred(design, n, y) else int(n >= (6 if y else 3))}
    return set(moves[scores >= scores.max() - NEAR].tolist())


def _wanted(
    design: Design, counts: list[tuple[int, int]], current: int, backfilled: list[int]
) -> set[int]:
    """The rows that the counts call for, with BF-BOIN's pooling where backfill conflicts."""

    def move(first: int, last: int) -> int:
        return min(_moves(design, *map(sum, zip(*counts[first : last + 1], strict=True))))

    own = {current + each for each in _moves(design, *counts[current])}
    lower = [row for row in backfilled if row < current and counts[row][0]]
    conflicts = [row for row in lower if move(row, row) < max(move(current, current), 0)]
    if not conflicts or design.models[0].type == "3+3":
        return own
    first = conflicts[-1]
    pooled = current + move(first, current)
    if pooled < current:
        pooled = max((k for k in range(first, current) if move(first, k) >= 0), default=first - 1)
    return {min(row, pooled) for row in own}


def _barred(design: Design, n: int, y: int) -> bool:
    kind = design.models[0].type
    if kind == "3+3":
        return y >= 2 and 3 * y >= n
    least, limit = 3 if kind == "boin" else 2, design.limits.eliminate
    return n >= least and _exceeds(n, y, design.target, limit or 1)


def _exceeds(n: int, y: int, rate: float, limit: float) -> bool:
    """P(p > rate) under Beta(1 + y, 1 + n − y) is P(Binomial(n + 1, rate) ≤ y)."""
    return bool(bdtr(y, n + 1, rate) > limit + 1e-12)


def check_comparator(subject: Subject) -> Iterator[VerificationCheck]:
    design, patients, result = subject.design, subject.patients, subject.result
    if design.counting is None or result.trial.current is None:
        return
    basis = Basis(f"The published definition of the {design.counting.label} design, applied afresh")
    counts, advice = list(zip(patients.evaluated, patients.dlts, strict=True)), subject.advised
    barred = np.logical_or.accumulate([_barred(design, n, y) for n, y in counts])
    shown = ["eliminate" in row.excluded_by for row in result.doses]
    labels, safe = subject.ladder.labels, int((~barred).sum()) - 1
    yield basis.numbers("decision", "Eliminated doses (1 if so)", barred, shown, labels=labels)
    if (rule := design.stop.too_toxic) and counts[0][0] >= 3:
        safe = -1 if _exceeds(*counts[0], rule.above or design.target, rule.probability) else safe
    if safe < 0:
        yield basis.words("decision", "The decision", "stop with no dose", subject.in_words(advice))
    elif advice.action == "stop":
        yield from _check_selection(subject, basis, safe)
    else:
        state, limits = result.observed.state, design.limits
        current = int(state.current[0])
        backfilled = [] if state.backfill is None else state.backfill[:, 0].nonzero()[0].tolist()
        rows = {min(max(row, 0), safe) for row in _wanted(design, counts, current, backfilled)}
        if limits.coherent or limits.min_complete or limits.max_fold:
            rows.add(min(*rows, current))  # A ceiling of the design's own may hold the trial back.
        if not state.given[state.last_dose[0], 0]:
            rows = {min(row, int(state.last_dose[0])) for row in rows}
        expected = [labels[row] for row in sorted(rows)]
        observed = subject.ladder.label(advice.dose or 0)
        yield basis.words(
            "decision", "The next dose", " or ".join(expected), observed, observed in expected
        )


def _check_selection(subject: Subject, basis: Basis, safe: int) -> Iterator[VerificationCheck]:
    from scipy.optimize import isotonic_regression

    design, labels, dose = subject.design, subject.ladder.labels, subject.advised.dose
    n, y = np.array([subject.patients.evaluated, subject.patients.dlts])[:, : safe + 1]
    rows = n.nonzero()[0]
    if design.models[0].type == "3+3":
        best = [row for row in rows if _moves(design, n[row], y[row]) == {1}][-1:]
    elif len(rows):
        a, b = y[rows] + 0.05, (n - y)[rows] + 0.05
        fit = isotonic_regression(a / (a + b), weights=(a + b) ** 2 * (a + b + 1) / (a * b)).x
        pooled = Basis("SciPy's pooling of adjacent violators", "Rounding.", 1e-9)
        shown, names = subject.column("estimate")[rows], [labels[row] for row in rows]
        yield pooled.numbers("summaries", "Isotonic estimates", fit, shown, labels=names)
        if isinstance(design.counting, BOIN) and design.counting.bound_mtd:
            return
        tied = np.abs(fit - design.target) <= np.abs(fit - design.target).min() + 1e-12
        best = list(rows[tied & (fit < design.target - 1e-12)][-1:]) or [rows[tied][0]]
    else:
        best = []
    observed = "no dose" if dose is None else subject.ladder.label(dose)
    yield basis.words(
        "decision", "The selected dose", labels[best[0]] if best else "no dose", observed
    )
