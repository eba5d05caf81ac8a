"""A design that decides from counts has its rules worked out again, in `published_moves`."""

from collections.abc import Iterator

import numpy as np

from dosefind.core.arrays import Bools, Floats
from dosefind.policies.boin import BOIN
from dosefind.policies.boin12 import BOIN12
from dosefind.verification import published_moves as published
from dosefind.verification.boin12 import check_boin12
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.subject import Subject


def _by_dose(subject: Subject) -> list[published.AtDose]:
    patients, records = subject.patients, subject.result.trial.records
    window = subject.design.followup.window if subject.design.followup else np.inf
    return [
        published.AtDose(
            evaluated=patients.evaluated[row],
            dlts=patients.dlts[row],
            pending=patients.pending[row],
            followed=sum(
                (r.pending + r.off_study) * min((r.followup or 0) / window, 1) for r in here
            ),
            off_study=sum(record.off_study for record in here),
            backfilled=any(r.backfill and r.evaluated + r.pending for r in here),
        )
        for row, dose in enumerate(subject.ladder.doses)
        for here in [[record for record in records if record.dose == dose]]
    ]


def check_comparator(subject: Subject) -> Iterator[VerificationCheck]:
    design, ladder, result = subject.design, subject.ladder, subject.result
    if isinstance(design.counting, BOIN12):
        yield from check_boin12(subject, design.counting)
        return
    if design.counting is None or result.trial.current is None:
        return
    basis = Basis(f"The published definition of the {design.counting.label} design, applied afresh")
    doses, advice, labels = _by_dose(subject), subject.advised, ladder.labels
    barred = ladder.at_most.T @ np.array([published.barred(design, dose) for dose in doses])
    shown = ["eliminate" in row.excluded_by for row in result.doses]
    yield basis.numbers("decision", "Eliminated doses (1 if so)", barred, shown, labels=labels)
    if rule := design.stop.too_toxic:
        lowest = [(doses[row].evaluated, doses[row].dlts) for row in ladder.bottom]
        cut = rule.above or design.target
        barred |= all(n >= 3 and published.exceeds(n, y, cut, rule.probability) for n, y in lowest)
    if barred.all():
        yield basis.words("decision", "The decision", "stop with no dose", subject.in_words(advice))
    elif advice.action == "stop":
        yield from _check_selection(subject, basis, ~barred)
    else:
        rows = _next_rows(subject, doses, ~barred)
        expected = ["wait" if row == published.WAIT else labels[row] for row in sorted(rows)]
        observed = "wait" if advice.dose is None else ladder.label(advice.dose)
        yield basis.words(
            "decision", "The next dose", " or ".join(expected), observed, observed in expected
        )


def _next_rows(subject: Subject, doses: list[published.AtDose], safe: Bools) -> set[int]:
    design, state = subject.design, subject.result.observed.state
    current, last, limits = int(state.current[0]), int(state.last_dose[0]), design.limits
    held = limits.coherent or limits.min_complete or limits.max_fold or design.run_in
    if design.plan.to_fill(state)[0] and safe[current] and state.dlts.sum() == state.dlts[current]:
        return {min(current, last)}  # The last cohort of a run-in is filled where it is.
    if len(design.ladder.drugs) > 1:
        allowed = set(safe.nonzero()[0].tolist())
        if not state.evaluable[last, 0]:
            return {row for row in allowed if design.ladder.at_most[row, last]} or allowed
        rows = published.next_cells(design, doses, current, allowed)
        near = np.abs(design.ladder.levels_below - design.ladder.levels_below[current]).sum(1) <= 1
        return rows | {row for row in allowed if held and near[row]}
    rows = published.next_rows(design, doses, current, int(safe.sum()) - 1)
    if held:
        rows.add(min(*rows, current))  # A ceiling of the design's own may hold the trial back.
    return rows if state.evaluable[last, 0] else {min(row, last) for row in rows}


def _grid_fit(subject: Subject) -> Floats:
    """Least squares under the order of the grid, by SciPy's solver for the dual problem."""
    from scipy.optimize import nnls

    n, y = np.array([subject.patients.evaluated, subject.patients.dlts])
    rates, scale = (y + 0.05) / (n + 0.1), np.sqrt(n + 0.1)
    unit = np.eye(len(n))
    rises = np.array([unit[higher] - unit[lower] for lower, higher in subject.ladder.steps]).T
    multipliers = nnls(rises / scale[:, None], -rates * scale)[0]
    return np.asarray(rates + rises @ multipliers / scale**2)


def _check_selection(subject: Subject, basis: Basis, safe: Bools) -> Iterator[VerificationCheck]:
    from scipy.optimize import isotonic_regression

    design, labels, dose = subject.design, subject.ladder.labels, subject.advised.dose
    n, y = np.array([subject.patients.evaluated, subject.patients.dlts])
    rows, levels = (safe & (n > 0)).nonzero()[0], subject.ladder.levels_below
    if design.models[0].type in ("3+3", "rolling-6"):
        best = [row for row in rows if published.moves(design, n[row], y[row]) == {1}][-1:]
    elif len(rows):
        a, b, several = y[rows] + 0.05, (n - y)[rows] + 0.05, len(design.ladder.drugs) > 1
        weights = (a + b) ** 2 * (a + b + 1) / (a * b)
        fit = (
            _grid_fit(subject)[rows]
            if several
            else isotonic_regression(a / (a + b), weights=weights).x
        )
        pooled = Basis("SciPy's least squares under the order of the doses", "Rounding.", 1e-9)
        shown, names = subject.column("estimate")[rows], [labels[row] for row in rows]
        yield pooled.numbers("summaries", "Isotonic estimates", fit, shown, labels=names)
        if isinstance(design.counting, BOIN) and design.counting.bound_mtd:
            return
        if several:
            fit = shown.round(2) + 1e-5 * (levels[rows].sum(axis=1) + 2)
        tied = np.abs(fit - design.target) <= np.abs(fit - design.target).min() + 1e-12
        best = list(rows[tied & (fit < design.target - 1e-12)][-1:]) or [rows[tied][0]]
        best = sorted(rows[tied], key=lambda row: levels[row, -1]) if several else best
    else:
        best = []
    observed = "no dose" if dose is None else subject.ladder.label(dose)
    yield basis.words(
        "decision", "The selected dose", labels[best[0]] if best else "no dose", observed
    )
