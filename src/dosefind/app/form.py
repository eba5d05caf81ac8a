"""A design as the sections of a form. They come from its classes of settings, so a new key or
table needs no code here. An optional table takes no room until it is added."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from dosefind.app.arms import designs_by_arm
from dosefind.app.edits import Edit
from dosefind.app.fields import Field, field, fields_of, is_always_a_table, table_class
from dosefind.app.labels import TITLES, in_words
from dosefind.app.values import as_toml, typed_of
from dosefind.core.settings import Settings
from dosefind.design.arm_table import ArmTable
from dosefind.design.arms import SERVED
from dosefind.design.build import TABLES
from dosefind.design.design import Design
from dosefind.design.outline import Doses, DrugTable, Goal, Heading
from dosefind.design.registry import MODELS, RESPONSE_MODELS, model_class, response_model_class
from dosefind.design.written_out import every_setting

Written: TypeAlias = Mapping[str, Any]

_RULES = ("select", "limits", "stop")
"""The tables that every design has."""
_FIRST_KEYS: dict[str, dict[str, Any]] = {"followup": {"window": 28}, "accrual": {"gap": 14}}
"""What an optional table begins with, where it has keys without a default."""


class Button(TypedDict):
    words: str
    edits: list[Edit]


class Section(TypedDict):
    key: str
    title: str
    fields: list[Field]
    removable: bool
    buttons: list[Button]
    """They follow the section, and each adds a table."""


def sections(written: Written) -> list[Section]:
    """The form for a design as it is written, valid or not."""
    found = [*_outline(written), *_arms(written), *_models(written)]
    for key in _RULES:
        if isinstance(table := written.get(key, {}), dict):
            keys = _not_overridden(written, key, _in_use(written, key, table))
            found += _table(TABLES[key], table, key, TITLES[key], keys)
    if isinstance(written.get("stop", {}), dict) and _not_overridden(written, "stop", ["enough"]):
        rule = Edit("stop.enough", "add", "{ patients_at_dose = 12 }")
        found[-1]["buttons"].append(Button(words="Add a rule for stopping early", edits=[rule]))
    for key in _optional():
        for _, table in tables(written, key)[:1]:
            keys = [name for name in TABLES[key].model_fields if key != "columns" or name in table]
            found += _table(TABLES[key], table, key, _title(key), keys, removable=True)
            found += _models(written, key) if key == "efficacy" and table is written[key] else []
    return [*found, _section("", "More that a design can have", [], buttons=[*_more(written)])]


def tables(parent: Written, key: str) -> list[tuple[str, dict[str, Any]]]:
    """The tables under a key, each with the place by which the design's messages name it."""
    written = parent.get(key)
    found = written if isinstance(written, list) else [written]
    numbered = isinstance(written, list) and (len(found) > 1 or key != "model")
    return [
        (f"{key}[{n}]" if numbered else key, table)
        for n, table in enumerate(found, 1)
        if isinstance(table, dict)
    ]


def _title(key: str) -> str:
    return TITLES.get(key) or in_words(key)


def _optional() -> list[str]:
    return sorted(set(TABLES) - set(_RULES), key=lambda key: (key in ("accrual", "columns"), key))


def _section(
    key: str,
    title: str,
    fields: list[Field],
    *,
    removable: bool = False,
    buttons: Sequence[Button] = (),
) -> Section:
    return Section(key=key, title=title, fields=fields, removable=removable, buttons=[*buttons])


def _table(
    kind: type[Settings],
    table: Written,
    place: str,
    title: str,
    keys: Sequence[str],
    *,
    removable: bool = False,
) -> list[Section]:
    """A table's section, then one for each table that is written within it."""
    plain, within = [], []
    for key in keys:
        inner = table_class(kind, key)
        if not inner or is_always_a_table(kind, key) or not tables(table, key):
            plain += [key] * (key != "enough")
            continue
        name = _title(key)
        if place and place not in _RULES:
            name = f"{title}: {name.lower()}"
        for step, values in tables(table, key):
            own, at = [*inner.model_fields], f"{place}.{step}".lstrip(".")
            within += _table(inner, values, at, name, own, removable=key != "drug")
    fields = [*fields_of(kind, table, place, plain)]
    return [_section(place, title, fields, removable=removable), *within]


def _outline(written: Written) -> list[Section]:
    doses = ["unit", "start"] if "drug" in written else ["doses", "unit", "start"]
    doses, sizes = (
        _not_overridden(written, "", keys) for keys in (doses, ["cohort_size", "run_in"])
    )
    top, *cohorts = _table(Heading, written, "", "Doses and target", sizes)
    top["fields"][:0] = [
        *fields_of(Heading, written, "", ["name"]),
        *fields_of(Doses, written, "", doses),
        *fields_of(Goal, written, "", [*Goal.model_fields]),
    ]
    found = [top, *cohorts]
    for n, (place, table) in enumerate(tables(written, "drug"), 1):
        found += _table(DrugTable, table, place, f"Drug {n}", [*DrugTable.model_fields])
    return found


def _arms(written: Written) -> list[Section]:
    found, arms = [], tables(written, "arm")
    for n, (place, table) in enumerate(arms, 1):
        keys = [key for key in ArmTable.model_fields if key not in _RULES]
        found += _table(ArmTable, table, place, f"Arm {n}", keys, removable=True)
        buttons = []
        for key in (key for key in _RULES if key in ArmTable.model_fields):
            at, words = f"{place}.{key}", TITLES[key].lower()
            if isinstance(own := table.get(key), dict):
                keys = _in_use(written, key, own)
                found += _table(TABLES[key], own, at, f"Arm {n}: {words}", keys, removable=True)
            else:
                edits = [Edit(at, "table", "{}")]
                buttons.append(Button(words=f"Give arm {n} its own {words}", edits=edits))
        found[-1]["buttons"] += buttons
    if found:
        edit = Edit("arm", "add", as_toml({"name": f"Arm {len(arms) + 1}"}))
        found[-1]["buttons"].append(Button(words="Add an arm", edits=[edit]))
    return found


