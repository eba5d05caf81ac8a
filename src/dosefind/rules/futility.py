"""A dose that is unlikely to give enough responses is not given again, nor selected."""

from collections.abc import Iterator

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.decisions import Summaries
from dosefind.core.order import any_above
from dosefind.core.states import States
from dosefind.core.wording import percent, setting
from dosefind.rules.limit import Limit
from dosefind.rules.plan import Plan


class Futility(Limit[float]):
    """P(response rate < at_least) ≤ limit (Thall and Cook 2004).

    It is a floor, so it never forces a dose past a ceiling or a safety limit: it gives way.
    """

    stage = "floor"
    title = "futility"
    source = "Thall (2004)"

    def __init__(self, plan: Plan, at_least: float, limit: float) -> None:
        super().__init__("futile", limit, plan)
        self.at_least = at_least

    def risk(self, summaries: Summaries) -> Floats:
        return summaries.of_response.below[self.at_least]

    def slack(self, states: States, summaries: Summaries) -> Floats:
        """A curve's reach beyond the data is no reason not to try a higher dose."""
        assessed = states.response_tallies[0] > 0
        reached = assessed | any_above(self.ladder, assessed)
        return np.where(reached, self.setting - self.risk(summaries), np.inf)

    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        risk = percent(self.risk(summaries)[row, 0], near=[self.setting])
        return (
            f"the probability of a response rate below {setting(self.at_least)} at "
            f"{self.ladder.labels[row]} is {risk}, and the limit is {setting(self.setting)}"
        )

    def describe(self) -> str:
        return (
            "A dose is futile, and is barred, if the posterior probability that its response rate "
            f"is below {setting(self.at_least)} exceeds {setting(self.setting)}. It may still be "
            "tried while no response outcome is known there or higher. If the other rules leave "
            "only futile doses, the next is the highest of them."
        )

    def formulas(self) -> Iterator[str]:
        yield f"d is futile if P(r(d) < {self.at_least:.10g} | data) > {self.setting:.10g}"
