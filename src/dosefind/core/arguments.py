"""Checks on the arguments of public functions."""

from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError
from dosefind.core.settings import as_probability, as_whole, show


def whole_number(name: str, value: object, least: int, most: int) -> int:
    value = as_whole(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(
            f"{name}: {show(value)} is out of range. "
            f"Write a whole number from {least:,} to {most:,}."
        )
    return int(value)


def probability(name: str, value: object) -> float:
    """A number above 0 and below 1."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name}: {show(value)} is not a number. Write one such as 0.95.")
    try:
        return as_probability(float(value))
    except OverflowError:
        raise InputError(f"{name}: {show(value)} is too large. Write one such as 0.95.") from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def numbers(name: str, values: ArrayLike) -> Floats:
    """A finite number, or an array of them."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = np.array(np.nan)
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{name}: {show(values)} cannot be used. Write finite numbers.")
    return array


def probabilities(name: str, values: ArrayLike, *, ends: bool = True) -> Floats:
    """A probability or an array of them; `ends` allows 0 and 1."""
    array = numbers(name, values)
    for value in (array.min(), array.max()):
        if not (ends and value in (0, 1)):
            probability(name, value)
    return array
