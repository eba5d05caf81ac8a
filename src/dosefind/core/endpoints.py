"""What a patient can show, and the likelihood of what patients showed.

A trial's known outcomes are kept as tallies: an array of (tallies, doses) for one trial, or of
(tallies, doses, trials) for many. With n_k(d) patients who had outcome k at dose d,

    log L = Σ_k Σ_d n_k(d) log P(k | d)

which is one matrix product. It has no multinomial coefficients.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from scipy.special import gammaln

from dosefind.core.arrays import Bools, Floats, Ints

IMPOSSIBLE = -1e200
"""Stands for log 0, so that an impossible outcome that nobody had still adds 0."""


class Endpoint(ABC):
    """The outcomes that a patient can have, each of which excludes the others."""

    tallies: ClassVar[tuple[str, ...]]
    """What is counted at each dose. The first two are always "evaluated" and "dlts"."""
    letters: ClassVar[str]
    """A letter for each outcome, in the order in which the methods give them: a DLT first."""

    rates: ClassVar[tuple[str, ...]]
    """The rows of a scenario that it needs. Several are stacked on a first axis of the rates."""

    @property
    def fitted(self) -> "Endpoint":
        """What the models see of it. Its tallies are the first of these."""
        return self

    @abstractmethod
    def ways(self, sizes: Ints) -> Ints:
        """How many different tallies so many patients can show."""

    @abstractmethod
    def numbered(self, numbers: Ints) -> Ints:
        """Those ways by number, without the first tally. 0 is no event, and the last all DLTs."""

    @abstractmethod
    def by_outcome(self, tallies: Ints) -> Sequence[Ints]:
        """For each outcome, the patients who had it: (doses,) or (doses, trials)."""

    @abstractmethod
    def log_probabilities(self, rates: Floats) -> Sequence[Floats]:
        """For each outcome, its finite log probability under these rates: (doses, curves)."""

    @abstractmethod
    def cohort_outcomes(self, size: int) -> Ints:
        """(tallies, outcomes): everything that so many patients can show, fewest DLTs first."""

    @abstractmethod
    def draw(self, tolerances: Floats, rates: Floats) -> Sequence[Bools]:
        """For each tally after the first, whether each patient adds to it.

        A patient's tolerance is a uniform random number, and the rates are those at their dose.
        """

    def log_ways(self, tallies: Ints) -> Floats:
        """The log of the multinomial coefficient: in how many orders the outcomes could come."""
        ways = gammaln(tallies[0] + 1)
        for patients in self.by_outcome(tallies):
            ways = ways - gammaln(patients + 1)
        return np.asarray(ways)

    def branches(self, sizes: Ints) -> tuple[Ints, Ints]:
        """Every outcome of a cohort of each size: the place of its size, and its tallies."""
        tables = {size: self.cohort_outcomes(size) for size in np.unique(sizes).tolist()}
        each = [tables[size] for size in sizes.tolist()]
        return np.arange(len(sizes)).repeat([table.shape[1] for table in each]), np.hstack(each)

    def nobody(self, *shape: int) -> Ints:
        """The tallies before any patient, for so many doses, or doses and trials."""
        return np.zeros((len(self.tallies), *shape), dtype=int)

    def log_likelihood(self, tallies: Ints, logs: Sequence[Floats]) -> Floats:
        """(curves,) or (curves, trials). `logs` is as `log_probabilities` gives it."""
        patients = self.by_outcome(tallies)
        if tallies.ndim > 2:
            return np.asarray(np.concatenate(logs).T @ np.concatenate(patients, dtype=float))
        # One trial has many curves. An outcome at a time spares a copy of them.
        terms = [n.astype(float) @ log for n, log in zip(patients, logs, strict=True)]
        return np.asarray(sum(terms[1:], terms[0]))

    def best_log_likelihood(self, tallies: Ints) -> Floats:
        """The most that any curve can reach: that of the observed rates themselves."""
        patients = np.array(self.by_outcome(tallies))
        rates = np.maximum(patients, 1) / np.maximum(tallies[0], 1)
        return np.asarray((patients * np.log(rates)).sum(axis=(0, 1)))


class Binary(Endpoint):
    """A DLT (T), with probability p, or none (N)."""

    tallies = ("evaluated", "dlts")
    letters = "TN"
    rates = ("dlt",)

    def ways(self, sizes: Ints) -> Ints:
        return sizes + 1

    def numbered(self, numbers: Ints) -> Ints:
        return numbers[None]

    def by_outcome(self, tallies: Ints) -> tuple[Ints, Ints]:
        return tallies[1], tallies[0] - tallies[1]

    def log_probabilities(self, rates: Floats) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(rates), IMPOSSIBLE), np.maximum(np.log1p(-rates), IMPOSSIBLE)

    def cohort_outcomes(self, size: int) -> Ints:
        return np.array([np.full(size + 1, size), np.arange(size + 1)])

    def draw(self, tolerances: Floats, rates: Floats) -> tuple[Bools]:
        return (tolerances < rates,)


class Graded(Endpoint):
    """A DLT (T), a moderate event (M), which is grade 2 or more and no DLT, or neither (N).

    The rates are those of T and of M, stacked.
    """

    tallies = ("evaluated", "dlts", "moderates")
    letters = "TMN"
    rates = ("dlt", "moderate")

    def ways(self, sizes: Ints) -> Ints:
        return (sizes + 1) * (sizes + 2) // 2

    def numbered(self, numbers: Ints) -> Ints:
        # The way with e events, of which y are DLTs, has the number e (e + 1) / 2 + y.
        events = ((np.sqrt(8 * numbers + 1) - 1) // 2).astype(int)
        dlts = numbers - events * (events + 1) // 2
        return np.array([dlts, events - dlts])

    def by_outcome(self, tallies: Ints) -> tuple[Ints, Ints, Ints]:
        return tallies[1], tallies[2], tallies[0] - tallies[1] - tallies[2]

    def log_probabilities(self, rates: Floats) -> list[Floats]:
        with np.errstate(divide="ignore"):
            chances = *rates, np.maximum(1 - rates[0] - rates[1], 0)
            return [np.maximum(np.log(chance), IMPOSSIBLE) for chance in chances]

    def cohort_outcomes(self, size: int) -> Ints:
        dlts, events = np.triu_indices(size + 1)
        return np.array([np.full(len(dlts), size), dlts, events - dlts])

    def draw(self, tolerances: Floats, rates: Floats) -> tuple[Bools, Bools]:
        dlt = tolerances < rates[0]
        return dlt, ~dlt & (tolerances < rates[0] + rates[1])


class GradeTriggers(Graded):
    """The same outcomes, where only the rules count moderate events and the models see DLTs."""

    @property
    def fitted(self) -> Endpoint:
        return BINARY


BINARY, GRADED, GRADE_TRIGGERS = Binary(), Graded(), GradeTriggers()


def no_dlt_yet(weight: Floats | float, p: Floats | float) -> Floats:
    """1 − w p: the likelihood of a patient who is a weight w into the window, without a DLT so far.

    p is the DLT rate at that patient's dose (Cheung and Chappell 2000).
    """
    return np.asarray(1 - weight * p)
