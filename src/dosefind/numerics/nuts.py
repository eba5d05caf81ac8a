"""The No-U-Turn sampler (Hoffman and Gelman 2014), as nutpie implements it."""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from dosefind.core.arrays import Floats

LogDensity: TypeAlias = Callable[[Floats], tuple[float, Floats]]
"""At one point: the log density, up to a constant, and its gradient."""

Start: TypeAlias = Callable[[np.random.Generator], Floats]
"""Draws the first point of a chain."""

MAX_DOUBLINGS = 7
"""Of a trajectory. Longer ones cost more than they gain in a posterior of a few parameters."""


class Chains(NamedTuple):
    draws: Floats
    """(parameters, chains, draws), without the warm-up."""
    divergences: int
    """Trajectories after the warm-up that met curvature too sharp for their step."""


def sample_nuts(
    log_density: LogDensity,
    start: Start,
    rng: np.random.Generator,
    *,
    draws: int = 1000,
    warmup: int = 400,
    chains: int = 4,
    target_accept: float = 0.9,
) -> Chains:
    """Run independent chains, each from its own start. The same `rng` gives the same draws.

    A log density that is not finite marks a point outside the support.
    """
    with warnings.catch_warnings():
        # ArviZ, which nutpie imports, announces its next version.
        warnings.simplefilter("ignore", FutureWarning)
        import nutpie
        import pyarrow  # type: ignore[import-untyped]
        from nutpie.compiled_pyfunc import from_pyfunc

    size = len(start(np.random.default_rng(0)))
    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *_: lambda point: {"point": point},
        [np.dtype(float)],
        [(size,)],
        ["point"],
        make_initial_point_fn=lambda seed: start(np.random.default_rng(seed)),
    )
    trace = nutpie.sample(
        model,
        draws=draws,
        tune=warmup,
        chains=chains,
        cores=1,  # The density holds Python's global lock, so more threads would only queue.
        seed=int(rng.integers(2**63)),
        target_accept=target_accept,
        maxdepth=MAX_DOUBLINGS,
        progress_bar=False,
        return_raw_trace=True,
    )
    points, statistics = trace.get_arrow_trace()
    values = [pyarrow.array(chain.column("point")).flatten().to_numpy() for chain in points]
    kept = np.array(values).reshape(chains, -1, size)[:, warmup:]
    diverged = sum(chain.column("diverging").to_numpy()[warmup:].sum() for chain in statistics)
    return Chains(np.ascontiguousarray(kept.transpose(2, 0, 1)), int(diverged))
