"""EffTox's trade-off: each dose among the contours of equal utility."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.design.design import Design
from dosefind.report import colours
from dosefind.report.labels import dose_names
from dosefind.report.plots.style import SIZE, label, legend, panels, percent_axis

LEVELS = np.arange(-8, 4) / 4
APART = 0.05
"""Doses nearer than this have their names one above the other."""


def contour_plot(
    design: Design, ladder: Ladder, dlt: Floats, response: Floats, allowed: list[bool]
) -> Figure:
    contour, efficacy = design.contour, design.efficacy
    assert contour
    assert efficacy
    figure, (ax,) = panels(4.2)
    across, up = np.meshgrid(*[np.linspace(0, 1, 101)] * 2)
    utility = contour.utility(up, across)
    others = ax.contour(
        across, up, utility, LEVELS[LEVELS != 0], colors="#b4bcc4", linewidths=0.6, linestyles="-"
    )
    ax.clabel(others, fmt=lambda level: f"{level:g}".replace("-", "−"), fontsize=SIZE - 1.5)
    ax.contour(across, up, utility, [0], colors=colours.INK, linewidths=1.3)
    (stated,) = ax.plot(
        [contour.response_if_no_dlt, contour.response, 1],
        [0, contour.dlt, contour.dlt_if_all_respond],
        "D",
        color=colours.INK,
        markersize=4,
        clip_on=False,
    )
    limit = ax.axhline(design.dlt_limit, color=colours.VERMILION, linestyle="--", linewidth=0.9)
    ax.axvline(efficacy.at_least, color=colours.VERMILION, linestyle="--", linewidth=0.9)
    ax.plot(response, dlt, color=colours.BLUE, linewidth=0.8)
    entries = [
        (Line2D([], [], color=colours.INK, linewidth=1.3), "Utility 0"),
        (stated, "Stated pairs"),
        (limit, "Limits"),
    ]
    kinds = (allowed, colours.BLUE, "Dose"), (np.logical_not(allowed), "white", "Barred dose")
    for rows, fill, name in kinds:
        if np.any(rows):
            (points,) = ax.plot(
                response[rows], dlt[rows], "o", color=colours.BLUE, mfc=fill, clip_on=False
            )
            entries.append((points, name))
    for row, name in enumerate(dose_names(ladder)):
        crowd = (np.hypot(response[:row] - response[row], dlt[:row] - dlt[row]) < APART).sum()
        ax.annotate(
            name,
            (response[row], dlt[row]),
            xytext=(0, 6 + 10 * int(crowd)),
            textcoords="offset points",
            ha="center",
            fontsize=SIZE,
            color=colours.BLUE,
        )
    percent_axis(ax)
    ax.grid(visible=False)
    ax.set_xticks(np.linspace(0, 1, 6), [f"{share}%" for share in range(0, 101, 20)])
    label(ax, "Response rate", "DLT rate")
    legend(figure, entries, columns=5)
    return figure
