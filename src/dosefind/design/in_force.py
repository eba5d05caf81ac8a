"""Every setting that a design's rules read, with the defaults filled in."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from dosefind.core.ladder import plain
from dosefind.core.settings import Settings
from dosefind.design.design import Design


class Setting(NamedTuple):
    key: str
    """As in `limits.overdose`."""
    value: Any
    """As a design file would hold it; False for a rule that is off."""
    stated: bool
    """Is it in the design file, and so no default?"""


def settings_in_force(design: Design) -> tuple[Setting, ...]:
    """With the doses and the [model] tables, these make the same design again."""
    values: dict[str, Any] = {
        "start": plain(design.start),
        **design.plan.cohorts_as_written(),
        "target": design.target,
        "interval": list(design.interval),
    }
    for name in ("select", "limits", "stop", "followup", "accrual"):
        if table := getattr(design, name):
            values |= {f"{name}.{key}": value for key, value in _entries(table)}
    if design.stop.too_toxic:
        values["stop.too_toxic"] = {
            "above": design.stop.too_toxic.cut(design.plan),
            "probability": design.stop.too_toxic.probability,
        }
    written = design.to_dict()
    return tuple(
        Setting(key=key, value=value, stated=_stated(written, key))
        for key, value in values.items()
        if _is_read(design, key, value)
    )


def _entries(table: Settings) -> Iterator[tuple[str, Any]]:
    dumped = table.model_dump(mode="json", exclude_none=True)
    for key in type(table).model_fields:
        yield key, False if dumped.get(key) in (None, []) else dumped[key]


def _is_read(design: Design, key: str, value: object) -> bool:
    if "." in key and design.counting:
        return key in design.counting.honours or (key.startswith("accrual.") and bool(value))
    if key.startswith("accrual.") and design.accrual and not design.accrual.gap:
        return key.startswith("accrual.cohort") and bool(value)
    if key.startswith(("select.", "accrual.")) and value is False:
        return False
    if key == "select.combine":
        return len(design.models) > 1
    return key != "limits.one_at_a_time" or len(design.ladder.drugs) > 1


def _stated(written: Mapping[str, Any], key: str) -> bool:
    table, _, name = key.rpartition(".")
    within = written.get(table) if table else written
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
