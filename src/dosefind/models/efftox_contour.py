"""EffTox's trade-off between the response rate r and the DLT rate p (Thall, Cook and Estey 2006).

    utility = 1 − [((1 − r) / (1 − r₀))^k + (p / p₁)^k]^(1 / k)

It is 1 for a dose that always works and never harms, and 0 at three pairs of rates that the
clinicians find equally desirable: (r₀, 0), (1, p₁) and one between them, which sets the power k.
"""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from dosefind.core.arrays import Floats
from dosefind.core.settings import Probability, Settings
from dosefind.core.wording import setting

POWERS = (0.1, 50.0)
"""Beyond these the contour is a corner, and one of the two rates no longer counts."""


class Contour(Settings):
    response_if_no_dlt: Probability = Field(title="Response rate worth having with no DLTs")
    dlt_if_all_respond: Probability = Field(title="DLT rate worth bearing if all respond")
    response: Probability = Field(title="Response rate of a third, equally desirable pair")
    dlt: Probability = Field(title="Its DLT rate")

    @model_validator(mode="after")
    def _check_third_pair(self) -> Self:
        if self.response <= self.response_if_no_dlt or self.dlt >= self.dlt_if_all_respond:
            raise ValueError(
                f"response = {self.response:g} with dlt = {self.dlt:g} cannot be as desirable as "
                f"the other two pairs. Write a response above {self.response_if_no_dlt:g} and a "
                f"dlt below {self.dlt_if_all_respond:g}."
            )
        if not self._excess(POWERS[0]) > 0 > self._excess(POWERS[1]):
            raise ValueError(
                f"response = {self.response:g} with dlt = {self.dlt:g} bends the contour into a "
                "corner. Write a pair nearer the line between the other two."
            )
        return self

    def _excess(self, power: float) -> float:
        """0 where the third pair lies on the contour. It falls as the power rises."""
        failure = (1 - self.response) / (1 - self.response_if_no_dlt)
        return float(failure**power + (self.dlt / self.dlt_if_all_respond) ** power - 1)

    @cached_property
    def power(self) -> float:
        low, high = POWERS
        while low < (middle := (low + high) / 2) < high:
            low, high = (middle, high) if self._excess(middle) > 0 else (low, middle)
        return middle

    def utility(self, dlt: Floats, response: Floats) -> Floats:
        failure = np.maximum(1 - response, 0) / (1 - self.response_if_no_dlt)
        harm = np.maximum(dlt, 0) / self.dlt_if_all_respond
        return np.asarray(1 - (failure**self.power + harm**self.power) ** (1 / self.power))

    @property
    def steepest(self) -> float:
        """How far the utility moves for each unit that both rates move.

        With a power of 1 or more this is a bound. With less, it is the slope mid-contour.
        """
        along_axes = 1 / (1 - self.response_if_no_dlt) + 1 / self.dlt_if_all_respond
        return float(along_axes * 2 ** max(1 / self.power - 1, 0))

    def in_words(self) -> str:
        return (
            f"The utility is 0 at three equally desirable pairs of rates: "
            f"{setting(self.response_if_no_dlt)} responses with no DLTs, "
            f"{setting(self.response)} with {setting(self.dlt)} DLTs, and 100% with "
            f"{setting(self.dlt_if_all_respond)} DLTs. It is 1 at 100% with none."
        )

    def formula(self) -> str:
        power = f"{self.power:.6g}"
        return (
            f"u(r, p) = 1 − [((1 − r) / {1 - self.response_if_no_dlt:.10g})^{{{power}}} + "
            f"(p / {self.dlt_if_all_respond:.10g})^{{{power}}}]^{{1 / {power}}}"
        )
