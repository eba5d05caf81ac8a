"""One trial under the BLRM with shifted arms.

The grid closes in on the posterior, and is then made finer until two in a row agree. The error
that is claimed is their difference, which is that of the coarser.
"""

from functools import cached_property
from math import log, sqrt
from typing import Any

import numpy as np
from scipy.special import logit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError
from dosefind.models.arms.joint import JointFit, counts_of_arm
from dosefind.models.arms.shift_grid import Grid, ShiftedCurves, times, without_each
from dosefind.models.fit import Tail, WeightedCurves
from dosefind.models.likelihood import log_likelihood
from dosefind.numerics.lagrange import neighbours
from dosefind.numerics.logistic import inverse_logit, log_p_and_q
from dosefind.numerics.sinc import share_below

TOLERANCES = (2e-5, 1e-7)
"""For each level of effort."""
REACH, FINENESS, FINER = 6.5, 4.6, 1.3
ORDER = 12
MAX_NODES = 1_500_000
MAX_ALPHAS = 2500
MAX_ROUNDS = 12
PROBES = logit(np.array([0.16, 0.33, 0.5]))
"""The cuts at which two grids are compared."""


def fit_shifted(curves: ShiftedCurves, counts: Counts, effort: int) -> JointFit:
    tolerance, fineness = TOLERANCES[effort], FINENESS + effort
    box, earlier, error = curves.box(REACH), None, 1.0
    for _ in range(MAX_ROUNDS):
        steps = curves.steps(counts.patients, fineness)
        sizes = np.diff(box)[:, 0] / steps
        excess = max(sqrt(sizes.prod() / MAX_NODES), sizes[1] / MAX_ALPHAS, 1)
        arms = _arms(Grid(curves, box, steps * excess), counts)
        beyond = np.max([arm.beyond() for arm in arms], axis=0)
        if beyond.max() > tolerance / 4:
            box, earlier = box + np.diff(box) * [-0.3, 0.3] * (beyond > tolerance / 4), None
            continue
        probes = np.concatenate([arm.probes() for arm in arms])
        if earlier is not None:
            error = float(np.abs(probes - earlier).max() + beyond.sum()) + tolerance / 100
            if error <= tolerance or excess > 1:
                break
        ends = np.array([arm.support(tolerance / 1000) for arm in arms])
        box = np.stack([ends[..., 0].min(axis=0), ends[..., 1].max(axis=0)], axis=1)
        earlier, fineness = probes, fineness * FINER
    if error > 1e-3:
        raise _out_of_reach()
    for arm in arms:
        arm.error = error
    return JointFit(curves.stack, arms, arms[0].log_evidence)


def _out_of_reach() -> InputError:
    return InputError(
        "model: the posterior of the shifts could not be integrated, so there is no answer. Check "
        "the data and the reference dose for a slip, and narrow any very wide prior."
    )


def _arms(grid: Grid, counts: Counts) -> list["ArmFit"]:
    spans, log_scale, likelihoods = grid.curves.stack.spans, 0.0, []
    for span in spans:
        rows, seen = counts_of_arm(counts, span).informative()
        logits = grid.logits((rows + span.start).tolist()).reshape(-1, grid.log_prior.size)
        logs = log_likelihood(seen, *log_p_and_q(logits)).reshape(grid.shape)
        log_scale += logs.max()
        likelihoods.append(np.exp(np.maximum(logs - logs.max(), -300)))
    kernels = grid.kernels(ORDER)
    others = without_each(np.exp(np.maximum(grid.log_prior, -300)), likelihoods, kernels)
    return [
        ArmFit(grid, arm, counts, others[arm], likelihoods[arm], kernels[arm], log_scale)
        for arm in range(len(spans))
    ]


