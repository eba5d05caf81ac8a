"""`dosefind verify`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.options import NO_DATA_OPTIONS, TERMINAL, DataFile, DataOptions, Output
from dosefind.cli.progress import progress_bar
from dosefind.core.errors import InputError

FAILED = 1


def verify(
    design: Annotated[
        Path | None, Parameter(help="The design file. Without one, the installation is checked.")
    ] = None,
    data: DataFile = None,
    /,
    *,
    simulations: Annotated[
        int | None,
        Parameter(
            metavar="N",
            help="In place of data: check the design's posterior on N trials drawn from its prior.",
        ),
    ] = None,
    seed: Annotated[int, Parameter(help="The same seed gives the same draws.")] = 1,
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> int:
    """Check the installation, or repeat one analysis by independent routes."""
    from dosefind.core.arguments import whole_number
    from dosefind.verification.calibration import TRIALS

    output.check(design, data, given.events)
    if design is None and given != NO_DATA_OPTIONS:
        raise InputError("The data options need a design. Write: dosefind verify DESIGN [DATA]")
    if simulations is not None and (design is None or data or given != NO_DATA_OPTIONS):
        raise InputError(
            "--simulations takes no data. Write: dosefind verify DESIGN --simulations N"
        )
    loaded = None if design is None else dosefind.load_design(design)
    with progress_bar("Verifying") as progress:
        if loaded is not None and simulations is not None:
            trials = whole_number("--simulations", simulations, *TRIALS)
            result = dosefind.verify_by_simulation(
                loaded, trials=trials, seed=seed, progress=progress
            )
        else:
            trial = None if loaded is None else given.read(loaded, data)
            result = dosefind.verify(loaded, trial, seed=seed, progress=progress)
    output.deliver(result)
    return 0 if result.passed else FAILED
