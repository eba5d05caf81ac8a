"""A piece of a simulation with arms: its trials are run, and only their sums are kept."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dosefind.arms.calendar import ArmsInTime
from dosefind.arms.engine import ArmsEngine
from dosefind.arms.expansion import ArmSafety, known_outcomes
from dosefind.arms.trials import Escalations, run_in_turns
from dosefind.core.arm_states import ArmStates, ended_in
from dosefind.core.arrays import Bools, Floats, Ints
from dosefind.core.decisions import Conclusion
from dosefind.core.errors import InputError
from dosefind.core.progress import Progress, part_of
from dosefind.core.states import States
from dosefind.design.arms import ArmsDesign
from dosefind.design.calendar import MAX_ARRIVALS, Calendar
from dosefind.numerics.threads import one_thread
from dosefind.planning.comparison import measures
from dosefind.policies.arms import StackedStates
from dosefind.simulation.expansion import Expanded, expand, expansion_sums
from dosefind.simulation.monte_carlo import Piece, Sums
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import BLOCK, uniforms
from dosefind.simulation.truth import Truth

WHOLE_TRIAL = ("all_correct", "any_overdose_selected", "sample_size", "total_dlts", "days")
MAX_PLACES = 2_000_000
"""For patients, in all the trials of a piece. It then takes about 200 MB."""
MAX_ARMS_IN_TIME = 5
"""The wait rule tries every outcome of the others' cohorts, so each arm about trebles the work."""


@dataclass(frozen=True, kw_only=True)
class ArmsSums:
    """Over some trials of one scenario."""

    arms: list[Sums]
    expansions: list[dict[str, Floats]]
    """Each arm's, under [expansion]."""
    whole: Floats
    """(2, `WHOLE_TRIAL`): sums, and sums of squares."""
    by_trial: Floats


def _most_treated(design: ArmsDesign) -> int:
    """Roughly, in all the escalations of one trial."""
    if design.is_timed:
        return sum(each.treated for each in _calendars(design))
    return sum(most_patients(arm.design) for arm in design.arms)


def _calendars(design: ArmsDesign) -> list[Calendar]:
    return [Calendar.of(arm.design, most_patients(arm.design)) for arm in design.arms]


def _arrivals(design: ArmsDesign) -> Iterator[int]:
    """Roughly the most in each arm. One that is behind another loses some while it waits."""
    calendars = _calendars(design)
    days = [each.treated * (each.accrual.gap or 0) for each in calendars]
    for arm, calendar, own in zip(design.arms, calendars, days, strict=True):
        waits = bool(arm.table.behind) and calendar.accrual.when_closed == "lost"
        lost = waits * (sum(days) - own) / (calendar.accrual.gap or 1)
        if calendar.arrivals + lost > MAX_ARRIVALS:
            raise InputError(
                f"{design.source}, arm.pace: about {lost:,.0f} patients could come to {arm.name} "
                f"while it waits behind another arm, and the limit is {MAX_ARRIVALS:,} in all. "
                "Bring the arms' paces closer."
            )
        yield calendar.arrivals + round(lost)


