"""What changed between two listings of one trial. A correction matters as much as news."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.trial import Record, Trial
from dosefind.core.wording import count, listed
from dosefind.design.differences import Difference, differences
from dosefind.files.by_arms import counterpart
from dosefind.result import Result


class Change(NamedTuple):
    who: str
    """A patient's id; where the listings have none, a cohort or a dose."""
    kind: str
    """`new`; `updated`, as follow-up goes on; `corrected`, against what was known; or `removed`."""
    before: str
    now: str


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """What one listing says of a patient, or of a group."""

    dose: Dose
    outcomes: Counter[str]
    """How many patients have each of no DLT, DLT, pending and not evaluable."""
    responses: Counter[str | None]
    """The same of yes, no, pending and not evaluable; empty unless the design uses responses."""
    record: Record | None = None
    cohort: str | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Changes(Result):
    """Today's recommendation beside the last. Its report is the meeting report with the changes."""

    view = "changes"

    before: Recommendation
    now: Recommendation

    @cached_property
    def entries(self) -> tuple[Change, ...]:
        now = self.now
        return compare_listings(self.before.trial, now.trial, now.ladder, bool(now.design.efficacy))

    @cached_property
    def design_changes(self) -> tuple[Difference, ...]:
        """How the design behind today's result differs from the one behind the previous."""
        return differences(self.before.design, self.now.design)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """Today's, and then those of the comparison."""
        found = list(self.now.warnings)
        if self.design_changes:
            message = (
                "The two results come from different designs, so the advice may differ even on "
                f"the same data. {'. '.join(map(str, self.design_changes))}."
            )
            found.append(ResultWarning("design-changed", message))
        return (*found, *corrections_warning(self.entries))

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each patient, or group, that changed."""
        return lazy.DataFrame(self.entries, columns=Change._fields)

    def to_dict(self) -> dict[str, Any]:
        """Today's result, with `changes` and the result on the `previous` listing."""
        return self.now.to_dict() | {
            "warnings": self._plain_warnings(),
            "changes": [entry._asdict() for entry in self.entries],
            "design_changes": [
                {"key": each.key, "before": each.before, "now": each.now}
                for each in self.design_changes
            ],
            "previous": self.before.to_dict(),
        }


def changes(before: Recommendation, now: Recommendation) -> Changes:
    """Compare the results of `recommend` on the previous listing and on today's.

    Args:
        before, now: The two results.

    Example:
        >>> design = "examples/bma-crm/design.toml"
        >>> before, now = (dosefind.recommend(design, data) for data in ("1NNN", "1NNN 2NTN"))
        >>> [entry.kind for entry in dosefind.changes(before, now).entries]
        ['new']
    """
    for name, result in (("before", before), ("now", now)):
        if isinstance(result, Result) and result.view == "arms.meeting":
            return counterpart("arms.listing:changes")(before, now)  # type: ignore[no-any-return]
        if not isinstance(result, Recommendation):
            raise InputError(
                f"{name}: a {type(result).__name__} is not a result. Pass recommend(design, data)."
            )
    if before.design.ladder.drugs != now.design.ladder.drugs:
        raise InputError("before: its design has other doses. Use one design for both listings.")
    return Changes(before=before, now=now)


def corrected(entries: Iterable[Change]) -> list[Change]:
    """Those that go against what the earlier listing said."""
    return [each for each in entries if each.kind in ("corrected", "removed")]


def corrections_warning(entries: Iterable[Change]) -> Iterator[ResultWarning]:
    if names := dict.fromkeys(each.who for each in corrected(entries)):
        yield ResultWarning(
            "data-changed",
            f"This listing corrects or drops what the previous one said of {listed(names)}. "
            "Confirm each change with the site.",
        )


def compare_listings(
    before: Trial, now: Trial, ladder: Ladder, responses: bool = False
) -> tuple[Change, ...]:
    """Match by id, or else by cohort and dose, or else by dose; never by the place of a row."""
    if not responses:
        before, now = _without_responses(before), _without_responses(now)
    trials = [trial for trial in (before, now) if trial.records]
    if all(map(_has_ids, trials)):
        old, new = _by_patient(before), _by_patient(now)
    else:
        # Cohorts worked out from dates are numbered afresh in each listing.
        labelled = all(trial.cohorts and _names_cohorts(trial) for trial in trials)
        old, new = _by_group(before, ladder, labelled), _by_group(now, ladder, labelled)
    found = []
    for who in {**new, **old}:
        was, entry = old.get(who), new.get(who)
        if kind := _kind(was, entry):
            then, today = _in_words(was, entry, ladder), _in_words(entry, was, ladder)
            found.append(Change(who=who, kind=kind, before=then, now=today))
    return tuple(found)


