"""Trials run one patient at a time through `recommend`, to hold simulation against."""

from collections import Counter
from math import comb

import numpy as np

import dosefind
from dosefind.core.states import States
from dosefind.engine.batch import Engine


def every_trial(design):
    """Each course of a trial: its cohorts (row, size, DLTs), the chance of their sizes, its end."""
    design = dosefind.load_design(design)
    most = design.stop.max_patients

    def follow(cohorts, chance):
        text = " ".join(f"{row + 1}{'T' * y}{'N' * (n - y)}" for row, n, y in cohorts)
        result = dosefind.recommend(design, text or None)
        if result.action == "stop":
            yield cohorts, chance, result
            return
        sizes = {design.cohort_size: 1}
        if design.accrual and design.accrual.cohort_sizes:
            accrual = design.accrual
            sizes = dict(zip(accrual.cohort_sizes, accrual.cohort_probabilities, strict=True))
        if design.run_in and "T" not in text:
            sizes = {design.run_in: 1}
        fitted = Counter()
        for size, share in sizes.items():
            fitted[min(size, most - sum(n for _, n, _ in cohorts))] += share
        for size, share in fitted.items():
            for dlts in range(size + 1):
                cohort = (design.doses.index(result.dose), size, dlts)
                yield from follow([*cohorts, cohort], chance * share)

    return list(follow([], 1.0))


def probability(cohorts, truth):
    return np.prod([comb(n, y) * truth[d] ** y * (1 - truth[d]) ** (n - y) for d, n, y in cohorts])


def simulated_states(design, trials, seed):
    """Each distinct history in simulated trials, and what the simulation did next.

    That is the next dose's level, or "stop" with the selected dose and the conclusion.
    """
    listed = dosefind.simulate(design, trials=trials, seed=seed).trials_frame()
    found = {}
    for outcomes, dose, conclusion in listed[["outcomes", "selected", "conclusion"]].to_numpy():
        cohorts = outcomes.split()
        for number in range(1, len(cohorts)):
            found[" ".join(cohorts[:number])] = int(cohorts[number].strip("NT"))
        found[outcomes] = ("stop", None if np.isnan(dose) else dose, conclusion)
    return found


def differences(design, histories, nearest, others):
    """Where `recommend` differs, among the states nearest a cutoff and a spread of the others."""
    distinct = {}
    for text in histories:
        cohorts = [(c.strip("NT"), c.count("T"), c.count("N")) for c in text.split()]
        totals = np.zeros((2, len(design.doses)), dtype=int)
        for level, dlts, without in cohorts:
            totals[:, int(level) - 1] += dlts + without, dlts
        level, dlts, without = cohorts[-1]
        toxic = dlts / (dlts + without) >= design.target
        distinct[(*totals.ravel().tolist(), int(level) - 1, toxic)] = text
    columns, doses = np.array(list(distinct)).T, len(design.doses)
    tallies = columns[:-2].reshape(2, doses, -1)
    states = States(tallies=tallies, current=columns[-2], toxic_cohort=columns[-1] > 0)
    texts = np.array(list(distinct.values()))[Engine(design).decide(states).margin.argsort()]
    found = []
    for text in [*texts[:nearest], *texts[nearest :: max(len(texts) // others, 1)]]:
        advice = dosefind.recommend(design, str(text)).advice
        live = tuple(advice) if advice.action == "stop" else design.doses.index(advice.dose) + 1
        if live != histories[text]:
            found.append((text, live, histories[text]))
    return found
