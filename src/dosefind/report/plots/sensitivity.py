"""The curve under other assumptions, and beside the data alone."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from dosefind.analysis.sensitivity.variants import Sensitivity, Variant
from dosefind.report import colours
from dosefind.report.plots.curves import Entries, dose_axes, target_band
from dosefind.report.plots.style import legend


def _joined(result: Sensitivity) -> bool:
    """Combinations are in no one order, so no line joins them."""
    return len(result.today.ladder.drugs) == 1 and len(result.today.ladder) > 1


def variants_plot(result: Sensitivity, variants: Sequence[Variant]) -> Figure:
    figure, ax = dose_axes(result.today.ladder, "Mean DLT rate")
    entries: Entries = []
    for changed, colour, name in (
        (False, colours.SKY, "Same advice"),
        (True, colours.VERMILION, "Other advice"),
    ):
        curves = [variant.means for variant in variants if variant.changed == changed]
        if curves:
            style = ("--" if changed else "-") if _joined(result) else "x" if changed else "_"
            lines = ax.plot(np.transpose(curves), style, color=colour, linewidth=0.9)
            entries.append((lines[0], f"{name} ({len(curves)})"))
    style = "-" if _joined(result) else "D"
    (own,) = ax.plot(result.base.means, style, color=colours.INK, linewidth=2.2, markersize=4)
    legend(figure, [(own, "Today"), *entries, target_band(ax, result.today.design.interval)])
    return figure


def observed_plot(result: Sensitivity) -> Figure:
    today, checks = result.today, result.checks
    seen = [f"{row.dlts}/{row.evaluated}" if row.evaluated else "" for row in today.doses]
    figure, ax = dose_axes(today.ladder, "DLT rate", 3.5, seen)
    x, entries = np.arange(len(today.ladder)), Entries()
    if today.design.fits_curve:
        lower, upper = np.array([(row.lower, row.upper) for row in today.doses]).T
        if _joined(result):
            ax.fill_between(x, lower, upper, color="#d5e8f5", linewidth=0)
        else:
            ax.vlines(x, lower, upper, color="#bfdcf0", linewidth=4)
        style = "-" if _joined(result) else "D"
        (mean,) = ax.plot(x, result.base.means, style, color=colours.BLUE, lw=2.2, markersize=4)
        entries.append((mean, "Model"))
    if result.logistic.curve:
        (line,) = ax.plot(x, result.logistic.curve, "--", color=colours.PURPLE, linewidth=1.6)
        entries.append((line, "Maximum-likelihood logistic"))
    places = np.array([today.ladder.rows[check.dose] for check in checks])
    exact = [(c.rate, c.exact_lower, c.exact_upper) for c in checks]
    beta = [(c.beta_mean, c.beta_lower, c.beta_upper) for c in checks]
    for values, offset, marker, colour, name in (
        (exact, -0.12, "o", colours.INK, "Observed, exact interval"),
        (beta, 0.12, "s", colours.ORANGE, "Beta-binomial, each dose alone"),
    ):
        middle, lower, upper = np.array(values).T
        ax.vlines(places + offset, lower, upper, color=colour, linewidth=1.1)
        (points,) = ax.plot(places + offset, middle, marker, color=colour, ms=4.5, clip_on=False)
        entries.append((points, name))
    legend(figure, [*entries, target_band(ax, today.design.interval)], 3)
    return figure
