"""Posterior sums for many trials at once, on nodes that stay fixed.

    masses = exp(log_prior + log_terms @ counts),   sums = columns @ masses

That is two matrix products and an exponential, for a quadrature grid and for a sample alike.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import Floats, Ints
from dosefind.numerics.blocks import blocks

MANY_NODES = 400
"""From here on it pays to leave out the nodes on which a block of similar trials has no mass."""
BLOCK_NODES = 2048
"""A sample is taken so many nodes at a time, which keeps their masses in the cache."""
BLOCK_CELLS = 1 << 17
"""So many masses stay in the cache."""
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
        return self.columns / self.total.astype(self.columns.dtype)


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
        self._blocks = []
        self._columns = 1 + sum(len(np.atleast_2d(array)) for array in columns)
        for part in blocks(self.count, 1, BLOCK_NODES if sample else self.count):
            logs = self._table([*log_terms, log_prior, ones], part)
            logs.clip(LEAST_LOG, np.inf, out=logs)
            kept, places = _varying(columns, part) if sample else (columns, None)
            table = self._table([ones[part], *kept], slice(None))
            self._blocks.append((logs, table, places))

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
        masses by 1 plus a combination of the first k columns. A sample needs a `ceiling` on each
        log-likelihood. A grid finds each peak, and may leave out `neglect` times its mass.
        """
        dtype, trials, logs = self._dtype, counts[0].shape[1], self._blocks[0][0]
        terms = np.vstack([*counts, np.ones(trials), np.zeros(trials)], dtype=dtype)
        sparse = neglect > 0 and self.count >= MANY_NODES and trials > 1
        shift, lost = np.empty(trials, dtype) if ceiling is None else ceiling, np.zeros(trials)
        if sparse:
            alike = self._rough_peaks(terms, shift).argsort(kind="stable")
        if sparse or ceiling is not None:
            terms[-1] = -shift
        sums = np.empty((self._columns, trials), dtype if ceiling is None else float)
        squares, least, most = np.zeros(trials), dtype(-self._range), dtype(self._range)
        order = "F" if sparse else self._order
        for part in blocks(trials, min(len(logs), 1 << (10 if sparse else 12)), BLOCK_CELLS):
            some = np.sort(alike[part]) if sparse else part
            multipliers, own = np.asarray(factors(some) if factors else [], dtype), terms[:, some]
            for place, (logs, columns, places) in enumerate(self._blocks):
                if sparse:
                    used = own.any(axis=1)
                    own, across = own[used], self._across[used]
                    kept, lost[some] = self._that_matter(_greatest(across, own), neglect)
                    logs, columns = across.take(kept, axis=1).T, columns.take(kept, axis=0)
                masses = np.matmul(logs, own, order=order)
                if not sparse and ceiling is None:
                    masses -= masses.max(axis=0, out=shift[part])
                    if neglect and len(multipliers) > 1 and own.shape[1] >= MANY_NODES:
                        kept, lost[some] = self._that_matter(masses.max(axis=1), neglect)
                        masses, columns = masses.take(kept, axis=0), columns.take(kept, axis=0)
                np.exp(masses.clip(least, most, out=masses), out=masses)
                if len(multipliers):
                    _multiply(masses, columns, multipliers)
                block = columns.T @ masses
                if places is not None:
                    block = block.take(places, axis=0) * (places >= 0)[:, None]
                sums[:, some] = sums[:, some] + block if place else block
                if ceiling is not None:
                    squares[some] += np.vecdot(masses.T, masses.T)
        total = np.maximum(sums[0], np.finfo(dtype).tiny, dtype=float)
        clipped = (lost + self.count * np.exp(-self._range)) / total  # Faint masses were raised.
        if sparse:  # And any far above the rough peak was lowered.
            clipped += sums[0] * np.exp(3 - self._range)
        return Sums(columns=sums[1:], total=total, shift=shift, squares=squares, clipped=clipped)

    def _that_matter(self, logs: Floats, neglect: float) -> tuple[Ints, float]:
        """From each node's greatest log mass: those to keep, and the most mass of the rest."""
        # A hundredth of the allowance goes to the many nodes that are too faint to rank.
        faint = neglect / 100
        nodes = np.flatnonzero(logs >= min(log(faint / self.count), logs.max()))
        greatest = np.exp(np.minimum(logs.take(nodes), 0))
        ranked = np.sort(greatest)
        running = np.append(faint, ranked).cumsum()
        dropped = min(int(running.searchsorted(neglect)), len(nodes)) - 1
        return nodes[greatest >= ranked[dropped]], running[dropped]

    @cached_property
    def _across(self) -> Floats:
        """A grid's log terms, (terms, nodes)."""
        return np.ascontiguousarray(self._blocks[0][0].T)

    def _rough_peaks(self, terms: Floats, peaks: Floats) -> Ints:
        """Fill in each trial's greatest log mass on a few of the nodes, and return its place."""
        few, places = self._across[:, :: min(self.count // 100, 11) | 1].copy(), []
        for part in blocks(len(peaks), few.shape[1], BLOCK_CELLS):
            logs = terms[:, part].T @ few
            places.append(logs.argmax(axis=1))
            peaks[part] = logs[np.arange(len(logs)), places[-1]]
        return np.concatenate(places, dtype=np.min_scalar_type(-few.shape[1]))


def _varying(columns: Sequence[NDArray[Any]], nodes: slice) -> tuple[list[NDArray[Any]], Ints]:
    """The columns at these nodes, less those that are true at all of them or at none.

    Also each column's place among those, after the ones that give the total; or −1 if it is 0.
    """
    kept: list[NDArray[Any]] = []
    places = [np.zeros(1, dtype=int)]
    for array in columns:
        rows = np.atleast_2d(array)[:, nodes]
        always = rows.all(axis=1) if rows.dtype == bool else np.zeros(len(rows), dtype=bool)
        varies = ~always & (rows.any(axis=1) if rows.dtype == bool else True)
        before = sum(len(each) for each in kept)
        places.append(np.where(varies, before + varies.cumsum(), always - 1))
        kept.append(rows if varies.all() else rows[varies])
    return kept, np.concatenate(places)


def _greatest(across: Floats, terms: Floats) -> Floats:
    """Each node's greatest log mass over these trials. A few nodes at a time stay in the cache."""
    parts, trials = (
        blocks(across.shape[1], terms.shape[1], BLOCK_CELLS),
        np.ascontiguousarray(terms.T),
    )
    return np.concatenate([(trials @ across[:, part]).max(axis=0) for part in parts])


def _multiply(masses: Floats, columns: Floats, factors: Floats) -> None:
    """In place, by each factor. Trials before the first that a factor changes are passed over."""
    changes = factors[:, 1:] != 0
    used = np.flatnonzero(np.append(True, changes.any(axis=(0, 2))))
    firsts = changes.any(axis=1).argmax(axis=1).tolist()
    basis, product = columns.take(used, axis=1), np.empty_like(masses)
    for factor, first in zip(factors.take(used, axis=1), firsts, strict=True):
        masses[:, first:] *= np.matmul(basis, factor[:, first:], out=product[:, first:])
