"""`dosefind pathways`."""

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


def pathways(
    design: DesignFile,
    data: DataFile = None,
    /,
    *,
    cohorts: Annotated[int, Parameter(metavar="K", help="How many cohorts to look ahead.")],
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> None:
    """List every outcome of the next cohorts, with its advice and its probability."""
    output.check(design, data, given.events)
    loaded = dosefind.load_design(design)
    output.deliver(dosefind.pathways(loaded, given.read(loaded, data), cohorts=cohorts))
