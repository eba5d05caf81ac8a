"""The committee's decision, and whether it departs from the advice."""

from collections.abc import Sequence

from dosefind.core.arguments import whole_number
from dosefind.core.errors import InputError, ResultWarning
from dosefind.core.ladder import Dose, amounts_of
from dosefind.core.settings import show
from dosefind.core.wording import count, listed
from dosefind.design.design import Design
from dosefind.files.by_arms import counterpart
from dosefind.files.listings.doses import parse_dose
from dosefind.models.posterior import MAX_COHORT
from dosefind.study.entries import Advised, Decided, DecisionEntry, in_words
from dosefind.study.history import History
from dosefind.study.inputs import storable

MAX_REASON = 5_000


def decide(
    history: History,
    *,
    dose: object,
    pause: bool,
    close: bool,
    cohort_size: int | None,
    reason: str,
    replace: bool,
) -> tuple[ResultWarning, ...]:
    """Store the decision, and return what the committee should know of it."""
    if not history.meetings:
        raise InputError("No meeting has been held. Hold one first: dosefind study meet DIR DATA")
    held, design = history.meetings[-1], history.design()
    number, advice = held.entry.number, held.entry.advice[0]
    if held.decision and not replace:
        history.check_open()
        raise InputError(
            f"Meeting {number} has its decision: {in_words(held.decision.decided)}. Hold the next "
            "meeting first. To correct that decision, add --replace and --reason; both are kept."
        )
    if replace and not (held.decision and reason):
        raise InputError("--replace needs a decision to replace, and a --reason.")
    if design.has_arms:
        by_arm = counterpart("study.arms:decided_by_arm")
        return _record(history, by_arm(history, design, dose, pause, close, cohort_size), reason)
    doses = doses_of(dose, design)
    if (pause and (close or doses)) or not (pause or close or doses):
        raise InputError("Give one decision: --dose D, --pause or --close.")
    if cohort_size is not None and (pause or close):
        raise InputError("--cohort-size goes with the next dose. Leave it out.")
    if close:
        decided = closing(doses, advice, design)
    elif pause:
        departure = advice.action not in ("wait", "pause")
        decided = Decided(action="pause", departure=departure, words="pause")
    elif design.expansion and (len(doses) > 1 or advice.expansion or _is_expanding(history)):
        decided = expanding(doses, cohort_size, advice, design)
    else:
        decided = dosing(doses, cohort_size, advice, design)
    return _record(history, (decided,), reason)


def _record(
    history: History, decided: tuple[Decided, ...], reason: str
) -> tuple[ResultWarning, ...]:
    """Store what was decided for each arm, or for the one trial."""
    held, design = history.meetings[-1], history.design()
    number, departing = held.entry.number, tuple(each for each in decided if each.departure)
    if departing and not reason:
        amended = held.entry.design_version != history.version
        advice = tuple(a for a in held.entry.advice if a.arm in [each.arm for each in departing])
        raise InputError(
            f"To {in_words(departing)} departs from the advice of meeting {number}, which was to "
            f"{in_words(advice)}. Say why with --reason."
            + (" For advice under the amended design, run meet again first." if amended else "")
        )
    rows = {each.arm: history.stored_doses(held.entry, each.arm)[0] for each in decided}
    entry = DecisionEntry(meeting=number, decided=decided, reason=reason)
    history.record.append(history.record.next_place(entry), {})
    barred, unassessed = list[str](), list[str]()
    for each in departing:
        table, ladder = rows[each.arm], design.of_arm(each.arm).ladder
        allowed = [dose for dose, row in table.items() if row.get("eligible")]
        for dose in filter(None, (each.dose, *each.expansion, *each.carried_forward)):
            label = ladder.label(dose) + (f" in {each.arm}" if each.arm else "")
            if dose in table and dose not in allowed:
                barred.append(label)
            elif not any(_at_most(dose, other) for other in allowed):
                unassessed.append(label)
    warnings = []
    if barred:
        message = f"At meeting {number} the design's rules barred {listed(barred)}."
        warnings.append(ResultWarning("barred-dose", f"{message} Its report says why."))
    if unassessed:
        message = f"Meeting {number} did not assess {listed(unassessed)}, and its rules allowed no"
        warnings.append(ResultWarning("barred-dose", f"{message} dose that high."))
    if held.entry.design_version != history.version:
        newer = in_words(history.amendments[-1].advice_after)
        message = f"Meeting {number} was advised under version {held.entry.design_version}."
        message += f" Version {history.version} advises to {newer}." if newer else ""
        warnings.append(ResultWarning("amended-since", message))
    return tuple(warnings)


