"""From settings as written to checked ones, with every fault reported together."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeVar

from dosefind.core.endpoints import GRADED
from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import Ladder
from dosefind.core.settings import MAX_MODELS, Settings, show
from dosefind.design.accrual import Accrual
from dosefind.design.checked import CheckedSettings
from dosefind.design.columns import Columns
from dosefind.design.comparing import unused_settings
from dosefind.design.efficacy import efficacy_conflicts, response_tables
from dosefind.design.faults import Faults
from dosefind.design.followup import Followup
from dosefind.design.hints import TOP, Home
from dosefind.design.outline import Doses, Goal, Heading
from dosefind.design.reach import out_of_reach
from dosefind.design.registry import (
    MODELS,
    RESPONSE_MODELS,
    model_class,
    own_policy,
    response_model_class,
)
from dosefind.models.model import Model, ModelTable
from dosefind.policies.counting_design import CountingDesign
from dosefind.rules.backfill import Backfill
from dosefind.rules.choice import MIN_PATIENTS, Select
from dosefind.rules.cohorts import cohort_problems
from dosefind.rules.efficacy import Efficacy
from dosefind.rules.expansion import Expansion
from dosefind.rules.limits_table import Limits
from dosefind.rules.stopping import Enough, Stop

T = TypeVar("T", bound=Settings)

_TOP = [key for table in (Heading, Doses, Goal) for key in table.model_fields]
TABLES: dict[str, type[Settings]] = {
    "expansion": Expansion,
    "columns": Columns,
    "accrual": Accrual,
    "backfill": Backfill,
    "followup": Followup,
    "stop": Stop,
    "limits": Limits,
    "select": Select,
    "efficacy": Efficacy,
}
_OF_MODELS = ("type", "skeleton", "reference_dose", "mean", "sd", "variance", "history")
HOMES = (
    *(Home(key, TOP) for key in _TOP),
    *(
        Home(key, f"[{name}]", is_header=table is Columns and field.default is None)
        for name, table in reversed(TABLES.items())
        for key, field in table.model_fields.items()
    ),
    *(Home(key, "enough = { ... } under [stop]") for key in Enough.model_fields if "_" in key),
    *(Home(key, "[model]") for key in _OF_MODELS),
)
OVERDOSE = 0.25
RESPONSE = "efficacy.model"


def check_settings(
    written: Mapping[str, Any],
    source: str,
    arm_ladder: Ladder | None = None,
    arm_models: tuple[Model, ...] = (),
) -> CheckedSettings:
    """One arm of a design brings its ladder and the design's models, both checked already."""
    faults = Faults(source, HOMES)
    known = [*_TOP, "model", *TABLES]
    for key in written:
        if key not in known:
            faults.add(key[:60], faults.unknown(key, known, written[key]))

    def top(kind: type[T]) -> T | None:
        return faults.check(kind, {k: v for k, v in written.items() if k in kind.model_fields}, "")

    def table(kind: type[T], key: str, **defaults: object) -> T | None:
        values = written.get(key, {})
        if kind is Efficacy and isinstance(values, dict):
            values = {key: value for key, value in values.items() if key != "model"}
        if counting and kind in (Limits, Stop):
            defaults |= counting.defaults(key, len(ladder) if ladder else 1)
        if joint:
            defaults |= joint.defaults.get(key, {})
        return faults.check(kind, defaults | values if isinstance(values, dict) else values, key)

    heading, doses, goal = top(Heading), top(Doses), top(Goal)
    ladder = arm_ladder or (doses.ladder(faults) if doses else None)
    start = doses.first_dose(ladder, faults) if doses and ladder else None
    aim = goal.resolved(faults) if goal else None
    tables = arm_models or check_models(written.get("model"), "model", written, ladder, faults)
    counting = next((each for each in tables if isinstance(each, CountingDesign)), None)
    models = tuple(each for each in tables if isinstance(each, Model))
    if heading and counting and counting.cohort_size and "cohort_size" not in written:
        heading = heading.model_copy(update={"cohort_size": counting.cohort_size})
    if aim and counting and "interval" not in written:
        aim = aim[0], counting.default_interval(aim[0]) or aim[1]
    joint = next(filter(None, (own_policy(model.type) for model in models)), None)
    if aim and joint and "interval" not in written:  # The target is then the DLT limit.
        aim = aim[0], (round(aim[0] / 2, 12), aim[0])
    uses_responses = "efficacy" in written or bool(joint or (counting and counting.takes_efficacy))
    efficacy = table(Efficacy, "efficacy") if uses_responses else None
    curves: tuple[ModelTable, ...] = ()
    if efficacy and models and not joint and ladder and len(ladder.drugs) == 1:
        curves = check_models(response_tables(written), RESPONSE, written, ladder, faults)
    select = table(Select, "select", **({"rule": "utility"} if efficacy and models else {}))
    limits = table(
        Limits,
        "limits",
        overdose=OVERDOSE if select and _controls_overdose(select, models) else False,
        min_complete=heading.usual_size if heading else False,
    )
    stop, columns = table(Stop, "stop"), table(Columns, "columns")
    if select and stop and "min_patients" not in select.model_fields_set:
        at_dose = filter(None, (enough.patients_at_dose for enough in stop.enough))
        select = select.model_copy(update={"min_patients": min([MIN_PATIENTS, *at_dose])})
    followup = table(Followup, "followup") if "followup" in written else None
    accrual = table(Accrual, "accrual") if "accrual" in written else None
    backfill = table(Backfill, "backfill") if "backfill" in written else None
    if followup and accrual and accrual.window not in (None, followup.window):
        faults.add(
            "accrual.window", f"differs from followup.window, {followup.window:g}. Remove it."
        )
    expansion = table(Expansion, "expansion") if "expansion" in written else None
    for key, sentence in expansion.problems(ladder) if expansion and ladder else ():
        faults.add(f"expansion.{key}", sentence)
    for key, sentence in limits.problems(ladder) if limits and ladder else ():
        faults.add(f"limits.{key}", sentence)
        limits = None
    if ladder and start and (not counting or "limits.max_fold" in counting.honours):
        for sentence in out_of_reach(ladder, start, written.get("limits")):
            faults.add("limits.max_fold", sentence)
    if heading and ladder:
        sizes = heading.usual_size, heading.larger_cohorts, heading.titration
        for key, sentence in cohort_problems(ladder, *sizes):
            faults.add(key, sentence)
        if heading.larger_cohorts and accrual and accrual.cohort_sizes:
            faults.add("accrual.cohort_sizes", "would replace the list in cohort_size. Keep one.")
    if joint and len(models) > 1:
        faults.add(
            "model",
            f"{joint.label} brings its own dose rules, so it cannot be averaged with another "
            "model. Give it a design file of its own, and use dosefind compare.",
        )
    elif len({model.endpoint for model in models}) > 1:
        faults.add(
            "model",
            "an ordinal model predicts grades and the others do not, so their evidence cannot be "
            "compared. Average ordinal models only with each other.",
        )
    elif limits and limits.moderate and models and models[0].endpoint is not GRADED:
        faults.add("limits.moderate", 'needs a model of grades. Write type = "ordinal".')
    has_plugin = all(model.has_plugin for model in models)
    if select and select.estimate == "plugin" and not has_plugin:
        faults.add("select.estimate", '"plugin" is for crm models only. Write "mean" or "median".')
    if not tables:
        raise InputError(*faults.found)
    if not (heading and ladder and start and aim and select and limits and stop and columns):
        raise InputError(*faults.found)

    design = CheckedSettings(
        name=heading.name or source.removesuffix(".toml"),
        ladder=ladder,
        start=start,
        cohort_size=heading.usual_size,
        larger_cohorts=heading.larger_cohorts,
        run_in=heading.run_in_size,
        titration=heading.titration,
        target=aim[0],
        interval=aim[1],
        models=(counting.shown_model(),) if counting else models,
        counting=counting,
        select=select,
        limits=limits,
        stop=stop,
        followup=followup,
        accrual=accrual,
        backfill=backfill,
        expansion=expansion and expansion.with_target(aim[0]),
        columns=columns,
        efficacy=efficacy,
        response_models=tuple(each for each in curves if isinstance(each, Model)),
    )
    if uses_responses and not efficacy:
        raise InputError(*faults.found)
    for place, sentence in efficacy_conflicts(design, written):
        faults.add(place, sentence)
    if counting:
        for place, sentence in unused_settings(design, counting, written):
            faults.add(place, sentence)
    refuse(faults.found)
    return design


