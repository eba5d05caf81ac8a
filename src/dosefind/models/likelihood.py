"""The likelihood of one trial, with its patients in follow-up. See also `core.endpoints`."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import BINARY, no_dlt_yet

logs_of = BINARY.log_probabilities


def log_likelihood(counts: Counts, *logs: Floats) -> Floats:
    """For each curve. `logs` has each outcome's log probability, (doses, curves), a DLT's first."""
    total = counts.endpoint.log_likelihood(counts.tallies, logs)
    for each, patients in Counter(counts.partial).items():
        if each.weight == 1:  # 1 − p would lose its digits where p is near 1.
            total += patients * np.logaddexp.reduce([one[each.row] for one in logs[1:]])
        else:
            total += patients * np.log(no_dlt_yet(each.weight, np.exp(logs[0][each.row])))
    return total


def with_late_dlts(log_ways: Floats, weights: Iterable[float]) -> None:
    """Multiply a polynomial in x by 1 + (1 − w) x for each weight, in place and as logarithms.

    1 − w p = (1 − p) + (1 − w) p, so the power of x counts the DLTs that are still to come.
    """
    for weight in weights:
        if weight < 1:
            log_ways[1:] = np.logaddexp(log_ways[1:], log_ways[:-1] + np.log(no_dlt_yet(weight, 1)))
