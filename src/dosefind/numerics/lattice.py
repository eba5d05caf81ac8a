"""Batches of standard normal points from a randomly shifted rank-1 lattice.

Each point of a batch is a normal draw, so averages are unbiased; together they cover the space more
evenly than independent draws do. Batches are independent, and their spread measures the error.
"""

from functools import cache

import numpy as np
from scipy.special import ndtri

from dosefind.core.arrays import Floats, Ints

BATCH = 4093
"""A prime, of which 2 is a primitive root."""


@cache
def _multipliers(dimension: int, size: int) -> tuple[int, ...]:
    """The generating vector, by the fast component-by-component search (Nuyens and Cools 2006)."""
    powers = np.array([pow(2, k, size) for k in range(size - 1)])
    x = powers / size
    kernel = 2 * np.pi**2 * (x * x - x + 1 / 6)
    spectrum, product = np.fft.rfft(kernel), np.ones(size - 1)
    free, found = np.arange(size - 1) < size // 2, []
    for axis in range(dimension):
        merit = np.fft.irfft(spectrum * np.fft.rfft(product).conj())
        # Rounded, so that candidates that tie in theory are taken in one order on every machine.
        best = int(np.where(free, merit.round(6), np.inf).argmin()) if axis else 0
        found.append(int(powers[best]))
        free[best] = False
        product *= 1 + 0.5 / (1 + axis) * np.roll(kernel, -best)
    return tuple(found)


@cache
def _cells(dimension: int, size: int) -> Ints:
    multipliers = np.array(_multipliers(-(-dimension // 32) * 32, size)[:dimension])
    return np.asarray(multipliers[:, None] * np.arange(size) % size)


def normal_batch(
    rng: np.random.Generator, dimension: int, size: int = BATCH
) -> tuple[Floats, Floats]:
    """An increasing uniform coordinate, (size,), and normal ones, (dimension, size).

    Any other size must be a prime of the same kind as `BATCH`.
    """
    uniform = (np.arange(size) + rng.uniform(1e-9, 1 - 1e-9)) / size
    normal = np.tile(ndtri(uniform), 2)
    scores, shifts = np.empty((dimension, size)), rng.integers(size, size=dimension).tolist()
    for row, cells, shift in zip(scores, _cells(dimension + 1, size)[1:], shifts, strict=True):
        normal[shift:].take(cells, out=row, mode="wrap")  # No index is out of range.
    return uniform, scores


def normal_rules(rng: np.random.Generator, dimension: int, size: int, rules: int) -> Floats:
    """(dimension, size, rules): small rules for a normal expectation, each unbiased by itself.

    Coordinates come in pairs, on a golden-angle spiral with its mirror image. `size` is even.
    """
    pairs, half = -(-dimension // 2), size // 2
    rings = np.arange(half, dtype=np.float32)[:, None]
    points = np.empty((2 * pairs, size, rules), np.float32)
    offsets, turns = rng.random((2, pairs, rules), dtype=np.float32)
    for pair, (offset, turn) in enumerate(zip(offsets, turns, strict=True)):
        if pair:
            rings = (rng.permutation(half)[:, None] + rng.integers(half, size=rules)) % half
            rings = rings.astype(np.float32)
        radius = np.sqrt(-2 * np.log((rings + 1 - offset) / half))
        angle = np.float32(np.pi * 0.618034) * rings + np.float32(2 * np.pi) * turn
        np.multiply(radius, np.cos(angle), out=points[2 * pair, :half])
        np.multiply(radius, np.sin(angle), out=points[2 * pair + 1, :half])
    np.negative(points[:, :half], out=points[:, half:])
    return points[:dimension]
