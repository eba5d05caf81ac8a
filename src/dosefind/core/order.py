"""Statements about doses, carried along the order of the ladder."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import FEW, Bools, Ints
from dosefind.core.ladder import Ladder

Value = TypeVar("Value", bound=np.generic)


def least_up_to(ladder: Ladder, slack: NDArray[Value]) -> NDArray[Value]:
    """In place: the least value at or below each dose, so that barring a dose bars all above it."""
    for lower, higher in ladder.steps:
        np.minimum(slack[higher], slack[lower], out=slack[higher])
    return slack


def any_above(ladder: Ladder, marked: Bools) -> Bools:
    """Is any higher dose marked?"""
    above = np.zeros_like(marked)
    for lower, higher in reversed(ladder.steps):
        above[lower] |= marked[higher] | above[higher]
    return above


def highest(ladder: Ladder, marked: Bools) -> Bools:
    """The marked doses with none above them: one for a single drug, perhaps more for several."""
    return marked & ~any_above(ladder, marked)


def action(ladder: Ladder, current: int, dose: int) -> str:
    """The word for a move between rows. With several drugs, a rise in any one is an escalation."""
    if current < 0:
        return "start"
    if dose == current:
        return "stay"
    return "de-escalate" if ladder.at_most[dose, current] else "escalate"


def no_higher_than(ladder: Ladder, rows: Ints) -> Bools:
    if len(ladder.drugs) == 1 and len(rows) >= FEW:
        levels = np.arange(len(ladder), dtype=np.uint16)[:, None]
        return levels <= rows.astype(np.uint16)  # No dose, −1, counts as the highest.
    return ladder.at_most.take(rows, axis=1)


def lower_sets(ladder: Ladder, most: int) -> Bools | None:
    """(sets, doses): each set that holds every dose below one of its own. None past `most` sets."""
    sets = np.zeros((1, len(ladder)), dtype=bool)
    for row in range(len(ladder)):
        grown = sets[sets[:, :row][:, ladder.at_most[:row, row]].all(axis=1)]
        grown[:, row] = True
        if len(sets := np.vstack([sets, grown])) > most:
            return None
    return sets
