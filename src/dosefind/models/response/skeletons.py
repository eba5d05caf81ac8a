"""Response curves as CRM skeletons of any shape (Wages and Tait 2015).

With skeleton s and θ ~ N(0, sd²), the response rate is r = s^exp(θ). θ moves the whole curve up or
down and keeps its shape, so the posterior weights of several skeletons are those of the shapes.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator
from scipy.special import expit, logit

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Increasing, Number, Positive, Probability, require
from dosefind.models.crm import CRM
from dosefind.models.model import ModelTable, Statement, Variants, one_spread, spread_variants
from dosefind.models.response.model import ResponseModel, Shape

SD = 0.5
"""Of θ in a generated set."""
MAX_LEVELS = 30
"""A generated set has a skeleton for each dose, so it is for at most so many."""

Power = Annotated[Number, require(lambda v: 0.1 <= v <= 10, "{} is outside 0.1 to 10.")]


class Skeleton(CRM, ResponseModel):
    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        """As for toxicity, except that the skeleton need not rise."""
        for key, sentence in super().problems(ladder):
            if key != "skeleton" or len(self.skeleton) != len(ladder):
                yield key, sentence

    def shape(self, ladder: Ladder) -> Shape:
        peak = int(np.argmax(self.skeleton))
        if peak == len(self.skeleton) - 1:
            return Shape(kind="rising", peak=peak)
        level = min(self.skeleton[peak:]) == self.skeleton[peak]
        return Shape(kind="plateau" if level else "umbrella", peak=peak)

    def prior_variants(self, target: float) -> Variants:
        return spread_variants(self.sd, self.variance)

    def statement(self, ladder: Ladder) -> Statement:
        stated = super().statement(ladder)
        return replace(
            stated,
            title=f"Response skeleton, {self.link} model",
            formula=stated.formula.replace("p(d)", "r(d)"),
            source="Wages NA, Tait C (2015). Journal of Biopharmaceutical Statistics 25, 903-920.",
        )


class SkeletonSet(ModelTable):
    """Skeletons for each dose at which the response could peak. They share the table's weight."""

    word: ClassVar[str]

    peak: Probability = 0.6
    """The highest rate in each skeleton."""
    rise: Annotated[
        tuple[Power, ...],
        Field(min_length=1, max_length=3),
        Increasing,
        BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    ] = (1.0, 3.0)
    """Below a peak at level k, level j has the share (j / k)^rise of that rate. Each value gives a
    skeleton: with one steepness alone, a gentler rise would pass for an earlier plateau."""
    sd: Annotated[Positive, require(lambda v: 1e-3 <= v <= 10, "{} is outside 0.001 to 10.")] | None
    variance: (
        Annotated[Positive, require(lambda v: 1e-6 <= v <= 100, "{} is outside 1e-6 to 100.")]
        | None
    ) = None

    @model_validator(mode="before")
    @classmethod
    def _default_spread(cls, table: object) -> object:
        if isinstance(table, dict):
            return {"sd": None if "variance" in table else SD} | table
        return table

    @model_validator(mode="after")
    def _check(self) -> Self:
        one_spread(self.sd, self.variance)
        return self

    @abstractmethod
    def from_peak(self, doses: int) -> dict[int, Floats]:
        """For each row that may be the peak: the share of its rate at each dose, or 1 below it."""

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if not 2 <= len(ladder) <= MAX_LEVELS:
            yield (
                "type",
                f'"{self.type}" is for 2 to {MAX_LEVELS} doses, and there are {len(ladder)}. Write '
                'skeletons of your own with type = "crm", or use "emax".',
            )

    def expanded(self, ladder: Ladder) -> tuple[Skeleton, ...]:
        peaks, levels = self.from_peak(len(ladder)), np.arange(1, len(ladder) + 1)
        found = []
        for row, after in peaks.items():
            name = f"{self.word} {ladder.labels[row]}" if row < len(ladder) - 1 else "rising"
            name = f"{self.name}: {name}" if self.name else name
            rises = self.rise if row else self.rise[:1]  # No dose is below the first.
            for rise in rises:
                rates = self.peak * np.minimum(levels / (row + 1), 1) ** rise * after
                skeleton = Skeleton(
                    name=f"{name}, rise {rise:g}" if len(rises) > 1 else name,
                    weight=self.weight / len(peaks) / len(rises),
                    skeleton=tuple(rates.tolist()),
                    sd=self.sd,
                    variance=self.variance,
                )
                found.append(skeleton)
        return tuple(found)

    def prior_variants(self, target: float) -> Variants:
        return {
            **spread_variants(self.sd, self.variance),
            "Skeleton odds doubled": {"peak": float(expit(logit(self.peak) + np.log(2)))},
            "Skeleton odds halved": {"peak": float(expit(logit(self.peak) - np.log(2)))},
            "Skeleton steeper": {"rise": [1.5 * each for each in self.rise]},
            "Skeleton flatter": {"rise": [each / 1.5 for each in self.rise]},
        }


class Plateaus(SkeletonSet):
    """The response levels off at each dose in turn. At the last, it rises throughout."""

    word: ClassVar[str] = "plateau from"
    type: Literal["plateaus"] = "plateaus"

    def from_peak(self, doses: int) -> dict[int, Floats]:
        return dict.fromkeys(range(doses), np.ones(doses))


class Umbrellas(SkeletonSet):
    """The response peaks at each dose but the last in turn, and then falls.

    Of J levels, level j past a peak at level k has the share ((J + 1 − j) / (J + 1 − k))^fall.
    """

    word: ClassVar[str] = "peak at"
    type: Literal["umbrellas"] = "umbrellas"
    fall: Power = 1.0

    def from_peak(self, doses: int) -> dict[int, Floats]:
        left = doses - np.arange(doses)
        return {row: np.minimum(left / left[row], 1) ** self.fall for row in range(doses - 1)}
