"""The design's settings as the sections and fields of a form. Any others are edited as text."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypedDict, get_args, get_origin

from dosefind.app.values import Kind, as_toml, typed_of
from dosefind.core.ladder import plain
from dosefind.core.settings import Settings
from dosefind.design.accrual import Accrual
from dosefind.design.columns import Columns
from dosefind.design.design import Design
from dosefind.design.followup import Followup
from dosefind.design.outline import Doses, DrugTable, Goal, Heading
from dosefind.design.registry import MODELS, model_class
from dosefind.rules.backfill import Backfill
from dosefind.rules.choice import Select
from dosefind.rules.efficacy import Efficacy
from dosefind.rules.limits_table import Limits
from dosefind.rules.stopping import Enough, Stop

LONGEST_FIELD = 300

LABELS = {
    "name": "Name",
    "doses": "Doses, lowest first",
    "start": "First dose",
    "run_in": "Cohort size until the first DLT",
    "target": "Target DLT rate",
    "interval": "Target interval",
    "weight": "Prior weight",
    "skeleton": "Skeleton: the guessed DLT rate at each dose",
    "sd": "Prior sd",
    "variance": "or prior variance",
    "mean": "Prior mean",
    "tau": "Prior of the sd between trials",
    "p_saf": "Highest rate that is too low",
    "p_tox": "Lowest rate that is too high",
    "corr": "Prior correlation",
    "intercept": "Intercept (logistic link)",
    "followup.window": "DLT window, in days",
    "followup.weight": "Weight of partial follow-up",
    "accrual.gap": "Mean days between arrivals",
}
PAIRS = {
    "mean": "Prior means of α, log β",
    "sd": "Their prior sds",
    "variance": "or their variances",
    "corr": "Their correlation",
}
"""The labels in a table that has a reference dose, and so two parameters."""
CHOICES = {
    "crm": "CRM",
    "blrm": "BLRM (logistic)",
    "beta": "Independent Beta priors",
    "curves": "A set of curves",
    "combination": "BLRM for several drugs",
    "hierarchical": "BLRM with earlier trials",
    "pocrm": "Partial-order CRM",
    "boin": "BOIN",
    "keyboard": "Keyboard",
    "rolling-6": "Rolling six",
    "closest": "nearest to target",
    "interval": "likeliest on target",
    "loss": "least loss",
    "plugin": "plug-in (CRM)",
    "average": "average them",
    "select": "use the likeliest",
    "prior": "by prior weight",
    "tried": "doses given and not barred",
    "any": "all doses not barred",
    "next": "the next dose",
    "current": "the current dose",
    "highest": "the highest dose",
}
_INNER = {"drug": "one drug", "interaction": "interaction", "nonexchangeable": "robust prior"}
_ENOUGH = "{ patients_at_dose = 12 }"
_LAST = ("tau", "exchangeable", "history_exchangeable", "nonexchangeable", "seed", "weight")
_WIDE = ("name", "doses", "skeleton", "curves")


class Field(TypedDict):
    key: str
    label: str
    kind: Kind
    typed: str
    choices: list[tuple[str, str]]
    wide: bool


class Section(TypedDict):
    key: str
    title: str
    fields: list[Field]
    removable: bool
    add: tuple[str, str, str] | None
    """A button after the section that adds a table: its key, its words and the table as TOML."""


def sections(written: Mapping[str, Any]) -> list[Section]:
    """The form for a design as it is written, valid or not."""
    several = "drug" in written
    top = [
        *_fields(Heading, written, "", "name"),
        *_fields(Doses, written, "", *(() if several else ("doses",)), "unit", "start"),
        *_fields(Goal, written, ""),
        *_fields(Heading, written, "", "cohort_size", "run_in"),
    ]
    found = [_section("", "Doses and target", top)]
    for n, (place, table) in enumerate(tables(written, "drug"), 1):
        found.append(_section(place, f"Drug {n}", _fields(DrugTable, table, place)))
    models = tables(written, "model")
    for n, (place, table) in enumerate(models, 1):
        title = f"Model {n}" if len(models) > 1 else "Model"
        found += _model(table, place, title, removable=len(models) > 1)
    like = {k: v for k, v in models[-1][1].items() if k != "name"} if models else {"type": "crm"}
    words = "Add a model to average over" if models else "Add a model"
    found[-1]["add"] = ("model", words, as_toml(like))

    def settings(kind: type[Settings], key: str, title: str, *names: str) -> None:
        if isinstance(table := written.get(key, {}), dict):
            found.append(_section(key, title, _fields(kind, table, key, *names)))

    limits = [key for key in Limits.model_fields if several or key != "one_at_a_time"]
    settings(Select, "select", "Choosing the dose")
    settings(Limits, "limits", "Safety limits", *limits)
    settings(Stop, "stop", "Stopping", "max_patients", "too_toxic")
    if isinstance(stop := written.get("stop", {}), dict):
        for place, table in tables(stop, "enough"):
            fields = _fields(Enough, table, f"stop.{place}")
            found.append(_section(f"stop.{place}", "Stop early with at least", fields, True))
        found[-1]["add"] = ("stop.enough", "Add a rule for stopping early", _ENOUGH)
    if "efficacy" in written:  # Without the table, a blank field here would not be its default.
        settings(Efficacy, "efficacy", "Efficacy", "at_least", "futile", "explore")
    settings(Followup, "followup", "Late toxicity (optional)")
    settings(Backfill, "backfill", "Backfill (optional)")
    late = ["response_window"] if "efficacy" in written else []
    settings(Accrual, "accrual", "Accrual, for planning", "gap", "window", *late, "arrivals")
    columns = written.get("columns") if tables(written, "columns") else None
    if stated := [key for key in Columns.model_fields if key in (columns or ())]:
        settings(Columns, "columns", "How listings are read", *stated)
    return found


def labels(written: Mapping[str, Any]) -> dict[str, str]:
    """The label of each field, by its key."""
    return {f["key"]: f["label"] for section in sections(written) for f in section["fields"]}


def names(written: Mapping[str, Any]) -> dict[str, str]:
    """Where each key is to be found in the form."""
    found = {}
    for section in sections(written):
        found[section["key"]] = title = section["title"]
        found |= {field["key"]: f"{title}, “{field['label']}”" for field in section["fields"]}
    return found


def listed_doses(written: Mapping[str, Any]) -> list[str]:
    """The doses of a design for one drug, as they are written."""
    doses = written.get("doses")
    return list(map(typed_of, doses)) if isinstance(doses, list) else []


def in_force(design: Design) -> dict[str, str]:
    """The value of each setting, with the defaults filled in, for the fields that are blank."""
    values: dict[str, object] = {
        "start": plain(design.start),
        "target": design.target,
        "interval": design.interval,
        "cohort_size": design.cohort_size,
        "run_in": design.run_in,
    }
    for key in ("select", "limits", "stop", "followup", "backfill", "accrual", "efficacy"):
        values |= {f"{key}.{name}": value for name, value in getattr(design, key) or ()}
    values["stop.too_toxic"] = design.stop.too_toxic and design.stop.too_toxic.probability
    for place, table in tables(design.to_dict(), "model"):
        for name, field in model_class(table["type"], design.to_dict()).model_fields.items():
            if isinstance(field.default, str | int | float) and name != "weight":
                values[f"{place}.{name}"] = field.default
        values[f"{place}.weight"] = "equal"
    return {key: "off" if value is None else typed_of(value) for key, value in values.items()}


def _section(key: str, title: str, fields: list[Field], removable: bool = False) -> Section:
    return Section(key=key, title=title, fields=fields, removable=removable, add=None)


def tables(parent: Mapping[str, Any], key: str) -> list[tuple[str, dict[str, Any]]]:
    """The tables under a key, each with the place by which the design's messages name it."""
    written = parent.get(key)
    found = written if isinstance(written, list) else [written]
    numbered = isinstance(written, list) and (len(found) > 1 or key != "model")
    return [
        (f"{key}[{n}]" if numbered else key, table)
        for n, table in enumerate(found, 1)
        if isinstance(table, dict)
    ]


