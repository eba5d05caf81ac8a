"""Where each expansion dose of one trial stands, and why."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

import numpy as np

from dosefind.core.arrays import Bools, Ints
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.trial import Record, Trial
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.engine.advice import Advice
from dosefind.engine.live import reach_verdict
from dosefind.engine.observed import Observed
from dosefind.policies.safety_only import SafetyOnly
from dosefind.rules.expansion import Expansion, Standing, any_lower, cleared_by_escalation


@dataclass(frozen=True, kw_only=True)
class ExpansionDose:
    """One dose of the expansion. The counts are of its expansion patients alone."""

    dose: Dose
    action: str
    """continue, wait, pause or complete."""
    cause: str | None
    """Of a pause: boundary, lower-dose, safety, not-cleared, not-planned or, of an arm, closed.
    Of a wait: pending or full."""
    reason: str
    treated: int
    evaluated: int
    dlts: int
    pending: int
    pause_at: int | None
    """The fewest DLTs that cross the boundary with this many evaluated, if any do."""
    places: int
    """How many more patients it needs."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"dose": plain(self.dose)}


@dataclass(frozen=True, kw_only=True)
class Barred:
    """The doses that the safety limits bar, on the known outcomes of both parts."""

    reasons: dict[int, str]
    """By row."""
    stable: bool


@dataclass(frozen=True, kw_only=True)
class Review:
    doses: tuple[ExpansionDose, ...]
    warnings: tuple[ResultWarning, ...]
    stable: bool
    """Was each safety limit further from its cutoff than the numerical error?"""

    def having(self, action: str) -> tuple[Dose, ...]:
        return tuple(each.dose for each in self.doses if each.action == action)

    @property
    def advice(self) -> Advice:
        """For the trial as a whole, once it has expansion patients."""
        if going_on := self.having("continue"):
            return Advice("expand", None).expanding(going_on)
        if self.having("wait"):
            return Advice("wait", None)
        if complete := self.having("complete"):
            return Advice("stop", None, "expansion-complete").expanding(complete)
        return Advice("pause", None)


def review(
    rule: Expansion,
    trial: Trial,
    pooled: Observed,
    escalation: Advice,
    allowed: Sequence[Dose],
    barred_among: Callable[[list[int]], Barred],
) -> Review:
    """`escalation` is the advice on that part alone, and `allowed` has its eligible doses.

    `barred_among` applies the safety limits to the rows that could otherwise be open.
    """
    ladder = pooled.ladder
    patients = [record for record in trial.records if record.expansion]
    treated, known, dlts, pending = (
        _by_dose(ladder, patients, name) for name in ("treated", "evaluated", "dlts", "pending")
    )
    given, stopped = treated > 0, escalation.action == "stop"
    selected = escalation.dose if stopped else None
    planned = rule.planned(ladder, np.array([-1 if selected is None else ladder.rows[selected]]))
    warnings = list(_departures(rule, ladder, trial, escalation, given & ~planned))
    if rule.is_relative and (given & ~planned).any():
        planned = given
    tops = np.array([[dose in ([selected] if stopped else allowed)] for dose in ladder.doses])
    cleared = cleared_by_escalation(ladder, tops, pooled.state.evaluated - known)
    if len(patients) == len(trial.records):
        cleared = given

    crossings = crossings_of(rule, ladder, patients)
    crossed = crossings.either
    barred = barred_among(np.flatnonzero(planned & cleared).tolist())
    standings = rule.standing(
        cleared=cleared,
        crossed=crossed,
        crossed_lower=any_lower(ladder, crossed),
        safe=~np.isin(np.arange(len(ladder)), list(barred.reasons))[:, None],
        known=known,
        dlts=dlts,
        pending=pending,
    )

    def dose_at(row: int) -> ExpansionDose:
        standing = Standing(standings[row, 0]) if planned[row, 0] else Standing.NOT_PLANNED
        n, y, waiting = (int(counts[row, 0]) for counts in (known, dlts, pending))
        pause_at, places = rule.boundary.fewest_dlts(n), max(rule.patients - n - waiting, 0)
        seen = f"{count(y, 'DLT')} in {count(n, 'known outcome')}"
        inside = f"{seen}, where {pause_at} would pause it" if pause_at else seen
        lower = np.flatnonzero(crossed[:row, 0] & ladder.at_most[:row, row])
        reasons = {
            Standing.NOT_PLANNED: "it is not among the design's expansion doses",
            Standing.NOT_CLEARED: _not_cleared(ladder, row, escalation, tops),
            Standing.BOUNDARY: f"{seen}, and the boundary is {pause_at}"
            if crossings.now[row, 0]
            else f"it crossed the boundary with {crossings.earlier.get(row)}, and has {seen} now. "
            "If the committee has reviewed that, list the dose under expansion.resumed",
            Standing.LOWER_DOSE: f"{listed(ladder.labels[each] for each in lower)} crossed the "
            "boundary, and this dose is higher",
            Standing.SAFETY: f"on the known outcomes of both parts, {barred.reasons.get(row)}",
            Standing.COMPLETE: inside,
            Standing.FULL: f"it has all its patients, with {waiting:,} pending; {seen}",
            Standing.PENDING: f"{count(waiting, 'pending outcome')} could cross the boundary; "
            f"{seen}",
            Standing.OPEN: f"{inside}; it needs {count(places, 'more patient')}"
            if given[row, 0]
            else f"it takes {count(places, 'patient')}",
        }
        has_cause = standing.action in ("pause", "wait")
        return ExpansionDose(
            dose=ladder.doses[row],
            action=standing.action,
            cause=standing.name.lower().replace("_", "-") if has_cause else None,
            reason=reasons[standing],
            treated=int(treated[row, 0]),
            evaluated=n,
            dlts=y,
            pending=waiting,
            pause_at=pause_at,
            places=places,
        )

    doses = tuple(map(dose_at, np.flatnonzero(planned | given).tolist()))
    if not patients and selected is not None and len(doses) < len(rule.doses):
        message = (
            f"With {ladder.label(selected)} selected, the expansion has only "
            f"{count(len(doses), 'dose')} of the {len(rule.doses)} that the design names."
        )
        warnings.append(ResultWarning("fewer-expansion-doses", message))
    return Review(doses=doses, warnings=tuple(warnings), stable=barred.stable)


