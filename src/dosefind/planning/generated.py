"""Scenarios made from the design alone, for users who have none of their own.

Most are straight lines in logit p against a dose's height, which is its level or, with several
drugs, the sum of its levels. So every scenario rises along the order of the ladder.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import StringIO
from os import PathLike

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arguments import whole_number
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError
from dosefind.core.ladder import amounts_of
from dosefind.design.design import Design
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.scenarios import MAX_SCENARIOS, Scenario, Scenarios, read_scenarios
from dosefind.files.writing import check_output, write_file
from dosefind.planning import generated_responses

MAX_PLACES = 12
"""With more heights than this, the MTD is put at an even spread of them."""
ODDS_RATIO = 2.0
"""Between neighbouring doses, unless it takes more to put them outside the target interval."""
DIGITS = 3
MODERATE_ODDS = 4.0
"""The odds of at least a moderate event, as a multiple of the odds of a DLT."""
PLATEAU = 0.5
"""The response rate rises towards this with the DLT rate, and is 37% at the target."""


@by_arms("arms.scenarios:scenarios")
def scenarios(design: DesignLike, *, random: int = 0, seed: int = 1) -> tuple[Scenario, ...]:
    """True curves: the MTD at each dose in turn, all toxic, all safe, steep and flat.

    With [efficacy] the response rises in those, and others have a plateau, a peak or no activity.

    Args:
        design: A design, its file or its settings.
        random: So many more curves. Each has its MTD at a dose drawn with equal chances, and
            random rises around it.
        seed: The same seed gives the same curves.

    Example:
        >>> dosefind.scenarios("examples/bma-crm/design.toml", random=2)[-1].name
        'Random 2'
    """
    design = load_design(design)
    random = whole_number("random", random, 0, MAX_SCENARIOS - 100)
    rng = np.random.default_rng(whole_number("seed", seed, 0, 2**63 - 1)) if random else None
    curves = list(_standard(design))
    if rng:
        curves += [(f"Random {number + 1}", _random(design, rng)) for number in range(random)]
    digits = DIGITS + max(int(-np.log10(min(design.target, 1 - design.target))) - 1, 0)
    least = 10.0**-digits

    def rates(logits: Floats) -> Floats:
        return np.asarray(expit(logits).clip(least, 1 - least).round(digits))

    def scenario(name: str, logits: Floats) -> Scenario:
        moderate = (rates(logits + np.log(MODERATE_ODDS)) - rates(logits)).round(digits)
        response = (PLATEAU * expit(logits - logit(design.target) + 1)).round(digits)
        return Scenario(
            name=name,
            truth=tuple(rates(logits).tolist()),
            moderate=tuple(moderate.tolist()) if design.uses_grades else None,
            response=tuple(response.tolist()) if design.uses_responses else None,
        )

    found = tuple(scenario(name, logits) for name, logits in curves)
    return _with_responses(design, found, random, rng) if design.efficacy else found


def _with_responses(
    design: Design, found: Sequence[Scenario], random: int, rng: np.random.Generator | None
) -> tuple[Scenario, ...]:
    """The response rises beside each standard curve. Its other shapes have the MTD at the top."""

    def beside(scenario: Scenario, response: Floats) -> Scenario:
        return replace(scenario, response=tuple(response.round(DIGITS).tolist()))

    standard, drawn = found[: len(found) - random], found[len(found) - random :]
    at_top = [each for each in standard if each.name.startswith("MTD")][-1]
    made = [beside(each, generated_responses.rising(design)) for each in standard]
    made += [beside(replace(at_top, name=n), r) for n, r in generated_responses.shapes(design)]
    for each in drawn:
        assert rng
        correlation = round(rng.uniform(-1, 1) * generated_responses.MAX_CORRELATION, 2)
        each = replace(each, correlation=(correlation,) * len(design.ladder))
        made.append(beside(each, generated_responses.random_curve(design, rng)))
    return tuple(made)


def _edges(design: Design) -> tuple[float, float, float]:
    """The logits of the target, and of the ends of its interval."""
    low, high = np.clip(design.interval, design.target / 10, 1 - (1 - design.target) / 10)
    return logit(low), logit(design.target), logit(high)


def _standard(design: Design) -> Iterator[tuple[str, Floats]]:
    ladder, (low, target, high) = design.ladder, _edges(design)
    levels = ladder.levels_below
    height = levels.sum(axis=1) - levels.sum(axis=1).min()
    top, middle = int(height.max()), int(height.max()) // 2
    step = max(np.log(ODDS_RATIO), 1.25 * (high - target), 1.25 * (target - low))
    for place in np.unique(np.linspace(0, top, min(top + 1, MAX_PLACES)).round().astype(int)):
        rows = np.flatnonzero(height == place)
        where = ladder.labels[rows[0]] if len(rows) == 1 else f"diagonal {place + 1}"
        yield f"MTD at {where}", target + step * (height - place)
    gentle = min(step / 2, 3 / max(top, 1))
    yield "All too toxic", high + 0.7 + gentle * height
    yield "All safe", low - 0.7 + gentle * (height - top)
    if not top:
        return
    yield "Steep", target + 2.2 * step * (height - middle)
    yield "Flat", target + np.log(1.3) * (height - middle)
    for column, drug in enumerate(ladder.drugs if len(ladder.drugs) > 1 else ()):
        tilted = levels @ np.where(np.arange(len(ladder.drugs)) == column, 1.3, 0.3) * step
        yield f"Mostly {drug.name}", target + tilted - np.sort(tilted)[len(tilted) // 2]


def _random(design: Design, rng: np.random.Generator) -> Floats:
    """A random rise for each level of each drug, shifted to put one dose in the target interval."""
    ladder, (low, target, high) = design.ladder, _edges(design)
    slope = np.exp(rng.uniform(np.log(0.35), np.log(1.4)))
    logits = sum(
        (slope * rng.gamma(3, 1 / 3, len(drug.doses))).cumsum()[levels]
        for drug, levels in zip(ladder.drugs, ladder.levels_below.T, strict=True)
    )
    logits = np.asarray(logits) - np.asarray(logits)[rng.integers(len(ladder))]
    # The shift stays too small to bring a neighbour nearer to the target.
    slack = np.abs(logits[logits != 0]).min(initial=np.inf) / 3
    return np.asarray(logits + rng.uniform(max(low, target - slack), min(high, target + slack)))


def as_text(name: str) -> str:
    """A name that no spreadsheet will take for a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name


