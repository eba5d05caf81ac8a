"""The settings by which a curve, or an interaction, borrows from earlier trials."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import groupby
from math import sqrt
from operator import itemgetter
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from dosefind.core.settings import Number, Positive, Settings, Share, Text, Whole, require
from dosefind.core.wording import listed
from dosefind.models.model import SHIFTS, Variants, one_spread, spread_variants
from dosefind.models.normal import CurvePrior, Normal
from dosefind.models.sampled.density import Part, Spread, Study

MAX_ROWS = 1000
MAX_TRIALS = 50
MAX_HISTORY_PATIENTS = 100_000
EXCHANGEABLE = 0.8
"""The default with a history. At 1, a trial far more toxic than the history is not believed."""

_EXTREMES = {
    "Nothing borrowed from other trials or arms": 0,
    "Surely exchangeable with other trials or arms": 1,
}
_AS_LIST = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])


def _within(most: float, usual: str) -> object:
    return require(
        lambda values: all(1e-6 <= value <= most for value in values),
        f"{{}} is out of range. {usual}; the limits are 1e-6 and {most:g}.",
    )


Sizes = Annotated[tuple[Positive, ...], _AS_LIST, _within(10, "Values of 0.1 to 1 are usual")]


class Tau(Settings):
    """The prior of the standard deviation between trials, for each parameter."""

    median: Sizes | None = None
    log_sd: Annotated[tuple[Positive, ...], _AS_LIST, _within(3, "0.35 to 0.7 is usual")] | None = (
        None
    )
    scale: Sizes | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model_fields_set not in ({"median", "log_sd"}, {"scale"}):
            raise ValueError(
                "give median and log_sd for a lognormal prior, or only scale for a half-normal one."
            )
        return self

    @property
    def spread(self) -> Spread:
        return Spread(scale=self.median or self.scale or (), log_sd=self.log_sd or ())


class Borrowing(Settings):
    tau: Tau | None = None
    exchangeable: Share = 1.0
    """With a history, `with_defaults` replaces this default."""
    history_exchangeable: Share = 1.0
    nonexchangeable: Settings | None = None

    @property
    def takes_default(self) -> bool:
        return self.tau is not None and "exchangeable" not in self.model_fields_set

    def with_defaults(self, exchangeable: float) -> Self:
        """With this probability if none is stated, and its own prior as `nonexchangeable`."""
        chance = exchangeable if self.takes_default else self.exchangeable
        apart = self.nonexchangeable
        if apart is None and min(chance, self.history_exchangeable) < 1:
            apart = self._own_prior()
        values = dict(self) | {"exchangeable": chance, "nonexchangeable": apart}
        # Unlike model_copy, this keeps the record of which keys the design stated.
        return self.model_construct(self.model_fields_set, **values)  # type: ignore[arg-type, return-value]

    def borrowing_variants(self, has_others: bool) -> Variants:
        """`has_others` says that there are earlier trials, or other arms, to borrow from."""
        if not self.tau:
            return {}
        stated, key = (
            self.tau.model_dump(exclude_unset=True),
            "scale" if self.tau.scale else "median",
        )
        factors = {"Trials twice as different (tau)": 2, "Trials half as different (tau)": 0.5}
        variants: Variants = {
            name: {"tau": stated | {key: [by * value for value in stated[key]]}}
            for name, by in factors.items()
        }
        for name, chance in _EXTREMES.items() if has_others else ():
            if self.takes_default or self.exchangeable != chance:
                variants[name] = {"exchangeable": chance}
        return variants

    @abstractmethod
    def _own_prior(self) -> Settings: ...

    def _check_borrowing(self, size: int) -> None:
        robust = min(self.exchangeable, self.history_exchangeable) < 1
        if self.tau and any(len(values) != size for _, values in self.tau if values):
            raise ValueError(
                "tau needs two values in each list: for α, then for log β."
                if size == 2
                else "tau needs one value for each key, as an interaction has one parameter."
            )
        if robust and not self.tau:
            raise ValueError("without tau no trial is exchangeable. Add tau, or remove the chance.")

    def _part(self, name: str, prior: Normal, apart: Normal | None) -> Part:
        spread = self.tau.spread if self.tau else None
        return Part(
            name=name,
            prior=prior,
            spread=spread,
            exchangeable=self.exchangeable,
            earlier_exchangeable=self.history_exchangeable,
            apart=apart,
        )


class Curve(CurvePrior, Borrowing):
    """One drug. With `tau`, the mean and sd are those of the mean over trials."""

    reference_dose: Positive
    nonexchangeable: CurvePrior | None = None

    @model_validator(mode="after")
    def _check_curve(self) -> Self:
        self._check_borrowing(2)
        return self

    def _own_prior(self) -> CurvePrior:
        return CurvePrior(mean=self.mean, sd=self.sd, variance=self.variance, corr=self.corr)

    def part(self, name: str) -> Part:
        own = self.nonexchangeable
        return self._part(name, self.normal, own.normal if own else None)


class EtaPrior(Settings):
    mean: Annotated[Number, require(lambda v: abs(v) <= 20, "{} is outside -20 to 20. 0 is usual.")]
    sd: (
        Annotated[Positive, require(lambda v: 1e-6 <= v <= 20, "{} is outside 1e-6 to 20.")] | None
    ) = None
    variance: (
        Annotated[Positive, require(lambda v: 1e-12 <= v <= 400, "{} is outside 1e-12 to 400.")]
        | None
    ) = None

    @model_validator(mode="after")
    def _check_spread(self) -> Self:
        one_spread(self.sd, self.variance)
        return self

    @property
    def normal(self) -> Normal:
        return Normal(mean=(self.mean,), sd=(self.sd or sqrt(self.variance or 0),))

    def normal_variants(self) -> Variants:
        means = {
            name: {"mean": self.mean + sds * self.normal.sd[0]} for name, sds in SHIFTS.items()
        }
        return means | spread_variants(self.sd, self.variance)


class Eta(EtaPrior, Borrowing):
    nonexchangeable: EtaPrior | None = None

    @model_validator(mode="after")
    def _check_eta(self) -> Self:
        self._check_borrowing(1)
        return self

    def _own_prior(self) -> EtaPrior:
        return EtaPrior(mean=self.mean, sd=self.sd, variance=self.variance)

    def part(self, name: str) -> Part:
        own = self.nonexchangeable
        return self._part(name, self.normal, own.normal if own else None)


Patients = Annotated[
    Whole,
    require(
        lambda v: 0 <= v <= MAX_HISTORY_PATIENTS, f"{{}} is outside 0 to {MAX_HISTORY_PATIENTS:,}."
    ),
]


class HistoryRow(Settings):
    trial: Text
    dose: Annotated[
        tuple[Number, ...],
        _AS_LIST,
        require(
            lambda v: any(v) and all(a == 0 or 1e-100 < a < 1e100 for a in v),
            "{} is not a dose. Write amounts, with 0 only for a drug that was not given.",
        ),
    ]
    patients: Annotated[Patients, require(bool, "0 patients say nothing. Remove the row.")]
    dlts: Patients

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dlts > self.patients:
            raise ValueError(f"{self.dlts} DLTs in {self.patients} patients. Correct one.")
        return self


History = Annotated[
    tuple[HistoryRow, ...],
    Field(min_length=1, max_length=MAX_ROWS),
    require(
        lambda rows: len({row.trial for row in rows}) <= MAX_TRIALS,
        f"more than {MAX_TRIALS} trials. Keep the most relevant.",
    ),
]


def by_trial(rows: Sequence[HistoryRow]) -> tuple[Study, ...]:
    """In one order, whatever that of the rows."""
    ordered = sorted((row.trial, row.dose, row.patients, row.dlts) for row in rows)
    columns = (zip(*each, strict=True) for _, each in groupby(ordered, itemgetter(0)))
    return tuple(
        Study(name=names[0], amounts=doses, patients=patients, dlts=dlts)
        for names, doses, patients, dlts in columns
    )


def in_words(part: Part, symbols: str) -> str:
    """The whole prior of a part. `symbols` names its parameters: `(α, log β)`."""
    if not part.spread:
        return f"{symbols} is {part.prior}."
    scale, log_sd = (
        listed(f"{value:.6g}" for value in each) for each in (part.spread.scale, part.spread.log_sd)
    )
    s = "s" if part.size == 2 else ""
    tau = (
        f"lognormal with median{s} {scale} and log-scale standard deviation{s} {log_sd}"
        if log_sd
        else f"half-normal with scale{s} {scale}"
    )
    between = (
        f"standard deviations that are independently {tau}, and a correlation that is uniform "
        "from −1 to 1"
        if s
        else f"a standard deviation that is {tau}"
    )
    words = (
        f"In each exchangeable trial, {symbols} is normal about a common mean, with {between}. "
        f"The common mean is {part.prior}. "
    )
    if not part.apart:
        return words + "Every trial is exchangeable."
    return words + (
        f"The prior probability of being exchangeable is {part.exchangeable:g} for this trial and "
        f"{part.earlier_exchangeable:g} for each earlier one. In any other trial, {symbols} is "
        f"{part.apart}."
    )
