"""Random trials in which every outcome is known before the next cohort.

The trials of all scenarios advance in step. Each is only a pointer to its state, and trials revisit
states so often that few of them need a decision of their own.
"""

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.progress import Progress
from dosefind.engine.batch import Engine
from dosefind.simulation.batch import Batch, Patients
from dosefind.simulation.frontier import Frontier, most_patients, next_sizes
from dosefind.simulation.metrics import Endings
from dosefind.simulation.streams import Use, uniforms


def run_by_cohort(
    engine: Engine, rates: Floats, trials: range, seed: int, keep: bool, progress: Progress
) -> Batch:
    """These trials under each column of `rates`. `keep` asks for the patients too."""
    design, plan = engine.design, engine.design.plan
    most, (doses, scenarios), count = most_patients(design), rates.shape, len(trials)
    tolerances = uniforms(seed, Use.TOLERANCE, trials, most).ravel()
    accrual = design.accrual if design.accrual and design.accrual.size_chances else None
    size_draws = uniforms(seed, Use.COHORT_SIZE, trials, most).ravel() if accrual else tolerances
    flat_rates = rates.T.astype(np.float32).ravel()

    # For each trial still going: which it is, its state, its next random number and its scenario.
    who = np.arange(scenarios * count)
    state, cursor, curve = np.zeros_like(who), who % count, who // count * doses
    places, ended = np.empty_like(who), list[Endings]()
    patients = Patients.none(most, len(who)) if keep else None
    frontier = Frontier.start(doses)
    for cohort in range(most + 1):
        states = frontier.states
        decisions = engine.decide(states)
        if (stops := decisions.stops).any():
            numbers = sum(len(part.dose) for part in ended) + stops.cumsum() - 1
            ended.append(Endings.of(states, decisions).take(stops.nonzero()[0]))
            over = stops.take(state)
            places[who[over]] = numbers.take(state[over])
            if stops.all():
                break
            going = ~over
            who, state, cursor, curve = who[going], state[going], cursor[going], curve[going]
        progress(int(cursor[0]) // count / most)

        if accrual:
            options = np.array(list(accrual.size_chances))
            sizes = np.stack([next_sizes(plan, states, size) for size in options], axis=1).ravel()
            move = state * len(options) + options.searchsorted(accrual.sizes(size_draws[cursor]))
            per_state = len(options)
        else:
            sizes, move, per_state = next_sizes(plan, states), state, 1
        size, dose = sizes.take(move), decisions.dose.take(state)
        rate = flat_rates.take(curve + dose)
        fewest, widest = int(size.min()), int(size.max())
        dlts = np.zeros(len(who), np.int16)
        for member in range(widest):
            dlt = tolerances[member * count :].take(cursor, mode="clip") < rate
            dlts += dlt if member < fewest else dlt & (member < size)
            if patients:
                there = member < size
                cell = cursor[there] // count + member, who[there]
                patients.dose[cell], patients.dlt[cell] = dose[there], dlt[there]
                patients.cohort[cell] = cohort
        cursor += widest * count if fewest == widest else size * count

        # Number the outcomes that occurred, and make one new state for each.
        outcome = move * (widest + 1) + dlts
        occurred = np.zeros(len(sizes) * (widest + 1), dtype=bool)
        occurred[outcome] = True
        outcomes = occurred.nonzero()[0]
        moves, seen = np.divmod(outcomes, widest + 1)
        parents = moves // per_state
        children = frontier.after(plan, parents, decisions.dose[parents], sizes[moves], seen)
        leads_to = np.empty(len(occurred), dtype=int)
        frontier, leads_to[outcomes] = children.merged()
        state = leads_to.take(outcome)
    return Batch(Endings.joined(ended), places.reshape(scenarios, count), patients)
