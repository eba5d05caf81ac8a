"""`dosefind sensitivity`."""

from pathlib import Path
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


def sensitivity(
    design: DesignFile,
    data: DataFile = None,
    /,
    *,
    other: Annotated[
        tuple[Path, ...],
        Parameter(
            metavar="DESIGN",
            help="Another design file to try on the same patients. May be repeated.",
            show_default=False,
        ),
    ] = (),
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> None:
    """Show whether another prior, model or outcome would change the dose."""
    output.check(design, data, given.events, *other)
    loaded = dosefind.load_design(design)
    if data is None or given.outcomes is not None:
        result = dosefind.sensitivity(loaded, given.read(loaded, data), others=other)
    else:  # Another design may have to read the file again, with its own DLT window.
        result = dosefind.sensitivity(
            loaded,
            data,
            others=other,
            current=given.current,
            as_of=given.as_of,
            sheet=given.sheet,
            events=given.events,
        )
    output.deliver(result)
