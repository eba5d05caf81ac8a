"""Composite Gauss-Legendre quadrature that can also integrate up to any cut.

Summing an indicator over nodes converges like 1/n. Here the density on each panel is the polynomial
through its nodes, which converges geometrically, and a tail area is that polynomial's integral.
"""

from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre

from dosefind.core.arrays import Floats, Ints

ORDER = 20
_NODES, _WEIGHTS = legendre.leggauss(ORDER)
_DEGREES = np.arange(ORDER)


def _legendre_in_powers() -> Floats:
    """Row k holds the coefficients of P_k, from k P_k = (2k − 1) u P_(k−1) − (k − 1) P_(k−2)."""
    rows = np.eye(ORDER)
    for k in range(2, ORDER):
        rows[k] = ((2 * k - 1) * np.roll(rows[k - 1], 1) - (k - 1) * rows[k - 2]) / k
    return rows


# Two steps, never their product: the large entries of the second must meet only the small
# high-order coefficients that the first gives, or rounding costs six digits.
_TO_LEGENDRE = legendre.legvander(_NODES, ORDER - 1) * _WEIGHTS[:, None] * (_DEGREES + 0.5)
_TO_POWERS = _legendre_in_powers()
_INTEGRAL_AND_VALUE = np.stack([1 / (_DEGREES + 1), np.ones(ORDER)])
_FROM_LEFT_END = (-1.0) ** _DEGREES / (_DEGREES + 1)


def panel_nodes(low: Floats, high: Floats, panels: int) -> Floats:
    """(rows, panels × ORDER): the nodes of equal panels on each range."""
    return low[:, None] + (high - low)[:, None] * _places(panels)


@lru_cache(maxsize=64)
def _places(panels: int) -> Floats:
    return (np.arange(panels)[:, None] + (_NODES + 1) / 2).ravel() / panels


class Panels:
    """A density in each row, given at `panel_nodes`. The areas of all rows sum to 1."""

    def __init__(self, low: Floats, high: Floats, density: Floats) -> None:
        self.low, self.high = low, high
        self.count = density.shape[1] // ORDER
        self._half = (high - low) / (2 * self.count)
        scaled = (density * self._half[:, None]).reshape(-1, ORDER)
        self.total = float((scaled @ _WEIGHTS).sum())
        """The area of the density as it was given."""
        scaled /= self.total
        self._legendre = scaled @ _TO_LEGENDRE
        self.masses: Floats = (scaled * _WEIGHTS).reshape(density.shape)
        # What the series leaves out is no more than its last two terms, and ∫P_k is under 2/k^1.5.
        self.error = float(np.abs(self._legendre[:, -2:]).sum()) * 2 / ORDER**1.5

    @cached_property
    def areas(self) -> Floats:
        return np.asarray(self.masses.sum(axis=1))

    @cached_property
    def _polynomials(self) -> tuple[Floats, Floats]:
        powers = self._legendre @ _TO_POWERS
        areas = 2 * self._legendre[:, 0].reshape(-1, self.count)
        before = (areas.cumsum(axis=1) - areas).ravel()
        return np.ascontiguousarray(powers.T), before + powers @ _FROM_LEFT_END

    def up_to(self, rows: Ints | int, cuts: Floats) -> tuple[Floats, Floats]:
        """The area below each cut in its row, and the density there. The arguments broadcast."""
        coefficients, constant = self._polynomials
        half = self._half[rows]
        place = np.minimum(np.maximum((cuts - self.low[rows]) / (2 * half), 0), self.count)
        panel = np.minimum(place.astype(np.intp), self.count - 1)
        index = (rows * self.count + panel).ravel()
        u = (2 * (place - panel) - 1).ravel()
        terms = _powers(u)
        terms *= coefficients.take(index, axis=1)
        integral, value = _INTEGRAL_AND_VALUE @ terms
        area = constant[index] + u * integral
        return area.reshape(place.shape), value.reshape(place.shape) / half

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Ints, Floats]:
        """Rows and points, by inversion: Newton steps from the node that holds each draw."""
        reached, levels = self.masses.cumsum(), rng.random(size)
        places = np.minimum(reached.searchsorted(levels), len(reached) - 1)
        rows, nodes = np.divmod(places, self.masses.shape[1])
        levels -= (self.areas.cumsum() - self.areas)[rows]
        # Gauss nodes interlace the partial sums of their masses, so the neighbours are a bracket.
        edges = np.concatenate([[0], _places(self.count), [1]])
        before, x, after = self.low[rows] + (self.high - self.low)[rows] * edges[nodes + np.c_[0:3]]
        for _ in range(3):
            area, density = self.up_to(rows, x)
            x = np.clip(x + (levels - area) / np.maximum(density, 1e-200), before, after)
        return rows, x


def _powers(u: Floats) -> Floats:
    """(ORDER, points): u⁰, u¹, ..., by doubling."""
    if len(u) < 100:
        return np.vander(u, ORDER, increasing=True).T
    powers = np.empty((ORDER, len(u)))
    powers[0], powers[1] = 1, u
    known = 2
    while known < ORDER:
        more = min(known - 1, ORDER - known)
        np.multiply(powers[1 : more + 1], powers[known - 1], out=powers[known : known + more])
        known += more
    return powers
