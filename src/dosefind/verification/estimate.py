"""One number by MCMC, beside the analysis's."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from dosefind.core.ladder import Dose, plain


@dataclass(frozen=True, kw_only=True)
class Estimate:
    kind: Literal["parameter", "evidence", "weight", "mean", "tail", "predictive"]
    name: str
    analysis: float | None
    """None for a parameter that the analysis does not summarise."""
    mean: float
    mcse: float
    allowance: float
    """For the analysis's own stated error."""
    rhat: float | None = None
    bulk_ess: float | None = None
    tail_ess: float | None = None
    dose: Dose | None = None
    model: str | None = None

    def tolerance(self, limit: float) -> float:
        return limit * self.mcse + self.allowance

    def difference(self, limit: float) -> float | None:
        """In MCSE, with the allowance folded in, so that anything beyond the limit fails."""
        if self.analysis is None:
            return None
        return limit * (self.mean - self.analysis) / self.tolerance(limit)

    def to_dict(self, limit: float) -> dict[str, Any]:
        return asdict(self) | {"dose": plain(self.dose), "difference": self.difference(limit)}
