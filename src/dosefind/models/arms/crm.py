"""The CRM with a skeleton for each arm, and one θ for all.

    p(arm, d) = s(arm, d)^exp(θ)

An arm that is shifted by k levels has, at each dose, the common skeleton's value k doses higher. A
list of shifts stands for a model for each, so the posterior weight of each shift is exact.
"""

from collections.abc import Iterator, Mapping
from itertools import product
from math import prod
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Discriminator, Field, Tag
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.ladder import Ladder
from dosefind.core.settings import MAX_MODELS, Listed, Probability, Text, Whole, require, show
from dosefind.core.stack import Stack
from dosefind.core.wording import count, listed
from dosefind.models.arms.joint import JointFit, JointModel, SomeRows, stack_of, unknown_arms
from dosefind.models.crm import CRM
from dosefind.models.grid import QuadratureGrid, Tier
from dosefind.models.model import Statement, Variants

MAX_LEVELS = 10

Skeletons = Annotated[
    Annotated[Listed[Probability], Tag("common")]
    | Annotated[Mapping[Text, Listed[Probability]], Tag("by arm")],
    Discriminator(lambda v: "by arm" if isinstance(v, Mapping) else "common"),
]
Levels = Annotated[
    Listed[Whole],
    BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v]),
    require(
        lambda v: len(set(v)) == len(v) and max(map(abs, v)) <= MAX_LEVELS,
        f"{{}} cannot be used. List each shift once, from -{MAX_LEVELS} to {MAX_LEVELS}.",
    ),
]


class ArmsCRM(CRM, JointModel):
    skeleton: Skeletons  # type: ignore[assignment]
    shift: Mapping[Text, Levels] = Field(default_factory=dict)
    """For an arm: how many levels less it tolerates. Each of several is as likely as another."""

    def _on(self, skeleton: Any) -> CRM:
        """The same prior and link, as the CRM of one arm."""
        shared = {key: getattr(self, key) for key in ("sd", "variance", "link", "intercept")}
        return CRM.model_construct(skeleton=tuple(skeleton), **shared)

    def _stacked(self, ladder: Ladder) -> CRM:
        assert isinstance(self.skeleton, Mapping), "expanded() gives each arm its skeleton."
        return self._on(p for name in stack_of(ladder).names for p in self.skeleton[name])

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        stack = stack_of(ladder)
        found = [*unknown_arms("shift", self.shift, stack), *self._skeleton_problems(stack)]
        if not found and (ways := prod(map(len, self.shift.values()))) > MAX_MODELS:
            found = [("shift", f"{ways:,} models pass the limit of {MAX_MODELS}. List fewer.")]
        if not found and not all(
            1e-12 < p < 1 - 1e-12
            for model in self.expanded(stack)
            for p in model._stacked(stack).skeleton
        ):
            found = [("shift", "takes the skeleton too near to 0 or 1. Shift by fewer levels.")]
        yield from found

    def _skeleton_problems(self, stack: Stack) -> Iterator[tuple[str, str]]:
        if isinstance(self.skeleton, Mapping):
            yield from unknown_arms("skeleton", self.skeleton, stack)
            if self.shift:
                yield "shift", "moves a common skeleton. With one for each arm, remove it."
            for arm in stack.arms:
                if arm.name not in self.skeleton:
                    yield "skeleton", f"has none for the arm {show(arm.name)}. Add it."
                    continue
                for key, sentence in self._on(self.skeleton[arm.name]).problems(arm.ladder):
                    yield (f"{key}.{arm.name}" if key == "skeleton" else key), sentence
            return
        own = f"Give each arm its own, as in skeleton = {{ {stack.names[0]} = [...], ... }}."
        drug = stack.drugs[0]
        if len(stack.drugs) > 1 or (self.shift and len(drug.doses) < 2):
            yield "skeleton", f"a common skeleton is for the doses of one drug. {own}"
        elif off := {drug.snap(amount) for amount in stack.amounts[:, 0]} - set(drug.doses):
            yield "skeleton", f"has no value for {show(sorted(off))}, on the common scale. {own}"
        else:
            yield from self._on(self.skeleton).problems(Ladder(stack.drugs))

    def _moved(self, stack: Stack, arm: int, levels: int) -> tuple[float, ...]:
        """Past either end, the skeleton goes on in equal steps of θ (Lee and Cheung 2009)."""
        drug, common = stack.drugs[0], self._on(self.skeleton)
        amounts = stack.arms[arm].amounts[:, 0]
        wanted = np.array([drug.doses.index(drug.snap(amount)) for amount in amounts]) + levels
        within = wanted.clip(0, len(drug.doses) - 1)
        if (wanted == within).all():
            return tuple(common.skeleton[level] for level in wanted)
        logs = np.log(-common.labels)
        step = np.where(wanted < 0, logs[1] - logs[0], logs[-1] - logs[-2])
        labels = -np.exp(logs[within] + step * (wanted - within))
        moved = np.exp(labels) if self.link == "power" else expit(self.intercept + labels)
        return tuple(moved.tolist())

    def expanded(self, ladder: Ladder) -> tuple["ArmsCRM", ...]:
        if isinstance(self.skeleton, Mapping):
            return (self,)
        stack = stack_of(ladder)
        ways = [dict(zip(self.shift, way, strict=True)) for way in product(*self.shift.values())]
        return tuple(
            self.model_copy(
                update={
                    "name": ", ".join(filter(None, [self.name, *map(_in_words, way.items())])),
                    "weight": self.weight / len(ways),
                    "shift": {},
                    "skeleton": {
                        name: self._moved(stack, arm, way.get(name, 0))
                        for arm, name in enumerate(stack.names)
                    },
                }
            )
            for way in ways
        )

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> JointFit:  # type: ignore[override]
        stack, whole = stack_of(ladder), self._stacked(ladder).fit(ladder, counts, effort)
        return JointFit(stack, [SomeRows(whole, rows) for rows in stack.spans], whole.log_evidence)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        return self._stacked(ladder).curve(ladder, parameter)

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> QuadratureGrid | None:
        return self._stacked(ladder).tabulator(ladder, cuts, patients, tier)

    def prior_variants(self, target: float) -> Variants:
        if not isinstance(self.skeleton, Mapping):
            return self._on(self.skeleton).prior_variants(target)
        by_arm = {arm: self._on(own).prior_variants(target) for arm, own in self.skeleton.items()}
        return {
            name: {"skeleton": {arm: each[name]["skeleton"] for arm, each in by_arm.items()}}
            if "skeleton" in changes
            else changes
            for name, changes in next(iter(by_arm.values())).items()
        }

    def statement(self, ladder: Ladder) -> Statement:
        assert isinstance(self.skeleton, Mapping)
        one = self._on(()).statement(ladder)
        skeletons = (
            f"{', '.join(f'{s:.6g}' for s in values)} for {arm}"
            for arm, values in self.skeleton.items()
        )
        return Statement(
            title=f"{one.title}, with a skeleton for each arm",
            formula=one.formula,
            prior=f"The skeleton s is {listed(skeletons, '; and')}. All arms share θ, which is "
            f"normal with mean 0 and standard deviation {self.prior_sd:.6g}.".replace(" ;", ";"),
            source=one.source,
        )


def _in_words(shift: tuple[str, int]) -> str:
    arm, levels = shift
    if not levels:
        return f"{arm} tolerates the same"
    return f"{arm} tolerates {count(abs(levels), 'level')} {'less' if levels > 0 else 'more'}"
