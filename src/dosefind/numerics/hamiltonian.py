"""Hamiltonian Monte Carlo (Neal 2011), with all chains advanced together.

It needs no gradient: forces are finite differences. The Metropolis step uses the density itself,
so their error costs acceptance and adds no bias. The warm-up tunes the step size and a dense
covariance. After it both are fixed, and the chains are independent.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dosefind.core.arrays import Floats

DIFFERENCE = 1e-6
"""The step of the finite differences."""
JITTER = 0.25, 1.25
"""Each trajectory's step is the tuned one times a uniform number in this range. The short ones let
a chain leave a corner in which the usual step is always refused."""
MAX_LEAPS = 32
DIVERGENT = 1000
"""A trajectory has diverged if its energy rises by more than this, as in Stan."""


@dataclass(frozen=True, kw_only=True)
class Chains:
    draws: Floats
    """(parameters, chains, draws), without the warm-up."""
    divergences: int
    """Trajectories after the warm-up that met curvature too sharp for their step."""


def sample_hamiltonian(
    log_density: Callable[[Floats], Floats],
    start: Floats,
    rng: np.random.Generator,
    *,
    draws: int,
    warmup: int,
    target_accept: float,
    path: float = 2.0,
) -> Chains:
    """`start` is (parameters, chains), and `log_density` takes any number of such columns.

    `path` is the length of a trajectory, in posterior standard deviations. A log density that is
    not finite marks a point outside the support.
    """
    size, chains = start.shape
    offsets = DIFFERENCE * np.eye(size, size + 1, 1)[:, :, None]

    def with_slope(points: Floats) -> tuple[Floats, Floats]:
        values = log_density((points[:, None] + offsets).reshape(size, -1)).reshape(-1, chains)
        return values[0], (values[1:] - values[0]) / DIFFERENCE

    total = warmup + draws
    jitters, momenta = rng.uniform(*JITTER, (total, chains)), rng.normal(size=(total, size, chains))
    allowed_rises = rng.exponential(size=(total, chains))
    kept, rises = np.empty((size, chains, total)), np.empty((total, chains))
    root: Floats = np.eye(size)
    point, step, log_steps = start, 0.1, []
    with np.errstate(all="ignore"):
        value, slope = with_slope(start)
        for turn in range(total):
            steps, moved, new_slope = step * jitters[turn], point, slope
            momentum, kick = momenta[turn], steps / 2
            for _ in range(min(int(path / step) + 1, MAX_LEAPS)):
                momentum = momentum + kick * (root.T @ new_slope)
                moved, kick = moved + steps * (root @ momentum), steps
                new_value, new_slope = with_slope(moved)
            momentum = momentum + steps / 2 * (root.T @ new_slope)
            rise = (momentum**2 - momenta[turn] ** 2).sum(axis=0) / 2 + value - new_value
            rises[turn] = rise = np.where(np.isfinite(rise), rise, np.inf)
            taken = rise < allowed_rises[turn]
            point, value = np.where(taken, moved, point), np.where(taken, new_value, value)
            slope, kept[:, :, turn] = np.where(taken, new_slope, slope), point
            if turn < warmup:
                accepted = float(np.exp(-np.maximum(rise, 0)).mean())
                log_steps.append(np.log(step) + accepted - target_accept)
                # The tuning jumps about, so the step that is kept is an average of its last ones.
                step = np.exp(
                    log_steps[-1] if turn + 1 < warmup else np.mean(log_steps[-turn // 4 :])
                )
            if turn in (warmup // 6, warmup // 3, 2 * warmup // 3):
                root = _covariance_root(kept[:, :, turn // 2 : turn].reshape(size, -1))
    divergences = int((rises[warmup:] > DIVERGENT).sum())
    return Chains(draws=np.ascontiguousarray(kept[:, :, warmup:]), divergences=divergences)


def _covariance_root(points: Floats) -> Floats:
    """Correlations are shrunk towards 0, the more so the fewer points there are per parameter."""
    size, count = points.shape
    covariance, shrinkage = np.atleast_2d(np.cov(points)), size / (size + count)
    diagonal = np.diag(covariance.diagonal() + 1e-12)
    return np.asarray(np.linalg.cholesky((1 - shrinkage) * covariance + shrinkage * diagonal))
