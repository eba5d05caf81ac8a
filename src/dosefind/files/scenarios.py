"""Scenarios: the true probability of a DLT, and of other outcomes, at each dose."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, TypeAlias

from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import Dose, Ladder
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.files.by_arms import by_arms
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
OUTCOME_HEADERS = ("outcome", "outcomes", "endpoint")
_OUTCOMES = {
    **dict.fromkeys(("dlt", "dlts", "tox", "toxicity"), "dlt"),
    **dict.fromkeys(("moderate", "moderates", "moderateevent"), "moderate"),
    **dict.fromkeys(("response", "responses", "efficacy"), "response"),
    **dict.fromkeys(("correlation", "corr", "rho"), "correlation"),
}


@dataclass(frozen=True)
class Scenario:
    name: str
    truth: tuple[float, ...]
    """In the order of the design's doses."""
    source: str | None = field(default=None, compare=False)
    """The name of the file that it was read from."""
    sha256: str | None = field(default=None, compare=False)
    moderate: tuple[float, ...] | None = None
    """The probability of an event of grade 2 or more and no DLT."""
    response: tuple[float, ...] | None = None
    correlation: tuple[float, ...] | None = None
    """Of the latent normal variables behind a patient's DLT and response; by default 0."""

    @property
    def further(self) -> dict[str, tuple[float, ...]]:
        """The rates that it gives besides those of DLTs."""
        rows = {
            "moderate": self.moderate,
            "response": self.response,
            "correlation": self.correlation,
        }
        return {outcome: rates for outcome, rates in rows.items() if rates is not None}


Scenarios: TypeAlias = (
    str
    | os.PathLike[str]
    | Upload
    | Frame
    | Floats
    | Scenario
    | Sequence[float]
    | Sequence[Sequence[float] | Scenario | Mapping[Any, object]]
    | Mapping[str, Sequence[float] | Mapping[str, Sequence[float]]]
)


@by_arms("files.arm_scenarios:read_arm_scenarios")
def read_scenarios(
    design: "Design", scenarios: Scenarios, *, sheet: str | None = None
) -> tuple[Scenario, ...]:
    """Read a file, a data frame, one list of probabilities, a list of lists or a dict of lists."""
    ladder = design.ladder
    given: Any = scenarios
    if isinstance(given, Grid):
        place, found = given.place, _from_grid(given, ladder)
    elif isinstance(given, str | os.PathLike | Upload) or is_frame(given) or _is_table(given):
        grid = scenario_grid(design, given, sheet)
        place, found = grid.place, _from_grid(grid, ladder)
    else:
        place, found = "scenarios", _from_lists(given, ladder)
    if not found:
        raise InputError(f"{place}: there is no scenario. Give a row of true DLT probabilities.")
    names = Counter(scenario.name for scenario in found)
    twice = [name for name, times in names.items() if times > 1]
    refuse([f"{place}: two scenarios are named {show(name)}. Rename one." for name in twice])
    refuse(
        [
            f"{place}, {show(each.name)}, at {label}: the rates of DLTs ({dlt:g}) and of moderate "
            f"events ({moderate:g}) add up to more than 1. A moderate event is grade 2 or more and "
            "no DLT, so take the DLT rate off a rate of grade 2 or more."
            for each in found
            for label, dlt, moderate in zip(
                ladder.labels, each.truth, each.moderate or (), strict=False
            )
            if dlt + moderate > 1 + 1e-9
        ]
    )
    return tuple(found)


def check_outcomes(design: "Design", scenarios: Sequence[Scenario]) -> None:
    """Refuse scenarios that lack an outcome on which the design's decisions turn."""
    needed = {
        "moderate": design.uses_grades and "an event of grade 2 or more and no DLT",
        "response": design.uses_responses and "a response",
    }
    refuse(
        [
            f"{lacking[0].source or 'scenarios'}: there is no {outcome} row for "
            f"{listed(show(each.name) for each in lacking)}, and {design.source} needs one. Add a "
            f'column headed "outcome", and give each scenario a row of "dlt" and a row of '
            f'"{outcome}", with the probability of {meaning} at each dose.'
            for outcome, meaning in needed.items()
            if meaning and (lacking := [s for s in scenarios if outcome not in s.further])
        ]
    )


def scenario_grid(design: "Design", source: object, sheet: str | None = None) -> Grid:
    """The table of scenarios as it is written, before any cell is checked."""
    return read_grid(source, lambda header: _fit(header, design.ladder), sheet)


def _is_table(given: object) -> bool:
    """Rows as dictionaries, or a dictionary of columns of which one names the outcome."""
    if isinstance(given, Mapping):
        return any(
            key_of(text_of(key)) in OUTCOME_HEADERS
            and _is_list(cells)
            and any(isinstance(c, str) for c in cells)
            for key, cells in given.items()
        )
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
        outcomes = row if isinstance(row, Mapping) else {"dlt": row}
        if isinstance(row, Scenario):
            name, outcomes = row.name, {"dlt": row.truth, **row.further}
        rates = []
        for outcome, values in outcomes.items():
            place = f"scenarios, {show(name)}" + (f", {outcome}" if len(outcomes) > 1 else "")
            if not _is_list(values) or len(values) != len(ladder):
                length = len(values) if _is_list(values) else "no list of"
                problems.append(
                    f"{place}: {length} probabilities for {len(ladder)} doses. "
                    "Give one for each dose."
                )
                continue
            places = [f"{place}, at {x}" for x in ladder.labels]
            truth = _truth(list(values), places, problems, text_of(outcome))
            rates.append((place, text_of(outcome), truth))
        if len(rates) == len(outcomes):
            scenario = _joined(name, rates or [("scenarios", "response", ())], problems)
            if isinstance(row, Scenario):
                scenario = replace(scenario, source=row.source, sha256=row.sha256)
            found.append(scenario)
    refuse(problems)
    return found


