"""A meeting's inputs as bytes to store, and the analysis made from those bytes alone."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from pathlib import PurePath
from typing import Any

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.arguments import probability
from dosefind.core.arm_states import ENDINGS
from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.core.trial import Trial
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.files.by_arms import counterpart
from dosefind.files.listings.dates import read_as_of
from dosefind.files.listings.doses import parse_dose
from dosefind.files.listings.reader import (
    AsOf,
    Current,
    Data,
    Events,
    is_table,
    only_outcomes,
    read_trial,
)
from dosefind.files.tables.grid import read_grids, text_of
from dosefind.files.tables.source import Upload, load
from dosefind.study.entries import Advised, Inputs, StoredInput


def inputs_of(
    design: Design,
    data: Data,
    *,
    current: Current,
    as_of: AsOf,
    sheet: str | None,
    events: Events,
    level: float = 0.95,
) -> tuple[Inputs, dict[str, bytes]]:
    """The arguments of `recommend` as a meeting stores them, and the files that they name."""
    if not isinstance(sheet, str | None):
        raise InputError(f"sheet: {show(sheet)} is not a name. Write it as text.")
    listing = to_store(data, "listing")
    adverse = None if events is None else to_store(events, "events")
    by_arm = counterpart("study.arms:current_doses")(design, current) if design.has_arms else {}
    try:
        dose = None if current is None or by_arm else parse_dose(current, design.ladder)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"current: {show(current)} {error}") from None
    inputs = Inputs(
        listing=listing[0],
        events=adverse[0] if adverse else None,
        current=dose,
        current_by_arm=by_arm,
        as_of=None if as_of is None else read_as_of(as_of, design.columns.date_order),
        sheet=sheet,
        level=probability("level", level),
    )
    return inputs, {stored.file: content for stored, content in filter(None, (listing, adverse))}


def to_store(data: Data, role: str) -> tuple[StoredInput, bytes]:
    """`role` names the stored file, since the user's own name may not suit every system."""
    if isinstance(data, Trial):
        raise InputError("data: a study stores the listing. Give its file, or a data frame.")
    if isinstance(data, Mapping) and all(isinstance(each, str) for each in data.values()):
        data = "; ".join(f"{arm}: {outcomes}" for arm, outcomes in data.items())
    if not is_table(data):
        text = storable(str(data or ""))
        return StoredInput(file=f"{role}.txt", name="outcomes", form="outcomes"), text.encode()
    if isinstance(data, str | os.PathLike | Upload):
        name, content = load(data)
        suffix = PurePath(name).suffix.lower()
        suffix = suffix if re.fullmatch(r"\.[a-z0-9]{1,10}", suffix) else ""
        return StoredInput(file=role + suffix, name=storable(name)), content
    (grid,) = read_grids(data, lambda header: 1)
    table = [grid.header, *([*map(_cell, row)] for row in grid.rows)]
    text = "[\n" + ",\n".join(map(json.dumps, table)) + "\n]\n"
    return StoredInput(file=f"{role}.json", name=grid.name, form="table"), text.encode()


def storable(text: str) -> str:
    """Without the stray bytes that a terminal or a file name in another encoding can bring."""
    return text.encode(errors="replace").decode()


def _cell(cell: object) -> object:
    """Numbers stay numbers, so that no decimal point is taken for a thousands separator."""
    exact = isinstance(cell, float) and isfinite(cell)
    return cell if exact or (isinstance(cell, int) and abs(cell) < 2**63) else text_of(cell)


def _restored(stored: StoredInput, content: bytes, design: Design) -> Any:
    if stored.form == "file":
        return Upload(stored.name, content)
    text = content.decode(errors="replace")
    if stored.form == "outcomes":
        only_outcomes(design, text)  # So that it is never taken for a file's name.
        return text
    try:
        header, *rows = json.loads(text)
        rows = [[cell for cell, _ in zip(row, header, strict=True)] for row in rows]
        return lazy.DataFrame(rows, columns=header, dtype=object)
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{stored.file} does not hold a table.") from None


def trial_of(design: Design, inputs: Inputs, files: Mapping[str, bytes]) -> Trial:
    listing, events = inputs.listing, inputs.events
    trial = read_trial(
        with_cohort_size(design, inputs.cohort_size),
        _restored(listing, files[listing.file], design),
        current=inputs.current_by_arm or inputs.current,  # type: ignore[arg-type]
        as_of=inputs.as_of,
        sheet=inputs.sheet,
        events=_restored(events, files[events.file], design) if events else None,
    )
    if inputs.ended:
        trial = replace(trial, ended={arm: ENDINGS[how] for arm, how in inputs.ended.items()})  # type: ignore[call-arg]
    return trial


def analyse(design: Design, inputs: Inputs, files: Mapping[str, bytes]) -> Recommendation:
    trial = trial_of(design, inputs, files)
    return recommend(with_cohort_size(design, inputs.cohort_size), trial, level=inputs.level)


def with_cohort_size(design: Design, size: int | None) -> Design:
    """No limit changes with it, since a stored design states them all."""
    return design if size is None else design.changed(cohort_size=size)


def arms_of(result: Any) -> Mapping[str | None, Recommendation]:
    """The result of each arm by its name; for a design without arms, itself under None."""
    return {None: result} if isinstance(result, Recommendation) else result.arms


def advised(result: Recommendation) -> tuple[Advised, ...]:
    return tuple(_advised(arm, own) for arm, own in arms_of(result).items())


def _advised(arm: str | None, result: Recommendation) -> Advised:
    advice = result.advice
    words = advice.in_words(result.ladder)
    size, tied = result.cohort_size, result.decision.tied
    if tied and advice.action != "stop":
        words = f"draw lots between {listed(map(result.ladder.label, tied))}"
    return Advised(
        arm=arm,
        **advice._asdict(),
        expansion=advice.expansion,
        cohort_size=size,
        tied=tied,
        words=words,
    )
