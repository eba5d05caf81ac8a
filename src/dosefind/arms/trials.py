"""Random trials with arms. The arms take turns, and every outcome is known before the next cohort.

At its turn an arm is decided on all the patients so far, as a meeting would decide it. One that
waits misses the turn, and one that stops has no more. A trial ends when no arm can go on.
"""

import heapq
from collections.abc import Iterator, Sequence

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
from dosefind.simulation.sample_size import MAX_SIMULATED_PATIENTS, most_patients
from dosefind.simulation.streams import Use, uniforms


def turns(design: ArmsDesign) -> Iterator[int]:
    """Arms without end. A turn comes round in the time that an arm takes to fill a cohort."""
    gaps = [arm.design.cohort_size / arm.table.pace for arm in design.arms]
    queue = [(0.0, index, 0) for index in range(len(gaps))]
    while True:
        _, index, had = queue[0]
        heapq.heapreplace(queue, (round((had + 1) * gaps[index], 9), index, had + 1))
        yield index


def run_trials(
    design: ArmsDesign,
    rates: Sequence[Floats],
    trials: range,
    seed: int,
    progress: Progress = silent,
) -> list[Endings]:
    """How each arm ended in these trials. `rates` has each arm's, with the doses last."""
    plans, count = [arm.design.plan for arm in design.arms], len(trials)
    most = [most_patients(arm.design) for arm in design.arms]
    engine = ArmsEngine(design, design.rules_on(), rough=True)
    engine.expect(sum(most))
    tolerances = [
        uniforms(seed, Use.TOLERANCE, trials, own, index * MAX_SIMULATED_PATIENTS)
        for index, own in enumerate(most)
    ]
    treated, ended = np.zeros((2, len(plans), count), dtype=int)
    states: list[States] = [*map(ArmStates.of, design.beginning(count).arms, ended)]
    last = [engine.decide(0, design.beginning()).take(treated[0]) for _ in plans]
    decided = np.zeros((len(plans), count), dtype=bool)
    """Is `last` the arm's decision on the trial as it now stands?"""

    def decide(arm: int, some: Ints) -> Decisions:
        found = engine.decide_distinct(arm, StackedStates.of([each.take(some) for each in states]))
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
            decided[:, some[stops]] = False
        going = ~found.stops & (found.status != Status.WAIT)
        if not len(some := some[going]):
            continue
        dose = found.dose[going]
        size = plan.next_size(states[arm].take(some), dose)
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
    return [Endings.of(*each) for each in zip(states, last, strict=True)]
