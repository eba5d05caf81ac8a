"""The doses of a trial and their order. One drug is the one-dimensional case of several."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import isclose
from typing import TypeAlias

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints

Dose: TypeAlias = float | tuple[float, ...]
"""An amount, never an index; with several drugs, one amount for each in the drugs' order."""

RELATIVE = 1e-9
"""Doses, folds and observed rates compare with this allowance, so that 0.6 × 1.5 reaches 0.9."""


def amounts_of(dose: Dose) -> tuple[float, ...]:
    return dose if isinstance(dose, tuple) else (dose,)


def dose_of(amounts: Iterable[float]) -> Dose:
    listed = tuple(amounts)
    return listed if len(listed) > 1 else listed[0]


def plain(dose: Dose | None) -> float | list[float] | None:
    """A dose as JSON holds it: 20, not 20.0, and a list for several drugs."""
    if dose is None:
        return None
    amounts = [int(a) if a % 1 == 0 and a < 1e15 else a for a in amounts_of(dose)]
    return amounts if isinstance(dose, tuple) else amounts[0]


@dataclass(frozen=True)
class Drug:
    """One drug's planned amounts, increasing. The only drug of a trial has an empty name."""

    name: str
    doses: tuple[float, ...]
    unit: str = ""

    def snap(self, amount: float) -> float:
        """The planned amount that this one equals up to rounding, or else itself."""
        return next((d for d in self.doses if isclose(d, amount, rel_tol=RELATIVE)), amount)

    def label(self, amount: float) -> str:
        return f"{self.name} {amount:.10g} {self.unit}".strip()


@dataclass(frozen=True)
class Ladder:
    """Every planned dose and any unplanned one that was given, one row each.

    Rows are sorted, so a dose never comes before one that is lower in every drug.
    """

    drugs: tuple[Drug, ...]
    unplanned: frozenset[Dose] = frozenset()
    listed: frozenset[tuple[float, ...]] | None = None
    """The planned combinations, where they are not all those of the drugs' amounts."""

    def __len__(self) -> int:
        return len(self.doses)

    @cached_property
    def doses(self) -> tuple[Dose, ...]:
        planned = self.listed or filter(any, product(*(drug.doses for drug in self.drugs)))
        return tuple(map(dose_of, sorted([*planned, *map(amounts_of, self.unplanned)])))

    @cached_property
    def rows(self) -> dict[Dose, int]:
        """The row of each dose. Pass a dose through `snap` first."""
        return {dose: row for row, dose in enumerate(self.doses)}

    @cached_property
    def amounts(self) -> Floats:
        """(doses, drugs)"""
        return np.array([amounts_of(dose) for dose in self.doses], dtype=float)

    @cached_property
    def planned(self) -> Bools:
        return np.array([dose not in self.unplanned for dose in self.doses])

    @cached_property
    def bottom(self) -> Ints:
        """The rows of the planned doses with none below them: one, for a single drug."""
        return np.flatnonzero(self.planned & (self.at_most[self.planned].sum(axis=0) == 1))

    @cached_property
    def at_most(self) -> Bools:
        """[i, j]: is dose i no higher than dose j in every drug?"""
        return np.asarray((self.amounts[:, None] <= self.amounts).all(axis=2))

    @cached_property
    def steps(self) -> tuple[tuple[int, int], ...]:
        """Each (lower, higher) pair of rows with no dose between them, lowest first."""
        below = (self.at_most & ~np.eye(len(self), dtype=bool)).astype(np.float32)
        lower, higher = np.nonzero((below > 0) & (below @ below == 0))
        return tuple(zip(lower.tolist(), higher.tolist(), strict=True))

    @cached_property
    def levels_below(self) -> Ints:
        """(doses, drugs): the level, from 0, of the planned amount at or next below each dose."""
        return self._levels(np.less_equal) - 1

    @cached_property
    def levels_above(self) -> Ints:
        """(doses, drugs): the level, from 0, of the planned amount at or next above each dose."""
        return self._levels(np.less)

    def _levels(self, counted: np.ufunc) -> Ints:
        pairs = zip(self.drugs, self.amounts.T, strict=True)
        return np.stack([counted.outer(drug.doses, given).sum(0) for drug, given in pairs], axis=1)

    def snap(self, dose: Dose) -> Dose:
        """The dose with each amount that equals a planned one up to rounding made exactly that."""
        return dose_of(drug.snap(a) for drug, a in zip(self.drugs, amounts_of(dose), strict=True))

    def including(self, doses: Iterable[Dose]) -> "Ladder":
        """This ladder with a row for each of these snapped doses."""
        extra = {dose for dose in doses if dose not in self.rows}
        return Ladder(self.drugs, self.unplanned | extra, self.listed) if extra else self

    def label(self, dose: Dose) -> str:
        """`20 mg`, `A 6 mg + B 400 mg`, or `A 6 mg alone`."""
        pairs = list(zip(self.drugs, amounts_of(dose), strict=True))
        given = [drug.label(amount) for drug, amount in pairs if amount]
        if len(given) in (0, len(pairs)):
            return self.full_label(dose)
        absent = " or ".join(drug.name for drug, amount in pairs if not amount)
        return f"{given[0]} alone" if len(given) == 1 else f"{' + '.join(given)} without {absent}"

    def full_label(self, dose: Dose) -> str:
        """With every drug, as in `A 6 mg + B 0 mg`: for the headers that programs read."""
        pairs = zip(self.drugs, amounts_of(dose), strict=True)
        return " + ".join(drug.label(amount) for drug, amount in pairs)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(self.label, self.doses))

    @cached_property
    def full_labels(self) -> tuple[str, ...]:
        return tuple(map(self.full_label, self.doses))

    @cached_property
    def given(self) -> tuple[Drug, ...]:
        """The drugs that some dose has. A monotherapy arm leaves out the others."""
        pairs = zip(self.drugs, self.amounts.T, strict=True)
        return tuple(drug for drug, amounts in pairs if amounts.any())
