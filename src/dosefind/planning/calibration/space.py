"""The designs of a search: every combination of the values stated for some settings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, product
from math import prod
from typing import Any, TypeAlias

import numpy as np

from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.settings import Settings, show
from dosefind.core.wording import listed
from dosefind.design.accrual import Accrual
from dosefind.design.design import Design
from dosefind.design.followup import Followup
from dosefind.files.design_file import load_design
from dosefind.models.blrm import BLRM
from dosefind.models.crm import CRM
from dosefind.planning.calibration.arguments import Problems
from dosefind.planning.calibration.calibrated import rounded
from dosefind.planning.calibration.skeleton import indifferent, printable, usual_halfwidth
from dosefind.rules.backfill import Backfill
from dosefind.rules.choice import Select
from dosefind.rules.limits_table import Limits
from dosefind.rules.stopping import Stop
from dosefind.simulation.sample_size import most_patients

Variation: TypeAlias = dict[str, Any]
"""A value for each setting that is varied, by its full key."""

MAX_DESIGNS = 100_000
SIZE = "stop.max_patients"
SKELETON = ("halfwidth", "mtd_level")
_FIXED = ("doses", "drug", "unit", "target", "interval", "name", "format", "columns")
_TOP = ("cohort_size", "run_in", "start")
_STEP = re.compile(r"([A-Za-z_]\w*)(?:\[(\d{1,4})\])?")
_SPREADS = {"sd": "variance", "variance": "sd"}
_RIVALS = (("model.sd", "model.variance"), *((key, "model.skeleton") for key in SKELETON))
"""Pairs of settings of which one would undo the other."""


@dataclass(frozen=True)
class Space:
    values: Mapping[str, tuple[Any, ...]]

    @classmethod
    def of(cls, base: Design, vary: object, sizes: bool) -> "Space":
        """`sizes` asks that the sample size be among the settings."""
        if vary is None:
            vary = {} if sizes else _usual(base)
        elif not isinstance(vary, Mapping) or not vary:
            raise InputError(
                f'vary: {show(vary)} names no settings. Write, for example, {{"sd": [0.5, 1]}}.'
            )
        values: dict[str, tuple[Any, ...]] = {}
        with Problems() as checked:
            for name, given in vary.items():
                key = checked(_full_key, base, name)
                if key in values:
                    checked.add(f"vary: {key} is given twice. Keep one.")
                elif key:
                    values[key] = checked(_values, key, given)
            for first, second in _RIVALS:
                if first in values and second in values:
                    checked.add(f"vary: {first} and {second} set the same thing. Keep one.")
        if sizes and SIZE not in values:
            step = base.cohort_size
            values[SIZE] = tuple(range(step, max(2 * most_patients(base), 60) + 1, step))
        for size in values.get(SIZE, ()):
            whole_number(f"vary, {SIZE}", size, 1, 1_000_000)
        if (total := prod(map(len, values.values()))) > MAX_DESIGNS:
            raise InputError(
                f"vary: {total:,} combinations pass the limit of {MAX_DESIGNS:,}. Take larger "
                "steps, and then search again around the best."
            )
        return cls(values)

    def __iter__(self) -> Iterator[Variation]:
        for chosen in product(*self.values.values()):
            yield dict(zip(self.values, chosen, strict=True))


def changed(base: Design, changes: Variation) -> Design:
    settings = base.to_dict()
    for key, value in changes.items():
        if key not in SKELETON:
            _set(settings, key.split("."), value, key)
    if any(key in changes for key in SKELETON):
        # The skeleton is spaced for the link that it will be used with.
        relinked = any(key.startswith("model") and not key.endswith(".sd") for key in changes)
        values = _skeleton(load_design(settings) if relinked else base, changes)
        _set(settings, ["model", "skeleton"], values, "skeleton")
    return load_design(settings)


def in_words(changes: Variation) -> str:
    return listed(f"{key} = {as_written(value)}" for key, value in changes.items())


def as_written(value: object) -> str:
    """On one line and in full, as a design file could hold it."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{k} = {as_written(v)}" for k, v in value.items()) + " }"
    return f"[{', '.join(map(as_written, value))}]" if isinstance(value, list) else show(value)


def _skeleton(base: Design, changes: Variation) -> list[float]:
    """Whichever of the two is not varied is taken from the design's own skeleton."""
    model = _only_crm(base, next(key for key in SKELETON if key in changes))
    levels = len(base.ladder)
    nearest = int(np.abs(np.array(model.skeleton) - base.target).argmin()) + 1
    level = whole_number("mtd_level", changes.get("mtd_level", nearest), 1, levels)
    intercept = model.intercept if model.link == "logistic" else None
    if "halfwidth" in changes:
        return printable(indifferent(base.target, changes["halfwidth"], level, levels, intercept))
    # Shifting θ keeps the spacing, and puts the target at that level.
    theta = model.theta_at(np.log([[base.target / (1 - base.target)]]))[0][level - 1]
    return printable(model.curves(theta)[:, 0].tolist())


