"""The dose-toxicity curve before and after the data, and the chance of each interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.core.wording import setting
from dosefind.models.posterior import Posterior
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names
from dosefind.report.plots.style import (
    SIZE,
    bars,
    category_axis,
    label,
    legend,
    panels,
    percent_axis,
)
from dosefind.report.text import shortened

DRAWS = 30
_POINTWISE, _SIMULTANEOUS = "#bfdcf0", "#e4f0f8"
Entries = list[tuple[Any, str]]


def dose_axes(
    ladder: Ladder, y: str, height: float = 3.2, seen: Sequence[str] = ()
) -> tuple[Figure, Axes]:
    """One panel, with the doses evenly spaced across and 0% to 100% up."""
    figure, (ax,) = panels(height)
    category_axis(ax, dose_names(ladder), below=seen)
    percent_axis(ax)
    heading = shortened(dose_heading(ladder), 70)
    label(ax, f"{heading}, and DLTs / patients" if any(seen) else heading, y)
    return figure, ax


def target_band(ax: Axes, interval: tuple[float, float]) -> tuple[Any, str]:
    for edge in interval:
        ax.axhline(edge, color=colours.GREEN, linewidth=0.7, zorder=1.8)
    band = ax.axhspan(*interval, color=colours.GREEN, alpha=0.16, linewidth=0, zorder=1.7)
    return band, f"Target, {setting(interval[0])} to {setting(interval[1])}"


def posterior_plot(result: Recommendation) -> Figure:
    """The mean and its interval, beside the target and the observed rates."""
    figure, ax = dose_axes(result.ladder, "DLT rate", 3.1, _seen(result))
    band = _band(ax, result.ladder, result.posterior.interval(result.level), _POINTWISE)
    entries = [
        _mean(ax, result.posterior, _kind(result)),
        (band, f"{setting(result.level)} interval"),
        target_band(ax, result.design.interval),
        *_observed(ax, result),
    ]
    _mark_advice(ax, result)
    legend(figure, entries)
    return figure


def curves_plot(result: Recommendation, seed: int = 0) -> Figure:
    """Both bands and some drawn curves, beside the prior mean."""
    ladder, design = result.ladder, result.design
    figure, ax = dose_axes(ladder, "DLT rate", 3.2)
    entries = _spread(ax, result.posterior, result.level, _kind(result), seed)
    if result.trial.records and len(ladder.drugs) == 1:
        planned = ladder.planned.nonzero()[0]
        (prior,) = ax.plot(planned, design.prior.mean, "--", color=colours.GREY, linewidth=1.1)
        entries.insert(1, (prior, "Prior mean"))
    legend(figure, [*entries, target_band(ax, design.interval)], 3)
    return figure


def _kind(result: Recommendation) -> str:
    return "Posterior" if result.trial.records else "Prior"


def observed_plot(result: Recommendation) -> Figure:
    """For a design without a model: each tried dose by itself."""
    figure, ax = dose_axes(result.ladder, "DLT rate", 3.2, _seen(result))
    spans = [row.upper - row.lower if row.evaluated else 0 for row in result.doses]
    bars(ax, spans, _POINTWISE, bottom=[row.lower for row in result.doses], width=0.3)
    target = ax.axhline(result.design.target, color=colours.GREEN, linewidth=1.2)
    entries = [
        *_observed(ax, result),
        (Patch(color=_POINTWISE), f"{setting(result.level)} interval"),
        (target, f"Target, {result.design.plan.target_in_words}"),
    ]
    _mark_advice(ax, result)
    legend(figure, entries)
    return figure


def prior_plot(
    prior: Posterior, interval: tuple[float, float], level: float = 0.95, seed: int = 0
) -> Figure:
    figure, ax = dose_axes(prior.ladder, "DLT rate", 3)
    legend(figure, [*_spread(ax, prior, level, "Prior", seed), target_band(ax, interval)], 3)
    return figure


def intervals_plot(result: Recommendation) -> Figure:
    figure, ax = dose_axes(result.ladder, "Probability", 2.6)
    low, high = map(setting, result.design.interval)
    parts = (
        ([row.p_over for row in result.doses], colours.OVER, f"Overdosing, above {high}"),
        ([row.p_target for row in result.doses], colours.TARGET, "Target"),
        ([row.p_under for row in result.doses], colours.UNDER, f"Under, up to {low}"),
    )
    bottom = np.zeros(len(result.doses))
    entries: Entries = []
    for heights, colour, name in parts:
        bars(ax, heights, colour, bottom=bottom)
        entries.insert(0, (Patch(color=colour), name))
        bottom = bottom + heights
    if limit := result.design.limits.overdose:
        line = ax.axhline(limit, color=colours.INK, linestyle="--", linewidth=1.2)
        entries.append((line, f"Overdose limit, {setting(limit)}"))
    _mark_advice(ax, result)
    legend(figure, entries)
    return figure


def _is_line(ladder: Ladder) -> bool:
    """Combinations are in no one order, so nothing joins them."""
    return len(ladder.drugs) == 1 and len(ladder) > 1


def _band(ax: Axes, ladder: Ladder, ends: tuple[Floats, Floats], colour: str) -> Patch:
    lower, upper = ends
    if _is_line(ladder):
        ax.fill_between(np.arange(len(ladder)), lower, upper, color=colour, linewidth=0)
    else:
        bars(ax, upper - lower, colour, bottom=lower, width=0.5)
    return Patch(color=colour)


def _mean(ax: Axes, posterior: Posterior, name: str) -> tuple[Any, str]:
    style = "-" if _is_line(posterior.ladder) else "D"
    (mean,) = ax.plot(posterior.mean, style, color=colours.BLUE, linewidth=2.2, markersize=4)
    return mean, f"{name} mean"


def _spread(ax: Axes, posterior: Posterior, level: float, name: str, seed: int) -> Entries:
    """The mean, both bands and some drawn curves."""
    ladder = posterior.ladder
    simultaneous = _band(ax, ladder, posterior.band(level, seed=seed), _SIMULTANEOUS)
    pointwise = _band(ax, ladder, posterior.interval(level), _POINTWISE)
    entries: Entries = [
        (pointwise, f"{setting(level)} pointwise band"),
        (simultaneous, f"{setting(level)} simultaneous band"),
    ]
    if _is_line(ladder):
        x = np.arange(len(ladder))
        curves = [np.column_stack([x, curve]) for curve in posterior.draws(DRAWS, seed=seed)]
        draws = LineCollection(curves, colors=colours.BLUE, linewidths=0.5, alpha=0.3)
        entries.append((ax.add_collection(draws, autolim=False), f"{DRAWS} plausible curves"))
    return [_mean(ax, posterior, name), *entries]


def _seen(result: Recommendation) -> list[str]:
    return [f"{row.dlts}/{row.evaluated}" if row.evaluated else "" for row in result.doses]


def _observed(ax: Axes, result: Recommendation) -> Entries:
    seen = [(x, row.dlts, row.evaluated) for x, row in enumerate(result.doses) if row.evaluated]
    if not seen:
        return []
    (points,) = ax.plot(
        [x for x, _, _ in seen],
        [dlts / patients for _, dlts, patients in seen],
        "o",
        color=colours.INK,
        markeredgecolor="white",
        markersize=7,
        clip_on=False,
        zorder=5,
    )
    points.set_in_layout(False)
    return [(points, "Observed rate")]


def _mark_advice(ax: Axes, result: Recommendation) -> None:
    if result.dose is None:
        return
    x = result.ladder.rows[result.dose]
    word = "Selected" if result.action == "stop" else "Advised"
    ax.axvline(x, color=colours.INK, linewidth=0.9, linestyle=":", zorder=3)
    place = (x + 0.5) / len(result.ladder)
    name = f"{dose_names(result.ladder)[x]} {_one_unit(result.ladder)}".strip()
    ax.annotate(
        f"{word}: {name if result.ladder.amounts[x].all() else result.ladder.labels[x]}",
        (place, 1),
        (0, 6),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="left" if place < 0.1 else "right" if place > 0.9 else "center",
        fontsize=SIZE,
        fontweight="bold",
        color=colours.INK,
    )


def _one_unit(ladder: Ladder) -> str:
    units = {drug.unit for drug in ladder.drugs}
    return units.pop()[:20] if len(units) == 1 else ""
