"""The keys at the top of a design file: the doses, the cohorts and the target."""

from itertools import pairwise
from math import isclose, prod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from dosefind.core.ladder import RELATIVE, Dose, Drug, Ladder, dose_of
from dosefind.core.settings import (
    MAX_DOSES,
    Increasing,
    Listed,
    Number,
    OrOff,
    Pair,
    Probability,
    Settings,
    Text,
    require,
    show,
)
from dosefind.design.faults import Faults
from dosefind.rules.cohorts import CohortSizes, RunIn, SizeRule, Titration

Amounts = Annotated[
    Listed[
        Annotated[
            Number,
            require(
                lambda v: v == 0 or 1e-100 < v < 1e100, "{} is not a dose. Write an amount above 0."
            ),
        ]
    ],
    Increasing,
    require(
        lambda v: not any(isclose(a, b, rel_tol=2 * RELATIVE) for a, b in pairwise(v)),
        "{} has two doses that differ only by rounding. List each once.",
    ),
]


class DrugTable(Settings):
    name: Annotated[Text, require(str.strip, "a drug needs a name, which heads its data column.")]
    doses: Amounts
    unit: Text = ""


class Doses(Settings):
    """`doses` for one drug, or a [[drug]] table for each of several."""

    doses: Amounts | None = None
    unit: Text = ""
    drug: Annotated[tuple[DrugTable, ...], Field(max_length=8)] | None = None
    start: (
        Annotated[tuple[Number, ...], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
        | None
    ) = None

    def ladder(self, faults: Faults) -> Ladder | None:
        before = len(faults.found)
        drugs = tuple(Drug(d.name, d.doses, d.unit or self.unit) for d in self.drug or ())
        if self.drug is None:
            drugs = (Drug("", self.doses or (), self.unit),)
            if not self.doses:
                faults.add("doses", "is missing. List the amounts, such as doses = [5, 10, 20].")
            elif self.doses[0] == 0:
                faults.add("doses", "0 is no treatment. List only amounts above 0.")
        elif self.doses:
            faults.add("doses", "with [[drug]] tables, each drug lists its own. Remove this key.")
        elif len(drugs) < 2:
            faults.add("drug", "is for two or more drugs. For one, write doses at the top.")
        elif len({drug.name.strip().casefold() for drug in drugs}) < len(drugs):
            faults.add("drug", "two drugs have the same name. Give each its own.")
        elif not all(drug.doses[-1] for drug in drugs):
            faults.add("drug", "a drug has no dose above 0. Add one, or remove the drug.")
        elif (total := prod(len(drug.doses) for drug in drugs)) > MAX_DOSES:
            faults.add("drug", f"{total:,} combinations pass the limit of {MAX_DOSES}. List fewer.")
        return Ladder(drugs) if len(faults.found) == before else None

    def first_dose(self, ladder: Ladder, faults: Faults) -> Dose | None:
        if self.start is None:
            if len(ladder.bottom) == 1:
                return ladder.doses[0]
            faults.add("start", "is missing, and no one combination is the lowest. Name the first.")
            return None
        if len(self.start) == len(ladder.drugs) and ladder.snap(dose_of(self.start)) in ladder.rows:
            return ladder.snap(dose_of(self.start))
        written = show(self.start[0] if len(self.start) == 1 else self.start)
        faults.add("start", f"{written} is not a listed dose. Write one of {show(ladder.doses)}.")
        return None


class Goal(Settings):
    target: Probability | None = None
    interval: Annotated[Pair[Probability], Increasing] | None = None

    def resolved(self, faults: Faults) -> tuple[float, tuple[float, float]] | None:
        """The target and the interval, each of which defaults from the other."""
        if self.interval:
            low, high = self.interval
            target = self.target or round((low + high) / 2, 12)
            if low <= target <= high:
                return target, (low, high)
            faults.add(
                "target", f"{target:g} is outside the interval {show(self.interval)}. Correct one."
            )
        elif not self.target:
            faults.add(
                "target", "is missing. Give the target DLT rate, such as 0.25, or an interval."
            )
        elif 0.05 < self.target < 0.95:
            return self.target, (round(self.target - 0.05, 12), round(self.target + 0.05, 12))
        else:
            faults.add(
                "interval",
                f"is missing, and {self.target:g} ± 0.05 is not inside 0 to 1. Give one.",
            )
        return None


def _known_format(value: Any) -> Any:
    if isinstance(value, bool) or value != 1:
        raise ValueError(
            f"{show(value)} is not a format that this release reads. Upgrade dosefind, or write 1."
        )
    return value


class Heading(Settings):
    format: Annotated[Literal[1], BeforeValidator(_known_format)] = 1
    name: Text = ""
    cohort_size: CohortSizes = 3
    run_in: OrOff[RunIn] = None

    @property
    def usual_size(self) -> int:
        """The size that needs no condition."""
        if isinstance(self.cohort_size, int):
            return self.cohort_size
        return max(rule.size for rule in self.cohort_size if rule.always)

    @property
    def larger_cohorts(self) -> tuple[SizeRule, ...]:
        rules = () if isinstance(self.cohort_size, int) else self.cohort_size
        return tuple(rule for rule in rules if not rule.always)

    @property
    def titration(self) -> Titration | None:
        return self.run_in if isinstance(self.run_in, Titration) else None

    @property
    def run_in_size(self) -> int | None:
        return self.run_in.size if isinstance(self.run_in, Titration) else self.run_in
