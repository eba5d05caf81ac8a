"""How long work reports its progress, and how it is cancelled."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Called now and then with the share that is done, from 0 to 1. To cancel, raise from it."""


def silent(done: float) -> None:
    pass


def onward(progress: Progress) -> Progress:
    """Never goes back, as a forecast or a change of method might."""
    furthest = 0.0

    def report(done: float) -> None:
        nonlocal furthest
        furthest = max(furthest, done)
        progress(furthest)

    return report


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """Progress on the piece of a job that runs from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)
