"""Many trials at once, on nodes that stay fixed: two matrix products and an exponential.

Log-likelihoods are `log_curves @ counts`, and summaries are `columns @ exp(that)`. A model spaces
its nodes by the most information that so many patients could carry, whatever their outcomes, so
one error bound serves every trial; the mass at the rim of the grid is added to it trial by trial.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.endpoints import BINARY
from dosefind.numerics.blocks import blocks


class Tier(NamedTuple):
    """One fineness of fixed grid. A trial that it cannot decide goes on to the next."""

    error: float
    """The bound claimed: over four times the worst error of the narrowest posteriors, since two
    doses' chances of the target interval differ by four tail areas."""
    fineness: float
    """Nodes are spaced for an error of exp(−fineness² / 2) on a normal density."""
    reach: float
    """The grid spans this many prior standard deviations."""
    dtype: type[np.floating]


TIERS = (Tier(1.5e-3, 4.2, 5.0, np.float32), Tier(4e-6, 6.2, 7.0, np.float64))
MAX_CELLS = 20_000_000
"""A grid with more nodes × columns than this is not built."""
MANY_NODES = 400
"""From here on it pays to leave out the nodes that a block of similar trials has no mass on."""


class Moments(NamedTuple):
    """What the rules need of one model, with the trials on the last axis."""

    log_evidence: Floats
    mean: Floats
    """(doses, trials)"""
    below: Floats
    """(cuts, doses, trials): P(p ≤ cut)"""
    plugin: Callable[[], Floats] | None
    """Gives the plug-in estimate, (doses, trials), for a model that has one."""
    error: Floats


Tabulator: TypeAlias = Callable[[Ints, Partial | None], Moments]
"""From the tallies, (tallies, doses, trials), and any patients in follow-up."""


