"""Exact operating characteristics: every state that a trial can reach, a cohort at a time.

Decisions do not depend on the true rates p. So the probability of a state with y DLTs in n patients
at each dose is

    paths × Π p^y (1 − p)^(n − y)

where `paths` counts the orders of outcomes that lead there, and one pass serves every scenario.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import log

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.decisions import Decisions
from dosefind.core.endpoints import Endpoint
from dosefind.core.progress import Progress, silent
from dosefind.core.states import States
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.numerics.blocks import blocks
from dosefind.numerics.threads import one_thread
from dosefind.simulation.metrics import Endings, Estimates, Metrics
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.truth import Truth

TOLERANCE = 1e-6
"""The most probability that may be left out, in any scenario."""
FEW = 1000
"""Among fewer states than this, only impossible ones are dropped."""
MEMORY = 1e9
"""Bytes, at the widest step."""
SECONDS = 10
"""What the states may be expected to cost. More is allowed for very many scenarios."""


@one_thread()
def exact(
    design: Design,
    truth: Truth,
    *,
    max_states: int | None = None,
    tolerance: float = TOLERANCE,
    progress: Progress = silent,
    engine: Engine | None = None,
) -> Estimates | None:
    """The figures with every outcome known before the next cohort; None if that takes too much.

    `max_states` replaces the usual budget of memory and time.
    """
    engine, most = engine or Engine(design), most_patients(design)
    at_once = MEMORY / (100 + 10 * len(design.ladder))
    budget = min(at_once, max(SECONDS, truth.scenarios / 10) / engine.seconds(most))
    limit = 2 * budget
    if max_states is not None:
        limit, budget, at_once = max_states, 2 * max_states, max(at_once, 2 * max_states)
    totals, growth = _Totals(design.plan.endpoint, truth, most), _Growth(most)
    # By number of patients, so that states merge even if their cohorts differed in size.
    arriving: dict[int, list[tuple[States, Floats]]] = defaultdict(list)
    plan, paths, patients = design.plan, np.ones(1), 0
    states = plan.beginning(dtype=np.int16)
    while True:
        decisions = engine.decide(states)
        if len(ended := decisions.stops.nonzero()[0]):
            totals.add(Endings.of(states, decisions).take(ended), paths[ended], patients)
        for size, parents, doses, chance in _cohorts(design, states, decisions):
            outcomes = plan.endpoint.cohort_outcomes(size)
            waiting = sum(len(part) for parts in arriving.values() for part, _ in parts)
            if waiting + len(parents) * outcomes.shape[1] > at_once:
                return None
            ways = np.exp(plan.endpoint.log_ways(outcomes)).round()
            weights = np.outer(paths[parents], chance * ways).ravel()
            each = np.tile(outcomes.astype(np.int16), len(parents))
            parents = parents.repeat(len(ways))
            children = states.after(parents, doses[parents], each, plan.target)
            arriving[patients + size].append((children, weights))
        kept = np.zeros(0, dtype=int)
        while not len(kept):
            if not arriving:
                return totals.estimates(growth.decided)
            before, patients = patients, min(arriving)
            parts, counted = zip(*arriving.pop(patients), strict=True)
            states, places = States.joined(parts).distinct()
            paths = np.bincount(places, np.concatenate(counted)).astype(float, copy=False)
            share = (patients - before) / (most - before) if len(states) >= FEW else 0
            kept = totals.prune(states, paths, share * (0.999 * tolerance - totals.dropped.max()))
        if len(kept) < len(states):
            states, paths = states.take(kept), paths[kept]
        expected = growth.add(patients, len(states))
        done = growth.decided - len(states)
        if growth.decided > limit or (growth.decided > budget / 50 and expected - done > budget):
            return None
        progress(done / expected if growth.decided > budget / 50 else done / budget)


def _cohorts(
    design: Design, states: States, decisions: Decisions
) -> Iterator[tuple[int, Ints, Ints, float]]:
    """Each kind of next cohort: its size, the states that may have it, its dose by state, and its
    probability there. Sizes may be random, and a tie between doses may be settled by lot."""
    random = design.accrual.size_chances if design.accrual else {}
    going = (~decisions.stops).nonzero()[0]
    lots = [decisions.dose] if decisions.rival is None else [decisions.dose, decisions.rival]
    for drawn, chance in random.items() or [(None, 1.0)]:
        sizes = design.plan.next_size(states, drawn)[going]
        for size in np.bincount(sizes).nonzero()[0].tolist():
            yield from ((size, going[sizes == size], doses, chance / len(lots)) for doses in lots)


class _Growth:
    """Forecasts the states still to come, so that a hopeless attempt ends early."""

    def __init__(self, most: int) -> None:
        self.decided, self._most = 0, most
        self._steps: list[tuple[int, int]] = []

    def add(self, patients: int, states: int) -> float:
        """The total expected, if states go on growing as the same power of the patients."""
        self.decided += states
        self._steps.append((patients, states))
        back = min(len(self._steps) - 1, max(len(self._steps) // 4, 1))
        earlier, fewer = self._steps[-1 - back]
        if not back:
            return 1e3 * self.decided
        power, stride = log(states / fewer) / log(patients / earlier), (patients - earlier) / back
        later = np.arange(patients + stride, self._most + stride / 2, stride)
        return self.decided + states * float(((later / patients) ** min(power, 30)).sum())


class _Totals:
    """The probability of states in every scenario, added up as they end or are dropped."""

    def __init__(self, endpoint: Endpoint, truth: Truth, most: int) -> None:
        self._endpoint, self._truth = endpoint, truth
        self._logs = endpoint.log_probabilities(truth.rates)
        self._counts: Floats = np.zeros((1, truth.scenarios))
        self._most_above, self.dropped = np.zeros((2, truth.scenarios))
        self._sizes = np.zeros((most + 1, truth.scenarios))

    def _blocks(self, states: int) -> Iterator[slice]:
        width = self._truth.scenarios + sum(map(len, self._logs))
        return blocks(states, min(width, 1 << 10), 1 << 16)

    def _log_likelihoods(self, tallies: Ints) -> Floats:
        """(scenarios, states)"""
        return self._endpoint.log_likelihood(tallies, self._logs)

    def add(self, endings: Endings, paths: Floats, patients: int) -> None:
        for part in self._blocks(len(paths)):
            some = endings.take(part)
            masses = np.exp(self._log_likelihoods(some.tallies) + np.log(paths[part]))
            self._counts = self._counts + some.counts() @ masses.T
            self._most_above += (masses * some.mostly_above_mtd(self._truth)).sum(axis=1)
            self._sizes[patients] += masses.sum(axis=1)

    def prune(self, states: States, paths: Floats, allowance: float) -> Ints:
        """The states to keep. The rest have at most that probability in any scenario."""
        peaks = np.log(paths)
        for part in self._blocks(len(paths)):
            peaks[part] += self._log_likelihoods(states.tallies[..., part]).max(axis=0)
        peaks = np.exp(peaks)
        ranked = np.sort(peaks)
        first_kept = ranked.cumsum().searchsorted(max(allowance, 0), side="right")
        keep = peaks >= (ranked[first_kept] if first_kept < len(ranked) else np.inf)
        lost = (~keep & (peaks > 0)).nonzero()[0]
        for part in self._blocks(len(lost)):
            some = lost[part]
            logs = self._log_likelihoods(states.tallies.take(some, axis=-1))
            self.dropped += np.exp(logs + np.log(paths[some])).sum(axis=1)
        return keep.nonzero()[0]

    def estimates(self, states: int) -> Estimates:
        figures = Metrics.of(self._counts, self._most_above, self._truth)
        return Estimates(figures=figures, sizes=self._sizes, error=self.dropped, states=states)
