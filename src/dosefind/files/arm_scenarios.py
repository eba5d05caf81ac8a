"""Scenarios for a design with arms: a true curve for each arm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from dosefind.core.errors import InputError, refuse
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.design.arms import ArmsDesign
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.rows import is_remark
from dosefind.files.scenarios import Scenario, dose_of_header, read_scenarios
from dosefind.files.tables.grid import Grid, read_grid, text_of
from dosefind.files.tables.source import Upload


@dataclass(frozen=True)
class ArmsScenario(Scenario):
    """Its `truth` runs through the doses of each arm in turn."""

    arms: Mapping[str, Scenario] = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, name: str, arms: Mapping[str, Scenario]) -> "ArmsScenario":
        first, truth = next(iter(arms.values())), sum((each.truth for each in arms.values()), ())
        return cls(name, truth, first.source, first.sha256, arms=arms)


def read_arm_scenarios(
    design: ArmsDesign, scenarios: Any, *, sheet: str | None = None
) -> tuple[ArmsScenario, ...]:
    """A table with an `arm` column; or, for each scenario, the rates of each arm by its name."""
    named = _named(design, scenarios)
    given: Sequence[Any]
    own: Any
    if named is None:
        grid = read_grid(scenarios, lambda header: _fit(header, design), sheet)
        place, given = grid.place, _grids(design, grid)
    else:
        place, given = "scenarios", _lists(design, named)
    found, problems = {}, []
    for arm, own in zip(design.arms, given, strict=True):
        try:
            found[arm.name] = {each.name: each for each in read_scenarios(arm.design, own)}
        except InputError as error:
            problems += [f"{problem} (arm {arm.name})" for problem in error.problems]
    refuse(problems)
    names = dict.fromkeys(name for own in found.values() for name in own)
    refuse(
        [
            f"{place}: the arm {show(arm)} has no rates in {listed(map(show, lacking))}. Add them."
            for arm, own in found.items()
            if (lacking := [name for name in names if name not in own])
        ]
    )
    return tuple(ArmsScenario.of(name, {arm: found[arm][name] for arm in found}) for name in names)


def _fit(header: Sequence[str], design: ArmsDesign) -> float:
    ladder = design.stack.arms[0].ladder
    has_dose = any(dose_of_header(text, ladder) in ladder.rows for text in header if text)
    return (has_dose + ("arm" in map(key_of, header))) / 2


def _named(design: ArmsDesign, given: Any) -> dict[str, Any] | None:
    """Each scenario by its name; None for a table."""

    def of_arms(one: Any) -> bool:
        keys = [*one] if isinstance(one, Mapping) else []
        return bool(keys) and all(design.index_of(key) is not None for key in keys)

    if isinstance(given, Upload):
        return None
    if isinstance(given, ArmsScenario) or of_arms(given):
        given = [given]
    if isinstance(given, Mapping):
        is_table = "arm" in (key_of(text_of(key)) for key in given)
        return None if is_table else {text_of(name): one for name, one in given.items()}
    given = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(given, list | tuple):
        return None
    if given and isinstance(given[0], Mapping) and not of_arms(given[0]):
        return None
    names = [getattr(one, "name", f"Scenario {number}") for number, one in enumerate(given, 1)]
    if len(set(names)) < len(names):
        raise InputError("scenarios: two have the same name. Rename one.")
    return dict(zip(names, given, strict=True))


def _lists(design: ArmsDesign, named: Mapping[str, Any]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in design.arms]
    for name, one in named.items():
        by_arm = one.arms if isinstance(one, ArmsScenario) else one
        if isinstance(one, list | tuple) and all(isinstance(each, list | tuple) for each in one):
            by_arm = (
                dict(zip(design.stack.names, one, strict=False)) if len(one) == len(found) else {}
            )
        indices = [*map(design.index_of, by_arm)] if isinstance(by_arm, Mapping) else []
        if sorted(indices, key=lambda index: index or 0) != list(range(len(found))):
            example = ", ".join(f"{show(arm)}: [...]" for arm in design.stack.names)
            raise InputError(
                f"scenarios, {show(name)}: each arm needs true DLT rates of its own. Give "
                f"{{{example}}}, or a table with a column headed arm."
            )
        for index, rates in zip(indices, by_arm.values(), strict=True):
            found[index or 0][name] = rates
    return found


def _grids(design: ArmsDesign, grid: Grid) -> Sequence[Grid]:
    """For each arm, the table with the rows and doses of other arms left blank."""
    keys, names = [*map(key_of, grid.header)], show(design.stack.names)
    if "arm" not in keys:
        raise InputError(
            f'{grid.place}: no column "arm" among the headers {show(grid.header)}. Give each '
            f"scenario a row for each of {names}; dosefind scenarios writes such a file."
        )
    column, owners, problems = keys.index("arm"), [], []
    for number, row in enumerate(grid.rows, grid.first):
        label = text_of(row[column]) if column < len(row) else ""
        owners.append(design.index_of(label))
        idle = (
            not any(map(text_of, row)) or key_of(label) == "arm" or (is_remark(row) and not label)
        )
        if owners[-1] is None and not idle:
            cell = show(label) if label else "a blank"
            problems.append(f"{grid.place}, row {number}: {cell} is no arm. Write one of {names}.")
    refuse(problems)
    ladders = [arm.ladder for arm in design.stack.arms]
    used = [[dose_of_header(h, ladder) in ladder.rows for h in grid.header] for ladder in ladders]
    found = []
    for index, own in enumerate(used):
        kept = [
            i for i in range(len(keys)) if i != column and (own[i] or not any(u[i] for u in used))
        ]
        rows = [
            [*(row[i] if i < len(row) else "" for i in kept), *row[len(keys) :]]
            if owner == index
            else [""] * len(kept)
            for row, owner in zip(grid.rows, owners, strict=True)
        ]
        found.append(replace(grid, header=tuple(grid.header[i] for i in kept), rows=rows, above=()))
    return found
