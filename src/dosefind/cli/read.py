"""`dosefind read`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import dosefind
from dosefind.cli.main import BAD_INPUT
from dosefind.cli.options import NO_DATA_OPTIONS, TERMINAL, DataOptions, DesignFile, Output
from dosefind.core.errors import InputError


def read(
    design: DesignFile,
    data: Annotated[Path, Parameter(help="The listing: CSV, TSV, Excel or SAS.")],
    /,
    *,
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> int | None:
    """Show how each column and row of a listing is understood. Exit 2 if there are questions."""
    if given.outcomes is not None:
        raise InputError(f"Both {data} and --outcomes give the patients. Leave one out.")
    output.check(design, data, given.events)
    result = dosefind.read(
        design,
        data,
        current=given.current,
        as_of=given.as_of,
        sheet=given.sheet,
        events=given.events,
    )
    output.deliver(result)
    return BAD_INPUT if result.questions else None
