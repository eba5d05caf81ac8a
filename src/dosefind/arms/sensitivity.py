"""The same analysis of all the arms, with one thing altered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from dosefind.analysis.sensitivity.priors import shifted_priors
from dosefind.analysis.sensitivity.variants import (
    COMBINING,
    MAX_OTHERS,
    Sensitivity,
    Variant,
    reversals,
    variant_of,
)
from dosefind.analysis.sensitivity.weights import Tipping
from dosefind.arms.frames import by_arm_frame
from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.core import lazy
from dosefind.core.errors import InputError, ResultWarning
from dosefind.design.arms import ArmsDesign
from dosefind.files.design_file import load_design
from dosefind.files.listings.reader import AsOf, Events
from dosefind.files.tables.source import Upload
from dosefind.result import Result

_NO_TIPPING = (
    "The prior model weights at which the advice changes: they would also move another arm, on "
    "which this one depends. Each model alone is tried instead."
)


class _OfDependentArm(Sensitivity):
    @cached_property
    def tipping(self) -> tuple[Tipping, ...]:
        return ()


@dataclass(frozen=True, eq=False, kw_only=True)
class ArmsSensitivity(Result):
    """The result of `sensitivity` for a design with arms."""

    view = "arms.sensitivity"

    today: ArmsRecommendation
    arms: Mapping[str, Sensitivity]
    """By name: what each variant, such as an outcome reversed in any arm, does to that arm."""

    @property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return self.today.warnings

    def to_dict(self) -> dict[str, Any]:
        return {
            "data": self.today.trial.to_dict(),
            "arms": [{"name": name} | arm.to_dict() for name, arm in self.arms.items()],
            "warnings": self._plain_warnings(),
        }

    def to_frame(self) -> "lazy.DataFrame":
        return by_arm_frame(self.arms)


def sensitivity(
    design: ArmsDesign,
    data: Any,
    *,
    others: Any = (),
    current: Any = None,
    as_of: AsOf = None,
    sheet: str | None = None,
    events: Events = None,
) -> ArmsSensitivity:
    several = isinstance(others, list | tuple) and not isinstance(others, Upload)
    if len(others := others if several else [others]) > MAX_OTHERS:
        raise InputError(f"others: {len(others):,} designs pass the limit of {MAX_OTHERS}.")
    today = recommend(design, data, current=current, as_of=as_of, sheet=sheet, events=events)
    if not today.trial.records:
        raise InputError("data: there are no patients. Give them, or use dosefind check.")
    variants: dict[str, list[Variant]] = {name: [] for name in today.arms}

    def add(
        kind: str, name: str, other: ArmsRecommendation, patients: tuple[str, ...] = ()
    ) -> None:
        for arm, own in variants.items():
            found = variant_of(today.arms[arm], kind, name, other.arms[arm])
            own.append(found._replace(patients=patients))

    priors, skipped = shifted_priors(design)
    for kind, name, settings in [*_weightings(design), *(("prior", *p) for p in priors.items())]:
        try:
            add(kind, name, recommend(ArmsDesign(settings, source=design.source), today.trial))
        except InputError as error:
            skipped.append(f"{name}: {error.problems[0]}")
    for other in _comparable(design, others):
        add("design", other.name, recommend(other, today.trial))
    for arm, own in today.arms.items():
        for name, records, patients in reversals(own):
            trial = today.trial.with_arm(arm, replace(own.trial, records=records))
            add(
                "outcome", f"{arm}: {name[0].lower()}{name[1:]}", recommend(design, trial), patients
            )
    arms = {}
    for each, (arm, own) in zip(design.arms, today.arms.items(), strict=True):
        depends = bool(each.table.behind or each.table.as_intense_as) and len(design.models) > 1
        arms[arm] = (_OfDependentArm if depends else Sensitivity)(
            own,
            variant_of(own, "today", "Today", own),
            tuple(variants[arm]),
            (*skipped, *[_NO_TIPPING] * depends),
        )
    return ArmsSensitivity(today=today, arms=arms)


def _weightings(design: ArmsDesign) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each of several models alone, and each way of combining them."""
    if len(design.models) == 1:
        return
    written = design.to_dict()
    for model in design.models:
        table = model.model_dump(mode="json", exclude_unset=True, exclude={"weight"})
        yield "alone", f"{model.name} alone", written | {"model": table}
    for way, name in COMBINING.items():
        yield "combining", name, written | {"select": written.get("select", {}) | {"combine": way}}


def _comparable(design: ArmsDesign, others: Sequence[Any]) -> Iterator[ArmsDesign]:
    def outline(each: ArmsDesign) -> object:
        return each.stack.names, [(d.name, d.unit) for d in each.stack.drugs], each.followup

    for other in map(load_design, others):
        if not isinstance(other, ArmsDesign) or outline(other) != outline(design):
            raise InputError(
                f"{other.source}: its arms, drugs, units or [followup] are not those of "
                f"{design.source}. Write the same in both."
            )
        yield other
