"""What a comparator is: a [model] table that brings its own dose rules."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.ladder import Ladder
from dosefind.models.beta import Beta, BetaFit
from dosefind.models.grid import Moments, Tabulator, Tier
from dosefind.models.likelihood import Counts, Partial
from dosefind.models.model import Cost, Model, Statement
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop

if TYPE_CHECKING:
    from dosefind.policies.counting import CountingRules


class Comparator(Model):
    """Its posterior, Beta(1 + y, 1 + n − y) at each dose, is for reading and for predictions."""

    cost: ClassVar[Cost] = Cost(efforts=1, seconds=0)
    label: ClassVar[str]
    """Its short name, such as BOIN."""
    title: ClassVar[str]
    source: ClassVar[str] = ""
    honours: ClassVar[tuple[str, ...]]
    """The keys of [limits] and [stop] that its rules read. Any other is refused."""

    @abstractmethod
    def rulebook(self, plan: Plan, limits: Limits, stop: Stop) -> "CountingRules": ...

    def defaults(self, table: str, doses: int) -> dict[str, object]:
        """Where the published design departs from the usual [limits] and [stop]."""
        if table == "stop":
            return {"too_toxic": False}
        return {"overdose": False, "coherent": False, "min_complete": False}

    def conflicts(self, plan: Plan) -> Iterator[tuple[str, str]]:
        """(place, sentence) for each setting that does not fit the target or the cohorts."""
        yield from ()

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) > 1:
            yield "type", f'{self.label} is for one drug. For several, write type = "combination".'

    @property
    def reference(self) -> Beta:
        """The model that has the same posterior."""
        return Beta(a=(1.0,), b=(1.0,), name=self.name)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        return self.reference.curve(ladder, parameter)

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> BetaFit:
        return BetaFit(np.ones(1), np.ones(1), counts)

    def tabulator(self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier) -> Tabulator:
        if len(cuts):
            return self.reference.tabulator(ladder, cuts, patients, tier)

        def means(tallies: Ints, partial: Partial | None) -> Moments:
            # The rules ask for no tail, and a model that is never averaged needs no evidence.
            evaluated, dlts = tallies[:2]
            nothing = np.zeros(dlts.shape[1])
            mean = (dlts + 1.0) / (evaluated + 2.0)
            return Moments(nothing, mean, np.zeros((0, *dlts.shape)), None, nothing)

        return means

    def statement(self, ladder: Ladder) -> Statement:
        return Statement(
            self.title,
            "p(d) ~ Beta(1 + y, 1 + n − y), after y DLTs in n patients at dose d",
            "The design decides from the counts at each dose and fits no curve. The posterior "
            "shown is that of a uniform prior, separately at each dose.",
            self.source,
        )
