"""Doses that tie exactly, because two drugs have the same prior, history and outcomes.

Sampling error would break such a tie at random. So tied doses all take the figures of the first of
them, and the design's own rule for ties decides, in a meeting and in a simulation alike.
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.models.grid import Moments, Tabulator
from dosefind.models.sampled.density import Hierarchy

DECIMALS = 10
"""Amounts are compared as multiples of their reference doses, to so many places."""


class Symmetry:
    def __init__(self, hierarchy: Hierarchy, amounts: Floats) -> None:
        """`amounts` is (doses, drugs)."""
        self._doses, drugs = amounts.shape
        self.mirrors: list[Ints] = []
        """For each pair of like drugs: the row of each dose with the two swapped, or −1."""
        rows = {dose: row for row, dose in enumerate(_relative(hierarchy, amounts, range(drugs)))}
        for first, second in combinations(range(drugs), 2):
            swap = list(range(drugs))
            swap[first], swap[second] = second, first
            if _described(hierarchy, swap) == _described(hierarchy, list(range(drugs))):
                swapped = _relative(hierarchy, amounts, swap)
                self.mirrors.append(np.array([rows.get(dose, -1) for dose in swapped]))

    def first_tied(self, tallies: Ints, partial: Partial | None) -> Ints:
        """(doses, trials): the first row that has the same posterior as each row."""
        rows = np.arange(self._doses)
        first = np.repeat(rows[:, None], tallies.shape[-1], axis=1)
        if not self.mirrors:
            return first
        data = tallies
        if partial:
            following = (partial.rows[:, None] == rows[:, None]) * partial.weights[:, None]
            data = np.concatenate([tallies, np.sort(following, axis=0)])
        alike = [(data[:, m] * (m >= 0)[:, None] == data).all(axis=(0, 1)) for m in self.mirrors]
        for _ in self.mirrors:  # With three like drugs, a tie may be several swaps away.
            for mirror, trials in zip(self.mirrors, alike, strict=True):
                other = first[np.where(mirror < 0, rows, mirror)]
                first = np.where(trials, np.minimum(first, other), first)
        return first

    def of_trial(self, counts: Counts) -> Ints:
        """`first_tied` for one trial."""
        rows = np.array([each.row for each in counts.partial], dtype=int)[:, None]
        weights = np.array([each.weight for each in counts.partial])[:, None]
        partial = Partial(rows=rows, weights=weights) if counts.partial else None
        return self.first_tied(counts.tallies[..., None], partial)[:, 0]

    def keeping_ties(self, tabulate: Tabulator) -> Tabulator:
        def tied(tallies: Ints, partial: Partial | None) -> Moments:
            moments, first = tabulate(tallies, partial), self.first_tied(tallies, partial)
            return replace(
                moments,
                mean=np.take_along_axis(moments.mean, first, axis=0),
                below=np.take_along_axis(moments.below, first[None], axis=1),
            )

        return tied if self.mirrors else tabulate


def _relative(
    hierarchy: Hierarchy, amounts: Floats, order: list[int] | range
) -> list[tuple[float, ...]]:
    ratios = (amounts / hierarchy.surface.references).round(DECIMALS)
    return [tuple(dose) for dose in ratios[:, order].tolist()]


def _described(hierarchy: Hierarchy, order: list[int]) -> tuple[object, ...]:
    """The priors and the history, without any name, with the drugs in this order."""
    parts = [replace(part, name="") for part in hierarchy.parts]
    terms = zip(hierarchy.surface.terms, parts[len(order) :], strict=True)
    interactions = {
        (frozenset(order[drug] for drug in term.drugs), term.saturating, part)
        for term, part in terms
    }
    history = Counter(
        tuple(
            sorted(
                zip(
                    _relative(hierarchy, np.array(trial.amounts), order),
                    trial.patients,
                    trial.dlts,
                    trial.weights or (0,) * len(trial.dlts),
                    strict=True,
                )
            )
        )
        for trial in hierarchy.history
    )
    return [parts[drug] for drug in order], interactions, history