def _model_class(name: object, written: Written) -> type[Settings]:
    return model_class(name, written) if isinstance(name, str) and name in MODELS else Settings


def _models(written: Written, parent: str = "") -> list[Section]:
    """Those of toxicity or, with the parent `efficacy`, those of response."""
    key, noun = ("efficacy.model", "response model") if parent else ("model", "model")
    models, found = tables(written[parent] if parent else written, "model"), []
    for n, (step, table) in enumerate(models, 1):
        place, name = f"{parent}.{step}".lstrip("."), table.get("type", "")
        title = noun.capitalize() + (f" {n}" if len(models) > 1 else "")
        types = [*(RESPONSE_MODELS if parent else MODELS)]
        kind = (
            response_model_class(name) if parent and name in types else _model_class(name, written)
        )
        keys = [each for each in kind.model_fields if each not in ("type", "history", "elicited")]
        own = _table(kind, table, place, title, keys, removable=len(models) > 1 or bool(parent))
        own[0]["fields"].insert(0, field(f"{place}.type", "text", name, types))
        for each in own[0]["fields"][1:2]:
            each["wide"] = False  # The name stands beside the type.
        found += own
    like = {k: v for k, v in models[-1][1].items() if k != "name"} if models else {"type": "crm"}
    words = f"Add a {noun}" + (" to average over" if models else "")
    found = found or [_section(key, noun.capitalize(), [])]
    found[-1]["buttons"].append(Button(words=words, edits=[Edit(key, "add", as_toml(like))]))
    return found


def _in_use(written: Written, table: str, stated: Written) -> list[str]:
    """The keys of a table of rules that this kind of design reads, and any that are stated."""
    name = next((model.get("type") for _, model in tables(written, "model")), None)
    keys = [*TABLES[table].model_fields]
    read = [key for key in keys if "drug" in written or key != "one_at_a_time"]
    if honoured := getattr(_model_class(name, written), "honours", None):  # It decides from counts.
        read = [key for key in read if f"{table}.{key}" in honoured]
    return [key for key in keys if key in read or key in stated]


def _not_overridden(written: Written, table: str, keys: Sequence[str]) -> list[str]:
    """Where every arm has its own value, as in a study's design, a shared one would do nothing."""
    arms = [arm.get(table) if table else arm for _, arm in tables(written, "arm")]
    own = [each if isinstance(each, dict) else {} for each in arms]
    return [key for key in keys if not own or not all(key in each for each in own)]


def _more(written: Written) -> Iterator[Button]:
    for key in _optional():
        if key not in written and key != "columns" and ("arm" not in written or key in SERVED):
            edit = Edit(key, "table", as_toml(_FIRST_KEYS.get(key, {})))
            yield Button(words=_title(key), edits=[edit])
    if "arm" not in written:
        edits = [Edit("arm", "add", as_toml({"name": name})) for name in "AB"]
        yield Button(words="Arms", edits=edits)
    if not tables(written, "run_in"):
        edit = Edit("run_in", "toml", "{ size = 1, until_moderate = 2 }")
        yield Button(words=_title("run_in"), edits=[edit])
    size = written.get("cohort_size", 3)
    if isinstance(size, int):
        rules = [{"size": size}, {"size": size + 1, "from_dlts": 1}]
        edit = Edit("cohort_size", "toml", as_toml(rules))
        yield Button(words="Larger cohorts later on", edits=[edit])


def labels(written: Written) -> dict[str, str]:
    """The label of each field, by its key."""
    return {f["key"]: f["label"] for section in sections(written) for f in section["fields"]}


def names(written: Written) -> dict[str, str]:
    """Where each key is to be found in the form."""
    found = {}
    for section in sections(written):
        found[section["key"]] = title = section["title"]
        found |= {field["key"]: f"{title}, “{field['label']}”" for field in section["fields"]}
    return found


def listed_doses(written: Written) -> list[str]:
    """The doses of a design for one drug and without arms, as they are written."""
    doses = written.get("doses")
    return list(map(typed_of, doses)) if isinstance(doses, list) and "arm" not in written else []


def in_force(design: Design) -> dict[str, str]:
    """The value of each setting, with the defaults filled in, for the fields that are blank."""
    arms = [_in_force(each) for each in designs_by_arm(design).values()]
    shared = {key: text for key, text in arms[0].items() if all(a.get(key) == text for a in arms)}
    for n, own in enumerate(arms if design.has_arms else (), 1):
        shared |= {f"arm[{n}].{key}": text for key, text in own.items()}
    return shared


def _in_force(design: Design) -> dict[str, str]:
    settings = every_setting(design)
    if len(settings["model"]) != len(tables(design.to_dict(), "model")):
        del settings["model"]  # One table stands for several models.
    values = dict(_flattened(settings, ""))
    values["stop.too_toxic"] = values.get("stop.too_toxic.probability", "off")
    return values | {f"{place}.weight": "equal" for place, _ in tables(settings, "model")}


def _flattened(table: Written, place: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        yield place + key, typed_of(value, words=True)
        for step, inner in tables(table, key):
            yield from _flattened(inner, f"{place}{step}.")
