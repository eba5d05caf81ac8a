"""The committee's decision: the options for each arm, and the choice as `Study.decide` takes it."""

from collections.abc import Sequence
from typing import Any

from dosefind.app.arms import designs_by_arm, first_arm, in_arm
from dosefind.app.request import ArmDecision
from dosefind.core.errors import InputError
from dosefind.core.ladder import Dose, amounts_of
from dosefind.study.entries import Advised
from dosefind.study.history import History

_AS_ADVISED = {"stop": "close", "wait": "pause", "pause": "pause"}


def options(history: History) -> list[dict[str, Any]]:
    """What may be decided for each arm at the last meeting, and what follows the advice."""
    found, design, closed = [], history.design(), _closed_before(history)
    for advice in history.meetings[-1].entry.advice if history.meetings else ():
        own = designs_by_arm(design).get(advice.arm or "", first_arm(design))
        kind = "expand" if _is_to_expand(advice) else _AS_ADVISED.get(advice.action, "dose")
        advised = closed.get(advice.arm) or advice.expansion or (advice.dose,)
        unplanned = (dose for dose in advised if dose and own.accepts_unplanned)
        found.append(
            {
                "name": advice.arm,
                "advice": advice.words,
                "kind": "close" if advice.arm in closed else kind,
                "size": advice.cohort_size,
                "treats": not _speaks_of_expansion(advice),
                "expands": own.expansion is not None,
                "reopens": bool(advice.arm) and advice.action == "stop" and kind != "expand",
                "any_amount": own.accepts_unplanned,
                "doses": [
                    {"label": own.ladder.label(dose), "amounts": dose, "advised": dose in advised}
                    for dose in sorted({*own.doses, *unplanned}, key=amounts_of)
                ],
            }
        )
    return found


def _is_to_expand(advice: Advised) -> bool:
    return bool(advice.expansion) and advice.conclusion != "expansion-complete"


def _speaks_of_expansion(advice: Advised) -> bool:
    """If so, the record takes even one dose as an expansion's, and not as a cohort's."""
    return bool(advice.expansion) or advice.action == "pause"


def _closed_before(history: History) -> dict[str | None, tuple[Dose, ...]]:
    """The arms that the meeting before the last left closed, with what they carry forward."""
    decision = history.meetings[-2].decision if len(history.meetings) > 1 else None
    decided = decision.decided if decision else ()
    return {
        each.arm: each.carried_forward for each in decided if each.arm and each.action == "close"
    }


def as_arguments(decisions: Sequence[ArmDecision], history: History) -> dict[str, Any]:
    kinds, closed = {each.kind for each in decisions}, _closed_before(history)
    advice = {each.arm: each for held in history.meetings[-1:] for each in held.entry.advice}
    doses: list[Any] = []
    for each in decisions:
        fewest = 1 if each.arm in advice and _speaks_of_expansion(advice[each.arm]) else 2
        if each.kind == "expand" and len(each.doses) < fewest:
            what = in_arm("Tick the doses to expand", each.arm or "")
            raise InputError(f"{what}: two or more, unless one was advised.")
        if each.kind == "dose" and not any(each.doses):
            raise InputError(f"{in_arm('Type the amount of the next dose', each.arm or '')}.")
        if each.arm is None:
            doses += each.doses
        elif each.kind in ("dose", "expand") or kinds == {"close"}:
            doses += [{each.arm: dose} for dose in each.doses]
        elif kinds != {"pause"} and not (each.kind == "close" and each.arm in closed):
            doses.append({each.arm: each.kind})
    return {
        "dose": doses,
        "pause": kinds == {"pause"},
        "close": kinds == {"close"},
        "cohort_size": _cohort_size(decisions, advice),
    }


def _cohort_size(decisions: Sequence[ArmDecision], advice: dict[str | None, Advised]) -> int | None:
    """None where each is as advised."""
    typed = {each.arm: each.cohort_size.strip() for each in decisions if each.kind == "dose"}
    if typed.items() <= {arm: str(each.cohort_size) for arm, each in advice.items()}.items():
        return None
    size, *others = set(typed.values())
    if others:
        raise InputError("Give all arms the same cohort size, or each the one that is advised.")
    if not size.isdecimal() or len(size) > 9:
        raise InputError(f"“{size}” is not a cohort size. Write a whole number.")
    return int(size)
