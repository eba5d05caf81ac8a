"""A design with [[arm]] tables: an ordinary design for each arm, and one model for them all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NoReturn

import numpy as np

from dosefind.core.errors import InputError, ResultWarning, refuse
from dosefind.core.ladder import Drug, Ladder
from dosefind.core.settings import show
from dosefind.core.stack import ArmDoses, Stack
from dosefind.core.wording import listed
from dosefind.design.arm_table import MAX_ARMS, OVERRIDES, ArmTable
from dosefind.design.build import HOMES, check_models, check_settings
from dosefind.design.calendar import is_timed
from dosefind.design.checked import CheckedSettings
from dosefind.design.design import Design
from dosefind.design.faults import Faults
from dosefind.design.hints import Home
from dosefind.design.outline import Doses
from dosefind.design.registry import ARM_MODELS, MODELS
from dosefind.models.arms.joint import posterior_of_arm
from dosefind.models.model import Model
from dosefind.models.posterior import Posterior
from dosefind.policies.arms import ArmRules, ArmsPolicy, StackedStates
from dosefind.policies.model_based import ModelBased
from dosefind.rules.across_arms import within_gate
from dosefind.rules.clause import Clause
from dosefind.rules.step_limits import first_unreachable

SERVED = (
    *("format", "name", "doses", "unit", "drug", "target", "interval", *OVERRIDES),
    *("model", "select", "followup", "backfill", "expansion", "accrual", "columns", "arm"),
)
"""What a design with arms may hold. Any other key is refused until it works with arms."""

MAX_ROWS = 400
_SHARED = ("name", "target", "interval", "followup", "models", "counting", "columns")


class _ArmTable(ArmTable):
    expansion: dict[str, Any] | None = None
    """Overrides the design's [expansion], key by key."""

    def settings(self, shared: Mapping[str, Any], ladder: Ladder) -> dict[str, Any]:
        found = super().settings(shared, ladder)
        if self.expansion and isinstance(found.get("expansion"), dict):
            found["expansion"] = found["expansion"] | self.expansion
        accrual = found.get("accrual")
        gap = accrual.get("gap") if isinstance(accrual, dict) else None
        if self.pace != 1 and isinstance(gap, int | float) and 0 < gap < 1e100:
            found["accrual"] = found["accrual"] | {"gap": gap / self.pace}
        return found


class ArmDesign(Design):
    """One arm's doses and rules. Its models are the whole design's, and need every arm's data."""

    whole: "ArmsDesign"
    index: int

    def __init__(self, checked: CheckedSettings, written: dict[str, Any], **own: Any) -> None:
        origin = {"sha256": None, "attachments": (), "notes": ()}
        vars(self).update(vars(checked), **origin, **own, _written=written)

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        return ()

    @cached_property
    def prior(self) -> Posterior:
        return posterior_of_arm(self.whole.joint_prior, self.index)


@dataclass(frozen=True, kw_only=True)
class Arm:
    name: str
    table: ArmTable
    design: ArmDesign


