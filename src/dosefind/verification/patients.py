"""A second tally of a trial's records, and a second statement of their likelihood.

It repeats on purpose what `engine.observed`, `design.followup` and `models.likelihood` do, by
other means. Calling them would let one mistake pass both routes.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.core.trial import Trial
from dosefind.design.followup import Followup


@dataclass(frozen=True, kw_only=True)
class Group:
    """Patients at one dose who contribute p^dlts (1 − weight × p)^clear."""

    row: int
    dlts: float
    clear: float
    weight: float = 1.0
    in_follow_up: bool = False


class StackedGroups:
    """Groups as arrays. That is quicker than a loop for the few points of a sampler's step."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.rows = [group.row for group in groups]
        self._dlts, self._clear = np.reshape([(g.dlts, g.clear) for g in groups], (-1, 2)).T * 1.0
        self._partial = np.flatnonzero([group.weight < 1 for group in groups])
        self._weights = np.array([group.weight for group in groups])[self._partial, None]

    def log_likelihood(self, log_p: Floats, log_q: Floats) -> Floats:
        """From log p and log(1 − p), each (groups, points)."""
        if self._partial.size:
            log_q = log_q.copy()
            log_q[self._partial] = np.log1p(-self._weights * np.exp(log_p[self._partial]))
        return np.asarray(self._dlts @ log_p + self._clear @ log_q)


@dataclass(frozen=True, kw_only=True)
class Patients:
    groups: tuple[Group, ...]
    evaluated: Sequence[int]
    dlts: Sequence[int]
    pending: Sequence[int]
    moderates: Sequence[int] = ()
    responses: Sequence[int] = ()
    """Among the evaluated, as are the patients with `both` a DLT and a response."""
    both: Sequence[int] = ()
    outcomes: Mapping[tuple[int, int | None, int | None], int] = field(default_factory=dict)
    """The patients with each (row, DLT, response). An outcome is 1, 0, or None if not known."""

    def log_likelihood(self, logs: Callable[[int], tuple[Floats, Floats]]) -> Floats:
        """`logs` gives log p and log(1 − p) at the dose in a row, in arrays of any one shape."""
        total: Floats = np.zeros(())
        for group in self.groups:
            log_p, log_q = logs(group.row)
            if group.weight < 1:
                log_q = np.log1p(-group.weight * np.exp(log_p))
            if group.dlts:
                total = total + group.dlts * log_p
            if group.clear:
                total = total + group.clear * log_q
        return total

    def at(self, row: int) -> "Patients":
        """With the likelihood of one dose alone."""
        return replace(self, groups=tuple(group for group in self.groups if group.row == row))


def logs_at_logit(logit: Floats) -> tuple[Floats, Floats]:
    shared = np.log1p(np.exp(-np.minimum(np.abs(logit), 600)))
    return np.minimum(logit, 0) - shared, np.minimum(-logit, 0) - shared


def tally(trial: Trial, ladder: Ladder, followup: Followup | None) -> Patients:
    evaluated, dlts, pending, moderates, responses, both = ([0] * len(ladder) for _ in range(6))
    followed: Counter[tuple[int, float]] = Counter()
    outcomes: Counter[tuple[int, int | None, int | None]] = Counter()
    onsets = sorted(r.followup or 0.0 for r in trial.records for _ in range(r.dlts))
    for record in trial.records:
        row = ladder.doses.index(record.dose)
        evaluated[row] += record.evaluated
        dlts[row] += record.dlts
        moderates[row] += record.moderates
        pending[row] += record.pending
        response = {"yes": 1, "no": 0}.get(record.response or "")
        outcomes[row, 1, response] += record.dlts
        outcomes[row, 0, response] += record.evaluated - record.dlts
        outcomes[row, None, response] += record.treated - record.evaluated
        if record.response == "yes":
            responses[row] += record.evaluated
            both[row] += record.dlts
        if followup and record.pending + record.off_study and record.followup:
            followed[row, _weight(record.followup, followup, onsets)] += (
                record.pending + record.off_study
            )
    groups = [Group(row=i, dlts=dlts[i], clear=n - dlts[i]) for i, n in enumerate(evaluated) if n]
    groups += [
        Group(row=row, dlts=0, clear=n, weight=w, in_follow_up=True)
        for (row, w), n in followed.items()
    ]
    return Patients(
        groups=tuple(groups),
        evaluated=evaluated,
        dlts=dlts,
        pending=pending,
        moderates=moderates,
        responses=responses,
        both=both,
        outcomes=+outcomes,
    )


def _weight(days: float, followup: Followup, onsets: list[float]) -> float:
    """The broken line from (0, 0) to (window, 1), with equal rises between any adaptive knots."""
    if days >= followup.window:
        return 1.0
    knots = [0.0, *(onsets if followup.weight == "adaptive" else ()), followup.window]
    last = max(place for place, knot in enumerate(knots) if knot <= days)
    stretch = min(knots[last + 1], followup.window) - knots[last]
    return (last + (days - knots[last]) / stretch) / (len(knots) - 1)
