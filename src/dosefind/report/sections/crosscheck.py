"""The sections of a verification that only a single analysis has: decisions and MCMC."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dosefind.core.wording import count, fixed, listed, percent, significant
from dosefind.report import plots
from dosefind.report.colours import SERIES
from dosefind.report.document import Block, Callout, Facts, Full, Heading, Paragraph, Plot
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.table import Cell, Table
from dosefind.verification.estimate import Estimate
from dosefind.verification.result import Verification

if TYPE_CHECKING:
    from dosefind.verification.mcmc import Mcmc

MAX_PLOTTED = 6
_FINDINGS = {"same": "the same", "cannot tell": "cannot tell", "different": "DIFFERENT"}


def decisions(result: Verification) -> Iterator[Block]:
    if result.mcmc is None or not result.agreements:
        return
    subject = result.mcmc.subject
    rows = [["The analysis", subject.in_words(subject.advised), ""]]
    rows += [[a.route, subject.in_words(a.advice), _FINDINGS[a.finding]] for a in result.agreements]
    notes = ["These are the decisions on what is known, before the wait for pending outcomes."]
    yield Heading("The decision by each route")
    waits = subject.result.action == "wait"
    yield Table(["Route", "Decision", "Finding"], rows, name="decisions", notes=notes * waits)
    doubts = [each for each in result.agreements if each.finding == "cannot tell"]
    if doubts and result.passed:
        numerics = subject.result.numerics
        lines = [
            f"A change of {significant(numerics.margin)} in one mean or probability would alter "
            f"the decision, and the analysis states an error of {significant(numerics.error)}."
        ]
        if doubts[-1].share is not None:
            lines.append(
                f"Within its own error, MCMC gives the analysis's decision "
                f"{percent(doubts[-1].share)} of the time. That is a limit of sampling, no fault."
            )
        if sure := [each.route.lower() for each in result.agreements if each.finding == "same"]:
            lines.append(f"The more precise routes, {listed(sure)}, confirm the decision.")
        who = "MCMC" if doubts[0].route == "MCMC" else "The other routes"
        yield Callout(f"{who} cannot tell: the decision is near a cutoff or a tie", lines, "note")


def sampling(result: Verification) -> Iterator[Block]:
    if (mcmc := result.mcmc) is None:
        return
    samplers = listed(dict.fromkeys(route.sampler for route in mcmc.subject.routes.values()))
    each = " for each model" if len(mcmc.runs) > 1 else ""
    again = f" (round {mcmc.rounds}, after shorter chains left a doubt)" if mcmc.rounds > 1 else ""
    yield Heading("MCMC")
    yield Facts(
        [
            ("Draws", f"{samplers}: {mcmc.chains} chains of {mcmc.draws:,}{each}{again}"),
            (
                "Diagnostics",
                f"worst R-hat {fixed(mcmc.rhat, 3)}, least ESS {mcmc.ess:,.0f}, "
                f"{count(mcmc.divergences, 'divergence')}",
            ),
            (
                "Largest difference",
                f"{mcmc.largest_difference:.1f} MCSE; the limit for {mcmc.comparisons} "
                f"comparisons is {mcmc.limit:.1f}",
            ),
        ]
    )
    yield _by_dose(mcmc)
    yield Full(partial(_details, mcmc))


def _by_dose(mcmc: "Mcmc") -> Table:
    def cells(estimate: Estimate) -> list[Cell]:
        values = estimate.analysis or 0, estimate.mean, estimate.mcse
        return [
            *(fixed(value, 4) for value in values),
            fixed(estimate.difference(mcmc.limit) or 0, 1),
        ]

    ladder, over = mcmc.subject.ladder, mcmc.subject.cuts.index(mcmc.subject.design.interval[1])
    tails = mcmc.of_kind("tail")[over * len(ladder) :][: len(ladder)]
    rows = zip(dose_names(ladder), mcmc.of_kind("mean"), tails, strict=True)
    return Table(
        [dose_heading(ladder), *["Analysis", "MCMC", "MCSE", "z"] * 2],
        [[dose, *cells(mean), *cells(tail)] for dose, mean, tail in rows],
        groups=["", *["Mean DLT rate"] * 4, *["P(overdosing)"] * 4],
        right=[0],
        notes=["MCSE is the Monte Carlo standard error, and z is the difference in those units."],
    )


def _details(mcmc: "Mcmc") -> Iterator[Block]:
    yield Plot(
        "differences",
        lambda: plots.verification.differences_plot(mcmc),
        "MCMC minus the analysis, in Monte Carlo standard errors. Neighbouring doses share their "
        "draws, so their differences move together.",
    )
    # The heaviest models come first, since they carry the decision.
    order = (-mcmc.weights).argsort(kind="stable").tolist()
    every = [(i, place) for i in order for place in range(len(mcmc.runs[i].points))]
    shown = every[:MAX_PLOTTED]
    which = f" These are {len(shown)} of {len(every)} parameters." if every != shown else ""
    if mcmc.chains > len(SERIES):
        which += f" The first {len(SERIES)} of {mcmc.chains} chains are shown."
    yield Plot(
        "traces",
        lambda: plots.verification.traces_plot(mcmc, shown),
        f"The draws of each chain after warm-up. Mixed chains cover the same band.{which}",
    )
    yield Plot(
        "autocorrelation",
        lambda: plots.verification.autocorrelation_plot(mcmc, shown),
        f"Each chain's correlation with itself, which should soon fall to 0.{which}",
    )
    yield Heading("Every estimate and its diagnostics", 2)
    yield Paragraph(
        "R-hat and ESS are rank-normalized; with several models, the worst of any. Where the "
        "draws have missed a rare event, the MCSE uses the variance that the analysis implies.",
        quiet=True,
    )
    header = ["Quantity", "Analysis", "MCMC", "MCSE", "z", "R-hat", "Bulk ESS", "Tail ESS"]
    yield Table(header, [_row(mcmc, estimate) for estimate in mcmc.estimates], name="mcmc")


def _row(mcmc: "Mcmc", estimate: Estimate) -> Sequence[Cell]:
    def cell(value: float | None, digits: int) -> Cell:
        return None if value is None else fixed(value, digits)

    name = [estimate.name] * (estimate.kind != "parameter") + [mcmc.place(estimate)]
    return [
        ", ".join(filter(None, name)),
        *(cell(value, 5) for value in (estimate.analysis, estimate.mean, estimate.mcse)),
        cell(estimate.difference(mcmc.limit), 1),
        cell(estimate.rhat, 3),
        cell(estimate.bulk_ess, 0),
        cell(estimate.tail_ess, 0),
    ]
