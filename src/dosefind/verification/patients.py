"""A second tally of a trial's records, and a second statement of their likelihood.

It repeats on purpose what `engine.observed`, `design.followup` and `models.likelihood` do, by
other means. Calling them would let one mistake pass both routes.
"""

from collections import Counter
from collections.abc import Callable
from math import exp, log, log1p
from typing import NamedTuple

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.core.trial import Trial
from dosefind.design.followup import Followup


class Group(NamedTuple):
    """Patients at one dose who contribute p^dlts (1 − weight × p)^clear."""

    row: int
    dlts: float
    clear: float
    weight: float = 1.0

    def at_logit(self, logit: float) -> tuple[float, float]:
        """The log-likelihood and its slope, in plain floats, as a sampler asks point by point."""
        _, dlts, clear, weight = self
        log_p = -log1p(exp(-logit)) if logit > 0 else logit - log1p(exp(logit))
        p = exp(log_p)
        if weight == 1:
            return dlts * log_p + clear * (log_p - logit), dlts - (dlts + clear) * p
        return clear * log(1 - weight * p), -clear * weight * p * (1 - p) / (1 - weight * p)


class Patients(NamedTuple):
    groups: tuple[Group, ...]
    evaluated: tuple[int, ...]
    dlts: tuple[int, ...]
    pending: tuple[int, ...]

    def log_likelihood(self, logs: Callable[[int], tuple[Floats, Floats]]) -> Floats:
        """`logs` gives log p and log(1 − p) at the dose in a row, in arrays of any one shape."""
        total: Floats = np.zeros(())
        for row, dlts, clear, weight in self.groups:
            log_p, log_q = logs(row)
            if dlts:
                total = total + dlts * log_p
            if clear:
                total = total + clear * (
                    log_q if weight == 1 else np.log1p(-weight * np.exp(log_p))
                )
        return total

    def at(self, row: int) -> "Patients":
        """With the likelihood of one dose alone."""
        return self._replace(groups=tuple(group for group in self.groups if group.row == row))


def logs_at_logit(logit: Floats) -> tuple[Floats, Floats]:
    shared = np.log1p(np.exp(-np.minimum(np.abs(logit), 600)))
    return np.minimum(logit, 0) - shared, np.minimum(-logit, 0) - shared


def tally(trial: Trial, ladder: Ladder, followup: Followup | None) -> Patients:
    evaluated, dlts, pending = ([0] * len(ladder) for _ in range(3))
    followed: Counter[tuple[int, float]] = Counter()
    onsets = sorted(r.followup or 0.0 for r in trial.records for _ in range(r.dlts))
    for record in trial.records:
        row = ladder.doses.index(record.dose)
        evaluated[row] += record.evaluated
        dlts[row] += record.dlts
        pending[row] += record.pending
        if followup and record.pending and record.followup:
            followed[row, _weight(record.followup, followup, onsets)] += record.pending
    groups = [Group(row, dlts[row], n - dlts[row]) for row, n in enumerate(evaluated) if n]
    groups += [Group(row, 0, count, weight) for (row, weight), count in followed.items()]
    return Patients(tuple(groups), tuple(evaluated), tuple(dlts), tuple(pending))


def _weight(days: float, followup: Followup, onsets: list[float]) -> float:
    """The broken line from (0, 0) to (window, 1), with equal rises between any adaptive knots."""
    if days >= followup.window:
        return 1.0
    knots = [0.0, *(onsets if followup.weight == "adaptive" else ()), followup.window]
    last = max(place for place, knot in enumerate(knots) if knot <= days)
    stretch = min(knots[last + 1], followup.window) - knots[last]
    return (last + (days - knots[last]) / stretch) / (len(knots) - 1)
