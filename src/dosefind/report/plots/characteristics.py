"""Selection, allocation and sample size, with a panel for each scenario."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from dosefind.core.arrays import Floats
from dosefind.core.wording import setting
from dosefind.planning.simulation import Characteristics, Simulation
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.style import (
    SIZE,
    bars,
    category_axis,
    fitted,
    label,
    legend,
    panels,
    percent_axis,
)
from dosefind.report.text import shortened
from dosefind.simulation.truth import BANDS

_COLOURS = dict(zip(BANDS, (colours.UNDER, colours.TARGET, colours.OVER), strict=True))


def scenario_panels(
    titles: Sequence[str], names: Sequence[str], x: str, y: str
) -> tuple[Figure, list[Axes]]:
    """A titled panel for each scenario. Only the outer ones have labels: ticks take the time."""
    columns = min(len(titles), 3 if len(names) <= 11 and len(titles) != 4 else 2)
    rows = -(-len(titles) // columns)
    height = min(1.1 + (1.35 if rows > 1 else 1.8) * rows, 8.8)
    figure, axes = panels(height, rows, columns, count=len(titles))
    for place, (ax, title) in enumerate(zip(axes, titles, strict=True)):
        lowest, leftmost = place >= len(titles) - columns, place % columns == 0
        label(ax, shortened(x, 96 // columns) * lowest, y * leftmost, fitted(title, columns))
        ax.tick_params(labelleft=leftmost, left=leftmost)
        if names:
            category_axis(ax, names, share=1 / columns)
            if not lowest:
                ax.set_xticks([])
    return figure, axes


def selection(result: Simulation, most: int) -> Figure:
    ladder, shown = result.design.ladder, result.scenarios[:most]
    names = [*dose_names(ladder), "None"]
    figure, axes = scenario_panels([s.name for s in shown], names, dose_heading(ladder), "Selected")
    joined = "-" if len(ladder.drugs) == 1 else ""
    for ax, each in zip(axes, shown, strict=True):
        _by_band(ax, each, each.selected)
        bars(ax, np.append(0 * each.selected, each.no_dose), colours.GREY)
        (truth,) = ax.plot(each.truth, "o" + joined, color=colours.INK, linewidth=0.8, markersize=2)
        entries = [(truth, "True DLT rate")]
        if each.benefit:
            (line,) = ax.plot(
                each.further_truth["response"], "s--", color=colours.BLUE, lw=0.8, ms=2
            )
            entries.append((line, "True response rate"))
        percent_axis(ax)
    legend(figure, [*_bands(result), *entries])
    return figure


def allocation(result: Simulation, most: int) -> Figure:
    ladder, shown = result.design.ladder, result.scenarios[:most]
    titles = [each.name for each in shown]
    figure, axes = scenario_panels(titles, dose_names(ladder), dose_heading(ladder), "Patients")
    top = 1.05 * (max(each.patients.max() for each in shown) or 1)  # An arm may never open.
    for ax, each in zip(axes, shown, strict=True):
        _by_band(ax, each, each.patients)
        bars(ax, each.dlts, colours.INK, width=0.26)
        ax.set_ylim(0, top)
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
        ax.grid(axis="y", color=colours.FAINT, linewidth=0.6)
    dlts = Line2D([], [], color=colours.INK, linewidth=4)
    legend(figure, [*_bands(result), (dlts, "With a DLT")])
    return figure


def sample_size(result: Simulation, most: int) -> Figure:
    shown = result.scenarios[:most]
    figure, axes = scenario_panels([each.name for each in shown], [], "Patients", "Probability")
    top = min(1.05 * max(each.sizes.max() for each in shown), 1)
    possible = np.flatnonzero(result.estimates.sizes.any(axis=1))
    width = 0.75 * float(np.diff(possible).min(initial=3))
    for ax, each in zip(axes, shown, strict=True):
        bars(ax, each.sizes, colours.BLUE, width=width)
        percent_axis(ax, top)
        ax.set_xlim(0, len(each.sizes) + width)
        ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 3, 5, 10], integer=True))
        ax.tick_params(labelsize=SIZE)
    return figure


def _by_band(ax: Axes, scenario: Characteristics, heights: Floats) -> None:
    for band in dict.fromkeys(scenario.bands):
        bars(ax, heights * (np.array(scenario.bands) == band), _COLOURS[band])


def _bands(result: Simulation) -> list[tuple[Patch, str]]:
    low, high = map(setting, result.design.interval)
    names = (f"Under, up to {low}", "Target", f"Overdose, above {high}")
    return [(Patch(color=c), name) for c, name in zip(_COLOURS.values(), names, strict=True)]
