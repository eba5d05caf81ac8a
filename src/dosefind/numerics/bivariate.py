"""The probability of two events whose latent normal variables are correlated."""

import numpy as np
from scipy.special import ndtri

from dosefind.core.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


def both_events(first: Floats, second: Floats, correlation: Floats) -> Floats:
    """Φ₂(Φ⁻¹(first), Φ⁻¹(second); ρ), by Plackett's (1954) integral over arcsin ρ."""
    h, k = (ndtri(np.clip(p, 1e-300, 1 - 1e-16))[..., None] for p in (first, second))
    end = np.arcsin(correlation)[..., None]
    angle = end * (_NODES + 1) / 2
    density = np.exp(-(h * h + k * k - 2 * h * k * np.sin(angle)) / (2 * np.cos(angle) ** 2))
    both = first * second + (density * end) @ _WEIGHTS / (4 * np.pi)
    return np.asarray(np.clip(both, np.maximum(first + second - 1, 0), np.minimum(first, second)))
