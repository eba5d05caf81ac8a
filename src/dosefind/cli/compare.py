"""`dosefind compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.options import TERMINAL, Output
from dosefind.cli.progress import progress_bar
from dosefind.cli.simulate import ScenarioFile, ScenarioSheet, SimulationOptions
from dosefind.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class SharedOptions(SimulationOptions):
    scheduler: Annotated[
        str | None,
        Parameter(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler."),
    ] = None


HERE = SharedOptions()


def compare(
    *designs: Annotated[Path, Parameter(help="Design files. Differences are from the first.")],
    scenarios: ScenarioFile = None,
    sheet: ScenarioSheet = None,
    counterparts: Annotated[
        bool,
        Parameter(help="Add comparators that fit the first design.", show_default=False),
    ] = False,
    options: SharedOptions = HERE,
    output: Output = TERMINAL,
) -> None:
    """Put designs side by side on the same scenarios, beside the optimal benchmark."""
    if not designs:
        raise InputError("DESIGNS: are missing. Name one or more design files.")
    for path in designs:
        if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            raise InputError(f"{path} is not a design. For scenarios, write --scenarios {path}.")
    output.check(*designs, scenarios)
    with progress_bar("Comparing") as progress:
        result = dosefind.compare(
            designs,
            scenarios,
            counterparts=counterparts,
            **vars(options),
            progress=progress,
            sheet=sheet,
        )
    output.deliver(result)
