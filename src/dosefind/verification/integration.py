"""Two more ways to integrate a posterior of one or two parameters: a grid, and SciPy's own.

Neither uses `dosefind.numerics`. Both follow the density further out than an analysis does.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb, log
from typing import TypeAlias

import numpy as np

from dosefind.core.arrays import Floats

Points: TypeAlias = Sequence[Floats] | Floats
"""An array for each parameter. Their shapes broadcast."""

DEPTH = 45.0
"""The range ends where the log density is this far below its peak."""
GOAL = 1e-8
MAX_NODES = 3_000_000
MAX_PREDICTED = 3
"""Predictive probabilities are integrated for 0 to this many DLTs."""


@dataclass(frozen=True, kw_only=True)
class Integrals:
    log_evidence: float
    mean: Floats
    square: Floats
    """E(p²)"""
    below: Floats
    """(doses, cuts)"""
    predictive: Floats
    """(doses, counts of DLTs)"""
    parameters: Floats
    """Their posterior means."""
    error: float


class Surface(ABC):
    """A posterior on (inner, outer), where p at every dose is monotone in the inner parameter."""

    rising: bool = True
    outer_bracket: tuple[float, float] | None = None
    """A range sure to hold the outer parameter; None if there is only the inner one."""

    @abstractmethod
    def inner_bracket(self, outer: Floats) -> tuple[Floats, Floats]: ...

    @abstractmethod
    def log_joint(self, points: Points) -> Floats:
        """log(likelihood × prior), with every constant of the prior."""

    @abstractmethod
    def curves(self, points: Points) -> Floats:
        """p, with the doses on a new first axis."""

    @abstractmethod
    def crossing(self, cuts: Floats, outer: Floats) -> Floats:
        """(doses, cuts, outer): the inner parameter at which p equals each cut in (0, 1)."""


def cohort_terms(p: Floats, size: int) -> list[Floats]:
    """The binomial probabilities of 0, 1, ... DLTs."""
    counts = range(min(size, MAX_PREDICTED) + 1)
    return [comb(size, k) * p**k * (1 - p) ** (size - k) for k in counts]


def _zoom(
    heights: Callable[[Floats], Floats], low: Floats, high: Floats, depth: float
) -> tuple[Floats, Floats, Floats]:
    """Shrink each bracket onto all that lies within `depth` of its summit; also give the summit."""
    for _ in range(60):
        places = np.linspace(low, high, 33)
        values = heights(places)
        summit, spacing = values.max(axis=0), places[1] - places[0]
        kept = np.where(values >= summit - depth, places, np.nan)
        width = high - low
        low, high = np.fmin.reduce(kept) - spacing, np.fmax.reduce(kept) + spacing
        if ((high - low > width / 2) | (summit < -1e11) | (depth == 0) & (spacing < 0.1)).all():
            break
    return low, high, summit


@dataclass(frozen=True, kw_only=True)
class Axis:
    """x = centre + scale × sinh(first + span × t), for t from 0 to 1: dense around the mode."""

    centre: Floats
    scale: Floats
    first: Floats
    span: Floats
    summit: Floats

    @classmethod
    def find(cls, heights: Callable[[Floats], Floats], low: Floats, high: Floats) -> "Axis":
        low, high, _ = _zoom(heights, low, high, DEPTH)
        left, right, summit = _zoom(heights, low, high, 0)
        centre, scale = (left + right) / 2, np.clip((high - low) / 10, 1e-12, 3)
        first, last = np.arcsinh((low - centre) / scale), np.arcsinh((high - centre) / scale)
        span = np.maximum(last - first, 1e-12)
        return cls(centre=centre, scale=scale, first=first, span=span, summit=summit)

    def at(self, t: Floats) -> tuple[Floats, Floats]:
        """x and dx/dt."""
        u = self.first + self.span * t
        return self.centre + self.scale * np.sinh(u), self.scale * self.span * np.cosh(u)

    def place(self, x: Floats) -> Floats:
        u = np.arcsinh(np.clip(x - self.centre, -1e290, 1e290) / self.scale)
        return np.asarray(np.clip((u - self.first) / self.span, 0, 1))


class Integrator:
    def __init__(self, surface: Surface, cuts: Floats, size: int) -> None:
        """`cuts` are probabilities, (doses, cuts), and `size` is that of a future cohort."""
        self._surface, self._cuts, self._size = surface, cuts, size
        self._outer = None
        if surface.outer_bracket:
            low, high = np.array(surface.outer_bracket)[:, None]
            self._outer = Axis.find(lambda b: self._inner(b.ravel()).summit[:, None], low, high)
        self._peak = float((self._outer or self._inner(np.zeros(1))).summit[0])

    def _inner(self, outer: Floats) -> Axis:
        surface = self._surface
        return Axis.find(lambda x: surface.log_joint((x, outer)), *surface.inner_bracket(outer))

    def _rows(self, t: Floats) -> tuple[Floats, Floats]:
        return self._outer.at(t) if self._outer else (np.zeros(1), np.ones(1))

    def _density(self, axis: Axis, t: Floats, outer: Floats) -> tuple[Floats, Floats]:
        inner, stretch = axis.at(t)
        height = self._surface.log_joint((inner, outer)) - self._peak
        return inner, np.exp(np.maximum(height, -200)) * stretch

    def _crossings(self, axis: Axis, outer: Floats) -> Floats:
        """(doses × cuts, rows)"""
        inside = np.where((self._cuts > 0) & (self._cuts < 1), self._cuts, 0.5)
        return axis.place(self._surface.crossing(inside, outer)).reshape(-1, len(outer))

    def _moments(self, inner: Floats, outer: Floats) -> Floats:
        """1, the parameters, and at each dose p, p² and the cohort's terms."""
        p = self._surface.curves((inner, outer))
        return np.vstack(
            [np.ones(len(inner)), inner, outer, p, p * p, *cohort_terms(p, self._size)]
        )

    def _integrals(self, sums: Floats, error: float) -> Integrals:
        """From the integrals of `_moments`, then those up to each crossing."""
        shares, cuts = sums / sums[0], self._cuts
        moments, below = shares[3 : -cuts.size].reshape(-1, len(cuts)), shares[-cuts.size :]
        below = (below if self._surface.rising else 1 - below).reshape(cuts.shape)
        return Integrals(
            log_evidence=self._peak + log(sums[0]),
            mean=moments[0],
            square=moments[1],
            below=np.where((cuts <= 0) | (cuts >= 1), cuts >= 1, below),
            predictive=moments[2:].T,
            parameters=shares[1 : 3 if self._outer else 2],
            error=error,
        )

    def on_grid(self) -> Integrals:
        """Halve the spacing of an even grid, each way in turn, until nothing moves."""
        nodes, rows = (401, 101) if self._outer else (4001, 1)
        sums, errors = self._grid(nodes, rows), [np.inf, np.inf if self._outer else 0.0]
        while max(errors) > GOAL and (2 * nodes * rows <= MAX_NODES):
            way = int(errors[1] > errors[0])
            nodes, rows = (nodes, 2 * rows - 1) if way else (2 * nodes - 1, rows)
            earlier, sums = sums, self._grid(nodes, rows)
            change = np.abs(sums - earlier) / (sums[0] + np.abs(sums))
            # A spline's error falls sixteenfold with each halving.
            errors[way] = float(change.max()) * (2 if way else 0.25)
        return self._integrals(sums, sum(errors))

    def _grid(self, nodes: int, rows: int) -> Floats:
        """The trapezoid rule, with a cubic spline for the area up to each crossing."""
        from scipy.interpolate import CubicSpline

        outer, stretch = self._rows(np.linspace(0, 1, rows))
        axis, t = self._inner(outer), np.linspace(0, 1, nodes)
        inner, density = self._density(axis, t[:, None], outer)
        density *= stretch / max(rows - 1, 1)
        places = self._crossings(axis, outer)
        cells = np.minimum((places * (nodes - 1)).astype(int), nodes - 2)
        pieces = CubicSpline(t, density).antiderivative().c[:, cells, np.arange(rows)]
        areas = np.polyval(pieces, places - t[cells]).sum(axis=1)
        # On smooth integrands the trapezoid rule needs far fewer nodes than the spline does.
        inner, density = inner[::4], density[::4]
        kept = density > 1e-15 * density.max()
        columns = inner[kept], np.broadcast_to(outer, inner.shape)[kept], density[kept]
        parts = np.array_split(np.array(columns), 1 + kept.sum() // 2000, axis=1)
        moments = sum(self._moments(a, b) @ mass for a, b, mass in parts)
        return np.concatenate([moments * 4 / (nodes - 1), areas])

    def adaptively(self) -> Integrals:
        """Gauss-Kronrod with SciPy's subdivision, nested where there are two parameters."""
        from scipy.integrate import cubature

        rough = self._grid(201, 41 if self._outer else 1)
        scale, errors = rough[0] + np.abs(rough), [0.0]

        def across(t: Floats) -> Floats:
            outer, stretch = self._rows(t.ravel())
            axis = self._inner(outer)
            ends = self._crossings(axis, outer)
            order = ends.argsort(axis=0)
            edges = np.vstack([np.zeros(len(outer)), np.take_along_axis(ends, order, axis=0)])
            widths = np.diff(edges, axis=0)

            def smooth(s: Floats) -> Floats:
                inner, density = self._density(axis, s, outer)
                values = self._moments(inner.ravel(), np.tile(outer, len(s))) * density.ravel()
                return np.moveaxis(values.reshape(-1, *inner.shape), 0, 1)

            def between_crossings(s: Floats) -> Floats:
                return self._density(axis, edges[:-1] + widths * s[:, None], outer)[1] * widths

            def integral(of: Callable[[Floats], Floats], unit: Floats) -> Floats:
                found = cubature(
                    lambda s: of(s) * (stretch / unit), [0], [1], rtol=0, atol=GOAL,
                    max_subdivisions=40 if self._outer else 400,
                )  # fmt: skip
                errors.append(float(found.error.max()))
                return np.asarray(found.estimate * unit)

            areas = np.empty_like(ends)
            np.put_along_axis(areas, order, integral(between_crossings, scale[:1]).cumsum(0), 0)
            moments = integral(smooth, scale[: -len(ends), None])
            return np.asarray(np.vstack([moments, areas]).T / scale)

        if not self._outer:
            return self._integrals(across(np.zeros(1))[0] * scale, 2 * max(errors))
        found = cubature(across, [0], [1], rtol=0, atol=10 * GOAL, max_subdivisions=40)
        error = max(errors) + float(found.error.max())
        return self._integrals(found.estimate * scale, 2 * error)
