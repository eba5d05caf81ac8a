"""`dosefind protocol`."""

from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.options import TERMINAL, DesignFile, Output
from dosefind.cli.progress import progress_bar
from dosefind.cli.simulate import BY_DEFAULT, ScenarioFile, ScenarioSheet, SimulationOptions


def protocol(
    design: DesignFile,
    scenarios: ScenarioFile = None,
    /,
    *,
    case: Annotated[
        tuple[str, ...],
        Parameter(
            metavar="OUTCOMES",
            help='Add a hypothetical data scenario, such as "1NNN 2NTN". May be repeated.',
            show_default=False,
        ),
    ] = (),
    cohorts: Annotated[
        int | None,
        Parameter(metavar="K", help="How far the pathways go. By default, as far as fits a page."),
    ] = None,
    sheet: ScenarioSheet = None,
    options: SimulationOptions = BY_DEFAULT,
    output: Output = TERMINAL,
) -> None:
    """Write the statistical appendix of a protocol, with --report appendix.docx."""
    output.check(design, scenarios)
    with progress_bar("Simulating") as progress:
        result = dosefind.protocol(
            design,
            scenarios,
            cases=case,
            cohorts=cohorts,
            sheet=sheet,
            progress=progress,
            **vars(options),
        )
    output.deliver(result)
