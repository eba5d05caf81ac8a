"""dosefind table"""

from typing import Annotated

from cyclopts import Parameter

from dosefind.cli.options import TERMINAL, DesignFile, Output


def table(
    design: DesignFile,
    /,
    *,
    patients: Annotated[
        int | None,
        Parameter(metavar="N", help="The most patients at a dose; by default stop.max_patients."),
    ] = None,
    output: Output = TERMINAL,
) -> None:
    """Print the decision table of a BOIN, Keyboard or 3+3 design."""
    from dosefind.planning.decision_table import decision_table

    output.check(design)
    output.deliver(decision_table(design, patients=patients))
