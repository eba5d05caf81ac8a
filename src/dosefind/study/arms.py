"""A study whose design has arms: a decision for each, and an arm that comes by amendment."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import dosefind
from dosefind.arms.recommend import ArmsRecommendation, recommend
from dosefind.core.arm_states import ENDINGS, Ended
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose
from dosefind.core.settings import show
from dosefind.core.trial import Trial
from dosefind.core.wording import listed
from dosefind.design.arms import ArmsDesign
from dosefind.design.design import Design
from dosefind.files.listings.arms import ArmsTrial, by_arm, stated_by_arm
from dosefind.files.listings.doses import parse_dose
from dosefind.files.listings.questions import as_accepted
from dosefind.study.decision import closing, doses_of, dosing, expanding
from dosefind.study.entries import Advised, Decided
from dosefind.study.history import Held, History
from dosefind.study.inputs import trial_of


def current_doses(design: ArmsDesign, current: Any) -> dict[str, Dose]:
    found, (doses, ended) = {}, stated_by_arm(design, current)
    if ended:
        raise InputError(
            "current: in a study, the record says which arms have ended. To close one, use "
            f"dosefind study decide DIR --dose {next(iter(ended))}=close."
        )
    for name, value in doses.items():
        try:
            found[name] = parse_dose(
                value, design.arms[design.stack.names.index(name)].design.ladder
            )
        except ValueError as error:
            raise InputError(f"current: {show(value)} {error}") from None
    return found


def with_arms(trial: Any, design: ArmsDesign) -> ArmsTrial:
    """The patients from before a design had arms are those of its first."""
    if isinstance(trial, Trial):
        return ArmsTrial(arms={design.arms[0].name: trial}, reading=trial.reading)
    assert isinstance(trial, ArmsTrial)
    return trial


def _stated(design: ArmsDesign, dose: Any) -> dict[str, list[Any]]:
    """What `--dose` says of each arm. Only one that expands or closes may have several doses."""
    found: dict[str, list[Any]] = {}
    for each in dose if isinstance(dose, list | tuple) else [dose]:
        for name, value in by_arm(design, each, "dose").items():
            # As in `doses_of`: with several drugs, a list of numbers is one dose.
            values = value if isinstance(value, list | tuple) else [value]
            amounts = not any(isinstance(one, str | list | tuple) for one in values)
            one_dose = amounts and len(design.stack.drugs) > 1
            found.setdefault(name, []).extend([value] if one_dose else values)
    return found


def decided_by_arm(
    history: History, design: ArmsDesign, dose: Any, pause: bool, close: bool, size: int | None
) -> tuple[Decided, ...]:
    """An arm that is not named pauses or stays closed, if that is no departure."""
    held, stated = history.meetings[-1], _stated(design, dose)
    advice = {each.arm: each for each in held.entry.advice}
    if list(advice) != list(design.stack.names):
        raise InputError(
            f"The arms have changed since meeting {held.entry.number} was advised. Run dosefind "
            "study meet again, so that each arm has its advice."
        )
    if (pause and (close or stated)) or not (pause or close or stated):
        example = " ".join(f"--dose {name}=DOSE" for name in design.stack.names[:2])
        raise InputError(f"Give one decision: {example}, --pause or --close.")
    closed, found = _closed(history), []
    for arm in design.arms:
        values, own = stated.get(arm.name, []), advice[arm.name]
        word = str(values[0]).strip().lower() if len(values) == 1 else ""
        idle = own.action in ("wait", "pause") or (own.action == "stop" and not _opens(own))
        if word == "reopen":
            if own.action != "stop" and arm.name not in held.entry.inputs.ended:
                raise InputError(f"dose: {arm.name} has not ended, so it cannot be reopened.")
            decided = Decided(action="pause", reopens=True, departure=True, words="reopen the arm")
        elif word == "close" or (close and values) or (close and arm.name not in closed):
            decided = closing(
                doses_of([] if word == "close" else values, arm.design), own, arm.design
            )
        elif (not values or word == "pause") and arm.name in closed:
            decided = closed[arm.name].model_copy(update={"departure": False})
        elif word == "pause" or (not values and (pause or idle)):
            decided = Decided(action="pause", departure=not idle, words="pause")
        elif values and arm.design.expansion and (len(values) > 1 or _expands(history, own)):
            decided = expanding(doses_of(values, arm.design), None, own, arm.design)
        elif values:
            decided = dosing(doses_of(values, arm.design), size, own, arm.design)
        else:
            raise InputError(
                f"dose: there is no decision for {arm.name}, whose advice was to {own.words}. "
                f"Add --dose {arm.name}=DOSE, {arm.name}=pause or {arm.name}=close."
            )
        words = decided.words.replace("close the trial", "close the arm")
        if word == "close":  # What it carries forward is said when the whole trial closes.
            words = "close the arm"
        found.append(decided.model_copy(update={"arm": arm.name, "words": words}))
    if size is not None and not any(each.action == "dose" for each in found):
        raise InputError("--cohort-size goes with the next dose. Leave it out.")
    return tuple(found)


def _opens(advice: Advised) -> bool:
    """Is it to end the escalation, and then to expand?"""
    return advice.dose is not None and bool(advice.expansion)


def _expands(history: History, advice: Advised) -> bool:
    """Does the advice speak of an expansion, or was the arm's last decision but a pause one?"""
    decisions = (held.decision for held in reversed(history.meetings[:-1]) if held.decision)
    first = history.meetings[-1].entry.advice[0].arm  # The trial, before it had arms.
    actions = (d.action for of in decisions for d in of.decided if (d.arm or first) == advice.arm)
    last = next((action for action in actions if action != "pause"), None)
    return bool(advice.expansion) or advice.action == "pause" or last == "expand"


