"""The patients seen so far, however they were written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal, NamedTuple, TypeAlias

from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, amounts_of, plain

Response: TypeAlias = Literal["yes", "no", "pending", "not evaluable"]


@dataclass(frozen=True, kw_only=True)
class Details:
    """What a committee asks about a patient, as far as the listing says. No analysis uses it."""

    term: str = ""
    """What the DLT was, such as `ALT increased`."""
    grade: str = ""
    """The grade of the DLT."""
    onset: date | None = None
    """The day on which the DLT began."""
    reason: str = ""
    """Why the patient is not evaluable."""


class Record(NamedTuple):
    """One patient, or several who share a dose and a cohort.

    treated = evaluated + pending + not_evaluable + off_study.
    The dlts and the moderates are among the evaluated.
    """

    dose: Dose
    """Snapped to the design's doses wherever it equals one up to rounding."""
    evaluated: int
    dlts: int
    pending: int = 0
    not_evaluable: int = 0
    cohort: int | None = None
    """The cohort's place in time, from 0; None in every record where the order is unknown."""
    backfill: bool = False
    followup: float | None = None
    """Days followed so far; for a DLT, the day of its onset. The first dose is day 0."""
    start: date | None = None
    patient: str = ""
    """The patient's id, or failing that the place of the row, such as `row 7`."""
    details: Details | None = None
    moderates: int = 0
    """With an event of grade 2 or more and no DLT. A table gives them only if the design asks."""
    off_study: int = 0
    """Left within the window without a DLT, after `followup` days."""
    moderate_so_far: int = 0
    """Of those who are not among the evaluated, the ones with a moderate event."""
    response: Response | None = None
    """Of each of its patients. None where the data do not say."""
    expansion: bool = False
    """Treated in the expansion, and not in the escalation."""

    @property
    def treated(self) -> int:
        return self.evaluated + self.pending + self.not_evaluable + self.off_study

    @property
    def responses(self) -> int:
        """Among the evaluated."""
        return self.evaluated if self.response == "yes" else 0

    @property
    def both(self) -> int:
        """Patients with a DLT and a response."""
        return self.dlts if self.response == "yes" else 0


class Accounting(NamedTuple):
    """treated = evaluated + pending + not_evaluable + off_study, with the last three named."""

    treated: int
    evaluated: int
    dlts: int
    pending: int
    not_evaluable: int
    pending_patients: tuple[str, ...]
    not_evaluable_patients: tuple[str, ...]
    off_study: int = 0
    off_study_patients: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """How the data were read, so that a misread cannot pass unseen."""

    source: str = "no data"
    """A file's name, `data frame` or `outcome string`."""
    sha256: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """The header that was taken for each role, such as {"dlt": "DLTYN"}."""
    notes: tuple[str, ...] = ()
    """Sentences: the sheet, rows and columns passed over, how the current dose was found."""
    as_of: date | None = None
    events: tuple[str, str | None] | None = None
    """The name and checksum of the file of adverse events, if one was read."""
    later: int = 0
    """The rows that were first dosed after `as_of`, and so are left out."""


@dataclass(frozen=True)
class Trial:
    """Records in a canonical order that does not depend on the order of the rows."""

    records: tuple[Record, ...] = ()
    current: Dose | None = None
    """That of the escalation. None only where it has no patients."""
    cohorts: tuple[str, ...] = ()
    """The label of each cohort, indexed by `Record.cohort`; empty where the order is unknown."""
    reading: Reading = field(default_factory=Reading)
    warnings: tuple[ResultWarning, ...] = ()

    @property
    def accounting(self) -> Accounting:
        def named(record: Record, count: int) -> str:
            return record.patient if record.treated == 1 else f"{count} in {record.patient}"

        records = self.records
        return Accounting(
            sum(r.treated for r in records),
            sum(r.evaluated for r in records),
            sum(r.dlts for r in records),
            sum(r.pending for r in records),
            sum(r.not_evaluable for r in records),
            tuple(named(r, r.pending) for r in records if r.pending),
            tuple(named(r, r.not_evaluable) for r in records if r.not_evaluable),
            sum(r.off_study for r in records),
            tuple(named(r, r.off_study) for r in records if r.off_study),
        )

    @property
    def is_expanding(self) -> bool:
        return any(record.expansion for record in self.records)

    @property
    def escalation(self) -> "Trial":
        """The trial without its expansion patients."""
        if not self.is_expanding:
            return self
        records = tuple(record for record in self.records if not record.expansion)
        current = self.current if records else None
        return replace(self, records=records, current=current, cohorts=self.cohorts[:-1])

    @property
    def current_cohort(self) -> str | None:
        """The label of the last cohort at the current dose that is not backfill."""
        at_current = (r for r in self.records if r.dose == self.current and not r.backfill)
        ranks = [r.cohort for r in at_current if r.cohort is not None and not r.expansion]
        return self.cohorts[max(ranks)] if ranks else None

    def through(self, cohort: int) -> "Trial":
        """The trial up to and including the cohort of this rank, with outcomes as known now.

        If the last of them had several doses, the lowest is current, which is the cautious reading.
        """
        records = tuple(r for r in self.records if r.cohort is not None and r.cohort <= cohort)
        main = [r for r in records if not r.backfill] or records
        last = max((r.cohort or 0 for r in main), default=0)
        current = min((r.dose for r in main if r.cohort == last), key=amounts_of, default=None)
        return replace(self, records=records, current=current, cohorts=self.cohorts[: cohort + 1])

    def with_cohort(self, dose: Dose, patients: int, dlts: int, moderates: int = 0) -> "Trial":
        """A new trial, with one more cohort whose outcomes are all known.

        Patients whose order was unknown become one cohort, labelled `earlier`.
        """
        records, cohorts = self.records, self.cohorts
        if records and not cohorts:
            records, cohorts = tuple(r._replace(cohort=0) for r in records), ("earlier",)
        label = str(len(cohorts) + 1)
        added = Record(
            dose,
            patients,
            dlts,
            cohort=len(cohorts),
            patient=f"cohort {label}",
            moderates=moderates,
        )
        return replace(self, records=(*records, added), current=dose, cohorts=(*cohorts, label))

    def to_dict(self) -> dict[str, Any]:
        """How the data were read, and where every patient went."""
        reading, events = self.reading, self.reading.events
        counts = self.accounting._asdict()
        return {
            "source": reading.source,
            "sha256": reading.sha256,
            "events": events and {"source": events[0], "sha256": events[1]},
            "columns": dict(reading.columns),
            "notes": list(reading.notes),
            "as_of": reading.as_of.isoformat() if reading.as_of else None,
            "current": plain(self.current),
            "current_cohort": self.current_cohort,
            **{key: list(v) if isinstance(v, tuple) else v for key, v in counts.items()},
        }