def _at_most(dose: Dose, other: Dose) -> bool:
    return all(a <= b for a, b in zip(amounts_of(dose), amounts_of(other), strict=False))


def checked_reason(reason: object) -> str:
    if not isinstance(reason, str | None) or len(reason or "") > MAX_REASON:
        raise InputError(f"reason: write text of at most {MAX_REASON:,} characters.")
    return storable(reason or "").strip()


def dosing(doses: Sequence[Dose], size: int | None, advice: Advised, design: Design) -> Decided:
    if len(doses) > 1:
        raise InputError("dose: the next cohort has one dose. Only --close takes several.")
    size = advice.cohort_size if size is None else whole_number("cohort_size", size, 1, MAX_COHORT)
    return Decided(
        action="dose",
        dose=doses[0],
        cohort_size=size,
        departure=advice.action == "stop" or doses[0] not in (advice.dose, *advice.tied),
        words=f"treat {count(size, 'patient')} at {design.ladder.label(doses[0])}",
    )


def _is_expanding(history: History) -> bool:
    """Was the last decision but a pause to expand, or is that what the advice speaks of?"""
    decided = [held.decision.decided[0].action for held in history.meetings[:-1] if held.decision]
    last = next((action for action in reversed(decided) if action != "pause"), None)
    return last == "expand" or history.meetings[-1].entry.advice[0].action == "pause"


def expanding(doses: Sequence[Dose], size: int | None, advice: Advised, design: Design) -> Decided:
    if size is not None:
        raise InputError("--cohort-size: an expansion has no cohorts. Leave it out.")
    return Decided(
        action="expand",
        expansion=tuple(doses),
        departure=advice.conclusion == "expansion-complete" or tuple(doses) != advice.expansion,
        words=f"expand at {listed(map(design.ladder.label, doses))}",
    )


def closing(doses: Sequence[Dose], advice: Advised, design: Design) -> Decided:
    """It follows advice to stop with no expansion to come, if no dose is above the selected one."""

    def at_most_selected(dose: Dose) -> bool:
        if advice.dose is None:
            return dose in advice.expansion
        return _at_most(dose, advice.dose)

    names = listed(map(design.ladder.label, doses), most=len(doses)) or "no dose"
    ends = advice.action in ("stop", "pause") and not (advice.dose and advice.expansion)
    return Decided(
        action="close",
        carried_forward=tuple(doses),
        departure=not ends or not all(map(at_most_selected, doses)),
        words=f"close the trial and carry forward {names}",
    )


def doses_of(given: object, design: Design) -> list[Dose]:
    """From one dose or a list of them. With several drugs, a list of numbers is one dose."""
    ladder, values = design.ladder, [] if given is None else [given]
    if isinstance(given, list | tuple):
        amounts = bool(given) and not any(isinstance(each, str | list | tuple) for each in given)
        values = values if amounts and len(ladder.drugs) > 1 else list(given)
    doses = set()
    for value in values:
        try:
            dose = parse_dose(value, ladder)
        except ValueError as error:
            raise InputError(f"dose: {show(value)} {error}") from None
        if dose not in ladder.rows and not design.accepts_unplanned:
            raise InputError(
                f"dose: {show(value)} is not a dose of the design. Write an amount, not a level: "
                f"{listed(ladder.labels, 'or')}. To add a dose, amend the design first."
            )
        doses.add(dose)
    return sorted(doses, key=amounts_of)
