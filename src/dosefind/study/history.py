"""A record as a committee sees it: versions of the design, and meetings with their decisions."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import Dose, plain
from dosefind.design.design import Design
from dosefind.files.design_file import load_design
from dosefind.files.listings.questions import as_accepted
from dosefind.files.tables.source import Upload
from dosefind.result import Result
from dosefind.study.entries import (
    DecisionEntry,
    DesignEntry,
    Entry,
    MeetingEntry,
    advice_dict,
    by_arm,
)
from dosefind.study.inputs import analyse
from dosefind.study.record import RECORD, RESTORE, Record, check_outside, open_record

DESIGN, RESULT, REPORT = "design.toml", "result.json", "report.html"


@dataclass(kw_only=True)
class Held:
    """One meeting. The last of its revisions, and of its decisions, is the one that stands."""

    revisions: list[MeetingEntry]
    decisions: list[DecisionEntry] = field(default_factory=list)

    @property
    def entry(self) -> MeetingEntry:
        return self.revisions[-1]

    @property
    def decision(self) -> DecisionEntry | None:
        return self.decisions[-1] if self.decisions else None

    def to_dict(self) -> dict[str, Any]:
        decision = self.decision
        return _analysis(self.entry) | {
            "decision": decision and _decision(decision),
            "departure": bool(decision and decision.departure),
            "earlier_revisions": [*map(_analysis, self.revisions[:-1])],
            "replaced_decisions": [*map(_decision, self.decisions[:-1])],
        }


class History:
    """A sound record. The files of an entry are checked as they are used."""

    def __init__(self, record: Record) -> None:
        refuse(record.faults)
        if not record.entries:
            raise no_study(record.folder)
        self.record = record
        self.designs: list[DesignEntry] = []
        self.meetings: list[Held] = []
        self._loaded: dict[int, Design] = {}
        for entry in record.entries:
            if not self._take(entry):
                raise InputError(f"{RECORD}/{entry.folder} is out of sequence. {RESTORE}")

    @classmethod
    def of(cls, folder: Path) -> "History":
        return cls(open_record(folder))

    def _take(self, entry: Entry) -> bool:
        """Does it follow from the entries before it?"""
        if isinstance(entry, DesignEntry):
            self.designs.append(entry)
            return True
        if isinstance(entry, DecisionEntry) and self.meetings:
            self.meetings[-1].decisions.append(entry)
            return entry.meeting == len(self.meetings)
        if isinstance(entry, MeetingEntry) and self.designs:
            if not self.undecided:
                self.meetings.append(Held(revisions=[]))
            self.meetings[-1].revisions.append(entry)
            return (entry.number, entry.design_version) == (len(self.meetings), self.version)
        return False

    @property
    def version(self) -> int:
        return self.designs[-1].version

    @property
    def amendments(self) -> list[DesignEntry]:
        return [entry for entry in self.designs if entry.changes]

    @property
    def undecided(self) -> Held | None:
        """The last meeting, if it has no decision yet."""
        return self.meetings[-1] if self.meetings and not self.meetings[-1].decision else None

    @property
    def closure(self) -> DecisionEntry | None:
        decision = self.meetings[-1].decision if self.meetings else None
        return decision if decision and decision.closes else None

    def check_open(self) -> None:
        if self.closure:
            raise InputError(
                f"{self.record.folder}: the committee closed the trial at meeting "
                f"{self.closure.meeting}. To reopen it, as for late data, replace that decision: "
                "dosefind study decide DIR --pause --replace --reason TEXT"
            )

    def design(self, at: Entry | None = None) -> Design:
        """The design in force at that entry, or now."""
        entry = [each for each in self.designs if at is None or each.place <= at.place][-1]
        if entry.place not in self._loaded:
            content = self.record.read(entry, DESIGN)
            name = f"{RECORD}/{entry.folder}/{DESIGN}"
            self._loaded[entry.place] = load_design(Upload(name, content))
        return self._loaded[entry.place]

    def files(self, meeting: MeetingEntry) -> dict[str, bytes]:
        stored = filter(None, (meeting.inputs.listing, meeting.inputs.events))
        return {each.file: self.record.read(meeting, each.file) for each in stored}

    def recomputed(self, meeting: MeetingEntry) -> Recommendation:
        with as_accepted():
            return analyse(self.design(meeting), meeting.inputs, self.files(meeting))

    def stored_doses(
        self, meeting: MeetingEntry, arm: str | None = None
    ) -> tuple[dict[Dose, dict[str, Any]], float]:
        """The table by dose as the meeting saw it, and its numerical error."""
        content = self.record.read(meeting, RESULT)
        try:
            result = json.loads(content)
            if "arms" in result:  # Before a design had arms, its trial was the first of them.
                result = {each["name"]: each for each in result["arms"]}[
                    arm or result["arms"][0]["name"]
                ]
            rows = {_dose(row["dose"]): row for row in result["doses"]}
            for row in rows.values():
                row.update({key: float(row[key]) for key in ("mean", "p_over")})
            return rows, float(result["numerics"]["error"] or 0)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise InputError(
                f"{RECORD}/{meeting.folder}/{RESULT} is not a result. {RESTORE}"
            ) from None


class StudyResult(Result):
    """A result from a study, whose report is never written over the record."""

    folder: Path

    def report(self, path: Any, *, table: str | None = None) -> None:
        if isinstance(path, str | Path) and "\0" not in str(path):
            check_outside(self.folder, Path(path).expanduser())
        super().report(path, table=table)


def no_study(folder: Path) -> InputError:
    return InputError(
        f"{folder} holds no study. Check the name, or begin one: dosefind study start DIR DESIGN"
    )


def _dose(written: Any) -> Dose:
    return tuple(map(float, written)) if isinstance(written, list) else float(written)


def _analysis(entry: MeetingEntry) -> dict[str, Any]:
    return {
        "number": entry.number,
        "revision": entry.revision,
        "as_of": entry.cut_off and entry.cut_off.isoformat(),
        "design_version": entry.design_version,
        "advice": advice_dict(entry.advice),
        "corrections": [each.model_dump() for each in entry.corrections],
        "recorded": entry.recorded and entry.recorded.isoformat(),
        "software": entry.software,
        "report": f"{RECORD}/{entry.folder}/{REPORT}",
    }


def _decision(entry: DecisionEntry) -> dict[str, Any]:
    each = [
        {
            "action": decided.action,
            "dose": plain(decided.dose),
            "cohort_size": decided.cohort_size,
            "expansion": [*map(plain, decided.expansion)],
            "carried_forward": [*map(plain, decided.carried_forward)],
        }
        for decided in entry.decided
    ]
    if entry.decided[0].arm:
        each = [
            found | {"departure": one.departure}
            for found, one in zip(each, entry.decided, strict=True)
        ]
    return by_arm(entry.decided, each) | {
        "reason": entry.reason or None,
        "recorded": entry.recorded and entry.recorded.isoformat(),
    }
