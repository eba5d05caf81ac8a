"""The design's `[columns]` table: how to read a patient file that does not explain itself."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from dosefind.core.settings import Flag, Positive, Settings, Text


def _as_texts(value: object) -> object:
    """One value or several, with numbers as the text that a cell would hold."""
    values = value if isinstance(value, list | tuple) else [value]
    return [f"{each:.15g}" if type(each) in (int, float) else each for each in values]


Values: TypeAlias = Annotated[tuple[Text, ...], BeforeValidator(_as_texts)]
Headers: TypeAlias = Annotated[Values, Field(max_length=20)]
Meaning: TypeAlias = Literal[
    "yes", "no", "pending", "not evaluable", "off study", "not dosed", "evaluable"
]


class Columns(Settings):
    """The header that holds each role, where it is not one that the reader knows."""

    patient: Text | None = None
    cohort: Text | None = None
    dose: Text | Mapping[str, Text] | None = None
    """With several drugs, a table that gives a header for each drug's name."""
    dlt: Text | None = None
    grade: Text | None = None
    response: Text | None = None
    evaluable: Text | None = None
    complete: Text | None = None
    dosed: Text | None = None
    status: Text | None = None
    backfill: Text | None = None
    part: Text | None = None
    followup: Text | None = None
    start_date: Text | None = None
    last_date: Text | None = None
    dlt_date: Text | None = None
    dlt_term: Text | None = None
    dlt_grade: Text | None = None
    reason: Text | None = None
    site: Text | None = None
    patients: Text | None = None
    treated: Text | None = None
    dlts: Text | None = None
    moderates: Text | None = None
    pending: Text | None = None
    not_evaluable: Text | None = None

    reduced: Text | None = None
    """Was the dose reduced? Like the next three, it is read by `evidence` and by no rule."""
    discontinued: Text | None = None
    exposure: Headers = ()
    biomarkers: Headers = ()

    ignore: tuple[Text, ...] = ()
    """Headers to pass over, although they look as if they mattered."""
    where: Mapping[Text, Values] = Field(default_factory=dict)
    """Only the rows that have this value, or one of these values, under each header are read."""
    meanings: Mapping[str, Meaning] = Field(default_factory=dict)
    """What the study's own words mean, in the columns of outcome and status."""
    parts: Mapping[str, Literal["escalation", "expansion"]] = Field(default_factory=dict)
    """The part of the trial that each of the study's own names stands for."""
    sheet: Text | tuple[Text, ...] | None = None
    """The sheet of a workbook that holds the patients, a list of them, or "all"."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read a date such as 03/04/2026."""
    decimal: Literal[".", ","] | None = None
    """How to read a number such as 1,250 or 1.250."""
    no_is_final: Flag = False
    """Is "no DLT" entered only once the patient has completed the window?"""
    distinct_rows: Flag = False
    """Is it certain that no patient is in two rows, although the rows look as if some were?"""
    cumulative: Flag = False
    """Do the counts of each cohort include those of the cohorts before it?"""
    unplanned: Annotated[tuple[Positive, ...], Field(max_length=200)] = ()
    """Amounts that were really given, although they are not among the design's doses."""
    check_dates: Flag = True
    """Should dates that seem to contradict the cohorts, or each other, be questioned?"""

    @property
    def for_evidence(self) -> tuple[str, ...]:
        """The headers that are named for `evidence` alone."""
        return (*filter(None, (self.reduced, self.discontinued)), *self.exposure, *self.biomarkers)