def _closed(history: History) -> dict[str, Decided]:
    """The arms that the meeting before the last left closed."""
    decision = history.meetings[-2].decision if len(history.meetings) > 1 else None
    decided = decision.decided if decision else ()
    return {each.arm: each for each in decided if each.arm and each.action == "close"}


def ended_after(history: History, held: Held | None, design: ArmsDesign) -> dict[str, str]:
    """The arms of this design that have ended, once that meeting has been decided.

    A stop stands until the committee treats more patients against it, or reopens the arm. One that
    selected a dose also gives way to an amendment of that arm's doses or stopping rules.
    """
    if held is None:
        return {}
    found, then, first = {}, history.design(held.entry), design.arms[0].name
    decided = {each.arm: each for each in (held.decision.decided if held.decision else ())}
    for advice in held.entry.advice:
        if (name := advice.arm or first) not in design.stack.names:
            continue
        before = ENDINGS.get(held.entry.inputs.ended.get(name, ""), Ended.NO)
        ended = _ended(before, advice, decided.get(advice.arm))
        was, now = then.of_arm(advice.arm), design.of_arm(name)
        if ended and (ended != Ended.STOPPED or (was.doses, was.stop) == (now.doses, now.stop)):
            found[name] = ended.code
    return found


def _ended(before: Ended, advice: Advised, decided: Decided | None) -> Ended:
    ended = before
    if advice.conclusion == "too-toxic":
        ended = Ended.TOO_TOXIC
    elif advice.action == "stop":
        ended = before or Ended.STOPPED
    if decided is None:
        return ended
    if decided.reopens or decided.action == "dose":
        return Ended.NO
    if decided.action == "expand":
        return Ended.STOPPED if ended in (Ended.STOPPED, Ended.STOPPED_AND_CLOSED) else Ended.NO
    if decided.action == "close":
        expanding = advice.action in ("expand", "pause")
        closed = {Ended.NO: Ended.CLOSED, Ended.STOPPED: Ended.STOPPED_AND_CLOSED}
        return closed.get(ended or (Ended.STOPPED if expanding else Ended.NO), ended)
    return ended


def advised_though_closed(history: History) -> Iterator[ResultWarning]:
    """Of meetings that were stored without the committee's closures among their inputs."""
    for last, held in pairwise(history.meetings):
        decided = last.decision.decided if last.decision else ()
        closed = {each.arm for each in decided if each.arm and each.action == "close"}
        closed -= held.entry.inputs.ended.keys()
        if names := [each.arm for each in held.entry.advice if each.arm in closed]:
            yield ResultWarning(
                "arm-closed",
                f"Meeting {held.entry.number} was advised as if {listed(map(str, names))} were "
                "open, though the committee had closed it. It is computed again as it was given. "
                "New meetings take the closure into account.",
            )


def advice_under(history: History, design: Design) -> tuple[Any, ArmsRecommendation]:
    """On the last meeting's patients: the advice of the design in force, and of one with arms."""
    meeting = history.meetings[-1].entry
    then = history.design(meeting)
    if not isinstance(design, ArmsDesign):
        raise InputError("arm: the study's patients are in arms. Keep the [[arm]] tables.")
    drugs = then.stack.drugs if isinstance(then, ArmsDesign) else then.ladder.drugs
    if [drug.name for drug in drugs] != [drug.name for drug in design.stack.drugs]:
        raise InputError("drug: keep the study's drugs, in their order, or start another study.")
    with as_accepted():
        trial, now = trial_of(then, meeting.inputs, history.files(meeting)), history.design()

    def under(version: Design) -> Any:
        if not isinstance(version, ArmsDesign):
            return dosefind.recommend(version, trial)
        held = history.meetings[-1] if not history.undecided else _before_last(history)
        ended = {name: ENDINGS[how] for name, how in ended_after(history, held, version).items()}
        return recommend(version, replace(with_arms(trial, version), ended=ended))

    return under(now), under(design)


def _before_last(history: History) -> Held | None:
    return history.meetings[-2] if len(history.meetings) > 1 else None
