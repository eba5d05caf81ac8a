"""Faults in a design's tables, each with its key, its value and a remedy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dosefind.core.settings import LARGEST, Settings, show
from dosefind.design.hints import Home, unknown_key

T = TypeVar("T", bound=Settings)

_WANTED = {
    "float_type": "a number, without quotes or a unit",
    "finite_number": "a finite number",
    "int_type": "a whole number, without quotes or a decimal point",
    "bool_type": "true or false, without quotes",
    "string_type": "text in quotes",
    "tuple_type": "a list in square brackets",
    "model_type": "a table of settings",
    "dict_type": "a table of settings",
}


class Faults:
    """Collects every fault, so that they can be reported together."""

    def __init__(self, source: str, homes: Iterable[Home] = ()) -> None:
        """`homes` says where each known key belongs, for one that is written in the wrong table."""
        self.source, self._homes = source, tuple(homes)
        self.found: list[str] = []

    def add(self, place: str, sentence: str) -> None:
        self.found.append(
            f"{self.source}, {place}: {sentence}" if place else f"{self.source}: {sentence}"
        )

    def check(self, kind: type[T], values: object, place: str) -> T | None:
        """The table, or None once its faults are noted."""
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            details = error.errors()
        for detail in details:
            where = detail["loc"]
            # A list whose items were refused is not also too short.
            if detail["type"] == "too_short" and detail["input"]:
                continue
            keys = _written_keys(values, where, detail["type"] == "missing")
            self.add((place + keys).lstrip("."), self._sentence(kind, detail))
        return None

    def _sentence(self, kind: type[Settings], detail: ErrorDetails) -> str:
        fault, value, context = detail["type"], show(detail["input"]), detail.get("ctx", {})
        if fault == "value_error":
            return str(context["error"])
        if fault == "missing":
            return "is missing, and has no default. Add it."
        if fault == "extra_forbidden":
            *table, key = detail["loc"]
            return self.unknown(str(key), list(_keys_at(kind, table)), detail["input"])
        if fault == "literal_error":
            choices = context["expected"].replace("'", '"')
            return f"{value} is not one of the choices. Write {choices}."
        if fault == "too_short":
            return "the list is empty. Give at least one value."
        if fault in ("too_long", "string_too_long"):
            return f"{value} is longer than the limit of {context['max_length']:,}. Shorten it."
        if fault in ("greater_than_equal", "less_than_equal"):
            return f"{value} is too large. Write a number within ±{LARGEST:g}."
        if fault in _WANTED:
            return f"{value} is the wrong kind of value. Write {_WANTED[fault]}."
        return f"{value} cannot be used. {detail['msg']}."

    def unknown(self, key: str, known: Sequence[str], value: object) -> str:
        return unknown_key(key, value, known, self._homes)


def _written_keys(values: Any, where: Sequence[int | str], missing: bool) -> str:
    """The place as the user wrote it, counting from 1, without the steps that a short form adds."""
    keys = ""
    for step in where:
        if isinstance(values, dict) and isinstance(step, str) and (step in values or missing):
            keys, values = f"{keys}.{step[:60]}", values.get(step)
        elif isinstance(values, list) and isinstance(step, int) and step < len(values):
            keys, values = f"{keys}[{step + 1}]", values[step]
    return keys


def _keys_at(kind: type[Settings], where: Sequence[int | str]) -> Iterator[str]:
    for step in where:
        if step in kind.model_fields:
            kind = next(_tables_in(kind.model_fields[str(step)].annotation), kind)
    yield from kind.model_fields


def _tables_in(annotation: object) -> Iterator[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for part in get_args(annotation):
        yield from _tables_in(part)
