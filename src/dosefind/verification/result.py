"""The result of `verify`."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from dosefind.result import Result
from dosefind.verification.check import STEPS, Check, Step

if TYPE_CHECKING:
    from dosefind.analysis.recommendation import Recommendation
    from dosefind.core.arrays import Floats
    from dosefind.design.design import Design
    from dosefind.verification.agreement import Agreement
    from dosefind.verification.mcmc import Mcmc

PACKAGES = ("dosefind", "numpy", "scipy", "pydantic", "nutpie", "arviz-stats")


def environment() -> dict[str, str]:
    from importlib.metadata import version

    return {
        **{name: version(name) for name in PACKAGES},
        "python": platform.python_version(),
        "platform": platform.platform(),
    }


@dataclass(frozen=True, eq=False)
class Verification(Result):
    """Of the installation, of the one `analysis`, or by simulation, with `ranks`."""

    view = "verification"

    checks: tuple[Check, ...]
    seed: int
    analysis: "Recommendation | None" = None
    mcmc: "Mcmc | None" = None
    agreements: tuple["Agreement", ...] = ()
    design: "Design | None" = None
    ranks: Mapping[str, "Floats"] = field(default_factory=dict)
    """For each quantity, the posterior probabilities below its true values, in order."""
    environment: Mapping[str, str] = field(default_factory=environment)
    when: datetime = field(default_factory=lambda: datetime.now(UTC))
    """Shown in reports. The JSON leaves it out, so that the same seed gives the same bytes."""

    @property
    def failures(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if not check.passed)

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def failed_step(self) -> Step | None:
        """The first step with a failure. Those after it may fail only as a consequence.

        Poor chains never hide a failure on a route that does not rest on them.
        """
        firm = [c for c in self.failures if not (self.mcmc and c in self.mcmc.checks)]
        return min((c.step for c in firm or self.failures), key=STEPS.index, default=None)

    def to_dict(self) -> dict[str, Any]:
        found: dict[str, Any] = {"passed": self.passed, "failed_step": self.failed_step}
        if self.analysis and self.mcmc:
            found["data"] = self.analysis.trial.to_dict()
            found["decision"] = self.analysis.advice.to_dict()
            found["routes"] = [agreement.to_dict() for agreement in self.agreements]
            found["mcmc"] = self.mcmc.to_dict()
        checks = [check.to_dict() for check in self.checks]
        return found | {"checks": checks, "seed": self.seed, "environment": dict(self.environment)}
