"""Markov chains, and how far their estimates lie from the analysis."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dosefind.core.arrays import Floats
from dosefind.report.colours import GREY, SERIES, VERMILION
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.style import category_axis, label, legend, panels, series
from dosefind.report.text import shortened

if TYPE_CHECKING:
    from dosefind.verification.mcmc import Mcmc

MAX_POINTS = 500
"""Of one chain in a trace, which is thinned to this."""


def differences_plot(mcmc: "Mcmc") -> Figure:
    figure, (ax,) = panels(3.0)
    ladder, entries = mcmc.subject.ladder, []
    by_dose = [estimate for estimate in mcmc.estimates if estimate.dose is not None]
    for index, first in enumerate(range(0, len(by_dose), len(ladder))):
        group = by_dose[first : first + len(ladder)]
        (line,) = ax.plot([each.difference(mcmc.limit) or 0 for each in group], **series(index))
        entries.append((line, group[0].name))
    edge = _limits(ax, mcmc.limit)
    category_axis(ax, dose_names(ladder))
    label(ax, dose_heading(ladder), "Difference, in MCSE")
    legend(figure, [*entries, (edge, "limit")])
    return figure


def _parameter_panels(
    mcmc: "Mcmc", shown: Sequence[tuple[int, int]], columns: int, x: str
) -> tuple[Figure, list[Axes]]:
    """A titled panel for each (model, parameter)."""
    columns = min(columns, len(shown))
    rows = -(-len(shown) // columns)
    figure, axes = panels(0.7 + 1.35 * rows, rows, columns, count=len(shown))
    for number, (ax, (model, place)) in enumerate(zip(axes, shown, strict=True)):
        name = mcmc.subject.routes[model].names[place] + mcmc.subject.of_model(model)
        label(ax, x if number >= len(shown) - columns else "", title=shortened(name, 90 // columns))
    return figure, axes


def _chain_key(figure: Figure, ax: Axes) -> None:
    legend(figure, [(line, f"chain {number}") for number, line in enumerate(ax.lines, 1)])


def traces_plot(mcmc: "Mcmc", shown: Sequence[tuple[int, int]]) -> Figure:
    kept = np.arange(0, mcmc.draws, -(-mcmc.draws // MAX_POINTS))
    figure, axes = _parameter_panels(
        mcmc, shown, 1 + (len(shown) > 3), f"Draw (1 in {kept[1]} shown)"
    )
    for ax, (model, place) in zip(axes, shown, strict=True):
        for chain, colour in zip(mcmc.runs[model].points[place], SERIES, strict=False):
            ax.plot(kept, chain[kept], color=colour, linewidth=0.5, alpha=0.8)
        ax.set_xlim(0, mcmc.draws)
    _chain_key(figure, axes[0])
    return figure


def autocorrelation_plot(mcmc: "Mcmc", shown: Sequence[tuple[int, int]]) -> Figure:
    figure, axes = _parameter_panels(mcmc, shown, 3, "Lag")
    for ax, (model, place) in zip(axes, shown, strict=True):
        for chain, colour in zip(mcmc.autocorrelation(model)[place], SERIES, strict=False):
            ax.plot(chain, color=colour, marker="o", markersize=2, linewidth=0.9)
        ax.set_ylim(-0.7, 1.05)
        ax.grid(axis="y", linewidth=0.4)
    _chain_key(figure, axes[0])
    return figure


def ranks_plot(ranks: Mapping[str, Floats], limit: float) -> Figure:
    figure, (ax,) = panels(3.4)
    levels, entries = np.linspace(0, 1, 101), []
    for index, (name, ordered) in enumerate(ranks.items()):
        excess = ordered.searchsorted(levels, side="right") / len(ordered) - levels
        entries.append((ax.plot(levels, excess, markevery=10, **series(index))[0], name))
    entries.append((_limits(ax, limit), "limit"))
    label(ax, "Posterior probability below the truth", "Excess over uniform")
    legend(figure, entries)
    return figure


def _limits(ax: Axes, limit: float) -> Line2D:
    ax.axhline(0, color=GREY, linewidth=0.6)
    ax.axhline(-limit, color=VERMILION, linewidth=1, linestyle="--")
    return ax.axhline(limit, color=VERMILION, linewidth=1, linestyle="--")
