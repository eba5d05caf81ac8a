"""The hierarchical and combination models, with the arms as exchangeable trials.

Each arm has parameters of its own. Its posterior is the one that it would have as a single trial,
were the other arms in its history file: `exchangeable` is its own chance of being exchangeable,
and `history_exchangeable` that of each other arm.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from dosefind.core.arrays import Floats, Ints
from dosefind.core.counts import Counts, Partial
from dosefind.core.endpoints import BINARY
from dosefind.core.errors import InputError
from dosefind.core.ladder import Ladder
from dosefind.core.settings import show
from dosefind.core.stack import Stack
from dosefind.models.arms.joint import JointFit, JointModel, counts_of_arm, stack_of
from dosefind.models.combination import Combination
from dosefind.models.grid import TIERS, Moments, Tabulator, Tier
from dosefind.models.hierarchical import Hierarchical
from dosefind.models.likelihood import log_likelihood
from dosefind.models.model import Model, Statement
from dosefind.models.sampled.borrowing import History, HistoryRow
from dosefind.models.sampled.density import Hierarchy, Study
from dosefind.models.sampled.draws import GOALS, Goal, posterior_sample
from dosefind.models.sampled.many_trials import DRAW_AFRESH, ReweightedSample, improve
from dosefind.models.sampled.model import Sampled
from dosefind.models.sampled.one_trial import SampledFit
from dosefind.numerics.logistic import log_p_and_q

FIRST, FURTHER = Goal(size=25_000, most=50_000), Goal(size=12_000, most=50_000)
"""The samples that a batch of trials reweights: the prior's, and each that is drawn for a trial."""
MAX_SAMPLES = 40


def _study(name: str, amounts: Floats, counts: Counts, every_dose: bool) -> Study:
    """An arm as an earlier trial. Each patient in follow-up has a row."""
    rows = np.flatnonzero(counts.evaluated + every_dose).tolist()
    following = [each.row for each in counts.partial]
    return Study(
        name=name,
        amounts=tuple(map(tuple, amounts[rows + following].tolist())),
        patients=(*counts.evaluated[rows].tolist(), *[1] * len(following)),
        dlts=(*counts.dlts[rows].tolist(), *[0] * len(following)),
        weights=(*[1.0] * len(rows), *(each.weight for each in counts.partial))
        if following
        else (),
    )


def seen_from(base: Hierarchy, stack: Stack, arm: int, counts: Counts, kept: bool) -> Hierarchy:
    """With the other arms after the history. `kept` asks for their θ, even if they have no data."""
    others = (
        _study(other.name, other.amounts, counts_of_arm(counts, rows), kept)
        for other, rows in zip(stack.arms, stack.spans, strict=True)
        if other is not stack.arms[arm]
    )
    studies = tuple(study for study in others if study.patients)
    if kept:
        return replace(base, history=(*base.history, *studies), arms=len(studies))
    return replace(base, history=tuple(sorted((*base.history, *studies), key=lambda s: s.name)))


class ArmsAsTrials(Sampled, JointModel):
    """What the two models share."""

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
        return (
            Reweighting(self.hierarchy(ladder), stack_of(ladder), cuts)
            if tier is TIERS[-1]
            else None
        )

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


class Reweighting:
    """A `Tabulator`: samples of every arm's curve together, reweighted by each trial.

    The first is drawn given the history alone. A trial that has outrun all the samples so far gets
    one of its own, which then also serves the trials that are like it.
    """

    def __init__(self, base: Hierarchy, stack: Stack, cuts: Floats) -> None:
        self._base, self._stack, self._cuts = base, stack, cuts
        alike = all(part.exchangeable == part.earlier_exchangeable for part in base.parts)
        self._rows = {0: slice(None)} if alike else dict(enumerate(stack.spans))
        """The rows that take their figures from each arm's view of the others."""
        nobody = Counts(tallies=BINARY.nobody(len(stack)))
        self._samples = {arm: [self._drawn(arm, nobody, FIRST)] for arm in self._rows}

    def _drawn(self, arm: int, counts: Counts, goal: Goal) -> ReweightedSample:
        """Given these patients, whose likelihood is then divided out again."""
        stack, surface = self._stack, self._base.surface
        hierarchy = seen_from(self._base, stack, arm, counts, kept=True)
        own = counts_of_arm(counts, stack.spans[arm])
        found = posterior_sample(hierarchy, stack.arms[arm].amounts, own, goal)
        last = len(found.values) - len(hierarchy.doubted)
        others = found.values[last - hierarchy.arms * surface.size : last]
        thetas = list(others.reshape(-1, surface.size, others.shape[1]))
        thetas.insert(arm, found.values[: surface.size])
        pairs = zip(stack.arms, thetas, strict=True)
        logits = np.vstack([surface.at(each.amounts).logits(theta) for each, theta in pairs])
        seen = log_likelihood(counts, *log_p_and_q(logits))
        gain = np.exp(np.clip(found.masses @ seen - seen, -30, 30))
        return ReweightedSample(logits, found.masses * gain, self._cuts)

    def __call__(self, tallies: Ints, partial: Partial | None) -> Moments:
        views = {arm: self._view(arm, tallies, partial) for arm in self._rows}
        return Moments(
            log_evidence=np.zeros(tallies.shape[-1]),
            mean=np.vstack([views[arm].mean[rows] for arm, rows in self._rows.items()]),
            below=np.hstack([views[arm].below[:, rows] for arm, rows in self._rows.items()]),
            error=np.max([view.error for view in views.values()], axis=0),
        )

    def _view(self, arm: int, tallies: Ints, partial: Partial | None) -> Moments:
        samples, place = self._samples[arm], 1
        moments = samples[0](tallies, partial)
        while len(thin := np.flatnonzero(moments.error > DRAW_AFRESH)) and place < MAX_SAMPLES:
            if place == len(samples):
                trial = int(thin[len(thin) // 2])
                following = partial.of_trial(trial) if partial else ()
                counts = Counts(tallies=tallies[..., trial].astype(int), partial=following)
                samples.append(self._drawn(arm, counts, FURTHER))
            improve(
                moments, thin, samples[place](tallies[..., thin], partial and partial.take(thin))
            )
            place += 1
        return moments
