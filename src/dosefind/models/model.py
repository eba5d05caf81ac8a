"""What a model is: the settings of one [[model]] table, and how to fit them."""

from abc import abstractmethod
from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeAlias

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.counts import Counts
from dosefind.core.endpoints import BINARY, Endpoint
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Drug, Ladder
from dosefind.core.settings import Settings, Share, Text, require
from dosefind.models.fit import PRECISIONS, Fit
from dosefind.models.grid import TIERS, QuadratureGrid, Tabulator, Tier

UNRELATED = 10
"""A dose this many times beyond the planned ones suggests another unit."""

Variants: TypeAlias = dict[str, dict[str, Any]]
"""For each other prior, by its name: the keys of the model's table that it changes."""
SHIFTS = {"Prior mean 1 sd more toxic": 1, "Prior mean 1 sd less toxic": -1}
"""In prior standard deviations."""


@dataclass(frozen=True, kw_only=True)
class Cost:
    """What a model's answers cost, and so how much is asked of it. The defaults suit quadrature."""

    efforts: int = len(PRECISIONS)
    """How many levels of effort `fit` has."""
    monte_carlo: bool = False
    """Are its answers estimates from a sample? A meeting's report then does not refit it."""
    seconds: float = 3e-6
    """For one trial of a batch, where its tabulator is not a grid."""
    trials: int = 10_000
    """Simulated for each scenario, by default."""
    pathways: int = 100_000
    """The most that are listed."""
    paths_checked: int = 24
    """How many paths `check` follows from one cohort to the next."""
    simulation_tiers: tuple[Tier, ...] = TIERS
    """Those on which a simulation decides."""


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A model as a protocol states it."""

    title: str
    formula: str
    """In plain text."""
    prior: str
    source: str = ""


class ModelTable(Settings):
    """One [[model]] table of a design: a `Model`, or a design that decides from counts."""

    type: str
    name: Text = ""
    weight: Annotated[Share, require(bool, "0 rules the model out. Remove it instead.")] = 1.0

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        """(key, sentence) for each setting that does not fit the doses."""
        yield from ()

    def expanded(self, ladder: Ladder) -> tuple["ModelTable", ...]:
        """The models that this table stands for. Their weights sum to its own."""
        return (self,)

    def prior_variants(self, target: float) -> Variants:
        """The priors that `sensitivity` tries. Without any, it reports the model as skipped."""
        return {}


class Model(ModelTable):
    """A dose-toxicity model with its prior. A subclass is registered in `design.registry`."""

    accepts_unplanned: ClassVar[bool] = False
    """Does it give p at doses that are not in the design?"""
    overdose_control: ClassVar[bool] = False
    """Is `limits.overdose` on for it, in a design that names no `select.rule`?"""
    has_plugin: ClassVar[bool] = False
    """Do its fits give a plug-in estimate?"""
    continuous: ClassVar[bool] = True
    """Has p a density, so that its quantiles can be interpolated?"""
    cost: ClassVar[Cost] = Cost()
    endpoint: ClassVar[Endpoint] = BINARY
    """The outcomes that its likelihood tells apart."""
    symbols: ClassVar[dict[str, str]] = {"theta": "θ", "alpha": "α", "log_beta": "log β"}
    """How a report writes the parameters of its fits."""

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        """Settings that are allowed, but look like a slip."""
        yield from ()

    @abstractmethod
    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> Fit:
        """The posterior of one trial. More effort gives a smaller error."""

    @abstractmethod
    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        """p at each dose, at one value of the parameter."""

    def rates(self, ladder: Ladder, parameter: Floats) -> Floats:
        """The same for every outcome, as its endpoint takes them."""
        return self.curve(ladder, parameter)

    @abstractmethod
    def statement(self, ladder: Ladder) -> Statement: ...

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> Tabulator | None:
        """A fast fit to many trials of at most so many patients, with P(logit p ≤ cut) at each cut.

        Without one, each trial is fitted alone.
        """
        return None

    def seconds(self, tabulator: Tabulator) -> float:
        """Roughly what one trial of a batch costs on a desktop core."""
        return tabulator.seconds if isinstance(tabulator, QuadratureGrid) else self.cost.seconds


def one_per_dose(key: str, values: Sized, ladder: Ladder) -> Iterator[tuple[str, str]]:
    if len(values) != len(ladder):
        yield key, f"{len(values)} values for {len(ladder)} doses. Give one value for each dose."


def reference_outside(name: str, reference: float, drug: Drug) -> Iterator[ResultWarning]:
    """A reference dose well above the planned doses is common. One below them all is not."""
    lowest, highest = min(filter(None, drug.doses)), drug.doses[-1]
    if not lowest <= reference <= highest * UNRELATED:
        yield ResultWarning(
            "reference-outside",
            f"The reference dose of {name}, {drug.label(reference)}, lies outside the doses "
            f"({drug.label(lowest)} to {drug.label(highest)}). Check that both are in the same "
            "unit.",
        )


def spread_variants(sd: Any, variance: Any) -> Variants:
    """For a normal prior that states one of the two, as a number or a pair."""
    key, value, power = ("sd", sd, 1) if sd else ("variance", variance, 2)
    factors = {"Prior sd doubled": 2, "Prior sd halved": 0.5}
    return {name: {key: np.multiply(value, by**power).tolist()} for name, by in factors.items()}


def one_spread(sd: object, variance: object) -> None:
    """Papers use the same figures, such as 1.34, for both, so a prior must say which it means."""
    if sd is None and variance is None:
        raise ValueError("the prior has no spread. Give either sd or variance.")
    if sd is not None and variance is not None:
        raise ValueError("both sd and variance are given. Keep the one that the protocol states.")