class ArmsDesign(Design):
    """A checked design with arms. It has no doses or rules but those of each of its `arms`."""

    has_arms = True

    arms: tuple[Arm, ...]
    stack: Stack
    arm_column: str | None

    def __init__(
        self,
        written: Mapping[str, Any],
        *,
        source: str = "design",
        sha256: str | None = None,
        attachments: tuple[tuple[str, str | None], ...] = (),
        notes: tuple[ResultWarning, ...] = (),
    ) -> None:
        shared, column = _shared(written, source)
        tables, stack = _doses(written, source)
        models = _models(written, stack, source)
        arms, problems = [], list[Sequence[str]]()
        for index, (table, doses) in enumerate(zip(tables, stack.arms, strict=True)):
            own = table.settings(shared, doses.ladder)
            try:
                checked = check_settings(own, source, doses.ladder, models)
            except InputError as error:
                problems.append(error.problems)
                continue
            problems.append([f"{source}, {each}" for each in _faults_of(checked, table, stack)])
            design = ArmDesign(checked, own, source=source, whole=self, index=index)
            arms.append(Arm(name=table.name, table=table, design=design))
        refuse([*_placed(problems, source)])
        vars(self).update(
            {key: getattr(arms[0].design, key) for key in _SHARED},
            arms=tuple(arms),
            stack=stack,
            arm_column=column,
            source=source,
            sha256=sha256,
            attachments=attachments,
            notes=notes,
            _written=deepcopy(dict(written)),
        )

    def __getattr__(self, name: str) -> NoReturn:
        """Whatever has not been taught about arms ends here, and never in a single arm's answer."""
        if name not in {field.name for field in fields(CheckedSettings)}:
            raise AttributeError(name)
        raise InputError(
            f"{self.source}, arm: this is for a design without arms, since it takes one set of "
            "doses and rules. Write a design file for the one arm, without [[arm]]."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArmsDesign) and self._written == other._written

    def __hash__(self) -> int:
        return hash(self.stack)

    def __repr__(self) -> str:
        return f"<Design {self.name!r}: arms {listed(self.stack.names)}, target {self.target:g}>"

    @property
    def fits_curve(self) -> bool:
        return True

    @property
    def is_timed(self) -> bool:
        """Are its trials simulated in calendar time? All arms share the tables that decide that."""
        return is_timed(self.arms[0].design)

    @cached_property
    def warnings(self) -> tuple[ResultWarning, ...]:
        found = (warning for model in self.models for warning in model.warnings(self.stack))
        arms = [arm.design for arm in self.arms]
        later = (each for arm in arms if arm.expansion for each in arm.expansion.warnings(arm.plan))
        return tuple(dict.fromkeys([*self.notes, *found, *later]))

    @cached_property
    def joint_prior(self) -> Posterior:
        nobody, combine = self.beginning().counts(), self.arms[0].design.select.combine
        return Posterior.of(self.stack, self.models, nobody, combine)

    def beginning(self, trials: int = 1) -> StackedStates:
        return StackedStates.of([arm.design.plan.beginning(trials, np.int16) for arm in self.arms])

    def rules_on(self, ladders: Sequence[Ladder] = (), arm: int | None = None) -> ArmsPolicy:
        """The policy of one arm, or of all. The ladders may also have unplanned doses."""
        ladders, rules = ladders or [each.ladder for each in self.stack.arms], []
        for each, ladder in zip(self.arms, ladders, strict=True):
            alone, table = each.design.policy_on(ladder), each.table
            assert isinstance(alone, ModelBased)
            rules.append(
                ArmRules(
                    alone=alone,
                    behind=table.behind,
                    as_intense_as=table.as_intense_as,
                    expansion=tuple(each.design.expansion_clauses),
                )
            )
        return ArmsPolicy(self.stack.with_ladders(ladders), rules, arm)

    def of_arm(self, name: str | None) -> Design:
        return self.arms[0 if name is None else self.stack.names.index(name)].design

    @property
    def clauses(self) -> list[Clause]:
        """Every arm's rules, each with the name of its arm."""
        return [
            replace(clause, text=f"{arm.name}: {clause.text}")
            for index, arm in enumerate(self.arms)
            for clause in self.rules_on(arm=index).describe()
        ]

    def index_of(self, label: object) -> int | None:
        """The arm that a listing or a user calls so, whatever its case and with `Arm` before it."""
        return self._spellings.get(spelling(str(label)))

    @cached_property
    def _spellings(self) -> dict[str, int]:
        arms = enumerate(self.arms)
        return {spelling(each): i for i, arm in arms for each in (arm.name, *arm.table.labels)}

    def changed(self, **settings: Any) -> Design:
        written = {k: v for k, v in (self._written | settings).items() if v is not None}
        kind = ArmsDesign if "arm" in written else Design
        return kind(written, source=self.source, attachments=self.attachments, notes=self.notes)


def spelling(label: str) -> str:
    return re.sub(r"^arm[ _-]+(?=.)", "", " ".join(label.casefold().split()))


def _shared(written: Mapping[str, Any], source: str) -> tuple[dict[str, Any], str | None]:
    """What every arm takes from the design, and the header of the column of arms."""
    faults = Faults(source, [*HOMES, *(Home(key, "an [[arm]]") for key in ArmTable.model_fields)])
    for key in written:
        if key not in SERVED and isinstance(written[key], dict | list) and key != "behind":
            faults.add(
                key[:60],
                f"cannot be used with [[arm]], which goes only with {listed(SERVED[3:-1], most=20)}"
                ". Remove it, or give each arm a design file of its own.",
            )
        elif key not in SERVED:
            faults.add(key[:60], faults.unknown(key, SERVED, written[key]))
    shared = deepcopy({key: value for key, value in written.items() if key != "arm"})
    columns, followup = shared.get("columns"), shared.get("followup")
    column = columns.pop("arm", None) if isinstance(columns, dict) else None
    if not isinstance(column, str | None):
        faults.add("columns.arm", f"{show(column)} is no header. Write text in quotes.")
    if isinstance(followup, dict) and followup.get("weight") == "adaptive":
        remedy = 'each arm would have weights of its own. With [[arm]], write "linear".'
        faults.add("followup.weight", remedy)
    expansion = shared.get("expansion")
    if isinstance(expansion, dict) and expansion.get("resumed"):
        faults.add(
            "expansion.resumed",
            "would resume that dose in every arm. Under the [[arm]] that was reviewed, write "
            f"expansion = {{ resumed = {show(expansion['resumed'])} }}.",
        )
    refuse(faults.found)
    return shared, column


