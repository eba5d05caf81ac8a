"""The combination and hierarchical models again, by MCMC on every parameter of every trial.

Each coordinate is standard normal under the prior. A trial's value is μ + Σ^½ ε where it is
exchangeable and comes from coordinates of its own where it is not; the likelihood sums over both.
Nothing is integrated out or reweighted, as it is in the analysis.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from math import hypot, log, pi, prod, sqrt
from typing import Any

import numpy as np
from scipy.special import erfinv, ndtr

from dosefind.core.arrays import Floats
from dosefind.core.ladder import Ladder
from dosefind.models.combination import Combination
from dosefind.models.hierarchical import Hierarchical
from dosefind.models.normal import CurvePrior
from dosefind.models.sampled.borrowing import Curve, Eta, EtaPrior
from dosefind.numerics.hamiltonian import Chains, sample_hamiltonian
from dosefind.verification.bridge import bridge
from dosefind.verification.integration import Points
from dosefind.verification.patients import Group, Patients, StackedGroups, logs_at_logit
from dosefind.verification.routes.route import Probe, Route

CHAINS = 20
"""A step of this density costs much the same for 20 chains as for 4, so they are many and short."""


class Study:
    """One trial's groups of patients, and `amounts`, (groups, drugs), of what each was given."""

    def __init__(self, amounts: Floats, groups: Sequence[Group]) -> None:
        self.groups = StackedGroups(groups)
        self.amounts = amounts[self.groups.rows]


@dataclass(frozen=True, kw_only=True)
class Side:
    """A trial's values of one drug or interaction, if it is exchangeable or if it is not."""

    exchangeable: bool = True
    chance: float
    values: list[Floats]


class Coordinates:
    """Hands out the rows of the points in turn. With `points` None it only counts them."""

    def __init__(self, points: Floats | None) -> None:
        self._points, self.used = points, 0

    def take(self, count: int) -> Floats:
        self.used += count
        if self._points is None:
            return np.zeros((count, 1))
        return self._points[self.used - count : self.used]


def _correlated(mean: Any, sd: Any, corr: Any, z: Floats) -> list[Floats]:
    first = [mean[0] + sd[0] * z[0]]
    return first + [mean[1] + sd[1] * (corr * z[0] + np.sqrt(1 - corr * corr) * w) for w in z[1:]]


def _from(prior: CurvePrior | EtaPrior, z: Coordinates) -> list[Floats]:
    if isinstance(prior, EtaPrior):
        return [prior.mean + (prior.sd or sqrt(prior.variance or 0)) * z.take(1)[0]]
    sd = prior.sd or [sqrt(variance) for variance in prior.variance or ()]
    return _correlated(prior.mean, sd, prior.corr, z.take(2))


