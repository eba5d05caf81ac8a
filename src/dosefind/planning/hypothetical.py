"""Hypothetical data scenarios: invented early outcomes, each analysed as a real trial would be.

Pathways list every outcome of the first cohorts. These reach further up the doses: the trial climbs
without a DLT to one of a few doses, and meets its first DLTs there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from dosefind.analysis.recommend import recommend
from dosefind.analysis.recommendation import Recommendation
from dosefind.core.errors import InputError, refuse
from dosefind.core.ladder import Dose, plain
from dosefind.core.settings import show
from dosefind.core.trial import Trial
from dosefind.design.design import Design
from dosefind.files.listings.outcomes import SOURCE, read_outcomes
from dosefind.planning.design_check import Path

MAX_CASES = 200
MAX_DLTS = 2
"""In one invented cohort."""
FOLLOWED, ONSET = 1 / 2, 1 / 4
"""As shares of the DLT window: how long an invented pending patient has been followed, and when
the DLT of another in that cohort fell."""


def given_cases(design: Design, outcomes: str | Sequence[str]) -> tuple[Recommendation, ...]:
    """The analysis of each outcome string."""
    texts = [outcomes] if isinstance(outcomes, str) else outcomes
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise InputError(
            f'cases: {show(outcomes)} cannot be used. List outcome strings, such as "1NNN 2NTN".'
        )
    if len(texts) > MAX_CASES:
        raise InputError(f"cases: {len(texts):,} pass the limit of {MAX_CASES}. List fewer.")
    cases, problems = [], []
    for number, text in enumerate(texts, 1):
        try:
            trial = read_outcomes(text, design.ladder, responses=design.uses_responses)
            if not trial.records:
                raise InputError(f'{SOURCE}: is empty. Write outcomes such as "1NNN 2NTN".')
            cases.append(recommend(design, trial))
        except InputError as error:
            problems += [f"case {number}, {problem}" for problem in error.problems]
    refuse(problems)
    return tuple(cases)


def generated_cases(design: Design, without_dlts: Path) -> tuple[Recommendation, ...]:
    """Cases at the first, second, middle and last doses that a trial without DLTs would give."""
    rows = [step.row for step in without_dlts]
    arrivals = [rows.index(row) for row in dict.fromkeys(rows)]
    last = len(arrivals) - 1
    places = {arrivals[place] for place in (0, min(1, last), (last + 1) // 2, last)}
    cases: list[Recommendation] = []
    trial = Trial()
    for place, step in enumerate(without_dlts[: max(places) + 1]):
        dose = design.doses[step.row]
        if place in places:
            options = [trial.with_cohort(dose, step.patients, y) for y in _dlts(step.patients)]
            cases += _around(design, options)
            if design.uses_grades:
                for events in _dlts(step.patients)[1:]:
                    cases.append(
                        recommend(design, trial.with_cohort(dose, step.patients, 0, events))
                    )
            if design.efficacy:
                cases += (_case(design, each, responders=2) for each in options[:2])
            if design.followup and place == arrivals[min(1, last)]:
                unfinished = options[: min(2, step.patients)]
                cases += (_case(design, _midway(design, each)) for each in unfinished)
        trial = trial.with_cohort(dose, step.patients, 0)
    return tuple(cases)


def _case(design: Design, trial: Trial, responders: int = 0) -> Recommendation:
    """With [efficacy], only so many respond: those of the last cohort who have no DLT."""
    if design.efficacy:
        *earlier, last = (record._replace(response="no") for record in trial.records)
        responders = min(responders, last.evaluated - last.dlts)
        others = last._replace(evaluated=last.evaluated - responders)
        split = others, last._replace(evaluated=responders, dlts=0, pending=0, response="yes")
        trial = replace(trial, records=(*earlier, *(each for each in split if each.treated)))
    return recommend(design, trial)


def _dlts(patients: int, most: int = MAX_DLTS) -> range:
    return range(min(patients, most) + 1)


def _around(design: Design, options: Sequence[Trial]) -> Iterator[Recommendation]:
    """Each outcome of a cohort and, after a single DLT, a next cohort with none and with one."""
    for dlts, trial in enumerate(options):
        yield (case := _case(design, trial))
        if dlts == 1 and case.action != "stop" and case.dose is not None:
            for more in _dlts(case.cohort_size, 1):
                yield _case(design, trial.with_cohort(case.dose, case.cohort_size, more))


def _midway(design: Design, trial: Trial) -> Trial:
    """The trial while those of its last cohort who have no DLT are still in follow-up."""
    window = design.followup.window if design.followup else 0
    *earlier, last = trial.records
    toxic = last._replace(evaluated=last.dlts, followup=ONSET * window)
    waiting = last._replace(
        evaluated=0, dlts=0, pending=last.evaluated - last.dlts, followup=FOLLOWED * window
    )
    return replace(trial, records=(*earlier, *(r for r in (toxic, waiting) if r.treated)))


class Cohort(NamedTuple):
    dose: Dose
    evaluated: int
    dlts: int
    moderates: int
    pending: int
    followup: float | None
    """The days for which its pending patients have been followed."""
    responses: int = 0


def cohorts_of(case: Recommendation) -> Iterator[Cohort]:
    for _, group in groupby(case.trial.records, lambda record: record.cohort):
        records = list(group)
        yield Cohort(
            dose=records[0].dose,
            evaluated=sum(record.evaluated for record in records),
            dlts=sum(record.dlts for record in records),
            moderates=sum(record.moderates for record in records),
            pending=sum(record.pending for record in records),
            followup=next((record.followup for record in records if record.pending), None),
            responses=sum(record.responses for record in records),
        )


def case_to_dict(case: Recommendation) -> dict[str, Any]:
    found = case.to_dict()
    cohorts = [cohort._asdict() | {"dose": plain(cohort.dose)} for cohort in cohorts_of(case)]
    if not case.design.efficacy:
        cohorts = [{k: v for k, v in cohort.items() if k != "responses"} for cohort in cohorts]
    return {"cohorts": cohorts} | {key: found[key] for key in ("decision", "doses", "models")}
