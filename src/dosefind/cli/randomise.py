"""dosefind randomise"""

from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.options import (
    NO_DATA_OPTIONS,
    TERMINAL,
    DataFile,
    DataOptions,
    DesignFile,
    Output,
)


def randomise(
    design: DesignFile,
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
    loaded = dosefind.load_design(design)
    trial = given.read(loaded, data) if data or given.outcomes else None
    output.deliver(
        dosefind.randomise(
            loaded, trial, seed=seed, arm=arm, doses=dose or None, patients=patients, strata=stratum
        )
    )
