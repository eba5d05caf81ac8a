"""The expansion at a meeting: each dose's standing, and the parts apart and pooled."""

from collections.abc import Iterator

from dosefind.analysis.expansion import PARTS, Expanding, in_words
from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.wording import count, percent, setting
from dosefind.design.design import Design
from dosefind.planning.calibration.monitoring import monitoring_of
from dosefind.report.document import Block, Callout, Heading, Paragraph, Plot
from dosefind.report.labels import dose_cells, dose_heading, sentence
from dosefind.report.table import Cell, Table
from dosefind.report.views import monitoring


def opening(result: Recommendation) -> Iterator[Block]:
    """When the escalation stops: the doses that the expansion opens."""
    if result.review:
        lines = [in_words(each, result.ladder.label(each.dose)) for each in result.expansion]
        if result.advice.expansion:
            lines.append("dosefind randomise makes the list of allocations.")
            yield Callout("The expansion follows", lines)
        else:
            yield Callout("No expansion dose can open", lines, "warning")


def advice(result: Expanding) -> Callout:
    lines = [in_words(each, result.ladder.label(each.dose)) for each in result.expansion]
    title = sentence(result.advice.in_words(result.ladder))
    if result.action == "wait":
        title = "Wait for the pending outcomes"
    elif result.action == "stop":
        lines.append("dosefind evidence lays out what is known of each dose.")
    paused = any(each.action == "pause" and each.treated for each in result.expansion)
    return Callout(title, lines, "stop" if paused else "advice")


def escalation_ended(result: Expanding) -> Iterator[Block]:
    ended = result.escalation
    if ended.action == "stop":
        words = ended.advice.in_words(ended.ladder)
        yield Paragraph(f"On its own patients, its rules say to {words}.", lead="The escalation.")


def by_dose(result: Expanding) -> Table:
    design, names = result.design, dose_cells(result.ladder)
    assert design.expansion
    boundary = design.expansion.boundary
    return Table(
        [dose_heading(result.ladder), "Known", "DLTs", "Pending", "Pause at", "Places", "Action"],
        [
            [
                names[result.ladder.rows[each.dose]],
                *(each.evaluated, each.dlts, each.pending, each.pause_at, each.places),
                each.action,
            ]
            for each in result.expansion
        ],
        "The expansion's own patients",
        name="expansion",
        main=True,
        right=[0],
        notes=[
            f"Each dose takes {count(design.expansion.patients, 'patient')}. The boundary pauses "
            f"one whose DLT rate is {design.plan.rate_in_words(boundary.acceptable)} with "
            f"probability {percent(boundary.false_stop)}."
        ],
    )


def parts(result: Expanding) -> Table:
    def seen(counts: dict[str, int]) -> str:
        known = f"{counts['dlts']}/{counts['evaluated']}" if counts["treated"] else ""
        return known + (f"+{counts['pending']}" if counts["pending"] else "")

    names, modelled = dose_cells(result.ladder), result.design.fits_curve
    rows: list[list[Cell]] = []
    for counts in result.parts:
        place = result.ladder.rows[counts["dose"]]
        row = result.doses[place]
        estimates = [percent(row.mean), percent(row.p_over, near=[result.design.limits.overdose])]
        rows.append(
            [
                names[place],
                *(seen(counts[part]) for part in (*PARTS, "pooled")),
                *(estimates if modelled or row.evaluated else [None, None]),
            ]
        )
    basis = "the design's model" if modelled else "each dose's own patients and a uniform prior"
    pending = " +n is pending." if result.trial.accounting.pending else ""
    return Table(
        [dose_heading(result.ladder), "Escalation", "Expansion", "Pooled", "Mean rate", "P(over)"],
        rows,
        "The two parts, apart and pooled",
        name="parts",
        groups=["", *["DLTs / known outcomes"] * 3, *["Pooled estimate"] * 2],
        right=range(4),
        notes=[
            f"The estimates come from {basis}. Overdosing is a DLT rate above "
            f"{setting(result.design.interval[1])}.{pending}"
        ],
    )


def against_boundary(result: Expanding) -> Plot:
    def draw() -> "lazy.Figure":
        from dosefind.report.plots.expansion import boundary_plot

        assert result.design.expansion
        doses = [(result.ladder.label(e.dose), e.evaluated, e.dlts) for e in result.expansion]
        return boundary_plot(monitoring_of(result.design.expansion).stop_at, doses)

    return Plot("boundary", draw, "The expansion patients of each dose, against the boundary.")


def planned(design: Design) -> Iterator[Block]:
    """Before any patient: the doses, and the boundary with its exact characteristics."""
    if design.expansion:
        yield Heading("The expansion")
        yield Paragraph(design.expansion.clauses(design.plan)[0].text)
        yield from boundary_of(design)


def boundary_of(design: Design) -> Iterator[Block]:
    assert design.expansion
    boundary = monitoring_of(design.expansion)
    yield from monitoring.section(boundary, design.plan.rate_in_words(boundary.acceptable))
