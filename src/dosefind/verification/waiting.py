"""The wait rule, checked by writing outcomes into the pending records and analysing each result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from typing import TypeAlias

import dosefind
from dosefind.core.ladder import Dose
from dosefind.core.trial import Response, Trial
from dosefind.engine.advice import Advice
from dosefind.verification.check import Basis, VerificationCheck
from dosefind.verification.subject import Subject

MAX_WAYS = 64
"""With more ways than this, or an eighth of it for a sampled model, only the extremes are tried."""

_Group: TypeAlias = tuple[Dose, int | None, bool]
"""Patients whom the rules cannot tell apart: their dose, their cohort, and are they backfill?"""


def check_waiting(subject: Subject) -> Iterator[VerificationCheck]:
    result, design, trial = subject.result, subject.design, subject.result.trial
    known, waits = subject.advised, result.action == "wait"
    awaited = [r for r in trial.records if r.pending and (known.action == "stop" or not r.backfill)]
    sizes: Counter[_Group] = Counter()
    for record in awaited:
        sizes[record.dose, record.cohort, record.backfill] += record.pending
    if (
        design.efficacy
        and known.action == "stop"
        and known.conclusion != "too-toxic"
        and any(r.response == "pending" for r in trial.records)
    ):
        yield from _check_late_responses(subject)
        return
    if not sizes:
        return
    if design.policy.reads_pending and known.action != "stop":
        return  # The design's own rule for waiting is checked with its moves.
    if design.followup and known.action != "stop":
        basis = Basis("With follow-up weights, only a stop waits for pending outcomes")
        yield basis.words("decision", "The wait rule", "go on", "wait" if waits else "go on")
        return
    most = MAX_WAYS // 8 if design.cost.monte_carlo else MAX_WAYS
    outcomes = {group: possible(size, design.uses_grades) for group, size in sizes.items()}
    complete = prod(map(len, outcomes.values())) <= most
    extremes = [((0, 0),) * len(sizes), tuple((size, 0) for size in sizes.values())]
    ways = list(product(*outcomes.values())) if complete else extremes

    def after(events: tuple[tuple[int, int], ...]) -> Advice:
        return dosefind.recommend(
            design, with_outcomes(trial, dict(zip(sizes, events, strict=True)))
        ).advice

    stands = all(after(dlts) == known for dlts in ways)
    if complete or not (stands and waits):
        tried = f"all {len(ways)} ways" if complete else "the two extreme ways"
        basis = Basis(f"A fresh analysis for {tried} in which the pending outcomes could resolve")
        words = ("go on" if stands else "wait"), ("wait" if waits else "go on")
        yield basis.words("decision", "The wait rule", *words)


def _check_late_responses(subject: Subject) -> Iterator[VerificationCheck]:
    """A stop that is given must hold if every pending response is yes, and if none is."""
    result, trial = subject.result, subject.result.trial
    late = [place for place, record in enumerate(trial.records) if record.response == "pending"]
    answers: tuple[Response, ...] = ("yes", "no")
    complete = 2 ** len(late) <= MAX_WAYS and all(trial.records[i].treated == 1 for i in late)
    ways = (
        list(product(answers, repeat=len(late)))
        if complete
        else [(a,) * len(late) for a in answers]
    )
    stands = True
    for way in ways:
        records = list(trial.records)
        for place, answer in zip(late, way, strict=True):
            records[place] = records[place]._replace(response=answer)
        then = dosefind.recommend(subject.design, replace(trial, records=tuple(records)))
        stands &= then.advice == subject.advised
    if complete or not (stands and result.action == "wait"):
        basis = Basis(f"A fresh analysis for {len(ways)} ways in which the responses could resolve")
        words = ("stop" if stands else "wait"), result.action
        yield basis.words("decision", "The wait rule for responses", *words)


def possible(size: int, graded: bool) -> list[tuple[int, int]]:
    """Every number of DLTs and of moderate events."""
    return [(y, m) for y in range(size + 1) for m in range(size - y + 1 if graded else 1)]


def with_outcomes(trial: Trial, events: dict[_Group, tuple[int, int]]) -> Trial:
    records = []
    for record in trial.records:
        group = record.dose, record.cohort, record.backfill
        if record.pending and group in events:
            dlts = min(events[group][0], record.pending)
            moderates = min(events[group][1], record.pending - dlts)
            events[group] = events[group][0] - dlts, events[group][1] - moderates
            record = record._replace(
                evaluated=record.evaluated + record.pending,
                dlts=record.dlts + dlts,
                moderates=record.moderates + moderates,
                pending=0,
            )
        records.append(record)
    return replace(trial, records=tuple(records))
