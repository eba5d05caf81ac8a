"""The joint density of a trial and earlier ones (Neuenschwander, Roychoudhury, Schmidli 2016).

Each part of the surface, a drug's (α, log β) or an interaction's η, has a value θ in every trial:

    θ ~ N(μ, Σ)   if the trial is exchangeable in that part, and otherwise from a prior of its own
    μ ~ normal,   Σ from standard deviations τ and a correlation ρ ~ Uniform(−1, 1)

A stratum fixes the parts in which the current trial is exchangeable. Its points hold the current
trial's θ itself, so that no amount of data bends the other coordinates; then ε, with μ = θ − Σ^½ ε;
then the normal scores of τ and ρ. The θ of each earlier trial is integrated out at every point by a
small unbiased rule, so the dimension does not grow with the history.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import log, prod, sqrt

import numpy as np
from scipy.special import erf, ndtr, ndtri

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.models.likelihood import log_likelihood
from dosefind.models.normal import Normal, log_standard_normal
from dosefind.models.sampled.surface import Sites, Surface
from dosefind.numerics.blocks import blocks
from dosefind.numerics.lattice import normal_rules
from dosefind.numerics.logistic import MAX_LOGIT, log_p_and_q
from dosefind.numerics.mixture import Mixture

LEAST_RULE, MAX_RULE = 4, 512
"""The points in the rule for one earlier trial."""
MAX_NOISE = 0.2
"""The variance that all the rules may add to a log weight. It costs a fifth of the draws."""


@dataclass(frozen=True, kw_only=True)
class Spread:
    """The prior of τ: lognormal with these medians, or, without `log_sd`, half-normal."""

    scale: tuple[float, ...]
    log_sd: tuple[float, ...] = ()

    def at(self, scores: Floats) -> Floats:
        scale, scores = np.array(self.scale)[:, None], scores.clip(-30, 30)
        if self.log_sd:
            return np.asarray(scale * np.exp(np.array(self.log_sd)[:, None] * scores).clip(max=1e6))
        return np.asarray(-scale * ndtri(ndtr(-scores) / 2))


@dataclass(frozen=True, kw_only=True)
class Part:
    """The prior of one drug's curve, or of one interaction."""

    name: str
    prior: Normal
    """Of μ; without a spread, of θ itself."""
    spread: Spread | None = None
    exchangeable: float = 1.0
    earlier_exchangeable: float = 1.0
    apart: Normal | None = None
    """The prior of θ in a trial that is not exchangeable."""

    @property
    def size(self) -> int:
        return len(self.prior.mean)


@dataclass(frozen=True, kw_only=True)
class Study:
    """One trial's outcomes, by dose."""

    name: str
    amounts: tuple[tuple[float, ...], ...]
    patients: tuple[int, ...]
    dlts: tuple[int, ...]
    weights: tuple[float, ...] = ()
    """Where some are in follow-up: the share of the window that each row's patients have passed."""


@dataclass(frozen=True, kw_only=True)
class Population:
    """μ, τ and ρ at each point."""

    mean: Floats
    tau: Floats
    rho: Floats | float

    def offsets(self, scores: Floats) -> list[Floats]:
        """Σ^½ × scores"""
        if len(scores) == 1:
            return [self.tau[0] * scores[0]]
        second = self.tau[1] * self.rho, self.tau[1] * np.sqrt(1 - self.rho * self.rho)
        return [self.tau[0] * scores[0], second[0] * scores[0] + second[1] * scores[1]]

    def members(self, scores: Floats) -> list[Floats]:
        return [mean + offset for mean, offset in zip(self.mean, self.offsets(scores), strict=True)]

    def take(self, points: slice) -> "Population":
        rho = np.broadcast_to(self.rho, self.mean.shape[1])
        mean, tau, rho = (a[..., points].astype(np.float32) for a in (self.mean, self.tau, rho))
        return Population(mean=mean, tau=tau, rho=rho)


