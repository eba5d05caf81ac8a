"""The wait rule, checked by writing outcomes into the pending records and analysing each result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod

import dosefind
from dosefind.core.ladder import Dose
from dosefind.core.trial import Record, Trial
from dosefind.engine.advice import Advice
from dosefind.verification.check import Basis, Check
from dosefind.verification.subject import Subject

MAX_WAYS = 64
"""With more ways than this, or an eighth of it for a sampled model, only the extremes are tried."""


def check_waiting(subject: Subject) -> Iterator[Check]:
    result, design, trial = subject.result, subject.design, subject.result.trial
    sizes: Counter[tuple[Dose, int | None]] = Counter()
    for record in trial.records:
        if record.pending and not record.backfill:
            sizes[record.dose, record.cohort] += record.pending
    # Adaptive weights of patients who stay in follow-up would rest on onsets made up here.
    adaptive = design.followup is not None and design.followup.weight == "adaptive"
    if not sizes or (adaptive and any(r.pending and r.backfill for r in trial.records)):
        return
    known, waits = subject.advised, result.action == "wait"
    if design.followup and known.action != "stop":
        basis = Basis("With follow-up weights, only a stop waits for pending outcomes")
        yield basis.words("decision", "The wait rule", "go on", "wait" if waits else "go on")
        return
    most = MAX_WAYS // 8 if any(model.sampled for model in design.models) else MAX_WAYS
    complete = prod(size + 1 for size in sizes.values()) <= most
    choices = (range(size + 1) for size in sizes.values())
    ways = list(product(*choices)) if complete else [(0,) * len(sizes), tuple(sizes.values())]

    def after(dlts: tuple[int, ...]) -> Advice:
        return dosefind.recommend(
            design, _resolved(trial, dict(zip(sizes, dlts, strict=True)))
        ).advice

    stands = all(after(dlts)[:2] == known[:2] for dlts in ways)
    if complete or not (stands and waits):
        tried = f"all {len(ways)} ways" if complete else "the two extreme ways"
        basis = Basis(f"A fresh analysis for {tried} in which the pending outcomes could resolve")
        words = ("go on" if stands else "wait"), ("wait" if waits else "go on")
        yield basis.words("decision", "The wait rule", *words)


def _resolved(trial: Trial, dlts: dict[tuple[Dose, int | None], int]) -> Trial:
    kept = [r if r.backfill else r._replace(pending=0) for r in trial.records]
    added = []
    for record in trial.records:
        if record.pending and not record.backfill:
            key = record.dose, record.cohort
            taken = min(dlts[key], record.pending)
            dlts[key] -= taken
            added.append(Record(record.dose, record.pending, taken, cohort=record.cohort))
    return replace(trial, records=(*kept, *added))