def _only_crm(base: Design, key: str) -> CRM:
    if len(base.models) > 1 or not isinstance(base.models[0], CRM) or base.ladder.drugs[1:]:
        raise InputError(f"vary: {key} makes one CRM's skeleton. It needs a single crm model.")
    return base.models[0]


def _set(table: Any, steps: list[str], value: Any, key: str) -> None:
    """A step without an index, through a list of tables, sets the value in each."""
    if isinstance(table, list):
        for each in table:
            _set(each, steps, value, key)
        return
    step = _STEP.fullmatch(steps[0])
    if not isinstance(table, dict) or not step:
        raise InputError(f"vary, {key}: the design has no table there. Vary the whole setting.")
    name = step[1]
    holder: Any = table
    slot: str | int = name
    if step[2]:
        holder, slot = table.get(name), int(step[2]) - 1
        holder = [holder] if isinstance(holder, dict) and steps[1:] else holder
        if not isinstance(holder, list) or not 0 <= slot < len(holder):
            raise InputError(f"vary, {key}: the design does not write {step[0]}. Count from 1.")
    elif steps[1:]:
        table.setdefault(name, {})
    else:
        table.pop(_SPREADS.get(name), None)
    if steps[1:]:
        _set(holder[slot], steps[1:], value, key)
    else:
        holder[slot] = deepcopy(value)


def _full_key(base: Design, name: object) -> str:
    """`sd` for `model.sd`, and so on."""
    steps = [_STEP.fullmatch(part) for part in name.split(".")] if isinstance(name, str) else [None]
    if not isinstance(name, str) or not steps[0] or not all(steps):
        raise InputError(
            f"vary: {show(name)} is not a setting. Write a key such as sd, limits.overdose or "
            "model.mean[1]."
        )
    first = steps[0][1]
    if first in _FIXED:
        raise InputError(f"vary: {first} says what the trial is for, so it cannot be tuned.")
    if name in SKELETON:
        _only_crm(base, name)
        return name
    tables: list[tuple[str, type[Settings]]] = [
        *(("model", type(model)) for model in base.models),
        *(("limits", Limits), ("stop", Stop), ("select", Select)),
        *(("followup", Followup), ("accrual", Accrual), ("backfill", Backfill)),
    ]
    homes = {key: home for home, table in reversed(tables) for key in table.model_fields}
    if first in _TOP or first in homes.values():
        return name
    if first in homes:
        return f"{homes[first]}.{name}"
    near = get_close_matches(first.lower(), [*_TOP, *SKELETON, *homes], 1, 0.7)
    remedy = "Write its key in the design file, as in sd or enough[1].patients_at_dose."
    raise InputError(
        f"vary: {show(first)} is not a setting of this design. "
        + (f"Did you mean {near[0]}?" if near else remedy)
    )


def _values(key: str, given: Any) -> tuple[Any, ...]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"vary, {key}: {show(given)} is not a list. List the values to try.")
    values = [_plain(key, value) for value in islice(given, MAX_DESIGNS + 1)]
    if not values:
        raise InputError(f"vary, {key}: the list is empty. List the values to try.")
    return tuple({repr(value): value for value in values}.values())


def _plain(key: str, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if isinstance(value, Mapping):
        return {str(name): _plain(key, item) for name, item in value.items()}
    if not isinstance(value, int | float | str):
        raise InputError(f"vary, {key}: {show(value)} is not a value. To turn it off, write false.")
    return rounded(value, 12) if isinstance(value, float) else value


def _usual(base: Design) -> dict[str, list[Any]]:
    """The prior's settings, over the ranges that papers use."""
    levels = len(base.ladder)
    if all(isinstance(model, CRM) for model in base.models):
        vary: dict[str, list[Any]] = {}
        if len(base.models) == len(base.ladder.drugs) == 1:
            vary["halfwidth"] = [usual_halfwidth(base.target, levels, n / 25) for n in range(3, 11)]
            vary["mtd_level"] = np.linspace(1, levels, min(levels, 6)).round().astype(int).tolist()
        return vary | {"sd": [0.5, 0.75, 1.0, 1.25, 1.5]}
    if len(base.models) == 1 and type(base.models[0]) is BLRM:
        centre = base.models[0].mean[0]
        return {
            "mean[1]": [centre + shift for shift in (-1, -0.5, 0, 0.5)],
            "mean[2]": [0.0, 0.5],
            "sd": [[first, second] for first in (1.0, 1.5, 2.0) for second in (0.5, 1.0)],
        }
    raise InputError("vary: is missing. Name the settings to search, with the values to try.")
