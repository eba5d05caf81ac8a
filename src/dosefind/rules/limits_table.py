"""The [limits] table. Each key names the class that applies it."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from dosefind.core.ladder import Ladder
from dosefind.core.settings import Count, Flag, OrOff, Probability, Settings, show
from dosefind.rules.floors import MaxStepDown, NoRetreat
from dosefind.rules.holds import Coherent, HoldAbove, MinComplete, Untested
from dosefind.rules.limit import Limit
from dosefind.rules.max_fold import Folds, MaxFold
from dosefind.rules.plan import Plan
from dosefind.rules.run_in import FillBeforeFall, FillBeforeRise
from dosefind.rules.safety import Eliminate, ModerateLimit, Overdose, TooManyModerate
from dosefind.rules.step_limits import Levels, MaxStepUp, OneAtATime


class Limits(Settings):
    """A limit that is off is None or False. Reading a design fills in the two defaults that depend
    on other settings: `overdose` and `min_complete`."""

    overdose: Annotated[OrOff[Probability], Overdose] = None
    moderate: Annotated[OrOff[ModerateLimit], TooManyModerate] = None
    eliminate: Annotated[OrOff[Probability], Eliminate] = 0.95
    max_step_up: Annotated[OrOff[Levels], MaxStepUp] = 1
    max_fold: Annotated[OrOff[Folds], MaxFold] = None
    one_at_a_time: Annotated[Flag, OneAtATime] = True
    coherent: Annotated[Flag, Coherent, NoRetreat] = True
    min_complete: Annotated[OrOff[Count], MinComplete] = None
    hold_above: Annotated[OrOff[Probability], HoldAbove] = None
    max_step_down: Annotated[OrOff[Levels], MaxStepDown] = None
    relative_to: Literal["current", "highest"] = Field("current", title="Count a rise from")

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        """(key, sentence) for each setting that does not fit the drugs."""
        names = [drug.name for drug in ladder.drugs]
        for key in ("max_step_up", "max_step_down"):
            if isinstance(levels := getattr(self, key), tuple) and len(levels) != len(names):
                each = f", or one for each of {show(names)}" if len(names) > 1 else ""
                yield key, f"{show(levels)} does not fit the drugs. Write one number{each}."
        for rule in self.max_fold or ():
            if rule.drug is not None and rule.drug not in names:
                remedy = f"Write one of {show(names)}." if len(names) > 1 else "Remove the key."
                yield "max_fold", f"there is no drug named {show(rule.drug)}. {remedy}"
            elif rule.from_dose and rule.drug is None and len(names) > 1:
                yield "max_fold", f"from_dose needs its drug. Add one: drug = {show(names[0])}."

    def rules(self, plan: Plan) -> list[Limit[Any]]:
        """Those that are on."""
        rules = (
            kind(key, getattr(self, key), plan)
            for key, field in Limits.model_fields.items()
            for kind in field.metadata
            if isinstance(kind, type) and issubclass(kind, Limit) and getattr(self, key)
        )
        applied = [*(rule for rule in rules if rule.applies), Untested(plan)]
        if plan.titration:
            applied += [FillBeforeRise("run_in", None, plan), FillBeforeFall("run_in", True, plan)]
        for rule in applied:
            rule.among(applied)
        return applied
