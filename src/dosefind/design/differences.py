"""What differs between two designs, in words. A default that both leave alone is no difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.design.in_force import settings_in_force, value_in_words


@dataclass(frozen=True, kw_only=True)
class Difference:
    key: str
    """As in `limits.overdose`."""
    before: str
    now: str

    def __str__(self) -> str:
        return f"{self.key} was {self.before}, and is now {self.now}"


def differences(before: Design, now: Design) -> tuple[Difference, ...]:
    """In the doses, models and rules. The name and [columns] bear on no decision."""
    old, new = dict(_described(before)), dict(_described(now))
    return tuple(
        Difference(key=key, before=_in_words(old.get(key)), now=_in_words(new.get(key)))
        for key in {**new, **old}
        if (old.get(key) or None) != (new.get(key) or None)
    )


def _described(design: Design) -> Iterator[tuple[str, Any]]:
    for drug in design.ladder.drugs:
        yield f"{drug.name} doses".strip(), f"{value_in_words([*drug.doses])} {drug.unit}".strip()
    yield from ((setting.key, setting.value) for setting in settings_in_force(design))
    for number, model in enumerate([design.counting] if design.counting else design.models, 1):
        place = f"model[{number}]" if len(design.models) > 1 else "model"
        settings = model.model_dump(mode="json", exclude_none=True, exclude={"name"})
        if history := settings.get("history"):
            rows = (
                f"{row['trial']} {row['dlts']}/{row['patients']} at {value_in_words(row['dose'])}"
                for row in history
            )
            settings["history"] = listed(sorted(rows), most=len(history))
        yield from ((f"{place}.{key}", value_in_words(value)) for key, value in settings.items())


def _in_words(value: object) -> str:
    return "not set" if value is None else value_in_words(value)
