"""The non-parametric optimal benchmark (O'Quigley, Paoletti and Maccario 2002), exactly.

It knows how each of n patients would have fared at every dose, and selects the dose whose observed
rate is nearest the target. With the doses in order of true rate, the DLT counts never fall, so it
selects at most dose k when Y(k) + Y(k + 1) ≥ 2 n target: a tie goes to the lower dose. Y(k) is
binomial, and given it so is Y(k + 1) − Y(k).
"""

from math import ceil
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, betaln, xlog1py, xlogy

from dosefind.core.arrays import Floats
from dosefind.core.ladder import RELATIVE
from dosefind.simulation.truth import Truth


class Benchmark(NamedTuple):
    patients: int
    selected: Floats
    """(doses, scenarios)"""
    correct: Floats
    """(scenarios,). NaN where there is no MTD, since the benchmark always selects a dose; and
    with [efficacy], since it knows nothing of responses."""


def benchmark(truth: Truth, target: float, patients: int) -> Benchmark:
    selected = np.column_stack([_selection(rates, target, patients) for rates in truth.rates.T])
    correct = np.where(truth.mtd.any(axis=0), (selected * truth.mtd).sum(axis=0), np.nan)
    if truth.benefit:
        correct = np.full_like(correct, np.nan)
    return Benchmark(patients, selected, correct)


def _selection(rates: Floats, target: float, n: int) -> Floats:
    order = np.argsort(rates, kind="stable")
    low, high = rates[order[:-1], None], rates[order[1:], None]
    y = np.arange(n + 1)
    ways = -np.log(n + 1) - betaln(y + 1, n - y + 1)
    chance = np.exp(ways + xlogy(y, low) + xlog1py(n - y, -low))
    more_needed = ceil(2 * n * target * (1 - RELATIVE)) - 2 * y
    rise = np.minimum((high - low) / np.maximum(1 - low, 1e-300), 1)
    enough = bdtrc(np.clip(more_needed - 1, -1, n - y), n - y, rise)
    selected = np.empty(len(rates))
    selected[order] = np.diff((chance * enough).sum(axis=1), prepend=0, append=1)
    return np.asarray(selected.clip(0, 1))
