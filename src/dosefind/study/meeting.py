"""A meeting: today's analysis, set beside what the record holds of the last one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import dosefind
from dosefind.analysis.changes import Change, compare_listings, corrected, corrections_warning
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import Dose, amounts_of, plain
from dosefind.core.trial import Trial
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.files.by_arms import counterpart
from dosefind.files.listings.questions import OpenQuestions, as_accepted
from dosefind.result import Result
from dosefind.study.checking import discrepancies
from dosefind.study.entries import Correction, Decided, Inputs, MeetingEntry, in_words
from dosefind.study.history import REPORT, RESULT, Held, History, StudyResult
from dosefind.study.inputs import advised, analyse, arms_of, trial_of, with_cohort_size


@dataclass(frozen=True, eq=False, kw_only=True)
class Meeting(StudyResult):
    """The result of `Study.meet`: the `recommendation`, with its place in the study."""

    view = "study_meeting"

    folder: Path
    recommendation: Recommendation
    changes: tuple[Change, ...]
    """Since the listing of the meeting before."""
    revised: tuple[Change, ...]
    """Since the last revision of this meeting."""
    warnings: tuple[ResultWarning, ...] = ()
    _entry: MeetingEntry
    _history: History
    """As it stood before this entry."""

    @property
    def number(self) -> int:
        return self._entry.number

    @property
    def revision(self) -> int:
        return self._entry.revision

    @property
    def design_version(self) -> int:
        return self._entry.design_version

    @property
    def action(self) -> str:
        return self._of_one_trial.action

    @property
    def dose(self) -> Dose | None:
        return self._of_one_trial.dose

    @property
    def _of_one_trial(self) -> Recommendation:
        if self.recommendation.design.has_arms:
            raise InputError("Each arm has its own action and dose: see recommendation.arms.")
        return self.recommendation

    @cached_property
    def _document(self) -> "dosefind.Document":
        return super().document()

    def document(self) -> "dosefind.Document":
        """Laid out once, for the stored report and any other."""
        return self._document

    def to_frame(self) -> "lazy.DataFrame":
        """The table by dose."""
        return self.recommendation.to_frame()

    def to_dict(self) -> dict[str, Any]:
        return self.recommendation.to_dict() | {
            "warnings": self._plain_warnings(),
            "meeting": self.number,
            "revision": self.revision,
            "design_version": self.design_version,
            "changes": [change._asdict() for change in self.changes],
        }


def meet(
    history: History, inputs: Inputs, files: Mapping[str, bytes], cut_off: date | None
) -> Meeting:
    """Analyse the listing, and store it with the result and the report."""
    meeting = _held(history, inputs, files, cut_off)
    plain_result = json.loads(json.dumps(meeting.to_dict()), parse_constant=lambda _: None)
    made = f"{json.dumps(plain_result, indent=2)}\n".encode()
    report = partial(Result.report, meeting)
    history.record.append(meeting._entry, {**files, RESULT: made, REPORT: report})
    return meeting


def held_again(history: History, entry: MeetingEntry) -> Meeting:
    """A stored meeting, worked out from the record as it then stood. Nothing is stored."""
    record = replace(history.record, entries=history.record.entries[: entry.place - 1])
    before = History(replace(record, checksum=entry.previous))
    meeting = _held(before, entry.inputs, history.files(entry), entry.cut_off, entry.inputs.ended)
    refuse([*discrepancies(history, entry, meeting.recommendation)])
    return meeting


def _decided_last(history: History) -> Held | None:
    """The meeting before the one that would now be held, or revised."""
    return next((held for held in reversed(history.meetings) if held.decision), None)


def next_analysis(
    history: History,
    design: Design,
    inputs: Inputs,
    files: Mapping[str, bytes],
    ended: Mapping[str, str] | None = None,
) -> tuple[Inputs, Recommendation, list[ResultWarning]]:
    """What a meeting would now be told, with all that the record carries over. Nothing is stored.

    `ended` has the arms that a stored meeting took as ended. By default the record tells.
    """
    last = _decided_last(history)
    size = None if design.has_arms else _carried_size(history, last)
    if design.has_arms and ended is None:
        ended = counterpart("study.arms:ended_after")(history, last, design)
    inputs = inputs.model_copy(update={"cohort_size": size, "ended": dict(ended or {})})
    return _analysed(design, inputs, files, last)


def _held(
    history: History,
    inputs: Inputs,
    files: Mapping[str, bytes],
    cut_off: date | None,
    ended: Mapping[str, str] | None = None,
) -> Meeting:
    open_meeting, last = history.undecided, _decided_last(history)
    number = len(history.meetings) + (open_meeting is None)
    inputs, result, warnings = next_analysis(history, history.design(), inputs, files, ended)

    def earlier(held: Held | None) -> Trial | None:
        if held is None:
            return None
        try:
            entry = held.entry
            history.stored_doses(entry)
            with as_accepted():
                return trial_of(history.design(entry), entry.inputs, history.files(entry))
        except InputError as error:
            message = f"The listing of meeting {held.entry.number} could not be compared: {error}"
            warnings.append(ResultWarning("not-compared", message))
            return None

    before, superseded = earlier(last), earlier(open_meeting)
    changes, revised = (_compared(trial, result) if trial else () for trial in (before, superseded))
    warnings += corrections_warning((*changes, *revised))
    if open_meeting and any(change.kind == "new" for change in revised):
        message = (
            f"Meeting {number} has no decision on record, so this listing revises it, although it "
            "has new patients. Record each decision before the next meeting."
        )
        warnings.append(ResultWarning("revised-with-new-patients", message))
    if last:
        warnings += _against_last(last, before, result, cut_off)
    totals = getattr(result.trial, "pooled", result.trial).accounting
    entry = MeetingEntry(
        number=number,
        revision=len(open_meeting.revisions) + 1 if open_meeting else 1,
        design_version=history.version,
        cut_off=cut_off,
        inputs=inputs,
        treated=totals.treated,
        evaluated=totals.evaluated,
        dlts=totals.dlts,
        advice=advised(result),
        corrections=tuple(
            Correction(**each._asdict()) for each in corrected(revised if open_meeting else changes)
        ),
    )
    return Meeting(
        folder=history.record.folder,
        recommendation=result,
        changes=changes,
        revised=revised,
        warnings=(*result.warnings, *warnings),
        _entry=history.record.next_place(entry),
        _history=history,
    )


def _compared(before: Trial, result: Any) -> tuple[Change, ...]:
    if not result.design.has_arms:
        return compare_listings(before, result.trial, result.ladder, bool(result.design.efficacy))
    arms = counterpart("study.arms:with_arms")(before, result.design)
    return tuple(counterpart("arms.listing:compare_arms")(arms, result))


def _analysed(
    design: Design, inputs: Inputs, files: Mapping[str, bytes], last: Held | None
) -> tuple[Inputs, Recommendation, list[ResultWarning]]:
    """Where the listing leaves the current dose open, the last decision may settle it."""
    try:
        return inputs, analyse(design, inputs, files), []
    except OpenQuestions as error:
        dose = last.decision.decided[0].dose if last and last.decision else None
        stated = {"current": "+".join(str(plain(a)) for a in amounts_of(dose or 0.0))}
        answers = (answer for question in error.questions for answer in question.answers)
        if (
            dose is None
            or design.has_arms
            or not any(answer.options == stated for answer in answers)
        ):
            raise
    inputs = inputs.model_copy(update={"current": dose})
    message = (
        f"The listing does not settle the current dose. It is taken to be "
        f"{design.ladder.label(dose)}, as decided at the last meeting."
    )
    return inputs, analyse(design, inputs, files), [ResultWarning("current-from-record", message)]


def _carried_size(history: History, last: Held | None) -> int | None:
    """A cohort size that the committee chose stands until it, or an amendment, sets another.

    One chosen during a run-in, or where the design sets sizes by rule or has arms, is for that
    cohort alone.
    """
    if not last or not last.decision or history.design().has_arms:
        return None
    entry, design = last.entry, history.design()
    usual = history.design(entry).to_dict().get("cohort_size")
    if not isinstance(usual, int) or usual != design.to_dict().get("cohort_size"):
        return None
    size = entry.inputs.cohort_size or usual
    if entry.advice[0].cohort_size == size:
        size = last.decision.decided[0].cohort_size or size
    try:
        with_cohort_size(design, size)
    except InputError:  # A 3+3 has no other size.
        return None
    return None if size == usual else size


def _against_last(
    last: Held, before: Trial | None, result: Recommendation, cut_off: date | None
) -> Iterator[ResultWarning]:
    number, then = last.entry.number, last.entry.cut_off
    if cut_off and then and cut_off < then:
        message = f"The cut-off, {cut_off}, is earlier than that of meeting {number}, {then}."
        yield ResultWarning("earlier-cut-off", message)
    if before is None or last.decision is None:
        return
    if not result.design.has_arms:
        yield from _not_as_decided(number, last.decision.decided[0], before, result)
        return
    earlier = counterpart("study.arms:with_arms")(before, result.design).arms
    arms = arms_of(result)
    for decided in last.decision.decided:
        if (name := decided.arm or next(iter(arms))) in arms:
            yield from _not_as_decided(number, decided, earlier.get(name, Trial()), arms[name])


def _not_as_decided(
    number: int, decided: Decided, before: Trial, result: Recommendation
) -> Iterator[ResultWarning]:
    added = dict.fromkeys(result.ladder.doses, 0)
    for sign, trial in ((1, result.trial), (-1, before)):
        for record in trial.records:
            if record.dose in added and not record.backfill:
                added[record.dose] += sign * (record.treated - record.not_evaluable)
    added = {dose: patients for dose, patients in added.items() if patients > 0}
    beyond = (dose != decided.dose or n > (decided.cohort_size or 0) for dose, n in added.items())
    if added.keys() - set(decided.expansion) if decided.expansion else any(beyond):
        given = (f"{count(n, 'patient')} at {result.ladder.label(d)}" for d, n in added.items())
        yield ResultWarning(
            "not-as-decided",
            f"Meeting {number} decided to {in_words((decided,))}. Since then the "
            f"listing has gained {listed(given)}.",
        )
