"""Where a batch of trials stands, and how it advances. A live trial is a batch of one.

Arrays are (doses, trials) or (trials,). A dose is its row in the ladder; −1 is no dose.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dosefind.core.arrays import Batched, Bools, Ints, Scalar
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.joint import JOINT
from dosefind.core.ladder import RELATIVE, Ladder
from dosefind.core.responses import Unpaired

NO_DOSE = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class States(Batched):
    """All that a rule may use. Patients who are not evaluable count nowhere."""

    tallies: Ints
    """(tallies, doses, trials): the known outcomes, as the endpoint counts them."""
    current: Ints
    """The dose that the rules count from, and −1 before the first patient. It is the last dose
    given, unless nobody there is evaluated or pending; then it is the highest where somebody is."""
    toxic_cohort: Bools
    """`is_toxic` of the last cohort at the current dose that has a known outcome."""
    pending: Ints | None = None
    """Patients whose outcome is not known yet. Like those below, it is None if there are none."""
    partial: Partial | None = None
    """The pending and off-study patients who count in the likelihood by their follow-up."""
    off_study: Ints | None = None
    """Under [followup], patients who left within the window. Nobody waits for them."""
    moderate_so_far: Ints | None = None
    """(trials,): moderate events in patients who are not among the evaluated."""
    backfill: Ints | None = None
    """The evaluated and pending patients who are backfill."""
    backfill_pending: Ints | None = None
    """Those of them who are pending."""
    backfill_off_study: Ints | None = None
    """The off-study patients who are backfill."""
    last_given: Ints | None = None
    """The last dose given, if in any of the trials nobody there is evaluated or pending."""
    unpaired: Ints | None = None
    """(`Unpaired`, doses, trials): with [efficacy], patients of whom just one outcome is known."""
    endpoint: Endpoint = BINARY

    @classmethod
    def empty(
        cls, endpoint: Endpoint, doses: int, trials: int = 1, dtype: DTypeLike = int
    ) -> "States":
        """Before the first patient."""
        return cls(
            tallies=endpoint.nobody(doses, trials).astype(dtype),
            current=np.full(trials, NO_DOSE),
            toxic_cohort=np.zeros(trials, dtype=bool),
            endpoint=endpoint,
        )

    def __len__(self) -> int:
        return len(self.current)

    @property
    def evaluated(self) -> Ints:
        """Patients with a known outcome."""
        evaluated: Ints = self.tallies[0]
        return evaluated

    @property
    def dlts(self) -> Ints:
        dlts: Ints = self.tallies[1]
        return dlts

    @property
    def moderate_events(self) -> Ints:
        """(trials,): patients with an event of grade 2 or more and no DLT. It needs grades."""
        events: Ints = self.tallies[self.endpoint.tallies.index("moderates")].sum(axis=0)
        return events if self.moderate_so_far is None else events + self.moderate_so_far

    @property
    def unpaired_counts(self) -> Ints:
        """`unpaired`, as an array even if there are none."""
        if self.unpaired is None:
            return np.zeros((len(Unpaired), *self.dlts.shape), dtype=self.dlts.dtype)
        return self.unpaired

    @property
    def response_tallies(self) -> Ints:
        """(2, doses, trials): the patients whose response outcome is known, and the responses."""
        if self.unpaired is None:
            return self.tallies[:3:2]
        dlt, no_dlt, response, no_response = self.unpaired
        assessed = self.evaluated - dlt - no_dlt + response + no_response
        return np.array([assessed, self.tallies[2] + response])

    @property
    def fitted_tallies(self) -> Ints:
        """Those that the models see."""
        if self.endpoint is JOINT:
            return np.concatenate([self.tallies, self.unpaired_counts])
        return self.tallies[: len(self.endpoint.fitted.tallies)]

    @property
    def awaited(self) -> Ints:
        """Pending patients, as an array even if there are none."""
        return np.zeros_like(self.evaluated) if self.pending is None else self.pending

    @property
    def evaluable(self) -> Ints:
        """Evaluated and pending patients."""
        return self.evaluated if self.pending is None else self.evaluated + self.pending

    @property
    def given(self) -> Ints:
        """Evaluated, pending and off-study patients: all who take a place in the trial."""
        return self.evaluable if self.off_study is None else self.evaluable + self.off_study

    @property
    def in_cohorts(self) -> Ints:
        """(trials,): those patients over all doses, without backfill."""
        patients = total(self.given if self.backfill is None else self.given - self.backfill)
        return (
            patients
            if self.backfill_off_study is None
            else patients - total(self.backfill_off_study)
        )

    @property
    def evaluated_in_cohorts(self) -> Ints:
        """Those of them with a known outcome."""
        if self.backfill is None:
            return total(self.evaluated)
        pending = 0 if self.backfill_pending is None else self.backfill_pending
        return total(self.evaluated - self.backfill + pending)

    @property
    def last_dose(self) -> Ints:
        """The dose of the last cohort, as it was given. An action is a move from this."""
        return self.current if self.last_given is None else self.last_given

    @cached_property
    def _current_cells(self) -> Ints:
        return np.multiply(self.current, len(self), dtype=int) + np.arange(len(self))

    def here(self, by_dose: NDArray[Scalar]) -> NDArray[Scalar]:
        """Each trial's value at its current dose."""
        return by_dose.take(self._current_cells)

    def counts(self, trial: int = 0) -> Counts:
        """One of the trials, as a model takes it."""
        partial = self.partial.of_trial(trial) if self.partial else ()
        tallies = self.fitted_tallies[..., trial].astype(int)
        return Counts(tallies=tallies, partial=partial, endpoint=self.endpoint.fitted)

    def counted_from_tested(self, ladder: Ladder, start: int) -> "States":
        """Put `current` right where it is a dose at which nobody is evaluated or pending."""
        tested, last = self.evaluable > 0, self.current
        untested = (last >= 0) & ~at(tested, last)
        if not untested.any():
            return self
        highest = np.where(tested, np.arange(len(ladder))[:, None], NO_DOSE).max(axis=0)
        instead = np.where(highest < 0, np.where(ladder.at_most[last, start], last, start), highest)
        return replace(self, current=np.where(untested, instead, last), last_given=last)

    def after(self, parents: Ints, dose: Ints, outcomes: Ints, target: float) -> "States":
        """Each of `parents`, once it has had a cohort at that dose with those outcomes.

        `outcomes` is (tallies, parents). This is the one step by which any trial advances.
        """
        states = self.take(parents)
        cells = dose * len(parents) + np.arange(len(parents))
        for tally, added in zip(states.tallies, outcomes, strict=True):
            tally.ravel()[cells] += added.astype(tally.dtype, copy=False)
        toxic = is_toxic(outcomes[0], outcomes[1], target)
        return replace(states, current=dose, toxic_cohort=toxic, last_given=None)

    def distinct(self) -> tuple["States", Ints]:
        """The distinct states, and the place of each trial among them.

        No patient may count by follow-up. Trials with the same counts end up side by side, so that
        they can share one posterior. A hash brings them together, but the counts decide equality: a
        clash can only leave two equal states apart.
        """
        counts, last = self.tallies.reshape(-1, len(self)), 2 * self.current + self.toxic_cohort
        hashes, last_bits = hashed(counts), (2 * len(self.dlts)).bit_length()
        optional = [self.pending, self.off_study, self.moderate_so_far, self.last_given]
        optional += [self.backfill, self.backfill_pending, self.backfill_off_study]
        optional += [] if self.unpaired is None else [*self.unpaired]
        if others := [each for each in optional if each is not None]:
            rest = np.vstack(others, dtype=counts.dtype)
            last = last << 8 | (hashed(rest) >> 56).view(np.int64)
            counts, last_bits = np.vstack([counts, rest]), last_bits + 8
        # One sort of plain integers: the hash, then `last`, then the trial's own index.
        index_bits = len(self).bit_length()
        keys = hashes >> (index_bits + last_bits) << last_bits | last.astype(np.uint64)
        keys = keys << index_bits | np.arange(len(self), dtype=np.uint64)
        keys.sort()
        order = (keys & ((1 << index_bits) - 1)).view(np.int64)
        first = differs_from_previous(counts.take(order, axis=1))
        first |= differs_from_previous(last.take(order)[None])
        places = np.empty(len(self), dtype=int)
        places[order] = first.cumsum() - 1
        return self.take(order[first]), places


