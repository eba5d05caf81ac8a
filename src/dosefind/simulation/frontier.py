"""Trials between cohorts, with every outcome known. Equal ones are merged and decided once."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dosefind.core.arrays import Bools, Ints
from dosefind.core.errors import InputError
from dosefind.core.states import NO_DOSE, States
from dosefind.design.design import Design
from dosefind.rules.plan import Plan

MAX_SIMULATED_PATIENTS = 1000
"""In one simulated trial. The number of paths to a state, under 2¹⁰⁰⁰, then fits a float."""


def most_patients(design: Design) -> int:
    """`stop.max_patients`, which a simulated trial must have."""
    most = design.plan.max_patients
    if most is None:
        raise InputError(
            f"{design.source}, stop.max_patients: is missing, so a simulated trial might never "
            "end. Add it under [stop], as in max_patients = 30."
        )
    if most > MAX_SIMULATED_PATIENTS:
        raise InputError(
            f"{design.source}, stop.max_patients: {most:,} passes the limit of "
            f"{MAX_SIMULATED_PATIENTS:,} for a simulated trial. Lower it."
        )
    return most


def next_sizes(plan: Plan, states: States, drawn: Ints | int | None = None) -> Ints:
    """The size of each next cohort. One that is `drawn` at random does not apply in a run-in."""
    if drawn is None:
        return plan.next_size(states)
    in_run_in = ~states.dlts.any(axis=0) & (plan.run_in is not None)
    return plan.next_size(states, np.where(in_run_in, plan.usual_size(states), drawn))


@cache
def _multipliers(doses: int) -> NDArray[np.uint64]:
    return np.random.PCG64(0).random_raw((2, doses))


class Frontier(NamedTuple):
    counts: Ints
    """(2 × doses, states): patients, then DLTs."""
    last: Ints
    """Twice the current dose's row, plus 1 if the last cohort was toxic."""
    tags: NDArray[np.uint64]
    """A hash of the counts. It only brings equal states together; the counts decide equality."""

    @classmethod
    def start(cls, doses: int) -> "Frontier":
        last = np.array([2 * NO_DOSE], np.int32)
        return cls(np.zeros((2 * doses, 1), np.int16), last, np.zeros(1, np.uint64))

    @classmethod
    def joined(cls, parts: Sequence["Frontier"]) -> "Frontier":
        if len(parts) == 1:
            return parts[0]
        return cls._make(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))

    @property
    def size(self) -> int:
        return len(self.tags)

    @property
    def states(self) -> States:
        patients, dlts = self.counts.reshape(2, len(self.counts) // 2, self.size)
        return States(patients, dlts, patients, (self.last >> 1).astype(int), (self.last & 1) > 0)

    def take(self, states: Ints) -> "Frontier":
        return Frontier._make(array.take(states, axis=-1) for array in self)

    def after(self, plan: Plan, parents: Ints, dose: Ints, size: Ints, dlts: Ints) -> "Frontier":
        """Each of `parents` once it has had a cohort of that size and DLTs at that dose."""
        doses = len(self.counts) // 2
        counts = self.counts.take(parents, axis=1)
        cells = dose * len(parents) + np.arange(len(parents))
        counts[:doses].ravel()[cells] += size.astype(np.int16)
        counts[doses:].ravel()[cells] += dlts.astype(np.int16)
        per_patient, per_dlt = _multipliers(doses).take(dose, axis=1)
        added = per_patient * size.astype(np.uint64) + per_dlt * dlts.astype(np.uint64)
        last = (2 * dose + plan.toxic_cohort(size, dlts)).astype(np.int32)
        return Frontier(counts, last, self.tags.take(parents) + added)

    def merged(self) -> tuple["Frontier", Ints]:
        """The distinct states, and the place of each state among them.

        States with the same counts end up side by side, so that they can share one posterior. A
        clash of hashes can only leave two equal states unmerged.
        """
        # One sort of plain integers: the hash, then `last`, then the state's own index.
        index_bits, last_bits = self.size.bit_length(), len(self.counts).bit_length()
        keys = self.tags >> (index_bits + last_bits) << last_bits | self.last.astype(np.uint64)
        keys = keys << index_bits | np.arange(self.size, dtype=np.uint64)
        keys.sort()
        order = (keys & ((1 << index_bits) - 1)).view(np.int64)
        counts, last = self.counts.take(order, axis=1), self.last.take(order)
        first: Bools = np.ones(self.size, dtype=bool)
        first[1:] = (counts[:, 1:] != counts[:, :-1]).any(axis=0) | (last[1:] != last[:-1])
        places = np.empty(self.size, dtype=int)
        places[order] = first.cumsum() - 1
        kept = first.nonzero()[0]
        return Frontier(counts.take(kept, axis=1), last[kept], self.tags[order[kept]]), places
