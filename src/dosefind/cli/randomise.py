"""dosefind randomise"""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.options import (
    NO_DATA_OPTIONS,
    TERMINAL,
    DataFile,
    DataOptions,
    Output,
    check_for_study,
)


def randomise(
    design: Annotated[Path, Parameter(help="The design file (TOML), or a study's folder.")],
    data: DataFile = None,
    /,
    *,
    seed: Annotated[int, Parameter(help="A number of your own, kept from those who enrol.")],
    arm: Annotated[
        str | None, Parameter(help="With arms, the one to list. Default: the one that expands.")
    ] = None,
    dose: Annotated[
        tuple[str, ...],
        Parameter(help="In place of the data: a dose. Repeat it for each.", show_default=False),
    ] = (),
    patients: Annotated[
        int | None, Parameter(help="At each dose. Default: expansion.patients.")
    ] = None,
    stratum: Annotated[
        tuple[str, ...],
        Parameter(help="A name that gets a list of its own. May be repeated.", show_default=False),
    ] = (),
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> None:
    """Make the list that allocates expansion patients to doses."""
    output.check(design, data, given.events)
    draw = partial(
        dosefind.randomise,
        seed=seed,
        arm=arm,
        doses=dose or None,
        patients=patients,
        strata=stratum,
    )
    if design.is_dir():
        check_for_study(output, design)
        study = dosefind.Study(design)
        output.deliver(draw(study, given.listing(study.design, data), **given.of_listing()))
        return
    loaded = dosefind.load_design(design)
    output.deliver(draw(loaded, given.read(loaded, data) if data or given.outcomes else None))
