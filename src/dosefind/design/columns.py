"""The design's `[columns]` table: how to read a patient file that does not explain itself."""

from collections.abc import Mapping
from typing import Literal

from dosefind.core.settings import Settings, Text


class Columns(Settings):
    """The header that holds each role, where it is not one that the reader knows."""

    patient: Text | None = None
    cohort: Text | None = None
    dose: Text | Mapping[str, Text] | None = None
    """With several drugs, a table that gives a header for each drug's name."""
    dlt: Text | None = None
    evaluable: Text | None = None
    backfill: Text | None = None
    followup: Text | None = None
    start_date: Text | None = None
    dlt_date: Text | None = None
    patients: Text | None = None
    dlts: Text | None = None
    pending: Text | None = None
    not_evaluable: Text | None = None

    ignore: tuple[Text, ...] = ()
    """Headers to pass over, although they look like one of the roles."""
    sheet: Text | None = None
    """The sheet of a workbook that holds the patients."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read a date such as 03/04/2026."""
    decimal: Literal[".", ","] | None = None
    """How to read a number such as 1,250 or 1.250."""
