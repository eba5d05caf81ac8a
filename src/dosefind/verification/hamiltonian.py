"""Hamiltonian Monte Carlo (Neal 2011) on many chains at once, for a density without a gradient.

Forces are finite differences. The Metropolis step uses the density itself, so their error costs
acceptance and adds no bias.
"""

from collections.abc import Callable

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.numerics.nuts import Chains

NUDGE = 1e-6
PATH = 2.0
"""The length of a trajectory, in posterior standard deviations."""
MAX_LEAPS = 32
DIVERGENT = 1000


def sample_hamiltonian(
    log_density: Callable[[Floats], Floats],
    start: Floats,
    rng: np.random.Generator,
    draws: int,
    target_accept: float,
) -> Chains:
    """`start` is (parameters, chains), and `log_density` takes points of that layout."""
    size, chains = start.shape
    nudges = NUDGE * np.eye(size, size + 1, 1)[:, :, None]

    def with_slope(points: Floats) -> tuple[Floats, Floats]:
        values = log_density((points[:, None] + nudges).reshape(size, -1)).reshape(-1, chains)
        return values[0], (values[1:] - values[0]) / NUDGE

    warmup = max(200, draws // 3)
    kept, divergences = np.empty((size, chains, warmup + draws)), 0
    point, (value, slope), step = start, with_slope(start), 0.1
    root: Floats = np.eye(size)
    for turn in range(warmup + draws):
        # Some short steps let a chain leave a corner in which the usual one is always refused.
        steps = step * rng.uniform(0.25, 1.25, chains)
        momentum = rng.standard_normal((size, chains))
        energy = (momentum * momentum).sum(axis=0) / 2 - value
        moved, new_value, new_slope = point, value, slope
        with np.errstate(all="ignore"):
            for _ in range(min(int(PATH / step) + 1, MAX_LEAPS)):
                momentum = momentum + steps / 2 * (root.T @ new_slope)
                moved = moved + steps * (root @ momentum)
                new_value, new_slope = with_slope(moved)
                momentum = momentum + steps / 2 * (root.T @ new_slope)
            loss = (momentum * momentum).sum(axis=0) / 2 - new_value - energy
        loss = np.where(np.isfinite(loss), loss, np.inf)
        taken = rng.exponential(size=chains) > loss
        point, value = np.where(taken, moved, point), np.where(taken, new_value, value)
        slope, kept[:, :, turn] = np.where(taken, new_slope, slope), point
        if turn >= warmup:
            divergences += int((loss > DIVERGENT).sum())
            continue
        accepted = float(np.exp(-np.maximum(loss, 0)).mean())
        step *= np.exp((accepted - target_accept) * (0.3 if turn > 0.85 * warmup else 1))
        if turn in (warmup // 6, warmup // 3, 2 * warmup // 3):
            spread = np.atleast_2d(np.cov(kept[:, :, turn // 2 : turn].reshape(size, -1)))
            root = np.linalg.cholesky(spread + 1e-6 * np.diag(spread.diagonal() + 1e-6))
    return Chains(np.ascontiguousarray(kept[:, :, warmup:]), divergences)
