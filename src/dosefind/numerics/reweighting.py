"""Posterior sums for many trials at once, on nodes that stay fixed.

    masses = exp(log_prior + log_terms @ counts),   sums = columns @ masses

That is two matrix products and an exponential, for a quadrature grid and for a sample alike.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import Floats, Ints
from dosefind.numerics.blocks import blocks

MANY_NODES = 400
"""From here on it pays to leave out the nodes on which a block of similar trials has no mass."""
BLOCK_NODES = 2048
"""A sample is taken so many nodes at a time, which keeps their masses in the cache."""
LEAST_LOG = -1e6
"""Lower terms are raised to this, so that they stay finite in single precision."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Sums:
    """Trials are on the last axis."""

    columns: Floats
    total: Floats
    """The sum of the masses. Like `columns`, it is over exp(shift)."""
    shift: Floats
    squares: Floats
    """The sum of their squares, on that scale. For a sample only."""
    clipped: Floats
    """The most that the masses which were clipped or left out could be, as a share of the total."""

    @cached_property
    def means(self) -> Floats:
        return self.columns / self.total


class Nodes:
    """A grid or, with `sample`, a set of nodes too large to take whole. Nodes are on the last axis.

    A log mass is kept within ±`log_range` of its trial's shift, clear of subnormal numbers, which
    are a hundred times slower.
    """

    def __init__(
        self,
        log_terms: Sequence[Floats],
        log_prior: Floats,
        columns: Sequence[NDArray[Any]],
        dtype: type[np.floating],
        log_range: float,
        sample: bool = False,
    ) -> None:
        self.count, self._dtype, self._range = len(log_prior), dtype, log_range
        # A grid's nodes are picked out by row. A sample's are summed along, for a few trials.
        self._order: Literal["C", "F"] = "F" if sample else "C"
        ones = np.ones(self.count, dtype)
        # The last two terms multiply 1 and minus the shift. The first column gives the total.
        self._blocks = [
            (self._table([*log_terms, log_prior, ones], part), self._table([ones, *columns], part))
            for part in blocks(self.count, 1, BLOCK_NODES if sample else self.count)
        ]
        for logs, _ in self._blocks:
            np.maximum(logs, LEAST_LOG, out=logs)

    def _table(self, arrays: Sequence[NDArray[Any]], nodes: slice) -> Floats:
        """(nodes, rows of the arrays)"""
        parts = [np.atleast_2d(array)[:, nodes] for array in arrays]
        table = np.empty((parts[0].shape[1], sum(map(len, parts))), self._dtype, self._order)
        with np.errstate(over="ignore"):
            np.concatenate(parts, out=table.T)
        return table

    def reweigh(
        self,
        counts: Sequence[Ints],
        factors: Callable[[Ints | slice], Iterable[Floats]] | None = None,
        *,
        ceiling: Floats | None = None,
        neglect: float = 0,
    ) -> Sums:
        """`counts` has an array of (terms, trials) for each of `log_terms`.

        `factors` gives, for some of the trials, arrays of (1 + k, trials). Each multiplies the
        masses by that combination of 1 and the first k columns. A sample needs a `ceiling` on each
        log-likelihood. A grid finds each peak, and may leave out a share `neglect` of the mass.
        """
        dtype, trials, (logs, columns) = self._dtype, counts[0].shape[1], self._blocks[0]
        terms = np.vstack([*counts, np.ones(trials), np.zeros(trials)], dtype=dtype)
        sparse = neglect > 0 and self.count >= MANY_NODES and trials > 1
        shift, faint = np.empty(trials, dtype) if ceiling is None else ceiling, -self._range
        if sparse:
            alike = self._rough_peaks(terms, shift).argsort(kind="stable")
            faint = max(float(np.log(neglect / self.count)), faint)
        if sparse or ceiling is not None:
            terms[-1] = -shift
        sums = np.empty((columns.shape[1], trials), dtype if ceiling is None else float)
        squares, least, most = np.zeros(trials), dtype(-self._range), dtype(self._range)
        for part in blocks(trials, min(len(logs), 1 << 12), 1 << (18 if sparse else 17)):
            some = alike[part] if sparse else part
            multipliers = [each.astype(dtype) for each in factors(some)] if factors else []
            for place, (logs, columns) in enumerate(self._blocks):
                masses = np.matmul(logs, terms[:, some], order=self._order)
                if sparse:
                    kept = np.flatnonzero((masses > faint).any(axis=1))
                    masses, columns = masses.take(kept, axis=0), columns.take(kept, axis=0)
                elif ceiling is None:
                    masses -= masses.max(axis=0, out=shift[part])
                np.exp(masses.clip(least, most, out=masses), out=masses)
                for each in multipliers:
                    masses *= np.matmul(columns[:, : len(each)], each, order=self._order)
                block = columns.T @ masses
                sums[:, some] = sums[:, some] + block if place else block
                if ceiling is not None:
                    squares[some] += np.vecdot(masses.T, masses.T)
        total = np.maximum(sums[0], np.finfo(dtype).tiny, dtype=float)
        clipped = self.count * np.exp(faint) / total  # Faint masses were raised, or left out.
        if sparse:  # And any far above the rough peak was lowered.
            clipped += sums[0] * np.exp(3 - self._range)
        return Sums(columns=sums[1:], total=total, shift=shift, squares=squares, clipped=clipped)

    def _rough_peaks(self, terms: Floats, peaks: Floats) -> Ints:
        """Fill in each trial's greatest log mass on a few of the nodes, and return its place."""
        few, places = self._blocks[0][0][:: min(self.count // 100, 11) | 1].T.copy(), []
        for part in blocks(len(peaks), few.shape[1], 1 << 17):
            logs = terms[:, part].T @ few
            places.append(logs.argmax(axis=1))
            peaks[part] = logs[np.arange(len(logs)), places[-1]]
        return np.concatenate(places)