class ArmFit(WeightedCurves):
    """The posterior of one arm's own curve."""

    method = "quadrature"

    def __init__(
        self,
        grid: Grid,
        arm: int,
        counts: Counts,
        others: Floats,
        likelihood: Floats,
        kernel: Floats | None,
        log_scale: float,
    ) -> None:
        """`others` is the prior times the other arms' likelihood, over exp(`log_scale`)."""
        self._grid, self._rows = grid, grid.curves.stack.spans[arm]
        self._shift, self._others, self._likelihood = grid.curves.shifts[arm], others, likelihood
        self._kernel, self._counts = kernel, counts_of_arm(counts, self._rows)
        masses = times(others, kernel) * likelihood
        self._total = float(masses.sum())
        if not self._total > 1e-120:
            raise _out_of_reach()
        self._masses, self.log_evidence = masses / self._total, log_scale + log(self._total)

    @cached_property
    def _common(self) -> Floats:
        """The posterior of the common curve, which the grid must hold too."""
        integrated = times(self._likelihood, None if self._kernel is None else self._kernel.T)
        return self._others * integrated / self._total

    def beyond(self) -> Floats:
        """The mass at each end of log β and of α. It does not count where every p is already 1."""
        grid, own, common = self._grid, np.abs(self._masses), np.abs(self._common)
        top = own[:, -1]
        if not (self._counts.evaluated > self._counts.dlts).any():
            clear = inverse_logit(-grid.alpha[-1] - grid.rises[self._rows].min(axis=0))
            top = top * np.minimum((1 + self._counts.patients) * clear, 1)
        low, high = own[:, 0] + common[:, 0], top + common[:, -1]
        return np.array([[own[0].sum(), own[-1].sum()], [low.sum(), high.sum()]])

    def support(self, negligible: float) -> Floats:
        """The ends of log β and of α, beyond which there is only so much mass."""
        masses, ends = np.abs(self._masses) + np.abs(self._common), []
        for axis, nodes in ((1, self._grid.log_slope), (0, self._grid.alpha)):
            kept = np.flatnonzero(masses.sum(axis=axis) > negligible)
            ends.append(nodes[np.clip(kept[[0, -1]] + [-1, 1], 0, len(nodes) - 1)])
        return np.array(ends)

    def probes(self) -> Floats:
        below = self.cdf(PROBES + np.zeros((len(self.mean), 1))).below
        return np.concatenate([self.mean, below.ravel(), [self.log_evidence]])

    @cached_property
    def _kept(self) -> tuple[Any, ...]:
        return (np.abs(self._masses) > 1e-10 / self._masses.size * 10).nonzero()

    @cached_property
    def curves(self) -> Floats:  # type: ignore[override]
        slope, alpha = self._kept
        return inverse_logit(self._grid.rises[self._rows][:, slope] + self._grid.alpha[alpha])

    @cached_property
    def masses(self) -> Floats:  # type: ignore[override]
        return np.asarray(self._masses[self._kept])

    @cached_property
    def _areas(self) -> Floats:
        """(2, log β, α): the mass up to each α, and the density. The last α is above every cut."""
        count = self._grid.shape[1]
        shares = share_below(np.zeros(1), np.arange(1.0 - count, count), 1)
        inner = self._masses[:, :-1]
        areas = inner @ shares[np.arange(count) - np.arange(count - 1)[:, None] + count - 1]
        areas[:, 0], areas[:, -1] = 0, inner.sum(axis=1)
        density = np.pad(inner[:, 1:], ((0, 0), (1, 1))) / self._grid.step
        return np.array([areas, density])

    def cdf(self, cuts: Floats, tolerance: Floats | float | None = None) -> Tail:
        grid, (slopes, count) = self._grid, self._grid.shape
        places = (cuts[:, :, None] - grid.rises[self._rows, None] - grid.alpha[0]) / grid.step
        nodes, weights = neighbours(places.clip(-ORDER, count + ORDER), ORDER)
        cells = nodes.clip(0, count - 1) + count * np.arange(slopes)[:, None]
        below, density = (
            np.einsum("dcsk,dcsk->dc", each.take(cells), weights) for each in self._areas
        )
        return Tail(below=below.clip(0, 1), density=np.maximum(density, 0), error=self.error)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        masses = np.maximum(self.masses, 0)
        return self.curves[:, rng.choice(len(masses), size, p=masses / masses.sum())]

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """α and log β are those of the common curve."""
        grid, common = self._grid, self._common
        moments = {
            "alpha": [common.sum(axis=0) @ grid.alpha**power for power in (1, 2)],
            "log_beta": [common.sum(axis=1) @ grid.log_slope**power for power in (1, 2)],
        }
        if self._shift:
            kernels = (self._shift.kernel(grid.shape[1], grid.step, ORDER, k) for k in (1, 2))
            moments["shift"] = [
                (times(self._others, kernel) * self._likelihood).sum() / self._total
                for kernel in kernels
            ]
        variances = {key: max(float(b - a * a), 0) for key, (a, b) in moments.items()}
        return {
            key: {"mean": float(moments[key][0]), "sd": sqrt(variance), "variance": variance}
            for key, variance in variances.items()
        }
