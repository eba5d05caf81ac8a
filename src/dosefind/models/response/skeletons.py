"""Response curves as CRM skeletons of any shape (Wages and Tait 2015).

With skeleton s and θ ~ N(0, sd²), the response rate is r = s^exp(θ). θ moves the whole curve up or
down and keeps its shape, so the posterior weights of several skeletons are those of the shapes.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import expit, logit

from dosefind.core.arrays import Floats, Ints
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Number, Positive, Probability, require
from dosefind.models.crm import CRM
from dosefind.models.model import ModelTable, Statement, Variants, one_spread, spread_variants
from dosefind.models.response.model import ResponseModel, Shape

SD = 0.8
"""Of θ in a generated set."""
MAX_LEVELS = 30
"""A generated set has a skeleton for each dose, so it is for at most so many."""
LEAST_RATE = 1e-4

OddsRatio = Annotated[
    Number, require(lambda v: 1 < v <= 100, "{} is out of range. Write an odds ratio above 1.")
]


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
    """A skeleton for each dose at which the response could peak. They share the table's weight."""

    word: ClassVar[str]

    peak: Probability = 0.5
    """The highest rate in each skeleton."""
    rise: OddsRatio = 2.0
    """The odds of a response grow by this factor with each level, up to the peak."""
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
    def log_odds(self, doses: int) -> dict[int, Floats]:
        """For each row that may be the peak: the log odds at each dose, less those at the peak."""

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if not 2 <= len(ladder) <= MAX_LEVELS:
            yield (
                "type",
                f'"{self.type}" is for 2 to {MAX_LEVELS} doses, and there are {len(ladder)}. Write '
                'skeletons of your own with type = "crm", or use "emax".',
            )

    def expanded(self, ladder: Ladder) -> tuple[Skeleton, ...]:
        curves, prefix = self.log_odds(len(ladder)), f"{self.name}: " if self.name else ""
        return tuple(
            Skeleton(
                name=prefix
                + (f"{self.word} {ladder.labels[row]}" if row < len(ladder) - 1 else "rising"),
                weight=self.weight / len(curves),
                skeleton=tuple(expit(logit(self.peak) + curve).clip(LEAST_RATE).tolist()),
                sd=self.sd,
                variance=self.variance,
            )
            for row, curve in curves.items()
        )

    def prior_variants(self, target: float) -> Variants:
        return {
            **spread_variants(self.sd, self.variance),
            "Skeleton odds doubled": {"peak": float(expit(logit(self.peak) + np.log(2)))},
            "Skeleton odds halved": {"peak": float(expit(logit(self.peak) - np.log(2)))},
            "Skeleton steeper": {"rise": self.rise**1.5},
            "Skeleton flatter": {"rise": self.rise ** (1 / 1.5)},
        }


def _past(peak: int, doses: int) -> Ints:
    """How many levels each dose is above the peak; negative below it."""
    return np.arange(doses) - peak


class Plateaus(SkeletonSet):
    """The response levels off at each dose in turn. At the last, it rises throughout."""

    word: ClassVar[str] = "plateau from"
    type: Literal["plateaus"] = "plateaus"

    def log_odds(self, doses: int) -> dict[int, Floats]:
        return {row: np.log(self.rise) * np.minimum(_past(row, doses), 0) for row in range(doses)}


class Umbrellas(SkeletonSet):
    """The response peaks at each dose but the last in turn, and then falls."""

    word: ClassVar[str] = "peak at"
    type: Literal["umbrellas"] = "umbrellas"
    fall: OddsRatio = 1.6
    """The odds of a response shrink by this factor with each level past the peak."""

    def log_odds(self, doses: int) -> dict[int, Floats]:
        levels = {row: _past(row, doses) for row in range(doses - 1)}
        return {
            row: past * np.where(past < 0, np.log(self.rise), -np.log(self.fall))
            for row, past in levels.items()
        }
