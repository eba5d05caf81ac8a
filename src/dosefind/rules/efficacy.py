"""The [efficacy] table: what each outcome is worth, and when a dose is futile."""

from typing import Annotated, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from dosefind.core.arrays import Floats
from dosefind.core.responses import chances
from dosefind.core.settings import Number, OrOff, Probability, Settings, require

Worth: TypeAlias = Annotated[
    Number, require(lambda v: 0 <= v <= 100, "{} is out of range. Write a number from 0 to 100.")
]


class Utility(Settings):
    """What a patient's outcome is worth, from 0 to 100 (Lin and others 2020)."""

    response: Worth = 100
    """A response and no DLT."""
    both: Worth = 60
    neither: Worth = 40
    dlt: Worth = 0
    """A DLT and no response."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        between = sorted([self.both, self.neither])
        if (
            not self.dlt <= between[0] <= between[1] <= self.response
            or self.response < self.dlt + 1
        ):
            raise ValueError(
                f"{self} would reward a DLT or the lack of a response. Make response the largest "
                "and dlt the smallest, as in response = 100, both = 60, neither = 40, dlt = 0."
            )
        return self

    def __str__(self) -> str:
        return ", ".join(f"{key} = {value:g}" for key, value in self)

    @property
    def interaction(self) -> float:
        """What a DLT with a response is worth beyond the two effects added up. Usually it is 0."""
        return self.both + self.neither - self.response - self.dlt

    def expected(self, dlt: Floats, response: Floats, both: Floats | None = None) -> Floats:
        """Σ utility × probability. Without the rate of `both`, the outcomes are independent."""
        b, t, e, n = chances(dlt, response, dlt * response if both is None else both)
        return np.asarray(self.both * b + self.dlt * t + self.response * e + self.neither * n)

    @property
    def steepest(self) -> float:
        """The most that `expected` can change, for each unit that both rates change."""
        of_dlt = max(self.response - self.both, self.neither - self.dlt)
        return of_dlt + max(self.response - self.neither, self.both - self.dlt)

    def in_words(self) -> str:
        return (
            f"A response alone is worth {self.response:g}, a response with a DLT {self.both:g}, "
            f"neither {self.neither:g}, and a DLT alone {self.dlt:g}."
        )


class Efficacy(Settings):
    at_least: Probability = Field(0.25, title="Lowest response rate of interest")
    futile: OrOff[Probability] = Field(0.9, title="Futile if P(a lower rate) is above")
    utility: Utility = Field(default_factory=Utility)
    explore: OrOff[Worth] = Field(None, title="Bonus in utility for an untried dose")
    """For the next cohort, a dose with n patients gains explore / √(n + 1) in utility."""
