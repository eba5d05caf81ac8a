"""Every setting that a design's rules read, with the defaults filled in.

Nothing here lists the keys: they are the fields of `CheckedSettings` and of its tables.
"""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, NamedTuple

from pydantic import TypeAdapter

from dosefind.core.ladder import plain
from dosefind.core.settings import Settings
from dosefind.design.checked import CheckedSettings
from dosefind.design.design import Design
from dosefind.policies.boin import BOIN
from dosefind.rules.cohorts import SizeRule
from dosefind.rules.stopping import TooToxic

_NOT_KEYS = (
    "name",
    "ladder",
    "models",
    "counting",
    "columns",
    "larger_cohorts",
    "titration",
    "response_models",
)
"""Fields that hold no rule, or that a file writes under another key."""
_SET_BY_COUNTING = ("select", "limits", "stop")
"""Of these tables, a counting design reads only the keys that it honours."""


class Setting(NamedTuple):
    key: str
    """As in `limits.overdose`."""
    value: Any
    """As a design file would hold it; False for a rule that is off."""
    stated: bool
    """Is it in the design file, and so no default?"""


def settings_in_force(design: Design) -> tuple[Setting, ...]:
    """With the doses and the [model] tables, these make the same design again."""
    written = design.to_dict()
    return tuple(
        Setting(key=key, value=as_written(value, design), stated=_stated(written, key))
        for key, value in rule_settings(design)
        if _is_read(design, key, value)
    )


def rule_settings(design: Design) -> Iterator[tuple[str, Any]]:
    """(key, checked value) for each key at the top, and each key of a table of rules."""
    cohorts = design.plan.cohorts_as_written()
    if design.titration:
        cohorts["run_in"] = design.titration
    if design.larger_cohorts:
        cohorts["cohort_size"] = (SizeRule(size=design.cohort_size), *design.larger_cohorts)
    for field in fields(CheckedSettings):
        name, value = field.name, getattr(design, field.name)
        if name in cohorts:
            yield name, cohorts[name]
        elif name in _NOT_KEYS or value in (None, ()):
            continue
        elif isinstance(value, Settings):
            entries = ((f"{name}.{key}", each) for key, each in entries_of(value, design).items())
            yield from ((key, each) for key, each in entries if _is_honoured(design, key))
        else:
            yield name, plain(value) if name == "start" else value


def entries_of(table: Settings, design: Design) -> dict[str, Any]:
    """Those that have a value, with the defaults that follow from the target. Off is False."""
    kind = type(table)
    found = {key: getattr(table, key) for key in kind.model_fields}
    if isinstance(table, TooToxic):
        found["above"] = table.cut(design.plan)
    if isinstance(table, BOIN):
        found["p_saf"], found["p_tox"] = table._rates(design.target)
    off = {key for key, value in found.items() if value in (None, ()) and _takes_false(kind, key)}
    return {k: False if k in off else v for k, v in found.items() if v is not None or k in off}


def as_written(value: Any, design: Design) -> Any:
    """A checked value as a design file holds it, with every default in it filled in."""
    if isinstance(value, Settings):
        value = entries_of(value, design)
    if isinstance(value, Mapping):
        return {key: as_written(each, design) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [as_written(each, design) for each in value]
    return False if value is None else value


@cache
def _takes_false(kind: type[Settings], key: str) -> bool:
    field = kind.model_fields[key]
    if not field.metadata:
        return False
    hint: Any = Annotated[(field.annotation, *field.metadata)]
    try:
        return TypeAdapter(hint).validate_python(False) in (None, ())
    except ValueError:
        return False


def _is_honoured(design: Design, key: str) -> bool:
    if design.counting and key.partition(".")[0] in _SET_BY_COUNTING:
        return key in design.counting.honours
    return not (design.contour and key == "efficacy.utility")


def _is_read(design: Design, key: str, value: object) -> bool:
    if key.startswith("accrual.") and design.accrual and not design.accrual.gap:
        return key.startswith("accrual.cohort") and bool(value)
    if key == "select.combine":
        return len(design.models) > 1
    return key != "limits.one_at_a_time" or len(design.ladder.drugs) > 1


def _stated(written: Mapping[str, Any], key: str) -> bool:
    table, _, name = key.rpartition(".")
    within = written.get(table) if table else written
    if table and within is not None and not isinstance(within, Mapping):
        return True  # The short form of a table.
    return isinstance(within, Mapping) and within.get(name) is not None


def value_in_words(value: object) -> str:
    """A setting as a table or a sentence shows it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return ", ".join(f"{key} = {value_in_words(each)}" for key, each in value.items())
    if isinstance(value, list):
        return ("; " if value and isinstance(value[0], dict | list) else ", ").join(
            map(value_in_words, value)
        )
    return f"{value:.10g}" if isinstance(value, float) else str(value)
