"""True response curves for generated scenarios: rising, levelling off, peaking and futile."""

from collections.abc import Iterator

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.design.design import Design

LOWEST = 0.02
MAX_PEAKS = 6
"""With more doses than this, a curve peaks at an even spread of them."""
MAX_CORRELATION = 0.4


def _span(design: Design) -> tuple[float, float]:
    """A rate that is clearly futile, and one that is clearly worth having."""
    assert design.efficacy
    at_least = design.efficacy.at_least
    return 0.4 * at_least, at_least + 0.4 * (1 - at_least)


def rising(design: Design) -> Floats:
    """It is worth having from the first dose on, so that toxicity sets the best dose."""
    assert design.efficacy
    at_least = design.efficacy.at_least
    return np.asarray(at_least + (1 - at_least) * np.linspace(0.05, 0.7, len(design.ladder)))


def shapes(design: Design) -> Iterator[tuple[str, Floats]]:
    """A plateau from each dose but the last, a peak at each inner dose, and no activity."""
    (low, high), labels = _span(design), design.ladder.labels
    rows = np.arange(len(labels))
    peaks = np.unique(np.linspace(0, len(rows) - 2, min(len(rows) - 1, MAX_PEAKS)).round())
    for peak in peaks.astype(int).tolist():
        yield f"Plateau from {labels[peak]}", np.interp(rows, [peak - 2, peak], [low, high])
    for peak in peaks[1:].astype(int).tolist():
        curve = np.interp(rows, [peak - 2, peak, peak + 3], [low, high, low])
        yield f"Peak at {labels[peak]}", curve
    yield "All futile", np.linspace(low / 2, low, len(rows))


def random_curve(design: Design, rng: np.random.Generator) -> Floats:
    """Rising, a plateau or an umbrella, with equal chances, and peaking at any dose.

    The rates on either side of the peak are sorted uniform numbers, so they follow no model.
    """
    assert design.efficacy
    doses, at_least = len(design.ladder), design.efficacy.at_least
    kind = rng.integers(3) if doses > 1 else 0
    peak = int(rng.integers(doses - 1)) if kind else doses - 1
    top = at_least + (1 - at_least) * rng.uniform(0.1, 0.75)
    before, after = (np.sort(rng.uniform(LOWEST, top, n)) for n in (peak, doses - 1 - peak))
    return np.concatenate([before, [top], after[::-1] if kind == 2 else 0 * after + top])
