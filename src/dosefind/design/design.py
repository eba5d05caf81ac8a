"""A checked design."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from dosefind.core.endpoints import BINARY
from dosefind.core.errors import ResultWarning
from dosefind.core.ladder import Dose, Ladder
from dosefind.design.accrual import Accrual
from dosefind.design.columns import Columns
from dosefind.design.followup import Followup
from dosefind.models.likelihood import Counts
from dosefind.models.model import Cost, Model
from dosefind.models.posterior import Posterior
from dosefind.policies.comparator import Comparator
from dosefind.policies.model_based import Rulebook
from dosefind.rules.choice import Select
from dosefind.rules.limits_table import Limits
from dosefind.rules.plan import Plan
from dosefind.rules.stopping import Stop


@dataclass(frozen=True, repr=False)
class Design:
    """Made by `dosefind.load_design`. Every default is filled in."""

    name: str
    ladder: Ladder
    start: Dose
    cohort_size: int
    run_in: int | None
    target: float
    interval: tuple[float, float]
    models: tuple[Model, ...]
    """Each has a name of its own, and their weights sum to 1."""
    select: Select
    limits: Limits
    stop: Stop
    followup: Followup | None
    accrual: Accrual | None
    columns: Columns
    written: Mapping[str, Any] = field(compare=False)
    """The settings as they were written, without defaults."""
    source: str = field(default="design", compare=False)
    """The name of its file."""
    sha256: str | None = field(default=None, compare=False)
    attachments: tuple[tuple[str, str | None], ...] = field(default=(), compare=False)
    """The name and checksum of each history file that was read with the design."""
    notes: tuple[ResultWarning, ...] = field(default=(), compare=False)
    """Warnings from reading those files."""

    def __repr__(self) -> str:
        kinds = ", ".join(model.type for model in self.models)
        return f"<Design {self.name!r}: {len(self.ladder)} doses, {kinds}, target {self.target:g}>"

    @property
    def doses(self) -> tuple[Dose, ...]:
        return self.ladder.doses

    @property
    def comparator(self) -> Comparator | None:
        """The only model, if it is BOIN, Keyboard or 3+3, which bring their own dose rules."""
        return next((model for model in self.models if isinstance(model, Comparator)), None)

    @property
    def cost(self) -> Cost:
        """That of its slowest model."""
        return max((model.cost for model in self.models), key=lambda cost: cost.seconds)

    @property
    def accepts_unplanned(self) -> bool:
        return all(model.accepts_unplanned for model in self.models)

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        found = (warning for model in self.models for warning in model.warnings(self.ladder))
        return (*self.notes, *found)

    @cached_property
    def prior(self) -> Posterior:
        """The distribution of p before any patient."""
        nobody = Counts(tallies=BINARY.nobody(len(self.ladder)))
        return Posterior.of(self.ladder, self.models, nobody, self.select.combine)

    @cached_property
    def plan(self) -> Plan:
        return Plan(
            self.ladder,
            self.start,
            self.target,
            self.interval,
            self.cohort_size,
            self.run_in,
            self.stop.max_patients,
            self.limits.relative_to,
        )

    @cached_property
    def rulebook(self) -> Rulebook:
        return self._rulebook(self.plan)

    def rulebook_on(self, ladder: Ladder) -> Rulebook:
        """The rules on a ladder that may also have unplanned doses."""
        if not ladder.unplanned:
            return self.rulebook
        return self._rulebook(replace(self.plan, ladder=ladder))

    def _rulebook(self, plan: Plan) -> Rulebook:
        if comparator := self.comparator:
            return comparator.rulebook(plan, self.limits, self.stop)
        return Rulebook(plan, self.limits, self.select, self.stop)

    @property
    def stated_name(self) -> str:
        """Blank where `name` is only the default."""
        return self.name if "name" in self.written else ""

    def to_dict(self) -> dict[str, Any]:
        """The settings as written. Change the copy and pass it to `load_design` for a variant."""
        return deepcopy(dict(self.written))

    def to_toml(self) -> str:
        import tomli_w

        # Each list of numbers on one line.
        return re.sub(
            r"\[\n((?: +[-+.\de]+,\n)+) *\]",
            lambda found: f"[{' '.join(found[1].split())[:-1]}]",
            tomli_w.dumps(self.written),
        )
