"""A [model] table that names a design with rules of its own, such as BOIN, and fits no curve."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from dosefind.core.ladder import Ladder
from dosefind.models.beta import Beta
from dosefind.models.model import Cost, ModelTable, Statement
from dosefind.policies.policy import Policy
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


class CountingDesign(ModelTable):
    """A subclass is registered in `design.registry`."""

    label: ClassVar[str]
    """Its short name, such as BOIN."""
    title: ClassVar[str]
    source: ClassVar[str] = ""
    honours: ClassVar[tuple[str, ...]]
    """The keys of [limits] and [stop] that its rules read. Any other is refused."""
    most_at_dose: ClassVar[int | None] = None
    """The patients that it treats at one dose, if it sets a limit."""
    cohort_size: ClassVar[int | None] = None
    """Its own, if it has one."""
    takes_followup: ClassVar[bool] = False
    takes_efficacy: ClassVar[bool] = False
    """Does it decide from responses too? It then has an [efficacy] table, written or not."""

    @abstractmethod
    def policy(self, plan: Plan, limits: Limits, stop: Stop) -> Policy: ...

    def defaults(self, table: str, doses: int) -> dict[str, object]:
        """Where the published design departs from the usual [limits] and [stop]."""
        if table == "stop":
            return {"too_toxic": False}
        return {"overdose": False, "coherent": False, "min_complete": False}

    def default_interval(self, target: float) -> tuple[float, float] | None:
        """Its own, if it has one, for a design that states no interval."""
        return None

    def conflicts(self, plan: Plan) -> Iterator[tuple[str, str]]:
        """(place, sentence) for each setting that does not fit the target or the cohorts."""
        yield from ()

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        if len(ladder.drugs) > 1:
            yield "type", f'{self.label} is for one drug. For several, write type = "combination".'

    def shown_model(self) -> "UniformPrior":
        return UniformPrior(a=(1.0,), b=(1.0,), name=self.name, type=self.type, design=self)


class UniformPrior(Beta):
    """Beta(1 + y, 1 + n − y) at each dose, which a counting design shows and predicts from."""

    cost: ClassVar[Cost] = Cost(efforts=1)

    type: str  # type: ignore[assignment]
    design: CountingDesign

    def statement(self, ladder: Ladder) -> Statement:
        return Statement(
            title=self.design.title,
            formula="p(d) ~ Beta(1 + y, 1 + n − y), after y DLTs in n patients at dose d",
            prior="The design decides from the counts at each dose and fits no curve. The "
            "posterior shown is that of a uniform prior, separately at each dose.",
            source=self.design.source,
        )