def _model(table: dict[str, Any], place: str, title: str, removable: bool) -> Iterator[Section]:
    """A model's section, then one for each table within it."""
    name = table.get("type")
    fields = [_field(f"{place}.type", "text", name, tuple(MODELS))]
    if not isinstance(name, str) or name not in MODELS:
        yield _section(place, title, fields, removable)
        return
    kind = model_class(name)
    inner = [key for key in _INNER if key in kind.model_fields and tables(table, key)]
    own = [
        key
        for key in kind.model_fields
        if key not in ("type", "weight", "history", "elicited", *inner)
    ]
    fields += _fields(kind, table, place, *own, "weight")
    fields[1]["wide"] = False
    yield _section(place, title, fields, removable)
    for key in inner:
        parts = _parts(kind.model_fields[key].annotation)
        inner_kind = next(p for p in parts if isinstance(p, type) and issubclass(p, Settings))
        for step, values in tables(table, key):
            fields = _fields(inner_kind, values, f"{place}.{step}")
            yield _section(f"{place}.{step}", f"{title}: {_INNER[key]}", fields)


def _fields(kind: type[Settings], table: Mapping[str, Any], place: str, *names: str) -> list[Field]:
    fields = list(_plain_fields(kind, table, place, *names))
    for field in fields:
        name = field["key"].rpartition(".")[2]
        setting = kind.model_fields[name]
        own = [setting.title, *(getattr(rule, "label", None) for rule in setting.metadata)]
        own.append(PAIRS.get(name) if "reference_dose" in kind.model_fields else None)
        field["label"] = next(filter(None, own), field["label"])
    return fields


