"""What the record says: the log of meetings, and the account of the whole trial."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dosefind
from dosefind.analysis.expansion import Expanding
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import Dose, plain
from dosefind.core.wording import count
from dosefind.engine.advice import Advice
from dosefind.study.amendment import amendment_dict
from dosefind.study.checking import discrepancies
from dosefind.study.entries import Advised
from dosefind.study.history import History, StudyResult


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyLog(StudyResult):
    """The result of `Study.log`: each meeting and amendment as recorded. Nothing is recomputed."""

    view = "study_log"

    folder: Path
    warnings: tuple[ResultWarning, ...] = ()
    _history: History
    _of_decision: bool = False
    """Is it the answer to `Study.decide`? The terminal then shows that decision alone."""

    @property
    def meetings(self) -> list[dict[str, Any]]:
        return [held.to_dict() for held in self._history.meetings]

    @property
    def closed(self) -> bool:
        return self._history.closure is not None

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each meeting, or each arm at it. `action` and `advised` are the advice."""
        kept = ["number", "revision", "as_of", "design_version", "departure"]
        rows = []
        for row in self.meetings:
            decision = row["decision"] or {}
            decided = {each["name"]: each for each in decision.get("arms", ())}
            for advice in row["advice"].get("arms", [row["advice"]]):
                own = decided.get(advice.get("name"), decision)
                found = [advice["action"], advice["dose"], own.get("action"), own.get("dose")]
                rows.append(
                    [
                        *(row[key] for key in kept),
                        *found,
                        decision.get("reason"),
                        advice.get("name"),
                    ]
                )
        added = ["action", "advised", "decision", "decided", "reason", "arm"]
        frame = lazy.DataFrame(rows, columns=[*kept, *added])
        return frame if any(row[-1] for row in rows) else frame.drop(columns="arm")

    def to_dict(self) -> dict[str, Any]:
        history = self._history
        return {
            "meetings": self.meetings,
            "amendments": [*map(amendment_dict, history.amendments)],
            "design_version": history.version,
            "closed": self.closed,
            "checksum": history.record.checksum,
            "warnings": self._plain_warnings(),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class StudyReport(StudyLog):
    """The result of `Study.report`: the log, with the `final` analysis and the conclusion."""

    view = "study_report"

    final: Recommendation
    """Of the last meeting's listing, under the design then in force."""

    @property
    def conclusion(self) -> str | None:
        """That of the design's stop, or `closed-early` without one. None until the trial closes."""
        return (self._ending.conclusion or "closed-early") if self.closed else None

    @property
    def _ending(self) -> Advised | Advice:
        """The escalation's last advice. After an expansion, it is that on its own patients."""
        if isinstance(self.final, Expanding):
            return self.final.escalation.advice
        return self._history.meetings[-1].entry.advice[0]

    @property
    def mtd(self) -> Dose | None:
        return self._ending.dose if self.conclusion == "mtd" else None

    @property
    def best_dose(self) -> Dose | None:
        return self._ending.dose if self.conclusion == "best-dose" else None

    @property
    def carried_forward(self) -> tuple[Dose, ...]:
        closure = self._history.closure
        return closure.decided[0].carried_forward if closure else ()

    def to_frame(self) -> "lazy.DataFrame":
        """The final table by dose."""
        return self.final.to_frame()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "conclusion": self.conclusion,
            "mtd": plain(self.mtd),
            "carried_forward": [*map(plain, self.carried_forward)],
            "final": self.final.to_dict(),
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsStudyReport(StudyLog):
    """The result of `Study.report` for a design with arms."""

    view = "arms.study_report"

    final: "dosefind.ArmsRecommendation"

    def conclusions(self) -> list[dict[str, Any]]:
        """For each arm, as in `StudyReport`. An arm has none until the committee closes it."""
        held = self._history.meetings[-1]
        decided = held.decision.decided if held.decision else ()
        closed = {each.arm: each.carried_forward for each in decided if each.action == "close"}
        endings: dict[str | None, Advised | Advice] = {each.arm: each for each in held.entry.advice}
        for name, arm in self.final.arms.items():
            if isinstance(arm, Expanding):  # The MTD is the escalation's.
                endings[name] = arm.escalation.advice
        return [
            {
                "name": name,
                "conclusion": (each.conclusion or "closed-early") if name in closed else None,
                "mtd": each.dose if name in closed and each.conclusion == "mtd" else None,
                "carried_forward": closed.get(name, ()),
            }
            for name, each in endings.items()
        ]

    def to_frame(self) -> "lazy.DataFrame":
        """The final table by arm and dose."""
        return self.final.to_frame()

    def to_dict(self) -> dict[str, Any]:
        arms = [
            each
            | {"mtd": plain(each["mtd"]), "carried_forward": [*map(plain, each["carried_forward"])]}
            for each in self.conclusions()
        ]
        return super().to_dict() | {"arms": arms, "final": self.final.to_dict()}


def study_report(history: History) -> StudyReport:
    if not history.meetings:
        raise InputError("No meeting has been held, so there is nothing to report.")
    refuse([*history.record.damaged_files()])
    meeting = history.meetings[-1].entry
    final = history.recomputed(meeting)
    warnings = [ResultWarning("not-reproduced", f) for f in discrepancies(history, meeting, final)]
    if pending := getattr(final.trial, "pooled", final.trial).accounting.pending:
        message = f"The last listing has {count(pending, 'patient')} whose outcome is pending."
        warnings.append(ResultWarning("pending-at-end", message))
    if meeting.design_version != history.version:
        message = (
            f"No meeting has used version {history.version} of the design. The analysis here is "
            f"under version {meeting.design_version}."
        )
        warnings.append(ResultWarning("version-unused", message))
    kind: Any = ArmsStudyReport if final.design.has_arms else StudyReport
    report: StudyReport = kind(
        folder=history.record.folder,
        final=final,
        warnings=(*warnings, *final.warnings),
        _history=history,
    )
    return report
