"""CRM skeletons from indifference intervals, and the least informative prior spread.

Lee and Cheung (2009, Clinical Trials 6, 227-238) space the skeleton so that whenever the model
puts one dose at target − halfwidth, it puts the next at target + halfwidth. With g = log for the
power link, and g(p) = logit p − intercept for the logistic:

    g(s[k + 1]) = g(s[k]) × g(target + halfwidth) / g(target − halfwidth),   s[mtd_level] = target

Their least informative sd (2011, Statistics in Medicine 30, 2081-2089) gives the level of the MTD
the prior variance of a uniform distribution on the K levels, (K² − 1) / 12.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from dosefind.core.arguments import probability, whole_number
from dosefind.core.arrays import Floats
from dosefind.core.errors import InputError
from dosefind.core.settings import MAX_DOSES, show
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike
from dosefind.models.crm import CRM, MAX_SD
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.planning.calibration.base import load_base
from dosefind.planning.calibration.calibrated import (
    Calibrated,
    one_drug,
    outline,
    rounded,
    with_models,
)
from dosefind.planning.prior_mtd import crm_boundaries, crm_chances

Link = Literal["power", "logistic"]

MAX_SKELETONS = 20
USUAL_SD = sqrt(1.34)
"""O'Quigley and Shen (1996). With one or two doses no sd is the least informative."""
USUAL_LEVELS = 8
"""Over more doses than this, the usual spacing would take the ends all but to 0 and 1."""


class Skeleton(NamedTuple):
    skeleton: tuple[float, ...]
    halfwidth: float
    mtd_level: int
    least_informative_sd: float | None
    sd: float
    """The one that is written in the design."""
    p_mtd: tuple[float, ...]
    """The prior probability that each dose is the MTD, at that sd."""


@dataclass(frozen=True, kw_only=True)
class Skeletons(Calibrated):
    """The result of `skeleton`: one or several, and a design that has them."""

    view = "skeletons"

    members: tuple[Skeleton, ...]
    placeholder_doses: bool

    @property
    def skeleton(self) -> tuple[float, ...]:
        """The skeleton, unrounded; of several, the first."""
        return self.members[0].skeleton

    @property
    def skeletons(self) -> tuple[tuple[float, ...], ...]:
        return tuple(member.skeleton for member in self.members)

    @property
    def sd(self) -> float:
        return self.members[0].sd

    def to_dict(self) -> dict[str, Any]:
        members = [
            m._asdict() | {"skeleton": list(m.skeleton), "p_mtd": list(m.p_mtd)}
            for m in self.members
        ]
        return (members[0] if len(members) == 1 else {"skeletons": members}) | {
            "design": self.design.to_dict(),
            "warnings": self._plain_warnings(),
        }


def skeleton(
    target: float | None = None,
    halfwidth: float | None = None,
    mtd_level: int | None = None,
    levels: int | None = None,
    *,
    link: Link = "power",
    intercept: float | None = None,
    sd: float | None = None,
    spread: int = 1,
    doses: Sequence[float] | None = None,
    design: DesignLike | None = None,
) -> Skeletons:
    """A CRM skeleton by indifference intervals, or several to average.

    Args:
        target: The target DLT rate.
        halfwidth: Rates this near the target are as good: by default a quarter of it, or less
            with over 8 doses.
        mtd_level: The level, from 1, that is guessed to be the MTD: by default the middle one.
        levels, doses: The number of doses, or their amounts.
        link, intercept: "power" or "logistic", and the latter's intercept: by default 3.
        sd: The prior sd of θ: by default the least informative one.
        spread: The number of different skeletons.
        design: Supplies the target, the doses and every other setting. Its models are replaced.

    Example:
        >>> [round(p, 2) for p in dosefind.calibrate.skeleton(0.25, 0.05, 3, 5).skeleton]
        [0.08, 0.16, 0.25, 0.35, 0.46]
    """
    base = None if design is None else load_base(design)
    settings = _settings(base, target, levels, doses)
    target, levels = settings["target"], len(settings["doses"])
    assert target is not None
    with Problems() as checked:
        width = usual_halfwidth(target, levels) if halfwidth is None else halfwidth
        width = checked(_halfwidth, width, target)
        guess = (levels + 1) // 2 if mtd_level is None else mtd_level
        guess = checked(whole_number, "mtd_level", guess, 1, levels)
        spread = checked(whole_number, "spread", spread, 1, MAX_SKELETONS)
        shape = checked(_link, link, intercept)
        if sd is not None:
            sd = checked(number, "sd", sd, 1e-6, MAX_SD)
    if spread > 1 and mtd_level is not None:
        raise InputError("mtd_level: a spread puts its own guesses along the doses. Leave it out.")
    guesses = _spread(spread, width, target, levels) if spread > 1 else [(width, guess)]
    members = tuple(_member(target, each, level, levels, shape, sd) for each, level in guesses)
    tables = [
        ({"name": f"Skeleton {place}"} if spread > 1 else {})
        | {"type": "crm", **shape, "skeleton": printable(member.skeleton), "sd": member.sd}
        for place, member in enumerate(members, 1)
    ]
    design = with_models(base.to_dict() if base else settings, tables)
    unnamed = base is None and doses is None
    return Skeletons(design=design, base=base, members=members, placeholder_doses=unnamed)


def usual_halfwidth(target: float, levels: int, share: float = 0.25) -> float:
    return rounded(share * min(target, 1 - target) * min(1, USUAL_LEVELS / levels), 3)