@dataclass(frozen=True, kw_only=True)
class Hierarchy:
    """All that a sampled model is, apart from the current trial."""

    surface: Surface
    parts: tuple[Part, ...]
    history: tuple[Study, ...] = ()
    seed: int = 0
    arms: int = 0
    """So many of the last in `history` are other arms of this trial, and their θ is kept."""

    @cached_property
    def without_history(self) -> "Hierarchy":
        return replace(self, history=(), arms=0)

    @cached_property
    def rows(self) -> list[slice]:
        """Where each part is among the surface's parameters."""
        ends = np.cumsum([part.size for part in self.parts]).tolist()
        return [slice(end - part.size, end) for part, end in zip(self.parts, ends, strict=True)]

    @cached_property
    def sites(self) -> list[Sites]:
        return [self.surface.at(np.array(trial.amounts)) for trial in self.history]

    @cached_property
    def informed(self) -> frozenset[int]:
        """The parts on which the history has data."""
        return frozenset(part for sites in self.sites for part in sites.parts)

    @cached_property
    def doubted(self) -> list[tuple[int, int]]:
        """(earlier trial, part) wherever its exchangeability is left to the data."""
        return [
            (trial, part)
            for trial, sites in enumerate(self.sites)
            for part in sites.parts
            if self.parts[part].earlier_exchangeable < 1
        ]

    def strata(self) -> Iterator["Stratum"]:
        sides = [
            [side for side, chance in ((True, w), (False, 1 - w)) if chance]
            for w in (part.exchangeable for part in self.parts)
        ]
        for exchangeable in product(*sides):
            yield Stratum(
                hierarchy=self, exchangeable=exchangeable, rules=(LEAST_RULE,) * len(self.history)
            )

    def integrate(
        self, trial: int, populations: dict[int, Population], size: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        """An earlier trial's log likelihood given μ, τ and ρ, by a rule of this size.

        Also, for each of its doubted parts, the share of it that the exchangeable side gives;
        and, for another arm, its θ at one point of the rule, drawn in proportion to the likelihood.
        """
        sites, earlier = self.sites[trial], self.history[trial]
        parts = sites.parts
        doubted = [part for each, part in self.doubted if each == trial]
        count = populations[parts[0]].mean.shape[1]
        patients, dlts = np.array([earlier.patients, earlier.dlts], dtype=np.float32)
        logs, shares = np.empty(count), np.empty((len(doubted), count))
        is_arm = trial >= len(self.history) - self.arms
        drawn = np.empty((self.surface.size * is_arm, count), np.float32)
        for block in blocks(count, size * len(patients), 1 << 17):
            width = len(logs[block])
            scores = normal_rules(rng, 2 * len(parts), size, width)
            theta: list[Floats] = [scores[0]] * self.surface.size
            together = []
            for place, index in enumerate(parts):
                part = self.parts[index]
                own = scores[2 * place : 2 * place + part.size]
                values = populations[index].take(block).members(own)
                if (apart := part.apart) and index in doubted:
                    # Turned afresh at each point, or a whole block would err the same way.
                    evenly = (rng.permutation(size)[:, None] + size * rng.random(width)) % size
                    together.append(evenly < size * part.earlier_exchangeable)
                    mean, sd = (np.array(each)[:, None] for each in (apart.mean, apart.sd))
                    alone = (
                        Population(mean=mean, tau=sd, rho=apart.corr).take(slice(1)).members(own)
                    )
                    values = [np.where(together[-1], *v) for v in zip(values, alone, strict=True)]
                theta[self.rows[index]] = values
            logits = sites.logits([row.ravel() for row in theta]).clip(-MAX_LOGIT, MAX_LOGIT)
            # The binary likelihood, as y logit p − n log(1 + odds): the fewest passes.
            terms = dlts @ logits
            np.exp(logits, out=logits)
            if earlier.weights:  # 1 − w p = (1 + (1 − w) odds) / (1 + odds)
                still_to_come = 1 - np.array(earlier.weights, np.float32)[:, None]
                terms += patients @ np.log1p(still_to_come * logits)
            logits += 1
            terms = (terms - patients @ np.log(logits, out=logits)).reshape(size, width)
            peak = terms.max(axis=0)
            terms = np.exp((terms - peak).clip(-60, 0))
            total = terms.sum(axis=0)
            logs[block] = peak + np.log(total / size)
            for row, chosen in zip(shares, together, strict=True):
                row[block] = (terms * chosen).sum(axis=0) / total
            if is_arm:
                picks = (terms.cumsum(axis=0)[:-1] < total * rng.random(width)).sum(axis=0)
                drawn[:, block] = [row[picks, np.arange(width)] for row in theta]
        return logs, shares, drawn


@dataclass(frozen=True, kw_only=True, eq=False)
class Stratum:
    """A `numerics.importance.Density`. It keeps θ, each τ, any other arm's θ, and the shares."""

    hierarchy: Hierarchy
    exchangeable: tuple[bool, ...]
    rules: tuple[int, ...]
    """The size of each earlier trial's rule."""
    data: tuple[Sites, Counts] | None = None

    @property
    def cost(self) -> int:
        """The terms of earlier trials' likelihoods at each point."""
        trials = zip(self.rules, self.hierarchy.history, strict=True)
        return sum(size * len(trial.patients) for size, trial in trials)

    @property
    def chance(self) -> float:
        """Its prior probability."""
        sides = zip(self.hierarchy.parts, self.exchangeable, strict=True)
        return prod(part.exchangeable if side else 1 - part.exchangeable for part, side in sides)

    @cached_property
    def _layered(self) -> list[int]:
        """The parts whose μ, τ and ρ are among the coordinates."""
        hierarchy = self.hierarchy
        return [
            index
            for index, part in enumerate(hierarchy.parts)
            if part.spread and (self.exchangeable[index] or index in hierarchy.informed)
        ]

    @cached_property
    def escapes(self) -> list[list[int]]:
        """Outcomes far from the prior can be put down to any one drug or interaction."""
        hierarchy, found = self.hierarchy, []
        first = hierarchy.surface.size
        for index, (part, own) in enumerate(zip(hierarchy.parts, hierarchy.rows, strict=True)):
            last = first + (3 * part.size - 1) * (index in self._layered)
            if self.data and index in self.data[0].parts:
                found.append([*range(own.start, own.stop), *range(first, last)])
            first = last
        return found

    def _own_prior(self, index: int) -> Normal:
        part = self.hierarchy.parts[index]
        return part.apart if part.apart and not self.exchangeable[index] else part.prior

    def broad(self) -> Mixture:
        """A normal distribution that is about as wide as the prior."""
        parts = self.hierarchy.parts
        normals = [self._own_prior(index) for index in range(len(parts))]
        one = Normal(mean=(0.0,), sd=(1.0,))
        for index in self._layered:
            size = parts[index].size
            normals += [one] * size if self.exchangeable[index] else [parts[index].prior]
            normals += [one] * (2 * size - 1)
        mean = np.concatenate([normal.mean for normal in normals])
        covariance, first = np.zeros((len(mean), len(mean))), 0
        for normal in normals:
            last = first + len(normal.mean)
            covariance[first:last, first:last], first = normal.covariance, last
        return Mixture.normal(mean, covariance)

    def _unpack(self, points: Floats) -> tuple[Floats, dict[int, Population]]:
        """The log prior, and the populations."""
        hierarchy, populations = self.hierarchy, {}
        logs, first = np.full(points.shape[1], log(self.chance)), hierarchy.surface.size
        for index, (part, together) in enumerate(
            zip(hierarchy.parts, self.exchangeable, strict=True)
        ):
            theta, layered = points[hierarchy.rows[index]], index in self._layered
            if not (layered and together):
                logs += self._own_prior(index).log_density(theta)
            if not (layered and part.spread):
                continue
            own = points[first : first + 3 * part.size - 1]
            lead, scores = own[: part.size], own[part.size :]
            first += 3 * part.size - 1
            rho = erf(scores[2] / sqrt(2)) if part.size == 2 else 0.0
            population = Population(mean=lead, tau=part.spread.at(scores[: part.size]), rho=rho)
            if together:
                logs += log_standard_normal(lead)
                population = replace(population, mean=theta - np.array(population.offsets(lead)))
            logs += part.prior.log_density(population.mean) + log_standard_normal(scores)
            populations[index] = population
        return logs, populations

    def __call__(self, points: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        hierarchy = self.hierarchy
        logs, populations = self._unpack(points)
        kept = [points[: hierarchy.surface.size]]
        kept += [populations[index].tau for index in sorted(hierarchy.informed)]
        shares = []
        for trial, size in enumerate(self.rules):
            likelihood, share, drawn = hierarchy.integrate(trial, populations, size, rng)
            logs += likelihood
            kept.append(drawn)
            shares.append(share)
        if self.data:
            sites, counts = self.data
            logs += log_likelihood(counts, *log_p_and_q(sites.logits(kept[0])))
        return logs, np.vstack(kept + shares, dtype=np.float32)

    def steadied(self, points: Floats, rng: np.random.Generator) -> "Stratum":
        """With rules large enough that, at these points, their noise costs few effective draws."""
        populations, rules = (
            self._unpack(points)[1],
            [max(size // 4, LEAST_RULE) for size in self.rules],
        )

        def noise(trial: int) -> float:
            first, second = (
                self.hierarchy.integrate(trial, populations, rules[trial], rng)[0] for _ in "12"
            )
            return float(np.mean(np.square(first - second))) / 2

        for trial in range(len(rules)):
            while rules[trial] < MAX_RULE and noise(trial) > MAX_NOISE / len(rules):
                rules[trial] *= 2
        return replace(self, rules=tuple(rules))
