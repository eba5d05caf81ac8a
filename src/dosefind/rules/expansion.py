"""The [expansion] table: which doses follow the escalation, and when each of them pauses.

`standing` is the whole rule. A meeting and a simulated trial both call it.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field, PlainValidator

from dosefind.core.arrays import Bools, Ints
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, Ladder, amounts_of, dose_of
from dosefind.core.settings import LARGEST, Probability, Settings, Whole, require, show
from dosefind.core.wording import count, listed, percent, setting
from dosefind.numerics.monitoring import MAX_MONITORED, Pocock, pocock
from dosefind.rules.clause import Clause
from dosefind.rules.plan import Plan

MAX_EXPANDED = 8
SOURCE = (
    "Ivanova A, Qaqish BF, Schell MJ (2005). Continuous toxicity monitoring in phase II trials in "
    "oncology. Biometrics 61, 540-545."
)
_RELATIVE = re.compile(r"(?:mtd|selected) *(?:[-−–] *([1-9]\d{0,2}))?", re.IGNORECASE)


def _dose(value: object) -> Dose | str:
    if isinstance(value, str) and _RELATIVE.fullmatch(value.strip()):
        return value.strip()
    amounts: Any = value if isinstance(value, list | tuple) else [value]
    if amounts and all(type(each) in (int, float) and 0 <= each <= LARGEST for each in amounts):
        return dose_of(map(float, amounts))
    raise ValueError(
        f'{show(value)} is not a dose. Write an amount, "mtd" for the dose that the escalation '
        'selects, or "mtd-1" for the one below it.'
    )


def _levels_down(dose: str) -> int:
    found = _RELATIVE.fullmatch(dose)
    return int(found[1] or 0) if found else 0


Stated: TypeAlias = Annotated[Dose | str, PlainValidator(_dose)]


class Standing(IntEnum):
    """Of an expansion dose. The first that applies is the one that it has."""

    NOT_PLANNED = 0
    NOT_CLEARED = 1
    BOUNDARY = 2
    LOWER_DOSE = 3
    SAFETY = 4
    COMPLETE = 5
    FULL = 6
    PENDING = 7
    OPEN = 8

    @property
    def action(self) -> str:
        if self < Standing.COMPLETE:
            return "pause"
        return {Standing.COMPLETE: "complete", Standing.OPEN: "continue"}.get(self, "wait")


class Toxicity(Settings):
    acceptable: Probability | None = Field(None, title="Acceptable DLT rate")
    """By default, the design's target, which reading the design fills in."""
    false_stop: Probability = Field(0.05, title="Chance of a false pause")


