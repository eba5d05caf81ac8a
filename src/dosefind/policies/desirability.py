"""How BOIN12 scores a dose from its own patients (Lin and others 2020).

The patients' utilities, each out of 100, add up to x in n. The mean utility then has the
quasi-binomial posterior Beta(1 + x, 1 + n − x), and

    desirability = P(mean utility > benchmark)

The benchmark is halfway between 100 and the utility at the DLT limit and the response limit.
"""

from functools import lru_cache
from math import gcd

import numpy as np
from scipy.special import betainc

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import RELATIVE
from dosefind.core.states import States
from dosefind.core.wording import count, percent, setting
from dosefind.rules.efficacy import Utility
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan

MANY_TRIALS = 50
"""From here on a batch looks its Beta tails up in a table."""
MAX_TABLE = 100_000


class Desirability:
    def __init__(self, utility: Utility, dlt_limit: float, response_limit: float) -> None:
        self.utility = utility
        at_limits = float(utility.expected(np.array(dlt_limit), np.array(response_limit)))
        self.benchmark = (100 + at_limits) / 200
        worths = [value for _, value in utility]
        whole = all(float(worth).is_integer() for worth in worths)
        self._unit = gcd(100, *map(int, worths)) if whole else 0
        """Every sum of utilities is a multiple of this; 0 if there is no such whole number."""

    def quasi_counts(self, states: States) -> tuple[Ints, Floats]:
        """n and x. Where outcomes are missing, each rate is that of the patients in whom it is
        known, and n is the smaller of the two numbers of patients."""
        (evaluated, dlts, _, both), (assessed, responses) = states.tallies, states.response_tallies
        patients = np.minimum(evaluated, assessed)
        dlt, response = dlts / np.maximum(evaluated, 1), responses / np.maximum(assessed, 1)
        possible = np.maximum(dlt + response - 1, 0), np.minimum(dlt, response)
        together = np.clip(both / np.maximum(patients, 1), *possible)
        x = patients * self.utility.expected(dlt, response, together) / 100
        return patients, x.round(12)  # So that doses with the same sum tie exactly.

    def posterior_mean(self, states: States) -> Floats:
        """Of the mean utility, from 0 to 100."""
        patients, x = self.quasi_counts(states)
        return np.asarray(100 * (x + 1) / (patients + 2))

    def __call__(self, states: States) -> Floats:
        if len(states) >= MANY_TRIALS and self._unit and states.unpaired is None:
            most, units = _rounded_up(int(states.evaluated.max())), 100 // self._unit
            if (most + 1) * (most * units + 1) <= MAX_TABLE:
                return _desirabilities(self.benchmark, most, units).take(self._cells(states, most))
        return _above(self.benchmark, *self.quasi_counts(states))

    def _cells(self, states: States, most: int) -> Ints:
        """Each dose's place in the table, which is linear in its tallies."""
        u, width = self.utility, most * 100 // self._unit + 1
        worths = u.neither, u.dlt - u.neither, u.response - u.neither, u.interaction
        steps = [int(worth) // self._unit for worth in worths]
        steps[0] += width
        dtype = np.int16 if (most + 2) * width < 2**15 else np.int32
        terms = [
            dtype(step) * tally for step, tally in zip(steps, states.tallies, strict=True) if step
        ]
        return np.asarray(sum(terms[1:], terms[0]))


def _rounded_up(patients: int) -> int:
    return 12 * (patients // 12 + 1)


def _above(benchmark: float, patients: Ints, x: Floats) -> Floats:
    return np.asarray(betainc(1 + np.maximum(patients - x, 0), 1 + x, 1 - benchmark))


@lru_cache(maxsize=64)
def _desirabilities(benchmark: float, most: int, units: int) -> Floats:
    """(n, x × units)"""
    return _above(benchmark, np.arange(most + 1)[:, None], np.arange(most * units + 1) / units)


class FewResponses(Limit[float]):
    """Futility from a dose's own patients: P(rate < at_least) under Beta(1 + r, 1 + n − r)."""

    stage = "floor"
    title = "futility"

    def __init__(self, plan: Plan, at_least: float, limit: float) -> None:
        super().__init__("futile", limit, plan)
        self.at_least = at_least
        self._fewest = np.zeros(0, dtype=np.int16)

    def risk(self, assessed: Ints, responses: Ints) -> Floats:
        return np.asarray(betainc(1.0 + responses, 1.0 + assessed - responses, self.at_least))

    def bars(self, assessed: Ints, responses: Ints) -> Bools:
        exceeds = self.risk(assessed, responses) > self.setting * (1 + RELATIVE / 1000)
        return exceeds & (assessed > 0)

    def slack(self, states: States, summaries: Summaries) -> Bools:
        assessed, responses = states.response_tallies
        if len(states) < MANY_TRIALS or (most := int(assessed.max())) ** 2 > MAX_TABLE:
            return ~self.bars(assessed, responses)
        if len(self._fewest) <= most:
            n, r = np.tril_indices(_rounded_up(most) + 1)
            self._fewest = np.bincount(n, self.bars(n, r)).astype(np.int16)
        return np.asarray(responses >= self._fewest.take(assessed))

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        assessed, responses = state.response_tallies[:, row]
        return (
            f"with {count(int(responses[0]), 'response')} in {count(int(assessed[0]), 'patient')} "
            f"at {self.ladder.labels[row]}, the probability of a response rate below "
            f"{setting(self.at_least)} is "
            f"{percent(self.risk(assessed, responses)[0], near=[self.setting])}, and the limit is "
            f"{setting(self.setting)}"
        )

    def describe(self) -> str:
        return (
            "A dose is futile, and is barred, if it has r responses in n known outcomes and the "
            f"probability of a response rate below {setting(self.at_least)} under "
            f"Beta(1 + r, 1 + n − r) exceeds {setting(self.setting)}."
        )
