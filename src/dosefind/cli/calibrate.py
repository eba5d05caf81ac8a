"""`dosefind calibrate`. Most subcommands print a design file, with their findings as comments."""

import codecs
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

from cyclopts import App, Parameter

from dosefind.cli import calibrate_expansion
from dosefind.cli.compare import HERE, SharedOptions
from dosefind.cli.options import DesignFile, Output
from dosefind.cli.progress import progress_bar
from dosefind.cli.ranges import number_list, quantile_table, ranges
from dosefind.cli.simulate import ScenarioFile, ScenarioSheet
from dosefind.files.writing import check_output

if TYPE_CHECKING:
    from dosefind.planning.calibration.calibrated import Calibrated

LOG_EVERY = 10.0
"""Seconds between lines of progress."""

calibrate = App(
    name="calibrate", help="Make a skeleton, a prior or a tuned design; plan an expansion."
)
calibrate.command(calibrate_expansion.monitoring, sort_key=10)
calibrate.command(calibrate_expansion.expansion, sort_key=11)

BaseDesign: TypeAlias = Annotated[
    Path | None,
    Parameter(metavar="FILE", help="A design that gives every setting but the model."),
]
Target: TypeAlias = Annotated[float | None, Parameter(help="The target DLT rate.")]
Doses: TypeAlias = Annotated[
    str | None, Parameter(metavar="LIST", help="The amounts, such as 5,10,20,40.")
]


@dataclass(frozen=True, kw_only=True)
class DesignOutput(Output):
    out: Annotated[
        Path | None, Parameter(metavar="FILE", help="Write the new design to this .toml file.")
    ] = None

    def check(self, *inputs: Path | None) -> None:
        super().check(*inputs)
        if self.out:
            check_output(self.out, suffixes=[".toml"], inputs=filter(None, inputs))

    def write(self, result: "Calibrated") -> None:
        """With no file and no JSON, what is printed is itself a design file."""
        if self.out:
            result.save(self.out)
        if self.out or self.json:
            self.deliver(result)
        else:
            _print_as_design(result)
            for path in self.report:
                result.report(path)
                print(f"Wrote {path}", file=sys.stderr)
        if self.out:
            print(f"Wrote {self.out}", file=sys.stderr)


PRINTED = DesignOutput()


def _print_as_design(result: "Calibrated") -> None:
    from dosefind.report.render.terminal import PIPED_WIDTH, to_text
    from dosefind.report.text import visible

    settings, encoding = visible(result.to_toml()), "utf-8"
    if codecs.lookup(sys.stdout.encoding or encoding).name != encoding:
        # TOML is UTF-8. Where the output is not, as in a pipe on Windows, only ASCII is the same.
        settings = "".join(c if c.isascii() else f"\\U{ord(c):08X}" for c in settings)
        encoding = "ascii"
    findings = to_text(result.document(), width=PIPED_WIDTH - 2, encoding=encoding)
    comments = "".join(f"# {line}".rstrip() + "\n" for line in findings.splitlines())
    print(f"{comments}\n{settings}", end="")


@calibrate.command(sort_key=0)
def skeleton(
    *,
    target: Target = None,
    halfwidth: Annotated[
        float | None,
        Parameter(
            help="Rates this near the target are as good. Default: a quarter of it, or less."
        ),
    ] = None,
    mtd_level: Annotated[
        int | None, Parameter(help="The level, from 1, guessed to be the MTD. Default: the middle.")
    ] = None,
    levels: Annotated[int | None, Parameter(help="The number of doses.")] = None,
    link: Annotated[Literal["power", "logistic"], Parameter(help="The CRM's link.")] = "power",
    intercept: Annotated[float | None, Parameter(help="Of the logistic link. Default: 3.")] = None,
    sd: Annotated[
        float | None, Parameter(help="The prior sd of θ. Default: the least informative.")
    ] = None,
    spread: Annotated[int, Parameter(help="Make so many different skeletons, to average.")] = 1,
    doses: Doses = None,
    design: BaseDesign = None,
    output: DesignOutput = PRINTED,
) -> None:
    """A CRM skeleton from indifference intervals, or a spread-out set for averaging."""
    from dosefind.planning.calibration import skeleton as skeletons

    output.check(design)
    result = skeletons.skeleton(
        target,
        halfwidth,
        mtd_level,
        levels,
        link=link,
        intercept=intercept,
        sd=sd,
        spread=spread,
        doses=None if doses is None else number_list("--doses", doses),
        design=design,
    )
    output.write(result)


@calibrate.command(sort_key=1)
def prior(
    *,
    quantiles: Annotated[
        tuple[str, ...],
        Parameter(
            metavar="DOSE=LIST",
            help="The DLT rate at each level, as in 10=0.01,0.05,0.3. Repeat for each dose. "
            "Leave a place blank to skip a level.",
            consume_multiple=True,
            show_default=False,
        ),
    ] = (),
    levels: Annotated[
        str, Parameter(metavar="LIST", help="The levels of those quantiles.")
    ] = "0.025,0.5,0.975",
    reference_dose: Annotated[
        float | None, Parameter(help="Default: the design's, or the highest dose stated.")
    ] = None,
    weak: Annotated[
        bool,
        Parameter(
            help="A weakly informative prior, with the reference dose as its guess of the MTD.",
            show_default=False,
        ),
    ] = False,
    robust: Annotated[
        float | None,
        Parameter(metavar="WEIGHT", help="Mix in a weakly informative prior with this weight."),
    ] = None,
    target: Target = None,
    doses: Doses = None,
    design: BaseDesign = None,
    output: DesignOutput = PRINTED,
) -> None:
    """A BLRM prior from stated quantiles, a weakly informative one, or a robust mixture."""
    from dosefind.planning.calibration import prior as priors

    output.check(design)
    result = priors.prior(
        quantile_table(quantiles) if quantiles else None,
        levels=number_list("--levels", levels),
        reference_dose=reference_dose,
        weak=weak,
        robust=robust,
        target=target,
        doses=None if doses is None else number_list("--doses", doses),
        design=design,
    )
    output.write(result)


