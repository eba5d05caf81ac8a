"""The arguments that verbs share: where the data are, and where the result goes."""

import json
import sys
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from cyclopts import Group, Parameter

from dosefind.core.errors import InputError, refuse
from dosefind.files.writing import check_output

if TYPE_CHECKING:
    from dosefind.core.trial import Trial
    from dosefind.design.design import Design
    from dosefind.result import Result

DesignFile: TypeAlias = Annotated[Path, Parameter(help="The design file (TOML).")]
DataFile: TypeAlias = Annotated[
    Path | None, Parameter(help="The patients so far: CSV, TSV, Excel or SAS.")
]


@Parameter(name="*", group=Group("Data", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    outcomes: Annotated[
        str | None,
        Parameter(
            help='In place of a file: a dose level, then T or N per patient, as in "1NNN 2NTN".'
        ),
    ] = None
    current: Annotated[
        str | None,
        Parameter(
            metavar="DOSE", help="The current dose, if the data do not say. Several drugs: 6,400."
        ),
    ] = None
    as_of: Annotated[
        str | None, Parameter(metavar="DATE", help="Show the trial as it was on that date.")
    ] = None
    sheet: Annotated[
        str | None, Parameter(metavar="NAME", help='The sheet to read in a workbook, or "all".')
    ] = None
    events: Annotated[
        Path | None,
        Parameter(metavar="FILE", help="Adverse events (ADAE), beside one row a patient (ADSL)."),
    ] = None

    def read(self, design: "Design", file: Path | None) -> "Trial":
        """The trial in the file or in `--outcomes`; with neither, one that has no patients yet."""
        from dosefind.files.listings.reader import only_outcomes, read_trial

        listing = self.listing(design, file)
        data = only_outcomes(design, listing) if isinstance(listing, str) else listing
        return read_trial(design, data, **self.of_listing())

    def listing(self, design: "Design", file: Path | None) -> Path | str | None:
        """The file, or the text of `--outcomes`, which is checked so as never to name a file."""
        from dosefind.files.listings.reader import only_outcomes

        if self.outcomes is None:
            return file
        if file is not None:
            raise InputError(f"Both {file} and --outcomes give the patients. Leave one out.")
        only_outcomes(design, self.outcomes)
        return self.outcomes

    def of_listing(self) -> dict[str, Any]:
        """The options that say how it is read."""
        return {key: value for key, value in vars(self).items() if key != "outcomes"}


@Parameter(name="*", group=Group("Output", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Output:
    json: Annotated[bool, Parameter(help="Print the result as JSON.", show_default=False)] = False
    report: Annotated[
        tuple[Path, ...],
        Parameter(
            metavar="FILE",
            help="Write the full report as .html or .docx, every table as .xlsx, or the main "
            "table as .csv. May be repeated.",
            show_default=False,
        ),
    ] = ()

    def check(self, *inputs: Path | None) -> None:
        """Refuse a report that could not be written, or would replace an input. Call it first."""
        for path in self.report:
            from dosefind.report.render.formats import REPORTS, TABLES

            check_output(path, suffixes=REPORTS + TABLES, inputs=filter(None, inputs))

    def deliver(self, result: "Result") -> None:
        """Write the reports, then print the result, even if a report could not be written."""
        document = result.document() if self.report or not self.json else None
        written, problems = [], list[str]()
        for path in self.report:
            from dosefind.report.render.formats import save

            assert document is not None
            try:
                save(document, path)
                written.append(path)
            except InputError as error:
                problems += error.problems
        if document is None or self.json:
            print(to_json(result.to_dict()))
        else:
            from dosefind.report.render.terminal import show

            show(document)
        sys.stdout.flush()
        for path in written:
            print(f"Wrote {path}", file=sys.stderr)
        refuse(problems)


NO_DATA_OPTIONS = DataOptions()
TERMINAL = Output()


def check_for_study(output: Output, folder: Path, *inputs: Path | None) -> None:
    """As `Output.check`, and refuse a report within the study's record."""
    from dosefind.study.record import check_outside

    output.check(*inputs)
    for path in output.report:
        check_outside(folder, path)


def to_json(data: object) -> str:
    """Strict JSON in ASCII: NaN and the infinities become null."""
    return json.dumps(_plain(data), indent=2, allow_nan=False)


def _plain(value: object) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value
