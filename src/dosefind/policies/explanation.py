"""Decisions and rules in words that a clinician can read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dosefind.core.ladder import Ladder
from dosefind.core.order import action
from dosefind.core.states import Conclusion, States, Status, Summaries
from dosefind.core.wording import count, percent, setting
from dosefind.rules.choice import CLOSE
from dosefind.rules.limit import joint_slack
from dosefind.rules.step_limits import current_in_words
from dosefind.rules.stopping import StopStatus, describe_full

if TYPE_CHECKING:
    from dosefind.policies.model_based import Rulebook, Trace


class Exclusion(NamedTuple):
    key: str
    """The key in [limits] of the rule that bars a dose; or `start`, `unplanned` or `too_toxic`."""
    reason: str


class Explanation(NamedTuple):
    reason: str
    exclusions: tuple[tuple[Exclusion, ...], ...]
    """For each dose; empty for one that is eligible."""
    stops: tuple[StopStatus, ...]


class Clause(NamedTuple):
    stage: str
    """start, safety, too toxic, ceiling, floor, choice, enough or full."""
    key: str
    text: str


_MOVES = {"escalate": "Escalate to", "stay": "Stay at", "de-escalate": "De-escalate to"}
_COMBINATIONS = {
    "average": "The models are averaged, with their posterior probabilities as weights.",
    "select": "Every summary and rule uses the most probable model alone.",
    "prior": "The models are averaged with their prior weights, which are not updated.",
}


def explain(book: "Rulebook", state: States, summaries: Summaries, work: "Trace") -> Explanation:
    exclusions = tuple(map(tuple, excluded(book, state, summaries, work)))
    stops = tuple(_stops(book, state, summaries, work))
    return Explanation(
        " ".join(_reason(book, state, summaries, work, exclusions)), exclusions, stops
    )


def excluded(
    book: "Rulebook", state: States, summaries: Summaries, work: "Trace"
) -> list[list[Exclusion]]:
    ladder, why = book.ladder, work.decisions.why[0]
    found: list[list[Exclusion]] = [[] for _ in ladder.doses]
    for limit in book.limits:
        if (why == Status.START and limit.stage != "safety") or not limit.binds(state):
            continue
        fails = (
            joint_slack([limit.slack(state, summaries)], state.dlts.shape, work.caution)[:, 0] < 0
        )
        if not fails.any():
            continue
        if limit.stage == "floor":
            fails &= ~work.eligible[:, 0]
        # A dose above an unsafe one takes the reason of the nearest that fails.
        causes = ladder.at_most & fails[:, None] if limit.stage == "safety" else np.diag(fails)
        nearest = (causes * np.arange(1, len(ladder) + 1)[:, None]).max(axis=0) - 1
        for row, cause in enumerate(nearest.tolist()):
            if cause >= 0:
                found[row].append(Exclusion(limit.key, limit.reason(cause, state, summaries)))
    for row in range(len(ladder)):
        if not ladder.planned[row] and not work.eligible[row, 0]:
            found[row].append(Exclusion("unplanned", "it is not one of the design's doses"))
        elif why == Status.START and row == work.decisions.dose[0]:
            found[row].clear()
        elif why == Status.START:
            found[row].append(
                Exclusion("start", f"the trial starts at {ladder.label(book.plan.start)}")
            )
        elif why == Status.TOO_TOXIC and book.stop.too_toxic:
            found[row].append(
                Exclusion("too_toxic", book.stop.too_toxic.reason(book.plan, summaries))
            )
    return found


def _reason(
    book: "Rulebook",
    state: States,
    summaries: Summaries,
    work: "Trace",
    exclusions: tuple[tuple[Exclusion, ...], ...],
) -> Iterator[str]:
    plan, ladder = book.plan, book.ladder
    row, why = int(work.decisions.dose[0]), work.decisions.why[0]
    label = ladder.labels[row]
    if why == Status.START:
        yield f"Start at {label}, the design's starting dose: no patient has been treated."
    elif why == Status.TOO_TOXIC and book.stop.too_toxic:
        rule = book.stop.too_toxic
        yield f"Stop with no dose: {rule.reason(plan, summaries)},"
        yield f"and the limit is {setting(rule.probability)}."
    elif why == Status.NONE_SAFE:
        lowest = exclusions[ladder.bottom[0]][0]
        yield f"Stop with no dose, as every dose is barred: {lowest.reason}."
    elif row < 0:
        yield "Stop with no dose: the trial is full, and every dose given is barred."
    elif why == Status.CONTINUE:
        move = _MOVES[action(ladder, int(state.last_dose[0]), row)]
        if work.eligible.sum() == 1:
            yield f"{move} {label}, the only dose that the rules allow."
        else:
            yield f"{move} {label}: of the doses that the rules allow,"
            yield f"{book.select.merit(row, plan, summaries)}."
        yield from untested_dose(ladder, state)
        yield from _other_doses(book, state, summaries, row, exclusions)
    else:
        yield from _selection(book, state, summaries, work)


def untested_dose(ladder: Ladder, state: States) -> Iterator[str]:
    """A sentence, if the rules do not count from the last dose given."""
    if state.current[0] != state.last_dose[0]:
        yield (
            f"No patient at {ladder.labels[state.last_dose[0]]} is evaluated or pending, so the "
            f"rules count from {current_in_words(ladder, state)}."
        )


def _other_doses(
    book: "Rulebook",
    state: States,
    summaries: Summaries,
    chosen: int,
    exclusions: tuple[tuple[Exclusion, ...], ...],
) -> Iterator[str]:
    """The doses that a committee will ask about: one that the trial leaves for a lower, a close
    runner-up, the first above that is barred, and one below from which a floor holds it up."""
    ladder, current = book.ladder, int(state.last_dose[0])
    score = book.select.score(book.plan, summaries)[:, 0]
    rivals = [row for row in range(len(ladder)) if not exclusions[row] and row != chosen]
    falls = not ladder.at_most[current, chosen]
    roles = {current: ", the current dose,"} if falls else {}
    if rivals and score[chosen] - score[rivals].max() <= CLOSE:
        runner_up = rivals[int(score[rivals].argmax())]
        also = "the current dose and " if runner_up == current else ""
        roles[runner_up] = f", {also}a close runner-up,"
    planned = ladder.planned.nonzero()[0].tolist()
    higher = [row for row in planned if row != chosen and ladder.at_most[chosen, row]]
    if falls:  # On the way down, only the next one up is of interest.
        higher = [row for row in higher if ladder.at_most[higher, row].sum() == 1]
    floors = {limit.key for limit in book.limits if limit.stage == "floor"}
    under = [low for low, high in ladder.steps if high == chosen and exclusions[low]]
    barred_above = [row for row in higher if exclusions[row]]
    held_up = [row for row in under if {each.key for each in exclusions[row]} <= floors]
    for row in (*barred_above[:1], *[row for row in held_up if score[row] > score[chosen]][:1]):
        roles.setdefault(row, "")
    for row, role in roles.items():
        if exclusions[row]:
            reasons = "; and ".join(exclusion.reason for exclusion in exclusions[row])
            yield f"{ladder.labels[row]}{role} is barred: {reasons}."
        else:
            risks = [limit.allowance(row, summaries) for limit in book.limits]
            within = "".join(f" ({risk})" for risk in risks if risk)
            standing = book.select.standing(row, book.plan, summaries)
            yield f"{ladder.labels[row]}{role} is still allowed{within}, but {standing}."


def _selection(
    book: "Rulebook", state: States, summaries: Summaries, work: "Trace"
) -> Iterator[str]:
    plan, decisions = book.plan, work.decisions
    row = int(decisions.dose[0])
    yield f"Stop and select {book.ladder.labels[row]}:"
    among = "the doses that the rules allow"
    if decisions.why[0] == Status.ENOUGH:
        met = (s for s in _stops(book, state, summaries, work) if s.key == "enough" and s.met)
        yield f"the trial has enough evidence, with {next(met).present}."
    else:
        yield f"the trial is full, with {count(int(state.given.sum()), 'patient')}."
        among = _final_candidates(book, state, row) or among
    yield f"Of {among}, {book.select.merit(row, plan, summaries)}."
    if decisions.conclusion[0] == Conclusion.NOT_REACHED:
        mean = percent(summaries.mean[row, 0], near=[plan.interval[0]])
        yield f"The MTD was not reached: its posterior mean DLT rate ({mean}) is under the target"
        yield "interval, and no DLT was seen above it."
    elif decisions.conclusion[0] == Conclusion.NOT_ESTABLISHED:
        known = count(int(state.evaluated[row, 0]), "known outcome")
        yield f"It is not established as the MTD: it has {known}, and that takes"
        yield f"{book.select.min_patients}."


def _final_candidates(book: "Rulebook", state: States, row: int) -> str | None:
    select = book.select
    if select.final == "tried" and state.evaluated[row, 0] >= select.well_tried > 1:
        return f"the doses that have at least {select.well_tried} known outcomes and are not barred"
    return {
        "tried": "the doses that were given and are not barred",
        "any": "the doses that are not barred",
    }.get(select.final)


def _stops(
    book: "Rulebook", state: States, summaries: Summaries, work: "Trace"
) -> Iterator[StopStatus]:
    plan, stop, chosen = book.plan, book.stop, work.chosen.row
    why = work.decisions.why[0]
    if stop.too_toxic:
        present = stop.too_toxic.reason(plan, summaries)
        yield StopStatus(
            "too_toxic", stop.too_toxic.describe(plan), present, bool(why == Status.TOO_TOXIC)
        )
    for enough in stop.enough:
        present, met = "no dose is chosen", False
        if chosen[0] >= 0 and why not in (Status.START, Status.TOO_TOXIC):
            present = enough.present(plan, state, summaries, chosen)
            met = bool(enough.slack(plan, state, summaries, chosen)[0] >= work.caution)
            if met and work.held_down[0]:
                present, met = f"{present}; but a ceiling is holding the choice down", False
        yield StopStatus("enough", enough.describe(plan), present, met)
    if plan.max_patients:
        given = int(state.given.sum())
        rule = describe_full(plan.max_patients, book.select)
        yield StopStatus("max_patients", rule, count(given, "patient"), given >= plan.max_patients)


def describe(book: "Rulebook") -> list[Clause]:
    plan, stop = book.plan, book.stop

    def limits(stage: str) -> list[Clause]:
        return [
            Clause(stage, rule.key, rule.describe()) for rule in book.limits if rule.stage == stage
        ]

    sizes = f"Cohorts have {count(plan.cohort_size, 'patient')}"
    sizes += f", or {plan.run_in} until the first DLT." if plan.run_in else "."
    clauses = [
        Clause("start", "start", f"The trial starts at {plan.ladder.label(plan.start)}. {sizes}")
    ]
    if safety := limits("safety"):
        clauses += [
            *safety,
            Clause(
                "too toxic", "none_safe", "The trial stops with no dose if every dose is barred."
            ),
        ]
    if stop.too_toxic:
        clauses.append(Clause("too toxic", "too_toxic", stop.too_toxic.describe(plan)))
    clauses += [
        *limits("ceiling"),
        *limits("floor"),
        Clause("choice", "rule", book.select.describe(plan)),
    ]
    clauses += [Clause("enough", "enough", enough.describe(plan)) for enough in stop.enough]
    if plan.max_patients:
        clauses.append(
            Clause("full", "max_patients", describe_full(plan.max_patients, book.select))
        )
    return clauses


def describe_combining(combine: str) -> str:
    return _COMBINATIONS[combine]
