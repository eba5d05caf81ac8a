"""Each model beside the average, and how their weights have moved."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.wording import percent
from dosefind.report import colours
from dosefind.report.plots.curves import dose_axes, target_band
from dosefind.report.plots.style import category_axis, label, legend, panels, percent_axis, series
from dosefind.report.text import shortened


def models_plot(result: Recommendation, shown: Sequence[int]) -> Figure:
    figure, ax = dose_axes(result.ladder, "Mean DLT rate", 3.1)
    (used,) = ax.plot(result.posterior.mean, color=colours.INK, linewidth=2.6)
    entries = [(used, "Most probable" if result.design.select.combine == "select" else "Average")]
    for place, index in enumerate(shown):
        model = result.models[index]
        (line,) = ax.plot(model.mean, **series(place))
        entries.append((line, f"{shortened(model.name, 36)} ({percent(model.weight, 0)})"))
    legend(figure, [*entries, target_band(ax, result.design.interval)], 3)
    return figure


def weights_plot(
    result: Recommendation,
    shown: Sequence[int],
    cohorts: Sequence[str],
    weights: Sequence[Sequence[float]],
) -> Figure:
    """`weights` has a row for each of these cohorts."""
    figure, (ax,) = panels(2.6)
    history = np.vstack([result.posterior.prior_weights, weights])
    entries = []
    for place, index in enumerate(shown):
        (line,) = ax.plot(history[:, index], **series(place), clip_on=False)
        entries.append((line, result.models[index].name))
    category_axis(ax, ["Prior", *cohorts])
    percent_axis(ax)
    label(ax, "After cohort", "Model weight")
    legend(figure, entries)
    return figure
