"""`Study`: a method for each thing that can be done with a study's folder."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike
from dosefind.files.listings.dates import read_as_of
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.files.listings.steps import UNDATABLE
from dosefind.files.scenarios import Scenarios
from dosefind.simulation.workers import checked_progress
from dosefind.study import amendment, decision, meeting
from dosefind.study.amendment import Amendment
from dosefind.study.checking import StudyCheck, check_study
from dosefind.study.entries import DesignEntry
from dosefind.study.history import History, no_study
from dosefind.study.inputs import inputs_of
from dosefind.study.log import StudyLog, StudyReport, study_report
from dosefind.study.meeting import Meeting
from dosefind.study.record import has_record, open_record, writing


class Study:
    """The record of one trial, in a folder that only grows.

    Each method reads the folder afresh, so several programs may share a study.

    Args:
        folder: One that `Study.start` or `dosefind study start` made.

    Example:
        >>> study = dosefind.Study.start("my-study", "examples/study/design.toml")
        >>> study.meet("1NNN").dose
        20.0
        >>> study.decide(20).meetings[0]["departure"]
        False
        >>> dosefind.Study("my-study").verify().passed
        True
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = _as_folder(folder)
        if not has_record(self.folder):
            raise no_study(Path(folder))

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    def __fspath__(self) -> str:
        """A study stands for its folder, as in `randomise`."""
        return str(self.folder)

    @classmethod
    def start(cls, folder: str | os.PathLike[str], design: DesignLike) -> "Study":
        """Store version 1 of the design, with every default written out.

        Args:
            folder: It is made if need be, and must not hold a study.
            design: A design, its file or its settings.
        """
        path, first = _as_folder(folder), amendment.design_files(design)
        with writing(path):
            if has_record(path):
                raise InputError(
                    f"{folder} holds a study already. Choose another folder or, to change its "
                    "design, use dosefind study amend."
                )
            record = open_record(path)
            record.append(record.next_place(DesignEntry(version=1, given=first.given)), first.files)
        return cls(path)

    @property
    def design(self) -> Design:
        """The version in force."""
        return self._history().design()

    def meet(
        self,
        data: Data = None,
        *,
        current: Current = None,
        as_of: AsOf = None,
        level: float = 0.95,
        sheet: str | None = None,
        events: Events = None,
        cut_off: AsOf = None,
    ) -> Meeting:
        """Analyse a listing, and store it with the result and the report.

        Until a decision is recorded, another call is a revision of the same meeting.

        Args:
            data, current, as_of, level, sheet, events: As in `recommend`.
            cut_off: In place of `as_of`, a date that is only recorded, as for a listing without
                dates. No data are left out.
        """
        if as_of is not None and cut_off is not None:
            raise InputError("Both as_of and cut_off give the cut-off. Leave one out.")
        with writing(self.folder):
            history = self._history()
            history.check_open()
            design = history.design()
            inputs, files = inputs_of(
                design, data, current=current, as_of=as_of, sheet=sheet, events=events, level=level
            )
            day = (
                inputs.as_of if cut_off is None else read_as_of(cut_off, design.columns.date_order)
            )
            try:
                return meeting.meet(history, inputs, files, day)
            except InputError as error:
                if UNDATABLE in str(error):
                    error.args += ("To record the date alone, give it as --cut-off.",)
                raise

    def decide(
        self,
        dose: Current | Sequence[Current] = None,
        *,
        pause: bool = False,
        close: bool = False,
        cohort_size: int | None = None,
        reason: str | None = None,
        replace: bool = False,
    ) -> StudyLog:
        """Record the committee's decision at the last meeting, and return the log.

        Args:
            dose: That of the next cohort or, with `close`, a list of those carried forward.
                With arms: by arm, as in {"QD": 40, "BID": "pause"}.
            pause: Treat nobody until the next meeting.
            close: End the dose escalation.
            cohort_size: Of the next cohort; by default, as advised.
            reason: Why. A departure from the advice needs one.
            replace: Correct the decision already recorded for this meeting. Both are kept.
        """
        with writing(self.folder):
            warnings = decision.decide(
                self._history(),
                dose=dose,
                pause=pause,
                close=close,
                cohort_size=cohort_size,
                reason=decision.checked_reason(reason),
                replace=replace,
            )
            return StudyLog(
                folder=self.folder, warnings=warnings, _history=self._history(), _of_decision=True
            )

    def amend(
        self,
        design: DesignLike,
        reason: str | None = None,
        *,
        scenarios: Scenarios | None = None,
        preview: bool = False,
        workers: int | None = None,
        progress: Progress | None = None,
    ) -> Amendment:
        """Store the next version of the design, and show what it changes.

        A change to [columns] or the name alone is stored, but is no amendment and needs no reason.

        Args:
            design: The whole amended design.
            reason: Why it is amended.
            scenarios: True DLT rates at its doses, on which to simulate both versions. By default
                they are generated.
            preview: Show the same, and store nothing.
            workers, progress: As in `simulate`.
        """
        amended = partial(
            amendment.amend,
            preview=preview,
            scenarios=scenarios,
            workers=None if workers is None else whole_number("workers", workers, 1, 1024),
            progress=checked_progress(progress),
        )
        new, why = amendment.design_files(design), decision.checked_reason(reason)
        if preview:
            return amended(self._history(), new, why)
        with writing(self.folder):
            history = self._history()
            history.check_open()
            return amended(history, new, why)

    def log(self) -> StudyLog:
        """Every meeting, with its advice and its decision, and every amendment."""
        return StudyLog(folder=self.folder, _history=self._history())

    def verify(self) -> StudyCheck:
        """Check every checksum, and compute every meeting again from what is stored."""
        return check_study(self.folder)

    def report(self, path: str | os.PathLike[str] | None = None) -> StudyReport:
        """The dose-escalation section of the clinical study report; interim until the closure.

        Args:
            path: Where to write it, as `.html` or `.docx`.
        """
        result = study_report(self._history())
        if path is not None:
            result.report(path)
        return result

    def _history(self) -> History:
        return History.of(self.folder)


def _as_folder(folder: object) -> Path:
    if not isinstance(folder, str | os.PathLike) or "\0" in str(folder):
        raise InputError(f"folder: {show(folder)} is not the name of a folder.")
    return Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111  (Path's may raise)
