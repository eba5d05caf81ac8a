"""What differs between two designs, in words. A default that both leave alone is no difference."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dosefind.core.settings import Settings
from dosefind.core.wording import listed
from dosefind.design.design import Design
from dosefind.design.in_force import entries_of, rule_settings, value_in_words

_TITLES = {
    "start": "starting dose",
    "run_in": "run-in",
    "target": "target DLT rate",
    "interval": "target interval",
    "followup": "follow-up",
    "window": "DLT window (days)",
    "mean": "prior mean",
    "sd": "prior standard deviation",
    "variance": "prior variance",
    "corr": "prior correlation",
    "tau": "spread between trials",
    "history": "earlier trials",
    "elicited": "elicited quantiles",
    "estimate": "estimate of the DLT rate",
    "enough": "stop early with at least",
    "too_toxic": "stop if the lowest dose is too toxic",
    "above": "DLT rate above",
    "max_patients": "maximum sample size",
    "p_saf": "highest DLT rate that is too low",
    "p_tox": "lowest DLT rate that is too high",
    "until_moderate": "until this many moderate events",
    "from_moderate": "from this many moderate events",
    "from_dlts": "from this many DLTs",
}
"""For keys whose own table gives them no title, or one that reads well only in a form."""
_OF_ALL_ARMS = ("model", "select", "followup", "target", "interval")
_FOLLOW_TARGET = ("target", "above", "acceptable")


@dataclass(frozen=True, kw_only=True)
class Difference:
    key: str
    """As in `limits.overdose`."""
    title: str
    """As in `Overdose control`."""
    before: str
    now: str

    def __str__(self) -> str:
        return f"{self.title}: was {self.before}, and is now {self.now}"


class Described(NamedTuple):
    title: str
    words: str


def differences(before: Design, now: Design) -> tuple[Difference, ...]:
    """In the doses, models and rules. The name and [columns] bear on no decision."""
    both = before.has_arms and now.has_arms
    old, new = (
        dict(_by_arm(each, both) if each.has_arms else described(each)) for each in (before, now)
    )
    found = []
    for key, (title, _) in {**new, **old}.items():
        was, has = (side[key].words if key in side else "not set" for side in (old, new))
        if was != has and {was, has} != {"off", "not set"}:
            title = title[:1].upper() + title[1:]
            found.append(Difference(key=key, title=title, before=was, now=has))
    return tuple(found)


def described(design: Design) -> Iterator[tuple[str, Described]]:
    for drug in design.ladder.drugs:
        key = f"{drug.name} doses".strip()
        yield key, Described(key, f"{value_in_words([*drug.doses])} {drug.unit}".strip())
    for key, value in rule_settings(design):
        table, _, name = key.rpartition(".")
        title = _title(getattr(design, table) if table else None, name)
        if table and table not in ("select", "limits", "stop"):
            title = f"{_title(None, table)}, {title}"
        words = design.ladder.label(design.start) if key == "start" else _of(key, value, design)
        yield key, Described(title, words)
    yield from _models(
        design, [design.counting] if design.counting else design.models, "model", "model"
    )
    yield from _models(design, design.response_models, "efficacy.model", "response curve")


def _models(
    design: Design, models: Sequence[Settings], table: str, noun: str
) -> Iterator[tuple[str, Described]]:
    for number, model in enumerate(models, 1):
        place, name = (
            (f"{table}[{number}]", f"{noun} {number}") if len(models) > 1 else (table, noun)
        )
        for key, value in entries_of(model, design).items():
            if key != "name":
                words = _history(value) if key == "history" else _in_words(value, design)
                yield f"{place}.{key}", Described(f"{name}, {_title(model, key)}", words)


def _by_arm(design: Any, name_first: bool) -> Iterator[tuple[str, Described]]:
    """When a design first gains arms, its first arm is the trial that it was."""
    yield "arms", Described("arms", listed(arm.name for arm in design.arms))
    first = dict(described(design.arms[0].design))
    for arm in design.arms:
        own = dict(described(arm.design))
        if len(arm.design.ladder.drugs) > 1:
            labels = arm.design.ladder.labels
            own["combinations"] = Described("combinations", listed(labels, most=len(labels)))
        gates = (
            f"at most {each.fold:g} times what {each.arm} has cleared with "
            f"{each.patients or design.of_arm(each.arm).cohort_size} known outcomes"
            for each in arm.table.behind
        )
        own["behind"] = Described("gate", "; ".join(gates) or "off")
        for key in ("as_intense_as", "scale", "pace"):
            if (value := getattr(arm.table, key)) not in ((), (1,), 1):
                own[key] = Described(key.replace("_", " "), _in_words(value, arm.design))
        for key, (title, words) in own.items():
            shared = key.startswith(_OF_ALL_ARMS) and first.get(key) == own[key]
            if shared or (arm is design.arms[0] and not name_first):
                yield key, own[key]
            else:
                yield f"{arm.name}.{key}", Described(f"{arm.name}, {title}", words)


def _title(table: Settings | None, key: str) -> str:
    """That of the key's rule, or else of its field, or else the key as words."""
    field = type(table).model_fields[key] if table else None
    rules = [each for each in field.metadata if isinstance(each, type)] if field else []
    title: str = next((getattr(rule, "title", "") for rule in rules), "")
    title = title or _TITLES.get(key) or (field and field.title) or key.replace("_", " ")
    return title[0].lower() + title[1:] if title[1:2].islower() else title


def _of(key: str, value: Any, design: Design) -> str:
    """A rate that is only the middle of the target interval is called that."""
    if key in _FOLLOW_TARGET and value == design.target and design.plan.target_is_midpoint:
        return f"midway between {design.interval[0]:.10g} and {design.interval[1]:.10g}"
    return _in_words(value, design)


def _in_words(value: Any, design: Design) -> str:
    if isinstance(value, Settings):
        entries = entries_of(value, design).items()
        return ", ".join(f"{_title(value, key)} {_of(key, v, design)}" for key, v in entries)
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_in_words(each, design)}" for key, each in sorted(value.items()))
    if isinstance(value, tuple | list):
        joint = "; " if value and isinstance(value[0], Settings | tuple | list) else ", "
        return joint.join(_in_words(each, design) for each in value) or "off"
    return "off" if value is None else value_in_words(value)


def _history(rows: Any) -> str:
    each = (f"{r.trial} {r.dlts}/{r.patients} at {value_in_words([*r.dose])}" for r in rows)
    return listed(sorted(each), most=len(rows))