def _without_responses(trial: Trial) -> Trial:
    records = (r._replace(response=None) if r.response else r for r in trial.records)
    return replace(trial, records=tuple(records))


def _has_ids(trial: Trial) -> bool:
    return "patient" in trial.reading.columns and not any(
        record.patient.startswith("row ") or record.treated != 1 for record in trial.records
    )


def _names_cohorts(trial: Trial) -> bool:
    return "cohort" in trial.reading.columns or not trial.reading.columns


def _outcomes(record: Record) -> Counter[str]:
    known = {"no DLT": record.evaluated - record.dlts - record.moderates, "DLT": record.dlts}
    known |= {"moderate event": record.moderates, "off study": record.off_study}
    return Counter(known | {"pending": record.pending, "not evaluable": record.not_evaluable})


def _responses(record: Record) -> Counter[str | None]:
    return Counter({record.response: record.treated} if record.response else {})


def _by_patient(trial: Trial) -> dict[str, _Entry]:
    labels = trial.cohorts if _names_cohorts(trial) else ()
    return {
        r.patient: _Entry(
            dose=r.dose,
            outcomes=_outcomes(r),
            responses=_responses(r),
            record=r,
            cohort=labels[r.cohort or 0] if labels else None,
        )
        for r in trial.records
    }


def _by_group(trial: Trial, ladder: Ladder, labelled: bool) -> dict[str, _Entry]:
    totals: dict[str, _Entry] = {}
    for record in trial.records:
        cohort = f"cohort {trial.cohorts[record.cohort or 0]} at " if labelled else ""
        who = cohort + ladder.label(record.dose) + "".join(f", {mark}" for mark in _marks(record))
        nobody = _Entry(dose=record.dose, outcomes=Counter(), responses=Counter())
        totals.setdefault(who, nobody).outcomes.update(_outcomes(record))
        totals[who].responses.update(_responses(record))
    return totals


def _marks(record: Record) -> list[str]:
    """What sets a patient apart from the cohorts of the escalation."""
    return ["backfill"] * record.backfill + ["expansion"] * record.expansion


def _details(entry: _Entry, other: _Entry) -> list[str]:
    """Those facts about a patient that both listings state, and that differ."""
    if not entry.record or not other.record:
        return []
    ours, theirs = entry.record, other.record
    facts: list[tuple[object, object, str]] = [
        (entry.cohort, other.cohort, f"cohort {entry.cohort}"),
        (ours.start, theirs.start, f"first dosed {ours.start}"),
        (ours.backfill, theirs.backfill, "backfill" if ours.backfill else "not backfill"),
        (ours.expansion, theirs.expansion, "expansion" if ours.expansion else "escalation"),
    ]
    if (ours.dlts and theirs.dlts) or (ours.off_study and theirs.off_study):
        facts.append((ours.followup, theirs.followup, f"on day {ours.followup or 0:g}"))
    return [text for one, two, text in facts if None not in (one, two) and one != two]


def _kind(was: _Entry | None, entry: _Entry | None) -> str | None:
    if was is None or entry is None:
        return "new" if was is None else "removed"
    fewer = {*(was.outcomes - entry.outcomes), *(was.responses - entry.responses)}
    lost = fewer - {"pending"} or entry.outcomes.total() < was.outcomes.total()
    if lost or entry.dose != was.dose or _details(entry, was):
        return "corrected"
    then, today = (each.record.followup if each.record else None for each in (was, entry))
    if entry.outcomes["pending"] and then is not None and today is not None and then != today:
        return "updated" if then < today else "corrected"
    return None if (entry.outcomes, entry.responses) == (was.outcomes, was.responses) else "updated"


def _in_words(entry: _Entry | None, other: _Entry | None, ladder: Ladder) -> str:
    if entry is None:
        return ""
    n = entry.outcomes
    if entry.record is None:
        others = ("pending", "not evaluable", "off study")
        more = [count(n["moderate event"], "moderate event")] if n["moderate event"] else []
        more += [f"{n[name]:,} {name}" for name in others if n[name]]
        if responses := entry.responses:
            assessed = responses["yes"] + responses["no"]
            more.append(f"{count(responses['yes'], 'response')} in {assessed:,}")
        evaluated = n["no DLT"] + n["moderate event"] + n["DLT"]
        return ", ".join([f"{count(n['DLT'], 'DLT')} in {evaluated:,}", *more])
    state = next(n.elements())
    if n["pending"] and entry.record.followup is not None:
        state += f" at day {entry.record.followup:g}"
    if response := entry.record.response:
        state += {"yes": ", response", "no": ", no response"}.get(
            response, f", response {response}"
        )
    details = dict.fromkeys([*_marks(entry.record), *(_details(entry, other) if other else [])])
    return ", ".join([ladder.label(entry.dose), state, *details])
