"""What differs between two designs, in words. A default that both leave alone is no difference.

A whole arm, model or table that comes or goes is one difference.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from dosefind.core.wording import listed
from dosefind.design.described import Described, described, described_arm
from dosefind.design.design import Design

Side: TypeAlias = Mapping[str, Described]
NONE = "none"


@dataclass(frozen=True, kw_only=True)
class Difference:
    key: str
    """As in `limits.overdose`; or `expansion`, or an arm's name, for the whole of one."""
    title: str
    """As in `Overdose control`."""
    before: str
    now: str
    """The whole of an arm, a model or a table has a line for each of its settings."""

    def __str__(self) -> str:
        before, now = (words.replace("\n", ". ") for words in (self.before, self.now))
        if before == NONE:
            return f"{self.title} is new. {now[:1].upper()}{now[1:]}"
        if now == NONE:
            return f"{self.title} is removed"
        return f"{self.title}: was {before}, and is now {now}"


def differences(before: Design, now: Design) -> tuple[Difference, ...]:
    """In the doses, models and rules. The name and [columns] bear on no decision."""
    if before.has_arms or now.has_arms:
        found = _of_arms(before, now)
    else:
        found = _between(dict(described(before)), dict(described(now)))
    return tuple(replace(each, title=each.title[:1].upper() + each.title[1:]) for each in found)


def _between(old: Side, new: Side) -> Iterator[Difference]:
    told = set()
    for key, each in {**new, **old}.items():
        was, has = old.get(key), new.get(key)
        if each.part in told or _exact(was) == _exact(has):
            continue
        place = ".".join(key.split(".")[: 2 if key.startswith("efficacy.model") else 1])
        wholes = [[one for one in side.values() if one.part == each.part] for side in (old, new)]
        retyped = _exact(old.get(f"{place}.type")) != _exact(new.get(f"{place}.type"))
        if each.part and (retyped or not all(wholes)):
            told.add(each.part)
            then, today = (_together(whole, titled=False) for whole in wholes)
            yield Difference(key=place, title=each.part, before=then, now=today)
            continue
        then, today = (one.words if one else NONE for one in (was, has))
        if then == today and "middle of the target interval" in then:
            continue  # It has moved with the interval, which is a difference of its own.
        if was and has and then == today:  # They differ by less than the rounding.
            then, today = was.exact, has.exact
        elif was and has:
            today = _same_but(was.items, has.items) or today
        yield Difference(key=key, title=each.title, before=then, now=today)


def _same_but(old: Sequence[str], new: Sequence[str]) -> str:
    """Blank unless the lists share something."""
    added, dropped = ([one for one in a if one not in b] for a, b in ((new, old), (old, new)))
    pairs = (("with", added), ("without", dropped))
    said = [f"{word} {listed(items, most=len(items))}" for word, items in pairs if items]
    return f"the same, but {', and '.join(said)}" if said and len(added) < len(new) else ""


def _exact(setting: Described | None) -> str:
    return setting.exact if setting else "off"


def _together(settings: Iterable[Described], *, titled: bool) -> str:
    named = ((each.title if titled else each.name, each.words) for each in settings)
    said = (
        f"{name[:1].upper()}{name[1:]}: {words}"
        for name, words in named
        if titled or words != "off"
    )
    return "\n".join(said) or NONE


def _arms(design: Any, name: str) -> dict[str, Side]:
    """A design without arms is the first arm of one that has them, and takes its `name`."""
    if design.has_arms:
        return {arm.name: described_arm(design, arm) for arm in design.arms}
    return {name: dict(described(design))}


def _of_arms(before: Any, now: Any) -> Iterator[Difference]:
    first = (before if before.has_arms else now).arms[0].name
    old, new = _arms(before, first), _arms(now, first)
    if before.has_arms != now.has_arms or [*old] != [*new]:
        then, today = (
            listed(arms) if of.has_arms else "one" for arms, of in ((old, before), (new, now))
        )
        yield Difference(key="arms", title="arms", before=then, now=today)
    kept = [name for name in new if name in old]
    for name in (name for name in {**old, **new} if name not in kept):
        then, today = (_whole_arm(name, arms) if name in arms else NONE for arms in (old, new))
        yield Difference(key=name, title=f"arm {name}", before=then, now=today)
    by_arm = {name: [*_between(old[name], new[name])] for name in kept}
    for name, found in by_arm.items():
        for each in found:
            in_all = all(each in others for others in by_arm.values())
            if not in_all or len({_under(each.key, arm) for arm in new.values()}) > 1:
                yield replace(each, key=f"{name}.{each.key}", title=f"arm {name}, {each.title}")
            elif name == kept[0]:
                yield each


def _under(key: str, arm: Side) -> tuple[str, ...]:
    return tuple(each.exact for own, each in arm.items() if f"{own}.".startswith(f"{key}."))


def _whole_arm(name: str, arms: Mapping[str, Side]) -> str:
    """Its doses, and whatever else sets it apart from the first arm."""
    other, own = next((each for each in arms if each != name), name), arms[name]
    apart = (
        each
        for key, each in own.items()
        if key in ("doses", "start") or each.exact != _exact(arms[other].get(key))
    )
    rest = f"\nAll else is as in {other}" if other != name else ""
    return _together(apart, titled=True) + rest
