"""What a limit on the next dose is. Each keeps its decision and its explanation together."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from dosefind.core.arrays import Bools, Floats, where
from dosefind.core.decisions import Summaries
from dosefind.core.states import States
from dosefind.rules.clause import Clause
from dosefind.rules.plan import Plan

Setting = TypeVar("Setting")


class Limit(ABC, Generic[Setting]):
    """One key of [limits] that is switched on. A subclass is registered in `rules.limits_table`."""

    stage: ClassVar[Literal["safety", "ceiling", "floor"]]
    """A dose that fails a safety limit is barred with every dose above it."""
    title: ClassVar[str]
    """What a protocol calls it."""
    label: ClassVar[str] = ""
    """Of its field in a form."""
    source: ClassVar[str] = ""
    uses_posterior: ClassVar[bool] = False
    """Does it need P(overdosing)?"""

    def __init__(self, key: str, setting: Setting, plan: Plan) -> None:
        self.key, self.setting, self.plan = key, setting, plan
        self.ladder = plan.ladder

    @abstractmethod
    def slack(self, states: States, summaries: Summaries) -> Bools | Floats:
        """Whether each dose is allowed, (doses, trials).

        A limit on a posterior probability gives instead how far that is inside the limit, which is
        negative for a dose that it bars.
        """

    @abstractmethod
    def reason(self, row: int, state: States, summaries: Summaries) -> str:
        """A clause that says why this dose fails, in a batch of one."""

    @abstractmethod
    def describe(self) -> str:
        """The rule in a sentence, for the protocol."""

    def formulas(self) -> Iterator[str]:
        """The same in symbols, where they help."""
        yield from ()

    def clause(self) -> Clause:
        return Clause(
            stage=self.stage,
            key=self.key,
            title=self.title,
            text=self.describe(),
            formulas=tuple(self.formulas()),
            source=self.source,
        )

    def allowance(self, row: int, summaries: Summaries) -> str:
        """How near a dose that passes is to failing, where that is a figure worth giving."""
        return ""

    @property
    def applies(self) -> bool:
        """Does it mean anything on this ladder?"""
        return True

    def among(self, limits: Sequence["Limit[Any]"]) -> None:
        """Meet all the design's limits, in order. It is for one whose meaning rests on others."""

    def binds(self, states: States) -> bool:
        """Could it bar any dose in this batch? If not, it is not asked."""
        return True

    def p_over(self, summaries: Summaries) -> Floats:
        return 1 - summaries.below[self.plan.interval[1]]


def joint_slack(slacks: Sequence[Bools | Floats], shape: tuple[int, ...], caution: float) -> Floats:
    """The least slack under all these limits; ±∞ where no probability decides.

    `caution` is taken off every probability's slack, so that a doubtful dose is barred.
    """
    allowed = np.ones(shape, dtype=bool)
    least: Floats = np.array(np.inf, np.float32)  # It takes the precision of the slacks.
    for slack in slacks:
        if slack.dtype == bool:
            allowed &= slack
        else:
            least = np.minimum(least, slack - caution)
    return where(allowed, least, -np.inf)
