"""Whether another route leads to the same decision."""

from dataclasses import dataclass
from typing import Any, Literal

from dosefind.engine.advice import Advice
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.subject import Subject

_BASIS = Basis(
    "The design's rules, applied to this route's own summaries",
    "The decisions must be the same, unless the route's error reaches across a cutoff.",
)


@dataclass(frozen=True, kw_only=True)
class Agreement:
    route: str
    advice: Advice
    """From the route's own summaries, before the wait rule."""
    finding: Literal["same", "cannot tell", "different"]
    share: float | None = None
    """For MCMC: how often the analysis's decision comes up within the Monte Carlo error."""

    def check(self, subject: Subject) -> VerificationCheck:
        doubt = "too near a cutoff to tell: " if self.finding == "cannot tell" else ""
        return _BASIS.words(
            "decision",
            f"{self.route}: the decision",
            doubt + subject.in_words(self.advice),
            subject.in_words(subject.advised),
            self.finding != "different",
        )

    def to_dict(self) -> dict[str, Any]:
        found = {"finding": self.finding, "share": self.share}
        return {"route": self.route, **self.advice.to_dict(), **found}
