"""How the rows of a listing were counted, for the checks that follow."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from dosefind.core.errors import ResultWarning
from dosefind.core.trial import Record


@dataclass(frozen=True, kw_only=True)
class Counted:
    records: Mapping[int, Record]
    """By row of the listing. A row without a patient, by the cut-off or at all, has no record."""
    with_dlt: Collection[int]
    """The rows that state a DLT, even one that began after the cut-off."""
    vouched_for: Collection[int]
    """The rows of which the listing says, apart from "no DLT", that the window was completed."""
    starts: Sequence[date | None]
    """The first dose of every row."""
    rolled_back: Collection[int] = ()
    """The rows that tell of days after the cut-off, so that what is undated may not be known."""
    warnings: Sequence[ResultWarning] = ()
