"""A decision in the terms that users see: an action, a dose and a conclusion."""

from typing import Any, NamedTuple

from dosefind.core.decisions import Conclusion, Decisions, Status
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.order import action
from dosefind.core.wording import listed


class Advice(NamedTuple):
    action: str
    """start, escalate, stay, de-escalate, wait or stop; in an expansion, also expand or pause."""
    dose: Dose | None
    conclusion: str | None = None
    """At a stop: mtd, not-reached, not-established or too-toxic; best-dose or futile; or
    expansion-complete; or, of an arm, closed-early."""

    @property
    def expansion(self) -> tuple[Dose, ...]:
        """The expansion doses that are open or, once it is complete, that completed it."""
        return ()

    def expanding(self, doses: tuple[Dose, ...]) -> "Advice":
        """The same advice, with those doses. They are no part of the tuple, nor of its equality."""
        advice = _WithExpansion(*self)
        advice.doses = doses
        return advice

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
        if self.conclusion == "closed-early":
            return "stay closed"
        if self.expansion:
            doses = listed(map(ladder.label, self.expansion))
            if self.dose is not None:
                return f"{Advice(*self).in_words(ladder)}, then expand at {doses}"
            if self.action == "stop":
                return f"stop, with the expansion complete at {doses}"
            return f"go on with the expansion at {doses}"
        if self.action == "pause":
            return "pause the expansion at every dose"
        if self.dose is None:
            return "wait" if self.action == "wait" else "stop with no dose"
        joint = {"start": "at", "stay": "at", "stop": "and select"}.get(self.action, "to")
        words = f"{self.action} {joint} {ladder.label(self.dose)}"
        if self.conclusion in ("not-reached", "not-established"):
            return f"{words} (MTD {self.conclusion.replace('-', ' ')})"
        return words

    def to_dict(self) -> dict[str, Any]:
        found = {"action": self.action, "dose": plain(self.dose), "conclusion": self.conclusion}
        return found | ({"expansion": [*map(plain, self.expansion)]} if self.expansion else {})


class _WithExpansion(Advice):
    doses: tuple[Dose, ...] = ()

    @property
    def expansion(self) -> tuple[Dose, ...]:
        return self.doses


WAIT = Advice("wait", None)
