"""The quantiles that a prior was elicited from, beside those that it has."""

from collections.abc import Iterator

from dosefind.core.wording import percent, setting
from dosefind.design.design import Design
from dosefind.models.blrm import BLRM
from dosefind.planning.calibration.prior import quantiles_of
from dosefind.report.labels import dose_heading
from dosefind.report.table import Cell, Table


def elicited(design: Design) -> Iterator[Table]:
    """A table for each model that records them. Its own quantiles are worked out afresh."""
    for model in design.models:
        if not isinstance(model, BLRM) or not model.elicited:
            continue
        achieved = quantiles_of([model], model.elicited)
        rows: list[list[Cell]] = [
            [stated.dose, setting(stated.level), percent(stated.p), percent(rate)]
            for stated, rate in zip(model.elicited, achieved, strict=True)
        ]
        whose = f": {model.name}" if len(design.models) > 1 else ""
        yield Table(
            [dose_heading(design.ladder), "Quantile", "Elicited", "In the prior"],
            rows,
            f"The quantiles of the DLT rate that the prior was elicited from{whose}",
            name=f"elicited{whose}",
            right=[1],
        )
