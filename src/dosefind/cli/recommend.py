"""`dosefind recommend`."""

from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

import dosefind
from dosefind.cli.options import (
    NO_DATA_OPTIONS,
    TERMINAL,
    DataFile,
    DataOptions,
    DesignFile,
    Output,
)
from dosefind.core.errors import InputError
from dosefind.result import Result


@Parameter(name="*", group=Group("The previous meeting", sort_key=1.5))
@dataclass(frozen=True, kw_only=True)
class Previous:
    previous: Annotated[
        Path | None, Parameter(metavar="FILE", help="The last listing: show what changed since.")
    ] = None
    previous_as_of: Annotated[
        str | None,
        Parameter(metavar="DATE", help="Its date. Without --previous, DATA as it was then."),
    ] = None
    previous_current: Annotated[
        str | None, Parameter(metavar="DOSE", help="Its current dose, if its data do not say.")
    ] = None
    previous_sheet: Annotated[str | None, Parameter(metavar="NAME", help="Its sheet.")] = None
    previous_events: Annotated[
        Path | None, Parameter(metavar="FILE", help="Its adverse events.")
    ] = None

    def result(
        self, now: "dosefind.Recommendation", data: Path | None, given: DataOptions
    ) -> "dosefind.Recommendation | None":
        if self == NO_PREVIOUS:
            return None
        if self.previous is None and not (data and (self.previous_as_of or self.previous_sheet)):
            raise InputError("--previous is missing. Give the file of the previous listing.")
        sheet = self.previous_sheet or (given.sheet if self.previous is None else None)
        events = self.previous_events or (given.events if self.previous is None else None)
        then = DataOptions(
            current=self.previous_current, as_of=self.previous_as_of, sheet=sheet, events=events
        )
        try:
            trial = then.read(now.design, self.previous or data)
        except InputError as error:
            hint = "For it, the options are --previous-as-of, --previous-current, --previous-sheet."
            raise InputError("In the previous listing:", *error.problems, hint) from None
        return dosefind.recommend(now.design, trial, level=now.level)


NO_PREVIOUS = Previous()


@dataclass(frozen=True, kw_only=True)
class _Replayed(Result):
    """A result with the replay added to its JSON and its short form. The full report has it."""

    result: Result
    replay: "dosefind.Replay"

    def to_dict(self) -> dict[str, Any]:
        replay = self.replay.to_dict()
        return self.result.to_dict() | {"replay": {key: replay[key] for key in ("basis", "steps")}}

    def document(self) -> "dosefind.Document":
        from dosefind.report.document import Brief

        section = import_module(f"dosefind.report.views.{self.replay.view}").section
        document = self.result.document()
        return replace(document, blocks=[*document.blocks, Brief(list(section(self.replay)))])


def with_replay(result: Result, now: "dosefind.Recommendation") -> Result:
    return _Replayed(result=result, replay=dosefind.replay(now.design, now.trial))


Level: TypeAlias = Annotated[float, Parameter(help="The probability in each credible interval.")]
ShowReplay: TypeAlias = Annotated[
    bool,
    Parameter(
        help="Also recompute the advice after each cohort, with today's design and data.",
        show_default=False,
    ),
]


def recommend(
    design: DesignFile,
    data: DataFile = None,
    /,
    *,
    level: Level = 0.95,
    candidate: Annotated[
        list[float] | None,
        Parameter(
            metavar="DOSE",
            negative=(),
            help="For a BLRM, also show the posterior at this amount. Repeat it for more.",
        ),
    ] = None,
    replay: ShowReplay = False,
    given: DataOptions = NO_DATA_OPTIONS,
    earlier: Previous = NO_PREVIOUS,
    output: Output = TERMINAL,
) -> None:
    """Give the next dose, the reason for it, and the posterior behind it."""
    output.check(design, data, given.events, earlier.previous, earlier.previous_events)
    loaded = dosefind.load_design(design)
    now = dosefind.recommend(loaded, given.read(loaded, data), level=level, candidates=candidate)
    before = earlier.result(now, data, given)
    result: Result = now if before is None else dosefind.changes(before, now)
    output.deliver(with_replay(result, now) if replay else result)