def _joined(
    name: str, rows: Sequence[tuple[str, str, tuple[float, ...]]], problems: list[str]
) -> Scenario:
    """One scenario from its rows, each of which is a place, an outcome and its rates."""
    rates: dict[str, tuple[float, ...]] = {}
    for place, text, truth in rows:
        if (outcome := _OUTCOMES.get(key_of(text))) is None:
            problems.append(
                f"{place}: {show(text) if text else 'a blank'} is not an outcome. "
                'Write "dlt", "moderate", "response" or "correlation".'
            )
        elif outcome in rates:
            problems.append(f"{place}: {show(name)} has a second {outcome} row. Keep one.")
        rates[outcome or ""] = truth
    if not rates.keys() & {"dlt", ""}:
        problems.append(f"{rows[0][0]}: {show(name)} has no dlt row. Add one.")
    further = {outcome: rates.get(outcome) for outcome in ("moderate", "response", "correlation")}
    return Scenario(name, rates.get("dlt", ()), None, None, **further)


def _correlation(text: str) -> float:
    size = text.strip().replace("−", "-").removeprefix("-")
    if not _is_probability(size):
        raise ValueError("where a correlation is needed. Write a number from -1 to 1.")
    return probability(size) * (1 if size == text.strip() else -1)


def _truth(
    row: Sequence[object], places: Sequence[str], problems: list[str], outcome: str
) -> tuple[float, ...]:
    truth, read = (
        [],
        _correlation if _OUTCOMES.get(key_of(outcome)) == "correlation" else probability,
    )
    for cell, place in zip(row, places, strict=True):
        text = text_of(cell)
        try:
            truth.append(read(text))
        except ValueError as error:
            problems.append(f"{place}: {show(text) if text else 'a blank'} {error}")
    return tuple(truth)


def _is_probability(text: str) -> bool:
    try:
        return probability(text) >= 0
    except ValueError:
        return False


def dose_of_header(header: str, ladder: Ladder) -> Dose | None:
    for marks in (
        Marks(decimal="."),
        Marks(decimal=None),
    ):  # 1.250 is whichever of its readings is a dose.
        with suppress(ValueError):
            return parse_dose(fold(header).removeprefix("dose").lstrip(" _:"), ladder, marks)
    return None


def _fit(header: tuple[str, ...], ladder: Ladder) -> float:
    doses = {dose_of_header(text, ladder) for text in header if text}
    named = any(key_of(text) in _NAME_HEADERS for text in header)
    found = len(doses & ladder.rows.keys()) / len(ladder)
    return 1 if found == 1 else (found + named) / 2


def _from_grid(grid: Grid, ladder: Ladder) -> list[Scenario]:
    where: dict[Dose, int] = {}
    problems = []
    for index, header in enumerate(grid.header):
        dose = dose_of_header(header, ladder)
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
    kinds = [i for i, header in enumerate(grid.header) if key_of(header) in OUTCOME_HEADERS]
    names += [] if 0 in (*where.values(), *kinds) else [0]
    columns = [where[dose] for dose in ladder.doses]
    headers = [show(grid.header[column]) for column in columns]
    grid.refuse_data_above(lambda row: all(_is_probability(row[column]) for column in columns))
    found: list[Scenario] = []
    rows: dict[str, list[tuple[str, str, tuple[float, ...]]]] = {}
    name = ""
    for number, row in enumerate(grid.rows, grid.first):
        cells = [text_of(cell) for cell, _ in zip_longest(row, grid.header)]
        values = [cells[column] for column in columns]
        remark = is_remark(row) and not any(text[:1].isdigit() for text in cells[1:])
        if not any(cells) or remark or tuple(cells) == grid.header:
            continue
        _check_count(grid.place, len(found) + len(rows) + 1)
        place = f"{grid.place}, row {number}"
        if grid.kind == "text" and any(cells[len(grid.header) :]):
            problems.append(f"{place}: more cells than headers. Write decimals with a point.")
        outcome = cells[kinds[0]] if kinds else "dlt"
        truth = _truth(values, [f"{place}, column {x}" for x in headers], problems, outcome)
        stated = cells[names[0]] if names else ""
        if not kinds:
            found.append(Scenario(stated or f"Scenario {len(found) + 1}", truth))
            continue
        # A row without a name goes with the one above (a merged cell), unless it is of DLTs.
        follows = name and _OUTCOMES.get(key_of(outcome)) != "dlt"
        name = stated or (name if follows else f"Scenario {len(rows) + 1}")
        rows.setdefault(name, []).append((place, outcome, truth))
    found += [_joined(name, each, problems) for name, each in rows.items()]
    refuse(problems)
    source = grid.name if grid.sha256 else None
    return [replace(scenario, source=source, sha256=grid.sha256) for scenario in found]
