"""What a model of the response rate adds to a `Model`, whose p is then that rate."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.grid import MAX_CELLS, GridNodes, QuadratureGrid, Tier
from dosefind.models.model import Model


@dataclass(frozen=True, kw_only=True)
class Shape:
    kind: Literal["rising", "plateau", "umbrella"]
    """After its peak a plateau stays level, and an umbrella falls."""
    peak: int
    """The row of the lowest dose that has the highest rate."""


class ResponseModel(Model):
    @abstractmethod
    def shape(self, ladder: Ladder) -> Shape: ...

    @abstractmethod
    def grid_nodes(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> GridNodes | None:
        """The nodes behind `tabulator`; None if there would be too many."""

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> QuadratureGrid | None:
        return averaged_grid(
            [self.model_copy(update={"weight": 1.0})], ladder, cuts, patients, tier
        )


def averaged_grid(
    models: Sequence[ResponseModel], ladder: Ladder, cuts: Floats, patients: int, tier: Tier
) -> QuadratureGrid | None:
    """All the models' nodes as one grid. Averaging by posterior weight is then Bayes' rule itself,
    with each model's prior weight in the prior mass of its nodes."""
    grids: list[GridNodes] = []
    for model in models:
        if (grid := model.grid_nodes(ladder, cuts, patients, tier)) is None:
            return None
        grids.append(grid)
        if sum(len(each.rim) for each in grids) * len(ladder) * (len(cuts) + 3) > MAX_CELLS:
            return None
    log_priors = [g.log_prior + np.log(m.weight) for g, m in zip(grids, models, strict=True)]
    return QuadratureGrid(
        [np.hstack([grid.logs[outcome] for grid in grids]) for outcome in range(2)],
        np.concatenate(log_priors),
        np.concatenate([grid.below for grid in grids], axis=-1),
        tier,
        rim=np.concatenate([grid.rim for grid in grids]),
    )
