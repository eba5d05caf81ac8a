"""What changed between two listings of one trial. A correction matters as much as news."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.trial import Record, Trial
from dosefind.core.wording import count, listed
from dosefind.design.differences import Difference, differences
from dosefind.result import Result


class Change(NamedTuple):
    who: str
    """A patient's id; where the listings have none, a cohort or a dose."""
    kind: str
    """`new`; `updated`, as follow-up goes on; `corrected`, against what was known; or `removed`."""
    before: str
    now: str


class _Entry(NamedTuple):
    """What one listing says of a patient, or of a group."""

    dose: Dose
    no_dlt: int
    dlts: int
    pending: int
    not_evaluable: int
    record: Record | None = None
    cohort: str | None = None


@dataclass(frozen=True, eq=False)
class Changes(Result):
    """Today's recommendation beside the last. Its report is the meeting report with the changes."""

    view = "changes"

    before: Recommendation
    now: Recommendation

    @cached_property
    def entries(self) -> tuple[Change, ...]:
        return tuple(_compare(self.before.trial, self.now.trial, self.now.ladder))

    @cached_property
    def design_changes(self) -> tuple[Difference, ...]:
        """How the design behind today's result differs from the one behind the previous."""
        return differences(self.before.design, self.now.design)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """Those of the comparison alone."""
        found = []
        if self.design_changes:
            message = (
                "The two results come from different designs, so the advice may differ even on "
                f"the same data: {'; '.join(map(str, self.design_changes))}."
            )
            found.append(ResultWarning("design-changed", message))
        if names := [each.who for each in self.entries if each.kind in ("corrected", "removed")]:
            message = (
                f"This listing corrects or drops what the previous one said of {listed(names)}. "
                "Confirm each change with the site."
            )
            found.append(ResultWarning("data-changed", message))
        return tuple(found)

    def to_dict(self) -> dict[str, Any]:
        """Today's result, with `changes` and the result on the `previous` listing."""
        now = self.now.to_dict()
        return now | {
            "warnings": [*now["warnings"], *map(vars, self.warnings)],
            "changes": [entry._asdict() for entry in self.entries],
            "design_changes": [asdict(each) for each in self.design_changes],
            "previous": self.before.to_dict(),
        }


def changes(before: Recommendation, now: Recommendation) -> Changes:
    """Compare the results of `recommend` on the previous listing and on today's."""
    for name, result in (("before", before), ("now", now)):
        if not isinstance(result, Recommendation):
            raise InputError(
                f"{name}: a {type(result).__name__} is not a result. Pass recommend(design, data)."
            )
    if before.design.ladder.drugs != now.design.ladder.drugs:
        raise InputError("before: its design has other doses. Use one design for both listings.")
    return Changes(before, now)


def _compare(before: Trial, now: Trial, ladder: Ladder) -> Iterator[Change]:
    """Match by id, or else by cohort and dose, or else by dose; never by the place of a row."""
    trials = [trial for trial in (before, now) if trial.records]
    if all(map(_has_ids, trials)):
        old, new = _by_patient(before), _by_patient(now)
    else:
        # Cohorts worked out from dates are numbered afresh in each listing.
        labelled = all(trial.cohorts and _names_cohorts(trial) for trial in trials)
        old, new = _by_group(before, ladder, labelled), _by_group(now, ladder, labelled)
    for who in {**new, **old}:
        was, entry = old.get(who), new.get(who)
        if kind := _kind(was, entry):
            yield Change(who, kind, _in_words(was, entry, ladder), _in_words(entry, was, ladder))


def _has_ids(trial: Trial) -> bool:
    return "patient" in trial.reading.columns and not any(
        record.patient.startswith("row ") or record.treated != 1 for record in trial.records
    )


def _names_cohorts(trial: Trial) -> bool:
    return "cohort" in trial.reading.columns or not trial.reading.columns


def _counts(record: Record) -> tuple[int, int, int, int]:
    return record.evaluated - record.dlts, record.dlts, record.pending, record.not_evaluable


def _by_patient(trial: Trial) -> dict[str, _Entry]:
    labels = trial.cohorts if _names_cohorts(trial) else ()
    return {
        r.patient: _Entry(r.dose, *_counts(r), r, labels[r.cohort or 0] if labels else None)
        for r in trial.records
    }


def _by_group(trial: Trial, ladder: Ladder, labelled: bool) -> dict[str, _Entry]:
    totals: dict[tuple[str, Dose], Counter[int]] = {}
    for record in trial.records:
        cohort = f"cohort {trial.cohorts[record.cohort or 0]} at " if labelled else ""
        who = cohort + ladder.label(record.dose)
        totals.setdefault((who, record.dose), Counter()).update(dict(enumerate(_counts(record))))
    return {who: _Entry(dose, n[0], n[1], n[2], n[3]) for (who, dose), n in totals.items()}


def _details(entry: _Entry, other: _Entry) -> list[str]:
    """Those facts about a patient that both listings state, and that differ."""
    if not entry.record or not other.record:
        return []
    ours, theirs = entry.record, other.record
    facts: list[tuple[object, object, str]] = [
        (entry.cohort, other.cohort, f"cohort {entry.cohort}"),
        (ours.start, theirs.start, f"first dosed {ours.start}"),
        (ours.backfill, theirs.backfill, "backfill" if ours.backfill else "not backfill"),
    ]
    if ours.dlts and theirs.dlts:
        facts.append((ours.followup, theirs.followup, f"on day {ours.followup or 0:g}"))
    return [text for one, two, text in facts if None not in (one, two) and one != two]


def _kind(was: _Entry | None, entry: _Entry | None) -> str | None:
    if was is None or entry is None:
        return "new" if was is None else "removed"
    lost = (
        entry.no_dlt < was.no_dlt
        or entry.dlts < was.dlts
        or entry.not_evaluable < was.not_evaluable
        or sum(entry[1:5]) < sum(was[1:5])
    )
    if lost or entry.dose != was.dose or _details(entry, was):
        return "corrected"
    days = [each.record.followup if each.record else None for each in (was, entry)]
    if entry.pending and days[0] is not None and days[1] is not None and days[0] != days[1]:
        return "updated" if days[0] < days[1] else "corrected"
    return "updated" if entry[:5] != was[:5] else None


def _in_words(entry: _Entry | None, other: _Entry | None, ladder: Ladder) -> str:
    if entry is None:
        return ""
    if entry.record is None:
        parts = [f"{count(entry.dlts, 'DLT')} in {entry.no_dlt + entry.dlts:,}"]
        parts += [f"{entry.pending:,} pending"] * bool(entry.pending)
        return ", ".join(parts + [f"{entry.not_evaluable:,} not evaluable"] * bool(entry[4]))
    state = ("no DLT", "DLT", "pending", "not evaluable")[entry[1:5].index(1)]
    if entry.pending and entry.record.followup is not None:
        state += f" at day {entry.record.followup:g}"
    return ", ".join([ladder.label(entry.dose), state, *(_details(entry, other) if other else [])])
