"""The [efficacy] table among a design's other settings: its models, and what it cannot go with."""

from collections.abc import Iterator, Mapping
from typing import Any

from dosefind.design.checked import CheckedSettings

DEFAULT_MODELS = [{"type": "plateaus", "weight": 0.75}, {"type": "umbrellas", "weight": 0.25}]
"""Those of an [efficacy] table that names none."""
MAX_COHORT = 50
"""A cohort's possible outcomes grow as the cube of its size."""


def response_tables(written: Mapping[str, Any]) -> Any:
    """The [[efficacy.model]] tables as written, or the default ones."""
    table = written.get("efficacy")
    return table.get("model", DEFAULT_MODELS) if isinstance(table, dict) else DEFAULT_MODELS


def efficacy_conflicts(
    design: CheckedSettings, written: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """(place, sentence) for each."""
    if design.efficacy is None:
        if design.accrual and design.accrual.response_window:
            yield "accrual.response_window", "is for a design with [efficacy]. Remove this key."
        if design.select.rule == "utility":
            yield "select.rule", '"utility" needs responses. Add an [efficacy] table.'
        return
    if design.counting and not design.counting.takes_efficacy:
        yield (
            "efficacy",
            f"{design.counting.label} decides from DLTs alone. Remove this table, or write "
            'type = "boin12" or a toxicity model such as "blrm".',
        )
    elif design.counting and "model" in written.get("efficacy", {}):
        yield (
            "efficacy.model",
            f"{design.counting.label} fits no response curve. Remove this table.",
        )
    if design.contour:
        yield from _efftox_conflicts(design, written)
    if (size := design.plan.largest_cohort) > MAX_COHORT:
        yield "cohort_size", f"{size:,} passes the limit of {MAX_COHORT} with [efficacy]. Lower it."
    if len(design.ladder.drugs) > 1:
        yield "efficacy", "its response curves are for one drug, not several. Remove this table."
    if design.counts_moderates or any(model.type == "ordinal" for model in design.models):
        yield (
            "efficacy",
            "a design cannot use both responses and moderate events, since no outcome has all "
            "three. Remove this table, or the settings that use grades.",
        )
    if design.backfill and design.counting:
        yield "backfill", f"{design.counting.label} has no rule for backfill. Remove this table."
    if design.efficacy.explore and design.select.rule != "utility":
        yield "efficacy.explore", 'is for a model with select.rule = "utility". Remove this key.'
    if design.select.final == "next":
        yield "select.final", '"next" could select a futile dose. Write "tried" or "any".'


def _efftox_conflicts(
    design: CheckedSettings, written: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    for key, own in (("model", "response curve"), ("utility", "utility, in model.contour")):
        if key in written.get("efficacy", {}):
            yield f"efficacy.{key}", f"EffTox has its own {own}. Remove this."
    if design.select.rule != "utility":
        yield "select.rule", 'EffTox chooses by its contour. Write "utility", or remove the key.'
    if design.efficacy and design.efficacy.explore:
        yield "efficacy.explore", "EffTox has no bonus for exploring. Remove this key."
    if design.followup:
        yield "followup", "EffTox gives no weight to part of a DLT window. Remove this table."