@contextmanager
def _searching(resumes: bool) -> Iterator[Callable[[float], None]]:
    """A bar at a terminal. A long search is often a batch job, whose log gets a line instead."""
    logged = time.monotonic()

    def log(done: float) -> None:
        nonlocal logged
        if time.monotonic() - logged > LOG_EVERY:
            logged = time.monotonic()
            print(f"Searching: {done:.0%} done.", file=sys.stderr, flush=True)

    try:
        with progress_bar("Searching") as bar:
            yield bar if sys.stderr.isatty() else log
    except KeyboardInterrupt:
        if resumes:
            print("The scores so far are kept. Run the same command to go on.", file=sys.stderr)
        raise


@calibrate.command(sort_key=1.5)
def efftox(
    *,
    dlt: Annotated[str, Parameter(metavar="LIST", help="The expected DLT rate at each dose.")],
    response: Annotated[str, Parameter(metavar="LIST", help="The expected response rates.")],
    ess: Annotated[
        str, Parameter(help="The prior's worth in patients; or two, for DLTs and for responses.")
    ] = "0.9",
    contour: Annotated[
        str | None,
        Parameter(
            metavar="LIST",
            help="The response rate worth having with no DLTs, the DLT rate worth bearing if all "
            "respond, then the response and DLT rates of an equally desirable pair.",
        ),
    ] = None,
    target: Annotated[float | None, Parameter(help="The highest acceptable DLT rate.")] = None,
    at_least: Annotated[
        float | None, Parameter(help="The lowest response rate of interest.")
    ] = None,
    doses: Doses = None,
    design: BaseDesign = None,
    output: DesignOutput = PRINTED,
) -> None:
    """An EffTox prior from expected rates and an effective sample size."""
    from dosefind.planning.calibration import efftox as priors

    output.check(design)
    result = priors.efftox(
        dlt=number_list("--dlt", dlt),
        response=number_list("--response", response),
        ess=number_list("--ess", ess),
        contour=None if contour is None else number_list("--contour", contour),
        target=target,
        at_least=at_least,
        doses=None if doses is None else number_list("--doses", doses),
        design=design,
    )
    output.write(result)


@calibrate.command(sort_key=2)
def tune(
    design: DesignFile,
    scenarios: ScenarioFile = None,
    *,
    vary: Annotated[
        tuple[str, ...],
        Parameter(
            metavar="KEY=VALUES",
            help="A setting and the values to try, as in sd=0.5,1,1.5 or halfwidth=0.03:0.1:0.01 "
            "(first:last:step). Repeat for each setting. By default the prior is searched.",
            show_default=False,
        ),
    ] = (),
    goal: Annotated[
        Literal["mean", "worst"],
        Parameter(help="Take each figure as the mean over the scenarios, or the worst of them."),
    ] = "mean",
    max_overdosed: Annotated[
        float | None,
        Parameter(
            metavar="N",
            help="Limit the patients treated at overdoses. With neither limit, both are about "
            "those of the design as given.",
        ),
    ] = None,
    max_overdose_selected: Annotated[
        float | None, Parameter(metavar="P", help="Limit the probability of selecting an overdose.")
    ] = None,
    accuracy: Annotated[
        float | None,
        Parameter(metavar="P", help="Find the smallest sample size with this correct selection."),
    ] = None,
    held_out: Annotated[
        Path | None,
        Parameter(metavar="FILE", help="Scenarios to test the winner on. Default: random curves."),
    ] = None,
    sheet: ScenarioSheet = None,
    checkpoint: Annotated[
        Path | None,
        Parameter(
            metavar="FILE",
            help="Keep every score in this .jsonl file. By default a long search keeps them in the "
            "current folder until it ends, and goes on from there if it is run again.",
        ),
    ] = None,
    options: SharedOptions = HERE,
    output: DesignOutput = PRINTED,
) -> None:
    """Search ranges of settings for the best correct selection, under a limit on overdosing."""
    from dosefind.planning.calibration import tune as search

    output.check(design, scenarios, held_out)
    checkpoint = checkpoint or (Path() if os.access(Path(), os.W_OK) else None)
    with _searching(resumes=checkpoint is not None) as progress:
        result = search.tune(
            design,
            scenarios,
            vary=ranges(vary) if vary else None,
            goal=goal,
            max_overdosed=max_overdosed,
            max_overdose_selected=max_overdose_selected,
            accuracy=accuracy,
            held_out=held_out,
            **vars(options),
            checkpoint=checkpoint,
            progress=progress,
            sheet=sheet,
        )
    output.write(result)


@calibrate.command(sort_key=3)
def mixture(
    design: DesignFile,
    /,
    *,
    components: Annotated[
        int | None, Parameter(help="For the history. Default: the fewest that fit closely.")
    ] = None,
    output: DesignOutput = PRINTED,
) -> None:
    """Freeze the prior that earlier trials give, as a mixture of BLRM priors."""
    from dosefind.planning.calibration import mixture as mixtures

    output.check(design)
    output.write(mixtures.mixture(design, components=components))
