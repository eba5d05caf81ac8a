"""Whether Markov chains have mixed, and how precise their averages are (Vehtari et al. 2021).

Every function takes draws of shape (..., chains, draws) and gives one value per quantity.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from dosefind.core.arrays import Floats

MAX_RHAT = 1.01
LEAST_ESS = 400
"""The limits that Vehtari et al. recommend for four chains."""


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    mean: Floats
    mcse: Floats
    """The Monte Carlo standard error of the mean: sd / √ESS."""
    rhat: Floats
    """Rank-normalized split R-hat: the worse of the bulk and folded versions."""
    bulk_ess: Floats
    tail_ess: Floats
    """The smaller effective sample size of the 5% and 95% quantiles."""

    def at(self, *index: int) -> dict[str, Any]:
        """The five figures of one quantity, by name."""
        return {name: float(values[index]) for name, values in vars(self).items()}


def _arviz() -> Any:
    return import_module("arviz_stats.base").array_stats


def diagnose(draws: Floats) -> Diagnostics:
    """A quantity that never varies has R-hat 1, MCSE 0 and every draw counted as effective."""
    shape = draws.shape[:-2]
    rows = [_one(np.asarray(each, dtype=float)) for each in draws.reshape(-1, *draws.shape[-2:])]
    mean, error, rhat, bulk, tail = np.array(rows).T.reshape(-1, *shape)
    return Diagnostics(mean=mean, mcse=error, rhat=rhat, bulk_ess=bulk, tail_ess=tail)


def _one(draws: Floats) -> tuple[float, ...]:
    low, high, arviz = draws.min(), draws.max(), _arviz()
    if low == high:
        return float(low), 0, 1, draws.size, draws.size
    size = float(effective_size(draws))
    estimate = float(draws.mean()), float(draws.std(ddof=1)) / size**0.5
    with np.errstate(invalid="ignore", divide="ignore"):
        if ((draws == low) | (draws == high)).all():
            # Ranking and folding only relabel two values, and they have no tails of their own.
            return *estimate, float(arviz.rhat(draws, method="split")), size, size
        return (
            *estimate,
            float(arviz.rhat(draws, method="rank")),
            float(arviz.ess(draws, method="bulk")),
            float(arviz.ess(draws, method="tail", prob=(0.05, 0.95))),
        )


def effective_size(draws: Floats) -> Floats:
    """The number of independent draws whose mean would be as precise."""
    return np.asarray(_arviz().ess(np.asarray(draws, dtype=float), method="mean"))


def mcse(draws: Floats) -> Floats:
    return np.asarray(draws.std(axis=(-2, -1), ddof=1) / np.sqrt(effective_size(draws)))


def autocorrelation(draws: Floats, lags: int) -> Floats:
    """(..., chains, lags + 1): each chain's correlation with itself at lags 0, 1, ..."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(_arviz().autocorr(np.asarray(draws, dtype=float))[..., : lags + 1])
