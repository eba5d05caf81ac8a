"""A class of settings as the fields of a form."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, TypedDict, get_args, get_origin

from dosefind.app.labels import CHOICES, LABELS, PAIRS, in_words
from dosefind.app.values import Kind, typed_of
from dosefind.core.settings import Settings

LONGEST_FIELD = 300
"""Characters. A longer setting is edited as text."""

_LAST = ("tau", "exchangeable", "history_exchangeable", "nonexchangeable", "seed", "weight")
_WIDE = ("name", "doses", "skeleton", "curves")
_USUALLY_ONE = ("start", "cohort_size", "max_fold", "max_step_up", "max_step_down")


class Field(TypedDict):
    key: str
    label: str
    kind: Kind
    typed: str
    choices: list[tuple[str, str]]
    wide: bool


def fields_of(
    kind: type[Settings], table: Mapping[str, Any], place: str, names: Sequence[str]
) -> Iterator[Field]:
    for name in sorted(names, key=lambda name: (name != "name", name in _LAST)):
        setting, value = kind.model_fields[name], table.get(name)
        key, inner = f"{place}.{name}".lstrip("."), table_class(kind, name)
        if inner and is_always_a_table(kind, name) and isinstance(value, dict | None):
            yield from fields_of(inner, value or {}, key, list(inner.model_fields))
        elif len(typed_of(value)) <= LONGEST_FIELD or name in _WIDE[1:3]:
            own = [setting.title, *(getattr(rule, "label", None) for rule in setting.metadata)]
            if "reference_dose" in kind.model_fields and table.get("type") != "ordinal":
                own.append(PAIRS.get(name))
            way, choices = _way_to_enter(name, setting.annotation)
            yield field(key, way, value, choices, next(filter(None, own), ""))


def table_class(kind: type[Settings], name: str) -> type[Settings] | None:
    """The class of the table or tables that a key may hold."""
    parts = _parts(kind.model_fields[name].annotation)
    return next((p for p in parts if isinstance(p, type) and issubclass(p, Settings)), None)


def is_always_a_table(kind: type[Settings], name: str) -> bool:
    """If so, its keys are fields among those of the table that holds it."""
    return kind.model_fields[name].annotation is table_class(kind, name)


def field(
    key: str, kind: Kind, value: object, choices: Sequence[str] = (), label: str = ""
) -> Field:
    steps = re.sub(r"\[\d+\]", "", key).split(".")
    endings = (".".join(steps[n:]) for n in range(len(steps)))
    typed = "" if value is None else typed_of(value, words=kind == "list")
    if choices and typed and typed not in choices:
        choices = (*choices, typed)
    return Field(
        key=key,
        label=label or next((LABELS[end] for end in endings if end in LABELS), in_words(steps[-1])),
        kind=kind,
        typed=typed,
        choices=[(choice, CHOICES.get(choice, choice)) for choice in choices],
        wide=(steps[-1] in _WIDE and not key.endswith("].name")) or len(typed) > 26,
    )


def _way_to_enter(name: str, annotation: object) -> tuple[Kind, Sequence[str]]:
    parts = list(_parts(annotation))
    origins = [*map(get_origin, parts)]
    words = [word for part in parts if get_origin(part) is Literal for word in get_args(part)]
    if parts == [bool]:
        return "value", ("on", "off")
    if name == "interval":
        return "range", ()
    if name in ("doses", "resumed"):
        return "list", ()
    has_tables = any(isinstance(part, type) and issubclass(part, Settings) for part in parts)
    if name in _USUALLY_ONE or has_tables or any(o in (dict, Mapping) for o in origins):
        return "value", ()
    if tuple in origins:  # Headers and names of arms may have spaces, so only commas part them.
        return "value" if str in parts else "list", ()
    if float in parts or int in parts or not (words or str in parts):
        return "value", ()
    return "text", words


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)
