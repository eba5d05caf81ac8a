"""The trade-off between the designs of a search, and what each sample size buys."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dosefind.core.wording import setting
from dosefind.planning.calibration.score import Score
from dosefind.planning.calibration.tuning import Tuning
from dosefind.report import colours
from dosefind.report.plots.style import label, legend, panels

Entries = list[tuple[Any, str]]


def front(result: Tuning) -> Figure:
    aim = result.aim
    figure, ax = _axes(result, "Patients treated at overdoses")
    entries: Entries = []
    for allowed, colour, name in ((True, colours.SKY, "Tried"), (False, "#c3c9cf", "Over a limit")):
        some = [aim.standing(each) for each in result.candidates if aim.allows(each) == allowed]
        if some:
            correct, _, overdosed, _ = np.transpose(some)
            (dots,) = ax.plot(
                overdosed, correct, ".", color=colour, ms=4, rasterized=len(some) > 3000
            )
            entries.append((dots, name))
    correct, _, overdosed, _ = np.transpose([aim.standing(each) for each in result.front])
    (line,) = ax.plot(overdosed, correct, "o-", color=colours.BLUE, ms=3.5, drawstyle="steps-post")
    entries.append((line, "Front"))
    if (most := aim.limits(result.best)[0]) is not None and most < ax.get_xlim()[1]:
        limit = ax.axvline(most, color=colours.INK, linestyle="--", linewidth=1)
        entries.append((limit, "Limit"))
    for each, name, marker in zip(
        result.searched.designs, result.searched.labels, "*X", strict=False
    ):
        standing = Score.of(each).by(aim.goal)
        entries.append((_mark(ax, standing.overdosed, standing.correct, marker), name))
    legend(figure, entries, 6)
    return figure


def by_size(result: Tuning) -> Figure:
    aim = result.aim
    figure, ax = _axes(result, "Largest sample size")
    sizes = [each.score.max_patients for each in result.by_size]
    correct = [aim.standing(each).correct for each in result.by_size]
    (line,) = ax.plot(sizes, correct, "o-", color=colours.BLUE, ms=3.5)
    best = _mark(ax, result.sample_size, aim.standing(result.best).correct, "*")
    entries: Entries = [(line, "Best at that size"), (best, "Tuned")]
    if aim.accuracy:
        asked = ax.axhline(aim.accuracy, color=colours.INK, linestyle="--", linewidth=1)
        entries.append((asked, f"Asked for, {setting(aim.accuracy)}"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 3, 5, 6, 10]))
    legend(figure, entries)
    return figure


def _axes(result: Tuning, x: str) -> tuple[Figure, Axes]:
    figure, (ax,) = panels(3.4)
    label(ax, x, f"Correct selection, {'mean' if result.aim.goal == 'mean' else 'worst scenario'}")
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color=colours.FAINT, linewidth=0.6)
    return figure, ax


def _mark(ax: Axes, x: float, y: float, marker: str) -> Any:
    colour, size = (colours.VERMILION, 14) if marker == "*" else (colours.INK, 8)
    return ax.plot([x], [y], marker, color=colour, ms=size, mec="white", mew=0.6, zorder=5)[0]
