"""A randomisation list for the expansion, in permuted blocks of random size."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose, amounts_of, plain
from dosefind.core.settings import show
from dosefind.core.wording import listed
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.by_arms import counterpart
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.doses import parse_dose
from dosefind.files.listings.reader import AsOf, Current, Data, Events
from dosefind.numerics.monitoring import MAX_MONITORED
from dosefind.result import Result

MAX_STRATA = 100


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """A committee's decision, which leaves at most these doses open."""

    doses: tuple[Dose, ...]
    words: str


@dataclass(frozen=True, kw_only=True)
class Allocation:
    stratum: str | None
    number: int
    """From 1 in each stratum, like `block`."""
    block: int
    dose: Dose


@dataclass(frozen=True, eq=False, kw_only=True)
class Randomisation(Result):
    """The result of `randomise`: the `allocations`, in the order in which to use them."""

    view = "randomisation"

    design: Design
    arm: str | None
    doses: tuple[Dose, ...]
    patients: int
    """At each dose, in each stratum."""
    seed: int
    allocations: tuple[Allocation, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            **({"arm": self.arm} if self.arm else {}),
            "doses": [*map(plain, self.doses)],
            "patients": self.patients,
            "seed": self.seed,
            "allocations": [asdict(row) | {"dose": plain(row.dose)} for row in self.allocations],
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each allocation."""
        return lazy.DataFrame(map(vars, self.allocations))


def randomise(
    design: DesignLike,
    data: Data = None,
    *,
    seed: int,
    arm: str | None = None,
    doses: Sequence[Current] | None = None,
    patients: int | None = None,
    strata: Sequence[str] = (),
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> Randomisation:
    """Allocate expansion patients equally between doses. A block has each dose once or twice.

    Args:
        design: As in `recommend`; or a `Study` or its folder, whose decisions then bind the list.
        current, as_of, sheet, events: As in `recommend`.
        data: The patients so far; in a study, by default those of the last meeting. The list is
            for the doses that `recommend` then has open.
        seed: The same seed gives the same list. It has no default, since whoever knows it can
            foresee every allocation.
        arm: In a design with arms, the one that the list is for. By default, the one that the
            data show to be expanding. Each arm gets another list from the same seed.
        doses: In place of `data`, and of any amounts under `[expansion]`.
        patients: At each dose; by default `expansion.patients`. Add some for replacements.
        strata: Names, each of which gets a whole list of its own.

    Example:
        >>> made = dosefind.randomise("examples/expansion/design.toml", seed=7, doses=[40, 80])
        >>> sum(row.dose == 40 for row in made.allocations), len(made.allocations)
        (20, 40)
    """
    options: dict[str, Any] = {"current": current, "as_of": as_of, "sheet": sheet, "events": events}
    found, rulings = None, {}
    if isinstance(design, str | os.PathLike) and os.path.isdir(design):  # noqa: PTH112  (Path's may raise)
        if doses is not None:
            raise InputError("doses: a study's record says which doses are open. Leave them out.")
        found, rulings = counterpart("study.randomisation:standing")(Path(design), data, **options)
    elif doses is not None and data is not None:
        raise InputError("Both the data and the doses say which doses are open. Leave one out.")
    elif data is not None:
        found = recommend(design, data, **options)
    whole = found.design if found else load_design(design)
    return draw_list(
        whole, found, rulings, seed=seed, arm=arm, doses=doses, patients=patients, strata=strata
    )


def draw_list(
    whole: Design,
    found: Any,
    rulings: Mapping[str | None, Ruling],
    *,
    seed: int,
    arm: str | None = None,
    doses: Sequence[Current] | None = None,
    patients: int | None = None,
    strata: Sequence[str] = (),
) -> Randomisation:
    """The work of `randomise`. `found` is the result of `recommend`, or None without data."""
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    advised: dict[str | None, Recommendation] = {}
    if found is not None:
        advised = dict(found.arms) if whole.has_arms else {None: found}
    place_of_arm, arm = _arm(whole, arm, advised)
    design = whole.of_arm(arm)
    if patients is None and design.expansion is None:
        raise InputError(f"{design.source}: has no [expansion]. Add one, or give the patients.")
    if patients is None and design.expansion:
        patients = design.expansion.patients
    patients = whole_number("patients", patients, 1, 2 * MAX_MONITORED)
    names = list(strata) if isinstance(strata, list | tuple) else [strata]
    named = all(isinstance(name, str) and name.strip() for name in names)
    if not named or len(set(names)) < len(names) or len(names) > MAX_STRATA:
        raise InputError(f"strata: {show(strata)} cannot be used. Give up to 100 different names.")
    chosen = _open(advised[arm], rulings.get(arm)) if advised else _stated(design, doses)
    allocations = [
        Allocation(stratum=name, number=number, block=block, dose=chosen[drawn])
        for place, name in enumerate(
            map(str, names) if names else [None], place_of_arm * MAX_STRATA
        )
        for number, (block, drawn) in enumerate(_blocks(len(chosen), patients, seed, place), 1)
    ]
    return Randomisation(
        design=whole,
        arm=arm,
        doses=tuple(chosen),
        patients=patients,
        seed=seed,
        allocations=tuple(allocations),
    )


def _arm(
    design: Design, name: str | None, advised: Mapping[str | None, Recommendation]
) -> tuple[int, str | None]:
    """The place and the name of the arm that the list is for."""
    if not isinstance(design, ArmsDesign):
        if name is not None:
            raise InputError(f"arm: {design.source} has no arms. Leave it out.")
        return 0, None
    names = design.stack.names
    expanding = [each for each, today in advised.items() if today.advice.expansion]
    if name is None and len(expanding) == 1:
        name = expanding[0]
    if name is None or name not in names:
        fault = "say which arm the list is for" if name is None else f"{show(name)} is not an arm"
        raise InputError(f"arm: {fault}. Give --arm as {listed(names, 'or')}.")
    return names.index(name), name


def _open(today: Recommendation, ruling: Ruling | None) -> list[Dose]:
    """The doses that both the advice and the committee have open."""
    chosen = [each.dose for each in today.expansion if each.action == "continue"]
    why = f"the advice is to {today.advice.in_words(today.ladder)}"
    if ruling:
        chosen, why = (
            [dose for dose in chosen if dose in ruling.doses],
            f"{why}, and {ruling.words}",
        )
    if len(chosen) < 2:
        see = "study log" if ruling else "recommend"
        raise InputError(f"data: two expansion doses must be open, but {why}. See dosefind {see}.")
    return chosen


def _stated(design: Design, doses: Sequence[Current] | None) -> list[Dose]:
    if doses is None and (design.expansion is None or design.expansion.is_relative):
        raise InputError(
            "doses: the design does not give them as amounts. Give the patients so far, or the "
            "doses themselves."
        )
    values = design.expansion.doses if doses is None and design.expansion else doses
    found = set()
    for value in values if isinstance(values, list | tuple | np.ndarray) else [values]:
        try:
            dose = parse_dose(value, design.ladder)
        except ValueError as error:
            raise InputError(f"doses: {show(value)} {error}") from None
        if dose not in design.ladder.rows:
            amounts = listed(design.ladder.labels, "or")
            raise InputError(f"doses: {show(value)} is not a dose of the design. Write {amounts}.")
        found.add(dose)
    if len(found) < 2:
        raise InputError(f"doses: {show(values)} leaves nothing to randomise. Give at least two.")
    return sorted(found, key=amounts_of)


def _blocks(arms: int, patients: int, seed: int, stratum: int) -> Iterator[tuple[int, int]]:
    """(block, arm) for each place. It uses raw bits, which no release of NumPy changes."""
    bits = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(stratum,)))
    block = 0
    while patients:
        each = min(1 + int(bits.random_raw()) % 2, patients)
        block, patients = block + 1, patients - each
        for place in np.argsort(bits.random_raw(each * arms), kind="stable").tolist():
            yield block, place % arms
