"""The comparator designs that would run the same trial as a given design."""

from collections.abc import Sequence
from typing import Any

from dosefind.core.errors import InputError
from dosefind.core.settings import show
from dosefind.design.design import Design
from dosefind.files.design_file import DesignLike, load_design
from dosefind.policies.boin import P_TOX

LABELS = {"boin": "BOIN", "keyboard": "Keyboard", "3+3": "3+3"}


def counterparts(design: DesignLike, types: Sequence[str] = ("boin", "3+3")) -> tuple[Design, ...]:
    """Comparators with this design's doses, start, target, interval and largest sample size.

    They have their published defaults and none of the design's own limits or early stops. BOIN and
    Keyboard keep its cohort sizes. All wait for complete outcomes, so [followup] is left out.

    Args:
        design: A design, its file or its settings.
        types: Any of "boin", "keyboard" and "3+3".

    Example:
        >>> [other.name for other in dosefind.counterparts("examples/bma-crm/design.toml")]
        ['BOIN', '3+3']
    """
    design = load_design(design)
    if len(design.ladder.drugs) > 1:
        raise InputError(f"{design.source}: BOIN, Keyboard and 3+3 are for one drug, not several.")
    kinds = [types] if isinstance(types, str) else types
    if not isinstance(kinds, Sequence) or not all(str(kind) in LABELS for kind in kinds):
        raise InputError(f"types: {show(types)} cannot be used. List any of {show([*LABELS])}.")
    return tuple(load_design(_settings(design, kind)) for kind in kinds)


def _settings(design: Design, kind: str) -> dict[str, Any]:
    drug = design.ladder.drugs[0]
    settings = {
        "name": LABELS[kind],
        "doses": drug.doses,
        "unit": drug.unit or None,
        "start": design.start,
        "target": design.target,
        "interval": design.interval,
        "model": {"type": kind},
        "stop": {"max_patients": design.stop.max_patients},
        "columns": design.to_dict().get("columns"),
    }
    if kind != "3+3":
        settings |= design.plan.cohorts_as_written()
    if kind == "boin" and P_TOX * design.target >= 1:
        settings["model"] = {"type": kind, "p_tox": (1 + design.target) / 2}
    return settings
