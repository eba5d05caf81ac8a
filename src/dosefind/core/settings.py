"""What every table of a design file is made of: strict values that explain their own faults."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, Strict

MAX_DOSES = 200
MAX_MODELS = 100
MAX_PATIENTS = 1_000_000
LARGEST = 1e30
"""Of any number in a design, so that no product of a few of them overflows."""

T = TypeVar("T")


class Settings(BaseModel):
    """An immutable table of settings that knows all its keys.

    A validator raises ValueError with a sentence that gives the value and the remedy; the reader of
    the design puts the place in front of it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def require(holds: Callable[[Any], bool], otherwise: str) -> AfterValidator:
    """A check on a value. `otherwise` is the message, with {} for the value."""

    def check(value: T) -> T:
        if not holds(value):
            raise ValueError(otherwise.format(show(value)))
        return value

    return AfterValidator(check)


def show(value: object) -> str:
    """A value as a design file would write it, cut short if it is long."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.10g}"
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number of over 30 digits"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(show, value[:12])) + (", ...]" if len(value) > 12 else "]")
    if isinstance(value, dict):
        return "a table"
    text = f'"{value[:100]}"' if isinstance(value, str) else str(value)[:100]
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text if len(text) <= 60 else text[:57] + "..."


def as_probability(value: float) -> float:
    if 0 < value < 1:
        return value
    remedy = "Write a number above 0 and below 1."
    if 1 < value < 100:
        remedy = f"For {value:g}%, write {value / 100:.2f}." if value % 1 == 0 else remedy
    elif value in (0, 1):
        raise ValueError(f"{value:g} is a certainty. {remedy}")
    raise ValueError(f"{show(value)} is not a probability. {remedy}")


def _increasing(values: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(values))


def as_whole(value: object) -> object:
    """3.0 is 3: R and spreadsheets have no other way to write it unless asked."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _off_as_none(value: object) -> object:
    if value is True:
        raise ValueError("true does not say how much. Write a value, or false to turn it off.")
    return None if value is False else value


Number: TypeAlias = Annotated[float, Strict(), Field(ge=-LARGEST, le=LARGEST)]
Whole: TypeAlias = Annotated[int, Strict(), BeforeValidator(as_whole)]
Flag: TypeAlias = Annotated[bool, Strict()]
Text: TypeAlias = Annotated[str, Strict(), Field(max_length=500)]
Probability: TypeAlias = Annotated[Number, AfterValidator(as_probability)]
Share: TypeAlias = Annotated[
    Number, require(lambda v: 0 <= v <= 1, "{} is not a probability. Write a number from 0 to 1.")
]
Positive: TypeAlias = Annotated[
    Number, require(lambda v: v > 0, "{} is not positive. Write a number above 0.")
]
Count: TypeAlias = Annotated[
    Whole,
    require(
        lambda v: 1 <= v <= MAX_PATIENTS,
        f"{{}} is out of range. Write a whole number from 1 to {MAX_PATIENTS:,}.",
    ),
]
Seed: TypeAlias = Annotated[
    Whole, require(lambda v: v >= 0, "{} is negative. Write a whole number from 0.")
]
Pair: TypeAlias = Annotated[
    tuple[T, ...], require(lambda v: len(v) == 2, "{} is not a pair. Write two numbers.")
]
Listed: TypeAlias = Annotated[tuple[T, ...], Field(min_length=1, max_length=MAX_DOSES)]
Increasing = require(_increasing, "{} is not increasing. List each value once, lowest first.")
OrOff: TypeAlias = Annotated[T | None, BeforeValidator(_off_as_none)]
"""A setting that `false` turns off, which reads as None."""
