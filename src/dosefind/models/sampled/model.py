"""What the sampled models share: a seed, a history, and the way that they are fitted."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

import numpy as np
from scipy.special import expit

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Ladder
from dosefind.core.settings import Seed
from dosefind.core.wording import count, listed
from dosefind.models.grid import TIERS, Tabulator, Tier
from dosefind.models.model import UNRELATED, Cost, Model, reference_outside
from dosefind.models.sampled.borrowing import History, by_trial
from dosefind.models.sampled.density import Hierarchy, Part
from dosefind.models.sampled.draws import GOALS, Goal, prior_sample
from dosefind.models.sampled.many_trials import Resampling, ReweightedSample, affordable
from dosefind.models.sampled.one_trial import SampledFit
from dosefind.models.sampled.simulated import SIMULATION_TIERS, SampleTier, Simulated
from dosefind.models.sampled.surface import Surface
from dosefind.models.sampled.symmetry import Symmetry

REWEIGHTED = (Goal(size=12_000, most=50_000), Goal(size=120_000, most=200_000))
"""The sample behind each tier of the batch route."""


@lru_cache(1)
def _resampling(hierarchy: Hierarchy, ladder: Ladder, at: tuple[float, ...]) -> Resampling:
    """The parts of one report share its samples."""
    cuts = np.array(at)
    return Resampling(hierarchy, ladder, cuts, affordable(REWEIGHTED[-1], ladder, cuts))


class Sampled(Model):
    accepts_unplanned: ClassVar[bool] = True
    overdose_control: ClassVar[bool] = True
    cost: ClassVar[Cost] = Cost(
        efforts=len(GOALS),
        monte_carlo=True,
        seconds=5e-4,
        trials=1000,
        pathways=2000,
        paths_checked=5,
        simulation_tiers=SIMULATION_TIERS,
    )

    history: History | None = None
    seed: Seed = 0

    @property
    def has_others(self) -> bool:
        """Is there a trial from which to borrow?"""
        return bool(self.history)

    @abstractmethod
    def structure(self, ladder: Ladder) -> tuple[Surface, tuple[Part, ...]]: ...

    def hierarchy(self, ladder: Ladder) -> Hierarchy:
        (surface, parts), history = self.structure(ladder), by_trial(self.history or ())
        return Hierarchy(surface=surface, parts=parts, history=history, seed=self.seed)

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        drugs = len(ladder.drugs)
        for number, row in enumerate(self.history or (), 1):
            if len(row.dose) != drugs:
                yield (
                    f"history[{number}].dose",
                    f"{count(len(row.dose), 'amount')} for {count(drugs, 'drug')}. Give one for "
                    "each drug, in their order.",
                )

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        hierarchy = self.hierarchy(ladder)
        for index, drug in enumerate(ladder.drugs):
            lowest, highest = min(filter(None, drug.doses)), drug.doses[-1]
            span = f"the doses ({drug.label(lowest)} to {drug.label(highest)})"
            yield from reference_outside(self.name, hierarchy.surface.references[index], drug)
            for trial in hierarchy.history:
                given = [amounts[index] for amounts in trial.amounts if amounts[index]]
                if given and (max(given) * UNRELATED < lowest or min(given) > highest * UNRELATED):
                    yield ResultWarning(
                        "history-outside",
                        f"Every dose of the earlier trial {trial.name} lies far outside {span}. "
                        "Check that both are in the same unit.",
                    )

    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> SampledFit:
        hierarchy = self.hierarchy(ladder)
        return SampledFit(hierarchy, ladder.amounts, counts, GOALS[effort], self.weight < 1)

    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        surface = self.structure(ladder)[0]
        if parameter.shape != (surface.size,):
            raise InputError(
                f"parameter: {parameter.size} numbers. This model has {surface.size}: α and log β "
                "of each drug, then η of each interaction."
            )
        return np.asarray(expit(surface.at(ladder.amounts).logits(parameter[:, None])[:, 0]))

    def tabulator(self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier) -> Tabulator:
        hierarchy = self.hierarchy(ladder)
        tabulate: Tabulator
        if isinstance(tier, SampleTier):
            tabulate = Simulated(hierarchy, ladder, cuts, tier.step)
        elif tier == TIERS[-1]:
            tabulate = _resampling(hierarchy, ladder, tuple(cuts.tolist()))
        else:
            sample = prior_sample(hierarchy, affordable(REWEIGHTED[0], ladder, cuts))
            tabulate = ReweightedSample.of(hierarchy, sample, ladder.amounts, cuts)
        return Symmetry(hierarchy, ladder.amounts).keeping_ties(tabulate)

    def history_in_words(self) -> list[str]:
        if not self.history:
            return []
        trials = by_trial(self.history)
        each = (
            f"{trial.name} ({count(sum(trial.patients), 'patient')}, "
            f"{count(sum(trial.dlts), 'DLT')})"
            for trial in trials
        )
        return [
            f"The trial is analysed jointly with {count(len(trials), 'earlier trial')}, each with "
            f"parameters of its own: {listed(each, most=len(trials))}."
        ]
