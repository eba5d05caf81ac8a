"""Random numbers that belong to patients, so that every design and scenario meets the same people.

A number depends only on the seed, what it is for, the trial and the patient's place in it. It does
not depend on the design, the number of trials or the number of workers.
"""

from enum import IntEnum

import numpy as np

from dosefind.core.arrays import Floats

BLOCK = 2048
"""Trials that draw side by side from one generator, a patient at a time."""


class Use(IntEnum):
    TOLERANCE = 0
    """The patient has a DLT at any dose whose true rate is above this number."""
    ARRIVAL = 1
    COHORT_SIZE = 2
    """Of a cohort that begins with this patient."""
    LOT = 9
    """Which of two tied doses a cohort that begins with this patient gets."""


def uniforms(seed: int, use: Use, trials: range, patients: int) -> Floats:
    """(patients, trials), from 0 up to but not including 1, in steps of 2⁻²⁴."""
    drawn = np.empty((patients, len(trials)), np.float32)
    for block in range(trials.start // BLOCK, -(-trials.stop // BLOCK)):
        generator = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(use, block)))
        bits = generator.random_raw((patients, BLOCK // 2)).astype("<u8", copy=False).view("<i4")
        first, last = max(trials.start, block * BLOCK), min(trials.stop, (block + 1) * BLOCK)
        wanted = bits[:, first - block * BLOCK : last - block * BLOCK]
        wanted &= (1 << 24) - 1
        place = drawn[:, first - trials.start : last - trials.start]
        np.multiply(wanted, 2.0**-24, out=place, dtype=np.float32)
    return drawn
