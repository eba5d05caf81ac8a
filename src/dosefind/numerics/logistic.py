"""The logistic function on large arrays, with the fewest passes and temporaries."""

import numpy as np

from dosefind.core.arrays import Floats

MAX_LOGIT = 80
"""Beyond this, odds would overflow in single precision."""


def log_p_and_q(logit: Floats) -> tuple[Floats, Floats]:
    """log p and log(1 − p), to an absolute error of a few units in the last place of 1."""
    log_p = logit.clip(-np.inf, 0)  # Several times as fast as `minimum`.
    log_q = log_p - logit
    shared = log_p + log_q
    # Beyond 40 the term is lost anyway, and subnormal numbers are slow.
    np.exp(shared.clip(-40, 0, out=shared), out=shared)
    shared += 1
    np.log(shared, out=shared)
    log_p -= shared
    log_q -= shared
    return log_p, log_q


def inverse_logit(logit: Floats) -> Floats:
    odds = np.clip(logit, -700, 700)
    np.exp(odds, out=odds)
    odds /= 1 + odds
    return odds
