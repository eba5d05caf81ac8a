"""Edits from the forms, made in the design's own text so that all else in it survives."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import tomli_w
import tomlkit
from tomlkit.items import Table

from dosefind.app.comments import with_comments_of
from dosefind.app.values import Kind, as_toml, value_of
from dosefind.core.errors import InputError

LONGEST_LINE = 200
"""Characters. A longer value is written as tables."""

_STEP = re.compile(r"(\w+)(?:\[(\d+)\])?")
_OF_ANY_TYPE = ("type", "name", "weight")


class Edit(NamedTuple):
    key: str
    """As the design's own messages write it, such as `model[2].skeleton`."""
    kind: Literal[Kind, "toml", "add", "table", "remove"]
    """How `typed` is read. `add` gives the key one more table, and `table` replaces its keys."""
    typed: str = ""
    """TOML for `toml`, `add` and `table`."""


class Edited(NamedTuple):
    text: str
    aside: dict[str, str]
    """A model's settings under each type that it has had, which return with that type."""


def apply_edits(text: str, edits: Sequence[Edit], aside: Mapping[str, str] | None = None) -> Edited:
    aside = dict(aside or {})
    if not edits:
        return Edited(text, aside)
    made = []
    try:
        wanted = tomllib.loads(text)
        for edit in edits:
            if edit.key.endswith(".type"):
                edit = _retyped(wanted, edit, aside)
            elif edit.kind == "remove" and "model" in edit.key:
                aside.clear()  # The others move up.
            _apply(wanted, edit, lambda value: value)
            made.append(edit)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            "The form no longer matches the design's text. Undo the last change."
        ) from None
    # The layout is worth keeping, but never at the price of a setting in the wrong table.
    with suppress(Exception):
        document = tomlkit.parse(text)
        for edit in made:
            _apply(document, edit, _inline)
        if tomllib.loads(edited := with_comments_of(text, document.as_string())) == wanted:
            return Edited(edited, aside)
    return Edited(with_comments_of(text, tomli_w.dumps(wanted)), aside)


def _retyped(root: dict[str, Any], edit: Edit, aside: dict[str, str]) -> Edit:
    """Another type has other settings. Those of the old one are put aside."""
    place = edit.key.removesuffix(".type")
    table, first = _table_at(root, _STEP.findall(place)), place.removesuffix("[1]")
    own = {key: value for key, value in table.items() if key not in _OF_ANY_TYPE}
    aside[f"{first} {table.get('type')}"] = as_toml(own)
    shared = {key: table[key] for key in _OF_ANY_TYPE if key in table} | {"type": edit.typed}
    return Edit(place, "table", as_toml(shared | _parsed(aside.get(f"{first} {edit.typed}", "{}"))))


def _parsed(toml: str) -> Any:
    return tomllib.loads(f"value = {toml}")["value"]


def _inline(value: object) -> object:
    line = as_toml(value)
    return value if len(line) > LONGEST_LINE else tomlkit.value(line)


def _table_at(table: Any, steps: Sequence[tuple[str, str]]) -> Any:
    for name, number in steps:
        if name not in table:
            table[name] = {}
        table = table[name]
        table = table[int(number or 1) - 1] if isinstance(table, list) else table
    return table


def _apply(root: Any, edit: Edit, item: Callable[[object], object]) -> None:
    """`root` is a dictionary or a tomlkit document, and `item` makes a value fit to put in it."""
    *steps, (key, number) = _STEP.findall(edit.key)
    table = _table_at(root, steps)
    if edit.kind == "add":
        _add(table, key, _parsed(edit.typed))
    elif edit.kind == "table":
        table, new = _table_at(table, [(key, number)]), _parsed(edit.typed)
        for name in set(table) - set(new):
            del table[name]
        for name, value in new.items():
            table[name] = item(value)
    elif edit.kind == "remove" and number and isinstance(table[key], list) and len(table[key]) > 1:
        del table[key][int(number) - 1]
    elif edit.kind == "remove" or not edit.typed.strip():
        table.pop(key, None)
    elif edit.kind == "toml":
        table[key] = item(_parsed(edit.typed))
    else:
        table[key] = item(value_of(edit.typed, edit.kind))


def _add(table: Any, key: str, new: dict[str, Any]) -> None:
    present = table.get(key)
    if isinstance(present, Table):  # [model] becomes [[model]] where it stands.
        tables = tomlkit.parse(f"[[{key}]]\n{present.as_string()}")[key]
        table[key] = tables
    elif not isinstance(present, list):
        table.pop(key, None)
        first = tomlkit.item(present).unwrap() if isinstance(present, dict) else None
        table[key] = [new] if first is None else [first, new]
        return
    table[key].append(new)
