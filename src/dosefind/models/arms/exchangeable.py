"""The hierarchical and combination models, with the arms as exchangeable trials.

Each arm has parameters of its own. Its posterior is the one that it would have as a single trial,
were the other arms in its history file: `exchangeable` is its own chance of being exchangeable,
and `history_exchangeable` that of each other arm.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import show
from dosefind.core.stack import Stack
from dosefind.models.arms import exchangeable_batch
from dosefind.models.arms.as_history import seen_from
from dosefind.models.arms.joint import JointFit, JointModel, counts_of_arm, stack_of
from dosefind.models.combination import Combination
from dosefind.models.grid import Tabulator, Tier
from dosefind.models.hierarchical import Hierarchical
from dosefind.models.model import Cost, Model, Statement
from dosefind.models.sampled.borrowing import History, HistoryRow
from dosefind.models.sampled.draws import GOALS
from dosefind.models.sampled.model import Sampled
from dosefind.models.sampled.one_trial import SampledFit


class ArmsAsTrials(Sampled, JointModel):
    """What the two models share."""

    cost: ClassVar[Cost] = replace(
        Sampled.cost, simulation_tiers=exchangeable_batch.SIMULATION_TIERS
    )

    @property
    def has_others(self) -> bool:
        return True

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> JointFit:  # type: ignore[override]
        stack = stack_of(ladder)
        fits = [
            SampledFit(
                seen_from(self.hierarchy(stack), stack, arm, counts, kept=False),
                stack.arms[arm].amounts,
                counts_of_arm(counts, rows),
                GOALS[effort],
                averaged=False,
            )
            for arm, rows in enumerate(stack.spans)
        ]
        return JointFit(stack, fits, 0.0)  # Such a model is never averaged with another.

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        raise InputError("parameter: each arm has parameters of its own, so no one set gives p.")

    def tabulator(  # type: ignore[override]
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> Tabulator | None:
        return exchangeable_batch.tabulator(self.hierarchy(ladder), stack_of(ladder), cuts, tier)

    def _arm_problems(self, stack: Stack) -> Iterator[tuple[str, str]]:
        for name in {row.trial for row in self.history or ()} & set(stack.names):
            yield "history", f"an earlier trial has the name of the arm {show(name)}. Rename one."

    def _with_arms_in_history(self, stack: Stack) -> "ArmsAsTrials":
        """A stand-in, from which to learn what the arms will have data on."""
        rows = [
            HistoryRow(trial=arm.name, dose=tuple(amounts), patients=1, dlts=0)
            for arm in stack.arms * (len(stack.arms) > 1)
            for amounts in arm.amounts.tolist()
        ]
        return self.model_copy(update={"history": (*(self.history or ()), *rows) or None})

    def statement(self, ladder: Ladder) -> Statement:
        one = super().statement(Ladder(ladder.drugs))  # type: ignore[safe-super]
        words = (
            "Each arm is a trial with parameters of its own. In the analysis of one arm, that arm "
            "is this trial, and each other arm counts as an earlier one."
        )
        title = one.title.removesuffix(" with borrowing from earlier trials")
        return replace(one, title=f"{title}, with exchangeable arms", prior=f"{words}\n{one.prior}")


class HierarchicalArms(ArmsAsTrials, Hierarchical):
    history: History | None = None  # type: ignore[assignment]

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        yield from super().problems(ladder)
        yield from self._arm_problems(stack_of(ladder))


class CombinationArms(ArmsAsTrials, Combination):
    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        stack = stack_of(ladder)
        found = Combination.problems(self._with_arms_in_history(stack), stack)  # type: ignore[arg-type]
        for key, sentence in found:
            yield key, sentence.replace("the history has", "the arms or the history have")
        yield from self._arm_problems(stack)

    def expanded(self, ladder: Ladder) -> tuple[Model, ...]:
        (model,) = Combination.expanded(self._with_arms_in_history(stack_of(ladder)), ladder)  # type: ignore[arg-type]
        return (model.model_copy(update={"history": self.history}),)
