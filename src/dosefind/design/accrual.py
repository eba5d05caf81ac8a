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
_OF_SIZES = {"cohort_sizes", "cohort_probabilities"}
"""The keys that need no calendar."""
MAX_LOST = 0.8
MONTH = 365.25 / 12
"""In days."""


class Accrual(Settings):
    gap: Positive | None = None
    """Mean days between arrivals."""
    window: Positive | None = None
    """Days of the DLT window, for a design without [followup]."""
    response_window: Positive | None = None
    """With [efficacy]: days from a patient's first dose until the response outcome is known."""
    arrivals: Literal["poisson", "fixed", "uniform"] = "poisson"
    when_closed: Literal["wait", "lost"] = "wait"
    """What becomes of a patient who arrives when there is no place."""
    not_evaluable: Share = 0
    """The share found at the end of the window to have no outcome, whatever it would have been."""
    dropout: Share = 0
    """The share who go off study, on a day that is uniform over the window."""
    onset: Literal["uniform", "weibull"] = "uniform"
    late_share: Probability | None = None
    """For a Weibull onset: the share of DLTs that fall in the second half of the window."""
    cohort_sizes: Annotated[Listed[Count], Increasing] | None = None
    """Each cohort's size is drawn from these, in place of `cohort_size`."""
    cohort_probabilities: Listed[Share] | None = None
    """Of each size; by default equal."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.gap is None and (not self.cohort_sizes or self.given - _OF_SIZES):
            raise ValueError("gap is missing. Give the mean days between arrivals, as in gap = 14.")
        if self.gap is not None and self.gap > 1e6:
            raise ValueError(f"a gap of {show(self.gap)} is too long. Give it in days.")
        if (longest := max(self.window or 0, self.response_window or 0)) > 1e6:
            raise ValueError(f"a window of {show(longest)} is too long. Give it in days.")
        if self.not_evaluable + self.dropout > MAX_LOST:
            raise ValueError(
                f"not_evaluable and dropout come to {self.not_evaluable + self.dropout:g} of the "
                f"patients, which passes the limit of {MAX_LOST}. For 10%, write 0.1."
            )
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

    @property
    def loses_patients(self) -> bool:
        """May a patient end with no outcome?"""
        return bool(self.not_evaluable or self.dropout)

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
        if self.arrivals == "uniform":
            return np.asarray(uniforms.astype(float) * (2 * (self.gap or 0)))
        return np.asarray(np.log1p(-uniforms.astype(float)) * -(self.gap or 0))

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
        elif self.arrivals == "uniform":
            arrivals = f"at gaps that are uniform from 0 to {2 * (self.gap or 0):g} days"
        onset = "uniform over the window"
        if self.late_share:
            onset = f"Weibull, with {setting(self.late_share)} in the second half of the window"
        closed = "is lost" if self.when_closed == "lost" else "waits, and accrual pauses"
        late = self.response_window
        return (
            f"Patients arrive {arrivals}. One for whom there is no place {closed}. The onset of "
            f"DLTs is {onset}."
        ) + (f" A response outcome is known {late:g} days after the first dose." if late else "")

    def describe_losses(self) -> str:
        shares = {
            "are found at the end of the window not to be evaluable": self.not_evaluable,
            "go off study within the window, unless a DLT comes first": self.dropout,
        }
        said = [f"{setting(share)} {what}" for what, share in shares.items() if share]
        return f"Of the patients, {listed(said)}." if said else "Every patient is evaluable."

    def describe_sizes(self) -> str:
        sizes = (f"{size} ({chance:.3g})" for size, chance in self.size_chances.items())
        return f"Cohort sizes are random, with these probabilities: {listed(sizes)}."
