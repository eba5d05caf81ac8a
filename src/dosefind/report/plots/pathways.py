"""The pathway tree: today on the left, and a column of boxes for each cohort."""

from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dosefind.core.responses import letters
from dosefind.core.wording import percent
from dosefind.engine.advice import Advice
from dosefind.planning.pathways import Pathway, Pathways
from dosefind.report import colours
from dosefind.report.labels import cohort_ahead, dose_heading, dose_names
from dosefind.report.plots.style import SIZE, legend, panels
from dosefind.report.text import shortened

KINDS = {
    "escalate": ("↑", colours.UNDER, "↑ Escalate"),
    "stay": ("→", "#bfe8da", "→ Stay"),
    "de-escalate": ("↓", "#f9e0a8", "↓ De-escalate"),
    "stop": ("select", "#ebcbdd", "Stop and select"),
    "none": ("stop", "#f0b48e", "Stop with no dose"),
}
BOX = 0.8
"""Of a column's width."""


@dataclass(frozen=True, kw_only=True)
class Node:
    column: int
    text: str
    advice: Advice | None
    parent: tuple[object, ...]


def tree_plot(result: Pathways, stages: Sequence[Sequence[Pathway]]) -> Figure:
    nodes, leaves = _nodes(result, stages), stages[-1]
    places = {_key(path): float(place) for place, path in enumerate(leaves)}
    children: dict[tuple[object, ...], list[float]] = {}
    for key, node in reversed(nodes.items()):
        if key not in places:
            places[key] = (min(children[key]) + max(children[key])) / 2
        children.setdefault(node.parent, []).append(places[key])

    columns = max(node.column for node in nodes.values()) + 1
    figure, (ax,) = panels(0.9 + len(leaves) * min(0.26, 7.6 / len(leaves)))
    longest = max(len(node.text) for node in nodes.values())
    size = min(SIZE, 430 / len(leaves), 600 / (columns + 0.8) / longest)
    boxes, grounds, lines = [], [], []
    for key, node in nodes.items():
        x, y = node.column, places[key]
        boxes.append([(x, y - 0.42), (x + BOX, y - 0.42), (x + BOX, y + 0.42), (x, y + 0.42)])
        grounds.append(KINDS.get(_kind(node.advice), ("", colours.FAINT))[1])
        ax.text(x + BOX / 2, y, node.text, ha="center", va="center_baseline", fontsize=size)
        if x:
            bend, start = x - (1 - BOX) / 2, places[node.parent]
            lines.append([(x - 1 + BOX, start), (bend, start), (bend, y), (x, y)])
    likeliest = max(path.probability for path in leaves)
    for y, path in enumerate(leaves):
        left = columns + 0.27
        right = left + 0.4 * path.probability / likeliest
        boxes.append([(left, y - 0.3), (right, y - 0.3), (right, y + 0.3), (left, y + 0.3)])
        grounds.append(colours.GREY)
        chance = str(percent(path.probability))
        ax.text(left - 0.04, y, chance, ha="right", va="center_baseline", fontsize=size)
    ax.add_collection(PolyCollection(boxes, facecolors=grounds, linewidths=0))
    ax.add_collection(LineCollection(lines, colors=colours.GREY, linewidths=0.6))
    for text in ax.texts:
        text.set_in_layout(False)

    heads = ["Today" if result.today.trial.records else "First dose"]
    heads += ["Pending outcomes"] * (columns - len(stages))
    heads += [f"After {cohort_ahead(result.today.trial, n)}" for n in range(1, len(stages))]
    ax.set_xticks([*(x + BOX / 2 for x in range(columns)), columns + 0.3], [*heads, "Probability"])
    ax.tick_params(top=True, labeltop=True, bottom=False, labelbottom=False, length=0)
    ax.set(xlim=(-0.03, columns + 0.7), ylim=(len(leaves) - 0.4, -0.7), yticks=[])
    ax.spines[:].set_visible(False)
    seen = {_kind(node.advice) for node in nodes.values()}
    entries = [(Patch(color=colour), name) for k, (_, colour, name) in KINDS.items() if k in seen]
    heading = dose_heading(result.today.ladder)
    heading = "" if heading == "Dose" else shortened(heading, 60)
    graded = ", moderate events (M)" if result.today.design.uses_grades else ""
    seen_as = "Outcomes" if result.today.design.efficacy else f"DLTs/patients{graded}"
    ax.set_xlabel(f"{seen_as}, then the advice. {heading}", fontsize=SIZE, color=colours.INK)
    legend(figure, entries, 5)
    return figure


def _moderates(events: int | None) -> str:
    return f" {events}M" if events else ""


def _kind(advice: Advice | None) -> str:
    if advice is None:
        return ""
    return "none" if advice.conclusion in ("too-toxic", "futile") else advice.action


def _key(path: Pathway, cohorts: int | None = None) -> tuple[object, ...]:
    pending = path.pending_dlts, path.pending_moderates, path.in_last_cohort
    return (
        *pending,
        path.dlts[:cohorts],
        path.moderates[:cohorts],
        path.responses[:cohorts],
        path.both[:cohorts],
    )


def _nodes(result: Pathways, stages: Sequence[Sequence[Pathway]]) -> dict[tuple[object, ...], Node]:
    """Parents come before their children."""
    today, state = result.today, result.today.observed.state
    names, pending = dose_names(today.ladder), state.awaited[:, 0].tolist()

    def words(advice: Advice) -> str:
        mark = KINDS.get(_kind(advice), (advice.action,))[0]
        return mark if advice.dose is None else f"{mark} {names[today.ladder.rows[advice.dose]]}"

    root: tuple[object, ...] = ((), (), None, (), (), (), ())
    nodes = {root: Node(column=0, text=words(today.advice), advice=today.advice, parent=())}
    first = 0
    if stages[0][0].pending_dlts:
        first, split = 1, len({_key(path)[:2] for path in stages[0]}) < len(stages[0])
        for path in stages[0]:
            text = ", ".join(
                f"{y}/{n}" for y, n in zip(path.pending_dlts, pending, strict=True) if n
            )
            text += _moderates(sum(path.pending_moderates))
            text += f" ({path.in_last_cohort} last)" if split else ""
            decided = path.advice if today.action == "wait" else None
            text += f"  {words(decided)}" if decided else ""
            nodes[_key(path)] = Node(column=1, text=text, advice=decided, parent=root)
    for step, stage in enumerate(stages[1:], 1):
        for path in stage:
            if len(path.dlts) == step:
                text = f"{path.dlts[-1]}/{path.patients[-1]}"
                text += _moderates(path.moderates[-1] if path.moderates else 0)
                if path.responses:
                    text = letters(
                        path.patients[-1], path.dlts[-1], path.responses[-1], path.both[-1]
                    )
                text += f"  {words(path.advice)}"
                nodes[_key(path)] = Node(
                    column=first + step, text=text, advice=path.advice, parent=_key(path, -1)
                )
    return nodes
