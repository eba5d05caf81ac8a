"""BLRM priors: from stated quantiles, weakly informative, and made robust by a mixture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.special import logit

from dosefind.core.arguments import probabilities, probability
from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import plain
from dosefind.core.settings import show
from dosefind.core.wording import percent, setting
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.models.blrm import BLRM, Quantile
from dosefind.models.model import Model
from dosefind.planning.calibration.arguments import Problems, number
from dosefind.planning.calibration.base import load_base
from dosefind.planning.calibration.calibrated import (
    Calibrated,
    one_drug,
    outline,
    rounded,
    with_models,
)
from dosefind.planning.calibration.matching import WEAK_SD, BivariateNormal, match
from dosefind.planning.check import PriorSummary

Quantiles: TypeAlias = Mapping[float, Sequence[float | None] | Mapping[float, float]]
"""For each dose, p at each of `levels` (None to skip one), or a mapping from level to p."""

LEVELS = (0.025, 0.5, 0.975)
MAX_QUANTILES = 200
POOR = 0.05
"""A quantile that is missed by more than this raises a warning."""
USUAL_TARGET, USUAL_INTERVAL = 0.25, (0.16, 0.33)


@dataclass(frozen=True, kw_only=True, order=True)
class Stated:
    dose: float
    level: float
    p: float


class MatchedQuantile(NamedTuple):
    dose: float
    level: float
    asked: float
    achieved: float
    """Under the fitted prior as it is written."""
    mixture: float | None
    """Under the robust mixture, if there is one."""


@dataclass(frozen=True, kw_only=True)
class Prior(Calibrated):
    """The result of `prior`: a design with the new prior, and how well that fits."""

    view = "prior"

    quantiles: tuple[MatchedQuantile, ...]

    @property
    def model(self) -> BLRM:
        """The prior; of a robust mixture, the first component."""
        assert isinstance(self.design.models[0], BLRM)
        return self.design.models[0]

    @property
    def misfit(self) -> float:
        """The largest difference between a quantile as asked and as achieved."""
        return max((abs(q.asked - q.achieved) for q in self.quantiles), default=0.0)

    @cached_property
    def summary(self) -> PriorSummary:
        return PriorSummary.of(self.design)

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return (*self._misplaced(), *self._poor_fit(), *self.flags)

    def _misplaced(self) -> Iterator[ResultWarning]:
        doses, stated = self.design.ladder.drugs[0].doses, [q.dose for q in self.quantiles]
        if stated and (max(stated) < doses[0] or min(stated) > doses[-1]):
            yield ResultWarning(
                "doses-outside",
                f"The quantiles are stated from {min(stated):g} to {max(stated):g}, and the doses "
                f"run from {doses[0]:g} to {doses[-1]:g}. State them at amounts in the design's "
                "unit, not at levels.",
            )

    def _poor_fit(self) -> Iterator[ResultWarning]:
        if self.misfit <= POOR:
            return
        worst = max(self.quantiles, key=lambda q: abs(q.asked - q.achieved))
        message = (
            f"No BLRM prior has all these quantiles. The nearest puts the {setting(worst.level)} "
            f"quantile at {self.design.ladder.label(worst.dose)} at {percent(worst.achieved)}, not "
            f"{percent(worst.asked)}. Go over the table with those who stated them."
        )
        yield ResultWarning("poor-fit", message)

    def to_dict(self) -> dict[str, Any]:
        model = self.model
        return {
            "reference_dose": plain(model.reference_dose),
            "mean": list(model.mean),
            "sd": list(model.prior_sd),
            "corr": model.corr,
            "quantiles": [q._asdict() | {"dose": plain(q.dose)} for q in self.quantiles],
            "misfit": self.misfit,
            **self.summary.to_dict(),
            "design": self.design.to_dict(),
            "warnings": self._plain_warnings(),
        }


def prior(
    quantiles: Quantiles | None = None,
    *,
    levels: Sequence[float] = LEVELS,
    reference_dose: float | None = None,
    weak: bool = False,
    robust: float | None = None,
    target: float | None = None,
    doses: Sequence[float] | None = None,
    design: DesignLike | None = None,
) -> Prior:
    """A BLRM prior that matches quantiles of p at two or more doses, or a weakly informative one.

    Args:
        quantiles, levels: For each dose, p at each of the levels, or a mapping from level to p.
        reference_dose: By default the design's, or the highest dose stated.
        weak: Centre p at the reference dose on the target, with odds that rise as the dose does
            and standard deviations of 2 and 1.
        robust: The weight of such a component, mixed with the fitted prior or the design's own.
        target, doses: Those of the new design.
        design: In their place, supplies every setting but the model.

    Example:
        >>> result = dosefind.calibrate.prior({10: [0.01, 0.05, 0.3], 50: [0.08, 0.3, 0.7]})
        >>> result.to_dict()["reference_dose"]
        50
    """
    keeps_own = quantiles is None and weak is False
    base = None if design is None else (load_design if keeps_own else load_base)(design)
    with Problems() as checked:
        stated = [] if quantiles is None else checked(_stated, quantiles, levels)
        if reference_dose is not None:
            reference_dose = checked(number, "reference_dose", reference_dose, 1e-100, 1e100)
        weight = None if robust is None else checked(probability, "robust", robust)
        if not isinstance(weak, bool):
            checked.add(f"weak: {show(weak)} is neither True nor False.")
        elif weak and (quantiles is not None or robust is not None):
            checked.add("weak: is a prior by itself. To mix it with another, give robust alone.")
        elif not weak and quantiles is None and (robust is None or base is None):
            checked.add(
                "quantiles: are missing. State them at two or more doses, or ask for a weak prior, "
                "or for a robust version of a design's own."
            )
    settings = _settings(base, target, doses, stated)
    own = [m for m in (base.models if base else ()) if isinstance(m, BLRM)]
    reference = reference_dose or (own[0].reference_dose if own else None)
    if stated:
        reference = reference or stated[-1].dose
        amounts, at, asked = np.transpose([(q.dose, q.level, q.p) for q in stated])
        fitted = _table(reference, match(np.log(amounts / reference), at, asked))
        elicited = [{"dose": plain(q.dose), "level": q.level, "p": q.p} for q in stated]
        tables = [fitted | {"elicited": elicited}]
    elif weak:
        tables = [_weak(reference, base.target if base else settings["target"])]
    else:
        tables = _own(base, own, reference_dose)
    made = with_models(settings, _robust(tables, weight) if weight else tables)
    return Prior(design=made, base=base, quantiles=_matched(made, stated))


def _table(reference: float, normal: BivariateNormal) -> dict[str, Any]:
    return {
        "type": "blrm",
        "reference_dose": plain(reference),
        "mean": [round(value, 5) + 0.0 for value in normal.mean],
        "sd": [rounded(value) for value in normal.sd],
        "corr": round(normal.corr, 5) + 0.0,
    }


def _weak(reference: float | None, target: float) -> dict[str, Any]:
    if reference is None:
        raise InputError("reference_dose: is missing. Give the dose that you expect to be the MTD.")
    return _table(reference, BivariateNormal(mean=(float(logit(target)), 0.0), sd=WEAK_SD))


def _own(base: Design | None, own: list[BLRM], reference: float | None) -> list[dict[str, Any]]:
    if base is None or len(own) < len(base.models):
        raise InputError("robust: the design's prior is not a BLRM's. State quantiles instead.")
    if reference is not None:
        raise InputError("reference_dose: the design's own prior has one. Leave it out.")
    return [
        {"name": m.name, "weight": m.weight, "type": "blrm"}
        | {"reference_dose": plain(m.reference_dose), "mean": m.mean, "sd": m.prior_sd}
        | {"corr": m.corr}
        | m.model_dump(mode="json", include={"elicited"}, exclude_none=True)
        for m in own
    ]


def _robust(tables: list[dict[str, Any]], weight: float) -> list[dict[str, Any]]:
    """Add a component with the likeliest one's centre at the reference dose, and never less
    spread (Schmidli and others 2014, Biometrics 70, 1023-1032)."""
    main = max(tables, key=lambda table: table.get("weight", 1))
    first, second = np.maximum(main["sd"], WEAK_SD).tolist()
    normal = BivariateNormal(mean=(main["mean"][0], 0.0), sd=(first, second))
    wide = _table(main["reference_dose"], normal)
    return [
        *(
            {"name": "Informative"} | t | {"weight": rounded(t.get("weight", 1) * (1 - weight), 12)}
            for t in tables
        ),
        {"name": "Weakly informative"} | wide | {"weight": weight},
    ]


def quantiles_of(models: Sequence[Model], stated: Sequence[Stated | Quantile]) -> list[float]:
    """Those of a mixture of BLRM priors, at the stated doses and levels.

    They come from the model that a trial would use, not from the search's own arithmetic.
    """
    doses, levels = sorted({q.dose for q in stated}), sorted({q.level for q in stated})
    keys = set(BLRM.model_fields)  # Without any shift between arms.
    tables = [model.model_dump(mode="json", include=keys, exclude_none=True) for model in models]
    if len(tables) == 1:
        del tables[0]["weight"]
    found = with_models(outline(doses, USUAL_TARGET), tables).prior.quantile(levels)
    return [float(found[doses.index(q.dose), levels.index(q.level)]) for q in stated]


def _matched(design: Design, stated: Sequence[Stated]) -> tuple[MatchedQuantile, ...]:
    if not stated:
        return ()
    fitted = quantiles_of(design.models[:1], stated)
    mixture = quantiles_of(design.models, stated) if len(design.models) > 1 else None
    return tuple(
        MatchedQuantile(
            dose=q.dose,
            level=q.level,
            asked=q.p,
            achieved=fitted[index],
            mixture=None if mixture is None else mixture[index],
        )
        for index, q in enumerate(stated)
    )


def _settings(
    base: Design | None, target: object, doses: Sequence[float] | None, stated: Sequence[Stated]
) -> dict[str, Any]:
    if base:
        one_drug(base, "calibrating a prior")
        if target is not None or doses is not None:
            raise InputError(f"{base.source} gives the target and the doses. Leave them out.")
        return base.to_dict()
    if doses is None and not stated:
        raise InputError("doses: are missing. List them, or give a design.")
    doses = sorted({q.dose for q in stated}) if doses is None else doses
    settings = outline(doses, USUAL_TARGET if target is None else probability("target", target))
    if settings["target"] == USUAL_TARGET:
        settings["interval"] = USUAL_INTERVAL
    return settings | {"select": {"rule": "interval"}}


def _stated(quantiles: Quantiles, levels: Sequence[float]) -> list[Stated]:
    if not isinstance(quantiles, Mapping):
        raise InputError(
            f"quantiles: {show(quantiles)} names no doses. Write, for example, "
            "{10: [0.01, 0.05, 0.3], 50: [0.08, 0.3, 0.7]}."
        )
    usual = probabilities("levels", levels, ends=False).ravel().tolist()
    found: list[Stated] = []
    with Problems() as checked:
        for dose, given in quantiles.items():
            place = f"quantiles at {show(dose)}"
            values: Any = given.tolist() if hasattr(given, "tolist") else given
            if isinstance(values, Mapping):
                pairs = list(values.items())
            elif isinstance(values, list | tuple) and len(values) == len(usual):
                pairs = [pair for pair in zip(usual, values, strict=True) if pair[1] is not None]
            else:
                checked.add(f"{place}: {show(values)} is not one value for each of {show(usual)}.")
                continue
            amount = checked(number, "quantiles, dose", dose, 1e-100, 1e100)
            for level, p in pairs:
                at = checked(number, f"{place}, level", level, 1e-4, 1 - 1e-4)
                found.append(Stated(dose=amount, level=at, p=checked(probability, place, p)))
    if len(found) > MAX_QUANTILES:
        raise InputError(f"quantiles: {len(found):,} pass the limit of {MAX_QUANTILES}.")
    if len({q.dose for q in found}) < 2 or len({q.level for q in found}) < 2 or len(found) < 3:
        raise InputError(
            "quantiles: too few to give a curve and its spread. State them at two or more doses, "
            "with two or more levels at one of them."
        )
    found.sort()
    refuse(
        list({b: _falls(a, b) for a, b in permutations(found, 2) if _contradicts(a, b)}.values())
    )
    return found


def _contradicts(first: Stated, second: Stated) -> bool:
    same = (first.dose, first.level) == (second.dose, second.level)
    return (
        first.dose <= second.dose and first.level <= second.level and (same or first.p >= second.p)
    )


def _falls(first: Stated, second: Stated) -> str:
    start = f"quantiles at {second.dose:g}: the {setting(second.level)} quantile"
    if (first.dose, first.level) == (second.dose, second.level):
        return f"{start} is given twice. Keep one."
    if first.dose == second.dose:
        return (
            f"{start}, {second.p:g}, is not above the {setting(first.level)} quantile, "
            f"{first.p:g}. Quantiles must rise with their level."
        )
    return (
        f"{start}, {second.p:g}, is not above the {setting(first.level)} quantile at the lower "
        f"dose {first.dose:g}, {first.p:g}. In a BLRM, quantiles must rise with the dose."
    )
