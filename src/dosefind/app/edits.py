"""Edits from the forms, made in the design's own text so that all else in it survives."""

import re
import tomllib
from collections.abc import MutableMapping, Sequence
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import tomli_w
import tomlkit
from tomlkit.items import AoT

from dosefind.core.errors import InputError

Kind = Literal["text", "value", "list"]

_SWITCHES = {"on": True, "true": True, "off": False, "false": False}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?)\s*(%?)", re.A)
_STEP = re.compile(r"(\w+)(?:\[(\d+)\])?")
_NEW = {"model": {"type": "crm"}, "enough": {"patients_at_dose": 12}}


class Edit(NamedTuple):
    key: str
    """As the design's own messages write it, such as `model[2].skeleton`."""
    kind: Literal[Kind, "add", "remove"]
    typed: str = ""


def value_of(typed: str, kind: Kind) -> object:
    """What was typed as a TOML value. Anything else stays text, for the design to refuse."""
    text = typed.strip()
    if kind == "text":
        return text
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return tomllib.loads(f"value = {text}")["value"]
        return text
    if kind == "list":
        return [_scalar(item) for item in re.findall(r"[^\s,;%]+(?:\s*%)?|%", text)]
    return value_of(text, "list") if ", " in text else _scalar(text)


def _scalar(text: str) -> object:
    if len(text) < 30 and (number := _NUMBER.fullmatch(text)):
        if number[2]:
            return float(Decimal(number[1]) / 100)
        return int(number[1]) if number[1].lstrip("+-").isdigit() else float(number[1])
    return _SWITCHES.get(text.lower(), text)


def typed_of(value: object, outermost: bool = True) -> str:
    """A value as a field shows it: the reverse of `value_of`."""
    if isinstance(value, bool):
        return ("on" if value else "off") if outermost else str(value).lower()
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {typed_of(v, False)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        bare = outermost and not any(isinstance(item, list | tuple | dict) for item in value)
        items = ", ".join(typed_of(item, bare) for item in value)
        return items if bare else f"[{items}]"
    return (
        tomlkit.item(value).as_string() if isinstance(value, str) and not outermost else str(value)
    )


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    if not edits:
        return text
    try:
        wanted = tomllib.loads(text)
        for edit in edits:
            _apply(wanted, edit)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "The form no longer matches the design's text. Undo the last change."
        ) from None
    # Comments are worth keeping, but never at the price of a setting in the wrong table.
    with suppress(Exception):
        document = tomlkit.parse(text)
        for edit in edits:
            _apply(document, edit)
        if tomllib.loads(edited := document.as_string()) == wanted:
            return edited
    return tomli_w.dumps(wanted)


def _apply(root: MutableMapping[str, Any], edit: Edit) -> None:
    *steps, (key, number) = _STEP.findall(edit.key)
    table: Any = root
    for name, place in steps:
        if name not in table:
            table[name] = {}
        table = table[name][int(place) - 1] if place else table[name]
        table = table[0] if isinstance(table, list) else table

    if edit.kind == "add":
        _add(table, key)
    elif edit.kind == "remove" and isinstance(table[key], list) and len(table[key]) > 1:
        del table[key][int(number) - 1]
    elif edit.kind == "remove" or not edit.typed.strip():
        table.pop(key, None)
        if len(steps) == 1 and steps[0][0] in ("followup", "backfill", "accrual") and not table:
            del root[steps[0][0]]
    else:
        if key == "type":
            for other in set(table) - {"type", "name", "weight"}:
                del table[other]
        table[key] = value_of(edit.typed, edit.kind)
        if isinstance(table[key], AoT):
            table[key][-1].add(tomlkit.nl())


def _add(table: Any, key: str) -> None:
    """One more table. A new model starts as a copy of the last."""
    present = table.get(key)
    if not isinstance(present, list):
        table.pop(key, None)
        first = [_plain(present)] if isinstance(present, dict) else []
        table[key] = [*first, _next(key, first)]
    else:
        present.append(_next(key, _plain(present)))


def _next(key: str, others: list[dict[str, Any]]) -> dict[str, Any]:
    like: Any = others[-1] if key == "model" and others else _NEW[key]
    return {name: deepcopy(value) for name, value in like.items() if name != "name"}


def _plain(item: Any) -> Any:
    return item.unwrap() if hasattr(item, "unwrap") else item
