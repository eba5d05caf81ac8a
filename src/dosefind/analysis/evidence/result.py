"""The result of `evidence`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from dosefind.analysis.evidence.summaries import (
    DosePair,
    ExposureRelation,
    Measure,
    Proportion,
)
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, Ladder, plain
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.result import Result


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """Of a group of patients. An outcome is None where the data have no column for it."""

    treated: int
    dlt: Proportion
    response: Proportion | None
    grade_3: Proportion | None
    """Grade 3 or worse."""
    reduced: Proportion | None
    discontinued: Proportion | None


@dataclass(frozen=True, kw_only=True)
class DoseEvidence(Outcomes):
    """A dose that was given, with both parts pooled."""

    dose: Dose
    mean: float
    """The posterior mean DLT rate."""
    p_over: float
    barred: str | None
    """Why a safety limit bars the dose, or why its expansion is paused."""
    measures: Mapping[str, Measure]
    parts: Mapping[str, Outcomes]
    """`escalation` and `expansion` apart, if the dose has expansion patients."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence(Result):
    """The result of `evidence`: `doses`, `comparisons` and `relations` with exposure."""

    view = "evidence"

    design: Design
    trial: Trial
    ladder: Ladder
    level: float
    margin: float
    doses: tuple[DoseEvidence, ...]
    comparisons: tuple[DosePair, ...]
    relations: tuple[ExposureRelation, ...]
    not_shown: tuple[str, ...]
    """A sentence for each part of the evidence that the data do not give."""
    warnings: tuple[ResultWarning, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.trial.to_dict(),
            "level": self.level,
            "margin": self.margin,
            "doses": [asdict(row) | {"dose": plain(row.dose)} for row in self.doses],
            "comparisons": [
                asdict(pair) | {"lower": plain(pair.lower), "higher": plain(pair.higher)}
                for pair in self.comparisons
            ],
            "relations": [
                {key: value for key, value in vars(each).items() if key != "observed"}
                | {"groups": [*map(asdict, each.groups)], "curve": [*map(list, each.curve)]}
                for each in self.relations
            ],
            "not_shown": list(self.not_shown),
            "warnings": self._plain_warnings(),
        }
