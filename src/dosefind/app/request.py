"""What the page sends: everything that the user has entered.

Whatever comes from the page becomes an `Upload`, never a path, so it cannot name a file to read.
"""

import tomllib
from base64 import b64encode
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Literal, Self

from pydantic import Base64Bytes, BaseModel, ConfigDict, NonNegativeInt, ValidationError

from dosefind.app.edits import Edit, Edited, apply_edits
from dosefind.app.form import tables
from dosefind.app.messages import MAX_UPLOAD
from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.files.design_file import load_design
from dosefind.files.tables.source import Upload, too_large


class Sent(BaseModel):
    model_config = ConfigDict(frozen=True)


class File(Sent):
    name: str
    content: Base64Bytes

    @classmethod
    def of(cls, upload: Upload) -> Self:
        return cls(name=upload.name, content=b64encode(upload.content))

    def upload(self) -> Upload:
        if len(self.content) > MAX_UPLOAD:
            raise too_large(self.name, f"{MAX_UPLOAD // 10**6} MB for the app")
        return Upload(self.name, self.content)


class Draft(Sent):
    """A design as text, with the edits made in the forms since."""

    name: str
    text: str
    edits: tuple[Edit, ...] = ()
    aside: dict[str, str] = {}
    """As in `Edited`."""
    file: File | None = None
    """The file that was opened, until the first edit, so that reports carry its checksum."""
    history: File | None = None
    """The file of earlier trials that the design names."""

    @cached_property
    def edited(self) -> Edited:
        return apply_edits(self.text, self.edits, self.aside)

    def upload(self) -> Upload:
        return self.file.upload() if self.file else Upload(self.name, self.edited.text.encode())

    @cached_property
    def written(self) -> dict[str, Any] | None:
        """The settings, unless the text is not TOML."""
        with suppress(ValueError, RecursionError):
            return tomllib.loads(self.edited.text)
        return None

    @cached_property
    def histories(self) -> list[str]:
        """The files of earlier trials that the models name."""
        named = (table.get("history") for _, table in tables(self.written or {}, "model"))
        return list(dict.fromkeys(name for name in named if isinstance(name, str)))

    def load(self) -> Design:
        if not self.histories:
            return load_design(self.upload())
        if len(self.histories) > 1:
            raise InputError(
                f"{self.name}: the models name several history files, and the app takes one. "
                "Write their rows in the design."
            )
        # On Windows and elsewhere alike, a browser gives a file's name without its folder.
        wanted = PureWindowsPath(self.histories[0]).name
        if self.history is None or self.history.name != wanted:
            raise InputError(
                f"{self.name}: this design needs the file {show(wanted)}. Choose it with "
                "“Open the earlier trials…” on the Design tab."
            )
        return load_design(self.upload(), history=self.history.upload())


class PageTable(Sent):
    """A table as the grid holds it: every column of the file that it came from, as text."""

    name: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...] = ()
    """A row may have more cells than there are headers, as it had in the file."""
    above: tuple[tuple[str, ...], ...] = ()
    """Title rows, kept so that the rows have the numbers that they have in the file."""
    separator: Literal[",", ";", "\t", "|", ""] = ","
    """Empty for a workbook."""
    sheet: str | None = None
    """Its name in a workbook."""
    chosen: str | None = None
    """The sheet that `--sheet` asked for."""
    dates: tuple[str, ...] = ()
    """The cells that a workbook held as dates."""
    verbatim: tuple[str, ...] = ()
    """The file's own cells that begin like a formula. Only others are guarded with a '."""
    locked: str = ""
    """Why it may not be edited, if it may not."""
    file: File | None = None
    """The file that was opened, until the first edit."""


class Guesses(Sent):
    """What a prior is to be made from."""

    kind: Literal["crm", "averaged", "blrm"] = "crm"
    mtd_level: int | None = None
    rates: tuple[tuple[float, tuple[str, str, str]], ...] = ()
    """Doses, each with its 2.5%, 50% and 97.5% quantiles as they were typed."""


class Supposed(Sent):
    """A hypothetical cohort."""

    dose: NonNegativeInt = 0
    """Its place among those that were offered."""
    dlts: NonNegativeInt = 0
    moderates: NonNegativeInt = 0
    responses: NonNegativeInt = 0


class ArmDecision(Sent):
    arm: str | None = None
    kind: Literal["dose", "expand", "pause", "close", "reopen"]
    doses: tuple[float | tuple[float, ...] | str, ...] = ()
    """Text is an amount that was typed."""
    cohort_size: str = ""


class StudyAction(Sent):
    """What the Study tab adds to a request."""

    checksum: str | None = None
    """Of the record, as the page last showed it."""
    cut_off: str = ""
    decisions: tuple[ArmDecision, ...] = ()
    reason: str = ""
    replace: bool = False
    report: Literal["report", "log"] | int = "log"
    """A number is a meeting's place in the record."""


class Request(Sent):
    draft: Draft = Draft(name="design.toml", text="")
    patients: PageTable | None = None
    events: File | None = None
    """The adverse events of those patients."""
    current: str = ""
    as_of: str = ""
    previous: File | None = None
    """The listing of the last meeting."""
    previous_current: str = ""
    previous_as_of: str = ""
    scenarios: PageTable | None = None
    """None stands for those generated from the design."""

    file: File | None = None
    """To be opened."""
    template: str = ""
    guesses: Guesses = Guesses()
    supposed: Supposed = Supposed()
    seed: str = ""
    arm: str = ""
    strata: str = ""
    """These three are of a randomisation list. Commas separate the strata."""
    cohorts: int = 2
    with_patients: bool = False
    """Do the pathways begin after the patients so far?"""
    suffix: Literal[".html", ".docx", ".xlsx"] = ".html"
    action: StudyAction = StudyAction()

    folder: Path | None = None
    """The study's. It is the server's to say, whatever the page sends."""

    @classmethod
    def of(cls, sent: object, folder: Path | None) -> Self:
        try:
            return cls.model_validate(sent).model_copy(update={"folder": folder})
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise InputError(f"The page sent a {place} that cannot be read. Undo it.") from None

    @cached_property
    def design(self) -> Design:
        return self.draft.load()

    def under(self, design: Design, current: str) -> Self:
        """The same, to be read as a study's meeting reads it."""
        changed = self.model_copy(update={"current": current})
        vars(changed)["design"] = design
        return changed

    def opened(self) -> Upload:
        if self.file is None:
            raise InputError("No file was sent. Choose one.")
        return self.file.upload()
