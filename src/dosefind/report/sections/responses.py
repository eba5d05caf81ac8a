"""Responses in a meeting's report: by dose, and the shapes that their curve may have."""

from collections.abc import Callable, Iterator

from dosefind.analysis.recommendation import Recommendation
from dosefind.core import lazy
from dosefind.core.wording import count, fixed, percent, setting, significant
from dosefind.design.design import Design
from dosefind.models.response.skeletons import Skeleton
from dosefind.report import plots
from dosefind.report.document import Block, Formula, Heading, Paragraph, Plot
from dosefind.report.labels import dose_cells, dose_heading, dose_names
from dosefind.report.sections.doses import advised_rows, barred_rows
from dosefind.report.sections.models import statements
from dosefind.report.table import Cell, Table

_CONTOUR = (
    "Each dose at its {} mean rates, among contours of equal utility. Utility rises towards the "
    "lower right."
)


def accounting(result: Recommendation) -> str:
    """Where every patient's response went, as a sentence that follows the one on DLTs."""
    if not result.design.efficacy:
        return ""
    totals = dict.fromkeys(("yes", "no", "pending", "not evaluable"), 0)
    for record in result.trial.records:
        totals[record.response or "not evaluable"] += record.treated
    return f" Response: {' + '.join(f'{n:,} {word}' for word, n in totals.items())}."


def at_dose(result: Recommendation, index: int) -> str:
    """A sentence on the advised dose."""
    row = result.doses[index]
    if not row.assessed:
        return " No response outcome is known there." if result.design.efficacy else ""
    return f" There {row.responses:,} of {count(row.assessed, 'assessed patient')} responded."


def by_dose(result: Recommendation) -> Table:
    efficacy, first = result.design.efficacy, result.doses[0]
    assert efficacy
    digits, scale = 1, "its posterior mean, from 0 to 100"
    if result.design.contour:
        digits, scale = 2, "at the two mean rates; it is 0 on the design's contour, and at most 1"
    rows: list[list[Cell]] = []
    for name, row in zip(dose_cells(result.ladder), result.doses, strict=True):
        seen = f"{row.responses}/{row.assessed}" if row.assessed or row.responses_pending else ""
        rates = row.response_mean, row.response_lower, row.response_upper
        figures: list[Cell] = [percent(rate or 0) for rate in rates]
        figures += [
            percent(row.p_futile or 0, near=[efficacy.futile]),
            fixed(row.utility or 0, digits),
        ]
        if not result.design.fits_curve and not row.assessed:
            figures = [None] * len(figures)
        figures += [] if row.desirability is None else [fixed(row.desirability, 3)]
        figures += [] if row.p_levelled_off is None else [percent(row.p_levelled_off, 0)]
        pending = f"+{row.responses_pending}" if row.responses_pending else ""
        rows.append([name, seen + pending, *figures])
    tail, last = (1 - result.level) / 2, []
    note = (
        f"Futile: the probability of a response rate below {setting(efficacy.at_least)}. Utility: "
        f"{scale}."
    )
    if first.desirability is not None:
        last = ["Desirability"]
    if first.p_levelled_off is not None:
        last = ["Levelled off"]
        note += " Levelled off: the probability that no higher dose has a higher response rate."
    note += " +n is pending." if any(row.responses_pending for row in result.doses) else ""
    header = ["Responses", "Mean", setting(tail), setting(1 - tail), "Futile", "Utility", *last]
    return Table(
        [dose_heading(result.ladder), *header],
        rows,
        name="responses",
        groups=["", "", *["Response rate"] * 3, *[""] * (2 + len(last))],
        highlight=advised_rows(result),
        muted=barred_rows(result),
        right=[0, 1],
        notes=[note],
    )


