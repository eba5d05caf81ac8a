"""Numbers as people read them. Rounding never moves a value onto or across a cutoff."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import isfinite

MAX_DIGITS = 10
INDISTINCT = 2 * 10.0**-MAX_DIGITS
"""A probability this near a cutoff is shown as the cutoff, since digits could not order them."""
MISSING = "–"


@dataclass(frozen=True)
class Number:
    """A value and its rounded text. Pages show the text; exported tables hold the value."""

    value: float
    text: str

    def __str__(self) -> str:
        return self.text


def digits_apart(value: float, cutoffs: Iterable[float | None], digits: int) -> int:
    """The fewest decimals, from `digits`, at which the value differs from every cutoff."""
    others = [cutoff for cutoff in cutoffs if cutoff is not None and cutoff != value]
    while digits < MAX_DIGITS and any(round(value, digits) == round(c, digits) for c in others):
        digits += 1
    return digits


def fixed(value: float, digits: int = 2, *, near: Iterable[float | None] = ()) -> Number:
    """`0.25`, with more digits where it would look equal to one of the cutoffs in `near`."""
    value = float(value)
    if not isfinite(value):
        return Number(value, MISSING)
    return Number(value, f"{value:z,.{digits_apart(value, near, digits)}f}")


def percent(value: float, digits: int = 1, *, near: Iterable[float | None] = ()) -> Number:
    """A probability as `24.6%`. Only a certainty is shown as 0% or 100%."""
    value = float(value)
    if not isfinite(value):
        return Number(value, MISSING)
    cutoffs = [cutoff for cutoff in near if cutoff is not None]
    for cutoff in cutoffs:
        if abs(value - cutoff) <= INDISTINCT and round(value, digits + 2) != value:
            return Number(value, setting(cutoff))
    digits = digits_apart(value, cutoffs, digits + 2) - 2
    least = 10.0**-digits
    shown = round(100 * value, digits)
    if shown == 0 and value > 0:
        return Number(value, f"<{least:.{digits}f}%")
    if shown == 100 and value < 1:
        return Number(value, f">{100 - least:.{digits}f}%")
    return Number(value, f"{shown:z.{digits}f}%")


def significant(value: float, digits: int = 2) -> Number:
    """`0.031` or `4.2e-11`, for errors and tolerances."""
    value = float(value)
    return Number(value, f"{value:z.{digits}g}" if isfinite(value) else MISSING)


def setting(probability: float) -> str:
    """A probability that the user chose, unrounded: `25%`, `16.5%`."""
    return f"{100 * probability:.10g}%"


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 patient`, `3 patients`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], word: str = "and", most: int = 12) -> str:
    """`a, b and c`, cut short after `most`."""
    names = list(items)
    if len(names) > most:
        names[most:] = [f"{len(names) - most:,} more"]
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)
