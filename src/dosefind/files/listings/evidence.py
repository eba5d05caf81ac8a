"""What a listing says of each patient beyond the outcome that the rules use."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, TypeAlias, TypeVar

from dosefind.core.settings import show
from dosefind.core.trial import Record, Trial
from dosefind.files.listings import cells
from dosefind.files.listings.cells import Outcome, fold
from dosefind.files.listings.grades import grade
from dosefind.files.listings.listing import Listing, rows_by
from dosefind.files.listings.parts import names_an_expansion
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
from dosefind.files.listings.responses import response
from dosefind.files.listings.roles import key_of
from dosefind.files.listings.steps import open_listing

if TYPE_CHECKING:
    from dosefind.design.design import Design

T = TypeVar("T")
Measured: TypeAlias = float | Literal["below"] | None
"""A value; or one below the limit of quantification; or none."""

_FLAG = "(yn|yesno|fl|flag)?"
_HEADERS = {
    "reduced": f"(any)?(dose)?reduc(ed|tions?){_FLAG}",
    "discontinued": f"(treatment|trt)?discontinu(ed|ations?)((dueto|for)(aes?|toxicity))?{_FLAG}",
}
_BELOW = re.compile(r"blq|bql|bloq|below (the )?(l?loq|limit.*)|< ?(l?loq|[\d.,]+)")
_NOT_MEASURED = ("nd", "not done", "nc", "not calculated", "not collected", "no sample")


@dataclass(frozen=True, kw_only=True)
class Patient:
    """Or several, where a row holds counts. None is unknown."""

    record: Record
    grade: int | None = None
    reduced: bool | None = None
    discontinued: bool | None = None
    measures: Mapping[str, Measured] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Listed:
    trial: Trial
    patients: tuple[Patient, ...]
    columns: Mapping[str, str] = field(default_factory=dict)
    """The header of each of `grade`, `reduced` and `discontinued` that there is."""
    measures: tuple[str, ...] = ()


def read_evidence(
    design: "Design",
    data: Data,
    *,
    current: Current,
    as_of: AsOf,
    sheet: str | None,
    events: Events,
) -> Listed:
    if not is_table(data):
        trial = read_trial(design, data, current=current, as_of=as_of, events=events)
        return Listed(trial=trial, patients=tuple(Patient(record=r) for r in trial.records))
    listing = open_for_evidence(design, data, sheet, events)
    needs_current = design.expansion is not None
    trial, records = understand(
        design, listing, current=current, as_of=as_of, events=events, needs_current=needs_current
    )
    return with_columns(listing, trial, records)


def open_for_evidence(
    design: "Design", data: Data, sheet: str | None, events: Events, *, parts: bool = True
) -> Listing:
    """Unless told not to, it reads the parts of a trial whose design has no [expansion] too."""
    listing = open_listing(data, wanted_by(design, events), sheet)
    named = _own_columns(listing)
    parts = listing.wanted.parts or (parts and names_an_expansion(listing))
    if any(named.values()) or parts != listing.wanted.parts:
        settings = design.columns.model_copy(update=named)
        questions = listing.questions
        listing = Listing(listing.grid, replace(listing.wanted, settings=settings, parts=parts))
        listing.questions += questions
    return listing


def with_columns(listing: Listing, trial: Trial, records: Mapping[int, Record]) -> Listed:
    """Add to the record of each of these rows what the other columns say."""
    if "dlts" in listing or not records:
        return Listed(trial=trial, patients=tuple(Patient(record=r) for r in records.values()))

    def column(header: str | None, parser: Callable[[str], T]) -> Mapping[int, T]:
        return {} if header is None else _parsed(listing, header, parser, records)

    settings = listing.settings
    measures = tuple(dict.fromkeys((*settings.exposure, *settings.biomarkers)))
    headers = {"grade": _grade_header(listing), **{key: getattr(settings, key) for key in _HEADERS}}
    column(listing.header("response") if "response" in listing else None, response)
    grades = column(headers["grade"], grade)
    reduced, discontinued = (column(headers[key], _yes_or_no) for key in _HEADERS)
    values = {
        name: column(name, _Measure(listing, positive=name in settings.exposure))
        for name in measures
    }
    listing.stop_if_asked()
    patients = tuple(
        Patient(
            record=record,
            grade=grades.get(row),
            reduced=reduced.get(row),
            discontinued=discontinued.get(row),
            measures={name: values[name][row] for name in measures},
        )
        for row, record in records.items()
    )
    found = {key: header for key, header in headers.items() if header}
    listing.where |= {key: _index(listing, header) or 0 for key, header in found.items()}
    listing.where |= {name: _index(listing, name) or 0 for name in measures if name not in listing}
    reading = listing.reading()
    notes = [note for note in trial.reading.notes if not note.startswith(_UNREAD)]
    notes += [note for note in reading.notes if note.startswith(_UNREAD)]
    trial = replace(trial, reading=replace(trial.reading, columns=reading.columns, notes=(*notes,)))
    return Listed(trial=trial, patients=patients, columns=found, measures=measures)


_UNREAD = "Columns not read"


def _own_columns(listing: Listing) -> dict[str, str | None]:
    """The columns of reductions and discontinuations: as the design names them, or by header."""
    unread = [listing.headers[index] for index in listing.unread()]
    return {
        key: getattr(listing.settings, key)
        or next((header for header in unread if re.fullmatch(pattern, key_of(header))), None)
        for key, pattern in _HEADERS.items()
    }


def _grade_header(listing: Listing) -> str | None:
    wanted = replace(listing.wanted, grades=True)
    found = wanted.candidates(listing.headers).get("grade", [])
    if len(found) > 1 and "grade" not in listing:
        answers = (
            listing.reading_as("grade", i, f"{show(listing.headers[i])} does") for i in found
        )
        listing.ask_about("which column holds the worst grade?", *answers, columns=found)
    return listing.headers[found[0]] if found else listing.settings.grade


def _index(listing: Listing, header: str) -> int | None:
    found = [index for index, text in enumerate(listing.headers) if fold(text) == fold(header)]
    return found[0] if len(found) == 1 else None


def _parsed(
    listing: Listing, header: str, parser: Callable[[str], T], rows: Mapping[int, Record]
) -> dict[int, T]:
    if (index := _index(listing, header)) is None:
        listing.ask_about(
            f"the design names the column {show(header)}, and there must be exactly one. The "
            f"headers are {show(listing.grid.header)}."
        )
        return {}
    values = {}
    for text, group in rows_by(listing.columns[index]).items():
        if not (counted := [row for row in group if row in rows]):
            continue
        try:
            if cells.ERROR.fullmatch(text):
                raise ValueError("is an error, and not a value. Correct it, or leave it blank.")
            values.update(dict.fromkeys(counted, parser(text)))
        except ValueError as error:
            listing.ask(counted, index, str(error))
    return values


def _yes_or_no(text: str) -> bool | None:
    if cells.word_of(text) in ("reduced", "discontinued"):
        return True
    if cells.is_missing(text):
        return None
    if (found := cells.ANSWERS.get(cells.word_of(text))) is None:
        raise ValueError("is neither yes nor no. Write one of those, or leave it blank if unknown.")
    return {Outcome.YES: True, Outcome.NO: False}.get(found)


class _Measure:
    """Reads the numbers of one column, all of which must have the same unit or none."""

    def __init__(self, listing: Listing, *, positive: bool) -> None:
        self._marks = listing.marks
        self._positive, self._unit = positive, ""

    def __call__(self, text: str) -> Measured:
        word = fold(text)
        if _BELOW.fullmatch(word):
            return "below"
        unknown = cells.ANSWERS.get(word) in (Outcome.PENDING, Outcome.NOT_EVALUABLE)
        if unknown or cells.is_missing(text) or word in _NOT_MEASURED:
            return None
        found = cells.quantity(word.removeprefix("-"), self._marks)
        if found is None or found[0] > 1e100 or (word[0] == "-" and self._positive):
            kind = "an exposure, which is not negative" if self._positive else "a number"
            raise ValueError(f"is not {kind}. Write a number, BLQ, or a blank if it is unknown.")
        number, unit = found[0], cells.unit_of(found[1])
        self._unit = self._unit or unit
        if unit not in ("", self._unit):
            raise ValueError(f"is not in {self._unit}, as others are. Units are never converted.")
        if self._positive and number == 0:
            return "below"
        return -number if word[0] == "-" else number
