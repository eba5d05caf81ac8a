"""The result of `verify`."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import dosefind
from dosefind.core import lazy
from dosefind.core.arrays import Floats
from dosefind.core.errors import ResultWarning
from dosefind.result import Result
from dosefind.verification.check import STEPS, Step, VerificationCheck

PACKAGES = ("dosefind", "numpy", "scipy", "pydantic", "arviz-stats")


def environment() -> dict[str, str]:
    from importlib.metadata import version

    return {
        **{name: version(name) for name in PACKAGES},
        "python": platform.python_version(),
        "platform": platform.platform(),
    }


@dataclass(frozen=True, eq=False, kw_only=True)
class Verification(Result):
    """Of the installation, of the one `analysis`, or by simulation, with `ranks`."""

    view = "verification"

    checks: tuple[VerificationCheck, ...]
    seed: int
    analysis: "dosefind.Recommendation | None" = None
    mcmc: "dosefind.Mcmc | None" = None
    agreements: tuple["dosefind.Agreement", ...] = ()
    design: "dosefind.Design | None" = None
    not_checked: tuple[str, ...] = ()
    """Sentences that say which checks could not be made, and why."""
    ranks: Mapping[str, Floats] = field(default_factory=dict)
    """For each quantity, the posterior probabilities below its true values, in order."""
    environment: Mapping[str, str] = field(default_factory=environment)
    when: datetime = field(default_factory=lambda: datetime.now(UTC))
    """Shown in reports. The JSON leaves it out, so that the same seed gives the same bytes."""

    @property
    def failures(self) -> tuple[VerificationCheck, ...]:
        return tuple(check for check in self.checks if not check.passed)

    @property
    def passed(self) -> bool:
        """Whether every check could be made, and none failed."""
        return not self.failures and not self.not_checked

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        """What could not be checked, and then the warnings of the analysis or the design."""
        source = self.analysis or self.design
        own = (ResultWarning(code="not-checked", message=text) for text in self.not_checked)
        return (*own, *(source.warnings if source else ()))

    @property
    def failed_step(self) -> Step | None:
        """The first step with a failure. Those after it may fail only as a consequence.

        Poor chains never hide a failure on a route that does not rest on them.
        """
        firm = [c for c in self.failures if not (self.mcmc and c in self.mcmc.checks)]
        return min((c.step for c in firm or self.failures), key=STEPS.index, default=None)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {"passed": self.passed, "failed_step": self.failed_step}
        if self.not_checked:
            found["not_checked"] = list(self.not_checked)
        if self.analysis:
            found["data"] = self.analysis.trial.to_dict()
            found["decision"] = self.analysis.advice.to_dict()
            found["routes"] = [agreement.to_dict() for agreement in self.agreements]
            found["mcmc"] = self.mcmc.to_dict() if self.mcmc else None
        checks = [check.to_dict() for check in self.checks]
        return found | {"checks": checks, "seed": self.seed, "environment": dict(self.environment)}

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each check, as a pandas data frame."""
        return lazy.DataFrame(check.to_dict() for check in self.checks)
