"""A design with every default written out, so that no later release can change what it means."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from dosefind.core.errors import InputError
from dosefind.design.design import Design
from dosefind.design.differences import differences
from dosefind.design.in_force import as_written, rule_settings
from dosefind.models.model import ModelTable


def written_out(design: Design) -> Design:
    """The same design, stating every key that it may state.

    Each table is offered whole, and failing that key by key. An offer is kept if the design still
    loads and nothing differs. So a key that does not apply, such as the intercept of a power CRM,
    is left out by the same check that would refuse it in a file.
    """
    best = design

    def offer(path: tuple[str | int, ...], value: Any) -> None:
        nonlocal best
        try:
            candidate = type(design)(_with(best.to_dict(), path, value), source=design.source)
        except (InputError, LookupError, TypeError):
            candidate = None
        if candidate and not differences(design, candidate):
            best = candidate
        elif isinstance(value, dict):
            for key, each in value.items():
                offer((*path, key), each)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            for index, each in enumerate(value):
                offer((*path, index), each)

    # A table that stands for several models gives way to them. Weights go in together.
    models = [design.counting] if design.counting else design.models
    offer(("model",), [*map(_stated, models)])
    if design.of_arm(None).response_models:
        offer(("efficacy", "model"), [*map(_stated, design.response_models)])
    # Twice, since one key may set the default of another: select.rule does, of limits.overdose.
    for key, value in [*every_setting(design).items()] * 2:
        offer((key,), value)
    return best


def _stated(model: ModelTable) -> dict[str, Any]:
    return {"type": model.type} | model.model_dump(
        mode="json", exclude_unset=True, exclude_none=True
    )


def every_setting(design: Design) -> dict[str, Any]:
    """In the shape of a design file, but for the name and the doses, which have no defaults."""
    if design.has_arms:
        return _of_every_arm(design)
    found: dict[str, Any] = {"format": 1}
    for key, value in rule_settings(design):
        table, _, name = key.rpartition(".")
        (found.setdefault(table, {}) if table else found)[name] = as_written(value, design)
    found["model"] = as_written([design.counting] if design.counting else design.models, design)
    if design.response_models:
        found["efficacy"]["model"] = as_written(design.response_models, design)
    columns = as_written(design.columns, design)
    return found | {"columns": {key: value for key, value in columns.items() if value != {}}}


def _of_every_arm(design: Any) -> dict[str, Any]:
    """What an arm may state for itself goes in its own table."""
    from dosefind.design.arm_table import OVERRIDES

    arms = []
    for arm, written in zip(design.arms, design.to_dict()["arm"], strict=True):
        found = every_setting(arm.design)
        gates = [
            each.model_dump() | {"patients": each.patients or design.of_arm(each.arm).cohort_size}
            for each in arm.table.behind
        ]
        own = {"behind": gates, "scale": [*arm.table.scale], "pace": arm.table.pace}
        arms.append(written | own | {key: found.pop(key) for key in OVERRIDES})
    column = {"arm": design.arm_column} if design.arm_column else {}
    return found | {"arm": arms, "columns": found["columns"] | column}


def _with(settings: Any, path: tuple[str | int, ...], value: Any) -> Any:
    """The settings, changed in place to hold the value at the end of the path."""
    step, *rest = path
    if rest:
        inner = settings.get(step, {}) if isinstance(settings, Mapping) else settings[step]
        value = _with(inner, tuple(rest), value)
    settings[step] = value if rest else deepcopy(value)
    return settings
