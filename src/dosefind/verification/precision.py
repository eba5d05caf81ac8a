"""How far a probability from a sampler can be trusted."""

from dataclasses import dataclass
from math import sqrt

from scipy.special import ndtri

from dosefind.core.arguments import numbers, probabilities
from dosefind.core.errors import InputError
from dosefind.core.settings import show

SURE = 0.999
"""How sure MCMC must be of its side of a cutoff, to confirm a decision. That is 3.09 MCSE."""


@dataclass(frozen=True, kw_only=True)
class SampledProbability:
    estimate: float
    mcse: float

    def distance(self, value: float) -> float:
        """From the value to the estimate, in MCSE."""
        return (self.estimate - _probability("value", value)) / self.mcse

    def stable(self, cutoff: float) -> bool:
        """Is it clear which side of the cutoff the probability lies on?"""
        return bool(abs(self.distance(_probability("cutoff", cutoff))) > ndtri(SURE))


def sampled_probability(estimate: float, ess: float) -> SampledProbability:
    """A share of draws, with its Monte Carlo standard error √(p (1 − p) / ESS).

    Args:
        estimate: The share of draws, from any sampler. It lies between 0 and 1.
        ess: The effective sample size of that share.

    Example:
        >>> dosefind.sampled_probability(0.654, ess=10_000).stable(cutoff=0.653)
        False
    """
    share, size = _probability("estimate", estimate, ends=False), numbers("ess", ess)
    if size.size != 1 or not 1 <= size.item() <= 1e15:
        raise InputError(f"ess: {show(ess)} is not a number of draws. Write one such as 4000.")
    return SampledProbability(estimate=share, mcse=sqrt(share) * sqrt((1 - share) / size.item()))


def _probability(name: str, value: float, ends: bool = True) -> float:
    found = probabilities(name, value, ends=ends)
    if found.size != 1:
        raise InputError(f"{name}: {show(value)} is several numbers. Give one.")
    return float(found.item())
