"""Random trials with arms. The arms take turns, and every outcome is known before the next cohort.

At its turn an arm is decided on all the patients so far, as a meeting would decide it. One that
waits misses the turn, and one that stops has no more. A trial ends when no arm can go on.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dosefind.arms.engine import ArmsEngine
from dosefind.core.arm_states import ArmStates, Ended, ended_by
from dosefind.core.arrays import Floats, Ints
from dosefind.core.decisions import Decisions, Status
from dosefind.core.progress import Progress, silent
from dosefind.core.states import States
from dosefind.design.arms import ArmsDesign
from dosefind.policies.arms import StackedStates
from dosefind.simulation.metrics import Endings
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import Use, uniforms


def turns(design: ArmsDesign) -> Iterator[int]:
    """Arms without end. A turn comes round in the time that an arm takes to fill a cohort."""
    gaps = [arm.design.cohort_size / arm.table.pace for arm in design.arms]
    queue = [(0.0, index, 0) for index in range(len(gaps))]
    while True:
        _, index, had = queue[0]
        heapq.heapreplace(queue, (round((had + 1) * gaps[index], 9), index, had + 1))
        yield index


@dataclass(frozen=True, kw_only=True)
class Escalations:
    """How each arm ended, in some trials. Every outcome is known."""

    states: Sequence[States]
    endings: Sequence[Endings]

    def take(self, trials: slice) -> "Escalations":
        return Escalations(
            states=[each.take(trials) for each in self.states],
            endings=[each.take(trials) for each in self.endings],
        )


def run_in_turns(
    design: ArmsDesign,
    engine: ArmsEngine,
    rates: Sequence[Floats],
    trials: range,
    seed: int,
    progress: Progress = silent,
) -> Escalations:
    """These trials in one scenario. `rates` has each arm's, with the doses last."""
    plans, count = [arm.design.plan for arm in design.arms], len(trials)
    most, accrual = (
        [most_patients(arm.design) for arm in design.arms],
        design.arms[0].design.accrual,
    )

    def numbers(use: Use) -> list[Floats]:
        return [uniforms(seed, use, trials, own, arm=arm) for arm, own in enumerate(most)]

    tolerances, size_draws = numbers(Use.TOLERANCE), numbers(Use.COHORT_SIZE) if accrual else []
    treated, ended = np.zeros((2, len(plans), count), dtype=int)
    states: list[States] = [*map(ArmStates.of, design.beginning(count).arms, ended)]
    last = [engine.decide(0, design.beginning()).take(treated[0]) for _ in plans]
    decided = np.zeros((len(plans), count), dtype=bool)
    """Is `last` the arm's decision on the trial as it now stands?"""

    def decide(arm: int, some: Ints) -> Decisions:
        found = engine.decide(arm, StackedStates.of([each.take(some) for each in states]))
        last[arm].put(some, found)
        decided[arm, some] = True
        return found

    for arm in turns(design):
        open_ = ~decided & (ended == int(Ended.NO))
        if not open_.any():
            break
        if not len(some := open_[arm].nonzero()[0]):
            continue
        progress(float(treated.sum() / count / sum(most)))
        found, plan = decide(arm, some), plans[arm]
        if len(stops := found.stops.nonzero()[0]):
            ended[arm, some[stops]] = ended_by(found.take(stops))
            decided[:, some[ended[arm, some] == int(Ended.TOO_TOXIC)]] = False  # It bars more now.
        going = ~found.stops & (found.status != Status.WAIT)
        if not len(some := some[going]):
            continue
        dose = found.dose[going]
        drawn = accrual.sizes(size_draws[arm][treated[arm, some], some]) if accrual else None
        size = plan.next_size(states[arm].take(some), dose, drawn)
        rate = rates[arm][..., dose].astype(np.float32)
        shown = np.zeros((len(plan.endpoint.tallies) - 1, len(some)), np.int16)
        for member in range(int(size.max())):
            place = np.minimum(treated[arm, some] + member, most[arm] - 1)
            shown += np.array(plan.endpoint.draw(tolerances[arm][place, some], rate)) & (
                member < size
            )
        states[arm].put(some, states[arm].after(some, dose, np.vstack([size, shown]), plan.target))
        treated[arm, some] += size
        decided[:, some] = False
    for arm in range(len(plans)):  # An arm that has stopped selects on all the trial's data.
        if len(some := (~decided[arm]).nonzero()[0]):
            decide(arm, some)
    return Escalations(states=states, endings=[*map(Endings.of, states, last)])
