"""The settings that do not go with a comparator, which brings its own dose rules."""

from collections.abc import Iterator

from dosefind.design.design import Design
from dosefind.policies.comparator import Comparator
from dosefind.rules.limits_table import Limits
from dosefind.rules.stopping import Stop


def unused_settings(design: Design, comparator: Comparator) -> Iterator[tuple[str, str]]:
    """(place, sentence) for each. One that only restates what the comparator does may stay."""
    name, written = comparator.label, design.written
    yield from comparator.conflicts(design.plan)
    for key in written.get("select", ()):
        yield f"select.{key}", f"{name} chooses doses by its own rules. Remove this key."
    for table, kind in (("limits", Limits), ("stop", Stop)):
        if not written.get(table):
            continue
        published = kind.model_validate(comparator.defaults(table, len(design.ladder)))
        for key in written[table]:
            same = getattr(published, key) == getattr(getattr(design, table), key)
            if not same and f"{table}.{key}" not in comparator.honours:
                yield (
                    f"{table}.{key}",
                    f"{name} does not use it. Remove this key. Of [limits] and [stop] it takes "
                    f"only {', '.join(comparator.honours)}.",
                )
    if any(enough.p_target for enough in design.stop.enough):
        yield "stop.enough", f"{name} stops on counts alone. Remove p_target."
    for table in ("followup", "accrual"):
        if table in written:
            yield (
                table,
                f"{name} waits for complete outcomes and gives part of a DLT window no weight. "
                "Remove this table, and mark such patients as pending.",
            )
