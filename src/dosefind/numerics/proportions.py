"""One proportion's exact interval, and the difference of two."""

import numpy as np
from scipy.special import betainc, betaincinv

_STEPS = np.arange(-200, 201) / 64
_ANGLES = np.pi / 2 * np.sinh(_STEPS)
_NODES = 1 / (1 + np.exp(-2 * _ANGLES))
_WEIGHTS = np.pi / 256 * np.cosh(_STEPS) / np.cosh(_ANGLES) ** 2
"""The tanh-sinh rule on 0 to 1, which copes with a singularity at either end."""


def exact_interval(events: int, patients: int, level: float) -> tuple[float, float]:
    """Clopper and Pearson's: each limit leaves (1 − level) / 2 in a binomial tail."""
    tail, others = (1 - level) / 2, patients - events
    lower = betaincinv(events, others + 1, tail) if events else 0.0
    upper = betaincinv(events + 1, others, 1 - tail) if others else 1.0
    return float(lower), float(upper)


def exceeds(first: tuple[float, float], second: tuple[float, float], margin: float) -> float:
    """P(X > Y + margin), for independent X ~ Beta(first) and Y ~ Beta(second), and margin ≥ 0.

    The integral is over the quantiles of the narrower one, so that the integrand is smooth.
    """
    if sum(first) > sum(second):  # X > Y + m just when 1 − Y > 1 − X + m.
        first, second = second[::-1], first[::-1]
    reach = betainc(*second, 1 - margin)
    room = np.maximum(1 - margin - betaincinv(*second, reach * _NODES), 0)
    return float(np.clip(reach * _WEIGHTS @ betainc(first[1], first[0], room), 0, 1))
