"""`cohort_size` and `run_in`, as they are written."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias

from pydantic import BeforeValidator, Discriminator, Field, Tag

from dosefind.core.ladder import RELATIVE, Ladder
from dosefind.core.settings import Count, Positive, Settings, require
from dosefind.core.wording import count, listed
from dosefind.models.posterior import MAX_COHORT

Size: TypeAlias = Annotated[
    Count, require(lambda v: v <= MAX_COHORT, f"{{}} is above the limit of {MAX_COHORT:,}.")
]


class SizeRule(Settings):
    size: Size
    from_dose: Positive | None = None
    """It applies to a cohort at this dose or above."""
    from_dlts: Count | None = None
    """It applies once the trial has had so many DLTs."""

    @property
    def always(self) -> bool:
        return not (self.from_dose or self.from_dlts)

    def condition(self, ladder: Ladder) -> str:
        when = [f"at {ladder.drugs[0].label(self.from_dose)} or more"] if self.from_dose else []
        when += [f"once the trial has had {count(self.from_dlts, 'DLT')}"] if self.from_dlts else []
        return " ".join(when)


class Titration(Settings):
    """Accelerated titration (Simon and others 1997): small cohorts until the first sign of harm."""

    size: Size = 1
    until_moderate: Count | None = None
    up_to: Positive | None = None
    """By default, the highest dose."""

    def ending(self, ladder: Ladder) -> str:
        """`the first DLT, ... or the first cohort at 40 mg`"""
        top = f"{ladder.drugs[0].label(self.up_to)} or more" if self.up_to else "the highest dose"
        events = ["the first DLT"]
        if self.until_moderate:
            events.append(f"{moderate_events(self.until_moderate)} (grade 2 or more, and no DLT)")
        return listed([*events, f"the first cohort at {top}"], "or")


def moderate_events(number: int) -> str:
    return count(number, "moderate event")


SizeRules: TypeAlias = Annotated[
    tuple[SizeRule, ...],
    Field(min_length=1, max_length=50),
    BeforeValidator(lambda v: [v] if isinstance(v, dict) else v),
    require(
        lambda rules: any(rule.always for rule in rules),
        "no size applies from the start. Add one without a condition, such as {{ size = 3 }}.",
    ),
]
CohortSizes: TypeAlias = Annotated[
    Annotated[Size, Tag("all")] | Annotated[SizeRules, Tag("each")],
    Discriminator(lambda v: "each" if isinstance(v, list | tuple | dict) else "all"),
]
RunIn: TypeAlias = Annotated[
    Annotated[Size, Tag("all")] | Annotated[Titration, Tag("each")],
    Discriminator(lambda v: "each" if isinstance(v, dict | Titration) else "all"),
]


def cohort_problems(
    ladder: Ladder, size: int, rules: tuple[SizeRule, ...], titration: Titration | None
) -> Iterator[tuple[str, str]]:
    """(key, sentence) for each setting that does not fit the doses, or could never apply."""
    amounts: list[tuple[str, Any]] = [("cohort_size.from_dose", rule.from_dose) for rule in rules]
    amounts += [("run_in.up_to", titration.up_to)] if titration else []
    for key, amount in amounts:
        if amount and len(ladder.drugs) > 1:
            yield key, "is for a trial of one drug. Remove this key."
        elif amount and amount * (1 - RELATIVE) > ladder.amounts.max():
            yield key, f"{amount:g} is above the highest dose, {ladder.labels[-1]}. Lower it."
    for rule in rules:
        if rule.size < size:
            yield (
                "cohort_size",
                f"a size of {rule.size} would never be used, since the largest that applies is "
                f"taken and {size} always does. Remove it, or use run_in for small first cohorts.",
            )
    if titration and titration.size > size:
        yield "run_in.size", f"{titration.size} is more than cohort_size, {size}. Lower it."
