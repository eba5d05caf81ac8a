"""What an independent statement of a model must give.

A route reads the settings of its model as the user wrote them, and calls none of its methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.numerics.hamiltonian import Chains, sample_hamiltonian
from dosefind.verification.bridge import bridge
from dosefind.verification.integration import Integrals, Integrator, Points, Surface

Method: TypeAlias = Literal["grid", "adaptive"]
CHAINS = 4


@dataclass(frozen=True, kw_only=True)
class Probe:
    """A point at which to compare likelihoods."""

    parameter: Floats
    """As `dosefind.likelihood` takes it."""
    curve: Floats


class Route(ABC):
    """Built as `Route(model, ladder, patients)`."""

    sampler: ClassVar[str] = "Hamiltonian Monte Carlo"
    grid: ClassVar[str] = ""
    """How it integrates on a grid, if not as a `Surface`."""
    names: tuple[str, ...]
    """Of the parameters that are sampled."""

    @abstractmethod
    def curves(self, points: Points) -> Floats:
        """p at each dose, on a new first axis, from an array of values for each parameter."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, draws: int, target_accept: float) -> Chains: ...

    @abstractmethod
    def log_evidence(self, draws: Floats, rng: np.random.Generator) -> tuple[float, float]:
        """The log marginal likelihood and its standard error, given the posterior draws."""

    @abstractmethod
    def from_prior(self, rng: np.random.Generator) -> Floats:
        """One value of the parameters. A rough draw will do, except for checks of calibration."""

    def parameters(self, draws: Floats) -> Floats:
        """The model's parameters, from points in the sampler's coordinates."""
        return draws

    def integrate(self, method: Method, cuts: Floats, size: int) -> Integrals | None:
        """The posterior without sampling, where the model has few enough parameters."""
        if not isinstance(self, Surface):
            return None
        integrator = Integrator(self, cuts, size)
        return integrator.on_grid() if method == "grid" else integrator.adaptively()

    def integrate_moderate(self, cuts: Floats) -> Integrals | None:
        """The same for the rate of at least moderate events, in a model of grades."""
        return None

    def probe(self, point: Floats) -> Probe | None:
        """None where `dosefind.likelihood` takes other parameters than those that are sampled."""
        return Probe(parameter=point, curve=self.curves(point[:, None])[:, 0])

    def reported(self, parameters: Mapping[str, Any]) -> dict[int, tuple[float, float]]:
        """The analysis's own mean and sd, by place in `names`, for those that it summarises."""
        found = {place: parameters.get(name) for place, name in enumerate(self.names)}
        return {place: (each["mean"], each["sd"]) for place, each in found.items() if each}


class SmoothRoute(Route):
    """A model with a smooth density: HMC for the draws, and bridge sampling for the evidence.

    The sampler may move in coordinates of its own, in which the posterior is easier to explore.
    """

    path: ClassVar[float] = 2.0

    @abstractmethod
    def log_density(self, points: Floats) -> Floats:
        """log(likelihood × prior × Jacobian), with every constant, at (coordinates, points)."""

    def start(self, rng: np.random.Generator) -> Floats:
        """A first point, in the sampler's coordinates: more dispersed than the posterior."""
        return self.from_prior(rng)

    def sample(self, rng: np.random.Generator, draws: int, target_accept: float) -> Chains:
        start = np.transpose([self.start(rng) for _ in range(CHAINS)])
        sample = partial(sample_hamiltonian, target_accept=target_accept, path=self.path)
        return sample(self.log_density, start, rng, draws=draws, warmup=max(300, draws // 8))

    def log_evidence(self, draws: Floats, rng: np.random.Generator) -> tuple[float, float]:
        return bridge(self.log_density, draws, rng)