def safety_policy(design: Design, ladder: Ladder) -> SafetyOnly:
    return SafetyOnly(design.policy_on(ladder), design.stop.too_toxic)


def _by_dose(ladder: Ladder, records: Iterable[Record], name: str) -> Ints:
    """(doses, 1): the sum of one count."""
    totals = np.zeros((len(ladder), 1), dtype=int)
    for record in records:
        totals[ladder.rows[record.dose]] += getattr(record, name)
    return totals


def barred_doses(design: Design, pooled: Observed, rows: list[int]) -> Barred:
    """Why the safety limits bar any of these doses. Follow-up without a DLT earns no credit."""
    policy = safety_policy(design, pooled.ladder)
    known = replace(pooled.state, pending=None, partial=None, off_study=None, backfill=None)
    barred, stable = {}, True
    while rows:
        # The verdict on one dose is also one on every dose below it.
        verdict = reach_verdict(policy, replace(known, current=np.array(rows[-1:])))
        exclusions = policy.explain(known, verdict.summaries, verdict.trace).exclusions
        stable, covered = stable and verdict.stable, pooled.ladder.at_most[:, rows[-1]]
        for row in rows:
            if covered[row] and not verdict.trace.eligible[row, 0]:
                barred[row] = "; and ".join(each.reason for each in exclusions[row])
        rows = [row for row in rows if not covered[row]]
    return Barred(reasons=barred, stable=stable)


@dataclass(frozen=True, kw_only=True, eq=False)
class Crossings:
    """The doses that their toxicity boundary pauses."""

    now: Bools
    """(doses, 1): are today's counts across it?"""
    earlier: dict[int, str]
    """By row, the counts at a first crossing, unless the committee has resumed that dose."""

    @property
    def either(self) -> Bools:
        return self.now | np.isin(np.arange(len(self.now)), list(self.earlier))[:, None]


def crossings_of(rule: Expansion, ladder: Ladder, patients: Sequence[Record]) -> Crossings:
    """`patients` are those of the expansion."""
    resumed = [ladder.snap(dose) for dose in rule.resumed if not isinstance(dose, str)]
    earlier = {
        ladder.rows[dose]: found
        for dose in {each.dose for each in patients if each.treated}
        if dose not in resumed
        if (found := _crossed_earlier(rule, [each for each in patients if each.dose == dose]))
    }
    known, dlts = (_by_dose(ladder, patients, name) for name in ("evaluated", "dlts"))
    return Crossings(now=rule.boundary.crossed(known, dlts), earlier=earlier)


def _crossed_earlier(rule: Expansion, records: Sequence[Record]) -> str | None:
    """The counts at the first crossing, in the order of first doses, if the data give that order.

    Patients who began on one day count together.
    """
    days: dict[date, tuple[int, int]] = {}
    for record in records:
        if record.start is None:
            return None
        known, dlts = days.get(record.start, (0, 0))
        days[record.start] = known + record.evaluated, dlts + record.dlts
    counts = np.cumsum([days[day] for day in sorted(days)], axis=0)
    for known, dlts in counts[rule.boundary.crossed(*counts.T)].tolist():
        return f"{count(dlts, 'DLT')} in its first {count(known, 'known outcome')}"
    return None


def _not_cleared(ladder: Ladder, row: int, escalation: Advice, tops: Bools) -> str:
    if (ladder.at_most[row] & tops[:, 0]).any():
        return "the escalation has no known outcome at this dose or above it"
    if escalation.action != "stop":
        return "the escalation's rules do not allow this dose"
    if escalation.dose is None:
        return "the escalation selected no dose"
    return f"the escalation selected {ladder.label(escalation.dose)}, and allows nothing higher"


def _departures(
    rule: Expansion, ladder: Ladder, trial: Trial, escalation: Advice, unplanned: Bools
) -> Iterator[ResultWarning]:
    parts = {record.expansion for record in trial.records}
    as_given = " The expansion doses are taken to be those given." if rule.is_relative else ""
    if parts == {True}:
        yield ResultWarning(
            "no-escalation",
            "The data have no escalation patients, so nothing shows that these doses were cleared, "
            f"and no other can open. Give both parts in one listing.{as_given}",
        )
    elif True in parts and escalation.action != "stop":
        yield ResultWarning(
            "escalation-not-stopped",
            "The expansion began although no rule had ended the escalation, so the design has "
            f"selected no dose.{as_given}",
        )
    elif unplanned.any():
        names = listed(ladder.labels[row] for row in np.flatnonzero(unplanned))
        yield ResultWarning(
            "expansion-departure",
            f"The design expands {rule.doses_in_words(ladder)}, but expansion patients had "
            f"{names}.{as_given} If that is intended, amend expansion.doses.",
        )
