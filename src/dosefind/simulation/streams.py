"""Random numbers that belong to patients, so that every design and scenario meets the same people.

A number depends only on the seed, what it is for, the trial and the patient's place in it. It does
not depend on the design, the number of trials or the number of workers.
"""

from enum import IntEnum

import numpy as np

from dosefind.core.arrays import Floats, Ints

BLOCK = 2048
"""Trials that draw side by side from one generator, a patient at a time."""
PLACES_OF_ARM = 1 << 24
"""Each arm has so many places in every stream, after those of the arms before it."""


class Use(IntEnum):
    TOLERANCE = 0
    """The patient has a DLT at any dose whose true rate is above this number."""
    ARRIVAL = 1
    """Its places count everyone who arrives, with those who are turned away."""
    COHORT_SIZE = 2
    """Of a cohort that begins with this patient."""
    LOT = 9
    """Which of two tied doses a cohort that begins with this patient gets."""
    NOT_EVALUABLE = 10
    DROPOUT = 11
    RESPONSE = 12
    EXPANSION = 20
    """The tolerances of the expansion's patients."""
    ALLOCATION = 21
    """The order of the doses in each block of the expansion."""


def uniforms(
    seed: int, use: Use, trials: range, patients: int, first: int = 0, arm: int = 0
) -> Floats:
    """(patients, trials), from 0 up to but not including 1, in steps of 2⁻²⁴.

    They are those of so many patients from the place `first` on.
    """
    drawn = np.empty((patients, len(trials)), np.float32)
    for block in range(trials.start // BLOCK, -(-trials.stop // BLOCK)):
        generator = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(use, block)))
        generator.advance((arm * PLACES_OF_ARM + first) * BLOCK // 2)
        bits = generator.random_raw((patients, BLOCK // 2)).astype("<u8", copy=False).view("<i4")
        start, stop = max(trials.start, block * BLOCK), min(trials.stop, (block + 1) * BLOCK)
        wanted = bits[:, start - block * BLOCK : stop - block * BLOCK]
        wanted &= (1 << 24) - 1
        place = drawn[:, start - trials.start : stop - trials.start]
        np.multiply(wanted, 2.0**-24, out=place, dtype=np.float32)
    return drawn


class Stream:
    """The same numbers, for trials that do not know beforehand how many patients they will have."""

    def __init__(self, seed: int, use: Use, trials: range, patients: int, arm: int) -> None:
        self._source, self._step, self._arm = (seed, use, trials), patients, arm
        self._drawn = np.empty((0, len(trials)), np.float32)

    def at(self, cells: Ints) -> Floats:
        """A cell is the patient's place times the number of trials, plus the trial's own index."""
        while cells.max(initial=-1) >= self._drawn.size:
            have = len(self._drawn)
            more = uniforms(*self._source, max(self._step, have // 2), have, self._arm)
            self._drawn = np.vstack([self._drawn, more]) if have else more
        return self._drawn.take(cells)
