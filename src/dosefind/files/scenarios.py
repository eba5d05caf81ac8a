"""Scenarios: the true DLT probability at each dose, for planning."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias

from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.files.listings.cells import Marks, fold, probability
from dosefind.files.listings.doses import parse_dose
from dosefind.files.listings.reader import Frame
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.rows import is_remark
from dosefind.files.tables.grid import Grid, is_frame, read_grid, text_of
from dosefind.files.tables.source import Upload

if TYPE_CHECKING:
    from dosefind.design.design import Design

MAX_SCENARIOS = 10_000

_NAME_HEADERS = ("scenario", "scenarios", "scenarioname", "scenarioid", "name")


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: tuple[float, ...]
    """In the order of the design's doses."""
    source: str | None = field(default=None, compare=False)
    """The name of the file that it was read from."""
    sha256: str | None = field(default=None, compare=False)


Scenarios: TypeAlias = (
    str
    | os.PathLike[str]
    | Upload
    | Frame
    | Floats
    | Scenario
    | Sequence[float]
    | Sequence[Sequence[float] | Scenario | Mapping[Any, object]]
    | Mapping[str, Sequence[float]]
)


def read_scenarios(
    design: "Design", scenarios: Scenarios, *, sheet: str | None = None
) -> tuple[Scenario, ...]:
    """Read a file, a data frame, one list of probabilities, a list of lists or a dict of lists."""
    ladder = design.ladder
    given: Any = scenarios
    if isinstance(given, str | os.PathLike | Upload) or is_frame(given) or _is_dicts(given):
        grid = scenario_grid(design, given, sheet)
        place, found = grid.place, _from_grid(grid, ladder)
    else:
        place, found = "scenarios", _from_lists(given, ladder)
    if not found:
        raise InputError(f"{place}: there is no scenario. Give a row of true DLT probabilities.")
    names = Counter(scenario.name for scenario in found)
    twice = [name for name, times in names.items() if times > 1]
    refuse([f"{place}: two scenarios are named {show(name)}. Rename one." for name in twice])
    return tuple(found)


def scenario_grid(design: "Design", source: object, sheet: str | None = None) -> Grid:
    """The table of scenarios as it is written, before any cell is checked."""
    return read_grid(source, lambda header: _fit(header, design.ladder), sheet)


def _is_dicts(given: object) -> bool:
    return isinstance(given, list | tuple) and bool(given) and isinstance(given[0], Mapping)


def _is_list(given: object) -> bool:
    return isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0


def _check_count(place: str, count: int) -> None:
    if count > MAX_SCENARIOS:
        raise InputError(f"{place}: more than the limit of {MAX_SCENARIOS:,} scenarios.")


def _from_lists(given: Any, ladder: Ladder) -> list[Scenario]:
    named: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        named = [(text_of(name), truth) for name, truth in given.items()]
    elif isinstance(given, Scenario):
        named = [(given.name, given)]
    elif _is_list(given):
        rows = list(given)
        if rows and not any(_is_list(row) or isinstance(row, Scenario) for row in rows):
            rows = [rows]
        named = [(f"Scenario {number}", truth) for number, truth in enumerate(rows, 1)]
    else:
        raise InputError(
            f"scenarios: {show(given)} holds no scenarios. Give a path, or a list of lists with "
            "one true DLT probability for each dose."
        )
    _check_count("scenarios", len(named))
    found, problems = [], []
    for name, row in named:
        scenario = row if isinstance(row, Scenario) else Scenario(name, row)
        place = f"scenarios, {show(scenario.name)}"
        if not _is_list(scenario.truth) or len(scenario.truth) != len(ladder):
            length = len(scenario.truth) if _is_list(scenario.truth) else "no list of"
            problems.append(
                f"{place}: {length} probabilities for {len(ladder)} doses. Give one for each dose."
            )
            continue
        truth = _truth(list(scenario.truth), [f"{place}, at {x}" for x in ladder.labels], problems)
        found.append(Scenario(scenario.name, truth, scenario.source, scenario.sha256))
    refuse(problems)
    return found


def _truth(row: Sequence[object], places: Sequence[str], problems: list[str]) -> tuple[float, ...]:
    truth = []
    for cell, place in zip(row, places, strict=True):
        text = text_of(cell)
        try:
            truth.append(probability(text))
        except ValueError as error:
            problems.append(f"{place}: {show(text) if text else 'a blank'} {error}")
    return tuple(truth)


def _is_probability(text: str) -> bool:
    try:
        return probability(text) >= 0
    except ValueError:
        return False


def _dose_of(header: str, ladder: Ladder) -> Dose | None:
    for marks in (
        Marks(decimal="."),
        Marks(decimal=None),
    ):  # 1.250 is whichever of its readings is a dose.
        with suppress(ValueError):
            return parse_dose(fold(header).removeprefix("dose").lstrip(" _:"), ladder, marks)
    return None


def _fit(header: tuple[str, ...], ladder: Ladder) -> float:
    doses = {_dose_of(text, ladder) for text in header if text}
    named = any(key_of(text) in _NAME_HEADERS for text in header)
    found = len(doses & ladder.rows.keys()) / len(ladder)
    return 1 if found == 1 else (found + named) / 2


def _from_grid(grid: Grid, ladder: Ladder) -> list[Scenario]:
    where: dict[Dose, int] = {}
    problems = []
    for index, header in enumerate(grid.header):
        dose = _dose_of(header, ladder)
        if dose in where:
            problems.append(f"{grid.place}: two columns are headed {show(header)}. Keep one.")
        elif dose is not None:
            where[dose] = index
    if missing := [ladder.label(dose) for dose in ladder.doses if dose not in where]:
        problems.append(
            f"{grid.place}: no column for {listed(missing)} among the headers {show(grid.header)}. "
            'Head the first column "scenario", and each of the others with a dose of the design.'
        )
    if extra := [grid.header[index] for dose, index in where.items() if dose not in ladder.rows]:
        problems.append(f"{grid.place}: {show(extra)} are not doses of the design. Remove them.")
    refuse(problems)

    names = [i for i, header in enumerate(grid.header) if key_of(header) in _NAME_HEADERS]
    names += [] if 0 in where.values() else [0]
    columns = [where[dose] for dose in ladder.doses]
    headers = [show(grid.header[column]) for column in columns]
    grid.refuse_data_above(lambda row: all(_is_probability(row[column]) for column in columns))
    found: list[Scenario] = []
    for number, row in enumerate(grid.rows, grid.first):
        cells = [text_of(cell) for cell, _ in zip_longest(row, grid.header)]
        values = [cells[column] for column in columns]
        remark = is_remark(row) and not any(text[:1].isdigit() for text in cells[1:])
        if not any(cells) or remark or tuple(cells) == grid.header:
            continue
        _check_count(grid.place, len(found) + 1)
        place = f"{grid.place}, row {number}"
        if grid.kind == "text" and any(cells[len(grid.header) :]):
            problems.append(f"{place}: more cells than headers. Write decimals with a point.")
        truth = _truth(values, [f"{place}, column {header}" for header in headers], problems)
        name = (cells[names[0]] if names else "") or f"Scenario {len(found) + 1}"
        found.append(Scenario(name, truth, grid.name if grid.sha256 else None, grid.sha256))
    refuse(problems)
    return found