def _doses(written: Mapping[str, Any], source: str) -> tuple[list[ArmTable], Stack]:
    faults, given = Faults(source, {}), written["arm"]
    if not isinstance(given, list) or not 1 <= len(given) <= MAX_ARMS:
        faults.add("arm", f"write 1 to {MAX_ARMS} tables, each headed [[arm]], with two brackets.")
    top = faults.check(
        Doses, {k: written[k] for k in ("doses", "unit", "drug") if k in written}, ""
    )
    trial = top.ladder(faults) if top and (top.doses or top.drug is not None) else None
    refuse(faults.found)
    tables, arms = list[ArmTable](), []
    for number, each in enumerate(given, 1):
        own = Faults(source, {})
        table = own.check(_ArmTable, each, "") if isinstance(each, dict) else None
        ladder = table.ladder(trial, top.unit if top else "", own) if table else None
        if not isinstance(each, dict):
            own.add("name", f"{show(each)} is no table. Under [[arm]], write name = {show(each)}.")
        elif table and table.expansion is not None and "expansion" not in written:
            own.add("expansion", "overrides the design's [expansion], which is missing. Add one.")
        elif table and ladder and len(table.scale) not in (1, len(ladder.drugs)):
            own.add("scale", "does not fit the drugs. Write one number, or one for each drug.")
        elif table and ladder:
            scale = table.scale * (len(ladder.drugs) // len(table.scale))
            arms.append(ArmDoses(name=table.name, ladder=ladder, scale=scale))
            tables.append(table)
        faults.found += [_in_arm(fault, source, number) for fault in own.found]
    refuse(faults.found)
    _check_relations(tables, faults)
    if (rows := sum(len(arm.ladder) for arm in arms)) > MAX_ROWS:
        faults.add("arm", f"{rows:,} doses in all pass the limit of {MAX_ROWS}. List fewer.")
    refuse(faults.found)
    if trial:
        return tables, Stack(trial.drugs, arms=tuple(arms))
    amounts = {float(f"{amount:.12g}") for arm in arms for amount in arm.amounts[:, 0]}
    drug = Drug("", tuple(sorted(amounts)), arms[0].ladder.drugs[0].unit)
    return tables, Stack((drug,), arms=tuple(arms))


def _check_relations(tables: Sequence[ArmTable], faults: Faults) -> None:
    names, seen = [table.name for table in tables], set[str]()
    for number, table in enumerate(tables, 1):
        own = {spelling(each) for each in (table.name, *table.labels)}
        if own & seen:
            faults.add(f"arm[{number}].name", "another arm has this name or label. Rename one.")
        seen |= own
        named = {
            "behind": [each.arm for each in table.behind],
            "as_intense_as": table.as_intense_as,
        }
        others = [name for name in names if name != table.name]
        for key, name in [(key, name) for key, each in named.items() for name in each]:
            if name not in others:
                remedy = f"Write one of {show(others)}." if others else "Remove the key."
                faults.add(f"arm[{number}].{key}", f"no other arm is named {show(name)}. {remedy}")
    before = {t.name: [*(each.arm for each in t.behind), *t.as_intense_as] for t in tables}
    try:
        TopologicalSorter({} if faults.found else before).prepare()
    except CycleError as error:
        faults.add(
            "arm",
            f"{listed(error.args[1][1:])} depend on one another, through behind or as_intense_as. "
            "Let one of them lead.",
        )


def _models(written: Mapping[str, Any], stack: Stack, source: str) -> tuple[Model, ...]:
    faults, given = Faults(source, {}), written.get("model")
    for table in given if isinstance(given, list) else [given]:
        kind = table.get("type") if isinstance(table, dict) else None
        if isinstance(kind, str) and kind in MODELS and kind not in ARM_MODELS:
            faults.add(
                "model.type",
                f"{show(kind)} has no way to learn from several arms. Write "
                f"{listed(map(show, ARM_MODELS), 'or')}; or give each arm a design of its own.",
            )
    refuse(faults.found)
    tables = check_models(given, "model", written, stack, faults)
    models = tuple(each for each in tables if isinstance(each, Model))
    if len(models) > 1 and any(model.cost.monte_carlo for model in models):
        faults.add("model", "with arms, only crm and blrm models can be averaged. Keep one model.")
    refuse(faults.found)
    return models


def _faults_of(arm: CheckedSettings, table: ArmTable, stack: Stack) -> Iterator[str]:
    ladder = arm.ladder
    if ladder.listed and (row := first_unreachable(arm.plan, arm.policy.limits)) is not None:
        yield (
            f"doses: {ladder.labels[row]} cannot be reached within the limits. Add a combination "
            "on the way to it, or loosen one_at_a_time or max_step_up."
        )
    for behind in table.behind:
        leading = stack.arms[stack.names.index(behind.arm)].ladder
        if not within_gate(ladder.amounts, leading.amounts, behind.fold)[
            ladder.rows[arm.start]
        ].any():
            yield (
                f"behind: the start, {ladder.label(arm.start)}, is more than {behind.fold:g} times "
                f"every dose of {behind.arm}. Start lower, or raise the fold."
            )


def _in_arm(fault: str, source: str, number: int) -> str:
    return f"{source}, arm[{number}].{fault.removeprefix(source).lstrip(',: ')}"


def _placed(problems: Sequence[Sequence[str]], source: str) -> Iterator[str]:
    """A fault that every arm has lies in what they share, and is told once."""
    common = [each for each in problems[0] if all(each in others for others in problems)]
    yield from common
    for number, own in enumerate(problems, 1):
        yield from (_in_arm(each, source, number) for each in own if each not in common)
