"""A toxicity boundary, and where the expansion doses stand against it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dosefind.report import colours
from dosefind.report.plots.style import label, legend, panels, series


def boundary_plot(
    stop_at: Sequence[int | None], doses: Sequence[tuple[str, int, int]] = ()
) -> Figure:
    """`doses` has a name, the known outcomes and the DLTs of each."""
    figure, (ax,) = panels(2.7)
    least = np.array(stop_at, dtype=float)
    top = max([*filter(None, stop_at), *(dlts for *_, dlts in doses), 1]) + 1
    edges = np.arange(len(least) + 1) + 0.5
    ceiling = np.where(np.isnan(least), top, np.minimum(edges[1:], top + 0.5))
    floor = np.where(np.isnan(least), top, least - 0.5)
    paused = ax.stairs(ceiling, edges, baseline=floor, fill=True, color=colours.OVER, alpha=0.3)
    entries: list[tuple[object, str]] = [(paused, "Pause")]
    for index, (name, known, dlts) in enumerate(doses):
        style = series(index)
        style.update(markersize=max(10 - 3 * index, 4), linestyle="none")
        entries.append((ax.plot(known, dlts, clip_on=False, **style)[0], name))
    ax.set_xlim(0, max([len(least), *(known for _, known, _ in doses)]) + 0.5)
    ax.set_ylim(0, top + 0.5)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    ax.grid(color=colours.FAINT, linewidth=0.6)
    label(ax, "Known outcomes at the dose", "DLTs")
    legend(figure, entries, 5)
    return figure
