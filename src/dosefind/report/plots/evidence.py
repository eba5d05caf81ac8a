"""Each outcome against dose, and against exposure."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from dosefind.analysis.evidence.result import Evidence
from dosefind.analysis.evidence.summaries import ExposureRelation, Proportion
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.style import category_axis, label, panels, percent_axis
from dosefind.report.text import shortened


def _colour(outcome: str) -> str:
    return colours.BLUE if outcome == "response" else colours.VERMILION


def _rates(ax: Axes, places: Sequence[float], found: Sequence[Proportion], colour: str) -> None:
    rate, lower, upper = np.array([(p.rate, p.lower, p.upper) for p in found], dtype=float).T
    ax.vlines(places, lower, upper, color=colour, linewidth=1.1, alpha=0.6)
    ax.plot(places, rate, "o", color=colour, markersize=4.5, clip_on=False, zorder=3)


def by_dose_plot(result: Evidence, titles: Mapping[str, str]) -> Figure:
    columns = min(len(titles), 3)
    rows = -(-len(titles) // columns)
    figure, axes = panels(2.1 * rows, rows, columns, count=len(titles))
    every = dose_names(result.ladder)
    names = [every[result.ladder.rows[row.dose]] for row in result.doses]
    for ax, (key, title) in zip(axes, titles.items(), strict=True):
        _rates(ax, range(len(names)), [getattr(row, key) for row in result.doses], _colour(key))
        category_axis(ax, names, share=1 / columns)
        percent_axis(ax)
        label(ax, dose_heading(result.ladder), title=title)
    return figure


def exposure_plot(relations: Sequence[ExposureRelation], titles: Mapping[str, str]) -> Figure:
    figure, axes = panels(2.6, 1, len(relations))
    for ax, each in zip(axes, relations, strict=True):
        x, lower, median, upper = np.transpose(each.curve)
        colour, groups = _colour(each.outcome), each.groups
        ax.fill_between(x, lower, upper, color=colour, alpha=0.15, linewidth=0)
        ax.plot(x, median, color=colour, linewidth=1.4)
        _rates(ax, [g.median for g in groups], [g.outcome for g in groups], colours.INK)
        values, events = np.transpose(each.observed)
        ax.plot(values, 0.02 + 0.96 * events, "|", color=colours.GREY, markersize=5)
        ax.set_xscale("log")
        if x[-1] / x[0] < 300:
            ax.xaxis.set_major_locator(
                LogLocator(
                    subs=(1, 3)
                    if x[-1] / x[0] > 30
                    else (1, 2, 5)
                    if x[-1] / x[0] > 5
                    else (1, 2, 3, 5, 7)
                )
            )
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        ax.xaxis.set_minor_locator(NullLocator())
        percent_axis(ax)
        label(ax, f"{shortened(each.exposure, 40)} (log scale)", title=titles[each.outcome])
    return figure
