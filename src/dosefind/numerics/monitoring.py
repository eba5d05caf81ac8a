"""Boundaries on a running count of DLTs, and their exact characteristics.

A boundary has an entry for each of 1, 2, ... N patients: the fewest DLTs that cross it. Where no
count does, the entry is one more than the patients.
"""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import bdtrc

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.numerics.proportions import exceeds

MAX_MONITORED = 500
"""Patients at one dose."""
ROUNDING = 1e-12
"""A false-stop rate that equals its limit but for this share of it is within the limit."""


def first_crossings(boundary: Ints, rates: Floats) -> Floats:
    """(patients, rates): the probability that the boundary is first crossed at each patient."""
    going = np.zeros((len(boundary) + 1, len(rates)))
    going[0] = 1
    crossings = np.zeros((len(boundary), len(rates)))
    for patient, least in enumerate(boundary):
        with_dlt = going[:-1] * rates
        going *= 1 - rates
        going[1:] += with_dlt
        crossings[patient] = going[least:].sum(axis=0)
        going[least:] = 0
    return crossings


def looks(patients: int, every: int) -> Bools:
    """After which patients the count is examined. It always is after the last."""
    numbers = np.arange(1, patients + 1)
    return np.asarray((numbers % every == 0) | (numbers == patients))


@dataclass(frozen=True, kw_only=True, eq=False)
class Pocock:
    """y DLTs in n cross this boundary if P(Binomial(n, acceptable) ≥ y) ≤ level."""

    acceptable: float
    level: float
    stop_at: Ints
    false_stop: float
    """The chance of ever crossing it, at the acceptable rate."""

    def crossed(self, patients: Ints, dlts: Ints) -> Bools:
        """With a look after every patient. Past the planned number, the same level holds."""
        if patients.max(initial=0) <= len(self.stop_at):
            return np.asarray(dlts >= np.append(1, self.stop_at).take(patients))
        return np.asarray(bdtrc(dlts - 1, patients, self.acceptable) <= self.level * (1 + ROUNDING))

    def fewest_dlts(self, patients: int) -> int | None:
        crossing = self.crossed(np.array(patients), np.arange(patients + 1))
        return int(crossing.argmax()) if crossing.any() else None


@lru_cache(maxsize=64)
def pocock(patients: int, acceptable: float, false_stop: float, every: int = 1) -> Pocock:
    """The Pocock-type boundary of Ivanova, Qaqish and Schell (2005).

    Its level is the largest at which the chance of ever crossing, at the acceptable rate, is at
    most `false_stop`.
    """
    n, y = np.arange(1, patients + 1)[:, None], np.arange(patients + 1)
    tails = np.where(looks(patients, every)[:, None], bdtrc(np.minimum(y - 1, n), n, acceptable), 1)

    def boundary(level: float) -> Ints:
        return np.asarray(((tails > level * (1 + ROUNDING)) & (y <= n)).sum(axis=1))

    def chance(level: float) -> float:
        return float(first_crossings(boundary(level), np.array([acceptable])).sum())

    limit = false_stop * (1 + ROUNDING)
    levels = [-1.0, *np.unique(tails[(y <= n) & (tails <= limit)]).tolist()]
    level = levels[bisect_right(levels, limit, key=chance) - 1]
    return Pocock(
        acceptable=acceptable,
        level=max(level, 0),
        stop_at=boundary(level),
        false_stop=chance(level),
    )


def thall_simon(
    patients: int,
    standard: tuple[float, float],
    prior: tuple[float, float],
    margin: float,
    cutoff: float,
    every: int = 1,
) -> Ints:
    """Thall and Simon (1994): crossed if P(p > s + margin | y, n) exceeds `cutoff`.

    p has the Beta `prior`, and the standard's rate s is Beta(`standard`), independently.
    """
    boundary, dlts = np.arange(2, patients + 2), 0
    for n in np.flatnonzero(looks(patients, every)) + 1:
        # With more patients it never takes fewer DLTs.
        while (
            dlts <= n
            and exceeds((prior[0] + dlts, prior[1] + n - dlts), standard, margin) <= cutoff
        ):
            dlts += 1
        boundary[n - 1] = dlts
    return boundary
