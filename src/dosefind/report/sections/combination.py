"""Heat maps for a trial of several drugs."""

from itertools import product

from dosefind.analysis.recommendation import Recommendation
from dosefind.core.ladder import amounts_of
from dosefind.report import plots
from dosefind.report.document import Block, Plot

MAX_SLICES = 4


def heat_maps(result: Recommendation) -> list[Block]:
    """Nothing for one drug. Beyond two, the slices nearest the advised or current dose."""
    drugs = result.ladder.drugs
    if len(result.ladder.given) < 2:
        return []
    slices = list(product(*(drug.doses for drug in drugs[2:])))
    focus = amounts_of(result.dose or result.trial.current or result.design.start)[2:]

    def distance(rest: tuple[float, ...]) -> float:
        return sum(abs(a - b) / d.doses[-1] for a, b, d in zip(rest, focus, drugs[2:], strict=True))

    shown = sorted(sorted(slices, key=distance)[:MAX_SLICES])
    caption = (
        "The probability that each combination is too toxic, and that it is on target. A fraction "
        "gives the DLTs and the evaluated patients there."
    )
    if len(shown) < len(slices) or result.ladder.unplanned:
        caption += " The table by dose has further combinations."
    return [Plot("heat-maps", lambda: plots.combination.heat_maps(result, shown), caption)]
