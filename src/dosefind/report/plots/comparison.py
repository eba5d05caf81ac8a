"""Designs side by side."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dosefind.planning.comparison import MEASURES, Comparison
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.characteristics import scenario_panels
from dosefind.report.plots.style import bars, label, legend, panels, percent_axis, series
from dosefind.report.text import shortened


def side_by_side(result: Comparison, scenarios: int, designs: int) -> Figure:
    names = [shortened(each.name, 28) for each in result.given[:scenarios]]
    values = result.values[:designs, :, :scenarios]
    rows = np.arange(len(names))
    height = min(1.3 + len(names) * max(0.28, 0.06 * len(values)), 8.8)
    figure, (left, right) = panels(height, 1, 2)
    offsets = (np.arange(len(values)) - (len(values) - 1) / 2) * 0.7 / max(len(values), 3)
    entries: list[tuple[Any, str]] = []
    for index, (own, offset) in enumerate(zip(values, offsets, strict=True)):
        style: dict[str, Any] = series(index) | {"linestyle": "none", "markersize": 4.5}
        left.plot(own[MEASURES.index("correct")], rows + offset, clip_on=False, **style)
        (dots,) = right.plot(
            own[MEASURES.index("overdosed")], rows + offset, clip_on=False, **style
        )
        entries.append((dots, result.labels[index]))
    best = result.benchmark.correct[:scenarios]
    marks = left.vlines(
        best, rows - 0.42, rows + 0.42, color=colours.INK, linewidth=1.4, zorder=1.9
    )
    for ax in (left, right):
        for row in rows[::2]:
            ax.axhspan(row - 0.5, row + 0.5, color=colours.FAINT, alpha=0.45, linewidth=0)
        ax.set_ylim(len(names) - 0.5, -0.5)
        ax.grid(axis="x", color=colours.FAINT, linewidth=0.6)
    left.set_yticks(rows, names)
    left.set_xlim(0, 1)
    left.xaxis.set_major_formatter(PercentFormatter(1))
    right.set_yticks([])
    right.set_xlim(left=0)
    label(left, "Correct selection")
    label(right, "Patients treated at overdoses")
    legend(figure, entries if np.isnan(best).all() else [*entries, (marks, "Benchmark")])
    return figure


def selection(result: Comparison, scenarios: int, designs: int) -> Figure:
    first = result.designs[0]
    ladder, titles = first.design.ladder, [each.name for each in result.given[:scenarios]]
    names = [*dose_names(ladder), "None"]
    figure, axes = scenario_panels(titles, names, dose_heading(ladder), "Selected")
    # The gap parts "None" from the doses.
    x = np.array([*range(len(ladder)), np.nan, len(ladder)])
    fine: dict[str, Any] = {"markersize": 2.5, "linewidth": 0.9 * (len(ladder.drugs) == 1)}
    for place, ax in enumerate(axes):
        mtd = first.truth.right[:, place]
        bars(ax, np.append(mtd, not mtd.any()).astype(float), colours.FAINT)
        lines = []
        for index, each in enumerate(result.designs[:designs]):
            figures = each.estimates.figures
            y = np.array([*figures.selected[:, place], np.nan, figures.no_dose[place]])
            lines += ax.plot(x, y, **series(index) | fine)
        percent_axis(ax)
    legend(figure, list(zip(lines, result.labels, strict=False)))
    return figure
