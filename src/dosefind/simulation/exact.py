"""Exact operating characteristics: every state that a trial can reach, a cohort at a time.

Decisions do not depend on the true rates p. So the probability of a state with y DLTs in n patients
at each dose is

    paths × Π p^y (1 − p)^(n − y)

where `paths` counts the orders of outcomes that lead there, and one pass serves every scenario.

Where only the rules count moderate events, a state need not say at which doses they fell. Their
probabilities, given no DLT, go into `paths`, which then has a row for each scenario.
"""

from collections import defaultdict
from collections.abc import Iterator
from math import log

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.decisions import Decisions
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.progress import Progress, silent
from dosefind.core.states import States, at
from dosefind.design.design import Design
from dosefind.engine.batch import Engine
from dosefind.numerics.blocks import blocks
from dosefind.numerics.threads import one_thread
from dosefind.rules.plan import Plan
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
    plan, shares = design.plan, _moderate_shares(design.plan, truth)
    paths = np.ones((1 if shares is None else truth.scenarios, 1))
    at_once = MEMORY / (80 + 20 * len(paths) + 5 * len(plan.endpoint.tallies) * len(design.ladder))
    budget = min(at_once, max(SECONDS, truth.scenarios / 10) / engine.seconds(most))
    limit = 2 * budget
    if max_states is not None:
        limit, budget, at_once = max_states, 2 * max_states, max(at_once, 2 * max_states)
    totals, growth = _Totals(plan.endpoint.fitted, truth, most), _Growth(most)
    # By number of patients, so that states merge even if their cohorts differed in size.
    arriving: dict[int, list[tuple[States, Floats]]] = defaultdict(list)
    states, patients = plan.beginning(dtype=np.int16), 0
    while True:
        decisions = engine.decide(states)
        if len(ended := decisions.stops.nonzero()[0]):
            totals.add(Endings.of(states, decisions).take(ended), paths[:, ended], patients)
        for size, parents, doses, chance in _cohorts(design, states, decisions):
            outcomes = plan.endpoint.cohort_outcomes(size)
            waiting = sum(len(part) for parts in arriving.values() for part, _ in parts)
            if waiting + len(parents) * outcomes.shape[1] > at_once:
                return None
            ways = np.exp(plan.endpoint.fitted.log_ways(outcomes)).round()
            weights = (paths[:, parents, None] * (chance * ways)).reshape(len(paths), -1)
            each = np.tile(outcomes.astype(np.int16), len(parents))
            parents = parents.repeat(len(ways))
            if shares is not None:
                matter = plan.grades_matter(states)[parents]
                told_apart = (matter | (each[2] == 0)).nonzero()[0]
                parents, each = parents[told_apart], each[:, told_apart]
                grades = _binomial(each[2], each[0] - each[1], shares[:, doses[parents]])
                weights = weights[:, told_apart] * np.where(matter[told_apart], grades, 1)
            children = states.after(parents, doses[parents], each, plan.target)
            children = children if shares is None else _without_places(design, children)
            arriving[patients + size].append((children, weights))
        kept = np.zeros(0, dtype=int)
        while not len(kept):
            if not arriving:
                return totals.estimates(growth.decided)
            before, patients = patients, min(arriving)
            parts, counted = zip(*arriving.pop(patients), strict=True)
            states, places = States.joined(parts).distinct()
            paths = np.array([np.bincount(places, row) for row in np.hstack(counted)], dtype=float)
            share = (patients - before) / (most - before) if len(states) >= FEW else 0
            kept = totals.prune(states, paths, share * (0.999 * tolerance - totals.dropped.max()))
        if len(kept) < len(states):
            states, paths = states.take(kept), paths[:, kept]
        expected = growth.add(patients, len(states))
        done = growth.decided - len(states)
        if growth.decided > limit or (growth.decided > budget / 50 and expected - done > budget):
            return None
        progress(done / expected if growth.decided > budget / 50 else done / budget)


def _moderate_shares(plan: Plan, truth: Truth) -> Floats | None:
    """(scenarios, doses): P(moderate event | no DLT), unless the tallies are to carry it."""
    if plan.endpoint.fitted is plan.endpoint:
        return None
    dlt, moderate = truth.rates_for(plan.endpoint)
    return np.asarray(np.minimum(moderate / np.maximum(1 - dlt, 1e-300), 1).T)


