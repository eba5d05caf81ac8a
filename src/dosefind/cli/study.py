"""`dosefind study ...`."""

from pathlib import Path
from typing import Annotated, TypeAlias

from cyclopts import App, Parameter

import dosefind
from dosefind.cli.options import (
    NO_DATA_OPTIONS,
    TERMINAL,
    DataFile,
    DataOptions,
    DesignFile,
    Output,
    check_for_study,
)
from dosefind.cli.progress import progress_bar
from dosefind.cli.recommend import Level, ShowReplay, with_replay
from dosefind.cli.verify import FAILED
from dosefind.core.errors import InputError

study = App(name="study", help="Keep a trial's record: meetings, decisions and amendments.")

Folder: TypeAlias = Annotated[Path, Parameter(name="DIR", help="The study's folder.")]


def _flag(help: str) -> Parameter:
    return Parameter(help=help, show_default=False)


@study.command(sort_key=1)
def start(folder: Folder, design: DesignFile, /, *, output: Output = TERMINAL) -> None:
    """Begin a record with version 1 of the design, every default written out."""
    from dataclasses import replace

    check_for_study(output, folder, design)
    log = dosefind.Study.start(folder, design).log()
    output.deliver(replace(log, warnings=dosefind.load_design(design).warnings))


@study.command(sort_key=2)
def meet(
    folder: Folder,
    data: DataFile = None,
    /,
    *,
    level: Level = 0.95,
    replay: ShowReplay = False,
    cut_off: Annotated[
        str | None,
        Parameter(metavar="DATE", help="In place of --as-of: a date that is only recorded."),
    ] = None,
    given: DataOptions = NO_DATA_OPTIONS,
    output: Output = TERMINAL,
) -> None:
    """Give the next dose, and store the listing, the result and the report."""
    check_for_study(output, folder, data, given.events)
    record = dosefind.Study(folder)
    listing = given.listing(record.design, data)
    meeting = record.meet(listing, level=level, cut_off=cut_off, **given.of_listing())
    try:
        output.deliver(with_replay(meeting, meeting.recommendation) if replay else meeting)
    except InputError as error:
        raise InputError(f"Meeting {meeting.number} is stored, but:", *error.problems) from None


@study.command(sort_key=3)
def decide(
    folder: Folder,
    /,
    *,
    dose: Annotated[
        tuple[str, ...],
        _flag(
            "The next dose. Repeat it for an expansion's, or with --close for those carried on. "
            "With arms, one for each: QD=40, BID=pause, BID=close or BID=reopen."
        ),
    ] = (),
    pause: Annotated[bool, _flag("Treat nobody until the next meeting.")] = False,
    close: Annotated[bool, _flag("End the dose escalation.")] = False,
    cohort_size: Annotated[int | None, _flag("Of the next cohort; by default, as advised.")] = None,
    reason: Annotated[str | None, _flag("A departure from the advice needs one.")] = None,
    replace: Annotated[bool, _flag("Correct this meeting's decision. Both are kept.")] = False,
    output: Output = TERMINAL,
) -> None:
    """Record the committee's decision at the last meeting."""
    check_for_study(output, folder)
    log = dosefind.Study(folder).decide(
        dose, pause=pause, close=close, cohort_size=cohort_size, reason=reason, replace=replace
    )
    output.deliver(log)


@study.command(sort_key=4)
def amend(
    folder: Folder,
    design: DesignFile,
    /,
    *,
    reason: Annotated[str | None, _flag("Why the design is amended.")] = None,
    scenarios: Annotated[
        Path | None,
        Parameter(metavar="FILE", help="True DLT rates at the new doses; by default generated."),
    ] = None,
    preview: Annotated[bool, _flag("Show what would change, and store nothing.")] = False,
    output: Output = TERMINAL,
) -> None:
    """Store the next version of the design, and show what it changes."""
    check_for_study(output, folder, design, scenarios)
    record = dosefind.Study(folder)
    with progress_bar("Simulating") as progress:
        made = record.amend(design, reason, scenarios=scenarios, preview=preview, progress=progress)
    output.deliver(made)


@study.command(sort_key=5)
def log(folder: Folder, /, *, output: Output = TERMINAL) -> None:
    """List the meetings, with their advice and decisions, and the amendments."""
    check_for_study(output, folder)
    output.deliver(dosefind.Study(folder).log())


@study.command(sort_key=6)
def verify(folder: Folder, /, *, output: Output = TERMINAL) -> int:
    """Check every checksum, and compute every meeting again. Exit 1 on a difference."""
    check_for_study(output, folder)
    result = dosefind.Study(folder).verify()
    output.deliver(result)
    return 0 if result.passed else FAILED


@study.command(sort_key=7)
def report(folder: Folder, /, *, output: Output = TERMINAL) -> None:
    """Write the dose-escalation section of the clinical study report."""
    check_for_study(output, folder)
    output.deliver(dosefind.Study(folder).report())
