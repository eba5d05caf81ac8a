"""The patients as a grid: opened from a file or blank, and how each row and column is read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict

import dosefind
from dosefind.app import faults
from dosefind.app.arms import designs_by_arm, first_arm
from dosefind.app.request import File, PageTable, Request
from dosefind.app.tables import file_of, table_of
from dosefind.core.errors import MAX_SHOWN, InputError
from dosefind.core.ladder import amounts_of
from dosefind.core.settings import show
from dosefind.core.trial import Trial
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.listings.listing import Listing
from dosefind.files.listings.questions import OpenQuestions, Question
from dosefind.files.listings.read import ListingRead, RowRead
from dosefind.files.listings.reader import read_trial, wanted_by
from dosefind.files.listings.roles import dose_role
from dosefind.files.listings.sheets import open_table
from dosefind.files.tables.grid import Grid
from dosefind.files.tables.source import Upload

LOCKED = (
    "This table cannot be edited yet, since an edit would hide a question about its file. Answer "
    "that, or correct the file and open it again."
)

_PER_PATIENT = ("patient", "cohort", "backfill", "grade", "followup", "start_date", "dlt_date")
_PER_COHORT = ("cohort", "pending", "not_evaluable", "backfill")
_USUAL_ENTRIES = {
    "dlt": ["yes", "no", "pending", "not evaluable", "off study"],
    "part": ["escalation", "expansion"],
    "grade": ["0", "1", "2", "3", "4", "5"],
    "response": ["yes", "no", "pending", "not evaluable"],
    "backfill": ["yes", "no"],
}


class DataArguments(TypedDict):
    """Those that every verb takes."""

    data: Upload | None
    current: str | None
    as_of: str | None
    sheet: str | None
    events: Upload | None


def arguments_of(request: Request) -> DataArguments:
    table = request.patients
    return DataArguments(
        data=file_of(table) if table else None,
        current=request.current.strip() or None,
        as_of=request.as_of.strip() or None,
        sheet=table.chosen if table and table.file else None,
        events=request.events.upload() if request.events and table else None,
    )


def trial_of(request: Request) -> Trial:
    return read_trial(request.design, **arguments_of(request))


def unread(file: Upload, sheet: str | None = None) -> PageTable:
    """A file whose cells `PageListing.table` has yet to give."""
    return PageTable(name=file.name, header=(), chosen=sheet, file=File.of(file))


def blank_listing(design: Design) -> PageTable:
    """With a column for all that this design reads, and for nothing else."""
    first, arms = first_arm(design), designs_by_arm(design).values()
    named, doses = wanted_by(first).named, [dose_role(drug) for drug in first.ladder.drugs]
    needed = {
        "followup": first.followup,
        "grade": any(arm.uses_grades for arm in arms),
        "response": first.uses_responses,
        "backfill": first.backfill,
        "part": first.expansion,
    }
    roles = ["patient", "cohort", *doses, "dlt", *(role for role in needed if needed[role])]
    if "patients" in named or "dlts" in named:
        roles = ["cohort", *doses, "patients", "dlts"]
    header = [named.get(r, r.removeprefix("dose ")) for r in dict.fromkeys([*roles, *named])]
    if isinstance(design, ArmsDesign):
        header.insert(roles.index("cohort"), design.arm_column or "arm")
    return PageTable(name="patients.csv", header=tuple(header))


@dataclass(frozen=True)
class PageListing:
    """The patients of a request, as the reader finds them."""

    request: Request

    @cached_property
    def _arguments(self) -> DataArguments:
        return arguments_of(self.request)

    @cached_property
    def _listing(self) -> Listing:
        design, given = self.request.design, self._arguments
        wanted, file = wanted_by(first_arm(design), given["events"]), given["data"]
        if file is None:
            return Listing(Grid(name="", header=blank_listing(design).header, rows=()), wanted)
        return Listing(open_table(file, wanted, given["sheet"])[0], wanted)

    @cached_property
    def read(self) -> ListingRead:
        return dosefind.read(self.request.design, **self._arguments)

    @property
    def trial(self) -> Trial:
        if self.read.trial is None:
            raise OpenQuestions.of(self.read.questions)
        return getattr(self.read, "arms", self.read.trial)  # Its `trial` pools the arms.

    def check(self) -> None:
        """Refuse a file that needs correcting. Any other question can be answered on the page."""
        if not all(map(self._can_be_answered, self.read.questions)):
            raise OpenQuestions.of(self.read.questions)

    def _can_be_answered(self, question: Question) -> bool:
        awaits_events = "no column for dlt" in question.text and "patient" in self.where
        # A cell that is not understood can be given a meaning, but is more likely a slip.
        has_choices = any("meanings" not in answer.settings for answer in question.answers)
        return has_choices or awaits_events or "--as-of" in question.text

    @cached_property
    def where(self) -> dict[str, int]:
        """The column of each role."""
        where, design = dict(self._listing.where), self.request.design
        if design.has_arms:
            named = [column.header for column in self.read.columns if column.role == "arm"]
            for column, header in enumerate(self._listing.headers):
                if header in (named or [getattr(design, "arm_column", None) or "arm"]):
                    where["arm"] = column
        return where

    @cached_property
    def table(self) -> PageTable:
        """Until its first edit it follows the design, whose `[columns]` may choose the sheets."""
        sent = self.request.patients
        if sent is None:
            return blank_listing(self.request.design)
        if sent.file is None:
            return sent
        table = table_of(self._listing.grid, sent.file.upload())
        locked = self._listing.grid.cut_short or self._edit_hides_a_question(table)
        update = {"chosen": sent.chosen, "locked": LOCKED if locked else ""}
        return table.model_copy(update=update)

    def _edit_hides_a_question(self, table: PageTable) -> bool:
        """Some questions are about what a file holds besides these cells, such as other sheets."""
        try:
            if not (asked := {question.text for question in self.read.questions}):
                return False
            rewritten = {"patients": table.model_copy(update={"file": None})}
            again = PageListing(self.request.model_copy(update=rewritten)).read.questions
        except InputError:
            return False
        return not asked <= {question.text for question in again}

    @cached_property
    def rows(self) -> dict[int, RowRead]:
        """By place in the grid. While there are questions, only those that are passed over."""
        places = {self._listing.origin(place): place for place in self._listing.kept}
        return {places[row.sheet, row.row]: row for row in self.read.rows if row.row is not None}

    def faults(self) -> list[faults.Fault]:
        name, places = self._listing.grid.name, {}
        for place in self._listing.kept:
            sheet, number = self._listing.origin(place)
            places[name + (f", sheet {show(sheet)}" if sheet else ""), number] = place
        table, stated = self.table.model_copy(update={"name": name}), self.request.current
        return [
            faults.of_question(q, table, places, stated) for q in self.read.questions[:MAX_SHOWN]
        ]

    def columns(self) -> dict[str, Any]:
        """The columns read and those absent, and the usual entries of each."""
        where = self.where
        arms = designs_by_arm(self.request.design)
        entries = _USUAL_ENTRIES | {"arm": [*arms]}
        for place, drug in enumerate(first_arm(self.request.design).ladder.drugs):
            amounts = {amounts_of(dose)[place] for arm in arms.values() for dose in arm.doses}
            entries[dose_role(drug)] = [f"{amount:.12g}" for amount in sorted(amounts)]
        usual = blank_listing(self.request.design).header
        optional = [*(_PER_COHORT if "dlts" in where else _PER_PATIENT)]
        optional += [role for role in ("arm", "response", "part") if role in usual]
        return {
            "read": [*where.values()],
            "choices": {where[role]: each for role, each in entries.items() if role in where},
            "identifier": where.get("patient", where.get("cohort")),
            "outcome": where.get("dlt", where.get("dlts", where.get("patient"))),
            "absent": [r for r in optional if r not in where and r not in self.table.header],
        }

    def row_notes(self) -> dict[str, Any]:
        """Each outcome as it is counted, why any row is left out, and where new rows belong."""
        end = len(self.table.rows)
        while end and (not any(self.table.rows[end - 1]) or self._is_footer(end - 1)):
            end -= 1
        return {
            "marks": {place: _mark(row) for place, row in self.rows.items()},
            "left_out": {place: row.note for place, row in self.rows.items() if row.note},
            "end": end,
        }

    def _is_footer(self, place: int) -> bool:
        return place in self.rows and self.rows[place].note in ("remarks", "totals")


def _mark(row: RowRead) -> str:
    counts = {"dlt": row.dlts, "pending": row.pending}
    counts["not_evaluable"] = row.not_evaluable + row.off_study
    return next((name for name, count in counts.items() if count), "")
