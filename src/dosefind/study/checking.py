"""Checking a study: every checksum, and every meeting computed again from what is stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.files.by_arms import counterpart
from dosefind.study.entries import MeetingEntry, in_words
from dosefind.study.history import RESULT, History, StudyResult
from dosefind.study.inputs import advised, arms_of
from dosefind.study.record import RECORD, open_record

ROUNDING = 1e-6
ERRORS = 4
"""Two answers may differ by so many times the sum of their own numerical errors."""
_EXACT = ("treated", "evaluated", "dlts", "pending", "not_evaluable", "eligible")
_NEAR = ("mean", "p_under", "p_target", "p_over")
CAVEAT = (
    "Checksums show accidents. They are not an electronic signature: anyone who can write to the "
    "folder could rewrite the record and its checksums together."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyCheck(StudyResult):
    """The result of `Study.verify`. Each of the `failures` names a file or a folder."""

    view = "study_check"

    folder: Path
    files: int
    analyses: int
    """Computed again: every revision of every meeting."""
    failures: tuple[str, ...]
    checksum: str | None
    """Of the last entry. It stands for the whole record."""
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each failure."""
        return lazy.DataFrame({"failure": self.failures})

    def to_dict(self) -> dict[str, Any]:
        counts = {"files": self.files, "analyses": self.analyses, "checksum": self.checksum}
        found = {"passed": self.passed, "failures": [*self.failures], **counts}
        return found | {"warnings": self._plain_warnings()}


def check_study(folder: Path) -> StudyCheck:
    record = open_record(folder)
    failures, analyses = [*record.faults, *record.damaged_files()], 0
    warnings: list[ResultWarning] = []
    try:
        history = History(record)
    except InputError as error:
        failures += error.problems
    else:
        if any(held.entry.advice[0].arm for held in history.meetings):
            warnings += counterpart("study.arms:advised_though_closed")(history)
        for meeting in (each for held in history.meetings for each in held.revisions):
            try:
                failures += discrepancies(history, meeting, history.recomputed(meeting))
                analyses += 1
            except InputError as error:
                if str(error) not in failures:
                    failures.append(f"{RECORD}/{meeting.folder} cannot be computed again: {error}")
    return StudyCheck(
        folder=folder,
        files=sum(len(entry.files) + 1 for entry in record.entries),
        analyses=analyses,
        failures=tuple(dict.fromkeys(failures)),
        checksum=record.checksum,
        warnings=tuple(warnings),
    )


def discrepancies(history: History, meeting: MeetingEntry, result: Recommendation) -> Iterator[str]:
    """Between what a meeting stored and the same analysis made now. Wording is not compared."""
    place, again = f"{RECORD}/{meeting.folder}", advised(result)
    if [each.to_dict() for each in again] != [each.to_dict() for each in meeting.advice]:
        yield (
            f"{place}: meeting {meeting.number} was advised to {in_words(meeting.advice)}, by "
            f"{meeting.software}. Computed again, the advice is to {in_words(again)}."
        )
    for arm, own in arms_of(result).items():
        yield from _differing_doses(place, own, *history.stored_doses(meeting, arm))


def _differing_doses(
    place: str, result: Recommendation, rows: dict[Any, dict[str, Any]], error: float
) -> Iterator[str]:
    allowed = ROUNDING + ERRORS * (error + result.numerics.error)
    if len(rows) != len(result.doses):
        yield f"{place}/{RESULT} has other doses than the same analysis has now."
    for row, label in zip(result.doses, result.ladder.labels, strict=True):
        for key in (*_EXACT, *_NEAR):
            then, now = rows.get(row.dose, {}).get(key), getattr(row, key)
            near = key in _NEAR and isinstance(then, float) and abs(then - now) <= allowed
            if key == "eligible" and row.dose == result.dose:
                # A record may show the dose that fills a run-in as barred by the design's table.
                near = rows.get(row.dose, {}).get("excluded_by") == ["boundaries"]
            if then != now and not near:
                yield f"{place}/{RESULT}: {key} at {label} is {then}. Computed again, it is {now}."
                return
