"""The comparator designs that would run the same trial as a given design."""

from collections.abc import Sequence
from typing import Any

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.design.calendar import overlaps, window_of
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.policies.boin import P_TOX

TYPES = ("boin", "keyboard", "i3+3", "3+3", "rolling-6", "boin12")
_OWN_COHORTS = ("3+3", "rolling-6")
_OF_SIZES = ("cohort_sizes", "cohort_probabilities")


def fitting_types(design: Design) -> tuple[str, ...]:
    """The comparators that a reviewer would ask for."""
    if design.efficacy:
        return () if design.counting else ("boin12",)
    if len(design.ladder.drugs) > 1:
        return ("boin",) if len(design.ladder.drugs) == 2 else ()
    return "boin", "rolling-6" if overlaps(design) else "3+3"


def counterparts(design: DesignLike, types: Sequence[str] | None = None) -> tuple[Design, ...]:
    """Comparators with this design's doses, start, target, interval, sample size and accrual.

    They have their published defaults and none of the design's own limits or early stops. The
    interval designs keep its cohort sizes and its backfill. So BOIN is TITE-BOIN beside a design
    with [followup], BF-BOIN beside one with [backfill], and combination BOIN for two drugs.

    Args:
        design: A design, its file or its settings.
        types: Any of "boin", "keyboard", "i3+3", "3+3", "rolling-6" and "boin12". By default BOIN
            and 3+3, with rolling six in place of 3+3 for late toxicity; only BOIN for two drugs;
            and only BOIN12 beside [efficacy], with the same DLT limit and utilities.

    Example:
        >>> [other.name for other in dosefind.counterparts("examples/bma-crm/design.toml")]
        ['BOIN', '3+3']
    """
    design = load_design(design)
    kinds = fitting_types(design) if types is None else [types] if isinstance(types, str) else types
    if not isinstance(kinds, Sequence) or not all(str(kind) in TYPES for kind in kinds):
        raise InputError(f"types: {show(types)} cannot be used. List any of {show([*TYPES])}.")
    if (drugs := len(design.ladder.drugs)) > 2 or (drugs == 2 and set(kinds) - {"boin"}):
        raise InputError(
            f"{design.source}: BOIN is for one drug or two, and the other comparators are for one "
            f"drug. This design has {drugs}."
        )
    return tuple(_named(load_design(_settings(design, kind))) for kind in kinds)


def _named(design: Design) -> Design:
    assert design.counting is not None
    label = design.counting.label
    return design.changed(name=label if label[0] == "i" else label[0].upper() + label[1:])


def _settings(design: Design, kind: str) -> dict[str, Any]:
    written, several = design.to_dict(), len(design.ladder.drugs) > 1
    drug, window = design.ladder.drugs[0], window_of(design)
    settings: dict[str, Any] = {
        **({"drug": written["drug"]} if several else {"doses": drug.doses, "unit": drug.unit}),
        "start": design.start,
        "target": design.target,
        "interval": design.interval,
        "model": {"type": kind},
        "stop": {"max_patients": design.stop.max_patients},
        "columns": written.get("columns"),
    }
    if kind == "boin12":
        efficacy = {
            k: v for k, v in written.get("efficacy", {}).items() if k not in ("model", "explore")
        }
        settings |= {"target": design.dlt_limit, "efficacy": efficacy}
    if kind in ("boin", "boin12") and P_TOX * settings["target"] >= 1:
        settings["model"] = {"type": kind, "p_tox": (1 + settings["target"]) / 2}
    if kind not in _OWN_COHORTS:
        settings |= design.plan.cohorts_as_written()
        settings["backfill"] = None if kind == "boin12" else written.get("backfill")
    if overlaps(design) and window and kind in ("boin", "rolling-6") and not several:
        settings["followup"] = {"window": window}
    if design.accrual and design.accrual.gap:
        unused = _OF_SIZES if kind == "boin12" else (*_OF_SIZES, "response_window")
        accrual = {key: value for key, value in written["accrual"].items() if key not in unused}
        settings["accrual"] = accrual | ({"window": window} if window else {})
    return {key: value for key, value in settings.items() if value not in (None, "")}
