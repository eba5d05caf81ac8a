"""Skeletons, matched quantiles, and the prior distribution of the MTD."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from dosefind.core.wording import setting
from dosefind.design.design import Design
from dosefind.report import colours
from dosefind.report.labels import dose_heading
from dosefind.report.plots.curves import dose_axes, target_band
from dosefind.report.plots.style import (
    bars,
    category_axis,
    label,
    legend,
    panels,
    percent_axis,
    series,
)

if TYPE_CHECKING:
    from dosefind.planning.calibration.prior import Prior


def mtd_plot(heading: str, doses: Sequence[str], chances: Sequence[float]) -> Figure:
    figure, (ax,) = panels(2.1)
    bars(ax, chances, colours.BLUE)
    category_axis(ax, doses)
    percent_axis(ax, min(1, 1.1 * max(chances)))
    label(ax, heading, "P(dose is the MTD)")
    return figure


def skeletons_plot(
    design: Design, names: Sequence[str], skeletons: Sequence[Sequence[float]]
) -> Figure:
    figure, ax = dose_axes(design.ladder, "DLT rate", 3)
    lines = [ax.plot(values, **series(i))[0] for i, values in enumerate(skeletons)]
    legend(figure, [*zip(lines, names, strict=True), target_band(ax, design.interval)], 5)
    return figure


def quantiles_plot(result: "Prior") -> Figure:
    figure, (ax,) = panels(3)
    doses = sorted({q.dose for q in result.quantiles})
    entries = []
    for index, level in enumerate(sorted({q.level for q in result.quantiles})):
        some = [q for q in result.quantiles if q.level == level]
        x = [doses.index(q.dose) for q in some]
        (line,) = ax.plot(x, [q.achieved for q in some], **series(index))
        entries.append((line, f"{setting(level)}, achieved"))
        (asked,) = ax.plot(x, [q.asked for q in some], "o", ms=9, mfc="none", mec=colours.INK)
    category_axis(ax, [f"{dose:.10g}" for dose in doses])
    percent_axis(ax)
    label(ax, dose_heading(result.design.ladder), "DLT rate")
    legend(figure, [*entries, (asked, "Asked")])
    return figure
