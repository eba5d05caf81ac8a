"""The checks of a design before any patient. The protocol and the app use the same blocks."""

from collections.abc import Iterator
from itertools import groupby
from math import isfinite

from dosefind.core import lazy
from dosefind.core.wording import Number, count, fixed, percent, setting
from dosefind.design.design import Design
from dosefind.planning.check import LEVEL, Check, PriorSummary
from dosefind.report.document import (
    Block,
    Callout,
    Document,
    Full,
    Heading,
    Paragraph,
    Plot,
    Source,
    warning_box,
    warning_boxes,
)
from dosefind.report.labels import dose_heading, dose_names, sentence
from dosefind.report.provenance import provenance
from dosefind.report.sections import expansion
from dosefind.report.table import Cell, Table


def document(result: Check) -> Document:
    design = result.design
    sources = [Source("Design", design.source, design.sha256)]
    blocks = [
        *flag_blocks(result),
        *([Heading("The prior"), *prior_blocks(design, result.prior)] if result.prior else []),
        Heading("First decisions"),
        *first_decision_blocks(result),
        *expansion.planned(design),
        provenance([design], sources),
    ]
    return Document("Checks before the first patient", blocks, design.name, sources)


def flag_blocks(result: Check) -> Iterator[Block]:
    """A box for each flag, or one that says what was looked for."""
    yield from warning_boxes(result.design.warnings)
    for flag in result.flags:
        lines = [flag.message, f"The outcomes that show it: {flag.outcomes}"]
        yield from warning_box(flag.code, lines)
    if not result.flags:
        found = (
            "One DLT in the first cohort does not end the trial, and escalation does not stall "
            f"without DLTs. None of the {result.first_decisions.paths:,} decisions tried escalates "
            "straight after a DLT."
        )
        yield Callout("No flags", [found], "note")


def prior_blocks(design: Design, prior: PriorSummary) -> Iterator[Block]:
    """The prior by dose, what it is worth in patients, and its plots."""
    central = prior.central
    worth = f"about {_patients(central.ess)} patients" if isfinite(central.ess) else "certainty"
    which = "likeliest" if len(design.ladder.drugs) > 1 else "median"
    yield Paragraph(
        f"Under the prior the {which} MTD is {design.ladder.label(central.dose)}, and what the "
        f"prior says of that dose is worth {worth}."
    )
    yield _prior_table(design, prior)
    if design.efficacy and prior.responses:
        yield _response_table(design, prior, design.efficacy.at_least)

    def curve() -> "lazy.Figure":
        from dosefind.report.plots.curves import prior_plot

        return prior_plot(design.prior, design.interval, LEVEL)

    def mtd() -> "lazy.Figure":
        from dosefind.report.plots.calibration import mtd_plot

        return mtd_plot(dose_heading(design.ladder), dose_names(design.ladder), chances)

    chances = [row.p_mtd for row in prior.doses]
    yield Full(
        lambda: [
            Plot("prior", curve, "The DLT rate at each dose under the prior."),
            Plot("prior-mtd", mtd, "The prior probability that each dose is the MTD."),
        ]
    )


def _patients(ess: float) -> Number:
    return fixed(ess, 1 if ess < 100 else 0)


def _prior_table(design: Design, prior: PriorSummary) -> Table:
    cutoffs = [design.limits.overdose, design.limits.hold_above]
    rows: list[list[Cell]] = [
        [
            name,
            *map(percent, (row.mean, row.median, row.lower, row.upper, row.p_target)),
            percent(row.p_over, near=cutoffs),
            percent(row.p_mtd, 0 if prior.p_mtd_error else 1),
            _patients(row.ess),
        ]
        for name, row in zip(dose_names(design.ladder), prior.doses, strict=True)
    ]
    tails = [setting((1 - LEVEL) / 2), setting((1 + LEVEL) / 2)]
    low, high = map(setting, design.interval)
    note = (
        f"On target is a DLT rate above {low} and at most {high}. The MTD is the dose whose rate "
        f"is nearest {design.plan.target_in_words}"
    )
    if prior.p_mtd_error:
        note += f" (sampled; standard error at most {percent(prior.p_mtd_error)})"
    return Table(
        [dose_heading(design.ladder), "Mean", "Median", *tails, "Target", "Over", "MTD", "ESS"],
        rows,
        name="prior",
        main=True,
        groups=["", *["DLT rate"] * 4, *["Probability"] * 3, ""],
        right=[0],
        notes=[
            f"{note}. ESS is the effective sample size, in patients: a + b of the Beta "
            "distribution with the same mean and variance."
        ],
    )


def _response_table(design: Design, prior: PriorSummary, at_least: float) -> Table:
    rows: list[list[Cell]] = [
        [name, *(percent(value) for value in row if value is not None)]
        for name, row in zip(dose_names(design.ladder), prior.responses, strict=True)
    ]
    tails = [setting((1 - LEVEL) / 2), setting((1 + LEVEL) / 2)]
    chances = [f"Below {setting(at_least)}", "No higher above"][: len(rows[0]) - 4]
    return Table(
        [dose_heading(design.ladder), "Mean", *tails, *chances],
        rows,
        "The prior distribution of the response rate at each dose",
        name="response prior",
        groups=["", *["Response rate"] * 3, *["Probability"] * len(chances)],
        right=[0],
    )


def first_decision_blocks(result: Check) -> Iterator[Block]:
    """The advice after each outcome of the first cohort, and the trial that sees no DLT."""
    ladder, found = result.design.ladder, result.first_decisions
    first = found.first_cohort[0]
    yield Table(
        ["DLTs", "Advice"],
        [[s.dlts, sentence(s.advice.in_words(ladder))] for s in found.first_cohort],
        f"After the first cohort, {count(first.patients, 'patient')} at {ladder.labels[first.row]}"
        + (", with no response" if result.design.efficacy else ""),
        name="first cohort",
    )
    rows: list[list[Cell]] = []
    for row, run in groupby(found.without_dlts, lambda step: step.row):
        steps = list(run)
        then = sentence(steps[-1].advice.in_words(ladder))
        rows.append([dose_names(ladder)[row], sum(step.patients for step in steps), then])
    ends = found.without_dlts[-1].advice.action == "stop"
    yield Table(
        [dose_heading(ladder), "Patients", "Then"],
        rows,
        "If no patient has a DLT" + (" or a response" if result.design.efficacy else ""),
        name="without DLTs",
        right=[0],
        notes=[] if ends else ["No rule has stopped the trial by then."],
    )
