"""`dosefind simulate`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import Group, Parameter

import dosefind
from dosefind.cli.options import TERMINAL, DesignFile, Output
from dosefind.cli.progress import progress_bar
from dosefind.core.errors import InputError

ScenarioFile: TypeAlias = Annotated[
    Path | None,
    Parameter(help="True DLT rates: CSV or Excel. By default, those of `dosefind scenarios`."),
]
ScenarioSheet: TypeAlias = Annotated[
    str | None, Parameter(metavar="NAME", help="The sheet of scenarios in a workbook.")
]


@Parameter(name="*", group=Group("Monte Carlo", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class SimulationOptions:
    trials: Annotated[
        int | None,
        Parameter(metavar="N", help="Simulate so many trials in each scenario, not exactly."),
    ] = None
    seed: Annotated[
        int | None, Parameter(metavar="S", help="Of the random numbers; by default 1.")
    ] = None
    workers: Annotated[
        int | None, Parameter(metavar="N", help="Processes. By default all cores, if that pays.")
    ] = None


BY_DEFAULT = SimulationOptions()


def simulate(
    design: DesignFile,
    scenarios: ScenarioFile = None,
    /,
    *,
    sheet: ScenarioSheet = None,
    max_states: Annotated[
        int | None,
        Parameter(metavar="N", help="Change from exact to Monte Carlo past so many trial states."),
    ] = None,
    export: Annotated[
        Path | None, Parameter(metavar="FILE", help="Write a CSV row for each simulated trial.")
    ] = None,
    export_patients: Annotated[
        Path | None, Parameter(metavar="FILE", help="Write a CSV row for each simulated patient.")
    ] = None,
    posterior: Annotated[
        bool, Parameter(help="Add each trial's final posterior to --export.", show_default=False)
    ] = False,
    options: SimulationOptions = BY_DEFAULT,
    output: Output = TERMINAL,
) -> None:
    """Give a design's operating characteristics, exactly or by Monte Carlo."""
    from dosefind.design.calendar import needs_calendar
    from dosefind.planning.simulate import TRIALS, scenarios_or_generated

    output.check(design, scenarios)
    if posterior and not export:
        raise InputError("--posterior: adds columns to --export, which is missing. Name a file.")
    loaded = dosefind.load_design(design)
    given = scenarios_or_generated(loaded, scenarios, sheet)
    exports = [(path, each) for each, path in enumerate((export, export_patients)) if path]
    written = [path.resolve() for path in (*output.report, *(path for path, _ in exports))]
    for path, patients in exports:
        from dosefind.planning.export import check_listing, check_rows

        check_listing(path)
        if loaded.has_arms:
            raise InputError(
                "--export: trials with arms cannot be listed one by one. Use --report."
            )
        if written.count(path.resolve()) > 1:
            raise InputError(f"{path} is named for two outputs. Give each its own file.")
        trials = TRIALS if options.trials is None and needs_calendar(loaded) else options.trials
        check_rows(loaded, len(given), trials, bool(patients))
    with progress_bar("Simulating") as progress:
        result = dosefind.simulate(
            loaded, given, **vars(options), max_states=max_states, progress=progress
        )
    for path, patients in exports:
        with progress_bar("Exporting") as progress:
            result.export(
                path,
                patients=bool(patients),
                posterior=posterior and not patients,
                progress=progress,
            )
    output.deliver(result)
    for path, _ in exports:
        print(f"Wrote {path}", file=sys.stderr)
