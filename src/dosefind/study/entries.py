"""What each `entry.json` of a study's record holds. This is format 1: add keys, and change none.

Advice and decisions are lists, with an item for each arm. A design without arms has one item,
whose `arm` is null. Actions and conclusions are text, so a new design may bring its own.
"""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from dosefind.core.ladder import Dose
from dosefind.core.settings import Count
from dosefind.design.differences import Difference
from dosefind.engine.advice import Advice

FORMAT = 1
FileName: TypeAlias = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*(\.[a-z0-9]+)?$")]


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class StoredInput(Stored):
    file: FileName
    """Its name in the entry's folder."""
    name: str
    """The name that it came with."""
    form: Literal["file", "table", "outcomes"] = "file"
    """A file's own bytes, a data frame's cells as JSON, or an outcome string."""


class Advised(Stored):
    arm: str | None = None
    action: str
    dose: Dose | None
    conclusion: str | None
    cohort_size: Count
    expansion: tuple[Dose, ...] = ()
    tied: tuple[Dose, ...] = ()
    """Doses between which a lot is drawn. Any of them follows the advice."""
    words: str
    """As the committee read it."""

    def to_dict(self) -> dict[str, Any]:
        return Advice(self.action, self.dose, self.conclusion).expanding(self.expansion).to_dict()


class Decided(Stored):
    arm: str | None = None
    action: Literal["dose", "expand", "pause", "close"]
    dose: Dose | None = None
    cohort_size: Count | None = None
    expansion: tuple[Dose, ...] = ()
    """The doses that are to take expansion patients."""
    carried_forward: tuple[Dose, ...] = ()
    reopens: bool = False
    """Of a pause: the arm had ended, and is to be advised afresh at the next meeting."""
    departure: bool
    words: str


class Correction(Stored):
    who: str
    kind: str
    before: str
    now: str


class Behaviour(Stored):
    """One design's operating characteristics in one scenario."""

    correct: float
    selects_overdose: float
    no_dose: float
    patients: float
    patients_overdosed: float


class Compared(Stored):
    scenario: str
    doses: tuple[Dose, ...]
    truth: tuple[float, ...]
    before: Behaviour
    now: Behaviour


class Entry(Stored):
    """`Record.append` fills in these. The checksums are SHA-256."""

    format: int = FORMAT
    place: int = 0
    """In the record, from 1."""
    kind: str
    recorded: AwareDatetime | None = None
    software: str = ""
    previous: str | None = None
    """The checksum of the entry before."""
    files: dict[FileName, str] = Field(default_factory=dict)

    @property
    def folder(self) -> str:
        return f"{self.place:04}-{self.kind}"

    @property
    def day(self) -> str:
        return f"{self.recorded:%Y-%m-%d}" if self.recorded else ""


class DesignEntry(Entry):
    """A change to [columns] or to the name has an entry, but keeps the version."""

    kind: Literal["design"] = "design"
    version: int
    given: tuple[StoredInput, ...]
    """The design file as it came, and its history files. `design.toml` is the one that is used."""
    reason: str = ""
    after_meeting: int = 0
    before_decision: bool = False
    """Was that meeting still to be decided?"""
    changes: tuple[Difference, ...] = ()
    advice_before: tuple[Advised, ...] = ()
    advice_after: tuple[Advised, ...] = ()
    """Both are on the listing of the last meeting."""
    characteristics: tuple[Compared, ...] = ()
    trials: Count | None = None
    """Simulated in each scenario."""


class Inputs(Stored):
    """With the design, all that a meeting is computed from."""

    listing: StoredInput
    events: StoredInput | None = None
    current: Dose | None = None
    current_by_arm: dict[str, Dose] = Field(default_factory=dict)
    as_of: date | None = None
    sheet: str | None = None
    level: float
    cohort_size: Count | None = None
    """The committee's, where it stands in for the design's."""
    ended: dict[str, Literal["stopped", "stopped-and-closed", "too-toxic", "closed"]] = Field(
        default_factory=dict
    )
    """The arms that earlier meetings had ended. A meeting stored without it took all as open."""


class MeetingEntry(Entry):
    kind: Literal["meeting"] = "meeting"
    number: int
    revision: int
    """1 for a meeting's first analysis."""
    design_version: int
    cut_off: date | None
    inputs: Inputs
    treated: int
    evaluated: int
    dlts: int
    advice: Annotated[tuple[Advised, ...], Field(min_length=1)]
    corrections: tuple[Correction, ...] = ()
    """Of what the listing stored before this one said."""


class DecisionEntry(Entry):
    kind: Literal["decision"] = "decision"
    meeting: int
    decided: Annotated[tuple[Decided, ...], Field(min_length=1)]
    reason: str

    @property
    def departure(self) -> bool:
        return any(each.departure for each in self.decided)

    @property
    def closes(self) -> bool:
        return all(each.action == "close" for each in self.decided)


KINDS: dict[str, type[Entry]] = {
    "design": DesignEntry,
    "meeting": MeetingEntry,
    "decision": DecisionEntry,
}


def by_arm(items: Sequence[Advised | Decided], each: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The plain data of the one item. With arms, its keys are null and `arms` has every item's."""
    if items[0].arm is None:
        return each[0]
    named = [{"name": item.arm} | found for item, found in zip(items, each, strict=True)]
    return dict.fromkeys(each[0]) | {"arms": named}


def advice_dict(advice: Sequence[Advised]) -> dict[str, Any]:
    return by_arm(advice, [each.to_dict() for each in advice])


def in_words(items: tuple[Advised, ...] | tuple[Decided, ...]) -> str:
    return "; ".join(f"{each.words} ({each.arm})" if each.arm else each.words for each in items)
