"""An EffTox prior from elicited mean rates and an effective sample size (Thall and others 2014).

At a dose where the prior has mean m and variance v, it is worth m (1 − m) / v − 1 patients, as a
Beta distribution would be. For DLTs and for responses apart, the means and standard deviations of
the intercept and the slope are those that minimise

    Σ (m − elicited)² + 0.1 (mean worth − ess)² + 0.02 (sd of intercept − sd of slope)²

The priors of the square term and of the association stay as they are.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arguments import numbers, probabilities
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, plain
from dosefind.core.settings import show
from dosefind.core.wording import percent
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, read_settings
from dosefind.models.efftox import MAX_MEAN, MAX_SD, EffTox, centred_log_doses
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.planning.calibration.calibrated import Calibrated, outline, rounded, with_models

ESS = 0.9
ESS_WEIGHT, SD_WEIGHT = 0.1, 0.02
MEAN, SD = (0.0,) * 6, (1.0, 1.0, 1.0, 1.0, 0.2, 1.0)
"""The usual priors of the last two parameters. The first four are replaced."""
LEAST_SD = 0.01
FAR = 0.1
"""A prior mean this far from the elicited one is flagged."""
_CONTOUR = ("response_if_no_dlt", "dlt_if_all_respond", "response", "dlt")
_Z = np.linspace(-8, 8, 641)
_MASSES = np.exp(-(_Z**2) / 2) / np.exp(-(_Z**2) / 2).sum()


class MatchedMean(NamedTuple):
    outcome: str
    """dlt or response."""
    dose: Dose
    asked: float
    achieved: float
    ess: float
    """What the prior is worth at this dose, in patients."""


@dataclass(frozen=True, kw_only=True)
class EffToxCalibration(Calibrated):
    view = "efftox_prior"

    means: tuple[MatchedMean, ...]
    asked_ess: Mapping[str, float]

    @property
    def model(self) -> EffTox:
        (model,) = self.design.models
        assert isinstance(model, EffTox)
        return model

    @property
    def ess(self) -> dict[str, float]:
        """For each outcome, the mean over the doses."""
        return {
            outcome: float(np.mean([row.ess for row in self.means if row.outcome == outcome]))
            for outcome in self.asked_ess
        }

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return (*self._poor_fit(), *self.flags)

    def _poor_fit(self) -> Iterator[ResultWarning]:
        worst = max(self.means, key=lambda row: abs(row.achieved - row.asked))
        if abs(worst.achieved - worst.asked) > FAR:
            yield ResultWarning(
                "poor-fit",
                f"At {self.design.ladder.label(worst.dose)} the prior mean "
                f"{worst.outcome.replace('dlt', 'DLT')} rate is {percent(worst.achieved)}, and "
                f"{percent(worst.asked)} was asked. The model cannot follow these means closely.",
            )

    def to_dict(self) -> dict[str, Any]:
        return {
            "mean": [*self.model.mean],
            "sd": [*self.model.prior_sd],
            "ess": self.ess,
            "means": [row._asdict() | {"dose": plain(row.dose)} for row in self.means],
            "design": self.design.to_dict(),
            "warnings": self._plain_warnings(),
        }


def efftox(
    *,
    dlt: Sequence[float],
    response: Sequence[float],
    ess: float | Sequence[float] = ESS,
    design: DesignLike | None = None,
    doses: Sequence[float] | None = None,
    target: float | None = None,
    at_least: float | None = None,
    contour: Sequence[float] | None = None,
) -> EffToxCalibration:
    """An EffTox prior whose mean rates are near those that the clinicians expect.

    Args:
        dlt, response: The expected rate at each dose.
        ess: What the prior is worth, in patients; or a pair, for DLTs and for responses.
        design: A design that gives every other setting. Its model needs no prior.
        doses, target, at_least: The doses, the DLT limit and the lowest response rate of interest.
        contour: The response rate worth having with no DLTs, the DLT rate worth bearing if all
            respond, and then the response rate and the DLT rate of an equally desirable pair.

    Example:
        >>> found = dosefind.calibrate.efftox(
        ...     design="examples/efftox/design.toml",
        ...     dlt=[0.02, 0.04, 0.06, 0.08, 0.10],
        ...     response=[0.2, 0.4, 0.6, 0.8, 0.9],
        ... )
        >>> round(found.ess["dlt"], 1)
        0.9
    """
    if isinstance(design, Design):
        written, source, checksum = design.to_dict(), design.source, design.sha256
    else:
        given, source, checksum = read_settings({} if design is None else design)
        written = dict(given)
    if "arm" in written:
        raise InputError(f"{source}, arm: EffTox is for a design without arms. Remove [[arm]].")
    settings = _settings(written, doses, target, at_least, contour)
    start = Design(settings, source=source, sha256=checksum)
    x = centred_log_doses(start.ladder)
    if len(x) < 2:
        raise InputError("doses: one dose says nothing of a slope. List at least two.")
    with Problems() as check:
        asked = {
            name: check(_rates, name, rates, len(x))
            for name, rates in (("dlt", dlt), ("response", response))
        }
        worth = check(_sizes, ess)
    mean, sd, rows = [*settings["model"]["mean"]], [*settings["model"]["sd"]], []
    for name, first, square in (("dlt", 0, (0.0, 0.0)), ("response", 2, (mean[4], sd[4]))):
        found = [*map(rounded, _minimised(x, asked[name], worth[name], square))]
        mean[first : first + 2], sd[first : first + 2] = found[:2], found[2:]
        by_dose = zip(start.doses, asked[name], *_moments(np.array(found), x, square), strict=True)
        rows += [MatchedMean(name, dose, *map(float, figures)) for dose, *figures in by_dose]
    return EffToxCalibration(
        design=with_models(settings, [settings["model"] | {"mean": mean, "sd": sd}]),
        base=None if design is None else start,
        means=tuple(rows),
        asked_ess=worth,
    )


def _settings(
    written: dict[str, Any],
    doses: Sequence[float] | None,
    target: float | None,
    at_least: float | None,
    contour: Sequence[float] | None,
) -> dict[str, Any]:
    """The design, with a stand-in for the prior that is to be found."""
    if doses is not None:
        written["doses"] = outline(doses, 0.5)["doses"]
    if target is not None:
        written = {k: v for k, v in written.items() if k != "interval"} | {"target": target}
    if at_least is not None and isinstance(efficacy := written.get("efficacy", {}), dict):
        written["efficacy"] = efficacy | {"at_least": at_least}
    old = written.get("model")
    old = old[0] if isinstance(old, list) and old else old
    model: dict[str, Any] = {"type": "efftox", "mean": [*MEAN], "sd": [*SD]}
    if isinstance(old, dict) and old.get("type") == "efftox":
        model |= {key: value for key, value in old.items() if key != "variance"}
        if "variance" in old:
            model["sd"] = np.sqrt(np.abs(numbers("model.variance", old["variance"]))).tolist()
    if contour is not None:
        if (values := numbers("contour", contour)).shape != (len(_CONTOUR),):
            raise InputError(
                f"contour: {show(contour)} is not four rates. Write {', '.join(_CONTOUR)}."
            )
        model["contour"] = dict(zip(_CONTOUR, values.tolist(), strict=True))
    return written | {"model": model}


def _rates(name: str, rates: Sequence[float], doses: int) -> Floats:
    found = probabilities(name, rates, ends=False)
    if found.shape != (doses,):
        raise InputError(f"{name}: {found.size} rates for {doses} doses. Give one for each dose.")
    return found


def _sizes(ess: float | Sequence[float]) -> dict[str, float]:
    values = numbers("ess", ess).ravel().tolist()
    if len(values) not in (1, 2):
        raise InputError(f"ess: {show(ess)} is neither a number nor a pair. Write one such as 0.9.")
    return {
        "dlt": number("ess", values[0], 0.1, 100),
        "response": number("ess", values[-1], 0.1, 100),
    }


def _moments(prior: Floats, x: Floats, square: tuple[float, float]) -> tuple[Floats, Floats]:
    """The mean rate and the worth at each dose, where the logit is normal."""
    intercept, slope, intercept_sd, slope_sd = prior
    centre = intercept + slope * x + square[0] * x**2
    spread = np.sqrt(intercept_sd**2 + (slope_sd * x) ** 2 + (square[1] * x**2) ** 2)
    rates = expit(centre[:, None] + spread[:, None] * _Z)
    mean = rates @ _MASSES
    variance = np.square(rates - mean[:, None]) @ _MASSES
    return mean, mean * (1 - mean) / np.maximum(variance, 1e-300) - 1


def _minimised(x: Floats, asked: Floats, ess: float, square: tuple[float, float]) -> list[float]:
    """The intercept's and the slope's means, and then their standard deviations."""
    from scipy.optimize import least_squares

    def misses(prior: Floats) -> Floats:
        mean, worth = _moments(prior, x, square)
        penalties = ESS_WEIGHT**0.5 * (worth.mean() - ess), SD_WEIGHT**0.5 * (prior[2] - prior[3])
        return np.append(mean - asked, penalties)

    line = np.polyfit(x, logit(asked), 1)[::-1]
    low, high = [-MAX_MEAN] * 2 + [LEAST_SD] * 2, [MAX_MEAN] * 2 + [MAX_SD] * 2
    # A wider logit needs a more extreme centre for the same mean rate, by about this factor.
    starts = (np.append(line * np.hypot(1, 0.6 * sd), [sd, sd]) for sd in (0.3, 1.5, 4))
    fits = [least_squares(misses, each.clip(low, high), bounds=(low, high)) for each in starts]
    return list(min(fits, key=lambda fit: fit.cost).x.tolist())
