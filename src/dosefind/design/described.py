"""Every setting of a design, with its title, its words and its exact value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dosefind.core.ladder import Ladder, dose_of
from dosefind.core.settings import Settings
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.design.in_force import as_written, entries_of, rule_settings, value_in_words
from dosefind.design.setting_words import title_of, words_of

_ALWAYS_THERE = ("", "select", "limits", "stop")


@dataclass(frozen=True, kw_only=True)
class Described:
    name: str
    words: str
    exact: str
    """Its words may be rounded. Two settings are the same if these are."""
    part: str = ""
    """The title of a table that a design may lack, such as the expansion or one of its models."""
    items: tuple[str, ...] = ()
    """Of a long list, so that a change can name only those that come or go."""

    @property
    def title(self) -> str:
        return f"{self.part}, {self.name}" if self.part else self.name


def _in_words(name: str, words: str, part: str = "") -> Described:
    return Described(name=name, words=words, exact=words, part=part)


def _list(name: str, items: Sequence[str], part: str = "") -> Described:
    return replace(_in_words(name, listed(items, most=len(items)), part), items=tuple(items))


def _setting(name: str, key: str, value: Any, design: Design, part: str = "") -> Described:
    exact = "off" if value == () else value_in_words(_sorted(as_written(value, design)))
    return Described(name=name, words=words_of(key, value, design), exact=exact, part=part)


def _sorted(value: Any) -> Any:
    return dict(sorted(value.items())) if isinstance(value, dict) else value


def described(design: Design) -> Iterator[tuple[str, Described]]:
    """By key, as in `limits.overdose`."""
    ladder = design.ladder
    if ladder.listed:
        yield "doses", _list("doses", ladder.labels)
    for drug in () if ladder.listed else ladder.drugs:
        amounts = ", ".join(f"{amount:.10g}" if amount else "none" for amount in drug.doses)
        name = f"doses of {drug.name}" if drug.name else "doses"
        yield f"{drug.name} doses".strip(), _in_words(name, f"{amounts} {drug.unit}".strip())
    for key, value in rule_settings(design):
        table, _, name = key.rpartition(".")
        title = title_of(getattr(design, table) if table else None, name)
        part = "" if table in _ALWAYS_THERE else title_of(None, table)
        yield key, _setting(title, key, value, design, part)
    toxicity = [design.counting] if design.counting else design.models
    yield from _models(design, toxicity, "model", "model")
    yield from _models(design, design.response_models, "efficacy.model", "response curve")


def _models(
    design: Design, models: Sequence[Settings], table: str, noun: str
) -> Iterator[tuple[str, Described]]:
    several = len(models) > 1
    for number, model in enumerate(models, 1):
        place, part = (f"{table}[{number}]", f"{noun} {number}") if several else (table, noun)
        for key, value in entries_of(model, design).items():
            if key == "history":
                yield from _history(value, design, place, part)
            elif key != "name" and (key != "weight" or several):
                yield from _within(f"{place}.{key}", title_of(model, key), value, design, part)


def _within(
    key: str, title: str, value: Any, design: Design, part: str
) -> Iterator[tuple[str, Described]]:
    """A model's tables for each drug, interaction or arm are taken a setting at a time."""
    name = key.rpartition(".")[2]
    if name == "skeleton" and isinstance(value, Mapping) and len(set(value.values())) == 1:
        value = next(iter(value.values()))
    if isinstance(value, Mapping):
        for arm, each in value.items():
            yield f"{key}.{arm}", _setting(f"{title} of {arm}", key, each, design, part)
    elif name in ("drug", "interaction") and value:
        for number, table in enumerate(value if isinstance(value, tuple) else [value], 1):
            drugs = [table.name] if name == "drug" else table.drugs or ()
            whose = f"{title} {' × '.join(drugs)}".strip()
            for inner, each in entries_of(table, design).items():
                found = _setting(f"{whose}, {title_of(table, inner)}", inner, each, design, part)
                yield f"{key}[{number}].{inner}", found
    else:
        yield key, _setting(title, key, value, design, part)


def _history(rows: Any, design: Design, place: str, part: str) -> Iterator[tuple[str, Described]]:
    ladder = Ladder(design.ladder.drugs)
    for trial in sorted({row.trial for row in rows}):
        own = sorted((row.dose, row.dlts, row.patients) for row in rows if row.trial == trial)
        seen = [f"{y}/{n} at {ladder.label(dose_of(dose))}" for dose, y, n in own]
        yield f"{place}.history.{trial}", _list(f"DLTs in {trial}", seen, part)


def described_arm(design: Any, arm: Any) -> dict[str, Described]:
    """The arm's own design, and what links it to the others."""
    own, table = dict(described(arm.design)), arm.table
    gates = (
        f"at most {'' if each.fold == 1 else f'{each.fold:.10g} times '}the highest amount that "
        f"{each.arm} has cleared with "
        + count(each.patients or design.of_arm(each.arm).cohort_size, "known outcome")
        for each in table.behind
    )
    own["behind"] = _in_words("gate", "; ".join(gates) or "off")
    own["as_intense_as"] = _in_words("barred if too toxic in", listed(table.as_intense_as) or "off")
    for key, title in (("scale", "dose on the model's scale"), ("pace", "relative accrual")):
        if (value := getattr(table, key)) not in ((1,), 1):
            found = _setting(title, key, value, arm.design)
            words = f"{found.words} times the amount" if key == "scale" else found.words
            own[key] = replace(found, words=words)
    return own
