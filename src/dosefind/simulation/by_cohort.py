"""Random trials in which every outcome is known before the next cohort.

The trials of all scenarios advance in step. Each is only a pointer to its state, and trials revisit
states so often that few of them need a decision of their own.
"""

from dataclasses import replace
from functools import reduce
from math import prod

import numpy as np

from dosefind.core.arrays import Floats
from dosefind.core.progress import Progress
from dosefind.engine.batch import Engine
from dosefind.simulation.batch import Batch, Patients
from dosefind.simulation.metrics import Endings
from dosefind.simulation.sample_size import most_patients
from dosefind.simulation.streams import Use, uniforms

MAX_SPARSENESS = 100
"""With more possible outcomes than this for each trial, sorting beats marking those that occur."""


def run_by_cohort(
    engine: Engine, rates: Floats, trials: range, seed: int, keep: bool, progress: Progress
) -> Batch:
    """These trials under each column of `rates`. `keep` asks for the patients too."""
    design, plan = engine.design, engine.design.plan
    most, (doses, scenarios), count = most_patients(design), rates.shape[-2:], len(trials)
    tolerances = uniforms(seed, Use.TOLERANCE, trials, most).ravel()
    accrual = design.accrual if design.accrual and design.accrual.size_chances else None
    size_draws = uniforms(seed, Use.COHORT_SIZE, trials, most).ravel() if accrual else tolerances
    flat_rates = rates.swapaxes(-1, -2).astype(np.float32).reshape(*rates.shape[:-2], -1)

    # For each trial still going: which it is, its state, its next random number and its scenario.
    who = np.arange(scenarios * count)
    state, cursor, curve = np.zeros_like(who), who % count, who // count * doses
    places, ended = np.empty_like(who), list[Endings]()
    patients = Patients.none(most, len(who)) if keep else None
    if patients and design.efficacy:
        patients = replace(patients, response=np.zeros_like(patients.dlt))
    states, endpoint = plan.beginning(dtype=np.int16), plan.endpoint
    lots: Floats | None = None
    for cohort in range(most + 1):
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
            sizes = np.stack(
                [plan.next_size(states, decisions.dose, size) for size in options], axis=1
            ).ravel()
            move = state * len(options) + options.searchsorted(accrual.sizes(size_draws[cursor]))
            per_state = len(options)
        else:
            sizes, move, per_state = plan.next_size(states, decisions.dose), state, 1
        choices = decisions.dose.repeat(per_state)
        if decisions.rival is not None:
            lots = uniforms(seed, Use.LOT, trials, most).ravel() if lots is None else lots
            choices = np.column_stack([choices, decisions.rival.repeat(per_state)]).ravel()
            sizes, move, per_state = sizes.repeat(2), 2 * move + (lots[cursor] < 0.5), 2 * per_state
        size, dose = sizes.take(move), choices.take(move)
        rate = flat_rates.take(curve + dose, axis=-1)
        fewest, widest = int(size.min()), int(size.max())
        shown = np.zeros((len(endpoint.tallies) - 1, len(who)), np.int16)
        for member in range(widest):
            drawn = endpoint.draw(tolerances[member * count :].take(cursor, mode="clip"), rate)
            for tally, adds in zip(shown, drawn, strict=True):
                tally += adds if member < fewest else adds & (member < size)
            if patients:
                there = member < size
                cell = cursor[there] // count + member, who[there]
                patients.dose[cell], patients.dlt[cell] = dose[there], drawn[0][there]
                patients.cohort[cell] = cohort
                if patients.response is not None:
                    patients.response[cell] = drawn[1][there]
        cursor += widest * count if fewest == widest else size * count

        # Number the outcomes that occurred, and make one new state for each.
        shape = (len(sizes), *[widest + 1] * len(shown))
        outcome = reduce(lambda number, tally: number * (widest + 1) + tally, shown, move)
        if (possible := prod(shape)) <= MAX_SPARSENESS * len(outcome):
            occurred = np.zeros(possible, dtype=bool)
            occurred[outcome] = True
            outcomes = slots = occurred.nonzero()[0]
        else:
            outcomes, outcome = np.unique(outcome, return_inverse=True)
            slots = np.arange(possible := len(outcomes))
        moves, *seen = np.unravel_index(outcomes, shape)
        parents, tallies = moves // per_state, np.array([sizes[moves], *seen])
        children = states.after(parents, choices[moves], tallies, plan.target)
        leads_to = np.empty(possible, dtype=int)
        states, leads_to[slots] = children.distinct()
        state = leads_to.take(outcome)
    return Batch(
        endings=Endings.joined(ended), places=places.reshape(scenarios, count), patients=patients
    )
