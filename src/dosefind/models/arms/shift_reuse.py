"""Two ways to spend less on the posteriors of many trials with shifted arms."""

from collections.abc import Callable
from functools import cache
from math import ceil, log

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Partial
from dosefind.core.states import hashed
from dosefind.models.grid import Moments, Tabulator

FEWEST_PATIENTS, GROWTH = 12, 1.3
"""The patients of the smallest grid, and the factor from each grid to the next."""
MANY = 200
"""Neither way pays for fewer trials than this."""
MEMORY = 40_000_000
"""Bytes of remembered posteriors."""


def _packed(moments: Moments) -> Floats:
    """(trials, figures)"""
    below = moments.below.reshape(-1, len(moments.error))
    return np.vstack([moments.log_evidence, moments.error, moments.mean, below]).T


def _unpacked(figures: Floats, rows: int) -> Moments:
    figures = np.ascontiguousarray(figures.T)
    mean, below = figures[2 : 2 + rows], figures[2 + rows :].reshape(-1, rows, figures.shape[1])
    return Moments(log_evidence=figures[0], error=figures[1], mean=mean, below=below)


class BySize:
    """Each trial on a grid that is no finer than its own patients need."""

    def __init__(self, for_patients: Callable[[int], Tabulator], most: int) -> None:
        self._for_patients, self._most = cache(for_patients), most

    def _grid(self, level: int) -> Tabulator:
        return self._for_patients(min(ceil(FEWEST_PATIENTS * GROWTH**level), self._most))

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        patients = tallies[0].sum(axis=0) + ((partial.weights > 0).sum(axis=0) if partial else 0)
        levels = np.ceil(np.log(np.maximum(patients / FEWEST_PATIENTS, 1)) / log(GROWTH))
        if len(levels) < MANY:
            return self._grid(int(levels.max()))(tallies, partial)
        groups = [np.flatnonzero(levels == level) for level in np.unique(levels)]
        parts = [
            self._grid(int(levels[some[0]]))(tallies[..., some], partial and partial.take(some))
            for some in groups
        ]
        places = np.concatenate(groups).argsort()
        return _unpacked(np.vstack([*map(_packed, parts)])[places], tallies.shape[1])


class Remembering:
    """Every arm asks for the same posterior, and the wait rule for those that are to come.

    A hash of the counts gives each posterior its slot, where it stays until another takes it.
    """

    def __init__(self, tabulator: Tabulator, cuts: int) -> None:
        self._tabulator, self._cuts = tabulator, cuts
        self._counts, self._figures = np.zeros((0, 0), np.int16), np.zeros((0, 0))

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        rows, trials = tallies.shape[1:]
        if partial or (trials < MANY and not len(self._counts)):
            return self._tabulator(tallies, partial)
        counts, width = tallies.reshape(-1, trials), 2 + rows * (1 + self._cuts)
        if not len(self._counts):
            room = MEMORY // (8 * width + 2 * len(counts))
            self._counts = np.full((room, len(counts)), -1, np.int16)
            self._figures = np.zeros((room, width))
        slots = ((hashed(counts) >> 16) % len(self._counts)).astype(int)
        figures = self._figures[slots]
        if len(new := np.flatnonzero((self._counts[slots] != counts.T).any(axis=1))):
            figures[new] = _packed(self._tabulator(tallies[..., new], None))
            kept = new[np.unique(slots[new], return_index=True)[1]]
            self._counts[slots[kept]], self._figures[slots[kept]] = counts.T[kept], figures[kept]
        return _unpacked(figures, rows)
