"""A trial's records, added up into what the models and the rules take."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from dosefind.core.arrays import Batched, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.responses import Unpaired
from dosefind.core.states import NO_DOSE, States, is_toxic
from dosefind.core.trial import Record, Trial
from dosefind.design.design import Design


@dataclass(frozen=True, kw_only=True, eq=False)
class Pending(Batched):
    """Outcomes that are awaited in a batch of trials."""

    by_dose: Ints
    """(doses, trials)"""
    latest: Ints
    """(3, trials): evaluated, DLTs and pending in the last cohort at the current dose."""
    ordered: bool = True
    """Is the order of the cohorts known?"""


@dataclass(frozen=True, kw_only=True, eq=False)
class Observed:
    ladder: Ladder
    """The design's, with a row for each unplanned dose."""
    state: States
    pending: Pending
    """Without backfill patients."""
    pending_backfill: Ints
    not_evaluable: Ints
    in_follow_up: tuple[Record, ...]
    """The record of each patient in `state.partial`."""
    pending_responses: Ints | None = None
    """With [efficacy], (3, doses, 1): in patients with a DLT, without, and with that unknown."""

    @property
    def counts(self) -> Counts:
        return self.state.counts()


def observe(design: Design, trial: Trial, also: Iterable[Dose] = ()) -> Observed:
    """`also` gives rows to doses that nobody has had."""
    doses = {*also, *(record.dose for record in trial.records)}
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

    def by_dose(records: Iterable[Record], *names: str) -> Ints:
        """(names, doses, 1): the sum of each of these counts."""
        totals = np.zeros((len(names), len(ladder), 1), dtype=int)
        if counts := [(rows[record.dose], *attrgetter(*names)(record)) for record in records]:
            columns = np.array(counts).T
            np.add.at(totals[..., 0].T, columns[0], columns[1:].T)
        return totals

    endpoint, backfill = design.plan.endpoint, [r for r in trial.records if r.backfill]
    totals = by_dose(trial.records, *endpoint.tallies, "pending", "not_evaluable", "off_study")
    tallies, (pending, not_evaluable, off_study) = totals[:-3], totals[-3:]
    if design.followup is None:
        not_evaluable, off_study = not_evaluable + off_study, np.zeros_like(off_study)
    moderate_so_far = sum(record.moderate_so_far for record in trial.records)
    backfill_known, backfill_pending, backfill_left = by_dose(
        backfill, "evaluated", "pending", "off_study"
    )

    cohorts = _cohorts(r for r in trial.records if rows[r.dose] == current and not r.backfill)
    known = next((cohort for cohort in reversed(cohorts.values()) if cohort[0]), np.zeros(3, int))
    ordered = None not in cohorts
    toxic = is_toxic(known[0], known[1], design.target) if ordered else tallies[1, current, 0] > 0
    unfinished = trial.records if design.followup else ()
    waiting = [r for r in unfinished for _ in range(r.pending)]
    left = [r for r in unfinished for _ in range(r.off_study)]
    unpaired, pending_responses = _unpaired(trial, ladder) if design.efficacy else (None, None)
    state = States(
        tallies=tallies,
        current=np.array([current]),
        toxic_cohort=np.array([toxic]),
        pending=pending if pending.any() else None,
        partial=_partial(design, ladder, trial, waiting, left),
        off_study=off_study if left else None,
        moderate_so_far=np.array([moderate_so_far]) if moderate_so_far else None,
        backfill=backfill_known + backfill_pending if backfill else None,
        backfill_pending=backfill_pending if backfill_pending.any() else None,
        backfill_off_study=backfill_left if left and backfill_left.any() else None,
        last_given=None if last_dose == NO_DOSE or last_dose in tested else np.array([last_dose]),
        unpaired=unpaired,
        endpoint=endpoint,
    )
    latest = next(reversed(cohorts.values()), known)[:, None]
    return Observed(
        ladder=ladder,
        state=state,
        pending=Pending(by_dose=pending - backfill_pending, latest=latest, ordered=ordered),
        pending_backfill=backfill_pending[:, 0],
        not_evaluable=not_evaluable[:, 0],
        in_follow_up=(*waiting, *left),
        pending_responses=pending_responses,
    )


def _unpaired(trial: Trial, ladder: Ladder) -> tuple[Ints | None, Ints]:
    """`States.unpaired`, and `Observed.pending_responses`."""
    unpaired = np.zeros((len(Unpaired), len(ladder), 1), dtype=int)
    pending = np.zeros((3, len(ladder), 1), dtype=int)
    for record in trial.records:
        row, unknown = ladder.rows[record.dose], record.treated - record.evaluated
        by_dlt = record.dlts, record.evaluated - record.dlts
        if record.response in ("yes", "no"):
            known = Unpaired.RESPONSE if record.response == "yes" else Unpaired.NO_RESPONSE
            unpaired[known, row] += unknown
        else:
            unpaired[[Unpaired.DLT, Unpaired.NO_DLT], row, 0] += by_dlt
        if record.response == "pending":
            pending[:, row, 0] += *by_dlt, unknown
    return unpaired if unpaired.any() else None, pending


def _cohorts(records: Iterable[Record]) -> dict[int | None, Ints]:
    """In order of time, the evaluated, DLTs and pending of each cohort that has any."""
    cohorts: dict[int | None, list[int]] = {}
    for record in records:
        if record.evaluated + record.pending:
            cohort = cohorts.setdefault(record.cohort, [0, 0, 0])
            cohort[0] += record.evaluated
            cohort[1] += record.dlts
            cohort[2] += record.pending
    return {rank: np.array(cohorts[rank]) for rank in sorted(cohorts, key=lambda rank: rank or 0)}


def _counted_from(ladder: Ladder, last_dose: int, tested: set[int], start: int) -> int:
    """The row of `States.current`. `tested` holds those with an evaluated or pending patient."""
    if last_dose == NO_DOSE or last_dose in tested:
        return last_dose
    if tested:
        return max(tested)
    return last_dose if ladder.at_most[last_dose, start] else start


def _partial(
    design: Design, ladder: Ladder, trial: Trial, waiting: list[Record], left: list[Record]
) -> Partial | None:
    patients = waiting + left
    if design.followup is None or not patients:
        return None
    onsets = [record.followup or 0 for record in trial.records for _ in range(record.dlts)]
    days = np.array([record.followup or 0 for record in patients], dtype=float)
    weights = design.followup.weights(days, np.array(onsets, dtype=float))
    rows = np.array([[ladder.rows[record.dose]] for record in patients])
    off_study = np.arange(len(patients))[:, None] >= len(waiting) if left else None
    return Partial(rows=rows, weights=weights[:, None], off_study=off_study)
