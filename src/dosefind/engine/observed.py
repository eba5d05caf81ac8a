"""A trial's records, added up into what the models and the rules take."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from dosefind.core.arrays import Ints
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.states import NO_DOSE, States
from dosefind.core.trial import Record, Trial
from dosefind.design.design import Design
from dosefind.models.likelihood import Counts, InFollowUp


class Pending(NamedTuple):
    """The outcomes still to come in a batch of trials."""

    by_dose: Ints
    """(doses, trials)"""
    latest: Ints
    """(3, trials): evaluated, DLTs and pending in the last cohort at the current dose."""
    ordered: bool = True
    """Is the order of the cohorts known?"""

    def take(self, trials: Ints | slice) -> "Pending":
        return Pending(self.by_dose[:, trials], self.latest[:, trials], self.ordered)


class Observed(NamedTuple):
    ladder: Ladder
    """The design's, with a row for each unplanned dose."""
    state: States
    counts: Counts
    pending: Pending
    """Without backfill patients."""
    pending_backfill: Ints
    not_evaluable: Ints
    backfill_counts: Counts
    """`counts`, with only the backfill patients left in follow-up."""


def observe(design: Design, trial: Trial) -> Observed:
    doses = {record.dose for record in trial.records}
    ladder = design.ladder.including(doses if trial.current is None else doses | {trial.current})
    if ladder.unplanned and not design.accepts_unplanned:
        dose = ladder.labels[ladder.planned.argmin()]
        raise InputError(
            f"{design.source}: {dose} was given, and is not among this design's doses."
        )
    rows = ladder.rows
    last_dose = NO_DOSE if trial.current is None else rows[trial.current]
    tested = {rows[record.dose] for record in trial.records if record.evaluated + record.pending}
    current = _counted_from(ladder, last_dose, tested, rows[design.start])
    totals = [[0] * len(ladder) for _ in range(6)]
    cohorts: dict[int | None, list[int]] = {}
    for record in trial.records:
        row = rows[record.dose]
        totals[0][row] += record.evaluated
        totals[1][row] += record.dlts
        totals[2 + record.backfill][row] += record.pending
        totals[4][row] += record.not_evaluable
        totals[5][row] += record.evaluated + record.pending if record.backfill else 0
        if row == current and not record.backfill and record.evaluated + record.pending:
            cohort = cohorts.setdefault(record.cohort, [0, 0, 0])
            cohort[0] += record.evaluated
            cohort[1] += record.dlts
            cohort[2] += record.pending
    evaluated, dlts, pending, backfill, not_evaluable, backfilled = np.array(totals)

    in_order = [cohorts[rank] for rank in sorted(cohorts, key=lambda rank: rank or 0)]
    known = next((cohort for cohort in reversed(in_order) if cohort[0]), [0, 0, 0])
    ordered = None not in cohorts
    toxic = design.plan.toxic_cohort(known[0], known[1]) if ordered else dlts[current] > 0
    state = States(
        evaluated[:, None],
        dlts[:, None],
        (evaluated + pending + backfill)[:, None],
        np.array([current]),
        np.array([toxic]),
        None if last_dose == NO_DOSE or last_dose in tested else np.array([last_dose]),
        backfilled[:, None] if backfilled.any() else None,
    )
    latest = np.array(in_order[-1] if in_order else known)[:, None]
    waiting = [record for record in trial.records if record.pending] if design.followup else []
    return Observed(
        ladder,
        state,
        Counts(
            tallies=np.array([evaluated, dlts]), partial=_partial(design, ladder, trial, waiting)
        ),
        Pending(pending[:, None], latest, ordered),
        backfill,
        not_evaluable,
        Counts(
            tallies=np.array([evaluated, dlts]),
            partial=_partial(design, ladder, trial, [r for r in waiting if r.backfill]),
        ),
    )


def _counted_from(ladder: Ladder, last_dose: int, tested: set[int], start: int) -> int:
    """The row of `States.current`. `tested` holds those with an evaluated or pending patient."""
    if last_dose == NO_DOSE or last_dose in tested:
        return last_dose
    if tested:
        return max(tested)
    return last_dose if ladder.at_most[last_dose, start] else start


def _partial(
    design: Design, ladder: Ladder, trial: Trial, waiting: list[Record]
) -> tuple[InFollowUp, ...]:
    if design.followup is None or not waiting:
        return ()
    onsets = [record.followup or 0 for record in trial.records for _ in range(record.dlts)]
    days = np.array([record.followup or 0 for record in waiting], dtype=float)
    weights = design.followup.weights(days, np.array(onsets, dtype=float))
    patients: Counter[tuple[int, float]] = Counter()
    for record, weight in zip(waiting, weights.tolist(), strict=True):
        patients[ladder.rows[record.dose], weight] += record.pending
    return tuple(InFollowUp(row=row, weight=w) for row, w in sorted(patients.elements()) if w > 0)
