"""A marginal likelihood from posterior draws, by bridge sampling (Meng and Wong 1996)."""

from collections.abc import Callable
from math import hypot, log, pi, sqrt

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.numerics.diagnostics import mcse


def bridge(
    log_joint: Callable[[Floats], Floats], draws: Floats, rng: np.random.Generator
) -> tuple[float, float]:
    """log m and its standard error (Frühwirth-Schnatter 2004), from (parameters, chains, draws).

    A normal density g is fitted to the first half of each chain. With r = likelihood × prior / g,
    m solves E_g[r / (r + m)] = E_posterior[m / (r + m)]. Both terms are bounded, so no draw can
    dominate as it can in importance sampling.
    """
    size, chains, length = draws.shape
    fitted, held = (half.reshape(size, -1) for half in np.split(draws, [length // 2], axis=2))
    centre, spread = fitted.mean(axis=1, keepdims=True), np.atleast_2d(np.cov(fitted))
    root = np.linalg.cholesky(spread + np.diag(1e-9 * spread.diagonal() + 1e-30))
    constant = np.log(root.diagonal()).sum() + size * log(2 * pi) / 2

    def log_ratio(points: Floats) -> Floats:
        z = np.linalg.solve(root, points - centre)
        return np.asarray(log_joint(points) + (z * z).sum(axis=0) / 2 + constant)

    posterior, normal = log_ratio(held), log_ratio(centre + root @ rng.standard_normal(held.shape))
    estimate = float(np.median(posterior))
    for _ in range(200):
        above, below = expit(normal - estimate) + 1e-100, expit(estimate - posterior) + 1e-100
        estimate += (step := log(above.mean() / below.mean()))
        if abs(step) < 1e-10:
            break
    from_normal = above.std() / above.mean() / sqrt(above.size)
    return estimate, hypot(from_normal, mcse(below.reshape(chains, -1)) / below.mean())
