"""The response rate and the utility by dose."""

import numpy as np
from matplotlib.figure import Figure

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import setting
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.style import bars, category_axis, label, legend, panels, percent_axis


def response_plot(result: Recommendation) -> Figure:
    efficacy, modelled = result.design.efficacy, result.design.fits_curve
    assert efficacy
    figure, (left, right) = panels(3.1, 1, 2)
    names = (
        "response_mean",
        "response_lower",
        "response_upper",
        "utility",
        "responses",
        "assessed",
    )
    mean, lower, upper, utility, responses, assessed = (
        np.array([getattr(row, name) for row in result.doses], dtype=float) for name in names
    )
    places, seen = np.arange(len(mean)), assessed > 0
    shown = seen | modelled  # Without a curve, nothing is known of an untried dose.
    band = left.vlines(places[shown], lower[shown], upper[shown], color=colours.SKY, linewidth=4)
    style = "o-" if modelled else "o"
    (line,) = left.plot(places[shown], mean[shown], style, color=colours.BLUE, markersize=3.5)
    (observed,) = left.plot(
        places[seen], responses[seen] / assessed[seen], "x", color=colours.INK, clip_on=False
    )
    limit = left.axhline(efficacy.at_least, color=colours.GREY, linestyle="--", linewidth=0.9)
    percent_axis(left)
    allowed = np.array([row.eligible for row in result.doses])
    bars(right, utility * shown * allowed, colours.TARGET)
    bars(right, utility * shown * ~allowed, colours.FAINT)
    right.set_ylim((min(1.05 * utility.min(), 0), 1) if result.design.contour else (0, 100))
    for ax, name in ((left, "Response rate"), (right, "Utility (grey: barred)")):
        category_axis(ax, dose_names(result.ladder), share=0.5)
        label(ax, dose_heading(result.ladder), name)
    entries = [
        (line, "Mean"),
        (band, f"{setting(result.level)} interval"),
        (observed, "Observed"),
        (limit, f"Futile below {setting(efficacy.at_least)}"),
    ]
    legend(figure, entries)
    return figure
