"""The course of the trial: each patient's dose and outcome, and how long each was followed."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.trial import Record
from dosefind.report import colours
from dosefind.report.labels import dose_heading, dose_names, in_order
from dosefind.report.plots.style import SIZE, label, legend, panels
from dosefind.report.text import shortened

_MARKS: dict[str, dict[str, Any]] = {
    "No DLT": {"marker": "o", "color": colours.BLUE},
    "DLT": {"marker": "X", "color": colours.OVER, "markeredgewidth": 0.2},
    "Pending": {"marker": "o", "color": colours.BLUE, "markerfacecolor": "white"},
    "Not evaluable": {"marker": "s", "color": colours.GREY, "markerfacecolor": colours.FAINT},
    "Moderate event": {"marker": "^", "color": colours.INK},
    "Off study": {"marker": "D", "color": colours.GREY, "markerfacecolor": "white"},
}


def _outcomes(record: Record) -> list[str]:
    counts = (
        record.evaluated - record.dlts - record.moderates,
        record.dlts,
        record.pending,
        record.not_evaluable,
        record.moderates,
        record.off_study,
    )
    return [name for name, count in zip(_MARKS, counts, strict=True) for _ in range(count)]


def _mark(ax: Axes, points: list[tuple[float, float, str]], size: float) -> list[tuple[Any, str]]:
    entries = []
    for name, look in _MARKS.items():
        if places := [(x, y) for x, y, outcome in points if outcome == name]:
            look = {"markersize": size * (1.3 if name == "DLT" else 1), "linestyle": "", **look}
            entries.append((ax.plot(*zip(*places, strict=True), **look, zorder=3)[0], name))
    return entries


def patients_plot(result: Recommendation, most: int) -> Figure:
    """The latest patients, in the order of their cohorts."""
    ladder = result.ladder
    everyone = [(r, outcome) for r in in_order(result.trial) for outcome in _outcomes(r)]
    shown = list(enumerate(everyone, 1))[-most:]
    points = [(float(x), float(ladder.rows[r.dose]), outcome) for x, (r, outcome) in shown]
    levels = min(int(max(y for _, y, _ in points)) + 2, len(ladder))
    figure, (ax,) = panels(min(1.3 + 0.2 * levels, 4.5))
    entries = _mark(ax, points, max(2.5, min(6.5, 330 / len(points))))
    starts = [x - 0.5 for x, (r, _) in shown[1:] if r.cohort != everyone[x - 2][0].cohort]
    ax.vlines(starts, -0.6, levels - 0.4, color=colours.FAINT, linewidth=0.9)
    rows = range(0, levels, -(-levels // 20))
    names = dose_names(ladder)
    ax.set_yticks(rows, [shortened(names[row], 24) for row in rows])
    ax.set(xlim=(shown[0][0] - 0.5, shown[-1][0] + 0.5), ylim=(-0.6, levels - 0.4))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
    heading = dose_heading(ladder)
    fits = len(heading) <= 8 + 2 * levels
    label(ax, "Patient", heading if fits else "", "" if fits else shortened(heading, 60))
    legend(figure, entries, len(_MARKS))
    return figure


def followup_plot(result: Recommendation, records: Sequence[Record]) -> Figure:
    """A lane for each of these patients, on the calendar if they all have a start date."""
    window = result.design.followup.window if result.design.followup else None
    first = min(r.start or date.min for r in records)
    dated = first != date.min
    starts = [(r.start - first).days if dated and r.start else 0 for r in records]
    days = [r.followup or 0 for r in records]
    if window:
        days = [d if r.dlts else min(d, window) for d, r in zip(days, records, strict=True)]
    ends = [start + followed for start, followed in zip(starts, days, strict=True)]
    lanes = range(len(records))
    figure, (ax,) = panels(1.1 + 0.16 * len(records))
    entries = _mark(ax, [(ends[i], i, _outcomes(records[i])[0]) for i in lanes], 5.5)
    if window:
        closes = [start + window for start in starts]
        whole = ax.hlines(lanes, starts, closes, color=colours.FAINT, linewidth=5)
        entries.append((whole, f"{window:g}-day window"))
    ax.hlines(lanes, starts, ends, color=colours.BLUE, linewidth=1.4)
    names = [
        f"{shortened(r.patient, 22)}, {shortened(result.ladder.label(r.dose), 26)}" for r in records
    ]
    ax.set_yticks(lanes, names, fontsize=SIZE - 1)
    ax.set_ylim(len(records) - 0.4, -0.6)
    label(ax, f"Days since {first}" if dated else "Days since the patient's first dose")
    legend(figure, entries, 6)
    return figure
