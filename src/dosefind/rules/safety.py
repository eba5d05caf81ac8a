"""The limits that bar a dose as too toxic, along with every dose above it."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from scipy.special import betainc

from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Summaries
from dosefind.core.ladder import RELATIVE
from dosefind.core.settings import Probability, Settings
from dosefind.core.states import States
from dosefind.core.wording import INDISTINCT, count, percent, setting
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan


class Overdose(Limit[float]):
    """Escalation with overdose control (Babb, Rogatko and Zacks 1998): P(overdosing) ≤ limit."""

    stage = "safety"
    title = "overdose control"
    label = "Bar a dose if P(overdosing) is above"
    source = "Babb (1998)"
    uses_posterior = True

    def slack(self, states: States, summaries: Summaries) -> Floats:
        return self.setting - self.p_over(summaries)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        risk = self.p_over(summaries)[row, 0]
        relation = "above" if risk > self.setting + INDISTINCT else "too near to tell from"
        return (
            f"the probability of overdosing at {self.ladder.labels[row]} is "
            f"{percent(risk, near=[self.setting])}, {relation} the limit of {setting(self.setting)}"
        )

    def allowance(self, row: int, summaries: Summaries) -> str:
        risk = percent(self.p_over(summaries)[row, 0], near=[self.setting])
        return f"its probability of overdosing is {risk}, and the limit is {setting(self.setting)}"

    def describe(self) -> str:
        return (
            "A dose is barred, with every dose above it, if the posterior probability that its DLT "
            f"rate is above {setting(self.plan.interval[1])} exceeds {setting(self.setting)}."
        )

    def formulas(self) -> Iterator[str]:
        yield f"d is barred if P_{{over}}(x) > {self.setting:.10g} at any dose x ≤ d"


class Eliminate(Limit[float]):
    """A dose's own patients: P(p > cut) under Beta(1 + y, 1 + n − y) (Liu and Yuan 2015).

    A one-parameter model can be held at a toxic dose by its data at other doses. This cannot.
    """

    stage = "safety"
    title = "elimination"
    label = "The same, from that dose's own patients alone"
    source = "Liu (2015)"
    least_patients: ClassVar[int] = 2
    counts_pending: ClassVar[bool] = False
    """Does n include pending patients?"""

    def __init__(self, key: str, setting: float, plan: Plan) -> None:
        super().__init__(key, setting, plan)
        self.cut = plan.interval[1]
        self._fewest = np.zeros(0, dtype=int)

    def risk(self, evaluated: Ints, dlts: Ints) -> Floats:
        return np.asarray(betainc(1.0 + evaluated - dlts, 1.0 + dlts, 1 - self.cut))

    def bars(self, evaluated: Ints, dlts: Ints) -> Bools:
        exceeds = self.risk(evaluated, dlts) > self.setting * (1 + RELATIVE / 1000)
        return exceeds & (evaluated >= self.least_patients)

    def fewest_dlts(self, patients: int) -> Ints:
        """For 0 to at least so many patients, the fewest DLTs that bar a dose; n + 1 if none do."""
        if len(self._fewest) <= patients:
            evaluated = np.arange(max(2 * patients, 64))
            low, high = np.zeros_like(evaluated), evaluated + 1
            while (low < high).any():
                middle = (low + high) // 2
                bars = (middle > evaluated) | self.bars(evaluated, np.minimum(middle, evaluated))
                low, high = np.where(bars, low, middle + 1), np.where(bars, middle, high)
            self._fewest = high
        return self._fewest

    def slack(self, states: States, summaries: Summaries) -> Bools:
        patients = self.patients(states)
        if len(states) < 50:
            return ~self.bars(patients, states.dlts)
        return states.dlts < self.fewest_dlts(int(patients.max())).take(patients)

    def patients(self, states: States) -> Ints:
        return states.evaluable if self.counts_pending else states.evaluated

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        evaluated, dlts = self.patients(state)[row], state.dlts[row]
        return (
            f"{count(int(dlts[0]), 'DLT')} in {count(int(evaluated[0]), 'patient')} at "
            f"{self.ladder.labels[row]} alone give a probability of "
            f"{percent(self.risk(evaluated, dlts)[0], near=[self.setting])} that its DLT rate is "
            f"above {self.plan.rate_in_words(self.cut)}, and the limit is {setting(self.setting)}"
        )

    def describe(self) -> str:
        counted = "patients, pending or not," if self.counts_pending else "known outcomes"
        return (
            f"A dose is barred, with every dose above it, if it has y DLTs in n ≥ "
            f"{self.least_patients} {counted} and the probability of a DLT rate above "
            f"{self.plan.rate_in_words(self.cut)} under Beta(1 + y, 1 + n − y) exceeds "
            f"{setting(self.setting)}."
        )


class ModerateLimit(Settings):
    above: Probability
    """A rate of at least moderate events, DLTs included."""
    probability: Probability = 0.25


class TooManyModerate(Limit[ModerateLimit]):
    """Overdose control on the other curve of an ordinal model."""

    stage = "safety"
    title = "limit on moderate toxicity"
    label = "Ordinal model: { above = rate of grade 2 or more, probability = limit }"

    def _risk(self, summaries: Summaries) -> Floats:
        assert summaries.moderate_below is not None
        return 1 - summaries.moderate_below

    def slack(self, states: States, summaries: Summaries) -> Floats:
        return self.setting.probability - self._risk(summaries)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        risk, limit = self._risk(summaries)[row, 0], self.setting.probability
        return (
            f"the probability that over {setting(self.setting.above)} of patients at "
            f"{self.ladder.labels[row]} have at least a moderate event is "
            f"{percent(risk, near=[limit])}, and the limit is {setting(limit)}"
        )

    def describe(self) -> str:
        return (
            "A dose is barred, with every dose above it, if the posterior probability that its "
            f"rate of moderate events and DLTs together is above {setting(self.setting.above)} "
            f"exceeds {setting(self.setting.probability)}."
        )
