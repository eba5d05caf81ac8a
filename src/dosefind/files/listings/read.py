"""`read`: how each column and row of a listing was understood, and what is still to be settled."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from dosefind.core import lazy
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.core.trial import Details, Record, Trial
from dosefind.design.design import Design
from dosefind.files.by_arms import by_arms
from dosefind.files.design_file import DesignLike, load_design
from dosefind.files.listings.cells import fold
from dosefind.files.listings.listing import SHEET, SHEET_ROW, Listing
from dosefind.files.listings.questions import OpenQuestions, Question
from dosefind.files.listings.reader import (
    AsOf,
    Current,
    Data,
    Events,
    is_table,
    read_trial,
    understand,
    wanted_by,
)
from dosefind.files.listings.steps import open_listing
from dosefind.result import Result


@dataclass(frozen=True, kw_only=True)
class ColumnRead:
    header: str
    role: str | None
    """Such as `dlt`. None for a column that was not read."""
    note: str
    """Why it was not read."""


@dataclass(frozen=True, kw_only=True)
class RowRead:
    sheet: str | None = None
    row: int | None = None
    """As the user's spreadsheet numbers it. None for a cohort of an outcome string."""
    note: str = ""
    """Why the row counts for nothing, if it does not."""
    patient: str = ""
    cohort: str | None = None
    expansion: bool = False
    dose: Dose | None = None
    evaluated: int = 0
    dlts: int = 0
    pending: int = 0
    not_evaluable: int = 0
    off_study: int = 0
    moderates: int = 0
    response: str | None = None
    followup: float | None = None
    details: Details | None = None

    def to_dict(self) -> dict[str, Any]:
        details = asdict(self.details or Details())
        details["onset"] = details["onset"] and details["onset"].isoformat()
        fields = {name: value for name, value in vars(self).items() if name != "details"}
        return fields | {"dose": plain(self.dose)} | details


@dataclass(frozen=True, kw_only=True)
class ListingRead(Result):
    """What `read` returns. While there are questions there is no trial, and no row is counted."""

    view = "listing"

    design: Design
    source: str
    sha256: str | None
    trial: Trial | None
    columns: tuple[ColumnRead, ...]
    rows: tuple[RowRead, ...]
    questions: tuple[Question, ...]

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.trial.warnings if self.trial else ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "data": self.trial.to_dict() if self.trial else None,
            "columns": list(map(asdict, self.columns)),
            "rows": [row.to_dict() for row in self.rows],
            "questions": [question.to_dict() for question in self.questions],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        """A row for each row of the listing that is not blank."""
        return lazy.DataFrame([row.to_dict() for row in self.rows], columns=[*RowRead().to_dict()])


@by_arms("arms.listing:read")
def read(
    design: DesignLike,
    data: Data,
    *,
    current: Current = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ListingRead:
    """Show how each column and row of a listing is understood, and any open questions.

    The other verbs raise an `InputError` for a listing with questions. This one returns them,
    each with its possible answers.

    Args:
        design, data, current, as_of, events: As in `recommend`.
        sheet: The sheet of a workbook, or "all".

    Example:
        >>> design = {"doses": [10, 20], "target": 0.3, "model": {"type": "boin"}}
        >>> rows = [{"dose": 10, "dlt": "no", "Adjudicated DLT": "yes"}]
        >>> (question,) = dosefind.read(design, rows).questions
        >>> question.answers[-1].settings
        {'ignore': ['Adjudicated DLT']}
    """
    design = load_design(design)
    trial: Trial | None = None
    questions: tuple[Question, ...] = ()
    if is_table(data):
        listing = open_listing(data, wanted_by(design, events), sheet)
        try:
            trial, records = understand(
                design, listing, current=current, as_of=as_of, events=events
            )
        except OpenQuestions as error:
            questions, records = error.questions, {}
        source, sha256 = listing.grid.name, listing.grid.sha256
        columns, rows = columns_read(listing, questions), _rows(listing, trial, records)
    else:
        trial = read_trial(design, data, current=current, as_of=as_of, events=events)
        source, sha256 = trial.reading.source, trial.reading.sha256
        columns, rows = (), tuple(row_read(trial, record) for record in trial.records)
    return ListingRead(
        design=design,
        source=source,
        sha256=sha256,
        trial=trial,
        columns=columns,
        rows=rows,
        questions=questions,
    )


def columns_read(listing: Listing, questions: tuple[Question, ...]) -> tuple[ColumnRead, ...]:
    roles = listing.shown | {index: role for role, index in listing.where.items()}
    asked = {header for question in questions for header in question.columns}

    def note(index: int, header: str) -> str:
        if header in asked:
            return "in question"
        if fold(header) in map(fold, listing.settings.for_evidence):
            return "only the table of evidence uses it"
        if fold(header) in listing.wanted.ignored:
            return "the design says to ignore it"
        return "" if index in roles else listing.verdicts.get(index, "not examined yet")

    return tuple(
        ColumnRead(header=header, role=roles.get(index), note=note(index, header))
        for index, header in enumerate(listing.headers)
        if header not in (SHEET, SHEET_ROW) and (header or any(listing.columns[index]))
    )


def _rows(
    listing: Listing, trial: Trial | None, records: Mapping[int, Record]
) -> tuple[RowRead, ...]:
    notes = dict(listing.passed)
    if trial:
        absent = "first dosed after the cut-off" if trial.reading.as_of else "no patients"
        notes |= dict.fromkeys(listing.kept, absent)
    counted = {listing.kept[row]: record for row, record in records.items()}
    rows = []
    for place in sorted(notes):
        sheet, number = listing.origin(place)
        if trial and place in counted:
            rows.append(row_read(trial, counted[place], sheet, number))
        else:
            rows.append(RowRead(sheet=sheet, row=number, note=notes[place]))
    return tuple(rows)


def row_read(
    trial: Trial, r: Record, sheet: str | None = None, number: int | None = None
) -> RowRead:
    return RowRead(
        sheet=sheet,
        row=number,
        patient=r.patient,
        cohort=None if r.cohort is None else trial.cohorts[r.cohort],
        expansion=r.expansion,
        dose=r.dose,
        evaluated=r.evaluated,
        dlts=r.dlts,
        pending=r.pending,
        not_evaluable=r.not_evaluable,
        off_study=r.off_study,
        moderates=r.moderates,
        response=r.response,
        followup=r.followup,
        details=r.details,
    )
