"""The one look of every plot.

Each figure is styled by itself, without pyplot or rcParams, so nothing changes for the user's own
plots and threads do not interfere.
"""

from collections.abc import Sequence
from io import BytesIO, StringIO
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from dosefind.report.colours import FAINT, GREY, INK, SERIES
from dosefind.report.text import shortened, visible

WIDTH = 6.9
"""Inches between the margins of an A4 page."""
SIZE = 8.5
"""Points, for all text in a plot."""
DPI = 170
_SVG_METADATA = ("Date", "Creator", "Format", "Type")
_MARKERS = "os^Dv<>PX"
_DASHES = ("-", "--", "-.", ":")


def panels(
    height: float = 3.2, rows: int = 1, columns: int = 1, *, count: int | None = None
) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of that height in inches, and its first `count` axes row by row."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained", facecolor="white")
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[i], facecolor="white") for i in range(count or rows * columns)]
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(GREY)
        ax.tick_params(labelsize=SIZE, color=GREY, labelcolor=INK, length=3)
        ax.set_axisbelow(True)
        ax.set_prop_cycle(color=SERIES)
    return figure, axes


def label(ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
    ax.set_xlabel(x, fontsize=SIZE, color=INK)
    ax.set_ylabel(y, fontsize=SIZE, color=INK)
    # A stated height saves matplotlib from measuring every tick to place the title.
    ax.set_title(title, fontsize=SIZE + 0.5, color=INK, loc="left", fontweight="bold", y=1)


def fitted(title: str, columns: int) -> str:
    """The title, shortened to fit one of so many panels side by side."""
    available = (72 * WIDTH - 50) / columns - 8
    font = FontProperties(size=SIZE + 0.5, weight="bold")
    short = shortened(title, 96 // columns)
    while text_to_path.get_text_width_height_descent(visible(short), font, False)[0] > available:
        short = shortened(title, len(short) - 1)
    return short


def series(index: int) -> dict[str, Any]:
    """Keywords for `ax.plot` that tell one line from the others, in black and white too."""
    return {
        "color": SERIES[index % len(SERIES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "linestyle": _DASHES[index // len(SERIES) % len(_DASHES)],
        "markersize": 3.5,
        "linewidth": 1.3,
    }


def category_axis(
    ax: Axes, names: Sequence[str], *, share: float = 1, below: Sequence[str] = ()
) -> None:
    """Name x = 0, 1, 2..., slanting or thinning to fit that share of the figure's width.

    `below` gives each name a second line.
    """
    names = [shortened(name, 24) for name in names]
    available = 88 * share
    pairs = (len(a + b) for line in (names, below) for a, b in pairwise(line))
    crowded = (max(pairs, default=0) / 2 + 1) * len(names) > available
    for place, more in enumerate(below):
        names[place] += (more and f" ({more})") if crowded else f"\n{more}"
    places = range(0, len(names), -int(-3 * len(names) // available) if crowded else 1)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places, [names[i] for i in places], **(slant if crowded else {}))
    ax.set_xlim(-0.5, len(names) - 0.5)


def percent_axis(ax: Axes, top: float = 1) -> None:
    """Show y from 0 to `top` as percentages, with faint rules."""
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(0, top)
    ticks = [tick for tick in ticks if tick <= top + 1e-9]
    ax.set_yticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    ax.set_ylim(0, top)
    ax.grid(axis="y", color=FAINT, linewidth=0.6)


def bars(
    ax: Axes, heights: ArrayLike, colour: str, *, bottom: ArrayLike = 0, width: float = 0.72
) -> None:
    """Bars at x = 0, 1, 2... as one artist, which is far quicker than `ax.bar`."""
    low, high = np.broadcast_arrays(bottom, np.add(bottom, heights))
    left, right = np.arange(len(low)) - width / 2, np.arange(len(low)) + width / 2
    corners = np.array([(left, low), (left, high), (right, high), (right, low)]).transpose(2, 0, 1)
    ax.add_collection(PolyCollection(list(corners), facecolors=colour, linewidths=0))


def legend(figure: Figure, entries: Sequence[tuple[Any, str]], columns: int = 4) -> None:
    """A key under the figure, from (artist, name) pairs."""
    names = [shortened(name, 44) for _, name in entries]
    while columns > 1:
        stacks = np.array_split([len(name) + 7 for name in names], min(columns, len(names)))
        if sum(stack.max() for stack in stacks) <= 108:
            break
        columns -= 1
    key = figure.legend(
        [artist for artist, _ in entries],
        ["."] * len(names),  # Some versions drop a name that starts with an underscore.
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=SIZE,
        labelcolor=INK,
        columnspacing=1.4,
    )
    for text, name in zip(key.get_texts(), names, strict=True):
        text.set_text(name)


def literal(figure: Figure) -> Figure:
    """Keep the figure's text as text: `$x^$` is no formula. Log axes keep their own exponents."""
    for text in figure.findobj(Text):
        content = text.get_text()
        if content and not content.startswith(r"$\mathdefault{"):
            text.set_text(visible(content))
            text.set_parse_math(False)
    return figure


class _VectorCanvas(FigureCanvasSVG):
    """Measures text as SVG draws it. On a grid of pixels, a long label is several points off."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        blank = dict.fromkeys(_SVG_METADATA)
        self._renderer = RendererSVG(1, 1, StringIO(), metadata=blank)  # type: ignore[no-untyped-call]

    def get_renderer(self) -> RendererSVG:
        return self._renderer


def image(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """The figure as the content of a file, without a date or a maker's address in it."""
    blank = _SVG_METADATA if kind == "svg" else ("Software",)
    if layout := figure.get_layout_engine():
        # Laid out now, the figure is drawn once when it is saved, not twice.
        figure.set_dpi(72 if kind == "svg" else DPI)
        (_VectorCanvas if kind == "svg" else FigureCanvasAgg)(figure)
        layout.execute(figure)
        figure.set_layout_engine(None)
    content = BytesIO()
    figure.savefig(content, format=kind, dpi=DPI, metadata=dict.fromkeys(blank))
    return content.getvalue()
