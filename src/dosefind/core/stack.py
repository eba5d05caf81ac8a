"""The doses of several arms as one ladder, on which one model gives one posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from dosefind.core.arrays import Bools, Floats
from dosefind.core.ladder import Dose, Ladder


@dataclass(frozen=True, kw_only=True)
class ArmDoses:
    name: str
    ladder: Ladder
    scale: tuple[float, ...]
    """For each drug: what an amount is multiplied by, to put it on the scale that arms share."""

    @cached_property
    def amounts(self) -> Floats:
        """(doses, drugs), on the common scale."""
        return np.asarray(self.ladder.amounts * self.scale)


@dataclass(frozen=True)
class Stack(Ladder):
    """The rows of each arm in turn. Its `drugs` and `amounts` are on the common scale."""

    arms: tuple[ArmDoses, ...] = ()

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(arm.name for arm in self.arms)

    @cached_property
    def spans(self) -> tuple[slice, ...]:
        """The rows of each arm."""
        ends = list(accumulate(len(arm.ladder) for arm in self.arms))
        return tuple(map(slice, [0, *ends], ends))

    @cached_property
    def doses(self) -> tuple[Dose, ...]:
        return tuple(dose for arm in self.arms for dose in arm.ladder.doses)

    @cached_property
    def amounts(self) -> Floats:
        return np.vstack([arm.amounts for arm in self.arms])

    @cached_property
    def at_most(self) -> Bools:
        """Doses are ordered only within an arm."""
        order = np.zeros((len(self), len(self)), dtype=bool)
        for span, arm in zip(self.spans, self.arms, strict=True):
            order[span, span] = arm.ladder.at_most
        return order

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(f"{arm.name} {label}" for arm in self.arms for label in arm.ladder.labels)

    def with_ladders(self, ladders: Sequence[Ladder]) -> "Stack":
        """The same arms, on ladders that may also have unplanned doses."""
        pairs = zip(self.arms, ladders, strict=True)
        arms = (ArmDoses(name=arm.name, ladder=ladder, scale=arm.scale) for arm, ladder in pairs)
        return Stack(self.drugs, arms=tuple(arms))