@by_arms("arms.scenarios:scenarios_csv")
def scenarios_csv(design: Design, given: Sequence[Scenario]) -> str:
    """The text of a scenario file."""
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    doses = (" + ".join(f"{amount:.12g}" for amount in amounts_of(dose)) for dose in design.doses)
    several = any(scenario.further for scenario in given)
    writer.writerow(["scenario", *["outcome"] * several, *doses])
    for scenario in given:
        for outcome, rates in {"dlt": scenario.truth, **scenario.further}.items():
            writer.writerow([as_text(scenario.name), *[outcome] * several, *rates])
    return text.getvalue()


def write_scenarios(design: DesignLike, scenarios: Scenarios, path: str | PathLike[str]) -> None:
    """Save scenarios as a CSV file that `simulate` reads. No other file is replaced.

    Args:
        design, scenarios: As in `simulate`.
        path: The `.csv` file to write.

    Example:
        >>> design = "examples/bma-crm/design.toml"
        >>> dosefind.write_scenarios(design, dosefind.scenarios(design), "curves.csv")
    """
    design = load_design(design)
    content = scenarios_csv(design, read_scenarios(design, scenarios)).encode()
    target = check_output(path, suffixes=[".csv"])
    if target.exists() and target.read_bytes() != content:
        raise InputError(f"{target} exists, so it is left as it is. Choose another name.")
    write_file(target, content)