def shape_in_words(result: Recommendation) -> Iterator[Block]:
    """How the weight is shared between curves that still rise, level off and fall."""
    curves = result.response_models
    if result.doses[0].p_levelled_off is None or not any(row.assessed for row in result.doses):
        return
    words = {
        "rising": "rises up to the highest dose",
        "plateau": "levels off",
        "umbrella": "peaks and falls",
    }
    parts = []
    for shape, what in words.items():
        if alike := [curve for curve in curves if curve.shape == shape]:
            now, before = (
                sum(each) for each in zip(*((c.weight, c.prior_weight) for c in alike), strict=True)
            )
            where = result.ladder.label(max(alike, key=lambda curve: curve.weight).peak)
            likeliest = "" if shape == "rising" else f", most likely at {where}"
            parts.append(
                f"{percent(now, 0)} (prior {percent(before, 0)}) that it {what}{likeliest}"
            )
    yield Paragraph(f"The probability is {'; '.join(parts)}.", lead="Shape of the response curve.")


def in_brief(result: Recommendation) -> Iterator[Block]:
    if result.design.efficacy:
        yield by_dose(result)
        yield from shape_in_words(result)


def in_full(result: Recommendation) -> Iterator[Block]:
    if not result.design.efficacy:
        return
    yield Heading("Responses")
    yield Plot(
        "responses",
        lambda: plots.responses.response_plot(result),
        f"The response rate by dose, with its {setting(result.level)} interval at each dose, and "
        "the utility that follows from responses and DLTs together.",
    )
    if result.design.contour and result.response_posterior:
        means = result.posterior.mean, result.response_posterior.mean
        allowed = [row.eligible for row in result.doses]
        yield Plot(
            "contour",
            lambda: plots.contour.contour_plot(result.design, result.ladder, *means, allowed),
            _CONTOUR.format("posterior"),
        )
    yield from in_brief(result)


def fitted_curves(result: Recommendation) -> Iterator[Block]:
    """For the section on the models: each response curve's weight, means and prior."""
    if result.response_models:
        yield Heading("The model of responses")
    if len(result.response_models) > 1:
        yield Table(
            ["Curve", "Prior", "Now", *dose_names(result.ladder)],
            [
                [
                    curve.name,
                    percent(curve.prior_weight),
                    percent(curve.weight),
                    *map(percent, curve.mean),
                ]
                for curve in result.response_models
            ],
            "The response curves",
            name="response models",
            groups=["", "Weight", "Weight", *["Mean response rate"] * len(result.ladder)],
        )
    if result.response_models:
        yield from _curves(result.design)


def _curves(design: Design, cite: Callable[[str], str] = lambda source: "") -> Iterator[Block]:
    """Each curve's form and prior. The usual skeletons are too many for sentences."""
    models = design.policy.needs.response_models
    skeletons = [each for each in models if isinstance(each, Skeleton)]
    if len(skeletons) < max(len(models), 2) or any(each.link != "power" for each in skeletons):
        yield from statements(design, cite, models)
        return
    form = skeletons[0].statement(design.ladder)
    yield Paragraph(f"{form.title}{cite(form.source)}, where θ is normal with mean 0:")
    yield Formula("r(d) = s(d)^{exp(θ)}")
    yield Table(
        ["Curve", "Prior weight", "SD of θ", *dose_names(design.ladder)],
        [
            [each.name, *(significant(x, 4) for x in (each.weight, each.prior_sd, *each.skeleton))]
            for each in skeletons
        ],
        "The response skeletons",
        name="response skeletons",
        groups=["", "", "", *["Skeleton s(d)"] * len(design.ladder)],
    )


def prior_contour(design: Design) -> Plot:
    def draw() -> "lazy.Figure":
        means, every = (design.prior.mean, design.prior.response.mean), [True] * len(design.ladder)
        return plots.contour.contour_plot(design, design.ladder, *means, every)

    return Plot("contour", draw, _CONTOUR.format("prior"))


def model(design: Design, cite: Callable[[str], str]) -> Iterator[Block]:
    """For a protocol."""
    if not design.efficacy:
        return
    if design.contour:
        yield Heading("Utility", 2)
        yield Paragraph(design.contour.in_words())
        yield prior_contour(design)
        return
    yield Heading("Response", 2)
    text = (
        "At dose d, r(d) is the probability of a response. Its likelihood is binomial, over the "
        "patients whose response outcome is known, and its posterior is found apart from that of "
        "the DLT rate."
    )
    if len(design.response_models) > 1:
        text += (
            f" There are {len(design.response_models)} curves. They are averaged with weights in "
            "proportion to prior weight times marginal likelihood."
        )
    yield Paragraph(text)
    yield from _curves(design, cite)