def _controls_overdose(select: Select, models: tuple[Model, ...]) -> bool:
    """By default: under any rule but "closest", and for a BLRM that names no rule."""
    if "rule" in select.model_fields_set:
        return select.rule != "closest"
    return any(model.overdose_control for model in models)


def check_models(
    written: Any, key: str, design: Mapping[str, Any], ladder: Ladder | None, faults: Faults
) -> tuple[ModelTable, ...]:
    """The tables that are `written` under that key: "model", or "efficacy.model"."""
    tables = written if isinstance(written, list) else [written]
    if written is None or not tables:
        faults.add(key, f'is missing. Add a [{key}] table, such as one with type = "crm".')
        return ()
    if len(tables) > MAX_MODELS:
        faults.add(key, f"{len(tables):,} models pass the limit of {MAX_MODELS}. Keep fewer.")
        return ()
    places = [f"{key}[{n}]" for n in range(1, len(tables) + 1)] if len(tables) > 1 else [key]
    pairs = zip(tables, places, strict=True)
    checked = [_model(table, place, design, ladder, faults) for table, place in pairs]
    models = [model for model in checked if model is not None]
    if len(models) < len(tables):
        return ()

    for model, place in zip(models, places, strict=True):
        if isinstance(model, CountingDesign) and len(models) > 1:
            faults.add(
                f"{place}.type",
                f"{model.label} brings its own dose rules, so it cannot be averaged with another "
                "model. Give it a design file of its own, and use dosefind compare.",
            )
            return ()

    weights = [model.weight for model in models]
    given = sum("weight" in model.model_fields_set for model in models)
    if 0 < given < len(models):
        faults.add(key, f"{given} of {len(models)} models have a weight. Give all or none.")
    elif given and abs(sum(weights) - 1) > 1e-6 * (1 + 1e-6):
        faults.add(
            key, f"the weights {show(weights)} sum to {sum(weights):.8g}. Make them sum to 1."
        )
    if ladder and not faults.found:
        models = [part for model in models for part in model.expanded(ladder)]
    names = [
        m.name or (f"{m.type} {n}" if len(models) > 1 else m.type) for n, m in enumerate(models, 1)
    ]
    for name, times in Counter(names).items():
        if times > 1:
            faults.add(key, f"{times} models are named {show(name)}. Give each its own name.")
    return tuple(
        model.model_copy(update={"name": name, "weight": model.weight / sum(weights)})
        for model, name in zip(models, names, strict=True)
    )


def _model(
    table: object, place: str, design: Mapping[str, Any], ladder: Ladder | None, faults: Faults
) -> ModelTable | None:
    kind = table.get("type") if isinstance(table, dict) else None
    of_response = place.startswith(RESPONSE)
    kinds = RESPONSE_MODELS if of_response else MODELS
    if not isinstance(kind, str) or kind not in kinds:
        fault = "is missing" if kind is None else f"{show(kind)} is not a type of model"
        faults.add(f"{place}.type", f"{fault}. Write one of {', '.join(map(show, kinds))}.")
        return None
    table_class = response_model_class(kind) if of_response else model_class(kind, design)
    model = faults.check(table_class, table, place)
    for key, sentence in model.problems(ladder) if model and ladder else ():
        faults.add(f"{place}.{key}", sentence)
    return model
