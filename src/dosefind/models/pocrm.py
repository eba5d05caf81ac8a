"""The partial-order CRM (Wages, Conaway and O'Quigley 2011), as an average of CRMs.

An ordering lists the combinations from least to most toxic, and gives them the values of the
skeleton in that order. The standard six are those of Wages and Conaway (2013).
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dosefind.core.ladder import Ladder, dose_of
from dosefind.core.settings import Listed, Number, Positive, show
from dosefind.models.crm import CRM
from dosefind.models.model import Model

MAX_ORDERINGS = 100


def standard_orderings(ladder: Ladder) -> dict[str, tuple[int, ...]]:
    """The rows in each distinct ordering: one drug at a time, then along the diagonals."""
    levels = ladder.levels_below.T
    total, turns = levels.sum(axis=0), [np.roll(levels, -i, axis=0) for i in range(len(levels))]
    names = [drug.name for drug in ladder.drugs]
    keys = {f"by {name}": list(turn) for name, turn in zip(names, turns, strict=True)}
    for name, turn in zip(names, turns, strict=True):
        keys[f"diagonals, {name} rising"] = [total, *turn]
    for name, sign in (("up-down", -1), ("down-up", 1)):
        keys[f"diagonals, {name}"] = [total, *(levels * np.where(total % 2, -sign, sign))]
    distinct: dict[tuple[int, ...], str] = {}
    for name, key in keys.items():
        distinct.setdefault(tuple(np.lexsort(key[::-1]).tolist()), name)
    return {name: rows for rows, name in distinct.items()}


class PartialOrderCRM(CRM):
    type: Literal["pocrm"] = "pocrm"  # type: ignore[assignment]
    orderings: (
        Annotated[
            tuple[Listed[tuple[Number, ...]], ...], Field(min_length=1, max_length=MAX_ORDERINGS)
        ]
        | None
    ) = None
    ordering_weights: Annotated[tuple[Positive, ...], Field(max_length=MAX_ORDERINGS)] | None = None

    def _orderings(self, ladder: Ladder) -> dict[str, tuple[int, ...]]:
        """−1 stands for a combination that is not in the design."""
        if self.orderings is None:
            return standard_orderings(ladder)
        return {
            f"ordering {number}": tuple(
                ladder.rows.get(ladder.snap(dose_of(dose)), -1)
                if len(dose) == len(ladder.drugs)
                else -1
                for dose in ordering
            )
            for number, ordering in enumerate(self.orderings, 1)
        }

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) < 2:
            yield "type", '"pocrm" needs two or more [[drug]] tables. For one, write type = "crm".'
            return
        found = list(super().problems(ladder))
        if not found and (np.diff(self.skeleton) <= 0).any():
            found = [
                ("skeleton", f"{show(self.skeleton)} is not increasing. List the lowest first.")
            ]
        yield from found
        orderings, weights = self._orderings(ladder), self.ordering_weights
        for number, rows in enumerate(orderings.values(), 1):
            if sorted(rows) != list(range(len(ladder))):
                yield f"orderings[{number}]", f"list each of {show(ladder.doses)} exactly once."
            elif wrong := [(a, b) for a, b in ladder.steps if rows.index(a) > rows.index(b)]:
                lower, higher = (ladder.labels[row] for row in wrong[0])
                yield f"orderings[{number}]", f"{higher} comes before {lower}. Put the lower first."
        if weights is not None and (len(weights) != len(orderings) or abs(sum(weights) - 1) > 1e-6):
            yield (
                "ordering_weights",
                f"{show(weights)} cannot be used. Give {len(orderings)} weights, one for each "
                "ordering, that sum to 1.",
            )

    def expanded(self, ladder: Ladder) -> tuple[Model, ...]:
        orderings = self._orderings(ladder)
        shares = self.ordering_weights or (1.0,) * len(orderings)
        shared = self.model_fields_set & {"sd", "variance", "link", "intercept"}
        return tuple(
            CRM(
                name=f"{self.name[:200]} {name[:250]}".strip(),
                weight=self.weight * share / sum(shares),
                skeleton=tuple(self.skeleton[place] for place in np.argsort(rows)),
                **{key: getattr(self, key) for key in shared},
            )
            for (name, rows), share in zip(orderings.items(), shares, strict=True)
        )
