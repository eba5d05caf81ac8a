"""A setting's value, to and from what its field shows."""

import re
import tomllib
from contextlib import suppress
from decimal import Decimal
from typing import Literal

import tomlkit

from dosefind.core.ladder import Dose, amounts_of

Kind = Literal["text", "value", "list", "range"]

_SWITCHES = {"on": True, "true": True, "off": False, "false": False}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*(%?)", re.A)
_RANGE = re.compile(
    r"(?:from|between)?\s*([\d.]+)\s*(%?)\s*(?:to|and|[-–—−])\s*([\d.]+)\s*(%?)", re.I
)


def value_of(typed: str, kind: Kind) -> object:
    """What was typed as a TOML value. Anything else stays text, for the design to refuse."""
    text = typed.strip()
    if kind == "text":
        return text
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text}")["value"]
        return text
    if kind == "range" and (ends := _RANGE.fullmatch(text)):
        # In "16 to 33%" one sign serves both, but in "0.16 to 33%" it does not.
        shared = "" if ends[1].startswith(("0", ".")) else ends[4]
        return [_scalar(ends[1] + (ends[2] or shared)), _scalar(ends[3] + ends[4])]
    if kind != "value":
        return [_scalar(item) for item in re.findall(r"[^\s,;%]+(?:\s*%)?|%", text)]
    if ", " in text:
        return [_scalar(item.strip()) for item in text.split(",") if item.strip()]
    return _scalar(text)


def _scalar(text: str) -> object:
    if len(text) < 30 and (number := _NUMBER.fullmatch(text)):
        if number[2]:
            return float(Decimal(number[1]) / 100)
        return int(number[1]) if number[1].lstrip("+-").isdigit() else float(number[1])
    return _SWITCHES.get(text.lower(), text)


def typed_of(value: object, *, words: bool = False) -> str:
    """A value as a field shows it: the reverse of `value_of`. A list may have bare `words`."""

    def is_bare(item: object) -> bool:
        if isinstance(item, str):
            return words and value_of(item, "list") == [item]
        return isinstance(item, int | float)

    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple) and all(map(is_bare, value)):
        return ", ".join(map(typed_of, value))
    return value if isinstance(value, str) else as_toml(value)


def as_toml(value: object) -> str:
    """On one line."""
    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(k).as_string()} = {as_toml(v)}" for k, v in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return tomlkit.item(value).as_string() if isinstance(value, str | bool) else str(value)


def as_typed(dose: Dose) -> str:
    """A dose as a listing or a scenario file writes it."""
    return " + ".join(f"{amount:.12g}" for amount in amounts_of(dose))
