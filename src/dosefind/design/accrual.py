"""The [accrual] table: how patients arrive, and when their DLTs fall. Only simulation uses it."""

from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from dosefind.core.arrays import Floats, Ints
from dosefind.core.settings import (
    Count,
    Increasing,
    Listed,
    Positive,
    Probability,
    Settings,
    Share,
    show,
)
from dosefind.core.wording import listed, setting

_SURE = 1e-9
"""A Weibull curve cannot reach a probability of 0 or 1, so it comes this near."""


class Accrual(Settings):
    gap: Positive | None = None
    """Mean days between arrivals."""
    arrivals: Literal["poisson", "fixed"] = "poisson"
    onset: Literal["uniform", "weibull"] = "uniform"
    late_share: Probability | None = None
    """For a Weibull onset: the share of DLTs that fall in the second half of the window."""
    cohort_sizes: Annotated[Listed[Count], Increasing] | None = None
    """Each cohort's size is drawn from these, in place of `cohort_size`."""
    cohort_probabilities: Listed[Share] | None = None
    """Of each size; by default equal."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gap is None and (not self.cohort_sizes or {"arrivals", "onset"} & self.given):
            raise ValueError("gap is missing. Give the mean days between arrivals, as in gap = 14.")
        if self.gap is not None and self.gap > 1e6:
            raise ValueError(f"a gap of {show(self.gap)} is too long. Give it in days.")
        if (self.onset == "weibull") != (self.late_share is not None):
            raise ValueError(
                'onset = "weibull" and late_share go together. Give both, such as late_share = 0.7 '
                "for 70% of DLTs in the second half of the window, or neither."
            )
        if (chances := self.cohort_probabilities) is None:
            return self
        if len(chances) != len(self.cohort_sizes or ()):
            raise ValueError(
                f"{len(chances)} cohort_probabilities for {len(self.cohort_sizes or ())} "
                "cohort_sizes. Give one for each size."
            )
        if abs(sum(chances) - 1) > 1e-6:
            raise ValueError(
                f"cohort_probabilities {show(chances)} sum to {sum(chances):.8g}. "
                "Make them sum to 1."
            )
        return self

    @property
    def given(self) -> set[str]:
        """The keys that differ from their defaults."""
        fields = type(self).model_fields
        return {key for key, field in fields.items() if getattr(self, key) != field.default}

    @cached_property
    def size_chances(self) -> dict[int, float]:
        """The probability of each cohort size; empty if sizes are not random."""
        sizes = self.cohort_sizes or ()
        chances = self.cohort_probabilities or [1.0] * len(sizes)
        return {size: c / sum(chances) for size, c in zip(sizes, chances, strict=True) if c}

    def sizes(self, uniforms: Floats) -> Ints:
        """A random cohort size for each uniform number."""
        edges = np.cumsum(list(self.size_chances.values()))[:-1]
        return np.array(list(self.size_chances))[edges.searchsorted(uniforms, side="right")]

    def gaps(self, uniforms: Floats) -> Floats:
        """Days from one arrival to the next, for each uniform number."""
        if self.arrivals == "fixed":
            return np.full(uniforms.shape, self.gap)
        return np.asarray(-np.log1p(-uniforms.astype(float)) * (self.gap or 0))

    def onsets(self, uniforms: Floats, truth: Floats) -> Floats:
        """When DLTs fall, as a share of the window, for patients whose uniform is under the truth.

        Each is the t at which F(t) equals the uniform, where F(1) = p. Uniform: F(t) = p t.
        Weibull: F(t) = 1 − (1 − p)^(t^k), with k such that F(1/2) = (1 − late_share) p.
        """
        if self.late_share is None:
            return np.asarray(uniforms / truth)
        p = np.clip(truth, _SURE, 1 - _SURE)
        shape = np.log2(np.log1p(-p) / np.log1p(-(1 - self.late_share) * p))
        return np.asarray((np.log1p(-uniforms / truth * p) / np.log1p(-p)) ** (1 / shape))

    def describe_calendar(self) -> str:
        arrivals = f"every {self.gap:g} days"
        if self.arrivals == "poisson":
            arrivals = f"at random (a Poisson process), on average {arrivals}"
        onset = "uniform over the window"
        if self.late_share:
            onset = f"Weibull, with {setting(self.late_share)} in the second half of the window"
        return f"Patients arrive {arrivals}. The onset of DLTs is {onset}."

    def describe_sizes(self) -> str:
        sizes = (f"{size} ({chance:.3g})" for size, chance in self.size_chances.items())
        return f"Cohort sizes are random, with these probabilities: {listed(sizes)}."
