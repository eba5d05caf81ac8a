"""dosefind evidence"""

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


def evidence(
    design: DesignFile,
    data: DataFile = None,
    /,
    *,
    margin: Annotated[
        float, Parameter(help="How far a lower dose's response rate may fall short of a higher's.")
    ] = 0.1,
    level: Annotated[float, Parameter(help="The probability in each interval.")] = 0.95,
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> None:
    """Lay out toxicity, response, tolerability and exposure by dose, for the team to choose."""
    output.check(design, data, given.events)
    loaded = dosefind.load_design(design)
    # A file goes on unread, since it holds more than the trial that the rules need.
    unread: Path | None = data if given.outcomes is None else None
    result = dosefind.evidence(
        loaded,
        unread or given.read(loaded, data),
        margin=margin,
        level=level,
        current=given.current,
        as_of=given.as_of,
        sheet=given.sheet,
        events=given.events,
    )
    output.deliver(result)
