"""Many trials at once under the BLRM with shifted arms.

A first look at a few nodes finds where each trial's posterior lies. Trials that lie near one
another are then summed together, on that window of the grid alone.
"""

from typing import Any

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.endpoints import BINARY, no_dlt_yet
from dosefind.models.arms.shift_grid import Grid, times, without_each
from dosefind.models.grid import Moments, Tier
from dosefind.numerics.blocks import blocks
from dosefind.numerics.logistic import log_p_and_q
from dosefind.numerics.sinc import share_below

ORDER, LOWER_ORDER = 12, 8
"""Where a shift is interpolated, the change from one order to the other measures its error."""
THINNED = 4
"""The first look takes every so many nodes in each direction."""
BEYOND = 2
"""Nodes that a window has past those of the first look. Any mass at its rim adds to the error."""
BLOCK_CELLS = 1 << 16


class ShiftTabulator:
    def __init__(self, grid: Grid, cuts: Floats, tier: Tier) -> None:
        self._grid, self._tier, self._spans = grid, tier, grid.curves.stack.spans
        self._cuts, dtype = len(cuts), tier.dtype
        self._floor = float(np.log(np.finfo(dtype).tiny)) / (len(self._spans) + 1.5)
        """Log factors are kept above this, so that their products are not subnormal."""
        self._prior = np.exp(np.maximum(grid.log_prior, self._floor)).astype(dtype)
        self._logs, self._columns = [], []
        for span in self._spans:
            logits = grid.logits(span)
            log_p, log_q = log_p_and_q(logits)
            below = share_below(logits, cuts[:, None, None, None], grid.step)
            below[..., -1] = 0
            p = np.exp(np.maximum(log_p, -20))
            self._logs.append(np.vstack([log_p, log_q]).clip(min=-1e6).astype(dtype))
            self._columns.append(np.vstack([p, *below], dtype=dtype))
        self._kernels = self._tidied(grid.kernels(ORDER))
        resolved = all(each is None or each.is_resolved(grid.step) for each in grid.curves.shifts)
        self._lower = None if resolved else self._tidied(grid.kernels(LOWER_ORDER))
        self._thin_kernels = self._tidied(grid.kernels(2, THINNED))

    def _tidied(self, kernels: list[Floats | None]) -> list[Floats | None]:
        dtype, least = self._tier.dtype, np.finfo(self._tier.dtype).eps ** 1.3
        return [None if k is None else (k * (np.abs(k) > least)).astype(dtype) for k in kernels]

    def _likelihoods(
        self, tallies: Ints, partial: Partial | None, window: tuple[slice, slice]
    ) -> tuple[list[Floats], Floats]:
        """Each arm's, (trials, log β, α), with a peak of 1; and the log of what that took out."""
        found, scale = [], np.zeros(tallies.shape[-1])
        for span, logs, columns in zip(self._spans, self._logs, self._columns, strict=True):
            logs = logs[:, window[0], window[1]]
            patients = np.vstack(BINARY.by_outcome(tallies[:, span]), dtype=logs.dtype)
            values = patients.T @ logs.reshape(len(logs), -1)
            peaks = values.max(axis=1)
            values -= peaks[:, None]
            np.exp(np.maximum(values, self._floor, out=values), out=values)
            values = values.reshape(-1, *logs.shape[1:])
            for rows, weights in zip(partial.rows, partial.weights, strict=True) if partial else ():
                own = np.flatnonzero((rows >= span.start) & (rows < span.stop) & (weights > 0))
                p = columns[rows[own] - span.start, window[0], window[1]]
                values[own] *= no_dlt_yet(weights[own, None, None], p)
            found.append(values)
            scale += peaks
        return found, scale

    def _windows(self, tallies: Ints, partial: Partial | None) -> Ints:
        """(4, trials): the first and last log β, then α, that each trial needs."""
        thin = np.s_[::THINNED, ::THINNED]
        prior, found = self._prior[thin], []
        for part in blocks(tallies.shape[-1], prior.size, BLOCK_CELLS):
            some = tallies[..., part], partial and partial.take(part)
            likelihoods = self._likelihoods(*some, thin)[0]
            others = without_each(prior, likelihoods, self._thin_kernels)
            kernels = self._thin_kernels
            masses = times(others[0], kernels[0]) * likelihoods[0]
            if kernels[0] is not None:  # The common curve may be no arm's own.
                masses += others[0] * times(likelihoods[0], kernels[0].T)
            for arm in range(1, len(kernels)):
                masses += times(others[arm], kernels[arm]) * likelihoods[arm]
            ends = []
            for profile in (np.einsum("tsa->ts", masses), np.einsum("tsa->ta", masses)):
                kept = profile >= profile.sum(axis=1, keepdims=True) * self._tier.error / 20
                ends += [kept.argmax(axis=1), kept.shape[1] - 1 - kept[:, ::-1].argmax(axis=1)]
            found.append(ends)
        beyond = BEYOND * np.array([[-1], [1], [-1], [1]])
        return np.asarray(np.maximum(THINNED * np.concatenate(found, axis=1) + beyond, 0))

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        rows, trials = tallies.shape[1:]
        ends = self._windows(tallies, partial)
        order = np.lexsort(ends[[1, 0, 2, 3]])
        sums, log_evidence, error = np.empty((1 + self._cuts, rows, trials)), *np.empty((2, trials))
        typical = int(np.median((ends[1] - ends[0]) * (ends[3] - ends[2])))
        for part in blocks(trials, typical, BLOCK_CELLS):
            some = order[part]
            low, high = ends[::2, some].min(axis=1), ends[1::2, some].max(axis=1) + 1
            window = slice(low[0], high[0]), slice(low[1], high[1])
            found = self._sums(tallies[..., some], partial and partial.take(some), window)
            sums[..., some], log_evidence[some], error[some] = found
        return Moments(log_evidence=log_evidence, mean=sums[0], below=sums[1:], error=error)

    def _sums(self, tallies: Ints, partial: Partial | None, window: Any) -> tuple[Floats, ...]:
        """The mean and each P(p ≤ cut), (1 + cuts, rows, trials); the log evidence; the error."""
        trials, within = tallies.shape[-1], (window[1], window[1])
        kernels = [None if each is None else each[within].copy() for each in self._kernels]
        likelihoods, scale = self._likelihoods(tallies, partial, window)
        others = without_each(self._prior[window], likelihoods, kernels)
        found, error = [], np.full(trials, self._tier.error)
        for arm, (columns, kernel) in enumerate(zip(self._columns, kernels, strict=True)):
            columns = columns[:, window[0], window[1]]
            extra = np.zeros((2, *columns.shape[1:]), columns.dtype)
            extra[0] = extra[1, [0, -1]] = extra[1, :, [0, -1]] = 1
            if window[1].stop >= self._grid.shape[1]:  # Beyond the end, p may already be 1.
                extra[1, :, -1] = np.minimum(10 * (1 - columns[0, :, -1]), 1)
            table = np.vstack([extra, columns]).reshape(len(columns) + 2, -1)
            sums = table @ (times(others[arm], kernel) * likelihoods[arm]).reshape(trials, -1).T
            total = np.maximum(sums[0], np.finfo(sums.dtype).tiny, dtype=float)
            found.append((sums[2:] / total).reshape(1 + self._cuts, -1, trials))
            error += 5 * np.abs(sums[1]) / total
            if self._lower and (lower := self._lower[arm]) is not None:
                change = times(others[arm], kernel - lower[within]) * likelihoods[arm]
                error += np.abs(table @ change.reshape(trials, -1).T).max(axis=0) / total
        # Where the arms conflict with one another, factors that were raised to the floor may count.
        error += len(found) * np.exp(self._floor) / total
        error += 8 * np.finfo(self._tier.dtype).eps * np.abs(scale)
        return np.concatenate(found, axis=1), scale + np.log(total), error