def room_for(design: ArmsDesign) -> int:
    """The trials in a piece. A design that cannot be simulated is refused here."""
    _most_treated(design)
    if not design.is_timed:
        return 8 * BLOCK
    if len(design.arms) > MAX_ARMS_IN_TIME:
        raise InputError(
            f"{design.source}, accrual.gap: {len(design.arms)} arms pass the limit of "
            f"{MAX_ARMS_IN_TIME} for calendar time. Simulate a copy of the design with fewer, or "
            "without [accrual], [backfill] and [followup]."
        )
    room = min(16 * BLOCK, MAX_PLACES // sum(_arrivals(design)))
    return min(room, BLOCK) if design.cost.monte_carlo else room


def engine_for(design: ArmsDesign) -> ArmsEngine:
    engine = ArmsEngine(design, design.rules_on(), rough=True)
    engine.expect(_most_treated(design))
    return engine


def _rates(design: ArmsDesign, truths: Sequence[Truth]) -> list[Floats]:
    """Each arm's, in one scenario."""
    pairs = zip(truths, design.arms, strict=True)
    return [truth.rates_for(arm.design.endpoint)[..., 0] for truth, arm in pairs]


@one_thread()
def sum_piece(
    design: ArmsDesign,
    truths: Sequence[Truth],
    seed: int,
    paired: int,
    piece: Piece,
    _: int | None,
    progress: Progress,
) -> list[ArmsSums]:
    """For each of the piece's scenarios. It has just one, unless it runs in calendar time."""
    truths, trials = [truth.take(piece.scenarios) for truth in truths], piece.trials
    engine, expands = engine_for(design), design.arms[0].design.expansion is not None
    first_part, found = part_of(progress, 0, 0.5 if expands else 1), []
    if design.is_timed:
        ended = ArmsInTime(design, engine, truths, trials, seed).run(first_part)
    else:
        ended = run_in_turns(design, engine, _rates(design, truths), trials, seed, first_part)
    for scenario in range(truths[0].scenarios):
        own = [truth.one(scenario) for truth in truths]
        some = ended.take(slice(scenario * len(trials), (scenario + 1) * len(trials)))
        sums = _sums(design, some, own, 0 if trials.start else paired)
        if expands:
            progress(0.5 + scenario / truths[0].scenarios / 2)
            expanded = expand_in_turn(design, engine, some, _rates(design, own), trials, seed)
            sums.expansions.extend(map(expansion_sums, some.endings, expanded, own))
        found.append(sums)
    return found


def _sums(design: ArmsDesign, ended: Escalations, truths: Sequence[Truth], kept: int) -> ArmsSums:
    sums, figures = [], []
    for arm, truth, own in zip(design.arms, truths, ended.endings, strict=True):
        # An arm that its gate kept shut has selected no dose, and is counted only as that.
        own = replace(own, conclusion=np.where(own.dose < 0, Conclusion.TOO_TOXIC, own.conclusion))
        sums.append(Sums.of(own, np.arange(len(own.dose)), truth, most_patients(arm.design)))
        figures.append(own.figures(truth))
    whole = np.array(
        [
            np.all([each.correct for each in figures], axis=0),
            np.any([each.selected_by_band[2] for each in figures], axis=0),
            np.sum([each.sample_size for each in figures], axis=0),
            np.sum([each.total_dlts for each in figures], axis=0),
            np.max([each.days for each in figures], axis=0),
        ]
    )
    return ArmsSums(
        arms=sums,
        expansions=[],
        whole=np.array([whole.sum(axis=1), np.square(whole).sum(axis=1)]),
        by_trial=np.array([measures(each)[:, :kept] for each in figures], np.float32),
    )


def expand_in_turn(
    design: ArmsDesign,
    engine: ArmsEngine,
    ended: Escalations,
    rates: Sequence[Floats],
    trials: range,
    seed: int,
) -> list[Expanded]:
    """Once every escalation is over, each arm expands to its end, in the design's order.

    As at a meeting, an arm's selected dose also rests on the expansions before its own.
    """
    states, found = list(ended.states), []
    rules = filter(None, (arm.design.expansion for arm in design.arms))
    later = sum(rule.patients * len(rule.doses) for rule in rules)
    engine.expect(_most_treated(design) + later)

    def is_safe(policy: ArmSafety, who: Ints, tallies: Ints, dose: Ints) -> Bools:
        arms: list[States] = [each.take(who) for each in states]
        arms[policy.arm or 0] = replace(arms[policy.arm or 0], tallies=tallies, current=dose)
        return np.asarray(engine.decide_by(policy, known_outcomes(arms)).dose == dose)

    for index, (arm, endings) in enumerate(zip(design.arms, ended.endings, strict=True)):
        if index:
            endings = replace(endings, dose=engine.decide(index, StackedStates.of(states)).dose)
        whole = engine.policies[index]
        safe = partial(is_safe, ArmSafety(whole.stack, whole.rules, index))
        draw = partial(uniforms, seed, trials=trials, arm=index)
        found.append(expanded := expand(arm.design, safe, endings, rates[index], draw))
        both_parts = replace(states[index], tallies=expanded.tallies)
        states[index] = ArmStates.of(both_parts, ended_in(both_parts), expanded.crossed)
    return found
