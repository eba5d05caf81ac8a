"""Probabilities over the combinations of several drugs, as heat maps."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from dosefind.analysis.recommendation import DoseRow, Recommendation
from dosefind.core.ladder import Drug
from dosefind.core.wording import percent
from dosefind.report.colours import BLUE, GREY, INK, OVER, TARGET
from dosefind.report.plots.style import SIZE, category_axis, label, legend, panels
from dosefind.report.text import shortened

_MAPS = (("p_over", "P(overdosing)", OVER), ("p_target", "P(target)", TARGET))
_ADVISED = {"fill": False, "edgecolor": BLUE, "linewidth": 2.2}
_BARRED = {"fill": False, "edgecolor": GREY, "linewidth": 0.6, "hatch": "///"}


def heat_maps(result: Recommendation, slices: Sequence[tuple[float, ...]]) -> Figure:
    """The first two drugs on the axes, and a row of maps for each slice: the others' amounts."""
    ladder = result.design.ladder
    first, second, *others = ladder.drugs
    height = min(0.42 * len(second.doses) + 0.9, 8.2 / len(slices))
    figure, axes = panels(height * len(slices) + 0.3, len(slices), 2)
    rows = {row.dose: row for row in result.doses}
    for ax, (rest, (key, title, colour)) in zip(
        axes, ((rest, each) for rest in slices for each in _MAPS), strict=True
    ):
        cells = [[rows.get((a, b, *rest)) for a in first.doses] for b in second.doses]
        _heat_map(ax, cells, key, colour, result, roomy=height / len(cells) > 0.42)
        category_axis(ax, _amounts(first), share=0.42)
        ax.set_yticks(range(len(second.doses)), _amounts(second))
        fixed = [drug.label(amount) for drug, amount in zip(others, rest, strict=True)]
        label(ax, _axis(first), _axis(second), shortened(", ".join([title, *fixed]), 42))
    entries = [(Patch(**_BARRED), "Barred")]  # type: ignore[arg-type]
    if result.dose is not None:
        name = "Selected" if result.action == "stop" else "Advised"
        entries.insert(0, (Patch(**_ADVISED), name))  # type: ignore[arg-type]
    legend(figure, entries)
    return figure


def _heat_map(
    ax: Axes,
    cells: list[list[DoseRow | None]],
    key: str,
    colour: str,
    result: Recommendation,
    roomy: bool,
) -> None:
    values = np.array([[getattr(row, key) if row else np.nan for row in line] for line in cells])
    shades = LinearSegmentedColormap.from_list("", ["white", colour])
    edges = [np.arange(size + 1) - 0.5 for size in values.shape[::-1]]
    ax.pcolormesh(*edges, values, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    near = [result.design.limits.overdose] if key == "p_over" else []
    for (y, x), value in np.ndenumerate(values):
        if (row := cells[y][x]) is None:
            continue
        if row.dose == result.dose or not row.eligible:
            style = _ADVISED if row.dose == result.dose else _BARRED
            ax.add_patch(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94, **style))  # type: ignore[arg-type]
        if values.shape[1] <= 10 and values.shape[0] <= 25:
            seen = f"\n{row.dlts}/{row.evaluated}" if row.evaluated and roomy else ""
            text = f"{percent(value, 0, near=near)}{seen}"
            size = SIZE if values.shape[1] <= 7 else SIZE - 2
            clear = None if row.eligible else {"color": shades(value), "pad": 0.5}
            ax.text(x, y, text, ha="center", va="center", fontsize=size, color=INK, bbox=clear)


def _amounts(drug: Drug) -> list[str]:
    return [f"{amount:.10g}" if amount else "none" for amount in drug.doses]


def _axis(drug: Drug) -> str:
    return shortened(drug.name, 24) + (f" ({shortened(drug.unit, 12)})" if drug.unit else "")
