"""A decision in the terms that users see: an action, a dose and a conclusion."""

from typing import Any, NamedTuple

from dosefind.core.decisions import Conclusion, Decisions, Status
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.order import action


class Advice(NamedTuple):
    action: str
    """start, escalate, stay, de-escalate, wait or stop."""
    dose: Dose | None
    conclusion: str | None = None
    """At a stop: mtd, not-reached, not-established or too-toxic; or best-dose or futile."""

    @classmethod
    def of(cls, ladder: Ladder, last_dose: int, decisions: Decisions, trial: int = 0) -> "Advice":
        row = int(decisions.dose[trial])
        if decisions.status[trial] == Status.WAIT:
            return cls("wait", None)
        if decisions.stops[trial]:
            conclusion = Conclusion(int(decisions.conclusion[trial]))
            return cls("stop", None if row < 0 else ladder.doses[row], conclusion.code)
        return cls(action(ladder, last_dose, row), ladder.doses[row])

    def in_words(self, ladder: Ladder) -> str:
        """`escalate to 20 mg`, or `stop and select 20 mg (MTD not reached)`."""
        if self.conclusion == "futile":
            return "stop for futility"
        if self.dose is None:
            return "wait" if self.action == "wait" else "stop with no dose"
        joint = {"start": "at", "stay": "at", "stop": "and select"}.get(self.action, "to")
        words = f"{self.action} {joint} {ladder.label(self.dose)}"
        if self.conclusion in ("not-reached", "not-established"):
            return f"{words} (MTD {self.conclusion.replace('-', ' ')})"
        return words

    def to_dict(self) -> dict[str, Any]:
        return {"action": self.action, "dose": plain(self.dose), "conclusion": self.conclusion}


WAIT = Advice("wait", None)
