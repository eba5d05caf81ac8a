"""What a model is: the settings of one [[model]] table, and how to fit them."""

from abc import abstractmethod
from collections.abc import Iterator, Sized
from typing import Annotated, ClassVar, NamedTuple

from dosefind.core.arrays import Floats
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Drug, Ladder
from dosefind.core.settings import Settings, Share, Text, require
from dosefind.models.fit import PRECISIONS, Fit
from dosefind.models.grid import Tabulator, Tier
from dosefind.models.likelihood import Counts

UNRELATED = 10
"""A dose this many times beyond the planned ones suggests another unit."""


class Statement(NamedTuple):
    """A model as a protocol states it."""

    title: str
    formula: str
    """In plain text."""
    prior: str
    source: str = ""


class Model(Settings):
    """A dose-toxicity model with its prior. A subclass is registered in `design.registry`."""

    accepts_unplanned: ClassVar[bool] = False
    """Does it give p at doses that are not in the design?"""
    overdose_control: ClassVar[bool] = False
    """Is `limits.overdose` on for it, in a design that names no `select.rule`?"""
    has_plugin: ClassVar[bool] = False
    """Do its fits give a plug-in estimate?"""
    continuous: ClassVar[bool] = True
    """Has p a density, so that its quantiles can be interpolated?"""
    sampled: ClassVar[bool] = False
    """Are its answers Monte Carlo estimates?"""
    efforts: ClassVar[int] = len(PRECISIONS)
    """How many levels of effort `fit` has."""

    type: str
    name: Text = ""
    weight: Annotated[Share, require(bool, "0 rules the model out. Remove it instead.")] = 1.0

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        """(key, sentence) for each setting that does not fit the doses."""
        yield from ()

    def warnings(self, ladder: Ladder) -> Iterator[ResultWarning]:
        """Settings that are allowed, but look like a slip."""
        yield from ()

    def expanded(self, ladder: Ladder) -> tuple["Model", ...]:
        """The models that this table stands for. Their weights sum to its own."""
        return (self,)

    @abstractmethod
    def fit(self, ladder: Ladder, counts: Counts, effort: int = 0) -> Fit:
        """The posterior of one trial. More effort gives a smaller error."""

    @abstractmethod
    def curve(self, ladder: Ladder, parameter: Floats) -> Floats:
        """p at each dose, at one value of the parameter."""

    @abstractmethod
    def statement(self, ladder: Ladder) -> Statement: ...

    def tabulator(
        self, ladder: Ladder, cuts: Floats, patients: int, tier: Tier
    ) -> Tabulator | None:
        """A fast fit to many trials of at most so many patients, with P(logit p ≤ cut) at each cut.

        Without one, each trial is fitted alone.
        """
        return None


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


def one_spread(sd: object, variance: object) -> None:
    """Papers use the same figures, such as 1.34, for both, so a prior must say which it means."""
    if sd is None and variance is None:
        raise ValueError("the prior has no spread. Give either sd or variance.")
    if sd is not None and variance is not None:
        raise ValueError("both sd and variance are given. Keep the one that the protocol states.")
