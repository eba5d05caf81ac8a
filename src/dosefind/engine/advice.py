"""A decision in the terms that users see: an action, a dose and a conclusion."""

from typing import Any, NamedTuple

from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.order import action
from dosefind.core.states import Decisions


class Advice(NamedTuple):
    action: str
    """start, escalate, stay, de-escalate, wait or stop."""
    dose: Dose | None
    conclusion: str | None = None
    """At a stop: mtd, not-reached or too-toxic."""

    @classmethod
    def of(cls, ladder: Ladder, current: int, decisions: Decisions, trial: int = 0) -> "Advice":
        row = int(decisions.dose[trial])
        if row < 0:
            return cls("stop", None, "too-toxic")
        if decisions.stops[trial]:
            return cls(
                "stop", ladder.doses[row], "not-reached" if decisions.not_reached[trial] else "mtd"
            )
        return cls(action(ladder, current, row), ladder.doses[row])

    def in_words(self, ladder: Ladder) -> str:
        """`escalate to 20 mg`"""
        if self.dose is None:
            return "wait" if self.action == "wait" else "stop with no dose"
        joint = {"start": "at", "stay": "at", "stop": "and select"}.get(self.action, "to")
        return f"{self.action} {joint} {ladder.label(self.dose)}"

    def to_dict(self) -> dict[str, Any]:
        return {"action": self.action, "dose": plain(self.dose), "conclusion": self.conclusion}


WAIT = Advice("wait", None)
