"""A posterior over the rows of all arms, and each arm's part of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import show
from dosefind.core.stack import Stack
from dosefind.models.fit import Fit, Tail
from dosefind.models.posterior import Posterior


class JointModel:
    """Marks a model of several arms. What holds for the curve of its base class need not for it."""


def stack_of(ladder: Ladder) -> Stack:
    if not isinstance(ladder, Stack):
        raise InputError(
            "design: this is one arm of a design, and its model needs the patients of every arm. "
            "Give the whole design."
        )
    return ladder


def unknown_arms(key: str, names: Iterable[str], stack: Stack) -> Iterator[tuple[str, str]]:
    for name in names:
        if name not in stack.names:
            yield key, f"there is no arm named {show(name)}. Write one of {show(stack.names)}."


def counts_of_arm(counts: Counts, rows: slice) -> Counts:
    own = (each for each in counts.partial if rows.start <= each.row < rows.stop)
    partial = tuple(replace(each, row=each.row - rows.start) for each in own)
    return replace(counts, tallies=counts.tallies[:, rows], partial=partial)


def posterior_of_arm(joint: Posterior, arm: int) -> Posterior:
    """The same models with the same weights, at one arm's doses."""
    fits = tuple(fit.arms[arm] for fit in joint.fits if isinstance(fit, JointFit))
    ladder = stack_of(joint.ladder).arms[arm].ladder
    return Posterior(ladder, joint.models, fits, joint.prior_weights, joint.combine)


class JointFit(Fit):
    """Each arm's own posterior given the patients of all, one after the other."""

    def __init__(self, stack: Stack, arms: Sequence[Fit], log_evidence: float) -> None:
        self.arms, self._spans, self.log_evidence = arms, stack.spans, log_evidence
        self.method = arms[0].method

    def _joined(self, of: Callable[[Fit], Floats]) -> Floats:
        return np.concatenate([of(arm) for arm in self.arms])

    @property
    def error(self) -> float:  # type: ignore[override]
        return max(arm.error for arm in self.arms)

    @cached_property
    def mean(self) -> Floats:
        return self._joined(lambda arm: arm.mean)

    @cached_property
    def variance(self) -> Floats:
        return self._joined(lambda arm: arm.variance)

    @property
    def plugin(self) -> Floats:
        return self._joined(lambda arm: arm.plugin)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"arms": [arm.parameters for arm in self.arms]}

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        tails = [
            arm.cdf(cuts[rows], tolerance[rows] if isinstance(tolerance, np.ndarray) else tolerance)
            for arm, rows in zip(self.arms, self._spans, strict=True)
        ]
        return Tail(
            below=np.vstack([tail.below for tail in tails]),
            density=np.vstack([tail.density for tail in tails]),
            error=max(tail.error for tail in tails),
        )

    def predictive(self, size: int) -> Floats:
        return self._joined(lambda arm: arm.predictive(size))

    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        raise NotImplementedError("Ask each arm.")

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        raise NotImplementedError("Ask each arm: how their curves vary together is not kept.")


class SomeRows(Fit):
    """One arm's part of a fit that treats the rows of all arms alike."""

    def __init__(self, whole: Fit, rows: slice) -> None:
        self._whole, self._rows = whole, rows
        self.method, self.log_evidence, self.error = whole.method, whole.log_evidence, whole.error

    @property
    def mean(self) -> Floats:
        return self._whole.mean[self._rows]

    @property
    def variance(self) -> Floats:
        return self._whole.variance[self._rows]

    @property
    def plugin(self) -> Floats:
        return self._whole.plugin[self._rows]

    @property
    def parameters(self) -> dict[str, Any]:
        return self._whole.parameters

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        every = np.zeros((len(self._whole.mean), cuts.shape[1]))
        every[self._rows] = cuts
        tail = self._whole.cdf(every)
        return replace(tail, below=tail.below[self._rows], density=tail.density[self._rows])

    def predictive(self, size: int) -> Floats:
        return self._whole.predictive(size)[self._rows]

    def count_tails(self, rows: Ints, patients: Ints, dlts: Ints) -> Floats:
        return self._whole.count_tails(rows + self._rows.start, patients, dlts)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        return self._whole.draw(rng, size)[self._rows]