class Expansion(Settings):
    doses: Annotated[tuple[Stated, ...], Field(min_length=1, max_length=MAX_EXPANDED)] = (
        "mtd-1",
        "mtd",
    )
    patients: Annotated[
        Whole,
        require(
            lambda n: 1 <= n <= MAX_MONITORED,
            f"{{}} is out of range. Write the patients at each dose, from 1 to {MAX_MONITORED}.",
        ),
    ] = Field(20, title="Patients at each dose")
    toxicity: Toxicity = Toxicity()
    resumed: Annotated[tuple[Stated, ...], Field(max_length=MAX_EXPANDED)] = ()
    """Doses that the committee has reviewed since they crossed the boundary."""

    def problems(self, ladder: Ladder) -> Iterator[tuple[str, str]]:
        """(key, sentence) for each setting that does not fit the doses."""
        for key in ("doses", "resumed"):
            for dose in getattr(self, key):
                if not isinstance(dose, str):
                    fits = len(amounts_of(dose)) == len(ladder.drugs)
                    if not fits or ladder.snap(dose) not in ladder.rows:
                        remedy = f"Write amounts, not levels, from {show(ladder.doses)}."
                        yield key, f"{show(dose)} is not a listed dose. {remedy}"
                elif key == "resumed":
                    yield key, f"{show(dose)} could change. Write the amount that was reviewed."
                elif _levels_down(dose) and len(ladder.drugs) > 1:
                    remedy = 'Write "mtd" or amounts.'
                    yield key, f"{show(dose)} names no one combination of several drugs. {remedy}"
        named = [-_levels_down(dose) if isinstance(dose, str) else dose for dose in self.doses]
        if len(set(named)) < len(named):
            yield "doses", f"{show(self.doses)} has a dose twice. List each once."

    def with_target(self, target: float) -> "Expansion":
        acceptable = {"acceptable": self.toxicity.acceptable or target}
        return self.model_copy(update={"toxicity": self.toxicity.model_copy(update=acceptable)})

    @property
    def boundary(self) -> Pocock:
        assert self.toxicity.acceptable
        return pocock(self.patients, self.toxicity.acceptable, self.toxicity.false_stop)

    @property
    def is_relative(self) -> bool:
        return any(isinstance(dose, str) for dose in self.doses)

    def planned(self, ladder: Ladder, selected: Ints) -> Bools:
        """(doses, trials): those to expand, given the row that each escalation selected, or −1."""
        marked = np.zeros((len(ladder), len(selected)), dtype=bool)
        level = ladder.planned.cumsum()
        for dose in self.doses:
            if isinstance(dose, str):
                wanted = np.where(selected < 0, -1, level[selected] - _levels_down(dose))
                marked |= (level[:, None] == wanted) & ladder.planned[:, None]
            else:
                marked[ladder.rows[ladder.snap(dose)]] = True
        return marked

    def standing(
        self,
        *,
        cleared: Bools,
        crossed: Bools,
        crossed_lower: Bools,
        safe: Bools,
        known: Ints,
        dlts: Ints,
        pending: Ints | int = 0,
    ) -> Ints:
        """The `Standing` of each planned dose, from the counts of its expansion patients.

        It takes no one more while its pending patients could cross the boundary.
        """
        conditions = {
            Standing.NOT_CLEARED: ~cleared,
            Standing.BOUNDARY: crossed,
            Standing.LOWER_DOSE: crossed_lower,
            Standing.SAFETY: ~safe,
            Standing.COMPLETE: (known >= self.patients) & (pending == 0),
            Standing.FULL: known + pending >= self.patients,
            Standing.PENDING: self.boundary.crossed(known + pending, dlts + pending),
        }
        return np.select(list(conditions.values()), list(map(int, conditions)), int(Standing.OPEN))

    def doses_in_words(self, ladder: Ladder) -> str:
        def named(dose: Dose | str) -> str:
            if not isinstance(dose, str):
                return ladder.label(ladder.snap(dose))
            if levels := _levels_down(dose):
                return f"the dose {count(levels, 'level')} below the selected one"
            return "the selected dose"

        return listed(map(named, self.doses))

    def clauses(self, plan: Plan) -> list[Clause]:
        boundary = self.boundary
        how = "treated at" if len(self.doses) == 1 else "randomised equally between"
        doses = (
            f"After the escalation, patients are {how} {self.doses_in_words(plan.ladder)}, "
            f"until each dose has {count(self.patients, 'known outcome')}. These patients come on "
            "top of the escalation's maximum, and one who is not evaluable is replaced. A dose "
            "opens only if it is no higher than the selected dose, and an outcome is known at it "
            "or above it. The dose is never escalated again."
        )
        monitoring = (
            "An expansion dose is paused, with every dose above it, once the DLTs among its "
            f"expansion patients have a probability of at most {percent(boundary.level, 3)} if "
            f"the DLT rate is {plan.rate_in_words(boundary.acceptable)}. At that rate, this "
            f"happens with probability {percent(boundary.false_stop)}. The dose takes no more "
            "patients while those who are pending could bring it about."
        )
        formula = f"pause if P(Binomial(n, {boundary.acceptable:.10g}) ≥ y) ≤ {boundary.level:.4g}"
        safety = (
            "An expansion dose is also paused while a rule above that bars doses, or that stops "
            "the trial for toxicity, does so on the known outcomes of both parts together."
        )
        return [
            Clause(stage="expansion", key="expansion", title="expansion", text=doses),
            Clause(
                stage="expansion",
                key="expansion.toxicity",
                title="toxicity boundary",
                text=monitoring,
                formulas=(formula,),
                source=SOURCE,
            ),
            Clause(stage="expansion", key="expansion.safety", title="pooled safety", text=safety),
        ]

    def warnings(self, plan: Plan) -> Iterator[ResultWarning]:
        boundary = self.boundary
        if not boundary.false_stop:
            yield ResultWarning(
                "never-pauses",
                f"No number of DLTs in {count(self.patients, 'patient')} would cross the "
                "expansion's toxicity boundary. Allow more false stops, or more patients.",
            )
        if boundary.acceptable > plan.interval[1]:
            yield ResultWarning(
                "accepts-overdose",
                f"The expansion accepts a DLT rate of {setting(boundary.acceptable)}, which the "
                f"escalation counts as overdosing (above {setting(plan.interval[1])}).",
            )


def cleared_by_escalation(ladder: Ladder, allowed: Bools, evaluated: Ints) -> Bools:
    """(doses, trials): no higher than a dose that is `allowed`, nor than one with an outcome."""
    return np.asarray((ladder.at_most @ allowed) & (ladder.at_most @ (evaluated > 0)))


def any_lower(ladder: Ladder, marked: Bools) -> Bools:
    """(doses, trials): is any lower dose marked?"""
    below = np.zeros_like(marked)
    for lower, higher in ladder.steps:
        below[higher] |= marked[lower] | below[lower]
    return below