def total(by_dose: Ints) -> Ints:
    """Over the doses. Narrow numbers stay narrow, which is several times faster."""
    return np.asarray(by_dose.sum(axis=0, dtype=by_dose.dtype))


def hashed(counts: Ints) -> NDArray[np.uint64]:
    """A hash of each column of (counts, trials)."""
    return np.asarray(np.einsum("c,ct->t", _multipliers(len(counts)), counts)).view(np.uint64)


@cache
def _multipliers(count: int) -> Ints:
    return np.random.PCG64(0).random_raw(count).view(np.int64)


def distinct_tallies(tallies: Ints) -> tuple[Ints, Ints]:
    """The distinct data sets among (tallies, doses, trials), and each trial's place among them."""
    counts, index_bits = tallies.reshape(-1, tallies.shape[-1]), tallies.shape[-1].bit_length()
    hashes = np.einsum("c,ct->t", _multipliers(len(counts)), counts).view(np.uint64)
    keys = hashes >> index_bits << index_bits | np.arange(len(hashes), dtype=np.uint64)
    order = (np.sort(keys) & ((1 << index_bits) - 1)).view(np.int64)
    first, places = differs_from_previous(counts.take(order, axis=1)), np.empty_like(order)
    places[order] = first.cumsum() - 1
    return tallies.take(order[first], axis=-1), places


def differs_from_previous(counts: Ints) -> Bools:
    """For each column of (counts, trials). The first always does."""
    differs = np.ones(counts.shape[1], dtype=bool)
    differs[1:] = (counts[:, 1:] != counts[:, :-1]).any(axis=0)
    return differs


def is_toxic(evaluated: Ints | int, dlts: Ints | int, target: float) -> Bools:
    """Did a cohort's DLTs / known outcomes reach the target?"""
    return np.asarray((dlts > 0) & (dlts >= target * (1 - RELATIVE) * evaluated))


def at(values: NDArray[Scalar], rows: Ints) -> NDArray[Scalar]:
    """Each trial's value at its own row."""
    return values.take(np.multiply(rows, values.shape[1], dtype=int) + np.arange(len(rows)))
