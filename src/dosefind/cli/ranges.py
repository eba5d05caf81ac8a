"""Lists, ranges and quantiles as they are typed on the command line."""

import tomllib
from contextlib import suppress
from decimal import Decimal
from typing import Any

from dosefind.core.errors import InputError

MAX_STEPS = 100_000


def number_list(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(
            f"{option}: {text[:60]!r} is not a list of numbers. Write them with commas between."
        ) from None


def quantile_table(texts: tuple[str, ...]) -> dict[float, list[float | None]]:
    found: dict[float, list[float | None]] = {}
    for text in texts:
        try:
            amount, values = text.split("=")
            dose, rates = (
                float(amount),
                [float(v) if v.strip() else None for v in values.split(",")],
            )
        except ValueError:
            raise InputError(
                f"--quantiles: {text[:60]!r} cannot be read. Write the dose, =, and its DLT rates, "
                "as in 10=0.01,0.05,0.3."
            ) from None
        if found.setdefault(dose, rates) is not rates:
            raise InputError(f"--quantiles: the dose {dose:g} is given twice. Keep one.")
    return found


def ranges(texts: tuple[str, ...]) -> dict[str, list[Any]]:
    """From `sd=0.5,1`, `sd=[1,0.5],[2,1]`, `rule=closest,interval` or `sd=0.5:1.5:0.25`."""
    found: dict[str, list[Any]] = {}
    for text in texts:
        key, _, values = (part.strip() for part in text.partition("="))
        if not values:
            raise InputError(
                f"--vary: {text[:60]!r} has no values. Write the key, = and the values, as in "
                "sd=0.5,1 or sd=0.5:1.5:0.25."
            )
        if key in found:
            raise InputError(f"--vary: {key[:60]} is given twice. List its values together.")
        found[key] = _steps(text, values) if ":" in values else _listed(values)
    return found


def _listed(values: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        return list(tomllib.loads(f"values = [{values}]")["values"])
    return [_word(part.strip()) for part in values.split(",")]


def _word(word: str) -> float | str:
    """TOML would refuse `.5`, and text without quotes."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word


def _steps(text: str, values: str) -> list[Any]:
    with suppress(ArithmeticError, ValueError):
        first, last, *rest = map(Decimal, values.split(":"))
        (step,) = rest or [Decimal(1)]
        whole = "." not in values and first % 1 == step % 1 == 0
        if step > 0 and 0 <= (last - first) / step < MAX_STEPS and (rest or whole):
            places = range(int((last - first) / step) + 1)
            return [(int if whole else float)(first + step * place) for place in places]
    raise InputError(
        f"--vary: {text[:60]!r} is not a range. Write first:last:step, rising, in fewer than "
        f"{MAX_STEPS:,} steps, as in 0.5:1.5:0.25. Whole numbers need no step."
    )