class Grid:
    """A `Tabulator` on a fixed set of curves."""

    def __init__(
        self,
        logs: tuple[Floats, Floats],
        log_prior: Floats,
        below: Floats,
        tier: Tier,
        rim: Bools | None = None,
        plugin: tuple[Floats, Callable[[Floats], Floats]] | None = None,
    ) -> None:
        """`logs` is log p and log(1 − p), each (doses, nodes); `below` is (cuts, doses, nodes).

        `plugin` is the parameter at each node, and the curve at given values of it.
        """
        self._tier, self._doses, self.nodes = tier, len(logs[0]), len(log_prior)
        self._curve_at = plugin[1] if plugin else None
        # Masses and columns are kept clear of subnormal numbers, which are a hundred times slower.
        self._least = float(np.log(np.finfo(tier.dtype).tiny)) / 2
        self._logs = np.ones((self.nodes, 2 * self._doses + 2), tier.dtype)
        self._logs[:, :-1] = np.maximum(np.vstack([*logs, log_prior]), -1e6).T
        self._beyond = 0.0 if rim is None else float(np.exp(log_prior[rim]).sum())
        self._columns = np.empty((self.nodes, 3 + self._doses * (1 + len(below))), tier.dtype)
        columns = self._columns.T
        columns[0], columns[1] = 1, 0 if rim is None else rim
        columns[2] = plugin[0] if plugin else 0
        columns[3 : 3 + self._doses] = np.exp(np.maximum(logs[0], self._least + 2))
        columns[3 + self._doses :] = below.reshape(-1, self.nodes)

    @property
    def seconds(self) -> float:
        """Roughly what one trial costs on a desktop core."""
        return 1e-11 * self.nodes * (80 + len(self._columns.T))

    def _dense(self, counts: Floats, partial: Partial | None) -> tuple[Floats, Floats, float]:
        """The sums of the columns over exp(peak), the peaks, and the log of the least mass."""
        dtype, trials = self._tier.dtype, counts.shape[1]
        sums, peaks = np.empty((self._columns.shape[1], trials), dtype), np.empty(trials, dtype)
        for part in blocks(trials, min(self.nodes, 1 << 12), 1 << 17):
            masses = self._logs @ counts[:, part]
            masses -= masses.max(axis=0, out=peaks[part])
            sums[:, part] = self._sum(masses, self._columns, partial and partial.take(part))
        return sums, peaks, self._least

    def _sparse(self, counts: Floats, partial: Partial | None) -> tuple[Floats, Floats, float]:
        """The same, from the nodes that matter. A sample of nodes finds each trial's rough peak."""
        dtype, trials = self._tier.dtype, counts.shape[1]
        sample, places = self._logs[:: min(self.nodes // 100, 11) | 1].T.copy(), []
        for part in blocks(trials, sample.shape[1], 1 << 17):
            logs = counts[:, part].T @ sample
            places.append(logs.argmax(axis=1))
            counts[-1, part] = -logs[np.arange(len(logs)), places[-1]]
        order = np.concatenate(places).argsort(kind="stable")
        faint = float(np.log(max(self._tier.error / self.nodes, np.exp(self._least))))
        sums = np.empty((self._columns.shape[1], trials), dtype)
        for part in blocks(trials, min(self.nodes, 1 << 12), 1 << 18):
            some = order[part]
            masses = self._logs @ counts[:, some]
            kept = np.flatnonzero((masses > faint).any(axis=1))
            masses, columns = masses.take(kept, axis=0), self._columns.take(kept, axis=0)
            sums[:, some] = self._sum(masses, columns, partial and partial.take(some))
        return sums, -counts[-1], faint

    def _sum(self, masses: Floats, columns: Floats, partial: Partial | None) -> Floats:
        """From log masses. Each patient in follow-up multiplies the masses by 1 − w p."""
        dtype = self._tier.dtype
        np.exp(masses.clip(dtype(self._least), dtype(-self._least), out=masses), out=masses)
        if partial is not None:
            used = partial.weights.any(axis=1)
            picks = np.ones((int(used.sum()), 1 + self._doses, masses.shape[1]), dtype)
            picks[:, 1:] = partial.rows[used, None] == np.arange(self._doses)[:, None]
            picks[:, 1:] *= -partial.weights[used, None].astype(dtype)
            curves = np.hstack([columns[:, :1], columns[:, 3 : 3 + self._doses]])
            factors = np.empty_like(masses)
            for pick in picks:
                masses *= np.matmul(curves, pick, out=factors)
        return columns.T @ masses

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        dtype, trials, doses = self._tier.dtype, tallies.shape[2], self._doses
        counts = np.zeros((2 * doses + 2, trials), dtype)
        counts[:-2], counts[-2] = np.concatenate(BINARY.by_outcome(tallies)), 1
        sparse = self.nodes >= MANY_NODES and trials > 1
        sums, peaks, faint = (self._sparse if sparse else self._dense)(counts, partial)
        total = np.maximum(sums[0], np.finfo(dtype).tiny, dtype=float)
        shares = sums[1:] / total
        rim, parameter = shares[:2]
        log_evidence = peaks + np.log(total)
        # Faint masses were raised or left out, and any far above the rough peak was lowered.
        clipped = self.nodes * np.exp(faint) / total + sums[0] * np.exp(self._least + 3)
        rounding = 8 * np.finfo(dtype).eps * np.abs(peaks)
        error = self._tier.error + 10 * rim + clipped + rounding
        if len(off := (rim > 0.01).nonzero()[0]):
            error[off] += self._missed(tallies[..., off], log_evidence[off])
        curve_at = self._curve_at
        return Moments(
            log_evidence,
            shares[2 : 2 + doses],
            shares[2 + doses :].reshape(-1, doses, trials),
            None if curve_at is None else lambda: curve_at(parameter),
            error,
        )

    def _missed(self, tallies: Ints, log_evidence: Floats) -> Floats:
        """The most evidence that could lie beyond the rim, as a multiple of that found within.

        A posterior that is leaving the grid may have almost none of its evidence on it. In an
        average that model would seem to have no weight, and its error would seem not to matter.
        """
        best = BINARY.best_log_likelihood(tallies)
        return np.asarray(self._beyond * np.exp(np.minimum(best - log_evidence, 600)))
