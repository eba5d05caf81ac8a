"""The committee's decision: the options for each arm, and the choice as `Study.decide` takes it."""

from collections.abc import Sequence
from typing import Any

from dosefind.app.arms import designs_by_arm, first_arm
from dosefind.app.request import ArmDecision
from dosefind.core.errors import InputError
from dosefind.study.history import History

_AS_ADVISED = {"stop": "close", "wait": "pause", "pause": "pause"}


def options(history: History) -> list[dict[str, Any]]:
    """What may be decided for each arm at the last meeting, and what follows the advice."""
    found, design, closed = [], history.design(), _closed_before(history)
    for advice in history.meetings[-1].entry.advice if history.meetings else ():
        own = designs_by_arm(design).get(advice.arm or "", first_arm(design))
        kind = "expand" if advice.expansion else _AS_ADVISED.get(advice.action, "dose")
        advised = closed.get(advice.arm, advice.expansion or (advice.dose,))
        doses = dict(zip(own.doses, own.ladder.labels, strict=True))
        found.append(
            {
                "name": advice.arm,
                "advice": advice.words,
                "kind": "close" if advice.arm in closed else kind,
                "size": advice.cohort_size,
                "expands": own.expansion is not None,
                "doses": [
                    {"label": label, "amounts": dose, "advised": dose in advised}
                    for dose, label in doses.items()
                ],
            }
        )
    return found


def _closed_before(history: History) -> dict[str | None, tuple[object, ...]]:
    """The arms that the meeting before the last left closed, with what they carry forward."""
    decision = history.meetings[-2].decision if len(history.meetings) > 1 else None
    decided = decision.decided if decision else ()
    return {
        each.arm: each.carried_forward for each in decided if each.arm and each.action == "close"
    }


def as_arguments(decisions: Sequence[ArmDecision], history: History) -> dict[str, Any]:
    kinds, closed = {each.kind for each in decisions}, _closed_before(history)
    doses: list[Any] = []
    for each in decisions:
        if each.kind == "expand" and len(each.doses) < _fewest_to_expand(history):
            raise InputError("Tick the doses to expand: two or more, unless one was advised.")
        if each.arm is None:
            doses += each.doses
        elif each.kind == "dose" or kinds == {"close"}:
            doses += [{each.arm: dose} for dose in each.doses]
        elif len(kinds) > 1 and not (each.kind == "close" and each.arm in closed):
            doses.append({each.arm: each.kind})
    return {
        "dose": doses,
        "pause": kinds == {"pause"},
        "close": kinds == {"close"},
        "cohort_size": _cohort_size(decisions, history),
    }


def _fewest_to_expand(history: History) -> int:
    """While the advice is a dose for the next cohort, the record takes one dose for just that."""
    advice = history.meetings[-1].entry.advice[0]
    return 1 if advice.expansion or advice.action == "pause" else 2


def _cohort_size(decisions: Sequence[ArmDecision], history: History) -> int | None:
    """None where each is as advised."""
    typed = {each.arm: each.cohort_size.strip() for each in decisions if each.kind == "dose"}
    advised = {arm["name"]: str(arm["size"]) for arm in options(history)}
    if typed.items() <= advised.items():
        return None
    size, *others = set(typed.values())
    if others:
        raise InputError("Give all arms the same cohort size, or each the one that is advised.")
    if not size.isdecimal() or len(size) > 9:
        raise InputError(f"“{size}” is not a cohort size. Write a whole number.")
    return int(size)
