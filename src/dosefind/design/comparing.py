"""The settings that do not go with a counting design, which brings its own dose rules."""

from collections.abc import Iterator, Mapping
from typing import Any

from dosefind.design.checked import CheckedSettings
from dosefind.policies.counting_design import CountingDesign
from dosefind.rules.limits_table import Limits
from dosefind.rules.stopping import Stop


def unused_settings(
    design: CheckedSettings, counting: CountingDesign, written: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """(place, sentence) for each. One that only restates what it does may stay."""
    name = counting.label
    yield from counting.conflicts(design.plan)
    for key in written.get("select", ()):
        yield f"select.{key}", f"{name} chooses doses by its own rules. Remove this key."
    for table, kind in (("limits", Limits), ("stop", Stop)):
        if not written.get(table):
            continue
        published = kind.model_validate(counting.defaults(table, len(design.ladder)))
        for key in written[table]:
            same = getattr(published, key) == getattr(getattr(design, table), key)
            if not same and f"{table}.{key}" not in counting.honours:
                yield (
                    f"{table}.{key}",
                    f"{name} does not use it. Remove this key. Of [limits] and [stop] it takes "
                    f"only {', '.join(counting.honours)}.",
                )
    for key in ("p_target", "p_under"):
        if any(getattr(enough, key) for enough in design.stop.enough):
            yield "stop.enough", f"{name} stops on counts alone. Remove {key}."
    if counting.takes_followup and design.followup and design.followup.weight != "linear":
        yield "followup.weight", f"{name} has no adaptive weights. Remove this key."
    if design.followup and not counting.takes_followup:
        yield (
            "followup",
            f"{name} waits for complete outcomes and gives part of a DLT window no weight. Remove "
            "this table, and mark such patients as pending. To simulate it in calendar time, give "
            "the window under [accrual].",
        )