class JointRoute(Route):
    def __init__(
        self,
        model: Combination | Hierarchical,
        ladder: Ladder,
        patients: Patients,
        amounts: Floats | None = None,
        arms: Sequence[Study] = (),
    ) -> None:
        """An arm brings its `amounts` on the common scale, and the other `arms`."""
        drugs = [drug.name for drug in ladder.drugs]
        curves: list[Curve] = [model] if isinstance(model, Hierarchical) else []
        self._etas: list[tuple[list[int], str]] = []
        etas = []
        if isinstance(model, Combination):
            curves = [next(curve for curve in model.drug if curve.name == name) for name in drugs]
            for table in model.interaction:
                for group in [table.drugs] if table.drugs else combinations(drugs, 2):
                    self._etas.append((sorted(drugs.index(name) for name in group), table.form))
                    etas.append(table)
        self._tables: list[Curve | Eta] = [*curves, *etas]
        self._involved = [[i] for i in range(len(drugs))] + [group for group, _ in self._etas]
        self._references = np.array([curve.reference_dose for curve in curves])
        self._amounts = ladder.amounts if amounts is None else amounts
        self._studies = [Study(self._amounts, patients.groups), *arms]
        for name in sorted({row.trial for row in model.history or ()}):
            rows = [row for row in model.history or () if row.trial == name]
            groups = [
                Group(row=i, dlts=r.dlts, clear=r.patients - r.dlts) for i, r in enumerate(rows)
            ]
            self._studies.append(Study(np.array([row.dose for row in rows]), groups))

        self._labels = [" × ".join(drugs[i] for i in group) for group in self._involved]
        self._robust = [i for i, table in enumerate(self._tables) if 0 < table.exchangeable < 1]
        self._keys = [(i, key) for i in range(len(drugs)) for key in ("alpha", "log_beta")]
        self._keys += [(i, "eta") for i in range(len(drugs), len(self._tables))]
        self._size = len(self._keys)
        self._keys += [(i, "exchangeable") for i in self._robust]
        self.names = tuple(f"{key} {self._labels[i]}".strip() for i, key in self._keys)
        self._sides(counter := Coordinates(None))
        self._dimension = counter.used + bool(self._robust)

    def _sides(self, z: Coordinates) -> list[list[list[Side]]]:
        """[study][table]. An earlier study has no values for what it did not give."""
        found: list[list[list[Side]]] = [[] for _ in self._studies]
        for table, involved in zip(self._tables, self._involved, strict=True):
            mean = _from(table, z)
            if table.tau:
                scores, tau = z.take(len(mean)), table.tau
                spread = (
                    np.array(tau.scale)[:, None] * sqrt(2) * erfinv(ndtr(scores.clip(max=8)))
                    if tau.scale
                    else np.exp(np.log(tau.median or ()) + scores.T * np.array(tau.log_sd)).T
                )
                corr = 2 * ndtr(z.take(1)[0]) - 1 if len(mean) == 2 else 0
            for place, (study, sides) in enumerate(zip(self._studies, found, strict=True)):
                sides.append([])
                chance = table.history_exchangeable if place else table.exchangeable
                if place and not study.amounts[:, involved].all(axis=1).any():
                    sides[-1].append(Side(chance=1, values=[np.zeros(1)] * len(mean)))
                    continue
                if chance:
                    own = _correlated(mean, spread, corr, z.take(len(mean))) if table.tau else mean
                    sides[-1].append(Side(chance=chance, values=own))
                if chance < 1 and table.nonexchangeable:
                    own = _from(table.nonexchangeable, z)
                    sides[-1].append(Side(exchangeable=False, chance=1 - chance, values=own))
        return found

    def _logits(self, values: Points, amounts: Floats) -> Floats:
        """From the sum of each drug's −log(1 − p)."""
        ratios, drugs = amounts / self._references, len(self._references)
        hazard: Floats = np.zeros(())
        for drug in np.flatnonzero(ratios.any(axis=0)).tolist():
            given = ratios[:, drug, None] > 0
            x = np.log(np.where(given, ratios[:, drug, None], 1))
            own = values[2 * drug] + np.exp(np.minimum(values[2 * drug + 1], 100)) * x
            if drugs == 1:
                return np.asarray(own)
            hazard = hazard - given * logs_at_logit(own)[1]
        logits = hazard + np.log(-np.expm1(-hazard))
        for eta, (group, form) in zip(values[2 * drugs :], self._etas, strict=False):
            x = ratios[:, group].prod(axis=1, keepdims=True)
            logits = logits + eta * (x if form == "linear" else 2 - 2 / (1 + x))
        return np.asarray(logits)

    def _terms(self, study: Study, sides: list[list[Side]]) -> list[Floats]:
        """log(chance × likelihood), for each way to take one side of every table."""
        terms = []
        for way in product(*sides):
            values = [value for side in way for value in side.values]
            term = np.full(max(map(len, values)), log(prod(side.chance for side in way)))
            if study.groups.rows:
                logs = logs_at_logit(self._logits(values, study.amounts))
                term = term + study.groups.log_likelihood(*logs)
            terms.append(term)
        return terms

    def _log_joint(self, points: Floats, first: int = 0) -> Floats:
        """With `first` 1, of the history alone."""
        total = -((points * points).sum(axis=0) + len(points) * log(2 * pi)) / 2
        pairs = list(zip(self._studies, self._sides(Coordinates(points)), strict=True))
        for study, sides in pairs[first:]:
            total = total + np.logaddexp.reduce(self._terms(study, sides))
        return np.asarray(total)

    def _chains(self, rng: np.random.Generator, draws: int, accept: float, first: int) -> Chains:
        start = rng.uniform(-1.5, 1.5, (self._dimension, CHAINS))
        density, warmup = partial(self._log_joint, first=first), max(200, draws // 3)
        return sample_hamiltonian(
            density, start, rng, draws=draws, warmup=warmup, target_accept=accept
        )

    def sample(self, rng: np.random.Generator, draws: int, target_accept: float) -> Chains:
        return self._chains(rng, max(draws // 8 * 2, 400), target_accept, 0)

    def log_evidence(self, draws: Floats, rng: np.random.Generator) -> tuple[float, float]:
        joint, error = bridge(self._log_joint, draws, rng)
        if len(self._studies) == 1:
            return joint, error
        earlier = self._chains(rng, draws.shape[2] // 3, 0.85, 1).draws
        before, its_error = bridge(lambda z: self._log_joint(z, 1), earlier, rng)
        return joint - before, hypot(error, its_error)

    def parameters(self, draws: Floats) -> Floats:
        """The last coordinate, which the likelihood ignores, draws the current trial's sides."""
        points = draws.reshape(len(draws), -1)
        sides = self._sides(Coordinates(points))[0]
        terms, ways = np.array(self._terms(self._studies[0], sides)), list(product(*sides))
        chances = np.exp(terms - np.logaddexp.reduce(terms))
        taken = (chances.cumsum(axis=0)[:-1] < ndtr(points[-1])).sum(axis=0)
        values = np.array([[value for side in way for value in side.values] for way in ways])
        together = np.array([[way[i].exchangeable for way in ways] for i in self._robust])
        rows = [
            values[taken, :, np.arange(len(taken))].T,
            together.reshape(-1, len(ways)) @ chances,
        ]
        return np.vstack(rows).reshape(-1, *draws.shape[1:])

    def curves(self, points: Points) -> Floats:
        return np.exp(logs_at_logit(self._logits(points[: self._size], self._amounts))[0])

    def from_prior(self, rng: np.random.Generator) -> Floats:
        return self.parameters(rng.standard_normal((self._dimension, 1)))[:, 0]

    def probe(self, point: Floats) -> Probe:
        return Probe(parameter=point[: self._size], curve=self.curves(point[:, None])[:, 0])

    def reported(self, parameters: Mapping[str, Any]) -> dict[int, tuple[float, float]]:
        parts = [*parameters["drugs"], *parameters["interactions"]]
        shown = (parts[index][key] for index, key in self._keys)
        return {
            place: (each["mean"], each["sd"]) if isinstance(each, Mapping) else (each, 0)
            for place, each in enumerate(shown)
        }