def _binomial(events: Ints, patients: Ints, chance: Floats) -> Floats:
    ways = np.exp(BINARY.log_ways(np.array([patients, events], dtype=int))).round()
    return np.asarray(ways * chance**events * (1 - chance) ** (patients - events))


def _without_places(design: Design, states: States) -> States:
    """With all moderate events at the first dose, and no more of them than any rule counts."""
    plan, moved = design.plan, np.ones(len(states), dtype=bool)
    most = plan.folds_tighten_until
    if plan.titration:
        # `Plan.to_fill` asks where the run-in ended, whenever a dose has less than a whole cohort.
        random = design.accrual and design.accrual.size_chances
        if random or any(rule.from_dlts for rule in plan.larger_cohorts):
            return states
        most = max(most, plan.titration.until_moderate or 0)
        moved = at(states.evaluated, states.current) >= plan.full_size(states.current, 0)
        moved &= ~plan.in_run_in(states)
    total = np.where(plan.grades_matter(states), states.moderate_events, most)
    states.tallies[2] *= ~moved
    states.tallies[2, 0] += (total * moved).astype(np.int16)
    return states


def _cohorts(
    design: Design, states: States, decisions: Decisions
) -> Iterator[tuple[int, Ints, Ints, float]]:
    """Each kind of next cohort: its size, the states that may have it, its dose by state, and its
    probability there. Sizes may be random, and a tie between doses may be settled by lot."""
    random = design.accrual.size_chances if design.accrual else {}
    going = (~decisions.stops).nonzero()[0]
    lots = [decisions.dose] if decisions.rival is None else [decisions.dose, decisions.rival]
    for drawn, chance in random.items() or [(None, 1.0)]:
        sizes = design.plan.next_size(states, decisions.dose, drawn)[going]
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
        self._logs = endpoint.log_probabilities(truth.rates_for(endpoint))
        self._counts: Floats = np.zeros((1, truth.scenarios))
        self._most_above, self.dropped = np.zeros((2, truth.scenarios))
        self._sizes = np.zeros((most + 1, truth.scenarios))

    def _blocks(self, states: int) -> Iterator[slice]:
        width = self._truth.scenarios + sum(map(len, self._logs))
        return blocks(states, min(width, 1 << 10), 1 << 16)

    def _log_masses(self, tallies: Ints, paths: Floats) -> Floats:
        """(scenarios, states)"""
        logs = self._endpoint.log_likelihood(tallies, self._logs)
        with np.errstate(divide="ignore"):
            logs += np.log(paths)
        return logs

    def add(self, endings: Endings, paths: Floats, patients: int) -> None:
        for part in self._blocks(paths.shape[1]):
            some = endings.take(part)
            masses = np.exp(self._log_masses(some.tallies, paths[:, part]))
            self._counts = self._counts + some.counts() @ masses.T
            self._most_above += (masses * some.mostly_above_mtd(self._truth)).sum(axis=1)
            self._sizes[patients] += masses.sum(axis=1)

    def prune(self, states: States, paths: Floats, allowance: float) -> Ints:
        """The states to keep. The rest have at most that probability in any scenario."""
        peaks = np.empty(len(states))
        for part in self._blocks(len(states)):
            peaks[part] = self._log_masses(states.tallies[..., part], paths[:, part]).max(axis=0)
        peaks = np.exp(peaks)
        ranked = np.sort(peaks)
        first_kept = ranked.cumsum().searchsorted(max(allowance, 0), side="right")
        keep = peaks >= (ranked[first_kept] if first_kept < len(ranked) else np.inf)
        lost = (~keep & (peaks > 0)).nonzero()[0]
        for part in self._blocks(len(lost)):
            some = lost[part]
            logs = self._log_masses(states.tallies.take(some, axis=-1), paths[:, some])
            self.dropped += np.exp(logs).sum(axis=1)
        return keep.nonzero()[0]

    def estimates(self, states: int) -> Estimates:
        figures = Metrics.of(self._counts, self._most_above, self._truth)
        return Estimates(figures=figures, sizes=self._sizes, error=self.dropped, states=states)