def indifferent(
    target: float, halfwidth: float, mtd_level: int, levels: int, intercept: float | None = None
) -> tuple[float, ...]:
    """The skeleton under the logistic link with this intercept, or else the power link."""
    points = np.array([target - _halfwidth(halfwidth, target), target, target + halfwidth])
    low, middle, high = np.log(points) if intercept is None else logit(points) - intercept
    if high >= 0:
        raise InputError(
            f"intercept: {intercept:g} is not above logit(target + halfwidth) = "
            f"{logit(points[2]):.3g}. Raise the intercept; 3 is usual."
        )
    steps = np.arange(1, levels + 1) - mtd_level
    labels = middle * np.exp(np.minimum(steps * np.log(high / low), 600))
    values = np.exp(labels) if intercept is None else expit(labels + intercept)
    values[mtd_level - 1] = target
    if not _rising(values.tolist(), intercept):
        raise InputError(
            f"halfwidth: {halfwidth:g} over {levels} levels gives skeleton values that cannot be "
            "told from each other, or from 0 or 1. Narrow a wide halfwidth, or widen a tiny one."
        )
    return tuple(values.tolist())


def printable(values: Sequence[float]) -> list[float]:
    """Rounded, if that keeps the values well apart."""
    apart = all(high - low > 1e-3 * high for low, high in pairwise([*values, 1]))
    return [rounded(value) for value in values] if apart else list(values)


def least_informative_sd(boundaries: Floats) -> float | None:
    levels = np.arange(len(boundaries) + 1)
    if len(levels) < 3:
        return None
    low, high = 1e-6, float(MAX_SD)
    while high > low * (1 + 1e-10):
        sd = sqrt(low * high)
        chances = crm_chances(boundaries, sd)
        variance = chances @ (levels - chances @ levels) ** 2
        low, high = (sd, high) if variance < levels.var() else (low, sd)
    return high


def _rising(values: Sequence[float], intercept: float | None) -> bool:
    top = 1 if intercept is None else expit(intercept)
    return all(low < high for low, high in pairwise([1e-300, *values, top - 1e-15]))


def _member(
    target: float, halfwidth: float, level: int, levels: int, link: dict[str, Any], sd: float | None
) -> Skeleton:
    values = indifferent(target, halfwidth, level, levels, link.get("intercept"))
    boundaries = crm_boundaries(CRM(skeleton=values, sd=1.0, **link), target)
    least = least_informative_sd(boundaries)
    sd = sd or rounded(least or USUAL_SD, 4)
    return Skeleton(
        skeleton=values,
        halfwidth=halfwidth,
        mtd_level=level,
        least_informative_sd=least,
        sd=sd,
        p_mtd=tuple(crm_chances(boundaries, sd).tolist()),
    )


def _spread(count: int, halfwidth: float, target: float, levels: int) -> list[tuple[float, int]]:
    """MTD guesses evenly along the doses, from a steep curve to a flat one.

    Skeletons with one halfwidth differ only by a shift of θ, so averaging them would add nothing
    to a wider prior. The halfwidths therefore span a factor of 2.
    """
    widest = min(halfwidth * sqrt(2), (halfwidth + min(target, 1 - target)) / 2)
    widths = np.geomspace(widest, widest / 2, count).tolist()
    return [(rounded(w, 3), 1 + int(levels * (i + 0.5) / count)) for i, w in enumerate(widths)]


def _halfwidth(halfwidth: object, target: float) -> float:
    width = probability("halfwidth", halfwidth)
    if target - width <= 0 or target + width >= 1:
        raise InputError(
            f"halfwidth: {target:g} ± {width:g} is not inside 0 to 1. Write less than "
            f"{min(target, 1 - target):g}; about a quarter of the target is usual."
        )
    return width


def _link(link: object, intercept: object) -> dict[str, Any]:
    """The keys of a crm table that name its link."""
    if not isinstance(link, str) or link not in ("power", "logistic"):
        raise InputError(f'link: {show(link)} is not a link. Write "power" or "logistic".')
    if link == "logistic":
        value = 3.0 if intercept is None else number("intercept", intercept, -20, 20)
        return {"link": link, "intercept": value}
    if intercept is not None:
        raise InputError('intercept: the power link has none. Leave it out, or use "logistic".')
    return {}


def _settings(
    base: Design | None, target: object, levels: object, doses: Sequence[float] | None
) -> dict[str, Any]:
    """The doses and the target, from whichever arguments give them."""
    if base:
        one_drug(base, "calibrating a skeleton")
        if target is not None or doses is not None:
            raise InputError(f"{base.source} gives the target and the doses. Leave them out.")
        target, doses = base.target, list(base.ladder.drugs[0].doses)
    with Problems() as checked:
        if target is None:
            checked.add("target: is missing. Give the target DLT rate, such as 0.25, or a design.")
        else:
            target = checked(probability, "target", target)
        if levels is not None:
            levels = checked(whole_number, "levels", levels, 1, MAX_DOSES)
        elif doses is None:
            checked.add("levels: is missing. Give the number of doses, the doses, or a design.")
    assert isinstance(target, float)
    if doses is None:
        assert isinstance(levels, int)
        doses = range(1, levels + 1)
    settings = outline(doses, target)
    if levels not in (None, len(settings["doses"])):
        raise InputError(f"levels: {levels} for {len(settings['doses'])} doses. Leave it out.")
    return settings