def _plain_fields(
    kind: type[Settings], table: Mapping[str, Any], place: str, *names: str
) -> Iterator[Field]:
    for name in sorted(
        names or kind.model_fields, key=lambda name: (name != "name", name in _LAST)
    ):
        parts = list(_parts(kind.model_fields[name].annotation))
        words = tuple(w for part in parts if get_origin(part) is Literal for w in get_args(part))
        key, value = f"{place}.{name}".lstrip("."), table.get(name)
        if len(typed_of(value)) > LONGEST_FIELD and name not in ("doses", "skeleton"):
            continue
        if parts == [bool]:
            yield _field(key, "value", value, ("on", "off"))
        elif name in (
            "start",
            "max_fold",
            "max_step_up",
            "max_step_down",
        ):  # One number, which may also be written as a list.
            yield _field(key, "list" if "drug" in table else "value", value)
        elif name == "interval":
            yield _field(key, "range", value)
        elif place == "columns" and not words:
            yield _field(key, "value", value)
        elif tuple in map(get_origin, parts) and name != "cohort_size":
            yield _field(key, "list", value)
        elif float in parts or int in parts or not (words or str in parts):
            yield _field(key, "value", value)
        else:
            yield _field(key, "text", value, words)


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for part in get_args(annotation):
        yield from _parts(part)


def _field(key: str, kind: Kind, value: object, choices: tuple[str, ...] = ()) -> Field:
    name = key.rpartition(".")[2]
    typed = "" if value is None else typed_of(value)
    if choices and typed and typed not in choices:
        choices = (*choices, typed)
    return Field(
        key=key,
        label=LABELS.get(key) or LABELS.get(name) or name.replace("_", " ").capitalize(),
        kind=kind,
        typed=typed,
        choices=[(choice, CHOICES.get(choice, choice)) for choice in choices],
        wide=name in _WIDE or len(typed) > 26,
    )
